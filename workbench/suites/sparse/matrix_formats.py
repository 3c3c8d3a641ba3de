"""Parse one matrix file. Archives are read as streams: nothing is ever unpacked to disk."""

import bz2
import gzip
import io
import tarfile
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array, load_npz

from workbench.errors import UsageError

MAX_DIMENSION = 1 << 27
MAX_ENTRIES = 1 << 29
MAX_MEMBERS = 10_000
MAX_EXPANSION = 200
FREE_EXPANSION_BYTES = 64 << 20
"""A file may unpack to this many bytes, or to MAX_EXPANSION times its size if that is more."""

_TAR_SUFFIXES = (".tar.gz", ".tgz", ".tar.bz2")
SUFFIXES = (".mtx", ".mtx.gz", ".mtx.bz2", ".smtx", ".smtx.gz", ".smtx.bz2", ".npz", *_TAR_SUFFIXES)

_VALUE_COLUMNS: dict[str, list[tuple[str, str]]] = {
    "pattern": [],
    "real": [("real", "f8")],
    "double": [("real", "f8")],
    "integer": [("real", "f8")],
    "unsigned-integer": [("real", "f8")],
    "complex": [("real", "f8"), ("imaginary", "f8")],
}
_SYMMETRIES = ("general", "symmetric", "skew-symmetric", "hermitian")
_DAMAGED = (OSError, EOFError, zlib.error, tarfile.TarError, zipfile.BadZipFile)


def suffix_of(path: Path) -> str:
    """Empty for a format that we do not read."""
    return next((suffix for suffix in SUFFIXES if path.name.lower().endswith(suffix)), "")


def read_matrix(path: Path) -> csr_array:
    try:
        return _canonical(_parse(path))
    except ValueError as error:
        raise UsageError(f"{path}: {error}") from error
    except _DAMAGED as error:
        raise UsageError(f"{path}: cannot be read ({error}); check it, or fetch it again") from error
    except MemoryError as error:
        raise UsageError(f"{path}: does not fit in memory; use a smaller matrix") from error


def _parse(path: Path) -> Any:
    suffix = suffix_of(path)
    if suffix == ".npz":
        return _read_npz(path)
    if suffix in _TAR_SUFFIXES:
        return _read_tar(path)
    with _unpacked(path) as stream:
        return _read_smtx(_text(stream)) if suffix.startswith(".smtx") else _read_mtx(_text(stream))


def _canonical(parsed: Any) -> csr_array:
    wide = np.complex128 if parsed.dtype.kind == "c" else np.float64
    matrix: Any = csr_array(parsed.astype(wide, copy=False))
    matrix.sum_duplicates()
    if (bad := np.flatnonzero(~np.isfinite(matrix.data))).size:
        row = np.searchsorted(matrix.indptr, bad[0], side="right")
        raise ValueError(
            f"row {row}, column {matrix.indices[bad[0]] + 1} holds {matrix.data[bad[0]]}; "
            "results can be checked only for finite values"
        )
    return csr_array(matrix)


def _check_size(rows: int, cols: int, entries: int) -> None:
    if max(rows, cols) > MAX_DIMENSION or entries > MAX_ENTRIES:
        raise ValueError(
            f"a {rows} × {cols} matrix with {entries} entries is past the limit of "
            f"{MAX_DIMENSION} rows or columns and {MAX_ENTRIES} entries"
        )


def _check_expansion(path_bytes: int, unpacked_bytes: int) -> None:
    if unpacked_bytes > max(FREE_EXPANSION_BYTES, MAX_EXPANSION * path_bytes):
        raise ValueError(
            f"unpacks to over {MAX_EXPANSION} times its size; if that is right, store it uncompressed"
        )


class _Metered(io.RawIOBase):
    """Refuses to unpack without end."""

    def __init__(self, source: Any, packed_bytes: int) -> None:
        self._source = source
        self._packed_bytes = packed_bytes
        self._unpacked_bytes = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count: int = self._source.readinto(buffer)
        self._unpacked_bytes += count
        _check_expansion(self._packed_bytes, self._unpacked_bytes)
        return count


@contextmanager
def _unpacked(path: Path) -> Iterator[_Metered]:
    openers: dict[str, Any] = {".gz": gzip.open, ".tgz": gzip.open, ".bz2": bz2.open}
    with openers.get(path.suffix.lower(), open)(path, "rb") as source:
        yield _Metered(source, path.stat().st_size)


def _text(stream: _Metered) -> TextIO:
    # Old headers credit their authors in Latin-1; a replaced byte in a number still fails to parse.
    return io.TextIOWrapper(io.BufferedReader(stream, 1 << 20), encoding="utf-8-sig", errors="replace")


def _read_tar(path: Path) -> Any:
    with _unpacked(path) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
        wanted = _matrix_member(archive, path.stat().st_size)
        while stream.read(1 << 20):  # the checksum comes last
            pass
    with _unpacked(path) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
        member = next(member for member in archive if member.isfile() and member.name == wanted)
        return _read_mtx(_text(_Metered(archive.extractfile(member), member.size)))


def _matrix_member(archive: tarfile.TarFile, packed_bytes: int) -> str:
    """SuiteSparse's NAME/NAME.mtx, or else the only Matrix Market file."""
    matrices: list[str] = []
    for count, member in enumerate(archive, 1):
        name = PurePosixPath(member.name)
        if name.is_absolute() or ".." in name.parts:
            raise ValueError(f"its member {member.name!r} lies outside the archive's folder")
        if count > MAX_MEMBERS:
            raise ValueError(f"has more than the limit of {MAX_MEMBERS} members; pass the matrix alone")
        _check_expansion(packed_bytes, member.offset_data + member.size)
        if member.isfile() and name.suffix.lower() == ".mtx" and not name.name.startswith("."):
            matrices.append(member.name)
    chosen = [name for name in matrices if PurePosixPath(name).stem == PurePosixPath(name).parent.name]
    if len(chosen or matrices) != 1:
        raise ValueError(
            f"holds {len(matrices)} .mtx files and no single NAME/NAME.mtx; unpack it and pass the matrix"
        )
    return (chosen or matrices)[0]


def _read_npz(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        _check_expansion(path.stat().st_size, sum(member.file_size for member in archive.infolist()))
    try:
        matrix: Any = load_npz(path)
    except (ValueError, KeyError, TypeError, NotImplementedError, AttributeError, OverflowError) as error:
        raise ValueError(f"is not a matrix that scipy.sparse.save_npz wrote ({error})") from error
    if matrix.ndim != 2:
        raise ValueError(f"has {matrix.ndim} dimensions, and a matrix has two")
    _check_size(matrix.shape[0], matrix.shape[1], matrix.data.size)
    if matrix.format in ("csr", "csc", "bsr"):
        matrix.check_format(full_check=True)
    return matrix


def _read_smtx(text: TextIO) -> Any:
    """DLMC stores a pattern in three lines: sizes, row offsets and columns."""
    rows, cols, entries = _sizes(text.readline().replace(",", " "), "rows, columns, entries")
    _check_size(rows, cols, entries)
    offsets, columns = (_numbers([text.readline()], np.int64) for _ in range(2))
    if offsets.size != rows + 1 or columns.size != entries or offsets[-1] != entries or text.read().strip():
        raise ValueError(
            f"its first line promises {rows + 1} row offsets and {entries} columns, "
            "but the other two lines disagree; is the file complete?"
        )
    matrix: Any = csr_array((np.ones(entries), columns, offsets), shape=(rows, cols))
    if (np.diff(offsets) < 0).any() or ((columns < 0) | (columns >= cols)).any():
        raise ValueError(f"row offsets must not decrease, and columns must lie in 0 to {cols - 1}")
    return matrix


def _read_mtx(text: TextIO) -> Any:
    """Not scipy.io.mmread: it reads `1,5` as 1 and `1.5D+03` as 1.5, and crashes on some cut files."""
    layout, field, symmetry = _banner(text.readline(1024))
    size_line = next((line for line in text if line.strip() and not line.lstrip().startswith("%")), "")
    if layout == "coordinate":
        rows, cols, entries = _sizes(size_line, "rows columns entries")
        columns = [("row", "i4"), ("col", "i4"), *_VALUE_COLUMNS[field]]
    else:
        rows, cols = _sizes(size_line, "rows columns")
        stored = rows - (symmetry == "skew-symmetric")
        entries = rows * cols if symmetry == "general" else stored * (stored + 1) // 2
        columns = _VALUE_COLUMNS[field]
    _check_size(rows, cols, entries)
    if symmetry != "general" and rows != cols:
        raise ValueError(f"a {symmetry} matrix must be square, and this one is {rows} × {cols}")

    table = _numbers(text, columns)
    if table.size != entries:
        raise ValueError(
            f"the header promises {entries} entries, but there are {table.size}; is the file complete?"
        )
    values = np.ones(entries) if field == "pattern" else table["real"].copy()
    if field == "complex":
        values = values.astype(np.complex128)
        values.imag = table["imaginary"]
    if layout == "coordinate":
        row, col = _positions(table, rows, cols)
    else:
        row, col = _array_positions(rows, cols, symmetry)
        row, col, values = (array[values != 0] for array in (row, col, values))
    if symmetry != "general":
        row, col, values = _mirrored(row, col, values, symmetry)
    return coo_array((values, (row, col)), shape=(rows, cols))


def _banner(line: str) -> tuple[str, str, str]:
    match line.lower().split():
        case ["%%matrixmarket" | "%matrixmarket", "matrix", "coordinate" | "array" as layout, field, shape]:
            if field in _VALUE_COLUMNS and shape in _SYMMETRIES and (layout, field) != ("array", "pattern"):
                return layout, field, shape
    if line.startswith("version https://git-lfs"):
        raise ValueError("is a Git LFS pointer; run `git lfs pull`")
    raise ValueError(
        "line 1 must be like '%%MatrixMarket matrix coordinate real general', in ASCII or UTF-8, "
        f"but is {line.strip()[:60]!r}"
    )


def _sizes(line: str, meaning: str) -> list[int]:
    words = line.split()
    if len(words) != len(meaning.split()) or not all(word.isdecimal() for word in words):
        raise ValueError(f"expected the sizes as '{meaning}', but found {line.strip()[:60]!r}")
    return [int(word) for word in words]


def _numbers(lines: Any, dtype: Any) -> NDArray[Any]:
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # a matrix may have no entry
        try:
            return np.loadtxt(lines, dtype=dtype, comments="%", ndmin=1)
        except ValueError as error:
            if " at row " not in str(error):
                raise
            cause = str(error).partition("; use `usecols`")[0].rstrip(".")
            raise ValueError(
                f"among the entries, {cause}; write numbers like 1.5e3, with spaces between them"
            ) from error


def _positions(table: NDArray[Any], rows: int, cols: int) -> tuple[NDArray[Any], NDArray[Any]]:
    row, col = table["row"], table["col"]
    if (outside := np.flatnonzero((row < 1) | (row > rows) | (col < 1) | (col > cols))).size:
        first = outside[0]
        raise ValueError(
            f"entry {first + 1} at ({row[first]}, {col[first]}) lies outside the {rows} × {cols} matrix; "
            "Matrix Market counts from 1"
        )
    return row - 1, col - 1


def _array_positions(rows: int, cols: int, symmetry: str) -> tuple[NDArray[Any], NDArray[Any]]:
    """Column by column; only the lower triangle of a matrix with a symmetry."""
    if symmetry == "general":
        col, row = np.divmod(np.arange(rows * cols), max(rows, 1))
    else:
        col, row = np.triu_indices(rows, int(symmetry == "skew-symmetric"))
    return row, col


def _mirrored(
    row: NDArray[Any], col: NDArray[Any], values: NDArray[Any], symmetry: str
) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    off = row != col
    if (row > col).any() and (row < col).any():
        below = (row[row > col].astype(np.int64) << 32) | col[row > col]
        above = (col[row < col].astype(np.int64) << 32) | row[row < col]
        if np.isin(above, below).any():
            raise ValueError(f"says '{symmetry}' but stores both triangles; store one, or say 'general'")
    images = {"symmetric": np.positive, "skew-symmetric": np.negative, "hermitian": np.conjugate}
    return (
        np.concatenate([row, col[off]]),
        np.concatenate([col, row[off]]),
        np.concatenate([values, images[symmetry](values[off])]),
    )
