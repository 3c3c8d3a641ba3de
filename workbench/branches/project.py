"""A tree with the facts about it: the config's, its preset's, its build's and the vendors'."""

import fnmatch
import re
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from workbench.branches import version_macros
from workbench.branches.build_scripts import BuildScripts
from workbench.branches.compile_commands import CompileCommands, read_build
from workbench.branches.configurations import TITLES, Mask, Span, Toolkit, Universe
from workbench.branches.declared_libraries import DeclaredLibraries
from workbench.branches.device_code import needs_a_gpu_compiler
from workbench.branches.imitations import Imitations
from workbench.branches.includes import Includes, IncludeTarget
from workbench.branches.library_versions import LibraryVersions
from workbench.branches.other_platforms import OtherPlatforms
from workbench.branches.source import Definition, Directive
from workbench.branches.stated_facts import formula, with_preset
from workbench.branches.tree import SourceTree, list_files, repository_top, suffix
from workbench.branches.version_macros import ANY, ARCH, CUDA_COMPILER, FLAGS, MACROS, TOOLKIT, Provider
from workbench.errors import UsageError
from workbench.matrix.config import FILE_NAME, Config
from workbench.matrix.schema import ApiSettings
from workbench.matrix.support import Branches, Support, check_names

__all__ = ["TOOLKIT", "Presence", "SourceProject", "matches", "open_project"]


class Presence(NamedTuple):
    """The configurations in which a vendor's macro is defined before a file's first line."""

    always: Mask
    perhaps: Mask
    question: str
    """What `perhaps` depends on. Macros that come and go together have the same question."""
    remedy: str | None
    """What would settle it; none if it really varies."""


@dataclass(frozen=True)
class SourceProject:
    tree: SourceTree
    universe: Universe
    facts: Branches
    build: CompileCommands
    scope: str
    """The file or folder that was asked about, relative to the root; empty for all."""
    api: ApiSettings

    def with_facts(self, facts: Branches) -> "SourceProject":
        """The same tree under further facts, which exclude no other paths and declare no other libraries."""
        project = replace(self, facts=facts)
        for name in ("includes", "scripts", "imitations", "library_versions", "_cuda_sources"):
            vars(project)[name] = getattr(self, name)
        return project

    @cached_property
    def includes(self) -> Includes:
        return Includes(self.tree, list(self.build.search_path))

    @cached_property
    def scripts(self) -> BuildScripts:
        return BuildScripts(self.tree)

    @cached_property
    def library_versions(self) -> LibraryVersions:
        declared = DeclaredLibraries(self.facts.libraries)
        return LibraryVersions(self.tree, self.universe, declared, self.api.own_cccl)

    @cached_property
    def imitations(self) -> Imitations:
        return Imitations(self.tree, self.includes, self._is_excluded)

    @cached_property
    def other_platforms(self) -> OtherPlatforms:
        def is_explained(macro: str) -> bool:
            return macro in version_macros.NAMES or macro in self.definitions or macro in self.facts.options

        return OtherPlatforms(
            self.tree,
            self.includes,
            is_explained,
            lambda path: not self._is_excluded(path),
            self.universe.declared,
        )

    def is_in_scope(self, path: str) -> bool:
        return not self.scope or f"{path}/".startswith(f"{self.scope}/")

    def is_selected(self, path: str) -> bool:
        return self.is_in_scope(path) and not self._is_excluded(path)

    def _is_excluded(self, path: str) -> bool:
        return any(matches(pattern, path) for pattern in self.facts.exclude)

    def compiled_in(self, path: str) -> Mask:
        """The configurations that compile a file, under its own name or that of a link to it."""
        mask = self._compiled_in(path)
        if mask != self.universe.all:
            for link in self.tree.links.get(path, ()):
                mask |= self._compiled_in(link)
        # Another platform may compile whatever CUDA does, if the tree shows that there is one.
        has_other = self.facts.other_platforms != "none" and self.other_platforms.sign_for(path)
        if has_other and mask & self.universe.platforms["cuda"]:
            return mask | self.universe.other
        return mask & ~self.universe.other

    def ask_about(self, unmentioned: Mask, path: str) -> str:
        """These configurations are on platforms that the config is silent about: how to settle them."""
        unmentioned &= self.universe.unmentioned
        silent = [name for name, mask in self.universe.platforms.items() if mask & unmentioned]
        if silent == ["other"]:
            return (
                f"it depends on another platform ({self.other_platforms.sign_for(path)}); declare it with"
                ' platforms.NAME = "any" in [support], or add other_platforms = "none" to [branches]'
            )
        named = [name for name in silent if name != "other"]
        titles = " and ".join(TITLES[name] for name in named)
        lines = ", ".join(f'{name} = "none"' for name in named)
        return f"it depends on {titles}; add a range or {lines} to [support]"

    def _compiled_in(self, path: str) -> Mask:
        for pattern, platforms in reversed(self.facts.only.items()):
            if matches(pattern, path):
                return self.universe.on(platforms)
        return self.universe.all

    def allowing(self, macro: str) -> Mask:
        """The configurations whose build may define it."""
        if macro in self.facts.options:
            return self.universe.built_like(self.facts.options[macro])
        return self.universe.all

    def requiring(self, macro: str) -> Mask:
        """The configurations whose build is sure to define it, with a value that is not known."""
        return self.universe.other if self.other_platforms.is_selected_by(macro) else 0

    def prelude(self, path: str) -> list[IncludeTarget]:
        named = [
            name for pattern, names in self.facts.prelude.items() if matches(pattern, path) for name in names
        ]
        return [
            self.includes.resolve("", f'"{name}') for name in (*self.build.preludes.get(path, ()), *named)
        ]

    @cached_property
    def definitions(self) -> dict[str, dict[Definition, Mask]]:
        """The macros that the build generates, and the configurations that have each definition."""
        tables = [
            (
                self.universe.all,
                {**self.library_versions.formulas(), **self.build.formulas, **self.facts.define},
            )
        ]
        tables += [
            (self.universe.built_like([platform]), table) for platform, table in self.facts.define_on.items()
        ]
        found: dict[str, dict[Definition, Mask]] = {}
        for mask, table in tables:
            for head, body in table.items():
                name, definition = formula(head, body)
                # A later table overrides the earlier ones, in its own configurations.
                masks = {earlier: other & ~mask for earlier, other in found.get(name, {}).items()}
                found[name] = {**masks, definition: masks.get(definition, 0) | mask}
        return found

    def filled_in(self, path: str, directive: Directive) -> Literal["no", "value", "perhaps", "known"]:
        """What the build does with a definition in a template. Autoconf turns `#undef` into `#define`."""
        if directive.keyword == "cmakedefine" or (directive.keyword == "undef" and path.endswith(".in")):
            return "known" if directive.name in self.definitions else "perhaps"
        if directive.keyword == "cmakedefine01" or re.search(r"@|\$\{", directive.argument):
            return "known" if directive.name in self.definitions else "value"
        return "no"

    def values(self, name: str) -> dict[Span, Mask]:
        """What a vendor's macro is wherever it is defined."""
        if name not in self._values:
            self._values[name] = self._find_values(name)
        return self._values[name]

    def having(self, name: str) -> Mask:
        """The configurations whose toolkit has a value for a vendor's macro."""
        return sum(self.values(name).values())

    def presence(self, name: str, path: str) -> Presence:
        defined, provider = self.having(name), version_macros.provider_of(name)
        if name.startswith("__CUDACC_VER") and self.scripts.compiles_cu_with_clang:
            return Presence(0, defined, "the compiler is nvcc, not Clang", None)
        # nvcc includes the runtime's header by itself; NVRTC does not.
        is_implied_header = provider == version_macros.RUNTIME and "__CUDACC_RTC__" not in self.tree.tested
        always = 0
        if provider == version_macros.NVCC or is_implied_header:
            always = defined & self._compiled_by_nvcc(name, path)
        question, remedy = f"{provider.name} is in use", None
        if provider.name == "the build":
            line = f'define_on.{provider.vendor}.{name} = "{name if name in MACROS else 1}"'
            question = f"the build defines {name}"
            remedy = f"{name} comes from the build; if it always does, add {line} to [branches]"
        elif provider != version_macros.NVCC and not self._any_compiler_may_read(name, path):
            line = f'prelude."{path}" = ["{provider.name}"]'
            remedy = f"{provider.name} is not known to be included; include it, or add {line} to [branches]"
        return Presence(always, defined & ~always, question, remedy)

    def _any_compiler_may_read(self, name: str, path: str) -> bool:
        """Then a test for Intel's compiler really varies, and no missing header is to blame."""
        if version_macros.provider_of(name) not in version_macros.INTELS_SYCL:
            return False
        elsewhere = self.compiled_in(path) & self.universe.promised & ~self.universe.platforms["oneapi"]
        return bool(elsewhere) or not self.provided(name)

    def _compiled_by_nvcc(self, name: str, path: str) -> Mask:
        """The configurations in which nvcc is sure to compile a file, or hipify to make it seem so."""
        if not self._is_cuda_source(path):
            # Only nvcc has a device pass, but any compiler may read this file for the host.
            return self.universe.device
        if name == CUDA_COMPILER and self.facts.hipify:
            return self.universe.on(("cuda", "rocm"))
        return self.universe.platforms["cuda"]

    def _is_cuda_source(self, path: str) -> bool:
        if path not in self._cuda_sources:
            if self.includes.is_unit(path):
                is_cu = suffix(path) == "cu" and not self.scripts.compiles_cu_as_cxx
                self._cuda_sources[path] = is_cu or path in self.build.cuda_sources
            else:
                self._cuda_sources[path] = needs_a_gpu_compiler(self.tree, self.includes, path)
        return self._cuda_sources[path]

    @cached_property
    def _cuda_sources(self) -> dict[str, bool]:
        return {}

    def provided(self, name: str) -> Mask:
        """The configurations in which including a vendor's header defines its macro."""
        if name in self.library_versions.macros:
            return self.library_versions.provided(name)
        provider = MACROS[name].provider
        if provider in version_macros.INTELS_SYCL and self.scripts.has_other_sycl_compilers:
            return 0
        # On another platform, `sycl.hpp` is likely to belong to a compiler that is not Intel's.
        elsewhere = () if provider in version_macros.INTELS_SYCL else provider.elsewhere
        return self.having(name) & self.universe.on((provider.vendor, *elsewhere))

    def imitated(self, name: str, path: str) -> Mask:
        """The configurations in which the project may have defined a vendor's macro before a file begins."""
        if name in self.imitations.on_the_command_line:
            return self.universe.all
        # Another platform's headers may imitate CUDA's.
        is_cudas = name == ARCH or (name in MACROS and MACROS[name].provider.vendor == "cuda")
        mask = self.universe.platforms["other"] if is_cudas else 0
        for definer in self.imitations.before(name, path):
            mask |= self.compiled_in(definer)
        return mask

    @cached_property
    def _values(self) -> dict[str, dict[Span, Mask]]:
        return {ARCH: self.universe.architectures}

    def _find_values(self, name: str) -> dict[Span, Mask]:
        if name == CUDA_COMPILER and self.may_be_hipified:
            return {Span(1, 1): self.universe.on((*FLAGS[name][1], "rocm"))}
        if name in FLAGS:
            return {Span(1, 1): self.universe.on(FLAGS[name][1])}
        if name in self.library_versions.macros:
            return self.library_versions.values(name)
        provider, encode = MACROS[name].provider, MACROS[name].encode
        renamed = name == "CUDA_VERSION" and self._uses_torchs_hipify()
        own = self.universe.partition(
            lambda toolkit: encode(toolkit) if toolkit.platform == provider.vendor else None
        )
        foreign = self._foreign_value(provider, own)

        def value(toolkit: Toolkit) -> Span | None:
            if renamed and toolkit.platform == "rocm":
                return MACROS["TORCH_HIP_VERSION"].encode(toolkit)
            if toolkit.platform == provider.vendor:
                return encode(toolkit)
            return foreign if toolkit.platform in provider.elsewhere else None

        return self.universe.partition(value)

    @cached_property
    def may_be_hipified(self) -> bool:
        """hipcc does not define `__CUDACC__`, but every hipify renames it to `__HIPCC__`."""
        if self._uses_torchs_hipify() or any("hipify" in path for path in self.tree.paths):
            return True
        return "hipify" in self.tree.build_text.lower()

    def _uses_torchs_hipify(self) -> bool:
        """PyTorch hipifies its extensions too."""
        return self.facts.hipify or self.includes.mentions("(ATen|c10|torch)/")

    def _foreign_value(self, provider: Provider, own: dict[Span, Mask]) -> Span | None:
        """HIP runs on CUDA, and oneMKL anywhere, in any version that `[support]` allows."""
        if promised := [span for span, mask in own.items() if mask & self.universe.promised]:
            return Span(min(span.low for span in promised), max(span.high for span in promised))
        no_hip = self.universe.support.rocm == "none" and not self.includes.mentions("hip")
        return None if provider.vendor == "rocm" and no_hip else ANY


def open_project(path: Path, config: Config, support: Support) -> SourceProject:
    path = path.resolve()
    if not path.exists():
        raise UsageError(f"{path} does not exist; name a file or folder of the project.")
    root = _root(path, config)
    facts = with_preset(config.file.branches)
    check_names(support, facts)
    universe = Universe(config.catalog, support, facts.oldest_arch)
    scope = "" if path == root else path.relative_to(root).as_posix()
    paths, headers = list_files(root), DeclaredLibraries(facts.libraries).headers
    if own := sorted(headers.keys() & paths):
        raise UsageError(
            f"[branches.libraries] names {own[0]}, which is your own; name the library's header."
        )
    tree = SourceTree(root, paths, declared=headers)
    return SourceProject(tree, universe, facts, read_build(root), scope, config.file.api)


def matches(pattern: str, path: str) -> bool:
    """`*` crosses slashes, `**/` may be empty, and a folder stands for all that is in it."""
    return _glob(pattern).match(path) is not None


@cache
def _glob(pattern: str) -> re.Pattern[str]:
    pattern = pattern.removeprefix("./").rstrip("/")
    forms = {form + below for form in (pattern, pattern.replace("**/", "")) for below in ("", "/*")}
    return re.compile("|".join(map(fnmatch.translate, forms)))


def _root(path: Path, config: Config) -> Path:
    """The config's folder if it is the project's own config, else the top of the repository."""
    folder = path if path.is_dir() else path.parent
    top = repository_top(folder)
    own = config.path and config.path.name == FILE_NAME and path.is_relative_to(config.root)
    if own and (top is None or config.root.is_relative_to(top)):
        return config.root
    return top or folder
