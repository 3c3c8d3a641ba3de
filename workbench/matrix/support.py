"""`[support]` and `[branches]`: what a project promises, and what its sources do not show."""

import re
from collections.abc import Sequence
from typing import Annotated, Literal

import msgspec
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from workbench.errors import UsageError
from workbench.matrix.tables import ConfigTable, Reason, Variable
from workbench.vendors import VENDOR_PATTERN, VENDORS


class Support(ConfigTable, frozen=True):
    """A PEP 440 range or "none" for each platform. One that is not mentioned is unknown, not dropped."""

    cuda: str | None = None
    rocm: str | None = None
    oneapi: str | None = None
    cpu: Literal["any", "none"] | None = None


Platform = Literal["cuda", "rocm", "oneapi", "cpu"]


class AcceptedGuard(ConfigTable, frozen=True, kw_only=True):
    """A suspicious guard that `prune --check` lets pass. It is still not pruned."""

    file: str
    condition: str
    reason: Reason


class AcceptedHunk(ConfigTable, frozen=True, kw_only=True):
    """A hunk that a reviewer lets `verify` pass."""

    file: str
    hunk: str
    """The digest that `verify` prints, so that the acceptance lapses when the hunk changes."""
    reason: Reason


class Branches(ConfigTable, frozen=True):
    """Facts that the tree does not show."""

    preset: str | None = None
    exclude: tuple[str, ...] = ()
    only: dict[str, tuple[Platform, ...]] = {}
    """Which platforms compile which paths; the last matching pattern wins."""
    define: dict[str, str] = {}
    define_on: dict[Platform, dict[str, str]] = {}
    """Macros that the build defines on these platforms and on no other."""
    options: dict[Variable, tuple[Platform, ...]] = {}
    """Macros that a build may define, but only on these platforms."""
    prelude: dict[str, tuple[str, ...]] = {}
    """Headers that are always included before these paths."""
    hipify: bool = False
    other_platforms: Literal["none"] | None = None
    """Drops the platforms that the tree shows and `[support]` has no line for, such as MUSA."""
    oldest_arch: Annotated[str, msgspec.Meta(pattern=r"\Asm_[0-9]{2,3}\Z")] | None = None
    accept: tuple[AcceptedGuard, ...] = ()
    accept_hunk: tuple[AcceptedHunk, ...] = ()


def override_support(support: Support, overrides: Sequence[str]) -> Support:
    """Apply `--support` options such as `cuda>=12.0` and `cpu=none`."""
    for override in overrides:
        match = re.fullmatch(rf"\s*(?:({VENDOR_PATTERN})\s*(?:=(?!=))?|(cpu)\s*=)\s*(\S.*?)\s*", override)
        if not match or (match[2] and match[3] not in ("any", "none")):
            raise UsageError(f"--support {override!r}: write it like 'cuda>=12.0', 'rocm=none' or 'cpu=any'.")
        support = msgspec.structs.replace(support, **{match[1] or match[2]: match[3]})
    check_ranges(support, "--support")
    return support


def check_ranges(support: Support, place: str) -> None:
    for vendor in VENDORS:
        check_range(getattr(support, vendor), "none", f"{place} {vendor}")


def check_range(text: str | None, word: str, key: str) -> None:
    try:
        if text not in (None, word) and not SpecifierSet(text):
            raise InvalidSpecifier(text)
    except InvalidSpecifier as error:
        raise UsageError(f'{key} = {text!r}: write a range like ">=12.0", or "{word}".') from error
