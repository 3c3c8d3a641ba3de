"""A gate on a machine that becomes busy, and one that is stopped and resumed."""

import json
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from workbench.gate import device
from workbench.gate.device import Watch
from workbench.gate.journal import Journal
from workbench.gate.rule import Rule
from workbench.gate.sequential import measure

NOISE = {"quiet": 0.001, "noisy": 0.06}


def launchers(watch=None, slowed=lambda: 1.0):
    rng = np.random.default_rng(0)

    def launch(names):
        return {name: [slowed() * np.exp(rng.normal(0, NOISE[name]))] for name in names}

    def watched(names):
        with watch.undisturbed():
            return launch(names)

    return (watched, watched) if watch else (launch, launch)


def busy_at(monkeypatch, is_busy):
    """`is_busy` gets the number of the look at the device; the first is 0, before any launch."""
    looks = []

    def busy(gpus):
        looks.append(is_busy(len(looks)))
        return "the CPU is busy." if looks[-1] else None

    monkeypatch.setattr(device, "busy", busy)
    monkeypatch.setattr(device, "PATIENCE_SECONDS", 0.05)
    return looks


def test_work_that_stays_stops_the_launches_and_keeps_what_was_decided(monkeypatch):
    busy_at(monkeypatch, lambda look: look >= 13)
    kept = []

    quiet, noisy = measure(launchers(Watch((), False, print)), list(NOISE), Rule(0.05), 60, keep=kept.append)

    assert (quiet.verdict, noisy.verdict, len(kept)) == ("same", "undecided", 6)
    assert "busy" in noisy.note and "--resume" in noisy.note


def test_a_launch_that_other_work_overlapped_is_made_again(monkeypatch):
    looks = busy_at(monkeypatch, lambda look: look in (3, 4))
    kept, said = [], []
    sides = launchers(Watch((), False, said.append), slowed=lambda: 9.0 if len(looks) == 3 else 1.0)

    (case,) = measure(sides, ["quiet"], Rule(0.05), 60, keep=kept.append)

    assert (case.verdict, len(kept), len(said)) == ("same", 5, 1)
    assert max(side["quiet"] for times in kept for side in times) < 2


def test_work_that_keeps_returning_ends_the_measurement(monkeypatch):
    busy_at(monkeypatch, lambda look: time.sleep(0.01) or look % 2 == 1)

    (case,) = measure(launchers(Watch((), False, print)), ["quiet"], Rule(0.05), 60)

    assert case.verdict == "undecided"


def test_a_device_that_is_busy_from_the_start_is_not_launched_on(monkeypatch):
    looks = busy_at(monkeypatch, lambda look: True)

    (case,) = measure(launchers(Watch((), False, print)), ["quiet"], Rule(0.05), 60)

    assert (case.verdict, case.note, looks) == ("undecided", "the CPU is busy.", [True])


def test_progress_says_how_long_is_left():
    said = []
    measure(launchers(), ["quiet"], Rule(0.05), 60, said.append)

    assert said[1].endswith("1 of 1 cases undecided; 1 s to the next verdicts, 1 s left at most")


def test_stored_rounds_give_the_verdicts_that_they_gave_live(tmp_path):
    live = measure(launchers(), list(NOISE), Rule(0.05), 60, keep=Journal(tmp_path / "j", "terms").add)
    earlier = Journal(tmp_path / "j", "terms").reopen()

    assert measure((None, None), list(NOISE), Rule(0.05), 60, earlier=earlier) == live
    assert Journal(tmp_path / "j", "other terms").reopen() == []


CONFIG = """
[[matrix]]
cuda = ["12.1"]
suite = ["mine"]
device = "cpu"
activate = "export PATH={project}:$PATH RELEASE=12.1"

[[matrix]]
cuda = ["12.2"]
suite = ["mine"]
device = "cpu"
activate = "export PATH={project}:$PATH RELEASE=12.2"

[suite.mine]
bench = "sh bench.sh > $OUT/bench.json"
"""
# Two launches check the cells, and six more make three rounds.
BENCH = """
echo >> {count}
test $(wc -l < {count}) = 9 && sleep 60
echo '{{"benchmarks": [{{"name": "spmv", "real_time": 100}}]}}'
"""


@pytest.fixture
def interrupted(cli, tmp_path):
    """Runs a command in a project whose gate was stopped in its fourth round."""
    project, count = tmp_path / "project", tmp_path / "count"
    project.mkdir()
    count.touch()
    (project / "workbench.toml").write_text(CONFIG.format(project=project))
    (project / "bench.sh").write_text(BENCH.format(count=count))
    (project / "nvcc").write_text("#!/bin/sh\necho V$RELEASE.0\n")
    (project / "nvcc").chmod(0o755)
    options = ("--runtime", "local", "--allow-busy", "--format", "json", "--cache-dir", tmp_path / "cache")
    command = [sys.executable, "-m", "workbench", "gate", "cuda-12.1", "cuda-12.2", *options]
    with subprocess.Popen(command, cwd=project) as gate:
        while len(count.read_text()) < 9 and gate.poll() is None:
            time.sleep(0.02)
        gate.send_signal(signal.SIGTERM)

    def resume(*words):
        before = len(count.read_text())
        done = cli("gate", *words, "--resume", *options, cwd=project)
        return done, len(count.read_text()) - before

    return resume


def test_a_resumed_gate_makes_only_the_launches_that_it_lacks(interrupted, tmp_path):
    backwards, _ = interrupted("cuda-12.2", "cuda-12.1")
    (tmp_path / "project" / "new.txt").touch()
    edited, _ = interrupted("cuda-12.1", "cuda-12.2")
    (tmp_path / "project" / "new.txt").unlink()
    done, launches = interrupted("cuda-12.1", "cuda-12.2")
    again, _ = interrupted("cuda-12.1", "cuda-12.2")

    assert (backwards.returncode, "is no gate from cuda-12.2" in backwards.stderr) == (2, True)
    assert (edited.returncode, "there are changes" in edited.stderr) == (2, True)
    assert (done.returncode, launches) == (0, 4)
    assert json.loads(done.stdout)["cases"][0]["launches"] == [5, 5]
    assert (again.returncode, "is finished" in again.stderr) == (2, True)


def test_another_tolerance_measures_afresh(interrupted):
    done, launches = interrupted("cuda-12.1", "cuda-12.2", "--tolerance", "10%")

    assert (done.returncode, launches) == (0, 10)
