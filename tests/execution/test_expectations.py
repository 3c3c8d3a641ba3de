import pytest

from workbench.expect import Expectations, facts_of
from workbench.matrix.features import parse
from workbench.matrix.model import Cell, Toolchain
from workbench.matrix.schema import Expectation
from workbench.results.model import CaseResult
from workbench.suites.interface import Probe

CELL = Cell(Toolchain("cuda", "system"), suite="mine")
PROBE = Probe("a GPU", "gpu", {"nvcc": "12.4.131", "driver": "550.54"}, frozenset({"fp64"}))


def facts(cell, probe, are_all_libraries=False):
    if probe is None:
        return facts_of(cell.toolchain, {})
    return facts_of(cell.toolchain, probe.versions, {probe.kind, *probe.features}, are_all_libraries)


def judged(status, probe=PROBE, name="spmv/x", **table):
    tables = [Expectation(**{"cases": "spmv/*", "reason": "known", **table})]
    expectations = Expectations(CELL.names, facts(CELL, probe), tables)
    return expectations.judge(CaseResult(name=name, status=status, cause="wrong at row 3"))


@pytest.mark.parametrize(
    ("status", "table", "expected"),
    [
        ("fail", {"xfail": "cuda == 12.4 and gpu-nvidia"}, "xfail"),
        ("pass", {"xfail": "driver >= 550"}, "xpass"),
        ("missing", {"xfail": "true"}, "missing"),
        ("fail", {"xfail": "cuda >= 12.5"}, "fail"),
        ("fail", {"xfail": "cuda < 12.4.1"}, "fail"),
        ("fail", {"xfail": "true", "failure": "wrong at"}, "xfail"),
        ("error", {"xfail": "true", "failure": "crashed"}, "error"),
        ("fail", {"xfail": "true", "cells": "rocm-*"}, "fail"),
        ("fail", {"xfail": "true", "cases": ("spmm/*",)}, "fail"),
        ("pass", {"requires": "fp64"}, "pass"),
        ("fail", {"requires": "fp16"}, "unsupported"),
        ("fail", {"unsupported": "target-nvidia"}, "unsupported"),
    ],
)
def test_outcomes(status, table, expected):
    assert judged(status, **table).status == expected


def test_run_facts_are_unknown_while_only_building():
    assert judged("built", probe=None, requires="fp64").status == "built"
    assert judged("built", probe=None, unsupported="not gpu-nvidia").status == "built"
    assert judged("built", probe=None, requires="target-amd").status == "unsupported"


def test_a_driver_that_does_not_tell_its_version_is_unknown():
    cell = Cell(Toolchain("rocm", "system"))
    known = facts(cell, Probe("a GPU", "gpu", {"hip": "6.4.1"}), are_all_libraries=True)
    assert [parse(text)(known) for text in ("driver >= 6.8", "cusparse >= 12")] == [None, False]


def test_brackets_in_a_test_name_are_text():
    assert judged("fail", name="test[a]", cases="test[a]", xfail="true").status == "xfail"
    assert judged("fail", name="testa", cases="test[a]", xfail="true").status == "fail"


def test_a_waiver_is_kept_with_the_result():
    assert judged("pass", slower="cuda >= 12").slower_waiver == "known"
