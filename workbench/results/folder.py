"""The run folder.

    run.json                 the plan: cells, the options that chose their cases, and the sources
    verdict.json             how the run ended
    gate.json                a gate's outcome
    workbench.toml, .lock    as they were
    cells/NAME/cell.json     the cell's state and the cases planned for it
    cells/NAME/cases.jsonl   one result a line, appended as each arrives
    cells/NAME/build.json    its build's diagnostics and kernels
    cells/NAME/*.log

The plan is written before the results, so whatever an interruption loses reads back as `missing`.
"""

import itertools
import os
import shlex
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

import msgspec
from msgspec.structs import replace

from workbench.errors import Exit, Unavailable, UsageError, worst
from workbench.file_locks import hold_if_free
from workbench.files import state_folder, write_atomically
from workbench.globs import unmatched
from workbench.hashing import digest
from workbench.matrix.features import Facts
from workbench.matrix.model import BUILT_IN_SUITES
from workbench.results import gate
from workbench.results.build import BuildEvidence
from workbench.results.merge import merge
from workbench.results.model import SCHEMA, CaseResult, CellResult, Objection, Run, status_of
from workbench.results.sources import TestedSources

_T = TypeVar("_T")
_PLAN, _ENDING = "run.json", "verdict.json"
_LONGEST_SLUG = 240
_ELSEWHERE = "latest-elsewhere"
"""Holds the path of the last run that was given an `--out`."""


class Plan(msgspec.Struct, frozen=True, kw_only=True):
    schema: int = SCHEMA
    cells: tuple[str, ...]
    options: dict[str, Any] = {}
    selection: tuple[str, ...] = ()
    sources: TestedSources | None = None
    started: Annotated[datetime, msgspec.Meta(tz=True)] | None = None
    run_id: str | None = None
    """Tells a copy of this run from another that started in the same second."""


class _Ending(msgspec.Struct, frozen=True):
    verdict: gate.Verdict
    objections: tuple[Objection, ...] = ()
    """Those that the results alone do not show."""


class CellRecord(msgspec.Struct, frozen=True, kw_only=True):
    state: Literal["running", "finished", "stopped"]
    """A stopped cell's summary holds its status; otherwise the status follows from its cases."""
    summary: CellResult
    planned: tuple[str, ...] | None = None
    own_cases: tuple[str, ...] | None = None
    """Those that test our own kernels, where the others test the vendor's library. None in a user's suite."""
    identity: dict[str, str] = {}
    """What must be unchanged for `--resume` to keep its results."""
    compile_only: bool = False
    library_only: bool = False
    """Its toolchain has no compiler for kernels, so it cannot have `own_cases`."""
    names: tuple[str, ...] = ()
    facts: Facts | None = None
    """These two are what `[[expect]]` tables were held against, kept so that `compare` can do the same."""


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()

    @classmethod
    def create(cls, plan: Plan, root: Path, out: Path | None = None, kind: str = "runs") -> Self:
        """In `out`, or in a new folder under the project `root`."""
        try:
            folder = cls(out or _new_folder(state_folder(root) / kind))
            folder.path.mkdir(parents=True, exist_ok=True)
            if (folder.path / _PLAN).exists() or (folder.path / "cells").exists():
                raise UsageError(
                    f"{out} already holds a run. Choose another --out, or finish it with --resume."
                )
            (folder.path / "cells").mkdir()
            write_json(folder.path / _PLAN, plan)
            # Or an older run there would pass for the latest.
            if out and kind == "runs" and (root / ".workbench" / kind).is_dir():
                write_atomically(root / ".workbench" / _ELSEWHERE, bytes(folder.path))
        except OSError as error:
            raise UsageError(
                f"{error.filename}: {error.strerror}. Choose a writable folder with --out."
            ) from error
        return folder

    def plan(self) -> Plan:
        path = self.path / _PLAN
        if not path.is_file():
            raise UsageError(f"{self.path} is not a run folder: it has no {_PLAN}.")
        if (schema := _read(path, dict).get("schema")) != SCHEMA:
            raise UsageError(
                f"{path} has format {schema}, and this workbench reads {SCHEMA}; upgrade workbench."
            )
        return _read(path, Plan)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Keeps `--resume` away from a run that is still going."""
        with hold_if_free(self.path / ".lock") as is_alone:
            if not is_alone:
                raise UsageError(f"{self.path} is still running. Wait for it, or stop it first.")
            (self.path / _ENDING).unlink(missing_ok=True)
            yield

    def logs(self, cell_id: str) -> Path:
        """The cell's own folder, made on demand."""
        self._cell(cell_id).mkdir(parents=True, exist_ok=True)
        return self._cell(cell_id)

    def relative(self, log: str | Path | None) -> str | None:
        if log and Path(log).is_relative_to(self.path):
            return str(Path(log).relative_to(self.path))
        return str(log) if log else None

    def record(self, cell_id: str) -> CellRecord | None:
        path = self._cell(cell_id) / "cell.json"
        return _read(path, CellRecord) if path.exists() else None

    def is_unfinished(self, cell_id: str) -> bool:
        record = self.record(cell_id)
        return record is None or record.state != "finished" or self.read_cell(cell_id).status == "missing"

    def write_record(self, record: CellRecord) -> None:
        write_json(self.logs(record.summary.id) / "cell.json", record)

    def build(self, cell_id: str) -> BuildEvidence | None:
        path = self._cell(cell_id) / "build.json"
        return _read(path, BuildEvidence) if path.exists() else None

    def write_build(self, cell_id: str, evidence: BuildEvidence) -> None:
        write_atomically(self.logs(cell_id) / "build.json", msgspec.json.encode(evidence))

    def cases(self, cell_id: str) -> list[CaseResult]:
        path = self._cell(cell_id) / "cases.jsonl"
        # A last line with no line end was cut off in the writing.
        whole_lines = path.read_bytes().rpartition(b"\n")[0] if path.exists() else b""
        try:
            return msgspec.json.Decoder(CaseResult).decode_lines(whole_lines)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise UsageError(f"{path} is damaged ({error}). Run the cell again.") from error

    def replace_cases(self, cell_id: str, cases: Sequence[CaseResult]) -> None:
        write_atomically(self.logs(cell_id) / "cases.jsonl", msgspec.json.Encoder().encode_lines(cases))

    def append_case(self, cell_id: str, case: CaseResult) -> None:
        with (self._cell(cell_id) / "cases.jsonl").open("ab") as file:
            file.write(msgspec.json.encode(replace(case, log=self.relative(case.log))) + b"\n")

    def write_gate(self, outcome: gate.GateOutcome) -> None:
        write_json(self.path / gate.FILE_NAME, outcome)
        self.conclude()

    def conclude(self, *objections: Objection) -> Run:
        """Store the verdict, which no later reading of this folder will better."""
        run = self._results(objections)
        assert run.verdict
        write_json(self.path / _ENDING, _Ending(run.verdict, objections))
        return run

    def read(self) -> Run:
        if not (self.path / _ENDING).exists():
            return self._results(())
        ending = _read(self.path / _ENDING, _Ending)
        run = self._results(ending.objections)
        if worst([run.exit_code, gate.EXIT_CODES[ending.verdict]]) != run.exit_code:
            return run.objecting(
                f"{self.path} has lost results since it ended as {ending.verdict}.", ending.verdict
            )
        return run

    def _results(self, objections: tuple[Objection, ...]) -> Run:
        plan, outcome = self.plan(), gate.read_outcome(self.path)
        globs = [str(glob) for glob in plan.options.get("cases", ())]
        cells = tuple(replace(self.read_cell(cell_id), folder=str(self.path)) for cell_id in plan.cells)
        run = Run(
            gates=(_with_providers_of(cells, outcome),) if outcome else (),
            objections=objections,
            started=plan.started,
            sources=plan.sources,
            selection=plan.selection or tuple(f"--cases {shlex.quote(glob)}" for glob in globs),
            cells=cells,
        )
        # A user's suite shows its cases only by running, so a mistyped glob cannot be refused beforehand.
        if globs and run.exit_code == Exit.OK:
            names = {case.name for cell in run.cells for case in cell.cases}
            if problem := unmatched(globs, names):
                return run.objecting(f"{problem} Correct that --cases.")
        return run.concluded()

    def read_cell(self, cell_id: str) -> CellResult:
        record = self.record(cell_id)
        if record is None:
            return CellResult(id=cell_id, status="missing", cause="it never reported")
        cases = self.cases(cell_id)
        if record.planned is not None:
            found = {case.name: case for case in cases}
            cases = [found.pop(name, CaseResult(name=name, status="missing")) for name in record.planned]
            cases += found.values()
        cases = _with_providers(record, cases)
        status, cause = status_of(cases), record.summary.cause
        if record.state != "finished" and status not in ("fail", "error"):
            status = record.summary.status if record.state == "stopped" else "missing"
        if record.state == "running":
            cause = "it was interrupted; `workbench run --resume` finishes it"
        elif status == "missing" and not cause:
            cause = _why_no_verdict(cases)
        return replace(record.summary, status=status, cause=cause, cases=tuple(cases))

    def _cell(self, cell_id: str) -> Path:
        return self.path / "cells" / slug(cell_id)


def _with_providers(record: CellRecord, cases: list[CaseResult]) -> list[CaseResult]:
    if record.own_cases is not None:
        own = set(record.own_cases)
    elif record.summary.id.rpartition("/")[2] in BUILT_IN_SUITES:
        # Earlier releases stored it only as a word in the fifth part of a case's name.
        own = {case.name for case in cases if "own" in "".join(case.name.split("/")[4:]).split("+")}
    else:
        return cases
    return [replace(case, provider="own" if case.name in own else "vendor") for case in cases]


def _with_providers_of(cells: Sequence[CellResult], outcome: gate.GateOutcome) -> gate.GateOutcome:
    """Earlier releases did not store them with a gate's outcome."""
    if any(change.provider for change in outcome.cases):
        return outcome
    providers = {}
    for cell in cells:
        for case in cell.cases:
            providers[case.name] = providers[f"{cell.id}: {case.name}"] = case.provider
    changes = (replace(change, provider=providers.get(change.name)) for change in outcome.cases)
    return replace(outcome, cases=tuple(changes))


def _why_no_verdict(cases: Sequence[CaseResult]) -> str:
    if lost := sum(case.status == "missing" for case in cases):
        return f"{lost} of its cases have no result"
    if any(case.known_fault for case in cases):
        return "every case that it executed met a known fault, which is no evidence; select more cases"
    return "it executed no case"


def slug(cell_id: str) -> str:
    """A cell's id as a file name. GitHub's artifacts take no colon, which `gfx90a:xnack+` has."""
    name = cell_id.replace("/", "+").replace(":", "=")
    return name if len(name) <= _LONGEST_SLUG else f"{name[: _LONGEST_SLUG - 21]}-{digest(cell_id)}"


def latest_run(root: Path) -> Path:
    plans = list((root / ".workbench" / "runs").glob(f"*/{_PLAN}"))
    if not plans:
        raise Unavailable(f"there is no run under {root / '.workbench'}. Start one, or name its folder.")
    note = root / ".workbench" / _ELSEWHERE
    if note.is_file():
        plans.append(note)
    newest = max(plans, key=lambda plan: plan.stat().st_mtime_ns)
    return Path(os.fsdecode(note.read_bytes())) if newest == note else newest.parent


def is_run(path: Path) -> bool:
    return (path / _PLAN).is_file()


def read_runs(paths: Iterable[Path]) -> Run:
    return merge(RunFolder(folder).read() for folder in find_runs(paths))


def find_runs(paths: Iterable[Path]) -> list[Path]:
    """A folder of run folders, as CI downloads shards, stands for them all."""
    folders: list[Path] = []
    for path in paths:
        found = [path] if is_run(path) else sorted(plan.parent for plan in path.glob(f"*/{_PLAN}"))
        if not found:
            raise Unavailable(f"{path} holds no run. Name a folder that `workbench run` wrote.")
        folders += found
    return folders


def _new_folder(parent: Path) -> Path:
    stamp = time.strftime("%Y%m%d-%H%M%S")
    for attempt in itertools.count(1):
        folder = parent / (stamp if attempt == 1 else f"{stamp}-{attempt}")
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            continue
        break
    return folder


def _read(path: Path, kind: type[_T]) -> _T:
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is damaged ({error}). Start a new run.") from error


def write_json(path: Path, value: msgspec.Struct) -> None:
    write_atomically(path, msgspec.json.format(msgspec.json.encode(value), indent=1) + b"\n")
