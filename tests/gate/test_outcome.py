import pytest

from workbench.catalog import Catalog
from workbench.gate.builds import Waiver
from workbench.gate.changes import compare_cells
from workbench.gate.conclusion import conclude
from workbench.gate.left_behind import left_behind
from workbench.paths import IMAGES
from workbench.reports.gate import describe_outcome
from workbench.reports.markdown import to_markdown
from workbench.results.gate import CaseChange
from workbench.results.model import CaseResult, CellResult, Shape, status_of

CATALOG = Catalog.read(IMAGES / "catalog.toml")
STEADY = CaseResult(name="steady", status="pass")


def cell(*cases, **fields):
    return CellResult(**{"id": "t/s", "status": status_of(cases), "cases": cases, **fields})


def judge(old, new, speed="same", waived=()):
    comparison = compare_cells(
        old, new, lambda names: [CaseChange(name=name, verdict=speed) for name in names]
    )
    return conclude(("old", "new"), [comparison], 0.05, Waiver(waived, "accepted"))


@pytest.mark.parametrize(
    ("before", "after", "change", "verdict"),
    [
        ("pass", "pass", "same", "pass"),
        ("pass", "fail", "broken", "fail"),
        ("pass", "error", "broken", "fail"),
        ("pass", "xfail", "broken", "fail"),
        ("pass", "unsupported", "broken", "fail"),
        ("unsupported", "fail", "broken", "fail"),
        ("fail", "error", "same", "pass"),
        ("fail", "pass", "fixed", "pass"),
        ("xfail", "xpass", "fixed", "pass"),
        ("unsupported", "pass", "fixed", "pass"),
        (None, "pass", "fixed", "pass"),
        ("pass", None, "missing", "inconclusive"),
        ("missing", "pass", "missing", "inconclusive"),
        ("built", "built", "missing", "inconclusive"),
    ],
)
def test_each_change_of_status(before, after, change, verdict):
    sides = (
        cell(STEADY, *([CaseResult(name="a", status=status)] if status else [])) for status in (before, after)
    )
    outcome = judge(*sides)
    assert (outcome.cases[1].verdict, outcome.verdict) == (change, verdict)


@pytest.mark.parametrize("status", ["fail", "unsupported", "built"])
def test_no_working_case_is_no_pass(status):
    side = cell(CaseResult(name="a", status=status))
    assert judge(side, side).verdict == "inconclusive"


def test_a_time_that_vanishes_is_missing():
    assert (
        judge(cell(CaseResult(name="steady", status="pass", seconds=1)), cell(STEADY)).verdict
        == "inconclusive"
    )


def test_one_name_for_two_inputs_is_not_compared():
    old, new = (
        cell(CaseResult(name="a", status="pass", seconds=1, input=Shape(9, 9, nnz))) for nnz in (80, 20)
    )
    assert judge(old, new).verdict == "inconclusive"


def test_a_candidate_that_does_not_compile_fails_and_cannot_be_waived():
    stopped = cell(status="error", cause="no member named csrsv2")
    outcome = judge(cell(STEADY), stopped, waived=["*"])
    assert (outcome.verdict, outcome.reasons) == ("fail", ("t/s: no member named csrsv2",))
    assert judge(stopped, cell(STEADY)).verdict == judge(stopped, stopped).verdict == "inconclusive"


def test_a_failure_on_both_sides_does_not_hide_that_the_suite_stopped():
    side = cell(STEADY, CaseResult(name="a", status="fail"), cause="`bench` exited with status 1")
    assert judge(side, side).verdict == "inconclusive"


def test_a_slowdown_waiver_excuses_no_wrong_result():
    timed = CaseResult(name="a", status="pass", seconds=1, slower_waiver="reported")
    assert judge(cell(timed), cell(timed), "slower").verdict == "pass"
    assert (
        judge(cell(timed), cell(CaseResult(name="a", status="fail", slower_waiver="reported"))).verdict
        == "fail"
    )


def test_the_summary_names_warnings_growth_and_differences():
    def side(workspace, warnings, version):
        case = CaseResult(
            name="a", status="pass", seconds=1, workspace_bytes=workspace, analysis_seconds=workspace
        )
        return cell(case, warnings=warnings, versions={"cusparse": version, "gcc": "13"})

    old = side(16, ("/old/include/x.h:3:1: warning: unused",), "12.1")
    new = side(4096, ("/new/include/x.h:9:2: warning: unused", "a.cu(4): warning: deprecated"), "12.5")
    outcome = judge(old, new)
    text = to_markdown(list(describe_outcome(outcome))).replace("\\", "")
    assert outcome.new_warnings == ("a.cu(4): warning: deprecated",)
    assert text.startswith("✅ PASS: old → new")
    assert "| a | workspace | 16 bytes | 4,096 bytes |" in text
    assert "| a | analysis, timed once | 16 s | 4096 s |" in text
    assert "| cusparse | 12.1 | 12.5 |" in text
    assert "gcc" not in text


def test_who_is_left_behind():
    major = " ".join(left_behind(CATALOG.find("cuda", "12.9"), CATALOG.find("cuda", "13.0")))
    assert "Drivers older than 580.65.06" in major
    assert "sm_70" in major
    assert "sm_75" not in major
    [minor] = left_behind(CATALOG.find("cuda", "12.8"), CATALOG.find("cuda", "12.9"))
    assert "575.51.03, if you rely on PTX" in minor
