"""Bundles: a built cell in one zip file, to run on a host with no network, engine or toolkit."""

import lzma
import shutil
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from workbench.build.product import Built, Product
from workbench.cache import ContentStore
from workbench.catalog import Catalog
from workbench.errors import Unavailable, UsageError
from workbench.files import replacing
from workbench.hashing import digest, file_digest
from workbench.matrix.model import Cell, Toolchain
from workbench.matrix.schema import DeviceKind, PackageName
from workbench.matrix.tables import Architecture, Name, Variable
from workbench.results.folder import slug
from workbench.runtimes.interface import Environment
from workbench.vendors.records import Vendor

FORMAT = 1
MAX_BYTES = 32 << 30
_MANIFEST = "bundle.json"
_MAX_MANIFEST_BYTES = 1 << 20
_SMALL_BYTES = 300 << 20
HERE = "{bundle}"
"""Stands for the unpacked folder in a manifest's command and variables."""
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, KeyError, msgspec.DecodeError)


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    vendor: Vendor
    version: Name
    gcc: Name | None
    cusparse: Name | None
    hip: Name | None
    row_arch: Architecture | None
    row_name: Name | None
    device: DeviceKind
    row_env: dict[str, str]
    tags: tuple[str, ...]
    arch: str | None
    versions: dict[str, str]
    warnings: tuple[str, ...]
    argv: tuple[str, ...]
    env: dict[str, str]
    clang: Name | None = None
    compiler: Name | None = None
    os: Name | None = None
    row_versions: tuple[tuple[PackageName, Name], ...] = ()
    row_vary: tuple[tuple[Variable, str], ...] = ()


@dataclass(frozen=True)
class Bundle:
    path: Path
    manifest: Manifest
    cell: Cell

    def unpack(self, cell: Cell, store: ContentStore, host: Environment) -> Built:
        folder = store.get(digest("bundle", file_digest(self.path)), self._extract)
        argv = tuple(word.replace(HERE, str(folder)) for word in self.manifest.argv)
        env = {name: value.replace(HERE, str(folder)) for name, value in self.manifest.env.items()}
        product = Product(folder, folder.name, argv, env, self.manifest.warnings)
        return Built(cell, host, product, self.manifest.arch, self.manifest.versions)

    def _extract(self, folder: Path) -> None:
        try:
            with zipfile.ZipFile(self.path) as archive:
                size = sum(member.file_size for member in archive.infolist())
                if size > MAX_BYTES:
                    raise UsageError(
                        f"{self.path} unpacks to over {MAX_BYTES >> 30} GiB, which no bundle does."
                    )
                if size > shutil.disk_usage(folder).free:
                    raise Unavailable(
                        f"{self.path} needs {size >> 20} MiB in {folder.parent}; use --cache-dir."
                    )
                for member in archive.infolist():
                    Path(archive.extract(member, folder)).chmod(0o755)
        except _DAMAGE as error:
            raise _damaged(self.path, error) from error


def prepare_folder(out: Path, cells: Sequence[Cell]) -> None:
    try:
        out.mkdir(parents=True, exist_ok=True)
        # Empty until it is built: a failed build must leave neither an older bundle nor a silent gap.
        for cell in cells:
            location(out, cell).write_bytes(b"")
    except OSError as error:
        raise UsageError(f"--bundle {out}: {error.strerror}. Name a writable folder.") from error


def write(built: Built, portable: Product, out: Path) -> Path:
    """Pack `portable`, whose command and variables name its folder as `HERE`."""
    cell, toolchain = built.cell, built.cell.toolchain
    manifest = Manifest(
        vendor=toolchain.vendor,
        version=toolchain.version,
        gcc=toolchain.gcc,
        cusparse=toolchain.cusparse,
        hip=toolchain.hip,
        row_arch=cell.arch,
        row_name=cell.row_name,
        # "none" says that the building host has no GPU; a bundle is made in order to be run.
        device="gpu" if cell.device == "none" else cell.device,
        row_env=dict(cell.env),
        tags=cell.tags,
        arch=built.arch,
        versions=dict(built.promised),
        warnings=built.product.warnings,
        argv=portable.argv,
        env=dict(portable.env),
        clang=toolchain.clang,
        compiler=toolchain.device_compiler,
        os=toolchain.os,
        row_versions=cell.versions,
        row_vary=cell.vary,
    )
    files = sorted(path for path in portable.folder.rglob("*") if path.is_file())
    # LZMA halves a CUDA bundle, but would take many minutes over oneAPI's runtime.
    small = sum(path.stat().st_size for path in files) < _SMALL_BYTES
    target = location(out, cell)
    method = zipfile.ZIP_LZMA if small else zipfile.ZIP_DEFLATED
    with (
        replacing(target) as partial,
        zipfile.ZipFile(partial, "w", method, compresslevel=1, strict_timestamps=False) as archive,
    ):
        archive.writestr(_MANIFEST, msgspec.json.encode(manifest))
        for path in files:
            archive.write(path, path.relative_to(portable.folder))
    return target


def location(folder: Path, cell: Cell) -> Path:
    return folder / f"{slug(cell.id)}.zip"


def find(path: Path, catalog: Catalog) -> dict[str, Bundle]:
    """The bundles in a folder, or one bundle file, by cell id."""
    bundles: dict[str, Bundle] = {}
    for file in [path] if path.is_file() else sorted(path.glob("*.zip")):
        found = _read(file, catalog)
        if (twin := bundles.setdefault(found.cell.id, found)) is not found:
            raise UsageError(f"{twin.path} and {file} both hold {found.cell.id}. Remove one.")
    if not bundles:
        raise UsageError(f"{path} holds no bundle. Write some with `workbench build --bundle {path}`.")
    return bundles


def _read(path: Path, catalog: Catalog) -> Bundle:
    if not path.stat().st_size:
        raise Unavailable(
            f"{path} is empty: its build failed or was interrupted. Build it again, or remove it."
        )
    try:
        with zipfile.ZipFile(path) as archive, archive.open(_MANIFEST) as file:
            fields = msgspec.json.decode(file.read(_MAX_MANIFEST_BYTES), type=dict)
        if fields["format"] != FORMAT:
            raise UsageError(f"{path} has format {fields['format']}, not {FORMAT}; upgrade workbench.")
        manifest = msgspec.convert(fields, Manifest)
    except (*_DAMAGE, OSError) as error:
        raise _damaged(path, error) from error
    release = catalog.named(manifest.vendor, manifest.version)
    toolchain = Toolchain(
        manifest.vendor, manifest.version, release, manifest.gcc, manifest.cusparse, manifest.hip
    )
    toolchain = replace(toolchain, clang=manifest.clang, device_compiler=manifest.compiler, os=manifest.os)
    cell = Cell(toolchain, device=manifest.device, arch=manifest.row_arch, row_name=manifest.row_name)
    cell = replace(cell, versions=manifest.row_versions, vary=manifest.row_vary)
    return Bundle(path, manifest, replace(cell, env=manifest.row_env, tags=manifest.tags))


def _damaged(path: Path, error: Exception) -> UsageError:
    return UsageError(f"{path} is damaged, or is no bundle ({error}). Copy or build it again.")
