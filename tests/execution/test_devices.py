import pytest

from workbench.errors import Unavailable
from workbench.execution import devices
from workbench.matrix.cells import resolve
from workbench.matrix.config import load_config
from workbench.vendors.records import Gpu

V100 = Gpu("cuda", 0, "a", "V100", "sm_70", "550.54")
A10 = Gpu("cuda", 1, "b", "A10", "sm_86", "550.54")


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setattr(devices, "discover", lambda _: [V100, A10])
    (tmp_path / "workbench.toml").touch()
    return load_config(start=tmp_path)


@pytest.mark.parametrize(
    ("arch", "allowed", "expected"), [(None, (), [V100]), (None, (1,), [A10]), ("sm_80", (), [A10])]
)
def test_a_cell_gets_only_gpus_that_run_its_code(project, arch, allowed, expected):
    assert devices.usable_gpus(resolve(project, "cuda-12.9")[0], allowed, arch) == expected


@pytest.mark.parametrize(
    ("name", "arch", "allowed", "words"),
    [
        ("cuda-13.0", None, (), "driver"),
        ("cuda-12.9", "sm_90", (), "sm_90"),
        ("cuda-12.9", None, (7,), "--gpus"),
    ],
)
def test_no_fitting_gpu_is_no_verdict(project, name, arch, allowed, words):
    with pytest.raises(Unavailable, match=words):
        devices.usable_gpus(resolve(project, name)[0], allowed, arch)


def test_the_architecture_is_the_gpus_else_the_catalogs(project):
    assert devices.architecture(resolve(project, "cuda-12.9")[0], (1,), project.catalog) == "sm_86"
    cell = resolve(project, "cuda-13.0")[0]
    assert devices.architecture(cell, (), project.catalog) == cell.toolchain.release.default_architecture
