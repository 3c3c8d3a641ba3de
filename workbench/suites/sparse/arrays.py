"""Names for NumPy's and SciPy's types."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Array: TypeAlias = NDArray[Any]
Sparse: TypeAlias = csr_array  # older SciPy releases take no type arguments
Matrix: TypeAlias = Array | Sparse

DTYPES: dict[str, np.dtype[Any]] = {
    "i8": np.dtype(np.int8),
    "i32": np.dtype(np.int32),
    "i64": np.dtype(np.int64),
    "f16": np.dtype(np.float16),
    "f32": np.dtype(np.float32),
    "f64": np.dtype(np.float64),
    "c64": np.dtype(np.complex64),
    "c128": np.dtype(np.complex128),
}


def with_values(pattern: Sparse, values: Array) -> Sparse:
    """Shares the indices and keeps explicit zeros."""
    return csr_array((values, pattern.indices, pattern.indptr), shape=pattern.shape)


def row_indices(matrix: Sparse) -> Array:
    return np.repeat(np.arange(matrix.shape[0], dtype=matrix.indices.dtype), np.diff(matrix.indptr))
