"""The config that `workbench init` writes."""

import json
from pathlib import Path

from workbench.errors import UsageError
from workbench.matrix.config import Config
from workbench.matrix.defaults import default_rows
from workbench.matrix.schema import ConfigFile, Row
from workbench.vendors import VENDORS

_SUPPORT = """\
# What your project promises. `workbench branches` calls code dead on the word of these lines, so
# they have no default: a platform that you leave out is unknown, and its branches are kept.
[support]
# cuda = ">=11.8"      # a range, or "none"
# rocm = ">=5.7"
# oneapi = ">=2024.2"
# cpu = "none"         # "any" if it also builds with no GPU toolkit

# A row is the product of its lists, and rows add up.
"""
_OWN_SUITE = """\
# Your own project as a suite. Add `suite = ["sparse", "mylib"]` to a row to run it.
# [suite.mylib]
# packages = ["cmake", "ninja"]
# build = "cmake -S . -B $BUILD -G Ninja && cmake --build $BUILD"
# test = "ctest --test-dir $BUILD --output-junit $OUT/junit.xml"
"""


def write_starter(path: Path) -> None:
    rows = default_rows(Config(ConfigFile(), None, path.parent).catalog)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(_SUPPORT + "".join(map(_row, rows)) + _OWN_SUITE)
    except FileExistsError as error:
        raise UsageError(f"{path} already exists. Edit it, or name another file with --config.") from error
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}. Name a writable place with --config.") from error


def _row(row: Row) -> str:
    releases = "".join(
        f"{vendor} = {json.dumps(getattr(row, vendor))}\n" for vendor in VENDORS if getattr(row, vendor)
    )
    return f'[[matrix]]\n{releases}device = "{row.device}"  # "gpu", "cpu", or "none" to compile only\n\n'
