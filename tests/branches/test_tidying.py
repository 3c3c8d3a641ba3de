"""What `raise` cleans up after a pruned branch, and what it must leave."""

import pytest

from tests.branches.test_raise import raised

IF_OLD, IF_NEW = "#if CUDART_VERSION < 11020\n", "#if CUDART_VERSION >= 11020\n"
USE = f"void f() {{\n{IF_OLD}  helper(1);\n#endif\n}}\n"
SWITCH = f"#include <cuda_runtime.h>\n{IF_NEW}#define LIB_HAS_X 1\n#else\n#define LIB_HAS_X 0\n#endif\n"
TESTS_IT = '#include "a.h"\n#if LIB_HAS_X\nint x;\n#endif\n'
CMAKE = "project(lib LANGUAGES CUDA)\nadd_library(lib a.cu)\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f"a;\n\n{IF_OLD}b;\n#endif\n\nc;\n", "a;\n\nc;\n"),
        (f"f() {{\n  a;\n\n{IF_OLD}  b;\n#endif\n}}\n", "f() {\n  a;\n}\n"),
        (f"a;\n\n// A stand-in for b.\n{IF_OLD}b;\n#endif\n\nc;\n", "a;\n\nc;\n"),
        (f"// b was added in CUDA 11.2.\n{IF_NEW}b;\n#endif\n", "b;\n"),
        (f"// Sort the rows.\n{IF_OLD}a;\n#endif\nb;\n", "// Sort the rows.\nb;\n"),
        (
            f"// Since CUDA 11.2. Needs sorted rows.\n{IF_NEW}b;\n#endif\n",
            "// Since CUDA 11.2. Needs sorted rows.\nb;\n",
        ),
        (f"a;\n// fall through\n{IF_OLD}case 2:\n#endif\n\nb;\n", "a;\n// fall through\n\nb;\n"),
        (f"// Copyright the authors\n{IF_OLD}a;\n#endif\n\nb;\n", "// Copyright the authors\n\nb;\n"),
        (f"f() {{\n  {IF_NEW}    if (a)\n      b;\n  #endif\n}}\n", "f() {\n  if (a)\n    b;\n}\n"),
        (f"f() {{\n{IF_NEW}  b;\n#endif\n}}\n", "f() {\n  b;\n}\n"),
        (f'f() {{\n  {IF_NEW}    R"(\n    b)";\n  #endif\n}}\n', 'f() {\n    R"(\n    b)";\n}\n'),
        (f"{IF_NEW}#  include <a>\n#endif\n", "#include <a>\n"),
        (f"a;\n#ifdef FAST\n{IF_OLD}b;\n#endif\n#endif\n", "a;\n"),
        (
            "#if A && CUDART_VERSION >= 11020\na;\n#endif  // A && CUDART_VERSION >= 11020\n",
            "#if A\na;\n#endif  // A\n",
        ),
        ("#if not defined A and CUDART_VERSION >= 11020\na;\n#endif\n", "#if not defined A\na;\n#endif\n"),
    ],
)
def test_layout_and_comments(checkout, before, after):
    assert raised(checkout, {"a.cu": before})[0]["a.cu"] == after


@pytest.mark.parametrize(
    "helpers",
    [
        "// Doubles it.\nstatic int helper(int a) { return 2 * a; }\n\n",
        "static const int factor = 2;\n\nstatic int helper(int a)\n{\n  return factor * a;\n}\n\n",
        "namespace {\ntemplate <class T>\n__device__ T helper(T a) { return a; }\n}  // namespace\n\n",
        "#define helper(a) (2 * (a))\n\n",
    ],
)
def test_a_local_helper_goes_with_its_last_use(checkout, helpers):
    assert raised(checkout, {"a.cu": helpers + USE})[0]["a.cu"] == "void f() {\n}\n"


@pytest.mark.parametrize(
    ("helper", "others", "is_listed"),
    [
        ("int helper(int a) { return a; }\n", {}, True),
        ("static __global__ void helper(int a) {}\n", {}, True),
        ("static AT_START void helper(int a) {}\n", {}, True),
        ("static Guard helper(device);\n", {}, True),
        ("static int helper(int a) { return a; }\n#include <foreign.h>\n", {}, True),
        ("static int helper(int a) {\n#define KEPT 1\n}\n", {}, True),
        (
            "#include <cuda_runtime.h>\nstatic int helper(int a) { return a; }\n",
            {"b.cu": '#include "a.cu"\n'},
            True,
        ),
        ("static int helper(int a) { return a; }\nint b = helper(2);\n", {}, False),
        ('static int helper(int a) { return a; }\n#include "b.h"\n', {"b.h": "int b = helper(2);\n"}, False),
        (
            "static int helper(int a) { return a; }\nint b = CAT(help, er)(1);\n#define CAT(a, b) a##b\n",
            {},
            True,
        ),
    ],
)
def test_a_helper_that_may_be_needed_stays(checkout, helper, others, is_listed):
    texts, left = raised(checkout, {"a.cu": helper + USE, **others})
    assert texts["a.cu"].startswith(helper)
    assert any("used helper" in leftover.why for leftover in left) == is_listed


def test_a_switch_of_a_private_header_goes_with_its_tests(checkout):
    texts, left = raised(checkout, {"CMakeLists.txt": CMAKE, "a.h": SWITCH, "a.cu": TESTS_IT})
    assert (texts["a.h"], texts["a.cu"], left) == (
        "#include <cuda_runtime.h>\n",
        '#include "a.h"\nint x;\n',
        [],
    )


@pytest.mark.parametrize(
    "others",
    [
        {"CMakeLists.txt": CMAKE + "install(FILES a.h DESTINATION include)\n"},
        {"CMakeLists.txt": CMAKE + "install(FILES b.h DESTINATION include)\n", "b.h": '#include "a.h"\n'},
        {"CMakeLists.txt": CMAKE + "install(DIRECTORY . DESTINATION include)\n"},
        {"CMakeLists.txt": CMAKE + "install(FILES ${HEADERS} DESTINATION include)\n"},
        {"CMakeLists.txt": CMAKE, "README.md": "Test LIB_HAS_X.\n"},
        {"CMakeLists.txt": CMAKE, "b.cu": "bool b = LIB_HAS_X;\n"},
        {"CMakeLists.txt": CMAKE, "b.cu": "#include <lib/core.h>\n"},
        {"CMakeLists.txt": CMAKE + "target_include_directories(lib PUBLIC .)\n"},
        {"CMakeLists.txt": CMAKE + "target_include_directories(lib PUBLIC .)\ninstall(TARGETS lib)\n"},
        {"CMakeLists.txt": CMAKE, "b.F90": "#if LIB_HAS_X\n#endif\n"},
        {"Makefile": "all:\n"},
    ],
)
def test_a_switch_that_others_may_know_is_listed(checkout, others):
    texts, left = raised(checkout, {"a.h": SWITCH, "a.cu": TESTS_IT, **others})
    assert "#define LIB_HAS_X 1\n" in texts["a.h"]
    assert [(one.file, one.line) for one in left if "one value" in one.why] == [("a.h", 2)]


@pytest.mark.parametrize(
    ("use", "after"),
    [
        ("MAYBE int a = 1;\n", "constexpr int a = 1;\n"),
        ("NAME_OF(MAYBE)\n", "#define MAYBE constexpr\nNAME_OF(MAYBE)\n"),
    ],
)
def test_a_word_takes_the_place_of_its_switch(checkout, use, after):
    switch = f"{IF_NEW}#define MAYBE constexpr\n#else\n#define MAYBE\n#endif\n"
    assert raised(checkout, {"a.cu": switch + use})[0]["a.cu"] == after


@pytest.mark.parametrize(
    ("command", "after"),
    [
        ("add_definitions(-DGENERIC)\n", ""),
        (
            "target_compile_definitions(lib PRIVATE A GENERIC B)\n",
            "target_compile_definitions(lib PRIVATE A B)\n",
        ),
        (
            "target_compile_definitions(lib PUBLIC GENERIC)\n",
            "target_compile_definitions(lib PUBLIC GENERIC)\n",
        ),
    ],
)
def test_a_private_flag_goes_once_nothing_tests_it(checkout, command, after):
    cmake = f"{CMAKE}if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 11.0)\n  {command}endif()\n"
    texts, left = raised(checkout, {"CMakeLists.txt": cmake, "a.cu": "#ifdef GENERIC\nint a;\n#endif\n"})
    assert (texts["CMakeLists.txt"], texts["a.cu"]) == (CMAKE + after, "int a;\n")
    assert bool(left) == ("GENERIC" in after)


@pytest.mark.parametrize("name", ["DISABLE_CUSPARSE_DEPRECATED", "EIGEN_NO_CUDA"])
def test_a_flag_that_a_library_may_test_stays(checkout, name):
    command = f"add_definitions(-D{name})\n"
    cmake = f"{CMAKE}if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 11.0)\n  {command}endif()\n"
    source = f"#include <Eigen/Core>\n#ifdef {name}\nint a;\n#endif\n"
    texts, _ = raised(checkout, {"CMakeLists.txt": cmake, "a.cu": source})
    assert texts["CMakeLists.txt"] == CMAKE + command


def test_an_empty_switch_that_keeps_two_tokens_apart_stays(checkout):
    switch = f"{IF_NEW}#define SIGN\n#else\n#define SIGN +\n#endif\n"
    assert raised(checkout, {"a.cu": switch + "int c = a -SIGN -b;\n"})[0]["a.cu"].endswith("a -SIGN -b;\n")


def test_includes_and_variables_are_listed(checkout):
    dead = f"{IF_OLD}  thrust::sort(size);\n#endif\n"
    text = f"#include <thrust/sort.h>\nvoid f() {{\n  int size = g();\n{dead}}}\n"
    assert [leftover.line for leftover in raised(checkout, {"a.cu": text})[1]] == [1, 3]


@pytest.mark.parametrize(
    ("name", "start", "guard"),
    [
        ("a.cu", 'auto s = R"(\n// in a string)";\n', f"{IF_OLD}#endif\n"),
        ("a.cu", "/* a\n\n/* and b */\n", f"{IF_OLD}#endif\n"),
        (
            "CMakeLists.txt",
            CMAKE + 'file(WRITE a "\n\n#define A 1")\n',
            "if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 11.0)\nendif()\n",
        ),
    ],
)
def test_what_only_looks_like_a_comment_stays(checkout, name, start, guard):
    assert raised(checkout, {name: start + guard})[0][name] == start


def test_the_comment_above_a_skip_is_its_tests(checkout):
    template = "import cupy\n\n# Sorts the rows.\n{}def test():\n    pass\n"
    skip = '@pytest.mark.skipif(cupy.cuda.runtime.runtimeGetVersion() < 11020, reason="old")\n'
    assert raised(checkout, {"a.py": template.format(skip)})[0]["a.py"] == template.format("")


def test_a_test_that_a_macro_is_defined_stays_with_its_comparison(checkout):
    level = f"{IF_NEW}#ifdef FAST\n#define LEVEL 3\n#endif\n#endif\n"
    test = "#if defined(LEVEL) && LEVEL >= 2\na;\n#endif\n"
    assert raised(checkout, {"a.cu": level + test})[0]["a.cu"].endswith(test)
