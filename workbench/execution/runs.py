"""Start a run folder, or reopen one to finish it."""

import tomllib
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec
import tomli_w

from workbench.errors import UsageError
from workbench.execution.bench import Bench
from workbench.execution.options import Options
from workbench.expect import require_matches
from workbench.matrix.config import FILE_NAME, Config
from workbench.matrix.model import Cell
from workbench.results.folder import Plan, RunFolder, latest_run
from workbench.results.model import CellResult

# These say how this host is used, and may change between the parts of one run.
_ABOUT_THE_HOST = ("gpus", "jobs", "offline", "cache_dir")


def start_run(bench: Bench, cells: Sequence[Cell], out: Path | None, kind: str = "runs") -> RunFolder:
    """Check the inputs, then write the plan and the config that it came from."""
    _check_globs(bench, cells)
    plan = Plan(cells=tuple(cell.id for cell in cells), options=msgspec.to_builtins(bench.options))
    folder = RunFolder.create(plan, bench.config.root, out, kind)
    if bench.config.path and not (folder.path / FILE_NAME).exists():
        tables = tomllib.loads(bench.config.path.read_text(encoding="utf-8-sig"))
        tables.pop("sources", None)  # Its addresses can hold passwords.
        (folder.path / FILE_NAME).write_text(tomli_w.dumps(tables), encoding="utf-8")
    return folder


def reopen_run(config: Config, given: Options, out: Path | None) -> tuple[RunFolder, Options]:
    """The run to resume, with the options that it was started with."""
    folder = RunFolder(out or latest_run(config.root))
    try:
        stored = msgspec.convert(folder.plan().options, Options)
    except msgspec.ValidationError as error:
        raise UsageError(f"the options in {folder.path} are damaged ({error}). Start a new run.") from error
    changes = {name: getattr(given, name) for name in msgspec.to_builtins(given)}
    for name, value in changes.items():
        if name not in _ABOUT_THE_HOST and value != getattr(stored, name):
            raise UsageError(
                f"{folder.path} was started with other {name}. Resume it without, or start a new run."
            )
    if not any(map(folder.is_unfinished, folder.plan().cells)):
        raise UsageError(
            f"{folder.path} is finished. `workbench report` shows it; start a new run for new results."
        )
    return folder, msgspec.structs.replace(stored, **changes)


def check_globs_afterwards(options: Options, cells: Iterable[CellResult], folder: RunFolder) -> None:
    """A user's suite shows its cases only by running, so call this before calling a run good."""
    names = {case.name for cell in cells for case in cell.cases}
    require_matches(options.cases, names, f"The cases that other globs chose are in {folder.path}.")


def _check_globs(bench: Bench, cells: Sequence[Cell]) -> None:
    selected = [bench.case_names(cell) for cell in cells]
    if None not in selected:
        names = {name for each in selected for name in each or ()}
        require_matches(bench.options.cases, names, "`workbench list --cases '*'` shows them.")
