"""Find how a project is built for each toolkit."""

import re
from collections import Counter
from collections.abc import Callable

from workbench.starter.cmake import read_cmake
from workbench.starter.draft import Draft
from workbench.starter.make import MAKEFILES, read_make
from workbench.starter.meson import read_meson
from workbench.starter.project import Project, folders_above, within
from workbench.starter.python import read_python
from workbench.starter.toolkits import TOOLKITS, Toolkit

Reader = Callable[[Project, str, Toolkit], Draft]
# A Python package comes first, since its CMake or Meson files seldom work without it.
_READERS: dict[tuple[str, ...], Reader] = {
    ("setup.py", "pyproject.toml"): read_python,
    ("CMakeLists.txt",): read_cmake,
    ("meson.build",): read_meson,
    MAKEFILES: read_make,
}
_HOST_COMPILER = re.compile(r"^[^#\n]*(?:-ccbin|--compiler-bindir)[ =;]+(/[\w./+-]+)", re.MULTILINE)


def draft_suites(project: Project) -> list[Draft]:
    """One for each toolkit that the project is seen to build with; else a guess, if it has GPU sources."""
    drafts, guesses = [], []
    for toolkit in TOOLKITS:
        folder = _build_folder(project, toolkit)
        attempts = []
        for reader in _readers_in(project, folder):
            attempts.append(reader(project, folder, toolkit))
            if attempts[-1].uses_toolkit:
                drafts.append(attempts[-1])
                break
        if project.sources_for(toolkit, folder):
            guesses += [draft for draft in attempts if draft.system != "Python"]
    if not drafts and guesses:
        drafts = guesses[:1]
        drafts[0].doubts.append("No setting was found that turns its GPU code on. If it has one, add it.")
    for draft in drafts:
        if spelled := re.search(rf"-[IL] ?({draft.toolkit.usual_home})", draft.build_text):
            draft.doubts.append(
                f"A flag spells out {spelled[1]}. If this machine has that folder, use Docker."
            )
        if spelled := _HOST_COMPILER.search(draft.build_text):
            draft.doubts.append(
                f"A flag spells out the host compiler {spelled[1]}. Make that $CXX, the toolchain's own."
            )
    for draft in drafts if project.empty_submodules else ():
        draft.doubts.append("Its submodules are not checked out: run `git submodule update --init`.")
    return drafts


def _readers_in(project: Project, folder: str) -> list[Reader]:
    return [
        reader
        for names, reader in _READERS.items()
        if any(within(folder, name) in project.names for name in names)
    ]


def _build_folder(project: Project, toolkit: Toolkit) -> str:
    """The topmost with a build file above most of the toolkit's sources."""
    votes: Counter[str] = Counter()
    for name in project.sources_for(toolkit):
        folders = [folder for folder in folders_above(name) if _builds(project, folder)]
        votes.update(folders[-1:])
    return votes.most_common(1)[0][0] if votes else ""


def _builds(project: Project, folder: str) -> bool:
    """A pyproject.toml may only hold the settings of a linter."""
    names = [name for names in _READERS for name in names if name != "pyproject.toml"]
    return any(within(folder, name) in project.names for name in names)
