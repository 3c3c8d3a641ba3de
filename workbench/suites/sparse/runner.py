"""The client end of docs/runner-protocol.md."""

import errno
import mmap
import os
import select
import shutil
import signal
import tempfile
import time
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from workbench.runtimes.interface import Command
from workbench.suites.interface import Site
from workbench.suites.sparse.arrays import Array

DEADLINE_SECONDS = 120.0
"""For one request. A first call may have to compile the library's kernels."""
_LONGEST_ANSWER = 2**16
_PATIENCE_SECONDS = 0.2
_EXIT_SECONDS = 2.0
_UNWRITTEN = b"unwritten"
"""Marks both ends of the output, which a runner writes from one to the other."""


class Answer(msgspec.Struct, frozen=True):
    status: Literal["ok", "unsupported", "unavailable", "error"]
    message: str = ""
    device: str = ""
    kind: str = ""
    features: frozenset[str] = frozenset()
    cache_bytes: int = 0
    memory_bytes: int = 0
    versions: dict[str, str] = {}
    call: str | None = None
    deterministic: bool = False
    analysis_seconds: float | None = None
    workspace_bytes: int | None = None
    nnz: int = -1
    seconds: tuple[float, ...] = ()
    overrun: bool = False


class RunnerError(Exception):
    """The runner reported an error, died, or broke the protocol."""


class Hang(RunnerError):
    pass


class Declined(RunnerError):
    """The runner's own source says that it cannot do this."""


class NoDevice(RunnerError):
    pass


class Runner:
    """One runner process."""

    def __init__(self, site: Site, log: Path) -> None:
        self.log = log
        self.history: list[str] = []
        """The requests since the last `load`."""
        self._waiting = False
        self._input: Array | None = None
        with ExitStack() as stack:
            self._folder = folder = Path(tempfile.mkdtemp(prefix="runner-", dir=site.scratch))
            stack.callback(shutil.rmtree, folder, ignore_errors=True)
            os.mkfifo(folder / "requests")
            os.mkfifo(folder / "answers")
            # Opened like this, neither end waits for a runner that may never come.
            self._requests = stack.enter_context((folder / "requests").open("r+b", buffering=0))
            self._answers = os.open(folder / "answers", os.O_RDONLY | os.O_NONBLOCK)
            stack.callback(os.close, self._answers)
            # Each case overwrites these two, since new pages cost several times what a copy does.
            self._input_file = stack.enter_context((folder / "input").open("w+b"))
            self._output_file = stack.enter_context((folder / "output").open("w+b"))
            os.set_blocking(self._requests.fileno(), False)
            self._process = site.environment.start(_command(site, folder), log)
            stack.callback(self._process.close)
            self._cleanup = stack.pop_all()

    def ask(self, verb: str, fields: Mapping[str, object] | None = None) -> Answer:
        line = " ".join([verb, *(f"{key}={value}" for key, value in (fields or {}).items())])
        self.history.append(line)
        self._waiting = True
        self._requests.write(f"{line}\n".encode())
        reply = self._read_line(verb)
        try:
            answer = msgspec.json.decode(reply.decode(errors="replace"), type=Answer)
        except msgspec.DecodeError as error:
            raise RunnerError(
                f"the runner's answer to '{verb}' is garbled ({error}): {reply[:80]!r}"
            ) from None
        self._waiting = False
        if answer.status != "ok":
            kind = {"unsupported": Declined, "unavailable": NoDevice, "error": RunnerError}[answer.status]
            raise kind(answer.message)
        return answer

    def load(self, image: Array) -> None:
        self.history.clear()
        if image is not self._input:  # implementations of one case follow each other and share their bytes
            self._input_file.seek(0)
            self._input_file.write(image.data)
            self._input_file.flush()
            self._input = image
        self.ask("load", {"bytes": image.size})

    def store(self, size: int) -> tuple[Array, bool]:
        """The arena, good until the next `store`, and whether something wrote behind a buffer."""
        output, end = self._output_file.fileno(), size - len(_UNWRITTEN)
        # An earlier case's bytes must never pass for this one's.
        for place in (0, end):
            os.pwrite(output, _UNWRITTEN, place)
        try:
            answer = self.ask("store")
        except RunnerError:
            # A full disk is this host's fault, and no verdict on the toolchain.
            if shutil.disk_usage(self._folder).free < size:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), self._output_file.name) from None
            raise
        if os.pread(output, len(_UNWRITTEN), 0) == _UNWRITTEN:
            raise RunnerError(f"the runner returned 0 of the arena's {size} bytes")
        if os.fstat(output).st_size < size or os.pread(output, len(_UNWRITTEN), end) == _UNWRITTEN:
            raise RunnerError(f"the runner returned only a part of the arena's {size} bytes")
        return np.frombuffer(mmap.mmap(output, size, access=mmap.ACCESS_COPY), np.uint8), answer.overrun

    def close(self) -> None:
        with self._cleanup:
            if not self._requests.closed:
                self._requests.close()
                if not self._waiting:
                    self._process.wait(_EXIT_SECONDS)

    def _read_line(self, verb: str) -> bytes:
        deadline = time.monotonic() + DEADLINE_SECONDS
        poller = select.poll()
        poller.register(self._answers, select.POLLIN)
        line = b""
        while b"\n" not in line:
            if time.monotonic() > deadline:
                raise Hang(f"the runner hung: no answer to '{verb}' in {DEADLINE_SECONDS:g} s")
            if poller.poll(_PATIENCE_SECONDS * 1000):
                if not (more := os.read(self._answers, _LONGEST_ANSWER)):
                    raise RunnerError(_death(self._process.wait(_EXIT_SECONDS), verb))
                line += more
            elif (status := self._process.wait(0)) is not None and not poller.poll(0):
                raise RunnerError(_death(status, verb))
            if len(line) > _LONGEST_ANSWER:
                raise RunnerError(f"the runner's answer to '{verb}' is longer than {_LONGEST_ANSWER} bytes")
        return line


def _command(site: Site, folder: Path) -> Command:
    kept = [site.kernel_cache] if site.kernel_cache else []
    caches = {}
    if site.kernel_cache:
        caches = site.cell.toolchain.record.kernel_cache_variables(site.kernel_cache)
        caches["CUPY_CACHE_DIR"] = str(site.kernel_cache)
    return Command(
        argv=(*site.product.argv, str(folder)),
        cwd=folder,
        env={**caches, **site.product.env, **site.cell.env},
        readable=(site.product.folder,),
        writable=(folder, *kept),
        gpus=site.gpus,
    )


def _death(status: int | None, verb: str) -> str:
    if status is None:
        return f"the runner closed its pipe during '{verb}'"
    if status - 128 in set(signal.Signals):
        return f"the runner crashed with {signal.Signals(status - 128).name} during '{verb}'"
    return f"the runner exited with status {status} during '{verb}'"
