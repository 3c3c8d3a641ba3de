"""One side of a gate: the cells that its name stands for, and the twin that it has for any other cell."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from workbench.errors import UsageError
from workbench.matrix.axes import Axes, Spelling, axes_of, not_a_name, read_name, with_axes
from workbench.matrix.cells import check_suite, checked_cell, is_excluded
from workbench.matrix.config import Config
from workbench.matrix.model import Cell, Toolchain


@dataclass(frozen=True)
class Side:
    config: Config
    matrix: Sequence[Cell]
    label: str
    suite: str
    """Empty for all suites."""
    release: Toolchain | None
    """The vendor and the version alone. None for a name such as `gcc14`, which holds for every release."""
    axes: Axes
    """What its cells have. On any other axis they may have any value."""

    def has(self, cell: Cell) -> bool:
        own = axes_of(cell)
        return self.has_release_of(cell) and all(own.get(axis) == value for axis, value in self.axes.items())

    def has_release_of(self, cell: Cell) -> bool:
        return self.release is None or self.release == release_of(cell)

    def of_its_release(self) -> list[Cell]:
        return [cell for cell in self.matrix if self.has_release_of(cell) and self.suite in ("", cell.suite)]

    def listed(self) -> list[Cell]:
        """Its cells in the matrix. A whole id, or a label with a row's `name`, stands for no other cell."""
        cells = [cell for cell in self.of_its_release() if self.has(cell)]
        exact = [cell for cell in cells if cell.label == self.label]
        return exact if exact and (self.suite or "name" in self.axes) else cells

    def twin_of(self, cell: Cell, unset: Axes) -> Cell:
        """`cell` with this side's release and values, and none on the axes in `unset`.

        It is the matrix's own cell if there is one. Raises `UsageError` if it cannot exist, but not for
        its architecture, whose loss is a verdict.
        """
        twin = with_axes(cell, {**unset, **self.axes})
        if self.release and not self.has_release_of(cell):
            # These belong to one release, so they come from its own row or from none.
            kin = [*self.listed(), *self.of_its_release()]
            source = kin[0].toolchain if kin else self.release
            moved = replace(
                twin.toolchain,
                vendor=source.vendor,
                version=source.version,
                release=None,
                image=source.image,
                activate=source.activate,
            )
            twin = replace(twin, toolchain=moved)
        if listed := next((other for other in self.matrix if other.id == twin.id), None):
            return listed
        check_suite(self.config, twin.suite, twin.toolchain.vendor)
        return checked_cell(replace(twin, tags=(), row=None), self.config)

    def is_excluded(self, twin: Cell, model: Cell) -> bool:
        """Whether the row of `model` says that it has no such cell."""
        if twin.row is not None or model.row is None:
            return False
        return is_excluded(twin, self.config.file.matrix[model.row])


def read_sides(config: Config, matrix: Sequence[Cell], baseline: str, candidate: str) -> tuple[Side, Side]:
    """A suite that is named on one side holds for both."""
    old_label, _, old_suite = baseline.partition("/")
    new_label, _, new_suite = candidate.partition("/")
    old = _side(config, matrix, old_label, old_suite or new_suite)
    new = _side(config, matrix, new_label, new_suite or old_suite)
    if (old.release is None) != (new.release is None):
        raise UsageError(f"name a release in both of {baseline} and {candidate}, or in neither.")
    if old.release is None and old.axes.keys() != new.axes.keys():
        raise UsageError(f"{baseline} and {candidate} are not values of one axis, as gcc13 and gcc14 are.")
    if old.release != new.release:
        return old, new
    # With one release on both sides, the difference that was spelled out is the point of the gate.
    return (
        replace(old, axes={**dict.fromkeys(new.axes), **old.axes}),
        replace(new, axes={**dict.fromkeys(old.axes), **new.axes}),
    )


def release_of(cell: Cell) -> Toolchain:
    return Toolchain(cell.toolchain.vendor, cell.toolchain.version)


def _side(config: Config, matrix: Sequence[Cell], label: str, suite: str) -> Side:
    # The matrix's own labels come first, since a row's `name` may look like a value of an axis.
    if cell := next((cell for cell in matrix if cell.label == label), None):
        spelling = Spelling(release_of(cell), axes_of(cell))
    elif found := read_name(label, config):
        spelling = found
    else:
        raise not_a_name(label)
    side = Side(config, matrix, label, suite, spelling.release, spelling.axes)
    if spelling.release and not side.listed():
        spelled = spelling.cell()
        if kin := side.of_its_release():
            ready = kin[0].toolchain
            toolchain = replace(spelled.toolchain, image=ready.image, activate=ready.activate)
            spelled = replace(spelled, toolchain=toolchain)
        checked_cell(spelled, config, spelled.arch)
    return side
