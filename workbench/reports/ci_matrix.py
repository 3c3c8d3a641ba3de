"""Fan cells out to a CI service's runners."""

import json
import shlex
from collections.abc import Sequence
from typing import Literal

from workbench.errors import Unavailable, UsageError
from workbench.matrix.model import Cell
from workbench.results.folder import slug

GITHUB_JOBS = 256


def ci_matrix(cells: Sequence[Cell], format: Literal["github", "gitlab"]) -> str:
    """One line of JSON for GitHub's `strategy.matrix`, or a child pipeline for GitLab."""
    if not cells:
        raise Unavailable("No cell is selected, and a CI matrix without jobs would check nothing.")
    if format == "github" and len(cells) > GITHUB_JOBS:
        raise UsageError(
            f"a GitHub matrix takes {GITHUB_JOBS} jobs, not {len(cells)}; split them with --tag."
        )
    return _github(cells) if format == "github" else _gitlab(cells)


def runner_tags(cell: Cell) -> list[str]:
    """The vendor, for a cell that needs its GPU, and the row's tags."""
    vendor = [cell.toolchain.vendor] if cell.device == "gpu" else []
    return list(dict.fromkeys([*vendor, *cell.tags]))


def _github(cells: Sequence[Cell]) -> str:
    jobs = [
        {
            "cell": cell.id,
            "shard": slug(cell.id),
            "vendor": cell.toolchain.vendor,
            "device": cell.device,
            "tags": cell.tags,
            "runner": ["self-hosted", *tags] if (tags := runner_tags(cell)) else ["ubuntu-latest"],
        }
        for cell in cells
    ]
    return json.dumps({"include": jobs}, separators=(",", ":"))


def _gitlab(cells: Sequence[Cell]) -> str:
    """A whole child pipeline: a job for each cell, then the report. JSON values are YAML."""
    pipeline: dict[str, object] = {
        "stages": ["cells", "report"],
        # Without this, GitLab starts no child job for a merge request.
        "workflow": {"rules": [{"when": "always"}]},
        ".workbench-cell": {
            "stage": "cells",
            "script": ['workbench run "$CELL" --out "shards/$SHARD"'],
            "artifacts": {"when": "always", "paths": ["shards/"]},
        },
    }
    for cell in cells:
        pipeline[cell.id] = {
            "extends": ".workbench-cell",
            "variables": {"CELL": cell.id, "SHARD": slug(cell.id), "VENDOR": cell.toolchain.vendor},
            **({"tags": tags} if (tags := runner_tags(cell)) else {}),
        }
    report = shlex.join(["workbench", "report", "shards", *(f"--cell={cell.id}" for cell in cells)])
    pipeline["report"] = {
        "stage": "report",
        "when": "always",
        "script": [
            f"{report} --format junit > junit.xml || true",
            f"{report} --format html > report.html || true",
            report,
        ],
        "artifacts": {"when": "always", "paths": ["report.html"], "reports": {"junit": "junit.xml"}},
    }
    return "\n".join(f"{json.dumps(name)}: {json.dumps(value)}" for name, value in pipeline.items())
