"""`list`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from workbench.cli.options import CellChoice, ConfigOption, RunOptions, with_groups

if TYPE_CHECKING:
    from workbench.matrix.model import Cell

app = typer.Typer()


@app.command("list")
@with_groups
def list_cells(
    choice: CellChoice,
    run_options: Annotated[RunOptions, "cases", "inputs", "level"],
    config: ConfigOption = None,
    output: Annotated[
        Literal["table", "json", "github", "gitlab"],
        typer.Option("--format", help="`github` and `gitlab` give a CI matrix."),
    ] = "table",
) -> None:
    """Show the cells that the config gives or, with --cases GLOB, their cases."""
    import json

    from workbench.matrix.config import load_config

    project = load_config(config)
    chosen = choice.selection().of(project)
    if cases := run_options.cases:
        from workbench.execution.stages import Stages
        from workbench.globs import require_matches

        stages = Stages(project, run_options.parsed())
        names = list(dict.fromkeys(name for cell in chosen for name in stages.case_names(cell) or ()))
        require_matches(cases, names, "Try '*'. A suite of your own shows its cases only by running.")
        print(json.dumps({"cases": names}, indent=1) if output == "json" else "\n".join(names))
    elif output == "json":
        print(json.dumps({"cells": [_describe(cell) for cell in chosen]}, indent=1))
    elif output == "table":
        print(_table(chosen))
    else:
        from workbench.reports.ci_matrix import ci_matrix

        print(ci_matrix(chosen, output).rstrip("\n"))


def _describe(cell: "Cell") -> dict[str, object]:
    toolchain = cell.toolchain
    return {
        "id": cell.id,
        "toolchain": toolchain.name,
        "vendor": toolchain.vendor,
        "version": toolchain.version,
        "suite": cell.suite,
        "device": cell.device,
        "arch": cell.arch,
        "gcc": toolchain.gcc,
        "clang": toolchain.clang,
        "compiler": toolchain.compiler.name,
        "os": toolchain.os,
        "vary": dict(cell.vary),
        "versions": dict(cell.versions),
        "packages": cell.packages,
        "image": toolchain.image,
        "tags": cell.tags,
    }


def _source(cell: "Cell") -> str:
    toolchain = cell.toolchain
    if toolchain.on_host:
        return "this host"
    return toolchain.image or (f"packages on {toolchain.os}" if toolchain.os else "packages")


def _table(cells: Sequence["Cell"]) -> str:
    from tabulate import tabulate

    rows = [
        (
            cell.id,
            "none (compile only)" if cell.device == "none" else cell.device,
            _source(cell),
            " ".join(cell.tags),
        )
        for cell in cells
    ]
    return tabulate(rows, ["cell", "device", "toolchain from", "tags"], disable_numparse=True)
