"""The variables of a script or a source file that seem to hold a toolkit's version. It is only a guess."""

import re

_ASSIGNMENT = re.compile(r"\s*(?:[\w:<>]+\s+)*?\(?((?:\w+\s*,\s*)*\w+)\)?\s*[:?]?=(?!=)(.*)")
_MAY_HOLD_A_VERSION = re.compile(r"(?i)ver|major|release|toolkit")
_PARSES_A_VERSION = re.compile(r"(?i)version|release")


def version_variables(lines: list[str], words: str) -> set[str]:
    """`words` is a pattern for the toolkit's names. A variable counts if its value comes from asking that."""
    asks = re.compile(
        rf"(?i:(?:{words})[\w.]*version|version\.(?:{words})|(?:{words}).*(?:--version|[\s'\"]-V\b))"
    )
    fills = re.compile(rf"(?i:(?:{words})\w*version)\s*\([^&()]*&\s*(\w+)")
    names_the_toolkit = re.compile(f"(?i){words}")
    derived: set[str] = set()
    found: set[str] = set()
    for line in lines:
        is_named = bool(names_the_toolkit.search(line))
        if is_named and (filled := fills.search(line)):
            derived.add(filled[1])
            found.add(filled[1])
        elif (is_named or derived) and "=" in line and (assignment := _ASSIGNMENT.match(line)):
            names, value = re.findall(r"\w+", assignment[1]), assignment[2]
            if re.search(r"[<>]|[=!]=", value.replace("->", "")):
                continue
            if (is_named and asks.search(value)) or not derived.isdisjoint(
                re.findall(r"(?<![\w.])\w+", value)
            ):
                derived.update(names)
                is_a_version = len(names) == 1 and _PARSES_A_VERSION.search(value)
                found.update(name for name in names if is_a_version or _MAY_HOLD_A_VERSION.search(name))
    return found
