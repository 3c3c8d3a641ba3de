"""A platform that the config is silent about may take a branch."""

import pytest

from workbench.errors import Exit

GUARD = "#if CUDART_VERSION < 11070\nfallback\n#endif\n"
PYTHON_GUARD = "if _get_torch_cuda_version() < (11, 7):\n    fallback\n"


def choice(macro, header):
    return f"#if defined({macro})\n#include {header}\n#else\n#include <cuda_runtime.h>\n#endif\n"


def assert_unknown(checkout, name, start, guard, remedy):
    """It is neither called dead, nor pruned, nor is its removal proved."""
    checkout.write(name, start + guard)
    (found,) = checkout.scan().guards
    assert (found.verdict, remedy in found.why) == ("unknown", True)
    assert checkout.prune().changes == {}
    checkout.write(name, start)
    result = checkout.verify()
    assert (result.exit_code, remedy in result.hunks[0].why) == (Exit.NO_VERDICT, True)


@pytest.mark.parametrize("platform", ["rocm", "oneapi", "cpu"])
@pytest.mark.parametrize(("name", "guard"), [("a.cu", GUARD), ("a.py", PYTHON_GUARD)])
def test_a_platform_that_support_does_not_mention_is_not_dropped(checkout, platform, name, guard):
    line = f'{platform} = "none"'
    checkout.write("workbench.toml", checkout.read("workbench.toml").replace(line, ""))
    assert_unknown(checkout, name, "", guard, line)


@pytest.mark.parametrize(
    ("start", "others"),
    [
        (choice("MY_MUSA", "<musa_runtime.h>"), {"stub/musa_runtime.h": ""}),
        (choice("MY_NEW_GPU", "<new_gpu.h>"), {}),
        (choice("MY_NEW_GPU", '"new.h"'), {"new.h": "#include <new_gpu.h>\n"}),
        ("#ifndef MY_NEW_GPU\n#include <cuda_runtime.h>\n#else\n#include <new_gpu.h>\n#endif\n", {}),
        ('#include "gpu.h"\n', {"gpu.h": choice("MY_NEW_GPU", "<new_gpu.h>")}),
        ("#ifndef __MUSACC__\n#include <cuda_runtime.h>\n#endif\n", {}),
        ("", {"other.h": "#include <mc_runtime.h>\n"}),
        ("", {"CMakeLists.txt": "find_package(MUSAToolkit)\n"}),
        ("", {"setup.py": "import torch_musa\n"}),
    ],
)
def test_another_platform_that_the_tree_shows(checkout, start, others):
    for name, text in others.items():
        checkout.write(name, text)
    assert_unknown(checkout, "a.cu", start, GUARD, 'other_platforms = "none"')
    checkout.write("a.cu", start + GUARD)
    checkout.configure('other_platforms = "none"')
    assert list(checkout.prune().changes) == ["a.cu"]


def test_a_build_with_cuda_turned_off_is_the_cpu_platform(checkout):
    start = choice("MY_DISABLE_CUDA", "<my_logger.h>")
    checkout.write("a.cu", start + GUARD)
    assert list(checkout.prune().changes) == ["a.cu"]
    checkout.write("workbench.toml", checkout.read("workbench.toml").replace('cpu = "none"', 'cpu = "any"'))
    checkout.write("a.cpp", start + GUARD)
    assert "a.cpp" not in checkout.prune().changes


def test_it_takes_python_branches_too(checkout):
    assert_unknown(checkout, "a.py", "import torch_musa\n", PYTHON_GUARD, 'other_platforms = "none"')


@pytest.mark.parametrize(
    ("facts", "condition"),
    [
        ('only = { "*.cu" = ["cuda"] }', "CUDART_VERSION < 11070"),
        ('define_on.cuda = { MY_CUDA = "1" }', "defined(MY_CUDA) && CUDART_VERSION < 11070"),
        ('define_on.cuda = { MY_CUDA = "1" }', "!defined(MY_CUDA) && CUDART_VERSION < 11070"),
        ('options = { MY_CUDA = ["cuda"] }', "defined(MY_CUDA) && CUDART_VERSION < 11070"),
        ("", "defined(CUDART_VERSION) && CUDART_VERSION < 11070"),
    ],
)
def test_it_may_pose_as_cuda_or_not(checkout, facts, condition):
    checkout.configure(facts)
    guard = f"#if {condition}\nfallback\n#endif\n"
    assert_unknown(checkout, "a.cu", choice("MY_MUSA", "<musa_runtime.h>"), guard, "another platform")


def test_a_guard_that_excludes_the_only_other_platform_is_pruned(checkout):
    start = choice("MY_MUSA", "<musa_runtime.h>")
    text = f"{start}#if !defined(MY_MUSA) && CUDART_VERSION < 11070\nfallback\n#endif\n"
    checkout.write("a.cu", text)
    checkout.prune()
    assert checkout.read("a.cu") == start
    checkout.write("a.cu", text)
    checkout.write("b.h", "#ifdef __MACACC__\n#endif\n")
    assert checkout.prune().changes == {}


@pytest.mark.parametrize(
    "text",
    [
        choice("MY_HIP", "<hip/hip_runtime.h>"),
        choice("NO_GPU", "<cstdlib>"),
        choice("MY_NEW_GPU", "<new_gpu.h>"),
        "#ifdef SORT_ASCENDING\n#endif\n",
    ],
)
def test_what_is_no_sign_for_this_file(checkout, text):
    checkout.write("unrelated.h", text)
    checkout.write("a.cu", GUARD)
    assert list(checkout.prune().changes) == ["a.cu"]
