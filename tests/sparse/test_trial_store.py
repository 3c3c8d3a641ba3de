"""Inputs and expected results that are kept between runs."""

import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from tests.sparse.reference import Reference
from workbench.cache import Cache
from workbench.suites.sparse import plan as plan_module
from workbench.suites.sparse import trial_store
from workbench.suites.sparse.case import Case
from workbench.suites.sparse.cases import generated_cases
from workbench.suites.sparse.plan import SparsePlan
from workbench.suites.sparse.trial_store import TrialStore

CASE = Case("spmm", "csr", "f32", "power-law")
LARGE = Case("spmv", "csr", "f64", "stencil-large")


@pytest.fixture(autouse=True)
def any_disk_is_roomy(monkeypatch):
    monkeypatch.setattr(trial_store, "_DISK_TO_LEAVE", 0)


def image_of(folder, case=CASE, footprint=0, seed=0):
    return SparsePlan(seed=seed, store=TrialStore(folder)).trial(case, "cpu", footprint)[0].image


def test_a_second_run_computes_nothing_and_judges_alike(tmp_path, open_session, monkeypatch):
    class Idle(Reference):
        def execute(self, plan):
            return {"nnz": -1}

    (folder := tmp_path / "trials").mkdir()
    names = [case.name for case in generated_cases("default") if case.input in ("stencil", "uneven")][::29]
    first = list(open_session(Reference, SparsePlan(store=TrialStore(folder))).check(names))
    monkeypatch.setattr(plan_module, "prepare", None)
    warm = SparsePlan(store=TrialStore(folder))

    assert {result.status for result in first} == {"pass"}
    assert {result.status for result in open_session(Reference, warm).check(names)} == {"pass"}
    assert {result.status for result in open_session(Idle, warm).check(names[:5])} == {"fail"}


def test_the_seed_the_size_and_the_code_are_in_the_name(tmp_path, monkeypatch):
    image_of(tmp_path), image_of(tmp_path)
    image_of(tmp_path, seed=1)
    image_of(tmp_path, LARGE, 2**16), image_of(tmp_path, LARGE, 2**17)
    monkeypatch.setattr(trial_store, "_makers", lambda: "another oracle")
    image_of(tmp_path)

    assert len(list(tmp_path.iterdir())) == 5


@pytest.mark.parametrize("changed", ["oracle.py", "generators.py", "scipy"])
def test_a_change_of_the_oracle_a_generator_or_scipy_is_other_code(changed, monkeypatch):
    before, real = trial_store._makers.__wrapped__(), trial_store.file_digest
    if changed == "scipy":
        monkeypatch.setattr("scipy.__version__", "0")
    monkeypatch.setattr(trial_store, "file_digest", lambda path: "" if path.name == changed else real(path))

    assert trial_store._makers.__wrapped__() != before


@settings(derandomize=True, max_examples=60, deadline=None)
@given(place=st.floats(0, 1, exclude_max=True), is_cut=st.booleans())
def test_any_damage_is_noticed(tmp_path_factory, place, is_cut):
    folder = tmp_path_factory.mktemp("trials")
    store = TrialStore(folder)
    name = store.name_for("x")
    assert store.write(name, np.arange(4.0))
    content = bytearray((folder / name).read_bytes())
    at = int(place * len(content))
    content[at] ^= 1
    (folder / name).write_bytes(content[:at] if is_cut else content)

    assert store.read(name) is None


def test_another_cases_file_is_not_taken_and_is_replaced(tmp_path):
    right = image_of(tmp_path).copy()
    (ours,) = tmp_path.iterdir()
    image_of(tmp_path, seed=1)
    (other,) = set(tmp_path.iterdir()) - {ours}
    other.replace(ours)

    assert np.array_equal(image_of(tmp_path), right)
    assert TrialStore(tmp_path).read(ours.name) is not None


def test_the_budget_drops_the_oldest_but_nothing_that_this_run_used(tmp_path):
    value, earlier = np.zeros(1000), TrialStore(tmp_path)
    oldest, used, newer, first, second, third = map(earlier.name_for, range(6))
    for age, name in enumerate((used, oldest, newer)):
        earlier.write(name, value)
        os.utime(tmp_path / name, (age, age))
    (tmp_path / "notes.txt").write_text("mine")
    store = TrialStore(tmp_path, budget=3 * (tmp_path / used).stat().st_size)
    store.read(used)

    assert store.write(first, value)
    assert not (tmp_path / oldest).exists() and (tmp_path / newer).exists()
    assert (store.write(second, value), store.write(third, value)) == (True, False)
    assert {path.name for path in tmp_path.iterdir()} == {used, first, second, "notes.txt"}


def test_a_full_or_unwritable_disk_costs_only_time(tmp_path, monkeypatch):
    assert image_of(tmp_path / "absent").size
    monkeypatch.setattr(trial_store, "_DISK_TO_LEAVE", 2**60)

    assert image_of(tmp_path).size
    assert not list(tmp_path.iterdir())


def test_a_users_matrix_is_not_copied_into_the_cache(tmp_path):
    class File:
        name, path = "mine", Path("mine.mtx")

        def read(self):
            return sparse.csr_array(np.eye(3))

    plan = SparsePlan([File()], store=TrialStore(tmp_path))
    plan.trial(plan.case("spmv/csr/f64/mine"), "cpu", 0)

    assert not list(tmp_path.iterdir())


def test_clean_finds_them(tmp_path):
    cache = Cache(tmp_path)
    with cache.in_use():
        image_of(cache.trials)

    assert cache.own_entries("trials") == list(cache.trials.iterdir()) != []


def test_a_runner_that_stops_short_does_not_pass_on_the_last_ones_bytes(open_session):
    class StoresOnce(Reference):
        has_stored = False

        def store(self):
            with (self.folder / "output").open("r+b") as output:
                output.write(self.arena[:256] if self.has_stored else self.arena)
            self.has_stored = True
            return {"overrun": False}

    first, second = open_session(StoresOnce).check([CASE.name, CASE.name])

    assert (first.status, second.status) == ("pass", "error")
    assert "only a part of the arena" in second.cause
