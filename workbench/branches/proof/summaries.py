"""What `verify` tells a person."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from workbench.branches.proof.change import HunkJudgement
from workbench.matrix.support import AcceptedHunk
from workbench.reports.diagnostics import annotation
from workbench.reports.document import Block, Code, Document, Heading, Table, Text, Tone
from workbench.reports.kernels import describe_kernels
from workbench.words import counted

if TYPE_CHECKING:
    from workbench.branches.verify import Verification

_TITLE = "workbench branches"
_TRUSTED = "The proof trusts these facts of [branches], which the base did not have:"
_TONES: dict[str, Tone] = {"pass": "good", "fail": "bad", "changed": "bad"}


def verification_document(result: "Verification") -> Document:
    tally = Counter(hunk.verdict for hunk in result.hunks)
    summary = (
        f"{counted(len(result.hunks), 'hunk')} since {result.base[:10]}: {tally['equivalent']} equivalent,"
        f" {tally['changed']} changing a supported configuration, {tally['unjudged']} not judged."
    )
    if tally["accepted"]:
        summary += f" {tally['accepted']} accepted by a reviewer, and not proved."
    if not result.hunks:
        summary = (
            f"No code has changed since {result.base[:10]}, so nothing was compared. If the change is"
            " committed, give the commit before it, as in --base HEAD~1."
        )
    blocks: list[Block] = [
        Heading(f"Legacy branches: {result.verdict}"),
        Text(summary, _tone(result.verdict)),
    ]
    if result.outside:
        files = counted(len(result.outside), "changed file")
        blocks.append(Text(f"Not compared: {files} outside the path that was given.", "warning"))
    if rows := [
        (f"{hunk.file}:{hunk.line}", Text(hunk.verdict, _tone(hunk.verdict)), _why(hunk))
        for hunk in sorted(result.hunks, key=lambda hunk: hunk.verdict)
        if hunk.verdict != "equivalent"
    ]:
        blocks.append(Table(("hunk", "verdict", "why"), rows))
    blocks += _acceptances(result)
    if result.facts_added:
        blocks.append(Text(_TRUSTED, "warning"))
        blocks.append(Code("\n".join(result.facts_added)))
    for title, entries in (("No longer supported", result.dropped), ("Not code", result.not_code)):
        if entries:
            blocks.append(Text(f"{title}: {', '.join(entries)}."))
    if result.run is None:
        return [*blocks, Text("No cell was built or run.", "muted")]
    cells = [(cell.id, Text(cell.status, _tone(cell.status)), cell.cause or "") for cell in result.run.cells]
    blocks.append(Table(("cell", "status", "cause"), cells))
    if result.kernel_verdict:
        blocks.append(Heading(f"Kernels, before and after: {result.kernel_verdict}"))
        blocks += [*map(Text, result.kernel_reasons), *describe_kernels(result.kernels)]
    if result.uncovered:
        blocks.append(Text(f"No cell covers {', '.join(result.uncovered)}.", "warning"))
    return blocks


def annotations(result: "Verification", prefix: str, config: str) -> Iterator[str]:
    """GitHub's workflow commands. `prefix` leads from the top of the repository to the project."""
    for hunk in result.hunks:
        if hunk.verdict != "equivalent":
            level = "error" if hunk.verdict == "changed" else "warning"
            why = f"accepted: {_why(hunk)}" if hunk.reason else hunk.why
            yield annotation(level, prefix + hunk.file, hunk.line, why, _TITLE)
    for message in (*map(_has_lapsed, result.lapsed), *(f"{_TRUSTED} {fact}" for fact in result.facts_added)):
        yield annotation("warning", prefix + config, 1, message, _TITLE)


def _why(hunk: HunkJudgement) -> str:
    return f"{hunk.reason} ({hunk.why})" if hunk.reason else hunk.why


def _acceptances(result: "Verification") -> list[Block]:
    blocks: list[Block] = [Text(_has_lapsed(table), "warning") for table in result.lapsed]
    tables = [
        f"[[branches.accept_hunk]]  # line {hunk.line}\nfile = {json.dumps(hunk.file, ensure_ascii=False)}\n"
        f'hunk = "{hunk.hunk}"\nreason = ""'
        for hunk in result.hunks
        if hunk.hunk and hunk.verdict in ("changed", "unjudged")
    ]
    if tables:
        blocks.append(Text("To let a hunk pass after review, add its table to the config, with a reason:"))
        blocks.append(Code("\n\n".join(tables)))
    return blocks


def _has_lapsed(table: AcceptedHunk) -> str:
    return (
        f"The acceptance of hunk {table.hunk} in {table.file} ({table.reason}) has lapsed: the hunk has"
        " changed or is gone. Review it again, or remove the table."
    )


def _tone(verdict: str) -> Tone:
    return _TONES.get(verdict, "plain" if verdict == "built" else "warning")
