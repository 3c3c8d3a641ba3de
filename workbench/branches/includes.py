"""Which file an `#include` means, as far as the tree shows."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from workbench.branches.source import Directive, ParsedSource, may_use
from workbench.branches.tree import UNITS, SourceTree, becomes, suffix
from workbench.branches.version_macros import RESERVED, Provider, providers_of, tells_a_platform

_MAY_BE_THE_SYSTEMS = re.compile(r"<(sys/)?[a-z0-9]+\.h$")
# The standard library's headers and the vendors', which test only reserved names.
_IGNORES_OUR_MACROS = re.compile(
    r"<(\w+$|(std\w+|math|string|limits|float|assert|complex|time|errno|ctype|inttypes|unistd|library_types)\.h"
    r"|cu(da|blas|sparse|solver|fft|rand|b/)|hip(/|blas|sparse)|roc(blas|sparse)|thrust/|sycl/|oneapi/|mkl)"
)


class IncludeTarget(NamedTuple):
    files: tuple[str, ...] = ()
    """One of these."""
    certain: bool = True
    """False if it may just as well be a file outside the tree."""
    providers: frozenset[Provider] = frozenset()


def spelling(include: Directive) -> str:
    """The header's name after its opening quote or bracket. A computed name is a quote alone."""
    found = re.match(r'[<"][^>"]+', include.argument)
    return found[0] if found else '"'


def may_override(source: ParsedSource, macro: str) -> bool:
    """Whether a computed include, which may be any file, comes after the macro's definition."""
    defined = source.macros[macro][0].hash if macro in source.macros else -1
    return any(include.hash > defined and spelling(include) == '"' for include in source.includes)


class Includes:
    def __init__(self, tree: SourceTree, search_path: Sequence[str]) -> None:
        self._tree = tree
        self._search_path = search_path
        self._files = {becomes(path): path for path in tree.summaries}
        self._by_name: dict[str, list[str]] = {}
        for path in self._files:
            self._by_name.setdefault(path.rpartition("/")[2], []).append(path)
        self._targets: dict[tuple[str, str], IncludeTarget] = {}
        self._copies: dict[tuple[str, ...], bool] = {}
        self._includers: dict[str, set[str]] = {}
        self._known_includers: dict[str, dict[str, set[str]]] = {}

    def resolve(self, includer: str, spelled: str) -> IncludeTarget:
        key = (includer.rpartition("/")[0], spelled)
        if key not in self._targets:
            self._targets[key] = self._resolve(*key)
        return self._targets[key]

    def leading_to(self, paths: Iterable[str]) -> set[str]:
        """These files and all that may include them, directly or not."""
        found = set(paths)
        waiting = list(found)
        while waiting:
            if includers := self.includers(waiting.pop()):
                new = includers - found
                found |= new
                waiting += new
        return found

    def providing(self, provider: Provider) -> list[str]:
        """The files that include one of its headers themselves."""
        spellings = [spelled for spelled in self._users if provider in providers_of(spelled[1:])]
        return [path for spelled in spellings for path in self._users[spelled]]

    @property
    def spellings(self) -> Iterable[str]:
        """Every header that the tree names, after its opening quote or bracket."""
        return self._users.keys()

    def mentions(self, pattern: str) -> bool:
        return any(re.match(pattern, spelled[1:]) for spelled in self._users)

    def is_unit(self, path: str) -> bool:
        """Whether it is only ever compiled by itself."""
        return suffix(path) in UNITS and not self.includers(path)

    def may_be_read_earlier(self, header: str, path: str) -> bool:
        """Whether another file may have read this header before `path` set the macros that steer it."""
        summaries = self._tree.summaries
        steering = summaries[path].defined & summaries[header].tested - summaries[header].defined
        return bool(steering) and not self.is_unit(path) and bool(self.includers(header) - {path})

    def reached_from(self, paths: Iterable[str]) -> set[str]:
        """These files and all that they may include, directly or not."""
        found = set(paths)
        waiting = list(found)
        while waiting:
            path = waiting.pop()
            new = {
                file
                for spelled in self._tree.summaries[path].includes
                for file in self.resolve(path, spelled).files
            }
            waiting += new - found
            found |= new
        return found

    def is_private(self, path: str, macro: str) -> bool:
        """Whether no other file can use a macro that this one defines."""
        source = self._tree.source(path)
        if source is None or macro not in source.macros or RESERVED.match(macro) or not self.is_unit(path):
            return False
        later = [
            spelling(include) for include in source.includes if include.hash > source.macros[macro][0].hash
        ]
        for spelled in later:
            is_unread = not self.resolve(path, spelled).files or spelled[1:] in self._tree.declared
            if is_unread and not _IGNORES_OUR_MACROS.match(spelled):
                return False
        return not any(may_use(self._tree.text(file), macro) for file in self.reached_from([path]) - {path})

    def is_like_a_librarys(self, macro: str) -> bool:
        """Whether, by its name, a header from outside the tree may test or define it."""
        return bool(RESERVED.match(macro)) or macro.partition("_")[0].lower() in self._libraries

    @cached_property
    def _libraries(self) -> set[str]:
        """Those that the project includes from outside, like `eigen` for <Eigen/Core>."""
        outside: set[str] = set()
        inside: set[str] = set()
        for spelled in self.spellings:
            words = re.split(r"[/._]", spelled[1:].lower())
            if set(self.resolve("", spelled).files) <= self._tree.declared.keys():
                outside.update(words)
            else:
                inside.add(words[0])
        # A generated header such as <mylib/config.h> is not in the tree, but is no other library's.
        return outside - inside

    @cached_property
    def _users(self) -> dict[str, list[str]]:
        users: dict[str, list[str]] = {}
        for path, summary in self._tree.summaries.items():
            for spelled in summary.includes:
                users.setdefault(spelled, []).append(path)
        return users

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        spellings: dict[str, list[str]] = {}
        for spelled in self._users:
            spellings.setdefault(spelled[1:].rpartition("/")[2], []).append(spelled)
        return spellings

    def includers(self, path: str) -> set[str]:
        """The files that may include this one themselves."""
        if path not in self._includers:
            self._includers[path] = self._includers_by_file(becomes(path).rpartition("/")[2]).get(path, set())
        return self._includers[path]

    def _includers_by_file(self, name: str) -> dict[str, set[str]]:
        """For all files of this name."""
        if name not in self._known_includers:
            includers = self._known_includers[name] = {}
            for spelled in self._spellings.get(name, ()):
                for user in self._users[spelled]:
                    for file in self.resolve(user, spelled).files:
                        includers.setdefault(file, set()).add(user)
        return self._known_includers[name]

    def _are_copies(self, paths: tuple[str, ...]) -> bool:
        """Then the choice cannot matter, and following each one would multiply the work at every level."""
        if paths not in self._copies:
            self._copies[paths] = len(set(map(self._tree.text, paths))) == 1
            if self._copies[paths] and not self._have_the_same_neighbours(paths):
                self._copies[paths] = False
        return self._copies[paths]

    def _have_the_same_neighbours(self, copies: tuple[str, ...]) -> bool:
        """The same text means something else in each folder, if it includes a file that lies beside it."""
        for spelled in self._tree.summaries[copies[0]].includes:
            if spelled[0] != '"':
                continue
            beside = [
                posixpath.normpath(posixpath.join(posixpath.dirname(path), spelled[1:])) for path in copies
            ]
            found = tuple(self._files[path] for path in beside if path in self._files)
            if found and (len(found) < len(copies) or not self._are_copies(found)):
                return False
        return True

    def _resolve(self, folder: str, spelled: str) -> IncludeTarget:
        quoted, name = spelled[0] == '"', spelled[1:]
        if name in self._tree.declared:
            return IncludeTarget((name,))
        known_folders = [folder, *self._search_path] if quoted else self._search_path
        for base in known_folders:
            if path := self._files.get(posixpath.normpath(posixpath.join(base, name))):
                return IncludeTarget((path,))
        # The search path is not known, so it may be any file whose path ends in this name.
        bases = self._folders_holding(name)
        # A folder above the includer, or its `include`, is likely to be on the search path.
        near = [base for base in bases if f"/{folder}/".startswith(base.removesuffix("/include") + "/")]
        if near and len(bases) > 1 and self._are_copies(tuple(bases.values())):
            bases = {near[0]: bases[near[0]]}
        files, providers = tuple(bases.values()), providers_of(name)
        # A name in brackets may be a system header that shares its name with one of the project's.
        may_be_the_systems = not quoted and not near and _MAY_BE_THE_SYSTEMS.match(spelled)
        may_be_a_vendors = tells_a_platform(name) or (providers and not quoted and not near)
        certain = not (may_be_a_vendors or may_be_the_systems or _IGNORES_OUR_MACROS.match(spelled))
        # A vendor's name may well mean the project's own header: in quotes, or right in its `include`.
        shadowed = bool(files) if quoted else any(base.endswith("/include") for base in near)
        return IncludeTarget(files, certain or not files, frozenset() if shadowed else providers)

    def _folders_holding(self, name: str) -> dict[str, str]:
        """Each folder in which an include of this name would find a file, with that file."""
        tail = "/" + re.sub(r"^(\.\./)+", "", posixpath.normpath(name))
        found = {}
        for path in self._by_name.get(tail.rpartition("/")[2], ()):
            if f"/{path}".endswith(tail):
                found[f"/{path}".removesuffix(tail)] = self._files[path]
        return found
