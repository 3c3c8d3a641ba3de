"""Macros that a file tests, but that the change has nothing to do with.

How such a macro comes to be defined may take dozens of other macros. If it is settled before its first test,
it can be one unknown of its own. That allows more behaviours than any build has, never fewer.
"""

import re
from collections import Counter
from collections.abc import Sequence

from workbench.branches.includes import spelling
from workbench.branches.project import SourceProject
from workbench.branches.proof.condition_tokens import macros_in, split_calls, value_uses
from workbench.branches.source import Directive, ParsedSource
from workbench.branches.version_macros import NAMES

_UNKNOWN = "WORKBENCH_BYSTANDER_"
_ARITHMETIC = re.compile(r"(?!.*\b(and|or|not|defined)\b)[-+*/%()\w\s@]*", re.DOTALL)


def without_bystanders(
    path: str, projects: Sequence[SourceProject], sources: Sequence[ParsedSource]
) -> tuple[str, str] | None:
    """Both texts, with another name for each of them in the conditions. None if there are none."""
    (old, old_values), (new, new_values) = map(_uses, sources)
    head = projects[-1]
    explained = {*NAMES, *head.definitions, *head.facts.options}
    names = [
        name
        for name in sorted(old.keys() & head.tree.definers.keys() - explained)
        if old[name] == new[name]
        and not (name in old_values and _is_a_constant(name, head))
        and all(
            _is_settled(name, name in old_values | new_values, path, project, source)
            for project, source in zip(projects, sources, strict=True)
        )
    ]
    if not names:
        return None
    pattern = re.compile(rf"\b(?=(?:{'|'.join(map(re.escape, names))})\b)")
    return _renamed(sources[0], pattern), _renamed(sources[1], pattern)


def _tests(source: ParsedSource) -> list[Directive]:
    return [directive for directive in source.directives if directive.condition]


def _uses(source: ParsedSource) -> tuple[Counter[str], set[str]]:
    """How many conditions name each macro, and whose values they use. A call may paste its arguments."""
    times: Counter[str] = Counter()
    evaluated: set[str] = set()
    in_calls: set[str] = set()
    for test in _tests(source):
        tokens, calls = split_calls(test.condition)
        times.update({name for _, name in macros_in(tokens)})
        evaluated.update(name for name, _ in value_uses(tokens))
        in_calls.update(*calls.values())
    return Counter({name: count for name, count in times.items() if name not in in_calls}), evaluated


def _is_a_constant(name: str, project: SourceProject) -> bool:
    """Such as a threshold with a name, which is cheaper to follow than to guess."""
    sources = filter(None, map(project.tree.source, project.tree.definers[name]))
    definitions = [directive for source in sources for directive in source.macros.get(name, ())]
    return len(definitions) == 1 and definitions[0].names == {name}


def _ingredients(name: str, project: SourceProject) -> set[str] | None:
    """The macros of which its value is computed. None if it may not stay one operand, like `A || B`."""
    found, waiting = {name}, [name]
    while waiting:
        macro = waiting.pop()
        for path in project.tree.definers.get(macro, ()):
            source = project.tree.source(path)
            if source is None:
                return None
            for directive in source.macros.get(macro, ()):
                if not _ARITHMETIC.fullmatch(directive.argument):
                    return None
                waiting += directive.names - found
                found |= directive.names
    return found


def _is_settled(
    name: str, is_evaluated: bool, path: str, project: SourceProject, source: ParsedSource
) -> bool:
    """Whether nothing can change it from its first test on."""
    first = min(test.hash for test in _tests(source) if name in test.names)
    macros = _ingredients(name, project) if is_evaluated else {name}
    if macros is None or macros & source.restored:
        return False
    if any(directive.hash > first for macro in macros for directive in source.macros.get(macro, ())):
        return False
    later = [spelling(include) for include in source.includes if include.hash > first]
    if '"' in later:
        return False
    reached = project.includes.reached_from(
        file for spelled in later for file in project.includes.resolve(path, spelled).files
    )
    computes_an_include = any(project.tree.summaries[file].computes_an_include for file in reached)
    definers = {file for macro in macros for file in project.tree.definers.get(macro, ())}
    return not computes_an_include and reached.isdisjoint(definers)


def _renamed(source: ParsedSource, pattern: re.Pattern[str]) -> str:
    pieces: list[str] = []
    position = 0
    for test in _tests(source):
        pieces += (
            source.text[position : test.hash],
            pattern.sub(_UNKNOWN, source.text[test.hash : test.stop]),
        )
        position = test.stop
    return "".join([*pieces, source.text[position:]])
