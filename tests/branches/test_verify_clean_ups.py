"""What a clean-up does besides removing guards, and the honest mistakes that look like it."""

import pytest

from workbench.errors import Exit

CUDA = "#include <cuda.h>\n"
TOOLKIT = "find_package(CUDAToolkit REQUIRED)\n"


def judge(checkout, before, after, *support):
    """Each of the two is a file's text, or the texts of several by their names."""
    before, after = (files if isinstance(files, dict) else {"a.cu": files} for files in (before, after))
    for name, text in before.items():
        checkout.write(name, text)
    checkout.commit()
    for name, text in after.items():
        checkout.write(name, text)
    return checkout.verify(*support)


def whys(result):
    return "\n".join(hunk.why for hunk in result.hunks if hunk.verdict != "equivalent")


@pytest.mark.parametrize(
    ("name", "text", "old", "floor", "above"),
    [
        ("a.cu", '#if CUDART_VERSION < {0}\n#error "needs {0}"\n#endif\n', "11000", "12000", "12010"),
        ("a.cu", 'static_assert(\n  CUDART_VERSION >= {0},\n  "needs {0}");\n', "11000", "12000", "12010"),
        ("a.cmake", "find_package(CUDAToolkit {0} REQUIRED)\n", "11.0", "12.0", "12.0.1"),
        ("a.cmake", "set(OLDEST {0})\nfind_package(CUDAToolkit ${{OLDEST}} REQUIRED)\n", "11", "12", "12.1"),
        (
            "a.cmake",
            'if(CUDAToolkit_VERSION VERSION_LESS {0})\n  message(FATAL_ERROR "Needs CUDA {0}")\nendif()\n',
            "11.0",
            "12.0",
            "12.1",
        ),
        (
            "a.py",
            'if old or CUPY_CUDA_VERSION < {0}:\n    raise OSError("needs CUDA {0}")\n',
            "11000",
            "12000",
            "12010",
        ),
        ("a.py", 'assert CUPY_CUDA_VERSION >= {0}, "needs {0}"\n', "11000", "12000", "12010"),
    ],
)
def test_a_minimum_may_rise_to_the_floor_and_no_further(checkout, name, text, old, floor, above):
    assert judge(checkout, {name: text.format(old)}, {name: text.format(floor)}).exit_code == Exit.OK
    checkout.write(name, text.format(above))
    assert checkout.verify().exit_code != Exit.OK


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("a.cpp", "static_assert(CUDA_VERSION >= 11000);\n", "static_assert(CUDA_VERSION < 99000);\n"),
        ("a.cu", "static_assert(kWarp >= 16);\n", "static_assert(kWarp >= 32);\n"),
        ("a.cu", "if (x) static_assert(CUDART_VERSION > 1);\nf();\n", "if (x)\nf();\n"),
        ("a.cmake", "find_package(CUDAToolkit 11.0 EXACT)\n", "find_package(CUDAToolkit 12.0 EXACT)\n"),
        ("a.cmake", "find_package(Boost 1.70)\n", "find_package(Boost 1.80)\n"),
        ("a.cmake", "find_package(hip)\n", "find_package(hip 6.0)\n"),
        ("a.cmake", "find_package(hip 6.0)\n", "find_package(hip 5.7)\n"),
        ("a.cmake", 'message(WARNING "CUDA 11.0")\n', 'message(FATAL_ERROR "CUDA 12.0")\n'),
        ("a.py", 'sys.exit(run("cuda 11.0"))\n', 'sys.exit(run("cuda 12.0"))\n'),
        ("a.py", 'raise OSError("CUDA", 11000)\n', 'raise OSError("CUDA", 12000)\n'),
    ],
)
def test_other_numbers_are_no_minimums(checkout, name, before, after):
    assert judge(checkout, {name: before}, {name: after}, "rocm>=6.0").exit_code != Exit.OK


@pytest.mark.parametrize(
    ("name", "use"),
    [
        ("b.cmake", "set(IMAGE cuda:${MIN_CUDA_VERSION})\n"),
        ("b.cmake", "if(CUDAToolkit_VERSION VERSION_EQUAL ${MIN_CUDA_VERSION})\na()\nendif()\n"),
        ("b.cmake", "fetch(${MIN_${language}_VERSION})\n"),
        ("config.h.in", "#define OLDEST @MIN_CUDA_VERSION@\n"),
    ],
)
def test_a_variable_with_another_use_is_more_than_a_minimum(checkout, name, use):
    text = "set(MIN_CUDA_VERSION 11.0)\nfind_package(CUDAToolkit ${MIN_CUDA_VERSION})\n"
    result = judge(checkout, {"a.cmake": text, name: use}, {"a.cmake": text.replace("11", "12")})
    assert result.exit_code == Exit.BAD


def dead(code):
    return f"#if CUDART_VERSION < 11000\n{code}\n#endif\n"


def test_helpers_that_only_a_dead_branch_used_may_go(checkout):
    helpers = """
        static const int kPad = 4;
        namespace {
        constexpr Size kOld{2, 3};
        template <class T = int> __device__ T twice(const Matrix<T>& x) {
        #pragma unroll
          for (;;) { return x + kPad; }
        }
        }
        namespace lib { static int old(Matrix m); static int old(Matrix m) { return twice(m); } }
        """
    result = judge(checkout, helpers + dead("int a = old(kOld);"), "namespace lib { }\n")
    assert whys(result) == ""
    assert "the unused kPad, kOld, twice, old" in result.hunks[0].why


HELPER = "static int old_one(int x) { return x; }\n"
PASTE = "#define CALL(a, b) a##_##b(1)\n"


@pytest.mark.parametrize(
    ("helper", "rest", "others", "why"),
    [
        (HELPER, "int b = old_one(1);\n", {}, "loses"),
        (HELPER, "int old_one(long);\nint b = old_one(1);\n", {}, "loses"),
        (HELPER, 'auto b = dlsym(0, "old_one");\n', {}, "loses"),
        (HELPER, "", {"b.cu": '#include "a.cu"\nint b = old_one(1);\n'}, "other files may include"),
        (HELPER, '#include "b.h"\n', {"b.h": "#define RUN old_one(1)\n"}, "b.h names it"),
        (HELPER, "", {"b.cu": '#define IMPL "a.cu"\n#include IMPL\nint b = old_one(1);\n'}, "computed name"),
        (HELPER, f"{PASTE}int b = CALL(old, one);\n", {}, "paste"),
        (HELPER, "#include <other/lib.h>\n", {}, "included after it"),
        ("int old_one(int x) { return x; }\n", "", {}, "loses"),
        ("struct S { static int old_one() { return 1; } };\n", "", {}, "loses"),
        ("static __global__ void old_one() {}\n", "", {}, "`__global__`"),
        ("static KERNEL void old_one() {}\n", "", {"k.h": "#define KERNEL __global__\n"}, "`KERNEL`"),
        ("static __attribute__((constructor)) void old_one() {}\n", "", {}, "loses"),
        (
            "static void old_one() __attribute__((constructor));\nstatic void old_one() {}\n",
            "",
            {},
            "attribute",
        ),
        ("static void swap(M& a, M& b) {}\n", dead("void f() { swap(a, b); }"), {}, "arguments' types"),
        ("static void hook(Matrix) {}\n", "", {}, "arguments' types"),
        ("static Registrar old_one;\n", "", {}, "constructor"),
        ("static Registrar old_one(table);\n", "", {}, "constructor"),
        ("static int old_one = enrol();\n", "", {}, "initialiser"),
        ("static int old_one = 1, kept = 2;\n", "", {}, "more than one name"),
        ("static __device__ constexpr int old_one = 1;\n", "", {}, "looked up"),
        ("namespace {\nTEST(Suite, Case) { f(); }\n}\n", "", {}, "loses"),
        ("static int old_one() {\n#define N 2\n}\n", "int b = N;\n", {}, "directives"),
    ],
)
def test_a_helper_that_something_may_need_must_stay(checkout, helper, rest, others, why):
    after = "" if rest.startswith("#if") else rest
    result = judge(checkout, {"a.cu": helper + rest, **others}, after)
    assert result.exit_code != Exit.OK
    assert why in whys(result)


def test_c_linkage_reaches_out_of_an_anonymous_namespace(checkout):
    text = 'namespace { extern "C" { %s } }\n'
    assert judge(checkout, text % "int old_one() { return 1; }", text % "").exit_code == Exit.BAD


SWITCH = f"{CUDA}#if CUDA_VERSION >= 11000\n#define NEW_API 1\n#define INLINE constexpr\n#endif\n"
BUILD = "project(a CUDA)\nadd_library(a a.cu)\n"
WITH_A_SWITCH = {
    "CMakeLists.txt": BUILD,
    "compat.h": SWITCH,
    "a.cu": '#include "compat.h"\n#if NEW_API\nINLINE int a;\n#endif\n',
}
WITHOUT_IT = {"compat.h": CUDA, "a.cu": '#include "compat.h"\nconstexpr int a;\n'}


@pytest.mark.parametrize(
    ("others", "why"),
    [
        ({}, None),
        ({"b.cu": '#include "compat.h"\n#ifdef NEW_API\nint b;\n#endif\n'}, "b.cu may use"),
        ({"jit.py": 'SOURCE = "#if NEW_API"\n'}, "jit.py may use"),
        ({"CMakeLists.txt": f"{BUILD}install(FILES compat.h DESTINATION include)\n"}, "may be installed"),
        ({"b.cu": '#include "compat.h"\n#define HAS(x) x##_API\nint b = HAS(NEW);\n'}, "paste"),
        ({"b.cu": "#include <new/lib.h>\n"}, "a library's header"),
    ],
)
def test_a_switch_may_go_unless_something_else_can_see_it(checkout, others, why):
    result = judge(checkout, WITH_A_SWITCH | others, WITHOUT_IT)
    assert (result.exit_code == Exit.OK) == (why is None)
    assert (why or "") in whys(result)


def test_a_headers_macro_that_only_a_dead_branch_used_may_go(checkout):
    before = {"compat.h": "#define NAME_OF(x) #x\n", "a.cu": '#include "compat.h"\n' + dead("NAME_OF(a)")}
    after = {"compat.h": "", "a.cu": '#include "compat.h"\n'}
    assert judge(checkout, WITH_A_SWITCH | before, after).exit_code == Exit.OK


def test_a_switch_must_be_replaced_by_its_own_value(checkout):
    wrong = {"a.cu": '#include "compat.h"\nconst int a;\n'}
    assert judge(checkout, WITH_A_SWITCH, WITHOUT_IT | wrong).exit_code == Exit.BAD


def test_every_value_of_a_headers_switch_is_tried(checkout):
    header = SWITCH.replace("11000", "12000 && CUDA_VERSION < 13000").replace(
        "#endif", "#else\n#define INLINE\n#endif"
    )
    before = WITH_A_SWITCH | {"compat.h": header, "a.cu": '#include "compat.h"\nINLINE int a;\n'}
    assert "CUDA 13.0" in whys(judge(checkout, before, WITHOUT_IT))


def test_a_switch_that_the_build_may_override_must_stay(checkout):
    before = (
        "#ifndef NEW_API\n#define NEW_API (CUDART_VERSION >= 11000)\n#endif\n#if NEW_API\nint a;\n#endif\n"
    )
    assert judge(checkout, before, "int a;\n").exit_code == Exit.BAD


def test_a_headers_macro_that_the_project_never_used_is_someone_elses(checkout):
    result = judge(checkout, WITH_A_SWITCH | {"a.cu": '#include "compat.h"\n'}, {"compat.h": CUDA})
    assert result.exit_code == Exit.NO_VERDICT


def flags(number, command="add_definitions(-DGENERIC)"):
    test = f"if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL {number})"
    return f"project(a CUDA)\n{test}\n  {command}\nendif()\nadd_library(a a.cu)\n"


GUARDED = "#ifdef GENERIC\nint a;\n#else\nint old;\n#endif\n"


@pytest.mark.parametrize(
    ("script", "source", "code"),
    [
        (flags("11.0"), "int a;\n", Exit.OK),
        (flags("12.1"), "int a;\n", Exit.BAD),
        (flags("11.0 AND FAST"), "int a;\n", Exit.NO_VERDICT),
        (flags("11.0"), GUARDED, Exit.BAD),
        (flags("11.0", "add_definitions(-DGENERIC -DOTHER)"), "int a;\n", Exit.BAD),
    ],
)
def test_a_flag_that_the_build_sets_by_version(checkout, script, source, code):
    before = {"CMakeLists.txt": script, "a.cu": GUARDED}
    assert judge(checkout, before, {"CMakeLists.txt": BUILD, "a.cu": source}).exit_code == code


def test_a_flag_that_users_get_must_stay(checkout):
    script = f"{BUILD}if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER 11)\n"
    script += "target_compile_definitions(a PUBLIC GENERIC)\nendif()\n"
    before = {"CMakeLists.txt": script, "a.cu": GUARDED}
    assert judge(checkout, before, {"CMakeLists.txt": BUILD, "a.cu": "int a;\n"}).exit_code == Exit.BAD


NEW, OLD = "CUDAToolkit_VERSION VERSION_GREATER 11", "CUDAToolkit_VERSION VERSION_LESS 11"


@pytest.mark.parametrize(
    ("start", "before", "after", "why"),
    [
        (TOOLKIT, f"A AND NOT B AND {NEW}", "NOT B AND A", None),
        (TOOLKIT, f"{NEW} OR A AND B", "B", None),
        (TOOLKIT, f"A OR {OLD}", "NOT A", "loses"),
        ("", f"A AND {NEW}", "A", "CUDAToolkit_VERSION is not sure to be set"),
        (f"{TOOLKIT}set(CUDAToolkit_VERSION 1)\n", f"A AND {NEW}", "A", "may hold something other"),
        (TOOLKIT, f"{NEW} OR A MATCHES x", "TRUE", "loses"),
    ],
)
def test_cmake_conditions_with_other_operands(checkout, start, before, after, why):
    body = "${CMAKE_MATCH_1}" if "MATCHES" in before else ""
    old, new = ({"CMakeLists.txt": f"{start}if({test})\n  f({body})\nendif()\n"} for test in (before, after))
    result = judge(checkout, old, new)
    assert (result.exit_code == Exit.OK) == (why is None)
    assert (why or "") in whys(result)
