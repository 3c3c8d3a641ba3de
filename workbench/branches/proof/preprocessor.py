"""Give one version of a file to the C preprocessor, once for each trial, in one process."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from workbench.branches.includes import IncludeTarget
from workbench.branches.proof.change import CannotJudge
from workbench.branches.proof.condition_tokens import split_calls, stand_in
from workbench.branches.proof.inputs import Dependencies
from workbench.branches.proof.messages import without_releases
from workbench.branches.proof.operands import OpenOperands, short_circuits
from workbench.branches.proof.trial_families import PreprocessorTrial
from workbench.branches.proof.trials import PROVIDED
from workbench.branches.source import BOM, COMMENT, LITERAL, Definition, Directive, tokenize
from workbench.branches.version_macros import MACROS
from workbench.errors import Unavailable

TIMEOUT = 300
MARK = "WORKBENCH_DIRECTIVE"
"""Begins a line of output that stands for a directive."""
_TRIAL = "WORKBENCH_TRIAL"
"""Begins each trial's output."""
_KNOWN = "WORKBENCH_KNOWN_"
"""Prefixes a macro's name while it has a real definition, so that a call of it can be made."""
_READ = "WORKBENCH_READ"
"""With a number in parentheses, says that the preprocessor took some steps."""
_READ_MARK = re.compile(rf"{_READ}\((\d+)\)")
_FROZEN = "WORKBENCH_FROZEN_"
_WORD_IN_CODE = re.compile(rf"{COMMENT}|{LITERAL}|[\w$]+", re.DOTALL | re.ASCII)
_COMPLAINS = re.compile(r"message\b|(GCC|clang)\s+(error|warning)\b")
# The preprocessor's own macros are unknown like any other, and line numbers are not part of the comparison.
_BUILT_IN = re.compile(
    r"\b(__(has_\w+|cplusplus|STDC\w*|LINE__|FILE(_NAME)?__|COUNTER__|DATE__|TIME(STAMP)?__|BASE_FILE__)|_Pragma)\b"
)


class Evaluated(NamedTuple):
    directive: Directive
    text: str
    """Its condition, or one operand of that."""


class Defined(NamedTuple):
    """A `#define` or `#undef` that the preprocessor passed."""

    directive: Directive
    body: tuple[str, ...]
    is_sure: bool
    """Not so in a template, where the build may leave the line out."""


Step = Evaluated | Defined | str
"""A text is the stand-in for a header, about which the preprocessor asked."""


class Course(NamedTuple):
    """The way that the preprocessor takes through one version in one trial."""

    arms: tuple[str | Directive, ...]
    """Tells which arms of the changed file it takes, and which definitions of private macros."""
    steps: tuple[Step, ...]


class ValueNeeded(Exception):
    """A condition used these macros, which had been given no valid value."""

    def __init__(self, names: set[str]) -> None:
        super().__init__(names)
        self.names = names


def find_preprocessor() -> str:
    for name in ("cpp", "gcc", "clang"):
        if found := shutil.which(name):
            return found
    raise Unavailable("the proof takes a C preprocessor; install GCC or Clang.")


class Preprocessor:
    """Headers are cut down to the directives that matter; vendors' headers only define their versions."""

    def __init__(
        self,
        dependencies: Dependencies,
        operands: OpenOperands,
        side: int,
        names: set[str],
        private: set[str],
        folder: Path,
    ) -> None:
        """`names` are the macros that the change depends on. No other file can miss the `private` ones."""
        self._optional = {name: switch for name, switch in dependencies.optional.items() if name in names}
        self._private = private
        self._macros = names.union(private, *(version.source.macros for version in dependencies.versions))
        self._marks: list[Sequence[Step]] = []
        self._traces: dict[Directive, str] = {}
        self._operands = operands
        self._version = dependencies.versions[side]
        self._needed = dependencies.directives[side]
        self._names, self._folder = names, folder
        self._used: set[str] = set(names)
        folder.mkdir()
        for path in self._needed.keys() - {self._version.path}:
            self._write(stand_in("FILE", path), self._once(path, self._cut_down(path)))

    def _cut_down(self, path: str) -> str:
        """What stands within an include guard is read once, even if the header has more around that."""
        source, text = self._version.read(path), ""
        needed = sorted(self._needed[path], key=lambda directive: directive.hash)
        for outermost, directives in groupby(needed, lambda directive: directive.enclosing()[-1:]):
            part = "".join(self._traced(path, directive) for directive in directives)
            if outermost and not source.once and self._keeps_out(path, outermost[0]):
                once = stand_in("ONCE", f"{path} {outermost[0].line}")
                self._used.add(once)
                part = f"#ifndef {once}\n#define {once}\n{part}#endif\n"
            text += part
        return text

    def _keeps_out(self, path: str, test: Directive) -> bool:
        """Whether this is an include guard whose macro nothing else touches."""
        source = self._version.read(path)
        if test not in source.include_guards:
            return False
        (name,) = test.names - {"defined"}
        return self._version.project.tree.definers.get(name) == [path] and len(source.macros[name]) == 1

    def courses(self, trials: Sequence[PreprocessorTrial]) -> list[Course]:
        path = self._version.path
        needed = sorted(self._needed.get(path, ()), key=lambda directive: directive.hash)
        text = ""
        for directive in needed:
            text += self._traced(path, directive)
            if directive.chain:
                text += f"{directive.line}\n"
        courses = []
        for output in self._run(text, trials, "-P"):
            steps = tuple(step for mark in _READ_MARK.findall(output) for step in self._marks[int(mark)])
            definitions = (step.directive for step in steps if isinstance(step, Defined))
            private = [directive for directive in definitions if directive.name in self._private]
            courses.append(Course((*_READ_MARK.sub("", output).split(), *private), steps))
        return courses

    def output(self, trials: Sequence[PreprocessorTrial], is_frozen: bool) -> list[str]:
        """For each trial, the file's own text, preprocessed, with line markers.

        Directives count as tokens, but for those that define a private macro. A conditional that the change
        does not depend on is kept as tokens too, with all its arms. In frozen code, only private macros are
        expanded.
        """
        frozen = self._macros if is_frozen else set()
        path, source = self._version.path, self._version.source
        pieces, position = [], 0
        for directive in source.directives:
            acts = directive in self._needed.get(path, ()) or directive.keyword in ("define", "undef")
            is_private = directive.name in self._private and directive.keyword in ("define", "undef")
            text = self._directive(path, directive) if acts else ""
            if not is_private and not (acts and directive.chain):
                text = f"{_as_tokens(directive)}\n{text}"
            pieces.append(_freeze(source.text[position : directive.hash], frozen))
            pieces.append(f"\n#line {directive.line}\n{text}#line {directive.last_line + 1}\n")
            position = directive.end
        pieces.append(_freeze(source.text[position:], frozen))
        outputs = self._run("".join(pieces).removeprefix(BOM) + "\n\n", trials, f"-D{_READ}(mark)=")
        return [output.replace(_FROZEN, "") for output in outputs]

    def _traced(self, path: str, directive: Directive) -> str:
        """Each arm of a conditional begins with a mark for the conditions that led there."""
        text, chain = self._directive(path, directive), directive.chain
        if directive.is_include:
            return text
        if not chain:
            filled = self._version.project.filled_in(path, directive)
            body = directive.definition.body if filled == "no" else (stand_in("TEMPLATE", directive.name),)
            return text + self._mark([Defined(directive, body, filled in ("no", "value"))])
        mark = "".join(self._trace(part) for part in chain[: chain.index(directive) + 1] if part.condition)
        if directive.keyword != "endif":
            return text + mark
        return text if chain[-2].keyword == "else" else f"#else\n{mark}{text}"

    def _trace(self, test: Directive) -> str:
        """The operands after one that decides a condition are not read."""
        if test not in self._traces:
            operands = short_circuits(test.condition)
            text = self._mark([] if operands else [Evaluated(test, test.condition)])
            for operand, is_decisive in operands:
                text += f"{self._mark([Evaluated(test, operand)])}#if !({is_decisive})\n"
            self._traces[test] = text + "#endif\n" * len(operands)
        return self._traces[test]

    def _mark(self, steps: Sequence[Step]) -> str:
        if not steps:
            return ""
        self._marks.append(steps)
        return f"{_READ}({len(self._marks) - 1})\n"

    def _directive(self, path: str, directive: Directive) -> str:
        keyword, name = directive.keyword, directive.name
        if directive.chain:
            return self._conditional(directive)
        if directive.is_include:
            target = self._version.target(path, directive)
            is_followed = self._version.is_followed(path, directive)
            return self._include(target) if is_followed else self._shortcuts(target)
        self._used |= {name, _KNOWN + name}
        filled, value = self._version.project.filled_in(path, directive), stand_in("TEMPLATE", name)
        if filled != "no":
            test = {"value": "1", "perhaps": f"defined({value})", "known": "0"}[filled]
            return f"#if {test}\n#undef {name}\n#define {name} {value}\n#endif\n"
        text = f"#undef {name}\n#undef {_KNOWN}{name}\n"
        if keyword != "undef":
            text += f"#define {directive.argument}\n#define {_KNOWN}{name}\n"
        if name in self._private:
            self._used.add(_FROZEN + name)
            text += f"#undef {_FROZEN}{name}\n#{keyword} {_freeze(directive.argument, self._macros)}\n"
        return text

    def _conditional(self, directive: Directive) -> str:
        if not directive.condition:
            return f"#{directive.keyword}\n"
        condition = self._rewritten(directive)[1]
        if directive is not directive.chain[0]:
            return f"#elif {condition}\n"
        # Nothing can be defined between the arms, so the helpers of all arms come first.
        helpers = "".join(self._rewritten(part)[0] for part in directive.chain)
        return f"{helpers}#if {condition}\n"

    def _rewritten(self, directive: Directive) -> tuple[str, str]:
        """The definitions of some helper macros, and the condition in terms of them."""
        tokens, calls = split_calls(directive.condition)
        helpers = ""
        # A call is made if its macro has a definition, and is otherwise an unknown of its own.
        for name, call in calls.items():
            helpers += _define_either(f"{name}_", _KNOWN + call[0], " ".join(call), name)
        tokens = [f"{token}_" if token in calls else token for token in tokens]
        # An open operand is evaluated as it is written, unless the trial forces it.
        for operand in reversed(self._operands.get(directive, ())):
            switch, place = operand.switch, slice(operand.start, operand.stop)
            helpers += _define_either(f"{switch}_", switch, switch, " ".join(tokens[place]))
            tokens[place] = [f"{switch}_"]
        return helpers, " ".join(tokens)

    def _include(self, target: IncludeTarget) -> str:
        text = ""
        for name in sorted(self._names & MACROS.keys()):
            if MACROS[name].provider in target.providers:
                text += self._vendors_header(name)
        # At most one of the files that the include may mean is read.
        choices = self._version.choices(target)
        text += self._mark([choice for _, choice in choices if choice]) + "#if 0\n"
        for path, choice in choices:
            text += f"#elif defined({choice})\n" if choice else "#else\n"
            text += self._header(path)
        return text + "#endif\n"

    def _shortcuts(self, target: IncludeTarget) -> str:
        found = {definer for name in self._names for definer in self._version.shortcuts(target, name)}
        text = ""
        for definer in sorted(found, key=lambda definer: (definer not in MACROS, definer)):
            header = self._vendors_header(definer) if definer in MACROS else self._header(definer)
            finds = stand_in("FINDS", definer)
            text += f"{self._mark([finds])}#ifdef {finds}\n{header}#endif\n"
        return text

    def _header(self, path: str) -> str:
        if path not in self._needed or path == self._version.path:
            return ""
        return f'#include "{stand_in("FILE", path)}"\n'

    def _vendors_header(self, name: str) -> str:
        once = stand_in("ONCE", name)
        self._used |= {once, PROVIDED + name}
        test = f"#if defined({PROVIDED}{name}) && !defined({once})\n"
        return f"{test}#define {once}\n#undef {name}\n#define {name} {PROVIDED}{name}\n#endif\n"

    def _once(self, path: str, text: str) -> str:
        """A header without a guard is kept out only while it is open."""
        once = stand_in("ONCE", path)
        self._used.add(once)
        again = "" if self._version.read(path).once else f"#undef {once}\n"
        return f"#ifndef {once}\n#define {once}\n{text}{again}#endif\n"

    def _write(self, name: str, text: str) -> None:
        (self._folder / name).write_bytes(_BUILT_IN.sub(r"WORKBENCH\1", text).encode("latin-1", "replace"))

    def _run(self, text: str, trials: Sequence[PreprocessorTrial], *options: str) -> list[str]:
        prelude = "".join(
            f"#if defined({switch})\n#if !{name}\n#undef {name}\n#endif\n#endif\n"
            for name, switch in self._optional.items()
        )
        prelude += "".join(map(self._include, self._version.prelude))
        self._write("file", f"{prelude}#line 1\n{text}")
        for name in {name for trial in trials for name, _ in trial.macros}:
            self._used |= {name, _KNOWN + name}
        # All trials share one process, so each begins by forgetting what the last one defined.
        self._write("reset", "".join(f"#undef {name}\n" for name in self._used if name))
        blocks = (
            f'#include "reset"\n{self._defines(trial.macros)}{_TRIAL}\n#include "file"\n' for trial in trials
        )
        self._write("trials", "".join(blocks))
        command = [find_preprocessor(), "-E", "-x", "c++", "-undef", "-nostdinc", "-w", "-fmax-errors=30"]
        try:
            done = subprocess.run(
                [*command, *options, "trials"],
                cwd=self._folder,
                env={"PATH": os.environ.get("PATH", ""), "LC_ALL": "C"},
                capture_output=True,
                timeout=TIMEOUT,
                check=False,
            )
        except subprocess.TimeoutExpired as error:
            raise CannotJudge(f"the preprocessor took more than {TIMEOUT} seconds") from error
        errors = done.stderr.decode("latin-1")
        if early := set(re.findall(r'"unset (?:WORKBENCH(?=__|_Pragma))?(\w+)"', errors)):
            raise ValueNeeded(early)
        outputs = done.stdout.decode("latin-1").split(_TRIAL)[1:]
        if done.returncode or len(outputs) != len(trials):
            first = re.search(r"error: (.*)", errors)
            raise CannotJudge(f"the preprocessor rejects it: {first[1] if first else errors[:200]}")
        return outputs

    def _defines(self, macros: Iterable[tuple[str, Definition]]) -> str:
        text = ""
        for name, (parameters, body) in macros:
            if parameters is None:
                text += f"#define {name} {' '.join(body)}\n"
            else:
                text += f"#define {name}({','.join(parameters)}) {' '.join(body)}\n#define {_KNOWN}{name}\n"
        return text


def _freeze(code: str, macros: set[str]) -> str:
    """Renames these macros, so that their definitions do not apply."""
    if not macros:
        return code
    return _WORD_IN_CODE.sub(lambda word: _FROZEN + word[0] if word[0] in macros else word[0], code)


def _define_either(name: str, test: str, if_defined: str, otherwise: str) -> str:
    return (
        f"#undef {name}\n#ifdef {test}\n#define {name} {if_defined}\n"
        f"#else\n#define {name} {otherwise}\n#endif\n"
    )


def _as_tokens(directive: Directive) -> str:
    """As a string, so that nothing in it is expanded."""
    argument = directive.argument
    # A build that stops is stopped, in whatever words.
    if directive.keyword == "error":
        argument = ""
    elif directive.keyword == "warning" or (directive.keyword == "pragma" and _COMPLAINS.match(argument)):
        argument = without_releases(argument)
    words = [directive.keyword, *tokenize(argument)]
    if directive.keyword == "define" and directive.definition.parameters is not None:
        words[1:3] = [words[1] + "("]
    quoted = " ".join(words).replace("\\", "\\\\").replace('"', '\\"').replace("\n", " ")
    return f'{MARK} "#{quoted}"'
