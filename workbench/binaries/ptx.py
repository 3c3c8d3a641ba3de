"""PTX text. The driver compiles it when the program starts, so its machine code cannot be known here."""

import re
from typing import NamedTuple

from workbench.binaries.contents import DamagedBinary
from workbench.binaries.elf import FileBytes
from workbench.binaries.names import stable_name

_START = re.compile(rb"(?:\s|//[^\n]*\n)*\.version\s+(\d+)\.(\d+)\s+\.target\s+sm_(\d+[af]?)")
_RELEASE = re.compile(rb"Cuda compilation tools, release (\d+\.\d+)")
_ENTRY = re.compile(rb"\.entry\s+([\w$]+)")
# From 7.0 on, a version of PTX is its toolkit's minus 4.0. These are the exceptions.
_RELEASES = {
    (6, 3): ("10.0",),
    (6, 4): ("10.1",),
    (6, 5): ("10.2",),
    (8, 5): ("12.5", "12.6"),
    (8, 6): ("12.7",),
    (8, 7): ("12.8",),
    (8, 8): ("12.9",),
}


class PtxModule(NamedTuple):
    arch: str
    kernels: list[str]
    releases: tuple[str, ...]
    """The toolkits that may have written it."""


def virtual_arch(arch: str) -> str:
    """`sm_90a` gives `compute_90a`."""
    return arch.replace("sm_", "compute_")


def is_ptx(head: bytes) -> bool:
    return _START.match(head) is not None


def read_ptx(text: FileBytes) -> PtxModule:
    start = _START.match(text)
    if not start:
        raise DamagedBinary("holds PTX without a version and a target")
    major, minor = int(start[1]), int(start[2])
    releases = _RELEASES.get((major, minor), (f"{major + 4}.{minor}",))
    # A fat binary drops the comment that names the release.
    if stated := _RELEASE.search(start[0]):
        releases = (stated[1].decode(),)
    kernels = [stable_name(symbol.decode()) for symbol in _ENTRY.findall(text)]
    return PtxModule(f"compute_{start[3].decode()}", kernels, releases)
