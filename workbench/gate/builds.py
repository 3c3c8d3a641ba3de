"""What became of a suite's build between two toolchains: its diagnostics, its kernels and what it ships."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from workbench.gate import kernels
from workbench.gate.diagnostics import compare_diagnostics
from workbench.results.build import BuildEvidence
from workbench.results.diagnostics import Diagnostic, summary_line
from workbench.results.gate import Verdict
from workbench.results.kernels import KernelChange, KernelPolicy, ShippingChange


@dataclass(frozen=True)
class Waiver:
    """The user accepts whatever became of these cases or kernels."""

    globs: Sequence[str] = ()
    reason: str = ""


@dataclass(frozen=True)
class BuildComparison:
    baseline: BuildEvidence
    candidate: BuildEvidence
    errors: Sequence[Diagnostic] = ()
    baseline_errors: Sequence[Diagnostic] = ()
    new_warnings: Sequence[Diagnostic] = ()
    deprecations: Sequence[Diagnostic] = ()
    kernels: Sequence[KernelChange] | None = None
    """None unless both sides were built."""
    shipping: Sequence[ShippingChange] = ()


def compare_builds(
    old: BuildEvidence,
    new: BuildEvidence,
    waiver: Waiver,
    slower_waiver: Callable[[str], str | None] = lambda name: None,
) -> BuildComparison:
    """`slower_waiver` gives the config's reason, if any, why something of this name may slow down."""
    said = compare_diagnostics(old.diagnostics, new.diagnostics)
    if old == BuildEvidence():  # Its compiler never ran, so no warning is known to be new.
        said = dataclasses.replace(said, new_warnings=())
    known = {error.cause for error in old.errors}
    changes = None
    if old.inventory and new.inventory:
        changes = [
            _waived(change, slower_waiver) for change in kernels.compare_kernels(old.inventory, new.inventory)
        ]
    return BuildComparison(
        old,
        new,
        errors=[error for error in said.errors if error.cause not in known],
        baseline_errors=old.errors,
        new_warnings=said.new_warnings,
        deprecations=said.deprecations,
        kernels=None if changes is None else kernels.waive_kernels(changes, waiver.globs, waiver.reason),
        shipping=kernels.waive_shipping(_shipping(old, new), waiver.globs, waiver.reason),
    )


def judge_builds(builds: BuildComparison | None, policy: KernelPolicy) -> tuple[Verdict, Sequence[str]]:
    """A build that failed is judged with the suite's cases, and not here."""
    verdict, reasons = _judge_kernels(builds, policy)
    if verdict == "pass" and builds and (passed_over := _newly_passed_over(builds)):
        return "inconclusive", [
            f"The candidate's build went on after an error that the baseline's did not have: {passed_over}. "
            "If that command is meant to fail, discard its output."
        ]
    return verdict, reasons


def _newly_passed_over(builds: BuildComparison) -> str | None:
    known = {found.cause for found in builds.baseline.diagnostics}
    errors = [found for found in builds.candidate.diagnostics if found.tolerated and found.cause not in known]
    return summary_line(errors) if errors else None


def _judge_kernels(builds: BuildComparison | None, policy: KernelPolicy) -> tuple[Verdict, Sequence[str]]:
    if builds is None or builds.kernels is None:
        if policy == "report" or (builds and (builds.baseline.failed or builds.candidate.failed)):
            return "pass", ()
        return "inconclusive", [f"--kernels {policy} needs both sides' kernels, and these results have none."]
    if policy != "report":
        for side, build in (("baseline", builds.baseline), ("candidate", builds.candidate)):
            if build.not_compiled:
                return "inconclusive", [f"On the {side}, {build.not_compiled}"]
    # A candidate that names another architecture has given the baseline's up on purpose.
    arch = builds.baseline.row_arch
    required = [arch] if arch and builds.candidate.row_arch in (arch, None) else []
    return kernels.judge_kernels(builds.kernels, policy, required, builds.shipping)


def why_unproved(builds: BuildComparison) -> str | None:
    """For a gate in which nothing ran, two builds that ended well are no evidence yet."""
    for side, build in (("baseline", builds.baseline), ("candidate", builds.candidate)):
        if build.not_compiled:
            return f"On the {side}, {build.not_compiled}"
        if build.inventory is None:
            return f"Nothing shows what the {side}'s compiler made."
    return None


def why_kernels_vanished(builds: BuildComparison) -> str | None:
    """Tests may well pass on a build that has quietly turned its GPU code off."""
    old, new = builds.baseline.inventory, builds.candidate.inventory
    if old and new and old.kernels and not new.kernels:
        return (
            "The candidate's build made no GPU kernel, and the baseline's did. Check that it compiles them."
        )
    return None


def _waived(change: KernelChange, slower_waiver: Callable[[str], str | None]) -> KernelChange:
    """Leave to be slower is no leave to go missing."""
    if change.change not in ("worse", "changed", "better"):
        return change
    return replace(change, waiver=slower_waiver(change.name) or slower_waiver(kernels.bare_name(change.name)))


def _shipping(old: BuildEvidence, new: BuildEvidence) -> list[ShippingChange]:
    if not (old.inventory and new.inventory):
        return []
    changes = list(kernels.compare_shipping(old.inventory, new.inventory))
    if old.cpu_seconds and new.cpu_seconds:
        candidate = f"{new.cpu_seconds:,.1f} CPU seconds ({new.cpu_seconds / old.cpu_seconds - 1:+.0%})"
        changes.append(
            ShippingChange("compile time, measured once", f"{old.cpu_seconds:,.1f} CPU seconds", candidate)
        )
    return changes
