"""Wheels, other zip files and tarballs. A member is named without its package, whose name may change."""

import tarfile
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from contextlib import ExitStack
from functools import partial
from itertools import chain
from pathlib import Path

import zstandard

from workbench.binaries import formats
from workbench.binaries.contents import FileContents
from workbench.binaries.spirv import ZSTD_MAGIC
from workbench.binaries.wheel import ZIP_MAGIC, member_chunks

_TARBALLS = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz", ".tar.zst", ".tzst")
_DEEPEST = 3
_CHUNK_BYTES = 1 << 18


def read_any(
    path: Path, place: str, head: bytes, pool: Executor | None = None, depth: int = 0
) -> list[FileContents]:
    """The file's own contents, and then its members'. Nothing if it is neither code nor a package of code."""
    if formats.is_compiled(head):
        return formats.read_file(path, place)
    if not _is_package(place, head):
        return formats.unrecognised(place, head)
    found = FileContents(place)
    members: list[FileContents] = []
    with formats.noting_damage(found):
        if depth == _DEEPEST:
            found.add_unread("it is packed too deeply")
        elif _is_zip(place, head):
            found.ships = True
            members.extend(_read_zip(path, pool, depth))
        else:
            members.extend(_read_tarball(path, head, depth))
    if not (members or found.kernels or found.damage or place.endswith(".whl")):
        return []
    return [found, *members]


def _is_zip(place: str, head: bytes) -> bool:
    return head.startswith(ZIP_MAGIC) or place.endswith(".whl")


def _is_package(place: str, head: bytes) -> bool:
    return _is_zip(place, head) or (bool(head) and place.endswith(_TARBALLS))


def _read_zip(path: Path, pool: Executor | None, depth: int) -> Iterator[FileContents]:
    with zipfile.ZipFile(path) as package:

        def read(member: zipfile.ZipInfo) -> list[FileContents]:
            found = FileContents(member.filename)
            with formats.noting_damage(found):
                with package.open(member) as packed:
                    head = packed.read(formats.HEAD_BYTES)
                return _read_member(found.place, head, member_chunks(path, member), depth)
            return [found]

        # The largest first, so that no thread is left with a long job at the end.
        members = sorted(package.infolist(), key=lambda member: -member.file_size)
        for contents in pool.map(read, members) if pool else map(read, members):
            yield from contents


def _read_tarball(path: Path, head: bytes, depth: int) -> Iterator[FileContents]:
    with ExitStack() as stack:
        file = stack.enter_context(path.open("rb"))
        if head.startswith(ZSTD_MAGIC):
            unpacked = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
            package = stack.enter_context(tarfile.open(fileobj=unpacked, mode="r|"))
        else:
            package = stack.enter_context(tarfile.open(fileobj=file, mode="r:*"))
        for member in package:
            if member.isfile() and (content := package.extractfile(member)):
                start = content.read(formats.HEAD_BYTES)
                rest = iter(partial(content.read, _CHUNK_BYTES), b"")
                place = member.name.encode(errors="replace").decode()
                yield from _read_member(place, start, chain([start], rest), depth)


def _read_member(place: str, head: bytes, chunks: Iterable[bytes], depth: int) -> list[FileContents]:
    if not (formats.is_compiled(head) or _is_package(place, head)):
        return formats.unrecognised(place, head)
    with tempfile.NamedTemporaryFile(prefix="workbench-") as copy:
        copy.writelines(chunks)
        copy.flush()
        return read_any(Path(copy.name), place, head, depth=depth + 1)
