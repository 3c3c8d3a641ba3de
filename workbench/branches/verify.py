"""Judge a change: is every supported configuration left as it was?"""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

import msgspec

from workbench.branches.configurations import TITLES, Mask, Universe, triple
from workbench.branches.project import SourceProject
from workbench.branches.proof.base_config import added_facts, config_at, dropped, dropped_besides_toolkits
from workbench.branches.proof.change import (
    HunkJudgement,
    HunkVerdict,
    changed_links,
    changed_modes,
    changed_paths,
    find_base,
    text_at,
)
from workbench.branches.proof.file_proof import judge_file, whole_file
from workbench.branches.proof.sides import Sides
from workbench.branches.tree import language
from workbench.docs.files import is_documentation
from workbench.errors import Exit, worst
from workbench.matrix.config import Config
from workbench.matrix.model import Cell
from workbench.matrix.support import AcceptedHunk, Branches
from workbench.results.gate import EXIT_CODES, GateOutcome, Verdict
from workbench.results.kernels import KernelChange
from workbench.results.model import Run
from workbench.suites.registry import builds_sources_in

_READ_BY_BUILDS = re.compile(
    r"(?i)\.(mk|inc|bzl|bazel|bazelrc|cfg|toml)$|(^|/)((gnu)?makefile[^/]*|meson\.build|cmake\w*presets\.json)$"
)
_NOT_CODE = re.compile(
    r"(?i)\.(md|rst|adoc|png|svg|jpe?g|pdf)$|(^|/)(readme|changelog|license|news)(\.txt)?$"
    r"|(^|/)(workbench\.(toml|lock)|\.gitignore)$"
)
_CODES: dict[HunkVerdict, Exit] = {
    "equivalent": Exit.OK,
    "accepted": Exit.OK,
    "changed": Exit.BAD,
    "unjudged": Exit.NO_VERDICT,
}


class Verification(msgspec.Struct, frozen=True, kw_only=True):
    verdict: str = ""
    base: str
    hunks: list[HunkJudgement]
    not_code: list[str]
    """Changed files that no build reads."""
    outside: list[str] = []
    """Changed files that are not under the path that was asked about."""
    dropped: list[str]
    """What the base supported and the head does not."""
    facts_added: list[str] = []
    """The lines of `[branches]` that the base lacks. The proof takes them on trust."""
    lapsed: list[AcceptedHunk] = []
    """Acceptances that fit no hunk."""
    uncovered: list[str]
    """Supported releases that no cell builds."""
    run: Run | None = None
    kernels: tuple[KernelChange, ...] = ()
    """With `--kernels`: what the real compilers made of the base and of the change."""
    kernel_verdict: Verdict | None = None
    kernel_reasons: tuple[str, ...] = ()

    @property
    def exit_code(self) -> Exit:
        # Cells that pass say nothing about a removal, so they cannot stand in for a comparison.
        proof = worst(_CODES[hunk.verdict] for hunk in self.hunks)
        codes = [proof]
        if self.run:
            codes.append(self.run.exit_code)
        if self.kernel_verdict:
            codes.append(EXIT_CODES[self.kernel_verdict])
        return worst(codes)

    @property
    def is_worth_building(self) -> bool:
        """Not if the answer is known already: nothing was compared, or something has changed."""
        return bool(self.hunks) and self.exit_code != Exit.BAD

    def concluded(self, run: Run | None, builds: GateOutcome | None = None) -> "Verification":
        result = msgspec.structs.replace(self, run=run)
        if builds:
            result = msgspec.structs.replace(
                result, kernels=builds.kernels, kernel_verdict=builds.verdict, kernel_reasons=builds.reasons
            )
        verdict = {Exit.OK: "pass", Exit.BAD: "fail"}.get(result.exit_code, "inconclusive")
        return msgspec.structs.replace(result, verdict=verdict)


def verify(project: SourceProject, config: Config, revision: str, cells: Sequence[Cell]) -> Verification:
    root, universe = project.tree.root, project.universe
    base = find_base(root, revision)
    tracked, untracked = changed_paths(root, base)
    # Other untracked files are mostly what a build or an editor left.
    paths = sorted(
        {*tracked, *(path for path in untracked if language(path) or _READ_BY_BUILDS.search(path))}
    )
    sides = Sides(project, {path: text_at(root, base, path) for path in filter(language, paths)})
    hunks: list[HunkJudgement] = []
    not_code, outside = [], []
    other_modes = changed_modes(root, base)
    for path in paths:
        if not project.is_in_scope(path):
            outside.append(path)
        elif _NOT_CODE.search(path) or is_documentation(path) or root / path == config.path:
            not_code.append(path)
        else:
            hunks += judge_file(path, base, sides, path in other_modes)
    for link in filter(project.is_in_scope, changed_links(root, base)):
        hunks.append(whole_file(link, "it is a link, and a file behind it changed outside this project"))
    earlier = config_at(project, config, base)
    earlier_facts = earlier.branches if earlier else Branches()
    no_longer_supported = list(_releases(universe, dropped(project, config, earlier)))
    if earlier:
        no_longer_supported += dropped_besides_toolkits(earlier.support, universe.support)
    return Verification(
        base=base,
        hunks=hunks,
        not_code=not_code,
        outside=outside,
        dropped=no_longer_supported,
        facts_added=added_facts(earlier_facts, config.file.branches),
        lapsed=_lapsed(project, earlier_facts, hunks),
        uncovered=list(_releases(universe, _uncovered(project, config, cells))),
    )


def _lapsed(project: SourceProject, earlier: Branches, hunks: list[HunkJudgement]) -> list[AcceptedHunk]:
    """One that came with an earlier change has done its work, and is not worth a word."""
    present = {(hunk.file, hunk.hunk) for hunk in hunks}
    in_doubt = {hunk.file for hunk in hunks if _CODES[hunk.verdict] != Exit.OK}
    return [
        table
        for table in project.facts.accept_hunk
        if (table.file, table.hunk) not in present
        and project.is_in_scope(table.file)
        and (table not in earlier.accept_hunk or table.file in in_doubt)
    ]


def _uncovered(project: SourceProject, config: Config, cells: Sequence[Cell]) -> Mask:
    relevant = [cell for cell in cells if builds_sources_in(project.tree.root, config, cell)]
    built = {(cell.toolchain.vendor, triple(cell.toolchain.version)[:2]) for cell in relevant}
    covered = project.universe.where(lambda toolkit: (toolkit.platform, toolkit.versions.first[:2]) in built)
    return project.universe.promised & ~covered


def _releases(universe: Universe, mask: Mask) -> Iterator[str]:
    """In runs, such as `CUDA 12.0 to 12.6`."""
    listed = (toolkit for toolkit in universe.toolkits if toolkit.listed)
    for (platform, wanted), group in groupby(
        listed, lambda toolkit: (toolkit.platform, bool(toolkit.mask & mask))
    ):
        labels = [toolkit.label for toolkit in group]
        if wanted and len(labels) == 1:
            yield labels[0]
        elif wanted:
            yield f"{labels[0]} to {labels[-1].removeprefix(TITLES[platform]).strip()}"
