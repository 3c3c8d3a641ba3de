"""The directives of a C-family file. Text is the file's bytes as Latin-1, so that every byte survives."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

BOM = "\xef\xbb\xbf"
MAX_NESTING = 200
NEWLINE = re.compile(r"\r\n?|\n")
IDENTIFIER = re.compile(r"(?<![\w$])[A-Za-z_$][\w$]*", re.ASCII)
SPLICE = r"\\[ \t]*(?:\r\n?|\n)"
COMMENT = rf"//(?:[^\\\r\n]++|{SPLICE}|\\)*+|/\*(?:[^*]++|\*(?!/))*+(?:\*/)?"
_RAW = r'"(?<=R")(?P<fence>[^ ()\\\r\n"]{0,16})\(.*?\)(?P=fence)"'
_STRING = rf'"(?:[^"\\\r\n]++|{SPLICE}|\\.)*+"?'
# A quote between digits separates them; an unclosed one runs to the end of its line, as in GCC.
_CHARACTER = rf"'(?:(?<=[0-9a-fA-F]')(?=[0-9a-fA-F]{{2}}|[0-9](?!'))|(?:[^'\\\r\n]++|{SPLICE}|\\.)*+'?)"
LITERAL = f"{_RAW}|{_STRING}|{_CHARACTER}"
_LANDMARK = re.compile(rf"(?=[/\"'#])(?:{COMMENT}|{LITERAL}|#)", re.DOTALL)
_REST_OF_LINE = re.compile(rf"(?:[^/\"'\\\r\n]++|{SPLICE}|{COMMENT}|{LITERAL}|[/\\])*+", re.DOTALL)
_COMMENT_OR_LITERAL = re.compile(rf"(?P<comment>{COMMENT})|{LITERAL}", re.DOTALL)
_KEYWORD = re.compile(r"#\s*(\w*)\s*(.*)", re.DOTALL)
_TOKEN = re.compile(
    rf"(?:u8|[uULR]|u8R|[uUL]R)?(?:{_RAW}|{_STRING})|[A-Za-z_$][\w$]*(?!['\w$])|\.?\d(?:[eEpP][+-]|'?[\w.])*"
    rf"|\w*{_CHARACTER}|\.\.\.|<<=|>>=|<=>|->\*?|::|##|&&|\|\||<<|>>|\+\+|--|[-+*/%&|^<>=!]=|\S",
    re.DOTALL | re.ASCII,
)
_PASTED_ONTO = re.compile(r"\b(\w+_)[ \t]*##")
_GUARD_NAME = re.compile(r"^(?!.*HA(VE|S)_).*_(H|HH|HPP|CUH|INCLUDED)_*$")
OPENING = ("if", "ifdef", "ifndef")
CONTINUING = ("elif", "elifdef", "elifndef", "else")


class Unbalanced(Exception):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(problem)
        self.line = line


class Definition(NamedTuple):
    parameters: tuple[str, ...] | None
    body: tuple[str, ...]


@dataclass(eq=False)
class Directive:
    keyword: str
    argument: str
    """Without comments and line splices."""
    line: int
    last_line: int
    start: int
    """Where its line begins, unless a comment precedes it there."""
    hash: int
    """Where its `#` is. Directives are ordered by this."""
    stop: int
    """Where its line end begins."""
    end: int
    """Where the next line begins."""
    within: "Directive | None" = None
    """What opens the arm that holds it; for a part of a conditional, the arm that holds the conditional."""
    chain: "list[Directive]" = field(default_factory=list)
    """All parts of its conditional, from `#if` to `#endif`."""

    @cached_property
    def name(self) -> str:
        """The macro of a `#define`, `#undef` or `#ifdef`."""
        found = IDENTIFIER.match(self.argument)
        return found[0] if found else ""

    @cached_property
    def condition(self) -> str:
        """Empty for `#else` and `#endif`."""
        if self.keyword in ("if", "elif"):
            # An `#if` with nothing after it still needs a condition, and this one cannot be parsed.
            return self.argument or "?"
        if self.keyword in ("ifdef", "elifdef"):
            return f"defined({self.name})"
        if self.keyword in ("ifndef", "elifndef"):
            return f"!defined({self.name})"
        return ""

    @property
    def is_include(self) -> bool:
        return self.keyword in ("include", "include_next", "import")

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(IDENTIFIER.findall(self.argument))

    @cached_property
    def definition(self) -> Definition:
        return parse_definition(self.argument[len(self.name) :])

    def enclosing(self) -> "list[Directive]":
        """The arms that hold it, innermost first."""
        arms, arm = [], self.within
        while arm:
            arms.append(arm)
            arm = arm.within
        return arms


class ParsedSource:
    def __init__(self, text: str, is_option: Callable[[str], bool] = lambda _: False) -> None:
        """A macro that the build may define is no include guard, however it looks."""
        self.text = text
        self.directives = _directives(text)
        self.chains = _link(self.directives)
        self.macros: dict[str, list[Directive]] = {}
        for directive in self.directives:
            if directive.keyword in ("define", "undef", "cmakedefine", "cmakedefine01"):
                self.macros.setdefault(directive.name, []).append(directive)
        self.includes = [directive for directive in self.directives if directive.is_include]
        self.restored = {
            directive.argument.partition('"')[2].partition('"')[0]
            for directive in self.directives
            if directive.keyword == "pragma" and directive.argument.startswith("pop_macro")
        }
        """Macros whose history `#define` and `#undef` do not tell."""
        self.include_guards: set[Directive] = set()
        """Also those of the headers that were pasted together to make this one."""
        pragmas = [directive.argument for directive in self.directives if directive.keyword == "pragma"]
        self.once = "once" in pragmas
        """Including it a second time has no effect."""
        self._find_include_guards(is_option)

    def _find_include_guards(self, is_option: Callable[[str], bool]) -> None:
        directives = [directive for directive in self.directives if directive.keyword != "pragma"]
        for test, define in pairwise(directives):
            has_one_arm = len(test.chain) == 2
            if has_one_arm and define.keyword == "define" and _tests_absence(test, define.name):
                spans_the_file = test.chain == [directives[0], directives[-1]]
                has_a_guards_shape = spans_the_file and not define.definition.body
                if _GUARD_NAME.search(define.name) or (has_a_guards_shape and not is_option(define.name)):
                    self.include_guards.add(test)
                    self.once |= spans_the_file


def _tests_absence(test: Directive, macro: str) -> bool:
    return re.sub(r"[\s()]", "", test.condition) == f"!defined{macro}"


def depth_change(token: object) -> int:
    """What a token adds to the depth of parentheses."""
    if token == "(":
        return 1
    return -1 if token == ")" else 0


def tokenize(text: str) -> list[str]:
    return [match[0] for match in _TOKEN.finditer(text)]


def without_comments(text: str) -> str:
    """Comments and line splices become spaces, so positions stay."""
    blanked = _COMMENT_OR_LITERAL.sub(
        lambda match: " " * len(match[0]) if match["comment"] else match[0], text
    )
    return re.sub(SPLICE, lambda match: " " * len(match[0]), blanked)


def may_use(text: str, macro: str) -> bool:
    """By its name, by a start that `##` extends, or by an end to which another macro may paste a prefix."""
    if "##" in text and macro.startswith(tuple(_PASTED_ONTO.findall(text))):
        return True
    stem = macro.partition("_")[2] if macro.count("_") > 1 else macro
    return stem in text and not {macro, stem}.isdisjoint(IDENTIFIER.findall(without_comments(text)))


def parse_definition(text: str) -> Definition:
    """`text` is what follows a macro's name."""
    if not text.startswith("("):
        return Definition(None, tuple(tokenize(text)))
    parameters, _, body = text[1:].partition(")")
    return Definition(tuple(re.findall(r"[\w$]*\s*\.\.\.|[\w$]+", parameters)), tuple(tokenize(body)))


def split_lines(text: str) -> list[str]:
    """With their ends. Unlike `str.splitlines`, form feeds and Latin-1's NEL end no line."""
    return re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text)


def count_lines(text: str, start: int, end: int) -> int:
    return text.count("\n", start, end) + text.count("\r", start, end) - text.count("\r\n", start, end)


def _directives(text: str) -> list[Directive]:
    """Jumps from one comment, literal or `#` to the next. A `#` counts if no code precedes it."""
    directives = []
    position = counted = 0
    line = 1
    blank_until = len(BOM) if text.startswith(BOM) else 0
    while landmark := _LANDMARK.search(text, position):
        at, previous, position = landmark.start(), position, landmark.end()
        if text[at] in "\"'":
            continue
        newline = max(text.rfind("\n", previous, at), text.rfind("\r", previous, at))
        spliced = newline >= 0 and text[max(previous, newline - 2) : newline].rstrip("\r").endswith("\\")
        start = newline + 1 if newline >= 0 and not spliced else blank_until
        if start < previous or text[start:at].strip(" \t\f\v"):
            continue
        if text[at] == "/":
            blank_until = position
            continue
        rest = _REST_OF_LINE.match(text, at)
        stop = rest.end() if rest else at
        ending = NEWLINE.match(text, stop)
        position = blank_until = ending.end() if ending else stop
        line += count_lines(text, counted, at)
        counted = at
        words = text[at:stop]
        if "/" in words or "\\" in words:
            words = without_comments(re.sub(SPLICE, "", words))
        keyword, argument = _KEYWORD.findall(words)[0]
        last_line = line + count_lines(text, at, stop)
        directives.append(Directive(keyword, argument.strip(), line, last_line, start, at, stop, position))
    return directives


def _link(directives: list[Directive]) -> list[list[Directive]]:
    """Gives the conditionals, and sets each directive's `chain` and `within`."""
    chains: list[list[Directive]] = []
    open_chains: list[list[Directive]] = []
    for directive in directives:
        if directive.keyword in (*CONTINUING, "endif"):
            if not open_chains or (open_chains[-1][-1].keyword == "else" and directive.keyword != "endif"):
                raise Unbalanced(directive.line, f"this #{directive.keyword} has no #if")
            directive.chain = open_chains.pop() if directive.keyword == "endif" else open_chains[-1]
            directive.within = directive.chain[0].within
            directive.chain.append(directive)
            continue
        directive.within = open_chains[-1][-1] if open_chains else None
        if directive.keyword in OPENING:
            directive.chain.append(directive)
            chains.append(directive.chain)
            open_chains.append(directive.chain)
            if len(open_chains) > MAX_NESTING:
                raise Unbalanced(directive.line, f"conditionals nest more than {MAX_NESTING} deep")
    if open_chains:
        raise Unbalanced(open_chains[-1][0].line, "this #if has no #endif")
    return chains
