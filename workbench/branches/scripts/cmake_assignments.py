"""What a project's own CMake files may do to a variable. They are searched as text, all of them at once."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import cached_property

from workbench.branches.scripts.cmake_variables import VARIABLES

_ASSIGNMENT = re.compile(r"\b(?i:(?:un)?set)\s*\(\s*(\w+)([^)]*)|_VARIABLE\s+(\w+)")
_COMPUTED_ASSIGNMENT = re.compile(r"\b(?i:set)\s*\(\s*(\w*\$\{[\w${}]*\}\w*)([^)]*)")
_BINDS_NAMES = re.compile(r"\b(?i:foreach|function|macro)\s*\(([^)]*)")
_BARE_NAME = re.compile(r"(?<![\w{@])\w+(?![\w=:])")
_NO_ASSIGNMENT = re.compile(r"#.*|\b(?i:(?:else|end)?if|else|message)\s*\((?:[^()]|\([^()]*\))*")
_COPY = re.compile(r'\s*"?\$\{(\w+)\}"?\s*')
_MAJOR_DOT_MINOR = re.compile(r'\s*"?\$\{(CUDA(?:Toolkit)?_VERSION)_MAJOR\}\.\$\{\1_MINOR\}"?\s*')
_LEAVES_IT_OFF = re.compile(
    r'(?is)\s*((OFF|FALSE|NO|0|"")(\s.*)?||\S+\s+CACHE\b(?!.*\b(FORCE|INTERNAL)\b).*)'
)
_OPTION = re.compile(r"(?i:option)\s*\(\s*(\w+)")
_FIND_MODULE = re.compile(r"(?:^|/)Find(\w+)\.cmake$")


class Assignments:
    def __init__(self, scripts: Mapping[str, str], with_clang: bool) -> None:
        """`scripts` has the text of each CMake file. `with_clang` says that Clang may compile CUDA."""
        self._scripts, self._with_clang = scripts, with_clang
        self._own: dict[str, set[str]] = {}

    def own(self, path: str) -> set[str]:
        """The version variables that may hold something other than the toolkit's version, in this file."""
        if path not in self._own:
            self._own[path] = self._own_in(self._scripts.get(path, ""))
        return self._own[path]

    def _own_in(self, script: str) -> set[str]:
        # Outside a condition, a bare name is there to be assigned: by `string`, a loop or a function.
        assignable = set(_BARE_NAME.findall(_NO_ASSIGNMENT.sub("", script)))
        own = set()
        for name, variable in VARIABLES.items():
            has_own_finder = any(
                re.match(variable.setter, f"find_package({package} REQUIRED)") for package in self._finders
            )
            may_be_clangs = "COMPILER" in name and ("Clang" in script or self._with_clang)
            if name in assignable or name in self._values or has_own_finder or may_be_clangs:
                own.add(name)
        return own

    def original(self, name: str) -> tuple[str, bool] | None:
        """The one variable that this one is ever set to, and whether it is cut to its major and minor."""
        values = set(self._values.get(name, ()))
        if len(values) != 1 or values == {None}:
            return None
        value = values.pop() or ""
        found = _COPY.fullmatch(value) or _MAJOR_DOT_MINOR.fullmatch(value)
        if not found or self._times_named(name) != len(self._values[name]):
            return None
        return found[1], found.re is _MAJOR_DOT_MINOR

    def is_set(self, name: str) -> bool:
        return name in self._values

    def is_set_once(self, name: str) -> bool:
        return len(self._values.get(name, ())) == 1

    def is_the_users_option(self, name: str) -> bool:
        """Whether it is an option that the project never turns on, other than by giving it a default."""
        values = self._values.get(name, ())
        is_declared = name in self._options or any(value and "CACHE" in value for value in values)
        stays_off = all(value is not None and _LEAVES_IT_OFF.fullmatch(value) for value in values)
        return is_declared and stays_off and not self._may_be_set_indirectly(name)

    def _may_be_set_indirectly(self, name: str) -> bool:
        """As a loop's variable, a parameter, an item that a loop may `set`, or under a computed name."""
        return any(fnmatchcase(name, pattern) for pattern in self._indirect_names)

    @cached_property
    def _indirect_names(self) -> set[str]:
        names: set[str] = set()
        for text in self._scripts.values():
            for head in _BINDS_NAMES.findall(text):
                names.update(_BARE_NAME.findall(head))
            for computed, value in _COMPUTED_ASSIGNMENT.findall(text):
                if not _LEAVES_IT_OFF.fullmatch(value):
                    names.add(re.sub(r"\$\{.*\}", "*", computed))
        return names - {"*"}

    @cached_property
    def _options(self) -> set[str]:
        return {name for text in self._scripts.values() for name in _OPTION.findall(text)}

    def _times_named(self, name: str) -> int:
        texts = (_NO_ASSIGNMENT.sub("", text) for text in self._scripts.values() if name in text)
        return sum(_BARE_NAME.findall(text).count(name) for text in texts)

    @cached_property
    def _values(self) -> dict[str, list[str | None]]:
        """What follows the name in each `set`; none where another command writes its output there."""
        values: dict[str, list[str | None]] = {}
        for text in self._scripts.values():
            for name, value, output in _ASSIGNMENT.findall(text):
                values.setdefault(name or output, []).append(value if name else None)
        return values

    @cached_property
    def _finders(self) -> set[str]:
        """The packages for which the tree has a `Find` module of its own."""
        return {module[1] for module in map(_FIND_MODULE.search, self._scripts) if module}
