"""Builds that end well and leave less than they should."""

import shutil

import pytest

from tests.binaries.helpers import COMPILED
from workbench.matrix.model import Cell, Toolchain
from workbench.matrix.suite_table import UserSuite
from workbench.snapshot import take_snapshot
from workbench.suites.commands.kernel_sources import file_with_kernels

KERNEL = "__global__ void k() {}\n"
LAUNCH = "void f() { k<<<1, 1>>>(); }\n"
NVRTC = "void g() { nvrtcCompileProgram(p, 0, 0); }\n"


@pytest.mark.parametrize(
    ("build", "env", "code"),
    [
        ("true", {}, 3),
        ("echo made > $BUILD/stamp", {"WORKBENCH_NO_KERNELS": "1"}, 3),
        ("cp /bin/true $BUILD", {}, 0),
        ("nvcc -E a.cpp", {}, 0),
    ],
)
def test_a_compile_only_run_must_compile_something(project, build, env, code):
    project.write("a.cpp", "int a;\n")
    project.configure([project.row(device="none", env=env)], build=build)
    done = project.workbench("run")
    assert (done.code, "nothing was" in done.out) == (code, code == 3)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"k.cu": KERNEL, "jit.cpp": NVRTC}, "k.cu"),
        ({"k.cu": KERNEL, "jit.cpp": f'{NVRTC}// "k.cu"\n#include "k.cu"'}, "k.cu"),
        ({"k.cu": KERNEL, "jit.cpp": NVRTC, "setup.py": "setup(sources=['k.cu'])"}, "k.cu"),
        ({"k.cu": KERNEL + LAUNCH, "jit.cpp": f'{NVRTC}read("k.cu");'}, "k.cu"),
        ({"k.cuh": KERNEL, "main.cu": LAUNCH, "jit.cpp": f'{NVRTC}read("k.cuh");'}, "main.cu"),
        ({"jit.cpp": f'{NVRTC}auto source = R"x({KERNEL})x";'}, None),
        ({"k.cu": '#include "k.cuh"', "k.cuh": KERNEL, "jit.cpp": f'{NVRTC}read("dir/k.cu");'}, None),
        ({"k.cu": KERNEL + LAUNCH, "t.py": "cpp_extension.load('k', ['k.cu'])"}, None),
    ],
)
def test_a_run_time_compiler_excuses_only_the_kernels_that_it_is_given(project, tmp_path, files, expected):
    for name, text in files.items():
        project.write(name, text)
    cell, snapshot = (
        Cell(Toolchain("cuda", "system"), "mine"),
        take_snapshot(project.root, tmp_path / "cache"),
    )
    assert file_with_kernels(cell, UserSuite(build="true"), snapshot) == expected


@pytest.mark.parametrize(
    ("build", "code"),
    [
        ("ln -s $OUTSIDE $BUILD/lib; cp sm_80.cubin $BUILD/lib/more.cubin", 3),
        ("cp sm_80.cubin linked/more.cubin", 3),
        ("ln -s $OUTSIDE $BUILD/dependency", 0),
    ],
)
def test_kernels_may_not_be_built_behind_a_link_out_of_the_workspace(project, tmp_path, build, code):
    outside = tmp_path / "outside"
    shutil.copytree(COMPILED, outside)
    shutil.copy(COMPILED / "sm_80.cubin", project.root)
    (project.root / "linked").symlink_to(outside)
    row = project.row(device="none", env={"OUTSIDE": str(outside)})
    project.configure([row], build=f"cp sm_80.cubin $BUILD; {build}")
    done = project.workbench("run")
    assert (done.code, "through the link" in done.out) == (code, code == 3)
