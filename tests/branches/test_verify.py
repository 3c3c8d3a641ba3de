import json

import pytest

from workbench.branches.verify import verify
from workbench.errors import Exit
from workbench.matrix.cells import expand
from workbench.matrix.config import load_config

CUDA = "#include <cuda.h>\n"
OLD = "#if CUDA_VERSION < 11000\nold\n#endif\n"


def judge(checkout, before, after, *support, name="a.cpp"):
    checkout.write(name, before)
    checkout.commit()
    checkout.write(name, after)
    return checkout.verify(*support)


@pytest.mark.parametrize(
    ("before", "after", "named"),
    [
        ("#if CUDA_VERSION < 12010\na\n#endif\n", "", "CUDA 12.0"),
        ("#if CUDA_VERSION >= 16020 && CUDA_VERSION < 16040\na\n#endif\n", "", "a future CUDA"),
        ("#if CUDA_VERSION < 11000 || defined(_WIN32)\na\n#endif\n", "", "_WIN32 defined"),
        ("#if CUDA_VERSION < 11000 || LEVEL == 7\na\n#endif\n", "", "LEVEL=7"),
        ("#if CUDA_VERSION < 11000 || ON(A) && !ON(B)\na\n#endif\n", "", "ON(A)=1"),
        ("#ifdef X\n#ifndef Y\na\n#endif\n#endif\n", "#ifdef X\na\n#endif\n", "X defined, Y defined"),
        ("#if __CUDA_ARCH__ == 610\na\n#endif\n", "", "sm_61"),
        ("#if CUDA_VERSION >= 11000\nint a = 1;\n#endif\n", "int a = 2;\n", "CUDA 12.0"),
        ('auto s = R"(\n#if CUDA_VERSION < 1\n#endif\n)";\n', 'auto s = R"(\n)";\n', "CUDA 12.0"),
        ('auto s = "a  b";\n', 'auto s = "a b";\n', "CUDA 12.0"),
        ("#include <vector>\n", "", "CUDA 12.0"),
        ("#pragma unroll\n", "", "CUDA 12.0"),
        ("#define N 1\n#ifdef X\nint a = N;\n#endif\n", "#ifdef X\nint a = N;\n#endif\n", "CUDA 12.0"),
        ("#define IS(x) MY_##x\n#if IS(FAST)\na\n#endif\n", "#define IS(x) MY_##x\n", "MY_FAST=1"),
    ],
)
def test_a_change_is_refused_with_its_configuration(checkout, before, after, named):
    result = judge(checkout, CUDA + before, CUDA + after)
    assert result.exit_code == Exit.BAD
    assert named in next(each.why for each in result.hunks if each.verdict == "changed")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("#if CUDA_VERSION >= 11000\n  f(a,\n    b); // old\n#endif\n", "f(a, b); /* new */\n"),
        ("#if CUDA_VERSION >= 11000\n#define F g\n#else\n#define F h\n#endif\nF();\n", "g();\n"),
        (
            "#if defined(X) && CUDA_VERSION >= 11000\na\n#else\nb\n#endif\n",
            "#ifndef X\nb\n#else\na\n#endif\n",
        ),
        (f"{OLD}int line = __LINE__;\n", "int line = __LINE__;\n"),
    ],
)
def test_a_persons_clean_up_is_accepted(checkout, before, after):
    result = judge(checkout, CUDA + before, CUDA + after)
    assert result.hunks
    assert result.exit_code == Exit.OK


@pytest.mark.parametrize(
    ("name", "before", "after", "why"),
    [
        ("a.cpp", OLD, "", "cuda.h is not known to be included"),
        ("a.cpp", "#if LIB_CUDA_VERSION_GE(11, 0)\na\n#endif\n", "a\n", "is not known"),
        ("a.h", "#define PUBLIC 1\n", "", "another project may use"),
        ("a.cpp", CUDA + OLD, CUDA + "#endif\n", "has no #if"),
        ("Makefile", "all:\n", "", "no preprocessor reads"),
    ],
)
def test_what_cannot_be_judged_is_not_green(checkout, name, before, after, why):
    result = judge(checkout, before, after, name=name)
    assert result.exit_code == Exit.NO_VERDICT
    assert why in result.hunks[0].why


def test_a_cuda_clean_up_that_breaks_rocm(checkout):
    result = judge(checkout, CUDA + OLD, CUDA, "rocm>=6.0")
    assert [(each.verdict, each.configuration) for each in result.hunks] == [("changed", "ROCm 6.0")]


def test_only_the_bad_hunk_is_blamed(checkout):
    before = f"{CUDA}{OLD}a\n#if CUDA_VERSION < 12010\nlive\n#endif\nb\n{OLD}"
    result = judge(checkout, before, f"{CUDA}a\nb\n")
    assert [each.verdict for each in result.hunks] == ["equivalent", "changed", "equivalent"]


def test_deleted_and_new_files(checkout):
    checkout.configure('only = { "hip/**" = ["rocm"] }')
    for name in ("hip/a.cpp", "b.cpp"):
        checkout.write(name, "int a;\n")
    checkout.commit()
    checkout.git("rm", "-q", "hip/a.cpp", "b.cpp")
    checkout.write("new.cpp", "int b;\n")
    verdicts = {each.file: each.verdict for each in checkout.verify().hunks}
    assert verdicts == {"hip/a.cpp": "equivalent", "b.cpp": "changed", "new.cpp": "changed"}


def test_it_says_what_was_dropped(checkout):
    config = checkout.read("workbench.toml")
    result = judge(checkout, config.replace("12.0", "11.7"), config, name="workbench.toml")
    assert result.dropped == ["CUDA 11.7 to 11.8"]


def test_markdown_and_annotations(checkout, cli):
    judge(checkout, CUDA + OLD.replace("11000", "12010"), CUDA)
    done = cli("branches", "verify", "--base", "HEAD", "--format", "markdown", env={"GITHUB_ACTIONS": "true"})
    assert done.returncode == 1
    assert done.stdout.startswith("#")
    assert "::error file=a.cpp,line=2,title=workbench branches::CUDA 12.0 loses `old`" in done.stderr


def test_usage_errors(checkout, cli):
    checkout.commit()
    assert "no such commit" in cli("branches", "verify", "--base", "nowhere").stderr
    checkout.write("workbench.toml", checkout.read("workbench.toml") + '[[matrix]]\ncuda = ["11.8"]\n')
    done = cli("branches", "verify", "--base", "HEAD")
    assert (done.returncode, "outside [support]" in done.stderr) == (2, True)


@pytest.mark.toolchain
@pytest.mark.parametrize(("rest", "code", "status"), [("", 0, "built"), ("no such type;\n", 1, "error")])
def test_the_cells_are_built_on_the_change(checkout, cli, rest, code, status):
    cells = '[[matrix]]\ncuda = ["12.9"]\nsuite = ["own"]\ndevice = "none"\n'
    suite = '[suite.own]\nbuild = "nvcc -c a.cpp -o $BUILD/a.o"\n'
    checkout.write("workbench.toml", checkout.read("workbench.toml") + cells + suite)
    judge(checkout, CUDA + OLD + rest, CUDA + rest)
    done = cli("branches", "verify", "--base", "HEAD", "--runtime", "local", "--format", "json")
    result = json.loads(done.stdout)
    assert (done.returncode, result["run"]["cells"][0]["status"]) == (code, status)
    assert result["uncovered"][0].startswith("CUDA 12.0 to 12.8")


@pytest.mark.parametrize(
    ("name", "before", "after", "code"),
    [
        ("a.cpp", 'auto s = R"(\na\n\n  b\n)";\n', 'auto s = R"(\na\nb\n)";\n', Exit.BAD),
        ("a.py", 'S = """\n#if A\nx\n#endif\n"""\n', 'S = """\n#if A x\n#endif\n"""\n', Exit.BAD),
        ("a.py", b'S = """\na\n"""\nf(1,2)\n', b'S = """\r\na\r\n"""\r\nf(1,\r\n  2)\r\n', Exit.OK),
        ("a.py", "def f():\n  if CUPY_CUDA_VERSION < 11000:\n    a\n", "def f():\n", Exit.BAD),
        (
            "a.pyx",
            "def f():\n  IF CUPY_CUDA_VERSION > 11000:\n    a\n  b\n",
            "def f():\n    a\n  b\n",
            Exit.BAD,
        ),
        ("a.pyx", "# distutils: language = c++\na\n", "a\n", Exit.NO_VERDICT),
        ("a.cmake", "f(-O3 -g ${A} ${B})\n", "f(-O3 -g ${A}${B})\n", Exit.BAD),
        ("a.cmake", "f(-O3 -g)\n", "f(\n  -O3 # fast\n  -g\n)\n", Exit.OK),
        ("cmake/dependency.patch", "+a\n", "+b\n", Exit.NO_VERDICT),
    ],
)
def test_blanks_and_comments_count_where_the_language_reads_them(checkout, name, before, after, code):
    assert judge(checkout, before, after, name=name).exit_code == code


@pytest.mark.parametrize(
    ("name", "text", "user", "use", "code"),
    [
        ("old.h", "// Nothing is left.\n", "a.cpp", '#include "old.h"\n', Exit.NO_VERDICT),
        (
            "old.cu",
            OLD.replace("CUDA", "CUDART"),
            "CMakeLists.txt",
            "add_library(a old.cu)\n",
            Exit.NO_VERDICT,
        ),
        ("old.cu", OLD.replace("CUDA", "CUDART"), "CMakeLists.txt", "add_library(a new.cu)\n", Exit.OK),
        ("lib/__init__.py", "", "a.py", "import lib\n", Exit.NO_VERDICT),
    ],
)
def test_a_deleted_file_may_be_missed(checkout, name, text, user, use, code):
    checkout.write(name, text)
    checkout.write(user, use)
    checkout.commit()
    (checkout.root / name).unlink()
    assert checkout.verify().exit_code == code


SWITCH = f"{CUDA}#if CUDA_VERSION >= 11000\n#define HAS_X 1\n#endif\n"


@pytest.mark.parametrize(
    ("compat", "between", "start", "condition"),
    [
        (f"#ifdef GPU\n{CUDA}#endif\n", "", '#define GPU\n#include "compat.h"\n', "CUDA_VERSION >= 11000"),
        (SWITCH, "#undef HAS_X\n", '#include "compat.h"\n', "HAS_X"),
        (SWITCH, "", '#include "compat.h"\n#include USER_SETTINGS\n', "HAS_X"),
    ],
    ids=["read before it was steered", "changed by an includer", "changed by a computed include"],
)
def test_a_macro_with_a_hidden_history_is_neither_pruned_nor_passed(
    checkout, compat, between, start, condition
):
    checkout.write("compat.h", f"#pragma once\n{compat}")
    checkout.write("main.cpp", f'#include "compat.h"\n{between}#include "user.h"\n')
    checkout.write("user.h", f"{start}#if {condition}\na\n#endif\n")
    assert "user.h" not in checkout.prune().changes
    checkout.commit()
    checkout.write("user.h", f"{start}a\n")
    assert checkout.verify().exit_code == Exit.NO_VERDICT


CELLS = (
    '[[matrix]]\ncuda = ["12.9"]\nsuite = ["own"]\n{}\n[suite.own]\nbuild = "nvcc -E a.cu"\ntest = "true"\n'
)


@pytest.mark.parametrize("edited", [None, "README.md"])
def test_comparing_nothing_is_no_pass(checkout, cli, edited):
    checkout.write("workbench.toml", checkout.read("workbench.toml") + CELLS.format('device = "none"'))
    checkout.write("README.md", "Before\n")
    checkout.commit()
    if edited:
        checkout.write(edited, "After\n")
    done = cli("branches", "verify", "--base", "HEAD")
    assert done.returncode == Exit.NO_VERDICT
    assert "nothing was compared" in " ".join(done.stdout.split())
    assert "No cell was built" in done.stdout


def test_changes_outside_the_path_are_named(checkout, cli):
    checkout.write("b.cpp", "int b;\n")
    judge(checkout, CUDA + OLD, CUDA)
    checkout.write("b.cpp", "int c;\n")
    result = json.loads(cli("branches", "verify", "a.cpp", "--base", "HEAD", "--format", "json").stdout)
    assert (result["verdict"], result["outside"]) == ("pass", ["b.cpp"])


def test_the_device_option_reaches_the_cells(checkout, cli):
    compiler = checkout.root / ".git/bin/nvcc"
    checkout.write(compiler, '#!/bin/sh\necho "release 12.9, V12.9.1"\n')
    compiler.chmod(0o755)
    row = f'device = "gpu"\nactivate = "export PATH={compiler.parent}:$PATH"'
    checkout.write("workbench.toml", checkout.read("workbench.toml") + CELLS.format(row))
    judge(checkout, CUDA + OLD, CUDA)
    options = ("--device", "none", "--runtime", "local", "--cache-dir", ".git/cache", "--format", "json")
    done = cli("branches", "verify", "--base", "HEAD", *options)
    assert (done.returncode, json.loads(done.stdout)["run"]["cells"][0]["status"]) == (0, "built")


@pytest.mark.parametrize(("threshold", "code"), [("11000", Exit.OK), ("12010", Exit.BAD)])
def test_the_variables_of_a_git_hook_do_not_leak(checkout, cli, threshold, code):
    checkout.write("sub/workbench.toml", checkout.read("workbench.toml"))
    judge(checkout, CUDA + OLD.replace("11000", threshold), CUDA, name="sub/a.cpp")
    hook = {"GIT_DIR": ".git", "GIT_INDEX_FILE": ".git/index"}
    assert cli("branches", "verify", "sub", "--base", "HEAD", env=hook).returncode == code


@pytest.mark.parametrize(("suite", "is_covered"), [("own", True), ("sparse", False)])
def test_only_a_cell_that_builds_the_project_covers_a_release(checkout, suite, is_covered):
    cells = CELLS.format('device = "none"').replace('["own"]', f'["{suite}"]')
    checkout.write("workbench.toml", checkout.read("workbench.toml") + cells)
    judge(checkout, CUDA + OLD, CUDA)
    config = load_config(start=checkout.root)
    result = verify(checkout.project("cuda==12.9"), config, "HEAD", expand(config))
    assert (result.uncovered == []) == is_covered


@pytest.mark.parametrize(
    ("user", "use", "code"),
    [
        ("Makefile", "OBJS = z.o k_old.o\n", Exit.NO_VERDICT),
        ("ci.yml", "run: make k_old.o\n", Exit.NO_VERDICT),
        ("Makefile", "OBJS = $(addsuffix .o,z k_old)\n", Exit.NO_VERDICT),
        ("CMakeLists.txt", "foreach(n z k_old)\nadd_library(${n} ${n}.cu)\nendforeach()\n", Exit.NO_VERDICT),
        ("CMakeLists.txt", "foreach(n z old)\nadd_library(${n} k_${n}.cu)\nendforeach()\n", Exit.NO_VERDICT),
        ("jit.py", 'load([f"{name}.cu" for name in ("z", "k_old")])\n', Exit.NO_VERDICT),
        (
            "CMakeLists.txt",
            "# k_old is gone\nadd_library(a ${n}.cu k_old.cpp k_old/a.cu k_older.o)\n",
            Exit.OK,
        ),
        ("README.md", "k_old made k_old.o\n", Exit.OK),
    ],
)
def test_a_build_may_name_a_deleted_file_by_its_stem(checkout, user, use, code):
    checkout.write("k_old.cu", OLD.replace("CUDA", "CUDART"))
    checkout.write(user, use)
    checkout.commit()
    (checkout.root / "k_old.cu").unlink()
    assert checkout.verify().exit_code == code


@pytest.mark.parametrize("probe", ['#if __has_include("b.h")', "#if A && \\\n  HAS_INCLUDE(<lib/b.h>)"])
@pytest.mark.parametrize(
    ("before", "after", "verdicts"),
    [("// on\n", None, ["unjudged"]), (None, "", ["unjudged"]), (CUDA + OLD, CUDA, ["equivalent"])],
)
def test_a_probed_header_may_neither_come_nor_go(checkout, probe, before, after, verdicts):
    checkout.write("lib/a.cu", f"{probe}\nint a;\n#endif\n")
    if before is not None:
        checkout.write("lib/b.h", before)
    checkout.commit()
    if after is None:
        (checkout.root / "lib/b.h").unlink()
    else:
        checkout.write("lib/b.h", after)
    assert [hunk.verdict for hunk in checkout.verify().hunks] == verdicts
