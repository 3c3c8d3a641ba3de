"""The names that `##` may form in a file."""

from collections.abc import Iterable, Iterator

from workbench.branches.source import Definition, ParsedSource

_Pattern = tuple[str | None, ...]
"""The pieces that are pasted together. None is a parameter."""


class PastedNames:
    def __init__(self, sources: Iterable[ParsedSource], words: set[str]) -> None:
        """An argument may be one of the file's own `words`, a number, or a word from a macro's body."""
        self._arguments = set(words)
        # A header from outside the project may have a macro that pastes its two arguments.
        self._patterns: set[_Pattern] = {(None, None)}
        for source in sources:
            for directive in (directive for own in source.macros.values() for directive in own):
                definition = directive.definition
                self._arguments |= set(definition.body).difference(definition.parameters or ())
                self._patterns.update(_patterns_in(definition))

    def __contains__(self, name: str) -> bool:
        return any(self._forms(pattern, name) for pattern in self._patterns)

    def _forms(self, pattern: _Pattern, name: str) -> bool:
        if not pattern:
            return not name
        if (piece := pattern[0]) is not None:
            return name.startswith(piece) and self._forms(pattern[1:], name[len(piece) :])
        starts = (name[:cut] for cut in range(len(name) + 1))
        return any(
            self._forms(pattern[1:], name[len(start) :])
            for start in starts
            if not start or start in self._arguments or start.isdigit()
        )


def _patterns_in(definition: Definition) -> Iterator[_Pattern]:
    parameters = {"__VA_ARGS__", *(definition.parameters or ())}
    pieces: list[str | None] = []
    for before, token in zip(("", *definition.body), (*definition.body, ""), strict=True):
        if token == "##":
            continue
        if before != "##":
            if len(pieces) > 1:
                yield tuple(pieces)
            pieces = []
        pieces.append(None if token in parameters else token)
