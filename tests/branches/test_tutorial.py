import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]
PAGE = (REPOSITORY / "docs/branches-tutorial.md").read_text()
STEPS = re.findall(r"^\$ (.*)\n((?:(?!\$ |```).*\n)*)", PAGE, re.MULTILINE)
WITH_THE_BUILD = pytest.param(
    STEPS, marks=[pytest.mark.toolchain, pytest.mark.exhaustive], id="with the build"
)


@pytest.mark.parametrize("steps", [pytest.param(STEPS[:-1], id="the proof"), WITH_THE_BUILD])
def test_the_tutorial_prints_what_it_shows(checkout, steps):
    shutil.copytree(REPOSITORY / "kernels", checkout.root / "kernels")
    shutil.copy(REPOSITORY / "workbench.toml", checkout.root)
    checkout.commit()
    variables = {
        "PYTHONPATH": str(REPOSITORY),
        "WORKBENCH_KERNELS": str(checkout.root / "kernels"),
        "COLUMNS": "300",
    }
    assert len(steps) >= 6
    for command, shown in steps:
        done = subprocess.run(
            re.sub("^workbench", f"{sys.executable} -m workbench", command),
            shell=True,
            cwd=checkout.root,
            env={**os.environ, **variables},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert done.returncode == (1 if ": fail" in shown else 0), done.stdout
        for line in shown.splitlines():
            assert line in done.stdout, command
    assert "cusparseScsrsv2_solve" not in checkout.read("kernels/cuda/legacy_solves.cpp")
