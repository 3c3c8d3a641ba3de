import os
import shutil
import subprocess
import sys
from pathlib import Path

from workbench.binaries.inventory import read_inventory
from workbench.gate.kernels import compare_kernels

CHECKOUT = Path(__file__).parents[2]
SOURCES = Path(__file__).with_name("sources")
COMPILED = Path(__file__).with_name("compiled")
SAMPLE_KERNELS = {
    *("scale", "weigh", "look_up", "call", "call_pointer", "precise", "stage", "scratch"),
    *("(anonymous namespace)::hidden", "void cub::fill<float>"),
}


def compile_in(folder, toolchain, script):
    """Runs a script with a real toolchain beside a copy of the sources, and gives all that it printed."""
    shutil.copytree(SOURCES, folder, dirs_exist_ok=True)
    shutil.copy(CHECKOUT / "workbench.lock", folder)
    runtime = "docker" if toolchain.startswith("rocm") else "local"
    shell = [sys.executable, "-m", "workbench", "shell", toolchain, "--runtime", runtime]
    done = subprocess.run(
        [*shell, "--", "bash", "-ec", script],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": str(CHECKOUT)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


def inventory_of(path, strict=True):
    return read_inventory(list(path.rglob("*")) if path.is_dir() else [path], path, strict)


def without_parameters(name):
    return name[: name.index("(", 1)] if name.endswith(")") else name


def changes_between(old, new):
    """By name; for files with one architecture."""
    changes = compare_kernels(inventory_of(old), inventory_of(new))
    return {without_parameters(change.name): change.change for change in changes}
