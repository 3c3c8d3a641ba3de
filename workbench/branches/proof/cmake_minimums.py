"""Minimum versions in CMake. Any two that refuse no supported release are the same."""

import re
from collections.abc import Sequence

from workbench.branches.configurations import triple
from workbench.branches.project import SourceProject
from workbench.branches.proof.script_samples import oldest_release
from workbench.branches.scripts.cmake_variables import VARIABLES
from workbench.branches.scripts.outline import outline_cmake, statements_in
from workbench.branches.source import Unbalanced
from workbench.branches.tree import language
from workbench.docs.files import is_documentation

_NUMBER = r"\d{1,9}(?:\.\d{1,9}){0,3}"
_FIND = r"(?i:\w*find_(?:package|dependency))\s*\(\s*(?P<package>\w+)\s+"
_FINDS_A_VERSION = re.compile(rf'{_FIND}"?(?P<version>{_NUMBER})"?(?=[\s)])(?!.*\bEXACT\b)', re.DOTALL)
_SETS_A_VERSION = re.compile(rf'(?i:set)\s*\(\s*(?P<name>\w+)\s+"?(?P<version>{_NUMBER})"?\s*\)')
_PACKAGES = {"CUDAToolkit": "cuda", "CUDA": "cuda", "hip": "rocm", "HIP": "rocm"}
# HIP's config file accepts only a request for its own major version.
_SAME_MAJOR = ("hip", "HIP")
_COMPOSED_VARIABLE = re.compile(r"\$\{(\w*)\$\{\w+\}(\w*)\}")


class CMakeMinimums:
    def __init__(self, head: SourceProject, path: str) -> None:
        self._project, self._path = head, path

    def neutral(self, code: str, is_new: bool) -> str:
        """A command that the change adds or removes, less its number if that is such a minimum."""
        if found := _FINDS_A_VERSION.match(code):
            packages: Sequence[str] = [found["package"]]
        elif found := _SETS_A_VERSION.fullmatch(code):
            packages = self._packages_held_to(found["name"])
        else:
            return code
        if not packages or not all(self._admits_all(name, found["version"], is_new) for name in packages):
            return code
        return f"{code[: found.start('version')]}<minimum>{code[found.end('version') :]}"

    def _admits_all(self, package: str, version: str, is_new: bool) -> bool:
        """`package` may also be a key of `VARIABLES`."""
        platform = VARIABLES[package].platform if package in VARIABLES else _PACKAGES.get(package)
        floor = oldest_release(self._project, platform) if platform else None
        if floor is None:
            return False
        asked = triple(version)
        if is_new and package in _SAME_MAJOR and asked[0] != floor[0]:
            return False
        if package in VARIABLES and not VARIABLES[package].scale[1]:
            return asked <= (floor[0], 0, 0)
        # The third number of CMake's version is a build's, which the catalog does not know.
        return asked <= (*floor[:2], 0)

    def _packages_held_to(self, name: str) -> list[str]:
        """The packages and variables of which this variable is the minimum; none if it has another use."""
        tree, packages = self._project.tree, []
        word = re.compile(rf"(?<!\w){name}(?!\w)")
        for path in tree.paths:
            is_cmake = language(path) == "cmake"
            if is_documentation(path) or re.match(r"(?i)docs?/", path):
                continue
            text = tree.text(path)
            if is_cmake and _may_compose(text, name):
                return []
            if name not in text or not word.search(text):
                continue
            try:
                uses = statements_in(outline_cmake(text)) if is_cmake else None
            except Unbalanced:
                uses = None
            if uses is None:
                return []
            for use in uses:
                held = self._held_by(use.code, name, path) if word.search(use.code) else []
                if held is None:
                    return []
                packages += held
        return packages

    def _held_by(self, code: str, name: str, path: str) -> list[str] | None:
        """None if the command does anything else with the variable."""
        if re.match(r"(?i)message\s*\(", code) or _SETS_A_VERSION.fullmatch(code):
            return []
        value = rf'"?(?:\$\{{{name}\}}|@{name}@)"?(?=[\s)])'
        if found := re.match(rf"{_FIND}{value}(?!.*\bEXACT\b)", code, re.DOTALL):
            held = [found["package"]]
        elif re.match(r"(?i)(else)?if\s*\(", code):
            test = (
                rf'(?<![^\s(])"?(?:\$\{{)?(\w+)\}}?"?\s+VERSION_(?:LESS|GREATER_EQUAL)\s+(?:{value}|{name}\b)'
            )
            own = self._project.scripts.cmake.assignments.own(path)
            held = [variable for variable in re.findall(test, code) if variable in VARIABLES.keys() - own]
        else:
            return None
        return held if len(held) == len(re.findall(rf"\b{name}\b", code)) else None


def _may_compose(script: str, name: str) -> bool:
    """As in `${REQUIRED_${language}_VERSION}`."""
    return any(
        start and end and name.startswith(start) and name.endswith(end)
        for start, end in _COMPOSED_VARIABLE.findall(script)
    )
