"""The ways in which an operation can be called."""

from dataclasses import dataclass
from typing import Any

from workbench.suites.sparse.case import Case


@dataclass(frozen=True)
class CallForm:
    operation: str
    format: str
    implementation: str = "vendor"
    algorithms: int = 0
    """How many numbered algorithms the vendors document."""

    def case(self, **fields: Any) -> Case:
        if "c" not in fields["type"]:
            # Libraries refuse the conjugate transpose of a real matrix.
            fields |= {op: "t" for op in ("op_a", "op_b") if fields.get(op) == "h"}
        if self.implementation == "legacy" and self.operation == "spsm":
            fields["order"] = "column"
        return Case(self.operation, self.format, implementation=self.implementation, **fields)


CALL_FORMS = (
    CallForm("spmv", "csr", algorithms=2),
    CallForm("spmv", "csc", algorithms=2),
    CallForm("spmv", "coo", algorithms=2),
    CallForm("spmv", "bsr", algorithms=1),
    CallForm("spmv", "sell", algorithms=1),
    CallForm("spmv", "csr", "own"),
    CallForm("spmm", "csr", algorithms=3),
    CallForm("spmm", "csc", algorithms=2),
    CallForm("spmm", "coo", algorithms=4),
    CallForm("spmm", "bsr", algorithms=1),
    CallForm("spmm", "csr", "own"),
    CallForm("spgemm", "csr", algorithms=3),
    CallForm("spsv", "csr"),
    CallForm("spsv", "coo"),
    CallForm("spsv", "sell"),
    CallForm("spsv", "csr", "legacy"),
    CallForm("spsm", "csr"),
    CallForm("spsm", "coo"),
    CallForm("spsm", "csr", "legacy"),
    CallForm("sddmm", "csr"),
    CallForm("sddmm", "bsr"),
    CallForm("sddmm", "csr", "own"),
    CallForm("add", "csr"),
    CallForm("convert", "csr-csc", algorithms=1),
    CallForm("convert", "csr-coo"),
    CallForm("convert", "coo-csr"),
    *(CallForm("convert", f"{sparse}-dense") for sparse in ("csr", "csc", "coo")),
    *(CallForm("convert", f"dense-{sparse}") for sparse in ("csr", "csc", "coo")),
)
