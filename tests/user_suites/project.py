"""A project whose suite is a few shell commands, on a real toolchain with the CPU as its device."""

import json
import shlex
import subprocess
from unittest.mock import Mock

import tomli_w

from workbench.execution.executor import run_cells
from workbench.execution.options import Options
from workbench.matrix.cells import expand
from workbench.matrix.config import load_config

ROW = {"cuda": ["12.9"], "suite": ["mine"], "device": "cpu"}


def junit(*cases):
    text = f"<testsuite>{''.join(cases)}</testsuite>"
    return f'echo {shlex.quote(text)} > "$OUT/junit.xml"'


def benchmarks(*entries):
    return f'echo {shlex.quote(json.dumps({"benchmarks": entries}))} > "$OUT/bench.json"'


def case(name, inner=""):
    return f'<testcase name="{name}">{inner}</testcase>'


GREEN = junit(case("fine"))


class Project:
    def __init__(self, root):
        self.root = root
        root.mkdir()

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def git(self, *words, within="."):
        subprocess.run(["git", *words], cwd=self.root / within, check=True, capture_output=True)

    def configure(self, rows=({},), expect=(), **suite):
        tables = {"matrix": [ROW | row for row in rows], "expect": list(expect), "suite": {"mine": suite}}
        self.write("workbench.toml", tomli_w.dumps(tables))

    def run(self, runtime="local", **options):
        """The result of its one cell."""
        config = load_config(self.root / "workbench.toml")
        (cell,) = run_cells(config, expand(config), Options(runtime=runtime, **options), Mock()).cells
        return cell
