"""Every CUDA and ROCm toolchain that the catalog can install builds the suite."""

import pytest

from tests.cuda.outcomes import cells_of
from tests.standins.cuda_runner import session_on, toolchain_builder
from workbench.errors import Unavailable
from workbench.matrix.config import load_config
from workbench.suites.sparse.session import SparsePlan

pytestmark = [pytest.mark.exhaustive, pytest.mark.toolchain, pytest.mark.docker]

INSTALLABLE = [
    f"{vendor}-{release.version}"
    for vendor in ("cuda", "rocm")
    for release in load_config().catalog.releases(vendor)
    if release.recipe
]


@pytest.mark.parametrize("toolchain", [*INSTALLABLE, "hip-5.7-cuda-12.4"])
def test_it_compiles_without_warnings_and_its_runner_starts(toolchain, tmp_path):
    with toolchain_builder(toolchain, tmp_path) as builder:
        product = builder.native(builder.cell.toolchain.release.default_architecture)
        with (
            session_on(builder, product, SparsePlan(), tmp_path) as session,
            pytest.raises(Unavailable, match=r"(AMD|NVIDIA) GPU"),
        ):
            session.probe()

    assert product.warnings == ()


@pytest.mark.parametrize("version", ["11.8", "12.8"])
def test_a_bundle_is_small_and_needs_a_gpu(version, cli, tmp_path):
    (tmp_path / "workbench.toml").write_text(f'[[matrix]]\ncuda = ["{version}"]\narch = ["sm_90"]\n')

    built = cli("build", "--bundle", "bundles")
    run = cli("run", "--bundle", "bundles", "--format", "json", env={"CUDA_VISIBLE_DEVICES": ""})

    assert built.returncode == 0, built.stderr
    (bundle,) = (tmp_path / "bundles").iterdir()
    assert bundle.stat().st_size < 32 * 2**20
    assert run.returncode == 3
    assert [cell["status"] for cell in cells_of(run).values()] == ["missing"]
