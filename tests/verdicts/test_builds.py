"""A build that exits 0 has not yet shown that it built the project."""

import sys
import venv

import pytest

from tests.user_suites.project import GREEN, benchmarks
from workbench.cache import Cache
from workbench.gate.revision import _check_out
from workbench.matrix.config import load_config
from workbench.snapshot import take_snapshot
from workbench.suites.commands.ccache import header_names


@pytest.mark.parametrize(
    ("printed", "code"),
    [
        ('a.cu(1): error: identifier "x" is undefined', 3),
        ("make: *** [Makefile:2: app] Error 1", 3),
        ("ptxas error   : Entry function 'k' uses too much shared data", 3),
        ("nvcc fatal   : Unsupported gpu architecture 'sm_70'", 3),
        ("ninja: build stopped: subcommand failed.", 3),
        ("-- Configuring incomplete, errors occurred!", 3),
        ("make: [Makefile:2: clean] Error 1 (ignored)", 0),
        ('/tmp/probe.cu(1): error: identifier "x" is undefined', 0),
    ],
)
def test_a_failure_that_the_shell_passed_over(project, printed, code):
    project.write("a.cu", "x;\n")
    project.write("printed", printed + "\n")
    project.configure(build="cat printed", test=GREEN)
    assert project.workbench("run").code == code


@pytest.mark.parametrize(("releases", "code"), [("12.9", 3), ("*", 0)])
def test_an_error_that_only_the_candidate_passed_over(project, releases, code):
    fatal = 'echo "/tmp/probe.cu(1): error: no such type"'
    project.configure(
        ["12.8", "12.9"], build=f"case $WORKBENCH_VERSION in {releases}) {fatal};; esac", test=GREEN
    )
    assert project.workbench("gate", "cuda-12.8", "cuda-12.9").code == code


@pytest.mark.parametrize(
    ("source", "code"), [("k.cu", 3), ("ext/k.cu", 3), ("third_party/lib/k.cu", 0), ("k.md", 0)]
)
def test_compiling_none_of_the_projects_kernels(project, source, code):
    project.write(source, "__global__ void k() {}")
    project.configure([project.row(device="none")], build="cp /bin/true $BUILD")
    assert project.workbench("run").code == code


def test_the_compiler_cache_notices_a_header_that_hides_another(project, tmp_path):
    def names():
        return header_names(take_snapshot(project.root, tmp_path / "cache"))

    project.write("a.cu", '#include "tuning.def"')
    project.write("defaults/tuning.def", "")
    before = names()
    project.write("b.cu", "")
    assert names() == before
    project.write("src/tuning.def", "")
    assert names() != before


@pytest.mark.parametrize(("build", "code"), [("true", 3), ("mkdir ../made", 0), ("rm more", 0)])
def test_a_link_must_lead_somewhere_after_the_build(project, build, code):
    (project.root / "more").symlink_to("../made")
    project.configure(build=build, test=GREEN)
    assert project.workbench("run").code == code


def test_a_change_of_the_hosts_python_packages_builds_again(project, tmp_path):
    venv.create(tmp_path / "venv", symlinks=True)
    [packages] = tmp_path.glob("venv/lib/*/site-packages")
    row = project.row()
    row["activate"] += f"; . {tmp_path}/venv/bin/activate"
    project.configure([row], build=f"ls {packages} > $BUILD/seen", test=f"grep torch $BUILD/seen; {GREEN}")
    assert project.workbench("run").code == 1
    (packages / "torch-2.9.dist-info").mkdir()
    assert project.workbench("run").code == 0


@pytest.mark.parametrize("option", ["", "--color=yes", "-rs"])
def test_a_benchmark_that_fails_under_xfail_has_no_time(project, option):
    project.write(
        "test_b.py", "import pytest\n@pytest.mark.xfail\ndef test_bad(): assert 0\ndef test_bad2(): pass"
    )
    timed = [
        {"name": "b", "fullname": f"test_b.py::{name}", "stats": {"median": 1}}
        for name in ("test_bad", "test_bad2")
    ]
    report = benchmarks(*timed).replace('{"benchmarks"', '{"machine_info": {}, "benchmarks"')
    project.configure(bench=f"{sys.executable} -m pytest --disable-plugin-autoload {option}\n{report}")
    done = project.workbench("run")
    if option == "-rs":
        assert (done.code, "did not say which" in done.cell["cause"]) == (3, True)
    else:
        assert done.statuses == {"test_b.py::test_bad": "unsupported", "test_b.py::test_bad2": "pass"}


def test_verify_looks_behind_a_link_that_leaves_the_project(project, tmp_path, monkeypatch):
    guard = "#include <cuda.h>\n#if CUDA_VERSION < 11000\nold\n#endif\n"
    project.write("common/scale.h", "2")
    project.write("lib/k.cu", guard)
    project.write(
        "lib/workbench.toml", '[support]\ncuda = ">=12.0"\nrocm = "none"\noneapi = "none"\ncpu = "none"'
    )
    (project.root / "lib" / "common").symlink_to("../common")
    project.commit()
    monkeypatch.chdir("lib")
    project.write("lib/k.cu", "#include <cuda.h>\n")
    verify = ("branches", "verify", "--base=HEAD", "--proof-only")
    assert project.workbench(*verify).code == 0
    project.write("common/scale.h", "7")
    assert project.workbench(*verify).code == 3

    base = tmp_path / "base"
    _check_out(load_config(None), "HEAD", base, Cache(tmp_path / "cache"))
    assert [(base / name).read_text() for name in ("common/scale.h", "k.cu")] == ["2", guard]


@pytest.mark.parametrize("named_in", ["build", "env"])
def test_a_change_of_a_dependency_on_the_host_builds_again(project, tmp_path, named_in):
    header = tmp_path / "kokkos" / "include" / "a.hpp"
    header.parent.mkdir(parents=True)
    place = {"build": header.parents[1], "env": "$KOKKOS"}[named_in]
    row = project.row(env={"KOKKOS": str(header.parents[1])} if named_in == "env" else {})
    project.configure(
        [row], build=f"cp {place}/include/a.hpp $BUILD", test=f"grep good $BUILD/a.hpp; {GREEN}"
    )
    header.write_text("good")
    assert project.workbench("run").code == 0
    header.write_text("#error")
    assert project.workbench("run").code == 1


@pytest.mark.parametrize(
    ("first", "code"),
    [
        ("sh -c 'exit 1' && echo compiled", 3),
        ("ls $(pwd)/absent && echo compiled", 3),
        ("(cd . && ls absent) && echo compiled", 3),
        ("cd absent && echo compiled", 3),
        ("[ -e absent ] && A=1\nls $(pwd) && echo compiled", 0),
        ("[ -e absent ] && echo found", 0),
        ("sh -c 'exit 1' && echo yes || echo no", 0),
        ("if sh -c 'exit 1' && true; then echo yes; fi", 0),
    ],
)
@pytest.mark.parametrize("key", ["build", "test"])
def test_a_chain_that_broke_off(project, key, first, code):
    project.configure(**{"test": GREEN, key: f"{first}\n{GREEN}"})
    assert project.workbench("run").code == code


def test_a_generated_file_is_made_again_from_an_untracked_input(project):
    project.write("generated", "good")
    project.write("Makefile", "generated: input\n\tcp input generated\n")
    project.configure(build="make", test=f"grep good generated; {GREEN}")
    project.commit()
    project.write("input", "bad")
    assert project.workbench("run").code == 1


@pytest.mark.parametrize("command", ["test/run.sh", "cd test && ./run.sh", "bash $PWD/test/run.sh"])
def test_a_crash_in_a_script_shows_however_its_path_is_spelled(project, command):
    project.write("test/run.sh", f"#!/bin/bash\nsh -c 'kill -ABRT $$'\n{GREEN}\n")
    (project.root / "test" / "run.sh").chmod(0o755)
    project.configure(test=command)
    assert project.workbench("run").code == 1
