"""The one kind of lock: a file's, shared or exclusive, which the kernel frees when its holder dies.

Each call opens the file anew, so threads exclude each other just as processes do, and no lock is re-entrant.
"""

import fcntl
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from workbench.errors import Unavailable

_POLL_SECONDS = 0.02
_giving_up = threading.Event()


@contextmanager
def hold(path: Path, *, shared: bool = False, on_wait: Callable[[], None] | None = None) -> Iterator[None]:
    """Wait for the lock. `on_wait` is called once, if it is not free at once."""
    with _opened(path) as descriptor:
        if not _take(descriptor, shared):
            if on_wait:
                on_wait()
            # Polled, because a thread that blocks in flock() cannot be woken by Ctrl-C.
            while not _take(descriptor, shared):
                if _giving_up.wait(_POLL_SECONDS):
                    raise Unavailable("interrupted")
        yield


@contextmanager
def hold_if_free(path: Path, *, shared: bool = False) -> Iterator[bool]:
    """Never waits. Yields whether the lock is held."""
    with _opened(path) as descriptor:
        yield _take(descriptor, shared)


def stop_waiting() -> None:
    """The program is ending: from now on, a `hold` that has to wait raises `Unavailable`."""
    _giving_up.set()


def _take(descriptor: int, shared: bool) -> bool:
    mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def _opened(path: Path) -> Iterator[int]:
    try:
        # In a sticky folder Linux refuses O_CREAT on another user's file, so create and open apart.
        with suppress(FileExistsError):
            path.touch(exist_ok=False)
            path.chmod(0o666)
        descriptor = os.open(path, os.O_RDWR | os.O_NOFOLLOW)
    except OSError as error:
        raise Unavailable(f"cannot open the lock {path}: {error.strerror}. Make it writable.") from error
    try:
        yield descriptor
    finally:
        os.close(descriptor)
