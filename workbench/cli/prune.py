"""`branches prune`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from workbench.cli import options as shared
from workbench.cli.branches import ScopeArgument, SupportOption, open_with_support
from workbench.errors import Exit, UsageError

app = typer.Typer()


@app.command()
def prune(
    path: ScopeArgument = Path(),
    config: shared.ConfigOption = None,
    support: SupportOption = None,
    write: Annotated[bool, typer.Option("--write", help="Apply the patch, to all files or none.")] = False,
    check: Annotated[
        bool,
        typer.Option("--check", help="For CI: exit 1 if there is anything to remove, or a suspicious guard."),
    ] = False,
    simplify: Annotated[
        bool, typer.Option("--simplify", help="Also drop the parts of live conditions that no longer matter.")
    ] = False,
    output: Annotated[Literal["diff", "json"], typer.Option("--format", help="What to print.")] = "diff",
) -> None:
    """Delete the branches that no supported release takes.

    It prints a patch, unless you pass --write. What you must finish yourself,
    such as an `#error` for the old minimum version, is listed on standard
    error.

    Example: workbench branches prune --write
    """
    from workbench.branches.prune import prune as prune_project
    from workbench.reports.data import to_json
    from workbench.reports.document import printable
    from workbench.words import counted

    if write and check:
        raise UsageError("--check changes nothing and --write does; give one of them.")
    patch = prune_project(open_with_support(path, config, support)[0], simplify)
    diff = patch.diff() if output == "json" or not write else b""
    if write:
        patch.write()
    removed = patch.lines_removed
    if output == "json":
        files = list(map(printable, patch.changes))
        text = diff.decode(errors="replace")
        left = {"left": patch.chores, "suspicious": patch.suspicious}
        print(to_json({"files": files, "lines": removed, "diff": text, **left}), end="")
    else:
        sys.stdout.buffer.write(diff)
        sys.stdout.flush()
        for chore in patch.chores:
            print(printable(f"{chore.file}:{chore.line}: left for you: {chore.what}"), file=sys.stderr)
    amount = f"{counted(removed, 'line')} in {counted(len(patch.changes), 'file')}"
    verb = "Removed" if write else "To remove:"
    print(f"{verb} {amount if patch.changes else 'nothing'}.", file=sys.stderr)
    if check and patch.suspicious:
        print(
            f"{counted(len(patch.suspicious), 'suspicious guard')}. Correct each, or give its `file`,"
            " `condition` and a `reason` under [[branches.accept]].",
            file=sys.stderr,
        )
    raise typer.Exit(Exit.BAD if check and (patch.changes or patch.suspicious) else Exit.OK)
