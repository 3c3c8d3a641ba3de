"""The version guards of one script, and the edits that are plainly safe."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import msgspec

from workbench.branches import minimum_checks
from workbench.branches.evaluation import Evaluator
from workbench.branches.findings import Chore, Edit, Pruning, apply_edits
from workbench.branches.logic import Condition
from workbench.branches.misleading_files import doubt_about
from workbench.branches.project import SourceProject
from workbench.branches.scripts import cmake_conditions as cmake
from workbench.branches.scripts import python_conditions as python
from workbench.branches.scripts.outline import (
    Conditional,
    OutlineItem,
    Statement,
    outline_cmake,
    outline_python,
    statements_in,
)
from workbench.branches.scripts.python_names import PythonNames, guarded_version_calls
from workbench.branches.source import BOM, IDENTIFIER, split_lines
from workbench.branches.verdicts import Arm, GuardJudge, VersionGuard, survivors


@dataclass
class _Found:
    item: OutlineItem
    arms: list[Arm]
    siblings: list[OutlineItem]
    obstacle: str | None
    """Why it may not be patched."""
    proviso: str = ""
    """What to add to a verdict that holds only under some assumption."""


class _ScriptFindings:
    def __init__(
        self, project: SourceProject, evaluator: Evaluator, path: str, text: str, outline: list[OutlineItem]
    ) -> None:
        self.path, self.text = path, text
        self._outline = outline
        self._project, self._evaluator = project, evaluator
        self._judge = GuardJudge(evaluator.logic, project, path)
        self._found: list[_Found] = []
        self._lines = split_lines(text.removeprefix(BOM))
        first_start = len(BOM) if text.startswith(BOM) else 0
        self._starts = [0, *accumulate(map(len, self._lines), initial=first_start)]
        """Where each line begins, by its number. The first entry is there because lines count from 1."""

    @cached_property
    def _calls_in_a_try(self) -> list[Statement]:
        return [
            call for statement in statements_in(self._outline) for call in guarded_version_calls(statement)
        ]

    def conditionals(self) -> Iterator[list[Arm]]:
        return (found.arms for found in self._found)

    def guards(self) -> Iterator[VersionGuard]:
        for found in self._found:
            for guard in (self._judge.guard(arm) for arm in found.arms if arm.is_guard):
                proviso = found.proviso if guard.verdict.startswith("always") else ""
                yield msgspec.structs.replace(guard, why=guard.why + proviso)

    def prune(self, simplify: bool) -> Pruning:
        pruning = Pruning()
        for found in self._found:
            if not (kept := survivors(found.arms)):
                continue
            if obstacle := self._obstacle(found, kept):
                what = f"a branch here is dead, but {obstacle}"
                pruning.chores.append(Chore(self.path, found.arms[0].line, what))
            elif isinstance(found.item, Conditional):
                # An edit of a conditional inside this one is void, and comes again in the next round.
                pruning.edits.append(self._rewrite(found.item, found.arms, kept))
            else:
                pruning.edits.append(
                    Edit(self._starts[found.item.line], self._starts[found.item.last_line + 1])
                )
        return pruning

    def _arms(self, conditional: Conditional) -> list[Arm]:
        heads = conditional.heads
        ends = [self._with_its_comment(head) for head in heads[1:]]
        ends.append(conditional.closing.line if conditional.closing else self._line_after(conditional))
        arms = [
            Arm(head.line, range(head.last_line + 1, end), head.condition)
            for head, end in zip(heads, ends, strict=True)
        ]
        return [*arms, Arm(ends[-1], range(0))] if heads[-1].condition else arms

    def _line_after(self, conditional: Conditional) -> int:
        """In Python, the comments that follow the last arm at its indentation are a part of it."""
        inside = re.compile(conditional.heads[0].indent + r"[ \t]+#")
        line = conditional.end_line + 1
        while not conditional.closing and line <= len(self._lines) and inside.match(self._lines[line - 1]):
            line += 1
        return line

    def _with_its_comment(self, head: Statement) -> int:
        """The first line of the comment that stands right above an arm, at its indentation."""
        line = head.line
        while self._lines[line - 2].startswith(head.indent + "#"):
            line -= 1
        return line

    def _obstacle(self, found: _Found, kept: list[Arm]) -> str | None:
        """Why a person must remove the dead arms, if that is so."""
        if not isinstance(found.item, Conditional):
            return found.obstacle
        if self._checks_the_minimum(found.item, found.arms, found.siblings):
            return minimum_checks.ADVICE
        if found.obstacle:
            return found.obstacle
        pairs = list(zip(found.item.heads, found.arms, strict=False))
        lost = statements_in([item for head, arm in pairs if arm.legacy for item in head.body])
        if any(re.search(r"\b(yield|global|nonlocal)\b", statement.code) for statement in lost):
            return "removing it may change what kind of function this is, or what its names mean"
        if found.item.heads[0] in self._calls_in_a_try:
            return "the `try` around it may be there for the call in its condition"
        # The only arm that is left is moved to the left, which would change such a string.
        statements = statements_in([found.item])
        if len(kept) == 1 and any(statement.spans_lines_in_a_string for statement in statements):
            return "it holds a string of several lines"
        guards = {other.item for other in self._found}
        is_in_a_python_block = found.item.heads[0].indent and not found.item.closing
        if not kept[0].body and is_in_a_python_block and guards.issuperset(found.siblings):
            return "the block around it would be empty"
        return None

    def _checks_the_minimum(
        self, conditional: Conditional, arms: list[Arm], siblings: list[OutlineItem]
    ) -> bool:
        for head, arm in zip(conditional.heads, arms, strict=False):
            if arm.legacy and minimum_checks.script_arm_refuses(head.body):
                return True
            if minimum_checks.sets_what_is_checked(head.body, self._outline):
                return True
        return minimum_checks.returns_before_a_refusal(conditional, siblings)

    def _rewrite(self, conditional: Conditional, arms: list[Arm], kept: list[Arm]) -> Edit:
        first, closing = conditional.heads[0], conditional.closing
        lines: list[str] = []
        for head, arm in zip(conditional.heads, arms, strict=False):
            if arm.legacy:
                continue
            if head is not first:
                lines += self._lines[self._with_its_comment(head) - 1 : head.line - 1]
            body = self._lines[arm.body.start - 1 : arm.body.stop - 1]
            if len(kept) == 1:
                inner = next((statement.indent for statement in statements_in(head.body)), first.indent)
                lines += [_reindented(line, inner, first.indent) for line in body]
                continue
            text = self._text_of(head)
            if arm is kept[0]:
                # `elif` and `elseif` become `if`.
                text = re.sub(r"^(\s*)(?i:el(se)?(?=if))", r"\1", text)
            elif arm is kept[-1] and (arm.condition or closing):
                keyword = "ELSE" if head.code[0].isupper() else "else"
                line_end = text[len(text.rstrip("\r\n")) :]
                text = head.indent + keyword + ("()" if closing else ":") + line_end
            lines += (text, *body)
        if closing and len(kept) > 1:
            # An `endif` may repeat a condition that is gone now.
            lines.append(re.sub(r"(?s)\(.*\)", "()", self._text_of(closing)))
        return Edit(self._starts[first.line], self._starts[self._line_after(conditional)], "".join(lines))

    def _text_of(self, statement: Statement) -> str:
        return "".join(self._lines[statement.line - 1 : statement.last_line])


class PythonFindings(_ScriptFindings):
    def __init__(self, project: SourceProject, evaluator: Evaluator, path: str, text: str) -> None:
        items = outline_python(text)
        super().__init__(project, evaluator, path, text, items)
        self._statements = statements_in(items)
        self._aliases = self._find_aliases()
        self._names = PythonNames(items)
        self._doubt = doubt_about(project.tree, path)
        self._visit(items, evaluator.logic.true)

    def prune(self, simplify: bool) -> Pruning:
        pruning = super().prune(simplify)
        if pruning.edits:
            pruning.chores += self._unused_imports(apply_edits(self.text, pruning.edits))
        return pruning

    def _unused_imports(self, pruned: str) -> Iterator[Chore]:
        before, after = IDENTIFIER.findall(self.text), IDENTIFIER.findall(pruned)
        for statement in self._statements:
            imported = re.fullmatch(r"(?:from \S+ )?c?import (.*)", statement.code)
            if not imported:
                continue
            for name in re.findall(r"(\w+)\s*(?:,|\)|$)", imported[1]):
                if after.count(name) == 1 and before.count(name) > 1:
                    yield Chore(self.path, statement.line, f"{name} is imported and no longer used")

    def _find_aliases(self) -> dict[str, str]:
        """Variables that hold a version, and that nothing else in the file can bind."""
        aliases = {}
        for statement in self._statements:
            found = re.fullmatch(r"(\w+) = (.*)", statement.code)
            if not found or not python.MENTIONS_A_VERSION.search(found[2]):
                continue
            name = found[1]
            binds = re.compile(
                rf"\b(def|for|as|import|lambda)\b.*\b{name}\b|^[^=<>!]*\b{name}\b[^=<>!]*=(?!=)|\b{name}\s*(:|>>|<<)="
                rf"|[:;=]\s*{name}\s*[-+*/%]*=(?!=)"
            )
            mentions = [other.code for other in self._statements if name in other.code]
            is_rebound = any(binds.search(code) for code in mentions if code != statement.code)
            if not is_rebound and (value := python.parse_condition(found[2])):
                aliases[name] = ast.unparse(value)
        return aliases

    def _is_guard(self, code: str) -> bool:
        """Telling CUDA from ROCm tests no version."""
        code = re.sub(r"'[^']*'|\"[^\"]*\"", "''", code)
        rest = re.sub(r"torch\.version\.(cuda|hip)\b(?![.)]| *[<>=!]| in\b)", "", code)
        uses_alias = not self._aliases.keys().isdisjoint(IDENTIFIER.findall(code))
        compares = re.search(r"[<>]|[=!]=| in\b", code)
        return bool(compares and (uses_alias or python.MENTIONS_A_VERSION.search(rest)))

    def _condition(self, line: int) -> python.PythonCondition:
        place = f"{self.path}:{line}"
        return python.PythonCondition(
            self._project, self._evaluator, place, self._aliases, self._names, self._doubt
        )

    def _visit(self, items: list[OutlineItem], reached: Condition) -> None:
        for item in items:
            if isinstance(item, Conditional):
                self._visit_conditional(item, items, reached)
            else:
                if self._is_guard(item.code):
                    self._visit_statement(item, items, reached)
                self._visit(item.body, reached)

    def _visit_conditional(self, item: Conditional, siblings: list[OutlineItem], reached: Condition) -> None:
        arms, plain = self._arms(item), True
        if not any(
            self._is_guard(arm.condition) or "hip" in arm.condition or "cuda" in arm.condition for arm in arms
        ):
            for head in item.heads:
                self._visit(head.body, reached)
            return
        for arm in arms:
            if not arm.condition:
                continue
            condition = self._condition(arm.line)
            arm.test = condition.test(python.parse_condition(arm.condition))
            arm.is_guard = self._is_guard(arm.condition)
            plain &= condition.is_plain
        self._judge.weigh(arms, reached)
        if any(arm.is_guard for arm in arms):
            obstacle = None if plain else "its condition also calls a function or reads a variable"
            self._found.append(_Found(item, arms, siblings, obstacle))
        for head, arm in zip(item.heads, arms, strict=False):
            self._visit(head.body, self._evaluator.logic.possible(arm.taken))

    def _visit_statement(self, statement: Statement, siblings: list[OutlineItem], reached: Condition) -> None:
        """A decorator that skips a test, or any other comparison of a version."""
        skip = python.skip_condition(statement.code)
        node = skip.condition if skip else self._first_guard_in(statement)
        if node is None or not self._is_guard(ast.unparse(node)):
            return
        condition = self._condition(statement.line)
        if_true = Arm(statement.line, range(0), ast.unparse(node), condition.test(node), is_guard=True)
        if_false = Arm(0, range(0))
        self._judge.weigh([if_true, if_false], reached)
        obstacle = None if skip and condition.is_plain else "it is part of a larger statement"
        if skip and (if_true if skip.runs_if else if_false).legacy:
            obstacle = "it is the one that runs the test: no supported configuration does"
        self._found.append(_Found(statement, [if_true, if_false], siblings, obstacle))

    def _first_guard_in(self, statement: Statement) -> ast.expr | None:
        # Make it a statement that Python can parse by itself.
        code = re.sub(r"^@|^el(?=if\b)", "", statement.code)
        if code.endswith(":"):
            code += " pass"
        for node in ast.walk(python.parse_python(code) or ast.Pass()):
            if isinstance(node, ast.BoolOp | ast.Compare) and self._is_guard(ast.unparse(node)):
                return node
        return None


class CMakeFindings(_ScriptFindings):
    def __init__(self, project: SourceProject, evaluator: Evaluator, path: str, text: str) -> None:
        super().__init__(project, evaluator, path, text, outline_cmake(text))
        self._own = cmake.own_variables(project, text)
        self._visit(self._outline, [])

    def _visit(self, items: list[OutlineItem], earlier: list[Statement]) -> None:
        earlier = list(earlier)
        for item in items:
            if isinstance(item, Statement):
                earlier = cmake.sure_to_have_run(earlier, item)
                continue
            if any(cmake.COMPARES_A_VERSION.search(head.condition) for head in item.heads):
                self._visit_conditional(item, items, earlier)
            for head in item.heads:
                self._visit(head.body, earlier)

    def _visit_conditional(
        self, item: Conditional, siblings: list[OutlineItem], earlier: list[Statement]
    ) -> None:
        arms, plain = self._arms(item), True
        variables: set[str] = set()
        for arm in arms:
            if not arm.condition:
                continue
            condition = cmake.CMakeCondition(
                self._project, self._evaluator, f"{self.path}:{arm.line}", self._own
            )
            arm.test = condition.test(arm.condition)
            arm.is_guard = bool(cmake.COMPARES_A_VERSION.search(arm.condition))
            variables |= condition.variables
            plain &= condition.is_plain
        unset = ", ".join(sorted(name for name in variables if not cmake.is_set(name, earlier)))
        platforms = {cmake.VARIABLES[name].platform for name in variables}
        universe = self._project.universe
        # Only a build with that toolkit gets past a command that requires it.
        reached = universe.platforms[platforms.pop()] if len(platforms) == 1 and not unset else universe.all
        self._judge.weigh(arms, reached)
        obstacle = None if plain else "its conditions test more than versions"
        proviso = ""
        if unset:
            obstacle = f"only if {unset} is always set here, which this file does not show"
            proviso = f" (if {unset} is set here)"
        self._found.append(_Found(item, arms, siblings, obstacle, proviso))


def _reindented(line: str, old: str, new: str) -> str:
    return new + line.removeprefix(old) if line.startswith(old) else line
