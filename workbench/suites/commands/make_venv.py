"""Make a virtual environment for one build, so that `pip install .` stays out of the shared toolchain.

This file is not imported: the cell's own Python runs it, and that one may be as old as 3.6.
"""

import csv
import re
import shlex
import shutil
import site
import sys
import sysconfig
import venv
from pathlib import Path
from urllib.parse import unquote


def is_python_script(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            first, _, rest = file.read(512).partition(b"\n")
    except OSError:
        return False
    # The second form is what pip writes when the interpreter's path is too long for a first line.
    return first.startswith(b"#!") and (b"python" in first or rest.startswith(b"'''exec'"))


def names_the_project(path: Path, project: str) -> bool:
    text = unquote(path.read_text(errors="replace")) if path.is_file() else ""
    return bool(re.search(re.escape(project) + r"""(?:[/"'\s]|$)""", text))


def own_install(packages: Path, project: str, name: str) -> "set[str]":
    """The entries of `packages` that are the project itself, as its developer installed it for daily work."""
    entries = set()
    for info in packages.glob("*.dist-info"):
        is_named = re.sub(r"[-_.]+", "_", info.name.partition("-")[0]).lower() == name
        if (is_named or names_the_project(info / "direct_url.json", project)) and (info / "RECORD").is_file():
            rows = csv.reader((info / "RECORD").read_text().splitlines())
            entries |= {row[0].partition("/")[0] for row in rows if row}
    for link in (*packages.glob("*.pth"), *packages.glob("*.egg-link")):
        if names_the_project(link, project):
            entries.add(link.name)
    return entries


def without(packages: Path, hidden: "set[str]", links: Path) -> Path:
    """A folder like `packages` that lacks these entries."""
    if not hidden:
        return packages
    links.mkdir()
    for entry in packages.iterdir():
        if entry.name not in hidden:
            (links / entry.name).symlink_to(entry)
    return links


def main(folder: Path, project: str, name: str) -> None:
    """`project` is the original of the copy that is built, and `name` that of its Python distribution."""
    venv.create(folder, symlinks=True)
    # By a .pth file and not `--system-site-packages`, which skips a parent that is itself a virtual one.
    # The project's own install would be tested in place of this build, or make pip skip it as already there.
    lines = []
    for number, packages in enumerate(filter(Path.is_dir, map(Path, site.getsitepackages()))):
        shared = without(packages, own_install(packages, project, name), folder / f"toolchain-{number}")
        lines.append(f"import site; site.addsitedir({str(shared)!r})\n")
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
    main(Path(sys.argv[1]), sys.argv[2], sys.argv[3])
