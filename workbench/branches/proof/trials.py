"""The values that each macro may have before a file's first line, in each distinct configuration.

Throughout, `chosen` is the mask of a single configuration, so `mask & chosen` asks whether a set holds it.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import TypeVar

from workbench.branches.configurations import Mask, Span, lowest
from workbench.branches.project import TOOLKIT
from workbench.branches.proof.build_switches import BuildSwitches
from workbench.branches.proof.change import HEAD, CannotJudge
from workbench.branches.proof.inputs import ConditionInputs, Dependencies
from workbench.branches.proof.operands import OpenOperands
from workbench.branches.proof.trial_families import MacroChoice, TrialFamily, number
from workbench.branches.proof.unknown_macros import UnknownMacros, invalid
from workbench.branches.proof.version_samples import (
    between_thresholds,
    composed_values,
    library_releases,
    near_thresholds,
    next_releases,
)
from workbench.branches.source import Definition
from workbench.branches.version_macros import MACROS, NAMES

MAX_TRIALS = 100_000
_Alternative = TypeVar("_Alternative")
PROVIDED = "WORKBENCH_PROVIDED_"
"""Prefixes the value that a vendor's header would give to a macro."""
IMITATED = "WORKBENCH_IMITATED_"
"""Prefixes, among the idle macros, the value that the project may give to a vendor's macro itself."""


def too_many(inputs: ConditionInputs) -> CannotJudge:
    names = sorted(name for name in inputs.names if not name.startswith(("WORKBENCH_", TOOLKIT)))
    shown = ", ".join(names[:8]) + (", ..." if len(names) > 8 else "")
    return CannotJudge(
        f"one changed place depends on {len(names)} macros at once ({shown}), in more than {MAX_TRIALS:,}"
        " combinations; `define` or `options` in [branches] can settle some"
    )


class TrialMaker:
    def __init__(
        self,
        dependencies: Dependencies,
        operands: OpenOperands,
        groups: list[ConditionInputs],
        idle: set[str],
        switches: BuildSwitches,
    ) -> None:
        """Every trial sets the inputs of all groups. An `idle` one gets a value that no condition accepts."""
        names = {name for group in groups for name in group.names}
        self._unknowns = UnknownMacros(dependencies, groups, idle, switches)
        self._dependencies, self._idle, self._switches = dependencies, idle, switches
        self._project, self._path = dependencies.versions[HEAD].project, dependencies.versions[HEAD].path
        self._configured = sorted(names & self._project.definitions.keys())
        self._vendors = sorted({name.removeprefix(TOOLKIT) for name in names} & NAMES)
        rest = sorted(name for name in names.difference(self._configured) if not name.startswith(TOOLKIT))
        self._presence = {name: self._project.presence(name, self._path) for name in rest if name in NAMES}
        self._free = [name for name in rest if name not in NAMES]
        self._operands = {operand.switch: operand for found in operands.values() for operand in found}
        self._count = 0

    def families(self, inputs: ConditionInputs) -> list[TrialFamily]:
        """Between them, they have all combinations of these inputs."""
        universe = self._project.universe
        return [
            family
            for alike in self._classes(inputs)
            for family in self._families_in(universe.representative(alike), inputs)
        ]

    def _families_in(self, chosen: Mask, inputs: ConditionInputs) -> Iterator[TrialFamily]:
        project = self._project
        label = str(project.universe.example(chosen))
        doubt = project.ask_about(chosen, self._path) if chosen & project.universe.unmentioned else None
        from_the_config = []
        for name in self._configured:
            for definition, configurations in project.definitions[name].items():
                if configurations & chosen:
                    from_the_config.append((name, definition))
        config = MacroChoice(tuple(from_the_config), doubt=doubt)
        operands = {key: operand for key, operand in self._operands.items() if operand.names <= inputs.names}
        unknowns = {name: self._unknowns.possible_in(chosen, name, inputs) for name in self._free}
        for toolkit in self._toolkits(chosen, inputs):
            yield TrialFamily(label, (config, toolkit), unknowns, operands)

    def _product(
        self, options: Sequence[Sequence[_Alternative]], inputs: ConditionInputs
    ) -> Iterator[tuple[_Alternative, ...]]:
        """All combinations, counted against `MAX_TRIALS`."""
        if self._count + math.prod(map(len, options)) > MAX_TRIALS:
            raise too_many(inputs)
        self._count += math.prod(map(len, options)) - 1
        return product(*options)

    def _classes(self, inputs: ConditionInputs) -> list[Mask]:
        """The supported configurations, in sets that agree on these inputs; oldest real release first."""
        universe = self._project.universe
        classes = [universe.supported & self._project.compiled_in(self._path)]
        for distinction in self._distinctions(inputs):
            halves = [half for whole in classes for half in (whole & distinction, whole & ~distinction)]
            classes = [half for half in halves if half]
        return sorted(classes, key=lambda members: (not members & universe.listed, lowest(members)))

    def _distinctions(self, inputs: ConditionInputs) -> Iterator[Mask]:
        """Sets of configurations whose members may give these inputs other values than the rest do."""
        project = self._project
        yield project.universe.promised
        yield from project.universe.platforms.values()
        yield from project.universe.declared.values()
        for name in inputs.names:
            yield from project.definitions.get(name, {}).values()
            yield self._unknowns.allowing(name)
            yield from self._switches.values(name).values()
            macro = name.removeprefix(TOOLKIT)
            if macro in NAMES and macro in self._idle:
                yield project.having(macro)
            elif macro in NAMES:
                yield from self._sets_of_values(macro, inputs)
            if macro in MACROS:
                yield project.provided(macro)
            if name in self._presence:
                yield project.imitated(name, self._path)
                yield self._presence[name].always
                yield self._presence[name].perhaps

    def _sets_of_values(self, macro: str, inputs: ConditionInputs) -> Iterable[Mask]:
        """A macro that is only compared with numbers is the same to them in all releases between two."""
        values, spellings = self._project.values(macro), {macro, TOOLKIT + macro}
        if spellings & inputs.measured or spellings & self._dependencies.pasted:
            return values.values()
        return between_thresholds(values, [0, *inputs.numbers_for(*spellings)])

    def _toolkits(self, chosen: Mask, inputs: ConditionInputs) -> Iterator[MacroChoice]:
        """Each value that the vendors' macros may have, with and without the headers that may be missing."""
        remedies = {
            presence.question: presence.remedy
            for name, presence in self._presence.items()
            if presence.perhaps & chosen and name in inputs.names
        }
        unranged = self._lacking_a_range(chosen)
        for answers in product((True, False), repeat=len(remedies)):
            absent = [question for question, answer in zip(remedies, answers, strict=True) if not answer]
            doubt = next((remedies[question] for question in absent if remedies[question]), unranged)
            for values in self._versions(chosen, inputs):
                yield from self._with_headers(values, chosen, absent, doubt, inputs)

    def _lacking_a_range(self, chosen: Mask) -> str | None:
        """What to add to the config, if a condition reads the version of a library that it leaves out."""
        for name in self._vendors:
            remedy = self._project.library_versions.ask_for(name)
            if remedy and name not in self._idle and self._project.having(name) & chosen:
                return remedy
        return None

    def _versions(self, chosen: Mask, inputs: ConditionInputs) -> Iterator[dict[str, Definition]]:
        """Values for the vendors' macros. Where only a range is known, it is sampled."""
        spans = {
            name: span
            for name in self._vendors
            for span, mask in self._project.values(name).items()
            if mask & chosen
        }
        plain = {name: self._values(name, span, inputs) for name, span in spans.items()}
        # Arithmetic needs more values than a plain comparison. They are not multiplied by one another.
        computed = [
            name for name in spans if name not in self._idle and inputs.measured & {name, TOOLKIT + name}
        ]
        tables = [plain]
        for name in computed:
            if more := composed_values(spans[name], inputs.quotients, inputs.remainders):
                tables.append({**plain, name: [number(value) for value in sorted(more)]})
        for release in self._releases(chosen, computed, spans, inputs):
            tables.append(plain | {name: [number(value)] for name, value in release.items()})
        for table in tables:
            for values in self._product(list(table.values()), inputs):
                yield dict(zip(table, values, strict=True))

    def _releases(
        self, chosen: Mask, computed: list[str], spans: dict[str, Span], inputs: ConditionInputs
    ) -> Iterator[dict[str, int]]:
        """Values that belong together, for the macros that take part in arithmetic."""
        known = self._project.library_versions.macros
        toolkit = self._project.universe.example(chosen).toolkit
        yield from next_releases(toolkit, [name for name in computed if name not in known])
        for library in sorted({known[name].library for name in computed if name in known}):
            own = {name: known[name] for name in computed if name in known and known[name].library == library}
            yield from library_releases(own, spans, inputs.numbers)

    def _values(self, name: str, span: Span, inputs: ConditionInputs) -> list[Definition]:
        if name in self._idle:
            return [invalid(name)]
        varies = name in inputs.names or TOOLKIT + name in inputs.names
        samples = near_thresholds(span, inputs.numbers_for(name, TOOLKIT + name))
        return [number(value) for value in (samples if varies else samples[:1])]

    def _with_headers(
        self,
        values: dict[str, Definition],
        chosen: Mask,
        absent: list[str],
        doubt: str | None,
        inputs: ConditionInputs,
    ) -> Iterator[MacroChoice]:
        project = self._project
        macros = [(TOOLKIT + name, value) for name, value in values.items()]
        macros += [
            (PROVIDED + name, values[name])
            for name in values
            if name in MACROS and project.provided(name) & chosen
        ]
        notes, imitations = [], []
        for name, presence in self._presence.items():
            if presence.always & chosen or (presence.perhaps & chosen and presence.question not in absent):
                macros.append((name, values[name]))
                continue
            if presence.perhaps & chosen:
                notes.append(f"{name} undefined")
            if name in inputs.names and project.imitated(name, self._path) & chosen:
                imitations.append(self._unknowns.guesses(name, inputs, IMITATED + name))
        for own in self._product(imitations, inputs):
            extra = [macro for choice in own for macro in choice.macros]
            remedy = None
            if extra:
                macro = extra[0][0]
                culprit = project.imitations.culprit(macro, self._path)
                remedy = (
                    f"{culprit} may define {macro} itself; `only` or `define_on` in [branches] says where"
                )
            note = ", ".join([choice.note for choice in own if choice.note] or notes)
            guessed = frozenset(name for choice in own for name in choice.guessed)
            yield MacroChoice((*macros, *extra), note, doubt or remedy, guessed)
