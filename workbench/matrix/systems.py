"""The distributions that a row's `os` can name."""

import re
from functools import cache

import msgspec

from workbench.errors import UsageError
from workbench.paths import IMAGES

PATTERN = r"debian-\d\d|ubuntu-\d\d\.\d\d"
_OFFICIAL_IMAGES = {"debian": "debian:{}-slim", "ubuntu": "ubuntu:{}"}


class System(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    image: str
    gcc: tuple[int, ...] = ()
    clang: tuple[int, ...] = ()
    """Major releases, its default first. None are listed if they are not known."""


def system_named(name: str) -> System:
    if not re.fullmatch(PATTERN, name):
        raise UsageError(
            f'there is no os `{name}`. Write it like "debian-13" or "ubuntu-24.04"; '
            "for another distribution, give the row an `image`."
        )
    distribution, _, version = name.partition("-")
    return _listed().get(name) or System(_OFFICIAL_IMAGES[distribution].format(version))


@cache
def _listed() -> dict[str, System]:
    return msgspec.toml.decode((IMAGES / "systems.toml").read_bytes(), type=dict[str, System])
