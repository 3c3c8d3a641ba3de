"""`docs sync`: the support table between two marker comments."""

import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from packaging.version import Version
from tabulate import tabulate

from workbench.docs.files import Page, read_pages
from workbench.errors import Unavailable, UsageError
from workbench.matrix.cells import expand
from workbench.matrix.config import Config
from workbench.matrix.model import Cell
from workbench.matrix.support import LIBRARIES
from workbench.vendors import VENDORS
from workbench.vendors.records import Vendor

TITLES: dict[str, str] = {**{name: record.title for name, record in VENDORS.items()}, **LIBRARIES}
_MARKER = re.compile(
    r"(?:^|(?<=\A\ufeff))(?:<!-- ?|\.\. )(/?)workbench:support(?: ?-->)?[ \t]*(\r?\n|\Z)", re.MULTILINE
)
_HEADERS = ("Platform", "Supported", "Run on a GPU", "Run on the CPU", "Compiled only")


def sync_docs(config: Config, path: Path, exclude: Sequence[str] = ()) -> dict[str, bool]:
    """Each page that has a table, and whether it changed."""
    pages, unread = read_pages(path, (*exclude, *config.file.branches.exclude))
    # Everything is worked out first, so that one bad page leaves all of them as they were.
    edits = {page: stale_tables(page, config) for page in pages if _marked(page)}
    if not edits:
        unreadable = "".join(f" {name} was not read: {why}." for name, why in unread.items())
        raise Unavailable(
            f"no support table is marked in {path}. Put the lines <!-- workbench:support --> and "
            f"<!-- /workbench:support --> where it belongs.{unreadable}"
        )
    for page, stale in edits.items():
        text = page.text
        for span, table in reversed(stale):
            text = text[: span.start] + table + text[span.stop :]
        if stale:
            _replace(page.path.resolve(), text.encode(errors="surrogateescape"))
    return {page.name: bool(stale) for page, stale in edits.items()}


def stale_tables(page: Page, config: Config) -> list[tuple[range, str]]:
    """Where a marked table differs from the config, with what belongs there."""
    stale = []
    for span, newline in _marked(page):
        style = "rst" if page.name.endswith(".rst") else "github"
        table = f"\n{_table(config, style)}\n\n".replace("\n", newline)
        # A formatter may pad the columns in its own way.
        if _content(page.text[span.start : span.stop]) != _content(table):
            stale.append((span, table))
    return stale


def _content(table: str) -> list[str]:
    return re.sub(r"[-=]{3,}", " ", table).replace("|", " | ").split()


def _marked(page: Page) -> list[tuple[range, str]]:
    markers = [marker for marker in _MARKER.finditer(page.text) if marker.start() not in page.examples]
    for index, marker in enumerate(markers):
        if bool(marker[1]) != bool(index % 2) or (not marker[1] and marker is markers[-1]):
            raise UsageError(
                f"{page.name}:{page.line_at(marker.start())}: this marker has no partner. "
                "A table lies between `workbench:support` and `/workbench:support`."
            )
    return [
        (range(start.end(), end.start()), start[2])
        for start, end in zip(markers[::2], markers[1::2], strict=True)
    ]


def _table(config: Config, style: str) -> str:
    rows = list(_rows(config))
    if not rows:
        raise UsageError(
            f"{config.path or 'workbench.toml'} has no [support] to make the table from. Add one."
        )
    used = [column for column in zip(_HEADERS, *rows, strict=True) if any(column[1:])]
    headers, *lines = zip(*used, strict=True)
    return tabulate(lines, headers, tablefmt=style, disable_numparse=True)


def _rows(config: Config) -> Iterator[tuple[str, ...]]:
    cells, support = expand(config), config.file.support
    for vendor in VENDORS:
        if promise := getattr(support, vendor):
            tested = (_releases(cells, vendor, device) for device in ("gpu", "cpu", "none"))
            yield TITLES[vendor], _in_words(promise), *tested
    if support.cpu:
        yield "No GPU toolkit", "yes" if support.cpu == "any" else "no", "", "", ""
    for name, promise in (*support.platforms.items(), *support.library_ranges.items()):
        yield TITLES.get(name, name), _in_words(promise), "", "", ""


def _in_words(promise: str) -> str:
    floor = re.fullmatch(r"\s*>=\s*([\d.]+)\s*", promise)
    if floor:
        return f"{floor[1]} or later"
    return {"none": "no", "any": "yes"}.get(promise, f"`{' '.join(promise.split())}`")


def _releases(cells: Sequence[Cell], vendor: Vendor, device: str) -> str:
    releases = (
        cell.toolchain.release for cell in cells if (cell.toolchain.vendor, cell.device) == (vendor, device)
    )
    return ", ".join(sorted({release.version for release in releases if release}, key=Version))


def _replace(path: Path, content: bytes) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".workbench-") as folder:
        draft = Path(folder, path.name)
        draft.write_bytes(content)
        shutil.copymode(path, draft)
        draft.replace(path)
