"""The libraries that a config declares, each as a header that defines its version macros.

Such a header is followed like any other, so a macro has its value only where the header is included. The
value itself is one of `version_macros.SLOTS`, which the analysis and the proof know by name.
"""

import re
from collections.abc import Mapping

from workbench.branches.version_macros import PARTS, SLOTS, TOOLKIT, LibraryMacro, weighted
from workbench.errors import UsageError
from workbench.matrix.support import DeclaredLibrary

_TERM = re.compile(r"(major|minor|patch)(?:\*(\d{1,9}))?|(\d{1,9})\*(major|minor|patch)")


class DeclaredLibraries:
    def __init__(self, libraries: Mapping[str, DeclaredLibrary]) -> None:
        self.slots: dict[str, LibraryMacro] = {}
        self.headers: dict[str, str] = {}
        """The text of each."""
        if sum(len(library.macros) for library in libraries.values()) > len(SLOTS):
            raise UsageError(f"[branches.libraries] has over {len(SLOTS)} macros; keep those that you test.")
        for name, library in libraries.items():
            text = ""
            for macro, formula in library.macros.items():
                slot = SLOTS[len(self.slots)]
                weights = _weights(formula, f"[branches.libraries.{name}] {macro}")
                self.slots[slot] = LibraryMacro(name, weighted(*weights))
                text += f"#define {macro} {TOOLKIT}{slot}\n"
            for header in library.headers:
                self.headers[header] = self.headers.get(header, "") + text


def _weights(formula: str, place: str) -> list[int]:
    """Those of the major, the minor and the patch number."""
    weights = dict.fromkeys(map(str.lower, PARTS), 0)
    for text in "".join(formula.split()).split("+"):
        if not (term := _TERM.fullmatch(text)):
            raise UsageError(
                f'{place} = {formula!r}: write it like "minor" or "major*1000 + minor*10 + patch".'
            )
        weights[term[1] or term[4]] += int(term[2] or term[3] or 1)
    return list(weights.values())
