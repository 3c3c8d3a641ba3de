"""The config that `workbench init` writes."""

import json
import re
from pathlib import Path

from workbench.errors import UsageError
from workbench.matrix.config import Config
from workbench.matrix.defaults import default_rows, project_row
from workbench.matrix.schema import ConfigFile, Row
from workbench.vendors import VENDORS
from workbench.vendors.records import Vendor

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
_CMAKE_SUITE = """\
[suite.project]
packages = ["cmake", "ninja"]  # from conda-forge; a failed build names any that it lacks
build = "cmake -S . -B $BUILD -G Ninja -DCMAKE_BUILD_TYPE=Release && cmake --build $BUILD"
test = "ctest --test-dir $BUILD --output-junit $OUT/junit.xml"
"""


def write_starter(path: Path) -> None:
    catalog = Config(ConfigFile(), None, path.parent).catalog
    if vendor := _vendor_in_cmake(path.parent / "CMakeLists.txt"):
        matrix = _row(project_row(catalog, vendor), 'suite = ["project"]\n') + _CMAKE_SUITE
    else:
        matrix = "".join(map(_row, default_rows(catalog))) + _OWN_SUITE
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(_SUPPORT + matrix)
    except FileExistsError as error:
        raise UsageError(f"{path} already exists. Edit it, or name another file with --config.") from error
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}. Name a writable place with --config.") from error


def _vendor_in_cmake(lists: Path) -> Vendor | None:
    """The first whose language the file names. It is only a start, which the user edits."""
    words = re.findall(r"[A-Z]+", lists.read_text(errors="replace")) if lists.is_file() else []
    return next((vendor for vendor, record in VENDORS.items() if record.language in words), None)


def _row(row: Row, suites: str = "") -> str:
    releases = "".join(
        f"{vendor} = {json.dumps(getattr(row, vendor))}\n" for vendor in VENDORS if getattr(row, vendor)
    )
    device = f'device = "{row.device}"  # "gpu", "cpu", or "none" to compile only\n'
    return f"[[matrix]]\n{releases}{suites}{device}\n"
