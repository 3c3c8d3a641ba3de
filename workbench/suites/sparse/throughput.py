"""How large the timed inputs are, and how much work an operation is."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench.suites.sparse.arrays import DTYPES
from workbench.suites.sparse.case import Case, UnknownOperation

PAST_CACHE = 4
"""Data this many times the last-level cache comes from memory: the rule of the STREAM benchmark."""
_LEAST_BYTES = {"cpu": 2**24, "gpu": 2**29}
_MOST_BYTES = 2**30 + 2**28
# SpMV fills the footprint. The others cost far more for each entry, so they get fewer.
_BYTES_PER_ENTRY = {"cpu": 256, "gpu": 32}
_COST = {"spmm": 1, "spsm": 4, "spgemm": 8}


@dataclass(frozen=True)
class Work:
    flops: int
    traffic: int
    """The least bytes that must be read and written."""
    footprint: int


def footprint_for(kind: str, cache_bytes: int, memory_bytes: int) -> int:
    """The bytes that a bandwidth measurement takes on this device."""
    return min(max(PAST_CACHE * cache_bytes, _LEAST_BYTES[kind]), _MOST_BYTES, memory_bytes // 4)


def is_past_cache(footprint: int, cache_bytes: int) -> bool:
    """False if the device does not say how large its cache is."""
    return 0 < PAST_CACHE * cache_bytes <= footprint


def entries_for(case: Case, kind: str, footprint: int) -> int:
    if case.operation == "spmv":
        return footprint // (DTYPES[case.matrix_type].itemsize + 4)
    return footprint // _BYTES_PER_ENTRY[kind] // _COST.get(case.operation, 2)


def count_flops(case: Case, a: Any, b: Any, c: Any) -> int:
    """A multiplication and an addition for each product; four times that in complex numbers."""
    match case.operation:
        case "convert":
            products = 0
        case "add":
            products = a.nnz + b.nnz
        case "sddmm":
            products = c.nnz * case.columns
        case "spgemm":
            products = np.diff(b.indptr)[a.indices].sum(dtype=np.int64)
        case "spmv" | "spmm" | "spsv" | "spsm":
            products = a.nnz * c.shape[1]
        case _:
            raise UnknownOperation(case)
    return int(products) * (8 if case.is_complex else 2)
