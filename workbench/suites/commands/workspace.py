"""A private copy of a project with its build folder, made from nothing for each state of the inputs."""

import contextlib
import fcntl
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import msgspec

KEPT = 2
"""Workspaces for each cell of each project: enough to switch between two branches."""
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

    # These two are beside the folder, where the project's commands cannot write.
    @property
    def log(self) -> Path:
        return self.folder.with_suffix(".log")

    @property
    def _seal(self) -> Path:
        return self.folder.with_suffix(".seal")

    def output(self) -> str:
        """What its build printed."""
        return self.log.read_text(encoding="utf-8", errors="replace") if self.log.exists() else ""

    def ensure(self, make: Callable[[], bool]) -> None:
        """Leave it as `make` left it, whatever tests have done to it since. One caller at a time.

        `make` tells whether a later run may use the result.
        """
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        with self._users() as users:
            if not _alone(users):
                return
            if not (self._seal.exists() and self._restore()):
                self._remove()
                self.sources.mkdir(parents=True)
                self.build.mkdir()
                if not make():
                    return
                partial = self.folder.with_suffix(".partial")
                partial.write_bytes(msgspec.msgpack.encode(self._listing()))
                partial.replace(self._seal)
            self._seal.touch()

    def copy_in(self, root: Path, names: Sequence[str]) -> None:
        for name in names:
            (self.sources / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(root / name, self.sources / name, follow_symlinks=False)

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        """Keeps other runs from tidying or removing it."""
        with self._users() as users:
            fcntl.flock(users, fcntl.LOCK_SH)
            yield

    def _users(self) -> IO[bytes]:
        return self.folder.with_suffix(".users").open("a+b")

    def _restore(self) -> bool:
        """Remove what was added. False if a file was changed or removed, which takes a new build."""
        sealed, now = msgspec.msgpack.decode(self._seal.read_bytes(), type=Listing), self._listing()
        if not sealed.items() <= now.items():
            return False
        try:
            for name in sorted(now.keys() - sealed.keys(), reverse=True):
                (os.unlink if now[name] else os.rmdir)(name)
        except PermissionError:
            return False
        return True

    def _listing(self) -> Listing:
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
        if self.folder.exists():
            # Some tools leave folders that nobody may write to.
            for name, facts in self._listing().items():
                if facts is None:
                    Path(os.fsdecode(name)).chmod(0o700)
            shutil.rmtree(self.folder)

    def discard(self) -> None:
        """Unless it is in use."""
        with self._users() as users:
            if _alone(users):
                self._remove()

    def last_used(self) -> int:
        return self._seal.stat().st_mtime_ns if self._seal.exists() else 0


def tidy(current: Workspace, project: Path) -> None:
    """Discard this cell's older workspaces, and all those of projects that no longer exist."""
    slot = current.folder.parent
    (slot / "project").write_bytes(bytes(project))
    others = sorted(
        (each for each in _within(slot) if each != current), key=Workspace.last_used, reverse=True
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


def _alone(users: IO[bytes]) -> bool:
    try:
        fcntl.flock(users, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
