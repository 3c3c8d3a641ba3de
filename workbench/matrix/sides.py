"""Which cells `gate` and `bisect` compare, given two names: on which device, and for which architectures."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from workbench.errors import UsageError
from workbench.matrix.cells import expand, on_device
from workbench.matrix.config import Config
from workbench.matrix.gate_side import read_sides
from workbench.matrix.matching import match_sides
from workbench.matrix.model import Cell
from workbench.matrix.schema import DeviceKind
from workbench.matrix.toolchains import architecture_problem

Pair = tuple[Cell, Cell]
"""The baseline's cell, then the candidate's."""


@dataclass(frozen=True)
class Pairing:
    pairs: list[Pair]
    left_out: list[Cell]
    """Cells that a name stands for and that have no counterpart. The verdict must name them."""


def pair_sides(
    config: Config,
    baseline: str,
    candidate: str,
    prebuilt: bool = False,
    device: DeviceKind | None = None,
    each_architecture: bool = True,
) -> list[Pair]:
    return plan_pairs(config, baseline, candidate, prebuilt, device, each_architecture).pairs


def plan_pairs(
    config: Config,
    baseline: str,
    candidate: str,
    prebuilt: bool = False,
    device: DeviceKind | None = None,
    each_architecture: bool = True,
) -> Pairing:
    """Without `each_architecture`, two rows that name different ones make a single pair."""
    old_side, new_side = read_sides(config, expand(config), baseline, candidate)
    matched, left_out = match_sides(old_side, new_side)
    pairs = [_on(device, pair) for pair in matched]
    if "arch" not in new_side.axes:
        pairs = [_keeping_architecture(pair, config) for pair in pairs]
    if prebuilt:
        return Pairing([_borrowing(pair) for pair in _without_repeats(pairs)], left_out)
    if each_architecture and "arch" not in new_side.axes and not new_side.axes.get("name"):
        pairs = [found for pair in pairs for found in _on_each_architecture(pair, config)]
    return Pairing(_without_repeats(pairs), left_out)


def _on(device: DeviceKind | None, pair: Pair) -> Pair:
    old, new = on_device(pair, device)
    return old, new


def _keeping_architecture(pair: Pair, config: Config) -> Pair:
    """A candidate whose own row moved on to a newer architecture must still answer for the baseline's."""
    old, new = pair
    same_vendor = old.toolchain.vendor == new.toolchain.vendor
    if same_vendor and old.arch != new.arch and architecture_problem(new.toolchain, old.arch, config.catalog):
        return old, replace(new, arch=old.arch, row=None)
    return pair


def _on_each_architecture(pair: Pair, config: Config) -> Iterator[Pair]:
    """Across two architectures, nothing would show that the candidate still works for the baseline's."""
    old, new = pair
    if old.arch == new.arch or old.toolchain.vendor != new.toolchain.vendor:
        yield pair
        return
    yield old, replace(new, arch=old.arch, row=None)
    if architecture_problem(old.toolchain, new.arch, config.catalog):
        yield pair
    else:
        yield replace(old, arch=new.arch, row=None), new


def _without_repeats(pairs: Iterable[Pair]) -> list[Pair]:
    """The first of each, since a row's own cells come before their twins."""
    kept: dict[str, Pair] = {}
    for old, new in pairs:
        kept.setdefault(f"{old.id} {new.id}", (old, new))
    return list(kept.values())


def _borrowing(pair: Pair) -> Pair:
    """The candidate compiles nothing, and its name says who built what it runs."""
    old, new = pair
    if old.toolchain.vendor != new.toolchain.vendor:
        raise UsageError("--prebuilt needs two releases of one vendor.")
    if new.device == "none":
        raise UsageError(
            f"--prebuilt runs binaries, and {new.id} is only compiled. Give --device gpu or cpu."
        )
    return old, replace(new, row_name=f"built-with-{old.label}", built_by=old, row=None)
