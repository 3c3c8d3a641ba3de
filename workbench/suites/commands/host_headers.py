"""Notice a local build that compiled against the host's own toolkit, as with `-I/usr/local/cuda/include`."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from workbench.errors import Unavailable
from workbench.matrix.model import Toolchain

_LIST = "headers-read.d"
_LISTS_OF_HEADERS = (b".d", b".ninja_deps", b"compiler_depend.internal")


def listing_variables(scratch: Path) -> dict[str, str]:
    """GCC, also as nvcc's preprocessor, then lists what it reads, unless the build asks for a list itself."""
    return {"SUNPRO_DEPENDENCIES": f"{scratch / _LIST} headers"}


def require_own_headers(toolchain: Toolchain, made: Iterable[bytes], scratch: Path, cache: Path) -> None:
    """All that workbench installs or copies lies in `cache`, so a vendor's header elsewhere is the host's."""
    lists = [Path(os.fsdecode(name)) for name in made if name.endswith(_LISTS_OF_HEADERS)]
    header = re.compile(rf"(?<![^\s\0])/(?:[^\s\0]*/)?(?:{toolchain.record.core_headers})".encode())
    read: set[bytes] = set()
    for path in filter(Path.is_file, [*lists, scratch / _LIST]):
        read.update(header.findall(path.read_bytes()))
    for found in sorted(map(os.fsdecode, read)):
        if Path(found).exists() and not Path(found).resolve().is_relative_to(cache.resolve()):
            raise Unavailable(
                f"the build read {found}, which is this host's and not {toolchain.name}'s. Have it take the "
                f"toolkit from ${toolchain.record.home_variables[0]}, or use --runtime docker."
            )
