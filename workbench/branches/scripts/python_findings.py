"""The version guards of one Python or Cython file."""

import ast
import re

from workbench.branches.evaluation import Evaluator
from workbench.branches.findings import Chore, Pruning, apply_edits
from workbench.branches.logic import Condition
from workbench.branches.misleading_files import doubt_about
from workbench.branches.project import SourceProject
from workbench.branches.scripts import python_conditions as python
from workbench.branches.scripts.outline import (
    Conditional,
    OutlineItem,
    Statement,
    outline_python,
    statements_in,
)
from workbench.branches.scripts.python_names import PythonNames, newly_unused
from workbench.branches.scripts.script_findings import Found, ScriptFindings
from workbench.branches.scripts.version_variables import version_variables
from workbench.branches.source import IDENTIFIER
from workbench.branches.verdicts import Arm, Assessment


class PythonFindings(ScriptFindings):
    def __init__(self, project: SourceProject, evaluator: Evaluator, path: str, text: str) -> None:
        items = outline_python(text)
        super().__init__(project, evaluator, path, text, items)
        self._statements = statements_in(items)
        self._aliases = self._find_aliases()
        self._read_from_a_compiler = version_variables(
            [one.code for one in self._statements], python.COMPILERS
        )
        self._names = PythonNames(items)
        self._doubt = doubt_about(project.tree, path)
        self._visit(items, evaluator.logic.true)

    def prune(self, simplify: bool) -> Pruning:
        pruning = super().prune(simplify)
        if pruning.edits:
            pruned = apply_edits(self.text, pruning.edits)
            for statement, name in newly_unused(self._statements, self.text, pruned):
                how = "imported" if "import" in statement.code.split() else "defined"
                pruning.chores.append(Chore(self.path, statement.line, f"{name} is {how} and no longer used"))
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
        if any(self._guessed_version(arm.condition) for arm in arms) and not any(
            self._is_guard(arm.condition) for arm in arms
        ):
            self._visit_guess(item, arms, siblings, reached)
            return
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
            self._found.append(Found(item, arms, siblings, obstacle))
        for head, arm in zip(item.heads, arms, strict=False):
            self._visit(head.body, self._evaluator.logic.possible(arm.taken))

    def _guessed_version(self, condition: str) -> str | None:
        """The variable, if this compares a number with one that was read from a compiler's output."""
        for name in sorted(self._read_from_a_compiler):
            if re.search(rf"\b{name}\b[\w.\[\]:)]*\s*([<>]=?|[=!]=)[\s\w.('\"]*\d", condition):
                return name
        return None

    def _visit_guess(
        self, item: Conditional, arms: list[Arm], siblings: list[OutlineItem], reached: Condition
    ) -> None:
        """How many of the version's numbers the script keeps is not known, so nothing is decided."""
        for arm in (arm for arm in arms if arm.condition):
            name = self._guessed_version(arm.condition)
            problem = f"the script reads {name} from a compiler's output, in a way that is not followed"
            arm.test = Assessment(self._evaluator.logic.unknown(f"{self.path}:{arm.line}"), problem=problem)
            arm.is_guard = name is not None
        self._judge.weigh(arms, reached)
        self._found.append(Found(item, arms, siblings, "it is not decided"))
        for head in item.heads:
            self._visit(head.body, reached)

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
        self._found.append(Found(statement, [if_true, if_false], siblings, obstacle))

    def _first_guard_in(self, statement: Statement) -> ast.expr | None:
        # Make it a statement that Python can parse by itself.
        code = re.sub(r"^@|^el(?=if\b)", "", statement.code)
        if code.endswith(":"):
            code += " pass"
        for node in ast.walk(python.parse_python(code) or ast.Pass()):
            if isinstance(node, ast.BoolOp | ast.Compare) and self._is_guard(ast.unparse(node)):
                return node
        return None
