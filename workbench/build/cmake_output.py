"""Read CMake's errors and warnings, which are paragraphs under a heading."""

import re
from collections.abc import Sequence

from workbench.build.messages import PrintedPlace, ToolMessage

_HEADING = re.compile(
    r"CMake (?P<kind>Error|Warning|Deprecation Warning|Deprecation Error)(?: \(\w+\))?"
    r"(?: (?:at|in) (?P<path>[^:]+)(?::(?P<line>\d{1,9}))?(?: \(\w+\))?)?:(?P<text>.*)"
)
_CALL = re.compile(r"(?P<path>[^:]+):(?P<line>\d{1,9}) \(\w+\)$")
_CALL_STACK = "Call Stack (most recent call first):"
# CMake quotes the whole log of a compiler that it could not use.
_QUOTED_ERROR = re.compile(r"\b(?:error|fatal) *(?:#[\w-]+)?:|undefined reference|cannot find", re.IGNORECASE)
_GENERAL_ADVICE = re.compile(r"\s*Possible reasons include:.*|\s*Run \"cmake --help-policy.*")
_USER = re.compile(r"linked by target|used as include directory")
_MESSAGE_CHARACTERS = 300


def read_cmake_message(lines: Sequence[str], start: int) -> tuple[ToolMessage, int] | None:
    """The message whose heading is at `start`, and the index of the line after it."""
    heading = _HEADING.match(lines[start].strip())
    if not heading:
        return None
    if heading["text"].endswith("they are set to NOTFOUND."):
        return _unset_variables(lines, start + 2)
    margin = _indent(lines[start])
    body, end = _indented(lines, start + 1, margin)
    text, notes = _summarise(_paragraphs([heading["text"], *body]))
    if heading["kind"].startswith("Deprecation") and "deprecat" not in text.lower():
        text = f"deprecated: {text}"
    message = ToolMessage(text, heading["kind"].endswith("Error"), notes=notes, is_from_configuration=True)
    if heading["path"]:
        message.place = PrintedPlace(heading["path"], int(heading["line"]) if heading["line"] else None)
    if end < len(lines) and lines[end].strip() == _CALL_STACK:
        stack, end = _indented(lines, end + 1, margin)
        for entry in stack:
            if call := _CALL.match(entry.strip()):
                message.callers.append(PrintedPlace(call["path"], int(call["line"])))
    return message, end


def _indented(lines: Sequence[str], start: int, margin: int) -> tuple[Sequence[str], int]:
    end = start
    while end < len(lines):
        line = lines[end].strip()
        if line and (_indent(lines[end]) <= margin or line.startswith(("CMake Error", "CMake Warning"))):
            break
        end += 1
    return lines[start:end], end


def _paragraphs(lines: Sequence[str]) -> list[str]:
    """CMake wraps prose. An error that it quotes is a paragraph of its own."""
    paragraphs: list[list[str]] = [[]]
    for line in lines:
        if _QUOTED_ERROR.search(line) and line.startswith("   "):
            paragraphs += [line.split(), []]
        elif line.strip():
            paragraphs[-1] += line.split()
        elif paragraphs[-1]:
            paragraphs.append([])
    return [" ".join(words) for words in paragraphs if words]


def _summarise(paragraphs: list[str]) -> tuple[str, list[str]]:
    """The first sentence or so, and the rest as notes."""
    kept = []
    for paragraph in paragraphs:
        kept.append(_GENERAL_ADVICE.sub("", paragraph))
        if kept[-1] != paragraph:
            break
    text, used = "", 0
    while used < len(kept) and _goes_on(text, kept[used]):
        text = f"{text} {kept[used]}".strip()
        used += 1
    rest = [paragraph for paragraph in kept[used:] if paragraph]
    quoted_errors = [paragraph for paragraph in rest if _QUOTED_ERROR.search(paragraph)]
    return text or "CMake gave no reason", quoted_errors or rest


def _goes_on(text: str, paragraph: str) -> bool:
    """CMake sets a name apart in the middle of a sentence."""
    if not text or text.endswith(":"):
        return len(text) < _MESSAGE_CHARACTERS
    return paragraph[:1].islower() and not text.endswith((".", "!")) and len(text) < _MESSAGE_CHARACTERS


def _unset_variables(lines: Sequence[str], start: int) -> tuple[ToolMessage, int]:
    """This one message is not indented. Each variable is followed by the targets that use it."""
    names, users = [], []
    end = start
    while end + 1 < len(lines) and _USER.match(lines[end + 1].strip()):
        names.append(lines[end].strip().removesuffix(" (ADVANCED)"))
        end += 1
        while end < len(lines) and _USER.match(lines[end].strip()):
            users.append(lines[end].strip())
            end += 1
    text = f"Set to NOTFOUND but used: {', '.join(names)}"
    return ToolMessage(text, is_error=True, notes=users, is_from_configuration=True), end


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
