import pytest

from tests.starter.conftest import KERNEL, Started

TORCH_SETUP = """
open("ran", "w")
import torch
from torch.utils.cpp_extension import CUDAExtension
forced = os.getenv("FORCE_CUDA", "0") == "1"
setup(install_requires=["einops>=0.7", "pywin32; sys_platform == 'win32'"], use_scm_version=True)
"""


@pytest.mark.parametrize(
    ("lines", "word"),
    [
        ("SM ?= 70\nX = -arch=sm_$(SM)", "SM=90"),
        ("CUDA_ARCH = sm_35 # old\nX = $(CUDA_ARCH)", "CUDA_ARCH=sm_90"),
        (
            "GENCODE = -gencode arch=compute_35,code=sm_35 \\\n -arch=sm_50\nX = $(GENCODE)",
            "GENCODE=-arch=sm_90",
        ),
        ("ARCH = x86_64\nX = $(ARCH)", "NVCC_APPEND_FLAGS=-arch=sm_90"),
        ("TOP = /usr/local/cuda-11.2\nX = $(TOP)", "TOP=/cuda"),
        ("LIBS = /usr/local/cuda/lib64\nX = $(LIBS)", "LIBS=/cuda/lib64"),
        ("GPU=0\nifeq ($(GPU), 1)\nendif", "GPU=1"),
        ("USE_CUDA = no\nifeq ($(USE_CUDA),yes)\nendif", "USE_CUDA=yes"),
        ("ifeq ($(BACKEND),hip)\nelse ifeq ($(BACKEND),cuda)\nendif", "BACKEND=cuda"),
    ],
)
def test_makes_variables(start, lines, word):
    assert word in start({"Makefile": f"{lines}\na:\n\tnvcc k.cu\n"}).calls()


def test_makes_libraries_and_tests(start):
    project = start({"Makefile": "a:\n\tnvcc k.cu -lcufft -lz\nifdef X\nL = -lnuma\nendif\ncheck: a\n\t./a"})
    assert project.suite.packages == ("libcufft-dev", "zlib")
    assert project.suite.exit_code_tests == {"check": "make check"}


def test_an_old_baseline_gets_a_gcc_that_it_can_use_as_cxx11(start):
    [row] = start(
        {"Makefile": "a:\n\tnvcc -std=c++11 a.cu", "a.cu": "cudaThreadSynchronize();"}
    ).config.matrix
    assert (row.cuda[0], row.gcc) == ("12.9", ("13",))


def test_a_flag_that_leads_to_the_hosts_toolkit_is_pointed_out(start):
    assert (
        "spells out /usr/local/cuda." in start({"Makefile": "a:\n\tnvcc -I/usr/local/cuda/include k.cu"}).said
    )


@pytest.mark.parametrize(("prefix", "is_said"), [("", True), ("# ", False)])
def test_a_flag_that_names_a_host_compiler_is_pointed_out(start, prefix, is_said):
    project = start({"CMakeLists.txt": f'project(p CUDA)\n{prefix}set(F "-ccbin;/usr/bin/gcc-6;-O2")'})
    assert ("host compiler /usr/bin/gcc-6." in project.said) == is_said


def test_a_configure_script_is_pointed_out(start):
    assert "`configure`" in start({"Makefile": "a:\n\tnvcc k.cu", "configure": ""}).said


def test_a_config_outside_the_project_says_which_folder_was_read(tmp_path):
    assert f"here {tmp_path.resolve()}." in Started(tmp_path, {}).said


def test_meson(start):
    build = """project('p', 'cpp')
        add_languages('cuda')
        dependency('cuda', modules: ['cublas'])
        dependency('zlib')
        dependency('hdf5', required: false)  # dependency('gsl')
        test('a', a)"""
    project = start({"meson.build": build, "meson.options": "option('enable-cuda', type: 'feature')"})
    assert {"-Denable-cuda=enabled", "-Dcuda_args=-arch=sm_90"} <= set(project.calls())
    assert project.suite.packages == ("meson", "ninja", "pkg-config", "libcublas-dev", "zlib")
    assert project.suite.test.startswith("meson test")


def test_a_torch_extension_is_read_and_not_run(start):
    project = start({"setup.py": TORCH_SETUP, "tests/test_a.py": ""})
    assert {"FORCE_CUDA=1", "TORCH_CUDA_ARCH_LIST=12.0"} <= set(project.calls(arch="sm_120"))
    assert project.suite.pip == ("setuptools", "torch", "einops>=0.7", "setuptools-scm", "pytest")
    assert not (project.root / "ran").exists()


def test_scikit_build_gets_cmakes_options(start):
    pyproject = (
        '[build-system]\nrequires = ["scikit-build-core", "ninja"]\nbuild-backend = "scikit_build_core.build"'
    )
    lists = 'option(USE_CUDA "" OFF)\nif(USE_CUDA)\nenable_language(CUDA)\nendif()'
    project = start({"pyproject.toml": pyproject, "CMakeLists.txt": lists})
    assert "CMAKE_ARGS=-DUSE_CUDA=ON -DCMAKE_CUDA_ARCHITECTURES=90" in project.calls()
    assert project.suite.pip == ("scikit-build-core",)


@pytest.mark.parametrize("folder", ["a b", "$(touch ran)", "it's", "'''", '"""\\', "-C", "#é`touch ran`"])
@pytest.mark.parametrize("file", ["Makefile", "CMakeLists.txt"])
def test_the_projects_words_stay_text(tmp_path, folder, file):
    texts = {
        "Makefile": "a:\n\tnvcc k.cu\ncheck:\n",
        "CMakeLists.txt": 'project(p CUDA)\noption("$(touch ran)_CUDA" "" OFF)\n'
        'find_package("x\n[suite.other]\x1b" REQUIRED)\nFetchContent_MakeAvailable("\'\'\'\ntouch ran")',
    }
    project = Started(tmp_path, {f"{folder}/{file}": texts[file], f"{folder}/k.cu": KERNEL})
    assert f"./{folder}" in project.calls()
    assert (list(project.config.suite), "\x1b" in project.said) == (["project"], False)
    assert not (tmp_path / "ran").exists()
