"""Projects on a compiler that only tells its version, so that each rule of a verdict is quick to test."""

import json
import sys

import pytest
import tomli_w
from typer.testing import CliRunner

from tests.user_suites.project import Project
from workbench import file_locks
from workbench.cli.app import app
from workbench.errors import WorkbenchError
from workbench.runtimes import process

PYTEST = f"{sys.executable} -m pytest -q --disable-plugin-autoload -p no:cacheprovider"


class Done:
    def __init__(self, code, out, error=""):
        self.code, self.out, self.error = code, out, error

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def cell(self):
        return self.json["cells"][0]

    @property
    def statuses(self):
        return {case["name"]: case["status"] for case in self.cell["cases"]}

    @property
    def verdicts(self):
        return {case["name"]: case["verdict"] for case in self.json["cases"]}


class ScriptedProject(Project):
    def row(self, version="12.9", **keys):
        toolkit = self.root.parent / "toolkits" / version
        (toolkit / "bin").mkdir(parents=True, exist_ok=True)
        if not (nvcc := toolkit / "bin" / "nvcc").exists():
            nvcc.write_text(f"#!/bin/sh\necho V{version}.0\n")
            nvcc.chmod(0o755)
        activate = f"export PATH={toolkit}/bin:$PATH"
        return {"cuda": [version], "suite": ["mine"], "device": "cpu", "activate": activate} | keys

    def configure(self, rows=("12.9",), expect=(), **suite):
        rows = [self.row(row) if isinstance(row, str) else row for row in rows]
        tables = {"matrix": rows, "expect": list(expect), "suite": {"mine": suite}}
        self.write("workbench.toml", tomli_w.dumps(tables))

    def commit(self):
        self.git("init")
        self.git("add", "--all")
        self.git("-c", "user.name=a", "-c", "user.email=a@example.invalid", "commit", "--message=a")

    def workbench(self, *words, format="json"):
        words = [*map(str, words), "--format", format]
        if words[0] in ("run", "gate", "bisect", "build"):
            words += ["--runtime", "local"]
        if words[0] in ("gate", "bisect"):
            words.append("--allow-busy")
        result = CliRunner().invoke(app, words)
        # A command that gave up has told every thread to stop, as its process was about to end.
        process.children.stopping.clear()
        file_locks._giving_up.clear()
        if isinstance(result.exception, WorkbenchError):
            return Done(result.exception.exit_code, "", str(result.exception))
        if result.exception and not isinstance(result.exception, SystemExit):
            raise result.exception
        return Done(result.exit_code, result.stdout, result.stderr)


@pytest.fixture
def project(tmp_path, monkeypatch):
    project = ScriptedProject(tmp_path / "project")
    monkeypatch.chdir(project.root)
    monkeypatch.setenv("WORKBENCH_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("COLUMNS", "200")
    return project
