"""Read the JUnit XML that pytest, CTest, GoogleTest and Catch2 write."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

from workbench.errors import Unavailable
from workbench.results.model import FAILURES, CaseStatus

MAX_BYTES = 256 << 20
MAX_DEPTH = 64
_WORST_FIRST: tuple[CaseStatus, ...] = ("fail", "xpass", "error", "missing", "xfail", "pass", "unsupported")
# CTest also writes <skipped> for a test that it could not start. Only these two are the test's own wish.
_CTEST_SKIPS = ("SKIP_RETURN_CODE", "SKIP_REGULAR_EXPRESSION")
_CTEST_CRASHES = (
    "Timeout",
    "SEGFAULT",
    "ILLEGAL",
    "INTERRUPT",
    "NUMERICAL",
    "Subprocess",
    "Child",
    "Bus error",
)
# A line of CTest's closing list: "  3 - segv (SEGFAULT)".
_CTEST_ENDING = re.compile(r"^\s+\d+ - (.+) \(([^()]+)\)", re.MULTILINE)
_PYTEST_BEFORE_THE_TEST = ("collection failure", "failed on setup", "internal error")


@dataclass(frozen=True)
class ReportedTest:
    name: str
    status: CaseStatus
    cause: str = ""
    output: str = ""
    executed: bool = True
    """False unless the report shows that the test's own code ran."""
    passes: int = 0
    """How many of the reports of this name say that it passed."""


def read_junit(paths: Iterable[Path], printed: str = "") -> list[ReportedTest]:
    """`printed` is the test program's output, in which older CTest releases say how each test failed."""
    ctest_endings = dict(_CTEST_ENDING.findall(printed))
    return keep_worse(test for path in paths for test in _read_file(path, ctest_endings))


def keep_worse(tests: Iterable[ReportedTest]) -> list[ReportedTest]:
    """A name that occurs twice (a retry, a teardown, two programs) keeps its worse outcome."""
    found: dict[str, ReportedTest] = {}
    for test in tests:
        known = found.get(test.name)
        if known is not None:
            worse = min(known, test, key=lambda one: _WORST_FIRST.index(one.status))
            test = replace(worse, passes=known.passes + test.passes)
        found[test.name] = test
    return list(found.values())


class _ShallowTreeBuilder(TreeBuilder):
    """Drops namespaces, and refuses nesting that would overflow the stack."""

    depth = 0

    def start(self, tag: str, attrs: dict[str, str], /) -> Element:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise ParseError(f"it nests over {MAX_DEPTH} deep")
        return super().start(tag.rpartition("}")[2], attrs)

    def end(self, tag: str, /) -> Element:
        self.depth -= 1
        return super().end(tag.rpartition("}")[2])


def _read_file(path: Path, ctest_endings: Mapping[str, str]) -> list[ReportedTest]:
    """No tests for XML of another kind, such as a coverage report."""
    if path.stat().st_size > MAX_BYTES:
        raise Unavailable(f"{path.name} is over {MAX_BYTES >> 20} MiB. Keep the tests' output out of it.")
    parser = XMLParser(target=_ShallowTreeBuilder())
    try:
        parser.feed(path.read_bytes())
        root: Element = parser.close()
    except (ParseError, LookupError, ValueError) as error:
        raise Unavailable(f"{path.name} is not readable XML ({error}). Was its writer cut off?") from error
    if root.tag not in ("testsuites", "testsuite"):
        return []
    tests = list(_tests_in(root, ctest_endings))
    is_named = any(test.status in FAILURES for test in tests) or any(map(_may_fail, root.iter("testcase")))
    if _counts_failures(root) and not is_named:
        raise Unavailable(f"{path.name} counts failures and names none. Check the program that wrote it.")
    if _has_unnamed_catch2_failure(root):
        raise Unavailable(f"{path.name} counts more failures than it names. Did a [!shouldfail] test pass?")
    return tests


def _has_unnamed_catch2_failure(root: Element) -> bool:
    for suite in root.iterfind("testsuite[@hostname='tbd']"):
        named = sum(child.tag in ("failure", "error") for child in suite.iter())
        counts = (suite.get(key, "0") for key in ("failures", "errors"))
        if sum(int(count) for count in counts if count.isdecimal()) > named:
            return True
    return False


def _may_fail(case: Element) -> bool:
    """Catch2 writes this for [!shouldfail] too."""
    return any("!mayfail" in _message(skip) for skip in case.findall("skipped"))


def _counts_failures(root: Element) -> bool:
    for suite in (root, *root.iter("testsuite")):
        if suite.get("failures", "0").strip("0 ") or suite.get("errors", "0").strip("0 "):
            return True
    return False


def _tests_in(suite: Element, ctest_endings: Mapping[str, str]) -> Iterator[ReportedTest]:
    for child in suite:
        if child.tag == "testcase":
            yield _test(child, suite, ctest_endings)
        elif child.tag in ("failure", "error"):
            yield ReportedTest(_set_up_name(suite), "error", _message(child), executed=False)
        else:
            yield from _tests_in(child, ctest_endings)


def _test(case: Element, suite: Element, ctest_endings: Mapping[str, str]) -> ReportedTest:
    group, own_name = case.get("classname", ""), case.get("name", "")
    name = "/".join(part for part in dict.fromkeys((group, own_name)) if part)
    status, cause = _judge(case, ctest_endings.get(own_name, ""))
    if not name and status == "pass":
        # What pytest writes for the test that it was in when it was interrupted.
        cause = "the test program stopped in a test that it did not name"
        return ReportedTest(f"{suite.get('name', 'suite')}/(interrupted)", "missing", cause, executed=False)
    output = ""
    if status not in ("pass", "unsupported"):
        details = ("failure", "error", "system-out", "system-err")
        texts = [child.text or "" for child in case if child.tag in details]
        output = "\n".join(text for text in texts if text.strip())
    executed = bool(name) and _was_executed(case, status, cause)
    return ReportedTest(name or _set_up_name(suite), status, cause, output, executed, int(status == "pass"))


def _was_executed(case: Element, status: CaseStatus, cause: str) -> bool:
    if status == "unsupported" or case.get("status") == "notrun":
        return False
    if status == "xfail":
        # pytest writes the same for a test that failed and for one that called `pytest.xfail()` at its start.
        return _may_fail(case)
    return not cause.startswith(_PYTEST_BEFORE_THE_TEST)


def _judge(case: Element, ctest_ending: str) -> tuple[CaseStatus, str]:
    state, skip = case.get("status", ""), case.find("skipped")
    problems = [child for child in case if child.tag in ("failure", "error")]
    if problems and _may_fail(case):
        return "xfail", f"it may fail: {_message(problems[0])}"
    if failures := case.findall("failure"):
        cause = "\n".join(map(_message, failures))
        if cause.startswith("[XPASS(strict)]"):
            return "xpass", cause
        if state == "fail":
            return _judge_ctest_failure(case, cause or ctest_ending)
        return "fail", cause
    if errors := case.findall("error"):
        return "error", "\n".join(map(_message, errors))
    if skip is not None:
        return _judge_skip(case, skip)
    if state in ("disabled", "notrun") or case.get("result") in ("skipped", "suppressed"):
        return "unsupported", "disabled in its suite"
    if state.startswith(("fail", "error")):
        return "fail", f"its status is {state}"
    return "pass", ""


def _judge_ctest_failure(case: Element, ending: str) -> tuple[CaseStatus, str]:
    # CTest's message is a word at most; what went wrong is in the test's output.
    last_lines = (case.findtext("system-out") or "").strip().splitlines()[-10:]
    cause = "\n".join(
        [ending or "It failed, crashed or timed out; the report does not say which.", *last_lines]
    )
    return "error" if ending.startswith(_CTEST_CRASHES) else "fail", cause


def _judge_skip(case: Element, skip: Element) -> tuple[CaseStatus, str]:
    cause = _message(skip)
    if skip.get("type") == "pytest.xfail":
        if "[NOTRUN]" in cause:
            return "unsupported", f"not run: {cause.replace('[NOTRUN]', '').strip()}"
        return "xfail", cause
    by_ctest = case.get("status") == "notrun" and "result" not in case.attrib
    if by_ctest and not cause.startswith(_CTEST_SKIPS):
        return "error", f"CTest did not run it: {cause}"
    return "unsupported", f"skipped: {cause}" if cause else "skipped"


def _message(element: Element) -> str:
    return (element.get("message") or element.text or "").strip()


def _set_up_name(suite: Element) -> str:
    return f"{suite.get('name', 'suite')}/(set-up)"
