"""Put new minimums into `workbench.toml`, keeping its comments and layout."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import tomlkit
from packaging.specifiers import Specifier, SpecifierSet

from workbench.branches.configurations import triple
from workbench.branches.floors import Floor
from workbench.errors import UsageError, WorkbenchError
from workbench.matrix.cells import expand
from workbench.matrix.config import Config, parse_config
from workbench.matrix.support import LIBRARIES
from workbench.vendors import VENDORS

_BOM = "\ufeff"
_REQUEST = re.compile(r"\s*([A-Za-z]\w*)\s*>=\s*(\d{1,9}(?:\.\d{1,9}){0,2})\s*")


def parse_floors(requests: Sequence[str]) -> list[Floor]:
    floors: dict[str, Floor] = {}
    for request in requests:
        found = _REQUEST.fullmatch(request)
        if not found:
            raise UsageError(f"{request!r} is not a minimum. Write it like 'cuda>=12.0', with the quotes.")
        name = found[1].lower() if found[1].lower() in (*VENDORS, *LIBRARIES) else found[1]
        if name in floors:
            raise UsageError(f"{name} is given twice; give one minimum for it.")
        floors[name] = Floor(name, found[2] if "." in found[2] else f"{found[2]}.0")
    return list(floors.values())


def with_floors(config: Config, text: str, floors: Sequence[Floor]) -> tuple[Config, str]:
    """The config with these minimums in `[support]`, and no older release in its matrix; and its text."""
    mark = _BOM if text.startswith(_BOM) else ""
    document = tomlkit.parse(text.removeprefix(mark))
    support = document.setdefault("support", tomlkit.table())
    for floor in floors:
        is_declared = floor.name in config.file.branches.libraries
        table = support.setdefault("libraries", tomlkit.inline_table()) if is_declared else support
        old = table.get(floor.name)
        new = _raised_range(old, floor)
        if new != old:
            table[floor.name] = new
    # A name that [support] does not have is refused before the matrix is touched.
    _parsed(config, document)
    for floor in floors:
        if floor.name in VENDORS:
            _raise_matrix(config, document, floor)
    new_text = document.as_string()
    if "\r\n" in text:
        new_text = re.sub(r"\r?\n", "\r\n", new_text)
    return _parsed(config, document), mark + new_text


def _parsed(config: Config, document: tomlkit.TOMLDocument) -> Config:
    return replace(config, file=parse_config(document.as_string(), f"{config.path}, with the new minimum"))


def _raised_range(old: object, floor: Floor) -> str:
    """Upper bounds and excluded releases stay."""
    if old is None or old == "any":
        return f">={floor.version}"
    line = f'[support] has {floor.name} = "{old}"'
    if old == "none" or not isinstance(old, str):
        raise UsageError(f"{line}, so there is no minimum to raise. Edit that line yourself.")
    new, kept = triple(floor.version), []
    for clause in (Specifier(part) for part in old.split(",") if part.strip()):
        version = triple(clause.version)
        if clause.operator in (">=", ">", "~=", "==") and (version, clause.operator == ">") > (new, False):
            raise UsageError(
                f"{line}, which starts above {floor.version}. `raise` never lowers a minimum; to support"
                " older releases again, edit that line yourself."
            )
        if clause.operator == ">=" and version == new:
            return old
        is_moot = clause.operator == "!=" and version[:2] < new[:2]
        if clause.operator not in (">=", ">") and not is_moot:
            kept.append(str(clause))
    raised = (", " if ", " in old else ",").join((f">={floor.version}", *kept))
    if not all(SpecifierSet(clause).contains(floor.version) for clause in kept):
        raise UsageError(f"{line}, which leaves out {floor.version}. Widen that range first.")
    return raised


def _raise_matrix(config: Config, document: tomlkit.TOMLDocument, floor: Floor) -> None:
    """A row that tested a dropped release tests the new minimum instead, if it can."""
    rows = document.get("matrix", [])
    # The last row comes first, so that the removal of one moves none that is still to come.
    for index in reversed(range(len(rows))):
        releases = rows[index].get(floor.name, [])
        dropped = [place for place, release in enumerate(releases) if _is_below(release, floor)]
        if not dropped:
            continue
        for place in reversed(dropped[1:]):
            del releases[place]
        is_tested = any(
            triple(release)[:2] == floor.numbers for release in releases if not _is_below(release, floor)
        )
        # A row's own image holds the old release, whatever the row calls it.
        if not is_tested and not {"image", "activate"} & rows[index].keys():
            releases[dropped[0]] = floor.version
            if _row_expands(config, document, index):
                continue
        del releases[dropped[0]]
        if not releases:
            _remove_release_list(document, rows, index, floor.name)


def _remove_release_list(document: tomlkit.TOMLDocument, rows: Any, index: int, name: str) -> None:
    del rows[index][name]
    if not any(vendor in rows[index] for vendor in VENDORS):
        del rows[index]
    if not rows:
        del document["matrix"]


def _is_below(release: str, floor: Floor) -> bool:
    """`12.4` stands for its newest patch, and a name like `latest` for no release in particular."""
    if not re.fullmatch(r"\d+(\.\d+)+", release):
        return False
    written = release.count(".") + 1
    return triple(release)[:written] < triple(floor.version)[:written]


def _row_expands(config: Config, document: tomlkit.TOMLDocument, index: int) -> bool:
    """Whether the row has cells that can be built, and that no other row has."""
    try:
        cells = expand(_parsed(config, document))
    except WorkbenchError:
        return False
    return any(cell.row == index for cell in cells)
