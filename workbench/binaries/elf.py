"""Sections, symbols and relocations of 64-bit little-endian ELF files.

A wheel holds hundreds of thousands of sections and symbols, and pyelftools is too slow for that many.
"""

import mmap
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from workbench.binaries.contents import DamagedBinary

FileBytes = bytes | mmap.mmap

MAGIC = b"\x7fELF"
MAGIC_64_LITTLE = MAGIC + b"\x02\x01"
ET_REL, ET_EXEC, ET_DYN = 1, 2, 3
EM_CUDA, EM_AMDGPU = 190, 224
SHT_SYMTAB, SHT_RELA, SHT_DYNAMIC, SHT_NOTE, SHT_NOBITS, SHT_REL, SHT_DYNSYM = 2, 4, 6, 7, 8, 9, 11
SHT_SYMTAB_SHNDX, SHT_GNU_VERNEED = 18, 0x6FFFFFFE
SHF_ALLOC, SHF_EXECINSTR = 2, 4
STT_OBJECT, STT_FUNC, STT_SECTION = 1, 2, 3
STB_LOCAL = 0
SHN_UNDEF, SHN_LORESERVE, SHN_XINDEX = 0, 0xFF00, 0xFFFF
NO_SECTION = -1

_HEADER = struct.Struct("<8xB7xHHI8xQQI2xHH2xHH")
_SECTION = struct.Struct("<IIQQQQII16x")
_SYMBOL = struct.Struct("<IBBHQQ")


@contextmanager
def mapped(path: Path) -> Iterator[mmap.mmap]:
    """Only the parts that are looked at take memory."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        yield data


class ElfSection(NamedTuple):
    name: str
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int


class ElfSymbol(NamedTuple):
    name: str
    type: int
    binding: int
    other: int
    section: int
    """SHN_UNDEF if another file defines it, NO_SECTION if it is absolute or common."""
    value: int
    size: int


class ElfRelocation(NamedTuple):
    offset: int
    type: int
    symbol: int
    addend: int = 0


class ElfFile:
    def __init__(self, data: FileBytes) -> None:
        if len(data) < _HEADER.size:
            raise DamagedBinary("is cut off: its ELF header is incomplete")
        if data[:6] != MAGIC_64_LITTLE:
            raise DamagedBinary("holds ELF code that is not 64-bit little-endian")
        self.data = data
        header: tuple[int, ...] = _HEADER.unpack_from(data)
        self.abi_version, self.type, self.machine, self.version = header[:4]
        segment_table, table, self.flags, segment_bytes, segments, count, names_index = header[4:]
        self.read_range(segment_table, segments * segment_bytes)  # A cubin ends with this table.
        self.sections = self._read_sections(table, count, names_index) if table else []
        self.section_index = {section.name: index for index, section in enumerate(self.sections)}

    def read(self, section: ElfSection) -> bytes:
        if section.type == SHT_NOBITS:
            return b""
        return self.read_range(section.offset, section.size)

    def read_range(self, start: int, size: int) -> bytes:
        if start < 0 or start + size > len(self.data):
            raise DamagedBinary(f"is cut off: it has {len(self.data):,} bytes, and needs {start + size:,}")
        return self.data[start : start + size]

    def read_named(self, name: str) -> bytes:
        """Empty if there is no such section."""
        index = self.section_index.get(name)
        return b"" if index is None else self.read(self.sections[index])

    def of_type(self, section_type: int) -> list[ElfSection]:
        return [section for section in self.sections if section.type == section_type]

    @cached_property
    def symbols(self) -> list[ElfSymbol]:
        """The full table, or the dynamic one of a stripped file."""
        tables = self.of_type(SHT_SYMTAB) or self.of_type(SHT_DYNSYM)
        return self.read_symbols(tables[0]) if tables else []

    def read_symbols(self, table: ElfSection) -> list[ElfSymbol]:
        names = self.read_strings(table.link)
        symbols: list[ElfSymbol] = []
        for start, info, other, section, value, size in _SYMBOL.iter_unpack(self.read(table)):
            if section >= SHN_LORESERVE:
                section = self._large_section_index(len(symbols)) if section == SHN_XINDEX else NO_SECTION
            name = names[start : names.index("\0", start)]
            symbols.append(ElfSymbol(name, info & 15, info >> 4, other, section, value, size))
        return symbols

    def read_strings(self, index: int) -> str:
        # Latin-1 keeps one character for each byte, so that offsets still hold.
        return self.read(self.sections[index]).decode("latin-1")

    def read_relocations(self, section: ElfSection) -> list[ElfRelocation]:
        layout = "<QIIq" if section.type == SHT_RELA else "<QII"
        return [ElfRelocation(*fields) for fields in struct.iter_unpack(layout, self.read(section))]

    def notes(self) -> Iterator[tuple[bytes, int, bytes]]:
        """The owner, type and content of every note."""
        for section in self.of_type(SHT_NOTE):
            data = self.read(section)
            position = 0
            while position + 12 <= len(data):
                owner_size, size, note_type = struct.unpack_from("<III", data, position)
                owner = data[position + 12 : position + 12 + owner_size].rstrip(b"\0")
                start = position + 12 + _padded(owner_size)
                yield owner, note_type, data[start : start + size]
                position = start + _padded(size)

    def _read_sections(self, table: int, count: int, names_index: int) -> list[ElfSection]:
        # Numbers too large for the file's header are kept in the first section's.
        first = ElfSection._make(_SECTION.unpack(self.read_range(table, _SECTION.size)))
        if count == 0:
            count = first.size
        if names_index == SHN_XINDEX:
            names_index = first.link
        rows = list(_SECTION.iter_unpack(self.read_range(table, count * _SECTION.size)))
        names_section = ElfSection._make(rows[names_index])
        names = self.read(names_section).decode("latin-1")
        return [ElfSection._make((names[row[0] : names.index("\0", row[0])], *row[1:])) for row in rows]

    def _large_section_index(self, symbol_index: int) -> int:
        index: int = struct.unpack_from("<I", self._large_section_indices, 4 * symbol_index)[0]
        return index

    @cached_property
    def _large_section_indices(self) -> bytes:
        return self.read(self.of_type(SHT_SYMTAB_SHNDX)[0])


def end_of_tables(data: FileBytes, start: int) -> int:
    """Of the section and segment tables of the file at `start`. In a cubin they follow the sections."""
    segment_table, table, _, segment_bytes, segments, count, _ = _HEADER.unpack_from(data, start)[4:]
    end: int = max(segment_table + segments * segment_bytes, table + count * _SECTION.size)
    return start + end


def _padded(size: int) -> int:
    return (size + 3) & ~3
