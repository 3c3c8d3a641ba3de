"""Remove the stub that stood in for a feature on old releases, and only threw at run time.

`prune` takes it for a check of the minimum. But it never kept an old release from building.
"""

import re
from collections.abc import Iterator

from workbench.branches.checked_switches import arm_bodies
from workbench.branches.findings import Edit, FileFindings
from workbench.branches.minimum_checks import C_ASSERTION, c_arm_refuses
from workbench.branches.source import ParsedSource

_MATTERS_WHEN_COMPILED = re.compile(r"#\s*(define|undef|error|warning|pragma\s+(message|GCC|clang))|_Pragma")


def without_stubs(findings: FileFindings, source: ParsedSource) -> Iterator[Edit]:
    chains = {chain[0].line: chain for chain in source.chains}
    for arms in findings.conditionals():
        chain = chains[arms[0].line]
        if [part.keyword for part in chain[1:]] != ["else", "endif"] or not any(arm.legacy for arm in arms):
            continue
        bodies = arm_bodies(source.text, chain)
        dead = 0 if arms[0].legacy else 1
        stub, feature = bodies[dead], bodies[1 - dead]
        if _MATTERS_WHEN_COMPILED.search(stub + feature) or C_ASSERTION.search(stub):
            continue
        if c_arm_refuses(stub) and ";" in feature:
            yield from (Edit(part.start, part.end) for part in chain)
            yield Edit(chain[dead].end, chain[dead + 1].start)
