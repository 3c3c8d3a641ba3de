import shutil
import signal
from pathlib import Path

import pytest

from workbench.execution.options import Options
from workbench.execution.stages import Stages
from workbench.matrix.config import load_config
from workbench.paths import KERNELS
from workbench.runtimes.interface import Command
from workbench.runtimes.process import run

pytestmark = pytest.mark.toolchain

SHAPES = Path(__file__).with_name("shapes.cpp")
SANITIZER = ("-Xarch_device", "-fsanitize=address")


@pytest.fixture
def shapes(tmp_path, monkeypatch):
    """Compiles and runs shapes.cpp on the CPU device; gives its status and its output."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(Path(__file__).parents[2] / "workbench.lock", tmp_path)
    (tmp_path / "workbench.toml").write_text('[[matrix]]\noneapi = ["2025.3"]\ndevice = "cpu"\n')
    log = tmp_path / "log"

    def compile_and_run(width, *flags, kernels=KERNELS):
        compiler = ["icpx", "-std=c++17", "-O2", "-fsycl", "-fsycl-device-code-split=per_kernel", *flags]
        compiler += [f"-DWORKBENCH_SUB_GROUP_WIDTH={width}", "-iquote", str(kernels), str(SHAPES)]
        assert run(environment, Command(compiler, tmp_path), log, 900) == 0, log.read_text()
        program = [str(tmp_path / "a.out")]
        return run(environment, Command(program, tmp_path), log, 1800), log.read_text()

    with Stages(load_config(), Options(runtime="local", device="cpu")) as stages:
        environment = stages.environment(stages.resolve("oneapi-2025.3")[0], log)
        yield compile_and_run


def test_every_threshold_at_nvidias_width(shapes):
    status, output = shapes(32, "-DGUARD_PAGES")
    assert (status, "120 of 120 passed" in output) == (0, True), output


@pytest.mark.exhaustive
@pytest.mark.parametrize("width", [16, 32, 64])
def test_the_device_sanitizer_is_clean(shapes, width):
    status, output = shapes(width, *SANITIZER)
    assert (status, "120 of 120 passed" in output, "ERROR" in output) == (0, True, False), output


@pytest.mark.exhaustive
def test_guard_pages_catch_a_vector_load_past_the_end(shapes, tmp_path):
    kernels = shutil.copytree(KERNELS, tmp_path / "kernels")
    source = kernels / "own" / "operands.hpp"
    # The extra values are never used, so no result shows this.
    source.write_text(source.read_text().replace("packed && first + pack_size <= count", "packed", 1))
    assert shapes(32, "-DGUARD_PAGES", kernels=kernels)[0] == 128 + signal.SIGSEGV
