import os
import time
from pathlib import Path

import pytest

from tests.user_suites.project import GREEN
from workbench.files import project_files
from workbench.snapshot import Snapshot
from workbench.suites.commands.workspace import Workspace, tidy

TOKEN = "s3cret-t0ken-4f9a"


def listed(project):
    return project_files(project.root, project.root / "cache")


@pytest.mark.parametrize("versioned", [True, False])
def test_ignored_files_and_our_own_stay_out(project, versioned):
    for name in (
        "a.cu",
        ".env",
        "cache/x",
        "shards/s/run.json",
        "shards/s/cells/c/test.log",
        "data/run.json",
    ):
        project.write(name, "")
    project.write(".gitignore", ".env\n")
    if versioned:
        project.git("init")
    assert listed(project) == [".gitignore", "a.cu", "data/run.json"]


def test_submodules_and_tracked_files_come_along_and_deleted_ones_do_not(project):
    for name in ("kept.o", "gone.cu", "third/lib.cu", "third/lib.o"):
        project.write(name, "")
    for folder in (".", "third"):
        project.write(f"{folder}/.gitignore", "*.o\n")
        project.git("init", within=folder)
    project.git("add", "--force", "kept.o", "gone.cu")
    (project.root / "gone.cu").unlink()
    assert listed(project) == [".gitignore", "kept.o", "third/.gitignore", "third/lib.cu"]


def test_old_and_orphaned_workspaces_go_unless_they_are_in_use(tmp_path):
    def built(name, project=tmp_path):
        time.sleep(0.02)  # File times advance in steps.
        workspace = Workspace(tmp_path / name)
        workspace.ensure(lambda: True)
        tidy(workspace, project)
        return workspace

    (tmp_path / "brief").mkdir()
    built("other/x", tmp_path / "brief")
    (tmp_path / "brief").rmdir()
    with built("cell/a").in_use():
        for name in "bcd":
            built(f"cell/{name}")
    assert sorted(path.name for path in tmp_path.glob("*/*") if path.is_dir()) == ["a", "c", "d"]


@pytest.mark.toolchain
def test_a_build_is_reused_until_an_input_changes(project, tmp_path):
    builds = tmp_path / "builds"
    # A build script that would keep any product that it finds.
    suite = {
        "build": f"echo -n . >> {builds}; cp -n value $BUILD",
        "test": f"grep -x 1 $BUILD/value; {GREEN}",
    }
    project.write("value", "1")
    project.configure(**suite)
    assert [project.run().status, project.run().status, builds.read_text()] == ["pass", "pass", "."]

    stamp = (project.root / "value").stat()
    project.write("value", "2")
    os.utime(project.root / "value", ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert [project.run().status, builds.read_text()] == ["error", ".."]

    (project.root / "value").unlink()
    assert "`build` exited" in project.run().cause


@pytest.mark.toolchain
def test_sources_that_change_during_a_run_give_no_verdict(project, monkeypatch):
    copy_to = Snapshot.copy_to
    project.write("value", "1")
    project.configure(test=GREEN)
    with monkeypatch.context() as patch:
        patch.setattr(Snapshot, "copy_to", lambda *args: (project.write("value", "2"), copy_to(*args))[1])
        cell = project.run()
    assert (cell.status, "value changed after the run began" in cell.cause) == ("missing", True)
    project.write("value", "1")
    project.configure(test=f"grep -x 1 value; {GREEN}")
    assert project.run().status == "pass"


@pytest.mark.toolchain
@pytest.mark.parametrize("damage", ["touch marker $BUILD/marker", "echo 2 > $BUILD/value", "rm value"])
def test_what_a_test_does_to_its_copy_reaches_neither_the_project_nor_the_next_run(project, damage):
    project.write("value", "1")
    pristine = "test ! -e marker; test ! -e $BUILD/marker; grep -x 1 value; grep -x 1 $BUILD/value"
    project.configure(build="cp value $BUILD", test=f"{pristine}; {damage}; {GREEN}")
    assert [project.run().status, project.run().status] == ["pass", "pass"]
    assert not (project.root / "marker").exists()


@pytest.mark.toolchain
@pytest.mark.parametrize("runtime", ["local", pytest.param("docker", marks=pytest.mark.docker)])
def test_commands_see_their_variables_and_no_secret(project, monkeypatch, runtime):
    monkeypatch.setenv("DEPLOY_TOKEN", TOKEN)
    project.git("init")
    project.write(".gitignore", ".env\n")
    project.write(".env", TOKEN)
    tell_all = "env; ls -A; cat .env .git/config || true"
    project.configure(
        [{"env": {"SHARED": "OFF"}, "arch": ["sm_90"]}], build=tell_all, test=f"{tell_all}; {GREEN}"
    )
    cell = project.run(runtime)
    assert (cell.status, cell.runtime) == ("pass", runtime)
    files = {path.name: path.read_text() for path in Path(cell.folder).rglob("*") if path.is_file()}
    assert not [name for name, text in files.items() if TOKEN in text or "[core]" in text]
    wanted = {"SHARED=OFF", "WORKBENCH_VENDOR=cuda", "WORKBENCH_VERSION=12.9", "WORKBENCH_ARCH=sm_90"}
    assert wanted <= set(files["build.log"].splitlines()) & set(files["test.log"].splitlines())


@pytest.mark.docker
def test_only_the_build_may_have_a_network(project):
    # Counts the interfaces besides loopback.
    interfaces = "$(tail -n +3 /proc/net/dev | grep -vc lo: || true)"
    project.configure(
        network="build", build=f"test {interfaces} -gt 0", test=f"test {interfaces} = 0; {GREEN}"
    )
    assert project.run("docker").status == "pass"
    project.configure(build=f"test {interfaces} = 0", test=GREEN)
    assert project.run("docker").status == "pass"


@pytest.mark.exhaustive
@pytest.mark.toolchain
@pytest.mark.parametrize("vendor", ["cuda", "oneapi"])
def test_the_compiler_cache_spares_unchanged_files_and_misses_no_edit(project, vendor):
    """Each edit is seen by only one of the compiler's two passes."""
    cuda = vendor == "cuda"
    source, device_pass = ("a.cu", "__CUDA_ARCH__") if cuda else ("a.cpp", "__SYCL_DEVICE_ONLY__")
    setup = (
        "project(p CXX CUDA)"
        if cuda
        else "set(CMAKE_CXX_COMPILER icpx)\nproject(p CXX)\nadd_compile_options(-fsycl)"
    )
    project.write(
        "CMakeLists.txt", f"cmake_minimum_required(VERSION 3.24)\n{setup}\nadd_library(p {source} b.cpp)"
    )
    project.write("b.cpp", "int b;")
    project.write(source, f'#ifdef {device_pass}\n#include "device.h"\n#else\n#include "host.h"\n#endif\n')
    project.configure(
        [{"cuda": [], vendor: ["12.9" if cuda else "2025.3"], "device": "none"}],
        packages=["cmake", "ninja", "benchmark"],
        build="cmake -B $BUILD -G Ninja; CCACHE_STATSLOG=$OUT/s ninja -C $BUILD; cat $OUT/s",
    )

    def build(device="", host="", note=""):
        for name, text in {"device.h": device, "host.h": host, "README.md": note}.items():
            project.write(name, text)
        cell = project.run()
        return cell.status, next(Path(cell.folder).rglob("build.log")).read_text().count("cache_hit")

    assert build()[0] == "built"
    assert build(note="edited") == ("built", 2)
    assert build(device="not C++")[0] == "error"
    assert build(host="not C++")[0] == "error"
