"""`compare`: judge run folders, or folders of benchmark JSON. Each run or file is one launch."""

import statistics
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from workbench.errors import Unavailable, UsageError
from workbench.expect import case_pattern, require_matches
from workbench.gate.changes import Comparison, compare_cells, is_stopped
from workbench.gate.outcome import Waiver, conclude
from workbench.gate.rule import Rule
from workbench.matrix.features import COMPONENTS, RUN_FLAGS, Facts, numbers, parse
from workbench.matrix.schema import Expectation
from workbench.matrix.toolchains import parse_name
from workbench.results.benchmarks import Launch, read_benchmarks
from workbench.results.folder import RunFolder, is_run
from workbench.results.gate import CaseChange, Outcome
from workbench.results.model import CaseResult, CaseStatus, CellResult, status_of

MAX_LAUNCHES = 2000
_WORST_FIRST = ("fail", "error", "missing", "xfail", "unsupported", "built", "xpass", "pass")


@dataclass(frozen=True)
class Recording:
    """Every launch of one cell."""

    cell: CellResult
    times: Mapping[str, Sequence[float]]
    devices: frozenset[str]
    hosts: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Terms:
    rule: Rule
    waiver: Waiver
    cases: Sequence[str] = ()
    expectations: Sequence[Expectation] = ()
    same_device: bool = False
    """The user vouches for it."""


def compare_stored(baseline: Path, candidate: Path, terms: Terms) -> Outcome:
    old, new = _read_side(baseline, terms.cases), _read_side(candidate, terms.cases)
    names = {case.name for side in (old, new) for each in side for case in each.cell.cases}
    require_matches(terms.cases, names, "Leave --cases out to see their names.")
    pairs = _pairs(old, new)
    rule = terms.rule.for_one_of(suites=len(pairs))
    comparisons = [_compare(*pair, rule, terms) for pair in pairs]
    return conclude((str(baseline), str(candidate)), comparisons, rule.tolerance, terms.waiver)


def _compare(old: Recording, new: Recording, rule: Rule, terms: Terms) -> Comparison:
    def timer(names: Sequence[str]) -> list[CaseChange]:
        return rule.judge({name: old.times[name] for name in names}, new.times)

    candidate = _with_waivers(new.cell, terms.expectations)
    if not terms.same_device and (obstacle := _not_comparable(old, new)):
        candidate = replace(candidate, status="missing", cause=obstacle, cases=())
    return compare_cells(_at_its_best(old, candidate), candidate, timer)


def _at_its_best(old: Recording, candidate: CellResult) -> CellResult:
    """One failed launch of the baseline must not make a case `fixed`, and leave its speed unjudged."""
    timed = {case.name for case in candidate.cases if case.seconds and old.times.get(case.name)}
    cases = tuple(
        replace(case, status="pass", seconds=old.times[case.name][0])
        if case.name in timed and case.status != "missing"
        else case
        for case in old.cell.cases
    )
    return old.cell if is_stopped(old.cell) else replace(old.cell, status=status_of(cases), cases=cases)


def _not_comparable(old: Recording, new: Recording) -> str | None:
    remedy = "Record both sides on one, or pass --same-device if they were."
    if len(devices := old.devices | new.devices) > 1:
        return f"results from different devices are not comparable ({'; '.join(sorted(devices))}). {remedy}"
    # Containers give every launch a new host name, so names that vary within a side say nothing.
    if len(old.hosts) == len(new.hosts) == 1 and old.hosts != new.hosts:
        hosts = "; ".join((*old.hosts, *new.hosts))
        return f"results from different machines, and so devices, are not comparable ({hosts}). {remedy}"
    return None


def _with_waivers(cell: CellResult, expectations: Sequence[Expectation]) -> CellResult:
    """A waiver may be newer than the results. A condition that they cannot settle waives nothing."""
    versions = {key: numbers(cell.versions.get(key, "")) for key in COMPONENTS}
    label = cell.id.partition("/")[0]
    if spelled := parse_name(label):
        versions[spelled[0].vendor] = numbers(spelled[0].version)
    facts = Facts(versions, dict.fromkeys((*RUN_FLAGS, "target-nvidia", "target-amd", "target-intel")))
    for table in expectations:
        if (
            table.slower
            and parse(table.slower)(facts)
            and any(map(case_pattern([table.cells]).match, (cell.id, label)))
        ):
            named = case_pattern([table.cases] if isinstance(table.cases, str) else table.cases)
            cases = (
                replace(case, slower_waiver=table.reason) if named.match(case.name) else case
                for case in cell.cases
            )
            cell = replace(cell, cases=tuple(cases))
    return cell


def _pairs(old: Sequence[Recording], new: Sequence[Recording]) -> list[tuple[Recording, Recording]]:
    """By suite when each side has one toolchain, else by cell."""
    sides = [{each.cell.id.rpartition("/")[2]: each for each in side} for side in (old, new)]
    if (len(sides[0]), len(sides[1])) != (len(old), len(new)):
        sides = [{each.cell.id: each for each in side} for side in (old, new)]

    def side(index: int, key: str) -> Recording:
        cause = f"the {('baseline', 'candidate')[index]} has no such results."
        return sides[index].get(key) or Recording(
            CellResult(id=key, status="missing", cause=cause), {}, frozenset()
        )

    return [(side(0, key), side(1, key)) for key in sides[0] | sides[1]]


def _read_side(path: Path, globs: Sequence[str]) -> list[Recording]:
    if not path.exists():
        raise UsageError(f"{path} does not exist. Name a run folder, or a folder of benchmark JSON.")
    runs = (
        [path]
        if is_run(path)
        else sorted(plan.parent for plan in path.glob("*/cells") if is_run(plan.parent))
    )
    launches: dict[str, list[CellResult]] = defaultdict(list)
    hosts = set()
    for cell in (cell for run in runs for cell in RunFolder(run).read().cells):
        launches[cell.id].append(cell)
    for launch in () if runs else map(read_benchmarks, _benchmark_files(path)):
        cases = tuple(_benchmark_cases(launch))
        cause = None if cases else f"a file in {path} holds no benchmark."
        cell = CellResult(
            id="benchmarks", status=status_of(cases), device=launch.device, cause=cause, cases=cases
        )
        launches[cell.id].append(cell)
        hosts.add(launch.host)
    return [_combine(cells, globs, frozenset(filter(None, hosts))) for cells in launches.values()]


def _benchmark_files(path: Path) -> list[Path]:
    files = [path] if path.is_file() else sorted(path.rglob("[!.]*.[jJ][sS][oO][nN]"))
    if not files:
        raise Unavailable(f"{path} holds no run and no .json file. Save one file for each launch in it.")
    if len(files) > MAX_LAUNCHES:
        raise UsageError(
            f"{path} holds over {MAX_LAUNCHES:,} .json files. Name a folder with one side's launches."
        )
    return files


def _benchmark_cases(launch: Launch) -> Iterator[CaseResult]:
    for name, samples in launch.samples.items():
        yield CaseResult(name=name, status="pass", seconds=statistics.median(samples))
    untimed: dict[CaseStatus, dict[str, str]] = {
        "error": launch.failed,
        "unsupported": launch.skipped,
        "missing": launch.unreadable,
    }
    for status, causes in untimed.items():
        yield from (CaseResult(name=name, status=status, cause=cause) for name, cause in causes.items())


def _combine(launches: Sequence[CellResult], globs: Sequence[str], hosts: frozenset[str]) -> Recording:
    """A case is as good as its worst launch."""
    wanted = case_pattern(globs or ["*"])
    results: dict[str, list[CaseResult]] = defaultdict(list)
    for case in (case for cell in launches for case in cell.cases if wanted.match(case.name)):
        results[case.name].append(case if (case.seconds or 0) > 0 else replace(case, seconds=None))
    cases = tuple(min(each, key=lambda case: _WORST_FIRST.index(case.status)) for each in results.values())
    stopped = [cell for cell in launches if is_stopped(cell)]
    if stopped:
        cell = replace(stopped[0], cases=cases if is_stopped(replace(stopped[0], cases=cases)) else ())
    else:
        cell = replace(launches[0], status=status_of(cases), cause=None, cases=cases)
    times = {name: [case.seconds for case in each if case.seconds] for name, each in results.items()}
    return Recording(cell, times, frozenset(filter(None, (each.device for each in launches))), hosts)
