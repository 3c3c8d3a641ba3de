"""From the config's rows to cells, and from names to a selection."""

import difflib
import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from packaging.specifiers import SpecifierSet

from workbench.errors import Unavailable, UsageError
from workbench.matrix.axes import axes_of, not_a_name, read_name, with_axes
from workbench.matrix.config import Config
from workbench.matrix.defaults import default_device, default_rows
from workbench.matrix.features import VARY, VERSIONS
from workbench.matrix.model import BUILT_IN_SUITES, Cell, Toolchain
from workbench.matrix.row_checks import check_cell, check_row
from workbench.matrix.schema import DeviceKind, Row
from workbench.matrix.support import Support
from workbench.matrix.toolchains import checked, with_libraries_for
from workbench.vendors import VENDORS
from workbench.vendors.records import Vendor

MAX_CELLS = 10_000


def expand(config: Config) -> list[Cell]:
    """The cells that the config file lists."""
    return _expand(config, config.file.matrix)


def planned(config: Config) -> list[Cell]:
    """The config's cells or, with no config file, those that fit this machine."""
    return expand(config) if config.path else _expand(config, default_rows(config.catalog))


def choose(config: Config, patterns: Sequence[str] = (), tags: Sequence[str] = ()) -> list[Cell]:
    """The cells that a command line names. A whole cell id need not be in the matrix."""
    cells = planned(config)
    patterns = [found for pattern in patterns for found in _with_every_variant(cells, pattern, config)]
    for pattern in patterns:
        spelling = read_name(pattern.partition("/")[0], config)
        is_whole = spelling and spelling.release and "name" not in spelling.axes
        if is_whole and ("/" in pattern or not config.path) and not _matching(cells, pattern):
            cells += resolve(config, pattern)
    return select(cells, patterns, tags)


def _with_every_variant(cells: Sequence[Cell], pattern: str, config: Config) -> list[str]:
    """An id that leaves out a row's `vary` or `versions` stands for all their values, not for the first."""
    label, _, suite = pattern.partition("/")
    spelling = read_name(label, config)
    if not (suite and spelling and spelling.release) or _matching(cells, pattern):
        return [pattern]
    variants = []
    for cell in cells:
        left_out = [axis for axis in axes_of(cell) if axis not in spelling.axes]
        unset = dict.fromkeys(axis for axis in left_out if axis.startswith((VARY, VERSIONS)))
        if with_axes(cell, unset).id == pattern:
            variants.append(cell.id)
    return variants or [pattern]


def select(cells: Sequence[Cell], patterns: Sequence[str] = (), tags: Sequence[str] = ()) -> list[Cell]:
    """Every pattern and tag must select something, so that a typo cannot shrink a run unnoticed."""
    if not cells:
        raise Unavailable("the config has no cells. Add a [[matrix]] row.")
    wanted: set[str] = set()
    for pattern in patterns or ["*"]:
        if not (found := _matching(cells, pattern)):
            close = difflib.get_close_matches(pattern, [cell.id for cell in cells], n=1)
            hint = f"Did you mean {close[0]}?" if close else "`workbench list` shows them."
            raise Unavailable(f"no cell matches {pattern!r}. {hint}")
        wanted.update(cell.id for cell in found)
    chosen = [cell for cell in cells if cell.id in wanted]
    for tag in tags:
        if not any(tag in cell.tags for cell in chosen):
            raise Unavailable(f"no selected cell has the tag {tag!r}. `workbench list` shows the tags.")
    return [cell for cell in chosen if not tags or set(tags) & set(cell.tags)]


def resolve(config: Config, name: str) -> list[Cell]:
    """The cells of one toolchain, in the matrix or not.

    One that is not takes its suites, device and variables from the first toolchain of its vendor that runs.
    """
    cells = planned(config)
    if exact := [cell for cell in cells if name in (cell.id, cell.label)]:
        return exact
    if of_toolchain := [cell for cell in cells if name == cell.toolchain.name]:
        return of_toolchain
    label, _, suite = name.partition("/")
    spelling = read_name(label, config)
    if not (spelling and spelling.release) or "name" in spelling.axes:
        raise not_a_name(label)
    spelled = spelling.cell()
    checked_cell(spelled, config, spelled.arch)
    # Asked to run, it must not pass by being compiled.
    row = first_row([cell for cell in cells if cell.device != "none"], spelled.toolchain, suite)
    models = [cell for cell in row if cell.label == row[0].label]
    if suite:
        check_suite(config, suite, spelled.toolchain.vendor)
        models = [replace(models[0], suite=suite)]
    found = []
    for model in models:
        # Its name must not change, so what the row varies stays as a plain variable or package.
        packages = (*model.packages, *(package for package, _ in model.versions))
        plain = replace(model, toolchain=spelling.release, vary=(), packages=packages, tags=(), row=None)
        unset = dict.fromkeys(axes_of(plain))
        found.append(checked_cell(with_axes(plain, {**unset, **spelling.axes}), config))
    return found


def first_row(cells: Sequence[Cell], toolchain: Toolchain, suite: str) -> list[Cell]:
    """One release's cells from the vendor's first row that runs, else from its first compile-only row."""
    kin = [cell for cell in cells if cell.toolchain.vendor == toolchain.vendor]
    kin = [cell for cell in kin if cell.suite == suite] or kin
    if not kin:
        return [Cell(toolchain, device=default_device(toolchain.vendor))]
    first = next((cell for cell in kin if cell.device != "none"), kin[0])
    row = [cell for cell in kin if cell.row == first.row]
    return [cell for cell in row if cell.toolchain.version == first.toolchain.version]


def on_device(cells: Sequence[Cell], device: DeviceKind | None) -> list[Cell]:
    """Apply `--device`, and give each cell that will run on a GPU the libraries for it."""
    placed = []
    for cell in cells:
        kind, toolchain = device or cell.device, cell.toolchain
        _check_device(kind, toolchain.vendor, cell.suite)
        if kind == "gpu":
            toolchain = with_libraries_for(toolchain, cell.arch)
        placed.append(replace(cell, toolchain=toolchain, device=kind))
    return placed


def check_supported(cells: Sequence[Cell], support: Support) -> None:
    """A matrix that tests what the project does not promise contradicts it."""
    for cell in cells:
        release, promise = cell.toolchain.release, getattr(support, cell.toolchain.vendor)
        if promise is None:
            continue
        versions = (release.version, *release.patches) if release else ()
        if promise == "none" or (versions and not any(SpecifierSet(promise).filter(versions))):
            raise UsageError(
                f'{cell.id} is outside [support] {cell.toolchain.vendor} = "{promise}". '
                "Remove it from [[matrix]], or widen the range."
            )


def _matching(cells: Sequence[Cell], pattern: str) -> list[Cell]:
    return [cell for cell in cells if _matches(cell, pattern)]


def _matches(cell: Cell, pattern: str) -> bool:
    return any(fnmatchcase(name, pattern) for name in cell.names)


def _expand(config: Config, rows: Sequence[Row]) -> list[Cell]:
    cells: list[Cell] = []
    for index, row in enumerate(rows):
        try:
            cells += [replace(cell, row=index) for cell in _row_cells(config, row, MAX_CELLS - len(cells))]
        except UsageError as error:
            raise UsageError(f"{config.path}: matrix[{index}]: {error}") from error
    for cell_id, count in Counter(cell.id for cell in cells).items():
        if count > 1:
            raise UsageError(f"{config.path}: {count} cells are called {cell_id}. Give each row a `name`.")
    return cells


def _row_cells(config: Config, row: Row, room: int) -> Iterator[Cell]:
    releases = [(vendor, version) for vendor in VENDORS for version in getattr(row, vendor)]
    if not releases or not row.suite:
        raise UsageError('a row needs a release and a suite, such as cuda = ["12.9"].')
    if row.image and len(releases) > 1:
        raise UsageError("an `image` holds one release; give each release a row of its own.")
    check_row(row)
    axes = _axes_of_row(row)
    if len(releases) * len(row.suite) * math.prod(map(len, axes.values())) > room:
        raise UsageError(f"the matrix has over {MAX_CELLS:,} cells; shorten its lists.")
    for (vendor, _), suite in itertools.product(releases, row.suite):
        check_suite(config, suite, vendor)
        _check_device(row.device, vendor, suite)
    for (vendor, version), values, suite in itertools.product(
        releases, itertools.product(*axes.values()), row.suite
    ):
        plain = Cell(
            Toolchain(vendor, version, image=row.image, activate=row.activate),
            suite,
            row.device,
            row_name=row.name,
            gpus=row.gpus,
            env=row.env,
            tags=row.tags,
            slurm=row.slurm,
            packages=row.packages,
        )
        cell = with_axes(plain, dict(zip(axes, values, strict=True)))
        # Excluded first: that is how a product leaves out its impossible corners.
        if not is_excluded(cell, row):
            yield checked_cell(cell, config, cell.arch)


def _axes_of_row(row: Row) -> dict[str, Sequence[str]]:
    axes = {
        "hip": row.hip,
        "compiler": row.compiler,
        # A cell has one host compiler, so these two lists add up.
        "host": (*(f"gcc{major}" for major in row.gcc), *(f"clang{major}" for major in row.clang)),
        "os": row.os,
        "cusparse": row.cusparse,
        "arch": row.arch,
        **{VERSIONS + package: versions for package, versions in row.versions.items()},
        **{VARY + variable: values for variable, values in row.vary.items()},
    }
    return {axis: values for axis, values in axes.items() if values}


def is_excluded(cell: Cell, row: Row) -> bool:
    return any(_matches(cell, pattern) for pattern in row.exclude)


def checked_cell(cell: Cell, config: Config, arch: str | None = None) -> Cell:
    """With its release from the catalog. Raises `UsageError` if it cannot exist, or not for `arch`."""
    toolchain = checked(cell.toolchain, config.catalog, arch)
    check_cell(cell)
    return replace(cell, toolchain=toolchain)


def check_suite(config: Config, suite: str, vendor: Vendor) -> None:
    if suite not in (known := (*BUILT_IN_SUITES, *config.file.suite)):
        raise UsageError(
            f"there is no suite `{suite}`. Use one of {', '.join(known)}, or add [suite.{suite}]."
        )
    if suite in BUILT_IN_SUITES and suite in VENDORS[vendor].lacks:
        able = [f"`{name}`" for name, record in VENDORS.items() if suite not in record.lacks]
        raise UsageError(
            f"{BUILT_IN_SUITES[suite]} does not run on {VENDORS[vendor].title}; "
            f"give the `{suite}` suite a {' or '.join(able)} row."
        )


def _check_device(device: DeviceKind, vendor: Vendor, suite: str) -> None:
    if device == "cpu" and not VENDORS[vendor].has_cpu_device and suite in BUILT_IN_SUITES:
        raise UsageError(f'{vendor} kernels cannot run on a CPU. Use the device "none" to compile only.')
