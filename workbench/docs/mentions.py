"""Find the releases that a text names, and tell which of them are stated as minimums."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate

from workbench.matrix.support import LIBRARIES
from workbench.vendors import MAKER_PATTERN, VENDORS

_TOOLKITS: dict[str, str] = {
    name: vendor for vendor, record in VENDORS.items() for name in (vendor, *record.other_names)
}
NAME_PATTERN = "|".join(_TOOLKITS)
_NAMES = _TOOLKITS | {library: library for library in LIBRARIES}
# Not a package's extra, as in `cupy[ctk]>=13.6`.
_VENDOR = rf"(?<![a-z])(?<![a-z0-9]\[)(?<!non-)(?P<vendor>{'|'.join(_NAMES)})"
# What may stand between a vendor's name and its version. Any other word means another product.
_WORD = (
    r"(?:base|hpc|tool)?kit|base|hpc|sdk|versions?|ver|release|runtime|minimum|min|required|is|of|at least|v"
    r"|as old as|that we support|compiler|/hip"
)
_IMAGE = r"/dev-[a-z]+-[\d.]+(?=:)"
_LINK = r"\]\([^()\s]{0,300}\)|<http[^<>\s]{0,300}>"
_MARK = r""",(?= version)|[ \t_*`'":=@|(\[\]®™-]|\r?\n[ \t]{0,40}(?=[-\w])"""
# Not the head of an arrow.
_ABOVE = r"(?<![-=])(?:>|&gt;)(?!=)|(?:newer|later|greater|higher) than|above"
_LEAD = rf"(?P<lead>(?:{_IMAGE}|{_LINK}|{_WORD}|>=|≥|&gt;=|{_ABOVE}|{_MARK}){{0,24}}+)"
_NUMBER = r"\d{1,4}(?:\.\d{1,6}){0,3}+(?!\d|\.\d|x\b| ?(?:%|×|[kmgt]i?b\b|[mµu]?s\b))"
_FIRST = re.compile(rf"{_VENDOR}{_LEAD}(?P<version>{_NUMBER})", re.IGNORECASE)
_SEPARATOR = r"""[ '"`*]{0,3}(?:,? ?(?:and|or)\b|to\b|through\b|[,/–-]|\r?\n[ \t]{0,40}- )[ '"`*]{0,3}"""
_NEXT = re.compile(rf"{_SEPARATOR}(?P<version>(?=\d+\.\d){_NUMBER})", re.IGNORECASE)
_PACKAGED = {
    vendor: re.compile(rf"(?<![a-z])(?:{record.packaged_spelling})(?![\da-z]|\.\d)")
    for vendor, record in VENDORS.items()
    if record.packaged_spelling
}

_OR_LATER = re.compile(
    r"""[*`'"]{0,2}(?:\.x)?(?:\+(?![a-z])|,?\s\(?(?:or|and)\s+(?:an?\s+|any\s+)?(?:later|newer|higher|above|greater|up)\b"""
    r"|\s\(?(?:minimum|at least|onwards?)\b|\sis the (?:minimum|oldest)\b)",
    re.IGNORECASE,
)
_FLOOR_IN_LEAD = re.compile(r">=|≥|&gt;=|min|at least|as old as", re.IGNORECASE)
_ABOVE_IN_LEAD = re.compile(rf"(?:{_ABOVE})[ `*v]*$", re.IGNORECASE)
_FLOOR_BEFORE = re.compile(
    r"\b(?:at least|minimum|minimal|oldest)\b(?:\W{1,4}[a-z]+){0,4}\W{0,4}$", re.IGNORECASE
)
_NEED_BEFORE = re.compile(rf"\b(?:requires?|needs?)\W{{1,4}}(?:(?:{MAKER_PATTERN}) )?$", re.IGNORECASE)
_NEED_AFTER = re.compile(r" is (?:required|needed)\W*$", re.IGNORECASE)
_SUPPORTS_BEFORE = re.compile(
    r"(?<!not )(?<!longer )(?<!previously )(?<!formerly )\b(?:support(?:s|ed)|can be (?:built|compiled))"
    r"(?: (?:versions?|releases?|toolkits?|on|with|from))?(?: (?:are|is))?"
    rf"\W{{1,6}}(?:(?:{MAKER_PATTERN}) )?$",
    re.IGNORECASE,
)
_RANGE_AFTER = re.compile(
    rf"[*`]{{0,2}}(?: (?:to|through) | ?(?:--?|[–—]|&[nm]dash;) ?(?=\D*\d+\.[\dx]))"
    rf"[*`]{{0,2}}(?:(?:{NAME_PATTERN}) )?v?\d",
    re.IGNORECASE,
)
_HARD_SPACE = re.compile(r"&(?:nbsp|thinsp|ensp|#160|#xa0);|\{nbsp\}|[\xa0\u2009\u202f]", re.IGNORECASE)
# "On CUDA 12.0+, it uses SpSM" sets a condition. "It runs on CUDA 12.0+" makes a promise.
_CONDITION_BEFORE = re.compile(
    r"(?:^\W*(?:on|for|with)|\b(?:if|when|since|only(?! supports| requires| needs))\b(?:\s+\w+){0,3})\s+$",
    re.IGNORECASE,
)
# As in numba-cuda, which has versions of its own.
_PACKAGE_BEFORE = re.compile(rf"\b(?!(?:{MAKER_PATTERN}|min|minimum|required)-)[a-z0-9]+-$", re.IGNORECASE)
_UPPER_BOUND_AFTER = re.compile(r"\W{0,3}(?:and )?<")
_SENTENCE_END = re.compile(r"[.!?;]\s|\n\s*\n|\n[-=~^*]{3,}\r?\n|\n\s*(?:[-*+]|\d+\.)|(?m:^#.*\n)")
_CONTEXT = 200


@dataclass(frozen=True)
class Mention:
    vendor: str
    """Or a library, as `[support]` names it."""
    numbers: tuple[int, ...]
    position: int
    length: int
    """These two are of the version."""
    is_minimum: bool = False
    is_required: bool = False
    """As in "needs CUDA 11.0", which promises no other release."""
    is_exclusive: bool = False
    """As in "CUDA > 11.0". Some mean the release after it, and some that release itself."""
    stands_alone: bool = False
    """No list, range or `.x` goes with the number, so another one can take its place."""
    before: str = ""
    after: str = ""
    """These two are the rest of its sentence."""

    @property
    def version(self) -> str:
        return ".".join(map(str, self.numbers))


def mentions(text: str) -> Iterator[Mention]:
    """A hard space reads as a plain one, however it is written. Positions are those in `text`."""
    spaces = list(_HARD_SPACE.finditer(text))
    shrunk = [0, *accumulate(len(space[0]) - 1 for space in spaces)]
    plain_starts = [space.start() - shrunk[number] for number, space in enumerate(spaces)]
    for mention in _plain_mentions(_HARD_SPACE.sub(" ", text)):
        yield replace(
            mention, position=mention.position + shrunk[bisect_left(plain_starts, mention.position)]
        )


def _plain_mentions(text: str) -> Iterator[Mention]:
    for match in _FIRST.finditer(text):
        # A line that ends in "CUDA" does not own the number of the list item below it.
        if "\n" not in match["lead"] or "." in match["version"]:
            yield from _listed(text, match)
    for vendor, spelling in _PACKAGED.items():
        for match in spelling.finditer(text):
            numbers = tuple(int(part) for part in match.groups() if part)
            yield Mention(vendor, numbers, match.start(), len(match[0]))


def _listed(text: str, match: re.Match[str]) -> Iterator[Mention]:
    vendor, first = _NAMES[match["vendor"].lower()], dotted(match["version"])
    before = _sentence_so_far(text[max(match.start() - _CONTEXT, 0) : match.start()])
    later = _OR_LATER.match(text, match.end())
    end = (later or match).end()
    after = re.split(r"[.!?;]\s|\n", text[end : end + _CONTEXT])[0]
    exclusive = bool(_ABOVE_IN_LEAD.search(match["lead"])) and not text.endswith(
        ("<", "</"), 0, match.start()
    )
    minimum = bool(later or exclusive or _FLOOR_IN_LEAD.search(match["lead"]) or _FLOOR_BEFORE.search(before))
    minimum = minimum or bool(_SUPPORTS_BEFORE.search(before) and _RANGE_AFTER.match(after))
    minimum = minimum and not _CONDITION_BEFORE.search(before) and not _PACKAGE_BEFORE.search(before)
    required = bool(_NEED_BEFORE.search(before) or _NEED_AFTER.match(after))
    end = match.end()
    goes_on = _NEXT.match(text, end) or _RANGE_AFTER.match(after) or _UPPER_BOUND_AFTER.match(after)
    yield Mention(
        vendor,
        first,
        match.start("version"),
        len(match["version"]),
        is_minimum=minimum,
        is_required=required,
        is_exclusive=exclusive,
        stands_alone=not (goes_on or exclusive or text.startswith(".x", end)),
        before=before,
        after=after,
    )
    # A far smaller number belongs to something else, such as cuDNN in "CUDA 11.2/8.1".
    while (item := _NEXT.match(text, end)) and dotted(item["version"])[0] >= first[0] - 1:
        yield Mention(vendor, dotted(item["version"]), item.start("version"), len(item["version"]))
        end = item.end()


def _sentence_so_far(text: str) -> str:
    """In a table, the whole row: its first column is the subject."""
    line = text.rpartition("\n")[2]
    return line if "|" in line else _SENTENCE_END.split(text)[-1]


def dotted(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))
