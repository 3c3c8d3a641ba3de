"""The keys of `workbench.toml`."""

from typing import Annotated, Literal

import msgspec

from workbench.catalog import Release
from workbench.matrix.suite_table import UserSuite
from workbench.matrix.support import Branches, Support
from workbench.matrix.tables import Architecture, ConfigTable, Name, Positive, Reason, Variable

DeviceKind = Literal["gpu", "cpu", "none"]
PACKAGE_VERSION = r"\d{1,9}(\.\d{1,9}){0,4}"
PackageName = Annotated[str, msgspec.Meta(pattern=r"\A(pip:)?[A-Za-z0-9_][A-Za-z0-9_.-]*\Z", max_length=64)]


class Slurm(ConfigTable, frozen=True):
    partition: str | None = None
    gres: str | None = None
    account: str | None = None
    constraint: str | None = None
    cpus: Positive | None = None
    minutes: Positive = 60


class Row(ConfigTable, frozen=True):
    name: Name | None = None
    cuda: tuple[Name, ...] = ()
    rocm: tuple[Name, ...] = ()
    oneapi: tuple[Name, ...] = ()
    hip: tuple[Name, ...] = ()
    gcc: tuple[Name, ...] = ()
    clang: tuple[Name, ...] = ()
    compiler: tuple[Name, ...] = ()
    os: tuple[Name, ...] = ()
    cusparse: tuple[Name, ...] = ()
    arch: tuple[Architecture, ...] = ()
    vary: dict[Variable, tuple[str, ...]] = {}
    versions: dict[PackageName, tuple[str, ...]] = {}
    packages: tuple[str, ...] = ()
    suite: tuple[Name, ...] = ("sparse",)
    exclude: tuple[str, ...] = ()
    device: DeviceKind = "gpu"
    gpus: Positive = 1
    env: dict[Variable, str] = {}
    tags: tuple[Name, ...] = ()
    image: str | None = None
    activate: str | None = None
    slurm: Slurm = Slurm()


class Expectation(ConfigTable, frozen=True, kw_only=True):
    cases: str | tuple[str, ...]
    reason: str
    cells: str = "*"
    xfail: str | None = None
    failure: str | None = None
    """Text that an expected failure's cause must contain."""
    unsupported: str | None = None
    requires: str | None = None
    slower: str | None = None


class Sources(ConfigTable, frozen=True):
    """Where packages and images come from."""

    conda_mirror: str | None = None
    pypi_mirror: str | None = None
    debian_mirror: str | None = None
    debian_snapshot: str | None = None
    proxy: str | None = None
    ca_bundle: str | None = None
    build_network: str | None = None
    registry: str | None = None


class AcceptedUse(ConfigTable, frozen=True, kw_only=True):
    """Uses of vendors' names that `api check` lets pass."""

    names: str | tuple[str, ...] = "*"
    files: str | tuple[str, ...] = "*"
    reason: Reason


class ApiSettings(ConfigTable, frozen=True):
    accept: tuple[AcceptedUse, ...] = ()
    accept_unknown: dict[Literal["cuda", "rocm", "oneapi"], str] = {}
    """For each platform, the range of releases that may be missing from the index, or "any"."""
    own_cccl: bool | None = None
    """Whether the project brings its own Thrust and CUB. If unsaid, a sign of that is a doubt."""


class GateSettings(ConfigTable, frozen=True):
    kernels: Literal["report", "no-worse", "identical"] = "report"
    """Which changes of kernels block."""


class ConfigFile(ConfigTable, frozen=True):
    support: Support = Support()
    matrix: tuple[Row, ...] = ()
    expect: tuple[Expectation, ...] = ()
    suite: dict[Name, UserSuite] = {}
    release: tuple[Release, ...] = ()
    sources: Sources = Sources()
    branches: Branches = Branches()
    api: ApiSettings = ApiSettings()
    gate: GateSettings = GateSettings()
