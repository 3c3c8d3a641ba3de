"""`gate`: run both toolchains, then time them against each other on one device."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from workbench.errors import CellError, Unavailable, UsageError
from workbench.execution.bench import Bench, OpenCell
from workbench.execution.runs import check_globs_afterwards, start_run
from workbench.execution.schedule import Schedule, Watcher
from workbench.gate import device
from workbench.gate.changes import compare_cells
from workbench.gate.outcome import Waiver, conclude
from workbench.gate.reach import left_behind
from workbench.gate.rule import Rule
from workbench.gate.sequential import measure
from workbench.matrix.model import Cell
from workbench.results.folder import RunFolder, write_json
from workbench.results.gate import FILE_NAME, CaseChange, Outcome
from workbench.runtimes.interface import Gpu

Pair = tuple[Cell, Cell]


@dataclass(frozen=True)
class Stopwatch:
    """Times two cells that have already been built and checked."""

    bench: Bench
    watcher: Watcher
    rule: Rule
    launches: int
    allow_busy: bool = False

    def judge(self, pair: Pair, folder: RunFolder, names: Sequence[str]) -> list[CaseChange]:
        try:
            return self._measure(pair, folder, names)
        except (Unavailable, CellError) as error:
            return [CaseChange(name=name, verdict="undecided", note=str(error)) for name in names]
        finally:
            self.watcher.finish("timing", "done")

    def _measure(self, pair: Pair, folder: RunFolder, names: Sequence[str]) -> list[CaseChange]:
        bench, notify = self.bench, partial(self.watcher.stage, "timing")
        old, new = (bench.build(cell, folder.logs(cell.id) / "build.log") for cell in pair)
        with bench.hold(old, new, notify=notify) as gpus:
            self._require_quiet(gpus)
            with (
                bench.open(old, gpus, folder.logs(pair[0].id) / "timing-baseline") as baseline,
                bench.open(new, gpus, folder.logs(pair[1].id) / "timing-candidate") as candidate,
            ):
                if baseline.probe.device != candidate.probe.device:
                    raise Unavailable(
                        f"one side ran on {baseline.probe.device} and the other on {candidate.probe.device}, "
                        "which are not comparable. Give both the same --device."
                    )
                launchers = partial(_launch, baseline, gpus), partial(_launch, candidate, gpus)
                changes = measure(launchers, names, self.rule, self.launches, notify)
            self._require_quiet(gpus)
        return changes

    def _require_quiet(self, gpus: Sequence[Gpu]) -> None:
        if not self.allow_busy and (trouble := device.busy(gpus)):
            raise Unavailable(trouble)


def _launch(cell: OpenCell, gpus: Sequence[Gpu], names: Sequence[str]) -> Mapping[str, Sequence[float]]:
    samples = cell.launch(names)
    if trouble := device.throttled(gpus):
        raise Unavailable(trouble)
    return samples


def pair_up(bench: Bench, baseline: str, candidate: str) -> list[Pair]:
    """One pair for each suite. A suite that is named on one side holds for both."""
    suite = baseline.partition("/")[2] or candidate.partition("/")[2]
    old, new = (
        _by_suite(bench, name if "/" in name or not suite else f"{name}/{suite}")
        for name in (baseline, candidate)
    )
    if old.keys() != new.keys():
        raise UsageError(
            f"{baseline} runs {', '.join(old)} and {candidate} runs {', '.join(new)}. "
            f"Name one suite, as in {next(iter(old.values())).id}."
        )
    return [(old[suite], new[suite]) for suite in old]


def _by_suite(bench: Bench, name: str) -> dict[str, Cell]:
    cells = bench.resolve(name)
    if len(labels := dict.fromkeys(cell.label for cell in cells)) > 1:
        raise UsageError(f"{name} stands for several toolchains. Name one of {', '.join(labels)}.")
    return {cell.suite: cell for cell in cells}


def run_gate(stopwatch: Stopwatch, pairs: Sequence[Pair], waiver: Waiver, out: Path | None) -> Outcome:
    bench, (first_old, first_new) = stopwatch.bench, pairs[0]
    cells = list({cell.id: cell for pair in pairs for cell in pair}.values())
    folder = start_run(bench, cells, out)
    # Without this, `report` would read an interrupted gate as a run whose cells passed.
    unfinished = Outcome(
        verdict="inconclusive",
        reasons=("It did not finish. Run the gate again.",),
        baseline=first_old.label,
        candidate=first_new.label,
        tolerance=stopwatch.rule.tolerance,
    )
    write_json(folder.path / FILE_NAME, unfinished)
    results = {cell.id: cell for cell in Schedule(bench, folder, stopwatch.watcher).run(cells).cells}
    stopwatch = dataclasses.replace(stopwatch, rule=stopwatch.rule.for_one_of(suites=len(pairs)))
    comparisons = [
        compare_cells(results[old.id], results[new.id], partial(stopwatch.judge, (old, new), folder))
        for old, new in pairs
    ]
    outcome = replace(
        conclude((first_old.label, first_new.label), comparisons, stopwatch.rule.tolerance, waiver),
        left_behind=tuple(left_behind(first_old.toolchain.release, first_new.toolchain.release)),
        folder=str(folder.path),
    )
    if outcome.verdict == "pass":
        check_globs_afterwards(bench.options, results.values(), folder)
    write_json(folder.path / FILE_NAME, outcome)
    return outcome
