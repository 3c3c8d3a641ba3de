"""Clang's offload bundles, which hold one code object for each target, and may be compressed.

The formats are those of Clang's "ClangOffloadBundler" page.
"""

import re
import struct
import zlib
from collections.abc import Iterator
from typing import Literal

import zstandard

from workbench.binaries.contents import DamagedBinary
from workbench.binaries.elf import FileBytes

MAGIC = b"__CLANG_OFFLOAD_BUNDLE__"
COMPRESSED_MAGIC = b"CCOB"
_HEADER_BYTES = {1: 20, 2: 24, 3: 32}
_METHODS: dict[int, Literal["zlib", "zstd"]] = {0: "zlib", 1: "zstd"}
_NOT_PADDING = re.compile(rb"[^\0]")
_CHUNK_BYTES = 1 << 18


def bundle_entries(data: FileBytes) -> Iterator[tuple[str, bytes]]:
    """The target and content of each entry. A linked file has one bundle for each of its objects."""
    position = 0
    while (position := skip_padding(data, position)) < len(data):
        if data[position : position + len(COMPRESSED_MAGIC)] == COMPRESSED_MAGIC:
            version, method = struct.unpack_from("<HH", data, position + 4)
            if version not in _HEADER_BYTES or method not in _METHODS:
                raise DamagedBinary(f"holds a compressed bundle of an unknown kind ({version}, {method})")
            bundle, position = decompress(data, position + _HEADER_BYTES[version], _METHODS[method])
            entries, _ = _read_bundle(bundle, 0)
        else:
            entries, position = _read_bundle(data, position)
        yield from entries


def skip_padding(data: FileBytes, position: int) -> int:
    content = _NOT_PADDING.search(data, position)
    return content.start() if content else len(data)


def decompress(data: FileBytes, position: int, method: Literal["zlib", "zstd"]) -> tuple[bytes, int]:
    """The stream that starts at `position`, and where it ends."""
    stream = zlib.decompressobj() if method == "zlib" else zstandard.ZstdDecompressor().decompressobj()
    parts = []
    while not stream.eof:
        chunk = data[position : position + _CHUNK_BYTES]
        if not chunk:
            raise DamagedBinary("is cut off in the middle of compressed code")
        try:
            parts.append(stream.decompress(chunk))
        except (zlib.error, zstandard.ZstdError) as error:
            raise DamagedBinary(f"holds damaged compressed code ({error})") from error
        position += len(chunk)
    return b"".join(parts), position - len(stream.unused_data)


def _read_bundle(data: FileBytes, start: int) -> tuple[list[tuple[str, bytes]], int]:
    if data[start : start + len(MAGIC)] != MAGIC:
        raise DamagedBinary("holds something else where an offload bundle should start")
    (count,) = struct.unpack_from("<Q", data, start + len(MAGIC))
    position = end = start + len(MAGIC) + 8
    entries = []
    for _ in range(count):
        offset, size, target_size = struct.unpack_from("<QQQ", data, position)
        target = data[position + 24 : position + 24 + target_size].decode()
        position += 24 + target_size
        end = max(end, position, start + offset + size)
        if end > len(data):
            raise DamagedBinary("is cut off in the middle of an offload bundle")
        entries.append((target, data[start + offset : start + offset + size]))
    return entries, end
