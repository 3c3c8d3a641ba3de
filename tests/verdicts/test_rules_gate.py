"""From two cells' cases and builds to a gate's verdict."""

import pytest
from msgspec.structs import replace

from workbench.expect import facts_of
from workbench.gate.builds import Waiver
from workbench.gate.changes import compare_cells
from workbench.gate.conclusion import conclude
from workbench.gate.evidence import CellEvidence, compare_evidence
from workbench.matrix.model import Toolchain
from workbench.matrix.schema import Expectation
from workbench.results.build import BuildEvidence
from workbench.results.folder import CellRecord
from workbench.results.gate import CaseChange
from workbench.results.kernels import Inventory, Kernel, KernelFigures
from workbench.results.model import CaseResult, CellResult, Shape, status_of

NOTHING = Waiver()
EVERYTHING = Waiver(["*"], "accepted")


def case(status, name="x", **fields):
    return CaseResult(name=name, status=status, **fields)


def timed(name="x", **fields):
    return case("pass", name, seconds=1.0, **fields)


def cell(*cases, **fields):
    cases = tuple(filter(None, cases))
    return CellResult(**{"id": "cuda/mine", "status": status_of(cases), "cases": cases, **fields})


def compared(old, new, speed="same"):
    return compare_cells(old, new, lambda names: [CaseChange(name=name, verdict=speed) for name in names])


def verdict(*comparisons, waiver=NOTHING, policy="report"):
    return conclude(("old", "new"), comparisons, 0.05, waiver, policy).verdict


FINE = case("pass", "fine")
GOOD = cell(FINE)


@pytest.mark.parametrize(
    ("old", "new", "change", "expected"),
    [
        *((case("pass"), case(lost), "broken", "fail") for lost in ("fail", "error", "xfail", "unsupported")),
        (case("xpass"), case("xfail"), "broken", "fail"),
        (case("unsupported"), case("fail"), "broken", "fail"),
        (case("unsupported"), case("error"), "broken", "fail"),
        (case("fail", passes=2), case("fail", passes=1), "broken", "fail"),
        (case("pass"), None, "missing", "inconclusive"),
        (case("fail"), None, "missing", "inconclusive"),
        (None, case("fail"), "missing", "inconclusive"),
        (None, timed(), "missing", "inconclusive"),
        (case("missing"), case("pass"), "missing", "inconclusive"),
        (case("fail"), case("missing"), "missing", "inconclusive"),
        (case("built"), case("pass"), "missing", "inconclusive"),
        (case("pass"), case("built"), "missing", "inconclusive"),
        (case("fail"), case("error", executed=False), "missing", "inconclusive"),
        (case("error", benchmark=True), case("pass"), "missing", "inconclusive"),
        (case("error"), timed(), "missing", "inconclusive"),
        (case("xfail"), case("error", benchmark=True), "missing", "inconclusive"),
        (timed(), case("pass"), "missing", "inconclusive"),
        (case("pass"), timed(), "missing", "inconclusive"),
        (timed(), timed(statistic="mean"), "missing", "inconclusive"),
        (timed(input=Shape(1, 1, 1)), timed(input=Shape(2, 2, 2)), "missing", "inconclusive"),
        (None, case("pass"), "fixed", "pass"),
        (case("fail"), case("pass"), "fixed", "pass"),
        (case("fail", passes=1), case("fail", passes=1), "same", "pass"),
        (case("unsupported"), case("unsupported", executed=False), "same", "pass"),
        (timed(), timed(), "same", "pass"),
    ],
)
def test_what_became_of_a_case_decides_the_gate(old, new, change, expected):
    comparison = compared(cell(FINE, old), cell(FINE, new))
    assert [found.verdict for found in comparison.cases if found.name == "x"] == [change]
    assert verdict(comparison) == expected


@pytest.mark.parametrize(("speed", "expected"), [("slower", "fail"), ("undecided", "inconclusive")])
def test_only_the_candidates_waiver_excuses_its_speed(speed, expected):
    plain, waived = cell(timed()), cell(timed(slower_waiver="known"))
    assert verdict(compared(waived, plain, speed)) == expected
    assert verdict(compared(plain, waived, speed)) == "pass"


def test_leave_to_be_slower_does_not_excuse_a_lost_time():
    [change] = compared(cell(timed()), cell(timed(slower_waiver="known")), "missing").cases
    assert (change.verdict, change.waiver) == ("missing", None)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (GOOD, cell(status="error"), "fail"),
        (GOOD, cell(FINE, status="error"), "fail"),
        (GOOD, cell(FINE, status="missing"), "inconclusive"),
        (GOOD, cell(), "inconclusive"),
        (cell(FINE, status="error"), GOOD, "inconclusive"),
        (cell(status="error"), cell(status="error"), "inconclusive"),
        (cell(FINE, case("fail")), cell(FINE, case("fail"), cause="it crashed"), "inconclusive"),
        (cell(FINE, case("error")), cell(FINE, case("error"), cause="it crashed"), "fail"),
    ],
)
def test_no_waiver_excuses_a_suite_that_stopped(old, new, expected):
    assert verdict(compared(old, new), waiver=EVERYTHING) == expected


def test_a_broken_case_counts_even_if_its_suite_then_stopped():
    assert verdict(compared(cell(case("pass")), cell(case("xfail"), status="missing"))) == "fail"


def test_a_broken_case_outranks_a_missing_one():
    assert verdict(compared(cell(FINE, case("pass")), cell(case("fail")))) == "fail"


@pytest.mark.parametrize(
    ("glob", "expected"), [("x", "pass"), ("cuda/mine: x", "pass"), ("y", "fail"), ("cuda/other: x", "fail")]
)
def test_a_waiver_excuses_only_the_case_that_it_names(glob, expected):
    broken, other = compared(cell(FINE, case("pass")), cell(FINE, case("fail"))), cell(FINE, id="cuda/other")
    assert verdict(broken, compared(other, other), waiver=Waiver([glob], "accepted")) == expected


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (case("fail"), case("fail")),
        (case("fail"), case("pass")),
        (None, case("pass")),
        (case("pass"), case("fail")),
        (timed(), case("pass")),
    ],
)
def test_each_suite_needs_a_case_that_was_compared(old, new):
    assert verdict(compared(GOOD, GOOD), compared(cell(old), cell(new)), waiver=EVERYTHING) == "inconclusive"


@pytest.mark.parametrize(
    ("glob", "expected"), [("y", "inconclusive"), ("x", "pass"), ("cuda/mine: x", "pass")]
)
def test_a_suite_with_benchmarks_needs_one_that_was_timed(glob, expected):
    skipped = cell(FINE, case("unsupported", benchmark=True))
    assert verdict(compared(skipped, skipped), waiver=Waiver([glob], "accepted")) == expected


def kernel(name="scale(float*)", arch="sm_80", stack=0):
    figures = KernelFigures(registers=8, stack_bytes=stack, shared_bytes=0, code_bytes=64)
    return Kernel(name=name, arch=arch, figures=figures, digest=f"code with stack {stack}")


def build(*kernels, ptx=(), **fields):
    return BuildEvidence(inventory=Inventory(kernels=kernels, ptx=ptx), **fields)


def side(evidence, compile_only=True):
    result = cell(case("built")) if compile_only else GOOD
    record = CellRecord(
        state="finished",
        summary=result,
        compile_only=compile_only,
        names=("cuda/mine",),
        facts=facts_of(Toolchain("cuda", "12.9"), {}),
    )
    return CellEvidence(result, evidence, record)


def judged(old, new, policy="report", waiver=NOTHING, tables=()):
    comparison = compare_evidence(old, new, lambda: compared(old.result, new.result), waiver, tables)
    return verdict(comparison, waiver=waiver, policy=policy)


BUILT, SPILLING = build(kernel()), build(kernel(stack=16))
UNPROVED = [None, BuildEvidence(), replace(BUILT, not_compiled="another compiler made it")]


@pytest.mark.parametrize("unproved", UNPROVED)
@pytest.mark.parametrize(("compile_only", "policy"), [(True, "report"), (False, "no-worse")])
def test_both_builds_must_show_their_compilers_work(unproved, compile_only, policy):
    proved, unproved = side(BUILT, compile_only), side(unproved, compile_only)
    assert judged(proved, proved, policy) == "pass"
    for pair in ((proved, unproved), (unproved, proved), (unproved, unproved)):
        assert judged(*pair, policy) == "inconclusive"


def test_a_candidate_that_compiled_no_kernel_proves_nothing():
    assert judged(side(BUILT), side(build())) == "inconclusive"
    assert judged(side(build()), side(build())) == "pass"


def test_a_side_that_only_compiled_does_not_stand_for_one_that_ran():
    compiled, ran = side(BUILT), side(BUILT, compile_only=False)
    assert (judged(compiled, ran), judged(ran, compiled)) == ("inconclusive", "inconclusive")


def test_a_compiled_suite_that_stopped_does_not_pass():
    stopped = CellEvidence(cell(status="error"), BUILT, side(BUILT).record)
    assert (judged(side(BUILT), stopped), judged(stopped, side(BUILT))) == ("fail", "inconclusive")


@pytest.mark.parametrize(("row_arch", "expected"), [("sm_80", "fail"), (None, "fail"), ("sm_90", "pass")])
def test_the_rows_architecture_is_lost_only_by_naming_another(row_arch, expected):
    old, new = build(kernel(), row_arch="sm_80"), build(kernel(arch="sm_90"), row_arch=row_arch)
    assert judged(side(old), side(new)) == expected


def test_a_policy_blocks_worse_kernels_and_lost_ptx_unless_they_are_waived():
    for old, new in ((BUILT, SPILLING), (build(kernel(), ptx=("compute_80",)), BUILT)):
        assert judged(side(old), side(new)) == "pass"
        assert judged(side(old), side(new), "no-worse") == "fail"
        assert judged(side(old), side(new), "no-worse", Waiver(["other"], "accepted")) == "fail"
        assert judged(side(old), side(new), "no-worse", EVERYTHING) == "pass"


@pytest.mark.parametrize("name", ["scale", "scale(float*)"])
def test_leave_to_be_slower_is_no_leave_for_a_kernel_to_go_missing(name):
    tables = [Expectation(cases=name, slower="true", reason="known")]
    old, kept = side(build(kernel(), kernel("kept"))), kernel("kept")
    assert judged(old, side(build(kernel(stack=16), kept)), "no-worse", tables=tables) == "pass"
    assert judged(old, side(build(kept)), "no-worse", tables=tables) == "fail"
    assert judged(old, side(build(kernel(), kernel("kept", stack=16))), "no-worse", tables=tables) == "fail"
