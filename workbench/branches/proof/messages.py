"""A message that refuses an old release names the minimum, and is raised with it."""

import re

from workbench.docs.mentions import NAME_PATTERN

_TOOLKIT = re.compile(rf"(?i)(?<![a-z])({NAME_PATTERN}|hip|dpc\+\+|icpx|mkl|cudnn|nccl)")
# With a dot, in a macro's encoding, or right after the name. Not in a placeholder such as `{0}` or `%.2f`.
_RELEASE = re.compile(
    rf"(?i)\{{[^{{}}]*\}}|%[\d.]+|(?P<lead>(?:{NAME_PATTERN}|hip)[ >=v]{{1,5}})\d+(?:\.\d+)*"
    r"|(?P<gap>(?<![\w.])v?)(?:\d+(?:\.\d+)+|\d{4,})(?!\w)"
)
_STRING = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'""", re.DOTALL)


def without_releases(message: str) -> str:
    """The same text whichever release it names, if it names a toolkit at all."""
    return _RELEASE.sub(_masked, message) if _TOOLKIT.search(message) else message


def strings_without_releases(code: str) -> str:
    """Likewise for the strings in one call. One that is passed to another call may be more than words."""
    calls = re.findall(r"(\w+)\s*\(", _STRING.sub('""', code))
    if not set(calls[1:]) <= {"format", "str"} or not _TOOLKIT.search(" ".join(_STRING.findall(code))):
        return code
    return _STRING.sub(lambda string: _RELEASE.sub(_masked, string[0]), code)


def _masked(found: re.Match[str]) -> str:
    kept = found["lead"] or found["gap"]
    return found[0] if kept is None else f"{kept}RELEASE"
