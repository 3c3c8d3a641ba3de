"""The CUDA runner on the CPU stand-in. These check our host code, not NVIDIA's library."""

import shutil
from fnmatch import fnmatchcase

import pytest

from tests.cuda.outcomes import failures, passing_calls
from tests.standins.cuda_runner import link_with_standin, session_on, toolchain_builder
from workbench import paths
from workbench.errors import Unavailable
from workbench.suites.sparse.session import SparsePlan

pytestmark = pytest.mark.toolchain

GENERIC = {
    *("SpMV", "SpMM", "SDDMM", "SpSV_solve", "SpSM_solve", "SpGEMM_compute"),
    *("Csr2cscEx2", "Xcsr2coo", "Xcoo2csr", "SparseToDense", "DenseToSparse_convert"),
    *(f"{letter}csrgeam2" for letter in "SDCZ"),
}
LEGACY = {f"{letter}{solve}_solve" for letter in "SDCZ" for solve in ("csrsv2", "csrsm2")}


def on_standin(toolchain, folder, runtime, cases="*"):
    plan = SparsePlan()
    with toolchain_builder(toolchain, folder, runtime) as builder:
        names = [name for name in plan.names(builder.cell) if fnmatchcase(name, cases)]
        with session_on(builder, link_with_standin(builder), plan, folder) as session:
            return session.probe(), builder.environment.versions, list(session.check(names))


def older(toolchain, *rest):
    return pytest.param(toolchain, "docker", *rest, marks=[pytest.mark.docker, pytest.mark.exhaustive])


@pytest.mark.parametrize(
    ("toolchain", "runtime", "library", "calls"),
    [
        ("cuda-12.9", "local", "cusparse", GENERIC),
        pytest.param("cuda-13.0", "local", "cusparse", GENERIC, marks=pytest.mark.exhaustive),
        older("cuda-11.8", "cusparse", GENERIC | LEGACY),
        older("hip-5.7-cuda-12.4", "hipsparse", GENERIC),
    ],
)
def test_the_default_suite_passes(toolchain, runtime, library, calls, tmp_path):
    probe, promised, results = on_standin(toolchain, tmp_path, runtime)

    assert failures(results) == []
    assert {call for call in passing_calls(results) if call.startswith(library)} == {
        library + call for call in calls
    }
    assert {each.status for each in results if each.name.endswith("/own")} == {"pass"}
    for component in ("nvcc", "cudart", "cusparse"):
        assert probe.versions[component] == promised[component]


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("file", "right", "wrong", "cases"),
    [
        ("products.cpp", "shared(bytes_)", "shared(bytes_ / 2)", "spmv/csr/f32/stencil"),
        (
            "solves.cpp",
            "CALL_SPARSE(SpSV_analysis,",
            "if (0) CALL_SPARSE(SpSV_analysis,",
            "spsv/csr/f32/stencil",
        ),
        (
            "solves.cpp",
            "CALL_SPARSE(SpSV_update",
            "if (0) CALL_SPARSE(SpSV_update",
            "spsv/csr/f32/*/new-values",
        ),
        ("conversions.cpp", "problem_.device->copy(", "std::memcpy(", "convert/csr-coo/f32/stencil"),
        ("limits.cpp", "p.a->order == Order::column", "false", "spmm/bsr/*column-blocks*"),
    ],
)
def test_the_standin_catches_a_mistake_in_our_host_code(file, right, wrong, cases, tmp_path, monkeypatch):
    kernels = shutil.copytree(paths.KERNELS, tmp_path / "kernels")
    source = kernels / "cuda" / file
    source.write_text(source.read_text().replace(right, wrong))
    monkeypatch.setattr(paths, "KERNELS", kernels)

    _, _, results = on_standin("cuda-12.9", tmp_path, "local", cases)

    assert failures(results)


def test_the_real_runner_says_that_it_has_no_gpu(tmp_path):
    with toolchain_builder("cuda-12.9", tmp_path, "local") as builder:
        product = builder.native(builder.cell.toolchain.release.default_architecture)
        with (
            session_on(builder, product, SparsePlan(), tmp_path) as session,
            pytest.raises(Unavailable, match="NVIDIA GPU"),
        ):
            session.probe()
    assert product.warnings == ()
