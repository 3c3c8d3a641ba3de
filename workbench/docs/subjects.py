"""Of what a minimum is said: of the project, or of a feature, a part or a past release of it."""

import re
from typing import Literal

from workbench.docs.files import Page
from workbench.docs.mentions import NAME_PATTERN, Mention
from workbench.vendors import MAKER_PATTERN

Subject = Literal["project", "likely", "other"]
"""`likely` is the project or something that needs more than it, so only a number below the floor is wrong."""

# The words that can surround the project's own minimum. Any other one names a feature, which has its own.
_PLAIN = re.compile(
    r"requires?|required|requirements?|prerequisites?|dependenc(y|ies)|depends?|needs?|needed|supports?"
    r"|supported|minim(um|al)|oldest|at|least|versions?|of|is|are|an?|the|this|it|we|you|your|will|must"
    r"|ha(ve|s)|install(ed|ing|ation)?|building|builds?|built|compil(e|ed|ing|ation)|works?|runs?|running"
    r"|with|on|to|for|from|in|and|or|now|current(ly)?|also|note|that|please|make|sure|ensure|can|be|use|using"
    r"|project|library|package|sources?|code|gpus?|backends?|modules?|toolkits?|sdk|software|systems?|following"
    r"|additional|only|getting|started|quick|start|quickstart|setup|guide|overview|introduction|platforms?"
    rf"|hip|sycl|dpc|dpcpp|linux|important|compatibility|{MAKER_PATTERN}|{NAME_PATTERN}"
)
_VERB = re.compile(
    r"\b(?:requires?|needs?|supports|depends|requirements|prerequisites|can be (?:built|compiled))\b",
    re.IGNORECASE,
)
# "for Blackwell", ": adds sm_100", or a noun that the version only qualifies, as in "12.2+ compilers waive".
_QUALIFIER = re.compile(
    r"(?:\b(?:for|if|when|only|enables?|to)\b|^[*_`]*:"
    r"|^ (?!is|are|and|or|with|must|toolkit|installed|through|release|version)(?=[a-z]))"
    r"([^,;)|]*)",
    re.IGNORECASE,
)
_OF_THE_PAST = re.compile(
    r"(?i)\b(was|were|used to|previous(ly)?|formerly|originally|until|no longer|dropped|(older|earlier) "
    r"(releases|versions))\b|(?<!minimum)(?<!minimal)(?<=\w) (required|needed) $"
)
_LISTS_NEEDS = re.compile(r"(?i)\b(requirements?|prerequisites?|dependencies|requires?|needs?)\b")
_LIST_ITEM = re.compile(r"\s*([-*+]|\d+\.)\s|\s+\S|\s*$")
_LINK_TARGET = re.compile(r"\]\([^()\s]*\)|<[^<>\s]*>|https?://\S+")
_LOOK_BACK = 1500


def subject_of(mention: Mention, page: Page, project: set[str]) -> Subject:
    """`project` holds the words of the project's name."""
    if not page.is_prose:
        return "other" if _is_in_a_comment(mention, page) else "likely"
    if _OF_THE_PAST.search(mention.before):
        return "other"
    if any(not _is_plain(words, project) for words in _QUALIFIER.findall(mention.after)):
        return "other"
    # In "Needs Python 3.11, CMake and CUDA 12.0 or later", the subject is what comes before the verb.
    subject, *rest = _VERB.split(mention.before, maxsplit=1)
    # "Sparrow 1.0 needs CUDA 9.0" is history.
    is_plain = _is_plain(subject, project) and not (rest and re.search(r"\d\.\d", subject))
    if is_plain and any(not _PLAIN.fullmatch(word) for word in words_in(subject)):
        return "project" if rest and not page.is_of_a_part else "likely"
    if page.is_of_a_part or (rest and not is_plain):
        return "other"
    headings = page.sections.headings_at(mention.position)
    return _by_its_place(page, [*headings, _introduction(page.text, mention.position)], is_plain, project)


def _by_its_place(page: Page, topics: list[str], is_plain: bool, project: set[str]) -> Subject:
    """A sentence that names no subject is about what its headings and the head of its list name."""
    *headings, introduction = topics
    if _LISTS_NEEDS.search(introduction) and not _is_plain(_VERB.split(introduction)[0], project):
        return "other"
    is_general = all(_is_plain(topic, project) for topic in topics)
    if is_plain and is_general and (headings or page.is_general):
        return "project"
    is_among_needs = any(map(_LISTS_NEEDS.search, topics[-2:]))
    if (is_plain and page.is_general) or (is_among_needs and (is_general or page.is_general)):
        return "likely"
    # Under "Supported CUDA versions", whatever the page is.
    nearest = headings[-1] if headings else ""
    return (
        "likely" if is_plain and "supported" in words_in(nearest) and _is_plain(nearest, project) else "other"
    )


def _introduction(text: str, position: int) -> str:
    """The line that leads into the list here, like "FP8 has these requirements:"."""
    for line in reversed(text[max(position - _LOOK_BACK, 0) : position].split("\n")[:-1]):
        if not _LIST_ITEM.match(line):
            return line if line.rstrip("*_ \r").endswith(":") else ""
    return ""


def _is_in_a_comment(mention: Mention, page: Page) -> bool:
    line = page.text[max(mention.position - _LOOK_BACK, 0) : mention.position].rpartition("\n")[2]
    return re.search(r"(^|\s)(#|//)", line) is not None


def _is_plain(text: str, project: set[str]) -> bool:
    return all(map(_PLAIN.fullmatch, words_in(text) - project))


def words_in(text: str) -> set[str]:
    return set(re.findall(r"(?<![a-z0-9])[a-z][a-z0-9]*", _LINK_TARGET.sub("", text).lower()))
