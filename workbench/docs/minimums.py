"""The minimum releases that a project's docs state, each with its place and its subject."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from workbench.docs.files import Page, read_pages
from workbench.docs.mentions import Mention, mentions
from workbench.docs.subjects import Subject, subject_of, words_in
from workbench.matrix.config import Config


@dataclass(frozen=True)
class StatedMinimum:
    file: str
    line: int
    span: range
    """Of the number, in the file's bytes."""
    mention: Mention
    subject: Subject


def stated_minimums(config: Config, path: Path) -> list[StatedMinimum]:
    """Those in the pages at or under `path`, but for history, fenced code and ignored lines."""
    pages, _ = read_pages(path, config.file.branches.exclude)
    project = project_words(config, pages)
    return [minimum for page in pages for minimum in minimums_in(page, mentions_in(page), project)]


def mentions_in(page: Page) -> list[Mention]:
    """In order. History is not corrected after the fact."""
    found = [
        mention
        for mention in mentions(page.text)
        if mention.position not in page.ignored and not page.is_history_at(mention.position)
    ]
    return sorted(found, key=lambda mention: mention.position)


def minimums_in(page: Page, found: Sequence[Mention], project: set[str]) -> Iterator[StatedMinimum]:
    position = offset = 0
    for mention in found:
        if not (mention.is_minimum or mention.is_required) or mention.position in page.examples:
            continue
        offset += len(page.text[position : mention.position].encode(errors="surrogateescape"))
        position = mention.position
        span = range(offset, offset + mention.length)
        yield StatedMinimum(
            page.name, page.line_at(position), span, mention, subject_of(mention, page, project)
        )


def project_words(config: Config, pages: Sequence[Page]) -> set[str]:
    """What the project calls itself: its folder's name, and the title of its README."""
    titles = (page.sections.title for page in pages if page.is_front_page)
    return words_in(" ".join((config.root.name, *titles)))
