"""Let Python decide a test of a version, among stand-ins for `torch` and `cupy`."""

import ast
import re
from collections.abc import Callable
from functools import cache, total_ordering
from types import SimpleNamespace

from packaging.version import Version

from workbench.branches.proof.script_samples import ReleaseSample
from workbench.branches.scripts import python_conditions as python
from workbench.branches.scripts.python_names import PythonNames

# The project's code is given to `eval` only if it is made of these, and can do nothing but read.
_READING_NODES = (
    ast.Compare,
    ast.Constant,
    ast.Tuple,
    ast.Name,
    ast.Attribute,
    ast.Call,
    ast.Subscript,
    ast.Slice,
    ast.cmpop,
    ast.expr_context,
    ast.GeneratorExp,
    ast.comprehension,
)
_READING_ATTRIBUTES = {
    "cuda",
    "hip",
    "version",
    "split",
    "is_hip",
    "_is_hip_environment",
    "get_build_version",
    "getVersion",
}
_LIBRARY_PATH = re.compile(r"\b(?:\w+\.)*_?(?=(?:runtime|driver|cusparse)\.)|\b(?:\w+\.)+(?=_get_torch)")
_CLASS_PREFIX = "workbench_"


class PythonDecider:
    def __init__(self, sample: ReleaseSample, names: PythonNames) -> None:
        self._names = names
        cuda, hip = sample.macros.get("CUDA_VERSION"), sample.macros.get("HIP_VERSION")
        is_rocm = sample.toolkit.platform == "rocm"
        cuda_pair = sample.release[:2] if cuda else (0, 0)
        hip_parts = (*divmod(sample.macros["TORCH_HIP_VERSION"], 100), sample.build) if is_rocm else (0, 0)
        self._cuda = _dotted(cuda_pair) if cuda else None
        versions = SimpleNamespace(cuda=self._cuda, hip=_dotted(hip_parts) if is_rocm else None)
        # Before ROCm 5 the runtime reported a number of its own.
        at_run_time = None if is_rocm and sample.release < (5,) else cuda or hip
        cusparse = _returning(sample.macros.get("CUSPARSE_VERSION"))
        self._globals: dict[str, object] = {
            "__builtins__": {"int": int, "float": float, "tuple": tuple, "map": map},
            f"{_CLASS_PREFIX}Version": Version,
            f"{_CLASS_PREFIX}LooseVersion": _LooseVersion,
            f"{_CLASS_PREFIX}TorchVersion": _TorchVersion,
            "torch": SimpleNamespace(version=versions),
            "_get_torch_cuda_version": _returning(cuda_pair),
            "_get_torch_rocm_version": _returning(hip_parts),
            "runtimeGetVersion": _returning(at_run_time),
            "runtime": SimpleNamespace(is_hip=is_rocm, _is_hip_environment=is_rocm),
            "driver": SimpleNamespace(get_build_version=_returning(cuda or hip)),
            "cusparse": SimpleNamespace(get_build_version=cusparse, getVersion=cusparse),
            "CUPY_CUDA_VERSION": cuda or 0,
            "CUPY_HIP_VERSION": hip or 0,
        }
        if not is_rocm:
            self._globals["TEST_WITH_ROCM"] = False

    def __call__(self, condition: str) -> bool | str:
        """The condition's value, or what is left of it."""
        node = _parsed(condition)
        return self._reduced(node) if node else condition

    def _reduced(self, node: ast.expr) -> bool | str:
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            inner = self._reduced(node.operand)
            return f"not {inner}" if isinstance(inner, str) else not inner
        if not isinstance(node, ast.BoolOp):
            return self._evaluated(node)
        # One true operand decides an `or`, and one false operand an `and`.
        decisive = isinstance(node.op, ast.Or)
        undecided: list[str] = []
        for value in map(self._reduced, node.values):
            if isinstance(value, str):
                undecided.append(value)
            elif value is decisive:
                if not any(map(_may_have_effects, undecided)):
                    return decisive
                undecided.append(str(decisive))
                break
        if not undecided:
            return not decisive
        if len(undecided) == 1:
            return undecided[0]
        connective = " or " if decisive else " and "
        return f"({connective.join(undecided)})"

    def _evaluated(self, node: ast.expr) -> bool | str:
        text, code = _in_terms_of_stand_ins(node, self._names)
        if code is None:
            return text
        try:
            return bool(eval(code, dict(self._globals)))
        except TypeError:
            # It fails for real, as `Version(...) < "12.1"` does: that is neither true nor false.
            return text.replace("torch.version.cuda", repr(self._cuda)) if self._cuda else text
        except (NameError, AttributeError, ValueError, LookupError):
            return text


def _dotted(parts: tuple[int, ...]) -> str:
    return ".".join(map(str, parts))


def _may_have_effects(operand: str) -> bool:
    return bool(re.search(r"\w\(|:=", operand)) and not python.MENTIONS_A_VERSION.search(operand)


@cache
def _parsed(condition: str) -> ast.expr | None:
    concerned = python.MENTIONS_A_VERSION.search(condition) or re.search("is_hip|TEST_WITH_ROCM", condition)
    return python.parse_condition(condition) if concerned else None


@cache
def _in_terms_of_stand_ins(node: ast.expr, names: PythonNames) -> tuple[str, str | None]:
    """The operand's text, and the code to evaluate for it; none unless it can only read the stand-ins."""
    text = ast.unparse(node)
    short = python.parse_condition(_LIBRARY_PATH.sub("", text).replace("runtime.runtimeGet", "runtimeGet"))
    # What was built with one release may run with another, and this operand may be there to notice.
    if short is None or ("get_build_version" in text and "etVersion" in text):
        return text, None
    for part in ast.walk(short):
        if isinstance(part, ast.Call) and (kind := names.version_class(ast.unparse(part.func))):
            part.func = ast.Name(_CLASS_PREFIX + kind, ast.Load())
    for part in ast.walk(short):
        if not isinstance(part, _READING_NODES):
            return text, None
        if isinstance(part, ast.Attribute) and part.attr not in _READING_ATTRIBUTES:
            return text, None
    return text, ast.unparse(short)


def _returning(value: object) -> Callable[[], object]:
    def call() -> object:
        if value is None:
            raise LookupError
        return value

    return call


@total_ordering
class _LooseVersion:
    """As in distutils, which Python no longer has: the parts are compared as a list, with no zeros added."""

    def __init__(self, text: str) -> None:
        self._parts = [int(part) for part in str.split(text, ".")]

    def __eq__(self, other: object) -> bool:
        return self._parts == self._parts_of(other)

    def __lt__(self, other: object) -> bool:
        return self._parts < self._parts_of(other)

    @staticmethod
    def _parts_of(other: object) -> list[int]:
        if isinstance(other, str):
            other = _LooseVersion(other)
        if not isinstance(other, _LooseVersion):
            raise ValueError(other)
        return other._parts


@total_ordering
class _TorchVersion:
    """PyTorch's, which is a `Version` that also compares with text and with tuples."""

    def __init__(self, text: str) -> None:
        self._version = Version(text)

    def __str__(self) -> str:
        return str(self._version)

    def __eq__(self, other: object) -> bool:
        return self._version == self._version_of(other)

    def __lt__(self, other: object) -> bool:
        return self._version < self._version_of(other)

    @staticmethod
    def _version_of(other: object) -> Version:
        if isinstance(other, tuple):
            return Version(_dotted(other))
        if not isinstance(other, str | Version | _TorchVersion):
            raise ValueError(other)
        return Version(str(other))
