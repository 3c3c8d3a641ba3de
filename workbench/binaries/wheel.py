"""The members of a wheel. They are inflated with ISA-L, since zlib took a quarter of the whole time."""

import struct
import zipfile
from collections.abc import Iterator
from pathlib import Path

from isal import isal_zlib

from workbench.binaries.contents import DamagedBinary

ZIP_MAGIC = b"PK\x03\x04"
_LOCAL_HEADER = struct.Struct("<26xHH")
_CHUNK_BYTES = 1 << 18


def member_chunks(path: Path, member: zipfile.ZipInfo) -> Iterator[bytes]:
    if member.compress_type != zipfile.ZIP_DEFLATED:
        with zipfile.ZipFile(path) as wheel, wheel.open(member) as content:
            while chunk := content.read(_CHUNK_BYTES):
                yield chunk
        return
    stream = isal_zlib.decompressobj(-isal_zlib.MAX_WBITS)
    checksum = 0
    with path.open("rb") as file:
        file.seek(member.header_offset)
        name_bytes, extra_bytes = _LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))
        file.seek(member.header_offset + _LOCAL_HEADER.size + name_bytes + extra_bytes)
        while not stream.eof and (packed := file.read(_CHUNK_BYTES)):
            try:
                chunk = stream.decompress(packed)
            except isal_zlib.error as error:  # type: ignore[misc]  # The stubs declare it as an instance.
                raise DamagedBinary(f"is cut off or damaged ({error})") from error
            checksum = isal_zlib.crc32(chunk, checksum)
            yield chunk
    if checksum != member.CRC:
        raise DamagedBinary("is cut off or damaged: its checksum is wrong")
