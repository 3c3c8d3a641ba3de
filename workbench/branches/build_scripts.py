"""What a project's build scripts show. They are searched as text, so each answer means "it may be so"."""

import re
from functools import cached_property

from workbench.branches.includes import Includes
from workbench.branches.scripts.cmake_files import CMakeFiles
from workbench.branches.scripts.cmake_flag_reach import FlagReach
from workbench.branches.scripts.cmake_switches import SwitchSite, find_switches
from workbench.branches.scripts.cmake_variables import COMPARES_A_VERSION
from workbench.branches.scripts.installed_headers import InstalledHeaders
from workbench.branches.tree import SourceTree
from workbench.branches.version_macros import OTHER_SYCL_COMPILERS

_AS_CXX = re.compile(r"""\bLANGUAGE\s+"?CXX\b|-x[ "',]*c\+\+(?!-)|/T[Pp]\b""")
_CLANG_FOR_CUDA = re.compile(r"--cuda-gpu-arch|-x ?cuda\b|CUDA_COMPILER(_ID)?\b.*[Cc]lang")
_OTHER_SYCL = re.compile(r"find_package\s*\(\s*(AdaptiveCpp|hipSYCL|OpenSYCL|ComputeCpp)|\b(acpp|syclcc)\b")


class BuildScripts:
    def __init__(self, tree: SourceTree) -> None:
        self._tree = tree

    def names(self, macro: str) -> bool:
        return any(macro in text for text in self._texts)

    @cached_property
    def compiles_cu_as_cxx(self) -> bool:
        """The files may be named through a variable, so any script that speaks of both counts."""
        return any(re.search(r"\.cu\b", text) and _AS_CXX.search(text) for text in self._texts)

    @cached_property
    def compiles_cu_with_clang(self) -> bool:
        return "__CUDA__" in self._tree.tested or any(map(_CLANG_FOR_CUDA.search, self._texts))

    @cached_property
    def has_other_sycl_compilers(self) -> bool:
        is_tested = not self._tree.tested.isdisjoint(OTHER_SYCL_COMPILERS)
        return is_tested or any(map(_OTHER_SYCL.search, self._texts))

    @cached_property
    def cmake(self) -> CMakeFiles:
        return CMakeFiles(self._tree, self.compiles_cu_with_clang)

    def may_be_installed(self, path: str) -> bool:
        """Whether code outside the project may include this file."""
        return path in self._installed

    @cached_property
    def _installed(self) -> InstalledHeaders:
        return InstalledHeaders(self._tree, self.cmake, self._includes)

    @cached_property
    def switches(self) -> dict[str, list[SwitchSite]]:
        """The macros that CMake defines by a toolkit's version."""
        if not any(COMPARES_A_VERSION.search(text) for text in self.cmake.texts.values()):
            return {}
        return find_switches(self._tree, self.cmake, self.flag_reach, self._includes)

    @cached_property
    def flag_reach(self) -> FlagReach:
        return FlagReach(self._tree, self.cmake, self._includes, self._installed)

    @cached_property
    def _includes(self) -> Includes:
        """Without one build's search path, an include means every file that it may."""
        return Includes(self._tree, ())

    @cached_property
    def _texts(self) -> list[str]:
        paths = {*self._tree.build_scripts, *self._tree.of_language("cmake")}
        return [self._tree.text(path) for path in paths]
