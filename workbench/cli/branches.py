"""`branches scan`, `prune` and `verify`."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from workbench.cli import options as shared
from workbench.errors import Exit, UsageError

if TYPE_CHECKING:
    from workbench.branches.project import SourceProject
    from workbench.matrix.config import Config

app = typer.Typer(
    name="branches", no_args_is_help=True, help="Find legacy version guards, remove them, and prove it safe."
)
ScopeArgument = Annotated[Path, typer.Argument(help="A folder or one file of the project.")]
SupportOption = Annotated[
    list[str] | None,
    typer.Option("--support", metavar="RANGE", help="Like 'cuda>=12.0' or 'cpu=none'. Repeatable."),
]


def _open(path: Path, config: Path | None, support: list[str] | None) -> "tuple[SourceProject, Config]":
    from workbench.branches.project import open_project
    from workbench.matrix.config import load_config, override_support

    loaded = load_config(config, start=path)
    return open_project(path, loaded, override_support(loaded.file.support, support or ())), loaded


@app.command()
def scan(
    path: ScopeArgument = Path(),
    config: shared.ConfigOption = None,
    support: SupportOption = None,
    output: shared.SummaryFormatOption = "table",
) -> None:
    """List every version guard with its verdict, and what raising each floor would free."""
    from workbench.branches import summaries
    from workbench.branches.scan import scan as scan_project

    found = scan_project(_open(path, config, support)[0])
    if output == "json":
        from workbench.reports.data import to_json

        print(to_json(found), end="")
    elif output == "markdown":
        from workbench.reports.output import write_document

        print(write_document(summaries.scan_document(found), output), end="")
    else:
        print(
            "\n".join([*map(summaries.guard_line, found.guards), "", *summaries.scan_totals(found)]).lstrip()
        )


@app.command()
def prune(
    path: ScopeArgument = Path(),
    config: shared.ConfigOption = None,
    support: SupportOption = None,
    write: Annotated[bool, typer.Option("--write", help="Change the files, all or none.")] = False,
    check: Annotated[bool, typer.Option("--check", help="Exit 1 if there is anything to remove.")] = False,
    simplify: Annotated[
        bool, typer.Option("--simplify", help="Also shorten conditions that lose no arm.")
    ] = False,
    output: Annotated[Literal["diff", "json"], typer.Option("--format", help="What to print.")] = "diff",
) -> None:
    """Print the patch that removes the branches which no supported configuration takes."""
    from workbench.branches.prune import prune as prune_project
    from workbench.reports.data import to_json
    from workbench.reports.document import printable
    from workbench.words import counted

    if write and check:
        raise UsageError("--check changes nothing and --write does; give one of them.")
    patch = prune_project(_open(path, config, support)[0], simplify)
    diff = patch.diff() if output == "json" or not write else b""
    if write:
        patch.write()
    removed = sum(len(old.splitlines()) - len(new.splitlines()) for old, new in patch.changes.values())
    if output == "json":
        files = list(map(printable, patch.changes))
        text = diff.decode(errors="replace")
        print(to_json({"files": files, "lines": removed, "diff": text, "left": patch.chores}), end="")
    else:
        sys.stdout.buffer.write(diff)
        sys.stdout.flush()
        for chore in patch.chores:
            print(printable(f"{chore.file}:{chore.line}: left for you: {chore.what}"), file=sys.stderr)
    amount = f"{counted(removed, 'line')} in {counted(len(patch.changes), 'file')}"
    print(
        f"{'Removed' if write else 'To remove:'} {amount if patch.changes else 'nothing'}.", file=sys.stderr
    )
    raise typer.Exit(Exit.BAD if check and patch.changes else Exit.OK)


@app.command()
@shared.with_groups
def verify(
    base: Annotated[str, typer.Option("--base", metavar="REF", help="The revision before the change.")],
    run_options: Annotated[
        shared.RunOptions, "cases", "runtime", "device", "gpus", "jobs", "offline", "cache_dir"
    ],
    path: ScopeArgument = Path(),
    config: shared.ConfigOption = None,
    support: SupportOption = None,
    proof_only: Annotated[bool, typer.Option("--proof-only", help="Build and run no cell.")] = False,
    cell: Annotated[list[str] | None, typer.Option("--cell", help="Only these cells. Repeatable.")] = None,
    out: shared.OutOption = None,
    output: shared.SummaryFormatOption = "table",
) -> None:
    """Prove that a change leaves every supported configuration as it was; then build and run the cells."""
    from workbench.branches import summaries
    from workbench.branches.tree import repository_top
    from workbench.branches.verify import verify as verify_project
    from workbench.matrix.cells import check_supported, expand, on_device, select
    from workbench.reports.data import to_json
    from workbench.reports.output import add_to_step_summary, write_document

    project, loaded = _open(path, config, support)
    cells = expand(loaded)
    check_supported(cells, project.universe.support)
    cells = [] if proof_only else select(cells, cell) if cell else cells
    cells = on_device(cells, run_options.device)
    result, run = verify_project(project, loaded, base, cells), None
    if cells and result.is_worth_building:
        from workbench.cli.progress import CellProgress
        from workbench.execution.executor import run_cells
        from workbench.matrix.selection import Selection

        with CellProgress() as progress:
            run = run_cells(loaded, cells, run_options.parsed(), progress, out, Selection(cell or ()))
    result = result.concluded(run)
    if run and result.exit_code != run.exit_code:
        from workbench.results.folder import RunFolder
        from workbench.results.model import Objection

        # Or `workbench report` would call it a pass.
        reason = "`branches verify` ran these cells, and could not prove its change safe."
        RunFolder(Path(str(run.cells[0].folder))).conclude(Objection("inconclusive", reason))
    document = summaries.verification_document(result)
    print(to_json(result) if output == "json" else write_document(document, output), end="")
    add_to_step_summary(document)
    if os.environ.get("GITHUB_ACTIONS"):
        root = project.tree.root
        prefix = "".join(f"{part}/" for part in root.relative_to(repository_top(root) or root).parts)
        for line in summaries.annotations(result, prefix):
            print(line, file=sys.stdout if output == "table" else sys.stderr)
    raise typer.Exit(result.exit_code)
