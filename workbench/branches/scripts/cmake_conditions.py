"""CMake conditions on a toolkit's version, as expressions that can be evaluated."""

import re
from itertools import groupby
from typing import NamedTuple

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
from workbench.branches.scripts.outline import Statement
from workbench.branches.verdicts import Assessment
from workbench.matrix.support import Platform


class VersionVariable(NamedTuple):
    platform: Platform
    macro: str
    scale: tuple[int, int]
    """How the macro weighs the major and the minor number."""
    setter: str
    """Matches a command after which the variable is sure to be set."""


_ARGUMENTS = r'(?:(?:"[^"]*"|[^\s()"]+)\s+)*'


def _package(name: str) -> str:
    return rf"(?i:find_package)\s*\(\s*{name}\s+{_ARGUMENTS}REQUIRED[\s)]"


_CUDA_LANGUAGE = rf"(?i:enable_language\s*\(|project\s*\(\s*\S+\s)\s*{_ARGUMENTS}CUDA(?![^)]*\sOPTIONAL)[\s)]"
VARIABLES = {
    "CUDAToolkit_VERSION": VersionVariable("cuda", "CUDA_VERSION", (1000, 10), _package("CUDAToolkit")),
    "CUDAToolkit_VERSION_MAJOR": VersionVariable(
        "cuda", "CUDA_RELEASE_MAJOR", (1, 0), _package("CUDAToolkit")
    ),
    "CMAKE_CUDA_COMPILER_VERSION": VersionVariable("cuda", "CUDA_VERSION", (1000, 10), _CUDA_LANGUAGE),
    "CUDA_VERSION": VersionVariable("cuda", "CUDA_VERSION", (1000, 10), _package("CUDA")),
    "CUDA_VERSION_STRING": VersionVariable("cuda", "CUDA_VERSION", (1000, 10), _package("CUDA")),
    "CUDA_VERSION_MAJOR": VersionVariable("cuda", "CUDA_RELEASE_MAJOR", (1, 0), _package("CUDA")),
    "hip_VERSION": VersionVariable("rocm", "TORCH_HIP_VERSION", (100, 1), _package("hip")),
    "HIP_VERSION": VersionVariable("rocm", "TORCH_HIP_VERSION", (100, 1), _package("HIP")),
    "hip_VERSION_MAJOR": VersionVariable("rocm", "HIP_VERSION_MAJOR", (1, 0), _package("hip")),
}
_RELATION = r"(?:VERSION_)?(LESS_EQUAL|GREATER_EQUAL|LESS|GREATER|EQUAL)"
COMPARES_A_VERSION = re.compile(rf'(?i:cuda|hip|rocm|mkl)\w*_VERSION\w*\}}?"?\s+{_RELATION}\b')
COMPARISON = re.compile(
    # In quotes, a name is only text unless it is written as "${NAME}".
    rf'(?:"?\$\{{|(?<![\w"]))(\w+)(?:\}}"?)?\s+{_RELATION}\s+"?(\d{{1,9}}(?:\.\d{{1,9}})*)"?(?=[\s)]|$)'
)
_BARE_NAME = re.compile(r"(?<![\w{])\w+_VERSION\w*(?![\w=:])")
_NO_ASSIGNMENT = re.compile(r"#.*|\b(?i:(?:else|end)?if|else|message)\s*\((?:[^()]|\([^()]*\))*")
_WORD = re.compile(r'[()]|"(?:[^"\\]|\\.)*"|[^\s()]+')
_CONNECTIVES = {"(": "(", ")": ")", "NOT": "!", "AND": "&&", "OR": "||"}


def sure_to_have_run(earlier: list[Statement], command: Statement) -> list[Statement]:
    """The commands that are sure to have run after one more, of those that may set a version."""
    # What the body of a function or a loop finds is not found outside it.
    if re.match(r"(?i)end(function|macro|block|foreach|while)\b", command.code):
        return []
    if re.match(r"(?i)find_package|enable_language|project", command.code):
        return [*earlier, command]
    return earlier


def is_set(variable: str, earlier: list[Statement]) -> bool:
    """`earlier` are the commands that are sure to have run."""
    return any(re.match(VARIABLES[variable].setter, command.code) for command in earlier)


def own_variables(project: SourceProject, script: str) -> set[str]:
    """The version variables that may hold something other than the toolkit's version, in this script."""
    own = set()
    # Outside a condition, a variable's bare name is there to be assigned: by `string`, a loop or a function.
    assignable = set(_BARE_NAME.findall(_NO_ASSIGNMENT.sub("", script)))
    for name, variable in VARIABLES.items():
        has_own_finder = any(
            re.match(variable.setter, f"find_package({package} REQUIRED)")
            for package in project.scripts.cmake_finders
        )
        may_be_clangs = "COMPILER" in name and ("Clang" in script or project.scripts.compiles_cu_with_clang)
        if name in assignable or name in project.scripts.cmake_assignments or has_own_finder or may_be_clangs:
            own.add(name)
    return own


class CMakeCondition:
    def __init__(self, project: SourceProject, evaluator: Evaluator, place: str, own: set[str]) -> None:
        self.variables: set[str] = set()
        self.is_plain = True
        """It compares versions and does nothing else."""
        self._project, self._evaluator, self._logic = project, evaluator, evaluator.logic
        self._place, self._own = place, own
        self._gap: str | None = None

    def test(self, condition: str) -> Assessment:
        try:
            truth = self._evaluator.decide(parse(self._tokens(condition)))
        except (TooHard, RecursionError) as problem:
            self.is_plain = False
            return Assessment(self._logic.unknown(self._place), problem=str(problem))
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
        variable = self._project.facts.define.get(found[1], found[1]) if found else ""
        # The config's word that a variable is a copy of CMake's is taken as it is.
        is_the_toolkits = variable in VARIABLES and not (found and found[1] in self._own)
        # Without VERSION_, CMake compares numbers, and 12.4.131 is not one.
        if found and is_the_toolkits and (" VERSION_" in text or "MAJOR" in variable):
            self.variables.add(variable)
            self.is_plain &= variable == found[1]
            return TruthNode(
                self._evaluator.decide(self._comparison(VARIABLES[variable], found[2], found[3], text))
            )
        self.is_plain = False
        if found and variable not in VARIABLES and COMPARES_A_VERSION.search(text):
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
        if not variable.scale[1] or (not patch and relation in ("LESS", "GREATER_EQUAL")):
            tie = self._logic.true if "EQUAL" in relation else 0
        return OperatorNode(
            "||", (strictly, OperatorNode("&&", (OperatorNode("==", operands), TruthNode(tie))))
        )
