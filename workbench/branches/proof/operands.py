"""The operands of a condition that no choice of sample values is sure to cover.

`LEVEL > 3` has two outcomes, and the values next to 3 give both. `WIDGET_VERSION / 100000 == 2` may be false
for every value that is tried, and true in a real build. So the proof also forces such an *open* operand to be
true and to be false. That allows more behaviours than any build has, never fewer.
"""

from collections.abc import Iterator
from typing import NamedTuple

from workbench.branches.proof.condition_tokens import alias_in, split_calls, stand_in, value_uses
from workbench.branches.proof.inputs import Dependencies
from workbench.branches.source import Directive, depth_change, tokenize

_CONNECTIVES = ("&&", "||", "and", "or", "?", ":")


class OpenOperand(NamedTuple):
    start: int
    stop: int
    """Its place among the tokens that `split_calls` makes of the condition."""
    switch: str
    """The macro that takes its place in a trial that forces it."""
    text: str
    names: frozenset[str]
    """The macros that are written in it."""
    unknowns: frozenset[str]
    """The macros whose values it computes with. It is open only where one of them is unknown."""


OpenOperands = dict[Directive, list[OpenOperand]]


def find_open_operands(dependencies: Dependencies) -> OpenOperands:
    """Those of every conditional that the change depends on, in both versions."""
    found: OpenOperands = {}
    for side, files in enumerate(dependencies.directives):
        for path, directives in files.items():
            # For each operand's text, the states of its macros at the places where it stands.
            states: dict[str, list[int]] = {}
            for directive in sorted(directives, key=lambda directive: directive.hash):
                if directive.condition:
                    found[directive] = list(_open_operands(dependencies, side, path, directive, states))
    return found


def _open_operands(
    dependencies: Dependencies, side: int, path: str, directive: Directive, states: dict[str, list[int]]
) -> Iterator[OpenOperand]:
    tokens, calls = split_calls(directive.condition)
    places = list(_operands(tokens, 0, len(tokens)))
    if any(_follow(dependencies, tokens[start:stop]).spills for start, stop in places):
        places = [(0, len(tokens))]
    for start, stop in places:
        operand = tokens[start:stop]
        flow = _follow(dependencies, operand)
        if not flow.computed:
            continue
        text = " ".join("".join(calls.get(token, token)) for token in operand)
        # The same text is the same question, until one of its macros is defined again.
        state = dependencies.changes_before(side, path, directive, flow.read)
        seen = states.setdefault(text, [])
        if state not in seen:
            seen.append(state)
        switch = stand_in("FORCED", f"{path} {seen.index(state)} {text}")
        names = frozenset(name for name, _ in value_uses(operand))
        yield OpenOperand(start, stop, switch, text, names, frozenset(flow.computed))


class _Flow(NamedTuple):
    read: set[str]
    """Every macro whose value may end up in an operand."""
    computed: set[str]
    """Those that are used for more than a test of truth or a comparison with a number."""
    spills: bool
    """A definition has `||` or the like outside parentheses, so the operand may not stay one operand."""


def _follow(dependencies: Dependencies, operand: list[str]) -> _Flow:
    """Follows an operand's macros through all of their definitions."""
    read: set[str] = set()
    computed: set[str] = set()
    words = {"", "0", "1"}
    spills = False
    seen: set[tuple[tuple[str, ...], bool]] = set()
    waiting = [(operand, False)]
    while waiting:
        tokens, is_computed_with = waiting.pop()
        if (tuple(tokens), is_computed_with) in seen:
            continue
        seen.add((tuple(tokens), is_computed_with))
        words.update(tokens)
        if "##" in words:
            # What is done with a pasted name cannot be read from the tokens.
            waiting += [([name], True) for name in dependencies.pasted - computed if _is_made_of(name, words)]
        for name, use in value_uses(tokens):
            read.add(name)
            if is_computed_with or use == "arithmetic":
                computed.add(name)
            bodies = dependencies.bodies_of(name)
            if call := dependencies.calls.get(name):
                bodies = dependencies.bodies_of(call[0])
                read.add(call[0])
                if bodies:
                    waiting.append((call[1:], True))
            for body in bodies:
                spills |= bool(_top_level_connectives(body, 0, len(body)))
                if use == "threshold" and not call and (alias := alias_in(body)):
                    # The other name is compared with a number in its turn.
                    waiting.append(([alias, "<", "1"], is_computed_with))
                else:
                    waiting.append((body, is_computed_with or use != "truth"))
    return _Flow(read, computed, spills and bool(computed))


def _is_made_of(name: str, words: set[str]) -> bool:
    return any(name[:cut] in words and name[cut:] in words for cut in range(1, len(name) + 1))


def short_circuits(condition: str) -> list[tuple[str, str]]:
    """For `defined(A) || defined(B)` and the like: each operand, and a test that it decides the whole."""
    tokens = tokenize(condition)
    while _is_parenthesized(tokens):
        tokens = tokens[1:-1]
    places = _top_level_connectives(tokens, 0, len(tokens))
    connectives = {tokens[place] for place in places}
    # A macro's value could bring operators of its own.
    if connectives not in ({"||"}, {"&&"}) or any(value_uses(tokens)):
        return []
    ends = zip([-1, *places], [*places, len(tokens)], strict=True)
    operands = [" ".join(tokens[before + 1 : after]) for before, after in ends]
    return [(operand, operand if connectives == {"||"} else f"!({operand})") for operand in operands]


def _operands(tokens: list[str], start: int, stop: int) -> Iterator[tuple[int, int]]:
    """The smallest parts of a condition of which only the truth matters."""
    if connectives := _top_level_connectives(tokens, start, stop):
        for before, after in zip([start - 1, *connectives], [*connectives, stop], strict=True):
            yield from _operands(tokens, before + 1, after)
        return
    inner = start
    while inner < stop and tokens[inner] in ("!", "not"):
        inner += 1
    if _is_parenthesized(tokens[inner:stop]):
        yield from _operands(tokens, inner + 1, stop - 1)
    elif inner == stop - 1:
        yield inner, stop
    else:
        yield start, stop


def _top_level_connectives(tokens: list[str], start: int, stop: int) -> list[int]:
    found, depth = [], 0
    for index in range(start, stop):
        depth += depth_change(tokens[index])
        if depth == 0 and tokens[index] in _CONNECTIVES:
            found.append(index)
    return found


def _is_parenthesized(tokens: list[str]) -> bool:
    depth = 0
    for index, token in enumerate(tokens):
        depth += depth_change(token)
        if depth == 0:
            return 0 < index == len(tokens) - 1
    return False
