import json
import shutil

import msgspec
import pytest

from tests.reports.sample import cell, failed, passed, stored
from workbench.results.gate import GateOutcome

CONFIG = """
[[matrix]]
cuda = ["12.8"]
tags = ["old"]
[[matrix]]
cuda = ["12.9"]
"""


@pytest.fixture
def shards(tmp_path):
    (tmp_path / "workbench.toml").write_text(CONFIG)
    for name in ("12.9", "12.8"):
        folder = stored(tmp_path / "shards" / name, cell(f"cuda-{name}/sparse", passed("spmv/a")))
        (folder.path / "workbench.toml").write_text(CONFIG)
    return tmp_path / "shards"


def statuses(done):
    return done.returncode, [each["status"] for each in json.loads(done.stdout)["cells"]]


def test_shards_merge_and_reach_the_step_summary(cli, shards, tmp_path):
    done = cli("report", shards, "--format", "json", env={"GITHUB_STEP_SUMMARY": str(tmp_path / "step.md")})
    assert statuses(done) == (0, ["pass", "pass"])
    assert (tmp_path / "step.md").read_text().startswith("✅ PASS: 2 cells")


def test_a_shard_that_was_lost_whole_is_missing(cli, shards, tmp_path):
    shutil.rmtree(shards / "12.9")
    assert statuses(cli("report", shards, "--tag", "old", "--format", "json")) == (0, ["pass"])
    assert cli("report", shards / "12.8", "--config", "workbench.toml").returncode == 3
    (tmp_path / "workbench.toml").unlink()
    assert statuses(cli("report", shards, "--format", "json")) == (3, ["pass", "missing"])


def test_a_selection_hides_no_failure(cli, shards):
    stored(shards / "extra", cell("rocm-6.4/sparse", failed("spmv/a")))
    assert cli("report", shards, "--cell", "cuda-*").returncode == 1


def test_duplicates_that_disagree_are_refused(cli, shards):
    stored(shards / "again", cell("cuda-12.9/sparse", failed("spmv/a")))
    done = cli("report", shards)
    assert (done.returncode, "disagree" in done.stderr) == (2, True)


def test_no_run_is_no_verdict(cli):
    assert cli("report").returncode == 3


def test_a_failed_gate_is_not_reported_as_a_pass(cli, shards):
    outcome = GateOutcome(verdict="fail", baseline="cuda-12.8", candidate="cuda-12.9", tolerance=0.05)
    (shards / "12.9" / "gate.json").write_bytes(msgspec.json.encode(outcome))
    earlier = stored(shards / "0", cell("cuda-12.9/sparse", passed("spmv/a"))).path
    (earlier / "gate.json").write_bytes(msgspec.json.encode(msgspec.structs.replace(outcome, verdict="pass")))
    for named in ([earlier, shards / "12.9"], [shards]):
        done = cli("report", *named)
        assert (done.returncode, "GATE FAIL" in done.stdout) == (1, True)
