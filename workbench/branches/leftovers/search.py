"""Search every text file of a project, and make one item of each line that needs a look."""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace

from workbench.branches.findings import Chore
from workbench.branches.floors import Floor, floors_of
from workbench.branches.leftovers.comparisons import version_tests
from workbench.branches.leftovers.guards import LeftGuards, tests_of_its_switches
from workbench.branches.leftovers.leftover import Kind, Leftover
from workbench.branches.leftovers.names import named_architectures, named_releases
from workbench.branches.project import SourceProject
from workbench.branches.tree import language
from workbench.branches.verdicts import VersionGuard
from workbench.docs.files import Page

# Other people's code, records of past runs, and what a tool writes again.
_NOT_OURS_TO_EDIT = re.compile(
    r"(?i)(^|/)(third[-_]?party|3rd[-_]?party|extern(al)?s?|node_modules)/"
    r"|\.(log|out|csv|svg|patch|diff|lock|mtx|bib|pdf|ptx|map|min\.js)$"
)
_COMMENT = re.compile(r"\s*(//|/\*|\*|#(?!\s*(if|el|define|error|include|pragma|warning))|!|<!--)")
_ECHOES_A_CONDITION = re.compile(r"(?i)#\s*(else|endif)\s*(//|/\*)|(else|endif)\s*\(")
_BUILDS = re.compile(r"(^|/)(\.?(ci|docker|github|gitlab)/|setup\.py$)")
_MORE_WORDS = {
    "cuda": ["cu1", "sm_", "compute_", "cusparse", "cublas", "cusolver", "cufft", "curand"],
    "rocm": ["rocblas", "rocsparse", "rocsolver", "rocfft"],
}
_MAX_BYTES = 1 << 20
_MAX_LINE = 2000
_EXCERPT = 100
_Place = tuple[str, int]


def find_leftovers(
    project: SourceProject, floors: Sequence[Floor], chores: Sequence[Chore]
) -> list[Leftover]:
    """`project` is as the patch leaves it."""
    guards = LeftGuards(project, floors)
    found: dict[tuple[str, int], Leftover] = {}
    for chore in (*chores, *guards.chores):
        kind: Kind = "code" if language(chore.file) in ("c", "python") else "build"
        found.setdefault((chore.file, chore.line), Leftover(chore.file, chore.line, chore.what, kind))
    for path, (line, why) in list(project.tree.unreadable.items()):
        if language(path) and project.is_selected(path):
            found.setdefault((path, line), Leftover(path, line, f"not read: {why}", "code"))
    for mention in _mentions(project, floors, guards.reasons, guards.checks):
        found.setdefault((mention.file, mention.line), mention)
    for place in sorted(found.keys() & guards.reasons.keys()):
        for chore in tests_of_its_switches(project, *place):
            found.setdefault((chore.file, chore.line), Leftover(chore.file, chore.line, chore.what, "code"))
    return list(found.values())


def mentions_beside(project: SourceProject, guards: Sequence[VersionGuard]) -> list[Leftover]:
    """What else tests or names a release below the minimums that `[support]` has now."""
    places = set()
    for guard in guards:
        last = guard.end_line if guard.verdict == "always-false" else guard.line
        places |= {(guard.file, line) for line in range(guard.line, last + 1)}
    found: dict[_Place, Leftover] = {}
    for mention in _mentions(project, floors_of(project.universe.support), {}, places):
        found.setdefault((mention.file, mention.line), mention)
    return sorted(found.values())


def _mentions(
    project: SourceProject, floors: Sequence[Floor], reasons: Mapping[_Place, str], skipped: Container[_Place]
) -> Iterator[Leftover]:
    """`reasons` are the scan's, for the guards that stay."""
    for page in _pages(project) if floors else ():
        lower = page.text.lower()
        excerpts = {floor: found for floor in floors if (found := _around_its_words(page, lower, floor))}
        if not excerpts:
            continue
        lines = [line if len(line) < _MAX_LINE else "" for line in page.text.split("\n")]
        for line, why in _hits(project, page, lines, excerpts, reasons):
            place, text = (page.name, line), " ".join(lines[line - 1].replace("`", "").split())
            if text and place not in skipped and not _ECHOES_A_CONDITION.match(text):
                why += f": `{text[:_EXCERPT]}{'…' if len(text) > _EXCERPT else ''}`"
                if place in reasons:
                    why += f" ({reasons[place]})"
                yield Leftover(page.name, line, why, _kind(page, text))


def _pages(project: SourceProject) -> Iterator[Page]:
    tree = project.tree
    for path in tree.paths:
        file = tree.root / path
        if _NOT_OURS_TO_EDIT.search(path) or not project.is_selected(path):
            continue
        if file.is_symlink() or not file.is_file() or file.stat().st_size > _MAX_BYTES:
            continue
        text = tree.text(path)
        if "\0" not in text:
            yield Page(file, path, text.encode("latin-1").decode(errors="replace"))


def _hits(
    project: SourceProject,
    page: Page,
    lines: list[str],
    excerpts: Mapping[Floor, Page],
    guarded: Container[_Place],
) -> Iterator[tuple[int, str]]:
    for floor, excerpt in excerpts.items():
        may_test = not page.is_prose and _may_read_a_version(excerpt.text.lower(), floor)
        for line, why, against in version_tests(lines, floor) if may_test else ():
            # Outside code, `cuda-version>=12.0` is a requirement, and is as it should be.
            is_a_test = _kind(page, lines[line - 1]) == "code" or _is_a_branch(lines[line - 1])
            scan_knows_better = against == "unknown" and (page.name, line) in guarded
            if against == "dropped" or (is_a_test and not scan_knows_better):
                yield line, why
        positions = list(named_releases(excerpt, floor))
        if floor.name == "cuda":
            positions += named_architectures(excerpt, project.universe)
        yield from ((excerpt.line_at(position), why) for position, why in positions)


def _words_of(floor: Floor) -> list[str]:
    """One of these is in any line that names or asks for one of its releases."""
    words = floor.words.replace("_?", "_").lower().split("|")
    return words + _MORE_WORDS.get(floor.name, [])


def _around_its_words(page: Page, lower: str, floor: Floor) -> Page | None:
    """The page with the lines that cannot be about this floor left empty, which spares most of the search."""
    if not (present := [word for word in _words_of(floor) if word in lower]):
        return None
    if page.is_prose:  # Its headings tell history from the rest.
        return page
    lines = page.text.split("\n")
    kept = [""] * len(lines)
    number = start = 0
    for found in re.finditer("|".join([*map(re.escape, present), "workbench:"]), lower):
        number += lower.count("\n", start, found.start())
        start = found.start()
        # A number may be on the next line, or in a list below.
        last = number + 1
        while last + 1 < len(lines) and lines[last + 1].lstrip().startswith("- ") and not kept[last + 1]:
            last += 1
        kept[number : last + 1] = lines[number : last + 1]
    return replace(page, text="\n".join(kept))


def _may_read_a_version(lower: str, floor: Floor) -> bool:
    spelled = rf"(?:{floor.words})[\w.]*?(?:(?<!sol)ver(?![bty]|if)|major|release|_[gl][te]\b|least)"
    return "version" in lower or bool(re.search(rf"{spelled}|[\s'\"]-v\b", lower))


def _is_a_branch(line: str) -> bool:
    return not _COMMENT.match(line) and bool(re.search(r"(?i)\b((el|else)?if|ifn?eq|test|when)\b", line))


def _kind(page: Page, line: str) -> Kind:
    if page.is_prose or _COMMENT.match(line):
        return "prose"
    is_code = language(page.name) in ("c", "python") and not _BUILDS.search(page.name)
    return "code" if is_code else "build"
