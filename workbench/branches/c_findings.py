"""The version guards of one C-family file, and the edits that remove its legacy arms."""

import re
from collections.abc import Iterator
from itertools import pairwise

from workbench.branches.checked_switches import arm_bodies, sets_a_checked_switch
from workbench.branches.findings import Chore, Edit, Pruning, apply_edits
from workbench.branches.logic import TooHard
from workbench.branches.minimum_checks import c_arm_refuses
from workbench.branches.simplify import CONNECTIVE, simplified
from workbench.branches.source import IDENTIFIER, Directive, ParsedSource, may_use, tokenize, without_comments
from workbench.branches.translation_unit import ProjectAnalysis, TranslationUnit
from workbench.branches.verdicts import Arm, Assessment, GuardJudge, VersionGuard, survivors
from workbench.branches.version_macros import NAMES

_KEYWORD = re.compile(r"#\s*(\w+)[ \t]*")
_NEXT_LINE_COMMENT = re.compile(r"([ \t]*)//[^\r\n\\]*(?=[\r\n]|\Z)(\r\n?|\n)?")


class CFindings:
    def __init__(self, analysis: ProjectAnalysis, path: str, source: ParsedSource) -> None:
        self.path, self.text = path, source.text
        self._analysis, self._source = analysis, source
        self._unit = TranslationUnit(analysis, path, source)
        self._judge = GuardJudge(analysis.logic, analysis.project, path)
        self._chains = [
            (chain, self._weigh(chain))
            for chain in source.chains
            if chain[0] not in source.include_guards and any(map(analysis.derived.is_guard, chain))
        ]

    def conditionals(self) -> Iterator[list[Arm]]:
        return (arms for _, arms in self._chains)

    def guards(self) -> Iterator[VersionGuard]:
        for chain, arms in self._chains:
            for directive, arm in zip(chain, arms, strict=False):
                if arm.is_guard:
                    simpler = self._simpler(directive, arm)
                    yield self._judge.guard(arm, simpler and " ".join(without_comments(simpler).split()))

    def prune(self, simplify: bool) -> Pruning:
        pruning = Pruning()
        settled: dict[str, Directive] = {}
        for chain, arms in self._chains:
            if self._checks_the_minimum(chain, arms):
                what = "this check of the minimum version stays; raise it to the new minimum"
                pruning.chores.append(Chore(self.path, chain[0].line, what))
            elif simplify or survivors(arms):
                pruning.edits += self._rewrite(chain, arms)
                settled |= self._settled_macros(chain, arms)
        for name, directive in settled.items():
            if edits := self._without_macro(name, pruning.edits):
                pruning.edits = edits
            else:
                what = f"{name} has one value now; remove it if nothing else uses it, here or downstream"
                pruning.chores.append(Chore(self.path, directive.line, what))
        return pruning

    def _weigh(self, chain: list[Directive]) -> list[Arm]:
        arms = []
        for directive, following in pairwise(chain):
            body = range(directive.last_line + 1, following.line)
            test = self._unit.test(directive) if directive.condition else None
            is_guard = self._analysis.derived.is_guard(directive)
            arms.append(Arm(directive.line, body, directive.condition, test, is_guard))
        if arms[-1].test:
            # No `#else` is written, so add an empty one.
            arms.append(Arm(chain[-1].line, range(0)))
        try:
            self._judge.weigh(arms, self._unit.reach(chain[0].within))
        except (TooHard, RecursionError):
            for arm in arms:
                if arm.test:
                    arm.test = Assessment(0, problem="the conditional is too large to decide")
                arm.reached = self._analysis.logic.true
                arm.takers = self._judge.compiled_in
                arm.legacy = False
        return arms

    def _condition_range(self, directive: Directive) -> tuple[int, int]:
        plain = without_comments(self.text[directive.hash : directive.stop])
        keyword = _KEYWORD.match(plain)
        start = keyword.end() if keyword else 0
        return directive.hash + start, directive.hash + max(start, len(plain.rstrip()))

    def _simpler(self, directive: Directive, arm: Arm) -> str | None:
        """The condition without the operands that only unsupported configurations need."""
        logic, test = self._analysis.logic, arm.test
        if not arm.is_guard or not test or test.suspicion or test.problem:
            return None
        if not CONNECTIVE.search(arm.condition) or not logic.possible(arm.reached) & self._judge.supported:
            return None

        def may_go(operand: str) -> bool:
            names = frozenset(IDENTIFIER.findall(operand))
            tests_the_platform = names - {"defined", "and", "or", "not"} <= NAMES and not re.search(
                r"[<>=]", operand
            )
            return self._analysis.derived.mentioned_in(operand, names) and not tests_the_platform

        def is_same(condition: str) -> bool:
            other = self._unit.test_text(condition, directive).truth
            differs, supported = logic.differ(other, test.truth), self._judge.supported
            differs_here = logic.possible(logic.both(arm.reached, differs)) & self._judge.compiled_in
            if differs_here & supported:
                return False
            # An operand that only the conditionals around it make needless is no legacy, and stays.
            return bool(differs_here) or not logic.possible(differs) & supported

        start, end = self._condition_range(directive)
        try:
            simpler = simplified(self.text[start:end], may_go, is_same)
        except (TooHard, RecursionError):
            return None
        return simpler if len(simpler) < end - start else None

    def _checks_the_minimum(self, chain: list[Directive], arms: list[Arm]) -> bool:
        """Whether pruning or simplifying this conditional would let an old release through."""
        bodies = arm_bodies(self.text, chain)
        refusing = [arm for arm, body in zip(arms, bodies, strict=False) if c_arm_refuses(body)]
        if any(arm.legacy for arm in refusing):
            return True
        loses_an_operand = any(map(self._simpler, chain, arms))
        if any(self._lets_some_out(chain, arms, arm) for arm in refusing):
            return True
        is_edited = loses_an_operand or bool(survivors(arms))
        return is_edited and sets_a_checked_switch(self._analysis, self.path, self._source, chain)

    def _lets_some_out(self, chain: list[Directive], arms: list[Arm], refusing: Arm) -> bool:
        """Whether some configuration may no longer take this arm once the conditions are simplified."""
        logic = self._analysis.logic
        for directive, arm in zip(chain, arms[: arms.index(refusing) + 1], strict=False):
            if arm.test and (simpler := self._simpler(directive, arm)):
                old, new = arm.test.truth, self._unit.test_text(simpler, directive).truth
                if logic.without(old, new) if arm is refusing else logic.without(new, old):
                    return True
        return False

    def _rewrite(self, chain: list[Directive], arms: list[Arm]) -> list[Edit]:
        kept = survivors(arms) or arms
        edits, conditions = [], []
        for (directive, following), arm in zip(pairwise(chain), arms, strict=False):
            if arm.legacy:
                edits.append(Edit(directive.start, following.start))
            elif len(kept) == 1:
                # The only arm that is left needs no directive.
                edits.append(Edit(directive.start, self._after_comment(directive)))
            elif arm.test and arm is kept[-1]:
                # Whatever gets this far takes it.
                edits.append(Edit(self._keyword(directive), directive.stop, "else"))
            elif arm.test:
                if arm is kept[0] and directive is not chain[0]:
                    # `#elif` becomes `#if`.
                    edits.append(Edit(self._keyword(directive), self._keyword(directive) + len("el")))
                if simpler := self._simpler(directive, arm):
                    start, end = self._condition_range(directive)
                    needs_space = self.text[start - 1].isalpha() and simpler[0] != "("
                    edits.append(Edit(start, end, f" {simpler}" if needs_space else simpler))
                conditions.append(simpler or arm.condition)
        if len(kept) == 1:
            return [*edits, Edit(chain[-1].start, self._after_comment(chain[-1]))]
        if edits:
            edits += self._stale_comments(chain, conditions)
        return edits

    def _keyword(self, directive: Directive) -> int:
        """Where the word after its `#` begins."""
        plain = without_comments(self.text[directive.hash : directive.stop])
        return directive.stop - len(plain[1:].lstrip())

    def _after_comment(self, directive: Directive) -> int:
        """The directive's end, or that of a `//` comment which a formatter wrapped below it."""
        line, end = self.text[directive.start : directive.stop], directive.end
        column = line.find("//") if directive.line == directive.last_line else -1
        while column > 0 and (more := _NEXT_LINE_COMMENT.match(self.text, end)) and len(more[1]) == column:
            end = more.end()
        return end

    def _stale_comments(self, chain: list[Directive], conditions: list[str]) -> list[Edit]:
        """Those on `#else` and `#endif` that quote something which is no longer tested."""
        tested = {token for condition in conditions for token in tokenize(condition)}
        gone = {
            token
            for part in chain
            for token in tokenize(part.condition)
            if token[0].isalnum() or token[0] == "_"
        }
        gone -= {*tested, "defined"}
        edits = []
        for directive in (part for part in chain if not part.condition):
            start, end = self._keyword(directive) + len(directive.keyword), self._after_comment(directive)
            words = set(re.findall(r"\w+", self.text[start:end]))
            if words & gone or any(word.isdigit() and word not in tested for word in words):
                edits.append(Edit(start, end, self.text[directive.stop : directive.end]))
        return edits

    def _settled_macros(self, chain: list[Directive], arms: list[Arm]) -> dict[str, Directive]:
        """The switches that this conditional set, now that only one of its arms is left."""
        kept = survivors(arms)
        if not kept or len(kept) > 1:
            return {}
        arm = chain[arms.index(kept[0])]
        settled = {}
        for name, directives in self._source.macros.items():
            if name not in self._analysis.derived.tested or name in NAMES:
                continue
            for directive in directives:
                is_defined_there = directive.within is arm and directive.keyword == "define"
                if is_defined_there and len(directive.definition.body) < 2:
                    settled[name] = directive
        return settled

    def _without_macro(self, name: str, edits: list[Edit]) -> list[Edit] | None:
        """The edits, and those that remove this macro and its last uses; none if it may still be used."""
        if not self._analysis.project.includes.is_private(self.path, name):
            return None
        edits = [
            *edits,
            *(Edit(definition.start, definition.end) for definition in self._source.macros[name]),
        ]
        for chain, arms in self._chains:
            if any(name in part.names for part in chain) and not self._checks_the_minimum(chain, arms):
                edits += self._rewrite(chain, arms)
        return None if may_use(apply_edits(self.text, edits), name) else edits
