"""The headers that a file includes whatever is defined, and the `prelude` lines that follow from them."""

from collections.abc import Iterator

from workbench.branches import version_macros
from workbench.branches.derived_macros import DerivedMacros
from workbench.branches.includes import spelling
from workbench.branches.project import SourceProject
from workbench.branches.source import Directive
from workbench.branches.suggest.facts import Fact
from workbench.branches.tree import UNITS, suffix
from workbench.branches.version_macros import MACROS, providers_of


class SureIncludes:
    def __init__(self, project: SourceProject) -> None:
        self._project = project
        self._sure: dict[str, dict[str, str]] = {}

    def of(self, path: str) -> dict[str, str]:
        """The tree's files by their paths and other headers as `<name`, each with the include's place."""
        if path not in self._sure:
            # This is stored first, in case the includes lead back here.
            self._sure[path] = {}
            source = self._project.tree.source(path)
            self._sure[path] = self._through(path, source.includes if source else [])
        return self._sure[path]

    def _through(self, path: str, includes: list[Directive]) -> dict[str, str]:
        source, found = self._project.tree.source(path), dict[str, str]()
        for include in includes:
            if source is None or not source.include_guards.issuperset(include.enclosing()):
                continue
            target = self._project.includes.resolve(path, spelling(include))
            place = f"{path}:{include.line}"
            if not target.files:
                found.setdefault(f"<{spelling(include)[1:]}", place)
            elif target.certain and len(target.files) == 1:
                found = {target.files[0]: place, **self.of(target.files[0]), **found}
        return found

    def preludes(self, path: str, derived: DerivedMacros) -> Iterator[Fact]:
        """For a header that relies on its includers for a version macro."""
        project = self._project
        includers = sorted(project.includes.includers(path))
        if not includers or path in project.facts.prelude:
            return
        headers = set()
        for name in project.tree.summaries[path].tested & derived.names:
            if name in MACROS and providers_of(MACROS[name].provider.name):
                headers.add(MACROS[name].provider.name)
            elif len(definers := project.tree.definers.get(name, [])) == 1 and definers != [path]:
                headers.add(definers[0])
        needed = [header for header in sorted(headers) if not _has(self.of(path), header)]
        if sure := tuple(header for header in needed if self._comes_first(header, path, {path})):
            others = f" and {len(includers) - 1} more" if len(includers) > 1 else ""
            doubt = "code outside the tree may include it" if project.scripts.may_be_installed(path) else None
            evidence = f"every file that includes it has that first: {includers[0]}{others}"
            yield Fact(((("prelude", path), sure),), evidence, doubt)

    def _comes_first(self, header: str, path: str, seen: set[str]) -> bool:
        project = self._project
        includers = project.includes.includers(path)
        for includer in includers - seen:
            seen.add(includer)
            source = project.tree.source(includer)
            if source is None:
                return False
            earlier = []
            for include in source.includes:
                files = project.includes.resolve(includer, spelling(include)).files
                if path in project.includes.reached_from(files):
                    break
                earlier.append(include)
            if _has(self._through(includer, earlier), header) or self._is_implied(header, includer):
                continue
            if not self._comes_first(header, includer, seen):
                return False
        return bool(includers) and suffix(path) not in UNITS

    def _is_implied(self, header: str, path: str) -> bool:
        cuda = self._project.universe.platforms["cuda"]
        is_the_runtimes = header == version_macros.RUNTIME.name
        return is_the_runtimes and self._project.presence("CUDART_VERSION", path).always == cuda


def _has(included: dict[str, str], header: str) -> bool:
    outside = (name[1:] for name in included if name.startswith("<"))
    return header in included or any(
        provider.name == header for name in outside for provider in providers_of(name)
    )
