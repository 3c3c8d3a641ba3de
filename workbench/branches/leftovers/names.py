"""The dropped releases that a text names, and the architectures that went with them."""

import re
from collections.abc import Iterator

from workbench.branches.configurations import Universe
from workbench.branches.floors import Floor
from workbench.docs.files import Page
from workbench.docs.minimums import mentions_in
from workbench.vendors import VENDORS

# Names of images, modules and CI jobs leave out the dots: cuda118, cuda/114, rocm514.
_RUN_TOGETHER = {
    "cuda": re.compile(r"(?i)(?<![a-z])cuda[-_/]?(1\d|[7-9])(\d)(?![\d.])"),
    "rocm": re.compile(r"(?i)(?<![a-z])rocm[-_/]?([3-9])(\d)\d?(?![\d.])"),
}
_ARCHITECTURE = re.compile(r"(?<![A-Za-z])(?:sm|compute)_(\d\d)(?!\d)")


def named_releases(page: Page, floor: Floor) -> Iterator[tuple[int, str]]:
    """The position of each, with the reason to list it."""
    found: list[tuple[int, tuple[int, ...]]] = []
    if floor.name in VENDORS:
        found += [(one.position, one.numbers) for one in mentions_in(page) if one.vendor == floor.name]
    else:
        pattern = rf"(?i)(?<![a-z]){floor.words}(?:[-_ :=>]|\bv(?:ersion)?)*(\d+(?:\.\d+)?)\b"
        found += [
            (one.start(), tuple(map(int, one[1].split(".")))) for one in re.finditer(pattern, page.text)
        ]
    if floor.name in _RUN_TOGETHER:
        found += [
            (one.start(), (int(one[1]), int(one[2]))) for one in _RUN_TOGETHER[floor.name].finditer(page.text)
        ]
    for position, numbers in found:
        if floor.drops(numbers) and position not in page.ignored and not page.is_history_at(position):
            yield position, f"it names {floor.title} {'.'.join(map(str, numbers[:2]))}"


def named_architectures(page: Page, universe: Universe) -> Iterator[tuple[int, str]]:
    """Those that are older than any which a supported CUDA can compile for."""
    supported = [span.low for span, mask in universe.architectures.items() if mask & universe.supported]
    for found in _ARCHITECTURE.finditer(page.text):
        if int(found[1]) * 10 < min(supported, default=0) and not page.is_history_at(found.start()):
            yield found.start(), f"no supported CUDA compiles for {found[0]}"
