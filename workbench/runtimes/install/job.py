"""What the installer is asked, and how it is started."""

import os
import shutil
import sys
from pathlib import Path
from typing import Literal

import msgspec

from workbench.cache import Cache
from workbench.errors import Unavailable
from workbench.matrix.lock import Resolution
from workbench.matrix.schema import Sources
from workbench.runtimes.plan import InstallPlan
from workbench.runtimes.process import LocalProcess, finish, python_path
from workbench.runtimes.sources import network_variables

InstallAction = Literal["resolve", "install"]


class InstallJob(msgspec.Struct, kw_only=True):
    action: InstallAction
    plan: InstallPlan
    resolution: Resolution
    """When resolving: packages to agree with."""
    packages: str
    """The download cache."""
    offline: bool
    folder: str = ""
    """Where to install."""
    prefix: str = ""
    """Where that folder will be seen when it is used."""


class InstallOutcome(msgspec.Struct):
    resolution: Resolution | None = None
    problem: str | None = None


def require_space(folder: Path, needed: int, purpose: str) -> None:
    if (free := shutil.disk_usage(folder).free) < needed:
        raise Unavailable(
            f"{purpose} needs about {needed / 1e9:.1f} GB in {folder}, and {free / 1e9:.1f} GB is free. "
            "Free some with `workbench clean`, or use another disk."
        )


def perform(job: InstallJob, sources: Sources, cache: Cache, log: Path) -> Resolution:
    # Mirrors may carry passwords, so they travel in variables and never touch the disk.
    variables = os.environ | network_variables(sources) | python_path()
    if sources.conda_mirror:
        variables["WORKBENCH_CONDA_MIRROR"] = sources.conda_mirror
    if index := sources.pypi_mirror or os.environ.get("PIP_INDEX_URL"):
        variables["UV_DEFAULT_INDEX"] = index
    with cache.staging() as folder:
        (folder / "job.json").write_bytes(msgspec.json.encode(job))
        argv = [sys.executable, "-P", "-m", "workbench.runtimes.install"]
        status = finish(LocalProcess(argv, folder, variables, log))
        if status:
            raise Unavailable(f"the installer of {job.plan.name} ended with status {status}; see {log}.")
        outcome = msgspec.json.decode((folder / "outcome.json").read_bytes(), type=InstallOutcome)
    if outcome.resolution is not None:
        return outcome.resolution
    if job.offline:
        remedy = "Run once without --offline."
    else:
        remedy = "Check the name, the network and [sources], or try `workbench lock --update`."
    raise Unavailable(f"cannot {job.action} {job.plan.key}: {outcome.problem}\n{remedy}")
