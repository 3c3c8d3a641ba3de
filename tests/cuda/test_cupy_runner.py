"""The CuPy runner on a stand-in made of SciPy, and that stand-in against the real CuPy."""

import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.cuda.outcomes import failures, passing_calls
from tests.sparse.hosting import site_for
from tests.standins.cuda_runner import session_on, toolchain_builder
from workbench.build.builder import output_of
from workbench.errors import Unavailable
from workbench.paths import KERNELS
from workbench.suites.sparse.session import SparsePlan, SparseSession

STANDIN = Path(__file__).parent.parent / "standins" / "python"
CALLS = (
    *("spmv", "spmm", "spgemm", "spsm", "csrsm2", "csrgeam2"),
    *("csr2cscEx2", "csr2coo", "coo2csr", "sparseToDense", "denseToSparse"),
)
# Everything that the runner takes from CuPy must exist, and the stand-in must have the real signatures.
SIGNATURES = f"""
import inspect, cupy, cupyx.cusparse, cupyx.scipy.sparse
cupy.may_share_memory, cupy.cuda.Event.record, cupy.cuda.get_elapsed_time, cupy.cuda.runtime.free
for name in {CALLS}:
    print(name, inspect.signature(getattr(cupyx.cusparse, name)))
"""


def test_the_default_suite_passes(tmp_path):
    argv = [sys.executable, "-B", KERNELS / "cupy" / "runner.py"]
    site = site_for(argv, tmp_path, suite="cupy", device="gpu", env={"PYTHONPATH": str(STANDIN)})

    with closing(SparseSession(site, SparsePlan())) as session:
        results = list(session.check(None))

    assert failures(results) == []
    assert passing_calls(results) == {f"cupyx.cusparse.{name}" for name in CALLS}
    assert all(each.seconds for each in results if each.status == "pass" and "-large" in each.name)


@pytest.mark.exhaustive
@pytest.mark.toolchain
@pytest.mark.parametrize("toolchain", [pytest.param("cuda-11.8", marks=pytest.mark.docker), "cuda-12.9"])
def test_the_real_cupy_has_those_calls_and_says_that_it_has_no_gpu(toolchain, tmp_path):
    sources = {str(path.relative_to(STANDIN)): path.read_bytes() for path in STANDIN.rglob("*.py")}
    with toolchain_builder(toolchain, tmp_path, suite="cupy") as builder:
        real, standin = (
            output_of(builder.step(["python3", "-B", "-W", "ignore", "-c", SIGNATURES], files))
            for files in ({}, sources)
        )
        with (
            session_on(builder, builder.cupy(), SparsePlan(), tmp_path) as session,
            pytest.raises(Unavailable, match="NVIDIA GPU"),
        ):
            session.probe()

    assert real == standin
    assert len(real.splitlines()) == len(CALLS)
