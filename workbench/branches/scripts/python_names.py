"""What the names in a Python or Cython file stand for, as far as its imports show."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Literal

from workbench.branches.scripts.outline import OutlineItem, Statement, statements_in
from workbench.branches.source import IDENTIFIER

VersionClass = Literal["Version", "LooseVersion", "TorchVersion"]
"""They differ: to `LooseVersion`, "11.0" is less than "11.0.0", and `Version` does not compare with text."""

_VERSION_CLASSES: dict[VersionClass, str] = {
    "Version": r"(\w+\.)*packaging\.version\.(Version|parse)|pkg_resources\.parse_version",
    "LooseVersion": r"(distutils\.version|setuptools\._?distutils\.version|looseversion)\.LooseVersion",
    "TorchVersion": r"torch\.torch_version\.TorchVersion",
}
# A name that the file does not bind, as in a Cython include, is taken to have its usual meaning.
_USUAL_ORIGINS = {
    "version": "packaging.version",
    "Version": "packaging.version.Version",
    "parse": "packaging.version.parse",
    "parse_version": "pkg_resources.parse_version",
    "LooseVersion": "distutils.version.LooseVersion",
    "TorchVersion": "torch.torch_version.TorchVersion",
}
_IMPORT = re.compile(r"(?:^|[:;]\s*)(?:from\s+(\S+)\s+)?c?import\b([^;]*)")
_STRING = re.compile(r"'[^']*'|\"[^\"]*\"")
_ASKS_THE_RUNTIME = re.compile(r"\b(runtimeGetVersion|getVersion)\(")


def guarded_version_calls(statement: Statement) -> list[Statement]:
    """Those in this `try`, if it is one. Asking a library for its version raises where there is none."""
    if not re.match(r"try\s*:", statement.code):
        return []
    return [inner for inner in statements_in(statement.body) if _ASKS_THE_RUNTIME.search(inner.code)]


class PythonNames:
    def __init__(self, outline: list[OutlineItem]) -> None:
        self.imports: dict[str, set[str]] = {}
        """For each name, what is imported under it. `*` has the modules that are imported whole."""
        self._other_statements: list[str] = []
        for statement in statements_in(outline):
            code = _STRING.sub("''", statement.code)
            for module, names in _IMPORT.findall(code):
                self._note_import(module, names)
            self._other_statements.append(_IMPORT.sub("", code))
        self._rebound: dict[str, bool] = {}

    def version_class(self, callee: str) -> VersionClass | None:
        """The class of what a call such as `version.parse` returns; none unless that is certain."""
        root, dot, rest = callee.partition(".")
        if self.is_rebound(root) or (root not in self.imports and "*" in self.imports):
            return None
        origins = self.imports.get(root) or {_USUAL_ORIGINS.get(root, root)}
        for name, pattern in _VERSION_CLASSES.items():
            if all(re.fullmatch(pattern, origin + dot + rest) for origin in origins):
                return name
        return None

    def is_rebound(self, name: str) -> bool:
        """Whether anything but an import may give this name a value."""
        if name not in self._rebound:
            word = rf"(?<![\w.]){re.escape(name)}\b(?![.\[])"
            binds = re.compile(
                rf"\b(def|class|as)\s+{word}|^(async\s+)?def\b.*{word}|\b(for|lambda)\b((?!\bin\b)[^:])*{word}"
                rf"|(^[(\[]?|^[^(]*[:=]|\)\s*:|;)[\w\s,*]*{word}[\w\s,*]*[)\]]?\s*(:[^=]*)?=(?!=)"
                rf"|{word}\s*:="
            )
            self._rebound[name] = any(binds.search(code) for code in self._other_statements if name in code)
        return self._rebound[name]

    def _note_import(self, module: str, names: str) -> None:
        for entry in names.strip(" ()").split(","):
            words = entry.split()
            if not words:
                continue
            if module:
                name, origin = words[-1], f"{module}.{words[0]}"
            elif len(words) > 1:
                name, origin = words[-1], words[0]
            else:
                name = origin = words[0].partition(".")[0]
            self.imports.setdefault(name, set()).add(origin)


def newly_unused(statements: list[Statement], before: str, after: str) -> Iterator[tuple[Statement, str]]:
    """The imports and private helpers that a file's text used before, and names only once after."""
    old, new = (Counter(IDENTIFIER.findall(text)) for text in (before, after))
    for statement in statements:
        if imported := re.fullmatch(r"(?:from \S+ )?c?import (.*)", statement.code):
            names = re.findall(r"(\w+)\s*(?:,|\)|$)", imported[1])
        else:
            names = re.findall(r"^(?:(?:def|class) )?(_[^\W_]\w*)\s*[(:=]", statement.code)
        yield from ((statement, name) for name in names if new[name] == 1 < old[name])
