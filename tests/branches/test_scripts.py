from textwrap import dedent

import pytest

from workbench.errors import Exit

RUNTIME = "cupy.cuda.runtime.runtimeGetVersion()"
TOOLKIT = "find_package(CUDAToolkit REQUIRED)\n"


@pytest.mark.parametrize(
    ("condition", "support", "verdict"),
    [
        (f"{RUNTIME} < 11000", (), "always-false"),
        (f"12000 <= {RUNTIME} < 12040", (), "live"),
        (f"{RUNTIME} < 110600", (), "suspicious"),
        ("runtime.is_hip and driver.get_build_version() < 5_00_00000", ("rocm>=6.0",), "always-false"),
        ("_get_torch_cuda_version() < (11, 4)", (), "always-false"),
        ("_get_torch_cuda_version() < (11, 4)", ("rocm>=6.0",), "live"),
        ("torch.version.cuda and _get_torch_cuda_version() < (11, 4)", ("rocm>=6.0",), "always-false"),
        ("version.parse(torch.version.cuda) >= version.parse('11.8')", (), "always-true"),
        ("int(torch.version.cuda.split('.')[0]) >= 12", (), "always-true"),
        ("tuple(int(x) for x in torch.version.cuda.split('.')) >= (12, 0)", (), "always-true"),
        ("torch.version.hip and _get_torch_rocm_version() < (6, 0)", ("rocm>=6.0",), "always-false"),
        ("torch.version.cuda >= '11.0'", (), "suspicious"),
        ("mangle(torch.version.cuda) > 3", (), "unknown"),
    ],
)
def test_python_verdict(checkout, condition, support, verdict):
    checkout.write("a.py", f"if {condition}:\n    pass\n")
    assert checkout.verdicts(*support) == [verdict]
    assert bool(checkout.prune(*support).changes) == verdict.startswith("always")


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        (
            "test_a.py",
            f"@pytest.mark.skipif(\n    {RUNTIME} < 11020,\n    reason='old')\n@other\ndef test(): ...\n",
            "@other\ndef test(): ...\n",
        ),
        (
            "a.py",
            f"def f():\r\n    if {RUNTIME} >= 11000:\r\n        # new\r\n        return 1\r\n"
            "    else:\r\n        return 2\r\n",
            "def f():\r\n    # new\r\n    return 1\r\n",
        ),
        ("a.py", f"if {RUNTIME} < 11000:\n    a\n# why\nelif x:\n    b\n", "# why\nif x:\n    b\n"),
        (
            "a.pyx",
            "IF CUPY_CUDA_VERSION >= 12040:\n    cdef int a\n"
            "ELIF CUPY_CUDA_VERSION >= 11000:\n    cdef int b\n",
            "IF CUPY_CUDA_VERSION >= 12040:\n    cdef int a\nELSE:\n    cdef int b\n",
        ),
        (
            "CMakeLists.txt",
            f"{TOOLKIT}if(CUDAToolkit_VERSION VERSION_LESS 11.6)\n  set(a 1)\nelse()\n  set(a 2)\nendif()\n",
            f"{TOOLKIT}set(a 2)\n",
        ),
    ],
)
def test_patch(checkout, name, before, after):
    checkout.write(name, before.encode())
    checkout.prune()
    assert checkout.read(name) == after


@pytest.mark.parametrize(
    ("name", "text", "why"),
    [
        ("a.py", f"if prepare() and {RUNTIME} < 11000:\n    a\n", "calls a function"),
        ("a.py", f"version = {RUNTIME}\nif version < 11000:\n    a\n", "reads a variable"),
        ("a.py", f"def f():\n    if {RUNTIME} < 11000:\n        a\n", "would be empty"),
        ("a.py", f"def f():\n    b\n    if {RUNTIME} < 11000:\n        yield\n", "kind of function"),
        ("a.py", f"if {RUNTIME} >= 11000:\n    a = '''\n    '''\n", "string of several lines"),
        ("a.py", f"if {RUNTIME} < 11000:\n    raise ImportError\n", "enforces the minimum"),
        ("a.py", f"OLD = {RUNTIME} < 11000\n", "larger statement"),
        ("a.py", f"@unittest.skipIf({RUNTIME} >= 11000, 'new')\ndef test(): ...\n", "runs the test"),
        ("a.cmake", "if(CUDAToolkit_VERSION VERSION_LESS 11.6)\nendif()\n", "is always set here"),
    ],
)
def test_what_is_not_plainly_safe_is_left_for_a_person(checkout, name, text, why):
    checkout.write(name, text)
    patch = checkout.prune()
    assert patch.changes == {}
    assert why in patch.chores[0].what


def test_a_variable_that_is_bound_twice_is_no_version(checkout):
    checkout.write("a.py", f"v = {RUNTIME}\nv //= 1000\nif v < 11000:\n    a\n")
    assert checkout.verdicts() == []


def test_cmake_verdicts(checkout):
    checkout.configure('define = { LIB_CUDA_VERSION = "CUDAToolkit_VERSION" }')
    conditions = {
        "CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12": "always-true",
        '"${CUDAToolkit_VERSION}" VERSION_LESS "12.4"': "live",
        "CUDAToolkit_VERSION VERSION_GREATER 12.0": "live",
        "NOT CUDAToolkit_VERSION_MAJOR LESS 12": "always-true",
        "FAST AND LIB_CUDA_VERSION VERSION_LESS 11": "always-false",
        "A OR B AND CUDAToolkit_VERSION VERSION_LESS 11": "unknown",
        "OTHER_CUDA_VERSION VERSION_LESS 11": "unknown",
    }
    checkout.write("CMakeLists.txt", TOOLKIT + "".join(f"if({each})\nendif()\n" for each in conditions))
    assert checkout.verdicts() == list(conditions.values())


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.py", f"if {RUNTIME} < 12010:\n    a\n"),
        ("a.py", "if version.parse(torch.version.cuda) < '12.1':\n    a\n"),
        ("a.pyx", "IF CUPY_CUDA_VERSION == 12000:\n    cdef int a\n"),
        ("a.cmake", "if(CUDAToolkit_VERSION VERSION_LESS 12.1)\n  set(a 1)\nendif()\n"),
    ],
)
def test_verify_refuses_the_removal_of_a_live_branch(checkout, name, text):
    checkout.write(name, TOOLKIT + dedent(text))
    checkout.commit()
    checkout.write(name, TOOLKIT)
    result = checkout.verify()
    assert (result.exit_code, result.hunks[0].configuration) == (Exit.BAD, "CUDA 12.0")


@pytest.mark.parametrize(
    ("setter", "variable", "is_sure"),
    [
        ('project(lib DESCRIPTION "A CUDA library" LANGUAGES CXX)', "CMAKE_CUDA_COMPILER_VERSION", False),
        ("project(CUDA-Samples CXX)", "CMAKE_CUDA_COMPILER_VERSION", False),
        ("enable_language(CUDA CXX OPTIONAL)", "CMAKE_CUDA_COMPILER_VERSION", False),
        ("find_package(CUDAToolkit ${REQUIRED})", "CUDAToolkit_VERSION", False),
        ('project(lib DESCRIPTION "Fast (GPU)"\n  LANGUAGES CUDA CXX)', "CMAKE_CUDA_COMPILER_VERSION", True),
        ("enable_language(CUDA)", "CMAKE_CUDA_COMPILER_VERSION", True),
        ("find_package(CUDAToolkit 11.0 REQUIRED COMPONENTS cublas)", "CUDAToolkit_VERSION", True),
    ],
)
def test_cmake_is_patched_only_after_the_toolkit_is_required(checkout, setter, variable, is_sure):
    checkout.write(
        "CMakeLists.txt", f"{setter}\nif({variable} VERSION_GREATER_EQUAL 11.0)\n  gpu()\nendif()\n"
    )
    assert bool(checkout.prune("cpu=any").changes) == is_sure


def test_a_dead_arm_takes_its_last_comment_along(checkout):
    checkout.write("a.py", f"if {RUNTIME} >= 11000:\n    a\nelse:\n    b\n    # old\n# next\nc\n")
    checkout.prune()
    assert checkout.read("a.py") == "a\n# next\nc\n"


def test_a_variable_that_is_bound_after_a_colon_is_no_version(checkout):
    checkout.write("a.py", f"v = {RUNTIME}\nif mode == 1: v = 0\nif v < 11000:\n    a\n")
    assert checkout.verdicts() == []


CMAKE_GUARD = "if(CUDAToolkit_VERSION VERSION_LESS 11.0)\n  a()\nendif()\n"


@pytest.mark.parametrize(
    ("start", "guard", "end", "others"),
    [
        (f"{TOOLKIT}include(a.cmake)\n", CMAKE_GUARD, "", {"a.cmake": "unset(CUDAToolkit_VERSION)\n"}),
        (f"function(f)\n{TOOLKIT}endfunction()\n", CMAKE_GUARD, "", {}),
        (f'{TOOLKIT}string(STRIP "1" CUDAToolkit_VERSION)\n', CMAKE_GUARD, "", {}),
        (f"{TOOLKIT}foreach(CUDAToolkit_VERSION 10.0)\n", CMAKE_GUARD, "endforeach()\n", {}),
        (TOOLKIT, CMAKE_GUARD, "", {"cmake/FindCUDAToolkit.cmake": "set(CUDAToolkit_FOUND ON)\n"}),
        (TOOLKIT, CMAKE_GUARD.replace("CUDAToolkit_VERSION", '"CUDAToolkit_VERSION"'), "", {}),
        (
            "enable_language(CUDA)\n",
            CMAKE_GUARD.replace("CUDAToolkit", "CMAKE_CUDA_COMPILER"),
            "",
            {"a.cmake": 'if(CMAKE_CUDA_COMPILER_ID STREQUAL "Clang")\nendif()\n'},
        ),
    ],
)
def test_a_cmake_variable_that_may_hold_something_else(checkout, start, guard, end, others):
    for name, text in {"CMakeLists.txt": start + guard + end, **others}.items():
        checkout.write(name, text)
    assert checkout.prune().changes == {}
    checkout.write("CMakeLists.txt", start + end)
    assert checkout.verify().exit_code == Exit.NO_VERDICT


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f"def f():\n    g()\n    if {RUNTIME} < 11000:\n        yield\n", "def f():\n    g()\n"),
        (f"def f():\n    if {RUNTIME} < 11000:\n        global x\n    x = 1\n", "def f():\n    x = 1\n"),
        ("a = b ** c\n", "a = b * * c\n"),
    ],
)
def test_verify_sees_what_changes_python_without_running(checkout, before, after):
    checkout.write("a.py", before)
    checkout.commit()
    checkout.write("a.py", after)
    assert checkout.verify().exit_code == Exit.BAD
