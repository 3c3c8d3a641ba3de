"""Apply `[[expect]]` tables and known faults to one cell. `run`, `gate` and `compare` all judge by this."""

import fnmatch
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from workbench.globs import case_pattern
from workbench.matrix.features import (
    COMPONENTS,
    RUN_FLAGS,
    VARY,
    VERSIONS,
    Facts,
    Truth,
    VersionNumbers,
    agree,
    numbers,
    parse,
)
from workbench.matrix.model import Cell, Toolchain
from workbench.matrix.schema import Expectation
from workbench.results.crashes import UNKNOWN_ENDING, crash_in
from workbench.results.known_fault import KnownFault
from workbench.results.model import CaseResult
from workbench.vendors import VENDORS, host

_Rule = tuple[re.Pattern[str], Expectation]
"""A table whose condition holds, with the pattern of its cases."""


class FaultTable(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """A vendor's known fault, as a suite ships it."""

    cases: tuple[str, ...]
    when: str
    failure: tuple[str, ...]
    """Texts, one of which the cause must contain."""
    reason: str
    report: str | None = None
    seen: str | None = None
    """Where, within `when`, we have seen it, so that its cases must fail."""


@dataclass(frozen=True)
class KnownFaults:
    tables: Sequence[FaultTable]
    can_cover: Callable[[str], bool]
    """Whether the case of this name can be the vendor's fault at all, whatever a table's globs say."""


NO_KNOWN_FAULTS = KnownFaults((), lambda _: False)


class Expectations:
    def __init__(
        self,
        cell_names: Sequence[str],
        facts: Facts,
        tables: Sequence[Expectation],
        faults: KnownFaults = NO_KNOWN_FAULTS,
    ) -> None:
        """`cell_names` are those that a table's `cells` may match: the id, the label and the toolchain's."""
        tables = [table for table in tables if fnmatch.filter(cell_names, table.cells)]

        def where(key: str, value: bool) -> list[_Rule]:
            rules = []
            for table in tables:
                condition = getattr(table, key)
                # An unknown condition is neither true nor false, so it excuses nothing.
                if condition and parse(condition)(facts) is value:
                    globs = (table.cases,) if isinstance(table.cases, str) else table.cases
                    rules.append((case_pattern(globs), table))
            return rules

        self._unsupported = where("unsupported", True) + where("requires", False)
        self._xfail = where("xfail", True)
        self._slower = where("slower", True)
        self._can_be_known_fault = faults.can_cover
        self._faults = [
            (case_pattern(table.cases), table.failure, _as_known_here(table, facts))
            for table in faults.tables
            if parse(table.when)(facts) is True
        ]

    def unsupported(self, name: str) -> CaseResult | None:
        """The result of a case that is declared not to apply here."""
        table = next(_naming(name, self._unsupported), None)
        return CaseResult(name=name, status="unsupported", cause=table.reason) if table else None

    def slower_waiver(self, name: str) -> str | None:
        table = next(_naming(name, self._slower), None)
        return table.reason if table else None

    def may_fail(self, name: str) -> bool:
        """Whether an xfail or a known fault names the case."""
        patterns = [rule[0] for rule in self._xfail] + [fault[0] for fault in self._faults]
        return any(pattern.match(name) for pattern in patterns)

    def judge(self, result: CaseResult) -> CaseResult:
        if declared := self.unsupported(result.name):
            return declared
        if waiver := self.slower_waiver(result.name):
            result = replace(result, slower_waiver=waiver)
        xfails = list(_naming(result.name, self._xfail))
        # A table that names the case decides alone, also when its `failure` does not match.
        if not xfails:
            return self._with_known_fault(result)
        if result.status == "pass":
            cause = f"passed, but is expected to fail ({xfails[0].reason}); narrow or remove that xfail"
            return replace(result, status="xpass", cause=cause)
        if result.status not in ("fail", "error"):
            return result
        if table := _excusing(xfails, result):
            return replace(result, status="xfail", cause=f"{table.reason}: {result.cause}")
        if remedy := _remedy(result):
            result = replace(result, cause=f"{result.cause}\n{remedy}")
        # Its failure was expected, so this is no news of the project; but nothing was checked either.
        if not result.executed and any(
            _describes(table.failure, result.cause or "") for table in xfails if not table.failure
        ):
            return replace(result, status="missing")
        return result

    def _with_known_fault(self, result: CaseResult) -> CaseResult:
        for pattern, symptoms, fault in self._faults:
            if not (pattern.match(result.name) and self._can_be_known_fault(result.name)):
                continue
            if result.status == "pass" and fault.seen:
                cause = (
                    f"passed, but a known fault was seen to fail it here ({fault.reason}); "
                    "please report this, so that the fault's `seen` is narrowed"
                )
                return replace(result, status="xpass", cause=cause)
            if result.status in ("fail", "error") and any(text in (result.cause or "") for text in symptoms):
                return replace(result, status="xfail", known_fault=fault)
        return result


def _excusing(tables: Sequence[Expectation], result: CaseResult) -> Expectation | None:
    cause, inner = result.cause or "", result.inner
    has_several = inner is not None and inner.failed > 1 and not crash_in(cause)
    for table in tables:
        if not (table.failure or result.executed):
            continue
        # Text that one failure printed says nothing of the others beside it.
        if inner and has_several and table.failure and not _gives_count(table.failure, inner.failed):
            continue
        if _describes(table.failure, cause):
            return table
    if inner and has_several and inner.failed_names:
        named = [_named_by(table.failure, inner.failed_names, cause) for table in tables]
        if set().union(*named) == set(inner.failed_names):
            return next(table for table, names in zip(tables, named, strict=True) if names)
    return None


def _gives_count(failure: str, failed: int) -> bool:
    return re.search(rf"\b{failed} failed|failures={failed}\b", failure, re.IGNORECASE) is not None


def _named_by(failure: str | None, names: Sequence[str], cause: str) -> set[str]:
    """Whole names first, since `K.t1` is also a part of `K.t10`."""
    if not failure:
        return set()
    whole = {name for name in names if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", failure)}
    lines = [line.split() for line in cause.splitlines() if failure in line]
    return whole or {name for name in names if failure in name or any(name in words for words in lines)}


def _remedy(result: CaseResult) -> str | None:
    if crash := crash_in(result.cause):
        return f'An xfail excuses a crash only if it names it, as with failure = "{crash}".'
    if not result.executed:
        return "An xfail excuses a test that never started only if its `failure` says why."
    if result.inner and result.inner.failed > 1:
        count = result.inner.failed
        return f"{count} tests failed inside it, so `failure` must name each, or quote their count."
    return None


def _describes(failure: str | None, cause: str) -> bool:
    """What a test printed before it crashed does not name the crash."""
    if not failure:
        return crash_in(cause) is None and not cause.startswith(UNKNOWN_ENDING)
    if crash := crash_in(cause):
        return failure in crash or (crash in failure and failure in cause)
    return failure in cause


def _as_known_here(table: FaultTable, facts: Facts) -> KnownFault:
    seen = table.seen is not None and parse(table.seen)(facts) is True
    return KnownFault(reason=table.reason, report=table.report, seen=seen)


def facts_of(
    toolchain: Toolchain,
    versions: Mapping[str, str],
    features: Collection[str] | None = None,
    are_all_libraries: bool = False,
) -> Facts:
    """`features` are the device's, its kind among them; None if nothing ran.

    A component that `versions` lacks is absent if they `are_all_libraries` that were loaded, else unknown.
    """
    vendor, maker = toolchain.vendor, toolchain.record.maker.lower()
    unknown = ("driver",) if are_all_libraries else COMPONENTS
    known: dict[str, VersionNumbers | None] = {name: None for name in unknown if name not in VENDORS}
    for name, version in versions.items():
        if name in COMPONENTS and name not in VENDORS:
            known[name] = numbers(version)
    known[vendor] = _release(toolchain, versions)
    flags: dict[str, Truth] = dict.fromkeys(RUN_FLAGS)
    if features is not None:
        flags = dict.fromkeys(features, True)
        if "gpu" in features:
            flags[f"gpu-{maker}"] = True
        flags["cpu-amd"] = "cpu" in features and host.has_amd_cpu()
    if not (toolchain.is_ready_made or toolchain.has_clang):
        known.pop("clang", None)
    if "glibc" not in versions:  # Every cell has one.
        known["glibc"] = None
    return Facts(known, {**flags, f"target-{maker}": True}, _settings(toolchain))


def with_row_facts(facts: Facts, cell: Cell) -> Facts:
    """With the cell's own values of `versions` and `vary`."""
    pinned = {VERSIONS + key.removeprefix("pip:"): numbers(version) for key, version in cell.versions}
    varied = {VARY + variable: value for variable, value in cell.vary}
    return Facts({**facts.versions, **pinned}, facts.flags, {**facts.settings, **varied})


def _settings(toolchain: Toolchain) -> dict[str, str | None]:
    """Nothing tells the host compiler or the distribution of a ready-made toolchain."""
    settings: dict[str, str | None] = {"compiler": toolchain.compiler.name}
    if toolchain.is_ready_made:
        return settings | {"host": None, "os": None}
    settings["host"] = "clang" if toolchain.clang else "gcc"
    if toolchain.compiler.is_the_cxx_compiler:
        settings["host"] = toolchain.compiler.name
    return settings | ({"os": toolchain.os} if toolchain.os else {})


def _release(toolchain: Toolchain, reported: Mapping[str, str]) -> VersionNumbers | None:
    """Down to the patch release, when the loaded libraries single one out."""
    release = toolchain.release
    if release is None:
        # CuPy needs no compiler, but reports the runtime library, which is numbered like one.
        witnesses = (toolchain.release_compiler.component, *toolchain.record.release_libraries)
        witness = numbers(next(filter(None, map(reported.get, witnesses)), ""))
        return witness[:2] if witness else numbers(toolchain.version)
    if toolchain.is_patch:
        return numbers(toolchain.version)
    patches = []
    for patch, libraries in release.patches.items():
        shared = libraries.keys() & reported.keys()
        if shared and all(agree(libraries[name], reported[name]) for name in shared):
            patches.append(patch)
    return numbers(patches[0] if len(patches) == 1 else release.version)


def _naming(name: str, rules: Sequence[_Rule]) -> Iterator[Expectation]:
    return (table for pattern, table in rules if pattern.match(name))
