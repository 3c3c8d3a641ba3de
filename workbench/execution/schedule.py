"""Take cells through build, device and cases, several at once, recording each result as it arrives."""

import errno
import threading
import traceback
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed, wait
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, cast

from msgspec.structs import replace

from workbench.build import bundle
from workbench.build.evidence import require_architecture, require_compiled_file
from workbench.build.product import BuildFailed, Built
from workbench.errors import CellError, Unavailable, UsageError
from workbench.execution.repeat import repeat_command
from workbench.execution.stages import Stages
from workbench.hashing import digest
from workbench.matrix.features import Facts
from workbench.matrix.model import Cell
from workbench.results.build import BuildEvidence
from workbench.results.folder import CellRecord, RunFolder
from workbench.results.model import CaseResult, CellResult, CellStatus
from workbench.runtimes.locks import announcing_waits
from workbench.runtimes.process import stop_all
from workbench.suites.interface import PortableSuite

MAX_THREADS = 64
TIDY_SECONDS = 3


class Watcher(Protocol):
    def stage(self, cell_id: str, text: str) -> None: ...

    def advance(self, cell_id: str, done: int, total: int | None) -> None: ...

    def finish(self, cell_id: str, status: str) -> None: ...


@dataclass
class Schedule:
    stages: Stages
    folder: RunFolder
    watcher: Watcher
    repeat: Sequence[str] = ()
    """The command that repeats a cell which the matrix lacks, if `run CELL` would not."""
    stopping: threading.Event = field(default_factory=threading.Event)
    """Once set, nothing more is recorded: a case that we killed did not fail."""

    def run(self, cells: Sequence[Cell]) -> None:
        """Cells that the folder already has results for are finished, not repeated."""
        self.for_all(cells, CellJob.run)

    def build(self, cells: Sequence[Cell], bundles: Path | None = None) -> None:
        self.for_all(cells, lambda job: job.build_only(bundles))

    def repeat_command(self, cell: Cell) -> str:
        command = self.repeat if self.repeat and cell.row is None else ("run", cell.id)
        return repeat_command(self.stages.config, self.stages.options, command)

    def for_all(self, cells: Sequence[Cell], action: Callable[["CellJob"], None]) -> None:
        for cell in cells:
            self.stages.suites.of(cell)  # Reads the inputs here, once, not in each thread.
        self.stages.slots.expect(cell.id for cell in cells)
        pool = ThreadPoolExecutor(min(MAX_THREADS, 4 * self.stages.jobs))
        futures = [pool.submit(CellJob(self, cell).attempt, action) for cell in cells]
        try:
            for future in as_completed(futures):
                future.result()
        except BaseException:
            self.stopping.set()
            pool.shutdown(wait=False, cancel_futures=True)
            stop_all()
            wait([future for future in futures if future.running()], TIDY_SECONDS)
            raise
        pool.shutdown()
        lock = self.stages.runtimes.store.lock
        if lock.is_file() and not self.stages.options.bundle:
            (self.folder.path / lock.name).write_bytes(lock.read_bytes())


class CellJob:
    """One cell's way through a run. Whatever goes wrong in it costs that cell alone."""

    def __init__(self, schedule: Schedule, cell: Cell) -> None:
        self.stages, self.folder, self.watcher = schedule.stages, schedule.folder, schedule.watcher
        self.stopping, self.cell = schedule.stopping, cell
        self.logs = self.folder.logs(cell.id)
        self.log = self.logs / "build.log"
        self.earlier = self.folder.record(cell.id)
        summary = CellResult(id=cell.id, status="missing", repeat=schedule.repeat_command(cell))
        self.record = CellRecord(
            state="running", summary=summary, library_only=cell.toolchain.is_library_only
        )

    def attempt(self, action: Callable[["CellJob"], None]) -> None:
        try:
            action(self)
        except UsageError:
            raise
        except CellError as error:
            self._stop("error", str(error))
        except Unavailable as error:
            self._stop("missing", str(error))
        except OSError as error:
            remedy = " Free some with `workbench clean`." if error.errno == errno.ENOSPC else ""
            self._stop("missing", f"{error}.{remedy}")
        except Exception as error:
            self.log = self.logs / "workbench.log"
            self.log.write_text(traceback.format_exc(), encoding="utf-8")
            self._stop("missing", f"workbench itself failed ({error!r}); please report it with this log")
        self.stages.slots.forget(self.cell.id)
        if not self.stopping.is_set():
            self.watcher.finish(self.cell.id, self.folder.read_cell(self.cell.id).status)

    def run(self) -> None:
        if self.cell.device == "none":
            self.build_only(None)
            return
        # Both before gigabytes are downloaded for a cell that cannot run.
        self.stages.require_buildable(self.cell)
        self.stages.gpus(self.cell)
        built = self._build()
        for turn in self.stages.turns(self.cell):
            self._take_turn(built, turn)
            # The next turn continues this one, so it must find the same device and libraries.
            self.earlier = self.record
        # Now that a user's suite has shown its cases, the loss of one from the folder can be noticed.
        planned = self.record.planned or tuple(case.name for case in self.folder.cases(self.cell.id))
        self._save(replace(self.record, state="finished", planned=planned))

    def _take_turn(self, built: Built, turn: Sequence[str] | None) -> None:
        with (
            self.stages.hold(built, notify=self._notify, turn=turn) as gpus,
            self.stages.open(built, gpus, self.logs, turn=turn) as cell,
        ):
            probe = cell.probe
            self._describe(device=probe.device, versions=dict(probe.versions), copy_gbps=probe.copy_gbps)
            done = self._begin(built, cell.names, cell.facts)
            self._notify("running")
            names = turn or cell.names
            remaining = None if names is None else [name for name in names if name not in done]
            if remaining or (remaining is None and not done):
                self._collect(cell.check(remaining), len(done))

    def build_only(self, bundles: Path | None) -> None:
        self.record = replace(self.record, compile_only=True)
        self.stages.require_buildable(self.cell)
        built = self._build(bundling=bundles is not None)
        self._describe(versions={**built.promised, **({"arch": built.arch} if built.arch else {})})
        if bundles:
            self._notify("bundling")
            suite = cast(PortableSuite, self.stages.suites.of(self.cell))
            bundle.write(built, suite.portable(built, self.log), bundles)
        names, facts = self.stages.case_names(self.cell), self.stages.facts(built, None)
        self._begin(built, names, facts)
        expectations = self.stages.expectations(self.cell, facts)
        results = [
            expectations.unsupported(name) or CaseResult(name=name, status="built")
            for name in (["build"] if names is None else names)
        ]
        self.folder.replace_cases(self.cell.id, results)
        self._save(replace(self.record, state="finished"))

    def _build(self, bundling: bool = False) -> Built:
        self._notify("preparing")
        try:
            with announcing_waits(self._notify) as notify:
                built = self.stages.build(self.cell, self.log, notify, bundling)
        except BuildFailed as failure:
            self._keep(failure.evidence)
            raise
        self.stages.slots.forget(self.cell.id)
        evidence = self.stages.evidence(built, self.log)
        self._keep(evidence)
        # After it is kept, so that a gate can tell that the candidate lost this architecture.
        if self.cell.device != "gpu":
            require_architecture(evidence)
        if self.cell.device == "none" and self.stages.suites.of(self.cell).must_leave_files(self.cell):
            require_compiled_file(evidence)
        self._describe(runtime=built.environment.runtime, warnings=built.product.warnings)
        return built

    def _keep(self, evidence: BuildEvidence) -> None:
        self._describe(errors=evidence.errors)
        if not self.stopping.is_set():
            self.folder.write_build(self.cell.id, evidence)

    def _begin(self, built: Built, names: Sequence[str] | None, facts: Facts) -> set[str]:
        """Record the plan, and return the cases that an interrupted run already has results for."""
        summary = self.record.summary
        identity = {
            "build": built.product.fingerprint,
            "inputs": self.stages.suites.of(self.cell).inputs_digest(),
            "device": summary.device or "",
            "driver or libraries": digest(summary.versions),
            "config": digest(
                self.stages.config.file.expect, self.stages.config.file.suite, dict(self.cell.env)
            ),
        }
        kept = [case for case in self.folder.cases(self.cell.id) if case.status != "missing"]
        # A user's commands run whole, so a part of their results cannot be kept.
        if self.earlier is None or (names is None and self.folder.is_unfinished(self.cell.id)):
            kept = []
        elif kept and (
            changed := [key for key in identity if self.earlier.identity.get(key) != identity[key]]
        ):
            raise UsageError(
                f"cannot resume {self.folder.path}: {self.cell.id} changed in its {', '.join(changed)}. "
                "Start a new run."
            )
        self.folder.replace_cases(self.cell.id, kept)
        self.earlier = None
        planned = None if names is None else tuple(names)
        own_cases = self.stages.suites.of(self.cell).own_cases(names or ())
        record = replace(self.record, planned=planned, own_cases=own_cases, identity=identity)
        self._save(replace(record, names=self.cell.names, facts=facts))
        return {case.name for case in kept}

    def _collect(self, results: Iterable[CaseResult], done: int) -> None:
        total = len(self.record.planned) if self.record.planned else None
        for count, result in enumerate(results, done + 1):
            if self.stopping.is_set():
                return
            self.folder.append_case(self.cell.id, result)
            self.watcher.advance(self.cell.id, count, total)

    def _stop(self, status: CellStatus, cause: str) -> None:
        if self.earlier and self.earlier.identity:  # Its stored cases stay tied to what they ran on.
            self.record = self.earlier
        logs = [log for log in self.logs.glob("*.log") if log.stat().st_size]
        # The probe is rarely what went wrong, even when the command after it printed nothing.
        logs = [log for log in logs if log.name != "probe.log" or status == "missing"]
        newest = max(logs, key=lambda log: log.stat().st_mtime_ns, default=None)
        self._describe(status=status, cause=cause, log=self.folder.relative(newest))
        self._save(replace(self.record, state="stopped"))

    def _describe(self, **fields: object) -> None:
        self.record = replace(self.record, summary=replace(self.record.summary, **fields))

    def _save(self, record: CellRecord) -> None:
        self.record = record
        if not self.stopping.is_set():
            self.folder.write_record(record)

    def _notify(self, text: str) -> None:
        if self.stopping.is_set():
            raise Unavailable("the run was interrupted")
        self.watcher.stage(self.cell.id, text)
