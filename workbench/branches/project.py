"""A tree with the facts about it: the config's, its preset's, its build's and the vendors'."""

import fnmatch
import re
import tomllib
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from workbench.branches import version_macros
from workbench.branches.compile_commands import CompileCommands, read_build
from workbench.branches.configurations import TITLES, Span, Toolkit, Universe
from workbench.branches.includes import Includes, IncludeTarget
from workbench.branches.other_platforms import OtherPlatforms
from workbench.branches.source import IDENTIFIER, Definition, Directive, parse_definition
from workbench.branches.tree import SourceTree, list_files, repository_top, suffix
from workbench.branches.version_macros import ANY, ARCH, CUDA_COMPILER, FLAGS, MACROS, Provider
from workbench.errors import UsageError
from workbench.matrix.config import FILE_NAME, Config
from workbench.matrix.schema import Branches, Support

TOOLKIT = "TOOLKIT$"
"""Prefixes a vendor's macro in a formula, where it means the toolkit's value whatever is included."""


class Presence(NamedTuple):
    """The configurations in which a vendor's macro is defined before a file's first line."""

    always: int
    perhaps: int
    question: str
    """Macros that come and go together have the same one."""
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

    @cached_property
    def includes(self) -> Includes:
        return Includes(self.tree, list(self.build.search_path))

    @cached_property
    def other_platforms(self) -> OtherPlatforms:
        def is_explained(macro: str) -> bool:
            return macro in version_macros.NAMES or macro in self.definitions or macro in self.facts.options

        return OtherPlatforms(
            self.tree, self.includes, is_explained, lambda path: not self._is_excluded(path)
        )

    def is_in_scope(self, path: str) -> bool:
        return not self.scope or f"{path}/".startswith(f"{self.scope}/")

    def is_selected(self, path: str) -> bool:
        return self.is_in_scope(path) and not self._is_excluded(path)

    def _is_excluded(self, path: str) -> bool:
        return any(matches(pattern, path) for pattern in self.facts.exclude)

    def compiled_in(self, path: str) -> int:
        """Under its own name, or that of a link to it."""
        mask = self._compiled_in(path)
        for link in self.tree.links.get(path, ()) if mask != self.universe.all else ():
            mask |= self._compiled_in(link)
        # Another platform may compile whatever CUDA does, if the tree shows that there is one.
        has_other = self.facts.other_platforms != "none" and self.other_platforms.sign_for(path)
        if has_other and mask & self.universe.platforms["cuda"]:
            return mask | self.universe.other
        return mask & ~self.universe.other

    def ask_about(self, unmentioned: int, path: str) -> str:
        """These configurations are on platforms that the config is silent about: how to settle them."""
        silent = [name for name, mask in self.universe.platforms.items() if mask & unmentioned]
        if silent == ["other"]:
            return (
                f"it depends on another platform ({self.other_platforms.sign_for(path)}); if none is"
                ' supported, add other_platforms = "none" to [branches]'
            )
        named = [name for name in silent if name != "other"]
        titles = " and ".join(TITLES[name] for name in named)
        lines = ", ".join(f'{name} = "none"' for name in named)
        return f"it depends on {titles}; add a range or {lines} to [support]"

    def _compiled_in(self, path: str) -> int:
        for pattern, platforms in reversed(self.facts.only.items()):
            if matches(pattern, path):
                return self.universe.on(platforms)
        return self.universe.all

    def allowing(self, macro: str) -> int:
        """The configurations whose build may define it."""
        if macro in self.facts.options:
            return self.universe.built_like(self.facts.options[macro])
        return self.universe.all

    def requiring(self, macro: str) -> int:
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
    def definitions(self) -> dict[str, dict[Definition, int]]:
        """The macros that the build generates, and the configurations that have each definition."""
        tables = [(self.universe.all, {**self.build.formulas, **self.facts.define})]
        tables += [
            (self.universe.built_like([platform]), table) for platform, table in self.facts.define_on.items()
        ]
        found: dict[str, dict[Definition, int]] = {}
        for mask, table in tables:
            for head, body in table.items():
                name, definition = _formula(head, body)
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

    def values(self, name: str) -> dict[Span, int]:
        """What a vendor's macro is wherever it is defined."""
        if name not in self._values:
            self._values[name] = self._find_values(name)
        return self._values[name]

    def presence(self, name: str, path: str) -> Presence:
        universe, defined = self.universe, sum(self.values(name).values())
        provider = (
            MACROS[name].provider
            if name in MACROS
            else FLAGS[name][0]
            if name in FLAGS
            else version_macros.NVCC
        )
        by_nvcc = universe.device
        is_cuda = path in self.build.cuda_sources or (suffix(path) == "cu" and not self._compiles_cu_as_cxx)
        if is_cuda and self.includes.is_unit(path):
            by_nvcc = universe.platforms["cuda"]
            if name == CUDA_COMPILER and self.facts.hipify:
                by_nvcc |= universe.platforms["rocm"]
        if name.startswith("__CUDACC_VER") and self.may_use_clang:
            return Presence(0, defined, "the compiler is nvcc, not Clang", None)
        # nvcc includes the runtime's header by itself; NVRTC does not.
        implied = provider == version_macros.NVCC or (
            provider == version_macros.RUNTIME and not self._tests("__CUDACC_RTC__")
        )
        always = defined & by_nvcc if implied else 0
        question, remedy = f"{provider.name} is in use", None
        if provider.name == "the build":
            line = f'define_on.{provider.vendor}.{name} = "{name if name in MACROS else 1}"'
            question = f"the build defines {name}"
            remedy = f"{name} comes from the build; if it always does, add {line} to [branches]"
        elif provider != version_macros.NVCC:
            line = f'prelude."{path}" = ["{provider.name}"]'
            remedy = f"{provider.name} is not known to be included; include it, or add {line} to [branches]"
        return Presence(always, defined & ~always, question, remedy)

    def provided(self, name: str) -> int:
        """The configurations in which including a vendor's header defines its macro."""
        provider = MACROS[name].provider
        if provider == version_macros.ICPX and self._has_other_sycl_compilers:
            return 0
        platforms = (provider.vendor, *(provider.elsewhere if provider != version_macros.ICPX else ()))
        return sum(self.values(name).values()) & self.universe.on(platforms)

    def imitated(self, name: str) -> int:
        """The configurations in which the project may define a vendor's macro itself."""
        if name in self._set_by_build_scripts:
            return self.universe.all
        # Another platform's headers may imitate CUDA's.
        is_cudas = name == ARCH or (name in MACROS and MACROS[name].provider.vendor == "cuda")
        mask = self.universe.other if is_cudas else 0
        for path in self.tree.definers.get(name, ()):
            source = self.tree.source(path)
            if source is None or any(
                directive.keyword != "undef" for directive in source.macros.get(name, ())
            ):
                mask |= self.compiled_in(path)
        return mask

    @cached_property
    def _values(self) -> dict[str, dict[Span, int]]:
        return {ARCH: self.universe.architectures}

    @cached_property
    def _set_by_build_scripts(self) -> set[str]:
        """The macros of vendors' headers that a script defines on the command line."""
        text = re.sub(r"\$\{\w+\}", "", "\n".join(self._scripts))
        commands = r"-D\w+|(?:compile_definitions\s*\(|define_macros\b)[^)]*"
        words = IDENTIFIER.findall(" ".join(re.findall(commands, text)))
        names = {*words, *(word[1:] for word in words if word[0] == "D")} & MACROS.keys()
        return {name for name in names if MACROS[name].provider != version_macros.BUILD}

    @cached_property
    def _scripts(self) -> list[str]:
        return [self.tree.text(path) for path in {*self.tree.build_scripts, *self.tree.of_language("cmake")}]

    @cached_property
    def _compiles_cu_as_cxx(self) -> bool:
        """The files may be named through a variable, so any script that speaks of both counts."""
        as_cxx = re.compile(r"""\bLANGUAGE\s+"?CXX\b|-x[ "',]*c\+\+(?!-)|/T[Pp]\b""")
        return any(re.search(r"\.cu\b", text) and as_cxx.search(text) for text in self._scripts)

    @cached_property
    def may_use_clang(self) -> bool:
        """As the compiler of `.cu` files."""
        signs = re.compile(r"--cuda-gpu-arch|-x ?cuda\b|CUDA_COMPILER(_ID)?\b.*[Cc]lang")
        return self._tests("__CUDA__") or any(map(signs.search, self._scripts))

    @cached_property
    def _has_other_sycl_compilers(self) -> bool:
        signs = re.compile(r"find_package\s*\(\s*(AdaptiveCpp|hipSYCL|OpenSYCL|ComputeCpp)|\b(acpp|syclcc)\b")
        return any(map(self._tests, version_macros.OTHER_SYCL_COMPILERS)) or any(
            map(signs.search, self._scripts)
        )

    @cached_property
    def cmake_assignments(self) -> set[str]:
        """The variables that some CMake file sets."""
        assignment = re.compile(r"\b(?i:(?:un)?set)\s*\(\s*(\w+)|_VARIABLE\s+(\w+)")
        found = (
            pair
            for path in self.tree.of_language("cmake")
            for pair in assignment.findall(self.tree.text(path))
        )
        return {name or output for name, output in found}

    @cached_property
    def cmake_finders(self) -> set[str]:
        """The packages for which the tree has a `Find` module of its own."""
        modules = (re.search(r"(?:^|/)Find(\w+)\.cmake$", path) for path in self.tree.of_language("cmake"))
        return {module[1] for module in modules if module}

    def _tests(self, macro: str) -> bool:
        return macro in self.tree.tested

    def _find_values(self, name: str) -> dict[Span, int]:
        if name in FLAGS:
            return {Span(1, 1): self.universe.on(FLAGS[name][1])}
        provider, encode = MACROS[name].provider, MACROS[name].encode
        # PyTorch's hipify renames CUDA_VERSION, in its extensions too.
        renamed = name == "CUDA_VERSION" and (
            self.facts.hipify or self.includes.mentions("(ATen|c10|torch)/")
        )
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

    def _foreign_value(self, provider: Provider, own: dict[Span, int]) -> Span | None:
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
    facts = _with_preset(config.file.branches)
    universe = Universe(config.catalog, support, facts.oldest_arch)
    scope = "" if path == root else path.relative_to(root).as_posix()
    return SourceProject(SourceTree(root, list_files(root)), universe, facts, read_build(root), scope)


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


def _with_preset(own: Branches) -> Branches:
    if own.preset is None:
        return own
    presets = tomllib.loads(Path(__file__).with_name("presets.toml").read_text(encoding="utf-8"))
    if own.preset not in presets:
        raise UsageError(f"[branches] preset = {own.preset!r} is not known; use one of {', '.join(presets)}.")
    preset = msgspec.convert(presets[own.preset], Branches)
    platforms = {**preset.define_on, **own.define_on}
    return msgspec.structs.replace(
        own,
        exclude=preset.exclude + own.exclude,
        only={key: platforms for key, platforms in preset.only.items() if key not in own.only} | own.only,
        define=preset.define | own.define,
        define_on={
            platform: preset.define_on.get(platform, {}) | own.define_on.get(platform, {})
            for platform in platforms
        },
        options=preset.options | own.options,
        prelude=preset.prelude | own.prelude,
        hipify=preset.hipify or own.hipify,
    )


def _formula(head: str, body: str) -> tuple[str, Definition]:
    """A formula is an expression, not text: it and its parameters are put in parentheses."""
    name = IDENTIFIER.match(head)
    if not name or not re.fullmatch(r"(\([\w\s,.]*\))?", head[name.end() :]) or "\n" in body:
        raise UsageError(f'[branches] cannot define {head!r}; write it like "NAME" or "NAME(a,b)" = "a + b".')
    parameters, tokens = parse_definition(f"{head[name.end() :]} {body}")
    if tokens.count("(") != tokens.count(")"):
        raise UsageError(f"[branches] the definition of {head} has unbalanced parentheses; correct it.")
    result: list[str] = []
    for token in tokens:
        if token in (parameters or ()) and "##" not in tokens:
            result += ("(", token, ")")
        else:
            result.append(TOOLKIT + token if token in MACROS else token)
    return name[0], Definition(parameters, ("(", *result, ")") if len(result) > 1 else tuple(result))
