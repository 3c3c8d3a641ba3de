"""The members of a static library, in the GNU format that Linux's linkers read."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from workbench.binaries.contents import DamagedBinary
from workbench.binaries.elf import FileBytes

MAGIC, THIN_MAGIC = b"!<arch>\n", b"!<thin>\n"
_HEADER_BYTES = 60


class ArchiveMember(NamedTuple):
    name: str
    content: bytes | None
    """None in a thin archive, where the name is a path from the archive's folder."""


def archive_members(data: FileBytes) -> Iterator[ArchiveMember]:
    thin = data[: len(THIN_MAGIC)] == THIN_MAGIC
    long_names = b""
    last_indexed = 0
    position = len(MAGIC)
    while position < len(data):
        header = data[position : position + _HEADER_BYTES]
        if header[58:] != b"`\n" or not header[48:58].strip().isdigit():
            raise DamagedBinary("is cut off or damaged: a member's header is incomplete")
        name = header[:16].rstrip()
        is_table = name in (b"/", b"//", b"/SYM64/")
        start = position + _HEADER_BYTES
        end = start if thin and not is_table else start + int(header[48:58])
        if end > len(data):
            raise DamagedBinary(f"is cut off: it has {len(data):,} bytes, and needs {end:,}")
        if name == b"//":
            long_names = data[start:end]
        elif is_table:
            last_indexed = _last_indexed_member(data[start:end], 4 if name == b"/" else 8)
        else:
            yield ArchiveMember(_member_name(name, long_names), None if thin else data[start:end])
        position = end + end % 2
    # Only the index shows a cut that fell between two members.
    if last_indexed >= len(data):
        raise DamagedBinary("is cut off: its index names members that are not there")


def _last_indexed_member(index: bytes, width: int) -> int:
    count = min(int.from_bytes(index[:width]), len(index) // width)
    starts = range(width, width * (count + 1), width)
    return max((int.from_bytes(index[start : start + width]) for start in starts), default=0)


def _member_name(name: bytes, long_names: bytes) -> str:
    if name.startswith(b"/"):
        start = int(name[1:].rstrip(b" /"))
        name = long_names[start : long_names.index(b"\n", start)]
    return os.fsdecode(name.removesuffix(b"/"))
