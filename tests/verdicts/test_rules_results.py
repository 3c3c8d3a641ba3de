"""Stored results: reading, merging or comparing them never makes a verdict better."""

import itertools
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from workbench.errors import Exit, Unavailable, UsageError
from workbench.expect import facts_of
from workbench.gate.builds import Waiver
from workbench.gate.evidence import CellEvidence
from workbench.gate.rule import Rule
from workbench.gate.stored import Terms, compare_stored
from workbench.matrix.model import Toolchain
from workbench.matrix.schema import Expectation
from workbench.results import sources
from workbench.results.build import BuildEvidence
from workbench.results.folder import CellRecord, Plan, RunFolder, read_runs
from workbench.results.gate import GateOutcome
from workbench.results.kernels import Inventory, Kernel
from workbench.results.merge import merge
from workbench.results.model import CaseResult, CellResult, Objection, Run, status_of

BEST_FIRST = (Exit.OK, Exit.NO_VERDICT, Exit.BAD)
STATUSES = ("pass", "fail", "error", "xfail", "xpass", "unsupported", "built", "missing")
ID = "cuda-12.9/mine"


def case(status, name="x", **fields):
    return CaseResult(name=name, status=status, **fields)


def cell(*cases, **fields):
    return CellResult(**{"id": ID, "status": status_of(cases), "cases": cases, **fields})


def run(*cells, **fields):
    return Run(cells=cells, **fields).concluded()


def gate(verdict, folder=None):
    return GateOutcome(verdict=verdict, baseline="old", candidate="new", tolerance=0.05, folder=folder)


def of(commit=None, **digests):
    return sources.TestedSources(digests=digests, commit=commit)


FINE = case("pass", "fine")


@pytest.mark.parametrize(
    ("status", "alone", "beside_a_pass"),
    [
        ("pass", "pass", "pass"),
        ("xfail", "pass", "pass"),
        ("built", "pass", "pass"),
        ("unsupported", "inconclusive", "pass"),
        ("missing", "inconclusive", "inconclusive"),
        ("fail", "fail", "fail"),
        ("xpass", "fail", "fail"),
        ("error", "fail", "fail"),
    ],
)
def test_each_status_has_its_verdict(status, alone, beside_a_pass):
    assert (run(cell(case(status))).verdict, run(cell(FINE, case(status))).verdict) == (alone, beside_a_pass)


def cells_with_id(cell_id):
    cases = st.dictionaries(st.sampled_from("xy"), st.sampled_from(("pass",) * 6 + STATUSES), max_size=2)
    whole = cases.map(lambda found: cell(*(case(found[name], name) for name in found), id=cell_id))
    stopped = st.builds(replace, whole, status=st.sampled_from(["error", "missing"]))
    return st.one_of(whole, whole, stopped)


SHARDS = st.lists(st.sampled_from("ab").flatmap(cells_with_id).map(run), min_size=1, max_size=3)


def rank(shards):
    """A refusal to merge ranks with a failure."""
    try:
        return BEST_FIRST.index(merge(shards).exit_code)
    except UsageError:
        return BEST_FIRST.index(Exit.BAD)


@settings(max_examples=60)
@given(SHARDS, st.sampled_from(["fail", "error", "missing"]), st.integers(0, 3))
def test_adding_a_failing_or_missing_cell_never_improves_the_verdict(shards, status, place):
    for added in (cell(case(status), id="new"), cell(status=status, id="new")):
        after = rank([*shards[:place], run(added), *shards[place:]])
        assert after == max(rank(shards), 1 if status == "missing" else 2)


@settings(max_examples=60)
@given(SHARDS, st.sampled_from([cell(case("fail"), id="a"), cell(FINE, id="a", status="error")]))
def test_no_shard_can_undo_anothers_failure_in_any_order(shards, failed):
    assert {rank(order) for order in itertools.permutations([*shards, run(failed)])} == {2}


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (cell(), cell(FINE), "pass"),
        (cell(FINE, case("missing")), cell(case("missing", "fine"), case("pass")), "pass"),
        (cell(FINE, case("missing")), cell(FINE), "inconclusive"),
        (cell(FINE, case("missing")), cell(case("fail")), "fail"),
        (cell(FINE, status="error"), cell(FINE, status="error"), "fail"),
        (cell(FINE, status="missing"), cell(FINE, status="missing"), "inconclusive"),
    ],
)
def test_a_shard_fills_in_only_what_it_has_a_result_for(first, second, expected):
    assert {merge(map(run, order)).verdict for order in ((first, second), (second, first))} == {expected}


@pytest.mark.parametrize(
    "other",
    [
        cell(case("fail", "fine")),
        cell(FINE, status="error"),
        cell(FINE, status="missing"),
        cell(status="error"),
        cell(FINE, device="another"),
        cell(FINE, versions={"nvcc": "1"}),
    ],
)
def test_shards_that_disagree_are_refused(other):
    for order in ((cell(FINE), other), (other, cell(FINE))):
        with pytest.raises(UsageError, match="disagree"):
            merge(map(run, order))


def test_merging_keeps_gates_objections_and_what_narrowed_the_cases():
    good = run(cell(FINE, id="other"), selection=("other", "--cases f*", "--device cpu"))
    assert merge([good, run(cell(FINE), gates=(gate("fail"),))]).verdict == "fail"
    assert merge([good, run(cell(FINE)).objecting("a typo")]).verdict == "inconclusive"
    assert merge([good, run(cell(FINE))]).selection == ("--cases f*", "--device cpu")


def test_a_gate_speaks_only_for_the_cells_of_its_own_folder():
    gated = run(cell(case("fail"), folder="gated"), gates=(gate("pass", "gated"),))
    plain = run(cell(case("fail"), folder="plain"))
    assert (gated.verdict, merge([gated, plain]).verdict, merge([plain, gated]).verdict) == (
        "pass",
        "fail",
        "fail",
    )


@pytest.mark.parametrize(
    "digests",
    [
        [{"project": "1"}, {"project": "2"}],
        [{"config": "1"}, {"config": "2"}],
        [{"config": "1", "project": "1"}, {"config": "2"}],
        [{"config": "1"}, {"config": "2", "project": "1"}],
        [{"config": "1", "project": "1"}, {"config": "2", "project": "1"}, {"config": "1", "project": "2"}],
    ],
)
def test_shards_of_different_sources_are_refused(digests):
    with pytest.raises(UsageError, match="different sources"):
        merge(run(cell(FINE), sources=of(**found)) for found in digests)


def test_merged_shards_say_which_sources_they_tested():
    one, other = (run(cell(FINE), sources=of(commit, project="1")) for commit in "ab")
    assert (merge([one, one]).sources, merge([one, other]).sources) == (one.sources, of(project="1"))
    assert merge([one, run(cell(FINE))]).verdict == "inconclusive"


def store(path, *cells, builds=None, options=None, **record):
    """A run folder. `record` is what each cell's record holds besides its summary."""
    folder = RunFolder.create(Plan(cells=tuple(one.id for one in cells), options=options or {}), path, path)
    for one in cells:
        state = "finished" if one.status == status_of(one.cases) else "stopped"
        folder.write_record(CellRecord(**{"state": state, "summary": replace(one, cases=()), **record}))
        folder.replace_cases(one.id, one.cases)
        if builds:
            folder.write_build(one.id, builds)
    return folder


@pytest.mark.parametrize(
    ("stored", "record", "expected"),
    [
        (cell(FINE), {}, "pass"),
        (cell(FINE), {"state": "running"}, "missing"),
        (cell(FINE), {"planned": ("fine", "x")}, "missing"),
        (cell(FINE, case("fail")), {"planned": ("fine",)}, "fail"),
        (cell(FINE, status="error"), {}, "error"),
        (cell(case("fail"), status="missing"), {}, "fail"),
        (cell(case("error")), {"state": "running"}, "error"),
        (cell(status="pass"), {"state": "finished"}, "missing"),
    ],
)
def test_a_stored_cell_passes_only_if_it_finished_every_planned_case(tmp_path, stored, record, expected):
    folder = store(tmp_path, stored, **record)
    assert folder.read_cell(ID).status == expected
    assert folder.is_unfinished(ID) == (expected == "missing" or folder.record(ID).state != "finished")


def test_a_failure_that_was_cut_off_in_the_writing_is_missing(tmp_path):
    folder = store(tmp_path, cell(FINE), planned=("fine", "x"))
    folder.append_case(ID, case("fail"))
    assert folder.read().verdict == "fail"
    lines = folder.logs(ID) / "cases.jsonl"
    lines.write_bytes(lines.read_bytes()[:-5])
    assert folder.read().verdict == "inconclusive"


def test_a_folder_never_reads_better_than_it_ended(tmp_path):
    folder = store(tmp_path, cell(FINE, case("fail")))
    folder.conclude()
    folder.replace_cases(ID, [FINE])
    assert folder.read().verdict == "fail"


def test_a_gates_verdict_outlives_its_file(tmp_path):
    folder = store(tmp_path, cell(FINE))
    folder.write_gate(gate("fail"))
    assert [outcome.verdict for outcome in folder.read().gates] == ["fail"]
    (tmp_path / "gate.json").unlink()
    assert folder.read().verdict == "fail"


def test_a_gate_reads_all_the_evidence_that_a_cell_stored(tmp_path):
    folder = store(tmp_path, cell(FINE), builds=BuildEvidence(failed=True), compile_only=True)
    found = CellEvidence.read(folder, ID)
    assert (found.result, found.build.failed, found.is_compile_only) == (cell(FINE), True, True)


def test_a_folder_says_which_sources_it_tested(tmp_path):
    plan = Plan(cells=(ID,), sources=of(project="1"))
    assert RunFolder.create(plan, tmp_path, tmp_path).read().sources == plan.sources


def test_an_objection_is_stored_with_its_run(tmp_path):
    folder, objection = store(tmp_path, cell(FINE)), Objection("inconclusive", "a reason")
    assert folder.conclude(objection).verdict == "inconclusive"
    assert folder.read().objections == (objection,)


@pytest.mark.parametrize(("globs", "expected"), [(["f*"], "pass"), (["f*", "typo"], "inconclusive")])
def test_each_glob_of_a_run_must_match_a_case(tmp_path, globs, expected):
    assert store(tmp_path, cell(FINE), options={"cases": globs}).read().verdict == expected


def test_every_folder_that_is_named_counts(tmp_path):
    store(tmp_path / "bad" / "shard", cell(case("fail"), id="other"))
    store(tmp_path / "good", cell(FINE))
    assert read_runs([tmp_path / "bad", tmp_path / "good"]).verdict == "fail"
    with pytest.raises(Unavailable, match="holds no run"):
        read_runs([tmp_path / "good", tmp_path / "absent"])


def test_a_new_run_does_not_take_over_old_results(tmp_path):
    store(tmp_path, cell(FINE))
    (tmp_path / "run.json").unlink()
    with pytest.raises(UsageError, match="already holds a run"):
        store(tmp_path, cell())


def timed(seconds=1.0, name="x", **fields):
    return case("pass", name, seconds=seconds, benchmark=True, **fields)


@pytest.fixture
def compare(tmp_path):
    """Each side is a list of launches: a cell, or a function that stores one."""
    numbers = itertools.count()

    def verdict(old, new, **terms):
        sides = [tmp_path / str(next(numbers)) for _ in range(2)]
        for side, launches in zip(sides, (old, new), strict=True):
            for number, launch in enumerate(launches):
                launch(side / str(number)) if callable(launch) else store(side / str(number), launch)
        return compare_stored(*sides, Terms(**{"rule": Rule(0.05), "waiver": Waiver(), **terms})).verdict

    return verdict


QUICK, SLOW = [cell(FINE, timed())] * 4, [cell(FINE, timed(2.0))] * 4


def test_stored_times_are_compared(compare):
    assert (compare(QUICK, QUICK), compare(QUICK, SLOW)) == ("pass", "fail")
    assert compare(QUICK, SLOW, cases=["fine"]) == "pass"
    with pytest.raises(Unavailable, match="no case matches"):
        compare(QUICK[:1], SLOW[:1], cases=["fine", "typo"])


@pytest.mark.parametrize(
    ("odd", "in_baseline", "in_candidate"),
    [
        (cell(FINE, case("fail")), "inconclusive", "fail"),
        (cell(FINE, case("unsupported")), "inconclusive", "fail"),
        (cell(FINE, case("pass")), "inconclusive", "inconclusive"),
        (cell(FINE, timed(0.0)), "inconclusive", "inconclusive"),
        (cell(FINE, timed(statistic="mean")), "inconclusive", "inconclusive"),
        (cell(FINE), "inconclusive", "inconclusive"),
        (cell(), "inconclusive", "inconclusive"),
        (cell(FINE, timed(), status="error"), "inconclusive", "fail"),
        (cell(FINE, timed(), device="another"), "inconclusive", "inconclusive"),
    ],
)
def test_one_odd_launch_keeps_a_side_from_passing(compare, odd, in_baseline, in_candidate):
    usual = [replace(QUICK[0], device="a GPU")] * 3
    assert (compare([*usual, odd], usual), compare(usual, [*usual, odd])) == (in_baseline, in_candidate)


def test_a_failed_launch_of_the_baseline_hides_no_regression(compare):
    failed = cell(FINE, case("fail"))
    assert compare([failed, *QUICK], SLOW) == "fail"
    assert compare([failed, cell(FINE, case("pass"))], [failed]) == "fail"
    assert compare([failed], [failed]) == "pass"


def test_leave_to_be_slower_does_not_excuse_a_launch_without_a_time(compare):
    steady = timed(name="steady")
    old, waived = [cell(steady, timed())] * 4, [cell(steady, timed(2.0, slower_waiver="known"))] * 4
    assert compare(old, waived) == "pass"
    assert compare(old, [*waived, cell(steady)]) == "inconclusive"
    assert compare(old, waived, expectations=[]) == "fail"


@pytest.mark.parametrize(
    ("cell_id", "table", "expected"),
    [
        (ID, {"slower": "cuda == 12.9", "cells": "cuda-12.9"}, "pass"),
        (ID, {"slower": "cuda == 12.8"}, "fail"),
        (ID, {"slower": "not gpu"}, "fail"),
        (ID, {"slower": "true", "cells": "rocm-*"}, "fail"),
        ("benchmarks", {"slower": "true"}, "pass"),
        ("benchmarks", {"slower": "not gpu"}, "fail"),
        ("benchmarks", {"slower": "not cuda == 12.9"}, "fail"),
    ],
)
def test_a_waiver_holds_only_where_its_condition_is_known_to(compare, cell_id, table, expected):
    old, new = ([replace(launch, id=cell_id) for launch in side] for side in (QUICK, SLOW))
    assert compare(old, new, expectations=[Expectation(cases="x", reason="known", **table)]) == expected


def test_stored_facts_settle_a_waiver(compare):
    facts = facts_of(Toolchain("cuda", "12.9"), {}, {"gpu"})
    new = [lambda path: store(path, SLOW[0], names=(ID,), facts=facts)] * 4
    assert compare(QUICK, new, expectations=[Expectation(cases="x", reason="known", slower="gpu")]) == "pass"


def test_two_devices_are_compared_only_on_the_users_word(compare):
    old, new = [cell(FINE, device="one")], [cell(FINE, device="another")]
    assert (compare(old, new), compare(old, new, same_device=True)) == ("inconclusive", "pass")


@pytest.mark.parametrize(("hosts", "expected"), [("aaa", "pass"), ("bbb", "inconclusive"), ("bcd", "pass")])
def test_files_from_two_machines_are_not_compared(compare, hosts, expected):
    def launch(host):
        def write(path):
            path.mkdir(parents=True)
            report = {"context": {"host_name": host}, "benchmarks": [{"name": "x", "real_time": 1}]}
            (path / "times.json").write_text(json.dumps(report))

        return write

    assert compare(map(launch, "aaa"), map(launch, hosts)) == expected


@pytest.mark.parametrize("other", ["cuda-12.9/other", "cuda-12.8/mine"])
def test_a_cell_that_one_side_lacks_is_missing(compare, other):
    both = [lambda path: store(path, cell(FINE, id=other), cell(FINE))]
    assert compare(both, both) == "pass"
    assert (compare(both, [cell(FINE)]), compare([cell(FINE)], both)) == ("inconclusive", "inconclusive")


def test_a_run_with_an_objection_is_not_compared(compare):
    with pytest.raises(Unavailable, match="no verdict of its own"):
        compare([cell(FINE)], [lambda path: store(path, cell(FINE), options={"cases": ["typo"]})])


def compiled(code, result=None, compile_only=True):
    builds = BuildEvidence(inventory=Inventory(kernels=(Kernel(name="k", arch="sm_80", digest=code),)))
    return lambda path: store(path, result or cell(case("built")), builds=builds, compile_only=compile_only)


def test_every_launch_must_have_the_kernels_that_are_compared(compare):
    old = [compiled("a")]
    assert compare(old, [compiled("a")] * 2, policy="identical") == "pass"
    assert compare(old, [compiled("b")], policy="identical") == "fail"
    assert compare(old, [compiled("a"), compiled("b")], policy="identical") == "inconclusive"
    assert compare(old, [compiled("a"), cell(case("built"))], policy="identical") == "inconclusive"


def test_one_launch_that_ran_makes_it_more_than_a_comparison_of_builds(compare):
    old = [compiled("a"), compiled("a", cell(FINE), compile_only=False)]
    new = [compiled("a"), compiled("a", cell(case("xfail", "fine")), compile_only=False)]
    assert compare(old, new) == "fail"
