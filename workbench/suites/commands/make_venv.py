"""Make a virtual environment for one build, so that `pip install .` stays out of the shared toolchain.

This file is not imported: the cell's own Python runs it, and that one may be as old as 3.6.
"""

import shlex
import shutil
import site
import sys
import sysconfig
import venv
from pathlib import Path


def is_python_script(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            first, _, rest = file.read(512).partition(b"\n")
    except OSError:
        return False
    # The second form is what pip writes when the interpreter's path is too long for a first line.
    return first.startswith(b"#!") and (b"python" in first or rest.startswith(b"'''exec'"))


def main(folder: Path) -> None:
    venv.create(folder, symlinks=True)
    # By a .pth file and not `--system-site-packages`, which skips a parent that is itself a virtual one.
    lines = [f"import site; site.addsitedir({shared!r})\n" for shared in site.getsitepackages()]
    next(folder.glob("lib/*/site-packages")).joinpath("toolchain.pth").write_text("".join(lines))
    # `pip`, `pytest` and the like name the shared interpreter in their first line.
    python = shlex.quote(str(folder / "bin" / "python"))
    for scripts in {Path(sysconfig.get_path("scripts")), Path(sys.executable).parent}:
        for script in filter(is_python_script, scripts.glob("*")):
            if shutil.which(script.name) == str(script):
                ours = folder / "bin" / script.name
                ours.write_text(f'#!/bin/sh\nexec {python} {shlex.quote(str(script))} "$@"\n')
                ours.chmod(0o755)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
