"""Compares an arena that came back from a device with what it should hold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from workbench.suites.sparse.arena import Region, is_blank
from workbench.suites.sparse.arrays import Array, Sparse, row_indices
from workbench.suites.sparse.layout import Placed
from workbench.suites.sparse.oracle import Expected, positions, values_on

_PIECE = 2**16


class Wrong(Exception):
    """A wrong result. The message says what and where."""


@dataclass(frozen=True)
class Check:
    result: Placed
    expected: Sequence[Expected]
    """One for each member of the batch."""
    order: Array | None = None
    """Set if the pattern is given and stored in another order than CSR's."""
    computes_pattern: bool = False
    repeats: bool = False
    """The same computation as the check before."""
    may_write_nothing: bool = False
    """The call is not documented to write offsets for a result with no rows or no columns."""

    @property
    def outputs(self) -> list[Region]:
        return [
            region for key, region in self.result.arrays.items() if self.computes_pattern or key == "values"
        ]

    def judge(self, image: Array, nnz: int) -> None:
        """`nnz` is what the library reported."""
        if self.may_write_nothing and nnz == 0 and is_blank(self.result.arrays["offsets"].view(image)):
            return
        values = self.result.arrays["values"].view(image)
        for member, (found, expected) in enumerate(zip(values, self.expected, strict=True)):
            if self.computes_pattern and expected.pattern is not None:
                found = _on_pattern(_decode(self.result, image, nnz), expected.pattern)
            elif self.order is not None:
                found = found[np.argsort(self.order)]
            _compare(found, expected, f" of batch member {member}" if len(values) > 1 else "")


def require_untouched(
    before: Array, after: Array, outputs: Sequence[Region], regions: Sequence[Region]
) -> None:
    """Nothing but the outputs may change. Overwrites them in `after`."""
    for region in outputs:
        region.view(after)[...] = region.view(before)
    if _are_equal(before, after):
        return
    changed = before != after
    first = int(changed.argmax())
    nearest = min(
        regions, key=lambda region: max(region.offset - first, first - region.offset - region.span + 1)
    )
    if first < nearest.offset:
        what = f"wrote {nearest.offset - first} bytes before the start of {nearest.name}"
    elif first >= nearest.offset + nearest.span:
        what = f"wrote past the end of {nearest.name}"
    else:
        what = (
            f"wrote into the padding of {nearest.name}"
            if nearest in outputs
            else f"changed the input {nearest.name}"
        )
    raise Wrong(f"{what} ({np.count_nonzero(changed)} bytes differ)")


def _are_equal(before: Array, after: Array) -> bool:
    """In pieces, so that the comparison's own result stays in the processor's cache."""
    old, new = before.view(np.uint64), after.view(np.uint64)
    return all((old[at : at + _PIECE] == new[at : at + _PIECE]).all() for at in range(0, old.size, _PIECE))


def _compare(found: Array, expected: Expected, member: str) -> None:
    with np.errstate(all="ignore"):
        close = np.abs(found - expected.values) <= expected.bound
    if close.all():
        return
    at = np.unravel_index(close.argmin(), close.shape)
    pattern = expected.pattern
    row, column = at if pattern is None else (row_indices(pattern)[at], pattern.indices[at])
    raise Wrong(
        f"wrong result: c[{row}, {column}]{member} is {found[at]!s}, not {expected.values[at]!s} "
        f"± {expected.bound[at]:.1e} ({np.count_nonzero(~close)} of {close.size} entries are wrong)"
    )


def _decode(result: Placed, image: Array, nnz: int) -> Sparse:
    """Trusts nothing: SciPy does not check indices."""
    fields = result.fields
    if not 0 <= nnz <= fields["nnz"]:
        raise Wrong(f"wrong result: the library counts {nnz} entries, not {fields['nnz']}")
    arrays = {key: region.view(image)[0] for key, region in result.arrays.items()}
    shape = (fields["rows"], fields["cols"])
    values = arrays["values"][:nnz].copy()
    indices = _indices(arrays["indices"][:nnz], fields["base"], shape[fields["format"] != "csc"])
    if fields["format"] == "coo":
        rows = _indices(arrays["row_indices"][:nnz], fields["base"], shape[0])
        matrix = sparse.csr_array((values, (rows, indices)), shape=shape)
    else:
        offsets = arrays["offsets"] - fields["base"]
        if offsets[0] != 0 or offsets[-1] != nnz or (offsets[1:] < offsets[:-1]).any():
            raise Wrong(
                f"wrong result: the offsets of c do not rise from the index base through {nnz} entries"
            )
        compressed = sparse.csc_array if fields["format"] == "csc" else sparse.csr_array
        matrix = compressed((values, indices, offsets), shape=shape).tocsr()
        matrix.sum_duplicates()
    if matrix.nnz != nnz:
        raise Wrong(f"wrong result: {nnz - matrix.nnz} entries of c are stored twice")
    return matrix


def _indices(stored: Array, base: int, size: int) -> Array:
    if stored.size and (stored.min() < base or stored.max() >= size + base):
        raise Wrong(f"wrong result: c has indices from {stored.min()} to {stored.max()}, outside the matrix")
    return stored - base


def _on_pattern(found: Sparse, pattern: Sparse) -> Array:
    """A library may leave out an entry that is zero, but may not add one."""
    if np.array_equal(found.indptr, pattern.indptr) and np.array_equal(found.indices, pattern.indices):
        return found.data
    extra = np.setdiff1d(positions(found), positions(pattern), assume_unique=True)
    if extra.size:
        row, column = divmod(extra[0], pattern.shape[1])
        raise Wrong(f"wrong result: c has an entry at [{row}, {column}], outside the result's pattern")
    return values_on(pattern, found)
