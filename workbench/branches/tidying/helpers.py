"""The functions and constants that only a removed branch used."""

import re
from collections.abc import Iterator

from workbench.branches.argument_lookup import is_open_to_lookup
from workbench.branches.findings import Chore, Edit, Pruning, apply_edits
from workbench.branches.includes import spelling
from workbench.branches.source import ParsedSource, may_use
from workbench.branches.tidying.definitions import Declared, code_of, declarations
from workbench.branches.tidying.usage import Usage, deletion, line_at, names_in

_NO_TYPE = r"(?!(?:return|else|case|goto|delete|throw|new|sizeof|namespace|using|struct|class|typename)\b)"


def unused_helpers(usage: Usage, path: str) -> Iterator[tuple[str, Pruning]]:
    """For one changed file: what to remove or to list, in it and in the headers that it includes."""
    project, lost = usage.after, usage.lost[path]
    visible = project.includes.reached_from([path])
    still_used = names_in(usage.changed[path][1].text)
    for file in sorted(visible):
        names = lost if file == path else {name for name in lost if not still_used[name]}
        text = project.tree.text(file)
        source = project.tree.source(file) if any(name in text for name in names) else None
        if not source or not usage.may_edit(file):
            continue
        by_name: dict[str, list[Declared]] = {}
        for declared in declarations(source):
            if declared.name in names:
                by_name.setdefault(declared.name, []).append(declared)
        for name, found in by_name.items():
            rest = apply_edits(text, [Edit(declared.start, declared.end) for declared in found])
            if may_use(rest, name):
                continue
            is_local = file == path and project.includes.is_unit(path) and all(one.is_local for one in found)
            if set(usage.users(name, visible if is_local else None)) - {file}:
                continue
            is_local = is_local and not usage.may_be_pasted(name, path)
            parameters = " ".join(one.head.partition("(")[2] for one in found)
            is_local = is_local and not is_open_to_lookup(project, path, parameters)
            edits = [_removal(usage, file, source, declared) for declared in found] if is_local else [None]
            if all(edits):
                yield file, Pruning([edit for edit in edits if edit])
            else:
                what = f"only removed code used {name}; remove it, unless something outside the project does"
                yield file, Pruning(chores=[Chore(file, line_at(text, found[0].start), what)])


def _removal(usage: Usage, path: str, source: ParsedSource, declared: Declared) -> Edit | None:
    span = range(declared.start, declared.end)
    for directive in source.directives:
        if directive.hash in span:
            is_whole = directive.chain and all(part.hash in span for part in directive.chain)
            if not is_whole and not directive.argument.startswith("unroll"):
                return None
        # A header that we cannot read may call what was declared before it.
        is_a_later_include = directive.is_include and directive.hash > declared.start
        if is_a_later_include and not usage.after.includes.resolve(path, spelling(directive)).files:
            return None
    return deletion(path, source.text, declared.start, declared.end)


def unused_variables(usage: Usage, path: str) -> Iterator[Chore]:
    """They stay: an initialiser may have an effect, and a parameter belongs to an interface."""
    old, new = usage.changed[path]
    old_code, new_code = code_of(old), code_of(new)
    old_bodies = {declared.head: old_code[declared.start : declared.end] for declared in declarations(old)}
    for declared in declarations(new):
        body = new_code[declared.start : declared.end]
        if old_bodies.get(declared.head, body) == body:
            continue
        before, after = names_in(old_bodies[declared.head]), names_in(body)
        for name in (name for name in usage.lost[path] if after[name] == 1 < before[name]):
            if found := re.search(
                rf"\b{_NO_TYPE}\w+>?(?:\s+[*&]*|[*&]+\s+)({re.escape(name)})\s*[=;\[]", body
            ):
                line = line_at(new.text, declared.start + found.start(1))
                yield Chore(path, line, f"only removed code used the variable {name}")
