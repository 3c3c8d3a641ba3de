"""The macros that only a removed branch used, and the switches that now have one value."""

import re
from collections.abc import Iterator

from workbench.branches.findings import Chore, Edit, Pruning, apply_edits
from workbench.branches.source import Directive, ParsedSource, depth_change, may_use
from workbench.branches.tidying.definitions import code_of
from workbench.branches.tidying.usage import Usage, deletion
from workbench.branches.version_macros import NAMES, RESERVED


def unused_macros(usage: Usage) -> Iterator[tuple[str, Pruning]]:
    tree = usage.after.tree
    for name in sorted(set[str]().union(*usage.lost.values()) & tree.definers.keys() - NAMES):
        path, *others = tree.definers[name]
        source = tree.source(path)
        if others or not source or name not in source.macros or not usage.may_edit(path):
            continue
        directives = source.macros[name]
        definitions = [directive for directive in directives if directive.keyword == "define"]
        if not definitions:
            continue
        rest = apply_edits(source.text, [Edit(one.hash, one.stop) for one in directives])
        is_used_here = may_use(rest, name)
        is_settled = len(definitions) == 1 and _was_a_switch(usage, path, definitions[0])
        if is_used_here and not is_settled:
            continue
        is_used_elsewhere = bool(set(usage.users(name)) - {path})
        if is_used_elsewhere and not is_settled:
            continue
        edits = [deletion(path, source.text, one.hash, one.stop) for one in directives]
        if is_used_here:
            edits += _inlined(source, definitions[0]) or [None]
        # A macro that the project never used is there for somebody else's header.
        if (
            all(edits)
            and not is_used_elsewhere
            and _was_used(usage, name)
            and not _is_exposed(usage, path, name)
        ):
            yield path, Pruning([edit for edit in edits if edit])
            continue
        what = f"only removed code used {name}; remove it, unless something outside the project does"
        if is_settled:
            what = f"{name} has one value now; remove it if nothing needs the name, here or downstream"
        yield path, Pruning(chores=[Chore(path, definitions[0].line, what)])


def _was_a_switch(usage: Usage, path: str, definition: Directive) -> bool:
    """Whether a conditional that chose its value, of one token at most, is gone."""
    if path not in usage.changed or definition.definition.parameters is not None:
        return False
    earlier = usage.changed[path][0].macros.get(definition.name, ())
    depths = [len(one.enclosing()) for one in earlier if one.argument == definition.argument]
    return len(definition.definition.body) < 2 and min(depths, default=0) > len(definition.enclosing())


def _was_used(usage: Usage, name: str) -> bool:
    for old, _ in usage.changed.values():
        own = [Edit(directive.hash, directive.stop) for directive in old.macros.get(name, ())]
        if may_use(apply_edits(old.text, own), name):
            return True
    return False


def _is_exposed(usage: Usage, path: str, name: str) -> bool:
    """Whether a build option, a user of the library or a header outside the tree may know the name."""
    project = usage.after
    stem = name.partition("_")[2] if name.count("_") > 1 else name
    if RESERVED.match(name) or stem in project.tree.build_text or project.scripts.may_be_installed(path):
        return True
    if usage.may_be_pasted(name, path):
        return True
    if project.includes.is_unit(path):
        return not project.includes.is_private(path, name)
    if usage.is_named_in_another_language(name):
        return True
    # EIGEN_HAS_X may be meant for <Eigen/Core>.
    library = name.partition("_")[0].lower()
    spellings = (spelled for spelled in project.includes.spellings if library in spelled.lower())
    return any(not project.includes.resolve(path, spelled).files for spelled in spellings)


def _inlined(source: ParsedSource, definition: Directive) -> list[Edit | None]:
    """Puts a word like `constexpr`, or nothing, in its uses. A number is better left with its name."""
    name, value = definition.name, "".join(definition.definition.body)
    others = [one for one in source.directives if name in one.names and one not in source.macros[name]]
    is_a_word = not value or (value.isidentifier() and value not in ("true", "false", name))
    if others or not is_a_word or any(arm not in source.include_guards for arm in definition.enclosing()):
        return []
    code = code_of(source)
    end = min((one.hash for one in source.macros[name] if one.hash > definition.hash), default=len(code))
    edits: list[Edit | None] = []
    for use in re.finditer(rf"\b{name}\b", code):
        # In a macro's argument, the name may be pasted or made a string.
        is_an_argument = sum(map(depth_change, re.findall(r"[()]", code[: use.start()]))) > 0
        if is_an_argument or not definition.hash < use.start() < end:
            return []
        # With nothing in its place, the tokens on either side must not become one.
        if not value and not source.text[use.start() - 1].isspace():
            return []
        spaces = re.compile(" *").match(source.text, use.end())
        edits.append(Edit(use.start(), use.end() if value or not spaces else spaces.end(), value))
    uses = [Edit(one.hash, one.stop) for one in source.macros[name]] + [edit for edit in edits if edit]
    return [] if may_use(apply_edits(source.text, uses), name) else edits
