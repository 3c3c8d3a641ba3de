"""`define`, `define_on` and `options`: the platforms on which CMake defines a macro, and as what."""

import re
from collections.abc import Collection
from functools import cached_property

from workbench.branches.configurations import PLATFORMS
from workbench.branches.logic import Condition
from workbench.branches.project import SourceProject
from workbench.branches.source import Directive
from workbench.branches.suggest.cmake_build import Flag, Mention
from workbench.branches.suggest.cmake_effects import PRINTS
from workbench.branches.suggest.cmake_projects import CMakeProject, CMakeProjects
from workbench.branches.suggest.cmake_values import MARK, UNKNOWN_TEXT, Item, Value
from workbench.branches.suggest.facts import Fact
from workbench.branches.suggest.file_platforms import nearest_folders
from workbench.branches.suggest.other_builds import OtherBuilds
from workbench.branches.tree import UNITS, suffix
from workbench.branches.version_macros import NAMES, provider_of

# CMake's own variables that hold a part of a toolkit's version.
_VERSION_PARTS = {
    **{
        f"{package}_VERSION_{part}": f"CUDA_RELEASE_{part}"
        for package in ("CUDAToolkit", "CUDA")
        for part in ("MAJOR", "MINOR")
    },
    **{f"hip_VERSION_{part}": f"HIP_VERSION_{part}" for part in ("MAJOR", "MINOR")},
}
_FILLED_IN = re.compile(r"\w+\s+(?:@(\w+)@|\$\{(\w+)\})")


class BuildMacros:
    def __init__(
        self, project: SourceProject, cmake: CMakeProjects, others: OtherBuilds, guarded: Collection[str]
    ) -> None:
        self._project, self._cmake, self._others = project, cmake, others
        self._known = (*PLATFORMS, *project.universe.declared)
        self._guarded = guarded

    @cached_property
    def _near_guards(self) -> set[str]:
        return self._project.includes.leading_to(self._guarded)

    def fact(self, name: str) -> Fact | None:
        project = self._project
        is_stated = name in project.definitions or name in project.facts.options
        is_a_vendors = name in NAMES and provider_of(name).name != "the build"
        if is_stated or is_a_vendors or name in project.scripts.switches:
            return None
        definitions = [
            (path, directive)
            for path in project.tree.definers.get(name, ())
            for directive in getattr(project.tree.source(path), "macros", {}).get(name, ())
        ]
        flags = [
            (one, flag) for one in self._cmake.projects for flag in one.build.flags if _fits(flag.name, name)
        ]
        templates = [(path, line) for path, line in definitions if project.filled_in(path, line) != "no"]
        if len(templates) == 1 and not flags and len(definitions) == 1:
            fact = self._from_a_template(name, *templates[0])
        elif flags and not templates and not name.startswith("_"):
            fact = self._from_flags(name, flags)
        else:
            return None
        in_a_source = definitions[0][0] if definitions and not templates else None
        if fact and (
            rival := in_a_source or self._others.defining(name) or self._cmake.unfollowed_naming(name)
        ):
            return Fact(fact.lines, fact.evidence, f"{rival} may define it too")
        return fact

    def _from_flags(self, name: str, flags: list[tuple[CMakeProject, Flag]]) -> Fact | None:
        places: dict[str, str] = {}
        for cmake, flag in flags:
            for platform in cmake.platforms(flag.when):
                if flag.name == name or platform not in places:
                    places[platform] = flag.place
        if not (platforms := self._stated(places)):
            return None
        evidence = "; ".join(
            f"{place} defines it with {platform}" for platform, place in sorted(places.items())
        )
        values = {flag.value for _, flag in flags} - {MARK}
        value = _formula(values.pop()) if len(values) == 1 else None
        is_steady = set(platforms) <= places.keys() and not self._may_be_missing(name)
        if value and is_steady and self._reaches_the_guards(name, platforms):
            evidence += ", for every file there whose guards can see it tested"
            return Fact(tuple((("define_on", platform, name), value) for platform in platforms), evidence)
        return Fact(((("options", name), platforms),), f"{evidence}, and nothing does elsewhere")

    def _stated(self, places: Collection[str]) -> tuple[str, ...]:
        """These platforms as the config names them; none if that would not limit the macro, or be false."""
        is_undeclared = any(platform not in self._known for platform in places)
        if "cpu" in places or (is_undeclared and "cuda" not in places):
            return ()
        return tuple(name for name in self._known if name in places or name in self._cmake.unexplained)

    def _seeing(self, name: str) -> list[str]:
        """The files in which a guard and a test of this macro can meet."""
        summaries = self._project.tree.summaries
        testing = [path for path, one in summaries.items() if name in one.tested or name in one.in_bodies]
        return sorted(self._project.includes.leading_to(testing) & self._near_guards)

    def _users(self, name: str) -> list[str]:
        return [path for path in self._seeing(name) if suffix(path) in UNITS]

    def _may_be_missing(self, name: str) -> bool:
        """Whether a script takes it back, or code outside the tree may include a guard without it."""
        project = self._project
        if re.search(rf"(-U ?|remove_definitions\s*\([^)]*){name}\b", project.tree.build_text):
            return True
        exported = (flags for one in self._cmake.projects for flags in one.build.exported_flags.values())
        if any(flag.name == name for flags in exported for flag in flags):
            return False
        for path in self._seeing(name):
            if path in self._guarded and suffix(path) not in UNITS and project.scripts.may_be_installed(path):
                # A header of an optional GPU backend is of no use without that backend's macros.
                folders = nearest_folders(self._cmake, path)
                if not folders or any(f.when == 1 or "cpu" in one.platforms(f.when) for one, f in folders):
                    return True
        return False

    def _reaches_the_guards(self, name: str, platforms: tuple[str, ...]) -> bool:
        is_used = False
        for path in self._users(name):
            mentions = [
                (one, mention) for one in self._cmake.projects for mention in one.build.files.get(path, ())
            ]
            if not mentions and not self._project.includes.includers(path):
                mentions = [
                    (one, Mention(folder.when, "", folder, None))
                    for one, folder in nearest_folders(self._cmake, path)
                ]
            for cmake, mention in mentions:
                logic = cmake.build.variables.logic
                lacking = logic.without(mention.when, _passed(cmake, mention, name))
                if any(logic.both(lacking, cmake.builds.get(platform, 0)) for platform in platforms):
                    return False
                is_used = True
        return is_used

    def _from_a_template(self, name: str, path: str, directive: Directive) -> Fact | None:
        source = self._project.tree.source(path)
        if source is None or not source.include_guards.issuperset(directive.enclosing()):
            return None
        filled = _FILLED_IN.fullmatch(directive.argument)
        variable = (filled[1] or filled[2]) if filled and directive.keyword == "define" else name
        values: dict[str, set[str | None]] = {}
        place = ""
        for cmake in self._cmake.projects:
            for value, when, place in cmake.build.templates.get((path, variable), ()):  # noqa: B007
                for text, case in _outcomes(cmake, directive, value, when):
                    for platform, builds in cmake.builds.items():
                        if cmake.build.variables.logic.both(case, builds):
                            values.setdefault(platform, set()).add(_formula(text) if text else "")
        return self._of_values(name, values, f"{place} fills it into {path}:{directive.line}", path)

    def _of_values(
        self, name: str, values: dict[str, set[str | None]], evidence: str, template: str
    ) -> Fact | None:
        """A value is empty where the macro is not defined, and none where it is not known."""
        defining = [platform for platform, found in values.items() if found != {""}]
        is_exact = all(len(found) == 1 and None not in found for found in values.values())
        is_included = set(self._users(name)) <= self._project.includes.leading_to([template])
        exact = {platform: "".join(filter(None, found)) for platform, found in values.items()}
        elsewhere = exact.get("cpu", "")
        undeclared = {value for platform, value in exact.items() if platform not in self._known}
        is_whole = (
            not self._cmake.unexplained
            and undeclared <= {elsewhere}
            and (not elsewhere or all(exact.values()))
        )
        if defining and is_exact and is_included and is_whole:
            lines = [
                (("define_on", platform, name), exact[platform])
                for platform in self._known
                if exact.get(platform, elsewhere) != elsewhere
            ]
            if lines and elsewhere:
                return Fact(
                    ((("define", name), elsewhere), *lines), f"{evidence}, with one value for each platform"
                )
            if lines:
                return Fact(tuple(lines), f"{evidence}, always there and nowhere else")
        if defining and (platforms := self._stated(defining)):
            return Fact(((("options", name), platforms),), f"{evidence}, and can define it nowhere else")
        return None


def _fits(pattern: str, name: str) -> bool:
    """A name that is wholly unknown is one that the user passes."""
    if MARK not in pattern or not UNKNOWN_TEXT.sub("", pattern):
        return pattern == name
    return re.fullmatch(".*".join(map(re.escape, UNKNOWN_TEXT.split(pattern))), name) is not None


def _formula(text: str) -> str | None:
    if text.isdecimal():
        return text
    if not UNKNOWN_TEXT.fullmatch(text):
        return None
    variable = text.strip(MARK)
    return variable.removeprefix(PRINTS) if variable.startswith(PRINTS) else _VERSION_PARTS.get(variable)


def _outcomes(cmake: CMakeProject, directive: Directive, value: Value, when: Condition) -> Value:
    """What a line of a template defines its macro as; an empty text where it does not."""
    variables = cmake.build.variables
    if not variables.is_single(value):
        return [Item(MARK, when)]
    if directive.keyword == "define":
        empty = variables.logic.without(when, variables.any_of(item.when for item in value))
        return [*(Item(text or MARK, case) for text, case in value), Item(MARK, empty)]
    if not directive.keyword.startswith("cmakedefine"):
        return [Item(MARK, when)]
    is_on = variables.logic.both(when, variables.truth(value))
    is_off = variables.logic.without(when, is_on)
    if directive.keyword == "cmakedefine01":
        return [Item("1", is_on), Item("0", is_off)]
    # A macro with no body is only ever tested with `defined`, so any value will do.
    return [Item(directive.argument.removeprefix(directive.name).strip() or "1", is_on), Item("", is_off)]


def _passed(cmake: CMakeProject, mention: Mention, name: str) -> Condition:
    """The builds that are sure to define a macro for this use of a file."""
    build = cmake.build
    both = build.variables.logic.both
    target = mention.target or ""
    cases = [flag.when for flag in build.own_flags.get(target, ()) if flag.name == name]
    if target in build.homes:
        for folder, when in build.homes[target]:
            cases += [both(when, flag.when) for flag in folder.flags if flag.name == name]
    else:
        cases += [flag.when for flag in (*mention.folder.flags, *mention.folder.options) if flag.name == name]
    waiting = [(link.library, link.when) for link in build.links.get(target, ())]
    seen = set()
    while waiting:
        library, when = waiting.pop()
        if library not in seen:
            seen.add(library)
            cases += [
                both(when, flag.when) for flag in build.exported_flags.get(library, ()) if flag.name == name
            ]
            waiting += [
                (link.library, both(when, link.when))
                for link in build.links.get(library, ())
                if link.is_passed_on
            ]
    return build.variables.any_of(cases)
