"""A library that comes without its compiler is judged alone, and the verdict says so."""

from dataclasses import replace

from msgspec import structs

from workbench.gate.changes import Comparison
from workbench.results.build import BuildEvidence
from workbench.results.provider import of
from workbench.words import counted


def without_kernels(build: BuildEvidence | None) -> BuildEvidence | None:
    """Such a toolchain builds only our own runner, which is its own evidence of having been compiled."""
    if build is None or build.inventory is None:
        return build
    inventory = structs.replace(build.inventory, kernels=(), architectures=(), ptx=(), ptx_kernels=())
    return structs.replace(build, inventory=inventory, not_compiled=None)


def without_own_cases(comparison: Comparison, lacking: str) -> Comparison:
    """`lacking` is the id of a side that has no compiler."""
    cells = (comparison.baseline, comparison.candidate)
    own = {case.name for cell in cells for case in cell.cases if case.provider == "own"}
    baseline, candidate = (
        structs.replace(cell, cases=tuple(case for case in cell.cases if case.name not in own))
        for cell in cells
    )
    what = f"{counted(len(own), 'case')}{of('own')}" if own else "workbench's own kernels"
    return replace(
        comparison,
        baseline=baseline,
        candidate=candidate,
        cases=[case for case in comparison.cases if case.name not in own],
        # So that a policy on kernels gives no verdict.
        builds=comparison.builds and replace(comparison.builds, kernels=None),
        not_compared=(
            f"Not compared: {what}, because {lacking} has no compiler for them. This verdict is on the "
            "vendor's library alone. To judge the compiler too, give that release a row with an `image` or "
            "`activate`."
        ),
    )
