"""The kernels of a cubin, NVIDIA's ELF file for one architecture.

The attributes are those that `cuobjdump -elf` prints, under the same names.
"""

import math
import re
import struct
from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from workbench.binaries import elf
from workbench.binaries.contents import DamagedBinary, FileContents, FoundKernel
from workbench.binaries.cubin_identity import CubinPieces
from workbench.binaries.identity import fingerprint
from workbench.binaries.names import stable_name
from workbench.binaries.occupancy import resident_warps
from workbench.results.kernels import Kernel, KernelFigures

_STO_ENTRY = 0x10
_EIFMT_SVAL = 4
_MAX_THREADS, _REQNTID, _FRAME_SIZE, _MIN_STACK_SIZE, _REGCOUNT = 0x05, 0x10, 0x11, 0x12, 0x2F
_CBANK_PARAM_SIZE, _CTA_PER_CLUSTER, _EXPLICIT_CLUSTER, _MAX_CLUSTER_RANK = 0x19, 0x3D, 0x3E, 0x3F
# These decide how a kernel may be launched, and need not show in its instructions.
_LAUNCH_ATTRIBUTES = frozenset(
    (_MAX_THREADS, _REQNTID, _CBANK_PARAM_SIZE, _CTA_PER_CLUSTER, _EXPLICIT_CLUSTER, _MAX_CLUSTER_RANK)
)
_UNBOUNDED_STACK = 0xFFFFFFFF
_RESERVED_SHARED_BYTES = 1024
_LAST_ABI_WITHOUT_NOTES = 7


def read_cubin(file: elf.ElfFile, found: FileContents) -> None:
    if not file.of_type(elf.SHT_SYMTAB):
        raise DamagedBinary("holds a cubin without a symbol table")
    sm, arch, releases = _target(file)
    found.architectures.add(arch)
    producers = frozenset(("nvcc", release) for release in releases)
    found.producers |= producers
    linked = file.type != elf.ET_REL
    pieces = CubinPieces(file)
    resources = _function_resources(file)
    inner_frames = _inner_frames(file, resources)
    for index, symbol in enumerate(file.symbols):
        if symbol.type != elf.STT_FUNC or not symbol.other & _STO_ENTRY or symbol.section == elf.SHN_UNDEF:
            continue
        launch = _launch_attributes(file, symbol.name)
        figures = _figures(file, symbol, sm, resources[index], launch)
        # If a callee recurses, ptxas counts the kernel's frame alone. It needs one of the callee's too.
        least_stack = resources[index].get(_FRAME_SIZE, 0) + inner_frames[symbol.section]
        if least_stack > figures.stack_bytes:
            figures = replace(figures, stack_bytes=least_stack)
        if not linked and pieces.needs_linker(symbol):
            figures = replace(figures, partial=True)
        own, reached, imports = pieces.kernel_identity(symbol)
        needs = (figures.registers, figures.stack_bytes, figures.shared_bytes, sorted(launch.items()))
        kernel = Kernel(
            name=stable_name(symbol.name),
            arch=arch,
            figures=figures,
            digest=fingerprint(b"", reached, needs),
            own_digest=own,
            linked=linked,
        )
        found.kernels.append(FoundKernel(kernel, frozenset() if linked else imports))
        found.kernel_producers.add(producers)
    if not linked:
        found.exports.extend(pieces.exports(arch))


def _target(file: elf.ElfFile) -> tuple[int, str, list[str]]:
    """The SM's number, its name with any suffix, and the toolkit releases that made the file."""
    if file.abi_version <= _LAST_ABI_WITHOUT_NOTES:
        sm = file.flags & 0xFF
        suffix = "a" if file.flags & 0x800 else ""
        return sm, f"sm_{sm}{suffix}", [f"{file.version // 10}.{file.version % 10}"]
    sm = file.flags >> 8 & 0xFF
    tools = file.read_named(".note.nv.tkinfo").decode("latin-1")
    option = re.search(rf"-arch (sm_{sm}[af])", tools)
    return sm, option[1] if option else f"sm_{sm}", re.findall(r"release (\d+\.\d+)", tools)


def _figures(
    file: elf.ElfFile, symbol: elf.ElfSymbol, sm: int, resources: dict[int, int], launch: dict[int, bytes]
) -> KernelFigures:
    code = file.sections[symbol.section]
    # Older toolkits keep the count in the section's header only.
    registers = resources.get(_REGCOUNT, code.info >> 24)
    stack = resources.get(_MIN_STACK_SIZE, _UNBOUNDED_STACK)
    if stack == _UNBOUNDED_STACK:  # It recurses, or is not linked yet.
        stack = resources.get(_FRAME_SIZE, 0)
    shared = _section_size(file, f".nv.shared.{symbol.name}")
    # From sm_90 on, a linked section includes the driver's share, which `ptxas -v` leaves out.
    if sm >= 90 and file.type != elf.ET_REL and shared >= _RESERVED_SHARED_BYTES:
        shared -= _RESERVED_SHARED_BYTES
    bound = launch.get(_REQNTID) or launch.get(_MAX_THREADS)
    block_threads = math.prod(struct.unpack("<III", bound)) if bound else None
    return KernelFigures(
        registers=registers,
        stack_bytes=stack + _section_size(file, f".nv.local.{symbol.name}"),
        shared_bytes=shared,
        code_bytes=code.size,
        occupancy=resident_warps(sm, registers, shared, block_threads),
        block_threads=block_threads,
        partial=resources.get(_MIN_STACK_SIZE) == _UNBOUNDED_STACK,
    )


def _section_size(file: elf.ElfFile, name: str) -> int:
    index = file.section_index.get(name)
    return 0 if index is None else file.sections[index].size


def _function_resources(file: elf.ElfFile) -> dict[int, dict[int, int]]:
    """By symbol index, then by attribute."""
    resources: dict[int, dict[int, int]] = defaultdict(dict)
    wanted = frozenset((_REGCOUNT, _FRAME_SIZE, _MIN_STACK_SIZE))
    for attribute, value in _attributes(file.read_named(".nv.info"), wanted):
        symbol_index, amount = struct.unpack("<II", value)
        resources[symbol_index][attribute] = amount
    return resources


def _inner_frames(file: elf.ElfFile, resources: dict[int, dict[int, int]]) -> dict[int, int]:
    """By code section: the largest frame of the functions that ptxas placed behind the kernel."""
    frames: dict[int, int] = defaultdict(int)
    for index, amounts in resources.items():
        symbol = file.symbols[index]
        if not symbol.other & _STO_ENTRY:
            frames[symbol.section] = max(frames[symbol.section], amounts.get(_FRAME_SIZE, 0))
    return frames


def _launch_attributes(file: elf.ElfFile, kernel: str) -> dict[int, bytes]:
    return dict(_attributes(file.read_named(f".nv.info.{kernel}"), _LAUNCH_ATTRIBUTES))


def _attributes(data: bytes, wanted: frozenset[int]) -> Iterator[tuple[int, bytes]]:
    """A record is a format, an attribute, and two bytes that hold either the value or its length."""
    position = 0
    length = len(data)
    while position < length:
        start = position + 2
        end = position + 4
        if data[position] == _EIFMT_SVAL:
            start = end
            end += data[position + 2] | data[position + 3] << 8
        if data[position + 1] in wanted:
            yield data[position + 1], data[start:end]
        position = end
