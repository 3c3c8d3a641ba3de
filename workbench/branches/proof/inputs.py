"""Which macros the conditionals of a change depend on, found by following names, not by evaluating."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise, product
from typing import Literal

from workbench.branches.derived_macros import DerivedMacros
from workbench.branches.includes import IncludeTarget, may_override, spelling
from workbench.branches.project import SourceProject
from workbench.branches.source import IDENTIFIER, Definition, Directive, ParsedSource, tokenize
from workbench.branches.version_macros import MACROS, NAMES

_KEYWORDS = {"defined", "and", "or", "not", "not_eq", "bitand", "bitor", "xor", "compl", "true", "false"}


class CannotJudge(Exception):
    """The message says why."""


def stand_in(kind: str, text: str) -> str:
    """The name of a macro that plays the part of something unknown."""
    return f"WORKBENCH_{kind}_{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:12]}"


def split_calls(condition: str) -> tuple[list[str], dict[str, list[str]]]:
    """The condition's tokens, with a stand-in for each call, and the tokens of each call."""
    tokens: list[str] = []
    calls = {}
    call: list[str] = []
    for token, following in pairwise([*tokenize(condition), ""]):
        if call or (following == "(" and IDENTIFIER.fullmatch(token) and token not in _KEYWORDS):
            call.append(token)
            if token == ")" and call.count("(") == call.count(")"):
                tokens.append(stand_in("CALL", " ".join(call)))
                calls[tokens[-1]], call = call, []
        else:
            tokens.append(token)
    return tokens + call, calls


class FileVersion:
    """The changed file, before or after, with the headers that it may include.

    Following every include exactly can take in hundreds of unknowns. With `trusted`, an include is followed
    only if it depends on no other macros; any other may or may not bring in each definition that it can
    reach. That allows more behaviours, not fewer.
    """

    def __init__(
        self, project: SourceProject, path: str, earlier: Iterable[str], trusted: set[str] | None
    ) -> None:
        self.project, self.path, self._trusted = project, path, trusted
        self.source = self.read(path)
        self.prelude = [*(IncludeTarget((home,), certain=False) for home in earlier), *project.prelude(path)]
        first = [path, *(file for target in self.prelude for file in target.files)]
        self.files = project.includes.reached_from(first)
        self._includers = project.includes.leading_to([path])
        self._reached: dict[IncludeTarget, set[str]] = {}

    def read(self, path: str) -> ParsedSource:
        if source := self.project.tree.source(path):
            return source
        line, problem = self.project.tree.unreadable[path]
        raise CannotJudge(f"{path}:{line}: {problem}")

    def target(self, path: str, include: Directive) -> IncludeTarget:
        return self.project.includes.resolve(path, spelling(include))

    def choices(self, target: IncludeTarget) -> list[tuple[str, str | None]]:
        """Each file that an include may mean, with the stand-in that says whether it does."""
        last = target.files[-1] if target.certain and target.files else None
        return [
            (file, None if file == last and not self._may_be_kept_out(file) else stand_in("FINDS", file))
            for file in target.files
        ]

    def _may_be_kept_out(self, header: str) -> bool:
        return header in self._includers or self.project.includes.may_be_spent(header, self.path)

    def require_history(self, name: str) -> None:
        """A macro may be changed by a file that no include here names."""
        definers = set(self.project.tree.definers.get(name, ()))
        if definers & self.files - {self.path} and (outer := definers & self._includers - self.files):
            raise CannotJudge(f"{min(outer)} may change {name} before it includes this file")
        for path in sorted(self.files & self.project.includes.leading_to(definers)):
            if may_override(self.read(path), name):
                raise CannotJudge(f"a computed include in {path} may change {name}")

    def is_followed(self, path: str, include: Directive) -> bool:
        if self._trusted is None:
            return True
        guards = self.read(path).include_guards
        tests = [
            part for arm in include.enclosing() if arm not in guards for part in arm.chain if part.condition
        ]
        certain = not any(choice for _, choice in self.choices(self.target(path, include)))
        return certain and all(test.names <= self._trusted for test in tests)

    def shortcuts(self, target: IncludeTarget, name: str) -> list[str]:
        """The files behind an include that define a macro; its own name stands for its vendor's header."""
        includes = self.project.includes
        if target not in self._reached:
            self._reached[target] = includes.reached_from(target.files)
        reached = self._reached[target] - {self.path}
        found = [path for path in self.project.tree.definers.get(name, ()) if path in reached]
        if name in MACROS:
            provider = MACROS[name].provider
            found += [name] * (
                provider in target.providers or not reached.isdisjoint(includes.providing(provider))
            )
        return found

    def events(self, name: str) -> Iterator[tuple[str, Directive | None, list[str]]]:
        """A macro's definitions and the includes that lead to them, each with its stand-ins."""
        includes = self.project.includes
        provider = MACROS[name].provider if name in MACROS else None
        providing = includes.providing(provider) if provider else []
        touching = includes.leading_to([*self.project.tree.definers.get(name, ()), *providing])
        sites: list[tuple[str, Directive | None, IncludeTarget]] = [
            (self.path, None, target) for target in self.prelude
        ]
        waiting, seen = [self.path], set()
        while waiting or sites:
            if waiting:
                if (path := waiting.pop()) in touching and path not in seen:
                    seen.add(path)
                    if name in self.read(path).restored:
                        raise CannotJudge(f"{path} restores {name} with pop_macro")
                    yield from ((path, directive, []) for directive in self.read(path).macros.get(name, ()))
                    sites += [
                        (path, include, self.target(path, include)) for include in self.read(path).includes
                    ]
                continue
            path, include, target = sites.pop()
            if provider not in target.providers and touching.isdisjoint(target.files):
                continue
            if include is None or self.is_followed(path, include):
                waiting += target.files
                yield path, include, [choice for _, choice in self.choices(target) if choice]
            else:
                waiting += (found := self.shortcuts(target, name))
                yield path, include, [stand_in("FINDS", header) for header in found]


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
    divisions: set[str] = field(default_factory=set)
    """The operators that are used to take a number apart."""

    def numbers_for(self, *names: str) -> list[int]:
        """The numbers near which a condition on these macros may change its answer."""
        numbers = [number for name in names for number in self.thresholds.get(name, ())]
        if numbers and self.tested_for_truth.intersection(names):
            numbers.append(0)
        if self.measured.intersection(names):
            return [*self.numbers, *numbers]
        return numbers


class Dependencies:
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
        self._bodies: dict[str, list[list[str]]] = {}
        self._changes: dict[tuple[int, str, str], set[Directive]] = {}
        self._direct: dict[str, list[list[str]]] = {}

    def of(self, conditions: Iterable[str]) -> ConditionInputs:
        inputs = ConditionInputs()
        waiting = [tokens for condition in conditions for tokens in self._condition(condition)]
        seen: set[tuple[str, ...]] = set()
        while waiting:
            while waiting:
                tokens = waiting.pop()
                if tuple(tokens) not in seen:
                    seen.add(tuple(tokens))
                    waiting += [
                        source for name in self._note(tokens, inputs) for source in self._sources(name)
                    ]
            pasted = self._pasted(seen)
            self.pasted |= pasted
            waiting = [[name] for name in pasted - inputs.names if (name,) not in seen]
        self._spread_measuring(inputs)
        return inputs

    def need(self, side: int, path: str, directive: Directive) -> list[str]:
        """Mark a directive and the conditionals around it; gives their conditions."""
        version = self.versions[side]
        guards = version.read(path).include_guards
        cut_short = directive in version.read(path).includes and not version.is_followed(path, directive)
        arms = [] if cut_short else [directive, *directive.enclosing()]
        parts = [part for arm in arms for part in arm.chain if part.chain[0] not in guards]
        self.directives[side].setdefault(path, set()).update(parts, [] if directive.chain else [directive])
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
        waiting = [*inputs.measured, *inputs.thresholds]
        while waiting:
            name = waiting.pop()
            words = set(self.calls.get(name, ())).union(*self.bodies_of(name))
            new = words & inputs.compared - inputs.measured
            inputs.measured |= new
            waiting += new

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
        inputs.divisions |= {"/", ">>", "%", "&"}.intersection(tokens)
        new = []
        for index, token in _macros_in(tokens):
            if _is_probed(tokens, index):
                inputs.probed.add(token)
            else:
                inputs.compared.add(token)
                if (threshold := _threshold(tokens, index)) is not None:
                    inputs.thresholds.setdefault(token, []).append(threshold)
                elif _is_measured(tokens, index):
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
            _free(definition) for definition in self.versions[1].project.definitions.get(name, ())
        ]
        bodies = self._bodies[name] = list(found)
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
                if "def" in directive.keyword:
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


def value_uses(tokens: list[str]) -> Iterator[tuple[str, Literal["truth", "threshold", "arithmetic"]]]:
    """Each macro whose value these tokens use, and what they do with it."""
    for index, name in _macros_in(tokens):
        if _is_probed(tokens, index):
            continue
        if _threshold(tokens, index) is not None:
            yield name, "threshold"
        elif _is_measured(tokens, index):
            yield name, "arithmetic"
        else:
            yield name, "truth"


def _macros_in(tokens: list[str]) -> Iterator[tuple[int, str]]:
    """A word next to `##` is only a part of a name."""
    for index, token in enumerate(tokens):
        is_pasted = "##" in tokens[max(index - 1, 0) : index + 2]
        if IDENTIFIER.fullmatch(token) and token not in _KEYWORDS and not is_pasted:
            yield index, token


def _is_probed(tokens: list[str], index: int) -> bool:
    before = tokens[max(index - 2, 0) : index]
    return before[-1:] == ["defined"] or before == ["defined", "("]


def _threshold(tokens: list[str], index: int) -> int | None:
    """The number, if this token stands in a whole operand like `NAME < 5`."""
    before, _, relation, number, after = ["", *tokens, "", "", ""][index : index + 5]
    whole = {before, after} <= {"", "(", ")", "&&", "||", "?", ":"}
    plain = relation in ("<", "<=", ">", ">=", "==", "!=") and re.fullmatch(r"(0|[1-9]\d{0,17})L?", number)
    return int(number.removesuffix("L")) if whole and plain else None


def _is_measured(tokens: list[str], index: int) -> bool:
    """Whether an operator other than a logical one may apply to this token."""
    before = next((token for token in reversed(tokens[:index]) if token != "("), "")
    after = next((token for token in tokens[index + 1 :] if token != ")"), "")
    return not {before, after} <= {"", "!", "&&", "||", "?", "and", "or", "not"}


def _free(definition: Definition) -> list[str]:
    parameters = {parameter.rstrip(". ") or "__VA_ARGS__" for parameter in definition.parameters or ()}
    return ["@" if token in parameters else token for token in definition.body]
