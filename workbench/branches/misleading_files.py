"""Files whose version tests may not mean what they seem to. Nothing in them is pruned or proved."""

import posixpath
import re

from workbench.branches.scripts.outline import outline_python
from workbench.branches.scripts.python_names import PythonNames
from workbench.branches.source import Unbalanced
from workbench.branches.tree import SourceTree, language

_TEMPLATE_BLOCK = re.compile(r"^[ \t]*\{%[-+]?\s*(if|for)\b", re.MULTILINE)
_SPELLED_OUT_HASH = re.compile(r"^[ \t]*(%:|\?\?=)[ \t]*(if|el|def|undef|include)", re.MULTILINE)
_VENDORS_INCLUDE_GUARDS = frozenset({"__cuda_cuda_h__", "__CUDA_RUNTIME_API_H__", "CUSPARSE_H_"})
_OWN_VERSION = re.compile(
    r"\bdef\s+(_get_torch_(?:cuda|rocm)_version|runtimeGetVersion)\b"
    r"|\b(CUPY_(?:CUDA|HIP)_VERSION|TEST_WITH_ROCM|torch\.version\.(?:cuda|hip))\s*=(?!=)"
)
_OTHER_RUNTIME = re.compile(r"\b(?!_?runtime\b)\w+\.runtimeGetVersion\(")
_VERSION_NAME = re.compile(
    r"(?<![\w.])(?:\w+\.)*(?:torch\.version\.(?:cuda|hip)|_get_torch_(?:cuda|rocm)_version|runtimeGetVersion"
    r"|CUPY_(?:CUDA|HIP)_VERSION|_?(?:driver|cusparse)\.(?:get_build_version|getVersion)"
    r"|_?runtime\.(?:is_hip|_is_hip_environment)|TEST_WITH_ROCM)\b"
)
_VERSION_MARKER = re.compile(r"ersion|VERSION|_hip|ROCM")
_LIBRARIES = ("cusparse", "_cusparse", "driver", "_driver", "runtime", "_runtime")
_OWNERS = ("torch", "cupy", "cupyx", "cupy_backends")


def doubt_about(tree: SourceTree, path: str) -> str | None:
    text = tree.text(path)
    if language(path) == "python":
        return _in_python(text) or _borrowed_name(path, text)
    if language(path) != "c":
        return None
    if "{%" in text and _TEMPLATE_BLOCK.search(text):
        return "a template engine decides which of this file's lines are compiled"
    if ("%:" in text or "??=" in text) and _SPELLED_OUT_HASH.search(text):
        return "this file writes a directive with a digraph or a trigraph"
    summary = tree.summaries[path]
    if kept_out := sorted(summary.defined & _VENDORS_INCLUDE_GUARDS):
        return f"this file defines {kept_out[0]}, which keeps a vendor's header out"
    quoted = [spelled[1:] for spelled in summary.includes if spelled[0] == '"']
    for link in tree.links.get(path, ()):
        for name in quoted:
            ours, theirs = (tree.root / posixpath.dirname(includer) / name for includer in (path, link))
            if ours.resolve() != theirs.resolve() and (ours.exists() or theirs.exists()):
                return f'through the link {link}, "{name}" is another file'
    return None


def _in_python(text: str) -> str | None:
    for found in _OWN_VERSION.finditer(text):
        name = found[1] or found[2]
        if len(re.findall(rf"\b{name}\b", text)) > 1:
            return f"this file has its own {name}"
    other = _OTHER_RUNTIME.search(text)
    return f"`{other[0]})` may not be CuPy's" if other else None


def _borrowed_name(path: str, text: str) -> str | None:
    """A name that looks like PyTorch's or CuPy's, but comes from somewhere else."""
    spellings = sorted(set(_VERSION_NAME.findall(text))) if _VERSION_MARKER.search(text) else []
    if not spellings:
        return None
    try:
        names = PythonNames(outline_python(text))
    except Unbalanced:
        return None
    package = path.partition("/")[0]
    for spelled in spellings:
        root = spelled.partition(".")[0]
        origins = names.imports.get(root, set())
        # No import can bring one of Cython's constants, and PyTorch and CuPy know their own names.
        is_constant = root.startswith("CUPY_") and not path.endswith(".py")
        if not origins and not is_constant and package not in _OWNERS:
            origins = names.imports.get("*", set())
        # A relative import stays within the package that holds this file.
        packages = {origin.partition(".")[0] or package for origin in origins}
        # As in `import cusparselt as cusparse`.
        is_renamed = root in _LIBRARIES and any(
            origin.rpartition(".")[2].lstrip("_") != root.lstrip("_")
            for origin in names.imports.get(root, ())
        )
        if is_renamed or not packages.issubset(_OWNERS) or (root != spelled and names.is_rebound(root)):
            return f"`{spelled}` may not be PyTorch's or CuPy's here"
    return None
