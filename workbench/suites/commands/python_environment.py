"""Give a workspace a virtual environment, by running make_venv.py in the cell."""

import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from workbench.build.diagnostics import first_error
from workbench.errors import Unavailable
from workbench.runtimes.interface import Command, Environment
from workbench.runtimes.process import run
from workbench.suites.commands.trace import shell
from workbench.suites.commands.workspace import SHORT_COMMAND_SECONDS, Workspace

_DISTRIBUTION_NAME = re.compile(
    r"""(?:^\[(?:project|tool\.poetry|metadata)\]\s*$.*?^|\bsetup\(.*?\b)name\s*=\s*["']?([\w.-]+)""",
    re.MULTILINE | re.DOTALL,
)


def _distribution_name(sources: Path) -> str:
    """As a wheel's files spell it; empty if the project does not state one plainly."""
    for file in ("pyproject.toml", "setup.cfg", "setup.py"):
        text = (sources / file).read_text(errors="replace") if (sources / file).is_file() else ""
        if found := _DISTRIBUTION_NAME.search(text):
            return re.sub(r"[-_.]+", "_", found[1]).lower()
    return ""


def make_venv(
    environment: Environment, workspace: Workspace, variables: Mapping[str, str], root: Path
) -> None:
    arguments = shlex.join([str(workspace.python), str(root), _distribution_name(root)])
    source = Path(__file__).with_name("make_venv.py").read_text(encoding="utf-8")
    script = (
        "python=$(command -v python || command -v python3) || exit 0\n"
        '"$python" -c "import venv" 2>/dev/null || exit 0\n'
        f'"$python" -I -c {shlex.quote(source)} {arguments}'
    )
    command = Command(shell(script), workspace.folder, variables, writable=[workspace.folder])
    if run(environment, command, workspace.log, SHORT_COMMAND_SECONDS) != 0:
        raise Unavailable(f"its Python cannot make a virtual environment: {first_error(workspace.output())}")
