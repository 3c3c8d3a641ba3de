"""The helpers that a change removes from a file, and that no build can miss.

The proof takes them out of the base before it compares. A use in live code stays behind, and is a difference.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise, takewhile

from workbench.branches.argument_lookup import is_open_to_lookup
from workbench.branches.includes import spelling
from workbench.branches.project import SourceProject
from workbench.branches.proof.declarations import Declaration, declarations_in
from workbench.branches.proof.pasting import PastedNames
from workbench.branches.source import IDENTIFIER, Directive, ParsedSource, without_comments

_BUILT_IN = re.compile(
    r"void|bool|char|short|int|long|float|double|(un)?signed|(u?int\d+|size|ptrdiff)_t|std|::|const|static|\*"
)
# With one of these, a declaration has an effect, or can be reached, though no code names it.
_REACHABLE = re.compile(
    r"extern|operator|friend|typedef|using|asm|main|[;{=]"
    r"|__(global|constant|managed|attribute|declspec|asm|kernel|launch_bounds)(__)?"
)
_HARMLESS_ATTRIBUTE = re.compile(
    r"\[ \[ (maybe_unused|nodiscard|noreturn) \] \] |__attribute__ \( \( (unused|always_inline) \) \) "
)
# Libraries' templates call these on a user's types, by argument-dependent lookup.
_CUSTOMISATION_POINT = re.compile(
    r"(iter_)?swap|iter_move|c?r?(begin|end)|s?size|data|get|hash_value|PrintTo|(to|from)_(json|string|chars)"
    r"|format_as|make_error_(code|condition)|tag_invoke|serialize|load|save|intrusive_ptr_\w+|Absl\w+"
    r"|abs2?|min|max|sqrt|pow|exp|log|conj|real|imag|is(nan|inf|finite)|strong_order|weak_order"
)


class UnusedHelpers:
    def __init__(self, projects: Sequence[SourceProject], path: str, sources: Sequence[ParsedSource]) -> None:
        (self._base, self._head), self._path = projects, path
        self._old, self._new = sources

    def __iter__(self) -> Iterator[tuple[Declaration, str, str | None]]:
        """Each local declaration whose name has left the file: the name, and why it may still be needed."""
        gone = _words(self._old.text) - _words(self._new.text)
        for declaration in self._declarations if gone else ():
            proper = " ".join(map(_as_one_word, declaration.words[declaration.start :]))
            words = _HARMLESS_ATTRIBUTE.sub("", proper).split()
            lead = list(takewhile(lambda word: word not in ("(", "=", "[", "{", ";"), words))
            rest = words[len(lead) :]
            if len(lead) < 2 or lead[-1] not in gone or not rest:
                continue
            is_a_constant = lead[0] == "constexpr" and rest[0] != "(" and not declaration.start
            if declaration.in_anonymous_namespace or "static" in lead or is_a_constant:
                yield declaration, lead[-1], self._need(declaration, lead, rest)

    def _need(self, declaration: Declaration, lead: list[str], rest: list[str]) -> str | None:
        *specifiers, name = lead
        if not all(project.includes.is_unit(self._path) for project in (self._base, self._head)):
            return "other files may include this one"
        if specifiers[-1] in ("::", "~", "struct", "class", "enum", "union") or not _is_a_type(specifiers):
            return "it is no plain function or variable"
        if word := next(filter(self._may_act, specifiers), None):
            return f"`{word}` may give it an effect of its own"
        if not _are_inside(declaration):
            return "directives are part of it"
        if name.startswith("_") or name in self._base.tree.definers:
            return "its name may be a macro's or the compiler's"
        if header := next((path for path, words in self._headers.items() if name in words), None):
            return f"{header} names it"
        if user := self._indirect_user(name):
            return f"{user} names it, and this file may be read under a computed name or at run time"
        if name in self._pasted:
            return "a macro may paste its name together"
        if any(include.hash > declaration.tokens[0].start for include in self._outside_includes):
            return "a header from outside the project is included after it"
        if rest[0] == "(":
            return self._need_of_function(declaration, name, rest)
        return _need_of_variable(specifiers, rest)

    def _need_of_function(self, declaration: Declaration, name: str, rest: list[str]) -> str | None:
        head = list(takewhile(lambda word: word != "{", rest))
        if name.isupper() or any(map(self._may_act, (word for word in head if word not in "=;"))):
            return "a macro or an attribute may give it an effect of its own"
        if rest[-1] == ";" and not any(other.defines(name) for other in self._declarations):
            return "it may be an object, whose constructor runs"
        types = [word for word, after in pairwise(head) if IDENTIFIER.fullmatch(word) and after not in ",)["]
        if all(map(_BUILT_IN.fullmatch, types)) and not _has_an_unnamed_parameter(head):
            return None
        calls = len(re.findall(rf"\b{name}\b", without_comments(self._old.text)))
        declared = sum(other.declares(name) for other in self._declarations)
        if (
            _CUSTOMISATION_POINT.fullmatch(name)
            or calls <= declared
            or is_open_to_lookup(self._head, self._path, " ".join(head))
        ):
            return "a library may find it by its arguments' types"
        return None

    def _indirect_user(self, name: str) -> str | None:
        """As with `#define IMPLEMENTATION "a.cu"`, or a source that a script hands to NVRTC."""
        tree, own_name = self._head.tree, self._path.rpartition("/")[2]
        others = [path for path in (*tree.summaries, *tree.of_language("python")) if path != self._path]
        users = [path for path in others if name in (text := tree.text(path)) and name in _words(text)]
        if not users:
            return None
        is_quoted = re.compile(rf"""["'/]{re.escape(own_name)}["']""").search
        has_computed_includes = any(tree.summaries[path].computes_an_include for path in self._files)
        is_read = has_computed_includes or any(is_quoted(tree.text(path)) for path in others)
        return users[0] if is_read else None

    def _may_act(self, word: str, seen: frozenset[str] = frozenset()) -> bool:
        """Whether this word is such a specifier, or a macro that may hold one."""
        if _REACHABLE.fullmatch(word):
            return True
        tree = self._base.tree
        definitions = [
            directive.definition.body
            for path in tree.definers.get(word, ())
            if (source := tree.source(path))
            for directive in source.macros.get(word, ())
        ]
        if not definitions:
            return word.isupper() and "_" in word.strip("_")
        bodies = (_HARMLESS_ATTRIBUTE.sub("", " ".join(body) + " ").split() for body in definitions)
        return word not in seen and any(self._may_act(one, seen | {word}) for body in bodies for one in body)

    @cached_property
    def _declarations(self) -> list[Declaration]:
        return list(declarations_in(self._old))

    @cached_property
    def _files(self) -> set[str]:
        prelude = [file for target in self._head.prelude(self._path) for file in target.files]
        return self._head.includes.reached_from([self._path, *prelude])

    @cached_property
    def _headers(self) -> dict[str, set[str]]:
        return {path: _words(self._head.tree.text(path)) for path in sorted(self._files - {self._path})}

    @cached_property
    def _pasted(self) -> PastedNames:
        sources = filter(None, map(self._head.tree.source, self._files))
        return PastedNames(sources, _words(self._new.text))

    @cached_property
    def _outside_includes(self) -> list[Directive]:
        resolve, declared = self._base.includes.resolve, self._base.tree.declared
        return [
            include
            for include in self._old.includes
            if set(resolve(self._path, spelling(include)).files) <= declared.keys()
        ]


def _as_one_word(token: str) -> str:
    return '""' if token[-1] in "\"'" else token


def _words(text: str) -> set[str]:
    """Those in strings too, since a symbol may be looked up by its name."""
    return set(IDENTIFIER.findall(without_comments(text)))


def _is_a_type(words: list[str]) -> bool:
    """A comma outside template arguments would begin a second declarator."""
    outside = re.sub(r"<.*>", "", " ".join(words)).split()
    is_plain = all(IDENTIFIER.fullmatch(word) or word in ("::", "*", "&", "&&") for word in outside)
    return is_plain and "template" not in words


def _has_an_unnamed_parameter(head: list[str]) -> bool:
    """As in `f(Matrix)`, where the one word is a type."""
    triples = zip(head, head[1:], head[2:], strict=False)
    return any(
        before in ("(", ",", "const", "::") and after in (",", ")") and not _BUILT_IN.fullmatch(word)
        for before, word, after in triples
    )


def _need_of_variable(specifiers: list[str], rest: list[str]) -> str | None:
    depth = 0
    for word in rest:
        depth += (word in ("(", "{", "[")) - (word in (")", "}", "]"))
        if word == "," and not depth:
            return "it declares more than one name"
    if "__device__" in specifiers:
        return "a device's variable can be looked up by its name"
    has_only_literals = not any(
        IDENTIFIER.fullmatch(word) for word in set(rest) - {"true", "false", "nullptr"}
    )
    if "constexpr" in specifiers or (all(map(_BUILT_IN.fullmatch, specifiers)) and has_only_literals):
        return None
    return "its constructor or initialiser may have an effect"


def _are_inside(declaration: Declaration) -> bool:
    """Whether its directives are only whole conditionals and hints for loops, all in its body."""
    opening = next((token.start for token in declaration.tokens if token.text == "{"), None)
    for directive in declaration.directives:
        is_whole = directive.chain and set(directive.chain) <= set(declaration.directives)
        is_a_hint = directive.keyword == "pragma" and re.match(r"(no)?unroll|omp\b|ivdep", directive.argument)
        if opening is None or directive.hash < opening or not (is_whole or is_a_hint):
            return False
    return True
