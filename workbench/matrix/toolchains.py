"""Refuse a toolchain that cannot exist, before anything is downloaded."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from packaging.version import Version

from workbench.catalog import Catalog, Release
from workbench.errors import Unavailable, UsageError
from workbench.matrix.axes import read_fixed_parts
from workbench.matrix.compiler_checks import check_compilers
from workbench.matrix.model import SYSTEM, Toolchain
from workbench.matrix.systems import system_named
from workbench.vendors import VENDORS
from workbench.vendors.gpus import discover
from workbench.vendors.records import Gpu

_DOTTED = re.compile(r"\d{1,9}(\.\d{1,9})*")
_HIP_RELEASE = "5.7"
"""The one hipSPARSE whose cuSPARSE back end the recipes can build."""


def parse_name(name: str) -> tuple[Toolchain, str | None] | None:
    """The unchecked toolchain and the architecture that `name` spells, if it spells one."""
    spelling = read_fixed_parts(name)
    if not (spelling and spelling.release):
        return None
    return spelling.cell().toolchain, spelling.axes.get("arch")


def checked(toolchain: Toolchain, catalog: Catalog, arch: str | None = None) -> Toolchain:
    """`toolchain` with its release from the catalog. Raises `UsageError` with the nearest valid choice."""
    _check_keys(toolchain)
    if arch:
        _check_architecture_spelling(toolchain, arch)
    if toolchain.version == SYSTEM:
        return toolchain
    releases = catalog.releases(toolchain.vendor)
    is_provided = bool(toolchain.image or toolchain.activate)
    usable = [release for release in releases if is_provided or release.recipe or release.image]
    release = catalog.named(toolchain.vendor, toolchain.version)
    toolchain = replace(toolchain, release=release)
    if release and toolchain.is_patch and (is_provided or not release.recipe):
        raise UsageError(_no_such_patch(toolchain, catalog.find(release.vendor, release.version) or release))
    if release is None or not (is_provided or release.recipe or release.image):
        raise UsageError(_no_such_release(toolchain, releases, usable))
    for key in release.recipe_refuses:
        if _keys(toolchain).get(key):
            raise UsageError(
                f"the packages of {toolchain.vendor} {toolchain.version} are one distribution's own, and "
                f"take no `{key}`. Use a later release, or `exclude` this cell."
            )
    check_compilers(toolchain, release, usable)
    if toolchain.cusparse:
        _check_cusparse(toolchain.cusparse, release, releases)
    if toolchain.hip:
        _check_hip(toolchain, release)
    if problem := architecture_problem(toolchain, arch, catalog):
        raise UsageError(problem)
    if not (release.recipe or is_provided):
        # With no recipe, it comes as the vendor's image, to which no axis applies.
        toolchain = replace(toolchain, image=release.image)
        _check_keys(toolchain)
    return toolchain


def _check_keys(toolchain: Toolchain) -> None:
    """Some keys of a row rule each other out."""
    if toolchain.image and (toolchain.activate or toolchain.version == SYSTEM):
        raise UsageError(
            "`image` names a release in a container; it goes with neither `activate` nor `system`."
        )
    keys = [key for key, value in _keys(toolchain).items() if value]
    for key in keys:
        if key not in toolchain.record.axes:
            owners = " or ".join(f"`{name}`" for name, record in VENDORS.items() if key in record.axes)
            raise UsageError(f"`{key}` goes with {owners} only, not `{toolchain.vendor}`; split the row.")
        if toolchain.is_ready_made:
            raise UsageError(f"{toolchain.name} comes ready-made; remove `{key}` from its row.")
        if toolchain.hip and key in ("clang", "compiler", "os"):
            raise UsageError(f"`hip` is built in one way only, so it takes no `{key}`; split the row.")
    names = [compiler.name for compiler in toolchain.record.compilers]
    if toolchain.device_compiler and toolchain.device_compiler not in names:
        raise UsageError(f"there is no compiler `{toolchain.device_compiler}`. Use {' or '.join(names)}.")
    if toolchain.os:
        system_named(toolchain.os)


def _keys(toolchain: Toolchain) -> dict[str, str | None]:
    return {
        "cusparse": toolchain.cusparse,
        "hip": toolchain.hip,
        "gcc": toolchain.gcc,
        "clang": toolchain.clang,
        "compiler": toolchain.device_compiler,
        "os": toolchain.os,
    }


def _check_architecture_spelling(toolchain: Toolchain, arch: str) -> None:
    record = toolchain.record
    if record.architecture_pattern is None:
        remedy = f"{record.title} compiles for the device at run time, so give it none."
    elif not re.fullmatch(record.architecture_pattern, arch):
        remedy = f"Write it like `{record.architecture_example}`."
    else:
        return
    raise UsageError(f"{toolchain.name} takes no architecture `{arch}`. {remedy}")


def _check_hip(toolchain: Toolchain, release: Release) -> None:
    if toolchain.hip != _HIP_RELEASE or Version(release.version).major != 12:
        nearest = Toolchain(toolchain.vendor, "12.4", hip=_HIP_RELEASE)
        raise UsageError(f"{toolchain.name} does not build. The nearest that does is {nearest.name}.")


def architecture_problem(toolchain: Toolchain, arch: str | None, catalog: Catalog) -> str | None:
    """Why the toolchain cannot compile for `arch`, as far as the catalog knows."""
    release = toolchain.release
    if not arch or not release or release.may_compile_for(arch):
        return None
    plain = toolchain.record.base_architecture(arch)
    remedy = f"Its nearest architecture is {_nearest(plain, release.architectures)}"
    others = [other for other in catalog.releases(release.vendor) if other.recipe or other.image]
    if able := [other.version for other in others if plain in other.architectures]:
        remedy += f"; the nearest release with {arch} is {_nearest(release.version, able)}"
    return f"{release.vendor} {release.version} cannot compile for {arch}. {remedy}."


def obstacle(toolchain: Toolchain, arch: str | None, gpu: Gpu) -> str | None:
    """Why `gpu` cannot run what the toolchain builds for `arch`."""
    if gpu.lacks and not toolchain.activate:  # A module may bring the driver.
        return f"{gpu.name} needs {gpu.lacks}, which this host does not have"
    if arch and gpu.architecture and not toolchain.record.runs_on(arch, gpu.architecture):
        return f"code for {arch} does not run on {gpu.name} ({gpu.architecture})"
    if gpu.architecture and _recipe_lacks(toolchain, gpu.architecture):
        return (
            f"the libraries in {toolchain.name}'s packages have no code for {gpu.name} ({gpu.architecture})"
        )
    return toolchain.release.obstacle(gpu) if toolchain.release else None


def with_libraries_for(toolchain: Toolchain, arch: str | None) -> Toolchain:
    """To run on a GPU: the vendor's image, if the recipe's libraries have code for none that it could use."""
    release = toolchain.release
    if not (release and release.recipe_lacks and release.image):
        return toolchain
    try:
        targets = [arch] if arch else [gpu.architecture for gpu in discover(toolchain.vendor)]
    except Unavailable:  # Whatever needs the GPU will say so.
        return toolchain
    if targets and all(target and _recipe_lacks(toolchain, target) for target in targets):
        return replace(toolchain, image=release.image)
    return toolchain


def _recipe_lacks(toolchain: Toolchain, arch: str) -> bool:
    if toolchain.release is None or toolchain.image or toolchain.on_host:
        return False
    return toolchain.record.base_architecture(arch) in toolchain.release.recipe_lacks


def _no_such_release(toolchain: Toolchain, releases: Sequence[Release], usable: Sequence[Release]) -> str:
    named = f"{toolchain.vendor} {toolchain.version}"
    nearest = _nearest(toolchain.version, (other.version for other in usable))
    if toolchain.release:
        return f"{named} has no packages to install. Use {nearest}, or give the row an `image` or `activate`."
    if _DOTTED.fullmatch(toolchain.version) and Version(toolchain.version) > Version(releases[-1].version):
        return f"{named} is newer than the catalog. Use {nearest}, or describe it in a [[release]] table."
    return f"{named} was never released. The nearest release is {nearest}."


def _no_such_patch(toolchain: Toolchain, release: Release) -> str:
    named = f"{toolchain.vendor} {toolchain.version} is a patch release"
    if toolchain.image or toolchain.activate:
        return f"{named}, which cannot be confirmed of a ready-made toolkit. Write {release.version}."
    if others := release.installable_patches():
        return f"{named} with no packages to install. Write {release.version} or {', '.join(others)}."
    return f"{named}. Write {release.version}; workbench.lock pins the patch."


def _check_cusparse(wanted: str, release: Release, releases: Sequence[Release]) -> None:
    shipped = cusparse_releases(release, releases)
    if shipped and not any(f"{version}.".startswith(f"{wanted}.") for version in shipped):
        family = f"{VENDORS[release.vendor].title} {Version(release.version).major}"
        raise UsageError(
            f"no {family} release has cuSPARSE {wanted}. The nearest is {_nearest(wanted, shipped)}."
        )


def cusparse_releases(release: Release, releases: Sequence[Release]) -> list[str]:
    """Those that shipped with any toolkit of the same major release, oldest first."""
    shipped = set()
    for other in releases:
        if Version(other.version).major == Version(release.version).major:
            shipped |= {
                libraries["cusparse"] for libraries in other.patches.values() if "cusparse" in libraries
            }
    return sorted(shipped, key=Version)


def _nearest(wanted: str, choices: Iterable[str]) -> str:
    def position(text: str) -> float:
        numbers = re.findall(r"\d{1,9}", text)[:4]
        return sum(int(number) / 1000**place for place, number in enumerate(numbers))

    return min(choices, key=lambda choice: abs(position(choice) - position(wanted)))
