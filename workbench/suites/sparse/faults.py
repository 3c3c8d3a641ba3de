"""Cases that look for the ways in which sparse libraries have broken between releases.

docs/suite.md names the report behind each kind.
"""

from collections.abc import Iterator, Sequence
from itertools import cycle, product
from typing import Any

from workbench.suites.sparse.call_forms import CALL_FORMS, CallForm
from workbench.suites.sparse.case import SOLVES, TYPES, Case

_PRODUCTS = ("spmv", "spmm")
_GENERAL = (*_PRODUCTS, "spgemm", "sddmm", "add", "convert")
_ALL = (*_GENERAL, *SOLVES)
_TYPE_PAIRS = (("f32", "c128"), ("f64", "c64"))
_ORDERS = ("row", "column")
_PAST_THE_GRID = 65535 * 16 + 17
"""More dense columns than one launch has blocks for."""


def fault_cases() -> Iterator[Case]:
    yield from _layout_faults()
    yield from _sequence_faults()
    yield from _arithmetic_faults()


def _layout_faults() -> Iterator[Case]:
    yield from _kind("misaligned", _routes(*_ALL), type=TYPES[:3], shift=["all"])
    yield from _kind("misaligned", _csr(*_PRODUCTS), type=TYPES[:3], shift=["indices", "values", "dense"])
    one_column = _routes("spmm", "spsm", "sddmm")
    yield from _kind("one-column", one_column, columns=[1], padded=[True], order=_ORDERS)
    yield from _kind("tiny", _routes(*_ALL), input=["2x3"])
    yield from _kind("tiny", _routes("spmm"), input=["2x3"], columns=[1, 2], order=_ORDERS)
    batched = [form for form in _routes("spmm") if form.format in ("csr", "coo")]
    yield from _kind(
        "batched", batched, batch=["each", "shared-a", "shared-b"], columns=[1, 8], order=_ORDERS
    )
    yield from _kind("wide", batched, input=["2x3"], type=["f32"], columns=[_PAST_THE_GRID], order=_ORDERS)
    yield from _kind("one-based", _routes(*_ALL), input=["identity-16"], base=[1])
    general = [form for form in _routes(*_GENERAL) if form.format not in ("bsr", "sell")]
    yield from _kind("empty", general, input=["no-rows", "no-columns", "no-entries"])
    yield from _kind("empty", _csr(*SOLVES), input=["0x0"])
    yield from _kind("empty", _csr("spmm"), columns=[0])


def _sequence_faults() -> Iterator[Case]:
    yield from _kind("shared-workspace", _routes(*_PRODUCTS))
    transposing = [form for form in _routes(*_PRODUCTS, *SOLVES) if form.implementation != "own"]
    yield from _kind("shared-descriptor", transposing, input=["stencil"], preprocess=[False, True])
    for form in CALL_FORMS:
        algorithms = range(form.algorithms + 1)
        yield from _kind("repeated", [form], algorithm=algorithms)
        if form.operation in _PRODUCTS and form.format in ("csr", "coo"):
            # Enough work for many blocks to race.
            yield from _kind("repeated", [form], input=["graph"], type=["f32"], algorithm=algorithms)
    yield from _kind("new-values", _routes(*_PRODUCTS, *SOLVES), preprocess=[False, True])
    analysed = _csr(*SOLVES)
    yield from _kind("analysis", analysed, input=["stencil-27"], type=["f64"], preprocess=[True])


def _arithmetic_faults() -> Iterator[Case]:
    mixed = [form for form in _routes(*_PRODUCTS) if form.format in ("csr", "coo")]
    yield from _kind("mixed", mixed, type=["f16-f32", "i8-f32"])
    yield from _kind("mixed", _routes("spmv"), type=["f32-f64", "f32-c64"])
    yield from _kind(
        "many-products", _csr("spgemm"), input=["stencil-27"], type=TYPES[:2], algorithm=range(4)
    )
    yield from _kind("accumulate", _csr("spgemm"), type=TYPES, scalars=["scaled"])
    scaled = _routes(*_PRODUCTS, "sddmm", "add")
    yield from _kind("zero-scalar", scaled, scalars=["alpha-0", "beta-0", "both-0"])
    yield from _kind("zero-scalar", _csr("spgemm", *SOLVES), scalars=["beta-0", "both-0"])
    yield from _kind("nan-output", _csr(*SOLVES), input=["uneven"], fill=["upper"])
    yield from _kind("nan-output", _csr(*SOLVES), input=["stencil"], fill=["lower", "upper"])
    summing = [form for form in _routes(*_PRODUCTS, "spgemm") if form.format != "sell"]
    yield from _kind("long-row", summing, input=["long-row"], type=["f32"])


def _kind(fault: str, forms: Sequence[CallForm], **axes: Sequence[Any]) -> Iterator[Case]:
    """Every combination of `axes` on every form. Types take turns, unless they are an axis."""
    for form in forms:
        turns = cycle(_TYPE_PAIRS if form.format == "csr" else zip(TYPES))
        for values, types in zip(product(*axes.values()), turns, strict=False):
            for type_ in types:
                fields = {"input": "power-law", "type": type_, **dict(zip(axes, values, strict=True))}
                yield form.case(fault=fault, **fields)


def _routes(*operations: str) -> list[CallForm]:
    return [form for form in CALL_FORMS if form.operation in operations]


def _csr(*operations: str) -> list[CallForm]:
    return [form for form in _routes(*operations) if form.format == "csr"]
