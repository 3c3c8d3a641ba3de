"""What is installed for one toolchain and suite, and the versions that this promises."""

import re
from collections.abc import Mapping
from pathlib import PurePosixPath

import msgspec
from packaging.utils import canonicalize_name

from workbench.errors import Unavailable
from workbench.matrix.features import is_release_of
from workbench.matrix.lock import Resolution
from workbench.runtimes.interface import Pin

_UPSTREAM_VERSION = re.compile(r"(?:\d+:)?(\d+(?:\.\d+)*)")  # Without Debian's epoch and revision.


class Contents(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    """What to install and how to arrange it. Relative paths start at the prefix."""

    conda: list[str] = []
    wheels: list[str] = []
    """Native libraries from PyPI, without their dependencies."""
    pip: list[str] = []
    debian: list[str] = []
    debian_bare: list[str] = []
    """Without their dependencies."""
    debian_sources: list[str] = []
    debian_skip: list[str] = []
    debian_prefer: dict[str, str] = {}
    """Further suites, each with a pattern of versions. Only packages of those versions come from it."""
    debian_trim: list[str] = []
    debian_commands: list[str] = []
    commands: list[str] = []
    """Run last, in the image."""
    trim: list[str] = []
    files: dict[str, str] = {}
    links: dict[str, str] = {}
    rename: dict[str, str] = {}
    """Gives each file that matches a pattern a second name."""
    unversioned: list[str] = []
    variables: dict[str, str] = {}
    paths: dict[str, list[str]] = {}
    versions: dict[str, str] = {}
    """For each name that a probe reports: a version, or `package:N` for N numbers of that package's."""


class InstallPlan(Contents):
    name: str
    """The toolchain's name."""
    key: str
    """Its entry in the lock."""
    base: str | None = None
    named: dict[str, str] = {}
    """The release that the toolchain's name gives to each component."""
    pins: tuple[Pin, ...] = ()

    @property
    def has_prefix(self) -> bool:
        return bool(self.conda or self.wheels)

    @property
    def has_debian(self) -> bool:
        return bool(self.debian or self.debian_bare)

    @property
    def request(self) -> tuple[str, ...]:
        """All that a resolution depends on."""
        lines = [f"base: {self.base}"] if self.base else []
        for kind in ("conda", "wheels", "pip", "debian", "debian_bare", "debian_sources", "debian_skip"):
            lines += [f"{kind}: {spec}" for spec in getattr(self, kind)]
        lines += [f"debian_prefer: {suite} {pattern}" for suite, pattern in self.debian_prefer.items()]
        return tuple(lines)

    def require_true_name(self, resolution: Resolution, remedy: str) -> None:
        """A mirror or a lock may hold another release than the one that the recipe was written for."""
        promises = self.promised(resolution)
        for component in self.named.keys() & self.versions.keys():
            wanted, found = self.named[component], promises.get(component, "of no known version")
            if not f"{found}.".startswith(f"{wanted}."):
                raise Unavailable(
                    f"the packages for {self.name} have {component} {found}, not {wanted}. {remedy}"
                )
        # pip installs last, so its copy of a package is the one that counts.
        installed = {canonical(found.name): found.version for found in (*resolution.conda, *resolution.pip)}
        for pin in self.pins:
            found = installed.get(canonical(pin.name), "of no known version")
            if not is_release_of(found, pin.version):
                raise Unavailable(
                    f"the packages for {self.key} have {pin.name} {found}, not {pin.version}. "
                    f'If pip brings it, write "pip:{pin.name}" in `versions`. Else: {remedy}'
                )

    def promised(self, resolution: Resolution) -> dict[str, str]:
        """The version that each component must report from inside a cell."""
        installed = {package.name: package.version for package in resolution.packages()}
        promises = {}
        for component, source in self.versions.items():
            package, _, count = source.rpartition(":")
            if not package:
                promises[component] = source
            elif numbers := _UPSTREAM_VERSION.match(installed.get(package, "")):
                promises[component] = ".".join(numbers[1].split(".")[: int(count)])
        return promises

    def environment(self, prefix: str, inherited: Mapping[str, str]) -> dict[str, str]:
        """The plan's folders go in front of the inherited search paths."""
        result = dict(inherited)
        for name, value in self.variables.items():
            result[name] = value.replace("{prefix}", prefix)
        for name, folders in self.paths.items():
            entries = [str(PurePosixPath(prefix, folder)) for folder in folders]
            if inherited.get(name):
                entries.append(inherited[name])
            result[name] = ":".join(entries)
        return result


def canonical(name: str) -> str:
    """pip takes `Foo_bar` and `foo-bar` for one package."""
    return str(canonicalize_name(name))
