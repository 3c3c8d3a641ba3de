"""What differs between a git revision and the working tree."""

import os
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from workbench.branches.prune import compare
from workbench.branches.source import NEWLINE
from workbench.errors import Unavailable, UsageError
from workbench.files import diff_working_tree, edited_submodules, repository_top, run_git, tracked_files

HunkVerdict = Literal["equivalent", "changed", "unjudged", "accepted"]

BASE, HEAD = 0, 1
"""The two sides of a change, as indices into anything that comes in pairs. `1 - side` is the other one."""


class CannotJudge(Exception):
    """The message says why."""


class Hunk(NamedTuple):
    """Line numbers in each version. An empty range starts at the line that follows the place."""

    base: range
    head: range


class HunkJudgement(msgspec.Struct, frozen=True, kw_only=True):
    file: str
    line: int
    base_line: int
    verdict: HunkVerdict
    why: str
    configuration: str | None = None
    hunk: str | None = None
    """The digest by which a reviewer can accept it."""
    reason: str | None = None
    """The reviewer's, if it is accepted."""


class LineDifference(NamedTuple):
    side: int
    """`BASE` or `HEAD`."""
    line: int
    verdict: HunkVerdict
    why: str
    configuration: str | None = None


@dataclass
class FileChange:
    path: str
    texts: tuple[str, str]
    hunks: list[Hunk]

    def judged(self, differences: list[LineDifference], proof: str) -> list[HunkJudgement]:
        """A difference counts against the hunk that holds it, else the last one before it."""
        blamed: dict[Hunk, LineDifference] = {}
        for difference in sorted(differences, key=lambda difference: difference.verdict != "changed"):
            earlier = [hunk for hunk in self.hunks if hunk[difference.side].start <= difference.line]
            blamed.setdefault(earlier[-1] if earlier else self.hunks[0], difference)
        innocent = LineDifference(BASE, 0, "equivalent", proof)
        return [self._judgement(hunk, blamed.get(hunk, innocent)) for hunk in self.hunks]

    def unjudged(self, why: str) -> list[HunkJudgement]:
        return [self._judgement(hunk, LineDifference(BASE, 0, "unjudged", why)) for hunk in self.hunks]

    def _judgement(self, hunk: Hunk, found: LineDifference) -> HunkJudgement:
        return HunkJudgement(
            file=self.path,
            line=hunk.head.start,
            base_line=hunk.base.start,
            verdict=found.verdict,
            why=found.why,
            configuration=found.configuration,
        )


def find_base(root: Path, revision: str) -> str:
    """Where the current branch left that revision, as a pull request shows it."""
    if run_git(root, "rev-parse", "--git-dir").returncode:
        raise UsageError(f"{root} is not in a git repository, so there is no base to compare with.")
    named = run_git(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    if named.returncode:
        raise UsageError(f"--base {revision}: git has no such commit. In a shallow clone, fetch it first.")
    commit = named.stdout.decode().strip()
    return run_git(root, "merge-base", commit, "HEAD").stdout.decode().strip() or commit


def changed_paths(root: Path, base: str) -> tuple[list[str], list[str]]:
    """The tracked files that differ, and the untracked ones."""
    options = ("--name-only", "--no-renames", "--relative", "--ignore-submodules=untracked", "-z")
    tracked = diff_working_tree(root, base, *options)
    untracked = run_git(root, "ls-files", "--others", "--exclude-standard", "-z")
    if tracked.returncode or untracked.returncode:
        raise UsageError(f"git cannot compare {root} with {base}; see what `git diff {base}` says.")
    changed = {*os.fsdecode(tracked.stdout).split("\0")[:-1], *edited_submodules(root)}
    return sorted(changed), os.fsdecode(untracked.stdout).split("\0")[:-1]


def changed_modes(root: Path, base: str) -> set[str]:
    """The files that both sides have, with another mode."""
    raw = diff_working_tree(root, base, "--raw", "--no-renames", "--relative", "--diff-filter=MT", "-z")
    fields = os.fsdecode(raw.stdout).split("\0")[:-1]
    changed = set()
    for record, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, *_ = record.removeprefix(":").split()
        if old_mode != new_mode:
            changed.add(path)
    return changed


def changed_links(root: Path, base: str) -> list[str]:
    """Links to other parts of the repository in which something differs."""
    top = repository_top(root) or root
    if top == root:
        return []
    tracked, untracked = changed_paths(top, base)
    changed = [top / name for name in (*tracked, *untracked) if not (top / name).is_relative_to(root)]
    links = [name for name in sorted(tracked_files(root)) if (root / name).is_symlink()]
    return [
        name for name in links if any(path.is_relative_to(os.path.realpath(root / name)) for path in changed)
    ]


def text_at(root: Path, base: str, path: str) -> str:
    """Empty if the file did not exist."""
    blob = run_git(root, "cat-file", "blob", f"{base}:./{path}")
    if blob.returncode and b" blob " in run_git(root, "ls-tree", base, "--", path).stdout:
        raise Unavailable(f"git cannot read {path} at {base[:10]}. In a partial clone, fetch it first.")
    return blob.stdout.decode("latin-1")


def read_change(path: str, before: str, after: str) -> FileChange:
    with tempfile.TemporaryDirectory(prefix="workbench-") as folder:
        for name, text in (("a", before), ("b", after)):
            Path(folder, name).write_bytes(NEWLINE.sub("\n", text).encode("latin-1"))
        diff = compare(Path(folder), "--unified=0", "a", "b")
    found = re.findall(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", diff, re.MULTILINE)
    return FileChange(
        path, (before, after), [Hunk(_lines(*header[:2]), _lines(*header[2:])) for header in found]
    )


def _lines(start: bytes, count: bytes) -> range:
    """git leaves out a count of 1, and for a count of 0 gives the line before the place."""
    if count == b"0":
        return range(int(start) + 1, int(start) + 1)
    return range(int(start), int(start) + int(count or 1))
