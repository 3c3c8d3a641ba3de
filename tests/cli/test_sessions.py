"""Nox sessions whose commands start before their turn."""

import json
import subprocess
import sys

import pytest

# In place of the real command: 12.6 ends only once 12.9 has begun, and 12.8 fails.
FAKE = """
import pathlib, sys, time
cell = sys.argv[2].split("/")[0]
pathlib.Path(cell).touch()
deadline = time.monotonic() + 20
while cell == "cuda-12.6" and not pathlib.Path("cuda-12.9").exists():
    assert time.monotonic() < deadline
    time.sleep(0.01)
print("table of", cell)
sys.exit(cell == "cuda-12.8")
"""
NOXFILE = """
import os, pathlib
from workbench.sessions import add_sessions
add_sessions()
os.environ["PYTHONPATH"] = str(pathlib.Path("fake").absolute())
"""


@pytest.fixture
def nox(tmp_path):
    (tmp_path / "workbench.toml").write_text('[[matrix]]\ncuda = ["12.6", "12.8", "12.9", "13.0"]')
    (tmp_path / "noxfile.py").write_text(NOXFILE)
    (tmp_path / "fake/workbench").mkdir(parents=True)
    (tmp_path / "fake/workbench/__init__.py").touch()
    (tmp_path / "fake/workbench/__main__.py").write_text(FAKE)

    def run(*words):
        command = [sys.executable, "-m", "nox", "--report", "report.json", *words]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        sessions = json.loads((tmp_path / "report.json").read_text())["sessions"]
        return done, [session["result"] for session in sessions]

    return run


def test_cells_overlap_and_each_session_has_its_own_result(nox, tmp_path):
    done, results = nox("-s", *(f"matrix(cuda-12.{minor}/sparse)" for minor in (6, 8, 9)))

    assert (done.returncode, results) == (1, ["success", "failed", "success"])
    assert done.stdout.splitlines() == [f"table of cuda-{version}" for version in ("12.6", "12.8", "12.9")]
    assert not (tmp_path / "cuda-13.0").exists()


def test_nothing_starts_when_nox_only_installs(nox, tmp_path):
    nox("-s", "images", "--install-only")

    assert not list(tmp_path.glob("cuda-*"))
