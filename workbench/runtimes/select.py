"""Which runtime a toolchain gets."""

import threading
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from workbench.cache import Cache
from workbench.errors import Unavailable
from workbench.matrix.config import Config
from workbench.matrix.lock import Resolution, lock_path
from workbench.matrix.model import Toolchain
from workbench.runtimes.containers.address import engine_address
from workbench.runtimes.interface import Environment, Needs, Notify, Runtime
from workbench.runtimes.local import LocalRuntime
from workbench.runtimes.plan import InstallPlan
from workbench.runtimes.recipes import make_plan
from workbench.runtimes.sources import effective_sources
from workbench.runtimes.store import ToolchainStore

if TYPE_CHECKING:
    from workbench.runtimes.containers.runtime import DockerRuntime

RuntimePreference = Literal["auto", "docker", "local"]


class Runtimes:
    def __init__(self, config: Config, choice: RuntimePreference, cache: Path, offline: bool) -> None:
        self.store = ToolchainStore(
            Cache(cache), lock_path(config, cache), effective_sources(config), offline
        )
        self._choice = choice
        self._local = LocalRuntime(self.store)
        self._docker: DockerRuntime | str | None = None
        self._guard = threading.Lock()

    def choose(self, toolchain: Toolchain, isolated: bool) -> Runtime:
        """`isolated` is for users' own commands, which `auto` never runs outside a container unasked."""
        if toolchain.on_host:
            if self._choice == "docker" or (isolated and self._choice == "auto"):
                raise Unavailable(
                    f"{toolchain.name} is this host's own, so no container can isolate its cells. "
                    "Pass --runtime local to run them on the host."
                )
            return self._local
        needs_docker = bool(toolchain.image or make_plan(toolchain, Needs()).has_debian)
        if self._choice == "local" and not needs_docker:
            return self._local
        if self._choice == "local":
            raise Unavailable(f"{toolchain.name} is an image or Debian's packages; use --runtime docker.")
        try:
            return self.docker()
        except Unavailable as error:
            if needs_docker or self._choice == "docker":
                raise Unavailable(f"{toolchain.name} needs Docker, and {error}") from error
            if isolated:
                raise Unavailable(
                    f"{error} Or pass --runtime local to run your suite on this host, with no isolation."
                ) from error
            return self._local

    def bare(self, env: Mapping[str, str]) -> Environment:
        """The plain host, for running bundles."""
        return self._local.bare(env)

    def pin(self, plan: InstallPlan, update: bool, log: Path, notify: Notify) -> Resolution | None:
        """Resolve into the lock, with the base image's digest if there is an engine to ask."""
        if not plan.base and not plan.has_prefix:
            return None
        try:
            docker = self.docker() if plan.base else None
        except Unavailable as error:
            if not update and (found := self.store.locked(plan)):
                return found
            if plan.has_debian or not plan.has_prefix:
                raise Unavailable(f"{plan.name} needs Docker, and {error}") from error
            docker = None
        if docker:
            return docker.resolution(plan, log, notify, update)
        return self.store.resolution(plan, log, notify, update=update)

    def docker(self) -> "DockerRuntime":
        with self._guard:
            if self._docker is None:
                try:
                    address = engine_address()  # Before the SDK's slow import.
                    from workbench.runtimes.containers.runtime import DockerRuntime

                    self._docker = DockerRuntime(self.store, address)
                except Unavailable as error:
                    self._docker = str(error)
        if isinstance(self._docker, str):
            raise Unavailable(self._docker)
        return self._docker
