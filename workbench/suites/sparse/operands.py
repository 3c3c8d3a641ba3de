"""The numbers of a case, before they are laid out as bytes."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import sparse

from workbench.suites.sparse.arrays import DTYPES, Array, Matrix, Sparse, row_indices, with_values
from workbench.suites.sparse.case import SOLVES, Case, UnknownOperation
from workbench.suites.sparse.oracle import product_pattern

MOST_PRODUCTS = 2**25
"""Bounds the memory of `spgemm`: the square of a matrix with one full row and column is dense."""
_FINITE_POISON = 1e30
_LONG_ROW = 3072
_SIGN_AND_FRACTION = np.uint64(0x800F_FFFF_FFFF_FFFF)
_HALF = np.float64(0.5).view(np.uint64)


@dataclass(frozen=True)
class Operands:
    """As stored, before any transpose. `c` is None if the library computes its pattern."""

    a: Matrix
    b: Matrix | None
    c: Matrix | None


class Numbers:
    """Draws operands for one case."""

    def __init__(self, case: Case, source: Sparse, keep_values: bool, rng: Generator) -> None:
        self._case = case
        self._source = _whole_blocks(source, case.block) if case.format == "bsr" else source
        self._keep_values = keep_values
        self._rng = rng

    def matrix(self) -> Sparse:
        """The sparse operand: the same pattern each time, with new values unless they are a user's."""
        if self._case.operation in SOLVES:
            return self._triangle()
        if self._keep_values:
            return with_values(self._source, _narrowed(self._source.data, self._case.matrix_type))
        return self._filled(self._source, self._case.matrix_type)

    def shuffled(self) -> Sparse:
        """Another pattern with the same shape and number of entries."""
        block = self._case.block if self._case.format == "bsr" else 1
        order = np.arange(self._source.shape[0]).reshape(-1, block)
        return self.matrix()[self._rng.permutation(order).ravel()]

    def with_other_columns(self) -> Sparse:
        """Other columns and values in rows of the same lengths."""
        return self.matrix()[:, self._rng.permutation(self._source.shape[1])].sorted_indices()

    def around(self, matrix: Sparse, op_a: str) -> Operands:
        """All the operands, given the sparse one."""
        case = self._case
        rows, cols = matrix.shape
        match case.operation:
            case "sddmm":
                c = matrix if case.beta else with_values(matrix, np.full_like(matrix.data, self._poison()))
                return Operands(
                    self._dense(rows, case.columns, op_a), self._dense(case.columns, cols, case.op_b), c
                )
            case "spgemm":
                b = _affordable(matrix, matrix if rows == cols else matrix.T.tocsr())
                return Operands(
                    matrix, b, self._filled(product_pattern(matrix, b), case.type) if case.beta else None
                )
            case "add":
                return Operands(matrix, self.shuffled(), None)
            case "convert":
                a = matrix.toarray() if case.format.startswith("dense") else matrix
                return Operands(a, None, self._result(rows, cols) if case.format.endswith("dense") else None)
        if case.operation not in ("spmv", "spmm", *SOLVES):
            raise UnknownOperation(case)
        if op_a != "n":
            rows, cols = cols, rows
        width = 1 if case.operation in ("spmv", "spsv") else case.columns
        dense, result = self._dense(cols, width, case.op_b), self._result(rows, width)
        if case.operation == "spmv" and not case.beta and case.fault != "long-row":
            # rocSPARSE keeps what y held in such rows. The `long-row` cases are there to see that.
            lengths = np.diff(matrix.indptr) if op_a == "n" else np.bincount(matrix.indices, minlength=rows)
            result[lengths > _LONG_ROW] = 0
        return Operands(matrix, dense, result)

    def _result(self, rows: int, cols: int) -> Array:
        if self._case.beta:
            return self._values(rows * cols, self._case.result_type).reshape(rows, cols)
        return np.full((rows, cols), self._poison(), DTYPES[self._case.compute_type])

    def _poison(self) -> float:
        """What an output holds beforehand, if beta does not read it.

        oneMKL's solves and rocSPARSE's SDDMM multiply that by zero. NaN there gets cases of its own,
        so that this one habit does not hide all that the other cases look for.
        """
        if self._case.operation in SOLVES:
            return np.nan if self._case.fault == "nan-output" else _FINITE_POISON
        if self._case.operation == "sddmm":
            return np.nan if self._case.fault == "zero-scalar" else _FINITE_POISON
        return np.nan

    def _dense(self, rows: int, cols: int, op: str) -> Array:
        values = self._values(rows * cols, self._case.operand_type)
        return values.reshape((rows, cols) if op == "n" else (cols, rows))

    def _filled(self, pattern: Sparse, type_: str) -> Sparse:
        return with_values(pattern, self._values(pattern.nnz, type_))

    def _values(self, count: int, type_: str) -> Array:
        """Of either sign and between a half and one, so that every term of a sum shows in it."""
        dtype = DTYPES[type_]
        parts = count * 2 if dtype.kind == "c" else count
        if self._case.whole_numbers:
            values = self._rng.choice([-3.0, -2.0, -1.0, 1.0, 2.0, 3.0], parts)
        else:
            bits = self._rng.bit_generator.random_raw(parts)
            bits &= _SIGN_AND_FRACTION
            bits |= _HALF
            values = bits.view(np.float64)
        values = (values.view(np.complex128) if dtype.kind == "c" else values).astype(dtype, copy=False)
        # SciPy has no sparse matrices in f16; f32 holds the rounded values exactly.
        return values.astype(np.float32) if type_ == "f16" else values

    def _triangle(self) -> Sparse:
        """One triangle of the source, scaled so that the diagonal dominates each row and column."""
        case, size = self._case, max(self._source.shape)
        part = sparse.tril(self._source, -1) if case.fill == "lower" else sparse.triu(self._source, 1)
        values = part.data if self._keep_values else self._values(part.nnz, case.type)
        sums = [np.bincount(axis, np.abs(values), size)[axis] for axis in part.coords]
        values = values / np.maximum(2 * np.maximum(*sums), np.finfo(float).tiny)
        diagonal = np.arange(size, dtype=np.int32)
        entries = np.concatenate([_narrowed(values, case.type), 2 * self._values(size, case.type)])
        row, column = (np.concatenate([axis, diagonal]) for axis in part.coords)
        return sparse.csr_array((entries, (row, column)), shape=(size, size))


def tamed(matrix: Sparse) -> Sparse:
    """A user's matrix in double precision, scaled by a power of two if its square would not fit in f32."""
    values = np.ascontiguousarray(matrix.data, np.result_type(matrix.dtype, np.float64))
    parts = values.view(np.float64)
    _, exponent = np.frexp(max(parts.max(initial=0), -parts.min(initial=0)))
    if abs(exponent) > 40:
        values = np.ldexp(parts, -exponent).view(values.dtype)
    result = with_values(matrix, values)
    result.sum_duplicates()
    return result


def _narrowed(values: Array, type_: str) -> Array:
    """Without subnormal numbers, which devices may read as zero."""
    narrow = np.ascontiguousarray(values, DTYPES[type_])
    parts, tiny = narrow.view(narrow.real.dtype), np.finfo(narrow.dtype).tiny
    is_subnormal = (parts < tiny) & (parts > -tiny) & (parts != 0)
    return np.where(is_subnormal, 0, parts).view(narrow.dtype) if is_subnormal.any() else narrow


def _whole_blocks(pattern: Sparse, block: int) -> Sparse:
    rows, cols = (-(-size // block) for size in pattern.shape)
    coords = (row_indices(pattern) // block, pattern.indices // block)
    blocks = sparse.csr_array((np.ones(pattern.nnz), coords), shape=(rows, cols))
    return sparse.csr_array(sparse.kron(blocks, np.ones((block, block)), format="csr"))


def _affordable(a: Sparse, b: Sparse) -> Sparse:
    """As many of the first columns of `b` as keep the product within bounds."""
    uses = np.bincount(a.indices, minlength=b.shape[0])
    products = np.cumsum(np.bincount(b.indices, uses[row_indices(b)], b.shape[1]))
    kept = int(np.searchsorted(products, max(MOST_PRODUCTS, 2 * a.nnz), side="right"))
    return b if kept == b.shape[1] else b[:, :kept]
