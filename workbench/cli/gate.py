"""`gate`, `compare` and `bisect`."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, NoReturn

import typer

from workbench.cli import options as shared
from workbench.errors import UsageError

if TYPE_CHECKING:
    from workbench.gate.bisect import Bisection
    from workbench.gate.outcome import Waiver
    from workbench.gate.rule import Rule
    from workbench.reports.document import Block
    from workbench.results.gate import Outcome

app = typer.Typer()
Format = Literal["table", "markdown", "json"]
FormatOption = Annotated[Format, typer.Option("--format", help="What to print on standard output.")]
ToleranceOption = Annotated[
    str, typer.Option("--tolerance", metavar="5%", help="The slowdown that must not pass: 5%, or 0.05.")
]
LaunchesOption = Annotated[
    int,
    typer.Option("--launches", min=3, max=1000, help="The most fresh processes a side, for a noisy case."),
]
WaiveOption = Annotated[
    list[str] | None,
    typer.Option("--waive", metavar="GLOB", help="These cases do not block; needs --reason. Repeatable."),
]
ReasonOption = Annotated[str, typer.Option("--reason", help="Why they are waived.", show_default=False)]
BusyOption = Annotated[bool, typer.Option("--allow-busy", help="Time even while other work uses the device.")]
LAUNCHES = 60


@app.command()
def gate(
    baseline: Annotated[str, typer.Argument(metavar="FROM", help="The toolchain or cell in use.")],
    candidate: Annotated[str, typer.Argument(metavar="TO", help="The one to move to.")],
    config: shared.ConfigOption = None,
    tolerance: ToleranceOption = "5%",
    launches: LaunchesOption = LAUNCHES,
    prebuilt: Annotated[
        bool, typer.Option("--prebuilt", help="Run FROM's binaries on TO's libraries, with no new build.")
    ] = False,
    waive: WaiveOption = None,
    reason: ReasonOption = "",
    allow_busy: BusyOption = False,
    runtime: shared.RuntimeOption = "auto",
    inputs: shared.InputOption = None,
    cases: shared.CasesOption = None,
    level: shared.LevelOption = "default",
    seed: shared.SeedOption = 0,
    device: shared.DeviceOption = None,
    out: shared.OutOption = None,
    bundle: shared.FromBundleOption = None,
    gpus: shared.GpusOption = None,
    jobs: shared.JobsOption = None,
    offline: shared.OfflineOption = False,
    cache_dir: shared.CacheOption = None,
    output: FormatOption = "table",
) -> None:
    """Measure two toolchains against each other on one device, and judge the upgrade."""
    from workbench.cli.progress import CellProgress
    from workbench.execution.bench import Bench
    from workbench.gate.live import Stopwatch, pair_up, run_gate
    from workbench.gate.prebuilt import PrebuiltBench
    from workbench.gate.summary import describe_outcome
    from workbench.matrix.config import load_config

    rule, waiver = _rule(tolerance), _waiver(waive, reason)
    options = shared.gather(
        runtime=runtime,
        inputs=inputs,
        cases=cases,
        level=level,
        seed=seed,
        device=device,
        gpus=gpus,
        jobs=jobs,
        offline=offline,
        cache_dir=cache_dir,
        bundle=bundle,
    )
    with (
        (PrebuiltBench if prebuilt else Bench)(load_config(config), options) as bench,
        CellProgress() as progress,
    ):
        pairs = pair_up(bench, baseline, candidate)
        if isinstance(bench, PrebuiltBench):
            pairs = bench.borrow(pairs)
        outcome = run_gate(Stopwatch(bench, progress, rule, launches, allow_busy), pairs, waiver, out)
    _conclude(outcome, describe_outcome(outcome), output)


@app.command()
def compare(
    baseline: Annotated[Path, typer.Argument(help="A run, or a folder of runs or of benchmark JSON.")],
    candidate: Annotated[Path, typer.Argument(help="The same for the other side.")],
    config: shared.ConfigOption = None,
    tolerance: ToleranceOption = "5%",
    cases: shared.CasesOption = None,
    waive: WaiveOption = None,
    reason: ReasonOption = "",
    same_device: Annotated[
        bool, typer.Option("--same-device", help="Both sides ran on one device, whatever the files say.")
    ] = False,
    output: FormatOption = "table",
) -> None:
    """Judge stored results. Each run or JSON file is one process launch."""
    from workbench.gate.stored import Terms, compare_stored
    from workbench.gate.summary import describe_outcome
    from workbench.matrix.config import load_config

    expectations = load_config(config).file.expect
    terms = Terms(_rule(tolerance), _waiver(waive, reason), cases or (), expectations, same_device)
    outcome = compare_stored(baseline, candidate, terms)
    _conclude(outcome, describe_outcome(outcome), output)


@app.command()
def bisect(
    good: Annotated[str, typer.Argument(help="A toolchain or cell on one side of the change.")],
    bad: Annotated[str, typer.Argument(help="One on the other side; it may be the older.")],
    config: shared.ConfigOption = None,
    cases: shared.CasesOption = None,
    speed: Annotated[bool, typer.Option("--speed", help="Compare times even if results changed.")] = False,
    tolerance: ToleranceOption = "5%",
    launches: LaunchesOption = LAUNCHES,
    allow_busy: BusyOption = False,
    runtime: shared.RuntimeOption = "auto",
    inputs: shared.InputOption = None,
    level: shared.LevelOption = "default",
    seed: shared.SeedOption = 0,
    device: shared.DeviceOption = None,
    out: shared.OutOption = None,
    bundle: shared.FromBundleOption = None,
    gpus: shared.GpusOption = None,
    jobs: shared.JobsOption = None,
    offline: shared.OfflineOption = False,
    cache_dir: shared.CacheOption = None,
    output: FormatOption = "table",
) -> None:
    """Find the first release in which a case broke, was fixed or changed its speed."""
    from workbench.cli.progress import CellProgress
    from workbench.execution.bench import Bench
    from workbench.gate.bisect import run_bisect
    from workbench.gate.live import Stopwatch, pair_up
    from workbench.gate.summary import describe_bisection
    from workbench.matrix.config import load_config

    rule = _rule(tolerance)
    options = shared.gather(
        runtime=runtime,
        inputs=inputs,
        cases=cases,
        level=level,
        seed=seed,
        device=device,
        gpus=gpus,
        jobs=jobs,
        offline=offline,
        cache_dir=cache_dir,
        bundle=bundle,
    )
    with Bench(load_config(config), options) as bench, CellProgress() as progress:
        ends, *others = pair_up(bench, good, bad)
        if others:
            raise UsageError(f"bisect takes one suite at a time. Name it, as in {ends[0].id}.")
        found = run_bisect(Stopwatch(bench, progress, rule, launches, allow_busy), ends, speed, out)
    _conclude(found, describe_bisection(found), output)


def _rule(tolerance: str) -> "Rule":
    from workbench.gate.rule import Rule

    text = tolerance.strip()
    try:
        value = float(text.removesuffix("%"))
    except ValueError:
        value = 0
    # Nobody means 500% by `5`. Reading a bare 1 as 1% is also the side that cannot pass a slowdown.
    fraction = value / 100 if text.endswith("%") or value >= 1 else value
    if not 1e-4 <= fraction <= 10:
        raise UsageError(f"--tolerance {tolerance!r}: give a percentage from 0.01% to 1000%, such as 5%.")
    return Rule(fraction)


def _waiver(globs: list[str] | None, reason: str) -> "Waiver":
    from workbench.gate.outcome import Waiver

    if bool(globs) != bool(reason.strip()):
        raise UsageError("--waive and --reason go together: name the cases, and say why they may change.")
    return Waiver(globs or (), reason)


def _conclude(result: "Outcome | Bisection", blocks: Iterable["Block"], output: Format) -> NoReturn:
    from workbench.reports.data import to_json
    from workbench.reports.output import add_to_step_summary, write_document

    document = list(blocks)
    print(to_json(result) if output == "json" else write_document(document, output), end="")
    add_to_step_summary(document)
    if result.folder:
        print(f"Results and logs: {result.folder}", file=sys.stderr)
    raise typer.Exit(result.exit_code)
