"""Say which package holds a header, library or CMake target that a build missed, from images/headers.toml."""

from collections.abc import Iterator, Sequence
from functools import cache

import msgspec

from workbench.paths import IMAGES
from workbench.runtimes.recipes import package_name

# CMake's FindCUDAToolkit names most targets after their libraries. These are the exceptions.
_CMAKE_NAMES = {"nvml": "-lnvidia-ml", "nvtx3": "nvtx3/nvToolsExt.h", "nvtx": "nvtx3/nvToolsExt.h"}


class _Loss(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    last: str
    first_without: str
    names: tuple[str, ...]
    into: str | None = None


class _Package(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    vendor: str
    name: str
    holds: tuple[str, ...]
    releases: tuple[str, ...] = ()
    built_in: bool = False
    removed: tuple[_Loss, ...] = ()
    moved: tuple[_Loss, ...] = ()


def package_note(missing: str, vendor: str, listed: Sequence[str]) -> str | None:
    """`missing` is a header as it was included, `-lNAME`, or a target or package of CMake's.

    `listed` are the suite's `packages`, so that nobody is told to add one that they have.
    """
    installed = {package_name(spec.removeprefix("apt:")) for spec in listed}
    packages = [
        msgspec.structs.replace(package, built_in=True) if package.name in installed else package
        for package in _packages()
        if package.vendor == vendor
    ]
    for name in _spellings(missing):
        for explain in (_removal, _holder, _move, _namesake):
            if notes := [note for package in packages if (note := explain(name, package))]:
                return notes[0]
    return None


def toolkit_package(name: str, vendor: str) -> str | None:
    """The one that a suite must list to have this header, library or CMake package."""
    for spelling in _spellings(name):
        for package in _packages():
            if package.vendor == vendor and is_among(spelling, package.holds):
                return package.name
    return None


def is_part_of_toolkit(name: str) -> bool:
    """Not so NCCL, say, which has releases of its own."""
    return any(package.name == name and package.releases for package in _packages())


def _spellings(missing: str) -> Iterator[str]:
    if missing.startswith("-l") or "." in missing or "/" in missing:
        yield missing
        return
    name = missing.rpartition("::")[2]
    for spelling in (name, name.lower()):
        yield from (_CMAKE_NAMES.get(spelling, f"cmake:{spelling}"), f"-l{spelling}")


def _removal(name: str, package: _Package) -> str | None:
    for loss in package.removed:
        if name in loss.names:
            note = (
                f"{name} was removed: {package.vendor}-{loss.last} has it, and {loss.first_without} does not."
            )
            # A library may have given way to a header that needs none.
            header = f"{name[2:]}.h" if name.startswith("-l") else name
            successor = _namesake(header, package)
            return f"{note} {successor}" if successor else note
    return None


def _holder(name: str, package: _Package) -> str | None:
    if not is_among(name, package.holds):
        return None
    what = name.removeprefix("cmake:")
    if package.built_in:
        return f"{what} is in {package.name}, which is installed, so the build looks in the wrong place."
    return f"{what} is in the package {package.name}, which the suite's `packages` must list."


def _move(name: str, package: _Package) -> str | None:
    for loss in package.moved:
        if is_among(name, loss.names):
            return (
                f"From {package.vendor}-{loss.first_without}, the toolkit's {name.partition('/')[0]}/ is in "
                f"include/{loss.into}/. A host compiler needs that folder on its include path."
            )
    return None


def _namesake(name: str, package: _Package) -> str | None:
    for header in package.holds:
        if header.endswith(f"/{name}"):
            state = "is installed" if package.built_in else "the suite's `packages` must list"
            return f"Use <{header}> instead, from {package.name}, which {state}."
    return None


def is_among(name: str, entries: Sequence[str]) -> bool:
    return any(name == entry or (entry.endswith("/") and name.startswith(entry)) for entry in entries)


@cache
def _packages() -> list[_Package]:
    content = (IMAGES / "headers.toml").read_bytes()
    return msgspec.toml.decode(content, type=dict[str, list[_Package]])["package"]
