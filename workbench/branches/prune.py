"""Remove the legacy arms: the new text of each file, as a patch or in place."""

import dataclasses
import os
import shutil
import signal
import tempfile
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from workbench.branches.configurations import Mask
from workbench.branches.findings import Chore, Edit, FileFindings, apply_edits
from workbench.branches.minimum_checks import RAISE_IT
from workbench.branches.project import SourceProject, matches
from workbench.branches.scan import examine
from workbench.branches.tree import SourceTree, repository_top
from workbench.errors import Unavailable
from workbench.files import replacing, run_git

Rewrite = Callable[[SourceProject, FileFindings, list[Edit]], str]
# Each of these overrides a setting of the user's that would change the bytes of a diff.
_PLAIN_DIFF = (
    f"--git-dir={os.devnull}",
    *("-c", f"core.attributesFile={os.devnull}"),
    *("-c", "core.autocrlf=false"),
    *("-c", "core.quotePath=true"),
    *("-c", "diff.suppressBlankEmpty=false"),
    "diff",
    "--no-index",
    "--no-renames",
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
    "--text",
    "--diff-algorithm=minimal",
    "--inter-hunk-context=0",
    f"-O{os.devnull}",
)


@dataclass
class Patch:
    root: Path
    changes: dict[str, tuple[bytes, bytes]]
    """Each file's bytes before and after."""
    chores: list[Chore] = field(default_factory=list)
    suspicious: list[Chore] = field(default_factory=list)
    """The suspicious guards that the config does not accept."""

    @property
    def lines_removed(self) -> int:
        return sum(len(old.splitlines()) - len(new.splitlines()) for old, new in self.changes.values())

    def diff(self) -> bytes:
        """With paths from the top of the repository, where `git apply` expects them."""
        prefix = self.root.relative_to(repository_top(self.root) or self.root)
        with tempfile.TemporaryDirectory(prefix="workbench-") as folder:
            for path, versions in self.changes.items():
                for side, data in zip("ab", versions, strict=True):
                    copy = Path(folder, side, prefix, path)
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    copy.write_bytes(data)
                    shutil.copymode(self.root / path, copy)
            return compare(Path(folder), "--unified=3", "--no-prefix", "a", "b") if self.changes else b""

    def write(self) -> None:
        """All files or none."""
        endings = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
        before = signal.pthread_sigmask(signal.SIG_BLOCK, endings)
        staged: dict[str, Path] = {}
        try:
            # No file is replaced until all are written. The stack then unwinds, last one first.
            with ExitStack() as stack:
                for path in reversed(self.changes):
                    self._check_writable(path)
                    staged[path] = stack.enter_context(replacing(self.root / path))
                    staged[path].touch(mode=0o600)
                    staged[path].write_bytes(self.changes[path][1])
                    shutil.copymode(self.root / path, staged[path])
        except OSError as error:
            for path in staged:
                old, new = self.changes[path]
                if (self.root / path).read_bytes() == new:
                    (self.root / path).write_bytes(old)
            raise Unavailable(f"{error}. No file was changed.") from error
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)

    def _check_writable(self, path: str) -> None:
        target = self.root / path
        if target.read_bytes() != self.changes[path][0]:
            raise Unavailable(f"{target} changed meanwhile. No file was changed; run the command again.")
        if not os.access(target, os.W_OK):
            raise Unavailable(f"{target} is read-only. No file was changed; make it writable, or exclude it.")


def compare(folder: Path, *arguments: str) -> bytes:
    """git's diff of two paths, whatever the user's settings."""
    done = run_git(folder, *_PLAIN_DIFF, *arguments)
    # Status 1 means that the paths differ, but git also gives it for some errors.
    if done.returncode > 1 or (done.returncode and not done.stdout):
        raise Unavailable(f"git diff failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def with_texts(project: SourceProject, texts: Mapping[str, str]) -> SourceProject:
    return dataclasses.replace(project, tree=project.tree.changed(texts))


def patch_of(tree: SourceTree, texts: Mapping[str, str]) -> Patch:
    changes = {
        path: (tree.text(path).encode("latin-1"), texts[path].encode("latin-1")) for path in sorted(texts)
    }
    return Patch(tree.root, changes)


def _as_it_is(project: SourceProject, findings: FileFindings, edits: list[Edit]) -> str:
    return apply_edits(findings.text, edits)


def prune(project: SourceProject, simplify: bool = False, rewrite: Rewrite = _as_it_is) -> Patch:
    """`rewrite` makes a file's new text from its edits."""
    tree = project.tree
    texts: dict[str, str] = {}
    chores: list[Chore] = []
    suspicious: list[Chore] = []
    examined = list(examine(project))
    for findings in examined:
        chores += chores_of(project, findings, simplify)
        for arm in (arm for arms in findings.conditionals() for arm in arms):
            if not arm.test or not arm.test.suspicion:
                continue
            if reason := _why_accepted(project, findings.path, arm.condition):
                chores.append(Chore(findings.path, arm.line, f"{arm.test.suspicion} (accepted: {reason})"))
            else:
                suspicious.append(Chore(findings.path, arm.line, arm.test.suspicion))
    # Removing one conditional may show another to be dead, and a second run must find nothing.
    while changed := _round(project, examined, simplify, rewrite):
        texts |= changed
        project = with_texts(project, changed)
        examined = list(examine(project, changed))
    chores += [
        Chore(path, line, f"not read: {why}")
        for path, (line, why) in tree.unreadable.items()
        if project.is_selected(path)
    ]
    return dataclasses.replace(
        patch_of(tree, texts), chores=sorted({*chores, *suspicious}), suspicious=suspicious
    )


def chores_of(project: SourceProject, findings: FileFindings, simplify: bool) -> list[Chore]:
    path, pruning = findings.path, findings.prune(simplify)
    if pruning.edits and project.tree.is_generated(path):
        line = min((arm.line for arms in findings.conditionals() for arm in arms if arm.legacy), default=1)
        return [Chore(path, line, "this file is generated; prune its source and generate it again")]
    current = current_checks(project, findings)
    return [
        chore for chore in pruning.chores if chore.line not in current or not chore.what.endswith(RAISE_IT)
    ]


def current_checks(project: SourceProject, findings: FileFindings) -> set[int]:
    """The lines of the checks that refuse even the last release before a minimum, and so are up to date."""
    universe = project.universe
    last_dropped: Mask = 0
    for earlier, later in pairwise(toolkit for toolkit in universe.toolkits if toolkit.listed):
        if earlier.platform == later.platform and later.mask & universe.promised:
            last_dropped |= earlier.mask & ~universe.supported
    lines = {chore.line for chore in findings.prune(simplify=False).chores if chore.what.endswith(RAISE_IT)}
    return {
        arms[0].line
        for arms in findings.conditionals()
        if arms[0].line in lines and any(arm.legacy and arm.takers & last_dropped for arm in arms)
    }


def _round(
    project: SourceProject, examined: list[FileFindings], simplify: bool, rewrite: Rewrite
) -> dict[str, str]:
    changed = {}
    for findings in examined:
        text = rewrite(project, findings, findings.prune(simplify).edits)
        if text != findings.text and not project.tree.is_generated(findings.path):
            changed[findings.path] = text
    return changed


def _why_accepted(project: SourceProject, path: str, condition: str) -> str | None:
    for accepted in project.facts.accept:
        if matches(accepted.file, path) and "".join(accepted.condition.split()) == "".join(condition.split()):
            return accepted.reason
    return None
