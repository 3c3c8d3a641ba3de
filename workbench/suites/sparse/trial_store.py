"""Generated inputs and their expected results, kept on disk between runs.

They are products of the generators and the oracle, never results of a toolchain. A runner is given a copy of
the input, and never learns where these files are.
"""

import mmap
import os
import pickle
import shutil
import struct
import threading
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import scipy
from isal.isal_zlib import crc32

from workbench.cache import own_trials
from workbench.files import replacing
from workbench.hashing import digest, file_digest

BUDGET_BYTES = 6 * 2**30
_DISK_TO_LEAVE = 4 * 2**30
_ALIGNMENT = 64
_CLOCK_STEP_SECONDS = 1
"""Files are stamped by a coarser clock than ours."""
_FOOTER = struct.Struct("<QI")
"""Where the index starts, and the checksum of all that comes before the footer."""


class TrialStore:
    """Safe to share between threads and processes. A file that is lost or damaged is simply made again."""

    def __init__(self, folder: Path, budget: int = BUDGET_BYTES) -> None:
        self._folder = folder
        self._budget = budget
        self._opened_at = time.time() - _CLOCK_STEP_SECONDS
        self._used: int | None = None
        self._stale: list[tuple[float, int, Path]] = []
        self._guard = threading.Lock()

    def name_for(self, *identity: object) -> str:
        return f"{digest(_makers(), identity)}.trial"

    def read(self, name: str) -> Any:
        """None if it is not there whole. Its arrays are read-only views of the file."""
        try:
            with (self._folder / name).open("rb") as file:
                pages = memoryview(mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ))
            body = pages[: -_FOOTER.size]
            index_start, checksum = _FOOTER.unpack(pages[-_FOOTER.size :])
        except (OSError, ValueError, struct.error):
            return None
        # The name is in the checksum, so that one case's file cannot stand in for another's.
        if index_start >= len(body) or crc32(body, _seed(name, index_start)) != checksum:
            return None
        with suppress(OSError):
            os.utime(self._folder / name)
        skeleton, spans = pickle.loads(body[index_start:])
        return pickle.loads(skeleton, buffers=[body[start:end] for start, end in spans])

    def write(self, name: str, value: object) -> bool:
        """False if there is no room for it."""
        buffers: list[pickle.PickleBuffer] = []
        skeleton = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
        pieces: list[bytes | memoryview] = []
        spans, size = [], 0
        for array in map(pickle.PickleBuffer.raw, buffers):
            padding = bytes(-len(array) % _ALIGNMENT)
            pieces += [array, padding]
            spans.append((size, size + len(array)))
            size += len(array) + len(padding)
        pieces.append(pickle.dumps((skeleton, spans)))
        try:
            if not self._make_room(size + len(pieces[-1]) + _FOOTER.size):
                return False
            with replacing(self._folder / name) as partial, partial.open("wb") as file:
                checksum = _seed(name, size)
                for piece in pieces:
                    file.write(piece)
                    checksum = crc32(piece, checksum)
                file.write(_FOOTER.pack(size, checksum))
        except OSError:
            return False
        return True

    def _make_room(self, needed: int) -> bool:
        """Removes the files that have gone unused for longest.

        Never one that this run has used: it visits the cases in a cycle, and would always remove the next.
        """
        with self._guard:
            if self._used is None:
                self._stale = sorted(_files_in(self._folder), reverse=True)
                self._used = sum(size for _, size, _ in self._stale)
            room = min(self._budget - self._used, shutil.disk_usage(self._folder).free - _DISK_TO_LEAVE)
            while room < needed <= self._budget and self._stale:
                _, size, path = self._stale.pop()
                with suppress(FileNotFoundError):
                    if path.stat().st_mtime < self._opened_at:
                        path.unlink()
                        self._used -= size
                        room += size
            if room < needed:
                return False
            self._used += needed
            return True


def _files_in(folder: Path) -> list[tuple[float, int, Path]]:
    """When each of ours was last used, its size and its path."""
    found = []
    for path in own_trials(folder):
        with suppress(FileNotFoundError):
            status = path.stat()
            found.append((status.st_mtime, status.st_size, path))
    return found


def _seed(name: str, index_start: int) -> int:
    return crc32(f"{name} {index_start}".encode())


@cache
def _makers() -> str:
    """All the code that decides what a case's numbers are, and what is right for them."""
    sources = {path.name: file_digest(path) for path in Path(__file__).parent.glob("*.py")}
    return digest(sources, np.__version__, scipy.__version__)
