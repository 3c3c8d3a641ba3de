"""The axes on real toolchains. They take about 6 GB, so they are not among the default tests."""

import json

import pytest
import tomli_w

pytestmark = [pytest.mark.exhaustive, pytest.mark.toolchain]

FILES = {
    "CMakeLists.txt": """cmake_minimum_required(VERSION 3.24)
set(CMAKE_CUDA_ARCHITECTURES 80)
project(p LANGUAGES CXX CUDA)
add_executable(program main.cpp kernel.cu)
""",
    "kernel.cu": "__global__ void root(float* x) { x[1] = sqrtf(x[0]); }\n",
    "main.cpp": "#include <string>\nint main() { return std::string().size(); }\n",
}


@pytest.fixture
def build(cli, tmp_path):
    """Builds a row of a CMake project, and gives each cell by its name."""

    def run(row, options="", runtime="local"):
        command = f"cmake -S . -B $BUILD -G Ninja {options} && cmake --build $BUILD && $BUILD/program"
        config = {
            "matrix": [{"cuda": ["12.9"], "suite": ["mine"], "device": "none"} | row],
            "suite": {"mine": {"packages": ["cmake", "ninja"], "build": command}},
        }
        for name, text in (FILES | {"workbench.toml": tomli_w.dumps(config)}).items():
            (tmp_path / name).write_text(text)
        done = cli("run", "--runtime", runtime, "--format", "json")
        return {cell["id"]: cell for cell in json.loads(done.stdout)["cells"]}

    return run


def statuses(cells):
    return {name: cell["cause"] or cell["status"] for name, cell in cells.items()}


@pytest.mark.parametrize(
    "row",
    [
        {"compiler": ["nvcc", "clang"], "clang": ["19"]},
        {"cuda": ["13.5"], "compiler": ["clang"]},
    ],
)
def test_clang_builds_a_project_and_our_suite(build, row):
    found = statuses(build(row | {"suite": ["mine", "sparse"]}))
    assert set(found.values()) == {"built"}, found


@pytest.mark.parametrize(
    ("compiler", "option", "words"),
    [
        ("nvcc", "-DCMAKE_CXX_COMPILER=g++", "compiled main.cpp.o, not clang 19"),
        ("clang", "-DCMAKE_CUDA_COMPILER=nvcc", "nvcc compiled kernel.cu.o"),
    ],
)
def test_a_build_that_takes_another_compiler_is_no_pass(build, compiler, option, words):
    [cell] = build({"compiler": [compiler], "clang": ["19"]}, option).values()
    assert (cell["status"], words in cell["cause"]) == ("missing", True), cell["cause"]


def test_each_cell_has_its_own_cmake_and_variable(build):
    row = {"versions": {"cmake": ["3.24", "4.1"]}, "vary": {"TYPE": ["Debug"]}}
    found = statuses(build(row, "-DCMAKE_BUILD_TYPE=${TYPE:?}"))
    assert found == {f"cuda-12.9-cmake={version}-TYPE=Debug/mine": "built" for version in ("3.24", "4.1")}


@pytest.mark.docker
def test_only_the_newer_toolkit_compiles_against_debian_13s_c_library(build):
    """It needs `.ci/engine start trixie`."""
    row = {"cuda": ["12.9", "13.5"], "os": ["debian-13"], "suite": ["sparse"]}
    old, new = statuses(build(row, runtime="docker")).values()
    assert ("exception specification" in old, new) == (True, "built"), old
