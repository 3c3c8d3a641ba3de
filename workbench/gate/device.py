"""Whether anything else is using the device, or it has slowed itself down. The lock binds only workbench."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from workbench.gate.sequential import Disturbed, Spoiled
from workbench.vendors import VENDORS
from workbench.vendors.records import Gpu

_BUSY_GPU, _BUSY_CPU = 10, 40
_READINGS, _READING_SECONDS = 30, 0.1
PATIENCE_SECONDS = 20.0
"""The longest that one measurement pauses for other work, in all."""
_RESUME = "What was measured before is kept: `gate` goes on from there with --resume."


class Watch:
    """Looks at the device before the first launch, and after each."""

    def __init__(self, gpus: Sequence[Gpu], allow_busy: bool, notify: Callable[[str], None]) -> None:
        self._gpus = gpus
        self._allow_busy = allow_busy
        self._notify = notify
        self._has_begun = False
        self._paused_seconds = 0.0

    @contextmanager
    def undisturbed(self) -> Iterator[None]:
        """Raises `Spoiled` if the launch in this block must be made again, and `Disturbed` to stop."""
        if not self._has_begun and (trouble := self._other_work()):
            raise Disturbed(trouble)
        self._has_begun = True
        yield
        if trouble := throttled(self._gpus):
            raise Disturbed(f"{trouble} {_RESUME}")
        start = time.monotonic()
        if trouble := self._other_work():
            self._notify("paused: something else is using the device")
            while trouble and self._paused_seconds + time.monotonic() - start < PATIENCE_SECONDS:
                trouble = self._other_work()
            self._paused_seconds += time.monotonic() - start
            if trouble:
                raise Disturbed(f"{trouble} {_RESUME}")
            raise Spoiled

    def _other_work(self) -> str | None:
        return None if self._allow_busy else busy(self._gpus)


def busy(gpus: Sequence[Gpu]) -> str | None:
    """Call it while nothing of ours runs. It waits a little, since a GPU's figure lags. No GPUs: the CPU."""
    for _ in range(_READINGS):
        load = max(map(_gpu_load, gpus)) if gpus else _cpu_load()
        if load < (_BUSY_GPU if gpus else _BUSY_CPU):
            return None
        time.sleep(_READING_SECONDS if gpus else 0)
    return f"the {'GPU' if gpus else 'CPU'} is {load}% busy with other work. Stop that, or pass --allow-busy."


def throttled(gpus: Sequence[Gpu]) -> str | None:
    for gpu in gpus:
        if cause := VENDORS[gpu.vendor].gpus.throttled_by(gpu):
            return f"{gpu.name} was throttled by {cause}. Let it cool, or lock it to a lower clock."
    return None


def _gpu_load(gpu: Gpu) -> int:
    return VENDORS[gpu.vendor].gpus.percent_busy(gpu)


def _cpu_load() -> int:
    idle_before, all_before = _cpu_ticks()
    time.sleep(_READING_SECONDS)
    idle, everything = _cpu_ticks()
    return (
        round(100 * (1 - (idle - idle_before) / (everything - all_before))) if everything > all_before else 0
    )


def _cpu_ticks() -> tuple[int, int]:
    """The idle ticks, and all ticks, of the processors that we may use."""
    ours = {f"cpu{number}" for number in os.sched_getaffinity(0)}
    idle = everything = 0
    for name, *counts in map(str.split, Path("/proc/stat").read_text().splitlines()):
        if name in ours:
            # The fourth and fifth are idling and waiting for a disk; those past the eighth are counted twice.
            ticks = [int(count) for count in counts[:8]]
            idle += ticks[3] + ticks[4]
            everything += sum(ticks)
    return idle, everything
