"""Name a toolchain, and refuse one that cannot exist before anything is downloaded."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from packaging.version import Version

from workbench.catalog import Catalog, Release
from workbench.errors import UsageError
from workbench.matrix.model import SYSTEM, Toolchain

_NAME = re.compile(
    r"(?:hip-(?P<hip>[\d.]+)-)?(?P<vendor>cuda|rocm|oneapi)-(?P<version>[\d.]+|system)"
    r"(?:-gcc(?P<gcc>\d+))?(?:-cusparse(?P<cusparse>[\d.]+))?(?:-(?P<arch>sm_\w+|gfx\w+))?"
)
_DOTTED = re.compile(r"\d{1,9}(\.\d{1,9})*")
_OLDEST_GCC = 9  # The runners are C++17.
_HIP_ON_CUDA = "5.7"


def parse_name(name: str) -> tuple[Toolchain, str | None] | None:
    """The unchecked toolchain and the architecture that `name` spells, if it spells one."""
    if not (match := _NAME.fullmatch(name)):
        return None
    fields = match.groupdict()
    arch = fields.pop("arch")
    return Toolchain(**fields), arch  # type: ignore[arg-type]


def checked(toolchain: Toolchain, catalog: Catalog, arch: str | None = None) -> Toolchain:
    """`toolchain` with its release from the catalog. Raises `UsageError` with the nearest valid choice."""
    if toolchain.image and (toolchain.activate or toolchain.version == SYSTEM):
        raise UsageError(
            "`image` names a release in a container; it goes with neither `activate` nor `system`."
        )
    if toolchain.vendor != "cuda" and (toolchain.cusparse or toolchain.hip):
        raise UsageError(f"`cusparse` and `hip` go with `cuda`, not `{toolchain.vendor}`; split the row.")
    if (toolchain.on_host or toolchain.image) and (toolchain.gcc or toolchain.cusparse or toolchain.hip):
        raise UsageError(
            f"{toolchain.name} comes ready-made; remove `gcc`, `cusparse` and `hip` from its row."
        )
    if arch and not re.fullmatch({"cuda": r"sm_\d+[af]?", "rocm": r"gfx\w+"}.get(toolchain.vendor, ""), arch):
        raise UsageError(
            f"{toolchain.name} takes no architecture `{arch}`. Write `sm_90` for CUDA, `gfx90a` for ROCm, "
            "and none for oneAPI, which compiles for the device at run time."
        )
    if toolchain.version == SYSTEM:
        return toolchain
    releases = catalog.releases(toolchain.vendor)
    release = catalog.find(toolchain.vendor, toolchain.version)
    usable = [each for each in releases if each.recipe or each.image or toolchain.image or toolchain.activate]
    if release not in usable or release is None:
        raise UsageError(_no_such_release(toolchain, releases, usable))
    toolchain = replace(toolchain, release=release)
    if toolchain.gcc:
        _check_gcc(toolchain.gcc, release, usable)
    if toolchain.cusparse:
        _check_cusparse(toolchain.cusparse, release, releases)
    if toolchain.hip and (toolchain.hip != _HIP_ON_CUDA or Version(release.version).major != 12):
        raise UsageError(
            f"{toolchain.name} does not build. The nearest that does is hip-{_HIP_ON_CUDA}-cuda-12.4."
        )
    if problem := architecture_problem(toolchain, arch, catalog):
        raise UsageError(problem)
    if not (release.recipe or toolchain.image or toolchain.activate):
        return checked(replace(toolchain, image=release.image), catalog, arch)
    return toolchain


def architecture_problem(toolchain: Toolchain, arch: str | None, catalog: Catalog) -> str | None:
    """Why the toolchain cannot compile for `arch`, as far as the catalog knows."""
    release = toolchain.release
    if not (arch and release and release.architectures):
        return None
    plain = arch.rstrip("af") if release.vendor == "cuda" else arch
    if plain in release.architectures:
        return None
    remedy = f"Its nearest architecture is {_nearest(plain, release.architectures)}"
    others = [other for other in catalog.releases(release.vendor) if other.recipe or other.image]
    if able := [other.version for other in others if plain in other.architectures]:
        remedy += f"; the nearest release with {arch} is {_nearest(release.version, able)}"
    return f"{release.vendor} {release.version} cannot compile for {arch}. {remedy}."


def _no_such_release(toolchain: Toolchain, releases: Sequence[Release], usable: Sequence[Release]) -> str:
    named = f"{toolchain.vendor} {toolchain.version}"
    nearest = _nearest(toolchain.version, (each.version for each in usable))
    if any(each.version == toolchain.version for each in releases):
        return f"{named} has no packages to install. Use {nearest}, or give the row an `image` or `activate`."
    if owner := next((each for each in releases if toolchain.version in each.patches), None):
        return f"{named} is a patch release. Write {owner.version}; workbench.lock pins the patch."
    if _DOTTED.fullmatch(toolchain.version) and Version(toolchain.version) > Version(releases[-1].version):
        return f"{named} is newer than the catalog. Use {nearest}, or describe it in a [[release]] table."
    return f"{named} was never released. The nearest release is {nearest}."


def _check_gcc(gcc: str, release: Release, others: Sequence[Release]) -> None:
    if release.vendor != "cuda":
        raise UsageError(
            f"{release.vendor} brings its own compiler; `gcc` goes with `cuda` only. Split the row."
        )
    if not gcc.isdecimal() or int(gcc) < _OLDEST_GCC:
        raise UsageError(f'gcc {gcc}: write a major release, "{_OLDEST_GCC}" or later.')
    if release.newest_gcc and int(gcc) > release.newest_gcc:
        able = [each.version for each in others if (each.newest_gcc or 0) >= int(gcc)]
        other = f", or cuda {able[0]}" if able else ""
        raise UsageError(
            f"gcc {gcc} is too new for cuda {release.version}. Use gcc {release.newest_gcc}{other}."
        )


def _check_cusparse(wanted: str, release: Release, releases: Sequence[Release]) -> None:
    major = Version(release.version).major
    shipped = [
        libraries["cusparse"]
        for each in releases
        if Version(each.version).major == major
        for libraries in each.patches.values()
        if "cusparse" in libraries
    ]
    if shipped and not any(f"{each}.".startswith(f"{wanted}.") for each in shipped):
        raise UsageError(
            f"no CUDA {major} release has cuSPARSE {wanted}. The nearest is {_nearest(wanted, shipped)}."
        )


def _nearest(wanted: str, choices: Iterable[str]) -> str:
    def position(text: str) -> float:
        numbers = re.findall(r"\d{1,9}", text)[:4]
        return sum(int(number) / 1000**place for place, number in enumerate(numbers))

    return min(choices, key=lambda choice: abs(position(choice) - position(wanted)))
