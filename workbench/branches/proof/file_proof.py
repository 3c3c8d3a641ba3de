"""Judge one changed file, of any kind."""

from workbench.branches.misleading_files import doubt_about
from workbench.branches.project import SourceProject
from workbench.branches.proof.acceptance import judge_with_acceptances, named, short_digest
from workbench.branches.proof.c_proof import prove_c
from workbench.branches.proof.change import FileChange, HunkJudgement, read_change, text_at
from workbench.branches.proof.file_presence import is_named_by_a_build, is_probed
from workbench.branches.proof.script_proof import prove_script
from workbench.branches.proof.sides import Sides
from workbench.branches.tree import language
from workbench.files import run_git
from workbench.hashing import file_digest

_UNREAD = "no preprocessor reads this kind of file"
# A file with more is data, and is reviewed as a whole.
_MOST_UNREAD_HUNKS = 20


def judge_file(path: str, base: str, sides: Sides, has_another_mode: bool) -> list[HunkJudgement]:
    head, tables = sides.head, sides.head.facts.accept_hunk
    file = head.tree.root / path
    before = sides.base.tree.text(path) if language(path) else text_at(head.tree.root, base, path)
    after = head.tree.text(path)

    def as_a_whole(why: str) -> list[HunkJudgement]:
        if file.is_dir() or file.is_symlink():
            return [whole_file(path, why)]
        state = (file_digest(file), bool(file.stat().st_mode & 0o100)) if file.is_file() else None
        return [named(whole_file(path, why), short_digest(before, state), tables)]

    if has_another_mode:
        return as_a_whole("its mode changed, such as whether it is executable")
    if language(path) and (problem := head.tree.unreadable.get(path)):
        return as_a_whole(problem[1])
    change = read_change(path, before, after)
    is_plain_text = file.is_file() and not file.is_symlink() and path not in head.tree.unreadable
    if not language(path) and not (is_plain_text and 0 < len(change.hunks) <= _MOST_UNREAD_HUNKS):
        return as_a_whole(_UNREAD)
    hunks = judge_with_acceptances(change, sides, _judge, tables) if change.hunks else []
    if any(hunk.verdict in ("changed", "unjudged") for hunk in hunks):
        return hunks
    accepted = [hunk for hunk in hunks if hunk.verdict == "accepted"]
    if _is_missed(path, head):
        return accepted + as_a_whole("the file is gone, but another may still include, import or build it")
    if language(path) == "c" and _came_or_went(path, base, head) and is_probed(head.tree, path):
        return accepted + as_a_whole("the file is new or gone, and `__has_include` may ask for it")
    return hunks


def whole_file(path: str, why: str) -> HunkJudgement:
    return HunkJudgement(file=path, line=1, base_line=1, verdict="unjudged", why=why)


def _judge(change: FileChange, sides: Sides) -> list[HunkJudgement]:
    path = change.path
    if not language(path):
        return change.unjudged(_UNREAD)
    hunks = prove_c(change, sides) if language(path) == "c" else prove_script(change, sides)
    if any(hunk.verdict != "equivalent" for hunk in hunks):
        return hunks
    doubt = doubt_about(sides.base.tree, path) or doubt_about(sides.head.tree, path)
    return change.unjudged(doubt) if doubt else hunks


def _is_missed(path: str, head: SourceProject) -> bool:
    """Whether the change deletes a file that something may still need."""
    if (head.tree.root / path).exists():
        return False
    if language(path) != "c":
        return True
    return head.includes.leading_to([path]) != {path} or is_named_by_a_build(head.tree, path)


def _came_or_went(path: str, base: str, head: SourceProject) -> bool:
    existed = run_git(head.tree.root, "cat-file", "-e", f"{base}:./{path}").returncode == 0
    return existed != (head.tree.root / path).exists()
