"""`branches verify`."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from workbench.cli import options as shared
from workbench.cli.branches import ScopeArgument, SupportOption, open_with_support
from workbench.errors import Exit, UsageError

if TYPE_CHECKING:
    from workbench.branches.verify import Verification
    from workbench.execution.options import Options
    from workbench.matrix.config import Config
    from workbench.matrix.model import Cell
    from workbench.results.kernels import KernelPolicy

app = typer.Typer()


@app.command()
@shared.with_groups
def verify(
    base: Annotated[
        str,
        typer.Option(
            "--base",
            metavar="REF",
            help="The commit or branch before the change; HEAD if it is not committed yet.",
        ),
    ],
    run_options: Annotated[
        shared.RunOptions, "cases", "runtime", "device", "gpus", "jobs", "offline", "cache_dir"
    ],
    path: ScopeArgument = Path(),
    config: shared.ConfigOption = None,
    support: SupportOption = None,
    proof_only: Annotated[
        bool, typer.Option("--proof-only", help="Only compare; build and run nothing.")
    ] = False,
    cell: Annotated[
        list[str] | None, typer.Option("--cell", help="Build and run only these cells. Repeatable.")
    ] = None,
    kernels: Annotated[
        Literal["report", "no-worse", "identical"] | None,
        typer.Option("--kernels", help="Also build the base, and compare the kernels by this policy."),
    ] = None,
    out: shared.OutOption = None,
    output: shared.SummaryFormatOption = "table",
) -> None:
    """Prove that a change leaves every supported build as it was.

    It compares the working tree with the base, then builds and runs the cells
    of your matrix. It exits 0 if every hunk is equivalent or accepted and the
    cells pass, 1 if a supported build changes or a cell fails, and 3 if
    something cannot be judged or no code has changed.

    Example: workbench branches verify --base main
    """
    from workbench.branches.proof import summaries
    from workbench.branches.tree import repository_top
    from workbench.branches.verify import verify as verify_project
    from workbench.matrix.cells import check_supported, expand, on_device, select
    from workbench.reports.data import to_json
    from workbench.reports.output import add_to_step_summary, write_document

    project, loaded = open_with_support(path, config, support)
    cells = expand(loaded)
    check_supported(cells, project.universe.support)
    if proof_only:
        cells = []
    elif cell:
        cells = select(cells, cell)
    cells = on_device(cells, run_options.device)
    if kernels and not cells:
        raise UsageError("--kernels compares what the cells build, so it needs a matrix and no --proof-only.")
    result = verify_project(project, loaded, base, cells).concluded(None)
    if cells and result.is_worth_building:
        result = _with_cells(result, loaded, cells, run_options.parsed(), cell or (), kernels, out)
    document = summaries.verification_document(result)
    print(to_json(result) if output == "json" else write_document(document, output), end="")
    add_to_step_summary(document)
    if os.environ.get("GITHUB_ACTIONS"):
        root = project.tree.root
        prefix = "".join(f"{part}/" for part in root.relative_to(repository_top(root) or root).parts)
        for line in summaries.annotations(result, prefix, loaded.path.name if loaded.path else ""):
            print(line, file=sys.stdout if output == "table" else sys.stderr)
    raise typer.Exit(result.exit_code)


def _with_cells(
    proof: "Verification",
    config: "Config",
    cells: "Sequence[Cell]",
    options: "Options",
    patterns: Sequence[str],
    policy: "KernelPolicy | None",
    out: Path | None,
) -> "Verification":
    from workbench.cli.progress import CellProgress
    from workbench.execution.executor import run_cells
    from workbench.gate.revision import compare_with_base
    from workbench.matrix.selection import Selection
    from workbench.results.folder import RunFolder
    from workbench.results.model import Objection

    with CellProgress() as progress:
        run = run_cells(config, cells, options, progress, out, Selection(patterns))
        folder = RunFolder(Path(str(run.cells[0].folder)))
        # Until the verdict is in, `workbench report` must not call it a pass.
        folder.conclude(Objection("inconclusive", "`branches verify` did not show its change to be safe."))
        builds = (
            compare_with_base(config, options, progress, cells, folder, proof.base, policy)
            if policy
            else None
        )
    result = proof.concluded(run, builds)
    if result.exit_code == run.exit_code:
        folder.conclude()
    elif result.exit_code == Exit.BAD:
        folder.conclude(Objection("fail", "`branches verify` found that its change alters the kernels."))
    return result
