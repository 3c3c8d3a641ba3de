"""`docs check`: releases that never existed, minimums that disagree with [support], and stale tables."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

import msgspec
from packaging.specifiers import SpecifierSet

from workbench.catalog import Release
from workbench.docs.files import Page, read_pages
from workbench.docs.mentions import Mention, dotted
from workbench.docs.minimums import StatedMinimum, mentions_in, minimums_in, project_words
from workbench.docs.table import TITLES, stale_tables
from workbench.errors import Exit
from workbench.matrix.config import Config
from workbench.matrix.support import LIBRARIES, Support
from workbench.vendors import VENDORS

Kind = Literal["never-released", "wrong-minimum", "stale-table"]
_RECENT_RELEASES = 3


class DocsProblem(msgspec.Struct, frozen=True):
    file: str
    line: int
    kind: Kind
    why: str


class UnjudgedMinimum(msgspec.Struct, frozen=True):
    """A page gives the project's minimum for a platform of which [support] says nothing."""

    file: str
    line: int
    why: str


class DocsFindings(msgspec.Struct, frozen=True):
    files: int
    problems: tuple[DocsProblem, ...]
    unread: dict[str, str]
    unjudged: tuple[UnjudgedMinimum, ...] = ()

    @property
    def exit_code(self) -> Exit:
        if self.problems:
            return Exit.BAD
        return Exit.NO_VERDICT if self.unread or self.unjudged else Exit.OK


def check_docs(config: Config, path: Path, exclude: Sequence[str] = ()) -> DocsFindings:
    pages, unread = read_pages(path, (*exclude, *config.file.branches.exclude))
    project = project_words(config, pages)
    releases: dict[str, list[Release]] = {vendor: config.catalog.releases(vendor) for vendor in VENDORS}
    problems: list[DocsProblem] = []
    unjudged: list[UnjudgedMinimum] = []
    for page in pages:
        statements = list(_doubtful_statements(page, config, releases, project))
        unjudged += dict.fromkeys(one for one in statements if isinstance(one, UnjudgedMinimum))
        found = [one for one in statements if isinstance(one, DocsProblem)]
        why = "the support table does not match the config; run `workbench docs sync`"
        found += (
            DocsProblem(page.name, page.line_at(span.start), "stale-table", why)
            for span, _ in stale_tables(page, config)
        )
        problems += sorted(set(found), key=lambda problem: (problem.line, problem.why))
    return DocsFindings(len(pages), tuple(problems), unread, tuple(unjudged))


def _doubtful_statements(
    page: Page, config: Config, releases: dict[str, list[Release]], project: set[str]
) -> Iterator[DocsProblem | UnjudgedMinimum]:
    real = []
    for mention in mentions_in(page):
        if why := _never_released(mention, releases.get(mention.vendor, ())):
            yield DocsProblem(page.name, page.line_at(mention.position), "never-released", why)
        else:
            real.append(mention)
    for minimum in minimums_in(page, real, project):
        mention, is_the_projects = minimum.mention, minimum.subject == "project"
        promise = getattr(config.file.support, mention.vendor)
        if mention.vendor in LIBRARIES:
            # Most projects leave their libraries out of [support], and that is no gap.
            if promise and (why := _wrong_library_minimum(minimum, promise)):
                yield DocsProblem(page.name, minimum.line, "wrong-minimum", why)
        elif promise and minimum.subject != "other":
            if why := _wrong_minimum(mention, promise, releases[mention.vendor], is_the_projects):
                yield DocsProblem(page.name, minimum.line, "wrong-minimum", why)
        elif is_the_projects or config.file.support == Support():
            why = (
                f"it gives {TITLES[mention.vendor]} {mention.version} as a minimum, and there is no "
                f"`{mention.vendor}` under [support] in a workbench.toml to hold that against"
            )
            yield UnjudgedMinimum(page.name, minimum.line, why)


def _never_released(mention: Mention, releases: Sequence[Release]) -> str | None:
    """What is older or newer than the whole catalog is not judged."""
    by_number = {dotted(release.version): release for release in releases}
    minor, name = mention.numbers[:2], f"{TITLES[mention.vendor]} {mention.version}"
    if len(minor) < 2 or not by_number or not min(by_number) <= minor <= max(by_number):
        return None
    if minor not in by_number:
        older = by_number[max(number for number in by_number if number < minor)]
        newer = by_number[min(number for number in by_number if number > minor)]
        return f"{name} was never released; {older.version} was followed by {newer.version}"
    # A third number of 10 or more is a component's build, as in 10.1.243.
    release = by_number[minor]
    if not (
        VENDORS[release.vendor].lists_every_patch
        and len(mention.numbers) == 3
        and 0 < mention.numbers[2] < 10
    ):
        return None
    if not release.patches or mention.version in release.patches or release in releases[-_RECENT_RELEASES:]:
        return None
    return f"{name} was never released; {release.version} has {', '.join(release.patches)}"


def _wrong_minimum(mention: Mention, promise: str, releases: Sequence[Release], general: bool) -> str | None:
    stated = (*mention.numbers, 0)[:2]
    if promise == "none":
        name = f"{TITLES[mention.vendor]} {mention.version}"
        return f'it asks for {name}, but [support] has {mention.vendor} = "none"' if general else None
    allowed = (
        release
        for release in releases
        if any(SpecifierSet(promise).filter((release.version, *release.patches)))
    )
    oldest = next(allowed, None)
    if oldest is None or oldest is releases[0] or stated < (dotted(releases[0].version)[0] // 2,):
        return None
    if mention.is_exclusive and _release_after(mention, releases) is oldest:
        return None
    return _against_the_floor(mention, dotted(oldest.version), promise, general)


def _wrong_library_minimum(minimum: StatedMinimum, promise: str) -> str | None:
    floor = re.search(r"(?:>=|~=|==)\s*(\d+(?:\.\d+)?)", promise)
    if not floor or minimum.subject == "other" or minimum.mention.is_exclusive:
        return None
    return _against_the_floor(
        minimum.mention, (*dotted(floor[1]), 0)[:2], promise, minimum.subject == "project"
    )


def _against_the_floor(mention: Mention, floor: tuple[int, ...], promise: str, general: bool) -> str | None:
    stated, name = (*mention.numbers, 0)[:2], f"{TITLES[mention.vendor]} {mention.version}"
    if mention.is_minimum:
        wrong = stated < floor or (stated > floor and general)
    else:
        wrong = mention.numbers[:2] < floor[: len(mention.numbers)]
    return (
        f'it gives {name} as the minimum, but [support] has {mention.vendor} = "{promise}"' if wrong else None
    )


def _release_after(mention: Mention, releases: Sequence[Release]) -> Release | None:
    """After "11" comes 12.0."""
    stated = mention.numbers[:2]
    return next((release for release in releases if dotted(release.version)[: len(stated)] > stated), None)
