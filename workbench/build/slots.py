"""Share `--jobs` among the cells that build at the same time."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from workbench.runtimes.locks import waiting
from workbench.runtimes.process import check_running

_RETRY_SECONDS = 0.05


class CompilerSlots(threading.Semaphore):
    """One compiler takes one slot. A user's build, which starts its own, takes a share."""

    def __init__(self, jobs: int) -> None:
        super().__init__(jobs)
        self._jobs = jobs
        self._unbuilt: set[str] = set()
        self._sharers: set[int] = set()

    def __enter__(self, blocking: bool = True, timeout: float | None = None) -> bool:
        # A turn among single compilers comes soon, but a user's build may take long.
        if self._sharers:
            self._wait_for_one()
            return True
        return self.acquire(blocking, timeout)

    def expect(self, cell_ids: Iterable[str]) -> None:
        self._unbuilt.update(cell_ids)

    def forget(self, cell_id: str) -> None:
        """It is built, or never will be."""
        self._unbuilt.discard(cell_id)

    @contextmanager
    def share(self) -> Iterator[int]:
        """Yields how many compilers the caller may run at once."""
        self._wait_for_one()
        self._sharers.add(sharer := threading.get_ident())
        held = 1
        while held * max(len(self._unbuilt), 1) < self._jobs and self.acquire(blocking=False):
            held += 1
        try:
            yield held
        finally:
            self._sharers.discard(sharer)
            self.release(held)

    def _wait_for_one(self) -> None:
        if not self.acquire(blocking=False):
            with waiting(f"waiting for other cells' compilers (--jobs {self._jobs})"):
                while not self.acquire(blocking=False):
                    check_running(_RETRY_SECONDS)
