"""`gate`: run both toolchains, then time them against each other on one device."""

import dataclasses
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from workbench.errors import Unavailable, UsageError
from workbench.execution.executor import Executor
from workbench.gate.builds import Waiver
from workbench.gate.changes import Comparison, compare_cells
from workbench.gate.conclusion import conclude
from workbench.gate.evidence import CellEvidence, compare_evidence
from workbench.gate.left_behind import left_behind
from workbench.gate.stopwatch import Stopwatch
from workbench.matrix.cells import expand
from workbench.matrix.sides import Pair
from workbench.matrix.toolchains import architecture_problem
from workbench.results.folder import RunFolder
from workbench.results.gate import ComponentDifference, GateOutcome, read_outcome
from workbench.results.kernels import KernelPolicy


def run_gate(
    stopwatch: Stopwatch,
    baseline: str,
    candidate: str,
    *,
    prebuilt: bool,
    waiver: Waiver,
    policy: KernelPolicy,
    out: Path | None,
) -> GateOutcome:
    """If the stopwatch `resumes`, `out` is the folder of the gate to finish."""
    executor = stopwatch.executor
    pairs = executor.pairs(baseline, candidate, prebuilt)
    sides = _name_of(pairs, 0, baseline), _name_of(pairs, 1, candidate)
    lost = _lost_architectures(pairs, executor)
    # With an architecture lost, the verdict is known, and nothing needs to be downloaded for it.
    cells = [new for _, new in lost] or list({cell.id: cell for pair in pairs for cell in pair}.values())
    folder = _unfinished(out, sides) if out and stopwatch.resumes else executor.start(cells, out)
    # Without this, `report` would read an interrupted gate as a run whose cells passed.
    outcome = GateOutcome(
        verdict="inconclusive",
        reasons=("It did not finish. Run the gate again, with --resume.",),
        evidence="compiled" if all(cell.device == "none" for cell in cells) else "ran",
        baseline=sides[0],
        candidate=sides[1],
        tolerance=stopwatch.rule.tolerance,
    )
    if not stopwatch.resumes:
        folder.write_gate(outcome)
    repeat = ["gate", baseline, candidate, *(["--prebuilt"] if prebuilt else [])]
    run = executor.run(cells, folder, repeat=repeat)
    results = {cell.id: cell for cell in run.cells}
    if lost:
        advice = f"If you mean to drop it, change the row's `arch`, or add another to {candidate}'s name."
        reasons = dict.fromkeys(f"{results[new.id].cause}" for _, new in lost)
        outcome = replace(outcome, verdict="fail", reasons=(*reasons, advice))
    else:
        stopwatch = dataclasses.replace(stopwatch, rule=stopwatch.rule.for_one_of(suites=len(pairs)))
        comparisons = [_compare(stopwatch, pair, folder, waiver) for pair in pairs]
        outcome = conclude(sides, comparisons, stopwatch.rule.tolerance, waiver, policy)
    old_release, new_release = (cell.toolchain.release for cell in pairs[0])
    outcome = replace(
        outcome,
        sources=run.sources,
        differences=tuple(dict.fromkeys((*outcome.differences, *_differing_variables(pairs)))),
        selection=(*run.selection, *_first_row_only(pairs, executor)),
        host_code_only=tuple(
            new.id for _, new in pairs if new.device == "cpu" and not new.toolchain.record.has_cpu_device
        ),
        left_behind=tuple(left_behind(old_release, new_release)),
        folder=str(folder.path),
    )
    folder.write_gate(outcome)
    if objections := [objection.reason for objection in folder.read().objections]:
        folder.write_gate(replace(outcome, verdict="inconclusive", reasons=tuple(objections)))
        raise Unavailable(" ".join(objections))
    return outcome


def _unfinished(path: Path, sides: tuple[str, str]) -> RunFolder:
    outcome = read_outcome(path)
    if outcome is None or (outcome.baseline, outcome.candidate) != sides:
        raise UsageError(
            f"{path} is no gate from {sides[0]} to {sides[1]}. Name that one's folder with --out."
        )
    if outcome.verdict != "inconclusive":
        raise UsageError(f"{path} is finished. `workbench report` shows it; drop --resume for a new gate.")
    return RunFolder(path)


def _compare(stopwatch: Stopwatch, pair: Pair, folder: RunFolder, waiver: Waiver) -> Comparison:
    old, new = (CellEvidence.read(folder, cell.id) for cell in pair)
    compare_cases = partial(compare_cells, old.result, new.result, partial(stopwatch.judge, pair, folder))
    return compare_evidence(old, new, compare_cases, waiver, stopwatch.executor.config.file.expect)


def _differing_variables(pairs: Sequence[Pair]) -> Iterator[ComponentDifference]:
    """No name shows a row's `env`, and a move from Debug to Release can hide what the release changed."""
    for old, new in pairs:
        for name in sorted({name for name, _ in old.env.items() ^ new.env.items()}):
            yield ComponentDifference(f"${name}", old.env.get(name), new.env.get(name))


def _first_row_only(pairs: Sequence[Pair], executor: Executor) -> list[str]:
    """Two releases that the matrix lacks take one row of it, and the verdict must say so."""
    if pairs[0][0].toolchain.version == pairs[0][1].toolchain.version:
        return []  # A gate along another axis takes every row.
    vendor = pairs[0][0].toolchain.vendor
    rows = {cell.row for cell in expand(executor.config) if cell.toolchain.vendor == vendor}
    is_listed = any(cell.row is not None for pair in pairs for cell in pair)
    return [] if is_listed or len(rows) < 2 else [f"(one of the matrix's {len(rows)} {vendor} rows)"]


def _name_of(pairs: Sequence[Pair], side: int, as_given: str) -> str:
    labels = {pair[side].label for pair in pairs}
    return labels.pop() if len(labels) == 1 else as_given


def _lost_architectures(pairs: Sequence[Pair], executor: Executor) -> list[Pair]:
    """The pairs whose baseline compiles for an architecture that the candidate no longer has."""
    catalog = executor.config.catalog
    return [
        (old, new)
        for old, new in pairs
        if architecture_problem(new.toolchain, new.arch, catalog)
        and not architecture_problem(old.toolchain, old.arch, catalog)
    ]
