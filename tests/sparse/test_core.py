import subprocess
from contextlib import closing
from pathlib import Path

from tests.sparse.hosting import site_for
from workbench.paths import KERNELS
from workbench.suites.sparse.session import SparseSession


def test_the_native_core_guards_workspaces_and_declares_missing_operations(tmp_path, default_plan):
    core, program = KERNELS / "core", tmp_path / "runner"
    sources = [core / "runner.cpp", Path(__file__).with_name("overrunning_backend.cpp")]
    subprocess.run(["g++", "-std=c++17", "-Wall", "-Werror", "-I", core, *sources, "-o", program], check=True)

    with closing(SparseSession(site_for([program], tmp_path), default_plan)) as session:
        probe = session.probe()
        overrun, absent = session.check(["spmv/csr/f64/stencil", "spsv/csr/f64/stencil"])

    assert (probe.device, probe.versions) == ('a "quoted\\" name', {"gcc": "1.2"})
    assert (overrun.status, overrun.workspace_bytes) == ("fail", 100)
    assert overrun.cause == "wrote past the end of its workspace"
    assert (absent.status, absent.cause) == ("unsupported", "this back end has no vendor spsv")
