"""From `init` to a verdict with no edit, on real toolchains."""

import json
import re

import pytest

pytestmark = [pytest.mark.toolchain, pytest.mark.exhaustive]

CMAKE = """cmake_minimum_required(VERSION 3.24)
project(p CXX)
option(P_CUDA "" OFF)
if(P_CUDA)
  enable_language(CUDA)
  add_executable(k k.cu)
  install(TARGETS k)
endif()
"""
MESON = (
    "project('p', 'cpp', 'cuda')\nexecutable('k', 'k.cu', dependencies: dependency('cuda'), install: true)\n"
)
PYPROJECT = '[project]\nname = "p"\nversion = "1"\n[build-system]\nrequires = ["{}"]\nbuild-backend = "{}"\n'
PROJECTS = {
    "cmake": {"CMakeLists.txt": CMAKE},
    "make": {
        "Makefile": "CUDA = /usr/local/cuda\nSM = 35\nk: k.cu\n\t$(CUDA)/bin/nvcc -arch=sm_$(SM) -o $@ $<\n"
    },
    "meson": {"meson.build": MESON},
    "meson-python": {"meson.build": MESON, "pyproject.toml": PYPROJECT.format("meson-python", "mesonpy")},
    "scikit-build": {
        "CMakeLists.txt": CMAKE,
        "pyproject.toml": PYPROJECT.format("scikit-build-core", "scikit_build_core.build"),
    },
}


@pytest.mark.parametrize("system", PROJECTS)
def test_the_command_that_init_names_passes(start, cli, system):
    command = re.search(r"Next: workbench (.*)", start(PROJECTS[system]).said)[1]
    done = cli(*command.split(), "--runtime=local", "--format=json")
    assert (done.returncode, bool(json.loads(done.stdout)["kernels"])) == (0, True), done.stdout


def test_mesons_tests_are_reported(start, cli):
    build = f"{MESON}test('fine', find_program('true'))\ntest('bad', find_program('false'))"
    newest = start({"meson.build": build}).config.matrix[0].cuda[-1]
    done = cli("run", f"cuda-{newest}", "--runtime=local", "--device=cpu", "--format=json")
    statuses = sorted(case["status"] for case in json.loads(done.stdout)["cells"][0]["cases"])
    assert (done.returncode, statuses) == (1, ["fail", "pass"]), done.stdout
