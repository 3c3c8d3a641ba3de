"""Reads a build's files into one inventory."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from workbench.binaries import formats
from workbench.binaries.contents import FileContents
from workbench.binaries.linking import DeviceLinker
from workbench.binaries.packages import read_any
from workbench.errors import UsageError
from workbench.results.kernels import Inventory, Kernel, KernelOrigin, arch_order

# Unpacking, hashing and cuobjdump run outside the interpreter's lock. More threads would only add memory.
_THREADS = 4
# A build system tries each compiler on a program of its own, which is no evidence about the project.
COMPILER_PROBE = re.compile(r"(^|/)(CMakeFiles/(\d+\.\d+[^/]*|CMakeTmp|CMakeScratch)|meson-private)/")


class _GivenFile(NamedTuple):
    path: Path
    size: int
    contents: list[FileContents]
    """Its own, and then its members'."""


def read_inventory(files: Sequence[Path], root: Path, strict: bool = False) -> Inventory:
    """Files of other types are skipped. Places are named from `root`, which may be the only file itself.

    A damaged file becomes an unread entry. With `strict` it is an error, and so is finding no GPU code.
    """
    with ThreadPoolExecutor(_THREADS) as member_pool, ThreadPoolExecutor(_THREADS) as file_pool:
        outcomes = file_pool.map(lambda path: _read(path, root, member_pool), _distinct(files, root))
        given = [file for file in outcomes if file.contents]
    contents = []
    for file in given:
        for found in file.contents:
            if found.damage and strict:
                member = "" if found is file.contents[0] else f": {found.place}"
                raise UsageError(f"{file.path}{member} {found.damage}. Build or download it again.")
            if found.damage:
                found.add_unread(f"it {found.damage}")
            contents.append(found)
    inventory = replace(_summarise(contents, _size(given)), origins=_origins(given))
    if strict and not (inventory.kernels or inventory.architectures or inventory.ptx):
        raise UsageError(
            f"{root} holds no GPU code. Give an object, a library, a program or a wheel that was built "
            "with CUDA, HIP or SYCL, or a folder of them."
        )
    return inventory


def files_under(root: Path) -> list[Path]:
    """Also behind links to folders, except those that lead back to `root` or above it."""
    if not root.is_dir():
        return [root]

    def refuse(error: OSError) -> None:
        raise UsageError(f"{error.filename}: {error.strerror}. Make it readable.")

    files: list[Path] = []
    walked: list[Path] = []
    # Links wait until the real folders are done, so that a file goes by its real name.
    waiting = [root]
    while waiting:
        top = waiting.pop(0)
        real = top.resolve()
        if any(real.is_relative_to(done) for done in walked) or real in root.resolve().parents:
            continue
        walked.append(real)
        for parent, folders, names in os.walk(top, onerror=refuse):
            files += [Path(parent, name) for name in names]
            folders.sort()
            waiting += [Path(parent, name) for name in folders if Path(parent, name).is_symlink()]
    return files


def _distinct(files: Sequence[Path], root: Path) -> Iterator[Path]:
    """Each file once, under its real name if that is among them: libx.so is a link to libx.so.1."""
    seen = set()
    for path in sorted(files, key=lambda path: (path.is_symlink(), path)):
        if not path.is_file() or COMPILER_PROBE.search(_place(path, root)):
            continue
        status = path.stat()
        if (status.st_dev, status.st_ino) not in seen:
            seen.add((status.st_dev, status.st_ino))
            yield path


def _place(path: Path, root: Path) -> str:
    place = str(path.relative_to(root)) if path != root and path.is_relative_to(root) else path.name
    return os.fsencode(place).decode(errors="replace")


def _read(path: Path, root: Path, pool: ThreadPoolExecutor) -> _GivenFile:
    place = _place(path, root)
    try:
        with path.open("rb") as file:
            head = file.read(formats.HEAD_BYTES)
    except OSError as error:
        return _GivenFile(path, 0, [FileContents(place, damage=f"cannot be opened ({error.strerror})")])
    return _GivenFile(path, path.stat().st_size, read_any(path, place, head, pool))


def _origins(given: Sequence[_GivenFile]) -> tuple[KernelOrigin, ...]:
    places: dict[tuple[tuple[tuple[str, str], ...], bool], str] = {}
    for file in given:
        for found in file.contents:
            is_object = found.is_object and found is file.contents[0]
            for producers in filter(None, found.kernel_producers):
                places.setdefault((tuple(sorted(producers)), is_object), found.place)
    return tuple(
        KernelOrigin(producers=producers, place=place, is_object=is_object)
        for (producers, is_object), place in sorted(places.items())
    )


def _size(given: Sequence[_GivenFile]) -> int:
    shipped = [file for file in given if file.contents[0].ships]
    return sum(file.size for file in shipped or given)


def _summarise(contents: Sequence[FileContents], size: int) -> Inventory:
    if not contents:
        return Inventory()
    total = FileContents("")
    provided = set()
    for found in contents:
        total.architectures |= found.architectures
        total.ptx |= found.ptx
        total.producers |= found.producers
        total.needed |= found.needed
        total.symbol_versions |= found.symbol_versions
        provided.add(found.soname or Path(found.place).name)
    return Inventory(
        kernels=_merged_kernels(contents, DeviceLinker(contents).kernels_of),
        ptx_kernels=_merged_kernels(contents, lambda found: found.ptx_kernels),
        linked_files=tuple(sorted({found.place for found in contents if found.ships})),
        architectures=tuple(sorted(total.architectures, key=arch_order)),
        ptx=tuple(sorted(total.ptx, key=arch_order)),
        needed=tuple(sorted(total.needed - provided)),
        glibc=_newest("GLIBC", total.symbol_versions),
        libstdcxx=_newest("GLIBCXX", total.symbol_versions),
        size_bytes=size,
        producers=tuple(sorted(total.producers)),
    )


def _merged_kernels(
    contents: Sequence[FileContents], kernels_of: Callable[[FileContents], Iterable[Kernel]]
) -> tuple[Kernel, ...]:
    """Equal code is one entry, with all its places."""
    places: dict[Kernel, list[str]] = defaultdict(list)
    copies: Counter[tuple[str, str, str]] = Counter()
    for found in contents:
        for kernel in kernels_of(found):
            key = (found.place, kernel.name, kernel.arch)
            copies[key] += 1
            places[kernel].append(found.place if copies[key] == 1 else f"{found.place}#{copies[key]}")
    kernels = [replace(kernel, places=tuple(sorted(where))) for kernel, where in places.items()]
    return tuple(sorted(kernels, key=lambda kernel: (kernel.name, arch_order(kernel.arch), kernel.places)))


def _newest(library: str, symbol_versions: Iterable[str]) -> str | None:
    versions = []
    for name in symbol_versions:
        if match := re.fullmatch(rf"{library}_(\d+(?:\.\d+)*)", name):
            versions.append(match[1])
    return max(versions, key=lambda version: tuple(map(int, version.split("."))), default=None)
