"""The values to try for a macro that no vendor defines."""

from workbench.branches.configurations import Mask
from workbench.branches.derived_macros import LOOKS_LIKE_A_VERSION
from workbench.branches.proof.build_switches import BuildSwitches
from workbench.branches.proof.change import HEAD
from workbench.branches.proof.inputs import ConditionInputs, Dependencies
from workbench.branches.proof.trial_families import MacroChoice, number
from workbench.branches.source import Definition
from workbench.branches.version_macros import NAMES


def invalid(name: str) -> Definition:
    """A string is an error in a condition, and the preprocessor's message then names the macro."""
    return Definition(None, (f'"unset {name}"',))


class UnknownMacros:
    def __init__(
        self,
        dependencies: Dependencies,
        groups: list[ConditionInputs],
        idle: set[str],
        switches: BuildSwitches,
    ) -> None:
        self._dependencies, self._idle, self._switches = dependencies, idle, switches
        self._project = dependencies.versions[HEAD].project
        self._probed = {name for group in groups for name in group.probed}

    def possible_in(self, chosen: Mask, name: str, inputs: ConditionInputs) -> list[MacroChoice]:
        """What an unknown macro may be in one configuration. It is varied only if these inputs hold it."""
        if not self.allowing(name) & chosen:
            return [MacroChoice()]
        choices = self._set_by_cmake(chosen, name) or self.guesses(name, inputs)
        if self._project.requiring(name) & chosen:
            choices = [choice for choice in choices if choice.macros] or choices
        return choices if name in inputs.names else choices[:1]

    def _set_by_cmake(self, chosen: Mask, name: str) -> list[MacroChoice]:
        for values, configurations in self._switches.values(name).items():
            if not configurations & chosen:
                continue
            doubt = None
            if len(values) > 1:
                site = self._switches.sites[name][0]
                doubt = f"the release alone does not settle whether {site.path}:{site.line} defines {name}"
            choices = [MacroChoice(doubt=doubt)] if None in values else []
            for value in sorted(filter(None, values)):
                choices.append(
                    MacroChoice(((name, number(value)),), f"{name}={value}" if doubt else "", doubt)
                )
            return choices
        return []

    def allowing(self, name: str) -> Mask:
        return self._project.allowing(self._dependencies.templates.get(name, name))

    def guesses(self, name: str, inputs: ConditionInputs, key: str = "") -> list[MacroChoice]:
        """What a macro from outside the file may be. `key` is its other name among the idle ones."""
        dependencies = self._dependencies
        if dependencies.derived.home(name):
            # Only a header of the project defines it.
            return [MacroChoice()]
        call = dependencies.calls.get(name)
        shown = "".join(call) if call else dependencies.templates.get(name, name)
        if name.startswith("WORKBENCH_FINDS"):
            return [MacroChoice(), MacroChoice(((name, number(1)),), "a header that may be included")]
        if name.startswith("WORKBENCH_LEFT_OUT"):
            macro = next(macro for macro, switch in dependencies.optional.items() if switch == name)
            may_be_left_out = (
                f"the build may leave {macro} undefined where its formula in [branches] is false"
            )
            return [MacroChoice(), MacroChoice(((name, number(1)),), doubt=may_be_left_out)]
        if (key or name) in self._idle:
            note = f"{shown} defined" if name in self._probed else ""
            defined = MacroChoice(((name, invalid(key or name)),), note)
            return [MacroChoice(), defined] if key or name in self._probed else [defined]
        values = {1}
        if name in inputs.compared:
            values |= {near + step for near in inputs.numbers_for(name) for step in (-1, 0, 1)}
            # Undefined counts as 0, so 0 is worth a trial of its own only if `defined` tells them apart.
            values = values | {0} if name in inputs.probed else values - {0}
        doubt = None
        if name not in NAMES and LOOKS_LIKE_A_VERSION.search(call[0] if call else name):
            doubt = f"the value of {shown} is not known; `define` in [branches] can give it"
        chosen = [
            MacroChoice(((name, number(value)),), f"{shown}={value}", doubt, frozenset([name]))
            for value in sorted(values)
        ]
        return [MacroChoice(doubt=doubt), *chosen]
