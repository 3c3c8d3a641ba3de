"""Recognise the code that refuses an old release, or warns of it.

No supported configuration takes such a branch, but that is its purpose: it keeps the old releases out.
`prune` leaves it, and asks a person to raise its number.
"""

import re

from workbench.branches.scripts.outline import Conditional, OutlineItem, Statement, heads_of, statements_in

RAISE_IT = "raise it to the new minimum"
ADVICE = f"it enforces the minimum version; {RAISE_IT}"

_STRING = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'""", re.DOTALL)
_SAYS_TOO_OLD = re.compile(
    r"(?i)too old|outdated|\bupgrade|at least|\bminimum|\b(or|and) (later|newer|higher|above|greater)"
    r"|\b(requires?|required|needs?|(un|not )supported)\b.*\d|\d.*\b(required|needed|(un|not )supported)\b"
)
_C_DIRECTIVE = re.compile(
    r"#\s*(error|warning|pragma\s+(message|(GCC|clang)\s+(error|warning)))\b"
    r"""|_Pragma\s*\(\s*"(message|GCC (error|warning))"""
)
_C_STOPS = re.compile(
    r"\b(throw\b|(abort|exit|_Exit|quick_exit|terminate|__trap|__builtin_trap)\s*\()"
    r"|\b\w*((?i:assert)|CHECK|ENFORCE)\w*\s*\(\s*(false\b|0\s*[,)&]|!\s*\")"
    r"|\b\w*(ERROR|FATAL|ABORT|THROW|PANIC|FAIL)\s*\("
)
# Macros often end in `static_assert(true, "")`, only so that they take a semicolon.
C_ASSERTION = re.compile(r"""\b\w*(?i:static_assert)\w*\s*\((?!\s*true\s*[,)])(?:"[^"\n]*"|[^;#])*+;?""")
_PYTHON_STOPS = re.compile(
    r"(.*[:;]\s*)?(raise\b|assert\b|(return\s+)?(\w+\.)*_?"
    r"(exit|quit|abort|die|fail|fatal|error|critical|warn|warning|warning_once)\s*\()",
    re.DOTALL,
)
_CMAKE_STOPS = re.compile(
    r"""(?i:message)\s*\(\s*"?(FATAL_ERROR|SEND_ERROR|WARNING|AUTHOR_WARNING|DEPRECATION|\$\{\w+\}\s+")"""
    r"|(?i:\w*(error|fatal|fail|abort)|cmake_language\s*\(\s*EXIT\b.*\)$)\s*(\(|$)"
)
_SKIPS_A_TEST = re.compile(r"(?i)@?(\w+\.)*(skip|xfail)\w*\s*\(")
_DEFINES_CODE = re.compile(r"(async\s+|cp?)?def\b|class\b")
_ASSIGNS = re.compile(r"(?:\w+\.)*(\w+)\s*(?::[^=]+)?=(?!=)|(?i:set|unset)\s*\(\s*(\w+)")
# An arm with more statements than this does real work, and a `throw` in it is a part of that work.
_MAX_STATEMENTS = 3


def c_arm_refuses(body: str) -> bool:
    """`body` is the text of an arm, without comments."""
    if _C_DIRECTIVE.search(body):
        return True
    code = _STRING.sub('""', body)
    for assertion in C_ASSERTION.findall(body):
        tests_a_version = re.search("VER(SION|_M)", assertion.partition('"')[0])
        if tests_a_version or _C_STOPS.match(assertion) or _says_too_old(assertion):
            return True
    if code.strip() and not C_ASSERTION.sub("", code).strip():
        return True
    does_work = code.count(";") > _MAX_STATEMENTS or re.search(r"\bcase\b", code)
    return not does_work and bool(_C_STOPS.search(code) or _says_too_old(body))


def script_arm_refuses(body: list[OutlineItem]) -> bool:
    """A function that the arm defines counts only if it is a stub, which does nothing but refuse."""
    for statement in heads_of(body):
        code = statement.code
        does_work = _DEFINES_CODE.match(code) and len(statements_in(statement.body)) > 2
        if does_work or _SKIPS_A_TEST.match(code):
            continue
        stops = _PYTHON_STOPS.match(_STRING.sub('""', code)) or _CMAKE_STOPS.match(code)
        if stops or _says_too_old(code) or script_arm_refuses(statement.body):
            return True
    return False


def sets_what_is_checked(body: list[OutlineItem], script: list[OutlineItem]) -> bool:
    """Whether an arm sets a variable, like `too_old`, on which the script refuses to go on elsewhere."""
    assignments = (_ASSIGNS.match(statement.code) for statement in statements_in(body))
    variables = {found[1] or found[2] for found in assignments if found}
    return bool(variables) and not variables.isdisjoint(_checked_words(script))


def returns_before_a_refusal(conditional: Conditional, siblings: list[OutlineItem]) -> bool:
    """As in `if new_enough: return`, which the old releases pass by on their way to a `raise`."""
    ends = [head.body[-1] for head in conditional.heads if head.body]
    if not any(isinstance(end, Statement) and re.match(r"(?i)return\b", end.code) for end in ends):
        return False
    following = siblings[siblings.index(conditional) + 1 :]
    is_only_a_refusal = len(following) <= _MAX_STATEMENTS and all(
        isinstance(item, Statement) for item in following
    )
    return is_only_a_refusal and script_arm_refuses(following)


def _checked_words(items: list[OutlineItem]) -> set[str]:
    words: set[str] = set()
    for item in items:
        statements = heads_of([item])
        if isinstance(item, Conditional) and any(script_arm_refuses(head.body) for head in statements):
            words.update(*(re.findall(r"\w+", head.condition) for head in statements))
        for statement in statements:
            if re.match(r"assert\b|if\b", statement.code) and _PYTHON_STOPS.match(statement.code):
                words.update(re.findall(r"\w+", statement.code))
            words |= _checked_words(statement.body)
    return words


def _says_too_old(code: str) -> bool:
    return any(_SAYS_TOO_OLD.search(text) for text in _STRING.findall(code))
