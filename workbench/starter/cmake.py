"""Draft a suite for a CMake project."""

import posixpath
import re

from workbench.starter import packages
from workbench.starter.cmake_settings import Configuration
from workbench.starter.cmake_variables import UNKNOWN, is_true
from workbench.starter.cmake_walk import Call, Walk
from workbench.starter.draft import Draft, Line, path_word
from workbench.starter.project import Project, folders_above
from workbench.starter.toolkits import Toolkit
from workbench.vendors import VENDORS

# CMake 4 refuses a project that asks for a release before 3.5, or for the old side of their policies.
_OLD_MINIMUM = re.compile(r"(2\.\d+|3\.[0-4])(\.\d+)*")
_OLD_POLICY = re.compile(r"SET CMP00([0-5]\d|6[0-5]) OLD")
_LOOKS_FOR = re.compile(r"(?:find_package|FetchContent_Declare)\s*\(\s*([\w-]+)", re.IGNORECASE)
_LINKS = re.compile(r".*link_librar(y|ies)|find_library")
_FINDCUDA_LIBRARY = re.compile(r"CUDA_(\w+)_LIBRAR(?:Y|IES)|cuda_add_(\w+)_to_target")


def read_cmake(project: Project, folder: str, toolkit: Toolkit) -> Draft:
    draft = Draft(toolkit, "CMake", project.own_files(folder))
    configuration = configure(draft, project, folder)
    command = f"cmake -S {path_word(folder)} -B $BUILD -G Ninja -DCMAKE_BUILD_TYPE=Release"
    # FindCUDA, which came before CUDA was a language, reads no variable of CMake's own.
    is_given = configuration.enables_language or configuration.has_own_architecture
    if not (is_given or toolkit.cmake_as_cxx):
        draft.export_architecture()
    draft.add_command(command, configuration.options)
    draft.build.append(Line("cmake --build $BUILD"))
    if configuration.has_tests:
        draft.test = "ctest --test-dir $BUILD --output-junit $OUT/junit.xml"
    return draft


def configure(draft: Draft, project: Project, folder: str) -> Configuration:
    """Gives the draft all but its commands."""
    configuration = Configuration(project, folder, draft.toolkit)
    configuration.settle()
    walk = configuration.walk
    has_sources = bool(project.sources_for(draft.toolkit, folder))
    draft.uses_toolkit = configuration.uses_toolkit or (configuration.has_switch and has_sources)
    draft.packages |= {"cmake<4": "CMake 4 refuses its old policies"} if _is_old(walk) else {"cmake": ""}
    draft.packages["ninja"] = ""
    if download := configuration.download:
        draft.download = f"it fetches {download}"
        draft.packages["git"] = "for its downloads"
    draft.sources = _reached_files(project, folder, walk)
    includes = project.foreign_includes(draft.sources)
    packages.add_for_includes(draft, includes, _LOOKS_FOR.findall(configuration.text))
    draft.build_text = configuration.text
    if is_true(walk.variables.get("Boost_USE_STATIC_LIBS") or "") is not False and _links_boost(walk):
        draft.doubts.append(
            "It sets Boost_USE_STATIC_LIBS, and conda-forge has no static Boost. Turn that off."
        )
    if draft.toolkit.vendor != "cuda" and _insists_on_cuda(walk):
        draft.doubts.append(
            f"It enables the CUDA language for {VENDORS[draft.toolkit.vendor].title} too, which has no nvcc. "
            "Make that conditional."
        )
    packages.add_for_libraries(draft, _libraries(walk, [call for call in walk.calls if call.is_certain]))
    packages.add_for_libraries(draft, _libraries(walk, walk.calls), only_toolkit=True)
    packages.add_for_libraries(draft, _findcuda_libraries(walk), only_toolkit=True)
    _add_packages_looked_for(draft, walk)
    draft.fixed_architectures = _fixed_architectures(walk)
    return configuration


def _is_old(walk: Walk) -> bool:
    minimums = [word for call in walk.named("cmake_minimum_required") for word in call.arguments]
    policies = [" ".join(call.arguments) for call in walk.named("cmake_policy")]
    return any(map(_OLD_MINIMUM.fullmatch, minimums)) or any(map(_OLD_POLICY.fullmatch, policies))


def _fixed_architectures(walk: Walk) -> set[str]:
    """Those that the project sets whatever it is told."""
    numbers = set()
    for call in walk.named("set"):
        if (
            call.is_certain
            and call.arguments[0] == "CMAKE_CUDA_ARCHITECTURES"
            and "CACHE" not in call.arguments
        ):
            numbers |= set(re.findall(r"\b\d{2,3}\b", " ".join(call.arguments)))
    return {f"sm_{number}" for number in numbers}


def _insists_on_cuda(walk: Walk) -> bool:
    return any(
        call.is_certain and "CUDA" in call.arguments for call in walk.named("project", "enable_language")
    )


def _links_boost(walk: Walk) -> bool:
    return any(
        call.arguments[0] == "Boost" and "COMPONENTS" in call.arguments for call in walk.named("find_package")
    )


def _reached_files(project: Project, folder: str, walk: Walk) -> list[str]:
    """All but those whose nearest CMake file this configuration does not read."""
    scripts = [name for name in project.names if name.endswith(("CMakeLists.txt", ".cmake"))]
    governed, read = set(map(posixpath.dirname, scripts)), set(map(posixpath.dirname, walk.files))
    reached = []
    for name in project.own_files(folder):
        if next((above for above in folders_above(name) if above in governed), folder) in read:
            reached.append(name)
    return reached


def _libraries(walk: Walk, calls: list[Call]) -> set[str]:
    names = set()
    for call in calls:
        for word in call.arguments:
            if word.startswith(("CUDA::", "roc::", "hip::")):
                names.add(word.partition("::")[2])
            elif _LINKS.fullmatch(call.name) and re.fullmatch(r"[\w+-]+", word):
                names.add(word.removeprefix("-l"))
    targets = {call.arguments[0] for call in walk.named("add_library", "add_executable")}
    return names - targets


def _findcuda_libraries(walk: Walk) -> set[str]:
    """FindCUDA offers them through variables and commands."""
    words = [*walk.variables.used, *(call.name for call in walk.calls)]
    found = filter(None, map(_FINDCUDA_LIBRARY.fullmatch, words))
    return {(match[1] or match[2]).lower() for match in found}


def _add_packages_looked_for(draft: Draft, walk: Walk) -> None:
    for call in walk.named("find_package"):
        name = call.arguments[0]
        if UNKNOWN not in name and _is_needed(call, walk):
            is_own = name == walk.variables.get("CMAKE_PROJECT_NAME")
            packages.add_required(draft, name, f"find_package({name})", call.is_certain and not is_own)
    for call in walk.named("pkg_check_modules", "pkg_search_module"):
        if "REQUIRED" in call.arguments:
            for module in (word for word in call.arguments[1:] if not word.isupper() and UNKNOWN not in word):
                packages.add_required(draft, re.split("[<>=]", module)[0], f"pkg-config's {module}")


def _was_optional(package: str, walk: Walk) -> bool:
    """A part that is built only if an earlier search succeeded may insist on what that found."""
    first = next(call for call in walk.named("find_package") if call.arguments[0] == package)
    is_tested = f"{package}_FOUND".lower() in (condition.strip().lower() for condition in walk.conditions)
    return is_tested and "REQUIRED" not in first.arguments


def _is_needed(call: Call, walk: Walk) -> bool:
    """A project can do without one if it asks whether it was found, and does not stop if not."""
    found = f"{call.arguments[0]}_FOUND".lower()
    errors = [message for message in walk.named("message") if message.arguments[0] == "FATAL_ERROR"]
    if any(found in error.condition.lower() for error in errors):
        return True
    if "REQUIRED" in call.arguments:
        return call.is_certain or not _was_optional(call.arguments[0], walk)
    is_asked_about = any(found in question.lower() for question in (*walk.conditions, *walk.option_code))
    return call.is_certain and not is_asked_about and "QUIET" not in call.arguments
