"""The CMake projects of a tree, and the platform that each of their builds is for."""

import posixpath
import re
from functools import cached_property

from workbench.branches.configurations import PLATFORMS
from workbench.branches.logic import Condition, TooHard
from workbench.branches.project import SourceProject
from workbench.branches.suggest.cmake_build import CMakeBuild, Folder
from workbench.branches.suggest.cmake_paths import CMakePaths
from workbench.branches.suggest.cmake_run import run_cmake
from workbench.branches.tree import UNITS, suffix

_HIP_ON_CUDA = re.compile(
    r"(?i)HIP_PLATFORM\w*\W{1,20}(STREQUAL\W+|MATCHES\W+)?(nvidia|nvcc)|HIP_PLATFORM_NV"
)


class CMakeProject:
    """A build is for the platform whose toolkit it asks for. One that asks for several is left out."""

    def __init__(self, build: CMakeBuild, has_hip_on_cuda: bool) -> None:
        self.build, self._logic = build, build.variables.logic
        any_of, logic = build.variables.any_of, self._logic
        uses = {platform: any_of(use.when for use in found) for platform, found in build.toolkits.items()}
        valid = self._valid(uses)
        self.builds: dict[str, Condition] = {"cpu": logic.without(valid, any_of(uses.values()))}
        """By platform. A toolkit that was not recognized leaves its builds among the CPU's."""
        for platform, used in uses.items():
            alone = logic.without(used, any_of(other for name, other in uses.items() if name != platform))
            self.builds[platform] = logic.both(valid, alone) or logic.both(valid, used)
        if has_hip_on_cuda and "rocm" in uses:
            foreign = any_of(used for name, used in uses.items() if name not in ("cuda", "rocm"))
            hip = logic.both(valid, logic.without(uses["rocm"], foreign))
            self.builds["cuda"] = logic.either(self.builds.get("cuda", 0), hip)
        self._platforms: dict[Condition, frozenset[str]] = {}

    def platforms(self, when: Condition) -> frozenset[str]:
        """Those with a build in which this holds. If it takes two toolkits, that is any."""
        if when not in self._platforms:
            found = [platform for platform, builds in self.builds.items() if self._logic.both(when, builds)]
            self._platforms[when] = frozenset(found or ["cpu"])
        return self._platforms[when]

    def _valid(self, uses: dict[str, Condition]) -> Condition:
        """Leaves out the builds that stop with an error. Those about other options cannot matter."""
        logic = self._logic
        deciding = {unknown for used in uses.values() for unknown in logic.unknowns(used)}
        valid: Condition = logic.true
        for failure in self.build.failures:
            if deciding.issuperset(logic.unknowns(failure)):
                valid = logic.without(valid, failure) or valid
        return valid


class CMakeProjects:
    def __init__(self, project: SourceProject) -> None:
        self._project = project
        self._tree = tree = project.tree
        self.projects: list[CMakeProject] = []
        self.problems: list[str] = []
        self._entered: set[str] = set()
        paths = CMakePaths(tree)
        tops = [path for path in tree.of_language("cmake") if path.rpartition("/")[2] == "CMakeLists.txt"]
        for top in sorted(tops, key=lambda path: path.count("/")):
            if top in self._entered:
                continue
            try:
                self.projects.append(CMakeProject(run_cmake(tree, paths, top), self._has_hip_on_cuda))
            except TooHard as problem:
                self.problems.append(f"{top} was not followed: {problem}")
                # Its folders would pass for projects that have no toolkit.
                self.projects.clear()
                return
            self._entered |= self.projects[-1].build.scripts.keys()

    @cached_property
    def _has_hip_on_cuda(self) -> bool:
        is_tested = not self._tree.tested.isdisjoint(("__HIP_PLATFORM_NVIDIA__", "__HIP_PLATFORM_NVCC__"))
        return is_tested or any(
            _HIP_ON_CUDA.search(self._tree.text(path)) for path in self._tree.build_scripts
        )

    @cached_property
    def folders(self) -> dict[str, list[tuple[CMakeProject, Folder]]]:
        found: dict[str, list[tuple[CMakeProject, Folder]]] = {}
        for project in self.projects:
            for folder in project.build.folders:
                found.setdefault(folder.path, []).append((project, folder))
        return found

    @cached_property
    def unexplained(self) -> frozenset[str]:
        """The platforms that are promised or seen in the sources, and for which CMake shows no build.

        Any file and any macro may be theirs.
        """
        project = self._project
        universe, mentions = project.universe, project.includes.mentions
        names = {name for name in (*PLATFORMS, *universe.declared) if universe.on([name]) & universe.promised}
        if mentions("hip/") or project.may_be_hipified:
            names.add("rocm")
        if mentions("(CL/)?sycl"):
            names.add("oneapi")
        return frozenset(name for name in names if not any(one.builds.get(name) for one in self.projects))

    def is_named_elsewhere(self, path: str) -> bool:
        return suffix(path) in UNITS and self.unfollowed_naming(posixpath.basename(path)) is not None

    def unfollowed_naming(self, word: str) -> str | None:
        """A CMake file that was not followed to its end, and that has this word."""
        return self._unfollowed_words.get(word)

    @cached_property
    def _unfollowed_words(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for path in self._tree.of_language("cmake"):
            # A template is for the projects that use this one.
            is_unfinished = any(path in project.build.unfinished for project in self.projects)
            if is_unfinished or (path not in self._entered and not path.endswith(".in")):
                words = re.findall(r"(?:-D)?(\w[\w+-]*(?:\.\w+)*)", self._tree.text(path))
                found |= dict.fromkeys(words, path)
        return found
