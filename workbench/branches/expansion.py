"""Macro expansion in a condition, where a macro may mean different things in different configurations."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from workbench.branches.expression import WORDS, MacroNode, MacroState, Opaque, Token, TruthNode
from workbench.branches.logic import Condition, Logic, TooHard
from workbench.branches.source import IDENTIFIER, Definition, depth_change

MAX_CASES = 256
MAX_TOKENS = 50_000
_Hidden = frozenset[str]
"""The macros that a token came from. As in C, they are not expanded again within it."""
_Item = tuple[Token, _Hidden]


class _Fork(Exception):
    """The expansion depends on which definition this macro has."""


class _PastesUnknown(Exception):
    pass


def expansions(
    tokens: Sequence[str], look_up: Callable[[str], MacroState], logic: Logic
) -> Iterator[tuple[Condition, list[Token]]]:
    """Each way in which the tokens may expand, with the condition under which they do."""
    expander = _Expander(look_up, logic)
    waiting: list[tuple[Condition, dict[str, MacroState]]] = [(logic.true, {})]
    for _ in range(MAX_CASES):
        condition, expander.chosen = waiting.pop()
        try:
            expanded = expander.expand([(token, _Hidden()) for token in tokens], outermost=True)
            yield condition, [token for token, _ in expanded]
        except _Fork as fork:
            # Start again, once for each of that macro's meanings.
            name = fork.args[0]
            for case, meaning in look_up(name):
                if narrowed := logic.both(condition, case):
                    waiting.append((narrowed, {**expander.chosen, name: ((logic.true, meaning),)}))
        if not waiting:
            return
    raise TooHard("its macros have too many definitions to decide")


class _Expander:
    def __init__(self, look_up: Callable[[str], MacroState], logic: Logic) -> None:
        self.chosen: dict[str, MacroState] = {}
        self._look_up = look_up
        self._logic = logic
        self._budget = MAX_TOKENS

    def expand(self, items: list[_Item], outermost: bool = False) -> list[_Item]:
        # `waiting` is a stack, here and in the other methods: the next token is its last.
        waiting, done = items[::-1], []
        while waiting:
            self._budget -= 1
            if self._budget < 0:
                raise TooHard("it is too large to decide")
            token, hidden = waiting.pop()
            if not isinstance(token, str) or token in hidden or not IDENTIFIER.fullmatch(token):
                done.append((token, hidden))
            elif token == "defined":
                done.append((self._defined(waiting), hidden))
            elif token in WORDS:
                done.append((WORDS[token], hidden))
            else:
                done += self._macro(token, hidden, waiting, outermost)
        return done

    def _state(self, name: str) -> MacroState:
        return self.chosen.get(name) or self._look_up(name)

    def _macro(self, name: str, hidden: _Hidden, waiting: list[_Item], outermost: bool) -> list[_Item]:
        """What is finished; a replacement goes back to `waiting`, to be scanned again."""
        state = self._state(name)
        if len(state) > 1 and any(isinstance(meaning, Definition) for _, meaning in state):
            raise _Fork(name)
        meaning = state[0][1]
        called = bool(waiting) and waiting[-1][0] == "("
        if not isinstance(meaning, Definition):
            if called:
                return [(self._unknown_call(name, _arguments(waiting)), hidden)]
            return [(name if len(state) == 1 and meaning is None else MacroNode(name, state), hidden)]
        if meaning.parameters is None:
            waiting += reversed(self._replace(meaning, [], hidden | {name}))
            return []
        if not called:
            return [(name, hidden)]
        arguments = _arguments(waiting)
        try:
            replacement = self._replace(meaning, arguments, hidden | {name})
            if outermost:
                return self.expand(replacement)
        except _PastesUnknown:
            if not outermost:
                raise
            return [(self._unknown_call(name, arguments), hidden)]
        waiting += reversed(replacement)
        return []

    def _defined(self, waiting: list[_Item]) -> TruthNode:
        operand: list[_Item] = []
        if waiting and waiting[-1][0] == "(":
            operand = _arguments(waiting)[0]
        elif waiting:
            operand = [waiting.pop()]
        if len(operand) != 1 or not isinstance(name := operand[0][0], str):
            raise TooHard("`defined` lacks a name")
        condition: Condition = 0
        for case, meaning in self._state(name):
            if meaning is not None:
                condition = self._logic.either(condition, case)
        return TruthNode(condition)

    def _unknown_call(self, name: str, arguments: list[list[_Item]]) -> MacroNode:
        """Any value at all, but the same one for the same arguments."""
        texts = []
        for argument in arguments:
            words = [token if isinstance(token, str) else repr(token) for token, _ in argument]
            texts.append(" ".join(words))
        return MacroNode(name, ((self._logic.true, Opaque(f"{name}({', '.join(texts)})")),))

    def _replace(self, definition: Definition, arguments: list[list[_Item]], hidden: _Hidden) -> list[_Item]:
        bound = _bind(definition.parameters, arguments) if definition.parameters is not None else {}
        result: list[_Item] = []
        body = ("", *definition.body, "")
        left_is_empty = False
        for (before, token), after in zip(pairwise(body), body[2:], strict=False):
            if token == "##":
                continue
            items: list[_Item] = bound.get(token, [(token, hidden)])
            if token in bound and "##" not in (before, after):
                items = self.expand(items)
            items = [(word, hidden | own) for word, own in items]
            if before == "##" and items and result and not left_is_empty and result[-1][0] != ",":
                left, right = result.pop()[0], items[0][0]
                if not isinstance(left, str) or not isinstance(right, str):
                    raise _PastesUnknown
                items[0] = (left + right, hidden)
            left_is_empty = not items and (left_is_empty or before != "##")
            result += items
            self._budget -= len(items)
        return result


def _arguments(waiting: list[_Item]) -> list[list[_Item]]:
    """Takes a call's arguments, and their parentheses, from `waiting`."""
    waiting.pop()
    arguments: list[list[_Item]] = [[]]
    depth = 0
    while waiting:
        item = waiting.pop()
        depth += depth_change(item[0])
        if depth < 0:
            return arguments
        if item[0] == "," and not depth:
            arguments.append([])
        else:
            arguments[-1].append(item)
    raise TooHard("it lacks a `)`")


def _bind(parameters: tuple[str, ...], arguments: list[list[_Item]]) -> dict[str, list[_Item]]:
    if parameters and parameters[-1].endswith("..."):
        fixed = len(parameters) - 1
        rest = [item for argument in arguments[fixed:] for item in [(",", _Hidden()), *argument]][1:]
        parameters = (*parameters[:-1], parameters[-1].rstrip(". ") or "__VA_ARGS__")
        arguments = [*arguments[:fixed], rest]
    if len(arguments) != max(len(parameters), 1):
        raise TooHard("it gives a macro the wrong number of arguments")
    return dict(zip(parameters, arguments, strict=False))
