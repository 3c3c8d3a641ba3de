"""Refuse compilers that a release, or the row's `os`, cannot work with."""

from collections.abc import Sequence

from workbench.catalog import Release
from workbench.errors import UsageError
from workbench.matrix.model import Toolchain
from workbench.matrix.systems import system_named

_OLDEST = {"gcc": 9, "clang": 10}  # The runners are C++17.


def check_compilers(toolchain: Toolchain, release: Release, others: Sequence[Release]) -> None:
    """`others` are the vendor's releases that can be installed."""
    for family, major in (("gcc", toolchain.gcc), ("clang", toolchain.clang)):
        if major and not (major.isdecimal() and len(major) < 4 and int(major) >= _OLDEST[family]):
            raise UsageError(f'{family} {major}: write a major release, "{_OLDEST[family]}" or later.')
        if major and toolchain.os:
            _check_in_archive(family, int(major), toolchain.os)
    if toolchain.compiler.has_own_releases:
        _check_device_clang(toolchain, release)
    elif toolchain.clang:
        _check_accepted("clang", int(toolchain.clang), release, others)
    elif toolchain.gcc:
        _check_accepted("gcc", int(toolchain.gcc), release, others)
    elif toolchain.os:
        _check_default_gcc(toolchain.os, release)


def _newest(family: str, release: Release) -> int | None:
    return release.newest_gcc if family == "gcc" else release.newest_clang


def _check_accepted(family: str, major: int, release: Release, others: Sequence[Release]) -> None:
    newest = _newest(family, release)
    if newest and major > newest:
        able = [other.version for other in others if (_newest(family, other) or 0) >= major]
        other = f", or {release.vendor} {able[0]}" if able else ""
        raise UsageError(
            f"{family} {major} is too new for {release.vendor} {release.version}. "
            f"Use {family} {newest}{other}."
        )


def _check_in_archive(family: str, major: int, os: str) -> None:
    system = system_named(os)
    majors = system.gcc if family == "gcc" else system.clang
    if majors and major not in majors:
        raise UsageError(f"{os} has no {family} {major}. It has {', '.join(map(str, sorted(majors)))}.")


def _check_default_gcc(os: str, release: Release) -> None:
    majors, newest = system_named(os).gcc, release.newest_gcc
    if majors and newest and majors[0] > newest:
        fitting = [major for major in majors if major <= newest]
        remedy = f'Add gcc = ["{max(fitting)}"] to the row.' if fitting else "Use an older `os`."
        raise UsageError(
            f"{os}'s gcc {majors[0]} is too new for {release.vendor} {release.version}. {remedy}"
        )


def _check_device_clang(toolchain: Toolchain, release: Release) -> None:
    """No nvcc runs, so its limits on the host compiler do not apply."""
    oldest = release.oldest_device_clang
    in_archive = system_named(toolchain.os).clang if toolchain.os else ()
    major = int(toolchain.clang) if toolchain.clang else next(iter(in_archive), None)
    if not (oldest and major and major < oldest):
        return
    remedy = f'Use clang = ["{oldest}"]'
    if in_archive and max(in_archive) < oldest:
        remedy = f"That takes clang {oldest}, which {toolchain.os} does not have. Take `os` out"
    raise UsageError(
        f"clang {major} cannot compile device code for {release.vendor} {release.version}. "
        f"{remedy}, or `exclude` this cell."
    )
