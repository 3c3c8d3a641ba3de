"""The command that runs a cell again, in this clone of the project or in another."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from workbench.execution.options import Options
from workbench.files import repository_top
from workbench.matrix.config import Config, nearest_config


def repeat_command(config: Config, options: Options, command: Sequence[str]) -> str:
    """`command` is like `run CELL`. It holds for the current folder."""
    words, defaults = ["workbench", *command], Options()
    nearest = nearest_config(Path.cwd().resolve())
    if config.path and (nearest is None or nearest.resolve() != config.path):
        words += ["--config", _portable(str(config.path))]
    for name in ("runtime", "level", "seed", "device"):
        if getattr(options, name) != getattr(defaults, name):
            words += [f"--{name}", str(getattr(options, name))]
    if options.bundle:
        words += ["--bundle", _portable(options.bundle)]
    for path in options.inputs:
        words += ["--input", _portable(path)]
    return shlex.join(words)


def _portable(path: str) -> str:
    """Relative, if it is part of what another clone would have."""
    here = Path.cwd().resolve()
    plain = Path(os.path.normpath(path))
    if plain.is_absolute() and plain.is_relative_to(repository_top(here) or here):
        return os.path.relpath(plain, here)
    return path
