"""Hunks that a reviewer lets pass. They become part of the base, and the others must be proved from there.

A difference may be blamed on a hunk that did not cause it, so the first verdicts of the others do not hold.
"""

from collections.abc import Callable, Sequence

import msgspec

from workbench.branches.proof.change import BASE, HEAD, FileChange, Hunk, HunkJudgement
from workbench.branches.proof.sides import Sides
from workbench.branches.scripts.outline import Conditional, OutlineItem, heads_of, outline_cmake
from workbench.branches.source import Unbalanced, split_lines
from workbench.branches.tree import language
from workbench.hashing import digest
from workbench.matrix.support import AcceptedHunk

Judge = Callable[[FileChange, Sides], list[HunkJudgement]]
_DIGITS = 12


def judge_with_acceptances(
    change: FileChange, sides: Sides, judge: Judge, tables: Sequence[AcceptedHunk]
) -> list[HunkJudgement]:
    partners = _partners(change, sides)
    digests = _digests(change, partners)
    judgements = judge(change, sides)
    reasons = {table.hunk: table.reason for table in tables if table.file == change.path}
    accepted = {index for index, own in enumerate(digests) if own in reasons}
    settled = set[int]().union(*(partners[index] for index in accepted))
    others = [index for index in range(len(digests)) if index not in settled]
    if accepted and others:
        rest = _without(change, settled)
        later = sides.with_base(change.path, rest.texts[BASE]) if language(change.path) else sides
        for index, judgement in zip(others, judge(rest, later), strict=True):
            judgements[index] = msgspec.structs.replace(judgement, base_line=judgements[index].base_line)
    for index in accepted:
        for partner in partners[index] - accepted:
            if judgements[partner].verdict == "equivalent":
                why = f"it goes with the hunk at line {judgements[index].line}"
                judgements[partner] = msgspec.structs.replace(
                    judgements[partner], verdict="accepted", why=why, reason=reasons[digests[index]]
                )
    return [named(judgement, own, tables) for judgement, own in zip(judgements, digests, strict=True)]


def named(judgement: HunkJudgement, hunk: str, tables: Sequence[AcceptedHunk]) -> HunkJudgement:
    """With its digest, and as accepted if a table has that."""
    reasons = [table.reason for table in tables if (table.file, table.hunk) == (judgement.file, hunk)]
    if reasons:
        return msgspec.structs.replace(judgement, hunk=hunk, verdict="accepted", reason=reasons[0])
    return msgspec.structs.replace(judgement, hunk=hunk)


def short_digest(*parts: object) -> str:
    return digest(*parts)[:_DIGITS]


def _digests(change: FileChange, partners: list[set[int]]) -> list[str]:
    """Of the lines that go and come, and of the line on either side, so that a hunk that moves is another."""
    old, new = ([line.rstrip("\r\n") for line in split_lines(text)] for text in change.texts)
    contents = [
        (old[max(base.start - 2, 0) : base.stop], new[max(head.start - 2, 0) : head.stop])
        for base, head in change.hunks
    ]
    digests: list[str] = []
    twins: dict[str, list[int]] = {}
    for index, own in enumerate(partners):
        whole = short_digest(contents[index], [contents[partner] for partner in sorted(own)])
        digests.append(whole)
        twins.setdefault(whole, []).append(index)
    # Nothing but their places tells equal hunks apart.
    return [
        own if len(twins[own]) == 1 else short_digest(own, hunk.base.start)
        for own, hunk in zip(digests, change.hunks, strict=True)
    ]


def _partners(change: FileChange, sides: Sides) -> list[set[int]]:
    """For each hunk, itself and those that edit other parts of its conditionals, such as the `#endif`."""
    partners = [{index} for index in range(len(change.hunks))]
    for side in (BASE, HEAD):
        holders = {line: index for index, hunk in enumerate(change.hunks) for line in hunk[side]}
        for lines in _conditionals(change, sides, side):
            joined = set[int]().union(*(partners[holders[line]] for line in lines if line in holders))
            for index in joined:
                partners[index] = joined
    return partners


def _conditionals(change: FileChange, sides: Sides, side: int) -> list[list[int]]:
    """For each, the lines of its parts."""
    if language(change.path) == "cmake":
        try:
            return _cmake_conditionals(outline_cmake(change.texts[side]))
        except Unbalanced:
            return []
    source = sides.projects[side].tree.source(change.path) if language(change.path) == "c" else None
    chains = source.chains if source else []
    return [[line for part in chain for line in range(part.line, part.last_line + 1)] for chain in chains]


def _cmake_conditionals(items: list[OutlineItem]) -> list[list[int]]:
    found = []
    for item in items:
        if isinstance(item, Conditional) and item.closing:
            parts = (*item.heads, item.closing)
            found.append([line for part in parts for line in range(part.line, part.last_line + 1)])
    for statement in heads_of(items):
        found += _cmake_conditionals(statement.body)
    return found


def _without(change: FileChange, settled: set[int]) -> FileChange:
    """What is left of the change once these hunks have been applied to the base."""
    old, new = map(split_lines, change.texts)
    lines: list[str] = []
    hunks, position = [], 0
    for index, (base, head) in enumerate(change.hunks):
        lines += old[position : base.start - 1]
        position = base.stop - 1
        if index in settled:
            lines += new[head.start - 1 : head.stop - 1]
        else:
            hunks.append(Hunk(range(len(lines) + 1, len(lines) + 1 + len(base)), head))
            lines += old[base.start - 1 : position]
    return FileChange(change.path, ("".join([*lines, *old[position:]]), change.texts[HEAD]), hunks)
