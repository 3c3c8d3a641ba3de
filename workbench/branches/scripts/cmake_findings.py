"""The version guards of one CMake file."""

import re

from workbench.branches import minimum_checks
from workbench.branches.evaluation import Evaluator
from workbench.branches.findings import Edit, Pruning
from workbench.branches.project import SourceProject
from workbench.branches.scripts.cmake_conditions import CMakeCondition
from workbench.branches.scripts.cmake_variables import COMPARES_A_VERSION, COMPARISON, VARIABLES
from workbench.branches.scripts.outline import Conditional, OutlineItem, Statement, outline_cmake
from workbench.branches.scripts.script_findings import Found, ScriptFindings
from workbench.branches.simplify import simplified
from workbench.branches.verdicts import Arm, survivors

# `simplified` would misread a comment, and a string that holds parentheses or an operator.
_HIDES_SYNTAX = re.compile(r"[#?'\\[]|//|/\*|\b(and|or|not)\b|&&|\|\|")


class CMakeFindings(ScriptFindings):
    def __init__(self, project: SourceProject, evaluator: Evaluator, path: str, text: str) -> None:
        super().__init__(project, evaluator, path, text, outline_cmake(text))
        self._files = project.scripts.cmake
        self._visit(self._outline)

    def prune(self, simplify: bool) -> Pruning:
        pruning = super().prune(simplify)
        for found in self._found if simplify else ():
            # One that loses an arm is simplified in the next round.
            if isinstance(found.item, Conditional) and not found.obstacle and not survivors(found.arms):
                pruning.edits += self._simplifications(found.item, found.arms)
        return pruning

    def _visit(self, items: list[OutlineItem]) -> None:
        for item in items:
            if isinstance(item, Conditional):
                if any(map(self._is_guard, item.heads)):
                    self._visit_conditional(item, items)
                for head in item.heads:
                    self._visit(head.body)

    def _is_guard(self, head: Statement) -> bool:
        if COMPARES_A_VERSION.search(head.condition):
            return True
        names = [found[1] for found in COMPARISON.finditer(head.condition)]
        copies = [name for name in names if self._files.assignments.original(name)]
        return bool(copies) and not self._files.versions_at(self.path, head.line).keys().isdisjoint(copies)

    def _condition(self, line: int) -> CMakeCondition:
        versions, own = self._files.versions_at(self.path, line), self._files.assignments.own(self.path)
        return CMakeCondition(self._project, self._evaluator, f"{self.path}:{line}", versions, own)

    def _visit_conditional(self, item: Conditional, siblings: list[OutlineItem]) -> None:
        arms = self._arms(item)
        unset: set[str] = set()
        for head, arm in zip(item.heads, arms, strict=False):
            if arm.condition:
                condition = self._condition(arm.line)
                arm.test, arm.is_guard = condition.test(arm.condition), self._is_guard(head)
                unset |= condition.unset
        at_start = self._files.versions_at(self.path, item.heads[0].line)
        tested = {found[1] for arm in arms for found in COMPARISON.finditer(arm.condition)}
        platforms = {VARIABLES[at_start[name]].platform for name in tested & at_start.keys()}
        universe = self._project.universe
        # Only a build with that toolkit gets past a command that requires it.
        reached = universe.platforms[platforms.pop()] if len(platforms) == 1 and not unset else universe.all
        self._judge.weigh(arms, reached)
        found = Found(item, arms, siblings, None)
        if unset:
            names = ", ".join(sorted(unset))
            found.obstacle = f"only if {names} is always set here, which the CMake files do not show"
            found.proviso = f" (if {names} is set here)"
        elif "CMAKE_MATCH_" in self.text and any("MATCHES" in arm.condition for arm in arms):
            found.obstacle = "its condition also sets the CMAKE_MATCH variables"
        self._found.append(found)

    def _simplifications(self, conditional: Conditional, arms: list[Arm]) -> list[Edit]:
        if any(minimum_checks.script_arm_refuses(head.body) for head in conditional.heads):
            return []
        edits = []
        for head, arm in zip(conditional.heads, arms, strict=False):
            text = self._text_of(head)
            if arm.is_guard and (simpler := self._simpler(text, arm)):
                edits.append(Edit(self._starts[head.line], self._starts[head.last_line + 1], simpler))
        # `else` and `endif` may repeat the condition.
        for part in (conditional.heads[-1], conditional.closing) if edits else ():
            if part and not part.condition:
                bare = re.sub(r"(?s)\(.*\)", "()", self._text_of(part))
                edits.append(Edit(self._starts[part.line], self._starts[part.last_line + 1], bare))
        return edits

    def _simpler(self, head: str, arm: Arm) -> str | None:
        """The head of an arm, without the operands that only unsupported releases need."""
        logic, test = self._evaluator.logic, arm.test
        start, end = head.find("(") + 1, head.rfind(")")
        condition = head[start:end]
        in_strings = " ".join(condition.split('"')[1::2])
        if not test or test.problem or not logic.possible(arm.reached) & self._judge.supported:
            return None
        if "#" in head or _HIDES_SYNTAX.search(condition) or re.search(r"[()]|\b(AND|OR)\b", in_strings):
            return None

        def may_go(operand: str) -> bool:
            return bool(COMPARISON.search(operand)) and "MATCHES" not in operand

        def is_same(other: str) -> bool:
            differs = logic.differ(self._condition(arm.line).test(other).truth, test.truth)
            where = logic.possible(logic.both(arm.reached, differs))
            return bool(where) and not where & self._judge.supported

        simpler = simplified(condition, may_go, is_same)
        if simpler == condition:
            return None
        # `if((A))` is left of `if((A) AND (B))`.
        return head[:start] + re.sub(r"^\(([^()]*)\)$", r"\1", simpler) + head[end:]
