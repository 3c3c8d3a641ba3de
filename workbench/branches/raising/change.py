"""Make the whole change for some new minimums, step by step."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from workbench.branches.findings import Edit, FileFindings
from workbench.branches.floors import Floor
from workbench.branches.leftovers.leftover import Leftover
from workbench.branches.leftovers.search import find_leftovers
from workbench.branches.project import SourceProject, open_project
from workbench.branches.prune import Patch, patch_of, prune, with_texts
from workbench.branches.raising.assertions import raise_assertions
from workbench.branches.raising.checks import raise_checks
from workbench.branches.raising.config_edit import parse_floors, with_floors
from workbench.branches.raising.packages import raise_packages
from workbench.branches.raising.stated import raise_docs
from workbench.branches.raising.stubs import without_stubs
from workbench.branches.tidying.conditionals import tidily_pruned
from workbench.branches.tidying.orphans import tidy_orphans
from workbench.branches.tree import language
from workbench.errors import UsageError
from workbench.matrix.config import FILE_NAME, Config
from workbench.matrix.support import LIBRARIES, Support
from workbench.vendors import VENDORS

_EVERY_RELEASE = ">=1.0"


class Step(msgspec.Struct, frozen=True):
    what: str
    files: list[str]


@dataclass(frozen=True)
class Raise:
    floors: list[Floor]
    patch: Patch
    steps: list[Step]
    left: list[Leftover]
    """With the line numbers that the files have after the patch."""


def raise_floors(config: Config, requests: Sequence[str]) -> Raise:
    floors = parse_floors(requests)
    if config.path is None:
        raise UsageError(
            "there is no workbench.toml. Write one whose [support] has a line for each platform, like"
            ' cuda = ">=11.8" and rocm = "none"; `workbench init` does that.'
        )
    text = config.path.read_bytes().decode()
    raised, new_text = with_floors(config, text, floors)
    # A config of another name may be kept anywhere.
    start = config.root if config.path.name == FILE_NAME else Path.cwd()
    original = replace(open_project(start, raised, _only_these_floors(raised.file.support, floors)), scope="")

    draft = _Draft(original)
    left: list[Leftover] = []
    if config.path.is_relative_to(original.tree.root):
        name = config.path.relative_to(original.tree.root).as_posix()
        draft.apply("Set the new minimum in the config", {name: new_text.encode().decode("latin-1")})
    elif new_text != text:
        left.append(Leftover(str(config.path), 1, "it lies outside the project; raise its minimum", "build"))
    pruned = prune(draft.project, simplify=True, rewrite=_rewrite)
    texts = {path: new.decode("latin-1") for path, (_, new) in pruned.changes.items()}
    draft.apply("Remove the branches that only dropped releases take", texts)
    texts, orphans = tidy_orphans(original, draft.project)
    draft.apply("Remove the helpers and switches that only those branches used", texts)
    # These steps keep every line where it is, so the orphans' places stay true.
    for step in (raise_checks, raise_assertions, raise_packages):
        draft.apply("Refuse older releases when building", step(draft.project, floors))
    draft.apply("State the new minimum in the docs", raise_docs(draft.project, raised, floors))

    promised = open_project(start, raised, raised.file.support)
    left += find_leftovers(replace(promised, tree=draft.project.tree, scope=""), floors, orphans)
    if raised.file.matrix != config.file.matrix and "workbench.lock" in original.tree.paths:
        left.append(Leftover("workbench.lock", 1, "the matrix has changed; run `workbench lock`", "build"))
    steps = [Step(what, sorted(files)) for what, files in draft.steps.items()]
    return Raise(floors, patch_of(original.tree, draft.texts), steps, sorted(left))


class _Draft:
    """The project as the steps so far have left it."""

    def __init__(self, project: SourceProject) -> None:
        self.project = project
        self.texts: dict[str, str] = {}
        self.steps: dict[str, set[str]] = {}

    def apply(self, what: str, texts: dict[str, str]) -> None:
        tree = self.project.tree
        changed = {
            path: text
            for path, text in texts.items()
            if text != tree.text(path) and not (tree.root / path).is_symlink()
        }
        if changed:
            self.project = with_texts(self.project, changed)
            self.texts |= changed
            self.steps.setdefault(what, set()).update(changed)


def _only_these_floors(support: Support, floors: Sequence[Floor]) -> Support:
    """What is dead for another platform or library belongs in another change, so all of it is supported."""
    raised = {floor.name for floor in floors}
    ranges = {name: getattr(support, name) for name in (*VENDORS, *LIBRARIES) if name not in raised}
    widened = {name: _EVERY_RELEASE for name, promise in ranges.items() if promise not in (None, "none")}
    libraries = {
        name: promise if name in raised else _EVERY_RELEASE for name, promise in support.libraries.items()
    }
    return msgspec.structs.replace(support, libraries=libraries, **widened)


def _rewrite(project: SourceProject, findings: FileFindings, edits: list[Edit]) -> str:
    source = project.tree.source(findings.path) if language(findings.path) == "c" else None
    if source:
        edits = [*edits, *without_stubs(findings, source)]
    return tidily_pruned(findings, edits)
