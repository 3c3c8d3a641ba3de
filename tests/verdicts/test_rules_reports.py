"""What a JUnit report says of a case, and what an `[[expect]]` table may excuse."""

from types import SimpleNamespace

import pytest

from workbench.errors import Unavailable
from workbench.expect import Expectations, facts_of
from workbench.matrix.model import Toolchain
from workbench.matrix.schema import Expectation
from workbench.results.ctest import CTestRun
from workbench.results.junit import read_junit
from workbench.results.model import CaseResult


@pytest.fixture
def read(tmp_path):
    def tests(body, suite="", printed=""):
        (tmp_path / "a.xml").write_text(f"<testsuites><testsuite {suite}>{body}</testsuite></testsuites>")
        return read_junit([tmp_path / "a.xml"], CTestRun(printed))

    return tests


MAY_FAIL = "<skipped message='TEST_CASE tagged with !mayfail'/>"


@pytest.mark.parametrize(
    ("attributes", "body", "status", "executed"),
    [
        ("", "", "pass", True),
        ("", "<failure/>", "fail", True),
        ("", "<error/>", "error", True),
        ("", "<skipped/><failure/>", "fail", True),
        ("", "<failure message='[XPASS(strict)]'/>", "xpass", True),
        ("", "<error message='failed on setup with x'/>", "error", False),
        ("", "<error>collection failure</error>", "error", False),
        ("", "<skipped/>", "unsupported", False),
        ("", "<skipped type='pytest.xfail'/>", "xfail", False),
        ("", "<skipped type='pytest.xfail' message='[NOTRUN] x'/>", "unsupported", False),
        ("", f"{MAY_FAIL}<failure/>", "xfail", True),
        ("", f"{MAY_FAIL}<error/>", "xfail", True),
        ("", MAY_FAIL, "unsupported", False),
        ("status='failed'", "", "fail", True),
        ("status='error'", "", "fail", True),
        ("status='disabled'", "", "unsupported", False),
        ("status='notrun'", "", "unsupported", False),
        ("result='skipped'", "", "unsupported", False),
        ("result='suppressed'", "", "unsupported", False),
        ("status='notrun'", "<skipped message='Unable to find executable'/>", "error", False),
        ("status='notrun'", "<skipped message='SKIP_RETURN_CODE=4'/>", "unsupported", False),
        ("status='notrun' result='suppressed'", "<skipped/>", "unsupported", False),
        ("status='fail'", "<failure message='Timeout'/>", "error", True),
        ("status='fail'", "<failure message='Failed'/>", "fail", True),
    ],
)
def test_only_a_case_with_nothing_against_it_passes(read, attributes, body, status, executed):
    [test] = read(f"<testcase name='a' {attributes}>{body}</testcase>")
    assert (test.status, test.executed, test.passes) == (status, executed, int(status == "pass"))


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("<testcase/>", "missing"),
        ("<testcase><failure/></testcase>", "fail"),
        ("<failure/>", "error"),
        ("<error/>", "error"),
    ],
)
def test_trouble_outside_any_named_case_is_kept(read, body, status):
    assert [(test.status, test.executed) for test in read(body)] == [(status, False)]


def test_a_repeated_name_keeps_its_worst_outcome_and_counts_its_passes(read):
    passed, failed = "<testcase name='a'/>", "<testcase name='a'><failure/></testcase>"
    assert [(test.status, test.passes) for test in read(passed + failed + passed)] == [("fail", 2)]


@pytest.mark.parametrize(
    ("suite", "body"),
    [
        ("failures='1'", ""),
        ("errors='10'", ""),
        ("", "<testsuite failures='1'/>"),
        ("hostname='tbd' failures='2'", "<testcase name='b'><failure/></testcase>"),
        ("hostname='tbd' failures='1' errors='1'", "<testcase name='b'><error/></testcase>"),
    ],
)
def test_a_failure_that_is_counted_must_be_named(read, suite, body):
    with pytest.raises(Unavailable, match="counts"):
        read(f"<testcase name='a'/>{body}", suite)


def judged(status, features=("gpu",), versions=None, all_libraries=False, **table):
    facts = facts_of(Toolchain("cuda", "12.9"), versions or {}, features, all_libraries)
    tables = [Expectation(**{"cases": "x", "reason": "known", **table})]
    result = CaseResult(name="x", status=status, cause="wrong at row 3")
    return Expectations(["cuda-12.9/mine"], facts, tables).judge(result).status


@pytest.mark.parametrize(
    ("status", "keys", "expected"),
    [
        ("fail", {"xfail": "true"}, "xfail"),
        ("error", {"xfail": "gpu-nvidia and target-nvidia", "failure": "row 3"}, "xfail"),
        ("pass", {"xfail": "true"}, "xpass"),
        ("missing", {"xfail": "true"}, "missing"),
        ("fail", {"xfail": "true", "failure": "row 4"}, "fail"),
        ("fail", {"xfail": "true", "cases": "xy"}, "fail"),
        ("fail", {"xfail": "true", "cells": "rocm-*"}, "fail"),
        ("fail", {"xfail": "cuda == 12.8"}, "fail"),
        ("fail", {"slower": "true"}, "fail"),
        ("fail", {"unsupported": "gpu"}, "unsupported"),
        ("fail", {"unsupported": "cpu"}, "fail"),
        ("fail", {"requires": "fp64"}, "unsupported"),
        ("fail", {"requires": "gpu and gpu-nvidia and target-nvidia and cuda == 12.9"}, "fail"),
        ("fail", {"xfail": "gpu-nvidia", "features": ("cpu",)}, "fail"),
        ("fail", {"requires": "fp64", "features": None}, "fail"),
        ("fail", {"requires": "cusparse >= 12"}, "fail"),
        ("fail", {"requires": "cusparse >= 12", "all_libraries": True}, "unsupported"),
        ("fail", {"requires": "cusparse >= 12", "versions": {"cusparse": "11.7"}}, "unsupported"),
        ("fail", {"requires": "driver >= 550", "all_libraries": True}, "fail"),
        ("fail", {"xfail": "cuda == 12.9", "versions": {"nvcc": "12.8.93"}}, "fail"),
    ],
)
def test_a_table_excuses_only_what_it_is_known_to_name(status, keys, expected):
    assert judged(status, **keys) == expected


@pytest.mark.parametrize(
    ("loaded", "release"),
    [
        ({"cusparse": "12.5.9"}, (12, 9, 0)),
        ({"cusparse": "12.5.10", "cudart": "12.9"}, (12, 9, 1)),
        ({"cudart": "12.9"}, (12, 9)),
        ({}, (12, 9)),
    ],
)
def test_a_patch_release_is_known_only_if_the_libraries_single_it_out(loaded, release):
    patches = {
        "12.9.0": {"cusparse": "12.5.9", "cudart": "12.9"},
        "12.9.1": {"cusparse": "12.5.10", "cudart": "12.9"},
    }
    toolchain = Toolchain(
        "cuda", "12.9", SimpleNamespace(version="12.9", patches=patches, recipe_compiler=None)
    )
    assert facts_of(toolchain, loaded).versions["cuda"] == release
