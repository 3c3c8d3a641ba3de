"""The distinct configurations to preprocess, each as the macros that are defined before the first line."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from typing import NamedTuple, TypeVar

from workbench.branches.configurations import Span, Toolkit, Versions, lowest
from workbench.branches.derived_macros import LOOKS_LIKE_A_VERSION
from workbench.branches.project import TOOLKIT
from workbench.branches.proof.inputs import CannotJudge, ConditionInputs, Dependencies
from workbench.branches.proof.operands import OpenOperand, OpenOperands
from workbench.branches.source import Definition
from workbench.branches.version_macros import MACROS, NAMES

MAX_TRIALS = 100_000
_Option = TypeVar("_Option")
PROVIDED = "WORKBENCH_PROVIDED_"
"""Prefixes the value that a vendor's header would give to a macro."""
IMITATED = "WORKBENCH_IMITATED_"
_SCALES = ((1000, 10), (1000, 100), (100, 1), (10**4, 100), (10**7, 10**5))


class PreprocessorTrial(NamedTuple):
    macros: tuple[tuple[str, Definition], ...]
    configuration: str
    doubt: str | None
    """Why it may not be a configuration that the project really has."""


class _Choice(NamedTuple):
    macros: tuple[tuple[str, Definition], ...] = ()
    note: str = ""
    doubt: str | None = None
    guessed: frozenset[str] = frozenset()
    """The macros that could have had any value, and were given one."""


def _number(value: int | str) -> Definition:
    return Definition(None, (f"({value})" if str(value).startswith("-") else str(value),))


def _invalid(name: str) -> Definition:
    return Definition(None, (f'"unset {name}"',))


class TrialMaker:
    def __init__(
        self,
        dependencies: Dependencies,
        operands: OpenOperands,
        groups: list[ConditionInputs],
        idle: set[str],
    ) -> None:
        """Every trial sets the inputs of all groups. An `idle` one gets a value that no condition accepts."""
        names = {name for group in groups for name in group.names}
        self._probed = {name for group in groups for name in group.probed}
        self._dependencies, self._idle = dependencies, idle
        self._project, self._path = dependencies.versions[1].project, dependencies.versions[1].path
        self._configured = sorted(names & self._project.definitions.keys())
        self._vendors = sorted({name.removeprefix(TOOLKIT) for name in names} & NAMES)
        rest = sorted(name for name in names.difference(self._configured) if not name.startswith(TOOLKIT))
        self._presence = {name: self._project.presence(name, self._path) for name in rest if name in NAMES}
        self._free = [name for name in rest if name not in NAMES]
        self._operands = {operand.switch: operand for found in operands.values() for operand in found}
        self._count = 0

    def varying(self, inputs: ConditionInputs) -> Iterator[PreprocessorTrial]:
        """All combinations of these inputs."""
        project, universe = self._project, self._project.universe
        operands = [operand for operand in self._operands.values() if operand.names <= inputs.names]
        for mask in self._classes(inputs):
            bit = lowest(mask & universe.listed or mask)
            configuration = universe.example(bit)
            fixed = [
                (name, definition)
                for name in self._configured
                for definition, own in project.definitions[name].items()
                if own & bit
            ]
            options = [self._possible_in(bit, name, inputs) for name in self._free]
            doubt = None
            if bit & universe.unmentioned:
                doubt = project.ask_about(bit, self._path)
            for choices in self._product([list(self._toolkits(bit, inputs)), *options]):
                notes = ", ".join(choice.note for choice in choices if choice.note)
                trial = PreprocessorTrial(
                    (*fixed, *(macro for choice in choices for macro in choice.macros)),
                    f"{configuration} with {notes}" if notes else str(configuration),
                    doubt or next((choice.doubt for choice in choices if choice.doubt), None),
                )
                yield trial
                guessed = {name for choice in choices for name in choice.guessed}
                yield from self._forced(
                    trial, [operand for operand in operands if operand.unknowns & guessed]
                )

    def _forced(self, trial: PreprocessorTrial, operands: list[OpenOperand]) -> Iterator[PreprocessorTrial]:
        """The same trial with each outcome of the operands that compute with a guessed value."""
        if not operands:
            return
        texts = " and ".join(f"`{operand.text[:80]}`" for operand in operands)
        doubt = f"that rests on {texts}, which the values that were tried do not settle"
        self._count += 1
        for outcomes in self._product([(1, 0)] * len(operands)):
            switches = [
                (operand.switch, _number(outcome))
                for operand, outcome in zip(operands, outcomes, strict=True)
            ]
            yield PreprocessorTrial((*trial.macros, *switches), trial.configuration, trial.doubt or doubt)

    def _possible_in(self, bit: int, name: str, inputs: ConditionInputs) -> list[_Choice]:
        """What an unknown macro may be in one configuration. It is varied only if these inputs hold it."""
        if not self._allowing(name) & bit:
            return [_Choice()]
        choices = self._unknown(name, inputs)
        if self._project.requiring(name) & bit:
            choices = [choice for choice in choices if choice.macros] or choices
        return choices if name in inputs.names else choices[:1]

    def _allowing(self, name: str) -> int:
        return self._project.allowing(self._dependencies.templates.get(name, name))

    def _product(self, options: Sequence[Sequence[_Option]]) -> Iterator[tuple[_Option, ...]]:
        if self._count + math.prod(map(len, options)) > MAX_TRIALS:
            raise CannotJudge(f"its conditions have more than {MAX_TRIALS:,} distinct configurations")
        self._count += math.prod(map(len, options)) - 1
        return product(*options)

    def _classes(self, inputs: ConditionInputs) -> list[int]:
        """The supported configurations, in groups that agree on these inputs; oldest first."""
        project, universe = self._project, self._project.universe
        masks = [universe.promised, *universe.platforms.values()]
        for name in inputs.names:
            masks += (*project.definitions.get(name, {}).values(), self._allowing(name))
            if name.removeprefix(TOOLKIT) in NAMES:
                values = project.values(name.removeprefix(TOOLKIT)).values()
                masks += [sum(values)] if name.removeprefix(TOOLKIT) in self._idle else values
            if name in self._presence:
                masks += self._presence[name][:2]
        classes = [universe.supported & project.compiled_in(self._path)]
        for mask in masks:
            classes = [part for whole in classes for part in (whole & mask, whole & ~mask) if part]
        return sorted(classes, key=lambda members: (not members & universe.listed, lowest(members)))

    def _toolkits(self, bit: int, inputs: ConditionInputs) -> Iterator[_Choice]:
        """Each value that the vendors' macros may have, with and without the headers that may be missing."""
        remedies = {
            presence.question: presence.remedy
            for name, presence in self._presence.items()
            if presence.perhaps & bit and name in inputs.names
        }
        for answers in product((True, False), repeat=len(remedies)):
            absent = [question for question, answer in zip(remedies, answers, strict=True) if not answer]
            doubt = next((remedies[question] for question in absent if remedies[question]), None)
            for values in self._versions(bit, inputs):
                yield from self._with_headers(values, bit, absent, doubt, inputs)

    def _versions(self, bit: int, inputs: ConditionInputs) -> Iterator[dict[str, Definition]]:
        """Values for the vendors' macros. Where only a range is known, it is sampled."""
        spans = {
            name: span
            for name in self._vendors
            for span, mask in self._project.values(name).items()
            if mask & bit
        }
        plain = {name: self._values(name, span, inputs) for name, span in spans.items()}
        # Arithmetic needs more values than a plain comparison. They are not multiplied by one another.
        computed = [
            name for name in spans if name not in self._idle and inputs.measured & {name, TOOLKIT + name}
        ]
        tables = [plain]
        for name in computed:
            if more := _composed(spans[name], inputs.numbers_for(name, TOOLKIT + name), inputs.divisions):
                tables.append({**plain, name: [_number(value) for value in sorted(more)]})
        for release in _next_releases(self._project.universe.example(bit).toolkit, computed):
            tables.append(plain | {name: [_number(value)] for name, value in release.items()})
        for table in tables:
            for values in self._product(list(table.values())):
                yield dict(zip(table, values, strict=True))

    def _values(self, name: str, span: Span, inputs: ConditionInputs) -> list[Definition]:
        if name in self._idle:
            return [_invalid(name)]
        varies = name in inputs.names or TOOLKIT + name in inputs.names
        samples = _samples(span, inputs.numbers_for(name, TOOLKIT + name))
        return [_number(value) for value in (samples if varies else samples[:1])]

    def _with_headers(
        self,
        values: dict[str, Definition],
        bit: int,
        absent: list[str],
        doubt: str | None,
        inputs: ConditionInputs,
    ) -> Iterator[_Choice]:
        project = self._project
        macros = [(TOOLKIT + name, value) for name, value in values.items()]
        macros += [
            (PROVIDED + name, values[name])
            for name in values
            if name in MACROS and project.provided(name) & bit
        ]
        notes, imitations = [], []
        for name, presence in self._presence.items():
            if presence.always & bit or (presence.perhaps & bit and presence.question not in absent):
                macros.append((name, values[name]))
                continue
            notes += [f"{name} undefined"] * bool(presence.perhaps & bit)
            if name in inputs.names and project.imitated(name) & bit:
                imitations.append(self._unknown(name, inputs, IMITATED + name))
        for own in self._product(imitations):
            extra = [macro for choice in own for macro in choice.macros]
            remedy = (
                "the project defines that macro itself; `only` in [branches] says where" if extra else None
            )
            note = ", ".join([choice.note for choice in own if choice.note] or notes)
            guessed = frozenset(name for choice in own for name in choice.guessed)
            yield _Choice((*macros, *extra), note, doubt or remedy, guessed)

    def _unknown(self, name: str, inputs: ConditionInputs, key: str = "") -> list[_Choice]:
        dependencies = self._dependencies
        if dependencies.derived.home(name):
            return [_Choice()]
        call = dependencies.calls.get(name)
        shown = "".join(call) if call else dependencies.templates.get(name, name)
        if name.startswith("WORKBENCH_FINDS"):
            return [_Choice(), _Choice(((name, _number(1)),), "a header that may be included")]
        if (key or name) in self._idle:
            defined = _Choice(((name, _invalid(key or name)),), f"{shown} defined" * (name in self._probed))
            return [_Choice(), defined] if key or name in self._probed else [defined]
        values = {1}
        if name in inputs.compared:
            values |= {number + step for number in inputs.numbers_for(name) for step in (-1, 0, 1)}
            values = values | {0} if name in inputs.probed else values - {0}
        doubt = None
        if name not in NAMES and LOOKS_LIKE_A_VERSION.search(call[0] if call else name):
            doubt = f"the value of {shown} is not known; `define` in [branches] can give it"
        chosen = [
            _Choice(((name, _number(value)),), f"{shown}={value}", doubt, frozenset([name]))
            for value in sorted(values)
        ]
        return [_Choice(doubt=doubt), *chosen]


def _next_releases(toolkit: Toolkit, names: list[str]) -> Iterator[dict[str, int]]:
    """Where a toolkit stands for many releases, these macros in each release of its first two series."""
    first, last = toolkit.versions
    own = [name for name in names if name in MACROS and MACROS[name].provider.vendor == toolkit.platform]
    for major, minor in product((first[0], first[0] + 1), range(10)):
        release = (major, minor, 0)
        if own and first < release <= last:
            single = dataclasses.replace(toolkit, versions=Versions(release, release))
            yield {name: span.low for name in own if (span := MACROS[name].encode(single))}


def _composed(span: Span, numbers: list[int], divisions: set[str]) -> set[int]:
    """The values in the span whose digits spell these numbers, for tests like `VERSION / 1000 == 17`."""
    if span.low == span.high or not divisions:
        return set()
    leading = {number * 10**digits for number in numbers for digits in range(1, 8)}
    trailing = {0, *numbers, *(number * 10 for number in numbers)} if divisions & {"%", "&"} else {0}
    # Far beyond the span's start, no value is a release that anyone could have had in mind.
    last = min(span.high, 3 * span.low)
    rounded = (span.low + -span.low % 10**digits for digits in (2, 3))
    starts = {span.low, *rounded, *(start for start in leading if span.low <= start <= last)}
    return {
        start + rest for start in starts for rest in trailing if rest * 10 < start and start + rest <= last
    }


def _samples(span: Span, numbers: list[int]) -> list[int]:
    """The ends of the span, and the values in it on either side of each threshold."""
    if span.low == span.high:
        return [span.low]
    encoded = (
        major * a + minor * b for major, minor in pairwise(numbers) if major < 100 > minor for a, b in _SCALES
    )
    near = {number + step for number in (*numbers, *encoded) for step in (-1, 0, 1)}
    ends = (max(span.low, 0), min(span.high, 2**31))
    return sorted({*ends, *(value for value in near if span.low <= value <= span.high)})
