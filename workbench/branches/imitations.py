"""Where a project defines a vendor's macro itself, and which files can get to see that."""

import posixpath
import re
from collections.abc import Callable
from functools import cached_property

from workbench.branches.includes import Includes
from workbench.branches.source import IDENTIFIER, Directive
from workbench.branches.tree import UNITS, SourceTree, becomes, suffix
from workbench.branches.version_macros import BUILD, NAMES, provider_of

_EDITOR = r"defined\(?(__CLION_IDE__?|__JETBRAINS_IDE__|__INTELLISENSE__|__CDT_PARSER__|Q_CREATOR_RUN)\)?"
_ONLY_IN_AN_EDITOR = re.compile(rf"{_EDITOR}(\|\|{_EDITOR})*")
_COMMENT_LINE = re.compile(r"^[ \t]*#.*", re.MULTILINE)
_DEFINITIONS = re.compile(r"-D\w+|(?:compile_definitions\s*\(|define_macros\b)[^)]*")
_FORCES_AN_INCLUDE = re.compile(r"(?i:-include\b|precompile|force_?include)|[/-]FI")
# The toolkit's own headers include such names, and may get the project's file.
_VENDORS_HEADER = re.compile(r"(cu|hip|roc|mkl|sycl|nv|nccl|device_|driver_|host_|vector_|library_)\w*\.h\w*")


class Imitations:
    def __init__(self, tree: SourceTree, includes: Includes, is_excluded: Callable[[str], bool]) -> None:
        self._tree, self._includes, self._is_excluded = tree, includes, is_excluded
        self._definers: dict[str, list[str]] = {}
        self._company: dict[str, set[str]] = {}
        self._everywhere: dict[str, bool] = {}

    @cached_property
    def on_the_command_line(self) -> dict[str, str]:
        """The macros of vendors' headers and compilers that a build script defines, each with the script."""
        found: dict[str, str] = {}
        for path in sorted({*self._tree.build_scripts, *self._tree.of_language("cmake")}):
            text = re.sub(r"\$\{\w+\}", "", _COMMENT_LINE.sub("", self._tree.text(path)))
            words = IDENTIFIER.findall(" ".join(_DEFINITIONS.findall(text)))
            for name in NAMES.intersection([*words, *(word.removeprefix("D") for word in words)]):
                if provider_of(name) != BUILD:
                    found.setdefault(name, path)
        return found

    def before(self, name: str, path: str) -> list[str]:
        """The files that may have defined this macro before the first line of `path`."""
        return [definer for definer in self._defining(name) if self._may_precede(definer, path)]

    def culprit(self, name: str, path: str) -> str:
        """What to name as the reason why this macro may not be the vendor's in a file."""
        if name in self.on_the_command_line:
            return self.on_the_command_line[name]
        definers = self.before(name, path) or self._tree.definers.get(name)
        return definers[0] if definers else "another platform's header"

    def _defining(self, name: str) -> list[str]:
        if name not in self._definers:
            self._definers[name] = []
            for path in self._tree.definers.get(name, ()):
                source = self._tree.source(path)
                if source is None or any(map(_defines_in_a_build, source.macros.get(name, ()))):
                    self._definers[name].append(path)
        return self._definers[name]

    def _may_precede(self, definer: str, path: str) -> bool:
        if self._may_be_anywhere(definer) or path not in self._tree.summaries:
            return True
        if self._includes.is_unit(path):
            # Its own includes are followed one by one, unless their names are computed.
            return self._has_computed_include(self._includes.reached_from([path]))
        company = self._compiled_with(path)
        return definer in company or self._has_computed_include(company) or self._are_public(definer, path)

    def _compiled_with(self, path: str) -> set[str]:
        if path not in self._company:
            self._company[path] = self._includes.reached_from(self._includes.leading_to([path]))
        return self._company[path]

    def _has_computed_include(self, paths: set[str]) -> bool:
        return any(self._tree.summaries[path].computes_an_include for path in paths)

    def _are_public(self, definer: str, header: str) -> bool:
        """Whether code outside the tree may well include both."""
        if suffix(definer) in UNITS or self._is_excluded(definer):
            return False
        folder, is_in_include, _ = f"/{definer}".rpartition("/include/")
        if is_in_include:
            return f"/{header}".startswith(f"{folder}/include/")
        if self._is_compiled_here(definer):
            return False
        top = definer.rpartition("/")[0].partition("/")[0]
        return not top or header.startswith(f"{top}/") or not self._is_compiled_here(header)

    def _is_compiled_here(self, header: str) -> bool:
        return any(suffix(path) in UNITS for path in self._includes.leading_to([header]))

    def _may_be_anywhere(self, definer: str) -> bool:
        """Whether the build may force it into every file, or a vendor's header may bring it in."""
        if definer not in self._everywhere:
            leading = self._includes.leading_to([definer])
            names = {posixpath.basename(becomes(path)) for path in leading if suffix(path) not in UNITS}
            # A forced header may be named through a variable that another script sets.
            is_forced = self._forces_includes and any(name in self._tree.build_text for name in names)
            self._everywhere[definer] = is_forced or any(map(_VENDORS_HEADER.fullmatch, names))
        return self._everywhere[definer]

    @cached_property
    def _forces_includes(self) -> bool:
        return bool(_FORCES_AN_INCLUDE.search(self._tree.build_text))


def _defines_in_a_build(directive: Directive) -> bool:
    """A definition that only an editor's indexer sees changes no compiled code."""
    for arm in directive.enclosing():
        if _ONLY_IN_AN_EDITOR.fullmatch("".join(arm.condition.split())):
            return False
    return directive.keyword != "undef"
