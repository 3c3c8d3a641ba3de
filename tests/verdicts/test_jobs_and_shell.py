"""What users' builds and shells are given: a share of `--jobs`, and the suite's variables."""

import subprocess
import threading
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import Mock

import pytest

from workbench.build.slots import CompilerSlots
from workbench.cache import Cache
from workbench.matrix.suite_table import UserSuite
from workbench.runtimes.locks import announcing_waits
from workbench.suites.commands.jobs import jobs_prelude, jobs_variables
from workbench.suites.commands.suite import CommandSuite

# Each job notes how many run beside it.
MAKEFILE = """\
all: a b c d
a b c d:
\t@mkdir $(RUNNING)/$$$$; sleep 0.1; ls $(RUNNING) | wc -l >> $(RUNNING).seen; rmdir $(RUNNING)/$$$$
"""


def test_jobs_bounds_all_cells_builds_together(project, tmp_path):
    (tmp_path / "running").mkdir()
    project.write("Makefile", MAKEFILE)
    versions = ("12.6", "12.8", "12.9")
    rows = [
        project.row(version, device="none", env={"RUNNING": f"{tmp_path}/running"}) for version in versions
    ]
    project.configure(rows, build="make -j; cp /bin/true $BUILD")
    assert project.workbench("run", "--jobs", 2).code == 0
    seen = [int(line) for line in (tmp_path / "running.seen").read_text().split()]
    assert (len(seen), max(seen)) == (12, 2)


def test_a_build_alone_gets_all_jobs_and_is_reused_under_another_number(project):
    build = "echo jobs: $CMAKE_BUILD_PARALLEL_LEVEL $MAX_JOBS $WORKBENCH_JOBS; cp /bin/true $BUILD"
    project.configure([project.row(device="none")], build=build)
    for jobs in (5, 1):
        folder = Path(project.workbench("run", "--jobs", jobs).cell["folder"])
        assert "jobs: 5 5 5" in next(folder.rglob("build.log")).read_text()


@pytest.mark.parametrize(
    ("call", "passed"),
    [
        ("make all", "all"),
        ("make -j all", "-j3 all"),
        ("make -kj 64 all", "-kj3 all"),
        ("make --jobs=64 -j1", "-j3 -j1"),
        ("ninja -C build", "-j3 -C build"),
        ("ninja -j0", "-j3 -j3"),
    ],
)
def test_make_and_ninja_get_no_more_than_the_share(tmp_path, call, passed):
    for name in ("make", "ninja"):
        (tmp_path / name).write_text('#!/bin/sh\necho "$@"')
        (tmp_path / name).chmod(0o755)
    env = {"PATH": f"{tmp_path}:/usr/bin:/bin", **jobs_variables(3)}
    script = jobs_prelude(tmp_path / "a folder") + call
    assert subprocess.check_output(["bash", "-ec", script], env=env, text=True) == f"{passed}\n"


def test_a_build_that_waits_for_its_share_says_so():
    slots, said = CompilerSlots(1), []
    slots.acquire()
    threading.Timer(0.1, slots.release).start()
    with announcing_waits(said.append) as notify:
        notify("compiling")
        with slots.share() as jobs:
            assert jobs == 1
    assert said == ["compiling", "waiting for other cells' compilers (--jobs 1)", "compiling"]


def test_a_cell_that_another_run_is_building_says_so(project, tmp_path):
    cache, said = Cache(tmp_path / "cache"), []
    suite = CommandSuite("mine", UserSuite(build="true"), Mock(), cache)
    with ExitStack() as other_run:
        other_run.enter_context(cache.making("suite-slot"))
        threading.Timer(0.1, other_run.close).start()
        with announcing_waits(said.append), suite._alone("slot"):
            assert said == ["waiting for another run that builds this cell", "preparing"]


def test_a_shell_has_the_suites_variables_and_keeps_its_build_folder(project, cli):
    project.configure([project.row(arch=["sm_90"], env={"MINE": "x"})], build="true")

    def shell(script):
        return cli("shell", "cuda-12.9", "--runtime=local", "--", "bash", "-euc", script, cwd=project.root)

    first = shell(
        "echo $WORKBENCH_VENDOR $WORKBENCH_VERSION $WORKBENCH_ARCH $MINE; touch $BUILD/kept $OUT/lost"
    )
    assert (first.returncode, first.stdout) == (0, "cuda 12.9 sm_90 x\n")
    assert shell("ls $BUILD; ls $OUT").stdout == "kept\n"
