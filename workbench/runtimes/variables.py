"""The variables that a command sees. The caller's own, with their tokens, are not among them."""

import re
from collections.abc import Mapping

from workbench.vendors import VENDORS

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
ALWAYS = {"LANG": "C.UTF-8"}
PRIVATE_FOLDERS = (
    *("HOME", "TMPDIR", "TMP", "TEMP", "TEMPDIR", "XDG_RUNTIME_DIR"),
    *("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"),
)
"""Where tools keep state. A toolchain may not set them, or one cell's state would reach the next."""
_SEARCH_PATHS = ("PATH", "LD_LIBRARY_PATH", "LIBRARY_PATH", "CPATH", "CMAKE_PREFIX_PATH", "PKG_CONFIG_PATH")
_OF_A_TOOLCHAIN = re.compile(
    r"PATH|(LD_)?LIBRARY_PATH|CPATH|C(PLUS)?_INCLUDE_PATH|(CMAKE_PREFIX|PKG_CONFIG)_PATH|CC|CXX"
    + "".join(f"|{'|'.join(record.home_variables)}|{record.other_variables}" for record in VENDORS.values())
)


def host_variables(variables: Mapping[str, str]) -> dict[str, str]:
    """Those that say where the host's toolchain is."""
    kept = {name: value for name, value in variables.items() if _OF_A_TOOLCHAIN.fullmatch(name)}
    return {"PATH": SYSTEM_PATH} | kept


def with_additions(variables: Mapping[str, str], additions: Mapping[str, str]) -> dict[str, str]:
    """A search path goes in front of the toolchain's; any other variable replaces it."""
    result = {**variables, **additions}
    for name in _SEARCH_PATHS:
        if name in additions and name in variables:
            result[name] = ":".join(filter(None, (additions[name], variables[name])))
    return result
