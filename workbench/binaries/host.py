"""What a host ELF file needs at run time, and which compilers made it."""

import re
import struct

from workbench.binaries import elf
from workbench.binaries.contents import FileContents

_DT_NEEDED, _DT_SONAME = 1, 14
_COMPILERS = {
    "icpx": re.compile(r"oneAPI DPC\+\+/C\+\+ Compiler (\d+\.\d+)"),
    "clang": re.compile(r"clang version (\d+(?:\.\d+)*)"),
}


def read_producers(file: elf.ElfFile) -> frozenset[tuple[str, str]]:
    comment = file.read_named(".comment").decode("latin-1")
    producers: set[tuple[str, str]] = set()
    for compiler, pattern in _COMPILERS.items():
        producers.update((compiler, version) for version in pattern.findall(comment))
    return frozenset(producers)


def read_hip_units(file: elf.ElfFile) -> set[str]:
    """Clang puts a symbol with a hash of the source's path and the options into host and device code."""
    return {symbol.name for symbol in file.symbols if symbol.name.startswith("__hip_cuid_")}


def read_requirements(file: elf.ElfFile, found: FileContents) -> None:
    for section in file.of_type(elf.SHT_DYNAMIC):
        strings = file.read_strings(section.link)
        for tag, value in struct.iter_unpack("<qQ", file.read(section)):
            if tag == _DT_NEEDED:
                found.needed.add(_string_at(strings, value))
            elif tag == _DT_SONAME:
                found.soname = _string_at(strings, value)
    for section in file.of_type(elf.SHT_GNU_VERNEED):
        found.symbol_versions.update(_needed_versions(file, section))


def _needed_versions(file: elf.ElfFile, section: elf.ElfSection) -> list[str]:
    """The section is a linked list of libraries, each with a linked list of versions."""
    data = file.read(section)
    strings = file.read_strings(section.link)
    versions = []
    library = 0
    while True:
        count, first_version, next_library = struct.unpack_from("<2xH4xII", data, library)
        position = library + first_version
        for _ in range(count):
            name, next_version = struct.unpack_from("<8xII", data, position)
            versions.append(_string_at(strings, name))
            position += next_version
        if not next_library:
            return versions
        library += next_library


def _string_at(strings: str, start: int) -> str:
    return strings[start : strings.index("\0", start)]
