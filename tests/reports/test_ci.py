import json
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from workbench.errors import UsageError
from workbench.matrix.model import Cell, Toolchain
from workbench.reports.ci_matrix import ci_matrix

WORKFLOWS = Path(__file__).parents[2] / "examples" / "ci"
CELLS = [
    Cell(Toolchain("rocm", "6.4"), tags=("mi300", "no")),
    Cell(Toolchain("cuda", "12.10"), device="none"),
]


def test_github_sends_gpu_cells_to_their_vendors_runners():
    text = ci_matrix(CELLS, "github")
    assert "\n" not in text
    assert [(job["cell"], job["shard"], job["runner"]) for job in json.loads(text)["include"]] == [
        ("rocm-6.4/sparse", "rocm-6.4+sparse", ["self-hosted", "rocm", "mi300", "no"]),
        ("cuda-12.10/sparse", "cuda-12.10+sparse", ["ubuntu-latest"]),
    ]


def test_more_jobs_than_github_takes_are_refused():
    with pytest.raises(UsageError, match="--tag"):
        ci_matrix(CELLS * 129, "github")


def test_gitlab_gets_a_job_for_each_cell_and_a_report_that_expects_them_all():
    pipeline = yaml.safe_load(ci_matrix(CELLS, "gitlab"))
    assert [pipeline[cell.id].get("tags") for cell in CELLS] == [["rocm", "mi300", "no"], None]
    assert pipeline["report"]["when"] == "always"
    assert shlex.split(pipeline["report"]["script"][-1])[3:] == [f"--cell={cell.id}" for cell in CELLS]


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
@pytest.mark.parametrize(
    "name", ["matrix.yml", "upgrade-gate.yml", "upgrade-gate-no-gpu.yml", "removal-gate.yml"]
)
def test_example_workflows_pass_actionlint(name):
    done = subprocess.run(["actionlint", WORKFLOWS / name], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
