"""What a run tested, and whether stored results still speak for the project."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from workbench.build.builder import kernels_digest
from workbench.errors import Unavailable
from workbench.hashing import digest
from workbench.matrix import lock
from workbench.matrix.config import Config
from workbench.matrix.schema import Sources as Mirrors
from workbench.paths import cache_folder
from workbench.results.folder import RunFolder
from workbench.results.sources import TestedSources
from workbench.snapshot import current_commit, take_snapshot
from workbench.suites.interface import Suite


def sources_of(config: Config, suites: Iterable[Suite]) -> TestedSources:
    digests = {"config": _config_digest(config)}
    for suite in suites:
        digests |= suite.sources()
    commit = None
    with suppress(Unavailable):  # The sparse suite needs no git.
        commit = current_commit(config.root)
    return TestedSources(digests=digests, commit=commit)


def why_stale(config: Config, folders: Sequence[Path]) -> str | None:
    """None if these runs tested the project, the config and the lock as they are now."""
    now = {"config": _config_digest(config), "kernels": kernels_digest()}
    locked = lock.read_lock(config.root / lock.FILE_NAME) if config.path else {}
    for folder in folders:
        tested = RunFolder(folder).plan().sources
        if tested is None:
            return f"{folder} does not say which sources it tested."
        if "project" in tested.digests and "project" not in now:
            now["project"] = take_snapshot(config.root, cache_folder()).digest
        changed = [part for part, value in tested.digests.items() if now.get(part) != value]
        then_locked = lock.read_lock(folder / lock.FILE_NAME)
        if any(_packages(locked.get(key, old)) != _packages(old) for key, old in then_locked.items()):
            changed.append("lock")
        if changed:
            return f"{folder} is stale: since it ran, there are changes to the {' and the '.join(changed)}."
    return None


def _packages(resolution: lock.Resolution) -> list[lock.Package]:
    return list(resolution.packages())


def _config_digest(config: Config) -> str:
    """Mirrors differ from host to host, and change nothing that is tested."""
    return digest(replace(config.file, sources=Mirrors()))
