"""`branches raise`."""

import sys
from typing import Annotated, Literal

import typer

from workbench.cli import options as shared

app = typer.Typer()


@app.command("raise")
def raise_minimum(
    minimums: Annotated[
        list[str], typer.Argument(metavar="MINIMUM...", help="The new minimum, in quotes: 'cuda>=12.0'.")
    ],
    config: shared.ConfigOption = None,
    write: Annotated[bool, typer.Option("--write", help="Apply the patch, to all files or none.")] = False,
    output: Annotated[
        Literal["diff", "json", "markdown"],
        typer.Option("--format", help="What to print. `markdown` is a pull request's description."),
    ] = "diff",
) -> None:
    """Stop supporting old releases: config, code, builds and docs, in one patch.

    It prints the patch, unless you pass --write. Whatever else tests or names a
    dropped release is listed on standard error. It never lowers a minimum.

    Example: workbench branches raise 'cuda>=12.0' --write
    """
    from workbench.branches.raising import summary
    from workbench.branches.raising.change import raise_floors
    from workbench.matrix.config import load_config
    from workbench.reports.data import to_json
    from workbench.reports.document import printable
    from workbench.reports.output import write_document

    change = raise_floors(load_config(config), minimums)
    patch = change.patch
    diff = patch.diff() if output == "json" or (output == "diff" and not write) else b""
    if write:
        patch.write()
    if output == "json":
        result = {
            "minimums": {floor.name: floor.version for floor in change.floors},
            "files": list(map(printable, patch.changes)),
            "lines": patch.lines_removed,
            "steps": change.steps,
            "diff": diff.decode(errors="replace"),
            "left": change.left,
        }
        print(to_json(result), end="")
    elif output == "markdown":
        print(write_document(summary.description(change), output), end="")
    else:
        sys.stdout.buffer.write(diff)
        sys.stdout.flush()
        for leftover in change.left:
            print(summary.leftover_line(leftover), file=sys.stderr)
    print(summary.totals(change, write), file=sys.stderr)
