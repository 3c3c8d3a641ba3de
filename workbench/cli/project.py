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
    """Write a config for this CMake, Meson, Make or Python project. It runs none of the project's code."""
    from workbench.starter.write import write_starter

    print(write_starter(config))
