"""Values that several cells' threads need, each computed once."""

import threading
from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

_Kept = TypeVar("_Kept")


class Memo:
    """Computes each value once, while there is room.

    It never evicts: cells visit the cases in one order, so the oldest value is the next one needed.
    Of the values that do not fit it keeps the latest, which the case's other implementations ask for next.
    """

    def __init__(self, room: int) -> None:
        self._room = self._largest = room
        self._values: dict[Hashable, Any] = {}
        self._latest: dict[Hashable, Any] = {}
        self._locks: defaultdict[Hashable, threading.Lock] = defaultdict(threading.Lock)
        self._guard = threading.Lock()

    def get(
        self, key: Hashable, make: Callable[[], _Kept], size: Callable[[_Kept], int | None] = lambda _: 0
    ) -> _Kept:
        """A value whose `size` is None is only kept as the latest."""
        with self._guard:
            lock = self._locks[key]
        with lock:
            with self._guard:
                value: _Kept | None = self._values.get(key, self._latest.get(key))
                if value is not None:
                    return value
                self._latest = {}  # frees it before the next one is made
            value = make()
            with self._guard:
                needed = size(value)
                if needed is not None and needed <= self._room:
                    self._values[key] = value
                    self._room -= needed
                elif needed is None or needed <= self._largest:
                    self._latest = {key: value}
            return value
