"""What `gate` and `compare` found. These structs are `gate.json` and the JSON output."""

from pathlib import Path
from typing import Literal

import msgspec

from workbench.errors import Exit, UsageError
from workbench.results.diagnostics import Diagnostic
from workbench.results.kernels import KernelChange, KernelPolicy, ShippingChange
from workbench.results.known_fault import KnownFault
from workbench.results.provider import Provider
from workbench.results.sources import TestedSources

FILE_NAME = "gate.json"
WHOLE_SUITE = "(whole suite)"
"""The name of the entry for what stopped a cell as a whole."""
Verdict = Literal["pass", "fail", "inconclusive"]
CaseVerdict = Literal["same", "slower", "faster", "undecided", "broken", "fixed", "missing"]
EXIT_CODES: dict[Verdict, Exit] = {"pass": Exit.OK, "fail": Exit.BAD, "inconclusive": Exit.NO_VERDICT}


class CaseChange(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    verdict: CaseVerdict
    ratio: float | None = None
    """Candidate time over baseline time."""
    interval: tuple[float, float] | None = None
    launches: tuple[int, int] | None = None
    """This and the other pairs give the baseline first."""
    seconds: tuple[float, float] | None = None
    launches_needed: int | None = None
    """About how many a side would settle an undecided case."""
    works: tuple[bool, bool] = (True, True)
    known_faults: tuple[KnownFault | None, KnownFault | None] = (None, None)
    analysis_seconds: tuple[float, float] | None = None
    workspace_bytes: tuple[int, int] | None = None
    note: str | None = None
    waiver: str | None = None
    """The reason why this case does not block."""
    provider: Provider | None = None


class ComponentDifference(msgspec.Struct, frozen=True):
    component: str
    baseline: str | None
    candidate: str | None


class GateOutcome(msgspec.Struct, frozen=True, kw_only=True):
    schema: int = 1
    verdict: Verdict
    reasons: tuple[str, ...] = ()
    """Why it is not a pass."""
    evidence: Literal["ran", "compiled"] = "ran"
    """`compiled` if nothing ran."""
    only_compiled: tuple[str, ...] = ()
    """The candidate's cells that did not run."""
    host_code_only: tuple[str, ...] = ()
    """The candidate's cells that ran on a CPU, where their kernels cannot."""
    baseline: str
    candidate: str
    device: str | None = None
    tolerance: float
    """A fraction: 0.05."""
    sources: TestedSources | None = None
    selection: tuple[str, ...] = ()
    """The options that narrowed it, such as `--cases 'spmv/*'`."""
    not_compared: tuple[str, ...] = ()
    """Cases that a side has no compiler for, and of which the verdict says nothing."""
    differences: tuple[ComponentDifference, ...] = ()
    errors: tuple[Diagnostic, ...] = ()
    """Why the candidate did not build, apart from what stops the baseline too."""
    baseline_errors: tuple[Diagnostic, ...] = ()
    warnings: tuple[Diagnostic, ...] = ()
    """Those that only the candidate has."""
    deprecations: tuple[Diagnostic, ...] = ()
    new_warnings: tuple[str, ...] = ()
    """The candidate's new warnings and deprecations, line by line as its compiler printed them."""
    kernel_policy: KernelPolicy = "report"
    shipping: tuple[ShippingChange, ...] = ()
    left_behind: tuple[str, ...] = ()
    folder: str | None = None
    kernels: tuple[KernelChange, ...] = ()
    cases: tuple[CaseChange, ...] = ()

    @property
    def exit_code(self) -> Exit:
        return EXIT_CODES[self.verdict]


def read_outcome(folder: Path) -> GateOutcome | None:
    """None if the run was not a gate."""
    path = folder / FILE_NAME
    if not path.is_file():
        return None
    try:
        outcome = msgspec.json.decode(path.read_bytes(), type=GateOutcome)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise UsageError(f"{path} is damaged ({error}). Run the gate again.") from error
    return msgspec.structs.replace(outcome, folder=str(folder))  # It may have been moved since.
