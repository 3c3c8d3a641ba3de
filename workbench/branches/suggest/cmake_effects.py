"""Records what CMake's own commands do to a build: its toolkits, its sources and its macros."""

import re

from workbench.branches.logic import Condition
from workbench.branches.other_platforms import platform_of_package
from workbench.branches.suggest.cmake_assignments import flat, only_text
from workbench.branches.suggest.cmake_build import (
    CMakeBuild,
    Flag,
    Folder,
    Link,
    Mention,
    TemplateValue,
    ToolkitUse,
)
from workbench.branches.suggest.cmake_paths import BINARIES, CMakePaths, absolute
from workbench.branches.suggest.cmake_values import MARK, Item, Value, unknown_text
from workbench.branches.tree import UNITS, SourceTree, language
from workbench.branches.version_macros import MACROS

_LANGUAGES = {"CUDA": "cuda", "HIP": "rocm"}
_PACKAGES = {
    **dict.fromkeys(("CUDA", "CUDAToolkit"), "cuda"),
    **dict.fromkeys(("hip", "HIP", "hipblas", "hipsparse", "rocblas", "rocsparse"), "rocm"),
    **dict.fromkeys(("IntelSYCL", "IntelDPCPP"), "oneapi"),
}
_ASKS_FOR_SYCL = re.compile(r"(?<![\w-])-fsycl\b")
_OPTION = re.compile(rf"(?<![\w{MARK}])[-/]D ?([\w{MARK}?]+)(?:=([^\s>]*))?")
_IN_A_GENERATOR = re.compile(rf"([\w{MARK}?]+)(?:=[^\s>]*)?(?=[>,]|$)")
_PATH = re.compile(rf"(?:[\w./+*-]|{MARK}[^{MARK}]*{MARK})+")
_VARIABLE = re.compile(r"[A-Za-z_]\w*")
_IN_A_TEMPLATE = re.compile(r"@(\w+)@|\$\{(\w+)\}|#\s*cmakedefine(?:01)?\s+(\w+)")
_PRINTED = re.compile(r'cout *<< *(\w+) *(?:<< *(?:std::endl|\'\\+n\'|"\\+n") *)?\\*;')
_MAKES_A_TARGET = (
    "add_library",
    "add_executable",
    "target_sources",
    "cuda_add_library",
    "cuda_add_executable",
)
# These compile no file that they are given.
_COMPILES_NOTHING = re.compile(
    r"message|source_group|get_\w*propert\w+|set_\w+_properties|mark_as_advanced|add_test"
)
_SETS_NO_VARIABLE = re.compile(
    r"message|install|export|source_group|mark_as_advanced|project|configure_file|find_package"
    r"|(target|set|add|enable|link)_\w+|include_\w+|cmake_(policy|minimum_required)"
)
PRINTS = "="
"""Begins the unknown text that a program prints for a vendor's macro."""


def _passes_flags(command: str, arguments: list[Value]) -> bool:
    """As opposed to trying them, or keeping them for later."""
    if command.startswith(("target_", "add_compile_", "set_")):
        return True
    return any(item.text.startswith("CMAKE_CXX_FLAGS") for item in flat(arguments[:2]))


class Effects:
    def __init__(self, build: CMakeBuild, tree: SourceTree, paths: CMakePaths) -> None:
        self._build, self._variables, self._tree, self._paths = build, build.variables, tree, paths
        self._printed: str | None = None
        """The vendor's macro that the program which was written last prints."""

    def note_flags(self, command: str, arguments: list[Value], place: str) -> None:
        """Wherever a flag is written, it may get to a compiler."""
        for text, when in flat(arguments):
            if "D" in text:
                self._build.flags += [Flag(name, MARK, when, place) for name, _ in _OPTION.findall(text)]
            if "-fsycl" in text and _ASKS_FOR_SYCL.search(text) and _passes_flags(command, arguments):
                self._build.toolkits.setdefault("oneapi", []).append(ToolkitUse(when, place))

    def run(self, command: str, arguments: list[Value], when: Condition, place: str, folder: Folder) -> None:
        words = [only_text(argument) for argument in arguments] or [""]
        if command == "message":
            if words[0] in ("FATAL_ERROR", "SEND_ERROR"):
                self._build.failures.append(when)
        elif command in ("project", "enable_language"):
            self._enable(command, arguments, place, folder)
        elif command == "find_package":
            self._find(arguments, place)
        elif command == "add_compile_options":
            folder.options += self._flags(flat(arguments), place, are_bare=False)
        elif command in ("add_definitions", "add_compile_definitions"):
            folder.flags += self._flags(flat(arguments), place, are_bare=command == "add_compile_definitions")
        elif command in ("target_compile_definitions", "target_compile_options", "target_link_libraries"):
            self._on_target(command, arguments, place)
        elif command == "file" and words[0] in ("GLOB", "GLOB_RECURSE") and len(arguments) > 1:
            self._glob(arguments, when, folder)
        elif command == "aux_source_directory" and len(arguments) == 2:
            patterns = self._variables.joined(arguments[0], [Item("/*", when)])
            earlier = self._variables.get(words[1], when)
            self._glob([[Item("GLOB", when)], arguments[1], patterns], when, folder)
            self._variables.append(words[1], earlier)
        else:
            self._any_other(command, arguments, when, place, folder)

    def _any_other(
        self, command: str, arguments: list[Value], when: Condition, place: str, folder: Folder
    ) -> None:
        items, variables = flat(arguments), self._variables
        words = [item.text for item in items]
        if "COMPILE_DEFINITIONS" in " ".join(words):
            self._flags(variables.split(items), place, are_bare=True)
        if command == "configure_file" and arguments:
            self._fill_in(arguments[0], place, folder)
        if command in ("list", "string"):
            # It reads variables by name, and what it makes of their files is not followed.
            items = [*items, *(one for item in items for one in variables.scope.variables.get(item.text, ()))]
        if command == "file" and words[:1] in (["STRINGS"], ["READ"]) and len(arguments) > 1:
            items = [*items, *self._listed_in(arguments[1], folder)]
        if command in _MAKES_A_TARGET and arguments:
            self._add_sources(command, arguments, when, place, folder)
        elif command == "add_custom_command":
            # No flag of the folder's gets to such a command.
            self._mention(variables.within(items, when), place, Folder(folder.path, when, place, None), None)
        elif not _COMPILES_NOTHING.fullmatch(command) or "SOURCES" in words:
            self._mention(variables.within(items, when), place, folder, None)
        if command in ("set_target_properties", "set_property") and "APPEND" not in words:
            self._replace_flags(words, when)
        if not _SETS_NO_VARIABLE.fullmatch(command):
            for item in flat(arguments):
                if _VARIABLE.fullmatch(item.text) and (
                    not item.text.isupper() or "_" in item.text or item.text in variables.scope.variables
                ):
                    variables.may_set(item.text, item.when)
        self._follow_a_probe(command, words, when)

    def _add_sources(
        self, command: str, arguments: list[Value], when: Condition, place: str, folder: Folder
    ) -> None:
        build, target = self._build, only_text(arguments[0])
        if target and command != "target_sources":
            build.homes.setdefault(target, []).append((folder, when))
            both = self._variables.logic.both
            options = (flag._replace(when=both(flag.when, when)) for flag in folder.options)
            build.own_flags.setdefault(target, []).extend(options)
        sources = self._variables.within(flat(arguments[1:]), when)
        # CMake finds `a.cpp` if it is given `a`.
        sources += [
            Item(f"{text}.{ending}", case)
            for text, case in sources
            for ending in (UNITS if "." not in text and MARK not in text else ())
            if self._paths.exactly(f"{text}.{ending}", folder.path)
        ]
        self._mention(sources, place, folder, target or None)
        if command == "target_sources" and any(item.text == "PUBLIC" for item in sources):
            # The targets that link this one compile them too.
            self._mention(sources, place, folder, None)

    def _listed_in(self, lists: Value, folder: Folder) -> Value:
        """The names in a file that may be a list of sources."""
        return [
            Item(name, when)
            for text, when in lists
            if (path := self._paths.exactly(text, folder.path)) and language(path) is None
            for name in _PATH.findall(self._tree.text(path))
        ]

    def _replace_flags(self, words: list[str], when: Condition) -> None:
        """To set one of these properties takes away what a target had in it."""
        if "COMPILE_DEFINITIONS" in words or "COMPILE_OPTIONS" in words:
            without, own = self._variables.logic.without, self._build.own_flags
            for target in own.keys() & set(words):
                own[target] = [flag._replace(when=without(flag.when, when)) for flag in own[target]]

    def _follow_a_probe(self, command: str, words: list[str], when: Condition) -> None:
        """A build may learn a version by writing a program that prints it, and running that."""
        if command == "file" and words[:1] == ["WRITE"]:
            program = "".join(word if word.endswith(";") else f"{word};" for word in words[2:])
            printed = _PRINTED.findall(program)
            self._printed = (
                printed[0] if program.count("cout") == 1 and printed and printed[0] in MACROS else None
            )
        is_run = command == "execute_process" and len(words) > 1 and words[1].startswith(BINARIES)
        if is_run and self._printed and "OUTPUT_VARIABLE" in words[:-1]:
            output = words[words.index("OUTPUT_VARIABLE") + 1]
            self._variables.set(output, [Item(unknown_text(PRINTS + self._printed), when)], when)

    def _mention(self, items: Value, place: str, folder: Folder, target: str | None) -> None:
        for text, when in items:
            if "." not in text:
                continue
            for name in _PATH.findall(text):
                for path in self._paths.meant(name, folder.path) if "." in name else ():
                    self._build.files.setdefault(path, []).append(Mention(when, place, folder, target))

    def _enable(self, command: str, arguments: list[Value], place: str, folder: Folder) -> None:
        items = flat(arguments)
        if command == "project" and items:
            for prefix in ("PROJECT", items[0].text):
                self._variables.set(f"{prefix}_SOURCE_DIR", [Item(absolute(folder.path), 1)], items[0].when)
                self._variables.set(f"{prefix}_BINARY_DIR", [Item(BINARIES, 1)], items[0].when)
            self._variables.set("PROJECT_NAME", arguments[0], items[0].when)
            items = flat(arguments[1:])
        for text, when in self._variables.split(items):
            if text in _LANGUAGES and all(item.text != "OPTIONAL" for item in items):
                self._build.toolkits.setdefault(_LANGUAGES[text], []).append(ToolkitUse(when, place))

    def _find(self, arguments: list[Value], place: str) -> None:
        variables = self._variables
        required = variables.any_of(item.when for item in flat(arguments) if item.text == "REQUIRED")
        for package, when in arguments[0] if arguments else ():
            found = variables.logic.either(required, variables.logic.unknown(f"{package} is installed"))
            for name in {f"{package}_FOUND", f"{package.upper()}_FOUND"}:
                variables.set(name, [Item("TRUE", found)], when)
            if platform := _PACKAGES.get(package) or platform_of_package(package):
                use = ToolkitUse(variables.logic.both(when, found), place)
                self._build.toolkits.setdefault(platform, []).append(use)

    def _flags(self, items: Value, place: str, are_bare: bool) -> list[Flag]:
        """Those that are sure to be passed."""
        sure = []
        for text, when in items:
            if "$<" in text or ">" in text:
                names = _IN_A_GENERATOR.findall(text) if are_bare else []
                self._build.flags += [Flag(name, MARK, when, place) for name in names]
            elif are_bare or text.startswith("-D"):
                name, equals, value = text.removeprefix("-D").partition("=")
                sure.append(Flag(name, value if equals else "1", when, place))
        self._build.flags += sure
        return sure

    def _on_target(self, command: str, arguments: list[Value], place: str) -> None:
        build, both = self._build, self._variables.logic.both
        for target in arguments[0] if arguments else ():
            keyword = "PUBLIC"
            for text, when in flat(arguments[1:]):
                when = both(when, target.when)
                if text in ("PUBLIC", "PRIVATE", "INTERFACE"):
                    keyword = text
                elif command != "target_link_libraries":
                    flags = self._flags([Item(text, when)], place, command == "target_compile_definitions")
                    if keyword != "INTERFACE":
                        build.own_flags.setdefault(target.text, []).extend(flags)
                    if keyword != "PRIVATE":
                        build.exported_flags.setdefault(target.text, []).extend(flags)
                elif keyword != "INTERFACE":
                    build.links.setdefault(target.text, []).append(Link(text, when, keyword == "PUBLIC"))

    def _glob(self, arguments: list[Value], when: Condition, folder: Folder) -> None:
        is_recursive = only_text(arguments[0]) == "GLOB_RECURSE"
        found = [
            Item(absolute(path), pattern.when)
            for pattern in flat(arguments[2:])
            for path in self._paths.globbed(pattern.text, folder.path, is_recursive)
        ]
        # It may find folders too, or give names that are relative.
        if not found or any(only_text(argument) == "RELATIVE" for argument in arguments):
            found += self._variables.anything(when)
        for name in arguments[1]:
            self._variables.set(name.text, found, name.when)

    def _fill_in(self, templates: Value, place: str, folder: Folder) -> None:
        for text, when in templates:
            for path in self._paths.meant(text, folder.path):
                names = {"".join(groups) for groups in _IN_A_TEMPLATE.findall(self._tree.text(path))}
                for name in names if path in self._tree.summaries else ():
                    filled = TemplateValue(self._variables.get(name, when), when, place)
                    self._build.templates.setdefault((path, name), []).append(filled)
