"""A cell must differ from its neighbours in what its name says, and must use its toolkit."""

import pytest

from tests.user_suites.project import GREEN
from workbench.errors import UsageError
from workbench.matrix.cells import choose
from workbench.matrix.config import load_config
from workbench.matrix.sides import pair_sides
from workbench.matrix.suite_table import UserSuite
from workbench.snapshot import take_snapshot
from workbench.suites.commands.varied import require_a_reader


def test_a_gate_on_a_misspelt_variable_is_refused(project):
    project.configure([project.row(vary={"TYP": ["a", "b"]})], test=f'[ "$TYPE" != b ]\n{GREEN}')
    done = project.workbench("gate", "TYP=a", "TYP=b")
    assert (done.code, "reads the variable TYP" in done.error) == (2, True)


@pytest.mark.parametrize(
    ("name", "build", "file", "text", "is_read"),
    [
        ("MPI", "cmake -DMPI=${MPI:-OFF}", "a", "", True),
        ("MPI", "cmake", "CMakeLists.txt", 'option(MPI "MPI")\nmessage(${MPI})', False),
        ("MPI", "cmake", "CMakeLists.txt", "set(MPI $ENV{MPI})", True),
        ("MPI", "cmake", "README.md", "Set $MPI.", False),
        ("MPI", "make", "Makefile", "MPI ?= 0\nall:\n\tcc -D$(MPI)", True),
        ("MPI", "make", "Makefile", "MPI = 0\nall:\n\tcc -D$(MPI)", False),
        ("MPI", "make", "Makefile", "ifndef MPI\nMPI = 0\nendif", True),
        ("MPI", "make MPI=1", "Makefile", "all:\n\tcc -D$(MPI)", False),
        ("MPI", "pip install .", "setup.py", 'os.getenv("MPI")', True),
        ("OMP_NUM_THREADS", "make", "a", "", True),
        ("CUDA_STATIC", "cmake", "CMakeLists.txt", "option(CUDA_STATIC x)", False),
        ("CMAKE_BUILD_TYPE", "cmake", "a", "", True),
        ("CMAKE_BUILD_TYPE", "cmake -DCMAKE_BUILD_TYPE=Release", "a", "", False),
        ("CMAKE_CXX_STANDARD", "cmake", "a", "", False),
    ],
)
def test_what_reads_a_variable(project, tmp_path, name, build, file, text, is_read):
    project.write(file, text)
    arguments = name, [UserSuite(build=build)], take_snapshot(project.root, tmp_path / "cache")
    if is_read:
        require_a_reader(*arguments)
    else:
        with pytest.raises(UsageError, match="change nothing"):
            require_a_reader(*arguments)


def test_a_variable_that_workbench_overrides_cannot_vary(project):
    project.configure([project.row(vary={"GTEST_FAIL_FAST": ["0", "1"]})], test=GREEN)
    assert project.workbench("run").code == 2


@pytest.mark.parametrize(("label", "cells"), [("cuda-12.9", 4), ("cuda-12.9-B=2", 2), ("cuda-12.8", 1)])
def test_an_id_without_an_axis_stands_for_all_its_values(project, label, cells):
    project.configure([project.row(vary={"A": ["1", "2"], "B": ["1", "2"]})], test=GREEN)
    assert len(choose(load_config(None), [f"{label}/mine"])) == cells


def test_another_release_does_not_vouch_for_a_compiler(project):
    rows = [{"cuda": ["12.4"], "gcc": ["13"]}, {"cuda": ["13.5"], "gcc": ["13", "15"]}]
    project.configure([row | {"suite": ["mine"]} for row in rows], test=GREEN)
    with pytest.raises(UsageError, match=r"cuda-12\.4-gcc13/mine has no counterpart"):
        pair_sides(load_config(None), "gcc13", "gcc15")


def test_a_gate_shows_that_the_rows_have_other_variables(project):
    rows = [project.row("12.8", env={"TYPE": "Debug"}), project.row("12.9", env={"TYPE": "Release"})]
    project.configure(rows, test=GREEN)
    differences = project.workbench("gate", "cuda-12.8", "cuda-12.9").json["differences"]
    assert {"component": "$TYPE", "baseline": "Debug", "candidate": "Release"} in differences


@pytest.mark.parametrize(
    ("flags", "env", "code"), [("", {}, 3), ("-DON", {}, 0), ("", {"WORKBENCH_NO_KERNELS": "1"}, 0)]
)
def test_a_back_end_that_only_calls_a_library_must_be_on(project, flags, env, code):
    project.write("include/cublas_v2.h", "int cublasCreate(void);")
    project.write(
        "a.c", "#ifdef ON\n#include <cublas_v2.h>\nint f(void) { return cublasCreate(); }\n#endif\n"
    )
    build = f"cc -Iinclude {flags} -c a.c -o $BUILD/a.o"
    project.configure([project.row(env=env)], build=build, test=GREEN)
    assert project.workbench("run").code == code
