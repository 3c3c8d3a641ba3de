"""The local runtime: a folder in the cache, with no daemon and no root. It isolates nothing."""

import os
import platform
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from workbench.errors import Unavailable
from workbench.hashing import digest
from workbench.matrix.lock import Resolution
from workbench.matrix.model import Toolchain
from workbench.runtimes.gpus import confining_variables
from workbench.runtimes.host import host_toolchain, host_variables
from workbench.runtimes.interface import Command, Needs, Notify, Process, RuntimeName
from workbench.runtimes.process import LocalProcess
from workbench.runtimes.recipes import make_plan
from workbench.runtimes.sources import network_variables
from workbench.runtimes.store import Store, contents_digest
from workbench.runtimes.variables import ALWAYS, SYSTEM_PATH, with_additions


@dataclass(frozen=True)
class LocalEnvironment:
    store: Store
    variables: Mapping[str, str]
    fingerprint: str
    versions: Mapping[str, str]
    runtime: RuntimeName = "local"

    def start(self, command: Command, log: Path) -> Process:
        return LocalProcess(command.argv, command.cwd, self._variables(command), log)

    def shell(self, command: Command) -> int:
        variables = {"TERM": os.environ.get("TERM", "dumb")} | self._variables(command)
        return subprocess.call(command.argv, cwd=command.cwd, env=variables)

    def _variables(self, command: Command) -> dict[str, str]:
        # A home of its own keeps tools away from the caller's credentials and settings.
        home = self.store.cache.root / "home"
        home.mkdir(parents=True, exist_ok=True)
        network = network_variables(self.store.sources) if command.network else {}
        temporary = {"TMPDIR": os.environ["TMPDIR"]} if "TMPDIR" in os.environ else {}
        ours = {**ALWAYS, "HOME": str(home), **temporary, **self.variables, **network}
        return with_additions(ours, command.env) | confining_variables(command.gpus)


@dataclass(frozen=True)
class LocalRuntime:
    store: Store
    name: RuntimeName = "local"

    def prepare(self, toolchain: Toolchain, needs: Needs, log: Path, notify: Notify) -> LocalEnvironment:
        plan = make_plan(toolchain, needs)
        if plan.has_debian or toolchain.image:
            raise Unavailable(f"{plan.key} is made of an image or Debian's packages; use --runtime docker.")
        variables, identity = {"PATH": SYSTEM_PATH}, ""
        if toolchain.on_host:
            variables, identity = host_toolchain(toolchain, needs, self.store.cache)
        if not plan.has_prefix:
            return LocalEnvironment(self.store, variables, identity, plan.promised(Resolution(())))
        if platform.machine() != "x86_64":
            raise Unavailable(f"the packages of {plan.key} are for x86-64. Use `system` or a ready `image`.")
        resolution = self.store.resolution(plan, log, notify)
        prefix = str(self.store.prefix(plan, resolution, log, notify))
        fingerprint = digest(identity, prefix, contents_digest(plan, resolution))
        variables = plan.environment(prefix, variables)
        return LocalEnvironment(self.store, variables, fingerprint, plan.promised(resolution))

    def bare(self, additions: Mapping[str, str]) -> LocalEnvironment:
        return LocalEnvironment(self.store, with_additions(host_variables(os.environ), additions), "bare", {})
