"""Time two checked cells against each other, on a device that is watched for other work."""

import dataclasses
import socket
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from workbench.errors import CellError, Unavailable
from workbench.execution.executor import Executor, SideBySide
from workbench.execution.stages import OpenCell
from workbench.gate.device import Watch
from workbench.gate.journal import Journal
from workbench.gate.rule import Rule
from workbench.gate.sequential import measure
from workbench.hashing import digest
from workbench.matrix.sides import Pair
from workbench.results.folder import RunFolder
from workbench.results.gate import CaseChange


@dataclass(frozen=True)
class Stopwatch:
    executor: Executor
    rule: Rule
    launches: int
    allow_busy: bool = False
    resumes: bool = False
    """Whether to go on from the launches that the run folder holds."""

    def judge(self, pair: Pair, folder: RunFolder, names: Sequence[str]) -> list[CaseChange]:
        try:
            with self.executor.side_by_side(pair, folder) as sides:
                return self._measure(sides, self._journal(pair, folder, sides, names), names)
        except (Unavailable, CellError) as error:
            return [CaseChange(name=name, verdict="undecided", note=str(error)) for name in names]
        finally:
            self.executor.watcher.finish("timing", "done")

    def _measure(self, sides: SideBySide, journal: Journal, names: Sequence[str]) -> list[CaseChange]:
        notify = partial(self.executor.watcher.stage, "timing")
        watch = Watch(sides.gpus, self.allow_busy, notify)
        launchers = partial(_launch, sides.baseline, watch), partial(_launch, sides.candidate, watch)
        earlier = journal.reopen() if self.resumes else []
        try:
            return measure(
                launchers, names, self.rule, self.launches, notify, earlier=earlier, keep=journal.add
            )
        except (Unavailable, CellError):
            # Such a fault puts the earlier launches in doubt too, as when a benchmark repeats an old file.
            journal.discard()
            raise

    def _journal(self, pair: Pair, folder: RunFolder, sides: SideBySide, names: Sequence[str]) -> Journal:
        records = [folder.record(cell.id) for cell in pair]
        terms = digest(
            [record and record.identity for record in records],
            socket.gethostname(),
            [gpu.identity for gpu in sides.gpus],
            # The error rates hold for one rule and one schedule of looks, fixed before the first launch.
            dataclasses.astuple(self.rule),
            self.launches,
            self.allow_busy,
            list(names),
        )
        return Journal(folder.logs(pair[1].id) / f"launches-{digest(pair[0].id)}.json", terms)


def _launch(cell: OpenCell, watch: Watch, names: Sequence[str]) -> Mapping[str, Sequence[float]]:
    with watch.undisturbed():
        return cell.launch(names)
