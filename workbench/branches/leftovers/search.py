"""Search every text file of a project, and make one item of each line that needs a look."""

import re
from collections.abc import Iterator, Sequence

from workbench.branches.findings import Chore
from workbench.branches.floors import Floor
from workbench.branches.leftovers.comparisons import version_tests
from workbench.branches.leftovers.guards import LeftGuards, tests_of_its_switches
from workbench.branches.leftovers.leftover import Kind, Leftover
from workbench.branches.leftovers.names import named_architectures, named_releases
from workbench.branches.project import SourceProject
from workbench.branches.tree import language
from workbench.docs.files import Page

# Other people's code, records of past runs, and what a tool writes again.
_NOT_OURS_TO_EDIT = re.compile(
    r"(?i)(^|/)(third[-_]?party|3rd[-_]?party|extern(al)?s?|node_modules)/"
    r"|\.(log|out|csv|svg|patch|diff|lock|mtx|bib|pdf|ptx|map|min\.js)$"
)
_COMMENT = re.compile(r"\s*(//|/\*|\*|#(?!\s*(if|el|define|error|include|pragma|warning))|!|<!--)")
_ECHOES_A_CONDITION = re.compile(r"(?i)#\s*(else|endif)\s*(//|/\*)|(else|endif)\s*\(")
_BUILDS = re.compile(r"(^|/)(\.?(ci|docker|github|gitlab)/|setup\.py$)")
_MAX_BYTES = 1 << 20
_MAX_LINE = 2000
_EXCERPT = 100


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
    for page in _pages(project, floors):
        lines = [line if len(line) < _MAX_LINE else "" for line in page.text.split("\n")]
        for line, why in _hits(project, page, lines, floors, guards):
            place, text = (page.name, line), " ".join(lines[line - 1].replace("`", "").split())
            if text and place not in guards.checks and not _ECHOES_A_CONDITION.match(text):
                why += f": `{text[:_EXCERPT]}{'…' if len(text) > _EXCERPT else ''}`"
                if place in guards.reasons:
                    why += f" ({guards.reasons[place]})"
                found.setdefault(place, Leftover(page.name, line, why, _kind(page, text)))
    for place in sorted(found.keys() & guards.reasons.keys()):
        for chore in tests_of_its_switches(project, *place):
            found.setdefault((chore.file, chore.line), Leftover(chore.file, chore.line, chore.what, "code"))
    return list(found.values())


def _pages(project: SourceProject, floors: Sequence[Floor]) -> Iterator[Page]:
    tree = project.tree
    words = [word.replace("_?", "_") for floor in floors for word in floor.words.split("|")]
    words += ("cu1", "sm_", "compute_", "etversion", "et_version")
    for path in tree.paths:
        file = tree.root / path
        if _NOT_OURS_TO_EDIT.search(path) or not project.is_selected(path):
            continue
        if file.is_symlink() or not file.is_file() or file.stat().st_size > _MAX_BYTES:
            continue
        text = tree.text(path)
        lower = text.lower()
        if "\0" not in text and any(word in lower for word in words):
            yield Page(file, path, text.encode("latin-1").decode(errors="replace"))


def _hits(
    project: SourceProject, page: Page, lines: list[str], floors: Sequence[Floor], guards: LeftGuards
) -> Iterator[tuple[int, str]]:
    for floor in floors:
        for line, why, against in () if page.is_prose else version_tests(lines, floor):
            # Outside code, `cuda-version>=12.0` is a requirement, and is as it should be.
            is_a_test = _kind(page, lines[line - 1]) == "code" or _is_a_branch(lines[line - 1])
            scan_knows_better = against == "unknown" and (page.name, line) in guards.reasons
            if against == "dropped" or (is_a_test and not scan_knows_better):
                yield line, why
        positions = list(named_releases(page, floor))
        if floor.name == "cuda":
            positions += named_architectures(page, project.universe)
        yield from ((page.line_at(position), why) for position, why in positions)


def _is_a_branch(line: str) -> bool:
    return not _COMMENT.match(line) and bool(re.search(r"(?i)\b((el|else)?if|ifn?eq|test|when)\b", line))


def _kind(page: Page, line: str) -> Kind:
    if page.is_prose or _COMMENT.match(line):
        return "prose"
    is_code = language(page.name) in ("c", "python") and not _BUILDS.search(page.name)
    return "code" if is_code else "build"
