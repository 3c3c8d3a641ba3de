"""Where in a page a position lies: in which lines, blocks and sections. Each look-up is a bisection."""

import re
from bisect import bisect_right
from collections.abc import Iterable

_HEADING = re.compile(
    r"^\ufeff?(?P<marks>#{1,6}|={1,6})[ \t]+(?P<marked>\S.*)"
    r"|^(?P<underlined>[^\w\n]{0,9}\w.*)\n(?P<rule>[-=~^\"*#+'])(?P=rule){2,}+[ \t\r]*$",
    re.MULTILINE,
)
# Longer ones are paragraphs that happen to stand above a rule.
_LONGEST_HEADING = 200


class Spans:
    """Parts of a text, in order, that do not overlap."""

    def __init__(self, matches: Iterable[re.Match[str]]) -> None:
        self._spans = [range(*match.span()) for match in matches]

    def __contains__(self, position: int) -> bool:
        index = bisect_right(self._spans, position, key=lambda span: span.start)
        return index > 0 and position in self._spans[index - 1]


class Sections:
    """The headings of Markdown, reStructuredText and AsciiDoc."""

    def __init__(self, text: str, examples: Spans) -> None:
        self._starts: list[int] = []
        self._headings: list[tuple[str, ...]] = []
        rules: list[str] = []
        enclosing: dict[int, str] = {}
        for heading in _HEADING.finditer(text):
            if heading.start() in examples:
                continue
            if heading["marks"]:
                level = len(heading["marks"])
            else:
                # An underline's rank is the order in which its character first appears.
                if heading["rule"] not in rules:
                    rules.append(heading["rule"])
                level = rules.index(heading["rule"]) + 1
            enclosing = {rank: title for rank, title in enclosing.items() if rank < level}
            enclosing[level] = (heading["marked"] or heading["underlined"])[:_LONGEST_HEADING].strip()
            self._starts.append(heading.start())
            self._headings.append(tuple(enclosing.values()))

    @property
    def title(self) -> str:
        return self._headings[0][0] if self._headings else ""

    def headings_at(self, position: int) -> tuple[str, ...]:
        """Those of the sections that hold it, outermost first."""
        index = bisect_right(self._starts, position)
        return self._headings[index - 1] if index else ()
