"""Who may use a GPU or the CPU now, among all the threads, processes and users of this host."""

import itertools
import os
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from workbench.errors import Unavailable
from workbench.file_locks import hold, hold_if_free
from workbench.runtimes.interface import Notify
from workbench.runtimes.process import check_running
from workbench.vendors.records import Gpu

_RETRY_SECONDS = 0.2
_thread = threading.local()


@contextmanager
def hold_device(candidates: Sequence[Gpu], count: int, notify: Notify) -> Iterator[list[Gpu]]:
    """Any `count` of these GPUs, alone across threads, processes and users. With no candidates, the CPU."""
    if not candidates:
        with _hold_cpu(shared=False, on_wait=lambda: notify("waiting for the CPU")):
            yield []
        return
    if count > len(candidates):
        raise Unavailable(f"the cell needs {count} GPUs and {len(candidates)} can be used; see --gpus.")
    for attempt in itertools.count():
        # All or none: holding some while waiting for the rest could deadlock with another run.
        with ExitStack() as held:
            taken: list[Gpu] = []
            for gpu in candidates:
                if held.enter_context(hold_if_free(_host_lock(f"{gpu.vendor}-{gpu.identity}"))):
                    taken.append(gpu)
                if len(taken) == count:
                    yield taken
                    return
        if attempt == 0:
            notify("waiting for a GPU")
        check_running(_RETRY_SECONDS)


def building() -> AbstractContextManager[None]:
    """Builds and installs may overlap each other, but never a measurement on the CPU."""
    return _hold_cpu(shared=True)


@contextmanager
def _hold_cpu(shared: bool, on_wait: Callable[[], None] | None = None) -> Iterator[None]:
    # A build inside a build, or inside a measurement, must not wait for its own thread.
    if getattr(_thread, "has_cpu", False):
        yield
        return
    with ExitStack() as held:
        # A measurement waits inside the turnstile, so that new builds cannot starve it.
        with hold(_host_lock("cpu-turnstile"), on_wait=on_wait):
            held.enter_context(hold(_host_lock("cpu"), shared=shared, on_wait=on_wait))
        # Through this thread's own dictionary, because another thread may be the one to leave the block.
        state = vars(_thread)
        state["has_cpu"] = True
        held.callback(state.pop, "has_cpu")
        yield


def _host_lock(name: str) -> Path:
    # Not TMPDIR: every user of the host must find the same file.
    folder = Path(os.environ.get("WORKBENCH_LOCK_DIR") or "/tmp/workbench-locks")
    with suppress(OSError):
        folder.mkdir(parents=True)
        folder.chmod(0o1777)
    return folder / re.sub(r"[^\w.-]", "_", name)
