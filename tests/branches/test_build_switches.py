"""`-D` switches that the build sets by version."""

import pytest

from workbench.branches.prune import prune

START = "project(lib LANGUAGES CXX CUDA)\n"
LIBRARY = "add_library(lib a.cu)\n"
SOURCE = "#ifdef GENERIC\nint generic;\n#else\nint legacy;\n#endif\n"
PASSED = "target_compile_options(lib PUBLIC $<$<COMPILE_LANGUAGE:CUDA>: ${FLAGS} >)\n"


def since(command, test="VERSION_GREATER_EQUAL 11.0"):
    return f"if(CMAKE_CUDA_COMPILER_VERSION {test})\n  {command}\nendif()\n"


FOR_ALL = since("add_definitions(-DGENERIC)")
FOR_LIBRARY = LIBRARY + since("target_compile_definitions(lib PRIVATE GENERIC)")
IN_FLAGS = since("set(FLAGS ${FLAGS} -DGENERIC)")


def pruned(checkout, cmake, others=None):
    for name, text in {"CMakeLists.txt": START + cmake, "a.cu": SOURCE, **(others or {})}.items():
        checkout.write(name, text)
    return prune(checkout.project()).changes.get("a.cu", (b"", SOURCE.encode()))[1].decode()


@pytest.mark.parametrize(
    "cmake",
    [
        FOR_ALL + LIBRARY,
        FOR_LIBRARY,
        f"if(GPU)\n{FOR_LIBRARY}endif()\n",
        since('string(APPEND CMAKE_CUDA_FLAGS " -DGENERIC")') + LIBRARY,
        f"{IN_FLAGS}{LIBRARY}{PASSED}add_executable(b a.cu)\ntarget_link_libraries(b lib)\n",
    ],
)
def test_a_switch_that_every_supported_release_gets(checkout, cmake):
    assert pruned(checkout, cmake) == "int generic;\n"


def test_a_switch_that_no_supported_release_gets(checkout):
    assert pruned(checkout, since("set(UNUSED -DGENERIC)", "VERSION_LESS 11.0")) == "int legacy;\n"


def test_a_vendors_header_may_define_what_cmake_makes_up_for(checkout):
    source = SOURCE.replace("GENERIC", "CUDA_R_16BF")
    pruned(checkout, since("add_definitions(-DCUDA_R_16BF=14)", "VERSION_LESS 11.0"), {"a.cu": source})
    assert checkout.verdicts()[-1] == "live"


@pytest.mark.parametrize(
    ("cmake", "others"),
    [
        (since("add_definitions(-DGENERIC)", "VERSION_GREATER_EQUAL 12.4") + LIBRARY, {}),
        (f"if(FAST)\n{FOR_ALL}endif()\n{LIBRARY}", {}),
        (FOR_ALL + LIBRARY + "remove_definitions(-DGENERIC)\n", {}),
        (FOR_ALL + LIBRARY, {"README.md": "Leave out -DGENERIC to use the old kernels.\n"}),
        (FOR_ALL + LIBRARY, {"Makefile": "all:\n\tnvcc *.cu\n"}),
        (FOR_LIBRARY + "add_executable(b a.cu)\ntarget_link_libraries(b lib)\n", {}),
        (FOR_LIBRARY + "add_executable(b ${SOURCES})\n", {}),
        (FOR_LIBRARY + "install(FILES b.h DESTINATION include)\n", {"b.h": SOURCE}),
        (IN_FLAGS + LIBRARY, {}),
        (LIBRARY + PASSED + IN_FLAGS, {}),
        (f"{IN_FLAGS}set(FLAGS -O3)\n{LIBRARY}{PASSED}", {}),
        (f"{IN_FLAGS}{LIBRARY}if(FAST)\n{PASSED}endif()\n", {}),
        (IN_FLAGS + LIBRARY + PASSED.replace("COMPILE_LANGUAGE:CUDA", "CONFIG:Debug"), {}),
        (IN_FLAGS + LIBRARY + PASSED, {"b.cpp": SOURCE}),
        ("add_subdirectory(b)\n" + FOR_ALL, {"b/CMakeLists.txt": "add_library(b b.cu)\n", "b/b.cu": SOURCE}),
        ("add_subdirectory(b)\n" + FOR_ALL, {"b/CMakeLists.txt": "add_library(b ../a.cu)\n"}),
        (LIBRARY + since("add_compile_options(-DGENERIC)"), {}),
    ],
)
def test_a_switch_that_some_compilation_may_lack(checkout, cmake, others):
    assert pruned(checkout, cmake, others) == SOURCE


@pytest.mark.parametrize(
    ("formula", "left"), [("CUDA_VERSION >= 10010", "int generic;\n"), ("CUDA_VERSION < 10010", SOURCE)]
)
def test_a_formula_says_since_when_the_build_defines_a_switch(checkout, formula, left):
    checkout.configure(f'define = {{ GENERIC = "{formula}" }}')
    checkout.write("a.cu", SOURCE)
    checkout.prune()
    assert checkout.read("a.cu") == left
