"""The options with which the driver will compile a linked file's SPIR-V, such as those of `-Xs`.

Each image has a `sycl_device_binary_struct`, which intel/llvm's `compiler.hpp` defines: a version, a kind and
a format, and then pointers to the target's name, to the compile options and to the link options.
"""

import re
import struct

from workbench.binaries import elf

_SECTIONS = (".rodata", ".data.rel.ro", ".data")
# The kind is 4 for SYCL. Padding follows the format.
_DESCRIPTOR = re.compile(rb"(?=[\x01-\x0f]\0\x04[\0-\x0f]\0{4})")
_DESCRIPTOR_BYTES = 32


def read_driver_options(file: elf.ElfFile) -> list[bytes]:
    """Those of all its images together."""
    contents = {section.address: file.read(section) for section in file.sections if section.name in _SECTIONS}
    relocated = {}
    for section in file.of_type(elf.SHT_RELA):
        relocated.update({site.offset: site.addend for site in file.read_relocations(section)})
    options = set()
    for address, content in contents.items():
        for match in _DESCRIPTOR.finditer(content):
            start = match.start()
            if start + _DESCRIPTOR_BYTES > len(content):
                continue
            strings = []
            for slot in range(start + 8, start + _DESCRIPTOR_BYTES, 8):
                (stored,) = struct.unpack_from("<Q", content, slot)
                strings.append(_string_at(contents, relocated.get(address + slot, stored)))
            target, compiling, linking = strings
            if target == b"spir64" and (compiling or linking):
                options.add(compiling + b"\n" + linking)
    return sorted(options)


def _string_at(contents: dict[int, bytes], pointer: int) -> bytes:
    for address, content in contents.items():
        if address <= pointer < address + len(content):
            start = pointer - address
            return content[start : content.find(b"\0", start)]
    return b""
