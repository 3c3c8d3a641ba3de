"""Can this host run the matrix? Each finding comes with its remedy."""

import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from workbench.errors import Unavailable
from workbench.matrix.model import Cell
from workbench.runtimes.host import host_toolchain
from workbench.runtimes.interface import Needs
from workbench.runtimes.select import Runtimes
from workbench.vendors import VENDORS
from workbench.vendors.gpus import discover, passthrough
from workbench.vendors.records import Gpu, Vendor

_ENOUGH_BYTES, _AMPLE_BYTES = 5e9, 20e9


@dataclass(frozen=True)
class HostCheck:
    name: str
    status: Literal["ok", "warning", "problem"]
    """With a problem, some cell cannot run."""
    detail: str
    remedy: str = ""


def examine(
    runtimes: Runtimes, cells: Sequence[Cell], is_isolated: Callable[[Cell], bool]
) -> Iterator[HostCheck]:
    yield from _engine(runtimes, cells, is_isolated)
    yield _disk("cache", runtimes.store.cache.root)
    for vendor in VENDORS:
        yield from _gpus(vendor, [cell for cell in cells if cell.toolchain.vendor == vendor], runtimes)
    on_host = [cell.toolchain for cell in cells if cell.toolchain.on_host]
    for toolchain in dict.fromkeys(on_host):
        try:
            host_toolchain(toolchain, Needs(), runtimes.store.cache)
            yield HostCheck(toolchain.name, "ok", "its compiler is on this host")
        except Unavailable as error:
            yield _problem(toolchain.name, error)


def _engine(
    runtimes: Runtimes, cells: Sequence[Cell], is_isolated: Callable[[Cell], bool]
) -> Iterator[HostCheck]:
    try:
        engine = runtimes.docker().engine
    except Unavailable as error:
        found = _problem("engine", error)
        stuck = [cell for cell in cells if _needs_engine(runtimes, cell, is_isolated(cell))]
        if stuck:
            detail = f"{found.detail}, and {_some(stuck)} needs one"
            yield HostCheck("engine", "problem", detail, found.remedy)
        else:
            yield HostCheck("engine", "warning", f"{found.detail}; cells run in local folders", found.remedy)
        return
    yield HostCheck("engine", "ok", f"{engine.info.get('ServerVersion')} at {engine.address}")
    if engine.data_folder:
        yield _disk("images", engine.data_folder)


def _needs_engine(runtimes: Runtimes, cell: Cell, isolated: bool) -> bool:
    try:
        runtimes.choose(cell.toolchain, isolated)
    except Unavailable:
        return not cell.toolchain.on_host
    return False


def _disk(name: str, folder: Path) -> HostCheck:
    existing = next(path for path in (folder, *folder.parents) if os.access(path, os.F_OK))
    if name == "cache" and not (existing.is_dir() and os.access(existing, os.W_OK)):
        return HostCheck(name, "problem", f"{folder} is not writable", "Set WORKBENCH_CACHE_DIR.")
    free = shutil.disk_usage(existing).free
    detail = f"{free / 1e9:.0f} GB free in {folder}"
    if free >= _AMPLE_BYTES:
        return HostCheck(name, "ok", detail)
    remedy = "A toolchain takes 1 to 5 GB. Free some with `workbench clean`, or use another disk."
    return HostCheck(name, "warning" if free >= _ENOUGH_BYTES else "problem", detail, remedy)


def _gpus(vendor: Vendor, cells: Sequence[Cell], runtimes: Runtimes) -> Iterator[HostCheck]:
    name = f"{vendor} GPUs"
    try:
        gpus = discover(vendor)
    except Unavailable as error:
        yield _problem(name, error)
        return
    wanting = [cell for cell in cells if cell.device == "gpu"]
    if not gpus and wanting:
        remedy = 'Run it on a host with a GPU, or set its row\'s device = "none" to compile only.'
        yield HostCheck(name, "problem", f"none, and {_some(wanting)} needs one", remedy)
    elif not gpus:
        yield HostCheck(name, "ok", "none")
    else:
        for gpu in gpus:
            facts = (gpu.name, gpu.architecture, gpu.driver and f"driver {gpu.driver}")
            yield HostCheck(f"{vendor} GPU {gpu.index}", "ok", ", ".join(filter(None, facts)))
        yield from _passthrough(gpus, runtimes)
        yield from _drivers(gpus, wanting)


def _passthrough(gpus: Sequence[Gpu], runtimes: Runtimes) -> Iterator[HostCheck]:
    try:
        engine = runtimes.docker().engine
    except Unavailable:
        return
    name = f"{gpus[0].vendor} passthrough"
    try:
        requested = passthrough(gpus, engine.info).requests
        yield HostCheck(name, "ok", "by device request" if requested else "by device nodes")
    except Unavailable as error:
        yield _problem(name, error)


def _drivers(gpus: Sequence[Gpu], cells: Sequence[Cell]) -> Iterator[HostCheck]:
    releases = {cell.toolchain.name: cell.toolchain.release for cell in cells}
    for name, release in releases.items():
        if not release:
            continue
        obstacles = [release.obstacle(gpu) for gpu in gpus]
        if all(obstacles):
            remedy = "Upgrade the driver, or run it on another host."
            yield HostCheck(name, "problem", str(obstacles[0]), remedy)


def _problem(name: str, error: Unavailable) -> HostCheck:
    """An error's last sentence is its remedy."""
    detail, full_stop, remedy = str(error).rpartition(". ")
    if not full_stop:
        return HostCheck(name, "problem", str(error))
    return HostCheck(name, "problem", detail, remedy)


def _some(cells: Sequence[Cell]) -> str:
    if len(cells) == 1:
        return cells[0].id
    return f"{cells[0].id} (with {len(cells) - 1} more)"
