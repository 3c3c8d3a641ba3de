"""The oracle against exact rational arithmetic, and against sums taken in the worst orders."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from workbench.suites.sparse.arrays import DTYPES
from workbench.suites.sparse.oracle import Oracle

quick = settings(derandomize=True, max_examples=60, deadline=None)
seeds = st.integers(0, 2**32)
sizes = st.integers(1, 12)
types = st.sampled_from(["f32", "f64", "c64", "c128"])
scalars = st.sampled_from([0, 1, -0.75, 1.5, 1024])


def draw(rng, shape, type_, spread=8):
    """Magnitudes that differ widely, so that sums cancel and absorb."""
    parts = rng.standard_normal((2, *shape)) * 10.0 ** rng.integers(-spread, spread + 1, shape)
    return (parts[0] + 1j * parts[1] if type_[0] == "c" else parts[0]).astype(DTYPES[type_])


def draw_sparse(rng, shape, type_, spread=8):
    return sparse.csr_array(draw(rng, shape, type_, spread) * (rng.random(shape) < 0.6))


def multiply(rng, a, b):
    """In the operands' own precision, one term at a time in a random order."""
    total = np.zeros((a.shape[0], b.shape[1]), a.dtype)
    for k in rng.permutation(a.shape[1]):
        total += np.outer(a[:, k], b[k])
    return total


def holds(found, expected):
    if expected.pattern is not None:
        found = found[expected.pattern.tocoo().coords]
    return bool((np.abs(found - expected.values) <= expected.bound).all())


@quick
@given(seeds, sizes, st.integers(1, 200), types, scalars, scalars)
def test_a_product_summed_in_any_order_is_within_its_bound(seed, rows, inner, type_, alpha, beta):
    rng = np.random.default_rng(seed)
    a, b, c = (
        draw_sparse(rng, (rows, inner), type_),
        draw(rng, (inner, 3), type_),
        draw(rng, (rows, 3), type_),
    )
    found = alpha * multiply(rng, a.toarray(), b) + beta * c
    assert holds(found, Oracle(type_, alpha, beta).product(a, b, c))


@quick
@given(seeds, sizes, sizes)
def test_the_exact_product_is_within_the_bound(seed, rows, inner):
    rng = np.random.default_rng(seed)
    a, b = draw_sparse(rng, (rows, inner), "f64"), draw(rng, (inner, 2), "f64")
    rational = np.vectorize(Fraction, otypes=[object])
    assert holds((rational(a.toarray()) @ rational(b)).astype(float), Oracle("f64").product(a, b, None))


@quick
@given(seeds, sizes, sizes, types, scalars, scalars)
def test_results_on_a_pattern_are_within_their_bounds(seed, rows, inner, type_, alpha, beta):
    rng = np.random.default_rng(seed)
    a, b, c = (draw_sparse(rng, shape, type_) for shape in [(rows, inner), (inner, rows), (rows, rows)])
    product, oracle = multiply(rng, a.toarray(), b.toarray()), Oracle(type_, alpha, beta)

    assert holds(alpha * product, Oracle(type_, alpha).sparse_product(a, b, None))
    assert holds(alpha * product + beta * c.toarray(), oracle.sampled(a.toarray(), b.toarray(), c))
    assert holds(alpha * a.toarray() + beta * b.toarray().T, oracle.sum(a, b.T.tocsr()))


@quick
@given(seeds, st.integers(1, 25), types, st.booleans())
def test_substitution_is_within_its_bound(seed, size, type_, unit):
    rng = np.random.default_rng(seed)
    a = np.tril(draw_sparse(rng, (size, size), type_, 0).toarray(), -1) + 3 * np.eye(
        size, dtype=DTYPES[type_]
    )
    b = draw(rng, (size, 2), type_, 3)
    x = b.copy()
    for k in range(size):
        x[k] /= 1 if unit else a[k, k]
        x[k + 1 :] -= np.outer(a[k + 1 :, k], x[k])
    assert holds(x, Oracle(type_).solution(sparse.csr_array(a), b, lower=True, unit=unit))


@quick
@given(seeds, st.integers(1, 1000), st.sampled_from(["f32", "f64"]))
def test_one_missing_term_is_outside_the_bound(seed, length, type_):
    rng = np.random.default_rng(seed)
    a, b = (rng.uniform(0.5, 1, shape).astype(DTYPES[type_]) for shape in [(1, length), (length, 1)])
    expected = Oracle(type_).product(sparse.csr_array(a), b, None)
    a[0, rng.integers(length)] = 0
    assert not holds(a @ b, expected)


def test_the_bound_follows_the_row_length_and_the_precision():
    a = sparse.csr_array(np.array([[1.0] + [0] * 99, [0.01] * 100]))
    single, double = (
        Oracle(type_).product(a, np.ones((100, 1)), None).bound[:, 0] for type_ in ("f32", "f64")
    )
    assert single == pytest.approx([5 * 2.0**-24, 104 * 2.0**-24], rel=1e-6, abs=0)
    assert double == pytest.approx([5 * 2.0**-52, 104 * 2.0**-52], rel=1e-6, abs=0)


def test_entries_that_cancel_stay_in_the_pattern_of_a_product():
    a, b = sparse.csr_array([[1.0, 1.0]]), sparse.csr_array([[1.0, 2.0], [-1.0, 0.0]])
    expected = Oracle("f64").sparse_product(a, b, None)
    assert (expected.pattern.indices.tolist(), expected.values.tolist()) == ([0, 1], [0, 2])
