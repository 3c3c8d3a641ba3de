"""Choose the trials: an unknown macro is varied only where the preprocessor came to a test of it.

All combinations of a 15-arm `#elif` chain's macros are 32,768 trials, but it has 16 outcomes. So each trial
starts with every unknown at its first value. For each unknown that it read, in order, further trials give
that one its other values and hold the earlier ones. Any build then agrees with some trial on all that the
trial read, and so takes the same arms.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from workbench.branches.proof.change import HEAD
from workbench.branches.proof.condition_tokens import macros_in, split_calls
from workbench.branches.proof.inputs import ConditionInputs, Dependencies
from workbench.branches.proof.operands import OpenOperands
from workbench.branches.proof.preprocessor import Course, Defined, Step
from workbench.branches.proof.trial_families import FORCING, Macros, PreprocessorTrial, TrialFamily
from workbench.branches.proof.trials import MAX_TRIALS, too_many

Courses = tuple[Course, Course]
"""That of the base, and that of the head."""


class _Branch(NamedTuple):
    group: int
    family: TrialFamily
    picks: dict[str, int]
    """The unknowns that are held, each with the index of its value."""


class Exploration:
    def __init__(
        self, dependencies: Dependencies, operands: OpenOperands, groups: Sequence[ConditionInputs]
    ) -> None:
        self._dependencies, self._operands, self._groups = dependencies, operands, groups
        self._unknowns: dict[tuple[int, tuple[Step, ...]], list[str]] = {}

    def rounds(
        self,
        families: Sequence[list[TrialFamily]],
        run: Callable[[list[PreprocessorTrial]], list[Courses]],
    ) -> Iterator[list[tuple[PreprocessorTrial, Courses]]]:
        """`families` has those of each group. Each round of trials takes one `run`."""
        courses: dict[Macros, Courses] = {}
        waiting = [_Branch(group, family, {}) for group, own in enumerate(families) for family in own]
        count = len(waiting)
        while waiting:
            trials = [branch.family.trial(branch.picks) for branch in waiting]
            new = {trial.macros: trial for trial in trials if trial.macros not in courses}
            if new:
                courses.update(zip(new, run(list(new.values())), strict=True))
            yield [(trial, courses[trial.macros]) for trial in trials]
            following: list[_Branch] = []
            for branch, trial in zip(waiting, trials, strict=True):
                following += self._branches(branch, courses[trial.macros])
                if count + len(following) > MAX_TRIALS:
                    raise too_many(self._groups[branch.group])
            waiting = following
            count += len(waiting)

    def _branches(self, branch: _Branch, courses: Courses) -> Iterator[_Branch]:
        group, family, picks = branch.group, branch.family, dict(branch.picks)
        for course in courses:
            if (group, course.steps) not in self._unknowns:
                self._unknowns[group, course.steps] = list(self._read_in(course.steps, self._groups[group]))
            for name in self._unknowns[group, course.steps]:
                if name in family.operands and family.is_open(name, picks) and FORCING not in picks:
                    yield _Branch(group, family, {**picks, FORCING: 1})
                    picks[FORCING] = 0
                if name not in picks and (count := family.alternatives(name, picks)) > 1:
                    yield from (_Branch(group, family, {**picks, name: pick}) for pick in range(1, count))
                    picks[name] = 0

    def _read_in(self, steps: Sequence[Step], group: ConditionInputs) -> Iterator[str]:
        """The unknowns that the group's tests may have read, in order. A test's open operands come last."""
        definitions: dict[str, list[Defined]] = {}
        for step in steps:
            if isinstance(step, str):
                yield step
            elif isinstance(step, Defined):
                earlier = [] if step.is_sure else definitions.get(step.directive.name, [])
                definitions[step.directive.name] = [*earlier, step]
            elif _written_in(step.directive.condition) <= group.names:
                yield from sorted(self._read_by(step.text, definitions))
                yield from (operand.switch for operand in self._operands.get(step.directive, ()))

    def _read_by(self, condition: str, definitions: Mapping[str, list[Defined]]) -> set[str]:
        """The macros whose values from before the file's first line may reach a condition."""
        dependencies = self._dependencies
        seen = set(_written_in(condition))
        waiting = list(seen)
        read: set[str] = set()
        while waiting:
            name = waiting.pop()
            own = definitions.get(name, [])
            words = set(dependencies.calls.get(name, ())).union(*(definition.body for definition in own))
            if not any(definition.is_sure for definition in own):
                read.add(name)
                formulas = dependencies.versions[HEAD].project.definitions.get(name, ())
                words.update(*(formula.body for formula in formulas))
                if name in dependencies.optional:
                    words.add(dependencies.optional[name])
            if "##" in words:
                words |= dependencies.pasted
            waiting += words - seen
            seen |= words
        return read


@cache
def _written_in(condition: str) -> frozenset[str]:
    return frozenset(name for _, name in macros_in(split_calls(condition)[0]))
