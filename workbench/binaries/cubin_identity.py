"""What a kernel of a cubin depends on: its sections, and whatever their relocations lead to.

Instructions read the cubin's shared constant banks without a relocation, and one of those banks holds the
addresses of its variables. Instructions are not decoded here, so these banks count for every kernel.
"""

import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Literal

from workbench.binaries import elf
from workbench.binaries.contents import DeviceExport
from workbench.binaries.identity import CodePiece, PieceGraph, fingerprint
from workbench.binaries.linking import ADDRESS_TAKEN
from workbench.binaries.names import stable_literal, stable_name

_Key = tuple[Literal["section", "symbol"], int]

_SHARED_BANK = re.compile(r"\.nv\.constant\d+")
_ADDRESS_BANK = ".nv.constant4"
_LITERAL = re.compile(r"\$str|__unnamed_")
# Thrust and libcu++ define dozens of empty objects, such as `thrust::seq`, in every file that includes them.
_LIBRARY_NAMESPACES = ("thrust::", "cuda::", "cub::")
# Relocatable cubins give memory without content a type of its own: global, local, shared, reserved shared.
_WITHOUT_CONTENT = (elf.SHT_NOBITS, 0x70000007, 0x70000009, 0x7000000A, 0x70000015)
_CALLS, _ADDRESSES_TAKEN = -1, -2


class CubinPieces(PieceGraph[_Key]):
    def __init__(self, file: elf.ElfFile) -> None:
        super().__init__()
        self._file = file
        self._relocation_sections: dict[int, list[elf.ElfSection]] = defaultdict(list)
        self._own_banks: dict[int, list[int]] = defaultdict(list)
        self._shared_banks: list[int] = []
        for index, section in enumerate(file.sections):
            if section.type in (elf.SHT_REL, elf.SHT_RELA):
                self._relocation_sections[section.info].append(section)
            elif section.name.startswith(".nv.constant"):
                if _SHARED_BANK.fullmatch(section.name):
                    self._shared_banks.append(index)
                else:
                    self._own_banks[section.info].append(index)
        self._relocation_lists: dict[int, list[elf.ElfRelocation]] = {}
        self._callees, self._addresses_taken = self._call_graph()

    def kernel_identity(self, kernel: elf.ElfSymbol) -> tuple[str, str, frozenset[str]]:
        """The digest of its instructions, that of all it may reach, and the names that it imports."""
        key: _Key = ("section", kernel.section)
        reached, imports = self.closure([key])
        shared, shared_imports = self._shared
        return self.piece(key).digest, reached + shared, imports | shared_imports | {ADDRESS_TAKEN}

    def needs_linker(self, kernel: elf.ElfSymbol) -> bool:
        """Whether it calls a function, or uses shared memory that was declared outside it."""
        if self._callees.get(kernel.section):
            return True
        for relocation in self._relocations(kernel.section):
            symbol = self._file.symbols[relocation.symbol]
            if symbol.type == elf.STT_FUNC or self._section_name(symbol.section) == ".nv_debug.shared":
                return True
        return False

    def exports(self, arch: str) -> Iterator[DeviceExport]:
        shared, shared_imports = self._shared
        for index, symbol in enumerate(self._file.symbols):
            if symbol.binding != elf.STB_LOCAL and symbol.section != elf.SHN_UNDEF:
                reached, imports = self.closure([("symbol", index)])
                yield DeviceExport(arch, symbol.name, reached + shared, imports | shared_imports)
        if self._addresses_taken:
            yield DeviceExport(arch, ADDRESS_TAKEN, shared, shared_imports)

    @cached_property
    def _shared(self) -> tuple[str, frozenset[str]]:
        roots: list[_Key] = []
        for index in sorted(self._shared_banks, key=self._section_name):
            unused = self._section_name(index) == _ADDRESS_BANK and not self._relocations(index)
            if not unused or any(self._content(index)):
                roots.append(("section", index))
        # Any kernel may be handed a pointer to one of these functions.
        roots += [("symbol", index) for index in sorted(self._addresses_taken, key=self._symbol_name)]
        return self.closure(roots)

    def _describe(self, key: _Key) -> CodePiece[_Key]:
        kind, index = key
        return self._describe_section(index) if kind == "section" else self._describe_symbol(index)

    def _describe_section(self, index: int) -> CodePiece[_Key]:
        section = self._file.sections[index]
        content = self._content(index)
        relocations = self._relocations(index)
        references: list[_Key] = [("symbol", relocation.symbol) for relocation in relocations]
        sites = [(relocation.offset, relocation.type, relocation.addend) for relocation in relocations]
        if section.flags & elf.SHF_EXECINSTR:
            banks = sorted(self._own_banks.get(index, ()), key=self._section_name)
            references += [("section", bank) for bank in banks]
            callees = sorted(self._callees.get(index, ()), key=self._symbol_name)
            references += [("symbol", callee) for callee in callees]
            return CodePiece(fingerprint(content, sites), references)
        if section.name == _ADDRESS_BANK:
            # Its size only counts the slots, those of empty objects too.
            return CodePiece(fingerprint(content.rstrip(b"\0"), sites), references)
        # The host fills a __constant__ variable by its name, so it matters which one lies where.
        layout = self._variables_in(index) if index in self._shared_banks else []
        bank = _SHARED_BANK.match(section.name)
        return CodePiece(fingerprint(content, bank and bank[0], section.size, sites, layout), references)

    def _describe_symbol(self, index: int) -> CodePiece[_Key]:
        symbol = self._file.symbols[index]
        name = self._symbol_name(index)
        if symbol.section == elf.SHN_UNDEF:
            # The linker and the driver supply names such as `.nv.reservedSmem.offset0`.
            imported = None if name.startswith(".") else symbol.name
            return CodePiece(fingerprint(b"", name), imported=imported)
        if symbol.section == elf.NO_SECTION:
            return CodePiece(fingerprint(b"", name, symbol.value, symbol.size))
        section = self._file.sections[symbol.section]
        if section.flags & elf.SHF_EXECINSTR or symbol.type == elf.STT_SECTION or not symbol.size:
            return CodePiece(fingerprint(b"", symbol.value), [("section", symbol.section)])

        if section.name.startswith(".nv.shared."):
            # A kernel's own, before the link: its value is its alignment, and its name ends in a counter.
            declared = re.sub(r"__\d+$", "", symbol.name).removeprefix("$__")
            return CodePiece(fingerprint(b"", stable_name(declared), symbol.value, symbol.size))

        start, end = symbol.value, symbol.value + symbol.size
        content = b""
        if section.type not in _WITHOUT_CONTENT:
            content = self._file.read_range(section.offset + start, symbol.size)
        if _LITERAL.match(name):
            return CodePiece(fingerprint(stable_literal(content)))
        inside = [site for site in self._relocations(symbol.section) if start <= site.offset < end]
        sites = [(site.offset - start, site.type, site.addend) for site in inside]
        references: list[_Key] = [("symbol", site.symbol) for site in inside]
        return CodePiece(fingerprint(content, name, symbol.size, sites), references)

    def _relocations(self, index: int) -> list[elf.ElfRelocation]:
        if index not in self._relocation_sections:
            return []
        if index not in self._relocation_lists:
            relocations = []
            for section in self._relocation_sections[index]:
                relocations += self._file.read_relocations(section)
            if self._section_name(index) == _ADDRESS_BANK:
                relocations = [site for site in relocations if not self._is_empty_object(site.symbol)]
            self._relocation_lists[index] = sorted(relocations)
        return self._relocation_lists[index]

    def _is_empty_object(self, index: int) -> bool:
        symbol = self._file.symbols[index]
        if symbol.size != 1 or self._file.sections[symbol.section].type not in _WITHOUT_CONTENT:
            return False
        return self._symbol_name(index).startswith(_LIBRARY_NAMESPACES)

    def _variables_in(self, index: int) -> list[tuple[int, int, str]]:
        return sorted(
            (symbol.value, symbol.size, stable_name(symbol.name))
            for symbol in self._file.symbols
            if symbol.section == index and symbol.size
        )

    def _call_graph(self) -> tuple[dict[int, list[int]], list[int]]:
        """The symbols that each code section calls, and the functions whose address is taken."""
        callees: dict[int, list[int]] = defaultdict(list)
        addresses_taken = []
        part = _CALLS
        for first, second in struct.iter_unpack("<ii", self._file.read_named(".nv.callgraph")):
            if first == 0 and second < 0:
                part = second
            elif part == _CALLS:
                callees[self._file.symbols[first].section].append(second)
            elif part == _ADDRESSES_TAKEN:
                addresses_taken.append(first)
        return callees, addresses_taken

    def _content(self, index: int) -> bytes:
        section = self._file.sections[index]
        return b"" if section.type in _WITHOUT_CONTENT else self._file.read(section)

    def _section_name(self, index: int) -> str:
        return self._file.sections[index].name

    def _symbol_name(self, index: int) -> str:
        return stable_name(self._file.symbols[index].name)
