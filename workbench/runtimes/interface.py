"""What every runtime offers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from workbench.matrix.model import Toolchain
from workbench.vendors.records import Gpu

RuntimeName = Literal["docker", "local"]
Notify = Callable[[str], None]
"""Tells the user, in a few words, what is going on now."""


@dataclass(frozen=True)
class Pin:
    """A package that a row's `versions` names."""

    name: str
    version: str
    is_wheel: bool


@dataclass(frozen=True)
class Needs:
    """What a suite wants in its environment beyond the compiler and the sparse library."""

    packages: tuple[str, ...] = ()
    pip: tuple[str, ...] = ()
    cupy: bool = False
    bundling: bool = False
    """Static libraries and the tools that prune them."""
    untrimmed: bool = False
    """What only a project's own build may want, such as link-time optimisation and static libraries."""
    pins: tuple[Pin, ...] = ()
    """Those of `packages` and `pip` whose version is a part of the cell's name."""


@dataclass(frozen=True)
class Command:
    """Folders have the same path inside an environment as outside it."""

    argv: Sequence[str]
    cwd: Path
    env: Mapping[str, str] = field(default_factory=dict)
    readable: Sequence[Path] = ()
    writable: Sequence[Path] = ()
    gpus: Sequence[Gpu] = ()
    network: bool = False
    untrusted: bool = False
    """A user's own command. If it changes the installed toolchain, waiting for it raises `Unavailable`."""


class Process(Protocol):
    def wait(self, seconds: float | None) -> int | None:
        """The exit status (128 + n after signal n), or None if it still runs after `seconds`."""

    def close(self) -> None:
        """End it and its children, finish its log and free what it held. Safe to call twice."""


class Environment(Protocol):
    """An installed toolchain: its compiler is on PATH and finds its headers and libraries."""

    @property
    def runtime(self) -> RuntimeName: ...

    @property
    def fingerprint(self) -> str:
        """Changes whenever anything installed does."""

    @property
    def versions(self) -> Mapping[str, str]:
        """What the lock promises, under the names that a runner's probe uses."""

    @property
    def packages(self) -> Mapping[str, str]:
        """The versions of further packages that a reader of a gate would ask about."""

    def start(self, command: Command, log: Path) -> Process:
        """Output is appended to `log`, up to a limit."""

    def shell(self, command: Command) -> int:
        """Run on the caller's terminal."""


class Runtime(Protocol):
    @property
    def name(self) -> RuntimeName: ...

    def prepare(self, toolchain: Toolchain, needs: Needs, log: Path, notify: Notify) -> Environment:
        """Install, or find in the cache. Safe across threads and processes. Raises `Unavailable`."""
