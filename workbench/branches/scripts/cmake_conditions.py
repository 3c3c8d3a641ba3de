"""CMake conditions on a toolkit's version, as expressions that can be evaluated."""

import re
from collections.abc import Collection, Mapping
from itertools import groupby

from workbench.branches.configurations import triple
from workbench.branches.evaluation import Evaluator
from workbench.branches.expression import (
    MacroNode,
    NumberNode,
    Opaque,
    OperatorNode,
    ParsedCondition,
    Token,
    TruthNode,
    VendorValue,
    parse,
)
from workbench.branches.logic import TooHard
from workbench.branches.project import SourceProject
from workbench.branches.scripts.cmake_variables import (
    COMPARES_A_VERSION,
    COMPARISON,
    VARIABLES,
    VersionVariable,
)
from workbench.branches.verdicts import Assessment

_WORD = re.compile(r'[()]|"(?:[^"\\]|\\.)*"|[^\s()]+')
_CONNECTIVES = {"(": "(", ")": ")", "NOT": "!", "AND": "&&", "OR": "||"}


class CMakeCondition:
    def __init__(
        self,
        project: SourceProject,
        evaluator: Evaluator,
        place: str,
        versions: Mapping[str, str],
        own: Collection[str] = VARIABLES.keys(),
    ) -> None:
        """`versions` are sure to hold a toolkit's version here. `own` may hold something else."""
        self.unset: set[str] = set()
        """The variables that were taken to hold the toolkit's version, though they may not be set."""
        self._project, self._evaluator, self._logic = project, evaluator, evaluator.logic
        self._place, self._versions, self._own = place, versions, own
        self._gap: str | None = None

    def test(self, condition: str) -> Assessment:
        try:
            truth = self._evaluator.decide(parse(self._tokens(condition)))
        except (TooHard, RecursionError) as problem:
            return Assessment(self._logic.unknown(f"{condition} at {self._place}"), problem=str(problem))
        return Assessment(truth, gaps=((self._logic.true, self._gap),) if self._gap else ())

    def _tokens(self, condition: str) -> list[Token]:
        tokens: list[Token] = []
        for is_connective, words in groupby(_WORD.findall(condition), lambda word: word in _CONNECTIVES):
            if is_connective:
                tokens += [_CONNECTIVES[word] for word in words]
            else:
                tokens.append(self._operand(" ".join(words)))
        # CMake gives AND and OR the same precedence, unlike C, whose parser these tokens go to.
        levels: list[set[Token]] = [set()]
        for token in tokens:
            if token == "(":
                levels.append(set())
            elif token == ")" and len(levels) > 1:
                levels.pop()
            levels[-1].add(token)
            if {"&&", "||"} <= levels[-1]:
                raise TooHard("it mixes AND and OR without parentheses")
        return tokens

    def _operand(self, text: str) -> TruthNode:
        found = COMPARISON.fullmatch(text)
        name = found[1] if found else ""
        # The config's word that a variable is a copy of CMake's is taken as it is.
        variable = self._versions.get(name) or self._project.facts.define.get(name, name)
        if found and variable in VARIABLES and (name in self._versions or name not in self._own):
            if name not in self._versions:
                self.unset.add(name)
            return TruthNode(
                self._evaluator.decide(self._comparison(VARIABLES[variable], found[2], found[3], text))
            )
        if found and variable in VARIABLES:
            self._gap = f"the project's CMake files may give {name} another value"
            if "COMPILER" in name:
                self._gap += ", or choose Clang, whose version it then is"
        elif found and COMPARES_A_VERSION.search(text):
            self._gap = (
                f"if {variable} copies a variable like hip_VERSION, say so with `define` in [branches]"
            )
        elif COMPARES_A_VERSION.search(text):
            self._gap = f"`{text[:80]}` does not compare one of CMake's own toolkit versions with a number"
        return TruthNode(self._logic.unknown(f"{text} at {self._place}"))

    def _comparison(
        self, variable: VersionVariable, relation: str, version: str, text: str
    ) -> ParsedCondition:
        major, minor, patch = triple(version)
        if major > 99 or minor > 20 or (minor and not variable.scale[1]):
            raise TooHard(f"{version} is not a release's number")
        own = self._project.universe.platforms[variable.platform]
        # Without VERSION_, CMake compares real numbers: it reads 12.4.131 as 12.4, but 12.10 as 12.1.
        is_real = " VERSION_" not in text and bool(variable.scale[1])
        if is_real and (minor > 9 or re.search(r"\.0\d", version)):
            raise TooHard(f"without VERSION_, CMake reads {version} as a real number")
        if is_real:
            own &= ~self._project.universe.where(
                lambda toolkit: toolkit.versions.first[0] <= major and toolkit.versions.last >= (major, 10, 0)
            )
        state = (
            (own, VendorValue(variable.macro)),
            (self._logic.negate(own), Opaque(f"{text} at {self._place}")),
        )
        operands = (
            MacroNode(variable.macro, state),
            NumberNode(major * variable.scale[0] + minor * variable.scale[1]),
        )
        strictly: ParsedCondition = OperatorNode("<" if "LESS" in relation else ">", operands)
        if relation == "EQUAL":
            strictly = NumberNode(0)
        # When major and minor are equal, the variable's build number decides, and it is not known.
        tie = self._logic.unknown(f"{text} at {self._place}")
        if is_real or not variable.scale[1] or (not patch and relation in ("LESS", "GREATER_EQUAL")):
            tie = self._logic.true if "EQUAL" in relation else 0
        return OperatorNode(
            "||", (strictly, OperatorNode("&&", (OperatorNode("==", operands), TruthNode(tie))))
        )
