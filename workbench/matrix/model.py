"""Toolchains and cells."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from workbench.catalog import Release
from workbench.hashing import digest
from workbench.matrix.schema import DeviceKind, Slurm
from workbench.vendors import VENDORS
from workbench.vendors.compilers import STAND_IN_COMPILERS
from workbench.vendors.records import CompilerRecord, Vendor, VendorRecord

SYSTEM = "system"
_LONGEST_VALUE = 32
BUILT_IN_SUITES = {"sparse": "The sparse suite", "cupy": "CuPy"}
"""The names that a config may use without defining them, with their titles. They need the vendor's device."""


@dataclass(frozen=True)
class Toolchain:
    """One exact set of compiler and libraries."""

    vendor: Vendor
    version: str
    """`12.9`, a patch release such as `13.0.1`, or `system` for the toolkit on this host."""
    release: Release | None = field(default=None, compare=False)
    gcc: str | None = None
    cusparse: str | None = None
    hip: str | None = None
    """The hipSPARSE release that runs on this CUDA toolkit."""
    image: str | None = None
    activate: str | None = None
    clang: str | None = None
    """The host compiler, in place of gcc. It compiles device code too if `device_compiler` says so."""
    device_compiler: str | None = None
    """The row's `compiler`."""
    os: str | None = None
    """The distribution whose own C library and compilers it has."""

    @property
    def record(self) -> VendorRecord:
        return VENDORS[self.vendor]

    @property
    def compiler(self) -> CompilerRecord:
        """The one that compiles its device code, unless it `is_library_only`."""
        named = (compiler for compiler in self.record.compilers if compiler.name == self.device_compiler)
        return next(named, self.release_compiler)

    @property
    def release_compiler(self) -> CompilerRecord:
        """The one that comes with the release."""
        if self.release and self.release.recipe_compiler and not self.is_ready_made:
            return STAND_IN_COMPILERS[self.release.recipe_compiler]
        return self.record.compilers[0]

    @property
    def host(self) -> str | None:
        """`gcc13` or `clang19`, if its row chooses the host compiler."""
        return (self.clang and f"clang{self.clang}") or (self.gcc and f"gcc{self.gcc}")

    @property
    def host_program(self) -> str:
        """What compiles and links a runner's host code. A toolkit's own compiler hands that on by itself."""
        if self.compiler.has_own_releases and not self.clang:
            return "g++"
        return self.compiler.program

    @property
    def has_clang(self) -> bool:
        return bool(self.clang) or self.compiler.has_own_releases

    @property
    def is_library_only(self) -> bool:
        """It can call the vendor's library, but has no compiler for kernels."""
        return self.compiler not in self.record.compilers

    @property
    def is_patch(self) -> bool:
        return self.release is not None and self.version != self.release.version

    @property
    def name(self) -> str:
        parts = (
            self.hip and f"hip-{self.hip}",
            f"{self.vendor}-{self.version}",
            self.device_compiler,
            self.host,
            self.os,
            self.cusparse and f"cusparse{self.cusparse}",
        )
        return "-".join(part for part in parts if part)

    @property
    def is_ready_made(self) -> bool:
        """It is an image or the host's own, and no recipe's."""
        return self.image is not None or self.on_host

    @property
    def on_host(self) -> bool:
        """The host provides it, so there is nothing to install."""
        return self.image is None and (self.version == SYSTEM or self.activate is not None)


@dataclass(frozen=True)
class Cell:
    """A toolchain with a suite."""

    toolchain: Toolchain
    suite: str = "sparse"
    device: DeviceKind = "gpu"
    arch: str | None = None
    """None: the GPU present, else the catalog's choice."""
    row_name: str | None = None
    gpus: int = 1
    env: Mapping[str, str] = field(default_factory=dict, compare=False)
    """The row's `env`, with `vary`."""
    tags: tuple[str, ...] = ()
    slurm: Slurm = field(default_factory=Slurm)
    row: int | None = None
    """Its row's place in the config; None for a cell that the matrix does not have."""
    built_by: "Cell | None" = None
    """Under `gate --prebuilt`: the cell whose toolchain compiles what this one runs."""
    versions: tuple[tuple[str, str], ...] = ()
    """Packages, each with its version, in order of name."""
    vary: tuple[tuple[str, str], ...] = ()
    """Variables, each with its value, in order of name."""
    packages: tuple[str, ...] = ()
    """The row's own, beside the suite's."""

    @property
    def label(self) -> str:
        """The id without its suite."""
        versions = (f"{package.removeprefix('pip:')}={version}" for package, version in self.versions)
        variables = (f"{variable}={plain_value(value)}" for variable, value in self.vary)
        parts = (self.toolchain.name, self.arch, *versions, *variables, self.row_name)
        return "-".join(part for part in parts if part)

    @property
    def id(self) -> str:
        return f"{self.label}/{self.suite}"

    @property
    def names(self) -> tuple[str, str, str]:
        """All that a glob over cells may match."""
        return self.id, self.label, self.toolchain.name


def plain_value(value: str) -> str:
    """A variable's value as a part of a name, which needs no quotes and is no other value's."""
    plain = re.sub(r"[^\w.+-]+", "_", value, flags=re.ASCII)[:_LONGEST_VALUE]
    return value if plain == value else f"{plain}.{digest(value)[:6]}"
