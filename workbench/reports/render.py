"""Write a run in any format."""

import sys

from workbench.reports import data
from workbench.reports.formats import RunFormat
from workbench.reports.output import add_to_step_summary, write_document
from workbench.reports.summary import summarize
from workbench.results.model import Run


def render(run: Run, format: RunFormat) -> str:
    match format:
        case "table" | "markdown":
            return write_document(summarize(run, verdict_first=format == "markdown"), format)
        case "json":
            return data.to_json(run.concluded())
        case "junit":
            return data.to_junit(run)
        case "csv":
            return data.to_csv(run)
        case "html":
            from workbench.reports.html import to_html

            return to_html(run)


def publish(run: Run, format: RunFormat) -> None:
    """Print the report, and add it to the step summary when there is one."""
    sys.stdout.write(render(run, format))
    if not sys.stdout.isatty():
        for objection in run.objections:
            print(f"error: {objection.reason}", file=sys.stderr)
    add_to_step_summary(summarize(run, verdict_first=True))
