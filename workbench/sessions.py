"""Nox sessions generated from `workbench.toml`. In any project's `noxfile.py`:

from workbench.sessions import add_sessions
add_sessions()
"""

import atexit
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from itertools import takewhile
from pathlib import Path
from typing import IO

import nox
from nox._decorators import Call
from nox.command import CommandFailed

from workbench.errors import WorkbenchError
from workbench.files import state_folder
from workbench.matrix.cells import planned
from workbench.matrix.config import load_config
from workbench.results.folder import slug

_LOOK_AHEAD = 3
_REPORT_OPTIONS = ("--format", "--device", "--cell", "--tag")
_REPORT_FLAGS = ("--parity", "--pairwise")


def add_sessions(config: str | Path | None = None) -> None:
    """Add `images` and `matrix` for each cell, and `report`, `gate`, `branches` and `api`.

    Arguments after `--` go to the workbench command. Nox runs a noxfile in its own folder, so that is where
    the config is looked for.
    """
    try:
        project = load_config(Path(config) if config else None)
        cells = planned(project)
    except WorkbenchError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
    each_cell = nox.parametrize("cell", [nox.param(cell.id, id=cell.id, tags=cell.tags) for cell in cells])
    with_config = ("--config", str(project.path)) if project.path else ()

    early = _EarlyStarts()
    # A user's build takes all the processors by itself, so only our own suites start early.
    built_in = {cell.id for cell in cells if cell.suite not in project.file.suite}

    def command(*words: str) -> list[str]:
        return [sys.executable, "-m", "workbench", *words, *with_config]

    def workbench(session: nox.Session, *words: str) -> None:
        session.run(*command(*words), external=True)

    def results() -> Path:
        return state_folder(project.root) / "nox"

    def in_turn(session: nox.Session, cell: str, words_for: Callable[[str], Sequence[str]]) -> None:
        """Runs this cell's command, while those of the next few cells are already going."""
        if cell in built_in:
            for following in takewhile(built_in.__contains__, _next_cells(session)):
                if following not in early:
                    early.start(following, command(*words_for(following), *session.posargs))
        if cell not in early:
            workbench(session, *words_for(cell), *session.posargs)
        elif status := early.finish(cell):
            session.warn(f"workbench failed with exit code {status}")
            raise CommandFailed

    def run_afresh(cell: str) -> Sequence[str]:
        out = results() / slug(cell)
        shutil.rmtree(out, ignore_errors=True)  # Its last result must not stand in for this one.
        return "run", cell, "--out", str(out)

    @nox.session(python=False)
    @each_cell
    def images(session: nox.Session, cell: str) -> None:
        """Build the cell's image and compile in it."""
        in_turn(session, cell, lambda cell: ("build", cell))

    @nox.session(python=False)
    @each_cell
    def matrix(session: nox.Session, cell: str) -> None:
        """Run the cell's cases."""
        in_turn(session, cell, run_afresh)

    @nox.session(python=False)
    def report(session: nox.Session) -> None:
        """Tabulate each cell's last `matrix` session."""
        runs = [str(folder) for cell in cells if (folder := results() / slug(cell.id)).is_dir()]
        if not runs:
            session.error("No `matrix` session has run yet.")
        workbench(session, "report", "--current", *runs, *_for_report(session.posargs))

    @nox.session(python=False, default=False)
    def gate(session: nox.Session) -> None:
        """Judge an upgrade: nox -s gate -- FROM TO."""
        workbench(session, "gate", *session.posargs)

    @nox.session(python=False, default=False)
    def branches(session: nox.Session) -> None:
        """Fail if a legacy branch is dead, or: nox -s branches -- verify --base REF."""
        workbench(session, "branches", *(session.posargs or ("prune", "--check")))

    @nox.session(python=False, default=False)
    def api(session: nox.Session) -> None:
        """Fail if a supported release lacks a vendor's name that the code uses."""
        workbench(session, "api", "check", *session.posargs)


def _next_cells(session: nox.Session) -> list[str]:
    """The cells of the sessions that follow this one directly and have its name."""
    runner = session._runner  # Nox has no public way to ask what is queued.
    if runner.global_config.install_only:
        return []
    queued = takewhile(lambda other: other.name == runner.name, runner.manifest._queue[:_LOOK_AHEAD])
    return [other.func.call_spec["cell"] for other in queued if isinstance(other.func, Call)]


class _EarlyStarts:
    """Commands that began before their sessions. Each one's output waits for its session."""

    def __init__(self) -> None:
        self._running: dict[str, tuple[subprocess.Popen[bytes], IO[str], IO[str]]] = {}
        atexit.register(self._stop)

    def __contains__(self, cell: str) -> bool:
        return cell in self._running

    def start(self, cell: str, argv: Sequence[str]) -> None:
        out, err = (tempfile.TemporaryFile("w+", errors="replace") for _ in range(2))  # noqa: SIM115
        self._running[cell] = (
            subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=out, stderr=err),
            out,
            err,
        )

    def finish(self, cell: str) -> int:
        process, out, err = self._running[cell]
        status = process.wait()
        del self._running[cell]
        for kept, stream in ((err, sys.stderr), (out, sys.stdout)):
            with kept:
                kept.seek(0)
                print(kept.read(), end="", file=stream, flush=True)
        return status

    def _stop(self) -> None:
        """Nox stopped before their turn, as with --stop-on-first-error."""
        for process, _, _ in self._running.values():
            process.terminate()
            process.wait()


def _for_report(words: Sequence[str]) -> list[str]:
    """When `report` follows `matrix` in one call, most arguments were meant for that."""
    kept = []
    for previous, word in zip(["", *words], words, strict=False):
        if word.partition("=")[0] in (*_REPORT_OPTIONS, *_REPORT_FLAGS) or previous in _REPORT_OPTIONS:
            kept.append(word)
    return kept
