"""What a kernel of a linked AMD code object depends on.

The linker has turned every reference into a distance from the instruction, which changes whenever anything
in the file moves. So each distance is replaced with what it leads to. The encodings are those of AMD's
instruction set manuals. A reference that cannot be followed ties the kernel to the whole file.
"""

import re
import struct
from collections.abc import Iterator
from functools import cached_property
from typing import Literal

from workbench.binaries import elf
from workbench.binaries.identity import CodePiece, PieceGraph, fingerprint
from workbench.binaries.names import stable_name

# A function's address, or one of the pieces that the whole file shares.
_Key = int | Literal["data", "functions", "file"]

_DESCRIPTOR_BYTES = 64
_ENTRY_OFFSET = slice(16, 24)
_SHT_PROGBITS = 1
_S_ADD_U32_LITERAL, _S_ADDC_U32_LITERAL = 0x8000FF00, 0x8200FF00
# From gfx11 on, a wait or a sign extension can stand between the instructions of one reference.
_MOST_WORDS_BETWEEN = 3


class CodeObjectPieces(PieceGraph[_Key]):
    def __init__(self, file: elf.ElfFile, arch: str) -> None:
        super().__init__()
        self._file = file
        defined = [symbol for symbol in file.symbols if symbol.section > elf.SHN_UNDEF]
        self._functions = {symbol.value: symbol for symbol in defined if symbol.type == elf.STT_FUNC}
        self._descriptors = {symbol.name: symbol for symbol in defined if symbol.name.endswith(".kd")}
        self._variables = [symbol for symbol in defined if _is_variable(symbol)]
        self._data_sections = [section for section in file.sections if _is_data(section)]
        opcode = _getpc_opcode(arch)
        self._getpc = re.compile(b"(?<=\0)" + re.escape(bytes([opcode])) + b"(?=[\x80-\xff]\xbe)")
        self._swappc = re.compile(re.escape(bytes([opcode + 2])) + b"(?=[\x80-\xff]\xbe)")

    def kernel_identity(self, descriptor_name: str) -> tuple[int, str, str]:
        """The size of its code, the digest of its instructions, and that of all it may reach."""
        symbol = self._descriptors[descriptor_name]
        descriptor = bytearray(self._content(symbol))
        entry = symbol.value + int.from_bytes(descriptor[_ENTRY_OFFSET], "little", signed=True)
        del descriptor[_ENTRY_OFFSET]
        reached, _ = self.closure([entry])
        own = self.piece(entry).digest
        return self._functions[entry].size, own, fingerprint(bytes(descriptor), reached)

    def _describe(self, key: _Key) -> CodePiece[_Key]:
        if key == "data":
            return self._describe_data()
        if key == "functions":
            return self._describe_device_functions()
        if key == "file":
            return self._describe_file()
        return self._describe_function(self._functions[key])

    def _describe_function(self, function: elf.ElfSymbol) -> CodePiece[_Key]:
        if not function.size:  # Assembly without a .size directive.
            return CodePiece(fingerprint(b"", function.value), ["file"])
        code = bytearray(self._content(function))
        references: list[_Key] = []
        sites = []
        for position in list(_instructions(self._getpc, code)):
            low, high = _distance_literals(code, position)
            if low is None:
                references.append("file")
                sites.append((position, function.value))
                continue
            target = function.value + position + 4 + struct.unpack_from("<i", code, low)[0]
            if function.value < target < function.value + function.size:
                continue  # A long branch.
            key, offset = self._locate(target)
            references.append(key)
            sites.append((position, offset))
            code[low : low + 4] = bytes(4)
            # The high half only repeats the sign.
            if high is not None and code[high : high + 4] == b"\xff" * 4:
                code[high : high + 4] = bytes(4)
        # A call goes through a register, which may hold the address of any function.
        if any(True for _ in _instructions(self._swappc, code)):
            references.append("functions")
        return CodePiece(fingerprint(bytes(code), sites), references)

    def _describe_device_functions(self) -> CodePiece[_Key]:
        if not self._file.of_type(elf.SHT_SYMTAB):  # Stripped: local functions have no symbols.
            return CodePiece("", ["file"])
        named = []
        for address, function in self._functions.items():
            if f"{function.name}.kd" not in self._descriptors:
                named.append((stable_name(function.name), address))
        return CodePiece("", [address for _, address in sorted(named)])

    def _describe_data(self) -> CodePiece[_Key]:
        """All of it as one piece, since constants and strings have no symbols that give their bounds."""
        contents = []
        for section in self._data_sections:
            skipped = self._data_start(section) - section.address
            content = self._file.read(section)[skipped:]
            contents.append(fingerprint(content, section.name, section.size - skipped))
        # The host fills a variable by its name, so it matters which one lies where.
        layout = sorted(
            (self._locate(symbol.value)[1], stable_name(symbol.name)) for symbol in self._variables
        )
        references: list[_Key] = []
        sites = []
        for section in self._file.of_type(elf.SHT_RELA):
            symbols = self._file.read_symbols(self._file.sections[section.link])
            for relocation in sorted(self._file.read_relocations(section)):
                symbol = symbols[relocation.symbol]
                key, offset = self._locate(symbol.value + relocation.addend)
                references.append(key)
                sites.append((self._locate(relocation.offset)[1], relocation.type, offset))
        return CodePiece(fingerprint(b"", contents, layout, sites), references)

    def _describe_file(self) -> CodePiece[_Key]:
        loaded = [section for section in self._file.sections if section.flags & elf.SHF_ALLOC]
        digests = [fingerprint(self._file.read(section), section.address, section.size) for section in loaded]
        return CodePiece(fingerprint(b"", digests))

    def _locate(self, address: int) -> tuple[_Key, int]:
        """The piece at an address, and the offset within it."""
        if address in self._functions:
            return address, 0
        offset = 0
        for section in self._data_sections:
            start, end = self._data_start(section), section.address + section.size
            if start <= address < end:
                return "data", offset + address - start
            offset += end - start
        return "file", address

    def _data_start(self, section: elf.ElfSection) -> int:
        return self._after_descriptors.get(section.address, section.address)

    @cached_property
    def _after_descriptors(self) -> dict[int, int]:
        """Kernel descriptors open `.rodata`. They are no data, and each belongs to its own kernel."""
        descriptors = {symbol.value for symbol in self._descriptors.values()}
        starts = {}
        for section in self._data_sections:
            start = section.address
            while start in descriptors and start < section.address + section.size:
                start += _DESCRIPTOR_BYTES
            starts[section.address] = start
        return starts

    def _content(self, symbol: elf.ElfSymbol) -> bytes:
        section = self._file.sections[symbol.section]
        return self._file.read_range(section.offset + symbol.value - section.address, symbol.size)


def _is_data(section: elf.ElfSection) -> bool:
    loaded = section.flags & (elf.SHF_ALLOC | elf.SHF_EXECINSTR) == elf.SHF_ALLOC
    # The linker's padding changes with the length of the names.
    return loaded and section.type in (_SHT_PROGBITS, elf.SHT_NOBITS) and section.name != ".relro_padding"


def _is_variable(symbol: elf.ElfSymbol) -> bool:
    # Clang adds one byte whose name is a hash of the command line.
    is_marker = symbol.name.endswith(".kd") or symbol.name.startswith("__hip_cuid_")
    return symbol.type == elf.STT_OBJECT and not is_marker


def _getpc_opcode(arch: str) -> int:
    """Of `s_getpc_b64`. That of `s_swappc_b64` is two more."""
    if arch.startswith(("gfx8", "gfx9")):
        return 0x1C
    if arch.startswith(("gfx6", "gfx7", "gfx10")):
        return 0x1F
    return 0x47


def _instructions(opcode: re.Pattern[bytes], code: bytearray) -> Iterator[int]:
    """The patterns match at an instruction's second byte."""
    for match in opcode.finditer(code):
        if match.start() % 4 == 1:
            yield match.start() - 1


def _distance_literals(code: bytearray, getpc: int) -> tuple[int | None, int | None]:
    """Where the two halves are that `s_add_u32` and `s_addc_u32` add to the program counter."""
    register = code[getpc + 2] & 0x7F
    low = _literal_after(code, getpc + 4, _S_ADD_U32_LITERAL | register << 16 | register)
    if low is None:
        return None, None
    register += 1
    return low, _literal_after(code, low + 4, _S_ADDC_U32_LITERAL | register << 16 | register)


def _literal_after(code: bytearray, start: int, instruction: int) -> int | None:
    for position in range(start, start + 4 * (_MOST_WORDS_BETWEEN + 1), 4):
        if code[position : position + 4] == instruction.to_bytes(4, "little"):
            return position + 4
    return None
