"""A branch that keeps old releases out is dead by design: it stays, and is listed."""

import pytest

CUDA = "#include <cuda.h>\n"
OLD, NEW = "CUDA_VERSION < 11080", "CUDA_VERSION >= 11080"
PYTHON_OLD, PYTHON_NEW = "_get_torch_cuda_version() < (11, 8)", "_get_torch_cuda_version() >= (11, 8)"
TOOLKIT = "find_package(CUDAToolkit REQUIRED)\n"
CMAKE_OLD = "CUDAToolkit_VERSION VERSION_LESS 11.8"


def assert_kept_and_listed(checkout, name, text):
    checkout.write(name, text)
    for simplify in (False, True):
        patch = checkout.prune(simplify=simplify)
        assert patch.changes == {}
        assert any(chore.file == name and "minimum version" in chore.what for chore in patch.chores)


@pytest.mark.parametrize(
    "text",
    [
        f"#if {OLD}\n#error old\n#elif CUDA_VERSION >= 14000\n#error new\n#endif\n",
        f"#if {NEW}\nint a;\n#else\n#  error old\n#endif\n",
        f"#if CUDA_VERSION >= 12040\na\n#elif {NEW}\nb\n#else\n#error old\n#endif\n",
        f"#if {OLD}\n#ifndef ALLOW_OLD\n#error old\n#endif\nint a;\n#endif\n",
        f"#if {OLD} || defined(BAD)\n#error old\n#endif\n",
        f"#if {NEW} && defined(GOOD)\nint a;\n#else\n#error old\n#endif\n",
        f'#if {OLD}\n#pragma GCC error "old"\n#else\nint a;\n#endif\n',
        f'#if {OLD}\n#warning "old"\nint a;\n#endif\n',
        f'#if {OLD}\nint a; int b; int c;\nstatic_assert(false, "a; b");\n#endif\n',
        f'#if {OLD}\n_Static_assert(sizeof(T) == 0, "");\n#endif\n',
        f'#if {NEW}\nrun();\n#else\nthrow std::runtime_error("no");\n#endif\n',
        f'#if {OLD}\nputs("no");\nexit(1);\n#endif\n',
        f'#if {OLD}\nTORCH_CHECK(false, "no");\n#endif\n',
        f'#if {OLD}\nlog("CUDA 11.8 or later is needed");\nreturn -1;\n#endif\n',
        f"#if {OLD}\n#define TOO_OLD\n#endif\n#ifdef TOO_OLD\n#error old\n#endif\n",
        f"#if {OLD}\n#define TOO_OLD\n#elif BAD\n#error bad\n#endif\n#ifdef TOO_OLD\n#error old\n#endif\n",
        f'#if {NEW}\n#define FINE 1\n#else\n#define FINE 0\n#endif\nstatic_assert(FINE, "");\n',
    ],
)
def test_c(checkout, text):
    assert_kept_and_listed(checkout, "a.cpp", CUDA + text)


def test_a_switch_that_another_file_checks(checkout):
    checkout.write("a.cpp", '#include "a.h"\n#define USABLE FINE\n#if !USABLE\n#error old\n#endif\n')
    switch = f"#if {NEW}\n#define FINE 1\n#else\n#define FINE 0\n#endif\n"
    assert_kept_and_listed(checkout, "a.h", CUDA + switch)


@pytest.mark.parametrize(
    "text",
    [
        f"if {PYTHON_OLD}:\n    raise OSError\nelif other:\n    a\n",
        f"if {PYTHON_NEW}:\n    a\nelse:\n    raise OSError\n",
        f"if {PYTHON_OLD}:\n    print(why)\n    sys.exit(1)\n",
        f"if {PYTHON_OLD}:\n    os._exit(1)\n",
        f"if {PYTHON_OLD}:\n    assert False\n",
        f"if {PYTHON_OLD}:\n    parser.error(why)\n",
        f"if {PYTHON_OLD}:\n    warnings.warn(why)\n",
        f"if {PYTHON_OLD}:\n    if strict: raise OSError\n",
        f"if {PYTHON_OLD}:\n    if strict:\n        exit(1)\n",
        f"if {PYTHON_OLD}:\n    def run():\n        raise OSError\n",
        f"def check():\n  if {PYTHON_OLD}:\n    print('CUDA is too old')\n    return False\n  return True\n",
        f"def check():\n    if {PYTHON_NEW}:\n        return\n    raise OSError\n",
        f"old = False\nif {PYTHON_OLD}:\n    old = True\nif old:\n    raise OSError\n",
        f"if {PYTHON_NEW}:\n    fine = True\nelse:\n    fine = False\nassert fine\n",
    ],
)
def test_python(checkout, text):
    assert_kept_and_listed(checkout, "a.py", text)


@pytest.mark.parametrize(
    "text",
    [
        f'if({CMAKE_OLD})\n  message(FATAL_ERROR "a")\nelseif(CUDAToolkit_VERSION_MAJOR EQUAL 14)\nendif()\n',
        f'if(NOT {CMAKE_OLD})\n  a()\nelse()\n  MESSAGE( SEND_ERROR "a")\nendif()\n',
        f'if({CMAKE_OLD})\n  message(WARNING "a")\nendif()\n',
        f'if({CMAKE_OLD})\n  mylib_fatal_error("a")\nendif()\n',
        f'if({CMAKE_OLD})\n  message(STATUS "requires CUDA 11.8")\n  return()\nendif()\n',
        f'if({CMAKE_OLD})\n  set(OLD ON)\nendif()\nif(OLD)\n  message(FATAL_ERROR "a")\nendif()\n',
    ],
)
def test_cmake(checkout, text):
    assert_kept_and_listed(checkout, "CMakeLists.txt", TOOLKIT + text)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.cpp", f'{CUDA}#if {OLD}\n#define BIND(T) void f(T); static_assert(true, "")\n#endif\n'),
        ("a.cpp", f"{CUDA}#if {OLD}\nold();\na();\nb();\nif (bad) throw 1;\n#endif\n"),
        ("a.cpp", f"{CUDA}#if {OLD}\nold\n#elif defined(A)\na\n#else\n#error no backend\n#endif\n"),
        ("a.py", f"if {PYTHON_OLD}:\n    pytest.skip('requires CUDA 11.8')\n"),
        ("a.py", f"if {PYTHON_OLD}:\n    old()\nelse:\n    raise OSError\n"),
        ("CMakeLists.txt", f'{TOOLKIT}if({CMAKE_OLD})\n  message(STATUS "old")\n  set(A 1)\nendif()\n'),
    ],
)
def test_other_legacy_code_still_goes(checkout, name, text):
    checkout.write(name, text)
    assert list(checkout.prune().changes) == [name]
