"""The scripts, other than CMake's, that may hand a source to a compiler."""

import re

from workbench.branches.tree import SourceTree

BUILD_FILE = re.compile(
    r"(^|/)((GNUm|[Mm])ake(file|vars|\.)[^/]*|setup\.py|meson\.build|BUILD|BUCK|configure\.ac|SConscript"
    r"|build\.rs|xmake\.lua)$|\.(mk|mak|bzl|bazel|gn|vcxproj)$"
)
_COMPILER = re.compile(
    r"(?<![\w=-])(nvcc|hipcc|icpx|gcc|(g|c|clang)\+\+|CXX|NVCC|HIPCC)\}?\"? +[-$\w]"
    r"|nvrtc|hiprtc|Raw(Module|Kernel)|SourceModule|cpp_extension|ext-modules"
)


def compiling_scripts(tree: SourceTree) -> dict[str, str]:
    """The text of each shell or Python script that runs a compiler, on the files that it names."""
    paths = (path for path in tree.paths if path.endswith((".py", ".sh", ".bash", "pyproject.toml")))
    texts = ((path, tree.text(path)) for path in paths if not BUILD_FILE.search(path[-60:]))
    return {path: text for path, text in texts if _COMPILER.search(text)}
