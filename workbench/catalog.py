"""Vendors' releases and their facts, read from `images/catalog.toml`."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, Self

import msgspec
from packaging.version import Version

from workbench.vendors import VENDORS
from workbench.vendors.records import Gpu, Vendor

_NUMBER = r"(?:0|[1-9][0-9]{0,8})"
_RELEASE_OR_PATCH = re.compile(rf"(?P<release>{_NUMBER}\.{_NUMBER})(?P<patch>\.{_NUMBER})?")


class Release(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    vendor: Vendor
    version: str
    """Major and minor: `12.9`."""
    patches: dict[str, dict[str, str]] = {}
    """Each patch release with its libraries' versions: `{"12.9.1": {"cusparse": "12.5.10.65"}}`."""
    driver: str | None = None
    """The oldest driver that runs its binaries."""
    ptx_driver: str | None = None
    """The oldest driver that also loads its PTX."""
    architectures: tuple[str, ...] = ()
    default_architecture: str | None = None
    newest_gcc: int | None = None
    newest_clang: int | None = None
    """The newest host compilers that its own compiler accepts."""
    oldest_device_clang: int | None = None
    """The oldest Clang that can compile its device code."""
    recipe: str | None = None
    """How to install it; none if it cannot be installed from packages."""
    pins: dict[str, str] = {}
    """Values for the recipe."""
    recipe_lacks: tuple[str, ...] = ()
    """Architectures for which the recipe's libraries have no code, so that such a GPU needs `image`."""
    recipe_refuses: tuple[str, ...] = ()
    """Keys of a row that the recipe cannot serve."""
    recipe_compiler: Literal["g++"] | None = None
    """What the recipe has in place of the vendor's compiler."""
    patch_recipe: str | None = None
    """How to install any one of its patch releases."""
    patch_pins: dict[str, dict[str, str]] = {}
    """Without that: the patch releases that `recipe` can install, each with its further values."""
    image: str | None = None
    """The vendor's own image."""

    def at_patch(self, patch: str) -> Self:
        """This release narrowed to one patch, with the recipe for that, if any."""
        libraries = self.patches.get(patch, {})
        pins = {f"patch_{name}": pin for name, pin in (libraries | self.patch_pins.get(patch, {})).items()}
        recipe = self.recipe if patch in self.patch_pins else self.patch_recipe
        return msgspec.structs.replace(
            self, patches={patch: libraries}, recipe=recipe, pins=self.pins | pins, image=None
        )

    def installable_patches(self) -> list[str]:
        return [patch for patch in self.patches if self.at_patch(patch).recipe]

    def obstacle(self, gpu: Gpu) -> str | None:
        """Why `gpu` cannot run what this release builds."""
        name = f"{self.vendor} {self.version}"
        has_floor = VENDORS[self.vendor].has_driver_floor
        if has_floor and gpu.driver and self.driver and Version(gpu.driver) < Version(self.driver):
            return f"{name} needs driver {self.driver}, and this host has {gpu.driver}"
        if gpu.architecture and not self.architecture_for(gpu.architecture):
            return f"{name} cannot compile for {gpu.name} ({gpu.architecture})"
        return None

    def may_compile_for(self, arch: str) -> bool:
        """False only if the catalog knows that it cannot."""
        record = VENDORS[self.vendor]
        possible = (*self.architectures, *record.unlisted_architectures)
        return not self.architectures or record.base_architecture(arch) in possible

    def architecture_for(self, device: str) -> str | None:
        """What to compile for a GPU: its own architecture, else the newest whose code runs on it."""
        if self.may_compile_for(device):
            return device
        fitting = [arch for arch in self.architectures if VENDORS[self.vendor].runs_on(arch, device)]
        return max(fitting, default=None)


class Catalog(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    release: tuple[Release, ...]

    @classmethod
    def read(cls, path: Path) -> Self:
        return msgspec.toml.decode(path.read_bytes(), type=cls)

    def extended(self, additions: Iterable[Release]) -> Self:
        merged = {(release.vendor, release.version): release for release in (*self.release, *additions)}
        return type(self)(tuple(merged.values()))

    def releases(self, vendor: Vendor) -> list[Release]:
        """Oldest first."""
        found = (release for release in self.release if release.vendor == vendor)
        return sorted(found, key=lambda release: Version(release.version))

    def find(self, vendor: Vendor, version: str) -> Release | None:
        return next(
            (release for release in self.release if (release.vendor, release.version) == (vendor, version)),
            None,
        )

    def named(self, vendor: Vendor, version: str) -> Release | None:
        """What a toolchain's version means: a release, one patch of it, or one newer than the catalog."""
        if listed := self.find(vendor, version):
            return listed
        if not (spelled := _RELEASE_OR_PATCH.fullmatch(version)):
            return None
        release = self.find(vendor, spelled["release"]) or self._expected(vendor, spelled["release"])
        if release is None or not spelled["patch"]:
            return release
        is_newer = all(Version(version) > Version(patch) for patch in release.patches)
        return release.at_patch(version) if is_newer or version in release.patches else None

    def _expected(self, vendor: Vendor, version: str) -> Release | None:
        """A future release is installed as the last one is. It claims no facts, so its compiler judges."""
        releases = self.releases(vendor)
        newest, wanted = Version(releases[-1].version), Version(version)
        # Anything further off is a slip, such as 130 for 13.0.
        if wanted < newest or wanted.major > newest.major + 1:
            return None
        model = next(release for release in reversed(releases) if release.recipe or release.image)
        image = None
        if model.image and f":{model.version}.0-" in model.image:
            image = model.image.replace(f":{model.version}.0-", f":{version}.0-")
        return Release(
            vendor=vendor,
            version=version,
            driver=model.driver if wanted.major == Version(model.version).major else None,
            default_architecture=model.default_architecture,
            recipe=model.recipe,
            recipe_compiler=model.recipe_compiler,
            patch_recipe=model.patch_recipe,
            pins={"gcc": str(model.newest_gcc)} if model.newest_gcc else {},
            image=image,
        )
