"""The version guards of one script, and the edits that are plainly safe."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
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
from workbench.branches.scripts.python_names import PythonNames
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
        self._starts = [0, *accumulate(map(len, self._lines), initial=len(BOM) * text.startswith(BOM))]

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
        if len(kept) == 1 and any(
            statement.spans_lines_in_a_string for statement in statements_in([found.item])
        ):
            return "it holds a string of several lines"
        rest = [
            sibling for sibling in found.siblings if not any(other.item is sibling for other in self._found)
        ]
        if not kept[0].body and not rest and found.item.heads[0].indent and not found.item.closing:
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
            body = self._lines[arm.body.start - 1 : arm.body.stop - 1]
            if arm.legacy:
                continue
            if head is not first:
                lines += self._lines[self._with_its_comment(head) - 1 : head.line - 1]
            if len(kept) == 1:
                inner = next((statement.indent for statement in statements_in(head.body)), first.indent)
                lines += [
                    first.indent + line[len(inner) :] if line.startswith(inner) else line for line in body
                ]
                continue
            text = "".join(self._lines[head.line - 1 : head.last_line])
            if arm is kept[0]:
                text = re.sub(r"^(\s*)(?i:el(se)?(?=if))", r"\1", text)
            elif arm is kept[-1] and (arm.condition or closing):
                keyword = "ELSE" if head.code[0].isupper() else "else"
                text = head.indent + keyword + ("()" if closing else ":") + text[len(text.rstrip("\r\n")) :]
            lines += (text, *body)
        if closing and len(kept) > 1:
            lines.append(
                re.sub(r"(?s)\(.*\)", "()", "".join(self._lines[closing.line - 1 : closing.last_line]))
            )
        return Edit(self._starts[first.line], self._starts[self._line_after(conditional)], "".join(lines))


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
        after = IDENTIFIER.findall(apply_edits(self.text, pruning.edits))
        before = IDENTIFIER.findall(self.text)
        for statement in self._statements if pruning.edits else ():
            imported = re.fullmatch(r"(?:from \S+ )?c?import (.*)", statement.code)
            for name in re.findall(r"(\w+)\s*(?:,|\)|$)", imported[1]) if imported else ():
                if after.count(name) == 1 < before.count(name):
                    pruning.chores.append(
                        Chore(self.path, statement.line, f"{name} is imported and no longer used")
                    )
        return pruning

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
            others = [
                other for other in self._statements if name in other.code and other.code != statement.code
            ]
            if not any(binds.search(other.code) for other in others) and (
                value := python.parse_condition(found[2])
            ):
                aliases[name] = ast.unparse(value)
        return aliases

    def _is_guard(self, code: str) -> bool:
        """Telling CUDA from ROCm tests no version."""
        code = re.sub(r"'[^']*'|\"[^\"]*\"", "''", code)
        rest = re.sub(r"torch\.version\.(cuda|hip)\b(?![.)]| *[<>=!]| in\b)", "", code)
        uses_alias = not self._aliases.keys().isdisjoint(IDENTIFIER.findall(code))
        return bool(python.MENTIONS_A_VERSION.search(rest) or uses_alias) and bool(
            re.search(r"[<>]|[=!]=| in\b", code)
        )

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
        for arm in (candidate for candidate in arms if candidate.condition):
            condition = self._condition(arm.line)
            arm.test = condition.test(python.parse_condition(arm.condition))
            arm.is_guard, plain = self._is_guard(arm.condition), plain and condition.is_plain
        self._judge.weigh(arms, reached)
        if any(arm.is_guard for arm in arms):
            obstacle = None if plain else "its condition also calls a function or reads a variable"
            self._found.append(_Found(item, arms, siblings, obstacle))
        for head, arm in zip(item.heads, arms, strict=False):
            self._visit(head.body, self._evaluator.logic.possible(arm.taken))

    def _visit_statement(self, statement: Statement, siblings: list[OutlineItem], reached: Condition) -> None:
        """A decorator that skips a test, or any other comparison of a version."""
        skip = python.skip_condition(statement.code)
        code = re.sub(r"^@|^el(?=if\b)", "", statement.code) + " pass" * statement.code.endswith(":")
        nodes = ast.walk(python.parse_python(code) or ast.Pass())
        tests = (part for part in nodes if isinstance(part, ast.BoolOp | ast.Compare))
        node = skip[0] if skip else next((test for test in tests if self._is_guard(ast.unparse(test))), None)
        if node is None or not self._is_guard(ast.unparse(node)):
            return
        condition = self._condition(statement.line)
        arms = [
            Arm(statement.line, range(0), ast.unparse(node), condition.test(node), True),
            Arm(0, range(0)),
        ]
        self._judge.weigh(arms, reached)
        obstacle = None if skip and condition.is_plain else "it is part of a larger statement"
        if skip and arms[not skip[1]].legacy:
            obstacle = "it is the one that runs the test: no supported configuration does"
        self._found.append(_Found(statement, arms, siblings, obstacle))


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
        arms, variables, plain = self._arms(item), set[str](), True
        for arm in (candidate for candidate in arms if candidate.condition):
            condition = cmake.CMakeCondition(
                self._project, self._evaluator, f"{self.path}:{arm.line}", self._own
            )
            arm.test = condition.test(arm.condition)
            arm.is_guard = bool(cmake.COMPARES_A_VERSION.search(arm.condition))
            variables, plain = variables | condition.variables, plain and condition.is_plain
        unset = ", ".join(sorted(name for name in variables if not cmake.is_set(name, earlier)))
        platforms = {cmake.VARIABLES[name].platform for name in variables}
        universe = self._project.universe
        # Only a build with that toolkit gets past a command that requires it.
        reached = universe.platforms[platforms.pop()] if len(platforms) == 1 and not unset else universe.all
        self._judge.weigh(arms, reached)
        obstacle = None if plain else "its conditions test more than versions"
        if unset:
            obstacle = f"only if {unset} is always set here, which this file does not show"
        self._found.append(_Found(item, arms, siblings, obstacle, unset and f" (if {unset} is set here)"))
