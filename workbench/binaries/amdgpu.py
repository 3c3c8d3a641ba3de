"""The kernels of an AMD code object, as LLVM's "AMDGPUUsage" page describes it."""

import re

import msgspec

from workbench.binaries import elf
from workbench.binaries.amdgpu_identity import CodeObjectPieces
from workbench.binaries.contents import DamagedBinary, FileContents, FoundKernel
from workbench.binaries.host import read_hip_units, read_producers
from workbench.binaries.identity import fingerprint
from workbench.binaries.names import stable_name
from workbench.binaries.waves import resident_waves
from workbench.results.kernels import UNKNOWN_ARCH, Kernel, KernelFigures

_NT_AMDGPU_METADATA = 32
_ARCH = re.compile(r"gfx[0-9a-f]+(?:(?:-\d+)?-generic)?(?::\w+[+-])*")


class _Argument(msgspec.Struct, rename=lambda name: f".{name}"):
    offset: int
    size: int
    value_kind: str


class _KernelNote(msgspec.Struct, rename=lambda name: f".{name}"):
    name: str
    symbol: str
    vgpr_count: int
    sgpr_count: int
    private_segment_fixed_size: int
    group_segment_fixed_size: int
    wavefront_size: int
    max_flat_workgroup_size: int
    vgpr_spill_count: int = 0
    sgpr_spill_count: int = 0
    reqd_workgroup_size: tuple[int, ...] = ()
    uses_dynamic_stack: bool = False
    args: tuple[_Argument, ...] = ()


class _Metadata(msgspec.Struct, rename=lambda name: f"amdhsa.{name}"):
    kernels: tuple[_KernelNote, ...] = ()
    target: str = ""


def arch_in(target: str) -> str:
    """`hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-` gives `gfx90a:xnack-`."""
    arch = _ARCH.search(target)
    return arch[0] if arch else UNKNOWN_ARCH


def read_code_object(file: elf.ElfFile, found: FileContents, bundle_target: str = "") -> None:
    producers = read_producers(file)
    found.producers |= producers
    found.hip_units |= read_hip_units(file)
    notes = [note for owner, kind, note in file.notes() if (owner, kind) == (b"AMDGPU", _NT_AMDGPU_METADATA)]
    if not notes:
        found.add_unread("its code object has no metadata of version 3 or later", arch_in(bundle_target))
    for note in notes:
        try:
            metadata = msgspec.msgpack.decode(note, type=_Metadata)
        except msgspec.DecodeError as error:
            raise DamagedBinary(f"holds a code object with damaged metadata ({error})") from error
        arch = arch_in(metadata.target or bundle_target)
        found.architectures.add(arch)
        if metadata.kernels:
            found.kernel_producers.add(producers)
        if file.type == elf.ET_REL:
            digest = fingerprint(file.data[:])
            for kernel in metadata.kernels:
                found.add_unlinked(stable_name(kernel.name), arch, "its code object is not linked", digest)
        elif arch == UNKNOWN_ARCH:
            found.add_unread("its code object does not name its target")
        else:
            pieces = CodeObjectPieces(file, arch)
            found.kernels.extend(FoundKernel(_kernel(kernel, arch, pieces)) for kernel in metadata.kernels)


def _kernel(note: _KernelNote, arch: str, pieces: CodeObjectPieces) -> Kernel:
    code_bytes, own, reached = pieces.kernel_identity(note.symbol)
    figures = KernelFigures(
        registers=note.vgpr_count,
        stack_bytes=note.private_segment_fixed_size,
        shared_bytes=note.group_segment_fixed_size,
        code_bytes=code_bytes,
        occupancy=resident_waves(
            arch,
            note.wavefront_size,
            note.vgpr_count,
            note.sgpr_count,
            note.group_segment_fixed_size,
            note.max_flat_workgroup_size,
        ),
        block_threads=note.max_flat_workgroup_size,
        scalar_registers=note.sgpr_count,
        spilled_registers=note.vgpr_spill_count + note.sgpr_spill_count,
        partial=note.uses_dynamic_stack,
    )
    arguments = [msgspec.structs.astuple(argument) for argument in note.args]
    launch = (note.max_flat_workgroup_size, note.reqd_workgroup_size, arguments)
    needs = (figures.registers, figures.scalar_registers, figures.stack_bytes, figures.shared_bytes)
    digest = fingerprint(b"", reached, launch, needs)
    return Kernel(name=stable_name(note.name), arch=arch, figures=figures, digest=digest, own_digest=own)
