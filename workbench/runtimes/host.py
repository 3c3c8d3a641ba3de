"""Toolchains that the host provides: `system`, and what an `activate` command loads."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from workbench.cache import Cache
from workbench.errors import Unavailable
from workbench.hashing import digest
from workbench.matrix.model import Toolchain
from workbench.runtimes.activation import activated_variables
from workbench.runtimes.host_fingerprint import host_fingerprint
from workbench.runtimes.interface import Needs
from workbench.runtimes.redaction import redact
from workbench.runtimes.variables import PRIVATE_FOLDERS, host_variables, with_additions


def host_toolchain(toolchain: Toolchain, needs: Needs, cache: Cache) -> tuple[dict[str, str], str]:
    """Its variables, and a digest that changes when it does."""
    name, home, usual = (
        toolchain.release_compiler.program,
        toolchain.record.home_variables[0],
        toolchain.record.usual_home,
    )
    if toolchain.activate:
        variables = activated_variables(toolchain.activate)
        # Falling back to the usual place would test a toolkit that nobody asked for.
        search = variables["PATH"]
        where = f"after `{redact(toolchain.activate)}`"
    else:
        variables = host_variables(os.environ)
        search = f"{variables['PATH']}:{variables.get(home, usual)}/bin"
        where = f"nor under ${home} or {usual}"
    for private in PRIVATE_FOLDERS:
        variables.pop(private, None)

    compiler = shutil.which(name, path=search)
    if compiler:
        variables = _with_toolkit(variables, Path(compiler), home)
    elif not needs.cupy:
        raise Unavailable(f"{toolchain.name}: {name} is not on PATH, {where}. Install it, or name a release.")
    packages = []
    if needs.cupy:
        folder, cupy = _python_with_cupy(variables, cache)
        variables = with_additions(variables, {"PATH": str(folder)})
        packages.append(cupy)
    return variables, digest(toolchain.activate, host_fingerprint(variables, compiler, packages))


def _with_toolkit(variables: Mapping[str, str], compiler: Path, home: str) -> dict[str, str]:
    """Make the compiler, and the libraries beside it, found with no flags."""
    root = compiler.resolve().parent.parent
    result = {home: str(root), **variables}
    if not shutil.which(compiler.name, path=result["PATH"]):
        result["PATH"] += f":{compiler.parent}"
    libraries = [str(folder) for folder in (root / "lib64", root / "lib") if folder.is_dir()]
    if libraries and root != Path("/usr"):
        result = with_additions(result, {"LD_LIBRARY_PATH": ":".join(libraries)})
    return result


def _python_with_cupy(variables: Mapping[str, str], cache: Cache) -> tuple[Path, Path]:
    """A folder whose `python` is the host's first one with CuPy, and that CuPy's folder."""
    locate = "import importlib.util as u; print(u.find_spec('cupy').origin)"
    candidates = [shutil.which(name, path=variables["PATH"]) for name in ("python", "python3")]
    for python in filter(None, [*candidates, sys.executable]):
        done = subprocess.run(
            [python, "-c", locate], env=variables, capture_output=True, text=True, check=False
        )
        if done.returncode == 0:
            return _python_wrappers(python, cache), Path(done.stdout.strip()).parent
    raise Unavailable("no Python on PATH has CuPy. Install the CuPy wheel for this host's toolkit.")


def _python_wrappers(python: str, cache: Cache) -> Path:
    """Scripts, since through a link Python would not find its virtual environment."""
    folder = cache.toolchains / f"python-{digest(python)}"
    with cache.making(folder.name):
        folder.mkdir(exist_ok=True)
        for wrapper in (folder / "python", folder / "python3"):
            if not os.access(wrapper, os.X_OK):
                wrapper.write_text(f'#!/bin/sh\nexec {shlex.quote(python)} "$@"\n')
                wrapper.chmod(0o755)
    return folder
