"""What `verify` tells a person."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from workbench.reports.diagnostics import annotation
from workbench.reports.document import Block, Document, Heading, Table, Text, Tone
from workbench.reports.kernels import describe_kernels
from workbench.words import counted

if TYPE_CHECKING:
    from workbench.branches.verify import Verification

_TONES: dict[str, Tone] = {"pass": "good", "fail": "bad", "changed": "bad"}


def verification_document(result: "Verification") -> Document:
    tally = Counter(hunk.verdict for hunk in result.hunks)
    summary = (
        f"{counted(len(result.hunks), 'hunk')} since {result.base[:10]}: {tally['equivalent']} equivalent,"
        f" {tally['changed']} changing a supported configuration, {tally['unjudged']} not judged."
    )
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
        (f"{hunk.file}:{hunk.line}", Text(hunk.verdict, _tone(hunk.verdict)), hunk.why)
        for hunk in sorted(result.hunks, key=lambda hunk: hunk.verdict)
        if hunk.verdict != "equivalent"
    ]:
        blocks.append(Table(("hunk", "verdict", "why"), rows))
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


def annotations(result: "Verification", prefix: str) -> Iterator[str]:
    """GitHub's workflow commands. `prefix` leads from the top of the repository to the project."""
    for hunk in result.hunks:
        if hunk.verdict != "equivalent":
            level = "error" if hunk.verdict == "changed" else "warning"
            yield annotation(level, prefix + hunk.file, hunk.line, hunk.why, "workbench branches")


def _tone(verdict: str) -> Tone:
    return _TONES.get(verdict, "plain" if verdict == "built" else "warning")
