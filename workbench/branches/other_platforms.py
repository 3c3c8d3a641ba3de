"""Signs that the tree is also built for a platform that `[support]` has no line for, such as MUSA.

Such a build compiles the CUDA sources without CUDA's headers, so `CUDART_VERSION < 11070` is true there.
"""

import re
from collections.abc import Callable, Collection, Iterator
from itertools import pairwise
from typing import NamedTuple

from workbench.branches import version_macros
from workbench.branches.includes import Includes, spelling
from workbench.branches.source import Directive, ParsedSource
from workbench.branches.tree import SourceTree

# Toolkits that are known to compile CUDA's sources under names of their own.
_NAMES = "MUSA|MACA|METAX|MTHREADS|ILUVATAR|COREX|ASCENDC|CAMBRICON|SUPA|ENFLAME"
_ALIASES = {"MUBLAS": "MUSA", "MUSPARSE": "MUSA", "MTHREADS": "MUSA", "MC_RUNTIME": "MACA", "METAX": "MACA"}
_MACRO = re.compile(rf"(?:^|_)(?:{_NAMES})(?:CC|RT|C)?(?:_|$)")
_HEADER = re.compile(r"(?:musa\w*|mublas|musparse|mc_runtime\w*|maca\w*|supa\w*|tops/\w+)\.h")
_IN_A_SCRIPT = re.compile(
    rf"(?:find_package|enable_language)\s*\(\s*(?:{_NAMES})|\b(?:{_NAMES})_(?:HOME|PATH|ROOT)\b"
    r"|\btorch(?:_|\.|\.version\.)(?:musa|npu|mlu|maca)\b"
)
_SCRIPT_MARKERS = (*_NAMES.split("|"), "musa", "_npu", ".npu", "mlu", "maca")
_CUDA_PROVIDERS = (version_macros.RUNTIME, version_macros.DRIVER)
_CUDA_HEADER = re.compile(r"cuda(_runtime(_api)?)?\.h")
# A name without a suffix is the C++ library's, and a vendor's header is no sign of another vendor.
FAMILIAR_HEADER = re.compile(
    r"[\w/]+$|(std\w+|math|string|limits|float|assert|complex|time|errno|ctype|inttypes|unistd|omp|mpi|dlfcn"
    r"|pthread|windows|malloc|sys/\w+|library_types|vector_\w+|driver_types|device_\w+)\.h"
    r"|cu(da|blas|sparse|solver|fft|rand|dnn|tensor|pti|Complex|b/)|nv|nccl|rccl|hip|roc|thrust/"
    r"|sycl/|CL/sycl|dpct/|oneapi/|mkl|ATen/|c10/|torch/|Kokkos|RAJA/|umpire/|alpaka/|Eigen/|boost/"
)
_TURNS_CUDA_OFF = re.compile(r"(^|_)(DISABLE|NO|WITHOUT)_(CUDA|GPU)$")
_SELECTOR = re.compile(r"defined\s*\(?\s*(\w+)\s*\)?")


class _Sign(NamedTuple):
    path: str
    what: str
    is_local: bool = False
    """It speaks only for the files that are compiled together with this one."""


def _platform_in(text: str) -> str:
    """The text itself, unless it holds the name of a known platform."""
    found = re.search("|".join([_NAMES, *_ALIASES]), text.upper())
    return _ALIASES.get(found[0], found[0]) if found else text


def platform_of_package(package: str) -> str | None:
    """`musa` for CMake's package `MUSAToolkit`."""
    found = re.match(_NAMES, package)
    return _platform_in(found[0]).lower() if found else None


def _is_about(sign: _Sign, platform: str) -> bool:
    name = _platform_in(sign.what)
    if name != sign.what:
        return name == _ALIASES.get(platform.upper(), platform.upper())
    return re.match(rf"includes (.*[/_])?{platform}[/_.]", sign.what, re.IGNORECASE) is not None


class OtherPlatforms:
    def __init__(
        self,
        tree: SourceTree,
        includes: Includes,
        is_explained: Callable[[str], bool],
        is_own: Callable[[str], bool],
        declared: Collection[str] = (),
    ) -> None:
        """`is_explained` tells the macros whose platforms are known; `is_own`, the paths not excluded."""
        self._tree, self._includes, self._is_explained = tree, includes, is_explained
        self._selectors: set[str | None] = set()
        self._names: set[str] = set()
        self._everywhere: _Sign | None = None
        self._local: dict[str, _Sign] = {}
        for sign in (*self._alternatives_to_cuda(), *self._known_names()):
            if any(_is_about(sign, platform) for platform in declared):
                continue
            if not sign.is_local:
                self._names.add(_platform_in(sign.what))
            if is_own(sign.path) and not sign.is_local:
                self._everywhere = self._everywhere or sign
            elif sign.path in tree.summaries:
                for path in includes.reached_from(includes.leading_to([sign.path])):
                    self._local.setdefault(path, sign)

    def sign_for(self, path: str) -> str | None:
        """What shows that another platform may compile this file, if anything does."""
        sign = self._local.get(path, self._everywhere)
        return f"{sign.path} {sign.what}" if sign else None

    def is_selected_by(self, macro: str) -> bool:
        """Whether the tree shows just one other platform, and chooses its headers where this is defined."""
        return self._selectors == {macro} and self._names <= {_platform_in(macro)}

    def _known_names(self) -> Iterator[_Sign]:
        tree = self._tree
        macros = {name for name in tree.tested if _MACRO.search(name)}
        headers = {spelled for spelled in self._includes.spellings if _HEADER.fullmatch(spelled[1:])}
        for path, summary in tree.summaries.items():
            if included := headers.intersection(summary.includes):
                yield _Sign(path, f"includes {min(included)[1:]}")
            elif tested := macros & summary.tested:
                yield _Sign(path, f"tests {min(tested)}")
        for path in (*tree.build_scripts, *tree.of_language("python")):
            text = tree.text(path)
            if any(marker in text for marker in _SCRIPT_MARKERS) and (found := _IN_A_SCRIPT.search(text)):
                yield _Sign(path, f"has `{found[0]}`")

    def _alternatives_to_cuda(self) -> Iterator[_Sign]:
        """Conditionals of which one arm includes CUDA's header, and another some unknown header instead."""
        direct = {path for provider in _CUDA_PROVIDERS for path in self._includes.providing(provider)}
        for path in sorted(direct.union(*map(self._includes.includers, direct))):
            source = self._tree.source(path) if len(self._tree.summaries[path].includes) > 1 else None
            for chain in source.chains if source else ():
                if source and len(chain) > 2:
                    yield from self._alternatives_in(path, source, chain)

    def _alternatives_in(self, path: str, source: ParsedSource, chain: list[Directive]) -> Iterator[_Sign]:
        headers = {arm: self._headers(path, source, arm, following) for arm, following in pairwise(chain)}
        if not any(_CUDA_HEADER.fullmatch(name) for names in headers.values() for name in names):
            return
        for arm, names in headers.items():
            # An `#else` is chosen by the conditions above it.
            deciding = [arm] if arm.condition else chain[:-2]
            macros = {name for part in deciding for name in part.names} - {"defined"}
            if all(map(self._is_explained, macros)) or any(map(version_macros.tells_a_platform, names)):
                continue
            # That is a CPU-only build, for which `[support]` has a line.
            if all(map(_TURNS_CUDA_OFF.search, macros)):
                continue
            if strangers := sorted(name for name in names if not FAMILIAR_HEADER.match(name)):
                selector = _SELECTOR.fullmatch(arm.condition)
                self._selectors.add(selector[1] if selector else None)
                yield _Sign(path, f"includes {strangers[0]} in place of CUDA's header", is_local=True)

    def _headers(self, path: str, source: ParsedSource, arm: Directive, following: Directive) -> set[str]:
        """The headers from outside the tree that an arm includes, itself or through a file that it names."""
        names = set()
        for include in source.includes:
            if not arm.hash < include.hash < following.hash:
                continue
            files = self._includes.resolve(path, spelling(include)).files
            if not files or _HEADER.fullmatch(spelling(include)[1:]) or "runtime" in include.argument:
                names.add(spelling(include)[1:])
            for file in files:
                inner = self._tree.summaries[file].includes
                names |= {spelled[1:] for spelled in inner if not self._includes.resolve(file, spelled).files}
        return names - {""}
