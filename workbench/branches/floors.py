"""A new minimum, and the ways in which code writes the releases below it."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from workbench.branches.configurations import TITLES, Versions, library_title, triple
from workbench.branches.version_macros import LIBRARY_MACROS
from workbench.matrix.support import Support
from workbench.vendors import VENDORS

# What the major and the minor number are multiplied by, in the macros of toolkits and libraries.
_CUDA_SCALES = ((1000, 10), (100, 1), (10, 1))
_OTHER_SCALES = ((10_000, 100), (10_000_000, 100_000), (1000, 100), (100, 1))
_OLDEST_MAJOR = {"cuda": 4, "rocm": 2, "oneapi": 2019}
_HIGHEST_MINOR = 30
_WORDS = {
    "cccl": "cccl|thrust|cub_",
    "cuda": "cuda|nvcc|ctk|nvrtc",
    "rocm": "rocm|hip",
    "oneapi": "oneapi|dpcpp|sycl|mkl|icpx|intel_?llvm",
}

LITERAL = r"\(\s*\d{1,4}\s*,\s*\d{1,2}\s*(?:,\s*\d{1,6}\s*)?\)|\d{1,9}(?:\.\d{1,6}){0,3}(?!\d)"
"""A release as code may write it: `(11, 8)`, `11.8`, `11080` or `11`."""


class WrittenRelease(NamedTuple):
    numbers: tuple[int, ...]
    """Only the major number, if no more is written."""
    floor: str
    """The new minimum, written in the same way."""


@dataclass(frozen=True)
class Floor:
    name: str
    """Its key in `[support]`."""
    version: str

    @property
    def title(self) -> str:
        return TITLES.get(self.name) or library_title(self.name)

    @property
    def numbers(self) -> tuple[int, int]:
        """The major and the minor number. Code is never held to a patch release."""
        return triple(self.version)[:2]

    @property
    def dotted(self) -> str:
        return "{}.{}".format(*self.numbers)

    @property
    def words(self) -> str:
        """A pattern for what the names of its versions contain, in any case."""
        return _WORDS.get(self.name, re.escape(self.name))

    def drops(self, numbers: tuple[int, ...]) -> bool:
        """A major number alone is dropped only if all of its releases are."""
        is_a_release = numbers[0] >= _OLDEST_MAJOR.get(self.name, 1)
        return is_a_release and numbers[:2] < self.numbers[: len(numbers)]

    def read(self, literal: str) -> WrittenRelease | None:
        """For a match of `LITERAL`; none if it cannot be a release near this one."""
        major, minor = self.numbers
        parts = tuple(map(int, re.findall(r"\d+", literal)))
        if len(parts) > 1:
            floor = self.dotted
            if literal.startswith("("):
                floor = re.sub(r"\d+", "{}", literal).format(major, minor, 0)
            elif parts[2:] == (0,):
                floor += ".0"
            return WrittenRelease(parts[:2], floor) if self._is_plausible(*parts[:2]) else None
        if self._is_plausible(parts[0], 0):
            return WrittenRelease(parts, str(major))
        for of_major, of_minor in _CUDA_SCALES if self.name == "cuda" else _OTHER_SCALES:
            numbers = (parts[0] // of_major, parts[0] % of_major // of_minor)
            if self._is_plausible(*numbers):
                return WrittenRelease(numbers, str(major * of_major + minor * of_minor))
        return None

    def in_library_macro(self, condition: str) -> int | None:
        """What this library's macro in the condition is at the minimum. Libraries have changed scales."""
        oldest = (*self.numbers, 0)
        for name in re.findall(r"\w+", condition):
            if name in LIBRARY_MACROS and LIBRARY_MACROS[name].library == self.name:
                return LIBRARY_MACROS[name].encode(Versions(oldest, oldest)).low
        return None

    def _is_plausible(self, major: int, minor: int) -> bool:
        return _OLDEST_MAJOR.get(self.name, 1) <= major <= self.numbers[0] + 5 and minor <= _HIGHEST_MINOR


def floors_of(support: Support) -> list[Floor]:
    """The lower bounds of its ranges."""
    ranges = {vendor: getattr(support, vendor) for vendor in VENDORS} | support.library_ranges
    floors = []
    for name, text in ranges.items():
        if bound := re.search(r"(?:>=?|~=|==)\s*(\d+)(\.\d+)?", text or ""):
            floors.append(Floor(name, bound[1] + (bound[2] or ".0")))
    return floors
