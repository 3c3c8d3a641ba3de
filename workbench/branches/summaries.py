"""What `scan` tells a person."""

from collections import Counter

from workbench.branches.scan import Scan
from workbench.branches.verdicts import VersionGuard
from workbench.reports.document import Block, Document, Heading, Table, Text, printable
from workbench.words import counted

_MENTIONS = "Other places that test a version or name a dropped release"


def guard_line(guard: VersionGuard) -> str:
    held = f" ({counted(guard.lines, 'line')})" if guard.lines else ""
    return printable(f"{guard.file}:{guard.line}: {guard.verdict}: {guard.condition}{held}\n    {guard.why}")


def scan_lines(scan: Scan) -> list[str]:
    lines = list(map(guard_line, scan.guards))
    if scan.mentions:
        lines += ["", f"{_MENTIONS}:"]
        lines += (printable(f"{place.file}:{place.line}: {place.why}") for place in scan.mentions)
    return [*lines, "", *scan_totals(scan)]


def scan_totals(scan: Scan) -> list[str]:
    guards = counted(len(scan.guards), "version guard")
    if tally := Counter(guard.verdict for guard in scan.guards):
        guards += ": " + ", ".join(f"{count:,} {verdict}" for verdict, count in tally.most_common())
    lines = [f"{guards}.", f"Dead now: {_lines_in_files(scan.dead_lines, scan.dead_files)}."]
    for saving in scan.savings:
        freed = _lines_in_files(saving.lines, saving.files)
        lines.append(f"Dropping {saving.drops} frees {freed} (--support '{saving.support}').")
    if tally["unknown"] or any("`only`" in guard.why for guard in scan.guards):
        lines.append(
            "`workbench branches suggest` looks in your build files for facts that settle more guards."
        )
    return lines


def _lines_in_files(lines: int, files: int) -> str:
    return f"{counted(lines, 'line')} in {counted(files, 'file')}"


def scan_document(scan: Scan) -> Document:
    rows = [
        (f"{guard.file}:{guard.line}", guard.verdict, guard.condition, str(guard.lines), guard.why)
        for guard in scan.guards
    ]
    blocks: list[Block] = [Heading("Version guards"), *map(Text, scan_totals(scan))]
    if rows:
        blocks.append(Table(("guard", "verdict", "condition", "lines", "why"), rows))
    if places := [(f"{place.file}:{place.line}", place.why) for place in scan.mentions]:
        blocks += [Heading(_MENTIONS), Table(("place", "why"), places)]
    return blocks
