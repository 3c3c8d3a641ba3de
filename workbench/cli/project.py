"""`init`."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def init(
    config: Annotated[Path, typer.Option("--config", metavar="FILE", help="Where to write it.")] = Path(
        "workbench.toml"
    ),
) -> None:
    """Write a starter config that fits this machine and, if it uses CMake, this project."""
    from workbench.starter.write import write_starter

    write_starter(config)
    print(f"Wrote {config}. `workbench list` shows its cells, and `workbench run` runs them.")
