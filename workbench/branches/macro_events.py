"""The files and the directives that may change a macro."""

from workbench.branches.includes import IncludeTarget, may_override, spelling
from workbench.branches.logic import TooHard
from workbench.branches.project import SourceProject
from workbench.branches.source import Directive, ParsedSource
from workbench.branches.version_macros import MACROS, NAMES, Provider

_MOST_GATES = 20


class MacroEvents:
    def __init__(self, project: SourceProject) -> None:
        self.project = project
        self._touching: dict[str, set[str]] = {}
        self._events: dict[tuple[str, str], list[Directive]] = {}
        self._read_once: dict[str, list[str | Provider]] = {}

    def touching(self, name: str) -> set[str]:
        """The files whose inclusion may change this macro."""
        if name not in self._touching:
            includes = self.project.includes
            providing = includes.providing(MACROS[name].provider) if name in MACROS else []
            self._touching[name] = includes.leading_to(
                [*self.project.tree.definers.get(name, ()), *providing]
            )
        return self._touching[name]

    def read_once(self, name: str) -> list[str | Provider]:
        """All that can change a macro; nothing if one of them can do so a second time."""
        if name not in self._read_once:
            headers: list[str | Provider] = [*self._gates(name)]
            if name in MACROS and (headers or name not in self.project.tree.definers):
                headers.append(MACROS[name].provider)
            self._read_once[name] = [] if self._may_be_overridden(name) else headers
        return self._read_once[name]

    def _gates(self, name: str) -> list[str]:
        """Headers that are read once, and that every way to a definition of this macro leads through."""
        tree, gates = self.project.tree, set[str]()
        for definer in tree.definers.get(name, ()):
            source = tree.source(definer)
            if source is None or name in source.restored:
                return []
            gates |= {definer} if source.once else self.project.includes.includers(definer)
        if len(gates) > _MOST_GATES or not all(gate and gate.once for gate in map(tree.source, gates)):
            return []
        return sorted(gates)

    def _may_be_overridden(self, name: str) -> bool:
        tree = self.project.tree
        computing = (path for path in self.touching(name) if tree.summaries[path].computes_an_include)
        sources = map(tree.source, computing)
        return name not in NAMES and any(source is None or may_override(source, name) for source in sources)

    def mentioning(self, name: str) -> set[str]:
        """The files that may test this macro, or define another from it."""
        summaries = self.project.tree.summaries
        return {
            path for path, summary in summaries.items() if name in summary.tested or name in summary.in_bodies
        }

    def events(self, path: str, source: ParsedSource, name: str) -> list[Directive]:
        """The directives of a file that may change this macro."""
        if name in source.restored:
            raise TooHard(f"{path} restores {name} with pop_macro")
        if (path, name) not in self._events:
            events = list(source.macros.get(name, ()))
            if path in self.touching(name):
                if name not in NAMES and may_override(source, name):
                    raise TooHard(f"a computed include in {path} may change {name}")
                resolve = self.project.includes.resolve
                events += [
                    include
                    for include in source.includes
                    if self.touches(resolve(path, spelling(include)), name)
                ]
            self._events[path, name] = sorted(events, key=lambda event: event.hash)
        return self._events[path, name]

    def touches(self, target: IncludeTarget, name: str) -> bool:
        provides = name in MACROS and MACROS[name].provider in target.providers
        return provides or not self.touching(name).isdisjoint(target.files)
