"""Which macros the conditionals of a change depend on, found by following names, not by evaluating."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby, pairwise, product

from workbench.branches.derived_macros import DerivedMacros
from workbench.branches.proof.change import HEAD
from workbench.branches.proof.condition_tokens import (
    alias_in,
    is_measured,
    is_probed,
    macros_in,
    split_calls,
    stand_in,
    threshold_of,
)
from workbench.branches.proof.file_version import FileVersion
from workbench.branches.source import Definition, Directive
from workbench.branches.version_macros import NAMES

_RELATIONS = frozenset(("<", "<=", ">", ">=", "==", "!="))


@dataclass
class ConditionInputs:
    """The macros that decide some conditions."""

    names: set[str] = field(default_factory=set)
    compared: set[str] = field(default_factory=set)
    """Those whose value matters."""
    measured: set[str] = field(default_factory=set)
    """Those that take part in arithmetic, so that any of the numbers may matter to them."""
    thresholds: dict[str, list[int]] = field(default_factory=dict)
    """The numbers with which each is plainly compared."""
    tested_for_truth: set[str] = field(default_factory=set)
    probed: set[str] = field(default_factory=set)
    """Those that `defined` asks about."""
    numbers: list[int] = field(default_factory=list)
    """In order of appearance."""
    quotients: set[int] = field(default_factory=set)
    """The numbers with which a version's leading digits may be compared, like 17 in `V / 1000 == 17`."""
    remainders: set[int] = field(default_factory=set)
    """Likewise for its last digits, like 20 in `V % 1000 == 20`."""

    def numbers_for(self, *names: str) -> list[int]:
        """The numbers near which a condition on these macros may change its answer."""
        numbers = [number for name in names for number in self.thresholds.get(name, ())]
        if numbers and self.tested_for_truth.intersection(names):
            numbers.append(0)
        if self.measured.intersection(names):
            return [*self.numbers, *numbers]
        return numbers


class Dependencies:
    """Follows conditions to the macros in them, those to their definitions, and those to more conditions."""

    def __init__(self, versions: tuple[FileVersion, FileVersion], derived: DerivedMacros) -> None:
        self.versions, self.derived = versions, derived
        self.calls: dict[str, list[str]] = {}
        """For each stand-in for the result of a call, the call."""
        self.directives: tuple[dict[str, set[Directive]], ...] = ({}, {})
        """For each version, the directives that matter in each file."""
        self.templates: dict[str, str] = {}
        """For each stand-in for what the build puts into a template, the macro."""
        self.pasted: set[str] = set()
        """The names that `##` may form."""
        self.optional: dict[str, str] = {}
        """The macros that the config defines by a comparison, which a build may leave out where it is false.

        Each has the stand-in that says whether the build does.
        """
        self._bodies: dict[str, list[list[str]]] = {}
        self._changes: dict[tuple[int, str, str], set[Directive]] = {}
        self._direct: dict[str, list[list[str]]] = {}

    def of(self, conditions: Iterable[str]) -> ConditionInputs:
        """It also marks, in `directives`, every directive that it had to follow."""
        inputs = ConditionInputs()
        waiting = [tokens for condition in conditions for tokens in self._condition(condition)]
        seen: set[tuple[str, ...]] = set()
        while waiting:
            while waiting:
                tokens = waiting.pop()
                if tuple(tokens) not in seen:
                    seen.add(tuple(tokens))
                    for name in self._note(tokens, inputs):
                        waiting += self._sources(name)
            pasted = self._pasted(seen)
            self.pasted |= pasted
            waiting = [[name] for name in pasted - inputs.names if (name,) not in seen]
        self._spread_measuring(inputs)
        # As in `MAJOR == 17`, where MAJOR is `(V / 1000)`.
        for name, thresholds in inputs.thresholds.items():
            for body in self.bodies_of(name):
                if "/" in body or ">>" in body:
                    inputs.quotients.update(thresholds)
                if "%" in body or "&" in body:
                    inputs.remainders.update(thresholds)
        return inputs

    def need(self, side: int, path: str, directive: Directive) -> list[str]:
        """Mark a directive and the conditionals around it; gives their conditions."""
        version = self.versions[side]
        guards = version.read(path).include_guards
        cut_short = directive in version.read(path).includes and not version.is_followed(path, directive)
        arms = [] if cut_short else [directive, *directive.enclosing()]
        parts = [part for arm in arms for part in arm.chain if part.chain[0] not in guards]
        needed = self.directives[side].setdefault(path, set())
        needed.update(parts)
        if not directive.chain:
            needed.add(directive)
        return [part.condition for part in parts if part.condition]

    def bodies_of(self, name: str) -> list[list[str]]:
        """What a macro may expand to, in either version."""
        return self._bodies.get(name, [])

    def changes_before(self, side: int, path: str, place: Directive, names: set[str]) -> int:
        """How many directives above this one may change one of these macros."""
        changes = {directive for name in names for directive in self._changes.get((side, path, name), ())}
        return sum(directive.hash < place.hash for directive in changes)

    def _spread_measuring(self, inputs: ConditionInputs) -> None:
        """What a measured macro or call expands to is measured too."""
        self._pass_on_thresholds(inputs)
        waiting = [*inputs.measured, *inputs.thresholds]
        while waiting:
            name = waiting.pop()
            bodies = [body for body in self.bodies_of(name) if name in inputs.measured or not alias_in(body)]
            words = set(self.calls.get(name, ())).union(*bodies)
            new = words & inputs.compared - inputs.measured
            inputs.measured |= new
            waiting += new

    def _pass_on_thresholds(self, inputs: ConditionInputs) -> None:
        """After `#define A B`, B is compared with the same numbers as A."""
        waiting = list(inputs.thresholds)
        while waiting:
            name = waiting.pop()
            for alias in filter(None, map(alias_in, self.bodies_of(name))):
                own = inputs.thresholds.setdefault(alias, [])
                if new := [number for number in inputs.thresholds[name] if number not in own]:
                    own += new
                    waiting.append(alias)

    def _condition(self, condition: str) -> list[list[str]]:
        tokens, calls = split_calls(condition)
        self.calls |= calls
        return [tokens, *(call for call in calls.values() if self._has_definition(call[0]))]

    def _has_definition(self, name: str) -> bool:
        return any(
            name in version.project.definitions
            or version.files.intersection(version.project.tree.definers.get(name, ()))
            for version in self.versions
        )

    def _note(self, tokens: list[str], inputs: ConditionInputs) -> list[str]:
        """Gives the names that are new."""
        numbers = [
            int(found[0], 0) for token in tokens if (found := re.match(r"0x[\da-fA-F]+|[1-9]\d{0,18}", token))
        ]
        inputs.numbers += numbers
        inputs.quotients |= _numbers_near(tokens, ("/", ">>"))
        inputs.remainders |= _numbers_near(tokens, ("%", "&"))
        new = []
        for index, token in macros_in(tokens):
            if is_probed(tokens, index):
                inputs.probed.add(token)
            else:
                inputs.compared.add(token)
                if (threshold := threshold_of(tokens, index)) is not None:
                    inputs.thresholds.setdefault(token, []).append(threshold)
                elif is_measured(tokens, index):
                    inputs.measured.add(token)
                else:
                    inputs.tested_for_truth.add(token)
            if token not in inputs.names:
                inputs.names.add(token)
                new.append(token)
        return new

    def _sources(self, name: str) -> list[list[str]]:
        """The token lists that decide what a macro is."""
        if name in self._direct:
            return self._direct[name]
        found = self._direct[name] = [
            _free(definition) for definition in self.versions[HEAD].project.definitions.get(name, ())
        ]
        bodies = self._bodies[name] = list(found)
        formulas = self.versions[HEAD].project.definitions.get(name, ())
        if any(not formula.parameters and _RELATIONS.intersection(formula.body) for formula in formulas):
            self.optional[name] = stand_in("LEFT_OUT", name)
            found.append(["defined", self.optional[name]])
        for side, version in enumerate(self.versions):
            if name not in NAMES:
                version.require_history(name)
            for path, directive, choices in version.events(name):
                found += [["defined", choice] for choice in choices]
                if directive is None:
                    continue
                self._changes.setdefault((side, path, name), set()).add(directive)
                found += [
                    tokens for test in self.need(side, path, directive) for tokens in self._condition(test)
                ]
                if not directive.is_include:
                    body = self._body(version, path, directive)
                    found += body
                    bodies += body
        return found

    def _body(self, version: FileVersion, path: str, directive: Directive) -> list[list[str]]:
        value = stand_in("TEMPLATE", directive.name)
        self.templates[value] = directive.name
        return {
            "no": [_free(directive.definition)],
            "value": [[value]],
            "perhaps": [[value], ["defined", value]],
            "known": [],
        }[version.project.filled_in(path, directive)]

    def _pasted(self, seen: set[tuple[str, ...]]) -> set[str]:
        """The names that `##` may form."""
        words = {token for tokens in seen for token in tokens if re.fullmatch(r"\w+", token)}
        if not any("##" in tokens for tokens in seen):
            return set()
        arguments = {
            token for call in self.calls.values() if tuple(call) in seen for token in call[1:]
        } & words
        prefixes = [word for word in words if word.endswith("_") and word.isupper() and word[0] != "_"]
        formed = {a + b for a, b in product(words, {*words, "", "0", "1"})}
        known = {name for name in formed if self._has_definition(name) or name in self.derived.tested}
        return known | {a + b for a, b in product(prefixes, arguments) if not b.isdigit()}


def _numbers_near(tokens: list[str], operators: tuple[str, ...]) -> set[int]:
    """Those in the same operand of `&&` or `||` as one of these operators, but for the divisor."""
    numbers = set()
    for _, group in groupby(tokens, lambda token: token in ("&&", "||", "?", ":")):
        operand = list(group)
        if not any(operator in operand for operator in operators):
            continue
        for before, token in pairwise(["", *operand]):
            if token.isdecimal() and before not in ("/", ">>", "%"):
                numbers.add(int(token))
    return numbers


def _free(definition: Definition) -> list[str]:
    """A macro's body, with `@` for its parameters, which are not macros."""
    parameters = {parameter.rstrip(". ") or "__VA_ARGS__" for parameter in definition.parameters or ()}
    return ["@" if token in parameters else token for token in definition.body]
