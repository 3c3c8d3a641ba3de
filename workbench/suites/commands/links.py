"""Links and submodules, through which a suite's copy could lose tests or products without a word."""

import os
from contextlib import suppress
from pathlib import Path

from workbench.build.product import BuildRequest
from workbench.errors import Unavailable
from workbench.runtimes.interface import Command
from workbench.runtimes.process import run
from workbench.snapshot import Snapshot, is_compiled
from workbench.suites.commands.kernel_sources import DEPENDENCIES
from workbench.suites.commands.workspace import CLOCK_TICK_NS, SHORT_COMMAND_SECONDS, Listing, Workspace


def require_whole_copy(snapshot: Snapshot, is_local: bool, is_tested: bool) -> None:
    """A test program passes over a dangling link or an empty folder without a word."""
    for name in snapshot.empty_submodules if is_tested else ():
        if not DEPENDENCIES.search(name):
            raise Unavailable(
                f"the submodule {name} is not checked out, and may hold tests. Run `git submodule update "
                "--init`, or give it `update = none` in .gitmodules if nothing needs it."
            )
    for name, target in snapshot.links_to_ignored.items():
        raise Unavailable(
            f"the link {name} leads to {target}, which git ignores, so the suite's copy would lack it. "
            "Have git ignore the link too, or stop ignoring its target."
        )
    for name, target in () if is_local else snapshot.links_outside.items():
        raise Unavailable(
            f"the link {name} leads out of the repository, to {target}, which a container does not see. "
            "Move its target into the repository, have git ignore the link, or pass --runtime local."
        )


def require_links_to_lead_somewhere(snapshot: Snapshot, request: BuildRequest, workspace: Workspace) -> None:
    """Asked after the build and inside the cell, since either may provide what the project lacks."""
    for name in snapshot.dangling_links:
        if DEPENDENCIES.search(name) or not (workspace.sources / name).is_symlink():
            continue
        command = Command(["test", "-e", f"./{name}"], workspace.sources, readable=[workspace.folder])
        if run(request.environment, command, request.log, SHORT_COMMAND_SECONDS) != 0:
            raise Unavailable(
                f"the link {name} leads to {snapshot.files[name].link}, which is not there, so tests may be "
                "lost. Provide its target, or have `build` remove the link if nothing needs it."
            )


def require_nothing_built_outside(workspace: Workspace, listing: Listing, began: int) -> None:
    """Kernels behind a link to another folder would be in no inventory, and all cells would share them."""
    home = workspace.folder.resolve()
    for link in (Path(os.fsdecode(name)) for name, stamp in listing.items() if stamp):
        if not (link.is_symlink() and link.is_dir()):
            continue
        target = link.resolve()
        if target.is_relative_to(home) or home.is_relative_to(target):
            continue
        if made := _compiled_since(target, began - CLOCK_TICK_NS):
            raise Unavailable(
                f"`build` wrote {made} through the link {link.relative_to(workspace.folder)}, which leads "
                "out of its private folders, so that other cells share it. Build under $BUILD."
            )


def _compiled_since(folder: Path, moment: int) -> Path | None:
    for parent, _, names in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            with suppress(OSError):
                if path.is_file() and path.stat().st_ctime_ns >= moment and is_compiled(path):
                    return path
    return None
