"""A private copy of a project with its build folder, made from nothing for each state of the inputs."""

import contextlib
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec

from workbench.cache import remove_tree
from workbench.file_locks import hold, hold_if_free
from workbench.files import write_atomically
from workbench.runtimes.variables import with_additions

KEPT = 2
"""Workspaces for each cell of each project: enough to switch between two branches."""
SHORT_COMMAND_SECONDS = 300
CLOCK_TICK_NS = 20_000_000
"""A file's time may lag the clock by this much."""
Listing = dict[bytes, tuple[int, int] | None]


@dataclass(frozen=True)
class Workspace:
    folder: Path

    @property
    def sources(self) -> Path:
        return self.folder / "src"

    @property
    def build(self) -> Path:
        return self.folder / "build"

    @property
    def home(self) -> Path:
        """What the build leaves here reaches the tests, and no other cell or later run."""
        return self.folder / "home"

    @property
    def python(self) -> Path:
        """A virtual environment, if the toolchain has a Python."""
        return self.folder / "python"

    def with_own_places(self, variables: Mapping[str, str]) -> dict[str, str]:
        ours = {"HOME": str(self.home)}
        if self.python.exists():
            ours |= {"PATH": str(self.python / "bin"), "VIRTUAL_ENV": str(self.python)}
        return with_additions(ours, variables) | {"BUILD": str(self.build)}

    # These are beside the folder, where the project's commands cannot write.
    @property
    def log(self) -> Path:
        return self.folder.with_suffix(".log")

    @property
    def notes(self) -> Path:
        return self.folder.with_suffix(".notes")

    @property
    def _seal(self) -> Path:
        return self.folder.with_suffix(".seal")

    def output(self) -> str:
        """What its build printed."""
        return self.log.read_text(encoding="utf-8", errors="replace") if self.log.exists() else ""

    def ensure(self, make: Callable[[], bool], only_if_latest: bool = False) -> None:
        """Leave it as `make` left it, whatever tests have done to it since. One caller at a time.

        `make` tells whether a later run may use the result. With `only_if_latest`, it is made again if the
        cell has had another build since, which may have replaced what this one installed elsewhere.
        """
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        latest = self.folder.with_name("latest")
        with hold_if_free(self._users) as is_alone:
            if not is_alone:
                return
            is_latest = latest.exists() and latest.read_text() == self.folder.name
            if not (self._seal.exists() and (is_latest or not only_if_latest) and self._restore()):
                latest.write_text(self.folder.name)
                self._remove()
                for folder in (self.sources, self.build, self.home):
                    folder.mkdir(parents=True)
                if not make():
                    return
                write_atomically(self._seal, msgspec.msgpack.encode(self.listing()))
            self._seal.touch()

    def in_use(self) -> contextlib.AbstractContextManager[None]:
        """Keeps other runs from tidying or removing it."""
        return hold(self._users, shared=True)

    @property
    def _users(self) -> Path:
        return self.folder.with_suffix(".users")

    def _restore(self) -> bool:
        """Remove what was added. False if a file was changed or removed, which takes a new build."""
        sealed, now = self._sealed(), self.listing()
        if not sealed.items() <= now.items():
            return False
        try:
            for name in sorted(now.keys() - sealed.keys(), reverse=True):
                (os.unlink if now[name] else os.rmdir)(name)
        except PermissionError:
            return False
        return True

    def _sealed(self) -> Listing:
        return msgspec.msgpack.decode(self._seal.read_bytes(), type=Listing)

    def listing(self) -> Listing:
        """Each file with its size and time, and each folder with None."""
        found: Listing = {}
        pending = [os.fsencode(self.folder)] if self.folder.is_dir() else []
        while pending:
            for entry in os.scandir(pending.pop()):
                facts = entry.stat(follow_symlinks=False)
                if entry.is_dir(follow_symlinks=False):
                    found[entry.path] = None
                    pending.append(entry.path)
                else:
                    found[entry.path] = facts.st_size, facts.st_mtime_ns
        return found

    def _remove(self) -> None:
        self._seal.unlink(missing_ok=True)
        self.log.unlink(missing_ok=True)
        self.notes.unlink(missing_ok=True)
        if self.folder.exists():
            remove_tree(self.folder)

    def discard(self) -> None:
        """Unless it is in use."""
        with hold_if_free(self._users) as is_alone:
            if is_alone:
                self._remove()

    def last_used(self) -> int:
        return self._seal.stat().st_mtime_ns if self._seal.exists() else 0


def tidy(current: Workspace, project: Path) -> None:
    """Discard this cell's older workspaces, and all those of projects that no longer exist."""
    slot = current.folder.parent
    (slot / "project").write_bytes(bytes(project))
    others = sorted(
        (other for other in _within(slot) if other != current), key=Workspace.last_used, reverse=True
    )
    unwanted = others[KEPT - 1 :]
    # Another run may be tidying the same folders.
    with contextlib.suppress(OSError):
        for note in slot.parent.glob("*/project"):
            if (owner := note.read_bytes()) and not Path(os.fsdecode(owner)).exists():
                unwanted += _within(note.parent)
        for workspace in unwanted:
            workspace.discard()


def _within(slot: Path) -> list[Workspace]:
    return [Workspace(path) for path in slot.iterdir() if path.is_dir()]
