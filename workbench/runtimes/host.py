"""Toolchains that the host provides: `system`, and what an `activate` command loads."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from workbench.cache import Cache
from workbench.catalog import Vendor
from workbench.errors import Unavailable
from workbench.hashing import digest
from workbench.matrix.model import Toolchain
from workbench.runtimes.interface import Needs
from workbench.runtimes.variables import SYSTEM_PATH, with_additions

TOOLKITS: dict[Vendor, tuple[str, str, str]] = {
    "cuda": ("nvcc", "CUDA_HOME", "/usr/local/cuda"),
    "rocm": ("hipcc", "ROCM_PATH", "/opt/rocm"),
    "oneapi": ("icpx", "CMPLR_ROOT", "/opt/intel/oneapi/compiler/latest"),
}
"""The compiler, the variable that names the toolkit's folder, and that folder's usual place."""
_KEPT = re.compile(
    r"PATH|(LD_)?LIBRARY_PATH|CPATH|C(PLUS)?_INCLUDE_PATH|(CMAKE_PREFIX|PKG_CONFIG)_PATH|CC|CXX"
    r"|CUDA_(HOME|PATH)|CUDAHOSTCXX|NVCC_(CCBIN|(PRE|AP)PEND_FLAGS)|(ROCM|HIP)_PATH|HIP_PLATFORM"
    r"|HSA_OVERRIDE_GFX_VERSION|(MKL|TBB)ROOT|(CMPLR|ONEAPI)_ROOT|OCL_ICD_(VENDORS|FILENAMES)"
)
_SHELL_STATE = re.compile(r"_|SHLVL|(OLD)?PWD|BASH_FUNC_.*")
_MARK = b"\0workbench\0"


def host_variables(variables: Mapping[str, str]) -> dict[str, str]:
    return {"PATH": SYSTEM_PATH} | {name: value for name, value in variables.items() if _KEPT.fullmatch(name)}


def host_toolchain(toolchain: Toolchain, needs: Needs, cache: Cache) -> tuple[dict[str, str], str]:
    """Its variables, and a digest that changes when it does."""
    variables = _activated(toolchain.activate) if toolchain.activate else host_variables(os.environ)
    name, home, usual = TOOLKITS[toolchain.vendor]
    # After `activate`, falling back to the usual place would test a toolkit that nobody asked for.
    search = variables["PATH"] + ("" if toolchain.activate else f":{variables.get(home, usual)}/bin")
    compiler = shutil.which(name, path=search)
    if not compiler and not needs.cupy:
        how = f"after `{toolchain.activate}`" if toolchain.activate else f"nor under ${home} or {usual}"
        raise Unavailable(f"{toolchain.name}: {name} is not on PATH, {how}. Install it, or name a release.")
    watched = [shutil.which(variables.get("CXX", "g++"), path=search), compiler]
    if compiler:
        root = Path(compiler).resolve().parent.parent
        variables.setdefault(home, str(root))
        if not shutil.which(name, path=variables["PATH"]):
            variables["PATH"] += f":{Path(compiler).parent}"
        libraries = [root / each for each in ("lib64", "lib") if root != Path("/usr")]
        found = ":".join(str(folder) for folder in libraries if folder.is_dir())
        variables = with_additions(variables, {"LD_LIBRARY_PATH": found} if found else {})
        for folder in (root, Path(variables.get("MKLROOT", root))):
            for pattern in ("include/*sparse*", "lib*/lib*sparse*", "lib/*-linux-gnu/lib*sparse*"):
                watched += sorted(map(str, folder.glob(pattern)))
    if needs.cupy:
        folder, package = _python_with_cupy(variables, cache)
        variables = with_additions(variables, {"PATH": str(folder)})
        watched.append(package)
    return variables, digest(
        host_variables(variables), toolchain.activate, [_stamp(each) for each in watched]
    )


def _activated(command: str) -> dict[str, str]:
    """What the command sets, in a login shell because that is where `module` is defined."""
    dump = r"printf '\0workbench\0'; env -0"
    script = f'command=$1; shift; {dump}; eval "$command" >&2 || exit; {dump}'
    try:
        done = subprocess.run(
            [
                "bash",
                "-lc",
                f"PATH={shlex.quote(os.environ.get('PATH', SYSTEM_PATH))}; {script}",
                "-",
                command,
            ],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=120,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Unavailable(f"activate = {command!r} did not finish in bash within 2 minutes.") from error
    dumps = done.stdout.split(_MARK)[1:]
    if done.returncode or len(dumps) != 2:
        said = done.stderr.decode(errors="replace").strip()[-500:]
        raise Unavailable(f"activate = {command!r} failed; make it work in `bash -l`. {said}")
    before, after = (dict(e.split("=", 1) for e in os.fsdecode(d).split("\0") if "=" in e) for d in dumps)
    changed = {k: v for k, v in after.items() if before.get(k) != v and not _SHELL_STATE.fullmatch(k)}
    return host_variables(after) | changed


def _python_with_cupy(variables: Mapping[str, str], cache: Cache) -> tuple[Path, str]:
    """A folder whose `python` is the host's first one with CuPy, and where that CuPy is."""
    locate = "import importlib.util as u; print(u.find_spec('cupy').origin)"
    candidates = [shutil.which(name, path=variables["PATH"]) for name in ("python", "python3")]
    for python in filter(None, [*candidates, sys.executable]):
        done = subprocess.run(
            [python, "-c", locate], env=variables, capture_output=True, text=True, check=False
        )
        if done.returncode == 0:
            folder = cache.toolchains / f"python-{digest(python)}"
            with cache.making(folder.name):
                folder.mkdir(parents=True, exist_ok=True)
                for wrapper in (folder / "python", folder / "python3"):
                    if not os.access(wrapper, os.X_OK):
                        wrapper.write_text(f'#!/bin/sh\nexec {shlex.quote(python)} "$@"\n')
                        wrapper.chmod(0o755)
            return folder, done.stdout.strip()
    raise Unavailable("no Python on PATH has CuPy. Install the CuPy wheel for this host's toolkit.")


def _stamp(path: str | None) -> tuple[str, int, int] | None:
    if not path or not Path(path).exists():
        return None
    status = Path(path).stat()
    return str(Path(path).resolve()), status.st_size, status.st_mtime_ns
