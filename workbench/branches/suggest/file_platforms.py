"""`only`: the platforms that can compile a file, from what CMake gives to a compiler and what it includes."""

import glob
import posixpath
import re
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple

from workbench.branches.configurations import PLATFORMS
from workbench.branches.project import SourceProject, matches
from workbench.branches.suggest.cmake_build import Folder, Mention
from workbench.branches.suggest.cmake_projects import CMakeProject, CMakeProjects
from workbench.branches.suggest.facts import Fact
from workbench.branches.suggest.other_builds import OtherBuilds
from workbench.branches.suggest.sure_includes import SureIncludes
from workbench.branches.tree import UNITS, language, suffix

_CUDA_HEADER = re.compile(r"<(cuda|cuda_runtime(_api)?|cuda_fp16|cublas_v2|cusparse(_v2)?|cudnn)\.h")
_TRANSLATES = re.compile(r"cuda(_runtime(_api)?)?\.h|(?i:cuda_?(2|to)_?hip)|s.cuda.hip.")
_HIP_HEADER = re.compile(r"<hip/hip_runtime(_api)?\.h")
_TESTS_A_VERSION = re.compile(r"(?i)(cuda|hip|rocm|runtime|build)\w*version|version\.(cuda|hip)|getversion")


class _Claim(NamedTuple):
    platforms: frozenset[str]
    evidence: str = ""
    doubt: str | None = None


class FilePlatforms:
    def __init__(
        self, project: SourceProject, cmake: CMakeProjects, others: OtherBuilds, sure: SureIncludes
    ) -> None:
        self._project, self._cmake, self._others, self._sure = project, cmake, others, sure
        self._all = frozenset((*PLATFORMS, *project.universe.declared))
        self._direct: dict[str, _Claim | None] = {}
        self._claims: dict[str, _Claim] = {}

    def facts(self, paths: Collection[str]) -> Iterator[Fact]:
        """Patterns that cover these files, the widest first."""
        found: dict[str, _Claim] = {}
        for path in sorted(paths):
            claim = self._claim(path)
            if claim.platforms == self._all or self._is_stated(path):
                continue
            pattern, folder = glob.escape(path), path
            while (folder := posixpath.dirname(folder)) and self._holds_for(folder, claim):
                pattern = f"{glob.escape(folder)}/**"
            found.setdefault(pattern, claim)
        for pattern in sorted(found, key=lambda pattern: (not pattern.endswith("**"), pattern.count("/"))):
            claim = found[pattern]
            platforms = tuple(sorted(claim.platforms, key=lambda name: (*PLATFORMS, name).index(name)))
            yield Fact(((("only", pattern), platforms),), claim.evidence, claim.doubt)

    def _is_stated(self, path: str) -> bool:
        return any(matches(pattern, path) for pattern in self._project.facts.only)

    def _holds_for(self, folder: str, claim: _Claim) -> bool:
        for path in self._project.tree.paths:
            if path.startswith(f"{folder}/") and self._may_have_a_guard(path):
                other = self._claim(path)
                if self._is_stated(path) or not other.platforms <= claim.platforms:
                    return False
                if other.doubt and not claim.doubt:
                    return False
        return True

    def _may_have_a_guard(self, path: str) -> bool:
        tree = self._project.tree
        if path in tree.summaries or language(path) is None:
            return path in tree.summaries
        return _TESTS_A_VERSION.search(tree.text(path)) is not None

    def _claim(self, path: str) -> _Claim:
        if path not in self._claims:
            built = self._from_cmake(path)
            # What it includes is the dearer to find, and is needed only where CMake proves nothing.
            if built.doubt or built.platforms == self._all:
                built = self._from_includes(path) or built
            self._claims[path] = built
        return self._claims[path]

    def _from_includes(self, path: str) -> _Claim | None:
        if path not in self._project.tree.summaries:
            return None
        for header, place in self._sure.of(path).items():
            if _CUDA_HEADER.fullmatch(header) or _HIP_HEADER.fullmatch(header):
                ports = {"rocm"} if _HIP_HEADER.fullmatch(header) or self._may_have_a_hip_port else set()
                platforms = frozenset({"cuda", *ports, *self._project.universe.declared})
                return _Claim(platforms, f"{path} cannot do without {header[1:]} ({place})")
        return None

    @cached_property
    def _may_have_a_hip_port(self) -> bool:
        """A build may translate a CUDA source, or make up a header of CUDA's name."""
        project = self._project
        scripts = map(project.tree.text, project.tree.build_scripts)
        if project.may_be_hipified or any(_TRANSLATES.search(text) for text in scripts):
            return True
        is_promised = project.universe.promised & project.universe.platforms["rocm"]
        is_mentioned = re.search(r"(?i:\bhip(cc)?\b)|ROCM_|/rocm", project.tree.build_text)
        # With no HIP sources of its own, a ROCm build can only be made from CUDA's.
        return bool(is_promised or is_mentioned) and not project.includes.mentions("hip/")

    def _from_cmake(self, path: str) -> _Claim:
        is_c = path in self._project.tree.summaries
        if not is_c and language(path) != "cmake":
            return _Claim(self._all)
        platforms, evidence, users = set[str](), dict[str, None](), [path]
        if is_c:
            users = sorted(
                self._project.includes.leading_to([path]), key=lambda user: (suffix(user) not in UNITS, user)
            )
        for user in users:
            if direct := self._by_itself(user):
                if direct.platforms == self._all:
                    return direct
                if not direct.platforms <= platforms:
                    evidence[direct.evidence] = None
                platforms |= direct.platforms
        if not platforms:
            return _Claim(self._all)
        rival = self._others.compiling(user for user in users if suffix(user) in UNITS)
        return _Claim(frozenset(platforms), "; ".join(evidence), rival and f"{rival} may compile it too")

    def _by_itself(self, path: str) -> _Claim | None:
        """What CMake does with the file itself; none for a header that only its includers use."""
        if path not in self._direct:
            mentions = []
            for project in self._cmake.projects:
                table = project.build.files if path in self._project.tree.summaries else project.build.scripts
                mentions += [(project, mention) for mention in table.get(path, ())]
            is_a_source = suffix(path) in UNITS or language(path) == "cmake"
            is_included = bool(self._project.includes.includers(path))
            is_public = not is_a_source and (not is_included or self._project.scripts.may_be_installed(path))
            if is_public or not (mentions or is_included):
                mentions += self._folder_of(path)
            is_unknown = (is_public or not is_included) and not mentions
            if is_unknown or self._cmake.is_named_elsewhere(path):
                self._direct[path] = _Claim(self._all)
            else:
                self._direct[path] = self._of(mentions) if mentions else None
        return self._direct[path]

    def _folder_of(self, path: str) -> list[tuple[CMakeProject, Mention]]:
        """A file that nothing names belongs to the nearest folder that CMake enters."""
        return [
            (project, Mention(folder.when, folder.place, folder, None))
            for project, folder in nearest_folders(self._cmake, path)
        ]

    def _of(self, mentions: list[tuple[CMakeProject, Mention]]) -> _Claim:
        places: dict[str, str] = {}
        for project, mention in mentions:
            for platform in project.platforms(mention.when):
                uses = project.build.toolkits.get(platform)
                toolkit = f", with the toolkit from {uses[0].place}" if uses else ""
                places.setdefault(platform, f"{platform} ({mention.place}{toolkit})")
        if "cpu" in places:
            return _Claim(self._all)
        # In `only`, an undeclared platform goes with CUDA.
        platforms = {platform if platform in self._all else "cuda" for platform in places}
        evidence = f"CMake uses it only for {', '.join(sorted(places.values()))}"
        return _Claim(frozenset(platforms | self._cmake.unexplained), evidence)


def nearest_folders(cmake: CMakeProjects, path: str) -> list[tuple[CMakeProject, Folder]]:
    folder = path
    while folder:
        folder = posixpath.dirname(folder)
        if folder in cmake.folders:
            return cmake.folders[folder]
    return []
