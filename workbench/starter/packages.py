"""Find the packages that hold what a project includes, links and looks for."""

import re
from collections.abc import Iterable
from functools import cache
from importlib import resources

import msgspec

from workbench.build.toolkit_packages import is_among, is_part_of_toolkit, toolkit_package
from workbench.starter.draft import Draft
from workbench.starter.project import Include

_ALWAYS_THERE = re.compile(
    r"threads|openmp|m|dl|rt|cuda|cudatoolkit|thrust|cub|cccl|libcudacxx|(hip|roc)sparse|hip|rocm"
    r"|intelsycl|inteldpcpp|mkl|packagehandlestandardargs",
    re.IGNORECASE,
)


class _Dependency(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    names: tuple[str, ...] = ()
    headers: tuple[str, ...] = ()


def add_for_includes(draft: Draft, includes: Iterable[Include], looked_for: Iterable[str] = ()) -> None:
    """Every whole toolkit has its own parts. Any other library may be optional.

    It is left out if its header is under an `#if`, or if the build looks for it and so decides by itself.
    """
    decided_by_build = {_package_for(name, draft) for name in looked_for}
    for header, is_conditional in sorted(includes):
        holders = [name for name, found in _dependencies().items() if is_among(header, found.headers)]
        package = holders[0] if holders else toolkit_package(header, draft.toolkit.vendor)
        if package and (is_part_of_toolkit(package) or not (is_conditional or package in decided_by_build)):
            draft.add_package(package, f"for <{header}>")


def add_for_libraries(draft: Draft, libraries: Iterable[str], only_toolkit: bool = False) -> None:
    """Any that no package is known to hold may be the project's own."""
    for library in sorted(libraries):
        name = library.removesuffix("_static")
        package = _package_for(name, draft)
        if package is None or (only_toolkit and not is_part_of_toolkit(package)):
            continue
        draft.add_package(package, f"for {library}")
        if name != library and is_part_of_toolkit(package):
            static = package.replace("-dev", "-static")
            draft.doubts.append(
                f"It links static libraries. Add {static} where the release has it, or link shared ones."
            )


def add_required(draft: Draft, name: str, asked_by: str, is_certain: bool = True) -> None:
    if package := _package_for(name, draft):
        draft.add_package(package, f"for {asked_by}")
    elif is_certain and not _ALWAYS_THERE.fullmatch(name):
        draft.doubts.append(f"No package is known for {asked_by}. If the build needs one, add it.")


def _package_for(name: str, draft: Draft) -> str | None:
    for package, dependency in _dependencies().items():
        if name.lower() in dependency.names:
            return package
    return toolkit_package(name, draft.toolkit.vendor)


@cache
def _dependencies() -> dict[str, _Dependency]:
    content = resources.files("workbench.starter").joinpath("dependencies.toml").read_bytes()
    return msgspec.toml.decode(content, type=dict[str, _Dependency])
