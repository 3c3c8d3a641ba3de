"""`bisect`: the first release in which a build, a case or a kernel changed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from msgspec import structs

from workbench.errors import Unavailable, UsageError
from workbench.execution.executor import Executor
from workbench.gate.changes import compare_cells, is_stopped
from workbench.gate.evidence import CellEvidence
from workbench.gate.kernels import compare_kernels
from workbench.gate.steps import steps_between
from workbench.gate.stopwatch import Stopwatch
from workbench.matrix.cells import expand
from workbench.matrix.model import Cell, Toolchain
from workbench.results.bisection import Bisection, LocatedChange
from workbench.results.build import BuildEvidence
from workbench.results.diagnostics import summary_line
from workbench.results.folder import slug
from workbench.results.gate import WHOLE_SUITE, CaseChange, CaseVerdict
from workbench.results.kernels import KernelChange
from workbench.results.model import CaseResult, CellResult

StepComparer = Callable[[int], Mapping[str, CaseChange]]
"""Each case at one step, against the first step."""

_RESULT_CHANGES = ("broken", "fixed")
_SPEED_CHANGES = ("slower", "faster")


def halve(labels: Sequence[str], has_changed: Callable[[int], bool | str]) -> tuple[int, int, dict[str, str]]:
    """Halve the steps, as git does, on the premise that the thing changed once.

    `has_changed` gives a text for a step that cannot tell. Returns the last step without the change, the
    first with it, and those between them that could not tell.
    """
    low, high = 0, len(labels) - 1
    skipped: dict[int, str] = {}
    while steps := [step for step in range(low + 1, high) if step not in skipped]:
        middle = min(steps, key=lambda step: abs(2 * step - low - high))
        answer = has_changed(middle)
        if isinstance(answer, str):
            skipped[middle] = answer
        elif answer:
            high = middle
        else:
            low = middle
    return low, high, {labels[step]: skipped[step] for step in range(low + 1, high)}


def search(labels: Sequence[str], trial: StepComparer, name: str) -> LocatedChange:
    """Where one case changed."""
    ends = trial(len(labels) - 1)[name]
    change = ends.verdict
    sought = {fault.reason for fault in ends.known_faults if fault}

    def has_changed(step: int) -> bool | str:
        cases = trial(step)
        case = cases.get(name) or cases.get(WHOLE_SUITE) or CaseChange(name=name, verdict="missing")
        # It fails there whether or not the change has come, unless that fault is the change.
        if (fault := case.known_faults[1]) and fault.reason not in sought:
            return f"a known fault hides the answer: {fault.reason}"
        if case.name == name and (case.verdict == change or _is_unchanged(case, change)):
            return case.verdict == change
        return case.note or case.verdict

    low, high, untested = halve(labels, has_changed)
    found = trial(high)[name]
    return LocatedChange(
        name=name,
        change=change,
        last_unchanged=labels[low],
        first_changed=labels[high],
        untested=untested,
        ratio=found.ratio,
        note=found.note,
        provider=ends.provider,
        known_fault=ends.known_faults[1] or ends.known_faults[0],
    )


def _is_unchanged(case: CaseChange, change: CaseVerdict) -> bool:
    if change in _RESULT_CHANGES:
        return case.verdict != "missing"
    return case.verdict in ("same", *_SPEED_CHANGES)


class _Steps:
    """The releases from one end to the other, each run when it is first asked for."""

    def __init__(self, executor: Executor, good: str, bad: str, out: Path | None) -> None:
        ends, *others = executor.pairs(good, bad, each_architecture=False)
        if others:
            raise UsageError(f"bisect takes one cell at a time. Name it, as in {ends[0].id}.")
        self._executor, self._repeat = executor, ["bisect", good, bad]
        self.cells = steps_between(ends, executor.config.catalog, expand(executor.config))
        self.labels = [cell.label for cell in self.cells]
        self.last = len(self.cells) - 1
        self.root = executor.start([self.cells[0], self.cells[-1]], out, kind="bisections")
        executor.run([self.cells[0], self.cells[-1]], self.root, repeat=self._repeat)
        self.folders = {0: self.root, self.last: self.root}
        self.evidence = cache(self._evidence)

    def _evidence(self, step: int) -> CellEvidence:
        cell = self.cells[step]
        if step not in self.folders:
            try:
                # The matrix may say how this host gets that release.
                cell = self.cells[step] = replace(cell, toolchain=self._toolchain_of(cell))
            except (UsageError, Unavailable) as error:
                return CellEvidence(CellResult(id=cell.id, status="missing", cause=str(error)))
            out = self.root.path / "steps" / slug(cell.label)
            self.folders[step] = self._executor.start([cell], out, kind="bisections")
            self._executor.run([cell], self.folders[step], repeat=self._repeat)
        return CellEvidence.read(self.folders[step], cell.id)

    def _toolchain_of(self, cell: Cell) -> Toolchain:
        if cell.toolchain == self.cells[self.last].toolchain:
            return cell.toolchain
        return self._executor.resolve(replace(cell, row_name=None).id)[0].toolchain


def run_bisect(stopwatch: Stopwatch, good: str, bad: str, speed: bool, out: Path | None) -> Bisection:
    """Looks for a build that broke or was fixed; else for kernels, if nothing is to run; else for cases."""
    steps = _Steps(stopwatch.executor, good, bad, out)
    oldest, newest = steps.evidence(0).build, steps.evidence(steps.last).build
    if oldest and newest and oldest.failed != newest.failed:
        return _bisect_build(steps, failing=oldest if oldest.failed else newest)
    for end in (steps.evidence(0), steps.evidence(steps.last)):
        if is_stopped(end.result):
            raise Unavailable(
                f"both ends must have results, and one does not. {end.result.id}: {end.result.cause}"
            )
    if steps.evidence(0).is_compile_only and steps.evidence(steps.last).is_compile_only:
        return _bisect_kernels(steps)
    return _bisect_cases(steps, stopwatch, speed)


def _bisect_build(steps: _Steps, failing: BuildEvidence) -> Bisection:
    is_broken = failing is steps.evidence(steps.last).build
    errors = failing.errors
    working = steps.evidence(0 if is_broken else steps.last).build
    if working and working.not_compiled:
        raise Unavailable(f"one end fails, and the other shows nothing: {working.not_compiled}")

    def has_changed(step: int) -> bool | str:
        evidence = steps.evidence(step)
        if (build := evidence.build) is None or build.not_compiled:
            return (build.not_compiled if build else evidence.result.cause) or "it has no result"
        if build.failed and not {found.cause for found in build.diagnostics} & {
            error.cause for error in errors
        }:
            return f"it fails for another reason: {evidence.result.cause}"
        return build.failed == is_broken

    low, high, untested = halve(steps.labels, has_changed)
    found = LocatedChange(
        name="(build)",
        kind="build",
        change="broken" if is_broken else "fixed",
        last_unchanged=steps.labels[low],
        first_changed=steps.labels[high],
        untested=untested,
        note=summary_line(errors),
    )
    return Bisection(folder=str(steps.root.path), cases=(found,), errors=errors)


def _bisect_kernels(steps: _Steps) -> Bisection:
    @cache
    def changes_at(step: int) -> dict[tuple[str, str], KernelChange] | str:
        old, new = steps.evidence(0).build, steps.evidence(step).build
        if not (old and old.inventory and new and new.inventory):
            return steps.evidence(step).result.cause or "it has no result"
        if problem := old.not_compiled or new.not_compiled:
            return problem
        return {
            (change.name, change.arch): change for change in compare_kernels(old.inventory, new.inventory)
        }

    def has_changed(final: KernelChange, step: int) -> bool | str:
        if isinstance(changes := changes_at(step), str):
            return changes
        # Until the release that renamed it, it goes by its first name.
        change = changes.get((final.name, final.arch)) or changes.get((final.renamed_from or "", final.arch))
        kind = change.change if change else "identical"  # One that is added later is on neither side.
        if kind == "unread":
            return "its code could not be read"
        # A kernel that ends up worse may have changed harmlessly before.
        return kind != "identical" if final.change == "changed" else kind == final.change

    if isinstance(overall := changes_at(steps.last), str):
        raise Unavailable(f"the two ends' kernels cannot be compared: {overall}")
    located, undecided = [], []
    for final in overall.values():
        name = f"{final.name} ({final.arch})"
        if final.change == "unread":
            undecided.append(name)
        elif final.change != "identical":
            low, high, untested = halve(steps.labels, partial(has_changed, final))
            registers = [figures.registers for figures in (final.baseline, final.candidate) if figures]
            located.append(
                LocatedChange(
                    name=name,
                    kind="kernel",
                    change=final.change,
                    last_unchanged=steps.labels[low],
                    first_changed=steps.labels[high],
                    untested=untested,
                    note=f"{' to '.join(map(str, registers))} registers at the ends" if registers else None,
                )
            )
    return Bisection(folder=str(steps.root.path), cases=tuple(located), undecided=tuple(undecided))


def _untested(steps: _Steps, step: int) -> list[CaseResult]:
    """A case that did not run shows nothing, unless an end does the same: then that is the change."""

    def outcome(case: CaseResult) -> tuple[str, bool, bool]:
        return case.name, case.status == "unsupported", case.executed

    at_the_ends = {outcome(case) for end in (0, steps.last) for case in steps.evidence(end).result.cases}
    idle = [
        case
        for case in steps.evidence(step).result.cases
        if case.status == "unsupported" or not case.executed
    ]
    return [case for case in idle if outcome(case) not in at_the_ends]


def _bisect_cases(steps: _Steps, stopwatch: Stopwatch, speed: bool) -> Bisection:
    """Looks for changed results and, if there are none or `speed` is set, for changed times."""

    def trial(timed: Sequence[str] | None, step: int) -> dict[str, CaseChange]:
        """`timed` names the cases to time; None is all of them."""

        def timer(names: Sequence[str]) -> list[CaseChange]:
            wanted = [name for name in names if timed is None or name in timed]
            changes = [CaseChange(name=name, verdict="same") for name in names if name not in wanted]
            if wanted:
                changes += stopwatch.judge((steps.cells[0], steps.cells[step]), steps.folders[step], wanted)
            return changes

        comparison = compare_cells(steps.evidence(0).result, steps.evidence(step).result, timer)
        changes = {case.name: case for case in comparison.cases}
        for case in _untested(steps, step):
            note = case.cause or "it did not run"
            changes[case.name] = structs.replace(changes[case.name], verdict="missing", note=note)
        return changes

    overall = trial((), steps.last)
    if speed or not any(case.verdict in _RESULT_CHANGES for case in overall.values()):
        overall = trial(None, steps.last)
    changed = [name for name, case in overall.items() if case.verdict in _RESULT_CHANGES + _SPEED_CHANGES]
    inner = cache(partial(trial, [name for name in changed if overall[name].verdict in _SPEED_CHANGES]))
    located = [
        search(steps.labels, lambda step: overall if step == steps.last else inner(step), name)
        for name in changed
    ]
    undecided = [name for name, case in overall.items() if case.verdict in ("undecided", "missing")]
    return Bisection(folder=str(steps.root.path), cases=tuple(located), undecided=tuple(undecided))
