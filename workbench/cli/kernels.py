"""`kernels`."""

import gc
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from workbench.errors import Exit, UsageError
from workbench.reports.formats import SummaryFormat

if TYPE_CHECKING:
    from collections.abc import Iterable

    from workbench.reports.document import Block
    from workbench.results.kernels import Inventory, KernelPolicy

app = typer.Typer()


@app.command()
def kernels(
    path: Annotated[Path, typer.Argument(help="An object, a library, a program, a wheel, or a folder.")],
    new_path: Annotated[
        Path | None, typer.Argument(help="Another, to compare with the first.", show_default=False)
    ] = None,
    policy: Annotated[
        Literal["report", "no-worse", "identical"],
        typer.Option("--kernels", help="Which changes of kernels block: none, those for the worse, or all."),
    ] = "report",
    waive: Annotated[
        list[str] | None,
        typer.Option(
            "--waive",
            metavar="GLOB",
            help="Do not let these kernels or architectures block. Needs --reason. Repeatable.",
        ),
    ] = None,
    reason: Annotated[str, typer.Option("--reason", help="Why they are waived.", show_default=False)] = "",
    output: Annotated[
        SummaryFormat, typer.Option("--format", help="What to print on standard output.")
    ] = "table",
) -> None:
    """List the GPU kernels in compiled files, or compare two builds. Needs no config, toolkit or GPU.

    For example: workbench kernels old/libmine.so new/libmine.so --kernels no-worse
    """
    if bool(waive) != bool(reason.strip()):
        raise UsageError("--waive and --reason go together: name the kernels, and say why they may change.")
    if new_path is None and (policy != "report" or waive):
        raise UsageError("--kernels and --waive judge a comparison. Give a second path.")
    for given in (path, new_path):
        if given and not given.exists():
            raise UsageError(f"{given} does not exist. Give a compiled file, a wheel, or a folder of them.")
    # Reading makes millions of small objects and no cycles, so frequent collections only cost time.
    gc.set_threshold(200_000)
    if new_path is None:
        _list(path, output)
    else:
        raise typer.Exit(_compare(path, new_path, policy, waive or [], reason, output))


def _list(path: Path, output: SummaryFormat) -> None:
    from workbench.gate.kernels import compare_kernels
    from workbench.reports.kernels import describe_inventory
    from workbench.results.kernels import Inventory

    inventory = _read(path)
    entries = compare_kernels(Inventory(), inventory)
    data = {"schema": 1, "candidate": _facts(path, inventory), "kernels": entries}
    _print(data, describe_inventory(inventory, entries), output)


def _compare(
    old_path: Path,
    new_path: Path,
    policy: "KernelPolicy",
    globs: list[str],
    reason: str,
    output: SummaryFormat,
) -> Exit:
    from concurrent.futures import ThreadPoolExecutor

    from workbench.gate import kernels as rules
    from workbench.reports.document import Text
    from workbench.reports.kernels import describe_kernels, describe_shipping
    from workbench.reports.output import add_to_step_summary
    from workbench.results.gate import EXIT_CODES

    with ThreadPoolExecutor() as pool:
        old, new = pool.map(_read, (old_path, new_path))
    changes = rules.waive_kernels(rules.compare_kernels(old, new), globs, reason)
    shipping = rules.waive_shipping(rules.compare_shipping(old, new), globs, reason)
    verdict, reasons = rules.judge_kernels(changes, policy, (), shipping)
    if old_path.samefile(new_path):
        reasons = ("Both sides are the same files, so this says nothing about a change.", *reasons)

    document: list[Block] = []
    # Without a policy nothing was judged, and a PASS would claim too much.
    if policy != "report":
        headline = f"{verdict.upper()}: {old_path} → {new_path}, with --kernels {policy}"
        document.append(Text(headline, "good" if verdict == "pass" else "bad"))
    document.extend(map(Text, reasons))
    document.extend(describe_kernels(changes))
    document.extend(describe_shipping(shipping))
    data = {
        "schema": 1,
        "policy": policy,
        "verdict": verdict,
        "reasons": reasons,
        "baseline": _facts(old_path, old),
        "candidate": _facts(new_path, new),
        "shipping": shipping,
        "kernels": changes,
    }
    _print(data, document, output)
    add_to_step_summary(document)
    return EXIT_CODES[verdict]


def _read(path: Path) -> "Inventory":
    from workbench.binaries.inventory import files_under, read_inventory

    return read_inventory(files_under(path), path, strict=True)


def _facts(path: Path, inventory: "Inventory") -> dict[str, object]:
    import msgspec

    facts = msgspec.structs.asdict(inventory)
    del facts["kernels"], facts["ptx_kernels"], facts["linked_files"]
    return {"path": str(path), **facts}


def _print(data: object, blocks: "Iterable[Block]", output: SummaryFormat) -> None:
    if output == "json":
        from workbench.reports.data import to_json

        print(to_json(data), end="")
    else:
        from workbench.reports.output import write_document

        print(write_document(list(blocks), output), end="")
