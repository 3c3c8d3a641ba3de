"""After a build: check, by the marks in what it made, that it used the tools that the cell is named for."""

import os
import re
import struct
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from workbench.binaries import elf
from workbench.binaries.contents import DamagedBinary
from workbench.errors import Unavailable
from workbench.matrix.features import is_release_of
from workbench.matrix.model import Toolchain
from workbench.runtimes.interface import Pin
from workbench.runtimes.plan import canonical
from workbench.vendors.records import HostFile

_HOST_MARKS = {"gcc": r"GCC: \(.*?\) (\d+(?:\.\d+)*)", "clang": r"clang version (\d+(?:\.\d+)*)"}
_FORTRAN = re.compile(r"\.f(or|\d\d)?$", re.IGNORECASE)
# A build system tries compilers that it may not go on to use.
_TRIAL = re.compile(r"/(CMakeFiles/(\d+\.\d+[^/]*|CMakeTmp|CMakeScratch)|meson-private)/")
_CMAKE_VERSION = re.compile(r"^CMAKE_CACHE_(?:MAJOR|MINOR|PATCH)_VERSION:INTERNAL=(\d+)", re.MULTILINE)
_WITH_KERNELS = ".nvFatBinSegment"


def require_named_compilers(
    toolchain: Toolchain, versions: Mapping[str, str], files: Sequence[Path], has_kernels: bool
) -> None:
    """`versions` are those that the cell gave from the inside."""
    has_named_host = bool(toolchain.host or toolchain.os) and not toolchain.compiler.is_the_cxx_compiler
    if not (has_named_host or toolchain.device_compiler):
        return
    objects: dict[Path, HostFile] = {}
    linked: dict[Path, HostFile] = {}
    for path, is_object, marks in _host_files(files):
        (objects if is_object else linked)[path] = marks
    # A cell with only `gcc` has no second compiler to mistake for it.
    needs_marks = toolchain.device_compiler or toolchain.clang or (has_named_host and toolchain.os)
    marked = [marks for marks in (*objects.values(), *linked.values()) if _WITH_KERNELS in marks.sections]
    if needs_marks and has_kernels and not marked:
        raise Unavailable(
            "its kernels are only in archives, wheels or files of device code, which do not show who "
            "compiled them. Have the build keep its objects, libraries or programs."
        )
    if toolchain.device_compiler:
        _require_device_compiler(toolchain, objects, linked)
    if has_named_host:
        _require_host_compiler(toolchain, versions, objects, linked)


def require_pinned_packages(pins: Sequence[Pin], files: Sequence[Path], folder: Path) -> None:
    """A build can call another CMake by its path, and pip can replace a package in the cell's Python."""
    wanted = {canonical(pin.name): pin.version for pin in pins}
    for name, version, place in _packages_used(files, folder) if wanted else ():
        if name in wanted and not is_release_of(version, wanted[name]):
            raise Unavailable(
                f"its build used {name} {version}, not {wanted[name]}, as {place} shows. "
                "Have it take the one that the cell provides."
            )


def _require_device_compiler(
    toolchain: Toolchain, objects: Mapping[Path, HostFile], linked: Mapping[Path, HostFile]
) -> None:
    """Libraries and programs may hold a vendor's kernels too, so only an object must be all of one make."""
    own = toolchain.compiler
    remedy = f"Have the build use ${own.variables[0]}, and keep its objects."
    with_kernels = {
        path: marks for path, marks in {**objects, **linked}.items() if _WITH_KERNELS in marks.sections
    }
    for path in with_kernels.keys() & objects.keys():
        for other in toolchain.record.compilers:
            if other is not own and other.made(objects[path]):
                raise Unavailable(
                    f"{other.name} compiled {path.name}, and its row names {own.name}. {remedy}"
                )
    if with_kernels and not any(map(own.made, with_kernels.values())):
        path = next(iter(with_kernels))
        raise Unavailable(f"nothing shows that {own.name} compiled the kernels in {path.name}. {remedy}")


def _require_host_compiler(
    toolchain: Toolchain,
    versions: Mapping[str, str],
    objects: Mapping[Path, HostFile],
    linked: Mapping[Path, HostFile],
) -> None:
    """Linked files also have the marks of the C library's and the toolkit's objects."""
    family = "clang" if toolchain.clang else "gcc"
    wanted = versions[family]
    remedy = "Have the build use $CC and $CXX, and give nvcc no -ccbin of its own."
    for path, marks in objects.items():
        is_device_code = toolchain.compiler.has_own_releases and _WITH_KERNELS in marks.sections
        allowed = ("clang", versions["clang"]) if is_device_code else (family, wanted)
        makers = _makers(marks)
        if makers and allowed not in makers and not any(map(_FORTRAN.search, marks.symbols)):
            found = " ".join(makers[0])
            raise Unavailable(f"{found} compiled {path.name}, not {' '.join(allowed)}. {remedy}")
    marked = {path: makers for path, marks in linked.items() if (makers := _makers(marks))}
    if marked and not any((family, wanted) in makers for makers in marked.values()):
        raise Unavailable(f"{family} {wanted} left no mark in {next(iter(marked)).name}. {remedy}")


def _makers(file: HostFile) -> list[tuple[str, str]]:
    return [(name, found) for name, mark in _HOST_MARKS.items() for found in re.findall(mark, file.comment)]


def _host_files(files: Sequence[Path]) -> Iterator[tuple[Path, bool, HostFile]]:
    """Each with whether it is an object. A damaged one is for the reader of kernels to report."""
    for path in files:
        if path.is_symlink() or not path.is_file() or _TRIAL.search(str(path)):
            continue
        with path.open("rb") as stream:
            if stream.read(len(elf.MAGIC_64_LITTLE)) != elf.MAGIC_64_LITTLE:
                continue
        try:
            with elf.mapped(path) as data:
                file = elf.ElfFile(data)
                marks = HostFile(
                    sections=frozenset(section.name for section in file.sections),
                    symbols=frozenset(symbol.name for symbol in _local_symbols(file)),
                    comment=file.read_named(".comment").decode("latin-1"),
                )
        except (DamagedBinary, struct.error, ValueError, IndexError):
            continue
        if file.machine not in (elf.EM_CUDA, elf.EM_AMDGPU):
            yield path, file.type == elf.ET_REL, marks


def _local_symbols(file: elf.ElfFile) -> list[elf.ElfSymbol]:
    tables = file.of_type(elf.SHT_SYMTAB)
    return [
        symbol for table in tables for symbol in file.read_symbols(table) if symbol.binding == elf.STB_LOCAL
    ]


def _packages_used(files: Sequence[Path], folder: Path) -> Iterator[tuple[str, str, Path]]:
    for path in files:
        if path.name == "CMakeCache.txt" and path.is_file():
            numbers = _CMAKE_VERSION.findall(path.read_text(errors="replace"))
            if numbers:  # They stand in the order of their names: major, minor, patch.
                yield "cmake", ".".join(numbers), path.relative_to(folder)
    for parent, folders, _ in os.walk(folder):
        if Path(parent).name == "site-packages":
            for name in folders:
                if installed := re.fullmatch(r"([^-]+)-([^-]+)\.dist-info", name):
                    yield canonical(installed[1]), installed[2], Path(parent, name).relative_to(folder)
            folders.clear()
