"""Write a document as GitHub's Markdown."""

import re
from collections.abc import Iterable, Iterator

from workbench.reports.document import (
    Block,
    Code,
    Document,
    Heading,
    Link,
    Table,
    Task,
    Text,
    as_text,
    printable,
)

COMMENT_BYTES = 65_000
"""GitHub refuses a comment of over 65,536 characters."""
_CUT = "\n\n*Cut here to fit GitHub's size limit. `--format json` has everything.*\n"
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$#]|^[-+=]|(?<=^\d)[.)]|(?<=^\d\d)[.)]")
_SIGNS = {"good": "✅ ", "bad": "❌ ", "warning": "⚠️ "}


def to_markdown(document: Document, limit: int = COMMENT_BYTES) -> str:
    """At most `limit` bytes. The end is what gets cut, so a document should begin with its verdict."""
    kept: list[str] = []
    room = limit - len(_CUT.encode())
    for piece in (piece for block in document for piece in _pieces(block)):
        room -= len(piece.encode())
        if room < 0:
            return ("".join(kept) + _CUT).lstrip()
        kept.append(piece)
    return "".join(kept).lstrip() + "\n"


def _pieces(block: Block) -> Iterator[str]:
    """The output is well formed after any piece."""
    match block:
        case Heading(text):
            yield f"\n\n### {_escape(text)}"
        case Task(text):
            yield f"\n- [ ] {_with_code(text)}"
        case Text():
            yield f"\n\n{_entry(block)}"
        case Code(text):
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
            yield f"\n\n{fence}\n{printable(text).rstrip()}\n{fence}"
        case Link(text):
            yield f"\n\n<{text}>" if block.is_safe else f"\n\n{_escape(text)}"
        case Table(headers, rows):
            yield f"\n{_row(headers)}\n|{'---|' * len(headers)}"
            yield from map(_row, rows)


def _row(entries: Iterable[str | Text]) -> str:
    return f"\n| {' | '.join(_entry(as_text(entry)) for entry in entries)} |"


def _entry(entry: Text) -> str:
    return _SIGNS.get(entry.tone, "") + _escape(entry.text)


def _with_code(text: str) -> str:
    """Code holds no backtick and no line end, so nothing in it can get out of its span."""
    pieces = re.split("(`[^`]+`)", " ".join(printable(text).split()))
    words = (piece if index % 2 else _escape(piece) for index, piece in enumerate(pieces))
    return " ".join(filter(None, words))


def _escape(text: str) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", printable(text).strip())
    # A backslash does not stop GitHub from notifying an @name; an empty comment does.
    return escaped.replace("@", "@<!---->").replace("\n", "<br>")
