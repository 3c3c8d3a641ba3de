"""Find and end all the descendants of a command, wherever they have gone.

Process groups, sessions and parents do not tell: a daemon leaves all three. Variables do not either, since
`env -i` drops them. But every child inherits its parent's resource limits, and Linux has two limits that it
no longer enforces. So a command is marked by setting one of these to a number that no other process has.
"""

import os
import resource
import secrets
import signal
import time
from contextlib import suppress
from functools import cache

import psutil

_UNENFORCED_LIMITS = (psutil.RLIMIT_LOCKS, psutil.RLIMIT_RSS)
_DYING_SECONDS = 5


def new_mark() -> int:
    """So large that a program which reads the limit takes it for none."""
    return (1 << 61) + secrets.randbits(60)


def set_mark(pid: int, mark: int) -> None:
    """Before the process has any children. 0 is the calling process."""
    limit = _usable_limit()
    if limit is not None:
        with suppress(PermissionError):  # In a sandbox that forbids it, only the process group is ended.
            resource.prlimit(pid, limit, (mark, resource.RLIM_INFINITY))


def end_family(mark: int, group: int | None = None) -> None:
    """Kill what carries the mark, with its descendants, and the process group. Returns when they are dead."""
    if group is not None:
        # Or a shell could outlive its child for a moment, and go on to its next command or exit with 0.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group, signal.SIGSTOP)
    killed: list[psutil.Process] = []
    seen: set[int] = set()
    look_again = True
    while look_again:
        look_again = False
        for pid in set(psutil.pids()) - seen:
            seen.add(pid)
            try:
                if _mark_of(pid) == mark:
                    look_again = True  # It may have forked since the list was made.
                    killed += _kill_tree(pid)
            except (ProcessLookupError, psutil.NoSuchProcess):
                look_again = True  # It may have left a child behind.
    if group is not None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group, signal.SIGKILL)
    deadline = time.monotonic() + _DYING_SECONDS
    while any(map(_is_alive, killed)) and time.monotonic() < deadline:
        time.sleep(0.002)


@cache
def _usable_limit() -> int | None:
    """A batch system may have capped one, and a sandbox may refuse to set one."""
    for limit in _UNENFORCED_LIMITS:
        with suppress(OSError, ValueError):
            current = resource.getrlimit(limit)
            if current[1] == resource.RLIM_INFINITY:
                resource.setrlimit(limit, current)
                return limit
    return None


def _mark_of(pid: int) -> int | None:
    limit = _usable_limit()
    if limit is None:
        return None
    try:
        return resource.prlimit(pid, limit)[0]
    except PermissionError:  # Another user's.
        return None


def _kill_tree(pid: int) -> list[psutil.Process]:
    """A descendant that changed its limits, as another workbench's command does, has lost the mark."""
    process = psutil.Process(pid)
    if not _is_alive(process):
        return []
    tree = [process, *process.children(recursive=True)]
    for member in tree:
        with suppress(psutil.Error):
            member.kill()
    return tree


def _is_alive(process: psutil.Process) -> bool:
    try:
        # A process whose first thread has ended shows as a zombie while its other threads run.
        return process.is_running() and (
            process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
        )
    except psutil.Error:
        return False
