"""Read the messages of compilers, linkers and build tools, with the lines that belong to each.

Every pattern is matched at the start of a line that has lost its indentation, since pip indents what it
shows. A line that fits none is passed over, so another job's output may come between any two.
"""

import itertools
import re
from collections.abc import Sequence

from workbench.build.cmake_output import read_cmake_message
from workbench.build.messages import PrintedPlace, ToolMessage

_PATH = r'(?P<path>[^\s:"()][^:"()]*)'
_LINE = r"(?P<line>\d{1,9})"
_KIND = (
    r"(?P<kind>(?i:(?:fatal |catastrophic |internal compiler |internal )?error|fatal|warning|deprecation"
    r"|note|remark))(?: (?P<number>#\d+(?:-D)?))? *: *(?P<text>.*)"
)
# GCC, Clang, the assembler and Meson write FILE:LINE:COLUMN, and nvcc's front end writes FILE(LINE).
_LOCATED = (
    re.compile(rf"{_PATH}:{_LINE}(?::\d+)?: {_KIND}"),
    re.compile(rf"{_PATH}\({_LINE}\): {_KIND}"),
    re.compile(rf"{_PATH}:{_LINE}: (?P<kind>\*\*\*) (?P<text>.*)"),
)
_FROM_TOOL = re.compile(
    r"(?:(?P<tool>ptxas|nvlink|nvcc|fatbinary|Command-line) (?:[^;]*; )?|[^\s:]+: |LLVM )?" + _KIND
)
_LINKER = re.compile(
    r"(?:\S*\bld(?:\.\w+)?: )?(?:[^\s:]+\.o\)?:)?"
    rf"(?:{_PATH}:(?:{_LINE}:)?)?(?:\([^\s)]*\):)? ?"
    r"(?P<text>(?:undefined reference to|multiple definition of|relocation (?:R_|truncated)) ?.*)"
)
_LINKER_ITSELF = re.compile(
    r"\S*\bld(?:\.\w+)?: (?P<text>(?:cannot (?:find|open)|unrecognized|unknown) .*"
    r"|.*(?:DSO missing from command line|file format not recognized|undefined reference to symbol.*))"
)
_LLD_REFERENCE = re.compile(rf">>> (?:referenced by|defined at) (?:\S+ \()?{_PATH}(?::{_LINE})?")
_MAKE_ITSELF = re.compile(
    r"g?make(?:\[\d+\])?: (?:\*\*\* )?(?P<text>No rule to make target .*|[^\s:]+: No such file or directory)"
)
_CRASH = re.compile(r"(?:Segmentation fault|Aborted|Illegal instruction)(?: \(core dumped\))?$")

_INCLUDED = re.compile(rf"(?P<first>In file included )?from {_PATH}:{_LINE}(?::\d+)?[:,]$")
_REQUIRED = re.compile(
    rf"{_PATH}:{_LINE}(?::\d+)?:  +(?:recursively )?(?:required (?:from|by|for)|in '?constexpr)"
)
_INLINED = re.compile(rf"inlined from '.*' at {_PATH}:{_LINE}")
_NEW_SCOPE = re.compile(rf"{_PATH}: (?:In|At) ")
_EDG_INSTANTIATION = re.compile(rf" at line {_LINE}(?: of (?P<path>[^\"]+))?$")
_EDG_STEPS = ("detected during", "instantiation of", "implicit generation of", "processing of")
_EDG_DETAILS = (
    "argument types are",
    "operand types are",
    "object type is",
    'function "',
    "function template",
)
_NUMBERED_QUOTE = re.compile(r"(?P<line>\d{1,9}|\+\+\+)? *\|(?P<text>.*)")
_CARET = re.compile(r"[\s~]*\^[\s~]*$")
_NOTE_OF_CALLER = re.compile(r"in (?:instantiation|expansion) of|.* (?:requested|required) here$|called by ")
_NOTE_OF_NO_USE = re.compile(
    r"expanded from|in definition of macro|.*(?:declared|deprecated) here$|declared "
    r"|template argument deduction/substitution failed|\(skipping |while "
)

_FOLDER = re.compile(r"(?:g?make(?:\[\d+\])?|ninja): (?P<verb>Entering|Leaving) directory [`'](?P<path>.*)'$")
_NINJA_FAILED = re.compile(r"FAILED: (?:\[code=\d+\] )?(?P<path>\S+)")
_NINJA_PROGRESS = re.compile(r"\[\d+/\d+\] ")
_EDG_FAILED = re.compile(r'\d+ (?:catastrophic )?errors? detected in the compilation of "(?P<path>.*)"')
_MAKE_FAILED = re.compile(r"g?make(?:\[\d+\])?: \*\*\* \[(?:[^\s\]]+ )?(?P<path>[^\s\]]+)\] Error")
# These only repeat that something failed, or come from a build's harmless questions to git.
NO_CAUSE = re.compile(
    r"ld returned \d+ exit status|(?:linker|amdgcn-link|fatbinary) command failed|too many errors emitted"
    r"|Ptx assembly aborted|[Nn]ot a git repository|subprocess-exited-with-error|metadata-generation-failed"
    r"|[Cc]ommand '.*' (?:failed with exit|returned non-zero)|Failed (?:building|to build) "
    r"|Could not build wheels|failed-wheel-build|No names found, cannot describe|warnings being treated"
    r"|jobserver|-j\d* forced in"
)
_MOST_NOTES = 8
_DEEPEST = 64


def read_messages(lines: Sequence[str]) -> list[ToolMessage]:
    reader = _Reader()
    index = 0
    while index < len(lines):
        line = lines[index].strip()
        if line.startswith("CMake ") and (found := read_cmake_message(lines, index)):
            message, index = found
            reader.messages.append(message)
            continue
        index += 1
        if line:
            reader.read(line, is_underlined=index < len(lines) and bool(_CARET.match(lines[index])))
    # Clang does not repeat how it came to instantiate a template for the further errors in it.
    for earlier, message in itertools.pairwise(reader.messages):
        same_file = earlier.place and message.place and earlier.place.path == message.place.path
        if same_file and message.includers and message.includers == earlier.includers and not message.callers:
            message.callers = earlier.callers
    return reader.messages


class _Reader:
    def __init__(self) -> None:
        self.messages: list[ToolMessage] = []
        self._folders: list[str] = []
        self._latest: ToolMessage | None = None
        self._awaits_quote = False
        # GCC and Clang say how they got to a header before the message, and only for its first one.
        self._callers: list[PrintedPlace] = []
        self._includers: list[PrintedPlace] = []
        self._routes: dict[str, tuple[list[PrintedPlace], list[PrintedPlace]]] = {}
        self._includers_of: dict[str, list[PrintedPlace]] = {}
        # Ninja names what failed before its messages; Make and nvcc do after them.
        self._unit: PrintedPlace | None = None
        self._without_unit: list[ToolMessage] = []

    def read(self, line: str, is_underlined: bool) -> None:
        # Quoted source comes first, because it may look like anything.
        if quote := _NUMBERED_QUOTE.match(line):
            place = self._latest.place if self._latest else None
            if place and str(place.line) == quote["line"]:
                self._quote(quote["text"])
        elif is_underlined and not _first_match(_LOCATED, line):  # The caret may be another job's.
            self._quote(line)
        elif not (self._read_progress(line) or self._read_route(line) or self._read_message(line)):
            self._read_continuation(line)

    def _quote(self, text: str) -> None:
        if self._latest and self._awaits_quote:
            self._latest.quote = text.strip()
        self._awaits_quote = False

    def _read_progress(self, line: str) -> bool:
        if folder := _FOLDER.match(line):
            if folder["verb"] == "Entering":
                self._folders.append(folder["path"])
            elif self._folders:
                self._folders.pop()
        elif failed := _NINJA_FAILED.match(line):
            self._unit = self._place(failed)
        elif _NINJA_PROGRESS.match(line):
            self._unit = None
            self._without_unit.clear()
        elif failed := _EDG_FAILED.match(line) or _MAKE_FAILED.match(line):
            for message in self._without_unit:
                # What ptxas said before the front end failed is about another file.
                if message.place or failed.re is _MAKE_FAILED:
                    message.unit = self._place(failed)
            self._without_unit.clear()
        else:
            return False
        return True

    def _read_route(self, line: str) -> bool:
        if included := _INCLUDED.match(line):
            # Clang repeats the whole phrase and goes inwards; GCC goes outwards.
            position = 0 if included["first"] else len(self._includers)
            self._includers.insert(position, self._place(included))
            # The project's files are at the outer end.
            del self._includers[:-_DEEPEST]
        elif caller := _REQUIRED.match(line) or _INLINED.match(line):
            self._callers.append(self._place(caller))
            del self._callers[:-_DEEPEST]
        elif _NEW_SCOPE.match(line):
            self._callers = []
        else:
            return False
        self._awaits_quote = False
        return True

    def _read_message(self, line: str) -> bool:
        if located := _first_match(_LOCATED, line):
            self._add(located, self._place(located))
        elif linked := _LINKER_ITSELF.match(line) or _MAKE_ITSELF.match(line):
            self._start(ToolMessage(linked["text"].removesuffix("  Stop."), is_error=True))
        elif from_tool := _FROM_TOOL.match(line):
            # A bare "fatal:" is git's, and a bare "ERROR:" or "note:" pip's.
            if from_tool.start("kind") or from_tool["kind"] in ("error", "fatal error", "warning"):
                self._add(from_tool, None)
        elif linked := _LINKER.match(line):
            self._start(ToolMessage(linked["text"], True, self._place(linked) if linked["path"] else None))
        elif _CRASH.match(line):
            self._start(ToolMessage(f"a program crashed: {line}", is_error=True), wants_unit=True)
        else:
            return False
        return True

    def _add(self, match: re.Match[str], place: PrintedPlace | None) -> None:
        kind, text = match["kind"].lower(), match["text"].removesuffix("  Stop.")
        callers, includers = self._take_route(place)
        if kind == "note" and not text.startswith("'#pragma message"):
            self._note(text, place)
            return
        # A pragma's message is how headers announce a deprecation; the others are only chatter.
        is_chatter = kind == "remark" or (kind == "note" and "deprecat" not in text.lower())
        if is_chatter or not text or NO_CAUSE.search(text):
            self._latest = None
            return
        if kind == "deprecation":
            text = f"deprecated: {text}"
        if number := match.groupdict().get("number"):
            text = f"{text} [{number}]"
        tool = match.groupdict().get("tool")
        if tool:
            text = f"{tool}: {text}"
        message = ToolMessage(text, kind not in ("warning", "deprecation", "note"), place, callers, includers)
        message.is_from_configuration = match["kind"] == "ERROR" and place is not None
        gave_up = kind.startswith(("fatal", "catastrophic")) or text.startswith("#error")
        message.is_fatal = gave_up and tool in (None, "nvcc")
        # A driver's complaint is about its options, whichever file it was given.
        self._start(message, wants_unit=place is not None or tool == "ptxas")

    def _take_route(self, place: PrintedPlace | None) -> tuple[list[PrintedPlace], list[PrintedPlace]]:
        if place is None:
            return [], []
        callers, includers = self._routes.get(place.path, ([], []))
        if self._callers or self._includers:
            callers, includers = self._callers, self._whole_chain() or includers
            self._routes[place.path] = callers, includers
            self._callers, self._includers = [], []
        return list(callers), includers

    def _whole_chain(self) -> list[PrintedPlace]:
        """GCC stops at a header whose own includers it has listed before."""
        chain = self._includers
        if chain:
            chain = (chain + self._includers_of.get(chain[-1].path, []))[-_DEEPEST:]
        for depth, header in enumerate(chain[:-1], 1):
            self._includers_of[header.path] = chain[depth:]
        return chain

    def _start(self, message: ToolMessage, wants_unit: bool = False) -> None:
        self.messages.append(message)
        self._latest, self._awaits_quote = message, True
        if wants_unit and message.is_error:
            message.unit = self._unit
            self._without_unit.append(message)

    def _note(self, text: str, place: PrintedPlace | None) -> None:
        self._awaits_quote = False
        if self._latest is None:
            return
        if place and _NOTE_OF_CALLER.match(text):
            self._latest.callers.append(place)
        elif not _NOTE_OF_NO_USE.match(text.strip()) and len(self._latest.notes) < _MOST_NOTES:
            self._latest.notes.append(text.strip())

    def _read_continuation(self, line: str) -> None:
        latest = self._latest
        if latest is None:
            return
        if reference := _LLD_REFERENCE.match(line):
            latest.callers.append(self._place(reference))
        elif line.startswith(">>> did you mean"):
            self._note(line.removeprefix(">>> "), None)
        elif line.startswith(_EDG_DETAILS) and len(latest.notes) < _MOST_NOTES:
            latest.notes.append(line)
        elif latest.place and line.startswith(_EDG_STEPS) and (step := _EDG_INSTANTIATION.search(line)):
            # The file is left out when it is the message's own.
            latest.callers.append(self._place_at(step["path"] or latest.place.path, step["line"]))

    def _place(self, match: re.Match[str]) -> PrintedPlace:
        return self._place_at(match["path"], match.groupdict().get("line"))

    def _place_at(self, path: str, line: str | None) -> PrintedPlace:
        return PrintedPlace(path, int(line) if line else None, self._folders[-1] if self._folders else None)


def _first_match(patterns: Sequence[re.Pattern[str]], line: str) -> re.Match[str] | None:
    for pattern in patterns:
        if match := pattern.match(line):
            return match
    return None
