"""A project, with what the index of names adds to its facts."""

import re
from functools import cached_property
from typing import Self

from workbench.api_index import ABSENT, DEPRECATED, PRESENT, ApiIndex, Library, VendorName, read_index
from workbench.branches.configurations import Mask, Span, triple
from workbench.branches.project import Presence, SourceProject
from workbench.branches.source import Definition
from workbench.branches.version_macros import MACROS, NAMES, provider_of

CCCL = ("thrust", "cub")
# Stands for a value that the index does not hold, so that a guard on it is undecided.
_NOT_INDEXED = Definition(None, ("A_VALUE_THAT_IS_NOT_INDEXED",))
_WITHOUT_CUDA_H = re.compile(
    r"<(\w+|(std\w+|math|string|limits|float|assert|time|cuda_runtime(_api)?|cusparse(_v2)?|cublas_v2)\.h)$"
)


class IndexedProject(SourceProject):
    """`prune` must allow for a header that is missing. This asks what the author of a guard meant by it."""

    @classmethod
    def of(cls, project: SourceProject) -> Self:
        indexed = cls(
            project.tree, project.universe, project.facts, project.build, project.scope, project.api
        )
        # These are costly to build twice.
        for name in ("includes", "scripts", "library_versions"):
            vars(indexed)[name] = getattr(project, name)
        return indexed

    @property
    def index(self) -> ApiIndex:
        return read_index()

    @cached_property
    def libraries(self) -> list[Library]:
        """Those that come from the toolkit."""
        return [
            library for library in self.index.libraries if library.name not in CCCL or not self.api.own_cccl
        ]

    @property
    def sign_of_own_cccl(self) -> str | None:
        return self.library_versions.sign_of_own_cccl

    def releases_of(self, library: Library) -> list[Mask]:
        """The configurations of each release that the index knows."""
        return self._release_masks[library]

    def known(self, library: Library) -> Mask:
        return sum(self._release_masks[library])

    def lacking(self, name: VendorName) -> Mask:
        return self._where(name.library, name.group.states, ABSENT)

    def deprecating(self, name: VendorName) -> Mask:
        return self._where(name.library, name.group.states, DEPRECATED)

    def compiled_in(self, path: str) -> Mask:
        return self._compiled_in(path)

    def requiring(self, macro: str) -> Mask:
        return 0

    def imitated(self, name: str, path: str) -> Mask:
        return 0

    def presence(self, name: str, path: str) -> Presence:
        if name == "CUDA_VERSION" and self._cannot_see_cuda_h(path):
            return super().presence(name, path)
        on_its_platform = self.having(name) & self.universe.platforms[provider_of(name).vendor]
        if name == "__CUDACC__":
            always = super().presence(name, path).always
            return Presence(always, on_its_platform & ~always, f"defined({name})", None)
        return Presence(on_its_platform, 0, "", None)

    @cached_property
    def definitions(self) -> dict[str, dict[Definition, Mask]]:
        """Also the vendors' macros that the tree tests, as in `#ifdef cudaStreamPerThread`."""
        found: dict[str, dict[Definition, Mask]] = {}
        for tested in self.tree.tested - NAMES:
            if (name := self.index.find(tested)) and name.library in self.libraries:
                found[tested] = {_NOT_INDEXED: self._where(name.library, name.group.as_macro, PRESENT)}
        for library in self.libraries:
            for macro in library.version_macros.keys() - NAMES:
                found[macro] = {_NOT_INDEXED: self.universe.all & ~self.known(library)}
                for value, mask in self._indexed_values(library, macro).items():
                    found[macro][Definition(None, (str(value),))] = mask
        return found | super().definitions

    def _find_values(self, name: str) -> dict[Span, Mask]:
        """The catalog gives a range for some, where the headers tell the number."""
        values = super()._find_values(name)
        for library in self.libraries:
            if name in library.version_macros and name in MACROS:
                values = {span: mask & ~self.known(library) for span, mask in values.items()}
                for value, mask in self._indexed_values(library, name).items():
                    values[Span(value, value)] = values.get(Span(value, value), 0) | mask
        return {span: mask for span, mask in values.items() if mask}

    def _indexed_values(self, library: Library, macro: str) -> dict[int, Mask]:
        found: dict[int, Mask] = {}
        for value, mask in zip(library.version_macros[macro], self.releases_of(library), strict=True):
            if value is not None:
                found[value] = found.get(value, 0) | mask
        return found

    def _where(self, library: Library, states: str, wanted: str) -> Mask:
        return sum(
            mask for state, mask in zip(states, self.releases_of(library), strict=False) if state == wanted
        )

    @cached_property
    def _release_masks(self) -> dict[Library, list[Mask]]:
        exact = {
            (toolkit.platform, toolkit.versions.first): toolkit.mask
            for toolkit in self.universe.toolkits
            if toolkit.versions.first == toolkit.versions.last
        }
        return {
            library: [exact.get((library.vendor, triple(release)), 0) for release in library.releases]
            for library in self.index.libraries
        }

    def _cannot_see_cuda_h(self, path: str) -> bool:
        """Then `CUDA_VERSION` counts as 0, whatever its author meant."""
        if not self.includes.is_unit(path) or self.prelude(path):
            return False
        return all(_WITHOUT_CUDA_H.match(spelled) for spelled in self.tree.summaries[path].includes)
