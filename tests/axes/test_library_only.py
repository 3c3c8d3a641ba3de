"""A gate to a release that has the vendor's library and no compiler."""

import pytest

from workbench.gate.builds import Waiver
from workbench.gate.changes import compare_cells
from workbench.gate.conclusion import conclude
from workbench.gate.evidence import CellEvidence, compare_evidence
from workbench.reports.gate import describe_basis
from workbench.results.build import BuildEvidence
from workbench.results.folder import CellRecord
from workbench.results.kernels import Inventory, Kernel
from workbench.results.model import CaseResult, CellResult, status_of

OWN = CaseResult(name="own", status="pass", provider="own", seconds=1)


def side(cases, kernels, library_only):
    result = CellResult(id="a/sparse", status=status_of(cases), cases=tuple(cases))
    record = CellRecord(state="finished", summary=result, library_only=library_only)
    return CellEvidence(result, BuildEvidence(inventory=Inventory(kernels=kernels)), record)


def library(*statuses):
    return [CaseResult(name="a", status=status, provider="vendor") for status in statuses]


@pytest.mark.parametrize(
    ("library_only", "statuses", "policy", "verdict"),
    [
        (True, ["pass"], "report", "pass"),
        (True, ["fail"], "report", "fail"),
        (True, [], "report", "inconclusive"),
        (True, ["pass"], "no-worse", "inconclusive"),
        (False, ["pass"], "report", "inconclusive"),
    ],
)
def test_the_library_is_judged_alone_and_the_verdict_says_so(library_only, statuses, policy, verdict):
    kernel = Kernel(name="k", arch="spir64", digest="1")
    old = side([OWN, *library(*["pass"] * len(statuses))], (kernel,), library_only=False)
    new = side(library(*statuses), (), library_only)
    comparison = compare_evidence(old, new, lambda: compare_cells(old.result, new.result, list), Waiver())
    outcome = conclude(("old", "new"), [comparison], 0.05, Waiver(), policy)
    assert outcome.verdict == verdict
    assert any("Not compared: 1 case" in text.text for text in describe_basis(outcome)) == library_only
