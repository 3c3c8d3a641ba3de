"""The session with runners that misbehave, as processes where that matters."""

import sys
from contextlib import closing
from pathlib import Path
from textwrap import dedent

import pytest

from tests.sparse.hosting import site_for
from tests.sparse.reference import Reference
from workbench.errors import CellError, Unavailable
from workbench.suites.sparse import runner
from workbench.suites.sparse import session as sparse_session
from workbench.suites.sparse.session import SparseSession

SPMV, SPSV, SPMM = (f"{operation}/csr/f64/stencil" for operation in ("spmv", "spsv", "spmm"))
# Answers at once and computes nothing, but for the line that a test puts in.
SCRIPT = dedent("""
    import os, signal, sys, time
    requests, answers = open(sys.argv[1] + "/requests"), open(sys.argv[1] + "/answers", "w", buffering=1)
    for line in requests:
        if "operation=spsv" in line:
            {misdeed}
        elif line.startswith("plan"):
            answers.write('{{"status": "unsupported", "message": "not this"}}\\n')
        else:
            answers.write('{{"status": "ok", "kind": "cpu"}}\\n')
""")


@pytest.fixture
def check_script(tmp_path, default_plan):
    def check(script, names):
        site = site_for([sys.executable, "-S", "-c", script], tmp_path)
        with closing(SparseSession(site, default_plan)) as session:
            results = list(session.check(names))
        assert not list(site.scratch.iterdir())
        return results

    return check


@pytest.mark.parametrize(
    ("misdeed", "cause"),
    [
        ("os.kill(os.getpid(), signal.SIGKILL)", "crashed with SIGKILL during 'plan'"),
        ("os._exit(0)", "exited with status 0 during 'plan'"),
        ("time.sleep(60)", "hung: no answer to 'plan'"),
        ("while True: answers.write('x' * 9999)", "longer than"),
        ("answers.write('Segmentation fault\\n')", "garbled"),
        ("""answers.write('{"status": "error", "message": "NOT_SUPPORTED"}\\n')""", "NOT_SUPPORTED"),
    ],
    ids=["crash", "exit", "hang", "flood", "garbage", "library error"],
)
def test_a_misbehaving_runner_costs_one_case(check_script, monkeypatch, misdeed, cause):
    if "sleep" in misdeed:
        monkeypatch.setattr(runner, "DEADLINE_SECONDS", 1)
    before, broken, after = check_script(SCRIPT.format(misdeed=misdeed), [SPMV, SPSV, SPMM])

    assert (before.status, broken.status, after.status) == ("unsupported", "error", "unsupported")
    assert cause in broken.cause
    assert after.cause == "not this"
    assert "operation=spsv" in Path(broken.log).read_text()
    assert list(Path(broken.log).parent.iterdir()) == [Path(broken.log)]


def test_a_runner_that_always_hangs_is_given_up(check_script, monkeypatch):
    monkeypatch.setattr(runner, "DEADLINE_SECONDS", 1)
    monkeypatch.setattr(sparse_session, "MOST_HANGS", 1)
    assert [
        result.name for result in check_script(SCRIPT.format(misdeed="time.sleep(60)"), [SPSV, SPMV])
    ] == [SPSV]


def test_a_runner_that_agrees_to_everything_does_not_pass(check_script):
    (result,) = check_script(SCRIPT.format(misdeed="""answers.write('{"status": "ok"}\\n')"""), [SPSV])
    assert (result.status, result.cause.split(" of ")[0]) == ("error", "the runner returned 0")


def test_a_runner_that_cannot_start_fails_the_cell(check_script):
    with pytest.raises(CellError, match="exited with status 127 during 'probe'"):
        check_script("raise SystemExit(127)", [SPMV])


def test_no_device_is_no_verdict(open_session):
    class Deviceless(Reference):
        def probe(self, kind):
            return {"status": "unavailable", "message": "no driver"}

    with pytest.raises(Unavailable, match="no driver"):
        open_session(Deviceless).probe()


def test_a_failure_that_does_not_repeat_alone_is_still_a_failure(open_session):
    class Tires(Reference):
        runs = 0

        def compute(self, plan):
            self.runs += 1
            return super().compute(plan) if self.runs == 1 else -1

    first, second = open_session(Tires).check([SPMV, SPMM])
    assert (first.status, second.status, second.call) == ("pass", "fail", "scipy.spmm")
    assert "did not repeat alone" in second.cause


def test_only_data_well_past_the_cache_gets_a_share_of_bandwidth(open_session):
    session = open_session(Reference)
    large, cached, untimed = session.check(["spmv/csr/f64/stencil-large", "spmm/csr/f32/pruned-large", SPMV])

    rows, nnz = large.input.rows, large.input.nnz
    assert large.gflops * large.seconds == pytest.approx(2 * nnz / 1e9)
    assert large.gbps * large.seconds == pytest.approx((12 * nnz + 20 * rows + 4) / 1e9)
    assert large.bandwidth_share == pytest.approx(large.gbps / session.probe().copy_gbps)
    assert (cached.gbps > 0, cached.bandwidth_share, untimed.seconds) == (True, None, None)


@pytest.mark.parametrize("cache", [0, 2**30], ids=["unknown", "larger than any input"])
def test_no_share_is_claimed_without_getting_past_the_cache(open_session, cache):
    session = open_session(type("Cached", (Reference,), {"cache_bytes": cache}))
    (result,) = session.check(["spmv/csr/f64/stencil-large"])
    assert (result.status, result.bandwidth_share, session.probe().copy_gbps) == ("pass", None, None)


def test_each_launch_is_a_new_process_and_leaves_out_what_did_not_run(open_session):
    starts = []

    class NoSolves(Reference):
        def probe(self, kind):
            starts.append(self)
            return super().probe(kind)

        def plan(self, id, **fields):
            refusal = {"status": "unsupported", "message": "no solves"}
            return refusal if fields["operation"] == "spsv" else super().plan(id, **fields)

    session = open_session(NoSolves)
    launches = [session.launch([SPSV, SPMV]) for _ in range(2)]
    assert [list(samples) for samples in launches] == [[SPMV], [SPMV]]
    assert len(starts) == 2
