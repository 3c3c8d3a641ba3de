"""The places of a C-family file that a change touches, each with the macros that decide it."""

from bisect import bisect_right
from collections.abc import Iterator

from workbench.branches.proof.change import BASE, HEAD, FileChange
from workbench.branches.proof.inputs import ConditionInputs, Dependencies
from workbench.branches.source import IDENTIFIER, split_lines


class ChangedPlaces:
    def __init__(self, change: FileChange, dependencies: Dependencies, private: set[str]) -> None:
        """The `private` macros are compared by what they expand to, so each of their uses is such a place."""
        self._change, self._dependencies, self._private = change, dependencies, private
        self._versions = dependencies.versions

    def groups(self) -> list[ConditionInputs]:
        """For each place that the change touches, the macros that decide if either version compiles it.

        Each group is varied by itself, since all combinations of a whole file's macros would be far too many.
        """
        stacks = set()
        for side, line in self._touched_places():
            stacks.add(frozenset(self._around(side, line) + self._around(1 - side, self._across(side, line))))
        stacks.update(self._expansions_of_private_macros())
        groups = [self._dependencies.of(sorted(stack)) for stack in sorted(stacks, key=sorted)]
        # A conditional that matters in one version must be evaluated in the other too.
        for side in (BASE, HEAD):
            for needed in list(self._dependencies.directives[side].get(self._change.path, ())):
                if not needed.chain:
                    continue
                extra = self._around(1 - side, self._across(side, needed.last_line + 1))
                if not any(stack.issuperset(extra) for stack in stacks):
                    stacks.add(frozenset(extra))
                    groups.append(self._dependencies.of(extra))
        return groups

    def _touched_places(self) -> set[tuple[int, int]]:
        """By side and line: each hunk, and every arm of a conditional that the change edits."""
        places = set()
        for side, version in enumerate(self._versions):
            places |= {(side, hunk[side].start) for hunk in self._change.hunks}
            changed = {line for hunk in self._change.hunks for line in hunk[side]}
            for directive in version.source.directives:
                if changed.isdisjoint(range(directive.line, directive.last_line + 1)):
                    continue
                for part in directive.chain or [directive]:
                    places |= {(side, part.line), (side, part.last_line + 1)}
        return places

    def _expansions_of_private_macros(self) -> Iterator[frozenset[str]]:
        """For each use of one, the conditions there together with those that choose its definition."""
        for side, version in enumerate(self._versions):
            macros = version.source.macros
            for line, text in enumerate(split_lines(version.source.text), 1):
                used = self._private.intersection(IDENTIFIER.findall(text))
                if not used or text.lstrip().startswith("#"):
                    continue
                waiting, lines = list(used & macros.keys()), [line]
                while waiting:
                    for definition in macros[waiting.pop()]:
                        lines.append(definition.line)
                        inner = (definition.names & self._private & macros.keys()) - used
                        used |= inner
                        waiting += inner
                conditions = [condition for place in lines for condition in self._around(side, place)]
                # Asking about a header's macro brings its definitions in.
                conditions += [f"defined({name})" for name in sorted(used - macros.keys())]
                yield frozenset(conditions + self._around(1 - side, self._across(side, line)))

    def _around(self, side: int, line: int) -> list[str]:
        """The conditions of all conditionals that hold this line."""
        directives = self._versions[side].source.directives
        index = bisect_right(directives, line - 1, key=lambda directive: directive.line)
        if not index:
            return []
        above = directives[index - 1]
        opens_an_arm = above.chain and above.keyword != "endif"
        arm = above if opens_an_arm else above.within
        return self._dependencies.need(side, self._change.path, arm) if arm else []

    def _across(self, side: int, line: int) -> int:
        """The line of the other version that corresponds to this one."""
        hunks = self._change.hunks
        index = bisect_right(hunks, line, key=lambda hunk: hunk[side].start)
        if not index:
            return line
        own, other = hunks[index - 1][side], hunks[index - 1][1 - side]
        return other.stop + max(line - own.stop, 0)
