"""Take the `-D` of a macro that nothing uses any more out of a CMake command."""

import re
from collections.abc import Callable

from workbench.branches.scripts.outline import cmake_words

_OPTION = re.compile(r'(?:[ \t]+|(?<=[\s("]))-D(\w+)(?:=\d+)?(?=[\s)"])')
_BARE = re.compile(r'(?<=[\s(])("?)(?:-D)?(?P<name>\w+)(?:=\d+)?\1(?=[\s)])')
_DOES_NOTHING = re.compile(
    r"(?i:add_(compile_)?definitions|add_compile_options) \( \)"
    r"|(?i:target_compile_(definitions|options)) \( \S+ PRIVATE \)"
    r'|(?i:list|string) \( APPEND \w+( "")? \)'
    r'|(?i:set) \( (?P<name>\w+) (?P<quote>"?)\$\{(?P=name)\}(?P=quote) \)'
)


def without_flags(code: str, is_gone: Callable[[str], bool]) -> str:
    """Empty if the command is left with nothing to do."""
    # Those definitions reach the project's users, whose code may test them.
    if re.search(r"\b(PUBLIC|INTERFACE\w*|CACHE)\b", code):
        return code
    if re.match(r"(?i)\w+_compile_definitions\s*\(", code):
        left = _BARE.sub(lambda found: "" if is_gone(found["name"]) else found[0], code)
    elif re.match(
        r"(?i)(add_definitions|\w+_compile_options|(set|(list|string))\s*\(\s*(APPEND\s+)?\w*(FLAGS|OPTIONS|DEF))",
        code,
    ):
        left = _OPTION.sub(lambda found: "" if is_gone(found[1]) else found[0], code)
    else:
        return code
    return "" if left != code and _DOES_NOTHING.fullmatch(" ".join(cmake_words(left))) else left
