"""What Python and CMake share: a script's version guards, and the edits that are plainly safe."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import msgspec

from workbench.branches import minimum_checks
from workbench.branches.evaluation import Evaluator
from workbench.branches.findings import Chore, Edit, Pruning
from workbench.branches.project import SourceProject
from workbench.branches.scripts.outline import (
    Conditional,
    OutlineItem,
    Statement,
    statements_in,
)
from workbench.branches.scripts.python_names import guarded_version_calls
from workbench.branches.source import BOM, split_lines
from workbench.branches.verdicts import Arm, GuardJudge, VersionGuard, survivors


@dataclass
class Found:
    item: OutlineItem
    arms: list[Arm]
    siblings: list[OutlineItem]
    obstacle: str | None
    """Why it may not be patched."""
    proviso: str = ""
    """What to add to a verdict that holds only under some assumption."""


class ScriptFindings:
    def __init__(
        self, project: SourceProject, evaluator: Evaluator, path: str, text: str, outline: list[OutlineItem]
    ) -> None:
        self.path, self.text = path, text
        self._outline = outline
        self._project, self._evaluator = project, evaluator
        self._judge = GuardJudge(evaluator.logic, project, path)
        self._found: list[Found] = []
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

    def _obstacle(self, found: Found, kept: list[Arm]) -> str | None:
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


def _reindented(line: str, old: str, new: str) -> str:
    return new + line.removeprefix(old) if line.startswith(old) else line
