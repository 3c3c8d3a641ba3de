"""A run knows what it tested, and `report` exits as it did."""

import os
import shlex
import shutil
import subprocess
import sys
from unittest.mock import patch

import pytest

from tests.conftest import CHECKOUT
from tests.user_suites.project import GREEN, case, junit
from workbench.suites.commands.session import CommandSession
from workbench.suites.commands.suite import CommandSuite
from workbench.suites.interface import Probe

MIXED = junit(case("fine"), case("wrong", "<failure/>"))


def test_a_run_stores_its_commit_selection_and_verdict(project):
    project.configure(["12.8", "12.9"], test=MIXED)
    project.commit()
    assert project.workbench("run", "cuda-12.9", "--cases", "f*").code == 0
    report = project.workbench("report").json
    head = subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()
    assert (report["verdict"], report["sources"]["commit"]) == ("pass", head)
    last_line = project.workbench("report", format="table").out.splitlines()[-1]
    assert last_line.endswith("Only a selection: cuda-12.9 --cases 'f*'")


def test_report_remembers_a_mistyped_glob(project):
    project.configure(test=MIXED)
    assert project.workbench("run", "--cases=fine", "--cases=wrnog", "--out=shards/a").code == 3
    assert [project.workbench("report", place).code for place in ("shards", "shards/a")] == [3, 3]
    assert "wrnog" in project.workbench("report", "shards", format="junit").out


@pytest.mark.parametrize("lost", ["cells/cuda-12.9+mine/cases.jsonl", "verdict.json"])
def test_a_folder_that_lost_its_failure_does_not_pass(project, lost):
    project.configure(test=MIXED)
    assert project.workbench("run", "--out=out").code == 1
    cases = project.root / "out/cells/cuda-12.9+mine/cases.jsonl"
    cases.write_text(cases.read_text().splitlines(True)[0])
    if lost == "verdict.json":
        (project.root / "out" / lost).unlink()
    assert project.workbench("report", "out").code == (3 if lost == "verdict.json" else 1)


@pytest.mark.parametrize(
    ("edited", "code"),
    [("kernel.cu", 2), ("new.cu", 2), ("job.log", 0), ("junit.xml", 0), ("results_ref.txt", 2)],
)
def test_shards_must_have_tested_the_same_sources(project, edited, code):
    project.configure(["12.8", "12.9"], test=GREEN)
    project.write("kernel.cu", "")
    project.commit()
    project.workbench("run", "cuda-12.8", "--out=shards/a")
    project.write(edited, "edited")
    project.workbench("run", "cuda-12.9", "--out=shards/b")
    assert project.workbench("report", "shards").code == code


def test_shards_from_two_clones_merge(project, tmp_path, monkeypatch):
    project.configure(["12.8", "12.9"], test=GREEN)
    project.commit()
    project.git("clone", ".", tmp_path / "clone")
    project.workbench("run", "cuda-12.8", "--out", tmp_path / "shards/a")
    monkeypatch.chdir(tmp_path / "clone")
    project.workbench("run", "cuda-12.9", "--out", tmp_path / "shards/b")
    done = project.workbench("report", tmp_path / "shards")
    assert (done.code, done.json["selection"]) == (0, [])


@pytest.mark.parametrize("edited", ["kernel.cu", "workbench.toml"])
def test_stale_results_are_refused_on_request(project, edited):
    project.configure(test=GREEN)
    project.workbench("run")
    assert project.workbench("report", "--current").code == 0
    with (project.root / edited).open("a") as file:
        file.write("\n")
    assert [project.workbench("report").code, project.workbench("report", "--current").code] == [0, 3]


def test_a_run_is_not_resumed_on_other_sources(project):
    project.configure(test=f"test ! -e fixed || {GREEN}")
    assert project.workbench("run").code == 3
    project.write("fixed", "")
    done = project.workbench("run", "--resume")
    assert (done.code, "changes to the project" in done.error) == (2, True)


def test_a_run_is_not_resumed_on_other_inputs(project):
    project.configure(["12.8", "12.9"], test=f"test $WORKBENCH_VERSION = 12.9 || {GREEN}")
    assert project.workbench("run").code == 3
    with patch.object(CommandSuite, "inputs_digest", return_value="other"):
        done = project.workbench("run", "--resume")
    assert (done.code, "changed in its inputs" in done.error) == (2, True)


@pytest.mark.parametrize(
    ("probe", "status"),
    [
        (Probe("a CPU", "cpu", {"nvcc": "12.9.0"}), "pass"),
        (Probe("a GPU", "gpu", {"nvcc": "12.9.0"}), "missing"),
        (Probe("a CPU", "cpu", {"nvcc": "12.8.0"}), "error"),
    ],
)
def test_a_cell_must_find_the_device_and_the_versions_that_were_promised(project, probe, status):
    project.configure(test=GREEN)
    with patch.object(CommandSession, "probe", return_value=probe):
        assert project.workbench("run").cell["status"] == status


@pytest.mark.parametrize("config", [(), ("--config", "ci.toml")])
def test_the_repeat_command_works_in_another_clone(project, tmp_path, monkeypatch, config):
    project.configure(test=MIXED)
    if config:
        (project.root / "workbench.toml").rename("ci.toml")
    project.commit()
    repeat = project.workbench("run", *config).cell["repeat"]
    project.git("clone", ".", tmp_path / "clone")
    monkeypatch.chdir(tmp_path / "clone")
    shutil.rmtree(project.root)
    assert project.workbench(*shlex.split(repeat)[1:]).statuses["wrong"] == "fail"


def test_a_run_in_a_source_folder_hides_none_of_its_sources(project):
    project.write("cuda/test", "")
    project.configure(test=f"test -e cuda/test; test ! -e cuda/run.json; {GREEN}")
    assert [project.workbench("run", "--out=cuda").code, project.workbench("run").code] == [0, 0]


def test_the_latest_run_may_be_one_with_its_own_folder(project, tmp_path):
    for test, out in ((GREEN, []), (MIXED, ["--out", tmp_path / "out"])):
        project.configure(test=test)
        project.workbench("run", *out)
    assert project.workbench("report").code == 1


def test_our_own_output_in_the_project_is_no_source(project):
    project.configure(test=GREEN)
    workbench = f"{sys.executable} -m workbench"
    script = f"{workbench} run --runtime local 2>&1 | tee run.txt; {workbench} report --current >second.md"
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script], env={**os.environ, "PYTHONPATH": str(CHECKOUT)}
    )
    assert done.returncode == 0


def test_a_cpu_does_not_stand_for_the_gpu_that_a_row_asks_for(project, tmp_path):
    project.configure([project.row(device="gpu")], test=GREEN)
    assert project.workbench("run", "--device=cpu", "--out", tmp_path / "shards" / "a").code == 0
    assert project.workbench("report", tmp_path / "shards").code == 3
    assert project.workbench("report", tmp_path / "shards", "--device=cpu").code == 0
