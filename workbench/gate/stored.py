"""`compare`: judge run folders, or folders of benchmark JSON. Each run or file is one launch."""

import shlex
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from workbench.errors import Unavailable, UsageError
from workbench.expect import Expectations, facts_of
from workbench.gate.builds import Waiver
from workbench.gate.changes import Comparison, compare_cells, is_stopped
from workbench.gate.conclusion import conclude
from workbench.gate.evidence import CellEvidence, compare_evidence
from workbench.gate.rule import Rule
from workbench.gate.stored_names import match_ids
from workbench.globs import case_pattern, require_matches
from workbench.matrix.features import COMPONENTS, RUN_FLAGS, TARGET_FLAGS, Facts
from workbench.matrix.schema import Expectation
from workbench.matrix.toolchains import parse_name
from workbench.results.benchmarks import read_benchmarks
from workbench.results.build import BuildEvidence
from workbench.results.crashes import ended_abruptly
from workbench.results.folder import CellRecord, RunFolder, is_run
from workbench.results.gate import CaseChange, GateOutcome
from workbench.results.inner_tests import InnerTests
from workbench.results.kernels import KernelPolicy
from workbench.results.merge import common_sources
from workbench.results.model import CaseResult, CellResult, Run, status_of

MAX_LAUNCHES = 2000
_WORST_FIRST = ("fail", "error", "missing", "xfail", "unsupported", "built", "xpass", "pass")


@dataclass(frozen=True)
class Terms:
    rule: Rule
    waiver: Waiver
    cases: Sequence[str] = ()
    expectations: Sequence[Expectation] | None = None
    """The config's. With no config, the waivers that were stored with the results hold."""
    same_device: bool = False
    """The user vouches for it."""
    policy: KernelPolicy = "report"


@dataclass(frozen=True)
class _StoredLaunch:
    cell: CellResult
    host: str | None = None
    record: CellRecord | None = None
    build: BuildEvidence | None = None
    selection: Sequence[str] = ()
    identity: Hashable = None
    """What no other launch has: its run's id and its cell, or its file. Old runs have none."""


@dataclass(frozen=True)
class Recording:
    """Every launch of one cell."""

    cell: CellResult
    """Each case as in its worst launch."""
    times: Mapping[str, Sequence[float]] = field(default_factory=dict)
    best: Mapping[str, CaseResult] = field(default_factory=dict)
    """Each case as in its best launch."""
    gaps: Mapping[str, str] = field(default_factory=dict)
    """The cases that only some launches have a like result for, each with what is amiss."""
    devices: frozenset[str] = frozenset()
    hosts: frozenset[str] = frozenset()
    record: CellRecord | None = None
    build: BuildEvidence | None = None
    selection: Sequence[str] = ()
    identities: frozenset[Hashable] = frozenset()
    """Those of its launches, and the digests of their benchmark files."""


def compare_stored(baseline: Path, candidate: Path, terms: Terms) -> GateOutcome:
    old, new = _read_side(baseline, terms.cases), _read_side(candidate, terms.cases)
    for outer, inner in ((baseline, candidate), (candidate, baseline)):
        if outer.resolve() in inner.resolve().parents and not is_run(outer):
            raise UsageError(f"{inner} is inside {outer}, so it would count for both sides. Move it out.")
    names = {case.name for recording in (*old, *new) for case in recording.cell.cases}
    require_matches(terms.cases, names, "Leave --cases out to see their names.")
    pairs = _pairs(old, new)
    for before, after in pairs:
        if before.identities & after.identities:
            raise Unavailable(
                f"{baseline} and {candidate} hold the same launch of {after.cell.id}, or a copy of it. "
                "Record each side by itself, into an empty folder."
            )
    rule = terms.rule.for_one_of(suites=len(pairs))
    comparisons = [_compare(*pair, rule, terms) for pair in pairs]
    sides = str(baseline), str(candidate)
    outcome = conclude(sides, comparisons, rule.tolerance, terms.waiver, terms.policy)
    selection = [word for recording in (*old, *new) for word in recording.selection]
    selection += [f"--cases {shlex.quote(glob)}" for glob in terms.cases]
    return replace(outcome, selection=tuple(dict.fromkeys(selection)))


def _compare(old: Recording, new: Recording, rule: Rule, terms: Terms) -> Comparison:
    baseline, candidate = (CellEvidence(side.cell, side.build, side.record) for side in (old, new))
    compare_cases = partial(_compare_cases, old, new, rule, terms)
    return compare_evidence(baseline, candidate, compare_cases, terms.waiver, terms.expectations or ())


def _compare_cases(old: Recording, new: Recording, rule: Rule, terms: Terms) -> Comparison:
    def timer(names: Sequence[str]) -> list[CaseChange]:
        return rule.judge({name: old.times[name] for name in names}, new.times)

    candidate = _with_waivers(new, terms.expectations)
    if not terms.same_device and (obstacle := _not_comparable(old, new)):
        candidate = replace(candidate, status="missing", cause=obstacle, cases=())
    comparison = compare_cells(_at_its_best(old), candidate, timer)
    cases = [_minding_gaps(change, old, new) for change in comparison.cases]
    return Comparison(comparison.baseline, comparison.candidate, cases)


def _at_its_best(old: Recording) -> CellResult:
    """One failed launch of the baseline must not hide that a case broke or slowed down."""
    if is_stopped(old.cell):
        return old.cell
    cases = []
    for case in old.cell.cases:
        best = old.best[case.name]
        case = replace(case, passes=best.passes, inner=best.inner)
        if times := old.times.get(case.name):
            case = replace(case, status="pass", seconds=times[0])
        elif best.status in ("pass", "xpass"):
            case = replace(case, status="pass")
        cases.append(case)
    return replace(old.cell, status=status_of(cases), cases=tuple(cases))


def _minding_gaps(change: CaseChange, old: Recording, new: Recording) -> CaseChange:
    """The launches that gave a time can show a slowdown, but they cannot speak for the others."""
    if change.verdict == "broken" or (change.verdict == "slower" and not change.waiver):
        return change
    for side, recording in (("baseline", old), ("candidate", new)):
        if gap := recording.gaps.get(change.name):
            return replace(change, verdict="missing", waiver=None, note=f"the {side} {gap}")
    return change


def _not_comparable(old: Recording, new: Recording) -> str | None:
    remedy = "Record both sides on one, or pass --same-device if they were."
    if len(devices := old.devices | new.devices) > 1:
        return f"results from different devices are not comparable ({'; '.join(sorted(devices))}). {remedy}"
    # Containers give every launch a new host name, so names that vary within a side say nothing.
    if len(old.hosts) == len(new.hosts) == 1 and old.hosts != new.hosts:
        hosts = "; ".join((*old.hosts, *new.hosts))
        return f"results from different machines, and so devices, are not comparable ({hosts}). {remedy}"
    return None


def _with_waivers(recording: Recording, tables: Sequence[Expectation] | None) -> CellResult:
    """As `gate` would waive them today: a table may have been added or removed since the run."""
    cell = recording.cell
    if tables is None:
        return cell
    if recording.record and recording.record.facts:
        expectations = Expectations(recording.record.names, recording.record.facts, tables)
    else:
        expectations = _from_the_name_alone(cell, tables)
    cases = [replace(case, slower_waiver=expectations.slower_waiver(case.name)) for case in cell.cases]
    return replace(cell, cases=tuple(cases))


def _from_the_name_alone(cell: CellResult, tables: Sequence[Expectation]) -> Expectations:
    """For results stored without their facts. A condition that they cannot settle waives nothing."""
    label = cell.id.partition("/")[0]
    if spelled := parse_name(label):
        toolchain = spelled[0]
        return Expectations((cell.id, label, toolchain.name), facts_of(toolchain, cell.versions), tables)
    unknown = Facts(dict.fromkeys(COMPONENTS), dict.fromkeys((*RUN_FLAGS, *TARGET_FLAGS)))
    return Expectations((cell.id, label), unknown, tables)


def _pairs(old: Sequence[Recording], new: Sequence[Recording]) -> list[tuple[Recording, Recording]]:
    olds, news = ({recording.cell.id: recording for recording in side} for side in (old, new))

    def absent(name: str, side: str) -> Recording:
        return Recording(CellResult(id=name, status="missing", cause=f"the {side} has no such results."))

    return [
        (
            olds[before] if before else absent(name, "baseline"),
            news[after] if after else absent(name, "candidate"),
        )
        for name, before, after in match_ids(list(olds), list(news))
    ]


def _read_side(path: Path, globs: Sequence[str]) -> list[Recording]:
    if not path.exists():
        raise UsageError(f"{path} does not exist. Name a run folder, or a folder of benchmark JSON.")
    runs = (
        [path]
        if is_run(path)
        else sorted(cells.parent for cells in path.glob("*/cells") if is_run(cells.parent))
    )
    by_cell = defaultdict(list)
    for launch in _run_launches(runs) if runs else _file_launches(path):
        by_cell[launch.cell.id].append(launch)
    return [_combine(launches, globs) for launches in by_cell.values()]


def _run_launches(paths: Sequence[Path]) -> list[_StoredLaunch]:
    launches = []
    runs = {folder: folder.read() for folder in map(RunFolder, paths)}
    # Launches of an earlier commit would dilute a change.
    common_sources(list(runs.values()))
    for folder, run in runs.items():
        if run.objections:
            raise Unavailable(f"{folder.path} has no verdict of its own: {run.objections[0].reason}")
        run_id = folder.plan().run_id
        launches += [
            _StoredLaunch(
                cell,
                record=folder.record(cell.id),
                build=folder.build(cell.id),
                selection=_narrowing(run),
                identity=(run_id, cell.id) if run_id else None,
            )
            for cell in run.cells
        ]
    return launches


def _narrowing(run: Run) -> list[str]:
    """Naming a side's toolchain leaves nothing of it out."""
    labels = {cell.id.partition("/")[0] for cell in run.cells}
    return [word for word in run.selection if word not in labels]


def _file_launches(path: Path) -> list[_StoredLaunch]:
    files = [path] if path.is_file() else sorted(path.rglob("[!.]*.[jJ][sS][oO][nN]"))
    if not files:
        raise Unavailable(f"{path} holds no run and no .json file. Save one file for each launch in it.")
    if len(files) > MAX_LAUNCHES:
        raise UsageError(
            f"{path} holds over {MAX_LAUNCHES:,} .json files. Name a folder with one side's launches."
        )
    launches = []
    recorded = list(map(read_benchmarks, files))
    programs: dict[str, set[str | None]] = defaultdict(set)
    for launch in recorded:
        for case in launch.cases():
            programs[case.name].add(launch.program)
    for file, launch in zip(files, recorded, strict=True):
        # Pooled with another program's benchmark of the same name, a slowdown would pass for noise.
        cases = tuple(
            replace(case, name=f"{launch.program}: {case.name}") if len(programs[case.name]) > 1 else case
            for case in launch.cases()
        )
        cause = None if cases else f"a file in {path} holds no benchmark."
        cell = CellResult(
            id="benchmarks", status=status_of(cases), device=launch.device, cause=cause, cases=cases
        )
        launches.append(_StoredLaunch(cell, launch.host, identity=file.resolve()))
    return launches


def _combine(launches: Sequence[_StoredLaunch], globs: Sequence[str]) -> Recording:
    """A case is as good as its worst launch."""
    cells, wanted = [launch.cell for launch in launches], case_pattern(globs or ["*"])
    results: dict[str, list[CaseResult]] = defaultdict(list)
    for cell in cells:
        for case in cell.cases:
            if wanted.match(case.name):
                results[case.name].append(case if (case.seconds or 0) > 0 else replace(case, seconds=None))
    cases = tuple(map(_worst, results.values()))
    if stopped := next(filter(is_stopped, cells), None):
        # With the other launches' cases, it must still read as stopped.
        combined = replace(stopped, cases=cases if is_stopped(replace(stopped, cases=cases)) else ())
    else:
        combined = replace(cells[0], status=status_of(cases), cause=None, cases=cases)
    identities = {launch.identity for launch in launches}
    gaps = _gaps(cells, results)
    # A case with a gap gets no pass anyway, and its own reason.
    identities.update(case.measurement for name in results.keys() - gaps.keys() for case in results[name])
    return Recording(
        combined,
        times={name: _times(results[name]) for name in results},
        best={name: max(results[name], key=_merit) for name in results},
        gaps=gaps,
        devices=frozenset(cell.device for cell in cells if cell.device),
        hosts=frozenset(launch.host for launch in launches if launch.host),
        # One launch that was meant to run makes this more than a comparison of builds.
        record=next(
            (launch.record for launch in launches if launch.record and not launch.record.compile_only),
            launches[0].record,
        ),
        build=_common_build([launch.build for launch in launches]),
        selection=[word for launch in launches for word in launch.selection],
        identities=frozenset(identities - {None}),
    )


def _common_build(builds: Sequence[BuildEvidence | None]) -> BuildEvidence | None:
    """Launches of different code have no one set of kernels."""
    first = next((build for build in builds if build and build.failed), builds[0])
    if first and any(build is None or build.inventory != first.inventory for build in builds):
        return replace(first, inventory=None)
    return first


def _merit(case: CaseResult) -> tuple[bool, int, bool, int, int]:
    is_crash = case.status in ("fail", "error") and ended_abruptly(case.cause)
    inside = case.inner.passed if case.inner else -1
    return not is_crash, _WORST_FIRST.index(case.status), case.executed, inside, case.passes


def _worst(results: Sequence[CaseResult]) -> CaseResult:
    worst = min(results, key=_merit)
    timed = next((case for case in results if case.seconds), worst)
    inner = _worst_inside([case.inner for case in results])
    return replace(worst, statistic=timed.statistic, inner=inner)


def _worst_inside(launches: Sequence[InnerTests | None]) -> InnerTests | None:
    """A test inside passed only if it did so in every launch."""
    known = [inner for inner in launches if inner]
    if len(known) < len(launches):
        return None
    passed, names = min(inner.passed for inner in known), set[str]()
    if all(inner.passed_names for inner in known):
        names = set(known[0].passed_names).intersection(*(inner.passed_names for inner in known))
        passed = len(names)
    failed_names = {name for inner in known for name in inner.failed_names}
    failed = max(inner.failed for inner in known)
    return InnerTests(passed, failed, tuple(sorted(names)), tuple(sorted(failed_names)))


def _times(results: Sequence[CaseResult]) -> list[float]:
    """Only those of the same statistic as the first."""
    timed = [case for case in results if case.seconds]
    return [case.seconds for case in timed if case.seconds and case.statistic == timed[0].statistic]


def _gaps(cells: Sequence[CellResult], results: Mapping[str, Sequence[CaseResult]]) -> dict[str, str]:
    gaps = {}
    for name, found in results.items():
        if 0 < (count := len(_times(found))) < len(found):
            gaps[name] = f"has a comparable time for it in only {count} of {len(found)} launches"
        measurements = [case.measurement for case in found if case.measurement]
        if len(set(measurements)) < len(measurements):
            gaps[name] = "has the same benchmark file in two launches, so it did not measure again"
    # pytest-benchmark leaves out a benchmark that failed. Files that share no name come from different
    # programs, so neither lacks the other's.
    name_sets = {frozenset(case.name for case in cell.cases) for cell in cells}
    for one in name_sets:
        for other in name_sets:
            if not one.isdisjoint(other):
                gaps |= dict.fromkeys(other - one, "has no result for it in some of its launches")
    return gaps
