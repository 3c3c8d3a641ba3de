"""Compare the tokens that a real preprocessor makes of two versions of a C-family file."""

import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, product
from pathlib import Path

from workbench.branches.project import TOOLKIT
from workbench.branches.proof.bystanders import without_bystanders
from workbench.branches.proof.c_rewrites import RewrittenChange
from workbench.branches.proof.change import BASE, HEAD, CannotJudge, FileChange, HunkJudgement, LineDifference
from workbench.branches.proof.exploration import Courses, Exploration
from workbench.branches.proof.file_version import FileVersion, read_source
from workbench.branches.proof.inputs import Dependencies
from workbench.branches.proof.lines import Line, differing
from workbench.branches.proof.operands import find_open_operands
from workbench.branches.proof.places import ChangedPlaces
from workbench.branches.proof.preprocessor import MARK, Preprocessor, ValueNeeded
from workbench.branches.proof.sides import Sides
from workbench.branches.proof.trial_families import Macros, PreprocessorTrial
from workbench.branches.proof.trials import IMITATED, TrialMaker
from workbench.branches.source import (
    IDENTIFIER,
    LITERAL,
    ParsedSource,
    may_use,
    tokenize,
    without_comments,
)
from workbench.branches.version_macros import NAMES
from workbench.words import counted

BATCH_BYTES = 16 << 20
MAX_BYTES = 512 << 20
_LINE_MARKER = re.compile(r'# (\d+) "')
_LITERAL = re.compile(LITERAL, re.DOTALL)
_Enough = Callable[[list[LineDifference]], bool]


def prove_c(change: FileChange, sides: Sides) -> list[HunkJudgement]:
    try:
        sources = [read_source(project.tree, change.path) for project in sides.projects]
        rewritten = RewrittenChange(change, sources, sides)
        if rewritten.change is not change:
            sources = _parsed(rewritten.change, sides)
        differences, proof = _differences(rewritten.change, sources, sides)
    except CannotJudge as problem:
        return change.unjudged(str(problem))
    if rewritten.helpers:
        proof += f", but for the unused {', '.join(dict.fromkeys(rewritten.helpers))}"
    return change.judged(rewritten.in_the_original(differences), proof)


def _differences(
    change: FileChange, sources: list[ParsedSource], sides: Sides
) -> tuple[list[LineDifference], str]:
    """A rough proof that finds no difference is enough. Each later one follows more of the includes."""
    if not change.hunks:
        return [], "the same tokens"
    if texts := without_bystanders(change.path, sides.projects, sources):
        renamed = FileChange(change.path, texts, change.hunks)
        with suppress(CannotJudge):
            rough = _Proof(renamed, _parsed(renamed, sides), sides, exact=False).run()
            if not rough[0]:
                return rough
    try:
        quick = _Proof(change, sources, sides, exact=False).run()
    except CannotJudge:
        return _Proof(change, sources, sides, exact=True).run()
    return _confirmed(change, sources, sides, quick[0]) if quick[0] else quick


def _confirmed(
    change: FileChange, sources: list[ParsedSource], sides: Sides, rough: list[LineDifference]
) -> tuple[list[LineDifference], str]:
    """A rough proof's differences may lie in builds that cannot exist. Its other hunks are proved."""
    confirmed: list[LineDifference] = []
    suspects = [judgement.verdict != "equivalent" for judgement in change.judged(rough, "")]

    def is_enough(differences: list[LineDifference]) -> bool:
        confirmed[:] = differences
        judgements = zip(change.judged(differences, ""), suspects, strict=True)
        return all(judgement.verdict == "changed" for judgement, is_suspect in judgements if is_suspect)

    try:
        return _Proof(change, sources, sides, exact=True).run(is_enough)
    except CannotJudge as problem:
        doubted = [
            one._replace(verdict="unjudged", why=f"{one.why}, but {problem}")
            if one.verdict == "changed"
            else one
            for one in rough
        ]
        return confirmed + doubted, "the same tokens"


def _parsed(change: FileChange, sides: Sides) -> list[ParsedSource]:
    return [read_source(sides.head.tree.changed({change.path: text}), change.path) for text in change.texts]


class _Proof:
    def __init__(self, change: FileChange, sources: list[ParsedSource], sides: Sides, exact: bool) -> None:
        self._change, self._sides, derived = change, sides, sides.derived
        conditions = (part for source in sources for parts in source.chains for part in parts)
        tested = self._tested = {name for part in conditions if part.condition for name in part.names}
        # The headers that define a switch may have been read already, by whoever includes this file.
        earlier = sorted({home for name in tested if (home := derived.home(name))} - {change.path})
        trusted = None if exact else {"defined", *tested, *NAMES, *sides.head.definitions}
        base, head = (
            FileVersion(project, change.path, source, earlier, trusted)
            for project, source in zip(sides.projects, sources, strict=True)
        )
        self._versions = (base, head)
        self._dependencies = Dependencies(self._versions, derived)
        self._private = self._private_macros()
        self._groups = ChangedPlaces(change, self._dependencies, self._private).groups()
        self._names = {name for group in self._groups for name in group.names}
        self._operands = find_open_operands(self._dependencies)

    def run(self, is_enough: _Enough | None = None) -> tuple[list[LineDifference], str]:
        """The differences, and what to say of a hunk that has none.

        A macro is varied only once the preprocessor has asked for its value. Until then it is idle.
        With `is_enough`, the search ends as soon as that accepts the differences found so far.
        """
        names = {name.removeprefix(TOOLKIT) for name in self._names}
        idle = names - (self._tested & NAMES)
        idle |= {IMITATED + name for name in names & NAMES}
        while True:
            try:
                return self._attempt(idle, is_enough)
            except ValueNeeded as needed:
                if idle.isdisjoint(needed.names):
                    raise CannotJudge(f"the preprocessor finds no number in {min(needed.names)}") from needed
                idle -= needed.names

    def _attempt(self, idle: set[str], is_enough: _Enough | None) -> tuple[list[LineDifference], str]:
        dependencies, operands = self._dependencies, self._operands
        maker = TrialMaker(dependencies, operands, self._groups, idle, self._sides.switches)
        families = [maker.families(group) for group in self._groups]
        if not any(families):
            return [], "no supported configuration compiles this file"
        with tempfile.TemporaryDirectory(prefix="workbench-") as folder:
            sides = [
                Preprocessor(
                    dependencies, operands, side, self._names, self._private, Path(folder, str(side))
                )
                for side in (BASE, HEAD)
            ]

            def run(trials: list[PreprocessorTrial]) -> list[Courses]:
                return list(zip(sides[BASE].courses(trials), sides[HEAD].courses(trials), strict=True))

            rounds = Exploration(dependencies, operands, self._groups).rounds(families, run)
            differences: list[LineDifference] = []
            tried: set[Macros] = set()
            compared: set[object] = set()
            for explored in rounds if is_enough else [list(chain.from_iterable(rounds))]:
                tried.update(trial.macros for trial, _ in explored)
                differences += self._compare(sides, _distinct(explored, compared))
                if is_enough and is_enough(differences):
                    break
        return differences, f"the same tokens in {counted(len(tried), 'configuration')}"

    def _private_macros(self) -> set[str]:
        """Those that only one version has and no other file can see, and those that are gone for good."""
        path, texts = self._change.path, self._change.texts
        private = set()
        for side, version in enumerate(self._versions):
            for name in version.source.macros.keys() - self._versions[1 - side].source.macros.keys():
                is_needed = name in version.source.restored or may_use(texts[1 - side], name)
                if not is_needed and version.project.includes.is_private(path, name):
                    private.add(name)
        old, new = (set(IDENTIFIER.findall(without_comments(text))) for text in texts)
        definers = self._sides.base.tree.definers
        return private | {name for name in old - new if name in definers and name in self._sides.gone}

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
        step = BATCH_BYTES // size + 1
        for is_frozen, start in product((True, False), range(0, len(trials), step)):
            batch = trials[start : start + step]
            bases, heads = (side.output(batch, is_frozen) for side in sides)
            for trial, base, head in zip(batch, bases, heads, strict=True):
                for side, (line, text) in differing(_lines(base), _lines(head), _tokens):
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
        if side == BASE and text.startswith(MARK) and (macro := re.match(r"#(?:define|undef) (\w+)", shown)):
            tree = self._sides.head.tree
            if not any(may_use(tree.text(path), macro[1]) for path in self._versions[HEAD].files):
                doubt = doubt or self._sides.gone.doubt(macro[1])
        if doubt:
            return LineDifference(side, line, "unjudged", f"{why}, but {doubt}", trial.configuration)
        return LineDifference(side, line, "changed", why, trial.configuration)


def _distinct(
    explored: list[tuple[PreprocessorTrial, Courses]], compared: set[object]
) -> list[PreprocessorTrial]:
    """Preprocessing the whole file is costly, so it is done once for each set of arms, as `compared` notes.

    Trials without a doubt come first, so that a difference is blamed on one of them if it can be.
    """
    distinct = []
    for trial, (base, head) in sorted(explored, key=lambda found: bool(found[0].doubt)):
        key = (base.arms, head.arms, bool(trial.doubt))
        if key not in compared:
            compared |= {key, (base.arms, head.arms, True)}
            distinct.append(trial)
    return distinct


def _tokens(code: str) -> list[str]:
    """Without any anonymous namespace that holds nothing."""
    tokens: list[str] = []
    for token in tokenize(code):
        if token == "}" and tokens[-2:] == ["namespace", "{"]:
            del tokens[-2:]
        else:
            tokens.append(token)
    return tokens


def _lines(output: str) -> list[Line]:
    """The preprocessor's output, numbered as in the source."""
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
