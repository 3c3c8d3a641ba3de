"""`branches scan`, and what all commands that read sources share."""

import gc
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from workbench.cli import options as shared

if TYPE_CHECKING:
    from workbench.branches.project import SourceProject
    from workbench.matrix.config import Config

app = typer.Typer(
    name="branches",
    no_args_is_help=True,
    help="Remove the code that only unsupported releases need.\n\n"
    "Say which releases you support in workbench.toml. Then `scan` to see the version guards, `prune --write`"
    " to delete the dead branches, and `verify --base HEAD` to prove that safe.",
)
ScopeArgument = Annotated[
    Path, typer.Argument(help="The folder or file to work on. The rest of the project is still read.")
]
SupportOption = Annotated[
    list[str] | None,
    typer.Option(
        "--support",
        metavar="RANGE",
        help="What you support of one platform or library, in place of the config's line: 'cuda>=12.0',"
        " 'rocm=none' or 'cudnn>=9.0'. Repeatable.",
    ),
]


def open_with_support(
    path: Path, config: Path | None, support: list[str] | None
) -> "tuple[SourceProject, Config]":
    from workbench.branches.project import open_project
    from workbench.matrix.config import load_config
    from workbench.matrix.support import override_support

    # The index of a tree is many small objects that live to the end. Collecting is a tenth of a scan.
    gc.set_threshold(100_000)
    loaded = load_config(config, start=path)
    promised = override_support(loaded.file.support, support or (), loaded.file.branches.libraries)
    return open_project(path, loaded, promised), loaded


@app.command()
def scan(
    path: ScopeArgument = Path(),
    config: shared.ConfigOption = None,
    support: SupportOption = None,
    output: shared.SummaryFormatOption = "table",
) -> None:
    """List the version guards, and say which are dead.

    Each guard, such as `#if CUDA_VERSION < 12000`, gets a verdict and a reason.
    The last lines say how much code you could delete by dropping more releases.
    No file is changed.

    Example: workbench branches scan --support 'cuda>=12.0'
    """
    from msgspec.structs import replace

    from workbench.branches import summaries
    from workbench.branches.leftovers.search import mentions_beside
    from workbench.branches.scan import scan as scan_project

    project, _ = open_with_support(path, config, support)
    found = scan_project(project)
    found = replace(found, mentions=mentions_beside(project, found.guards))
    if output == "json":
        from workbench.reports.data import to_json

        print(to_json(found), end="")
    elif output == "markdown":
        from workbench.reports.output import write_document

        print(write_document(summaries.scan_document(found), output), end="")
    else:
        print("\n".join(summaries.scan_lines(found)).lstrip())


@app.command()
def suggest(
    path: ScopeArgument = Path(),
    config: shared.ConfigOption = None,
    support: SupportOption = None,
    write: Annotated[bool, typer.Option("--write", help="Add the proven facts to workbench.toml.")] = False,
    output: shared.SummaryFormatOption = "table",
) -> None:
    """Work out what your build tells about the guards.

    It reads CMake files, includes and compile commands for facts such as
    which platforms compile a folder. Each comes with its evidence and the
    guards that it would settle. Nothing is run.

    Example: workbench branches suggest --write
    """
    from workbench.branches.suggest import summaries
    from workbench.branches.suggest.config_edit import add_facts
    from workbench.branches.suggest.suggestions import suggest as find_facts
    from workbench.matrix.config import FILE_NAME

    project, loaded = open_with_support(path, config, support)
    found, written_to = find_facts(project), None
    if write and found.proven:
        file = loaded.path or project.tree.root / FILE_NAME
        add_facts(file, found.proven)
        written_to = file.name
    if output == "json":
        from workbench.reports.data import to_json

        print(
            to_json({"facts": found.found, "problems": found.problems, "written": bool(written_to)}), end=""
        )
    elif output == "markdown":
        from workbench.reports.output import write_document

        print(write_document(summaries.suggestions_document(found, written_to), output), end="")
    else:
        lines = [line for suggestion in found.found for line in summaries.suggestion_lines(suggestion)]
        print("\n".join([*lines, "", *summaries.totals(found, written_to)]).lstrip())
