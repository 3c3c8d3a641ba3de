"""Before a build: ask a cell, from the inside, whether it has what its name says."""

import re
import shlex
from collections.abc import Sequence

from workbench.build.builder import Builder, output_of
from workbench.errors import Unavailable
from workbench.matrix.features import agree, is_release_of
from workbench.matrix.model import Toolchain
from workbench.runtimes.interface import Pin

_WHO_COMPILES = b"""#include <features.h>
#if defined(__clang__)
workbench_compiler clang __clang_major__ __clang_minor__ __clang_patchlevel__
#else
workbench_compiler gcc __GNUC__ __GNUC_MINOR__ __GNUC_PATCHLEVEL__
#endif
workbench_glibc __GLIBC__ __GLIBC_MINOR__
"""
_ANSWER = re.compile(r"workbench_compiler (\w+) (\d+) (\d+) (\d+) workbench_glibc (\d+) (\d+)")
_WHEEL_VERSION = "import importlib.metadata, sys; print(importlib.metadata.version(sys.argv[1]))"
_ROW_REMEDY = "Take what overrides it out of the row's `env` and `vary`, and out of the suite's packages."


def confirm_axes(toolchain: Toolchain, builder: Builder, pins: Sequence[Pin]) -> dict[str, str]:
    """Returns the versions that it found. Raises `Unavailable` if one is not that of the cell's name."""
    found: dict[str, str] = {}
    if toolchain.os:
        _confirm_os(builder, toolchain.os)
    if toolchain.host or toolchain.os:
        found |= _confirm_host_compiler(builder)
    if toolchain.device_compiler:
        _confirm_device_compiler(builder)
    for pin in pins:
        _confirm_package(builder, pin)
    return found


def _ask(builder: Builder, script: str, sources: dict[str, bytes] | None = None) -> str:
    return output_of(builder.step(["sh", "-c", f"{{ {script}; }} </dev/null || true"], sources)).strip()


def _confirm_os(builder: Builder, wanted: str) -> None:
    said = _ask(builder, '. /etc/os-release; echo "$ID-$VERSION_ID"')
    if said != wanted:
        raise Unavailable(
            f"its base image is {said}, not {wanted}. Pull it again, and run `workbench lock --update`."
        )


def _confirm_host_compiler(builder: Builder) -> dict[str, str]:
    """Each way in which a build reaches the host compiler must lead to the row's, and to its C library."""
    toolchain, promised = builder.cell.toolchain, builder.environment.versions
    family = "clang" if toolchain.clang else "gcc"
    wanted = toolchain.clang or toolchain.gcc or promised.get("gcc")
    commands = {"CC": "$CC -x c++", "CXX": "$CXX"}
    if not (toolchain.compiler.is_the_cxx_compiler or toolchain.compiler.has_own_releases):
        commands[toolchain.compiler.program] = toolchain.compiler.program
    found = {}
    for route, command in commands.items():
        said = _ask(builder, f"{command} -E who.cpp", {"who.cpp": _WHO_COMPILES})
        words = " ".join(line for line in said.splitlines() if not line.startswith("#")).split()
        if not (answer := _ANSWER.search(" ".join(words))):
            raise Unavailable(f"its {route} does not work: {said.splitlines()[0] if said else 'no answer'}")
        name, version, glibc = answer[1], ".".join(answer.group(2, 3, 4)), ".".join(answer.group(5, 6))
        if not toolchain.compiler.is_the_cxx_compiler:
            if name != family or not (wanted and is_release_of(version, wanted)):
                raise Unavailable(
                    f"its {route} leads to {name} {version}, not {family} {wanted}. {_ROW_REMEDY}"
                )
            found[name] = version
        if toolchain.os:
            if not agree(glibc, promised["glibc"]):
                raise Unavailable(
                    f"its {route} compiles against glibc {glibc}, and {toolchain.os} has "
                    f"{promised['glibc']}. {_ROW_REMEDY}"
                )
            found["glibc"] = glibc
    return found


def _confirm_device_compiler(builder: Builder) -> None:
    compiler = builder.cell.toolchain.compiler
    variable = compiler.variables[0]
    own, named = (
        re.search(compiler.version_pattern, _ask(builder, f"{program} --version"))
        for program in (compiler.program, f"${variable}")
    )
    if not (own and named and own[1] == named[1]):
        raise Unavailable(
            f"its {variable} does not lead to the toolchain's {compiler.program}. {_ROW_REMEDY}"
        )


def _confirm_package(builder: Builder, pin: Pin) -> None:
    """A library has no program to ask. Its version is the lock's, whose hashes were checked."""
    name = shlex.quote(pin.name)
    if pin.is_wheel:
        said = _ask(builder, f"python -c {shlex.quote(_WHEEL_VERSION)} {name}")
        if not is_release_of(said, pin.version):
            found = said.splitlines()[-1] if said else "nothing"
            raise Unavailable(f"its Python must have {pin.name} {pin.version}, and says: {found}")
        return
    said = _ask(builder, f"command -v {name} >/dev/null && {name} --version")
    versions = re.findall(r"(?<![\d.])\d+(?:\.\d+)+", said)
    if versions and not any(is_release_of(version, pin.version) for version in versions):
        raise Unavailable(f"the {pin.name} on its PATH is {versions[0]}, not {pin.version}. {_ROW_REMEDY}")
