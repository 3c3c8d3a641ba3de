"""Send a document to standard output and to GitHub's step summary."""

import os
import shutil
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Literal

from workbench.files import repository_top
from workbench.reports.document import Document
from workbench.reports.markdown import COMMENT_BYTES, to_markdown
from workbench.reports.terminal import to_terminal

STEP_SUMMARY_BYTES = 1 << 20
"""GitHub drops a step's whole summary when it is larger."""


def write_document(document: Document, format: Literal["table", "markdown"]) -> str:
    if format == "markdown":
        return to_markdown(document)
    colour = sys.stdout.isatty() or bool(os.environ.get("FORCE_COLOR"))
    width = max(shutil.get_terminal_size((120, 24)).columns, 60)
    return to_terminal(document, width, colour and not os.environ.get("NO_COLOR"))


def add_to_step_summary(document: Document) -> None:
    """Does nothing outside GitHub Actions. A summary that cannot be written never changes a verdict."""
    if not (name := os.environ.get("GITHUB_STEP_SUMMARY")):
        return
    try:
        with Path(name).open("ab") as summary:
            room = STEP_SUMMARY_BYTES - summary.tell() - 1
            if room > 1000:
                summary.write(to_markdown(document, min(room, 4 * COMMENT_BYTES)).encode() + b"\n")
    except OSError as error:
        print(f"warning: the step summary {name} was not written: {error.strerror}", file=sys.stderr)


def annotate(commands: Callable[[str], Iterable[str]], root: Path) -> None:
    """Under GitHub Actions, mark lines of the project. `commands` takes its path within the repository.

    GitHub reads standard error too, which keeps these out of a report that is sent to a file.
    """
    if os.environ.get("GITHUB_ACTIONS"):
        prefix = "".join(f"{part}/" for part in root.relative_to(repository_top(root) or root).parts)
        for command in commands(prefix):
            print(command, file=sys.stderr)
