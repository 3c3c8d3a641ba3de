"""`gate`, `compare` and `bisect`."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from workbench.cli.options import (
    CasesOption,
    ConfigOption,
    KernelsOption,
    OutOption,
    RunOptions,
    SpeedOptions,
    SummaryFormatOption,
    WaiverOptions,
    with_groups,
)
from workbench.reports.formats import SummaryFormat

if TYPE_CHECKING:
    from workbench.reports.document import Block
    from workbench.results.bisection import Bisection
    from workbench.results.gate import GateOutcome

app = typer.Typer()


@app.command()
@with_groups
def gate(
    baseline: Annotated[str, typer.Argument(metavar="FROM", help="The toolchain or cell that you use now.")],
    candidate: Annotated[str, typer.Argument(metavar="TO", help="The one that you want to move to.")],
    run_options: RunOptions,
    speed: SpeedOptions,
    waivers: WaiverOptions,
    config: ConfigOption = None,
    kernels: KernelsOption = None,
    prebuilt: Annotated[
        bool, typer.Option("--prebuilt", help="Run FROM's binaries on TO's libraries, with no new build.")
    ] = False,
    out: OutOption = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Finish an interrupted gate: the one in --out, or the latest.")
    ] = False,
    output: SummaryFormatOption = "table",
) -> None:
    """Judge an upgrade: fail if the build or a case breaks, or a benchmark slows down.

    With no GPU, add --device none: both sides are compiled, and their errors and kernels compared.

    For example: workbench gate cuda-13.4 cuda-13.5, or for one axis: workbench gate gcc13 gcc14
    """
    from workbench.cli.progress import CellProgress
    from workbench.execution.executor import Executor
    from workbench.execution.folders import reopen_run
    from workbench.gate.live import run_gate
    from workbench.gate.stopwatch import Stopwatch
    from workbench.matrix.config import load_config

    project, rule, waiver = load_config(config), speed.rule(), waivers.waiver()
    policy = kernels or project.file.gate.kernels
    options = run_options.parsed()
    if resume:
        folder, options = reopen_run(project, options, out, is_gate=True)
        out = folder.path
    with CellProgress() as progress, Executor(project, options, progress) as executor:
        stopwatch = Stopwatch(executor, rule, speed.launches, speed.allow_busy, resume)
        outcome = run_gate(
            stopwatch, baseline, candidate, prebuilt=prebuilt, waiver=waiver, policy=policy, out=out
        )
    _conclude_gate(outcome, project.root, output)


@app.command()
@with_groups
def compare(
    baseline: Annotated[Path, typer.Argument(help="A run, or a folder of runs or of benchmark JSON.")],
    candidate: Annotated[Path, typer.Argument(help="The same for the other side.")],
    speed: Annotated[SpeedOptions, "tolerance"],
    waivers: WaiverOptions,
    config: ConfigOption = None,
    cases: CasesOption = None,
    kernels: KernelsOption = None,
    same_device: Annotated[
        bool, typer.Option("--same-device", help="Both sides ran on one device, whatever the files say.")
    ] = False,
    output: SummaryFormatOption = "table",
) -> None:
    """Judge stored results by the gate's rules. Each run or JSON file counts as one launch."""
    from workbench.gate.stored import Terms, compare_stored
    from workbench.matrix.config import load_config

    project = load_config(config)
    expectations = project.file.expect if project.path else None
    terms = Terms(
        speed.rule(),
        waivers.waiver(),
        cases or (),
        expectations,
        same_device,
        kernels or project.file.gate.kernels,
    )
    outcome = compare_stored(baseline, candidate, terms)
    _conclude_gate(outcome, project.root, output)


@app.command()
@with_groups
def bisect(
    good: Annotated[str, typer.Argument(help="A toolchain or cell on one side of the change.")],
    bad: Annotated[str, typer.Argument(help="One on the other side; it may be the older.")],
    run_options: RunOptions,
    timing: SpeedOptions,
    config: ConfigOption = None,
    speed: Annotated[bool, typer.Option("--speed", help="Compare times even if results changed.")] = False,
    out: OutOption = None,
    output: SummaryFormatOption = "table",
) -> None:
    """Find the first release in which a build or a case broke or was fixed, or a speed or a kernel changed.

    For example: workbench bisect cuda-13.0 cuda-13.5 --cases 'spsv/*'
    """
    from workbench.cli.progress import CellProgress
    from workbench.execution.executor import Executor
    from workbench.gate.bisect import run_bisect
    from workbench.gate.stopwatch import Stopwatch
    from workbench.matrix.config import load_config
    from workbench.reports.gate import describe_bisection

    rule = timing.rule()
    with (
        CellProgress() as progress,
        Executor(load_config(config), run_options.parsed(), progress) as executor,
    ):
        found = run_bisect(
            Stopwatch(executor, rule, timing.launches, timing.allow_busy), good, bad, speed, out
        )
    _conclude(found, describe_bisection(found), output)


def _conclude_gate(outcome: "GateOutcome", root: Path, output: SummaryFormat) -> NoReturn:
    from workbench.reports.gate import describe_outcome, gate_annotations
    from workbench.reports.output import annotate

    annotate(lambda prefix: gate_annotations(outcome, prefix), root)
    _conclude(outcome, describe_outcome(outcome), output)


def _conclude(
    result: "GateOutcome | Bisection", blocks: Iterable["Block"], output: SummaryFormat
) -> NoReturn:
    from workbench.reports.data import to_json
    from workbench.reports.output import add_to_step_summary, write_document

    document = list(blocks)
    print(to_json(result) if output == "json" else write_document(document, output), end="")
    add_to_step_summary(document)
    if result.folder:
        print(f"Results and logs: {result.folder}", file=sys.stderr)
    raise typer.Exit(result.exit_code)
