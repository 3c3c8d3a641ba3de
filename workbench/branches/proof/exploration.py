"""Choose the trials: an unknown macro is varied only where the preprocessor came to a test of it.

All combinations of a 15-arm `#elif` chain's macros are 32,768 trials, but it has 16 outcomes. So each trial
starts with every unknown at its first value. For each unknown that it read, in order, further trials give
that one its other values and hold the earlier ones. Any build then agrees with some trial on all that the
trial read, and so takes the same arms.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from workbench.branches.proof.inputs import ConditionInputs, Dependencies
from workbench.branches.proof.operands import OpenOperands
from workbench.branches.proof.preprocessor import Course, Evaluated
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
        self._unknowns: dict[tuple[int, Evaluated], list[str]] = {}

    def trials(
        self,
        families: Sequence[list[TrialFamily]],
        run: Callable[[list[PreprocessorTrial]], list[Courses]],
    ) -> list[tuple[PreprocessorTrial, Courses]]:
        """`families` has those of each group. Each round of trials takes one `run`."""
        courses: dict[Macros, Courses] = {}
        found: dict[tuple[Macros, bool], PreprocessorTrial] = {}
        waiting = [_Branch(group, family, {}) for group, own in enumerate(families) for family in own]
        count = len(waiting)
        while waiting:
            trials = [branch.family.trial(branch.picks) for branch in waiting]
            new = {trial.macros: trial for trial in trials if trial.macros not in courses}
            if new:
                courses.update(zip(new, run(list(new.values())), strict=True))
            following: list[_Branch] = []
            for branch, trial in zip(waiting, trials, strict=True):
                found.setdefault((trial.macros, bool(trial.doubt)), trial)
                following += self._branches(branch, courses[trial.macros])
                if count + len(following) > MAX_TRIALS:
                    raise too_many(self._groups[branch.group])
            waiting = following
            count += len(waiting)
        return [(trial, courses[trial.macros]) for trial in found.values()]

    def _branches(self, branch: _Branch, courses: Courses) -> Iterator[_Branch]:
        group, family, picks = branch.group, branch.family, dict(branch.picks)
        for course in courses:
            for test in course.tests:
                for name in self._read_by(group, test):
                    if name in family.operands and family.is_open(name, picks) and FORCING not in picks:
                        yield _Branch(group, family, {**picks, FORCING: 1})
                        picks[FORCING] = 0
                    if name not in picks and (count := family.alternatives(name, picks)) > 1:
                        yield from (_Branch(group, family, {**picks, name: pick}) for pick in range(1, count))
                        picks[name] = 0

    def _read_by(self, group: int, test: Evaluated | str) -> list[str]:
        """The unknowns that may decide a test, if the group depends on that test. Open operands come last."""
        if isinstance(test, str):
            return [test]
        if (group, test) not in self._unknowns:
            written, _ = self._dependencies.read_by(test.directive.condition)
            _, read = self._dependencies.read_by(test.text)
            operands = self._operands.get(test.directive, ())
            read = read.union(*(operand.unknowns for operand in operands))
            names = [*sorted(read), *(operand.switch for operand in operands)]
            self._unknowns[group, test] = names if written <= self._groups[group].names else []
        return self._unknowns[group, test]
