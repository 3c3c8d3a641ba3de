"""The variables in which CMake keeps a toolkit's version, and how a condition compares one."""

import re
from typing import NamedTuple

from workbench.matrix.support import Platform


class VersionVariable(NamedTuple):
    platform: Platform
    macro: str
    scale: tuple[int, int]
    """How the macro weighs the major and the minor number."""
    setter: str
    """Matches a command after which the variable is sure to be set."""


_ARGUMENTS = r'(?:(?:"[^"]*"|[^\s()"]+)\s+)*'


def _package(name: str) -> str:
    return rf"(?i:find_package)\s*\(\s*{name}\s+{_ARGUMENTS}REQUIRED[\s)]"


_CUDA_LANGUAGE = rf"(?i:enable_language\s*\(|project\s*\(\s*\S+\s)\s*{_ARGUMENTS}CUDA(?![^)]*\sOPTIONAL)[\s)]"
VARIABLES = {
    "CUDAToolkit_VERSION": VersionVariable("cuda", "CUDA_VERSION", (1000, 10), _package("CUDAToolkit")),
    "CUDAToolkit_VERSION_MAJOR": VersionVariable(
        "cuda", "CUDA_RELEASE_MAJOR", (1, 0), _package("CUDAToolkit")
    ),
    "CMAKE_CUDA_COMPILER_VERSION": VersionVariable("cuda", "CUDA_VERSION", (1000, 10), _CUDA_LANGUAGE),
    "CUDA_VERSION": VersionVariable("cuda", "CUDA_VERSION", (1000, 10), _package("CUDA")),
    "CUDA_VERSION_STRING": VersionVariable("cuda", "CUDA_VERSION", (1000, 10), _package("CUDA")),
    "CUDA_VERSION_MAJOR": VersionVariable("cuda", "CUDA_RELEASE_MAJOR", (1, 0), _package("CUDA")),
    "hip_VERSION": VersionVariable("rocm", "TORCH_HIP_VERSION", (100, 1), _package("hip")),
    "HIP_VERSION": VersionVariable("rocm", "TORCH_HIP_VERSION", (100, 1), _package("HIP")),
    "hip_VERSION_MAJOR": VersionVariable("rocm", "HIP_VERSION_MAJOR", (1, 0), _package("hip")),
}
_RELATION = r"(?:VERSION_)?(LESS_EQUAL|GREATER_EQUAL|LESS|GREATER|EQUAL)"
COMPARES_A_VERSION = re.compile(rf'(?i:cuda|hip|rocm|mkl)\w*_VERSION\w*\}}?"?\s+{_RELATION}\b')
COMPARES = re.compile(rf"\s{_RELATION}\s")
COMPARISON = re.compile(
    # In quotes, a name is only text unless it is written as "${NAME}".
    rf'(?:"?\$\{{|(?<![\w"]))(\w+)(?:\}}"?)?\s+{_RELATION}\s+"?(\d{{1,9}}(?:\.\d{{1,9}})*)"?(?=[\s)]|$)'
)
