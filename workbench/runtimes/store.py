"""Resolutions and installed prefixes, made once and shared by both runtimes."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from workbench.cache import Cache
from workbench.errors import Unavailable, UsageError
from workbench.hashing import digest
from workbench.matrix.lock import Resolution, read_lock, write_lock
from workbench.matrix.schema import Sources
from workbench.runtimes import integrity
from workbench.runtimes.install.job import InstallAction, InstallJob, perform, require_space
from workbench.runtimes.interface import Notify
from workbench.runtimes.locks import building
from workbench.runtimes.plan import InstallPlan

UNPACKED_RATIO = 5
"""Installed bytes for each downloaded byte, rounded up."""
_LAYOUT = 1
"""Raise it when the same plan and packages give another prefix."""


@dataclass(frozen=True)
class ToolchainStore:
    cache: Cache
    lock: Path
    sources: Sources
    offline: bool

    def resolution(
        self,
        plan: InstallPlan,
        log: Path,
        notify: Notify,
        complete: Callable[[Resolution], Resolution] = lambda resolution: resolution,
        update: bool = False,
    ) -> Resolution:
        """From the lock, else made and added to it. `complete` adds what only an engine can find out."""
        if not update and (found := self.locked(plan)):
            return found
        if self.offline:
            raise Unavailable(f"{plan.key} is not in {self.lock}. Run `workbench lock` with a network.")
        with self.cache.making(f"resolve-{digest(str(self.lock), plan.key)}", notify):
            # Another run may have resolved it while this one waited.
            if not update and (found := self.locked(plan)):
                return found
            notify("resolving")
            resolution = Resolution(plan.request)
            log.parent.mkdir(parents=True, exist_ok=True)
            if plan.has_prefix:
                job = self._job("resolve", plan, self._siblings(plan, update))
                resolution = perform(job, self.sources, self.cache, log)
            resolution = complete(resolution)
            plan.require_true_name(
                resolution,
                "The mirror has moved on. Restore a lock that has this release, or give the row an `image`.",
            )
            return self.record(plan, resolution)

    def locked(self, plan: InstallPlan) -> Resolution | None:
        found = read_lock(self.lock).get(plan.key)
        if not found or found.request != plan.request:
            return None
        plan.require_true_name(
            found, f"Restore {self.lock} from version control, or run `workbench lock --update {plan.name}`."
        )
        return found

    def record(self, plan: InstallPlan, resolution: Resolution) -> Resolution:
        with self.cache.making(f"lock-{digest(str(self.lock))}"):
            write_lock(self.lock, read_lock(self.lock) | {plan.key: resolution})
        return resolution

    def forget(self, stale: Callable[[str], bool]) -> None:
        with self.cache.making(f"lock-{digest(str(self.lock))}"):
            entries = read_lock(self.lock)
            kept = {key: entry for key, entry in entries.items() if not stale(key)}
            if kept != entries:
                write_lock(self.lock, kept)

    def require_registry(self) -> str:
        if not self.sources.registry:
            raise UsageError("there is no registry to push to. Set `registry` in [sources].")
        return self.sources.registry.rstrip("/")

    def prefix(self, plan: InstallPlan, resolution: Resolution, log: Path, notify: Notify) -> Path:
        """The toolchain's folder in the cache, installed or repaired if need be."""
        folder = self.cache.toolchains / f"{plan.name}-{contents_digest(plan, resolution)}"
        prefix = plain_name(folder)
        if _is_intact(folder):
            return prefix
        # The CPU first: a measurement that holds it may be the one to ask for a repair.
        with building(notify), self.cache.making(folder.name, notify), self.cache.staging() as work:
            if not _is_intact(folder):
                self.install(plan, resolution, work / "new", str(prefix), log, notify, folder.exists())
                integrity.record_files(work / "new")
                if folder.exists():
                    folder.rename(work / "damaged")
                (work / "new").rename(folder)
        return prefix

    def install(
        self,
        plan: InstallPlan,
        resolution: Resolution,
        folder: Path,
        prefix: str,
        log: Path,
        notify: Notify,
        damaged: bool = False,
    ) -> None:
        """Into `folder`, for use at `prefix`."""
        size = sum(package.size for package in (*resolution.conda, *resolution.wheels, *resolution.pip))
        require_space(self.cache.root, UNPACKED_RATIO * size, f"installing {plan.name}")
        job = self._job("install", plan, resolution)
        job.folder, job.prefix = str(folder), prefix
        with building(notify):
            notify("repairing a damaged install" if damaged else f"installing {size / 1e6:.0f} MB")
            perform(job, self.sources, self.cache, log)

    def _job(self, action: InstallAction, plan: InstallPlan, resolution: Resolution) -> InstallJob:
        packages = str(self.cache.packages)
        return InstallJob(
            action=action, plan=plan, resolution=resolution, packages=packages, offline=self.offline
        )

    def _siblings(self, plan: InstallPlan, update: bool) -> Resolution:
        """A toolchain's compiler and libraries are the same for every suite."""
        toolchain = plan.key.partition(" + ")[0]
        if update and toolchain == plan.key:
            return Resolution(())
        bare = read_lock(self.lock).get(toolchain)
        if not bare or not set(bare.request) <= set(plan.request):
            return Resolution(())
        promised = {source.rpartition(":")[0] for source in plan.versions.values()}
        conda = tuple(package for package in bare.conda if package.name in promised)
        return Resolution((), conda=conda, wheels=bare.wheels)


def contents_digest(plan: InstallPlan, resolution: Resolution) -> str:
    hashes = [package.sha256 for package in resolution.packages()]
    # What only chooses or checks the packages is left out, since their hashes are here.
    shaping = msgspec.structs.replace(
        plan, key="", base=None, named=msgspec.UNSET, pins=msgspec.UNSET, debian_prefer=msgspec.UNSET
    )
    return digest(_LAYOUT, shaping, hashes)


def _is_intact(folder: Path) -> bool:
    return not integrity.is_known_damaged(folder) and integrity.changed_file(folder) is None


def plain_name(folder: Path) -> Path:
    """Compilers' specs and search paths cannot hold a space or a colon, so such a folder gets an alias."""
    if re.fullmatch(r"[\w./+-]{1,200}", str(folder), re.ASCII):
        return folder
    aliases = Path(f"/tmp/workbench-{os.getuid()}")
    aliases.mkdir(mode=0o700, exist_ok=True)
    if aliases.lstat().st_uid != os.getuid():
        raise Unavailable(f"{aliases} belongs to another user. Use a --cache-dir with a plain ASCII path.")
    alias = aliases / digest(os.fsencode(folder))
    with suppress(FileExistsError):
        alias.symlink_to(folder)
    return alias
