"""A cell that used another tool than its name says never passes."""

import os
import subprocess
import threading
from pathlib import Path

import pytest

from workbench.build.builder import Builder
from workbench.build.tools_inside import confirm_axes
from workbench.build.tools_used import require_named_compilers, require_pinned_packages
from workbench.cache import Cache, ContentStore
from workbench.errors import Unavailable
from workbench.execution.options import Options
from workbench.execution.stages import Stages
from workbench.matrix.cells import expand
from workbench.matrix.config import load_config
from workbench.matrix.lock import Package, Resolution
from workbench.matrix.model import Cell, Toolchain
from workbench.runtimes.interface import Pin
from workbench.runtimes.local import LocalEnvironment
from workbench.runtimes.plan import InstallPlan

GCC = subprocess.run(["g++", "-dumpfullversion"], capture_output=True, text=True, check=True).stdout.strip()
MAJOR = GCC.partition(".")[0]
GLIBC = os.confstr("CS_GNU_LIBC_VERSION").split()[1]
CMAKE = Pin("cmake", "3.24", is_wheel=False)


@pytest.fixture
def inside(tmp_path):
    """Asks this host, whose real g++ stands behind an `nvcc` that only hands its arguments on."""

    def ask(pins=(), scripts=(), env=(), glibc=GLIBC, **axes):
        programs = {"nvcc": '[ "$1" = --version ] && echo V13.5.79 || exec ${NVCC_CCBIN:-g++} "$@"'}
        programs["other"] = 'exec g++ -U__GNUC__ -D__GNUC__=99 "$@" 2>/dev/null'
        (tmp_path / "bin").mkdir(exist_ok=True)
        for name, text in (programs | dict(scripts)).items():
            (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{text}\n")
            (tmp_path / "bin" / name).chmod(0o755)
        variables = {"PATH": f"{tmp_path}/bin:/usr/bin:/bin", "CC": "gcc", "CXX": "g++", "CUDACXX": "nvcc"}
        environment = LocalEnvironment(None, variables, "", {"gcc": MAJOR, "glibc": glibc})
        cell = Cell(Toolchain("cuda", "13.5", **axes), env=dict(env))
        store = ContentStore(Cache(tmp_path / "cache"))
        builder = Builder(cell, environment, store, threading.Semaphore(), tmp_path / "log")
        return confirm_axes(cell.toolchain, builder, pins)

    return ask


def this_os():
    script = '. /etc/os-release; printf %s "$ID-$VERSION_ID"'
    return subprocess.run(["sh", "-c", script], capture_output=True, text=True, check=True).stdout


def test_a_cell_that_is_what_it_says_gives_its_versions(inside):
    scripts = {"cmake": "echo cmake version 3.24.3"}
    found = inside([CMAKE], scripts, gcc=MAJOR, os=this_os(), device_compiler="nvcc")
    assert found == {"gcc": GCC, "glibc": GLIBC}


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"clang": "19"}, f"CC leads to gcc {GCC}, not clang 19"),
        ({"gcc": MAJOR, "env": {"CXX": "other"}}, "CXX leads to gcc 99"),
        ({"gcc": MAJOR, "env": {"NVCC_CCBIN": "other"}}, "nvcc leads to gcc 99"),
        ({"gcc": MAJOR, "env": {"CXX": "false"}}, "CXX does not work"),
        ({"os": "debian-99"}, "not debian-99"),
        ({"os": this_os(), "glibc": "2.1"}, f"against glibc {GLIBC}"),
        ({"device_compiler": "clang", "scripts": {"clang++": "echo clang version 23.1.3"}}, "CUDACXX"),
        ({"pins": [CMAKE], "scripts": {"cmake": "echo cmake version 3.240.1"}}, "3.240.1, not 3.24"),
        ({"pins": [Pin("numpy", "2.1", is_wheel=True)], "scripts": {"python": "echo 2.2.0"}}, "2.2.0"),
    ],
)
def test_another_tool_is_found_before_the_build(inside, keys, words):
    with pytest.raises(Unavailable, match=words):
        inside(**keys)


def test_a_lock_with_another_version_is_refused():
    plan = InstallPlan(name="a", key="a", pins=(Pin("numpy", "1.26", is_wheel=False),))
    conda, pip = (Package("numpy", version, "0" * 64) for version in ("1.26.4", "2.2.0"))
    plan.require_true_name(Resolution((), conda=(conda,)), "")
    with pytest.raises(Unavailable, match="pip:numpy"):
        plan.require_true_name(Resolution((), conda=(conda,), pip=(pip,)), "")


# The marks that nvcc 12.9, Clang 19 and gcc 14 leave. test_real_compilers.py holds the rules against those.
BY_GCC, BY_CLANG = '.ident "GCC: (conda-forge gcc 14.4.0-7) 14.4.0"', '.ident "clang version 19.1.7"'
KERNELS = '.section .nvFatBinSegment,"aw"\n.long 0'
NVCC = f'.file "tmpxft_0-6_k.cudafe1.cpp"\n{KERNELS}\n.section __nv_module_id,"a"\n.long 0'
CLANG = f'.file "k.cu"\n__cuda_module_ctor:\n{KERNELS}'


@pytest.mark.parametrize(
    ("axes", "marks", "form", "words"),
    [
        ({"clang": "19"}, [NVCC, BY_CLANG], "-c", None),
        ({"clang": "19"}, [NVCC, BY_GCC], "-c", "gcc 14.4.0 compiled a, not clang 19.1.7"),
        ({"clang": "19"}, ['.file "a.F90"', BY_GCC], "-c", None),
        ({"clang": "19"}, [BY_GCC, BY_CLANG], "-shared", None),
        ({"clang": "19"}, [BY_GCC], "-shared", "left no mark"),
        ({"gcc": "14"}, [BY_GCC.replace("14.4", "13.4")], "-c", "gcc 13.4.0 compiled"),
        ({"device_compiler": "clang", "gcc": "14"}, [CLANG, BY_CLANG], "-c", None),
        ({"device_compiler": "clang"}, [NVCC, BY_CLANG], "-c", "nvcc compiled a"),
        ({"device_compiler": "clang"}, [NVCC, BY_CLANG], "-shared", "nothing shows"),
        ({"device_compiler": "clang"}, [NVCC, BY_CLANG], "-shared -s", "nothing shows"),
        ({"device_compiler": "clang"}, [CLANG, BY_CLANG], "-shared -s", None),
        ({"device_compiler": "nvcc"}, [CLANG, BY_CLANG], "-c", "clang compiled a"),
        ({"device_compiler": "nvcc"}, [NVCC, BY_GCC], "-shared -s", None),
    ],
)
def test_another_compiler_is_found_by_its_marks(tmp_path, axes, marks, form, words):
    command = ["gcc", *form.split(), "-nostdlib", "-x", "assembler", "-", "-o", tmp_path / "a"]
    subprocess.run(command, input="\n".join([*marks, ""]), text=True, check=True, capture_output=True)
    arguments = (
        Toolchain("cuda", "13.5", **axes),
        {"gcc": "14.4.0", "clang": "19.1.7"},
        [tmp_path / "a"],
        False,
    )
    if words is None:
        assert require_named_compilers(*arguments) is None
        return
    with pytest.raises(Unavailable, match=words):
        require_named_compilers(*arguments)


@pytest.mark.parametrize("axes", [{"device_compiler": "clang"}, {"clang": "19"}, {"os": "debian-13"}])
def test_kernels_that_show_no_compiler_are_no_evidence(axes):
    toolchain, versions = Toolchain("cuda", "13.5", **axes), {"gcc": "14.4.0", "clang": "19.1.7"}
    require_named_compilers(toolchain, versions, [], has_kernels=False)
    with pytest.raises(Unavailable, match="only in archives"):
        require_named_compilers(toolchain, versions, [], has_kernels=True)


def test_another_cmake_or_wheel_is_found_after_the_build(tmp_path):
    cache = tmp_path / "CMakeCache.txt"
    parts = zip(("MAJOR", "MINOR", "PATCH"), (3, 25, 1), strict=True)
    cache.write_text("".join(f"CMAKE_CACHE_{part}_VERSION:INTERNAL={number}\n" for part, number in parts))
    (tmp_path / "python/site-packages/NumPy-2.2.0.dist-info").mkdir(parents=True)
    require_pinned_packages([Pin("cmake", "3.25", False), Pin("numpy", "2.2", True)], [cache], tmp_path)
    for pin in (CMAKE, Pin("numpy", "2.1", True)):
        with pytest.raises(Unavailable, match=f"not {pin.version}"):
            require_pinned_packages([pin], [cache], tmp_path)


@pytest.mark.parametrize("check", ["confirm_axes", "require_named_compilers", "require_pinned_packages"])
def test_every_build_goes_through_each_check(project, monkeypatch, check):
    def refuse(*_):
        raise Unavailable(check)

    monkeypatch.setattr(f"workbench.execution.stages.{check}", refuse)
    project.configure(build="true", test="true")
    done = project.workbench("run")
    assert (done.code, done.cell["cause"]) == (3, check)


def test_a_rows_packages_reach_its_own_cells_alone(project):
    rows = [project.row(name="more", packages=["git"], versions={"cmake": ["4.1"]}), project.row()]
    project.configure(rows, build="true")
    config = load_config(Path("workbench.toml"))
    stages = Stages(config, Options())
    assert [stages.needs(cell).packages for cell in expand(config)] == [("git", "cmake 4.1.*"), ()]
