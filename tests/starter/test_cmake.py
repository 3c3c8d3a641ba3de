import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workbench.starter.cmake_variables import UNKNOWN, Variables

CUDA = "project(p LANGUAGES CXX CUDA)\n"
OPTIONAL_EXAMPLE = """
    find_package(OpenCV QUIET)
    if(OpenCV_FOUND)
      list(APPEND EXAMPLES video)
    endif()
    foreach(example ${EXAMPLES})
      find_package(OpenCV REQUIRED)
    endforeach()
"""
MODELS = {
    "CMakeLists.txt": """
        project(p CXX)
        macro(load_model NAME)
          include(src/${NAME}/model.cmake)
        endmacro()
        if(NOT DEFINED MODEL)
          message(FATAL_ERROR "pick one")
        endif()
        load_model(${MODEL})
    """,
    "src/cuda/model.cmake": """
        register_flag_required(CUDA_ARCH "help")
        register_flag_required(LICENCE_KEY "help")
        enable_language(CUDA)
        set(CMAKE_CUDA_FLAGS -arch=${CUDA_ARCH})
    """,
    "src/cuda/a.cu": "#include <nvml.h>",
    "src/other/model.cmake": "",
    "src/other/a.cu": "#include <cufft.h>",
    "src/hip/model.cmake": "",
    "src/hip/a.cpp": "#include <hip/hip_runtime.h>",
}


def test_a_selector_and_the_settings_that_its_choice_requires(start):
    project = start(MODELS)
    assert {"-DMODEL=cuda", "-DCUDA_ARCH=sm_90", "-DCMAKE_CUDA_ARCHITECTURES=90"} <= set(project.calls())
    assert "# -DLICENCE_KEY=" in project.text
    assert project.suite.packages == ("cmake", "ninja", "cuda-nvml-dev")
    assert {"-DMODEL=hip", "-DCMAKE_CXX_COMPILER=hipcc"} <= set(project.calls("project-rocm", "gfx90a"))
    assert [(bool(row.cuda), bool(row.rocm)) for row in project.config.matrix] == [
        (True, False),
        (False, True),
    ]
    assert "Next: workbench gate cuda-" in project.said and "branches suggest" in project.said


@pytest.mark.parametrize("switch", ["GGML_CUDA", "USE_CUDA", "Lib_ENABLE_CUDA", "WITH_GPU"])
def test_the_switch_and_none_of_its_neighbours(start, switch):
    neighbours = ("GGML_CUDA_FORCE_MMQ", "NO_CUDA", "USE_HIP", "USE_CUDA_LTO", "TEST_CUDA")
    options = "".join(f'option({name} "" OFF)\n' for name in (*neighbours, switch))
    project = start({"CMakeLists.txt": f"{options}if({switch})\nenable_language(CUDA)\nendif()"})
    assert [word for word in project.calls() if word.endswith("=ON")] == [f"-D{switch}=ON"]
    assert "guessed" in next(line for line in project.text.splitlines() if switch in line)


@pytest.mark.parametrize(
    ("lines", "source", "packages"),
    [
        ("target_link_libraries(a CUDA::cublasLt curand)", "", {"libcublas-dev", "libcurand-dev"}),
        ("find_package(Eigen3 REQUIRED)", "", {"eigen=3"}),
        ("find_package(MPI)\nif(MPI_FOUND)\nendif()", "#include <mpi.h>", set()),
        ("find_package(MPI)\nif(NOT MPI_FOUND)\nmessage(FATAL_ERROR no)\nendif()", "", {"openmpi"}),
        ('option(WITH_MPI "" OFF)\nif(WITH_MPI AND UNIX)\nfind_package(MPI REQUIRED)\nendif()', "", set()),
        ("", "#ifndef A_H\n#define A_H\n#include <nccl.h>\n#endif", {"nccl"}),
        ("", "#if BIG\n#include <nccl.h>\n#include <cufft.h>\n#endif", {"libcufft-dev"}),
        ("", "#include <fmt/core.h>", set()),
        ("target_link_libraries(a ${CUDA_curand_LIBRARY} ${CUDA_z_LIBRARY})", "", {"libcurand-dev"}),
        (
            "CUDA_ADD_CUFFT_TO_TARGET(a)\nset(L ${CUDA_CUBLAS_LIBRARIES})",
            "",
            {"libcufft-dev", "libcublas-dev"},
        ),
        ('find_package(MPI)\noption(WITH_MPI "" ${MPI_FOUND})', "", set()),
        (OPTIONAL_EXAMPLE, "", set()),
        ("if(A_FOUND)\nfind_package(MPI REQUIRED)\nif(MPI_FOUND)\nendif()\nendif()", "", {"openmpi"}),
    ],
)
def test_packages(start, lines, source, packages):
    project = start({"CMakeLists.txt": CUDA + lines, "a.cpp": source, "third_party/x/fmt/core.h": ""})
    assert set(project.suite.packages) == {"cmake", "ninja", *packages}


def test_what_would_stop_a_first_build_is_settled_or_said(start):
    lines = """cmake_minimum_required(VERSION 3.1)
        set(CMAKE_CUDA_STANDARD 14)
        find_package(Unheard REQUIRED)
        FetchContent_MakeAvailable(json)"""
    project = start({"CMakeLists.txt": CUDA + lines, "a.cu": "#include <thrust/sort.h>"})
    assert (project.suite.packages[0], project.suite.network) == ("cmake<4", "build")
    assert project.config.matrix[0].cuda[0] == "12.9"
    assert "find_package(Unheard)" in project.said


def test_a_selector_with_a_default_is_still_given(start):
    lists = MODELS["CMakeLists.txt"].replace('message(FATAL_ERROR "pick one")', "set(MODEL other)")
    assert "-DMODEL=cuda" in start(MODELS | {"CMakeLists.txt": lists}).calls()


def test_a_selector_that_is_off_by_default_is_given_once(start):
    lines = 'set(P_GPU OFF CACHE STRING "")\nif(P_GPU STREQUAL "CUDA")\nenable_language(CUDA)\nendif()'
    calls = start({"CMakeLists.txt": lines}).calls()
    assert [word for word in calls if "P_GPU" in word] == ["-DP_GPU=CUDA"]


def test_the_architecture_goes_only_to_settings_that_are_the_users(start):
    lines = """set(cuda_arch_flags ${cuda_arch_flags} CACHE INTERNAL "")
        message(${FETCHCONTENT_SOURCE_DIR_BOOST_COMPUTE} ${P_CUDA_ARCH})"""
    given = [word for word in start({"CMakeLists.txt": CUDA + lines}).calls() if word.endswith("=90")]
    assert given == ["-DCMAKE_CUDA_ARCHITECTURES=90", "-DP_CUDA_ARCH=90"]


@pytest.mark.parametrize(
    ("name", "is_older"), [("hip/a.cpp", False), ("cuda_hip/a.cpp", True), ("hip/a.cu", True)]
)
def test_another_vendors_files_do_not_lower_the_baseline(start, name, is_older):
    project = start({"CMakeLists.txt": CUDA, name: "cudaThreadSynchronize();"})
    assert (project.config.matrix[0].cuda[0] == "12.9") == is_older


@pytest.mark.parametrize(("head", "is_said"), [(CUDA, True), ("project(p CXX)\n", False)])
def test_a_rocm_build_that_also_needs_nvcc_is_pointed_out(start, head, is_said):
    assert ("no nvcc" in start({"CMakeLists.txt": f"{head}enable_language(HIP)"}).said) == is_said


def test_findcuda_gets_the_architecture_through_nvcc(start):
    assert "NVCC_APPEND_FLAGS=-arch=sm_90" in start({"CMakeLists.txt": "find_package(CUDA)"}).calls()


def test_the_baseline_has_the_architectures_that_the_project_insists_on(start):
    project = start({"CMakeLists.txt": f"{CUDA}set(CMAKE_CUDA_ARCHITECTURES 60 80)"})
    assert (project.config.matrix[0].cuda[0], "sm_60" in project.said) == ("12.9", True)


@pytest.mark.parametrize(
    ("source", "is_older"),
    [
        ("cudaThreadSynchronize();", True),
        ("cudaDeviceProp p; p.clockRate;", True),
        ("int clockRate;", False),
        ("// cudaThreadSynchronize", False),
        ("#if CUDA_VERSION < 1\ncudaThreadSynchronize();\n#endif", False),
        ("#ifdef THRUST_DEPRECATED\n#define OLD THRUST_DEPRECATED\n#endif", False),
        ("#define CUB_USE_COOPERATIVE_GROUPS", False),
        ("typedef CUresult (*PFN_cuDeviceGet)(int);", False),
        ("typedef struct b { int lower; } cufftBox3d;\nbox.lower;", False),
        ("#define cudaThreadSynchronize hipDeviceSynchronize\ncudaThreadSynchronize();", True),
    ],
)
def test_the_baseline_has_the_names_that_the_project_uses(start, source, is_older):
    assert (start({"CMakeLists.txt": CUDA, "a.cu": source}).config.matrix[0].cuda[0] == "12.9") == is_older


@pytest.mark.parametrize(("needs", "is_on"), [("", True), ("add_subdirectory(absent)", False)])
def test_tests_are_turned_on_if_they_can_be_built(start, needs, is_on):
    lines = f'option(P_BUILD_TESTS "" OFF)\nif(P_BUILD_TESTS)\n{needs}\nadd_test(a b)\nendif()'
    project = start({"CMakeLists.txt": CUDA + lines})
    assert ("-DP_BUILD_TESTS=ON" in project.calls(), bool(project.suite.test)) == (is_on, is_on)


@pytest.mark.parametrize(
    "lines",
    [
        "include(CMakeLists.txt)\ninclude(CMakeLists.txt)\nadd_subdirectory(.)",
        "set(A x)\n" + "set(A ${A}${A})\nlist(APPEND B ${B} ${B} x)\n" * 100,
        "if(" + "NOT " * 3000 + "A)\nendif()",
        "foreach()\nmacro()\nset()\noption()\nif()\nendif()\nfind_package()\nset(X CACHE)\nlist(APPEND)",
    ],
    ids=["recursion", "doubling", "nesting", "no arguments"],
)
def test_a_strange_project_still_gets_a_config(start, lines):
    assert start({"CMakeLists.txt": CUDA + lines}).suite


def _conditions(inner):
    negated = inner.map(lambda part: (f"NOT ( {part[0]} )", f"not ({part[1]})"))
    joined = st.tuples(inner, st.sampled_from(["AND", "OR"]), inner).map(
        lambda parts: (
            f"( {parts[0][0]} ) {parts[1]} {parts[2][0]}",
            f"({parts[0][1]}) {parts[1].lower()} {parts[2][1]}",
        )
    )
    return negated | joined


@settings(max_examples=50)
@given(st.recursive(st.sampled_from([(name, name) for name in ("A", "B", "U")]), _conditions, max_leaves=8))
def test_a_condition_is_decided_only_if_no_unknown_could_change_it(condition):
    truth = Variables({"A": "ON", "B": "off", "U": UNKNOWN}, lambda _: None).truth(condition[0].split())
    possible = {eval(condition[1], {"A": True, "B": False, "U": value}) for value in (True, False)}
    assert possible == {truth} or (truth is None and "U" in condition[0])
