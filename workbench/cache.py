"""The cache: its named folders, its locks, and build products stored by content.

Any folder can be made the cache, and people keep their own files there too. So each named folder has a
rule that recognises what workbench put in it, and `workbench clean` removes nothing else.
"""

import json
import os
import re
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from workbench.errors import Unavailable
from workbench.file_locks import hold, hold_if_free
from workbench.hashing import digest, file_digest
from workbench.vendors import VENDOR_PATTERN

_LOCKS = ".locks"
_FOUND = "found.json"
_SEAL = ".sealed"
_SCRATCH_PREFIX = "workbench-scratch-"
_DIGEST = "[0-9a-f]{20}"


@dataclass(frozen=True)
class Cache:
    """Asking for a folder makes it. Name its entries as its docstring says, or `clean` will leave them.

    Enter `in_use` first: what is there before the first lock is taken counts as someone else's.
    """

    root: Path

    @property
    def toolchains(self) -> Path:
        """`NAME-DIGEST`: installed prefixes, and links to what the host provides."""
        return self._folder("toolchains")

    @property
    def packages(self) -> Path:
        """Downloads, in `conda`, `repodata`, `wheels` and `debian`."""
        return self._folder("packages")

    @property
    def builds(self) -> Path:
        """`DIGEST` for a `ContentStore`, and `WORD-DIGEST`, such as `jit-DIGEST`."""
        return self._folder("builds")

    @property
    def suites(self) -> Path:
        """Users' builds, under the first 16 characters of a digest, and `WORD/DIGEST`, such as ccache's."""
        return self._folder("suites")

    @property
    def trials(self) -> Path:
        """`DIGEST.trial`: a case's generated input with its expected result."""
        return self._folder("trials")

    @property
    def suitesparse(self) -> Path:
        """`GROUP/NAME.tar.gz`, each with a `receipt`."""
        return self._folder("suitesparse")

    @property
    def image_receipts(self) -> Path:
        """A file for each image that was built or pulled. It goes when its image does."""
        return self._folder(".images")

    def log(self, command: str) -> Path:
        """For a command that has no run folder."""
        return self._folder("logs") / f"workbench-{command}.log"

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """An empty folder that only the caller can read, removed afterwards."""
        folder = Path(tempfile.mkdtemp(prefix=_SCRATCH_PREFIX, dir=self._folder("scratch")))
        try:
            yield folder
        finally:
            with suppress(OSError):
                remove_tree(folder)

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """An empty folder in which to make an entry. They are large, so those of killed runs go first."""
        with ExitStack() as held:
            with self.making("workspaces"):
                parent = self._folder(".partial")
                for other in _staging_folders(parent):
                    with suppress(Unavailable), hold_if_free(other / "lock") as abandoned:
                        if abandoned:
                            shutil.rmtree(other, ignore_errors=True)
                folder = Path(tempfile.mkdtemp(dir=parent))
                held.enter_context(hold(folder / "lock"))
            held.callback(shutil.rmtree, folder, ignore_errors=True)
            (folder / "work").mkdir()
            yield folder / "work"

    def in_use(self) -> AbstractContextManager[None]:
        """Keeps `clean` away."""
        return hold(self._lock("cache"), shared=True)

    def if_idle(self) -> AbstractContextManager[bool]:
        """Whether no run uses the cache; if so, none starts until the block ends."""
        return hold_if_free(self._lock("cache"))

    def making(self, name: str, notify: Callable[[str], None] | None = None) -> AbstractContextManager[None]:
        """Only one thread or process makes the entry `name`."""

        def tell() -> None:
            if notify:
                notify("waiting for another install")

        return hold(self._lock(name), on_wait=tell)

    def predates_workbench(self, name: str) -> bool:
        """Whether this entry was in the folder before workbench first used it."""
        try:
            return name in json.loads((self.root / _LOCKS / _FOUND).read_text())
        except (OSError, ValueError):
            return True

    def own_entries(self, name: str) -> list[Path]:
        """What workbench can be shown to have made in, or as, the entry `name` of `CACHE_ENTRIES`."""
        path = self.root / name
        if not path.exists() or path.is_symlink() or self.predates_workbench(name):
            return []
        return list(CACHE_ENTRIES[name](path))

    def _folder(self, name: str) -> Path:
        (self.root / name).mkdir(parents=True, exist_ok=True)
        return self.root / name

    def _lock(self, name: str) -> Path:
        self._claim()
        return self.root / _LOCKS / name

    def _claim(self) -> None:
        """At the first use, note what is there already."""
        try:
            found = [] if (self.root / _LOCKS).exists() else [path.name for path in self.root.glob("*")]
            with suppress(FileExistsError):
                (self.root / _LOCKS).mkdir(parents=True)
                (self.root / _LOCKS / _FOUND).write_text(json.dumps(found))
        except OSError as error:
            raise Unavailable(
                f"cannot use the cache {self.root}: {error.strerror}. Set --cache-dir."
            ) from error


@dataclass(frozen=True)
class ContentStore:
    """Build products, each under the digest of all that went into it."""

    cache: Cache

    def get(self, key: str, make: Callable[[Path], None]) -> Path:
        """The folder that `make` fills. One left unfinished or damaged since is made again."""
        folder = self.cache.builds / key
        with hold(folder.with_name(f"{key}.lock")):
            seal = folder / _SEAL
            if not seal.exists() or seal.read_bytes() != _contents(folder):
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                make(folder)
                seal.write_bytes(_contents(folder))
        return folder


def receipt(download: Path) -> Path:
    """An empty file that tells a download from the same file put there by hand."""
    return download.with_name(f".{download.name}.downloaded")


def remove_tree(folder: Path) -> None:
    """Builds leave folders that nobody may write to, which `shutil.rmtree` alone cannot empty."""
    folder.chmod(stat.S_IRWXU)
    for parent, names, _ in os.walk(folder):
        for name in names:
            if not Path(parent, name).is_symlink():
                Path(parent, name).chmod(stat.S_IRWXU)
    shutil.rmtree(folder)


def _contents(folder: Path) -> bytes:
    digests = {}
    for path in folder.rglob("*"):
        if path.is_file() and path.name != _SEAL:
            digests[str(path.relative_to(folder))] = file_digest(path)
    return digest(digests).encode()


def _named(folder: Path, pattern: str) -> list[Path]:
    """Its entries whose whole name matches. workbench makes no links at this depth, and follows none."""
    if folder.is_symlink() or not folder.is_dir():
        return []
    return [path for path in folder.iterdir() if re.fullmatch(pattern, path.name) and not path.is_symlink()]


def _toolchains(folder: Path) -> list[Path]:
    return _named(folder, f"(hip-.+-)?({VENDOR_PATTERN}|python|driver)-(.+-)?{_DIGEST}")


def _packages(folder: Path) -> Iterator[Path]:
    # The installers leave these marks in the folders that they manage.
    for name, mark in (("conda", ".cache.lock"), ("wheels", "CACHEDIR.TAG")):
        for managed in _named(folder, name):
            if (managed / mark).exists():
                yield managed
    yield from _named(
        folder / "repodata", r"[0-9a-f]{8}\.(json|info\.json|lock|shards-cache-v\d+)|shards-v\d+"
    )
    yield from _named(folder / "debian", "[0-9a-f]{64}")


def _builds(folder: Path) -> list[Path]:
    return _named(folder, rf"([a-z]+-)?{_DIGEST}(\.lock)?")


def _suites(folder: Path) -> Iterator[Path]:
    for slot in _named(folder, "[0-9a-f]{16}"):
        if (slot / "project").is_file() or any(slot.glob("*.users")):
            yield slot
    for group in _named(folder, "[a-z]+"):
        yield from _named(group, _DIGEST)


def own_trials(folder: Path) -> list[Path]:
    return _named(folder, rf"{_DIGEST}\.trial|\.{_DIGEST}\.trial\.[0-9a-f]{{8}}\.partial")


def _downloads(folder: Path) -> Iterator[Path]:
    for group in _named(folder, ".+"):
        for archive in _named(group, r".+\.tar\.gz"):
            if receipt(archive).exists():
                yield archive
                yield receipt(archive)
        yield from _named(group, r"\..+\.tar\.gz\.[0-9a-f]{8}\.partial|\.partial-\w{8}")


def _scratch_folders(folder: Path) -> Iterator[Path]:
    yield from _named(folder, rf"{_SCRATCH_PREFIX}\w+")
    for unnamed in _named(folder, r"tmp\w{8}"):  # As release 0.1 named them.
        yield from _named(unnamed, r"runner-\w{8}")


def _staging_folders(folder: Path) -> list[Path]:
    return [path for path in _named(folder, r"tmp\w{8}") if (path / "lock").exists()]


def _logs(folder: Path) -> list[Path]:
    return _named(folder, r"workbench-[\w-]+\.log")


def _old_home(folder: Path) -> list[Path]:
    """Only the caches in it: nothing shows who wrote the rest."""
    return _named(folder, r"\.cache|\.nv|\.cupy")


def _old_log(path: Path) -> Iterator[Path]:
    if path.is_file():
        with path.open("rb") as file:
            if re.match(
                rf"(resolve|install) ({VENDOR_PATTERN})-|Step 1/\d+ : FROM |\Z".encode(), file.read(100)
            ):
                yield path


CACHE_ENTRIES: dict[str, Callable[[Path], Iterable[Path]]] = {
    "toolchains": _toolchains,
    "packages": _packages,
    "builds": _builds,
    "suites": _suites,
    "trials": own_trials,
    "suitesparse": _downloads,
    "scratch": _scratch_folders,
    ".partial": _staging_folders,
    "logs": _logs,
    # Release 0.1 made these.
    "home": _old_home,
    "maintenance.log": _old_log,
    "shell.log": _old_log,
}
"""All that `clean` looks at, each with the rule that finds workbench's own part of it."""
