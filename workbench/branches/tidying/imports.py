"""The includes and imports that only a removed branch seemed to need. They may do more, so they stay."""

import posixpath
import re
from collections.abc import Iterator

from workbench.branches.findings import Chore
from workbench.branches.includes import spelling
from workbench.branches.scripts.outline import outline_python, statements_in
from workbench.branches.scripts.python_names import newly_unused
from workbench.branches.source import Unbalanced
from workbench.branches.tidying.definitions import code_of, declarations
from workbench.branches.tidying.usage import Usage, names_in


def unused_includes(usage: Usage, path: str) -> Iterator[Chore]:
    old, new = usage.changed[path]
    before, after = (
        set(names_in(code_of(source))).union(*(one.names for one in source.directives if not one.is_include))
        for source in (old, new)
    )
    for include in new.includes:
        offered = _offered(usage, path, spelling(include), before)
        if offered and offered.isdisjoint(after):
            what = f"only removed code seems to have needed {include.argument}"
            yield Chore(path, include.line, what)


def _offered(usage: Usage, path: str, spelled: str, names: set[str]) -> set[str]:
    """Those of the names that a header declares; for one outside the tree, those that begin like it."""
    tree = usage.after.tree
    stem = posixpath.basename(spelled[1:]).partition(".")[0].lower().removesuffix("_v2")
    offered = {name for name in names if len(stem) > 2 and name.lower().startswith(stem)}
    for file in usage.after.includes.resolve(path, spelled).files:
        if source := tree.source(file):
            types = re.findall(r"\b(?:struct|class|enum|using)\s+(\w+)", source.text)
            offered |= names & {*source.macros, *types, *(declared.name for declared in declarations(source))}
    return offered


def unused_in_python(path: str, before: str, after: str) -> Iterator[Chore]:
    try:
        statements = statements_in(outline_python(after))
    except Unbalanced:
        return
    for statement, name in newly_unused(statements, before, after):
        yield Chore(path, statement.line, f"only removed code in this file used {name}")
