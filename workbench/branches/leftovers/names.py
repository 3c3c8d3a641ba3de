"""The dropped releases that a text names, and the architectures that went with them."""

import re
from collections.abc import Iterator

from workbench.branches.configurations import Universe
from workbench.branches.floors import Floor
from workbench.docs.files import Page
from workbench.docs.minimums import mentions_in
from workbench.vendors import VENDORS

# Names of images, modules and CI jobs leave out the dots: cuda118, cuda/114, -cu11, rocm514.
_RUN_TOGETHER = {
    "cuda": re.compile(r"(?i)(?:(?<![a-z])cuda[-_/]?|(?<=[-_+/])cu)(1\d|[7-9](?=\d))(\d)?x?(?![\da-z]|\.\d)"),
    "rocm": re.compile(r"(?i)(?<![a-z])rocm[-_/]?([3-9])(\d)\d?(?![\d.])"),
}
_BARE_RELEASE = re.compile(
    r"\b(?:is|since|before|after|until|than|from|in|to) v?(\d{1,4})\.(\d)(?![\d%x]|\.\d\d)"
)
_OTHER_PRODUCTS = re.compile(
    r"(?i)gcc|clang|llvm|cmake|python|torch|ubuntu|capabilit|cudnn|nccl|numpy|kokkos"
)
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
    for one in _RUN_TOGETHER[floor.name].finditer(page.text) if floor.name in _RUN_TOGETHER else ():
        found.append((one.start(), tuple(int(part) for part in one.groups() if part)))
    found += _after_a_preposition(page, floor)
    for position, numbers in found:
        # A small number alone is more often a count, as in a test called cuda_5.
        is_a_release = len(numbers) > 1 or numbers[0] >= floor.numbers[0] - 4
        if (
            is_a_release
            and floor.drops(numbers)
            and position not in page.ignored
            and not page.is_history_at(position)
        ):
            yield position, f"it names {floor.title} {'.'.join(map(str, numbers[:2]))}"


def _after_a_preposition(page: Page, floor: Floor) -> Iterator[tuple[int, tuple[int, ...]]]:
    """As in "cuSPARSE has had this since 11.2", where the toolkit is named earlier in the line."""
    named = re.compile(
        f"(?i){floor.words}|cu(sparse|blas|solver)" if floor.name == "cuda" else f"(?i){floor.words}"
    )
    for found in _BARE_RELEASE.finditer(page.text):
        line = page.text[max(found.start() - 200, 0) : found.start()].rpartition("\n")[2]
        is_recent = int(found[1]) >= floor.numbers[0] - 3
        if is_recent and named.search(line) and not _OTHER_PRODUCTS.search(line):
            yield found.start(1), (int(found[1]), int(found[2]))


def named_architectures(page: Page, universe: Universe) -> Iterator[tuple[int, str]]:
    """Those that are older than any which a supported CUDA can compile for."""
    supported = [span.low for span, mask in universe.architectures.items() if mask & universe.supported]
    for found in _ARCHITECTURE.finditer(page.text):
        if int(found[1]) * 10 < min(supported, default=0) and not page.is_history_at(found.start()):
            yield found.start(), f"no supported CUDA compiles for {found[0]}"
