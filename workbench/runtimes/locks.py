"""Who may use a GPU or the CPU now, among all the threads, processes and users of this host."""

import itertools
import os
import re
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from workbench.errors import Unavailable
from workbench.file_locks import hold, hold_if_free, holders
from workbench.runtimes.interface import Notify
from workbench.runtimes.process import check_running
from workbench.vendors.records import Gpu

_RETRY_SECONDS = 0.2
_PATIENCE_SECONDS = 0.5
"""Builds that start together meet in the turnstile for an instant, which is not worth a word."""
_thread = threading.local()


class _Stage:
    """What a cell was last said to be doing, so that it can be said again after a wait."""

    def __init__(self, notify: Notify) -> None:
        self.notify = notify
        self.text = "preparing"

    def begin(self, text: str) -> None:
        self.text = text
        self.notify(text)


_stage: ContextVar[_Stage | None] = ContextVar("stage", default=None)


@contextmanager
def announcing_waits(notify: Notify) -> Iterator[Notify]:
    """Any `building()` in the block says what it waits for. Yields what to use in place of `notify`."""
    stage = _Stage(notify)
    token = _stage.set(stage)
    try:
        yield stage.begin
    finally:
        _stage.reset(token)


@contextmanager
def waiting(text: str) -> Iterator[None]:
    """Under `announcing_waits`, the cell says this until the block ends."""
    stage = _stage.get()
    if stage:
        stage.notify(text)
    yield
    if stage:
        stage.notify(stage.text)


@contextmanager
def hold_device(candidates: Sequence[Gpu], count: int, notify: Notify) -> Iterator[list[Gpu]]:
    """Any `count` of these GPUs, alone across threads, processes and users. With no candidates, the CPU."""
    if not candidates:
        with _hold_cpu(shared=False, notify=notify):
            yield []
        return
    if count > len(candidates):
        raise Unavailable(f"the cell needs {count} GPUs and {len(candidates)} can be used; see --gpus.")
    for attempt in itertools.count():
        # All or none: holding some while waiting for the rest could deadlock with another run.
        with ExitStack() as held:
            taken: list[Gpu] = []
            for gpu in candidates:
                if held.enter_context(hold_if_free(_gpu_lock(gpu))):
                    taken.append(gpu)
                if len(taken) == count:
                    yield taken
                    return
        if attempt == 0:
            busy = [gpu for gpu in candidates if gpu not in taken]
            numbers = ", ".join(str(gpu.index) for gpu in busy)
            notify(f"waiting for GPU {numbers}{_held_by(map(_gpu_lock, busy))}")
        check_running(_RETRY_SECONDS)


@contextmanager
def building(notify: Notify | None = None) -> Iterator[None]:
    """Builds and installs may overlap each other, but never a measurement on the CPU."""
    stage = None if notify else _stage.get()
    with _hold_cpu(shared=True, notify=stage.notify if stage else notify) as has_waited:
        if stage and has_waited:
            stage.notify(stage.text)
        yield


@contextmanager
def _hold_cpu(shared: bool, notify: Notify | None) -> Iterator[bool]:
    """Yields whether it had to wait."""
    # A build inside a build, or inside a measurement, must not wait for its own thread.
    if getattr(_thread, "has_cpu", False):
        yield False
        return
    turnstile, cpu = _host_lock("cpu-turnstile"), _host_lock("cpu")
    has_waited = False

    def on_wait() -> None:
        nonlocal has_waited
        if notify and not has_waited:
            reason = "for a measurement on the CPU to end" if shared else "to have the CPU alone"
            notify(f"waiting {reason}{_held_by([cpu])}")
        has_waited = True

    with ExitStack() as held:
        # A measurement waits inside the turnstile, so that new builds cannot starve it.
        with hold(turnstile, on_wait=on_wait, patience=_PATIENCE_SECONDS):
            held.enter_context(hold(cpu, shared=shared, on_wait=on_wait))
        # Through this thread's own dictionary, because another thread may be the one to leave the block.
        state = vars(_thread)
        state["has_cpu"] = True
        held.callback(state.pop, "has_cpu")
        yield has_waited


def _held_by(locks: Iterable[Path]) -> str:
    """Such as ` (held by process 4242 of alice)`. Nothing if the holder is in another container."""
    names = []
    for pid in sorted({pid for lock in locks for pid in holders(lock)}):
        name = f"process {pid}"
        with suppress(OSError, KeyError):
            name += f" of {Path('/proc', str(pid)).owner()}"
        names.append("another cell of this run" if pid == os.getpid() else name)
    return f" (held by {', '.join(names)})" if names else ""


def _gpu_lock(gpu: Gpu) -> Path:
    return _host_lock(f"{gpu.vendor}-{gpu.identity}")


def _host_lock(name: str) -> Path:
    return lock_folder() / re.sub(r"[^\w.-]", "_", name)


def lock_folder() -> Path:
    # Not TMPDIR: every user of the host must find the same file.
    folder = Path(os.environ.get("WORKBENCH_LOCK_DIR") or "/tmp/workbench-locks")
    with suppress(OSError):
        folder.mkdir(parents=True)
        folder.chmod(0o1777)
    return folder
