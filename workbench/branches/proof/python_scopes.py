"""An assignment makes a name local to its whole function, even from a branch that is never taken."""

import builtins
import symtable
import warnings
from collections.abc import Iterator, Sequence

from workbench.branches.proof.change import BASE, HEAD, LineDifference

_Use = tuple[tuple[str, ...], str]
"""The functions and classes around a name, and the name."""


def rebound_names(texts: Sequence[str]) -> Iterator[LineDifference]:
    """Names that meant a function's own variable, and now mean the module's. Also a new syntax error."""
    base, head = map(_module, texts)
    if base is None:
        return
    if head is None:
        yield LineDifference(HEAD, 1, "changed", "the file is no longer valid Python")
        return
    defined = {symbol.get_name() for symbol in head.get_symbols() if symbol.is_local()} | set(dir(builtins))
    now_global = {use for use, symbol, _ in _uses(head) if symbol.is_global() and use[1] in defined}
    were_global = {use for use, symbol, _ in _uses(base) if symbol.is_global()}
    for use, _, line in _uses(base):
        if use in now_global and use not in were_global:
            why = f"`{use[1]}` was local to `{use[0][-1]}`, and now means the global one"
            yield LineDifference(BASE, line, "unjudged", why)


def _module(text: str) -> symtable.SymbolTable | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return symtable.symtable(text.encode("latin-1"), "module", "exec")  # type: ignore[arg-type]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _uses(
    table: symtable.SymbolTable, path: tuple[str, ...] = ()
) -> Iterator[tuple[_Use, symtable.Symbol, int]]:
    """With the first line of the function."""
    for child in table.get_children():
        inner = (*path, child.get_name())
        for symbol in child.get_symbols():
            yield (inner, symbol.get_name()), symbol, child.get_lineno()
        yield from _uses(child, inner)
