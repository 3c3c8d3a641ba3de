"""Run the `test` and `bench` commands of a user's suite, and read what they wrote."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from workbench.errors import CellError, Unavailable, UsageError
from workbench.execution.interface import Probe, Site
from workbench.matrix.schema import UserSuite
from workbench.results.benchmarks import Launch, read_benchmarks
from workbench.results.junit import Outcome, read_junit
from workbench.results.model import FAILURES, CaseResult, CaseStatus
from workbench.runtimes.interface import Command
from workbench.runtimes.process import last_lines, run
from workbench.suites.commands.probe import probe
from workbench.suites.commands.workspace import Workspace

CAUSE_LENGTH = 2000
_LOWEST_SIGNAL_STATUS = 128
_EXPECTED = {"test": "JUnit XML into $OUT/NAME.xml", "bench": "benchmark JSON into $OUT/NAME.json"}


@dataclass(frozen=True)
class _Finished:
    status: int | None
    out: Path
    log: Path

    def files(self, suffix: str) -> list[Path]:
        """A link could make us read, with the caller's rights, what the cell itself may not."""
        found = sorted(self.out.rglob(f"*{suffix}"))
        return [path for path in found if path.is_file() and path.resolve().is_relative_to(self.out)]


class CommandSession:
    """What goes wrong with a command as a whole is raised, so that no filter or `xfail` can hide it."""

    def __init__(self, name: str, table: UserSuite, site: Site, cache: Path) -> None:
        self._name, self._table, self._site, self._cache = name, table, site, cache
        self._workspace = Workspace(site.product.folder)
        self._exits = ExitStack()
        self._exits.enter_context(self._workspace.in_use())

    def probe(self) -> Probe:
        return probe(self._site, self._cache)

    def check(self, names: Sequence[str] | None) -> Iterator[CaseResult]:
        """The commands always run whole; `names` only chooses what is reported."""
        if not (self._table.test or self._table.bench):
            raise Unavailable(
                f'[suite.{self._name}] has no `test` or `bench`. Add one, or set device = "none".'
            )
        wanted, seen = None if names is None else set(names), set()
        for result in self._results():
            seen.add(result.name)
            if wanted is None or result.name in wanted:
                yield result
        for name in names or ():
            if name not in seen:
                yield CaseResult(name=name, status="missing", cause="the suite did not report it")

    def launch(self, names: Sequence[str]) -> Mapping[str, Sequence[float]]:
        if not self._table.bench:
            return {}
        done = self._execute("bench", self._table.bench)
        try:
            found = _read_launches(done)
        except Unavailable:
            return {}
        if done.status != 0 and not found.failed:
            return {}
        return {name: found.samples[name] for name in names if name in found.samples}

    def close(self) -> None:
        self._exits.close()

    def _results(self) -> Iterator[CaseResult]:
        tests = set()
        for result in self._tests() if self._table.test else ():
            tests.add(result.name)
            yield result
        for result in self._measurements() if self._table.bench else ():
            if result.name in tests:
                raise Unavailable(
                    f"a test and a benchmark are both called {result.name}. Rename one of them."
                )
            yield result

    def _tests(self) -> Iterator[CaseResult]:
        done = self._execute("test", self._table.test)
        try:
            outcomes = read_junit(done.files(".xml"))
        except Unavailable:
            self._require_success("test", done)
            raise
        yield from (self._case(outcome, index, done.log) for index, outcome in enumerate(outcomes))
        self._require_explained("test", done, [outcome.status for outcome in outcomes])

    def _case(self, outcome: Outcome, index: int, log: Path) -> CaseResult:
        failed = outcome.status in FAILURES
        if failed and outcome.output:
            log = log.with_name("failures") / f"{index}.log"
            log.parent.mkdir(exist_ok=True)
            log.write_text(outcome.output, encoding="utf-8")
        cause = outcome.cause[:CAUSE_LENGTH] or None
        return CaseResult(
            name=outcome.name, status=outcome.status, cause=cause, log=str(log) if failed else None
        )

    def _measurements(self) -> Iterator[CaseResult]:
        done = self._execute("bench", self._table.bench)
        try:
            results = _benchmark_results(done)
        except Unavailable:
            self._require_success("bench", done)
            raise
        yield from results
        self._require_explained("bench", done, [result.status for result in results])

    def _execute(self, step: str, script: str | None) -> _Finished:
        site, log = self._site, self._site.logs / f"{step}.log"
        shutil.rmtree(site.scratch / "out", ignore_errors=True)
        (site.scratch / "out").mkdir(exist_ok=True)
        out = Path(tempfile.mkdtemp(dir=site.scratch / "out")).resolve()
        env = {**site.product.env, "OUT": str(out)}
        writable = [self._workspace.folder, out]
        command = Command(
            shell(script or ""), self._workspace.sources, env, writable=writable, gpus=site.gpus
        )
        log.write_bytes(b"")
        return _Finished(run(site.environment, command, log, self._table.timeout), out, log)

    def _require_explained(self, step: str, done: _Finished, statuses: Sequence[CaseStatus]) -> None:
        """A failed case accounts for an ordinary non-zero status, but not for a signal or a timeout."""
        if FAILURES.isdisjoint(statuses) or done.status is None or done.status >= _LOWEST_SIGNAL_STATUS:
            self._require_success(step, done)
        if not statuses:
            raise Unavailable(f"`{step}` reported nothing. Have it write {_EXPECTED[step]}.")
        if set(statuses) == {"unsupported"}:
            raise Unavailable(f"`{step}` skipped all of its {len(statuses)} cases, so nothing was checked.")

    def _require_success(self, step: str, done: _Finished) -> None:
        if done.status is None:
            raise CellError(overtime(step, self._name, self._table))
        if done.status:
            said = last_lines(done.log)[-CAUSE_LENGTH:]
            raise CellError(
                f"`{step}` exited with status {done.status}, which its results do not explain\n{said}".strip()
            )


def _read_launches(done: _Finished) -> Launch:
    """All the files of one `bench` command, as one launch."""
    joined = Launch()
    for path in done.files(".json"):
        try:
            launch = read_benchmarks(path)
        except UsageError as error:
            raise Unavailable(str(error).replace(str(done.out), "$OUT")) from error
        for name, seconds in launch.samples.items():
            joined.add(name, seconds)
        joined.failed |= launch.failed
        joined.skipped |= launch.skipped
        joined.unreadable |= launch.unreadable
    for name in (*joined.failed, *joined.unreadable):
        joined.samples.pop(name, None)
    return joined


def _benchmark_results(done: _Finished) -> list[CaseResult]:
    launch, log = _read_launches(done), str(done.log)
    results = [
        *(CaseResult(name=name, status="unsupported", cause=why) for name, why in launch.skipped.items()),
        *(
            CaseResult(name=name, status="pass", seconds=median(each))
            for name, each in launch.samples.items()
        ),
        *(CaseResult(name=name, status="missing", cause=why) for name, why in launch.unreadable.items()),
        *(CaseResult(name=name, status="error", cause=why, log=log) for name, why in launch.failed.items()),
    ]
    return list({result.name: result for result in results}.values())


def shell(script: str) -> list[str]:
    return ["bash", "-e", "-o", "pipefail", "-c", script]


def overtime(step: str, name: str, table: UserSuite) -> str:
    return (
        f"`{step}` timed out after {table.timeout} s. If it needs longer, raise `timeout` in [suite.{name}]."
    )
