import os
import shlex

import pytest

from workbench.errors import Unavailable
from workbench.runtimes.interface import Needs


@pytest.fixture
def toolkit(tmp_path):
    (tmp_path / "toolkit/bin").mkdir(parents=True)
    (tmp_path / "toolkit/lib").mkdir()
    (tmp_path / "toolkit/bin/hipcc").write_text("#!/bin/sh\necho mine\n")
    (tmp_path / "toolkit/bin/hipcc").chmod(0o755)
    return tmp_path / "toolkit"


def test_system_is_found_through_its_variable_and_changes_with_its_libraries(project, toolkit, monkeypatch):
    monkeypatch.setenv("ROCM_PATH", str(toolkit))
    monkeypatch.setenv("PATH", str(toolkit.parent))
    before = project.prepare("rocm-system")
    assert project.prepare("rocm-system").fingerprint == before.fingerprint
    assert before.variables["PATH"].endswith(f"{toolkit}/bin")
    (toolkit / "lib/libhipsparse.so").write_text("new")
    assert project.prepare("rocm-system").fingerprint != before.fingerprint
    assert not project.lock.exists()


def test_activate_passes_on_what_it_sets_and_no_token(project, toolkit, monkeypatch):
    monkeypatch.setenv("CI_TOKEN", "s3cret")
    activate = f"echo loading; export PATH={shlex.quote(f'{toolkit}/bin')}:$PATH SITE='two\nlines'"
    environment = project.prepare("rocm-6.3", activate=activate)
    assert project.sh(environment, 'hipcc; echo "$SITE$CI_TOKEN"').split() == ["mine", "two", "lines"]
    assert environment.versions == {"hip": "6.3"}


@pytest.mark.parametrize(
    ("activate", "message"),
    [("echo no such module >&2; false", "no such module"), ("exit 0", "failed"), ("true", "not on PATH")],
)
def test_an_activation_that_gives_no_compiler_does_not_fall_back(
    project, toolkit, monkeypatch, activate, message
):
    monkeypatch.setenv("ROCM_PATH", str(toolkit))
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    with pytest.raises(Unavailable, match=message):
        project.prepare("oneapi-2025.3", activate=activate)


def test_a_suites_packages_go_on_top_of_the_hosts_toolkit(project, toolkit, mirror, monkeypatch):
    monkeypatch.setenv("PATH", f"{toolkit}/bin:{os.environ['PATH']}")
    environment = project.prepare("rocm-system", needs=Needs(packages=("extra",)))
    assert project.sh(environment, "hipcc; extra").split() == ["mine", "extra"]


@pytest.fixture
def activate(project, toolkit):
    """Prepares a toolchain whose `activate` reads a script with these lines."""

    def prepare(lines=""):
        (toolkit.parent / "site.sh").write_text(f"export PATH={toolkit}/bin:$PATH\n{lines}")
        return project.prepare("rocm-6.3", activate=f"source {toolkit.parent}/site.sh")

    return prepare


def test_all_that_activate_sets_is_in_the_fingerprint_but_for_bookkeeping(activate):
    volatile = "export XDG_SESSION_ID=$$ _ModuleTable001_=$$ SSH_AGENT_PID=$$ TMPDIR=/tmp/$$"
    first = activate(f"{volatile} CXXFLAGS=-O2").fingerprint
    assert activate(f"{volatile} CXXFLAGS=-O2").fingerprint == first
    assert activate(f"{volatile} CXXFLAGS=-Ofast").fingerprint != first


def test_activate_sets_a_variable_even_if_the_caller_has_the_same(project, activate, monkeypatch):
    monkeypatch.setenv("CXXFLAGS", "-O2 -g")
    monkeypatch.setenv("CI_TOKEN", "s3cret")
    environment = activate("export NOTE='needs CI_TOKEN set' CXXFLAGS='-O2 -g'")
    assert project.sh(environment, 'echo "$CXXFLAGS$CI_TOKEN"') == "-O2 -g"


@pytest.mark.parametrize(
    "file",
    [
        "toolkit/lib/librocblas.so.4",
        "toolkit/include/hip/hip_runtime.h",
        "toolkit/llvm/bin/clang",
        "gcc/bin/gcc",
        "gcc/libexec/gcc/14/cc1plus",
        "gcc/bin/host-compiler",
        "extra/lib/libcudnn.so.9",
        "extra/include/cudnn.h",
    ],
)
def test_the_fingerprint_follows_the_hosts_compilers_and_libraries(activate, tmp_path, file):
    for name in (file, "gcc/bin/gcc"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("old")
        (tmp_path / name).chmod(0o755)
    lines = f"cd {tmp_path}; export PATH=$PWD/gcc/bin:$PATH CUDAHOSTCXX=host-compiler\n"
    lines += "export LD_LIBRARY_PATH=$PWD/extra/lib CPATH=$PWD/extra/include"
    before = activate(lines).fingerprint
    assert activate(lines).fingerprint == before
    (tmp_path / file).write_text("new")
    assert activate(lines).fingerprint != before


def test_the_fingerprint_follows_the_compiler_behind_a_script(activate, toolkit, tmp_path):
    (toolkit / "bin/hipcc").write_text(f"#!/bin/sh\ncat {tmp_path}/version\n")
    (tmp_path / "version").write_text("6.3.1")
    before = activate().fingerprint
    (tmp_path / "version").write_text("6.3.2")
    assert activate().fingerprint != before


def test_activate_cannot_give_cells_a_shared_home(project, activate, tmp_path):
    environment = activate(f"export HOME={tmp_path} TMPDIR={tmp_path} XDG_CACHE_HOME={tmp_path}")
    said = project.sh(environment, "echo $HOME $TMPDIR $XDG_CACHE_HOME").split()
    assert len(said) == 2 and str(tmp_path) not in said
