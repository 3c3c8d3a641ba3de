"""`[support]` and `[branches]`: what a project promises, and what its sources do not show."""

import re
from collections.abc import Collection, Sequence
from typing import Annotated, Literal, get_args

import msgspec
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from workbench.errors import UsageError
from workbench.matrix.tables import ConfigTable, Reason, Variable
from workbench.vendors import VENDORS

LIBRARIES = {"cudnn": "cuDNN", "nccl": "NCCL", "cccl": "CCCL"}
"""Those that have a key of their own in `[support]`, with their titles."""


class Support(ConfigTable, frozen=True):
    """A PEP 440 range or "none" for each platform. One that is not mentioned is unknown, not dropped."""

    cuda: str | None = None
    rocm: str | None = None
    oneapi: str | None = None
    cpu: Literal["any", "none"] | None = None
    cudnn: str | None = None
    nccl: str | None = None
    cccl: str | None = None
    """For a project that brings its own; otherwise CCCL follows the toolkit."""
    libraries: dict[Variable, str] = {}
    """A range for each library of `[branches.libraries]`."""
    platforms: dict[Variable, Literal["any", "none"]] = {}
    """The project's own platforms, such as MUSA."""

    @property
    def library_ranges(self) -> dict[str, str]:
        known = {name: promise for name in LIBRARIES if (promise := getattr(self, name)) is not None}
        return known | self.libraries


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


class DeclaredLibrary(ConfigTable, frozen=True, kw_only=True):
    """How a library tells its version."""

    headers: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    """Those that are sure to define the macros."""
    macros: dict[Variable, str]
    """Each as a sum like `major*1000 + minor*10 + patch`."""


class Branches(ConfigTable, frozen=True):
    """Facts that the tree does not show."""

    preset: str | None = None
    exclude: tuple[str, ...] = ()
    only: dict[str, tuple[str, ...]] = {}
    """Which platforms compile which paths; the last matching pattern wins."""
    define: dict[str, str] = {}
    define_on: dict[str, dict[str, str]] = {}
    """Macros that the build defines on these platforms and on no other."""
    options: dict[Variable, tuple[str, ...]] = {}
    """Macros that a build may define, but only on these platforms."""
    prelude: dict[str, tuple[str, ...]] = {}
    """Headers that are always included before these paths."""
    libraries: dict[Variable, DeclaredLibrary] = {}
    hipify: bool = False
    other_platforms: Literal["none"] | None = None
    """Drops the platforms that the tree shows and `[support]` has no line for, such as MUSA."""
    oldest_arch: Annotated[str, msgspec.Meta(pattern=r"\Asm_[0-9]{2,3}\Z")] | None = None
    accept: tuple[AcceptedGuard, ...] = ()
    accept_hunk: tuple[AcceptedHunk, ...] = ()


def override_support(support: Support, overrides: Sequence[str], declared: Collection[str] = ()) -> Support:
    """Apply `--support` options such as `cuda>=12.0` and `cpu=none`. `declared` are libraries' names."""
    for override in overrides:
        match = re.fullmatch(r"\s*(\w+?)\s*(?:=(?!=)|(?=[<>=!~]))\s*(\S.*?)\s*", override)
        name, promise = (match[1], match[2]) if match else ("", "")
        is_a_word = promise in ("any", "none")
        if name in (*VENDORS, *LIBRARIES) or (name == "cpu" and is_a_word):
            support = msgspec.structs.replace(support, **{name: promise})
        elif name in support.platforms and is_a_word:
            support = msgspec.structs.replace(support, platforms={**support.platforms, name: promise})
        elif name in (*support.libraries, *declared):
            support = msgspec.structs.replace(support, libraries={**support.libraries, name: promise})
        else:
            raise UsageError(
                f"--support {override!r}: write it like 'cuda>=12.0', 'rocm=none', 'cpu=any' or 'cudnn>=9.0'."
            )
    check_ranges(support, "--support")
    return support


def check_ranges(support: Support, place: str) -> None:
    for vendor in VENDORS:
        check_range(getattr(support, vendor), "none", f"{place} {vendor}")
    for library, promise in support.library_ranges.items():
        check_range(promise, "any", f"{place} {library}")
    taken = (*Support.__struct_fields__, "other")
    for name in (*support.libraries, *support.platforms):
        if name in taken or (name in support.libraries and name in support.platforms):
            raise UsageError(f"{place}: the name {name} is taken; give your library or platform another.")


def check_names(support: Support, facts: Branches) -> None:
    """A misspelt platform in `only` would make a file's every branch dead on the real one."""
    platforms = (*get_args(Platform), *support.platforms)
    named = [
        *facts.define_on,
        *(name for names in (*facts.only.values(), *facts.options.values()) for name in names),
    ]
    if wrong := [name for name in named if name not in platforms]:
        raise UsageError(
            f"[branches] names the platform {wrong[0]!r}; use one of {', '.join(platforms)}, or declare it"
            f' with platforms.{wrong[0]} = "any" in [support].'
        )
    if wrong := [name for name in support.libraries if name not in facts.libraries]:
        raise UsageError(
            f"[support] has a range for {wrong[0]}; add [branches.libraries.{wrong[0]}], with the `headers`"
            " and `macros` that tell its version."
        )
    if wrong := [name for name in facts.libraries if name in LIBRARIES]:
        raise UsageError(f"[branches.libraries.{wrong[0]}] is built in; remove that table.")


def check_range(text: str | None, word: str, key: str) -> None:
    try:
        if text not in (None, word) and not SpecifierSet(text):
            raise InvalidSpecifier(text)
    except InvalidSpecifier as error:
        raise UsageError(f'{key} = {text!r}: write a range like ">=12.0", or "{word}".') from error
