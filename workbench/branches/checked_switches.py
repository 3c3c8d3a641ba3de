"""Find the checks of a minimum version that go by way of a macro, such as `TOO_OLD`.

The `#error` may be in another file, but it stops working if the guard that defines the macro is pruned.
"""

from itertools import pairwise

from workbench.branches.minimum_checks import C_ASSERTION, c_arm_refuses
from workbench.branches.source import IDENTIFIER, Directive, ParsedSource, without_comments
from workbench.branches.translation_unit import ProjectAnalysis
from workbench.branches.version_macros import NAMES


def sets_a_checked_switch(
    analysis: ProjectAnalysis, path: str, source: ParsedSource, chain: list[Directive]
) -> bool:
    start, stop = chain[0].hash, chain[-1].hash
    for name, directives in source.macros.items():
        is_set_here = any(start < directive.hash < stop for directive in directives)
        if is_set_here and name not in NAMES and _is_checked(analysis, path, name):
            return True
    return False


def _is_checked(analysis: ProjectAnalysis, home: str, switch: str) -> bool:
    """Whether this macro, or one that is derived from it, leads to an `#error` or an assertion."""
    project = analysis.project
    names, waiting = {switch}, [switch]
    while waiting:
        name = waiting.pop()
        for path in project.includes.leading_to([home]) | analysis.mentioning(name):
            source = project.tree.source(path) if name in project.tree.text(path) else None
            if source is None:
                continue
            if _refuses_by(source, name):
                return True
            derived = (_defined_from(source, name) & analysis.derived.names) - names
            names |= derived
            waiting += derived
    return False


def arm_bodies(text: str, chain: list[Directive]) -> list[str]:
    return [without_comments(text[arm.end : following.start]) for arm, following in pairwise(chain)]


def _refuses_by(source: ParsedSource, macro: str) -> bool:
    for chain in source.chains:
        tests_it = chain[0] not in source.include_guards and any(macro in part.names for part in chain)
        if tests_it and any(map(c_arm_refuses, arm_bodies(source.text, chain))):
            return True
    return any(macro in IDENTIFIER.findall(assertion) for assertion in C_ASSERTION.findall(source.text))


def _defined_from(source: ParsedSource, macro: str) -> set[str]:
    """The macros whose definition uses this one, or stands under a condition on it."""
    found = set()
    for name, directives in source.macros.items():
        for directive in directives:
            conditions = [part for arm in directive.enclosing() for part in arm.chain]
            if any(macro in place.names for place in (directive, *conditions)):
                found.add(name)
    return found
