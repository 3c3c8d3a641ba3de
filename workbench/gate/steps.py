"""The cells that `bisect` steps through: releases, or the versions on one axis."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from packaging.version import Version

from workbench.catalog import Catalog
from workbench.errors import UsageError
from workbench.matrix.axes import axes_of, differing, with_axes
from workbench.matrix.features import VERSIONS, agree
from workbench.matrix.model import Cell, Toolchain
from workbench.matrix.sides import Pair
from workbench.matrix.toolchains import cusparse_releases

_MOST_MINOR_RELEASES = 100


def steps_between(ends: Pair, catalog: Catalog, matrix: Sequence[Cell] = ()) -> list[Cell]:
    """Oldest first: toolkit releases or, when the ends share one, the versions of what they differ in."""
    one, other = (cell.toolchain for cell in ends)
    if one.vendor != other.vendor or not (one.release and other.release) or ends[0].label == ends[1].label:
        raise UsageError(
            "bisect needs two different releases of one vendor, such as cuda-13.0 and cuda-13.5."
        )
    if one.version != other.version:
        old, new = sorted(ends, key=lambda cell: Version(cell.toolchain.version))
        steps = [replace(old, toolchain=found) for found in _toolkits(old.toolchain, new.toolchain, catalog)]
        moved = _with_release_of(new, old)
        besides = differing(old, new) - {"cusparse"}
    else:
        axis = _ordered_axis(ends)
        old, new = sorted(ends, key=lambda cell: _version_on(axis, cell))
        steps = [with_axes(old, {axis: value}) for value in _values(axis, old, new, catalog, matrix)]
        moved = with_axes(old, {axis: axes_of(new)[axis]})
        besides = differing(old, new) - {axis}
    steps = [replace(step, row_name=None, row=None) for step in steps]
    # Or the last step would be blamed for what the two rows do differently.
    is_row_alike = not besides - {"name"} and (old.packages, _env(old)) == (new.packages, _env(new))
    if not is_row_alike:
        steps.append(replace(moved, row_name="on-the-older-row", row=None))
    return [old, *steps, new]


def _env(cell: Cell) -> dict[str, str]:
    return {name: value for name, value in cell.env.items() if name not in dict(cell.vary)}


def _with_release_of(new: Cell, old: Cell) -> Cell:
    moved = replace(old, toolchain=new.toolchain)
    if new.toolchain.is_ready_made:
        return moved
    return with_axes(moved, {axis: axes_of(old).get(axis) for axis in ("compiler", "host", "os")})


def _ordered_axis(ends: Pair) -> str:
    one, other = map(axes_of, ends)
    axes = [axis for axis in differing(*ends) if axis in one and axis in other]
    ordered = [axis for axis in axes if axis in ("cusparse", "host") or axis.startswith(VERSIONS)]
    is_one_family = bool(ends[0].toolchain.clang) == bool(ends[1].toolchain.clang)
    if len(ordered) != 1 or not is_one_family:
        raise UsageError(
            f"no line of releases leads from {ends[0].label} to {ends[1].label}; `gate` compares the two. "
            "To step through cuSPARSE, gcc, Clang or a package, give one of them a version on both sides, "
            "as in cuda-13.5-gcc11 cuda-13.5-gcc15."
        )
    return ordered[0]


def _version_on(axis: str, cell: Cell) -> Version:
    return Version(axes_of(cell)[axis].removeprefix("gcc").removeprefix("clang"))


def _values(axis: str, old: Cell, new: Cell, catalog: Catalog, matrix: Sequence[Cell]) -> list[str]:
    """Those between the ends. One that cannot be installed will be stepped over."""
    first, last = _version_on(axis, old), _version_on(axis, new)
    if axis == "host":
        family = "clang" if old.toolchain.clang else "gcc"
        return [f"{family}{major}" for major in range(first.major + 1, last.major)]
    if axis == "cusparse":
        assert old.toolchain.release
        versions = set(cusparse_releases(old.toolchain.release, catalog.releases(old.toolchain.vendor)))
    else:
        # The catalog has no list of a package's releases.
        versions = {axes_of(cell)[axis] for cell in matrix if axis in axes_of(cell)}
        if first.major == last.major and last.minor - first.minor < _MOST_MINOR_RELEASES:
            versions |= {f"{first.major}.{minor}" for minor in range(first.minor + 1, last.minor)}
    between = (version for version in versions if first < Version(version) < last)
    return sorted((version for version in between if not agree(str(first), version)), key=Version)


def _toolkits(old: Toolchain, new: Toolchain, catalog: Catalog) -> Iterator[Toolchain]:
    """Patch releases too, if an end is one."""
    versions = []
    for release in catalog.releases(old.vendor):
        patches = release.installable_patches() if old.is_patch or new.is_patch else []
        versions += patches or [release.version]
    for version in versions:
        # An end such as 13.0 stands for any of its patches, so none of them is known to come after it.
        is_between = Version(old.version) < Version(version) < Version(new.version)
        if is_between and not agree(old.version, version) and not agree(new.version, version):
            step = catalog.named(old.vendor, version)
            # The row's other axes stay; these three belong to one release.
            yield replace(old, version=version, release=step, cusparse=None, image=None, activate=None)
