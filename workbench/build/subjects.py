"""Find what a message says is missing or deprecated, in the wording of each compiler."""

import re

_QUOTED = "[\"'`](?P<name>[^\"'`]+)[\"']"
_SCOPE = "[\"'](?P<scope>[^\"']+)[\"'](?: [{(]aka [^{}]*?[})])?"
_MISSING_NAME = tuple(
    map(
        re.compile,
        (
            rf"identifier {_QUOTED} is undefined$",
            rf"(?:namespace|class|struct|union|enum) {_SCOPE} has no member (?:class )?{_QUOTED}",
            rf"the global scope has no {_QUOTED}",
            rf"{_QUOTED} (?:was not declared in this scope|has not been declared|undeclared)",
            rf"{_QUOTED} does not name a type",
            rf"{_QUOTED} (?:is not a member of|in namespace) {_SCOPE}",
            rf"{_SCOPE} has no member named {_QUOTED}",
            rf"(?:use of undeclared identifier|unknown type name) {_QUOTED}",
            rf"no (?:member|type|template) named {_QUOTED}(?: in (?:namespace )?{_SCOPE})?",
        ),
    )
)
_MISSING_FILE = tuple(
    map(
        re.compile,
        (
            r"(?P<name>[^\s:]+): No such file or directory$",
            rf"{_QUOTED} file not found",
            rf"cannot open source file {_QUOTED}",
            r"(?:cannot find|unable to find library) (?P<name>-l[^\s:]+)",
            r"Target \"[^\"]+\" links to:? (?:target \")?(?P<name>[\w:.+-]+)",
            r"The link interface of target \"[^\"]+\" contains: (?P<name>[\w:.+-]+)",
            r"Could not find a package configuration file provided by \"(?P<name>[^\"]+)\"",
            r"Set to NOTFOUND but used: (?:CUDA_)?(?P<name>\w+?)(?:_LIBRARY|_INCLUDE_DIR)?\b",
            r"Could NOT find (?P<name>[\w+-]+)",
            r"[Dd]ependency \"(?P<name>[^\"]+)\" not found",
            r"By not providing \"Find(?P<name>[^\"]+)\.cmake\"",
        ),
    )
)
_DEPRECATED = re.compile(rf"(?:[a-z ]+ )?{_QUOTED}[^\"']*? (?:is|was declared|has been) deprecated")
_IS_DEPRECATION = re.compile(r"deprecat|will be removed", re.IGNORECASE)
_INNERMOST_BRACKETS = re.compile(r"<[^<>]*>|\([^()]*\)|\[[^\[\]]*\]")
_DEEPEST_BRACKETS = 12
_NAME = re.compile(r"[A-Za-z_][\w:]*")
# Inline namespaces that carry a library's version, and often the architectures.
_VERSION_NAMESPACE = re.compile(r"\b(?:(?:THRUST|CUB|ROCPRIM|HIPCUB|_V)_\d{6}\w*|__\d+|__cxx11)::")


def without_version_namespaces(text: str) -> str:
    return _VERSION_NAMESPACE.sub("", text)


def is_deprecation(text: str) -> bool:
    return bool(_IS_DEPRECATION.search(text))


def missing_name(text: str) -> str | None:
    """A name that the code uses and nothing declares: `cudaDeviceProp::clockRate`."""
    for pattern in _MISSING_NAME:
        if match := pattern.match(text):
            scope = _qualified_name(match.groupdict().get("scope") or "")
            return f"{scope}::{match['name']}" if scope else match["name"]
    return None


def missing_file(text: str) -> str | None:
    """A header, a library as `-lNAME`, or a target or package of CMake's."""
    for pattern in _MISSING_FILE:
        if match := pattern.match(text):
            return match["name"]
    return None


def deprecated_name(text: str) -> str | None:
    match = _DEPRECATED.match(text)
    return _qualified_name(match["name"]) if match else None


def _qualified_name(declaration: str) -> str | None:
    """`ns::f` from `template<class T> int ns::f(T) const [with T = int]`."""
    if declaration.startswith("using "):
        declaration = declaration.partition(" = ")[0]
    for _ in range(_DEEPEST_BRACKETS):
        declaration, removed = _INNERMOST_BRACKETS.subn("", declaration)
        if not removed:
            break
    names = [name for name in _NAME.findall(declaration) if name not in ("const", "volatile", "noexcept")]
    return names[-1] if names else None
