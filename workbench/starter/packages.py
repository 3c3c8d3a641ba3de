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
    names: tuple[str, ...]
    headers: tuple[str, ...] = ()


def add_for_includes(draft: Draft, includes: Iterable[Include]) -> None:
    """A header under an `#if` may be optional, so it calls only for what every whole toolkit has."""
    for header, is_conditional in sorted(includes):
        package = toolkit_package(header, draft.toolkit.vendor)
        for name, dependency in _dependencies().items():
            if is_among(header, dependency.headers):
                package = name
        if package and (not is_conditional or is_part_of_toolkit(package)):
            draft.packages.setdefault(package, f"for <{header}>")


def add_for_libraries(draft: Draft, libraries: Iterable[str]) -> None:
    """Any that no package is known to hold may be the project's own."""
    for library in sorted(libraries):
        name = library.removesuffix("_static")
        if package := _package_for(name, draft):
            draft.packages.setdefault(package, f"for {library}")
        if package and name != library and is_part_of_toolkit(package):
            draft.doubts.append(f"It links {library}, which only {package[:-4]}-static has, up to CUDA 13.2.")


def add_required(draft: Draft, name: str, asked_by: str) -> None:
    if package := _package_for(name, draft):
        draft.packages.setdefault(package, f"for {asked_by}")
    elif not _ALWAYS_THERE.fullmatch(name):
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
