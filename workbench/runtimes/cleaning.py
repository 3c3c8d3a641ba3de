"""Free the disk that workbench, and only workbench, took."""

import os
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from workbench.cache import CACHE_ENTRIES, Cache, remove_tree
from workbench.errors import Unavailable, UsageError
from workbench.matrix.lock import FILE_NAME, read_lock
from workbench.runtimes.select import Runtimes


@dataclass
class Cleaned:
    cache_bytes: int = 0
    images: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def clean(runtimes: Runtimes, all_images: bool, only_downloads: bool = False) -> Cleaned:
    """Installed files are hard links to the downloads, so `only_downloads` leaves the toolchains whole."""
    cache = runtimes.store.cache
    cleaned = Cleaned()
    with cache.if_idle() as idle:
        if not idle:
            raise Unavailable(f"a run is using {cache.root}, so nothing was removed. Try again when it ends.")
        for name in ["packages"] if only_downloads else CACHE_ENTRIES:
            for path in cache.own_entries(name):
                cleaned.cache_bytes += _remove(path)
                _remove_emptied_parents(path, cache.root)
            left = cache.root / name
            if not cache.predates_workbench(name):
                with suppress(OSError):
                    left.rmdir()
            if os.path.lexists(left):
                cleaned.notes.append(f"{left} stays: workbench cannot tell that it made what is left there.")
        if only_downloads:
            return cleaned
        if _holds_own_lock(cache):
            cleaned.cache_bytes += _remove(cache.root / FILE_NAME)
        try:
            cleaned.images = runtimes.docker().images.remove(all_images)
        except Unavailable as error:
            cleaned.notes.append(f"No image was removed: {error}")
    return cleaned


def _holds_own_lock(cache: Cache) -> bool:
    """Runs with no config keep their lock in the cache. One beside a config is a project's."""
    lock = cache.root / FILE_NAME
    if lock.is_symlink() or cache.predates_workbench(FILE_NAME) or any(cache.root.glob("*.toml")):
        return False
    try:
        return bool(read_lock(lock))
    except UsageError:
        return False


def _remove(path: Path) -> int:
    """The bytes that this frees, which those of a file with a hard link elsewhere are not."""
    if not path.is_dir():
        size = path.stat().st_size
        path.unlink()
        return size
    size = 0
    links: Counter[int] = Counter()
    for parent, _, names in os.walk(path):
        for name in names:
            status = Path(parent, name).lstat()
            links[status.st_ino] += 1
            if links[status.st_ino] == status.st_nlink:
                size += status.st_size
    remove_tree(path)
    return size


def _remove_emptied_parents(path: Path, root: Path) -> None:
    with suppress(OSError):
        for parent in path.parents:
            if parent == root:
                return
            parent.rmdir()
