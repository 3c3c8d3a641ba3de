"""Which CCCL and which libsycl each toolkit comes with."""

import tomllib
from functools import cache
from pathlib import Path

from workbench.api_index import read_index
from workbench.branches.versions import EVERY_VERSION, Triple, Versions, triple

# Each one's library in the index, and the macros there that hold its three numbers. Two sets of those can
# disagree: CUDA 12.4.0 has Thrust 2.3.1, and calls its CCCL 2.3.2.
_INDEXED = {
    "cccl": (
        "thrust",
        [
            ("THRUST_MAJOR_VERSION", "THRUST_MINOR_VERSION", "THRUST_SUBMINOR_VERSION"),
            ("CCCL_MAJOR_VERSION", "CCCL_MINOR_VERSION", "CCCL_PATCH_VERSION"),
        ],
    ),
    "libsycl": ("sycl", [("__LIBSYCL_MAJOR_VERSION", "__LIBSYCL_MINOR_VERSION", "__LIBSYCL_PATCH_VERSION")]),
}


def bundled(library: str, releases: Versions) -> Versions:
    """Where a release is not on record, its library lies between those of its neighbours."""
    record = _record(library)
    earlier = [min(versions) for release, versions in record if release <= releases.first]
    later = [max(versions) for release, versions in record if release >= releases.last]
    first = earlier[-1] if earlier else EVERY_VERSION.first
    last = later[0] if later else EVERY_VERSION.last
    return Versions(min(first, last), max(first, last))


@cache
def _record(library: str) -> list[tuple[Triple, list[Triple]]]:
    older = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))[library]
    record = {triple(release): [triple(version)] for release, version in older.items()}
    name, sets_of_macros = _INDEXED[library]
    indexed = next(one for one in read_index().libraries if one.name == name)
    for macros in sets_of_macros:
        columns = [indexed.version_macros[macro] for macro in macros]
        for release, major, minor, patch in zip(indexed.releases, *columns, strict=True):
            if major is not None and minor is not None and patch is not None:
                record.setdefault(triple(release), []).append((major, minor, patch))
    return sorted(record.items())
