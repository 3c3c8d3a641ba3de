"""Build cells here, then run each as a Slurm job that writes into the same run folder."""

import os
import secrets
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import submitit
from msgspec.structs import replace

from workbench.errors import Unavailable, UsageError
from workbench.execution.options import Options
from workbench.execution.schedule import CellJob, Schedule, Watcher
from workbench.execution.stages import Stages
from workbench.matrix.config import Config
from workbench.matrix.model import Cell
from workbench.results.folder import CellRecord, RunFolder
from workbench.results.model import CellResult
from workbench.snapshot import Snapshot

POLL_SECONDS = (0.5, 15.0)
"""The first and the longest pause between two questions to the controller."""
PATIENCE_SECONDS = 300
"""For a controller that does not answer."""
FILE_DELAY_SECONDS = 60
"""A network file system may take this long to show what a node wrote."""
_ENDED = (
    *("BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED"),
    *("NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"),
)


def slurm_options(options: Options) -> Options:
    """Compute nodes have no Docker engine, so asking for Slurm asks for the local runtime."""
    if options.runtime == "docker":
        raise UsageError("--slurm runs without Docker. Leave out --runtime docker.")
    if lacking := [name for name in ("sbatch", "srun", "squeue", "scancel") if not shutil.which(name)]:
        raise Unavailable(f"--slurm needs {lacking[0]} on PATH. Run it on a cluster's login node.")
    if options.runtime == "auto":
        print("Slurm jobs use the local runtime, which does not isolate a suite's commands.", file=sys.stderr)
    return replace(options, runtime="local")


@dataclass
class _Job:
    cell: Cell
    handle: "submitit.Job[None]"
    shown: str = ""
    ended_at: float | None = None


@dataclass
class SlurmSchedule(Schedule):
    _jobs: dict[str, _Job] = field(default_factory=dict)
    _name: str = field(default_factory=lambda: f"workbench-{secrets.token_hex(4)}")
    """Of all this run's jobs, so that one whose submission was interrupted is cancelled too."""

    def run(self, cells: Sequence[Cell]) -> None:
        # Not in the run folder, which gets shared: a job's arguments hold the config's mirror passwords.
        with self.stages.cache.scratch() as spool:
            watcher = _UntilSubmitted(self.watcher, self._jobs)
            building = Schedule(self.stages, self.folder, watcher, self.repeat, self.stopping)
            try:
                building.for_all(cells, lambda job: self._build_and_submit(job, spool))
                self._wait()
            except BaseException:
                self._cancel()
                raise

    def _build_and_submit(self, job: CellJob, spool: Path) -> None:
        cell = job.cell
        if cell.device == "none":
            job.run()
            return
        self.stages.build(cell, job.log, lambda text: self.watcher.stage(cell.id, text))
        executor = submitit.SlurmExecutor(spool, max_num_timeout=0)
        executor.update_parameters(job_name=self._name, **_request(cell))
        options = replace(self.stages.options, offline=True, cache_dir=str(self.stages.cache.root))
        if self.stopping.is_set():
            return
        try:
            snapshot = self.stages.suites.snapshot
            handle = executor.submit(
                _run_on_node, self.stages.config, options, snapshot, self.folder.path, cell
            )
        except submitit.core.utils.FailedJobError as error:
            raise Unavailable(
                f"Slurm refused its job. Check the row's `slurm` table: {str(error).strip()}"
            ) from error
        self._jobs[cell.id] = _Job(cell, handle)

    def _wait(self) -> None:
        pause, answered = POLL_SECONDS[0], time.monotonic()
        while self._jobs:
            time.sleep(pause)
            pause = min(pause * 1.1, POLL_SECONDS[1])
            if (queue := self._queue()) is not None:
                answered = time.monotonic()
                for job in list(self._jobs.values()):
                    self._follow(job, *queue.get(job.handle.job_id, ("", "")))
            elif time.monotonic() - answered > PATIENCE_SECONDS:
                self._cancel()
                for job in list(self._jobs.values()):
                    self._conclude(job, f"was given up after squeue failed for {PATIENCE_SECONDS} s")

    def _queue(self) -> dict[str, tuple[str, str]] | None:
        """submitit asks `sacct`, which on a cluster without accounting never tells that a job is gone."""
        answer = self._ask("squeue", "--noheader", "--all", "--states=all", "--format=%i %T %r")
        if answer is None:
            return None
        rows = (line.split(maxsplit=2) for line in answer.splitlines())
        return {row[0]: (row[1], row[-1]) for row in rows if len(row) > 1}

    def _follow(self, job: _Job, state: str, reason: str) -> None:
        if state and state not in _ENDED:
            why = f" ({reason})" if state == "PENDING" and reason != "None" else ""
            if job.shown != (text := f"Slurm job {job.handle.job_id} is {state.lower()}{why}"):
                job.shown = text
                self.watcher.stage(job.cell.id, text)
            return
        job.ended_at = job.ended_at or time.monotonic()
        if state in ("", "COMPLETED"):
            if job.handle.paths.result_pickle.exists() and job.handle.exception() is None:
                self._conclude(job, None)
                return
            if time.monotonic() - job.ended_at < FILE_DELAY_SECONDS:
                return
        self._conclude(job, f"ended as {state}" if state else "left the queue with no result")

    def _conclude(self, job: _Job, loss: str | None) -> None:
        cell_id, log = job.cell.id, self.folder.logs(job.cell.id) / "slurm.log"
        if job.handle.paths.stdout.exists():
            shutil.copyfile(job.handle.paths.stdout, log)
        record = self.folder.record(cell_id)
        record = record or CellRecord(state="running", summary=CellResult(id=cell_id, status="missing"))
        summary = replace(record.summary, repeat=f"{self.repeat_command(job.cell)} --slurm")
        if loss:
            # Slurm signals every process of a job, so a crash at its end says nothing of the case.
            self.folder.replace_cases(
                cell_id, [case for case in self.folder.cases(cell_id) if case.status != "error"]
            )
            cause = (
                f"its Slurm job {job.handle.job_id} {loss}; `workbench run --resume --slurm` submits it again"
            )
            summary = replace(
                summary,
                status="missing",
                cause=cause,
                log=self.folder.relative(log) if log.exists() else None,
            )
        self.folder.write_record(replace(record, state="stopped" if loss else record.state, summary=summary))
        del self._jobs[cell_id]
        self.watcher.finish(cell_id, self.folder.read_cell(cell_id).status)

    def _cancel(self) -> None:
        if self._ask("scancel") is None:
            print(f"warning: cancel the jobs yourself with `scancel --name {self._name}`.", file=sys.stderr)

    def _ask(self, *argv: str) -> str | None:
        """About this run's jobs alone. None if the command failed."""
        ours = (*argv, f"--name={self._name}", f"--user={os.getuid()}")
        # SQUEUE_PARTITION and its kin would hide some of them.
        env = {key: value for key, value in os.environ.items() if not key.startswith(("SQUEUE_", "SCANCEL_"))}
        done = subprocess.run(
            ours, env=env, capture_output=True, text=True, check=False, start_new_session=True
        )
        return None if done.returncode else done.stdout


def _request(cell: Cell) -> dict[str, object]:
    wanted = cell.slurm
    return {
        "partition": wanted.partition,
        "gres": wanted.gres or (f"gpu:{cell.gpus}" if cell.device == "gpu" else None),
        "account": wanted.account,
        "constraint": wanted.constraint,
        "cpus_per_task": wanted.cpus,
        "time": wanted.minutes,
        "comment": cell.id,
        "wckey": None,
        "signal_delay_s": 5,
        "stderr_to_stdout": True,
        "use_srun": False,
        # The job starts in the project, whose modules must not stand in for ours.
        "setup": ["export PYTHONSAFEPATH=1"],
        "additional_parameters": {"no-requeue": True},
    }


def _run_on_node(
    config: Config, options: Options, snapshot: Snapshot | None, folder: Path, cell: Cell
) -> None:
    # submitit would ignore the first and requeue on the second.
    for ending in (signal.SIGTERM, signal.SIGUSR2):
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    with Stages(config, options) as stages:
        # The job tests the project as it was when the run began, however long it has been in the queue.
        stages.suites.snapshot = snapshot
        Schedule(stages, RunFolder(folder), _JobLog()).run([cell])


class _JobLog:
    def stage(self, cell_id: str, text: str) -> None:
        print(f"{cell_id}: {text}")

    def advance(self, cell_id: str, done: int, total: int | None) -> None:
        pass

    def finish(self, cell_id: str, status: str) -> None:
        self.stage(cell_id, status)


@dataclass(frozen=True)
class _UntilSubmitted:
    """A cell whose job was submitted is not finished yet."""

    watcher: Watcher
    submitted: dict[str, _Job]

    def stage(self, cell_id: str, text: str) -> None:
        self.watcher.stage(cell_id, text)

    def advance(self, cell_id: str, done: int, total: int | None) -> None:
        self.watcher.advance(cell_id, done, total)

    def finish(self, cell_id: str, status: str) -> None:
        if cell_id not in self.submitted:
            self.watcher.finish(cell_id, status)
