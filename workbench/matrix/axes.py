"""A cell as a point in the matrix: the value that it has on each axis, and the way back from a name."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from workbench.errors import UsageError
from workbench.matrix import systems
from workbench.matrix.config import Config
from workbench.matrix.features import VARY, VERSIONS
from workbench.matrix.model import Cell, Toolchain, plain_value
from workbench.matrix.schema import PACKAGE_VERSION
from workbench.vendors import COMPILERS, TOOLCHAIN_EXAMPLES, VENDOR_PATTERN, VENDORS

Axes = Mapping[str, str | None]
"""By those in `_OF_A_TOOLCHAIN`, `arch`, `name`, `versions.PACKAGE` and `vary.VARIABLE`. None is unset."""

_OF_A_TOOLCHAIN = ("hip", "compiler", "host", "os", "cusparse")
_ARCHITECTURES = "|".join(filter(None, (record.architecture_pattern for record in VENDORS.values())))
# Each part begins with its hyphen, so that any of them may come first.
_FIXED_PARTS = re.compile(
    rf"(?:(?:-hip-(?P<hip>[\d.]+))?-(?P<vendor>{VENDOR_PATTERN})-(?P<version>[\d.]+|system))?"
    rf"(?:-(?P<compiler>{'|'.join(compiler.name for compiler in COMPILERS)}))?"
    rf"(?:-(?P<host>(?:gcc|clang)\d+))?(?:-(?P<os>{systems.PATTERN}))?"
    rf"(?:-cusparse(?P<cusparse>[\d.]+))?(?:-(?P<arch>{_ARCHITECTURES}))?"
)


@dataclass(frozen=True)
class Spelling:
    """What a name says. Nothing of it has been checked against the catalog."""

    release: Toolchain | None
    """The vendor and the version alone. None for a name such as `gcc14`."""
    axes: Axes

    def cell(self) -> Cell:
        assert self.release
        return with_axes(Cell(self.release), self.axes)


def axes_of(cell: Cell) -> dict[str, str]:
    """Those that it has a value on, but for its release and its suite."""
    toolchain = cell.toolchain
    values = {
        "hip": toolchain.hip,
        "compiler": toolchain.device_compiler,
        "host": toolchain.host,
        "os": toolchain.os,
        "cusparse": toolchain.cusparse,
        "arch": cell.arch,
        "name": cell.row_name,
        **{VERSIONS + package: version for package, version in cell.versions},
        **{VARY + variable: value for variable, value in cell.vary},
    }
    return {axis: value for axis, value in values.items() if value is not None}


def with_axes(cell: Cell, changes: Axes) -> Cell:
    """The toolchain that results has not been checked."""
    values = {axis: value for axis, value in {**axes_of(cell), **changes}.items() if value is not None}
    host = values.get("host", "")
    toolchain = replace(
        cell.toolchain,
        hip=values.get("hip"),
        device_compiler=values.get("compiler"),
        gcc=host.removeprefix("gcc") if host.startswith("gcc") else None,
        clang=host.removeprefix("clang") if host.startswith("clang") else None,
        os=values.get("os"),
        cusparse=values.get("cusparse"),
    )
    vary = _with_prefix(values, VARY)
    env = {name: value for name, value in cell.env.items() if name not in dict(cell.vary)}
    return replace(
        cell,
        toolchain=toolchain,
        arch=values.get("arch"),
        row_name=values.get("name"),
        versions=_with_prefix(values, VERSIONS),
        vary=vary,
        env=env | dict(vary),
    )


def differing(one: Cell, other: Cell) -> set[str]:
    """The axes on which two cells differ."""
    return {axis for axis, _ in axes_of(one).items() ^ axes_of(other).items()}


def read_name(label: str, config: Config) -> Spelling | None:
    """A cell's id without its suite, whether or not the matrix has it. Any of its parts may be left out."""
    names = {row.name for row in config.file.matrix if row.name and label.endswith(f"-{row.name}")}
    # A row's name is tried first, since it would pass for the end of a variable's value.
    for name in sorted(names, key=len, reverse=True):
        if spelling := _without_row_name(label.removesuffix(f"-{name}"), config):
            return replace(spelling, axes={**spelling.axes, "name": name})
    return _without_row_name(label, config)


def not_a_name(label: str) -> UsageError:
    if "=" in label:
        return UsageError(
            f"{label!r} is not a cell's name. Before each `=` comes a key of a row's `versions`, `vary` or "
            "`env`, or one of a suite's packages. `workbench list` shows names."
        )
    return UsageError(f"{label!r} is not a toolchain. Write it like {TOOLCHAIN_EXAMPLES}.")


def _without_row_name(label: str, config: Config) -> Spelling | None:
    keys = _keys_of(config)
    pattern = "|".join(re.escape(key) for key in sorted(keys, key=len, reverse=True))
    head, *rest = re.split(f"(?:^|-)({pattern})=", label) if keys else [label]
    if not (label and (spelling := read_fixed_parts(head))):
        return None
    axes = dict(spelling.axes)
    for key, text in zip(rest[::2], rest[1::2], strict=True):
        axis = keys[key]
        value = _value_spelled(text, axis, config)
        if value is None or axis in axes:
            return None
        axes[axis] = value
    return replace(spelling, axes=axes)


def read_fixed_parts(text: str) -> Spelling | None:
    """A release, its toolchain's axes and an architecture: the parts that take no config to read."""
    if not (match := _FIXED_PARTS.fullmatch(text and f"-{text}")):
        return None
    axes = {axis: match[axis] for axis in (*_OF_A_TOOLCHAIN, "arch") if match[axis]}
    vendor = next((vendor for vendor in VENDORS if vendor == match["vendor"]), None)
    return Spelling(Toolchain(vendor, match["version"]) if vendor else None, axes)


def _keys_of(config: Config) -> dict[str, str]:
    """The axis of each word that may stand before an `=`. A misspelt one would compare a cell with itself."""
    rows, suites = config.file.matrix, config.file.suite.values()
    specs = [spec for suite in suites for spec in (*suite.packages, *suite.pip)]
    specs += [spec for row in rows for spec in row.packages]
    names = (re.split(r"[^\w.+:-]", spec)[0] for spec in specs)
    keys = {name: VERSIONS + name for name in names if name and ":" not in name}
    keys |= {variable: VARY + variable for row in rows for variable in (*row.env, *row.vary)}
    return keys | {key.removeprefix("pip:"): VERSIONS + key for row in rows for key in row.versions}


def _value_spelled(text: str, axis: str, config: Config) -> str | None:
    if axis.startswith(VERSIONS):
        return text if re.fullmatch(PACKAGE_VERSION, text) else None
    listed = (value for row in config.file.matrix for value in row.vary.get(axis.removeprefix(VARY), ()))
    return next((value for value in (*listed, text) if plain_value(value) == text), None)


def _with_prefix(values: Mapping[str, str], prefix: str) -> tuple[tuple[str, str], ...]:
    found = ((axis.removeprefix(prefix), value) for axis, value in values.items() if axis.startswith(prefix))
    return tuple(sorted(found))
