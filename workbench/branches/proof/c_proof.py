"""Compare the tokens that a real preprocessor makes of two versions of a C-family file."""

import difflib
import re
import tempfile
from bisect import bisect_right
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path

from workbench.branches.derived_macros import DerivedMacros
from workbench.branches.project import TOOLKIT, SourceProject
from workbench.branches.proof.change import FileChange, HunkJudgement, LineDifference
from workbench.branches.proof.inputs import CannotJudge, ConditionInputs, Dependencies, FileVersion
from workbench.branches.proof.operands import find_open_operands
from workbench.branches.proof.preprocessor import MARK, Preprocessor, ValueNeeded
from workbench.branches.proof.trials import IMITATED, PreprocessorTrial, TrialMaker
from workbench.branches.source import IDENTIFIER, LITERAL, Directive, may_use, split_lines, tokenize
from workbench.branches.version_macros import NAMES
from workbench.words import counted

BATCH_BYTES = 16 << 20
MAX_BYTES = 512 << 20
_LINE_MARKER = re.compile(r'# (\d+) "')
_LITERAL = re.compile(LITERAL, re.DOTALL)
_Line = tuple[int, str]


def prove_c(
    change: FileChange, projects: tuple[SourceProject, SourceProject], derived: DerivedMacros
) -> list[HunkJudgement]:
    """First with shortcuts through the includes; where that shows a difference, with all of them."""
    judgements: list[HunkJudgement] = []
    for exact in (False, True):
        try:
            judgements = _Proof(change, projects, derived, exact).run()
        except CannotJudge as problem:
            judgements = judgements or change.unjudged(str(problem))
        if all(judgement.verdict == "equivalent" for judgement in judgements):
            break
    return judgements


class _Proof:
    def __init__(
        self,
        change: FileChange,
        projects: tuple[SourceProject, SourceProject],
        derived: DerivedMacros,
        exact: bool,
    ) -> None:
        self._change, self._projects = change, projects
        tested = self._tested = {
            name for project in projects for name in project.tree.summaries[change.path].tested
        }
        earlier = sorted({home for name in tested if (home := derived.home(name))} - {change.path})
        trusted = None if exact else {"defined", *tested, *NAMES, *projects[1].definitions}
        base, head = (FileVersion(project, change.path, earlier, trusted) for project in projects)
        self._versions = (base, head)
        self._dependencies = Dependencies(self._versions, derived)
        self._private = self._private_macros()
        self._groups = self._find_groups()
        self._operands = find_open_operands(self._dependencies)

    def run(self) -> list[HunkJudgement]:
        """A macro is varied only once the preprocessor has asked for its value."""
        names = {name.removeprefix(TOOLKIT) for group in self._groups for name in group.names}
        idle = names - (self._tested & NAMES) | {IMITATED + name for name in names & NAMES}
        while True:
            try:
                return self._attempt(idle)
            except ValueNeeded as error:
                if not idle & error.args[0]:
                    raise CannotJudge("the preprocessor rejects it") from error
                idle -= error.args[0]

    def _attempt(self, idle: set[str]) -> list[HunkJudgement]:
        names = {name for group in self._groups for name in group.names}
        maker, unique = (
            TrialMaker(self._dependencies, self._operands, self._groups, idle),
            dict[object, PreprocessorTrial](),
        )
        for trial in (trial for group in self._groups for trial in maker.varying(group)):
            unique.setdefault((trial.macros, bool(trial.doubt)), trial)
        trials = sorted(unique.values(), key=lambda trial: bool(trial.doubt))
        if not trials:
            return self._change.judged([], "no supported configuration compiles this file")
        with tempfile.TemporaryDirectory(prefix="workbench-") as folder:
            sides = [
                Preprocessor(self._dependencies, self._operands, side, names, Path(folder, str(side)))
                for side in (0, 1)
            ]
            distinct: dict[tuple[str, ...], PreprocessorTrial] = {}
            for trial, *arms in zip(trials, *(side.arms(trials) for side in sides), strict=True):
                distinct.setdefault(tuple(" ".join(text.split()) for text in arms), trial)
            differences = list(self._compare(sides, list(distinct.values())))
        return self._change.judged(differences, f"the same tokens in {counted(len(trials), 'configuration')}")

    def _find_groups(self) -> list[ConditionInputs]:
        """For each place that the change touches, the macros that decide if either version compiles it."""
        places = {(side, hunk[side].start) for hunk in self._change.hunks for side in (0, 1)}
        for side, version in enumerate(self._versions):
            changed = {line for hunk in self._change.hunks for line in hunk[side]}
            for directive in version.source.directives:
                if not changed.isdisjoint(range(directive.line, directive.last_line + 1)):
                    places |= {
                        (side, line)
                        for part in directive.chain or [directive]
                        for line in (part.line, part.last_line + 1)
                    }
        stacks = {
            frozenset(self._around(side, line) + self._around(1 - side, self._across(side, line)))
            for side, line in places
        }
        stacks |= set(self._expansions_of_private_macros())
        groups = [self._dependencies.of(sorted(stack)) for stack in sorted(stacks, key=sorted)]
        # A conditional that matters in one version must be evaluated in the other too.
        for side in (0, 1):
            for needed in list(self._dependencies.directives[side].get(self._change.path, ())):
                extra = (
                    self._around(1 - side, self._across(side, needed.last_line + 1)) if needed.chain else []
                )
                if not any(stack.issuperset(extra) for stack in stacks):
                    stacks.add(frozenset(extra))
                    groups.append(self._dependencies.of(extra))
        return groups

    def _expansions_of_private_macros(self) -> Iterator[frozenset[str]]:
        """For each use of one, the conditions there together with those that choose its definition."""
        for side, version in enumerate(self._versions):
            macros = version.source.macros
            for line, text in enumerate(split_lines(version.source.text), 1):
                used = self._private.intersection(IDENTIFIER.findall(text))
                if not used or text.lstrip().startswith("#"):
                    continue
                waiting, lines = list(used & macros.keys()), [line]
                while waiting:
                    for definition in macros[waiting.pop()]:
                        lines.append(definition.line)
                        inner = (definition.names & self._private & macros.keys()) - used
                        used |= inner
                        waiting += inner
                conditions = [condition for place in lines for condition in self._around(side, place)]
                yield frozenset(conditions + self._around(1 - side, self._across(side, line)))

    def _around(self, side: int, line: int) -> list[str]:
        """The conditions of all conditionals that hold this line."""
        directives = self._versions[side].source.directives
        index = bisect_right(directives, line - 1, key=lambda directive: directive.line)
        last: Directive | None = directives[index - 1] if index else None
        arm = last if last and last.chain and last.keyword != "endif" else last and last.within
        return self._dependencies.need(side, self._change.path, arm) if arm else []

    def _across(self, side: int, line: int) -> int:
        """The line of the other version that corresponds to this one."""
        hunks = self._change.hunks
        index = bisect_right(hunks, line, key=lambda hunk: hunk[side].start)
        if not index:
            return line
        own, other = hunks[index - 1][side], hunks[index - 1][1 - side]
        return other.stop + max(line - own.stop, 0)

    def _private_macros(self) -> set[str]:
        """Those that only one version has, and that no other file can see."""
        path, texts = self._change.path, self._change.texts
        return {
            name
            for side, version in enumerate(self._versions)
            for name in version.source.macros.keys() - self._versions[1 - side].source.macros.keys()
            if name not in version.source.restored
            and not may_use(texts[1 - side], name)
            and version.project.includes.is_private(path, name)
        }

    def _compare(
        self, sides: list[Preprocessor], trials: list[PreprocessorTrial]
    ) -> Iterator[LineDifference]:
        size = max(map(len, self._change.texts)) + 1
        if size * len(trials) > MAX_BYTES:
            raise CannotJudge(
                f"it has {len(trials):,} distinct configurations, too many for a file of its size"
            )
        # A trial's value for a macro is only an example, so `N` and `4` must differ even where N is 4.
        # That takes the code with its macros frozen. Expanded, it shows what `#` makes of blanks.
        macros = {name for group in self._groups for name in group.names}
        macros.update(*(version.source.macros for version in self._versions))
        step = BATCH_BYTES // size + 1
        for frozen, start in product((macros, set[str]()), range(0, len(trials), step)):
            batch = trials[start : start + step]
            bases, heads = (side.output(batch, self._private, frozen) for side in sides)
            for trial, base, head in zip(batch, bases, heads, strict=True):
                for side, (line, text) in differing(_lines(base), _lines(head)):
                    yield self._difference(trial, side, line, text)

    def _difference(self, trial: PreprocessorTrial, side: int, line: int, text: str) -> LineDifference:
        source = self._versions[side].source
        written = (
            f"#{directive.keyword} {directive.argument}"
            for directive in source.directives
            if directive.line == line
        )
        shown = next(written, text) if text.startswith(MARK) else text
        why = f"{trial.configuration} {('loses', 'gains')[side]} `{shown[:80]}`"
        doubt = trial.doubt
        if not side and text.startswith(MARK) and (macro := re.match(r"#(?:define|undef) (\w+)", shown)):
            tree = self._projects[1].tree
            if not any(may_use(tree.text(path), macro[1]) for path in self._versions[1].files):
                doubt = "another file may use that macro"
        if doubt:
            return LineDifference(side, line, "unjudged", f"{why}, but {doubt}", trial.configuration)
        return LineDifference(side, line, "changed", why, trial.configuration)


def differing(
    base: list[_Line], head: list[_Line], split: Callable[[str], list[str]] = tokenize
) -> Iterator[tuple[int, _Line]]:
    """The lines of each version whose tokens the other lacks. Where a line is broken does not matter."""
    texts = [[text for _, text in lines] for lines in (base, head)]
    if texts[0] == texts[1] or split("\n".join(texts[0])) == split("\n".join(texts[1])):
        return
    for tag, *ends in difflib.SequenceMatcher(None, texts[0], texts[1]).get_opcodes():
        parts = (base[ends[0] : ends[1]], head[ends[2] : ends[3]])
        old, new = (split("\n".join(text for _, text in part)) for part in parts)
        if tag != "equal" and old != new:
            yield from ((side, line) for side, part in enumerate(parts) for line in part)


def _lines(output: str) -> list[_Line]:
    lines, number = [], 1
    if 'R"' in output:
        # A raw string's lines stay together, for the blanks in it count.
        output = _LITERAL.sub(lambda found: found[0].replace("\n", "\r"), output)
    for line in output.split("\n"):
        if line.startswith("# ") and (marker := _LINE_MARKER.match(line)):
            number = int(marker[1])
            continue
        if text := line.strip():
            lines.append((number, text))
        number += 1 + line.count("\r")
    return lines
