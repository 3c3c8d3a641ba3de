"""Against a real Slurm: `eval "$(.ci/slurm start)"`."""

import json
import os
import re
import signal
import subprocess
import sys
import time

import pytest

from tests.user_suites.project import GREEN, case, junit

pytestmark = pytest.mark.toolchain
SLURM = ("run", "--slurm", "--out", "out", "--format", "json")


@pytest.fixture(autouse=True)
def _private_cluster():
    # Never whichever cluster this host happens to belong to.
    if "workbench" not in os.environ.get("SLURM_CONF", ""):
        pytest.skip("`.ci/slurm start` has not been run")


def queue(job):
    argv = ["squeue", "--noheader", "--states=all", "--format=%T", f"--jobs={job}"]
    return subprocess.run(argv, capture_output=True, text=True, check=True).stdout.strip()


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.fixture
def submitted(project):
    """Starts `run --slurm`, and gives the process and its job's number."""
    started = []

    def start():
        argv = [sys.executable, "-m", "workbench", *SLURM]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        started.append(process := subprocess.Popen(argv, cwd=project.root, text=True, **pipes))
        return process, next(found[1] for line in process.stderr if (found := re.search(r"job (\d+)", line)))

    yield start
    for process in started:
        process.terminate()
        process.communicate()


def outcomes(done):
    cells = json.loads(done.stdout)["cells"]
    return [
        (cell["id"], cell["status"], [(each["name"], each["status"]) for each in cell["cases"]])
        for cell in cells
    ]


def test_one_machine_shards_and_slurm_give_one_table(project, cli):
    rows = [{"name": "good"}, {"name": "bad", "env": {"BAD": "1"}}, {"name": "compiled", "device": "none"}]
    red = junit(case("fine"), case("wrong", "<failure/>"))
    project.configure(rows, build="true", test=f'if [ -n "$BAD" ]; then {red}; exit 1; fi; {GREEN}')

    def run(*arguments):
        return cli(*arguments, cwd=project.root)

    here = run("run", "--runtime", "local", "--format", "json")
    for job in json.loads(run("list", "--format", "github").stdout)["include"]:
        run("run", job["cell"], "--runtime", "local", "--out", f"shards/{job['shard']}")
    merged, cluster = run("report", "shards", "--format", "json"), run(*SLURM)
    assert [status for _, status, _ in outcomes(here)] == ["pass", "fail", "built"]
    assert outcomes(here) == outcomes(merged) == outcomes(cluster)
    assert here.returncode == merged.returncode == cluster.returncode == 1
    assert len(list(project.root.glob("out/cells/*/slurm.log"))) == 2


def test_an_interrupt_cancels_the_jobs(project, submitted):
    project.configure([{"slurm": {"partition": "down"}}], test=GREEN)
    process, job = submitted()
    process.send_signal(signal.SIGINT)
    assert process.wait(30) != 0
    assert queue(job) == "CANCELLED"


def test_a_lost_job_is_missing_and_can_be_resumed(project, submitted, cli, tmp_path):
    began = tmp_path / "began"
    project.configure(test=f"test -e {began} || {{ touch {began}; sleep 300; }}; {GREEN}")
    process, job = submitted()
    eventually(began.exists)
    subprocess.run(["scancel", job], check=True)
    (cell,) = json.loads(process.communicate(timeout=60)[0])["cells"]
    assert (process.returncode, cell["status"]) == (3, "missing")
    assert f"Slurm job {job} ended as CANCELLED" in cell["cause"]
    assert cli(*SLURM, "--resume", cwd=project.root).returncode == 0


@pytest.mark.parametrize(
    ("row", "complaint"), [({"slurm": {"partition": "absent"}}, "partition"), ({"device": "gpu"}, "gres")]
)
def test_a_refused_job_is_missing(project, cli, row, complaint):
    project.configure([row], test=GREEN)
    done = cli(*SLURM, cwd=project.root)
    (cell,) = json.loads(done.stdout)["cells"]
    assert (done.returncode, cell["status"]) == (3, "missing")
    assert complaint in cell["cause"]
