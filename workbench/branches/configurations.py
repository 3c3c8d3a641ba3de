"""Every configuration that ever was or may be, and which of them a project supports.

A configuration is a toolkit and, for CUDA, the host pass or the device pass for one architecture. Where
`[support]` has ranges for libraries, it also has one of a few sets of their versions.
"""

import re
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias, TypeVar

from workbench.branches.library_sets import LibrarySet, library_sets, library_title
from workbench.branches.versions import LAST, LAST_MAJOR, Span, Triple, Versions, meets, triple
from workbench.catalog import Catalog, Release
from workbench.errors import UsageError
from workbench.matrix.support import Platform, Support
from workbench.vendors import VENDORS

__all__ = [
    "LAST",
    "LAST_MAJOR",
    "PLATFORMS",
    "TITLES",
    "Configuration",
    "Mask",
    "Span",
    "Toolkit",
    "Triple",
    "Universe",
    "Versions",
    "library_title",
    "lowest",
    "meets",
    "triple",
]

Mask: TypeAlias = int
"""A set of configurations, with one bit for each. Bit 0 is the first of `Universe.configurations`.

`a & b` is those in both sets, `a | b` those in either, and `a & ~b` those in the first alone; 0 is the empty
set. Sets that share no member can be joined with `sum`.
"""
_Key = TypeVar("_Key", bound=Hashable)
PLATFORMS: tuple[Platform, ...] = (*VENDORS, "cpu")
TITLES = {
    "cuda": "CUDA",
    "rocm": "ROCm",
    "oneapi": "oneAPI",
    "cpu": "a CPU-only build",
    "other": "another platform",
}


@dataclass(eq=False)
class Toolkit:
    """A patch release, or a run of releases that the catalog does not list."""

    platform: Platform | Literal["other"]
    versions: Versions
    label: str
    listed: bool = False
    """The catalog has it, so it is known to exist."""
    architectures: tuple[Span, ...] = ()
    libraries: dict[str, Versions] = field(default_factory=dict)
    mask: Mask = 0
    """Its configurations."""


class Configuration(NamedTuple):
    toolkit: Toolkit
    architecture: Span | None
    """The value of `__CUDA_ARCH__`; none in the host pass."""
    libraries: str = ""

    def __str__(self) -> str:
        device = f", device pass for sm_{self.architecture.low // 10}" if self.architecture else ""
        return self.toolkit.label + self.libraries + device


class Universe:
    """All configurations, in order of age within each platform, and the sets of them that matter."""

    def __init__(self, catalog: Catalog, support: Support, oldest_arch: str | None = None) -> None:
        self.support = support
        self.toolkits = [
            toolkit for vendor in VENDORS for toolkit in _toolkits(catalog.releases(vendor), support)
        ]
        self.toolkits.append(Toolkit("cpu", Versions((0, 0, 0), (0, 0, 0)), TITLES["cpu"], listed=True))
        # A platform such as MUSA may or may not build with the options that the project has for CUDA.
        like_cuda, apart = (
            Toolkit("other", Versions((0, 0, 0), (0, 0, 0)), TITLES["other"]) for _ in range(2)
        )
        declared = [Toolkit("other", Versions((0, 0, 0), (0, 0, 0)), name) for name in support.platforms]
        self.toolkits += [*declared, like_cuda, apart]
        self.configurations: list[Configuration] = []
        self.platforms: dict[str, Mask] = dict.fromkeys((*PLATFORMS, "other"), 0)
        self.architectures: dict[Span, Mask] = {}
        self.libraries: dict[str, dict[Versions, Mask]] = {name: {} for name in support.library_ranges}
        self.outdated: Mask = 0
        """Those whose libraries may be outside their ranges."""
        sets = library_sets(support.library_ranges)
        for toolkit in self.toolkits:
            for library_set in sets:
                self._add(toolkit, library_set)
        self.all: Mask = (1 << len(self.configurations)) - 1
        self.listed = self.where(lambda toolkit: toolkit.listed)
        """Those whose release is known to exist."""
        self.device: Mask = sum(self.architectures.values())
        """CUDA's device passes."""
        self.declared = {toolkit.label: toolkit.mask for toolkit in declared}
        """The project's own platforms. They are among `platforms["other"]`."""
        self.other: Mask = like_cuda.mask | apart.mask
        """The platforms that nobody has declared."""
        self._like_cuda = like_cuda.mask
        oldest = int(oldest_arch.removeprefix("sm_")) * 10 if oldest_arch else 0
        retired = sum(mask for span, mask in self.architectures.items() if span.high < oldest)
        retired |= self.outdated
        self.promised = self.where(self._is_promised) & ~retired
        """Those that `[support]` names."""
        silent = [platform for platform in PLATFORMS if getattr(support, platform) is None]
        self.unmentioned = self.on(silent) | self.other
        """Those on platforms that `[support]` neither names nor drops."""
        self.supported = self.promised | (self.unmentioned & ~retired)
        """Those that may not lose a branch."""
        self._check_ranges()

    def where(self, test: Callable[[Toolkit], bool]) -> Mask:
        return sum(toolkit.mask for toolkit in self.toolkits if test(toolkit))

    def since(self, first: Triple) -> Mask:
        return self.where(lambda toolkit: toolkit.versions.first >= first)

    def on(self, platforms: Collection[str]) -> Mask:
        found = 0
        for platform, mask in (*self.platforms.items(), *self.declared.items()):
            if platform in platforms:
                found |= mask
        return found

    def built_like(self, platforms: Collection[str]) -> Mask:
        """The configurations whose build may have the options of these platforms."""
        if "cuda" in platforms:
            return self.on(platforms) | self._like_cuda
        return self.on(platforms)

    def partition(self, key: Callable[[Toolkit], _Key | None]) -> dict[_Key, Mask]:
        parts: dict[_Key, Mask] = {}
        for toolkit in self.toolkits:
            if (value := key(toolkit)) is not None:
                parts[value] = parts.get(value, 0) | toolkit.mask
        return parts

    def example(self, mask: Mask) -> Configuration:
        return self.configurations[self.representative(mask).bit_length() - 1]

    def representative(self, mask: Mask) -> Mask:
        """The oldest of these configurations, preferring a release that exists."""
        return lowest((mask & self.listed) or mask)

    def _add(self, toolkit: Toolkit, library_set: LibrarySet) -> None:
        added = 0
        for architecture in (None, *toolkit.architectures):
            bit = 1 << len(self.configurations)
            self.configurations.append(Configuration(toolkit, architecture, library_set.label))
            added |= bit
            if architecture:
                self.architectures[architecture] = self.architectures.get(architecture, 0) | bit
        toolkit.mask |= added
        self.platforms[toolkit.platform] |= added
        for name, versions in library_set.versions.items():
            self.libraries[name][versions] = self.libraries[name].get(versions, 0) | added
        if not library_set.is_supported:
            self.outdated |= added

    def _is_promised(self, toolkit: Toolkit) -> bool:
        if toolkit.platform == "other":
            return self.support.platforms.get(toolkit.label) == "any"
        promise = getattr(self.support, toolkit.platform, None)
        return promise == "any" or (promise not in (None, "none") and meets(promise, toolkit.versions))

    def _check_ranges(self) -> None:
        for vendor in VENDORS:
            promise = getattr(self.support, vendor)
            if promise not in (None, "none") and not self.promised & self.platforms[vendor]:
                raise UsageError(f'[support] {vendor} = "{promise}" holds no release; correct the range.')
            known = [toolkit for toolkit in self.toolkits if toolkit.platform == vendor and toolkit.listed]
            if promise not in (None, "none") and known:
                # `>=118` for `>=11.8` would make every branch for a real release dead.
                near = Versions((1, 0, 0), (known[-1].versions.first[0] + 1, LAST, LAST))
                if not meets(promise, near):
                    raise UsageError(
                        f'[support] {vendor} = "{promise}" starts far beyond {known[-1].label}, the newest'
                        " release that is known; correct the range, or add a [[release]] to the config."
                    )
        if not self.promised:
            raise UsageError(
                'nothing is supported: add [support] to workbench.toml, with a line like cuda = ">=12.0",'
                " or pass --support 'cuda>=12.0'."
            )


def lowest(mask: Mask) -> Mask:
    """The first configuration of a set. A number and its negative share only their lowest bit."""
    return mask & -mask


def _toolkits(releases: list[Release], support: Support) -> list[Toolkit]:
    """One vendor's toolkits, oldest first, from before the catalog begins to after it ends."""
    if not releases:
        return []
    vendor = releases[0].vendor
    title = TITLES[vendor]
    promise = getattr(support, vendor) or ""
    named = {triple(version) for version in re.findall(r"\d+\.\d+\.\d+", promise)}
    major, minor, _ = triple(releases[0].version)
    before = (major, minor - 1, LAST) if minor else (major - 1, LAST, LAST)
    any_architecture = (Span(100, 10 * LAST_MAJOR),) if vendor == "cuda" else ()
    label = f"{title} before {releases[0].version}"
    toolkits = [Toolkit(vendor, Versions((1, 0, 0), before), label, False, any_architecture)]
    for release, following in zip(releases, [*releases[1:], None], strict=True):
        toolkits += _patches(release, named, still_patched=release in releases[-2:])
        toolkits += _unlisted(release, following)
    _bound_libraries(toolkits)
    return toolkits


def _patches(release: Release, named: set[Triple], still_patched: bool) -> Iterator[Toolkit]:
    """A toolkit for each patch of a release that the catalog or `[support]` names, and one for any later."""
    major, minor, _ = triple(release.version)
    title = f"{TITLES[release.vendor]} {release.version}"
    architectures = _architectures(release)
    known: Mapping[int, Mapping[str, str]] = {
        triple(key)[2]: libraries for key, libraries in release.patches.items()
    }
    last = max([*known, *(other[2] for other in named if other[:2] == (major, minor))], default=0)
    for patch in range(min(known, default=0), last + 1):
        version = (major, minor, patch)
        libraries = {
            name: Versions(triple(shipped), triple(shipped)) for name, shipped in known.get(patch, {}).items()
        }
        label = f"{title}.{patch}" if patch else title
        listed = patch in known or not patch
        yield Toolkit(release.vendor, Versions(version, version), label, listed, architectures, libraries)
    if still_patched or last not in known:
        later = Versions((major, minor, last + 1), (major, minor, LAST))
        yield Toolkit(release.vendor, later, f"a later patch of {title}", False, architectures)


def _unlisted(release: Release, following: Release | None) -> Iterator[Toolkit]:
    """A number that the vendor skipped may exist all the same, as 12.7 does in drivers."""
    vendor, title = release.vendor, TITLES[release.vendor]
    major, minor, _ = triple(release.version)
    architectures = _architectures(release)
    if following is None:
        onward = (Span(architectures[0].low, 10 * LAST_MAJOR),) if architectures else ()
        minors = Versions((major, minor + 1, 0), (major, LAST, LAST))
        yield Toolkit(vendor, minors, f"a future {title} {major}.x", False, onward)
        majors = Versions((major + 1, 0, 0), (LAST_MAJOR, LAST, LAST))
        yield Toolkit(vendor, majors, f"a future {title} {major + 1} or later", False, onward)
        return
    next_major, next_minor, _ = triple(following.version)
    if next_major == major and next_minor > minor + 1:
        skipped = Versions((major, minor + 1, 0), (major, next_minor - 1, LAST))
        yield Toolkit(vendor, skipped, f"{title} {major}.{minor + 1}", False, architectures)
    elif next_major > major + 1 or (next_major > major and next_minor):
        last = (next_major, next_minor - 1, LAST) if next_minor else (next_major - 1, LAST, LAST)
        label = f"{title} between {release.version} and {following.version}"
        yield Toolkit(vendor, Versions((major + 1, 0, 0), last), label, False, architectures)


def _architectures(release: Release) -> tuple[Span, ...]:
    if release.vendor != "cuda":
        return ()
    values = sorted({triple(architecture)[0] * 10 for architecture in release.architectures})
    return tuple(Span(value, value) for value in values) or (Span(100, 10 * LAST_MAJOR),)


def _bound_libraries(toolkits: list[Toolkit]) -> None:
    """A library version that the catalog lacks lies between those of the neighbouring releases."""
    for name in {name for toolkit in toolkits for name in toolkit.libraries}:
        earlier: Triple = (0, 0, 0)
        waiting: list[Toolkit] = []
        for toolkit in toolkits:
            if name not in toolkit.libraries:
                waiting.append(toolkit)
                continue
            later = toolkit.libraries[name].first
            for lacking in waiting:
                lacking.libraries[name] = Versions(min(earlier, later), max(earlier, later))
            earlier, waiting = later, []
        for lacking in waiting:
            lacking.libraries[name] = Versions(earlier, (LAST_MAJOR, LAST, LAST))
