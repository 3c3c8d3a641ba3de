"""Hold merged shards against the cells that should have reported."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from workbench.matrix.cells import expand
from workbench.matrix.config import FILE_NAME, Config, load_config
from workbench.matrix.model import Cell
from workbench.matrix.schema import DeviceKind
from workbench.matrix.selection import Selection
from workbench.results.folder import RunFolder
from workbench.results.model import FAILURES, CellResult, Run

_NEVER_REPORTED = (
    "it never reported. If it was not meant to run, select the cells with --cell, --tag or --pairwise."
)
_ONLY_BUILT = "its row asks for a run, and it was only compiled. If that was meant, add --device none."
_ONLY_ON_A_CPU = "its row asks for a GPU, and it ran on a CPU. If that was meant, add --device cpu."


def config_of_shards(run: Run, config: Config) -> Config:
    """A job that only merges needs no checkout, since each shard carries the config that it ran with."""
    copies = (Path(cell.folder, FILE_NAME) for cell in run.cells if cell.folder)
    copy = next((path for path in copies if path.is_file()), None)
    return load_config(copy) if copy and not config.path else config


def planned_cells(config: Config, selection: Selection) -> list[Cell]:
    if selection.patterns or selection.tags:
        return selection.of(config)
    # The default matrix fits one machine, so it says nothing of what other machines were to run.
    cells = expand(config)
    return selection.among(cells) if cells else []


def with_plan(run: Run, planned: Sequence[Cell]) -> Run:
    """In the plan's order. A cell outside the plan stays, so that no selection hides a failure."""
    cells = {cell.id: CellResult(id=cell.id, status="missing", cause=_NEVER_REPORTED) for cell in planned}
    devices = {cell.id: cell.device for cell in planned}
    for cell in run.cells:
        cause = _too_little(cell, devices.get(cell.id, "none"))
        cells[cell.id] = replace(cell, status="missing", cause=cause) if cause else cell
    return replace(run, cells=tuple(cells.values())).concluded()


def _too_little(cell: CellResult, asked: DeviceKind) -> str | None:
    if cell.status == "built" and asked != "none":
        return _ONLY_BUILT
    if asked != "gpu" or cell.status in FAILURES or not cell.folder:
        return None
    record = RunFolder(Path(cell.folder)).record(cell.id)
    return _ONLY_ON_A_CPU if record and record.facts and record.facts.flags.get("cpu") else None
