"""The versions of cuDNN, NCCL, CCCL and the declared libraries, in each configuration."""

import re
from functools import cached_property

from workbench.branches.bundled_libraries import bundled
from workbench.branches.configurations import Mask, Universe
from workbench.branches.declared_libraries import DeclaredLibraries
from workbench.branches.library_sets import library_title
from workbench.branches.source import without_comments
from workbench.branches.tree import SourceTree
from workbench.branches.version_macros import ANY, LIBRARY_MACROS, MACROS
from workbench.branches.versions import EVERY_VERSION, Span, Versions
from workbench.matrix.support import LIBRARIES

_CCCL_IN_THE_TREE = re.compile(r"(^|/)(thrust/version\.h|cub/version\.cuh)$")
_CCCL_FETCHED = re.compile(
    r"(?i)(github\.com[/:]\w+|url = \.\.)/(cccl|thrust|cub)\b|NVIDIA/cccl[@#\s\"]|rapids_cpm_(cccl|thrust)"
)
_NCCL_VERSION = {
    "NCCL_VERSION(X,Y,Z)": "X <= 2 && Y <= 8 ? X * 1000 + Y * 100 + Z : X * 10000 + Y * 100 + Z",
}
_ASKS_FOR_NCCL_VERSION = re.compile(r"\b(defined|ifn?def)[\s(]+NCCL_VERSION\b")


class LibraryVersions:
    def __init__(
        self, tree: SourceTree, universe: Universe, declared: DeclaredLibraries, own_cccl: bool | None
    ) -> None:
        self._tree, self._universe, self._own_cccl = tree, universe, own_cccl
        self.macros = LIBRARY_MACROS | declared.slots

    @cached_property
    def sign_of_own_cccl(self) -> str | None:
        """What shows that Thrust and CUB may be the project's own copy, unless the config settles it."""
        if self._own_cccl is not None:
            return None
        for path in self._tree.paths:
            if "/version." in path and _CCCL_IN_THE_TREE.search(path):
                return path
        for path in (".gitmodules", *self._tree.build_scripts):
            text = self._tree.text(path)
            is_mentioned = any(word in text for word in ("cccl", "CCCL", "thrust", "/cub"))
            if is_mentioned and _CCCL_FETCHED.search(re.sub(r"(?m)^\s*#.*", "", text)):
                return path
        return None

    def values(self, name: str) -> dict[Span, Mask]:
        macro = self.macros[name]
        # On another platform, a library of the same name has numbers of its own, as rocThrust has.
        values = {ANY: self._universe.on(MACROS[name].provider.elsewhere) & ~self._home(name)}
        for versions, mask in self._versions(macro.library).items():
            if versions.last >= macro.since:
                span = macro.encode(versions)
                values[span] = values.get(span, 0) | (mask & self._home(name))
        return {span: mask for span, mask in values.items() if mask}

    def provided(self, name: str) -> Mask:
        """The configurations whose library is sure to have this macro."""
        macro = self.macros[name]
        parts = self._versions(macro.library).items()
        return self._home(name) & sum(mask for versions, mask in parts if versions.first >= macro.since)

    def ask_for(self, name: str) -> str | None:
        """The line of config without which this macro's value is not known, if there is one."""
        library = self.macros[name].library if name in self.macros else None
        if library is None or library in self._universe.libraries or self._follows_the_toolkit(library):
            return None
        line = f'{library} = ">=…"' if library in LIBRARIES else f'libraries.{library} = ">=…"'
        if library == "cccl" and self.sign_of_own_cccl:
            return (
                f"{self.sign_of_own_cccl} may bring another CCCL than the toolkit's; add {line} to [support],"
                " or own_cccl = false to [api]"
            )
        return f"it depends on the version of {library_title(library)}; add {line} to [support]"

    def formulas(self) -> dict[str, str]:
        """`nccl.h` has a macro for writing a version, without which a call of it would not compile."""
        tree = self._tree
        if "NCCL_VERSION" not in tree.tested or "NCCL_VERSION" in tree.definers:
            return {}
        testing = (path for path, summary in tree.summaries.items() if "NCCL_VERSION" in summary.tested)
        if any(_ASKS_FOR_NCCL_VERSION.search(without_comments(tree.text(path))) for path in testing):
            return {}
        return _NCCL_VERSION

    def _home(self, name: str) -> Mask:
        is_declared = self.macros[name].library not in LIBRARIES
        return self._universe.all if is_declared else self._universe.platforms["cuda"]

    def _follows_the_toolkit(self, library: str) -> bool:
        return library == "cccl" and not self._own_cccl and not self.sign_of_own_cccl

    def _versions(self, library: str) -> dict[Versions, Mask]:
        universe = self._universe
        if library in universe.libraries:
            return universe.libraries[library]
        if self._follows_the_toolkit(library):
            return universe.partition(
                lambda toolkit: bundled(library, toolkit.versions) if toolkit.platform == "cuda" else None
            )
        return {EVERY_VERSION: universe.all}
