"""The macros that depend on a toolkit's version, wherever in the tree they are defined."""

import re

from workbench.branches.project import TOOLKIT, SourceProject
from workbench.branches.source import Directive
from workbench.branches.version_macros import ARCH, MACROS, RESERVED

# Catches a build-generated macro like PETSC_PKG_CUDA_VERSION_GE, so that the scan can ask for its definition.
LOOKS_LIKE_A_VERSION = re.compile(
    r"(?:^|_)(?:CUDA|CUDART|HIP|ROCM|ONEAPI|MKL|CUSPARSE)_?(?:TOOLKIT_|PKG_)?"
    r"(?:VER(?:SION)?(?:_?(?:MAJOR|MINOR|PATCH|CODE|NUM))?|(?:VER(?:SION)?_)?(?:GE|GT|LE|LT|EQ|AT_LEAST))_*$"
)
_TESTS_THE_PASS = re.compile(rf"defined\s*\(?\s*{ARCH}")


class DerivedMacros:
    def __init__(self, project: SourceProject) -> None:
        self._project = project
        self._homes: dict[str, str | None] = {}
        self.tested = project.tree.tested
        self.names = {*MACROS, *(TOOLKIT + macro for macro in MACROS), ARCH}
        """The vendors' version macros, and every macro that depends on one."""
        self.names |= {macro for macro in self.tested if LOOKS_LIKE_A_VERSION.search(macro)}
        self.names |= project.scripts.switches.keys()
        new = set(self.names)
        while new:
            new = self._depending_on(new) - self.names
            self.names |= new

    def _depending_on(self, macros: set[str]) -> set[str]:
        found = set()
        for name, definitions in self._project.definitions.items():
            if any(macros.intersection(definition.body) for definition in definitions):
                found.add(name)
        for path, summary in self._project.tree.summaries.items():
            if summary.defined and not (
                macros.isdisjoint(summary.tested) and macros.isdisjoint(summary.in_bodies)
            ):
                found |= self._defined_from_versions(path)
        return found

    def is_guard(self, directive: Directive) -> bool:
        return bool(directive.condition) and self.mentioned_in(directive.condition, directive.names)

    def mentioned_in(self, condition: str, names: frozenset[str]) -> bool:
        """`defined(__CUDA_ARCH__)` alone tells the device pass from the host's; it tests no version."""
        found = self.names & names
        return bool(found) and (found != {ARCH} or ARCH in _TESTS_THE_PASS.sub("", condition))

    def home(self, name: str) -> str | None:
        """The one file that defines this macro, if only version guards decide it and no build can set it."""
        if name not in self._homes:
            self._homes[name] = self._find_home(name)
        return self._homes[name]

    def _find_home(self, name: str) -> str | None:
        tree = self._project.tree
        paths = tree.definers.get(name, ())
        if name not in self.names or len(paths) != 1 or RESERVED.match(name):
            return None
        source = tree.source(paths[0])
        if source is None or name not in source.macros:
            return None
        for directive in source.macros[name]:
            tests = [part for arm in directive.enclosing() for part in arm.chain]
            if any(name in test.names and test.condition for test in tests) or not any(
                map(self.is_guard, tests)
            ):
                return None
        # A build may add the project's prefix itself, as in `option(USE_OLD_API)` for MYLIB_USE_OLD_API.
        stem = name.partition("_")[2] if name.count("_") > 1 else name
        return None if stem in tree.build_text else paths[0]

    def _defined_from_versions(self, path: str) -> set[str]:
        source = self._project.tree.source(path)
        if source is None:
            return set()
        guarded = {id(chain) for chain in source.chains if any(map(self.is_guard, chain))}
        found = set()
        for name, directives in source.macros.items():
            for directive in directives:
                if name not in self.tested and not re.fullmatch(r'[^;{"\[]*', directive.argument):
                    continue
                if not self.names.isdisjoint(directive.names) or any(
                    id(arm.chain) in guarded for arm in directive.enclosing()
                ):
                    found.add(name)
        return found
