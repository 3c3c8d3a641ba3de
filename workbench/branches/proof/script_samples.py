"""The releases with which a script is tried: each supported one, at the numbers that the script names."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from workbench.branches.configurations import Toolkit, Triple, Versions
from workbench.branches.project import SourceProject
from workbench.branches.version_macros import MACROS

_MACROS = (
    "CUDA_VERSION",
    "CUDA_RELEASE_MAJOR",
    "CUSPARSE_VERSION",
    "HIP_VERSION",
    "HIP_VERSION_MAJOR",
    "TORCH_HIP_VERSION",
)
_LAST_BUILD = 99_999
_BEYOND_ANY_VERSION = 10**12


class ReleaseSample(NamedTuple):
    toolkit: Toolkit
    release: Triple
    macros: dict[str, int]
    """The values of its vendor's version macros."""
    build: int
    """The third number of a version like 12.4.131, which the catalog does not know."""


def samples(project: SourceProject, path: str, tests: str) -> Iterator[ReleaseSample]:
    """`tests` is the text of the statements that test a version."""
    numbers = {int(digits) for digits in re.findall(r"\b\d{1,10}\b", tests.replace("_", ""))}
    pairs = {(int(major), int(minor)) for major, minor in re.findall(r"\b(\d\d?)(?:\.|, ?)(\d\d?)\b", tests)}
    named = _releases_named(numbers, pairs)
    guesses = _around({*numbers, *(major * 100 + minor for major, minor in pairs)}, _BEYOND_ANY_VERSION)
    thirds = re.findall(r"\d(?:\.|, ?)\d+(?:\.|, ?)(\d{1,5})\b|\[(?:2|-1)\]\)* *[<>=!]+ *(\d{1,5})\b", tests)
    builds = _around({int(written or compared) for written, compared in thirds}, _LAST_BUILD)
    supported = project.universe.supported & project.compiled_in(path)
    for toolkit in project.universe.toolkits:
        if not toolkit.mask & supported:
            continue
        first, last = toolkit.versions
        for release in sorted({first, last, *(release for release in named if first <= release <= last)}):
            for macros in _macro_values(toolkit, release, guesses):
                yield from (ReleaseSample(toolkit, release, macros, build) for build in builds)


def oldest_release(project: SourceProject, platform: str) -> Triple | None:
    """Of those that `[support]` names."""
    universe = project.universe
    promised = universe.promised & universe.platforms[platform]
    return min(
        (toolkit.versions.first for toolkit in universe.toolkits if toolkit.mask & promised), default=None
    )


def _around(numbers: set[int], last: int) -> list[int]:
    near = {number + step for number in numbers for step in (-1, 0, 1)}
    return sorted({0, last, *(number for number in near if 0 <= number <= last)})


def _releases_named(numbers: set[int], pairs: set[tuple[int, int]]) -> set[Triple]:
    """The releases that these numbers may mean in any encoding, and the ones after them."""
    meant = set(pairs)
    for number in numbers:
        if number < 100:
            meant |= {(number, 0), (number + 1, 0)}
        else:
            meant |= {(number // 1000, number % 1000 // 10), (number // 10**7, number // 10**5 % 100)}
    return {(major, minor + step, 0) for major, minor in meant for step in (0, 1)}


def _macro_values(toolkit: Toolkit, release: Triple, guesses: list[int]) -> list[dict[str, int]]:
    """Where only a range is known, as for HIP's build number, each guess gives the nearest value in it."""
    single = Toolkit(toolkit.platform, Versions(release, release), toolkit.label, libraries=toolkit.libraries)
    spans = {}
    for name in _MACROS:
        if MACROS[name].provider.vendor == toolkit.platform and (span := MACROS[name].encode(single)):
            spans[name] = span
    found: list[dict[str, int]] = []
    for guess in guesses:
        values = {name: min(max(guess, span.low), span.high) for name, span in spans.items()}
        if values not in found:
            found.append(values)
    return found
