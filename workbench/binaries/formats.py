"""Tells a file's format from its first bytes, and hands it to that format's reader."""

import struct
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import zstandard

from workbench.binaries import amdgpu, archive, elf, embedded, fatbin, offload, spirv
from workbench.binaries.contents import DamagedBinary, FileContents
from workbench.binaries.cubin import read_cubin
from workbench.binaries.host import read_producers, read_requirements
from workbench.binaries.ptx import is_ptx, read_ptx

HEAD_BYTES = 4096
_ARCHIVES = (archive.MAGIC, archive.THIN_MAGIC)
_BUNDLES = (offload.MAGIC, offload.COMPRESSED_MAGIC)
_MAGICS = (elf.MAGIC, fatbin.MAGIC, spirv.MAGIC, embedded.BITCODE_MAGIC, *_ARCHIVES, *_BUNDLES)
# In a file that is not parsed, these tell that there is device code.
_DEVICE_MARKS = (b"nv_fatbin", b"nv_relfatbin", b"hip_fatbin", b"amdgcn-", b"nvptx64-", b"spir64-")
# What a reader meets when an offset, an index or a length in the file is wrong.
_MALFORMED = (struct.error, LookupError, ValueError, OverflowError)
# zipfile raises RuntimeError for a method that it lacks, and for a password.
_BAD_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)
_BAD_TARBALL = (tarfile.TarError, zstandard.ZstdError)
_DEVICE_SUFFIXES = (".cubin", ".fatbin", ".hsaco", ".spv")
_HOST_SUFFIXES = (".o", ".a", ".so")


def is_compiled(head: bytes) -> bool:
    return head.startswith(_MAGICS) or is_ptx(head)


def unrecognised(place: str, head: bytes) -> list[FileContents]:
    """Nothing, unless its name promises code. A longer `.so` or `.a` may be a linker script."""
    too_short = len(head) < len(archive.MAGIC)
    if place.endswith(_DEVICE_SUFFIXES) or (too_short and place.endswith(_HOST_SUFFIXES)):
        return [FileContents(place, damage="is cut off, or is not what its name says")]
    return []


@contextmanager
def noting_damage(found: FileContents) -> Iterator[None]:
    try:
        yield
    except DamagedBinary as error:
        found.damage = str(error)
    except (*_MALFORMED, *_BAD_ZIP, *_BAD_TARBALL) as error:
        found.damage = f"is cut off or damaged ({error})"


def read_file(path: Path, place: str) -> list[FileContents]:
    """The file's own contents, and then those of its members."""
    found = FileContents(place)
    members: list[FileContents] = []
    with noting_damage(found), elf.mapped(path) as data:
        if data[:8] in _ARCHIVES:
            members.extend(_read_archive(data, path, found))
        else:
            _read_code(data, path, found)
    return [found, *members]


def _read_archive(data: elf.FileBytes, path: Path, found: FileContents) -> Iterator[FileContents]:
    for name, content in archive.archive_members(data):
        member = FileContents(f"{found.place}({Path(name).name})")
        if content is None:
            if not (path.parent / name).is_file():
                raise DamagedBinary(f"is a thin archive whose member {name} is missing")
            content = (path.parent / name).read_bytes()
        else:
            found.ships = True
        with noting_damage(member):
            if content.startswith(_ARCHIVES):
                member.add_unread("it is an archive inside an archive")
            else:
                _read_code(content, None, member)
        yield member


def _read_code(data: elf.FileBytes, path: Path | None, found: FileContents) -> None:
    head = data[:HEAD_BYTES]
    if head.startswith(elf.MAGIC):
        _read_elf(data, path, found)
    elif head.startswith(fatbin.MAGIC):
        _read_fatbin(data, path, found)
    elif head.startswith(_BUNDLES):
        embedded.read_bundles(data, found)
    elif head.startswith(spirv.MAGIC):
        spirv.read_modules(data, found)
    elif head.startswith(embedded.BITCODE_MAGIC) and _mentions_device_code(data):
        found.add_unread("it is compiler IR until it is linked")
    elif is_ptx(head):
        fatbin.add_ptx([read_ptx(data)], found)


def _mentions_device_code(data: elf.FileBytes) -> bool:
    return any(data.find(mark) >= 0 for mark in _DEVICE_MARKS)


def _read_elf(data: elf.FileBytes, path: Path | None, found: FileContents) -> None:
    if len(data) >= 64 and data[:6] != elf.MAGIC_64_LITTLE:
        if _mentions_device_code(data):
            found.add_unread("only 64-bit little-endian files are read")
        return
    file = elf.ElfFile(data)
    if file.machine == elf.EM_CUDA:
        read_cubin(file, found)
        return
    if file.machine == elf.EM_AMDGPU:
        amdgpu.read_code_object(file, found)
        return
    producers = read_producers(file)
    found.producers |= producers
    found.is_object = file.type == elf.ET_REL
    found.ships = file.type in (elf.ET_EXEC, elf.ET_DYN)
    if found.ships and not file.sections:
        found.add_unread("its section headers were stripped")
    read_requirements(file, found)
    # A file of separate debug information keeps the sections' names, without their content.
    present = {section.name for section in file.sections if section.size and section.type != elf.SHT_NOBITS}
    if present.intersection(fatbin.SECTIONS):
        _read_fatbin(data, path, found, fatbin.is_device_linked(file))
    embedded.read_offload_sections(file, found)
    # SPIR-V and compiler IR do not name their compiler, which made the host code too.
    if found.kernels and not any(found.kernel_producers):
        found.kernel_producers.add(producers)


def _read_fatbin(data: elf.FileBytes, path: Path | None, found: FileContents, linked: bool = False) -> None:
    if path:
        fatbin.read_fatbin(path, found, linked)
        return
    with tempfile.NamedTemporaryFile(prefix="workbench-") as copy:
        copy.write(data)
        copy.flush()
        fatbin.read_fatbin(Path(copy.name), found, linked)
