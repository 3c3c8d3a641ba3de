"""Versions, runs of them, and the ranges of `[support]`."""

import re
from itertools import product
from typing import NamedTuple

from packaging.specifiers import Specifier, SpecifierSet

Triple = tuple[int, int, int]
# The highest minor or patch number, and the highest major number, that a release is taken to have.
LAST = 99
LAST_MAJOR = 9999


class Span(NamedTuple):
    """The integers from `low` to `high`, both included."""

    low: int
    high: int


class Versions(NamedTuple):
    """The versions from `first` to `last`, both included."""

    first: Triple
    last: Triple

    def part(self, index: int) -> Span:
        """The major (0), minor (1) or patch (2) numbers among them."""
        if self.first[:index] == self.last[:index]:
            return Span(self.first[index], self.last[index])
        return Span(0, LAST)

    def encoded(self, major: int, minor: int, patch: int) -> Span:
        ends = [end[0] * major + end[1] * minor + end[2] * patch for end in self]
        return Span(min(ends), max(ends))


EVERY_VERSION = Versions((0, 0, 0), (LAST_MAJOR, LAST, LAST))


def triple(version: str) -> Triple:
    major, minor, patch, *_ = (*map(int, re.findall(r"\d+", version)), 0, 0, 0)
    return major, minor, patch


def meets(promise: str, versions: Versions) -> bool:
    """Whether the range holds any of the versions."""
    clauses = SpecifierSet(promise)
    # If it holds any, it holds one of the two ends, or a version at or just after one that it names.
    candidates = {versions.first, versions.last}
    if len(candidates) > 1:
        for clause, step in product(clauses, (0, 1)):
            major, minor, patch = triple(clause.version)
            candidates |= {(major, minor, patch + step), (major, minor + step, 0), (major + step, 0, 0)}
    for candidate in candidates:
        if versions.first <= candidate <= versions.last and all(
            _allows(clause, candidate) for clause in clauses
        ):
            return True
    return False


def _allows(clause: Specifier, version: Triple) -> bool:
    """Unlike in PEP 440, `<=12.9` and `==12.9` take in 12.9's patch releases."""
    ignores_patches = clause.operator in ("<=", "==") and clause.version.count(".") == 1
    parts = version[:2] if ignores_patches else version
    return clause.contains(".".join(map(str, parts)))
