"""Point finished binaries at another toolchain's folder, for `gate --prebuilt` in the local runtime.

A compiler writes its own folder into a binary's run path, which outranks LD_LIBRARY_PATH. In a container
every toolchain has the same path, so the newer one simply takes the older one's place. This does the same.
"""

import mmap
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from workbench.hashing import digest


@dataclass(frozen=True)
class Relocation:
    old: str
    alias: str
    """A folder of links into the new one. It is as long as `old`, so that no byte of a binary moves."""

    @classmethod
    def between(cls, old: Path, new: Path) -> Self:
        """`old` is an installed toolchain, whose name ends in a digest."""
        ending = digest(str(old), str(new))
        alias = old.with_name(old.name[: -len(ending)] + ending)
        alias.mkdir(exist_ok=True)
        for entry in new.iterdir():
            with suppress(FileExistsError):
                (alias / entry.name).symlink_to(entry)
        return cls(str(old), str(alias))

    def apply(self, folder: Path) -> None:
        for parent, folders, files in os.walk(folder):
            for path in (Path(parent, name) for name in (*folders, *files)):
                if path.is_symlink():
                    self._relink(path)
                elif path.is_file() and path.stat().st_size:
                    self._rewrite(path)

    def _relink(self, link: Path) -> None:
        target = str(link.readlink())
        if target.startswith(self.old):
            link.unlink()
            link.symlink_to(target.replace(self.old, self.alias, 1))

    def _rewrite(self, path: Path) -> None:
        old = os.fsencode(self.old)
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            if content.find(old) < 0:
                return
            rewritten = content.read().replace(old, os.fsencode(self.alias))
        facts = path.stat()
        path.unlink()  # It may be a hard link, or read-only.
        path.write_bytes(rewritten)
        path.chmod(facts.st_mode)
        os.utime(path, ns=(facts.st_atime_ns, facts.st_mtime_ns))  # Or make would build it again.
