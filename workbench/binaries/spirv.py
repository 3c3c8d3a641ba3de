"""SPIR-V modules. The driver makes the machine code, so a kernel has an identity but no figures.

That identity is its whole module's: ids are numbered across the module, and are not renumbered here.
"""

import hashlib
import struct
from collections.abc import Sequence

from workbench.binaries import offload
from workbench.binaries.contents import DamagedBinary, DeviceExport, FileContents, FoundKernel
from workbench.binaries.elf import FileBytes
from workbench.binaries.names import stable_literal, stable_name
from workbench.results.kernels import Kernel

MAGIC = b"\x03\x02\x23\x07"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
ARCH = "spir64"
_HEADER_BYTES = 20
_OP_STRING, _OP_ENTRY_POINT, _OP_FUNCTION, _OP_FUNCTION_END, _OP_DECORATE = 7, 15, 54, 56, 71
# OpSourceContinued, OpSource, OpSourceExtension, OpName, OpMemberName, OpLine, OpNoLine, OpModuleProcessed.
_DEBUG_OPCODES = frozenset((2, 3, 4, 5, 6, 8, 317, 330))
_LINKAGE_ATTRIBUTES = (41).to_bytes(4, "little")
_IMPORT = (1).to_bytes(4, "little")
_AFTER_A_MODULE = (b"", bytes(4), MAGIC, ZSTD_MAGIC)


def read_modules(data: FileBytes, found: FileContents, options: Sequence[bytes] = ()) -> None:
    """One or more, each plain or compressed, with padding between them. The driver is given `options`."""
    position = 0
    while (position := offload.skip_padding(data, position)) < len(data):
        if data[position : position + 4] == ZSTD_MAGIC:
            module, position = offload.decompress(data, position, "zstd")
            _read_module(module, 0, found, options)
        else:
            position = _read_module(data, position, found, options)


def _read_module(data: FileBytes, start: int, found: FileContents, options: Sequence[bytes]) -> int:
    """Returns where it ends, which its header does not say."""
    if data[start : start + 4] != MAGIC:
        raise DamagedBinary("holds something else where SPIR-V should start")
    # Of the header only the version counts: the rest names the tool and counts the ids.
    hashed = hashlib.sha256(data[start + 4 : start + 8])
    hashed.update(b"\0".join(options))
    entry_points: list[tuple[bytes, str]] = []
    functions = set()
    imports: set[str] = set()
    exports: set[str] = set()
    in_function = False
    position = start + _HEADER_BYTES
    while data[position : position + 4] not in _AFTER_A_MODULE:
        opcode, words = struct.unpack_from("<HH", data, position)
        instruction = data[position : position + 4 * words]
        if not words or len(instruction) < 4 * words:
            raise DamagedBinary("is cut off or damaged in the middle of a SPIR-V instruction")
        position += 4 * words
        if opcode == _OP_STRING:
            text = stable_literal(instruction[8:].rstrip(b"\0") + b"\0")
            instruction = instruction[:2] + instruction[4:8] + text
        elif opcode == _OP_ENTRY_POINT:
            entry_points.append((instruction[8:12], _string(instruction[12:])))
        elif opcode == _OP_FUNCTION:
            functions.add(instruction[8:12])
            in_function = True
        elif opcode == _OP_FUNCTION_END:
            in_function = False
        elif opcode == _OP_DECORATE and instruction[8:12] == _LINKAGE_ATTRIBUTES:
            linked_names = imports if instruction.endswith(_IMPORT) else exports
            linked_names.add(_string(instruction[12:]))
        if opcode not in _DEBUG_OPCODES:
            hashed.update(instruction)

    has_content = entry_points or exports
    if in_function or not has_content or any(function not in functions for function, _ in entry_points):
        raise DamagedBinary("is cut off: its SPIR-V lacks the end of a kernel")
    digest = hashed.hexdigest()[:32]
    found.architectures.add(ARCH)
    for _, name in entry_points:
        kernel = Kernel(name=stable_name(name), arch=ARCH, digest=digest)
        found.kernels.append(FoundKernel(kernel, frozenset(imports)))
    found.exports.extend(DeviceExport(ARCH, name, digest, frozenset(imports)) for name in exports)
    return position


def _string(operands: bytes) -> str:
    return operands[: operands.index(b"\0")].decode()
