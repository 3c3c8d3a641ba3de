"""A project that only calls the vendor's libraries has no kernel to show that its back end was on."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from workbench.errors import Unavailable
from workbench.matrix.model import Cell
from workbench.snapshot import Snapshot, is_compiled
from workbench.suites.commands.kernel_sources import files_with_toolkit_calls


def require_toolkit_calls(cell: Cell, snapshot: Snapshot, made: Sequence[Path]) -> None:
    if not (sources := files_with_toolkit_calls(cell, snapshot)):
        return
    # Imported here, since few projects get this far and the readers of binaries are slow to load.
    from workbench.binaries.elf import mapped
    from workbench.binaries.inventory import COMPILER_PROBE

    own = [path for path in made if path.is_file() and not COMPILER_PROBE.search(str(path))]
    compiled = list(filter(is_compiled, own))
    record = cell.toolchain.record
    # A compiled file names its sources. One may use only the headers' types, and call nothing.
    names = [os.fsencode(f"\0{Path(name).name}\0") for name, is_sure in sources.items() if is_sure]
    for path in compiled:
        with mapped(path) as contents:
            if re.search(record.api_mark_pattern, contents) or any(
                contents.find(name) >= 0 for name in names
            ):
                return
    if compiled:  # Otherwise its tests may compile it.
        source = next(iter(sources))
        raise Unavailable(
            f"{source} includes {record.title}'s headers, and nothing that the build compiled calls it. "
            f"Check that the build turns {record.title} on. If it is meant to be off, give its row "
            'env = { WORKBENCH_NO_KERNELS = "1" }.'
        )
