"""Write a project's first config, and say what to do next."""

import os
import shlex
from pathlib import Path

import msgspec

from workbench.catalog import Catalog
from workbench.errors import UsageError
from workbench.matrix.config import FILE_NAME, Config
from workbench.matrix.defaults import default_rows, project_row
from workbench.matrix.schema import ConfigFile, Row
from workbench.starter.baseline import with_baseline
from workbench.starter.config_text import EXAMPLE_SUITE, SUPPORT, printable, row_text, suite_text
from workbench.starter.draft import Draft
from workbench.starter.project import Project
from workbench.starter.reading import draft_suites
from workbench.vendors import VENDORS


def write_starter(path: Path) -> str:
    """Returns what to tell the user."""
    if not path.parent.is_dir():
        raise UsageError(f"{path.parent} is not a folder. Name a writable place with --config.")
    root = path.parent.resolve()
    catalog = Config(ConfigFile(), None, root).catalog
    option = "" if path == Path(FILE_NAME) else f" --config {shlex.quote(os.fspath(path))}"
    project = Project(root)
    drafts = draft_suites(project)
    if not drafts:
        _create(path, SUPPORT + "".join(map(row_text, default_rows(catalog))) + EXAMPLE_SUITE)
        return _summary_without_build(path, root, option)
    rows = [_row(project, catalog, draft) for draft in drafts]
    text = SUPPORT
    for row, draft in zip(rows, drafts, strict=True):
        name = "project" if draft is drafts[0] else f"project-{draft.toolkit.vendor}"
        text += row_text(row, name) + suite_text(name, draft)
    _create(path, text.rstrip() + "\n")
    return _summary(path, drafts, rows[0], option)


def _row(project: Project, catalog: Catalog, draft: Draft) -> Row:
    row = with_baseline(project_row(catalog, draft.toolkit.vendor), project, draft, catalog)
    return row if draft.test or draft.exit_code_test else msgspec.structs.replace(row, device="none")


def _summary_without_build(path: Path, root: Path, option: str) -> str:
    lines = [
        f"Wrote {path}. No CMake, Meson, Make or Python build of GPU code was found, so it has the "
        "built-in suite."
    ]
    if root != Path.cwd():
        lines.append(f"  A project is its config's folder, here {root}. Put the config in your project.")
    return "\n".join([*lines, f"Next: workbench run{option}"])


def _summary(path: Path, drafts: list[Draft], row: Row, option: str) -> str:
    found = ", ".join(f"{VENDORS[draft.toolkit.vendor].title} with {draft.system}" for draft in drafts)
    doubts = dict.fromkeys(printable(doubt) for draft in drafts for doubt in draft.doubts)
    vendor = drafts[0].toolkit.vendor
    sides = [f"{vendor}-{version}" for version in getattr(row, vendor)]
    command = f"gate {' '.join(sides)}" if len(sides) == 2 else "run"
    without_engine = "" if drafts[0].toolkit.needs_docker else " With no Docker engine, add --runtime local."
    lines = [
        f"Wrote {path}: {found}. Its comments say what was guessed.",
        *(f"  {doubt}" for doubt in doubts),
        f"Next: workbench {command}{option}",
        f"  A gate's first toolchain is one that you use today, and may be any release.{without_engine}",
        f"For legacy branches, fill in [support] and run: workbench branches suggest{option}",
    ]
    return "\n".join(lines)


def _create(path: Path, text: str) -> None:
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError as error:
        raise UsageError(f"{path} already exists. Edit it, or name another file with --config.") from error
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}. Name a writable place with --config.") from error
