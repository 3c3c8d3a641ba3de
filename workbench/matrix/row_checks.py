"""Refuse the values of `vary` and `versions` that would name a cell for something it does not have."""

import re

from workbench.errors import UsageError
from workbench.matrix.model import Cell
from workbench.matrix.schema import PACKAGE_VERSION, Row
from workbench.vendors import VENDORS

_OUR_VARIABLES = (
    *("BUILD", "OUT", "WORKBENCH_VENDOR", "WORKBENCH_VERSION", "WORKBENCH_ARCH", "GTEST_FAIL_FAST"),
    *(name for record in VENDORS.values() for names in record.gpus.masks for name in names),
)
_WITH_A_KEY_OF_THEIR_OWN = {
    **{str(vendor): str(vendor) for vendor in VENDORS},
    **dict.fromkeys(("gcc", "gxx"), "gcc"),
    **dict.fromkeys(("clang", "clangxx"), "clang"),
    **dict.fromkeys(("cusparse", "libcusparse", "libcusparse-dev"), "cusparse"),
}


def check_row(row: Row) -> None:
    for key, table in (("vary", row.vary), ("versions", row.versions)):
        for name, values in table.items():
            if not values or len(set(values)) < len(values):
                raise UsageError(f"`{key}.{name}` needs one value or more, each of them once.")
    for variable in row.vary.keys() & row.env.keys():
        raise UsageError(f"{variable} is in both `env` and `vary`; take it out of one.")
    for key in row.versions:
        if f"pip:{key}" in row.versions:
            raise UsageError(f"`versions` has both {key} and pip:{key}; keep one.")


def check_cell(cell: Cell) -> None:
    for variable, value in cell.vary:
        if "\0" in value:
            raise UsageError(f"a value of {variable} holds a NUL, which no variable can. Remove it.")
        if variable in _OUR_VARIABLES:
            raise UsageError(f"workbench sets {variable} itself, so `vary` cannot. Use another variable.")
    for package, version in cell.versions:
        if not re.fullmatch(PACKAGE_VERSION, version):
            raise UsageError(f'`versions.{package}`: {version!r} is not a version like "3.24" or "3.24.3".')
        if key := _WITH_A_KEY_OF_THEIR_OWN.get(package):
            raise UsageError(f'{package} is a part of the toolchain. Write {key} = ["…"], not `versions`.')
    if cell.suite == "cupy" and cell.toolchain.has_clang:
        raise UsageError(
            f"CuPy compiles with NVRTC, so {cell.id} would not use Clang. Give `cupy` a row of its own."
        )
