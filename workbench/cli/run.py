"""`build`, `run` and `shell`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from workbench.cli.options import (
    CellChoice,
    ConfigOption,
    OutOption,
    RunFormatOption,
    RunOptions,
    with_groups,
)
from workbench.errors import UsageError
from workbench.reports.formats import RunFormat

if TYPE_CHECKING:
    from workbench.results.model import Run

app = typer.Typer()


@app.command()
@with_groups
def run(
    choice: CellChoice,
    run_options: RunOptions,
    config: ConfigOption = None,
    out: OutOption = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Finish an interrupted run: the one in --out, or the latest.")
    ] = False,
    slurm: Annotated[
        bool, typer.Option("--slurm", help="Build here, and run each cell as a Slurm job.")
    ] = False,
    output: RunFormatOption = "table",
) -> None:
    """Build each cell, run its cases and print the table.

    A cell is one suite on one toolchain. For example: workbench run cuda-13.5 --cases 'spmv/*'
    """
    from workbench.cli.progress import CellProgress
    from workbench.execution.executor import Executor
    from workbench.execution.folders import reopen_run
    from workbench.matrix.config import load_config
    from workbench.matrix.selection import Selection

    project, options, selection, folder = load_config(config), run_options.parsed(), choice.selection(), None
    if slurm:
        from workbench.execution.slurm import slurm_options

        options = slurm_options(options)
    if resume:
        folder, options = reopen_run(project, options, out)
        selection = selection or Selection(folder.plan().cells)
    with CellProgress() as progress, Executor(project, options, progress) as executor:
        cells = executor.choose(selection)
        folder = folder or executor.start(cells, out, selection=selection)
        result = executor.run(cells, folder, slurm=slurm)
    _conclude(result, executor.config.root, output)


@app.command()
@with_groups
def build(
    choice: CellChoice,
    run_options: Annotated[RunOptions, "runtime", "jobs", "offline", "cache_dir"],
    config: ConfigOption = None,
    bundle: Annotated[
        Path | None,
        typer.Option(
            "--bundle", metavar="DIR", help="Also pack each cell, to run it on a host with no network."
        ),
    ] = None,
    out: OutOption = None,
    output: RunFormatOption = "table",
) -> None:
    """Install each cell's toolchain and compile, without running anything. Needs no GPU."""
    from workbench.cli.progress import CellProgress
    from workbench.execution.executor import Executor
    from workbench.matrix.config import load_config

    selection = choice.selection()
    with (
        CellProgress() as progress,
        Executor(load_config(config), run_options.parsed(), progress) as executor,
    ):
        result = executor.build(executor.choose(selection), out, selection, bundle)
    _conclude(result, executor.config.root, output)


@app.command()
@with_groups
def shell(
    cell: Annotated[str, typer.Argument(metavar="CELL", help="One cell, or a toolchain.")],
    run_options: Annotated[RunOptions, "runtime", "gpus", "offline", "cache_dir"],
    command: Annotated[list[str] | None, typer.Argument(help="After `--`: run this, not a shell.")] = None,
    config: ConfigOption = None,
) -> None:
    """Open a shell in a cell's toolchain, in the current folder, with its suite's variables.

    For example: workbench shell cuda-13.5 -- nvcc --version
    """
    from workbench.cli.progress import CellProgress
    from workbench.execution.executor import Executor
    from workbench.matrix.config import load_config
    from workbench.matrix.selection import Selection

    progress = CellProgress()
    with Executor(load_config(config), run_options.parsed(), progress) as executor:
        chosen, *others = executor.choose(Selection([cell]))
        if any(other.label != chosen.label for other in others):
            raise UsageError(f"{cell!r} names several cells; choose one, such as {chosen.id}.")
        with progress:
            run_in_cell = executor.prepare_shell(chosen)
        status = run_in_cell(command or ["bash"])
    raise typer.Exit(status)


def _conclude(result: "Run", root: Path, output: RunFormat) -> NoReturn:
    from workbench.reports.diagnostics import annotations
    from workbench.reports.output import annotate
    from workbench.reports.render import publish

    annotate(
        lambda prefix: annotations([error for cell in result.cells for error in cell.errors], prefix), root
    )
    publish(result, output)
    print(f"Results and logs: {result.cells[0].folder}", file=sys.stderr)
    raise typer.Exit(result.exit_code)
