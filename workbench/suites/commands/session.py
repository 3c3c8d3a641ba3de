"""Run the `test` and `bench` commands of a user's suite, and judge each one alone."""

import os
import shlex
import shutil
import signal
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from workbench.cache import Cache
from workbench.errors import CellError, Unavailable, WorkbenchError
from workbench.globs import repeated_name
from workbench.hashing import file_digest
from workbench.matrix.suite_table import UserSuite
from workbench.results.ctest import CTestRun
from workbench.results.model import CaseResult
from workbench.runtimes.interface import Command
from workbench.runtimes.process import last_lines, run
from workbench.suites.commands import exit_code
from workbench.suites.commands.completeness import Execution, swallowed_crash, why_incomplete
from workbench.suites.commands.probe import probe
from workbench.suites.commands.reports import CAUSE_LENGTH, Reported, read_tests, read_times
from workbench.suites.commands.trace import read_trace, traced_shell
from workbench.suites.commands.workspace import CLOCK_TICK_NS, Workspace
from workbench.suites.interface import Probe, Site

_SIGNAL_STATUSES = range(128, 128 + signal.NSIG)
_EXPECTED = {
    "test": "Have it write JUnit XML into $OUT/NAME.xml, or move it to `exit_code_tests`.",
    "bench": "Have it write benchmark JSON into $OUT/NAME.json.",
}


@dataclass(frozen=True)
class _Entry:
    """One command string of the config."""

    kind: str
    """`test` or `bench`."""
    script: str
    number: int | None
    """Its place in a list, from 1; None if the config gives one string."""
    case: str | None = None
    """Its name, if its exit code is all that it reports."""

    @property
    def title(self) -> str:
        if self.case:
            return f"`exit_code_tests.{self.case}`"
        return f"`{self.kind}`" if self.number is None else f"`{self.kind}` command {self.number}"

    @property
    def log_name(self) -> str:
        return f"{self.kind}.log" if self.number in (None, 1) else f"{self.kind}-{self.number}.log"


@dataclass(frozen=True)
class _Judged:
    reported: Reported | None
    trouble: WorkbenchError | None
    """What went wrong with the command as a whole."""


class CommandSession:
    """What goes wrong with a command as a whole is raised, so that no filter or `xfail` can hide it."""

    def __init__(self, name: str, table: UserSuite, site: Site, cache: Cache) -> None:
        self._name, self._table, self._site, self._cache = name, table, site, cache
        self._tests, self._benchmarks = _entries("test", table.test), _entries("bench", table.bench)
        for case, script in table.exit_code_tests.items():
            self._tests.append(_Entry("test", script, len(self._tests) + 1, case))
        self._workspace = Workspace(site.product.folder)
        self._earlier_reports: dict[_Entry, Reported] = {}
        self._exits = ExitStack()
        self._exits.enter_context(self._workspace.in_use())

    def probe(self) -> Probe:
        return probe(self._site, self._cache)

    def check(self, names: Sequence[str] | None) -> Iterator[CaseResult]:
        """The commands always run whole; `names` only chooses what is reported."""
        if not (self._tests or self._benchmarks):
            raise Unavailable(
                f'[suite.{self._name}] has no `test` or `bench`. Add one, or set device = "none".'
            )
        seen = set()
        for result in self._results():
            seen.add(result.name)
            if names is None or result.name in names:
                yield result
        for name in names or ():
            if name not in seen:
                yield CaseResult(name=name, status="missing", cause="the suite did not report it")

    def launch(self, names: Sequence[str]) -> Mapping[str, Sequence[float]]:
        samples: dict[str, Sequence[float]] = {}
        seen: set[str] = set()
        for entry in self._benchmarks:
            began = time.time_ns()
            judged = self._execute(entry)
            # Without one command's cases, a later one's could take their names.
            if judged.trouble or not judged.reported or not judged.reported.launch:
                break
            self._require_fresh(entry, judged.reported, began)
            for case in judged.reported.cases:
                name = _unique_name(case.name, entry, seen)
                samples[name] = judged.reported.launch.samples.get(case.name, ())
        return {name: samples[name] for name in names if samples.get(name)}

    def close(self) -> None:
        self._exits.close()

    def _require_fresh(self, entry: _Entry, reported: Reported, began: int) -> None:
        """With `make times.json`, one measurement would pass for many launches with no noise."""
        earlier = self._earlier_reports.get(entry)
        self._earlier_reports[entry] = reported
        if earlier is None or not (repeated := reported.digests & earlier.digests):
            return
        exact = {case.measurement for case in reported.cases} & {case.measurement for case in earlier.cases}
        # Round figures may recur by chance, so those count only if their file was there already.
        if any(exact) or self._was_there(repeated, began):
            raise Unavailable(
                f"{entry.title} gave the same file in two launches, so it did not measure again. "
                "Have it run the benchmarks each time, and write straight into $OUT."
            )

    def _was_there(self, digests: frozenset[str], began: int) -> bool:
        for name in self._workspace.listing():
            path = Path(os.fsdecode(name))
            is_report = path.suffix == ".json" and path.is_file() and not path.is_symlink()
            if is_report and path.stat().st_mtime_ns < began - CLOCK_TICK_NS and file_digest(path) in digests:
                return True
        return False

    def _results(self) -> Iterator[CaseResult]:
        """Every command runs, whatever became of the earlier ones."""
        seen: dict[str, set[str]] = {"test": set(), "bench": set()}
        troubles = []
        for entry in (*self._tests, *self._benchmarks):
            judged = self._execute(entry)
            for case in judged.reported.cases if judged.reported else ():
                if entry.kind == "bench" and case.name in seen["test"]:
                    raise Unavailable(
                        f"a test and a benchmark are both called {case.name}. Rename one of them."
                    )
                yield replace(case, name=_unique_name(case.name, entry, seen[entry.kind]))
            if judged.trouble:
                troubles.append(judged.trouble)
        if troubles:
            is_bad = any(isinstance(trouble, CellError) for trouble in troubles)
            raise (CellError if is_bad else Unavailable)("\n".join(map(str, troubles)))

    def _execute(self, entry: _Entry) -> _Judged:
        site, log = self._site, self._site.logs / entry.log_name
        shutil.rmtree(site.scratch / "out", ignore_errors=True)
        (site.scratch / "out").mkdir(exist_ok=True)
        out, trace = (Path(tempfile.mkdtemp(dir=site.scratch / "out")).resolve() for _ in range(2))
        argv, variables = traced_shell(entry.script, trace)
        command = Command(
            argv,
            self._workspace.sources,
            {
                **self._workspace.with_own_places(site.product.env),
                **_runner_settings(entry, site.product.env, trace),
                **variables,
                "OUT": str(out),
            },
            writable=[self._workspace.folder, out, trace],
            gpus=site.gpus,
            untrusted=True,
        )
        log.write_bytes(b"")
        status = run(site.environment, command, log, self._table.timeout)
        if entry.case:
            return self._by_exit_code(entry, entry.case, status, log)
        printed = log.read_text(encoding="utf-8", errors="replace")
        try:
            if entry.kind == "test":
                reported = read_tests(out, log, CTestRun(printed, self._workspace.folder))
            else:
                reported = read_times(out, log, printed, trace)
        except Unavailable as unreadable:
            return _Judged(None, unreadable if status == 0 else self._failure(entry, status, log))
        # A failed case accounts for an ordinary non-zero status, but not for a signal or a timeout.
        if status is None or status in _SIGNAL_STATUSES or (status and not reported.failing_files):
            return _Judged(reported, self._failure(entry, status, log))
        execution = Execution(
            kind=entry.kind,
            trace=read_trace(trace, status),
            status=status,
            output=printed,
            sources=self._workspace.sources,
            in_list=entry.number is not None,
            reports=reported.files,
            failing_reports=reported.failing_files,
        )
        return _Judged(reported, _lack_of_evidence(entry, execution, reported))

    def _by_exit_code(self, entry: _Entry, name: str, status: int | None, log: Path) -> _Judged:
        if status is None or status >= exit_code.NO_ORDINARY_FAILURE:
            return _Judged(None, self._failure(entry, status, log))
        case, trouble = exit_code.judge(name, entry.script, status, log, self._workspace.sources)
        return _Judged(Reported([case], files=0, failing_files=0, any_executed=True), trouble)

    def _failure(self, entry: _Entry, status: int | None, log: Path) -> CellError:
        if status is None:
            return CellError(overtime(entry.title, self._name, self._table))
        said = last_lines(log)[-CAUSE_LENGTH:]
        why = "which is no ordinary failure" if entry.case else "which its results do not explain"
        return CellError(f"{entry.title} exited with status {status}, {why}\n{said}".strip())


def _lack_of_evidence(entry: _Entry, execution: Execution, reported: Reported) -> WorkbenchError | None:
    if crash := swallowed_crash(execution) or reported.crash:
        return CellError(f"in {entry.title}, {crash}.")
    if not reported.cases:
        return Unavailable(f"{entry.title} reported nothing. {_EXPECTED[entry.kind]}")
    if reason := why_incomplete(execution):
        return Unavailable(f"{entry.title} may not have run all its cases: {reason}")
    if not reported.any_executed:
        return Unavailable(
            f"{entry.title} skipped all of its {len(reported.cases)} cases or stopped before their code, "
            "so nothing was checked."
        )
    return None


def _runner_settings(entry: _Entry, variables: Mapping[str, str], ours: Path) -> dict[str, str]:
    """A project's own settings may stop a test program at its first failure. These outrank them."""
    pytest_options = [variables.get("PYTEST_ADDOPTS", ""), "--maxfail=0"]
    if entry.kind == "bench":
        # pytest-benchmark's file does not say that a benchmark failed under `xfail`; these two do.
        pytest_options += ["-ra", shlex.quote(f"--junitxml={ours / 'pytest.xml'}")]
    return {"PYTEST_ADDOPTS": " ".join(pytest_options).strip(), "GTEST_FAIL_FAST": "0"}


def _entries(kind: str, commands: str | tuple[str, ...] | None) -> list[_Entry]:
    if not commands:
        return []
    if isinstance(commands, str):
        return [_Entry(kind, commands, None)]
    return [_Entry(kind, script, number) for number, script in enumerate(commands, 1)]


def _unique_name(name: str, entry: _Entry, seen: set[str]) -> str:
    """Two commands may run one test in two ways. Merged, a failure of one would hide the other's."""
    unique = repeated_name(name, "command", entry.number) if name in seen else name
    seen.add(name)
    return unique


def overtime(title: str, name: str, table: UserSuite) -> str:
    return (
        f"{title} timed out after {table.timeout} s. If it needs longer, raise `timeout` in [suite.{name}]."
    )
