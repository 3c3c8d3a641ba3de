"""Start a run folder, or reopen one to finish it."""

import tomllib
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

import msgspec
import tomli_w

from workbench.errors import UsageError
from workbench.execution.options import Options
from workbench.execution.sources import sources_of
from workbench.execution.stages import Stages
from workbench.globs import require_matches
from workbench.matrix.config import FILE_NAME, Config
from workbench.matrix.model import Cell
from workbench.results.folder import Plan, RunFolder, latest_run
from workbench.results.sources import TestedSources

# These say how this host is used, and may change between the parts of one run.
_ABOUT_THE_HOST = ("gpus", "jobs", "offline", "cache_dir")


def start_run(
    stages: Stages, cells: Sequence[Cell], out: Path | None, kind: str, selection: Sequence[str]
) -> RunFolder:
    """Check the inputs, then write the plan and the config that it came from."""
    config = stages.config
    _check_globs(stages, cells)
    stages.suites.require_variables_read(cells)
    plan = Plan(
        cells=tuple(cell.id for cell in cells),
        options=msgspec.to_builtins(stages.options),
        selection=tuple(selection),
        sources=_sources(stages, cells),
        started=datetime.now(UTC).replace(microsecond=0),
        run_id=uuid4().hex,
    )
    folder = RunFolder.create(plan, config.root, out, kind)
    if config.path and not (folder.path / FILE_NAME).exists():
        tables = tomllib.loads(config.path.read_text(encoding="utf-8-sig"))
        tables.pop("sources", None)  # Its addresses can hold passwords.
        (folder.path / FILE_NAME).write_text(tomli_w.dumps(tables), encoding="utf-8")
    return folder


def reopen_run(
    config: Config, given: Options, out: Path | None, is_gate: bool = False
) -> tuple[RunFolder, Options]:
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
    # A gate goes on to time its cells after they have finished.
    if not (is_gate or any(map(folder.is_unfinished, folder.plan().cells))):
        raise UsageError(
            f"{folder.path} is finished. `workbench report` shows it; start a new run for new results."
        )
    return folder, msgspec.structs.replace(stored, **changes)


def require_same_plan(stages: Stages, cells: Sequence[Cell], folder: RunFolder) -> None:
    """The parts of a resumed run must add up to one test of one thing."""
    plan = folder.plan()
    if {cell.id for cell in cells} != set(plan.cells):
        raise UsageError(
            f"{folder.path} was started with other cells. Resume it without, or start a new run."
        )
    if plan.sources and (changed := plan.sources.differences(_sources(stages, cells))):
        raise UsageError(
            f"cannot resume {folder.path}: there are changes to the {' and the '.join(changed)}. "
            "Start a new run."
        )


def _sources(stages: Stages, cells: Sequence[Cell]) -> TestedSources:
    # A bundle was built from the sources of its own day.
    one_cell_a_suite = {} if stages.options.bundle else {cell.suite: cell for cell in cells}
    return sources_of(stages.config, map(stages.suites.of, one_cell_a_suite.values()))


def _check_globs(stages: Stages, cells: Sequence[Cell]) -> None:
    """A user's suite shows its cases only by running, so `RunFolder.read` checks that one's."""
    selected = [stages.case_names(cell) for cell in cells]
    if None not in selected:
        names = {name for listed in selected for name in listed or ()}
        require_matches(stages.options.cases, names, "`workbench list --cases '*'` shows them.")
