"""The values to try for a vendor's macro where only its range is known, as in a release not yet made."""

import dataclasses
import math
from collections.abc import Iterator, Mapping
from itertools import pairwise, product

from workbench.branches.configurations import LAST, Mask, Span, Toolkit, Triple, Versions
from workbench.branches.version_macros import MACROS, LibraryMacro

# How the vendors weigh a major and a minor number.
_SCALES = ((1000, 10), (1000, 100), (100, 1), (10**4, 100), (10**7, 10**5))
_LIBRARY_SCALES = ((10, 1), (100, 1), (1000, 10), (1000, 100), (10**4, 100), (10**5, 100), (10**6, 1000))


def next_releases(toolkit: Toolkit, names: list[str]) -> Iterator[dict[str, int]]:
    """Where a toolkit stands for many releases, these macros in each release of its first two series."""
    first, last = toolkit.versions
    own = [name for name in names if name in MACROS and MACROS[name].provider.vendor == toolkit.platform]
    for major, minor in product((first[0], first[0] + 1), range(10)):
        release = (major, minor, 0)
        if own and first < release <= last:
            single = dataclasses.replace(toolkit, versions=Versions(release, release))
            yield {name: span.low for name in own if (span := MACROS[name].encode(single))}


def library_releases(
    macros: Mapping[str, LibraryMacro], spans: Mapping[str, Span], numbers: list[int]
) -> Iterator[dict[str, int]]:
    """One library's macros, in each of its versions that these numbers may name, and in the next ones."""
    if all(spans[name].low == spans[name].high for name in macros):
        return
    small = {0, *(number + step for number in numbers if number < LAST for step in (0, 1))}
    # The oldest series need not be named, as in `VERSION % 1000 == 200`.
    named = [*numbers, *(spans[name].low for name in macros)]
    candidates: set[Triple] = set(product(small, small, small))
    for number, (major_weight, minor_weight) in product(named, _LIBRARY_SCALES):
        major, rest = divmod(number, major_weight)
        minor, patch = divmod(rest, minor_weight)
        candidates |= {(major, minor, patch), (major, minor, patch + 1), (major, minor + 1, 0)}
        candidates |= {(series, *end) for series in (major, major + 1) for end in product(small, (0,))}
    found = set()
    for version in sorted(candidates):
        values = tuple(macro.encode(Versions(version, version)).low for macro in macros.values())
        fits = all(
            spans[name].low <= value <= spans[name].high for name, value in zip(macros, values, strict=True)
        )
        if fits and max(version[1:]) <= LAST and values not in found:
            found.add(values)
            yield dict(zip(macros, values, strict=True))


def composed_values(span: Span, quotients: set[int], remainders: set[int]) -> set[int]:
    """The values in the span that begin and end with these digits, for tests like `VERSION / 1000 == 17`."""
    if span.low == span.high or not (quotients or remainders):
        return set()
    # Far beyond the span's start, no value is a release that anyone could have had in mind.
    last = min(span.high, 3 * span.low)
    starts = {number * 10**digits for number in quotients for digits in range(1, 8)}
    if remainders:
        starts |= {math.ceil(span.low / unit) * unit for unit in (1, 100, 1000)}
    ends = {0, *remainders, *(number * 10 for number in remainders)}
    values = {start + end for start in starts for end in ends if end * 10 < start}
    return {value for value in values if span.low <= value <= last}


def near_thresholds(span: Span, numbers: list[int]) -> list[int]:
    """The ends of the span, and the values in it on either side of each threshold."""
    if span.low == span.high:
        return [span.low]
    thresholds = set(numbers)
    # Two small numbers in a row may be a version, as in `AT_LEAST(12, 4)`.
    for major, minor in pairwise(numbers):
        if major < 100 and minor < 100:
            thresholds |= {
                major * major_weight + minor * minor_weight for major_weight, minor_weight in _SCALES
            }
    near = {threshold + step for threshold in thresholds for step in (-1, 0, 1)}
    ends = (max(span.low, 0), min(span.high, 2**31))
    return sorted({*ends, *(value for value in near if span.low <= value <= span.high)})


def between_thresholds(values: Mapping[Span, Mask], thresholds: list[int]) -> list[Mask]:
    """Joins the configurations whose values lie on the same side of every threshold."""
    joined: dict[object, Mask] = {}
    for span, mask in values.items():
        low, high = ([(end < threshold, end > threshold) for threshold in thresholds] for end in span)
        key = tuple(low) if low == high else span
        joined[key] = joined.get(key, 0) | mask
    return list(joined.values())
