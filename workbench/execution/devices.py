"""Which of this host's GPUs a cell can use, and what to compile for."""

from collections.abc import Sequence

from workbench.catalog import Catalog
from workbench.errors import Unavailable
from workbench.matrix.model import Cell
from workbench.vendors.gpus import discover
from workbench.vendors.records import Gpu


def usable_gpus(cell: Cell, allowed: Sequence[int], arch: str | None) -> list[Gpu]:
    """GPUs of one architecture that can run `cell` built for `arch`; none if it wants none."""
    if cell.device != "gpu":
        return []
    vendor, release = cell.toolchain.vendor, cell.toolchain.release
    present = discover(vendor)
    if not present:
        raise Unavailable(
            f"this host has no {cell.toolchain.record.maker} GPU. "
            "Run it elsewhere, or compile only with --device none."
        )
    gpus = [gpu for gpu in present if not allowed or gpu.index in allowed]
    if not gpus:
        raise Unavailable(
            f"--gpus names none of this host's: {', '.join(str(gpu.index) for gpu in present)}."
        )

    def obstacle(gpu: Gpu) -> str | None:
        if arch and gpu.architecture and not cell.toolchain.record.runs_on(arch, gpu.architecture):
            return f"code for {arch} does not run on {gpu.name} ({gpu.architecture})"
        return release.obstacle(gpu) if release else None

    able = [gpu for gpu in gpus if obstacle(gpu) is None]
    if not able:
        raise Unavailable(f"{obstacle(gpus[0])}. Run it on another host, or compile only with --device none.")
    alike = [gpu for gpu in able if gpu.architecture == able[0].architecture]
    if len(alike) < cell.gpus:
        raise Unavailable(
            f"its row asks for {cell.gpus} GPUs of one kind, and {len(alike)} can be used here."
        )
    return alike


def architecture(cell: Cell, allowed: Sequence[int], catalog: Catalog) -> str | None:
    """The row's, else that of the GPU present, else the catalog's choice."""
    if cell.arch or cell.toolchain.record.architecture_pattern is None:
        return cell.arch
    try:
        present = [gpu.architecture for gpu in usable_gpus(cell, allowed, None)]
    except Unavailable:  # Building never needs a GPU.
        present = []
    release = cell.toolchain.release
    choices = [*present, release and release.default_architecture]
    choices += [other.default_architecture for other in reversed(catalog.releases(cell.toolchain.vendor))]
    return next(choice for choice in choices if choice)
