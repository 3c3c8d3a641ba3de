"""`lock` and `push`: settle what each cell installs, and share its image."""

from collections.abc import Callable, Iterator
from functools import partial

from workbench.execution.stages import Stages
from workbench.matrix.cells import choose
from workbench.matrix.selection import Selection
from workbench.runtimes.recipes import make_plan

Tell = Callable[[str, str], None]
"""Takes a subject, and a few words on what is going on with it."""


def pin_toolchains(
    stages: Stages, selection: Selection, update: bool, tell: Tell
) -> dict[str, dict[str, str]]:
    """The versions that each lock entry promises."""
    asked = selection.of(stages.config)
    # A toolchain's suites move together.
    names = {cell.toolchain.name for cell in asked}
    plans = {}
    for cell in (*asked, *choose(stages.config)):
        if cell.toolchain.name in names:
            plan = make_plan(cell.toolchain, stages.needs(cell))
            plans[plan.key] = plan
    if update:
        whole = stages.config.path is not None and not selection
        stages.runtimes.store.forget(lambda key: key not in plans and (whole or key.split()[0] in names))
    pinned = {}
    # Sorted, a bare toolchain comes before the suites that must agree with it.
    for key, plan in sorted(plans.items()):
        if resolution := stages.runtimes.pin(plan, update, stages.cache.log("lock"), partial(tell, key)):
            pinned[key] = plan.promised(resolution)
    return pinned


def push_images(stages: Stages, selection: Selection, tell: Tell) -> Iterator[str]:
    """Yields each image's name in the team's registry."""
    log, pushed = stages.cache.log("push"), set()
    stages.runtimes.store.require_registry()
    docker = stages.runtimes.docker()
    for cell in selection.of(stages.config):
        if cell.toolchain.on_host:
            continue
        built = docker.prepare(cell.toolchain, stages.needs(cell), log, partial(tell, cell.id))
        if built.tag and built.tag not in pushed:
            pushed.add(built.tag)
            yield docker.images.push(built.tag, log)
