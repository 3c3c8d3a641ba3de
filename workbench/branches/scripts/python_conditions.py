"""Python and Cython conditions on PyTorch's and CuPy's versions, as expressions that can be evaluated."""

import ast
import re
import warnings
from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

from workbench.branches.evaluation import Evaluator
from workbench.branches.expression import (
    MacroNode,
    Meaning,
    NumberNode,
    Opaque,
    OperatorNode,
    ParsedCondition,
    TruthNode,
    VendorValue,
)
from workbench.branches.logic import Condition, TooHard
from workbench.branches.project import SourceProject
from workbench.branches.scripts.python_names import PythonNames
from workbench.branches.verdicts import Assessment
from workbench.matrix.support import Platform

MENTIONS_A_VERSION = re.compile(
    r"torch\.version\.(cuda|hip)|_get_torch_(cuda|rocm)_version|runtimeGetVersion|CUPY_(CUDA|HIP)_VERSION"
    r"|(driver|cusparse)\.get_build_version|cusparse\.getVersion"
)
COMPILERS = "nvcc|hipcc|hipconfig|icpx"
"""A script may run one of these, and read a version from what it prints."""
MARKERS = ("torch.version.", "_get_torch_", "etVersion", "CUPY_", "get_build_version", *COMPILERS.split("|"))
SKIP = re.compile(r"@(?:\w+\.)*(skip[iI]f|skipUnless)\s*\(")
_RELATIONS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
_CUDA, _HIP = r"torch\.version\.cuda", r"torch\.version\.hip"
_NUMBERS = (
    rf"tuple\((map\(int, {_CUDA}\.split\('\.'\)(\[:2\])?\)|\(int\(\w\) for \w in {_CUDA}\.split\('\.'\)\))\)"
)
_ON_ROCM = re.compile(rf"(\w+\.)*_?runtime\.(is_hip|_is_hip_environment)|{_HIP}( is not None)?")
# What each spelling stands for: a macro for each platform, and whether it is 0 on the others.
_INTEGERS: list[tuple[str, dict[Platform, str], bool]] = [
    (r"(\w+\.)*runtimeGetVersion\(\)", {"cuda": "CUDA_VERSION", "rocm": "HIP_VERSION"}, False),
    (r"(\w+\.)*_?driver\.get_build_version\(\)", {"cuda": "CUDA_VERSION", "rocm": "HIP_VERSION"}, False),
    (r"(\w+\.)*_?cusparse\.(get_build_version|getVersion)\(\)", {"cuda": "CUSPARSE_VERSION"}, False),
    ("CUPY_CUDA_VERSION", {"cuda": "CUDA_VERSION"}, True),
    ("CUPY_HIP_VERSION", {"rocm": "HIP_VERSION"}, True),
    (rf"int\({_CUDA}\.split\('\.'\)\[0\]\)", {"cuda": "CUDA_RELEASE_MAJOR"}, False),
]
_TORCH_CUDA_PAIR = re.compile(r"(\w+\.)*_get_torch_cuda_version\(\)")
_TORCH_ROCM_TUPLE = re.compile(r"(\w+\.)*_get_torch_rocm_version\(\)")
_PARSED_CUDA = re.compile(rf"([\w.]+)\({_CUDA}\)")
# A minor number of two digits is none of CUDA's.
_TUPLE = re.compile(r"\(\d+,( \d(, \d+)*)?\)")
_TEXT = r"'\d+(?:\.\d(?:\.\d+)*)?'"


def parse_python(code: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def parse_condition(code: str) -> ast.expr | None:
    match parse_python(f"({code})"):
        case ast.Module(body=[ast.Expr(value)]):
            return value
    return None


class SkipDecorator(NamedTuple):
    condition: ast.expr
    runs_if: bool
    """The value of the condition at which the test is run."""


def skip_condition(code: str) -> SkipDecorator | None:
    if (skip := SKIP.match(code)) and isinstance(call := parse_condition(code[1:]), ast.Call) and call.args:
        return SkipDecorator(call.args[0], runs_if=skip[1] == "skipUnless")
    return None


class PythonCondition:
    def __init__(
        self,
        project: SourceProject,
        evaluator: Evaluator,
        place: str,
        aliases: Mapping[str, str],
        names: PythonNames,
        doubt: str | None,
    ) -> None:
        self.is_plain = True
        """Nothing else is lost with it: it calls nothing unknown, and leaves no variable unused."""
        self._project, self._evaluator, self._logic = project, evaluator, evaluator.logic
        self._place, self._aliases, self._doubt = place, aliases, doubt
        self._names = names
        self._suspicion: str | None = None
        self._gaps: list[tuple[Condition, str]] = []

    def test(self, node: ast.expr | None) -> Assessment:
        try:
            if node is None or self._doubt:
                raise TooHard(self._doubt or "it is not a Python expression")
            expression = self._truth(node)
            if suspicion := self._suspicion or self._evaluator.suspicion(expression):
                return Assessment(self._logic.unknown(self._place), suspicion=suspicion)
            return Assessment(self._evaluator.decide(expression), gaps=tuple(self._gaps))
        except (TooHard, RecursionError) as problem:
            self.is_plain = False
            return Assessment(self._logic.unknown(self._place), problem=str(problem))

    def _spelling(self, node: ast.expr) -> str:
        if isinstance(node, ast.Name) and node.id in self._aliases:
            self.is_plain = False
            return self._aliases[node.id]
        return ast.unparse(node)

    def _truth(self, node: ast.expr) -> ParsedCondition:
        match node:
            case ast.BoolOp(operator, values):
                return _joined(
                    "&&" if isinstance(operator, ast.And) else "||", list(map(self._truth, values))
                )
            case ast.UnaryOp(ast.Not(), operand):
                return OperatorNode("!", (self._truth(operand),))
        if (platform := self._platform(self._spelling(node))) is not None:
            return TruthNode(platform)
        if isinstance(node, ast.Compare):
            sides = pairwise(self._spelling(side) for side in (node.left, *node.comparators))
            parts = [
                self._compare(a, _RELATIONS.get(type(op)), b)
                for op, (a, b) in zip(node.ops, sides, strict=True)
            ]
            if all(parts):
                return _joined("&&", [part for part in parts if part])
        return self._integer(self._spelling(node)) or self._unknown(node)

    def _platform(self, spelling: str) -> Condition | None:
        masks = self._project.universe.platforms
        if _ON_ROCM.fullmatch(spelling):
            return masks["rocm"]
        if re.fullmatch(rf"{_CUDA}( is not None)?", spelling):
            return masks["cuda"]
        if found := re.fullmatch(r"torch\.version\.(cuda|hip) is None", spelling):
            return self._logic.negate(masks["cuda" if found[1] == "cuda" else "rocm"])
        if spelling == "TEST_WITH_ROCM":
            return self._logic.both(masks["rocm"], self._logic.unknown(spelling))
        return None

    def _unknown(self, node: ast.expr) -> ParsedCondition:
        spelling = ast.unparse(node)
        self.is_plain &= not any(
            isinstance(part, ast.Call | ast.NamedExpr | ast.Await) for part in ast.walk(node)
        )
        if MENTIONS_A_VERSION.search(spelling):
            self._gaps.append(
                (self._logic.true, f"`{spelling[:80]}` is not a form of comparison that is understood")
            )
        return TruthNode(self._logic.unknown(f"{spelling} at {self._place}:{node.col_offset}"))

    def _compare(self, left: str, relation: str | None, right: str) -> ParsedCondition | None:
        """None unless one side is a version and the other a constant, in a form that is understood."""
        if relation is None:
            return None
        for version, literal, is_mirrored in ((left, right, False), (right, left, True)):
            if re.fullmatch(rf"{_CUDA}|{_HIP}", version) and literal[0] == "'" and relation[0] in "<>":
                self._suspicion = 'it compares versions as text, in which "9.2" comes after "11.0"'
            # ROCm's tuple has a third number, so it never equals a pair: only these two relations are clear.
            is_clear_for_rocm = relation in ((">", "<=") if is_mirrored else ("<", ">="))
            if operands := self._operands(version, literal, is_clear_for_rocm):
                return OperatorNode(relation, operands[::-1] if is_mirrored else operands)
        return None

    def _operands(
        self, version: str, literal: str, is_clear_for_rocm: bool
    ) -> tuple[MacroNode, NumberNode] | None:
        """The macro that a version stands for, and the constant in that macro's encoding."""
        if literal.isdecimal() and (variable := self._integer(version)):
            return variable, NumberNode(int(literal))
        if threshold := self._cuda_threshold(version, literal):
            is_zero_elsewhere = bool(_TORCH_CUDA_PAIR.fullmatch(version))
            return self._variable({"cuda": "CUDA_VERSION"}, is_zero_elsewhere), NumberNode(threshold)
        pair = re.fullmatch(r"\((\d+), (\d+)\)", literal)
        if pair and is_clear_for_rocm and _TORCH_ROCM_TUPLE.fullmatch(version):
            variable = self._variable({"rocm": "TORCH_HIP_VERSION"}, zero_elsewhere=True)
            return variable, NumberNode(int(pair[1]) * 100 + int(pair[2]))
        return None

    def _cuda_threshold(self, version: str, literal: str) -> int | None:
        """If this compares PyTorch's CUDA version with a constant, the constant on `CUDA_VERSION`'s scale."""
        if _TORCH_CUDA_PAIR.fullmatch(version) or re.fullmatch(_NUMBERS, version):
            return _on_cudas_scale(literal, pads_with_zeros=False) if _TUPLE.fullmatch(literal) else None
        parsed = _PARSED_CUDA.fullmatch(version)
        if not parsed:
            return None
        if parsed[1] == "float":
            is_number = re.fullmatch(r"\d+(\.\d)?", literal)
            return _on_cudas_scale(literal, pads_with_zeros=True) if is_number else None
        kind = self._names.version_class(parsed[1])
        if call := re.fullmatch(rf"([\w.]+)\(({_TEXT})\)", literal):
            is_comparable, literal = self._names.version_class(call[1]) == kind, call[2]
        else:
            is_comparable = kind != "Version" and bool(re.fullmatch(_TEXT, literal))
        if kind is None or not is_comparable:
            return None
        return _on_cudas_scale(literal, pads_with_zeros=kind != "LooseVersion")

    def _integer(self, spelling: str) -> MacroNode | None:
        for pattern, macros, zero_elsewhere in _INTEGERS:
            if re.fullmatch(pattern, spelling):
                return self._variable(macros, zero_elsewhere, "runtimeGetVersion" in spelling)
        return None

    def _variable(
        self, macros: dict[Platform, str], zero_elsewhere: bool, at_run_time: bool = False
    ) -> MacroNode:
        universe = self._project.universe
        state: list[tuple[Condition, Meaning]] = []
        # Before ROCm 5 the runtime reported a number of its own.
        early = universe.where(lambda toolkit: toolkit.versions.first < (5,)) if at_run_time else 0
        rest = universe.all
        for platform, macro in macros.items():
            mask = self._project.having(macro) & ~early
            mask &= universe.platforms[platform]
            state.append((mask, VendorValue(macro)))
            rest &= ~mask
        name = " or ".join(macros.values())
        return MacroNode(
            name, (*state, (rest, None if zero_elsewhere else Opaque(f"{name} at {self._place}")))
        )


def _on_cudas_scale(literal: str, pads_with_zeros: bool) -> int:
    """PyTorch's version has two parts. A constant that no such version equals falls between two releases.

    Unless zeros are added to the shorter side, 11 < 11.0 < 11.0.0.
    """
    major, *rest = map(int, re.findall(r"\d+", literal))
    if not rest:
        return major * 1000 if pads_with_zeros else major * 1000 - 1
    minor, *patch = rest
    is_above = any(patch) if pads_with_zeros else bool(patch)
    return major * 1000 + minor * 10 + (1 if is_above else 0)


def _joined(operator: str, operands: list[ParsedCondition]) -> ParsedCondition:
    result = operands[0]
    for operand in operands[1:]:
        result = OperatorNode(operator, (result, operand))
    return result
