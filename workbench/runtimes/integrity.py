"""Is an installed prefix still as the installer left it?

A record holds each file's checksum and what `stat` said of it. As in git's index, only a file whose `stat`
has changed is read again. That happens harmlessly too: when a cache is copied, or when another install
links to the same file in the package cache.
"""

import os
import stat
import zlib
from contextlib import suppress
from pathlib import Path

import msgspec

from workbench.files import write_atomically

SIZES = ".workbench-files.json"
"""The size of each file, which the installer writes last. Release 0.1 kept no other record."""
_RECORD = ".workbench-record"
_DAMAGE_NOTE = ".workbench-damaged"


class _Recorded(msgspec.Struct, array_like=True, gc=False):
    size: int
    checksum: int
    modified_ns: int
    changed_ns: int


def record_files(prefix: Path) -> None:
    record = {}
    for name, status in _files(prefix).items():
        record[name] = _describe(prefix / name, status)
    _save(prefix, record)


def changed_file(prefix: Path) -> str | None:
    """The name of a file that was added, changed or removed, if there is one."""
    try:
        if not (prefix / _RECORD).exists():
            return _adopt(prefix)
        return _compare(prefix)
    except OSError as error:
        return os.path.relpath(error.filename or prefix, prefix)
    except msgspec.DecodeError:
        return _RECORD


def note_damage(prefix: Path) -> None:
    """For commands that are too many to afford `changed_file`."""
    with suppress(OSError):
        (prefix / _DAMAGE_NOTE).touch()


def is_known_damaged(prefix: Path) -> bool:
    return (prefix / _DAMAGE_NOTE).exists()


def installation(prefix: Path) -> int | None:
    """Differs after each repair."""
    try:
        return (prefix / SIZES).stat().st_mtime_ns
    except OSError:
        return None


def _compare(prefix: Path) -> str | None:
    record = msgspec.msgpack.decode((prefix / _RECORD).read_bytes(), type=dict[str, _Recorded])
    files = _files(prefix)
    if added_or_removed := files.keys() ^ record.keys():
        return min(added_or_removed)
    reread = False
    for name, status in files.items():
        was = record[name]
        if status.st_size != was.size:
            return name
        if status.st_mtime_ns != was.modified_ns or status.st_ctime_ns != was.changed_ns:
            record[name] = _describe(prefix / name, status)
            if record[name].checksum != was.checksum:
                return name
            reread = True
    if reread:
        _save(prefix, record)
    return None


def _adopt(prefix: Path) -> str | None:
    """Judge a prefix of release 0.1 by its sizes and times, and give it a record if it passes."""
    sizes = msgspec.json.decode((prefix / SIZES).read_bytes(), type=dict[str, int])
    installed = (prefix / SIZES).stat()
    files = _files(prefix)
    for name in sizes.keys() - files.keys():
        if not _is_ignored(name):
            return name
    others = {path.parent: path.stat().st_mtime_ns for path in prefix.parent.glob(f"*/{SIZES}")}
    for name, status in files.items():
        # That release did not list links to folders, or bytecode.
        unlisted = name not in sizes and (stat.S_ISLNK(status.st_mode) or name.endswith(".pyc"))
        if not unlisted and sizes.get(name) != status.st_size:
            return name
        if status.st_nlink == 1 and status.st_ctime_ns > installed.st_ctime_ns:
            return name
        # Through the package cache, a write to an older prefix reaches all that were installed after it.
        for other, other_installed_ns in others.items():
            if status.st_mtime_ns > other_installed_ns and _is_same_file(status, other / name):
                return name
    record_files(prefix)
    return None


def _is_same_file(status: os.stat_result, path: Path) -> bool:
    return os.path.lexists(path) and os.path.samestat(status, path.lstat())


def _describe(path: Path, status: os.stat_result) -> _Recorded:
    checksum = stat.S_IFMT(status.st_mode)
    if stat.S_ISLNK(status.st_mode):
        checksum = zlib.crc32(bytes(path.readlink()), checksum)
    elif stat.S_ISREG(status.st_mode):
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                checksum = zlib.crc32(block, checksum)
    return _Recorded(status.st_size, checksum, status.st_mtime_ns, status.st_ctime_ns)


def _save(prefix: Path, record: dict[str, _Recorded]) -> None:
    with suppress(PermissionError):  # Another user's prefix is read again next time.
        write_atomically(prefix / _RECORD, msgspec.msgpack.encode(record))


def _files(prefix: Path) -> dict[str, os.stat_result]:
    """Links count as files, and are not followed."""
    files = {}
    pending = [""]
    while pending:
        folder = pending.pop()
        with os.scandir(f"{prefix}/{folder}") as entries:
            for entry in entries:
                name = folder + entry.name
                if _is_ignored(name):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    pending.append(f"{name}/")
                else:
                    files[name] = entry.stat(follow_symlinks=False)
    return files


def _is_ignored(name: str) -> bool:
    """Bytecode caches, and the records themselves with their drafts."""
    return "__pycache__" in name or name.startswith((".workbench-", "..workbench-"))
