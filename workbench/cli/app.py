"""The `workbench` command."""

import os
import signal
import sys
import threading
from typing import Annotated, NoReturn

import typer

from workbench.cli import (
    api,
    branches,
    docs,
    gate,
    kernels,
    listing,
    maintenance,
    project,
    prune,
    raising,
    report,
    run,
    verify,
)
from workbench.errors import Exit, WorkbenchError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.add_typer(project.app)
app.add_typer(listing.app)
app.add_typer(run.app)
app.add_typer(report.app)
app.add_typer(gate.app)
app.add_typer(kernels.app)
app.add_typer(api.app)
branches.app.add_typer(prune.app)
branches.app.add_typer(raising.app)
branches.app.add_typer(verify.app)
app.add_typer(branches.app)
app.add_typer(docs.app)
app.add_typer(maintenance.app)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"workbench {version('toolchain-workbench')}")
        raise typer.Exit


@app.callback()
def workbench(
    version: Annotated[
        bool, typer.Option("--version", is_eager=True, callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Evidence for GPU toolchain upgrades and for removing legacy branches.

    `workbench init` writes a config; put your project's build command in it. Then `workbench gate FROM TO`
    judges an upgrade, and `workbench run` tabulates every toolchain.

    Exit codes: 0 checked and good, 1 something is bad, 2 wrong usage, 3 no verdict.
    """


def main() -> None:
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) is signal.SIG_DFL:
            signal.signal(ending, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name="workbench")
    except WorkbenchError as error:
        print(f"error: {error}", file=sys.stderr)
        _leave(error.exit_code)
    except OSError as error:
        print(f"error: {error}", file=sys.stderr)
        _leave(Exit.NO_VERDICT)
    except SystemExit as request:
        _leave(int(request.code or 0))
    except Exception:
        # Python's own status for a crash is 1, which here would mean that something was judged bad.
        sys.excepthook(*sys.exc_info())
        _leave(Exit.NO_VERDICT)


def _leave(status: int) -> NoReturn:
    """Without waiting for a worker that is still in the middle of a download."""
    if status and any(not thread.daemon for thread in threading.enumerate()[1:]):
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)
    sys.exit(int(status))
