"""`doctor`, `clean`, `lock` and `push`."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from workbench.cli import options as shared
from workbench.cli.options import PlainFormatOption
from workbench.errors import Exit, Unavailable

if TYPE_CHECKING:
    from workbench.matrix.config import Config
    from workbench.runtimes.select import Runtimes

app = typer.Typer()


@app.command()
def doctor(
    config: shared.ConfigOption = None,
    cache_dir: shared.CacheOption = None,
    output: PlainFormatOption = "table",
) -> None:
    """Check the engine, GPUs, drivers and disk, and try a container. Exits 3 if some cell cannot run here."""
    from workbench.matrix.cells import choose
    from workbench.matrix.config import load_config
    from workbench.reports.data import to_json
    from workbench.reports.document import Table, Text, Tone
    from workbench.reports.output import write_document
    from workbench.runtimes.doctor import examine
    from workbench.suites.registry import is_isolated

    project = load_config(config)
    cells = choose(project, (), ()) if project.file.matrix else []
    runtimes = _runtimes(project, cache_dir)
    checks = list(
        examine(runtimes, project.root, cells, partial(is_isolated, project), partial(_tell, "doctor"))
    )
    if output == "json":
        print(to_json({"checks": checks}), end="")
    else:
        tones: dict[str, Tone] = {"ok": "good", "warning": "warning", "problem": "bad"}
        rows = [
            [Text(check.name), Text(check.status, tones[check.status]), Text(check.detail)]
            for check in checks
        ]
        remedies = [Text(f"{check.name}: {check.remedy}") for check in checks if check.remedy]
        print(write_document([Table(["check", "status", "found"], rows), *remedies], "table"), end="")
    raise typer.Exit(Exit.NO_VERDICT if any(check.status == "problem" for check in checks) else Exit.OK)


@app.command()
def clean(
    config: shared.ConfigOption = None,
    cache_dir: shared.CacheOption = None,
    all_images: Annotated[
        bool, typer.Option("--all-images", help="Also those that workbench built for other caches and users.")
    ] = False,
    downloads: Annotated[
        bool, typer.Option("--downloads", help="Only the downloaded packages; toolchains and images stay.")
    ] = False,
    output: PlainFormatOption = "table",
) -> None:
    """Remove the cache and its images. Runs and the project's lock stay."""
    from workbench.matrix.config import load_config
    from workbench.reports.data import to_json
    from workbench.runtimes import cleaning

    runtimes = _runtimes(load_config(config), cache_dir)
    cleaned = cleaning.clean(runtimes, all_images, downloads)
    if output == "json":
        print(to_json(cleaned), end="")
    else:
        freed = f"Freed {cleaned.cache_bytes / 1e9:.1f} GB in {runtimes.store.cache.root}."
        print(freed, *(f"Removed {image}." for image in cleaned.images), *cleaned.notes, sep="\n")


@app.command()
def lock(
    cells: shared.CellsArgument = None,
    config: shared.ConfigOption = None,
    cache_dir: shared.CacheOption = None,
    update: Annotated[bool, typer.Option("--update", help="Move to the newest packages and images.")] = False,
    output: PlainFormatOption = "table",
) -> None:
    """Pin each toolchain's packages in workbench.lock, so that every machine installs the same ones."""
    from workbench.execution.provisioning import pin_toolchains
    from workbench.execution.stages import Stages
    from workbench.matrix.config import load_config
    from workbench.matrix.selection import Selection
    from workbench.reports.data import to_json

    with Stages(load_config(config), shared.RunOptions(cache_dir=cache_dir).parsed()) as stages:
        pinned = pin_toolchains(stages, Selection(cells or ()), update, _tell)
    if output == "json":
        print(to_json({"lock": str(stages.runtimes.store.lock), "toolchains": pinned}), end="")
    else:
        for key, versions in pinned.items():
            print(f"{key}: {', '.join(map(' '.join, versions.items()))}")
        print(f"Pinned in {stages.runtimes.store.lock}." if pinned else "These cells have nothing to pin.")


@app.command()
def push(
    cells: shared.CellsArgument = None,
    config: shared.ConfigOption = None,
    tag: shared.TagOption = None,
    cache_dir: shared.CacheOption = None,
) -> None:
    """Build the cells' images and push them to the team's registry, from which other hosts pull them."""
    from workbench.execution.provisioning import push_images
    from workbench.execution.stages import Stages
    from workbench.matrix.config import load_config
    from workbench.matrix.selection import Selection

    pushed = False
    with Stages(
        load_config(config), shared.RunOptions(runtime="docker", cache_dir=cache_dir).parsed()
    ) as stages:
        for name in push_images(stages, Selection(cells or (), tag or ()), _tell):
            print(name)
            pushed = True
    if not pushed:
        raise Unavailable("none of these cells has an image that workbench builds.")


def _runtimes(project: "Config", cache_dir: Path | None) -> "Runtimes":
    from workbench.paths import cache_folder
    from workbench.runtimes.select import Runtimes

    return Runtimes(project, "auto", cache_folder(cache_dir), offline=False)


def _tell(subject: str, message: str) -> None:
    print(f"{subject}: {message}", file=sys.stderr)
