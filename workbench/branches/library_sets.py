"""The sets of libraries' versions that each toolkit is combined with."""

from collections.abc import Mapping
from typing import NamedTuple

from packaging.specifiers import SpecifierSet

from workbench.branches.versions import EVERY_VERSION, LAST, LAST_MAJOR, Versions, meets, triple
from workbench.errors import UsageError
from workbench.matrix.support import LIBRARIES

# Each library whose first series is told from the later ones doubles the configurations.
_MOST_SPLIT_LIBRARIES = 3
# No version of cuDNN, NCCL or CCCL is near this, but their encoded forms are beyond it.
_UNLIKELY_MAJOR = 25


class LibrarySet(NamedTuple):
    """The versions of the libraries that `[support]` has ranges for."""

    versions: dict[str, Versions]
    label: str = ""
    is_supported: bool = True


def library_title(name: str) -> str:
    return LIBRARIES.get(name, name)


def library_sets(ranges: Mapping[str, str]) -> list[LibrarySet]:
    """The supported ones, and one for all else, so that a branch for an old library has a taker."""
    if not ranges:
        return [LibrarySet({})]
    sets = [LibrarySet({})]
    for index, (name, promise) in enumerate(ranges.items()):
        first, last = _ends(name, promise)
        parts = {Versions(first, last): ""}
        # `MAJOR > 2 || (MAJOR == 2 && MINOR >= 10)` can be decided only with the series apart.
        if first[1:] != (0, 0) and first[0] < last[0] and index < _MOST_SPLIT_LIBRARIES:
            later = f" with {library_title(name)} {first[0] + 1} or later"
            parts = {Versions(first, (first[0], LAST, LAST)): "", Versions((first[0] + 1, 0, 0), last): later}
        sets = [
            LibrarySet({**earlier.versions, name: versions}, earlier.label + label)
            for earlier in sets
            for versions, label in parts.items()
        ]
    return [*sets, LibrarySet(dict.fromkeys(ranges, EVERY_VERSION), " with an unsupported library", False)]


def _ends(name: str, promise: str) -> Versions:
    """The oldest and the newest version in a library's range. A gap between them counts as supported."""
    if promise == "any":
        return EVERY_VERSION
    candidates = set(EVERY_VERSION)
    for clause in SpecifierSet(promise):
        major, minor, patch = triple(clause.version)
        # `>=90000` for `>=9.0` would make every branch for a real release dead.
        if major > LAST_MAJOR or (name in LIBRARIES and major >= _UNLIKELY_MAJOR) or max(minor, patch) > LAST:
            raise UsageError(f'[support] {name} = "{promise}": write the version with dots, like ">=9.1".')
        for step in (-1, 0, 1):
            candidates |= {(major, minor, patch + step), (major, minor + step, 0), (major + step, 0, 0)}
            candidates |= {(major, minor + step, LAST), (major + step, LAST, LAST)}
    allowed = [one for one in candidates if min(one) >= 0 and meets(promise, Versions(one, one))]
    if not allowed:
        raise UsageError(f'[support] {name} = "{promise}" holds no release; correct the range.')
    return Versions(min(allowed), max(allowed))
