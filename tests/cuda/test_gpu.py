"""The checks that need an NVIDIA GPU. `.ci/gpu` runs them, with bundles that it built beforehand."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from importlib import metadata
from pathlib import Path

import pytest
import scipy.io
import scipy.sparse

from tests.cuda.outcomes import causes_in, cells_of, failures
from workbench.execution.options import Options
from workbench.execution.stages import Stages
from workbench.matrix.config import load_config
from workbench.suites.sparse.inputs import find_inputs

pytestmark = pytest.mark.gpu

RELEASES = ("11.8", "12.8")


@pytest.fixture(scope="session")
def bundles(tmp_path_factory):
    if prepared := os.environ.get("WORKBENCH_TEST_BUNDLES"):
        return Path(prepared)
    folder = tmp_path_factory.mktemp("bundles")
    (folder / "workbench.toml").write_text(f"[[matrix]]\ncuda = {list(RELEASES)}\n")
    subprocess.run([sys.executable, "-m", "workbench", "build", "--bundle", "."], cwd=folder, check=True)
    return folder


@pytest.fixture
def run_on_matrices(cli, tmp_path):
    """Runs every case of the matrices, and demands that each cell passes all four operations on each."""
    matrices = Path(os.environ.get("WORKBENCH_TEST_MATRICES", tmp_path / "matrices"))
    if not matrices.exists():
        matrices.mkdir()
        for name, dtype in (("real", float), ("complex", complex)):
            matrix = scipy.sparse.random_array((900, 900), density=0.01, dtype=dtype, rng=0)
            scipy.io.mmwrite(matrices / f"random-{name}.mtx", matrix)
    names = [each.name for each in find_inputs([str(matrices)], tmp_path, offline=True)]
    selection = [
        word for name in names for glob in (f"*/{name}", f"*/{name}/*") for word in ("--cases", glob)
    ]
    wanted = {(operation, name) for operation in ("spmv", "spmm", "spgemm", "spsv") for name in names}

    def run(*arguments, row=None):
        if row:
            (tmp_path / "workbench.toml").write_text(f"[[matrix]]\n{row}\n")
        done = cli("run", *arguments, "--input", matrices, *selection, "--format", "json")
        (tmp_path / "workbench.toml").unlink(missing_ok=True)
        assert done.returncode == 0, causes_in(done)
        for cell in cells_of(done).values():
            passed = [case["name"].split("/") for case in cell["cases"] if case["status"] == "pass"]
            assert {(parts[0], parts[3]) for parts in passed if len(parts) == 4} == wanted
        return cells_of(done)

    return run


def test_bundles_pass(run_on_matrices, bundles):
    cells = run_on_matrices("--bundle", bundles, "--offline")

    assert sorted(cell["versions"]["cudart"] for cell in cells.values()) == list(RELEASES)
    passed = {case["call"] for cell in cells.values() for case in cell["cases"] if case["status"] == "pass"}
    assert "cusparseDcsrsv2_solve" in passed


def test_the_system_toolkit_cupy_and_bundles_pass_in_one_table(run_on_matrices, bundles, cli):
    row = 'cuda = ["system"]\nsuite = ["sparse", "cupy"]'
    cells = run_on_matrices("--runtime", "local", "--out", "system", row=row)
    cells |= run_on_matrices("--bundle", bundles, "--out", "bundled")

    table = cli("report", "system", "bundled")

    print(table.stdout)
    assert table.returncode == 0
    assert len(cells) == 4
    assert cells_of(cli("report", "system", "bundled", "--format", "json")).keys() == cells.keys()


@pytest.mark.docker
@pytest.mark.parametrize("row", ['cuda = ["12.8"]', 'cuda = ["12.4"]\nhip = ["5.7"]'], ids=["cuda", "hip"])
def test_a_container_gets_the_gpu(run_on_matrices, row):
    (cell,) = run_on_matrices("--runtime", "docker", row=row).values()

    assert cell["runtime"] == "docker"


@pytest.fixture(scope="session")
def sanitizer():
    """The toolkit's, or that of NVIDIA's wheel."""
    if found := shutil.which("compute-sanitizer"):
        return found
    files = metadata.files("nvidia-cuda-sanitizer-api")
    return str(next(file.locate() for file in files if file.name == "compute-sanitizer"))


@pytest.mark.parametrize("tool", ["memcheck", "racecheck", "synccheck", "initcheck"])
def test_compute_sanitizer_finds_nothing_in_our_kernels(tool, sanitizer, bundles, tmp_path):
    report = tmp_path / "sanitizer.log"
    with Stages(load_config(start=tmp_path), Options(bundle=str(bundles))) as stages:
        (cell,) = stages.resolve(f"cuda-{RELEASES[-1]}*")
        built = stages.build(cell, tmp_path / "build.log")
        argv = (sanitizer, "--tool", tool, "--log-file", str(report), *built.product.argv)
        watched = replace(built, product=replace(built.product, argv=argv))
        cases = map(stages.suites.sparse_plan.case, stages.suites.sparse_plan.names(cell))
        names = [
            case.name
            for case in cases
            if case.implementation == "own"
            and not stages.suites.sparse_plan.is_timed(case)
            and case.fault not in ("wide", "mixed")
        ]
        with stages.hold(watched) as gpus, stages.open(watched, gpus, tmp_path) as opened:
            results = list(opened.check(names))

    assert failures(results) == []
    assert {each.status for each in results} == {"pass"}
    assert re.search(r"SUMMARY: 0 (errors|hazards)", report.read_text()), report.read_text()
