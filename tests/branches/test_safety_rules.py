"""Small rules of the two evaluators, each of which stands between a slip and a wrong verdict."""

import json

import pytest

from workbench.errors import Exit

CUDA = "#include <cuda.h>\n"
RUNTIME = "runtimeGetVersion()"


def arm(condition):
    return f"#if {condition}\nkept\n#endif\n"


def judge(checkout, before, after, *support, name="a.cpp"):
    checkout.write(name, before)
    checkout.commit()
    checkout.write(name, after)
    return checkout.verify(*support)


@pytest.mark.parametrize(
    ("condition", "verdict"),
    [
        ("~CUDA_VERSION < -12000", "always-true"),
        ("~CUDA_VERSION < -12001", "live"),
        ("(CUDA_VERSION >= 11000) + 1 == 2", "always-true"),
        ("CUDA_VERSION % 1000 < 1000 && CUDA_VERSION >= 11000", "always-true"),
        ("CUDA_VERSION % 1000 < 990", "live"),
    ],
)
def test_arithmetic(checkout, condition, verdict):
    checkout.write("a.cpp", CUDA + arm(condition))
    assert checkout.verdicts() == [verdict]
    assert bool(checkout.prune().changes) == (verdict != "live")


def test_a_library_version_that_the_catalog_lacks_lies_between_its_neighbours(checkout):
    checkout.write("a.cpp", "#include <cusparse.h>\n" + arm("CUSPARSE_VERSION >= 12001"))
    assert checkout.verdicts("cuda==12.7") == ["always-true"]


def test_pytorchs_headers_mean_that_hipify_may_rename_cuda_version(checkout):
    condition = "defined(CUDA_VERSION) && CUDA_VERSION < 11000"
    checkout.write("a.cu", "#include <c10/core/Device.h>\n" + arm(condition))
    assert checkout.verdicts("rocm>=6.0") == ["live"]


@pytest.mark.parametrize(
    ("start", "before", "after", "line"),
    [
        ("a\nb\n", "", "c\n", 4),
        ("a\n#if CUDA_VERSION < 11000\nold\n#endif\nb\nc\n", "d\n", "", 8),
        ('auto s = R"(\n\n)";\n', 'auto t = R"(a)";\n', 'auto t = R"(b)";\n', 5),
        ("", arm("ON(A) && !ON(B)"), "", 2),
        ("#define LIMIT N\n", arm("LIMIT == 77"), "", 3),
        ("#define IS(x) MY_##x\n", arm("IS(FAST)"), "", 3),
        ("", arm("CUDA_VERSION / 1000 == 21"), "", 2),
    ],
)
def test_a_change_is_found_at_its_line(checkout, start, before, after, line):
    hunks = judge(checkout, CUDA + start + before, CUDA + start + after).hunks
    assert [(hunk.verdict, hunk.line) for hunk in hunks] == [("changed", line)]


def test_a_parenthesized_operand_is_looked_into(checkout):
    checkout.write("a.cpp", CUDA + arm("((A) / 2 == 1 && (CUDA_VERSION < 11000))"))
    assert checkout.prune().changes


def test_a_formula_is_tried_with_each_release(checkout):
    checkout.configure('define = { "LIB_GE(a,b)" = "CUDA_VERSION >= a*1000 + b*10" }')
    (hunk,) = judge(checkout, arm("LIB_GE(12, 4)"), "").hunks
    assert (hunk.verdict, hunk.configuration) == ("changed", "CUDA 12.4")


def test_a_forced_include_counts_for_prune_and_for_the_proof(checkout):
    entry = {"directory": ".", "file": "a.cpp", "command": "c++ -include cuda.h"}
    checkout.write("compile_commands.json", json.dumps([entry]))
    checkout.write("a.cpp", arm("CUDA_VERSION < 11000"))
    assert checkout.prune().changes


def test_includes_are_followed_exactly_where_shortcuts_show_a_difference(checkout):
    checkout.write("gpu.h", f'#ifdef FAST\n#include "fast.h"\n#else\n{CUDA}#endif\n')
    checkout.write("fast.h", CUDA)
    checkout.write("a.cpp", '#include "gpu.h"\n' + arm("CUDA_VERSION < 11000"))
    assert checkout.prune().changes


def test_a_computed_include_may_change_only_what_was_defined_before_it(checkout):
    switch = "#if CUDA_VERSION >= 11000\n#define HAS_X 1\n#endif\n"
    checkout.write("compat.h", f"#pragma once\n#include USER_SETTINGS\n{CUDA}{switch}")
    checkout.write("a.cpp", '#include "compat.h"\n' + arm("HAS_X"))
    assert "a.cpp" in checkout.prune().changes


def test_and_is_not_or_in_what_is_left_of_a_python_condition(checkout):
    before, after = (f"if {RUNTIME} >= 11000 and (a {word} b):\n    c\n" for word in ("or", "and"))
    assert judge(checkout, before, after, name="a.py").exit_code == Exit.BAD


def test_a_difference_is_blamed_on_its_own_hunk(checkout):
    hunks = judge(checkout, "a // old\nb\nc\nd\n", "a // new\nb\nc\ne\n").hunks
    assert [hunk.verdict for hunk in hunks] == ["equivalent", "changed"]


@pytest.mark.parametrize(("name", "code"), [("limit", Exit.NO_VERDICT), ("other", Exit.OK)])
def test_a_dead_assignment_that_made_a_name_local(checkout, name, code):
    start = "import torch\nlimit = 1\ndef f():\n"
    dead = f"    if int(torch.version.cuda.split('.')[0]) < 11:\n        {name} = 2\n"
    end = "    return limit\n"
    assert judge(checkout, start + dead + end, start + end, name="a.py").exit_code == code


@pytest.mark.parametrize("also", ["local.mk", "mode"])
def test_a_change_beside_a_valid_removal(checkout, also):
    checkout.write("tool.py", "")
    assert judge(checkout, CUDA + arm("CUDA_VERSION < 11000"), CUDA).exit_code == Exit.OK
    if also == "mode":
        (checkout.root / "tool.py").chmod(0o755)
    else:
        checkout.write(also, "FLAGS += -use_fast_math")
    assert checkout.verify().exit_code == Exit.NO_VERDICT


@pytest.mark.parametrize(("library", "is_pruned"), [("cusparse", True), ("cusparselt", False)])
def test_another_library_under_cusparses_name(checkout, library, is_pruned):
    start = f"from cupy_backends.cuda.libs import {library} as cusparse\n"
    checkout.write("a.py", start + "if cusparse.get_build_version() < 11000:\n    old = 1\n")
    assert bool(checkout.prune().changes) == is_pruned


def test_a_version_call_that_a_try_is_there_for(checkout):
    start, end = "import cupy\ntry:\n", "    usable = True\nexcept Exception:\n    usable = False\n"
    guard = f"    if cupy.cuda.runtime.{RUNTIME} < 11000:\n        old = 1\n"
    checkout.write("a.py", start + guard + end)
    assert not checkout.prune().changes
    assert judge(checkout, start + guard + end, start + end, name="a.py").exit_code != Exit.OK
