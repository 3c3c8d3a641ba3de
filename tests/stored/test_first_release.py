"""Everything under `0.1.0/` was written by that release, and must open whole in every later one.

Each `NAME.report.json` is what its `report --format json` printed for the folder `NAME`. The bundle came
from its writer too, with a short script in place of the runner.
"""

import json
import subprocess
from pathlib import Path

import pytest

from workbench.build import bundle
from workbench.cache import Cache, ContentStore
from workbench.matrix.config import load_config
from workbench.matrix.lock import read_lock, write_lock

STORED = Path(__file__).with_name("0.1.0")


def contains(new, old):
    """Later releases may add keys."""
    if isinstance(old, dict):
        return all(key == "folder" or contains(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(contains, new, old))
    return new == old


@pytest.mark.parametrize(("name", "code"), [("sparse", 0), ("gate", 1)])
def test_a_run_folder_reads_as_it_did(cli, name, code):
    done = cli("report", STORED / name, "--format", "json")
    assert done.returncode == code
    assert contains(json.loads(done.stdout), json.loads((STORED / f"{name}.report.json").read_text()))
    for format in ("table", "markdown", "junit", "csv", "html"):
        assert cli("report", STORED / name, "--format", format).returncode == code


def test_a_gates_outcome_reads_as_it_did(cli):
    [outcome] = json.loads(cli("report", STORED / "gate", "--format", "json").stdout)["gates"]
    assert contains(outcome, json.loads((STORED / "gate" / "gate.json").read_text()))


def test_runs_can_still_be_compared(cli):
    assert cli("compare", STORED / "sparse", STORED / "sparse").returncode == 0


def test_a_lock_is_read_and_written_back_unchanged(tmp_path):
    stored = STORED / "sparse" / "workbench.lock"
    write_lock(tmp_path / "workbench.lock", read_lock(stored))
    assert (tmp_path / "workbench.lock").read_bytes() == stored.read_bytes()


def test_a_bundle_unpacks_and_its_runner_starts(tmp_path):
    [found] = bundle.find(STORED / "bundles", load_config(start=tmp_path).catalog).values()
    built = found.unpack(found.cell, ContentStore(Cache(tmp_path)), None)
    said = subprocess.check_output(built.product.argv, env=built.product.env, text=True)
    assert (found.cell.id, built.arch, built.promised) == ("cuda-12.8/sparse", "sm_90", {"nvcc": "12.8.93"})
    assert said == f"{built.product.folder}/lib\n"
