"""What the local runtime must arrange itself, since no container does."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.runtimes.helpers import alive, eventually
from workbench.runtimes import process

BARE = "project.runtimes().bare({})"
SLEEPER = "sh -c 'echo $$ > new; mv new pid; exec sleep 300'"
ESCAPES = {
    "another group": f"timeout 300 {SLEEPER} &",
    "another session": f"setsid {SLEEPER} &",
    "a daemon with no variables": f"(env -i setsid {SLEEPER} >/dev/null 2>&1 &) ;",
}
UNTIL_STARTED = "until [ -e pid ]; do sleep 0.01; done"


def escaped(project):
    eventually((project.root / "pid").exists)
    return int((project.root / "pid").read_text())


@pytest.mark.parametrize("escape", ESCAPES)
@pytest.mark.parametrize("ending", ["exit", "timeout"])
def test_every_descendant_ends_with_its_command(project, escape, ending):
    rest = UNTIL_STARTED if ending == "exit" else "sleep 300"
    running = eval(BARE).start(project.command(f"{ESCAPES[escape]} {rest}"), project.log)
    pid = escaped(project)
    assert process.finish(running, 60 if ending == "exit" else 0) == (0 if ending == "exit" else None)
    assert not alive(pid)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_descendants_and_private_folders_end_with_workbench(project, ending):
    script = f"echo $HOME > home; {ESCAPES['a daemon with no variables']} sleep 300"
    victim = project.spawn(f"project.sh({BARE}, {script!r})", stderr=subprocess.DEVNULL)
    pid = escaped(project)
    home = Path((project.root / "home").read_text().strip())
    assert home.is_dir()
    victim.send_signal(ending)
    victim.wait()
    eventually(lambda: not alive(pid) and not home.parent.exists(), 20)


def test_the_end_of_a_command_spares_all_other_processes(project):
    environment = eval(BARE)
    other = environment.start(
        project.command(f"{ESCAPES['a daemon with no variables']} sleep 300"), project.log
    )
    pid = escaped(project)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        project.sh(environment, "setsid sleep 300 &")
        assert alive(pid) and bystander.poll() is None and other.wait(0) is None
    other.close()


def test_a_descendant_that_lost_the_mark_ends_with_its_parent(project):
    (project.root / "inner.py").write_text(
        "import os, resource\n"
        "for limit in (10, resource.RLIMIT_RSS):\n"
        "    resource.setrlimit(limit, (resource.getrlimit(limit)[1],) * 2)\n"
        f"os.setsid(); os.system({'exec ' + SLEEPER!r})\n"
    )
    running = eval(BARE).start(project.command(f"{sys.executable} inner.py; true"), project.log)
    pid = escaped(project)
    running.close()
    assert not alive(pid)


def test_a_shell_leaves_no_process_and_no_home(project):
    script = f"echo $HOME > home; {ESCAPES['another session']} {UNTIL_STARTED}"
    assert eval(BARE).shell(project.command(script)) == 0
    assert not alive(escaped(project))
    assert not Path((project.root / "home").read_text().strip()).exists()


def test_each_command_has_a_new_home_and_a_short_tmpdir(project, monkeypatch):
    (long := project.root / ("long" * 20)).mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(long))
    environment = eval(BARE)
    script = "ls -A ~; ls -A $TMPDIR; mkdir -p ~/a/b $TMPDIR/c; chmod 0 ~/a; echo $HOME $TMPDIR"
    folders = project.sh(environment, script).split() + project.sh(environment, script).split()
    assert len(folders) == len(set(folders)) == 4
    assert all(len(folder) < 30 and not Path(folder).exists() for folder in folders)


def test_a_command_may_name_its_own_home_and_tmpdir(project):
    mine = {"HOME": str(project.root), "TMPDIR": str(project.root)}
    project.sh(eval(BARE), 'touch ~/a "$TMPDIR/b"', env=mine)
    assert (project.root / "a").exists() and (project.root / "b").exists()


def test_of_the_callers_libraries_only_the_drivers_are_exposed(project, mirror, tmp_path, monkeypatch):
    drivers = ["libcuda.so.1", "libdxcore.so", "libnvidia-ptxjitcompiler.so.1", "libze_intel_gpu.so.1"]
    for folder in ("stubs", "lib32", "host", "bin"):
        (tmp_path / folder).mkdir()
    for name in (*drivers, "libcusparse.so.12", "libcudart.so.12", "libnvidia-ml.so.1"):
        (tmp_path / "host" / name).write_text("real")
    (tmp_path / "stubs/libcuda.so.1").write_text("stub")
    (tmp_path / "lib32/libcuda.so.1").write_bytes(b"\x7fELF\x01")
    (tmp_path / "bin/ldconfig").write_text("#!/bin/sh\necho ' libnvidia-ml.so.1 (libc6,x86-64) => /lib/ml'")
    (tmp_path / "bin/ldconfig").chmod(0o755)
    before = project.prepare().fingerprint
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    monkeypatch.setenv("LD_LIBRARY_PATH", f"/absent:{tmp_path}/stubs:{tmp_path}/lib32:{tmp_path}/host")

    environment = project.prepare()
    toolkit, links = map(Path, project.sh(environment, "echo $LD_LIBRARY_PATH").split(":"))
    assert toolkit.name == "lib" and environment.fingerprint == before
    assert {path.name: path.read_text() for path in links.iterdir()} == dict.fromkeys(drivers, "real")
