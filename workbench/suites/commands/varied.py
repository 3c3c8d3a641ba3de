"""Does anything read a variable of `vary`? If not, its cells are one cell under several names."""

import re
from collections.abc import Iterator, Sequence

from workbench.build.makefiles import unconditional_lines
from workbench.errors import UsageError
from workbench.matrix.config import FILE_NAME
from workbench.matrix.suite_table import UserSuite
from workbench.snapshot import Snapshot

_READ_BY_TOOLS = re.compile(
    r"(C|CXX|CPP|F|FC|LD|CUDA|HIP|MAKE)FLAGS|CC|CXX|FC|CUDA(CXX|HOSTCXX|ARCHS)|HIPCXX|\w*PATH|LANG|TZ|MAX_JOBS"
    r"|CMAKE_(BUILD_TYPE|GENERATOR|ARGS|TOOLCHAIN_FILE|BUILD_PARALLEL_LEVEL|\w+_LAUNCHER)|PYTHON\w+|\w+SAN_OPTIONS"
    r"|(OMP|KMP|GOMP|MKL|OPENBLAS|TBB|ONEAPI|SYCL|UR|ZE|IGC|CL_CONFIG|DPCPP|OMPI|MPICH|I_MPI|UCX|FI|LD|LC|MALLOC"
    r"|GLIBC|CUDA|CUBLAS|CUBLASLT|CUSPARSE|CUDNN|CUFFT|NCCL|NVCC|NVIDIA|HIP|HIPCC|HSA|AMD|GPU|ROCM|ROCBLAS|ROCSPARSE"
    r"|MIOPEN|TORCH|PYTORCH|CUPY|JAX|XLA|NUMBA|TRITON|KOKKOS|GTEST|CTEST|PYTEST|BENCHMARK|SKBUILD|CCACHE|WORKBENCH)_\w+"
)
"""Compilers, libraries and test runners read these without the project's help."""
_CMAKE = re.compile(r"(^|/)CMakeLists\.txt$|\.cmake(\.in)?$")
_MAKE = re.compile(r"(^|/)(GNUm|[Mm])ake(file)?(\.[^/]*)?$|\.mk$")
_READS_NOTHING = re.compile(rf"\.(md|rst)$|(^|/)({re.escape(FILE_NAME)}$|\.github/|\.gitlab-ci)")
_LARGEST_FILE_BYTES = 4 << 20


def require_a_reader(name: str, suites: Sequence[UserSuite], snapshot: Snapshot) -> None:
    commands, word = "\n".join(_commands(suites)), re.escape(name)
    if _reads(word, commands, ""):
        return
    if re.search(rf"(?:(?<!\w)|-D){word}(:\w+)?=", commands):
        raise UsageError(
            f"a command sets {name} itself, so its values in `vary` change nothing. Use ${name}."
        )
    if _READ_BY_TOOLS.fullmatch(name) and not _is_a_cmake_option(word, snapshot):
        return
    if not any(_reads(word, text, file) for file, text in _texts(snapshot)):
        raise UsageError(
            f"nothing in the suite's commands or the project reads the variable {name}, so its values in "
            f"`vary` change nothing. Pass it on, as in -D{name}=${name}; or, if a library reads it, "
            f"put {name}=${name} before a command."
        )


def _reads(word: str, text: str, file: str) -> bool:
    if not re.search(word, text):
        return False
    if _CMAKE.search(file):  # Its other variables are not the environment's.
        return f"ENV{{{word}}}" in text
    if _MAKE.search(file):  # A plain assignment outranks the environment.
        is_used = re.search(rf"\$[({{$]+{word}\b|ifn?def +{word}\b", text)
        return bool(is_used) and not _make_overrides(word, text)
    return bool(re.search(rf"""\$(\{{|env\{{|ENV\{{)?{word}\b|["']{word}["']""", text))


def _make_overrides(word: str, text: str) -> bool:
    for line in unconditional_lines(text):
        assigned = re.match(rf" *(?:export +|override +)*{word} *:*=(.*)", line)
        if assigned and not re.search(word, assigned[1]):
            return True
    return False


def _is_a_cmake_option(word: str, snapshot: Snapshot) -> bool:
    """A project's own `CUDA_STATIC` only looks like one of the toolkit's variables."""
    option = re.compile(rf"(?i:option)\s*\(\s*{word}\b")
    return any(_CMAKE.search(file) and option.search(text) for file, text in _texts(snapshot))


def _commands(suites: Sequence[UserSuite]) -> Iterator[str]:
    for suite in suites:
        for commands in (suite.build, suite.test, suite.bench, tuple(suite.exit_code_tests.values())):
            yield from [commands] if isinstance(commands, str) else commands or ()


def _texts(snapshot: Snapshot) -> Iterator[tuple[str, str]]:
    for file in snapshot.files.keys() - snapshot.by_products:
        path = snapshot.root / file
        if not _READS_NOTHING.search(file) and path.is_file() and path.stat().st_size < _LARGEST_FILE_BYTES:
            yield file, path.read_text(errors="replace")
