"""Apply `[[expect]]` tables, ours and the user's, to one cell."""

import fnmatch
import re
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from importlib import resources

from msgspec.structs import replace

from workbench.errors import Unavailable
from workbench.execution.interface import Probe
from workbench.matrix.config import parse_config
from workbench.matrix.features import COMPONENTS, RUN_FLAGS, Facts, Numbers, Truth, numbers, parse
from workbench.matrix.model import BUILT_IN_SUITES, Cell
from workbench.matrix.schema import Expectation
from workbench.results.model import CaseResult

_MAKER = {"cuda": "nvidia", "rocm": "amd", "oneapi": "intel"}
# The component whose first two numbers are the toolkit's release.
_RELEASE_WITNESS = {"cuda": "nvcc", "rocm": "hip", "oneapi": "icpx"}


class Expectations:
    def __init__(self, cell: Cell, facts: Facts, users: Sequence[Expectation]) -> None:
        self.tables = [
            each
            for each in (*users, *_built_in(cell.suite))
            if any(
                fnmatch.fnmatchcase(name, each.cells) for name in (cell.id, cell.label, cell.toolchain.name)
            )
        ]

        # An unknown condition excuses nothing.
        def where(key: str, value: bool) -> list[tuple[re.Pattern[str], Expectation]]:
            conditions = ((each, getattr(each, key)) for each in self.tables)
            return [
                (_pattern(each), each) for each, text in conditions if text and parse(text)(facts) is value
            ]

        self._unsupported = where("unsupported", True) + where("requires", False)
        self._xfail = where("xfail", True)
        self._slower = where("slower", True)

    def unsupported(self, name: str) -> CaseResult | None:
        """The result of a case that is declared not to apply here."""
        table = next(_naming(name, self._unsupported), None)
        return CaseResult(name=name, status="unsupported", cause=table.reason) if table else None

    def judge(self, result: CaseResult) -> CaseResult:
        if declared := self.unsupported(result.name):
            return declared
        if waiver := next(_naming(result.name, self._slower), None):
            result = replace(result, slower_waiver=waiver.reason)
        for table in _naming(result.name, self._xfail):
            if result.status == "pass":
                cause = f"passed, but is expected to fail ({table.reason}); narrow or remove that xfail"
                return replace(result, status="xpass", cause=cause)
            if result.status in ("fail", "error") and (table.failure or "") in (result.cause or ""):
                return replace(result, status="xfail", cause=f"{table.reason}: {result.cause}")
        return result


def facts_of(cell: Cell, promised: Mapping[str, str], probe: Probe | None) -> Facts:
    """Only our runners list all that they loaded. In any other cell, what is not reported is unknown."""
    vendor = cell.toolchain.vendor
    reported = {**promised, **(probe.versions if probe else {})}
    unknown = ("driver",) if probe and cell.suite in BUILT_IN_SUITES else COMPONENTS
    versions: dict[str, Numbers | None] = {key: None for key in unknown if key not in _MAKER}
    versions |= {
        key: numbers(text) for key, text in reported.items() if key in COMPONENTS and key not in _MAKER
    }
    versions[vendor] = _release(cell, reported)
    flags: dict[str, Truth] = dict.fromkeys(RUN_FLAGS)
    if probe:
        on_gpu = {f"gpu-{_MAKER[vendor]}"} if probe.kind == "gpu" else set()
        flags = dict.fromkeys({*probe.features, probe.kind, *on_gpu}, True)
    return Facts(versions, {**flags, f"target-{_MAKER[vendor]}": True})


def _release(cell: Cell, reported: Mapping[str, str]) -> Numbers | None:
    """Down to the patch release, when the loaded libraries single one out."""
    release = cell.toolchain.release
    if release is None:
        witness = numbers(reported.get(_RELEASE_WITNESS[cell.toolchain.vendor]) or reported.get("cudart", ""))
        return witness[:2] if witness else None
    patches = [
        patch
        for patch, libraries in release.patches.items()
        if (shared := libraries.keys() & reported.keys())
        and all(agree(libraries[key], reported[key]) for key in shared)
    ]
    return numbers(patches[0] if len(patches) == 1 else release.version)


def agree(one: str, other: str) -> bool:
    """Whether two versions are the same as far as both go."""
    first, second = numbers(one), numbers(other)
    return bool(first and second and all(a == b for a, b in zip(first, second, strict=False)))


def _naming(name: str, tables: Sequence[tuple[re.Pattern[str], Expectation]]) -> Iterator[Expectation]:
    return (table for pattern, table in tables if pattern.match(name))


def _pattern(table: Expectation) -> re.Pattern[str]:
    return case_pattern((table.cases,) if isinstance(table.cases, str) else table.cases)


def case_pattern(globs: Sequence[str]) -> re.Pattern[str]:
    """`*` crosses slashes. Brackets are plain text, since test names are full of them."""
    return re.compile("|".join(fnmatch.translate(glob.replace("[", "[[]")) for glob in globs) or r"(?!)")


def require_matches(globs: Sequence[str], names: Collection[str], remedy: str) -> None:
    """A mistyped glob must not shrink a selection unnoticed."""
    for glob in globs:
        if not any(map(case_pattern([glob]).match, names)):
            raise Unavailable(f"no case matches {shlex.quote(glob)}. {remedy}")


@cache
def _built_in(suite: str) -> list[Expectation]:
    if suite not in BUILT_IN_SUITES:
        return []
    folder = resources.files("workbench.sparse") / "expectations"
    files = sorted(folder.iterdir(), key=str) if folder.is_dir() else []
    return [
        table
        for file in files
        if (file.name == "cupy.toml") == (suite == "cupy")
        for table in parse_config(file.read_text(encoding="utf-8"), str(file)).expect
    ]
