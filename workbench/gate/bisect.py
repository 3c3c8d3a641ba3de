"""`bisect`: the first release in which each case changed."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from packaging.version import Version

from workbench.catalog import Catalog
from workbench.errors import Unavailable, UsageError
from workbench.gate.changes import compare_cells
from workbench.gate.live import Stopwatch
from workbench.matrix.features import agree
from workbench.matrix.model import Cell, Toolchain
from workbench.matrix.sides import Pair
from workbench.matrix.toolchains import cusparse_releases
from workbench.results.bisection import Bisection, LocatedChange
from workbench.results.gate import WHOLE_SUITE, CaseChange, CaseVerdict

StepComparer = Callable[[int], Mapping[str, CaseChange]]
"""Each case at one step, against the first step."""

_RESULT_CHANGES = ("broken", "fixed")
_SPEED_CHANGES = ("slower", "faster")


def search(labels: Sequence[str], trial: StepComparer, name: str) -> LocatedChange:
    """Halve the steps, as git does, on the premise that the case changed once."""
    low, high = 0, len(labels) - 1
    change, skipped = trial(high)[name].verdict, dict[int, str]()
    while steps := [step for step in range(low + 1, high) if step not in skipped]:
        step = min(steps, key=lambda at: abs(2 * at - low - high))
        cases = trial(step)
        case = cases.get(name) or cases.get(WHOLE_SUITE) or CaseChange(name=name, verdict="missing")
        if case.name == name and case.verdict == change:
            high = step
        elif case.name == name and _is_unchanged(case, change):
            low = step
        else:
            skipped[step] = case.note or case.verdict
    found = trial(high)[name]
    untested = {labels[step]: skipped[step] for step in range(low + 1, high)}
    return LocatedChange(
        name=name,
        change=change,
        last_unchanged=labels[low],
        first_changed=labels[high],
        untested=untested,
        ratio=found.ratio,
        note=found.note,
    )


def _is_unchanged(case: CaseChange, change: CaseVerdict) -> bool:
    if change in _RESULT_CHANGES:
        return case.verdict != "missing"
    return case.verdict in ("same", *_SPEED_CHANGES)


def steps_between(ends: Pair, catalog: Catalog) -> list[Cell]:
    """Oldest first: toolkit releases or, when the ends share a toolkit, cuSPARSE releases."""
    one, other = (cell.toolchain for cell in ends)
    if one.vendor != other.vendor or not (one.release and other.release) or one.name == other.name:
        raise UsageError(
            "bisect needs two different releases of one vendor, such as cuda-12.1 and cuda-12.9."
        )
    if one.version != other.version:
        old, new = sorted(ends, key=lambda cell: Version(cell.toolchain.version))
        between = _toolkits(old.toolchain, new.toolchain, catalog)
    elif one.cusparse and other.cusparse:
        old, new = sorted(ends, key=lambda cell: Version(cell.toolchain.cusparse or "0"))
        between = _cusparses(old.toolchain, new.toolchain, catalog)
    else:
        raise UsageError(
            f"no release lies between {one.name} and {other.name}. To step through cuSPARSE, give its "
            "version on both sides: cuda-12.9-cusparse12.1.0 cuda-12.9-cusparse12.5.10."
        )
    return [old, *(replace(old, toolchain=toolchain, row_name=None, row=None) for toolchain in between), new]


def _toolkits(old: Toolchain, new: Toolchain, catalog: Catalog) -> Iterator[Toolchain]:
    for release in catalog.releases(old.vendor):
        if Version(old.version) < Version(release.version) < Version(new.version):
            yield Toolchain(old.vendor, release.version, release, gcc=old.gcc, hip=old.hip)


def _cusparses(old: Toolchain, new: Toolchain, catalog: Catalog) -> Iterator[Toolchain]:
    first, last = old.cusparse or "0", new.cusparse or "0"
    assert old.release
    for version in cusparse_releases(old.release, catalog.releases(old.vendor)):
        if Version(first) < Version(version) < Version(last) and not agree(first, version):
            yield replace(old, cusparse=version)


def run_bisect(stopwatch: Stopwatch, good: str, bad: str, speed: bool, out: Path | None) -> Bisection:
    """Looks for changed results and, if there are none or `speed` is set, for changed times."""
    executor = stopwatch.executor
    ends, *others = executor.pairs(good, bad)
    if others:
        raise UsageError(f"bisect takes one cell at a time. Name it, as in {ends[0].id}.")
    steps = steps_between(ends, executor.config.catalog)
    root = executor.start([steps[0], steps[-1]], out, kind="bisections")
    repeat = ["bisect", good, bad]
    baseline, newest = executor.run([steps[0], steps[-1]], root, repeat=repeat).cells

    def trial(timed: Sequence[str] | None, step: int) -> dict[str, CaseChange]:
        """`timed` names the cases to time; None is all of them."""
        cell, folder, result = steps[step], root, newest
        if step < len(steps) - 1:
            try:
                cell = replace(cell, toolchain=executor.resolve(cell.id)[0].toolchain)
            except (UsageError, Unavailable) as error:
                return {WHOLE_SUITE: CaseChange(name=WHOLE_SUITE, verdict="missing", note=str(error))}
            folder = executor.start([cell], root.path / "steps" / cell.label, kind="bisections")
            [result] = executor.run([cell], folder, repeat=repeat).cells

        def timer(names: Sequence[str]) -> list[CaseChange]:
            wanted = [name for name in names if timed is None or name in timed]
            untimed = [CaseChange(name=name, verdict="same") for name in names if name not in wanted]
            return untimed + (stopwatch.judge((steps[0], cell), folder, wanted) if wanted else [])

        return {case.name: case for case in compare_cells(baseline, result, timer).cases}

    overall = trial((), len(steps) - 1)
    if WHOLE_SUITE in overall:
        raise Unavailable(f"both ends must run, and one does not. {overall[WHOLE_SUITE].note}")
    if speed or not any(case.verdict in _RESULT_CHANGES for case in overall.values()):
        overall = trial(None, len(steps) - 1)
    changed = [name for name, case in overall.items() if case.verdict in _RESULT_CHANGES + _SPEED_CHANGES]
    inner = cache(partial(trial, [name for name in changed if overall[name].verdict in _SPEED_CHANGES]))
    labels = [cell.label for cell in steps]
    return Bisection(
        folder=str(root.path),
        cases=tuple(
            search(labels, lambda step: overall if step == len(steps) - 1 else inner(step), name)
            for name in changed
        ),
        undecided=tuple(name for name, case in overall.items() if case.verdict in ("undecided", "missing")),
    )
