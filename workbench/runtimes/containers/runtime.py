"""The Docker runtime: an image for each toolchain, tagged by what is in it."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from workbench.hashing import digest
from workbench.matrix.lock import Resolution
from workbench.matrix.model import Toolchain
from workbench.runtimes.containers import debian, templates
from workbench.runtimes.containers.container import ContainerImage, ContainerProcess, interact
from workbench.runtimes.containers.context import stream_archive
from workbench.runtimes.containers.engine import LABEL, Engine
from workbench.runtimes.containers.images import ImageDetails, Images
from workbench.runtimes.install.job import require_space
from workbench.runtimes.interface import Command, Needs, Notify, Process, RuntimeName
from workbench.runtimes.locks import building
from workbench.runtimes.plan import InstallPlan
from workbench.runtimes.recipes import make_plan, notable_packages
from workbench.runtimes.store import UNPACKED_RATIO, ToolchainStore, contents_digest
from workbench.runtimes.variables import SYSTEM_PATH

PREFIX = "/opt/toolchain"


@dataclass(frozen=True)
class DockerEnvironment:
    image: ContainerImage
    tag: str | None
    """None for a ready image that is used as it is."""
    fingerprint: str
    versions: Mapping[str, str]
    packages: Mapping[str, str]
    runtime: RuntimeName = "docker"

    def start(self, command: Command, log: Path) -> Process:
        return ContainerProcess(self.image, command, log)

    def shell(self, command: Command) -> int:
        terminal = {"TERM": os.environ.get("TERM", "dumb")}
        return interact(self.image, replace(command, env={**terminal, **command.env}))


class DockerRuntime:
    name: RuntimeName = "docker"

    def __init__(self, store: ToolchainStore, address: str) -> None:
        self.store = store
        self.engine = Engine(address)
        self.images = Images(self.engine, store)
        self.engine.remove_orphans()

    def prepare(self, toolchain: Toolchain, needs: Needs, log: Path, notify: Notify) -> DockerEnvironment:
        log.parent.mkdir(parents=True, exist_ok=True)
        plan = make_plan(toolchain, needs)
        resolution = self.resolution(plan, log, notify)
        # With a digest, the tag is the same on every machine and the base is needed only to build.
        base = resolution.base_digest or self._base(plan, resolution, log, notify)["Id"]
        fingerprint = digest(base, contents_digest(plan, resolution), templates.shaping_text())
        tag = None
        if plan.has_prefix or plan.has_debian:
            tag = f"workbench-{re.sub('[^a-z0-9.]+', '-', plan.name)}:{fingerprint}"
            details = self.engine.image(tag) or self._obtain(tag, plan, resolution, log, notify)
        else:
            details = self._base(plan, resolution, log, notify)
        variables = dict(entry.split("=", 1) for entry in details["Config"].get("Env") or ())
        if toolchain.image:  # Not every vendor's image has its compiler on PATH.
            variables["PATH"] = f"{variables.get('PATH', SYSTEM_PATH)}:{toolchain.record.usual_home}/bin"
        image = ContainerImage(self.engine, self.store.sources, details["Id"], variables)
        packages = notable_packages(toolchain, needs, resolution)
        return DockerEnvironment(image, tag, fingerprint, plan.promised(resolution), packages)

    def resolution(self, plan: InstallPlan, log: Path, notify: Notify, update: bool = False) -> Resolution:
        def pin_base(resolution: Resolution) -> Resolution:
            base = self.images.base(str(plan.base), None, log, notify)
            found = self.images.registry_digest(str(plan.base), base)
            return msgspec.structs.replace(resolution, base_digest=found)

        def complete(resolution: Resolution) -> Resolution:
            if update and pin_base(resolution).base_digest:
                self.images.update(str(plan.base), log, notify)
            resolution = pin_base(resolution)
            if not plan.has_debian:
                return resolution
            base = self.as_image(self._base(plan, resolution, log, notify))
            return msgspec.structs.replace(resolution, debian=debian.resolve(plan, base, self.store, log))

        resolution = self.store.resolution(plan, log, notify, complete, update)
        # The local runtime resolves with no base.
        if not resolution.base_digest:
            pinned = pin_base(resolution)
            if pinned.base_digest:
                return self.store.record(plan, pinned)
        return resolution

    def _obtain(
        self, tag: str, plan: InstallPlan, resolution: Resolution, log: Path, notify: Notify
    ) -> ImageDetails:
        with self.store.cache.making(digest(tag), notify):
            if not self.engine.image(tag):
                if folder := self.engine.data_folder:
                    size = sum(package.size for package in resolution.packages())
                    # The engine holds the context and the layer at once.
                    require_space(folder, 2 * UNPACKED_RATIO * size, f"the image of {plan.name}")
                self.images.note(tag)
                if not self.images.pull_shared(tag, log, notify):
                    self._build(tag, plan, resolution, log, notify)
        return self.images.existing(tag)

    def _build(self, tag: str, plan: InstallPlan, resolution: Resolution, log: Path, notify: Notify) -> None:
        base = self.as_image(self._base(plan, resolution, log, notify))
        if resolution.debian:
            base = self._with_debian(base, plan, resolution, log, notify)
        with self.store.cache.staging() as context:
            (context / "Dockerfile").write_text(_dockerfile(plan, base))
            if plan.has_prefix:
                self.store.install(plan, resolution, context / "toolchain", PREFIX, log, notify)
            archive: Any = stream_archive(context)  # The SDK takes any iterable, whatever its stubs say.
            request = partial(
                self.engine.api.build,
                tag=tag,
                fileobj=archive,
                custom_context=True,
                rm=True,
                forcerm=True,
                decode=True,
                # With no network and no proxy, no password can reach a layer.
                network_mode="none",
                use_config_proxy=False,
            )
            with building(notify):
                notify("building the image")
                self.engine.follow(f"build {tag}", request, log)

    def _with_debian(
        self, base: ContainerImage, plan: InstallPlan, resolution: Resolution, log: Path, notify: Notify
    ) -> ContainerImage:
        """A layer of its own, which all of a toolchain's suites share."""
        contents = (resolution.debian, plan.debian_trim, plan.debian_commands, templates.shaping_text())
        tag = f"workbench-debian:{digest(base.id, contents)}"
        with self.store.cache.making(digest(tag), notify):
            if not self.engine.image(tag):
                self.images.note(tag)
                debian.install(plan, resolution.debian, base, tag, self.store, log, notify)
        return self.as_image(self.images.existing(tag))

    def _base(self, plan: InstallPlan, resolution: Resolution, log: Path, notify: Notify) -> ImageDetails:
        return self.images.base(str(plan.base), resolution.base_digest, log, notify)

    def as_image(self, details: ImageDetails) -> ContainerImage:
        return ContainerImage(self.engine, self.store.sources, details["Id"])


def _dockerfile(plan: InstallPlan, base: ContainerImage) -> str:
    # The base's own search path follows ours, with no stray colon if it has none.
    variables = plan.environment(PREFIX, {})
    for name in plan.paths:
        variables[name] += f"${{{name}:+:${name}}}"
    return templates.render(
        "Dockerfile.j2",
        base=base.id,
        label=LABEL,
        toolchain=plan.name,
        variables=variables,
        has_prefix=plan.has_prefix,
        prefix=PREFIX,
        commands=[command.replace("{prefix}", PREFIX) for command in plan.commands],
    )
