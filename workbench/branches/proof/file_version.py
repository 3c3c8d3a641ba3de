"""One version of a changed file, and the places in its headers where a macro may be set."""

from collections.abc import Iterable, Iterator

from workbench.branches.includes import IncludeTarget, may_override, spelling
from workbench.branches.project import SourceProject
from workbench.branches.proof.change import CannotJudge
from workbench.branches.proof.condition_tokens import stand_in
from workbench.branches.source import Directive, ParsedSource
from workbench.branches.tree import SourceTree
from workbench.branches.version_macros import MACROS


def read_source(tree: SourceTree, path: str) -> ParsedSource:
    if source := tree.source(path):
        return source
    line, problem = tree.unreadable[path]
    raise CannotJudge(f"{path}:{line}: {problem}")


class FileVersion:
    """The changed file, before or after, with the headers that it may include.

    Following every include exactly can take in hundreds of unknowns. With `trusted`, an include is followed
    only if it depends on no other macros; any other may or may not bring in each definition that it can
    reach. That allows more behaviours, not fewer.
    """

    def __init__(
        self,
        project: SourceProject,
        path: str,
        source: ParsedSource,
        earlier: Iterable[str],
        trusted: set[str] | None,
    ) -> None:
        """`source` takes the place of the file's own text. It defines and includes the same."""
        self.project, self.path, self._trusted = project, path, trusted
        self.source = source
        self.prelude = [*(IncludeTarget((home,), certain=False) for home in earlier), *project.prelude(path)]
        first = [path, *(file for target in self.prelude for file in target.files)]
        self.files = project.includes.reached_from(first)
        self._includers = project.includes.leading_to([path])
        self._reached: dict[IncludeTarget, set[str]] = {}

    def read(self, path: str) -> ParsedSource:
        return self.source if path == self.path else read_source(self.project.tree, path)

    def target(self, path: str, include: Directive) -> IncludeTarget:
        return self.project.includes.resolve(path, spelling(include))

    def choices(self, target: IncludeTarget) -> list[tuple[str, str | None]]:
        """Each file that an include may mean, with the stand-in that says whether it does."""
        choices: list[tuple[str, str | None]] = []
        for file in target.files:
            # If it is none of the others, it is the last, and no stand-in need say so.
            is_default = target.certain and file == target.files[-1] and not self._may_be_kept_out(file)
            choices.append((file, None if is_default else stand_in("FINDS", file)))
        return choices

    def _may_be_kept_out(self, header: str) -> bool:
        return header in self._includers or self.project.includes.may_be_read_earlier(header, self.path)

    def require_history(self, name: str) -> None:
        """A macro may be changed by a file that no include here names."""
        definers = set(self.project.tree.definers.get(name, ()))
        in_headers = (definers & self.files) - {self.path}
        outer = (definers & self._includers) - self.files
        if in_headers and outer:
            raise CannotJudge(f"{min(outer)} may change {name} before it includes this file")
        for path in sorted(self.files & self.project.includes.leading_to(definers)):
            if may_override(self.read(path), name):
                raise CannotJudge(f"a computed include in {path} may change {name}")

    def is_followed(self, path: str, include: Directive) -> bool:
        """Exactly, that is, and not by way of `shortcuts`."""
        if self._trusted is None:
            return True
        guards = self.read(path).include_guards
        tests = [
            part for arm in include.enclosing() if arm not in guards for part in arm.chain if part.condition
        ]
        certain = not any(choice for _, choice in self.choices(self.target(path, include)))
        return certain and all(test.names <= self._trusted for test in tests)

    def shortcuts(self, target: IncludeTarget, name: str) -> list[str]:
        """The files behind an include that define a macro; its own name stands for its vendor's header."""
        includes = self.project.includes
        if target not in self._reached:
            self._reached[target] = includes.reached_from(target.files)
        reached = self._reached[target] - {self.path}
        found = [path for path in self.project.tree.definers.get(name, ()) if path in reached]
        if name in MACROS:
            provider = MACROS[name].provider
            if provider in target.providers or not reached.isdisjoint(includes.providing(provider)):
                found.append(name)
        return found

    def events(self, name: str) -> Iterator[tuple[str, Directive | None, list[str]]]:
        """A macro's definitions and the includes that lead to them, each with its stand-ins."""
        includes = self.project.includes
        provider = MACROS[name].provider if name in MACROS else None
        providing = includes.providing(provider) if provider else []
        touching = includes.leading_to([*self.project.tree.definers.get(name, ()), *providing])
        sites: list[tuple[str, Directive | None, IncludeTarget]] = [
            (self.path, None, target) for target in self.prelude
        ]
        waiting, seen = [self.path], set()
        while waiting or sites:
            if waiting:
                if (path := waiting.pop()) in touching and path not in seen:
                    seen.add(path)
                    if name in self.read(path).restored:
                        raise CannotJudge(f"{path} restores {name} with pop_macro")
                    yield from ((path, directive, []) for directive in self.read(path).macros.get(name, ()))
                    sites += [
                        (path, include, self.target(path, include)) for include in self.read(path).includes
                    ]
                continue
            path, include, target = sites.pop()
            if provider not in target.providers and touching.isdisjoint(target.files):
                continue
            if include is None or self.is_followed(path, include):
                waiting += target.files
                yield path, include, [choice for _, choice in self.choices(target) if choice]
            else:
                found = self.shortcuts(target, name)
                waiting += found
                yield path, include, [stand_in("FINDS", header) for header in found]
