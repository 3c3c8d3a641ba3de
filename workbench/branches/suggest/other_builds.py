"""The build scripts that are not CMake's. What they may do, CMake's files cannot disprove."""

import posixpath
import re
from collections.abc import Iterable

from workbench.branches.scripts.other_builds import BUILD_FILE, compiling_scripts
from workbench.branches.tree import SourceTree

_COMPILES = re.compile(r"\*\.(cu|c|cc|cpp|hip)\b|%\.o\b|\b(nvcc|hipcc|icpx|NVCC|HIPCC)\b|Extension\(")


class OtherBuilds:
    def __init__(self, tree: SourceTree) -> None:
        texts = {path: tree.text(path) for path in tree.paths if BUILD_FILE.search(path[-60:])}
        # Python may compile kernels at run time.
        python = (path for path in tree.of_language("python") if path not in texts)
        self._flags = {
            flag: path
            for path in python
            if "-D" in (text := tree.text(path)) and "cmake" not in text.lower()
            for flag in re.findall(r"-D(\w+)", text)
        }
        self._words = {path: set(re.findall(r"[\w+-]+(?:\.\w+)?", text)) for path, text in texts.items()}
        self._sources = {
            path: set(re.findall(r"[\w+-]+\.\w+", text)) for path, text in compiling_scripts(tree).items()
        }
        # A `setup.py` that runs CMake compiles nothing itself.
        self._compiling = [
            path
            for path, text in texts.items()
            if _COMPILES.search(text) and not (path.endswith(".py") and "cmake" in text.lower())
        ]

    def compiling(self, paths: Iterable[str]) -> str | None:
        """One that may compile any of these files."""
        for path in sorted(paths):
            name = posixpath.basename(path)
            names = {name, f"{name.partition('.')[0]}.o"}
            for script, words in self._words.items():
                folder = posixpath.dirname(script)
                is_above = not folder or path.startswith(f"{folder}/")
                if names & words or (is_above and script in self._compiling):
                    return script
            for script, sources in self._sources.items():
                if name in sources:
                    return script
        return None

    def defining(self, macro: str) -> str | None:
        names = {macro, f"-D{macro}"}
        return next(
            (script for script, words in self._words.items() if names & words), self._flags.get(macro)
        )
