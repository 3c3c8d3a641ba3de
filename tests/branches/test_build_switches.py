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
OWN = since("target_compile_definitions(lib PRIVATE GENERIC)")
FOR_LIBRARY = LIBRARY + OWN
LEAVES = "if(NOT SPARSE)\n  return()\nendif()\n"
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
        LEAVES + FOR_LIBRARY,
        LEAVES + FOR_ALL + LIBRARY,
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
        ("cuda_add_library(lib a.cu)\n" + FOR_ALL, {}),
        (f"{LIBRARY}if(SPARSE)\nadd_subdirectory(b)\nendif()\n", {"b/CMakeLists.txt": OWN}),
        (LIBRARY + LEAVES + OWN, {}),
        (f"macro(m)\n{LEAVES}endmacro()\n{LIBRARY}m()\n{OWN}", {}),
        ("include(b.cmake)\n" + LIBRARY, {"b.cmake": LEAVES + FOR_ALL}),
        ("include(b.cmake)\n" + LIBRARY + PASSED, {"b.cmake": LEAVES + IN_FLAGS}),
        (FOR_ALL + LIBRARY + "add_custom_command(OUTPUT a.ptx COMMAND nvcc -ptx ${KERNELS})\n", {}),
        (FOR_ALL + LIBRARY + "cuda_compile_ptx(PTX ${KERNELS})\n", {}),
        (FOR_LIBRARY + "embed_kernel(a.cu)\n", {}),
        (FOR_LIBRARY + "ament_add_gtest(t ${SOURCES})\n", {}),
        (FOR_LIBRARY + "add_library(i INTERFACE)\ntarget_sources(i INTERFACE a.cu)\n", {}),
        (FOR_LIBRARY + "add_library(b b.cu)\ntarget_sources(${name} PRIVATE a.cu)\n", {}),
        (FOR_LIBRARY + "set_target_properties(lib PROPERTIES COMPILE_DEFINITIONS FAST)\n", {}),
        (FOR_LIBRARY, {"jit.py": 'cupy.RawModule(code=open("a.cu").read())\n'}),
        (FOR_LIBRARY + "add_library(b $<$<BOOL:${X}>:./a.cu>)\n", {}),
        (FOR_LIBRARY + 'add_library(b "a.cu;b.cu")\n', {}),
        (FOR_LIBRARY + "add_library(b a)\n", {}),
        (FOR_LIBRARY + "set_property(TARGET b APPEND PROPERTY SOURCES a.cu)\n", {}),
        (FOR_LIBRARY + "target_compile_options(lib PRIVATE -UGENERIC)\n", {}),
        (IN_FLAGS + LIBRARY + PASSED + "set_property(SOURCE a.cu PROPERTY LANGUAGE CXX)\n", {}),
        (FOR_ALL + LIBRARY, {"b/CMakeLists.txt": "project(b CUDA)\nadd_library(b b.cu)\n", "b/b.cu": SOURCE}),
        (FOR_LIBRARY, {"b/CMakeLists.txt": "project(b CUDA)\nadd_library(lib ../a.cu)\n"}),
        (FOR_LIBRARY, {"rules.mk": "a.o: a.cu\n"}),
    ],
)
def test_a_switch_that_some_compilation_may_lack(checkout, cmake, others):
    assert pruned(checkout, cmake, others) == SOURCE


@pytest.mark.parametrize(
    ("outside", "inside", "is_pruned"),
    [
        ("file(GLOB S c/*.cu)\nadd_library(t ${S})\n", "", True),
        ("file(GLOB_RECURSE S *.cu)\nadd_library(t ${S})\n", "", False),
        ("aux_source_directory(b S)\nadd_library(t ${S})\n", "", False),
        ("add_library(t b/${name}.cu)\n", "", False),
        ("add_library(t ${S})\n", "set(S b/b.cu PARENT_SCOPE)\n", False),
        ("", "target_sources(lib PRIVATE b.cu)\n", False),
    ],
)
def test_a_folders_switch_misses_the_targets_outside_it(checkout, outside, inside, is_pruned):
    folder = {"b/b.cu": SOURCE, "b/CMakeLists.txt": f"{FOR_ALL}add_library(b b.cu)\n{inside}"}
    pruned(checkout, f"{LIBRARY}add_subdirectory(b)\n{outside}", {"a.cu": "\n", **folder})
    assert ("b/b.cu" in prune(checkout.project()).changes) == is_pruned


@pytest.mark.parametrize(
    ("name", "more"),
    [
        ("WIN32", ""),
        ("EIGEN_NO_CUDA", ""),
        ("LIB_NO_GRAPHS", "add_definitions(-DLIB_NO_${feature})\n"),
        ("LIB_NO_GRAPHS", "target_compile_definitions(lib PRIVATE LIB_NO_${feature})\n"),
    ],
)
def test_something_else_may_define_an_old_releases_switch(checkout, name, more):
    cmake = since(f"add_definitions(-D{name})", "VERSION_LESS 11.0") + LIBRARY + more
    include = "#include <Eigen/Core>\n"
    pruned(checkout, cmake, {"a.cu": include + SOURCE.replace("GENERIC", name)})
    assert "a.cu" not in prune(checkout.project()).changes
    checkout.commit()
    checkout.write("a.cu", include + "int legacy;\n")
    assert {hunk.verdict for hunk in checkout.verify().hunks} != {"equivalent"}


@pytest.mark.parametrize(
    ("formula", "left"), [("CUDA_VERSION >= 10010", "int generic;\n"), ("CUDA_VERSION < 10010", SOURCE)]
)
def test_a_formula_says_since_when_the_build_defines_a_switch(checkout, formula, left):
    checkout.configure(f'define = {{ GENERIC = "{formula}" }}')
    checkout.write("a.cu", SOURCE)
    checkout.prune()
    assert checkout.read("a.cu") == left
