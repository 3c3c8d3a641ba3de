"""Child processes: capped logs, deadlines, and an end to all of them when this program ends."""

import contextlib
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from workbench.errors import Unavailable
from workbench.file_locks import stop_waiting
from workbench.runtimes import family
from workbench.runtimes.interface import Command, Environment, Process
from workbench.runtimes.redaction import redact_stream

LOG_BYTES = 16 << 20
TAIL_BYTES = 64 << 10
# The shell waits for a line, so that the process is marked and known to the reaper before it can fork.
# Through a shell, too, a missing program is status 127 and a line in the log, as it is in a container.
_LAUNCHER = ("/bin/sh", "-c", 'read -r _ && exec "$@" </dev/null', "sh")


class Stopped(Unavailable):
    """`stop_all` was called, so whatever a process reported since is no result."""


class _Children:
    """What is alive, here and in the reaper, a process that cleans up if this one is killed."""

    def __init__(self) -> None:
        self.stopping = threading.Event()
        self.live: dict[str, Callable[[], None]] = {}
        self._guard = threading.Lock()
        self._reaper: subprocess.Popen[bytes] | None = None

    def add(self, name: str, kill: Callable[[], None]) -> None:
        with self._guard:
            self.live[name] = kill
            self._tell(f"+{name}")
        if self.stopping.is_set():
            kill()

    def remove(self, name: str) -> None:
        with self._guard:
            if self.live.pop(name, None):
                self._tell(f"-{name}")

    @contextlib.contextmanager
    def tracked(self, name: str, kill: Callable[[], None]) -> Iterator[None]:
        self.add(name, kill)
        try:
            yield
        finally:
            kill()
            self.remove(name)

    def _tell(self, line: str) -> None:
        self._reaper = self._reaper or subprocess.Popen(
            [sys.executable, "-P", "-m", "workbench.runtimes.reaper"],
            env=os.environ | python_path(),
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            cwd="/",
            start_new_session=True,
        )
        assert self._reaper.stdin
        with contextlib.suppress(BrokenPipeError):
            self._reaper.stdin.write(f"{line}\n".encode())


children = _Children()


def python_path() -> dict[str, str]:
    """Lets a Python that starts in another folder import this package, even from a relative search path."""
    return {"PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)}


def stop_all() -> None:
    """End every process and container of this program. From then on, starting or waiting raises `Stopped`."""
    children.stopping.set()
    stop_waiting()
    for kill in list(children.live.values()):
        kill()


def check_running(pause: float = 0) -> None:
    if children.stopping.wait(pause):
        raise Stopped("interrupted")


def run(environment: Environment, command: Command, log: Path, timeout: float | None) -> int | None:
    """The exit status, or None if it was killed after `timeout` seconds."""
    return finish(environment.start(command, log), timeout)


def finish(process: Process, timeout: float | None = None) -> int | None:
    with contextlib.closing(process):
        return process.wait(timeout)


def append_capped(chunks: Iterable[bytes], log: Path) -> None:
    """Past the limit only the end is kept. Always drains `chunks`, so that a full disk blocks no writer."""
    chunks = iter(chunks)
    tail, overflow = b"", 0
    with contextlib.suppress(OSError), log.open("ab", buffering=0) as file:
        room = max(LOG_BYTES - file.tell(), 0)
        for chunk in chunks:
            written = min(room, len(chunk))
            file.write(chunk[:written])
            room -= written
            overflow += len(chunk) - written
            tail = (tail + chunk[written:])[-TAIL_BYTES:]
        if overflow > len(tail):
            file.write(f"\n[{overflow - len(tail)} bytes of output left out]\n".encode())
        file.write(tail)
    for _ in chunks:
        pass


def last_lines(log: Path, count: int = 5) -> str:
    lines = log.read_bytes()[-TAIL_BYTES:].decode(errors="replace").strip().splitlines()
    return "\n".join(lines[-count:])


class LocalProcess:
    """A process on this host. When it ends, so do all its descendants."""

    def __init__(self, argv: Sequence[str], cwd: Path, env: Mapping[str, str], log: Path) -> None:
        check_running()
        log.parent.mkdir(parents=True, exist_ok=True)
        self._child = subprocess.Popen(
            [*_LAUNCHER, *argv],
            cwd=cwd,
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            start_new_session=True,
        )
        self._mark = family.new_mark()
        self._name = f"family {self._mark} {self._child.pid}"
        self._ended = threading.Event()
        self._reaping = threading.Lock()
        assert self._child.stdin
        with self._child.stdin as go_ahead, contextlib.suppress(BrokenPipeError):
            family.set_mark(self._child.pid, self._mark)
            children.add(self._name, self._kill)
            go_ahead.write(b"\n")
        self._pump = threading.Thread(target=self._copy_output, args=(log, env), daemon=True)
        self._pump.start()
        threading.Thread(target=self._watch, daemon=True).start()

    def wait(self, seconds: float | None) -> int | None:
        ended = self._ended.wait(seconds)
        check_running()
        if not ended:
            return None
        status = self._child.returncode
        return 128 - status if status < 0 else status

    def close(self) -> None:
        self._kill()
        self._ended.wait()

    def _kill(self) -> None:
        # Until the leader is reaped, no other process group can take its number.
        with self._reaping:
            if self._child.returncode is None:
                family.end_family(self._mark, self._child.pid)

    def _copy_output(self, log: Path, env: Mapping[str, str]) -> None:
        output = self._child.stdout
        assert output
        with output:
            chunks = iter(lambda: output.read(1 << 16), b"")
            append_capped(redact_stream(chunks, env), log)

    def _watch(self) -> None:
        os.waitid(os.P_PID, self._child.pid, os.WEXITED | os.WNOWAIT)
        self._kill()
        children.remove(self._name)
        with self._reaping:
            self._child.wait()
        self._pump.join(2)  # The pipe may have been handed to a process that is no descendant.
        self._ended.set()
