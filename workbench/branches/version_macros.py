"""The vendors' version macros: who defines each, and how it encodes a release."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from workbench.branches.bundled_libraries import bundled
from workbench.branches.configurations import Toolkit
from workbench.branches.versions import EVERY_VERSION, LAST, Span, Triple, Versions
from workbench.vendors.records import Vendor

Encoding = Callable[[Toolkit], Span | None]
TOOLKIT = "TOOLKIT$"
"""Prefixes a vendor's macro in a formula, where it means the toolkit's value whatever is included."""
ARCH = "__CUDA_ARCH__"
CUDA_COMPILER = "__CUDACC__"
OTHER_SYCL_COMPILERS = ("__ADAPTIVECPP__", "__ACPP__", "__HIPSYCL__")
ANY = Span(-(2**63), 2**63 - 1)
MKL_2021_1 = 202101
"""That one release has six digits in `INTEL_MKL_VERSION`."""
PARTS = ("MAJOR", "MINOR", "PATCH")
# A vendor's header may test a macro with such a name, so the tree does not show all its uses.
RESERVED = re.compile(
    r"_|NDEBUG|WIN32|NOMINMAX|UNICODE\b|DISABLE_\w+_DEPRECATED"
    r"|(CU(DA|DART|B|BLAS|SPARSE|SOLVER|FFT|DNN)?|NVTX|THRUST|CCCL|HIP|ROCM?|MKL|SYCL)_"
)


@dataclass(frozen=True)
class Provider:
    """A header, compiler or build that defines some macros, all or none."""

    name: str
    vendor: Vendor
    headers: str = "(?!)"
    """Matches the includes that are sure to bring the macros in."""
    elsewhere: tuple[str, ...] = ()
    """The other platforms that may have it."""
    tells_the_platform: bool = True
    """False for a library that a project may have a copy or a port of, on any platform."""


_ANYWHERE = ("cuda", "rocm", "cpu", "other")
_HIP_RUNTIME = r"hip/hip_runtime(_api)?\.h|(hipsparse/)?hipsparse\.h"
NVCC = Provider("nvcc", "cuda")
DRIVER = Provider("cuda.h", "cuda", r"cuda\.h")
RUNTIME = Provider(
    "cuda_runtime_api.h", "cuda", rf"cuda_runtime(_api)?\.h|cusparse(_v2)?\.h|curand\.h|{_HIP_RUNTIME}"
)
CUSPARSE = Provider("cusparse.h", "cuda", r"cusparse(_v2)?\.h|cusolverSp\.h")
CUBLAS = Provider("cublas_v2.h", "cuda", r"cublas(_v2|_api|Lt)?\.h|cusolver(Dn|Sp)\.h")
CUSOLVER = Provider("cusolverDn.h", "cuda", r"cusolver(Dn|Sp|_common)\.h")
CUFFT = Provider("cufft.h", "cuda", r"cufft(Xt)?\.h")
HIP = Provider("hip/hip_version.h", "rocm", rf"hip/hip_version\.h|{_HIP_RUNTIME}", ("cuda", "other"))
ROCM = Provider("rocm-core/rocm_version.h", "rocm", r"(rocm-core/)?rocm_version\.h")
ROCSPARSE = Provider("rocsparse/rocsparse.h", "rocm", r"(rocsparse/)?rocsparse(-version)?\.h")
ROCBLAS = Provider("rocblas/rocblas.h", "rocm", r"(rocblas/)?rocblas\.h")
HIPSPARSE = Provider(
    "hipsparse/hipsparse.h", "rocm", r"(hipsparse/)?hipsparse(-version)?\.h", ("cuda", "other")
)
BUILD = Provider("the build", "rocm")
MKL = Provider("mkl_version.h", "oneapi", r"mkl(_version)?\.h|oneapi/mkl\.hpp", _ANYWHERE)
ICPX = Provider("sycl/sycl.hpp", "oneapi", r"(CL|sycl)/sycl\.hpp|oneapi/mkl\.hpp", _ANYWHERE)
LIBSYCL = Provider("sycl/version.hpp", "oneapi", rf"sycl/version\.hpp|{ICPX.headers}", _ANYWHERE)
INTELS_SYCL = (ICPX, LIBSYCL)
_PORTED = ("rocm", "oneapi", "cpu", "other")
_THRUST_HEADERS, _CUB_HEADERS = r"thrust/\w+\.h", r"cub/(cub|version|(device|block|warp)/\w+)\.cuh"
THRUST = Provider("thrust/version.h", "cuda", _THRUST_HEADERS, _PORTED, False)
CUB = Provider("cub/version.cuh", "cuda", _CUB_HEADERS, _PORTED, False)
CCCL = Provider("cuda/version", "cuda", rf"cuda/(std/)?\w+|{_THRUST_HEADERS}|{_CUB_HEADERS}", _PORTED, False)
CUDNN = Provider("cudnn.h", "cuda", r"cudnn(_version)?\.h", ("rocm", "other"), False)
NCCL = Provider("nccl.h", "cuda", r"nccl\.h", ("rocm", "other"), False)


@dataclass(frozen=True)
class VersionMacro:
    provider: Provider
    encode: Encoding
    """None where that toolkit does not define it."""


@dataclass(frozen=True)
class LibraryMacro:
    """One of a library whose version need not follow the toolkit's."""

    library: str
    encode: Callable[[Versions], Span]
    since: Triple = (0, 0, 0)
    """The library's first version that has it."""


def weighted(major: int, minor: int, patch: int) -> Callable[[Versions], Span]:
    """Unlike `Versions.encoded`, this holds where a number is left out, or overflows its digits."""

    def encode(versions: Versions) -> Span:
        first, last = versions
        # The extremes lie at the ends, or at the edge of a series next to one of them.
        corners = [first, (first[0], first[1] + 1, 0), (first[0] + 1, 0, 0)]
        corners += [last, (last[0], last[1] - 1, LAST), (last[0] - 1, LAST, LAST)]
        inside = [corner for corner in corners if first <= corner <= last and min(corner) >= 0]
        values = [corner[0] * major + corner[1] * minor + corner[2] * patch for corner in inside]
        return Span(min(values), max(values))

    return encode


def _rescaled(at: Triple) -> Callable[[Versions], Span]:
    """The major number weighs 1000 before this version, and 10000 from it on."""

    def encode(versions: Versions) -> Span:
        ends = [end[0] * (10000 if end >= at else 1000) + end[1] * 100 + end[2] for end in versions]
        return Span(min(ends), max(ends))

    return encode


def _library(
    library: str, whole: dict[str, Callable[[Versions], Span]], parts: tuple[str, str, str], since: Triple
) -> dict[str, LibraryMacro]:
    encodings = dict(zip(parts, (weighted(1, 0, 0), weighted(0, 1, 0), weighted(0, 0, 1)), strict=True))
    return {name: LibraryMacro(library, encode, since) for name, encode in (whole | encodings).items()}


def _versions(toolkit: Toolkit, library: str | None) -> Versions:
    if library is None:
        return toolkit.versions
    if library == "libsycl":
        return bundled(library, toolkit.versions)
    first, last = toolkit.libraries.get(library, EVERY_VERSION)
    # These libraries took their major number from the toolkit; cuSPARSE did until CUDA 12.
    major = toolkit.versions.first[0]
    floor = {"cusparse": min(major, 12), "cublas": major, "mkl": major, "icpx": major}.get(library, 0)
    return Versions(first if first == last else min(max(first, (floor, 0, 0)), last), last)


def _scaled(major: int, minor: int, patch: int, library: str | None = None) -> Encoding:
    return lambda toolkit: _versions(toolkit, library).encoded(major, minor, patch)


def _part(index: int, library: str | None = None) -> Encoding:
    return lambda toolkit: _versions(toolkit, library).part(index)


def _since(first: tuple[int, ...], encode: Encoding) -> Encoding:
    return lambda toolkit: encode(toolkit) if toolkit.versions.last >= first else None


def _hip(toolkit: Toolkit) -> Versions:
    """HIP's major and minor are the release's, but ROCm 4.5 shipped HIP 4.4, and from 7.9 on it lags."""
    first, last = toolkit.versions
    if first[:2] == (4, 5):
        first = (4, 4, 0)
    elif first >= (7, 9):
        first = (7, 1, 0)
    return Versions(first, last)


def _hip_version(toolkit: Toolkit) -> Span:
    if toolkit.versions.last < (4, 3, 0):
        return _hip(toolkit).encoded(100, 1, 0)
    low, high = _hip(toolkit).encoded(10**7, 10**5, 0)
    return Span(low, high + 10**5 - 1)


def _mkl_version(toolkit: Toolkit) -> Span:
    """2024.2 is 20240002, but 2025.1 is 20250100. The patch number may or may not be added to that."""

    def encoded(year: int, update: int, patch: int) -> int:
        return year * 10000 + (update * 100 + patch if year >= 2025 else update)

    first, last = _versions(toolkit, "mkl")
    if first[:2] == (2021, 1):
        return Span(MKL_2021_1, MKL_2021_1 if last[:2] == (2021, 1) else encoded(*last))
    ends = (encoded(*first), encoded(*last))
    uncertain_patch = first[2] if first[0] >= 2025 else 0
    return Span(min(ends) - uncertain_patch, max(ends))


def _parts(pattern: str, provider: Provider, library: str | None = None) -> dict[str, VersionMacro]:
    return {pattern.format(part): VersionMacro(provider, _part(i, library)) for i, part in enumerate(PARTS)}


def _cuda_library(name: str, provider: Provider, since: tuple[int, ...]) -> dict[str, VersionMacro]:
    prefix = name.upper()
    macros = _parts(prefix + "_VER_{}", provider, name)
    macros[prefix + "_VERSION"] = VersionMacro(provider, _scaled(1000, 100, 1, name))
    return {key: VersionMacro(provider, _since(since, macro.encode)) for key, macro in macros.items()}


def _cublas_version(toolkit: Toolkit) -> Span | None:
    """The scale changed within the 11 series, from major × 1000 to major × 10000."""
    old, new = (_versions(toolkit, "cublas").encoded(scale, 100, 1) for scale in (1000, 10000))
    return new if toolkit.versions.first >= (12, 0, 0) else Span(old.low, new.high)


_LIBRARIES = {
    THRUST: _library(
        "cccl",
        {"THRUST_VERSION": weighted(100000, 100, 1)},
        ("THRUST_MAJOR_VERSION", "THRUST_MINOR_VERSION", "THRUST_SUBMINOR_VERSION"),
        since=(0, 0, 0),
    ),
    CUB: _library(
        "cccl",
        {"CUB_VERSION": weighted(100000, 100, 1)},
        ("CUB_MAJOR_VERSION", "CUB_MINOR_VERSION", "CUB_SUBMINOR_VERSION"),
        since=(1, 9, 8),
    ),
    CCCL: _library(
        "cccl",
        {"CCCL_VERSION": weighted(1000000, 1000, 1)},
        ("CCCL_MAJOR_VERSION", "CCCL_MINOR_VERSION", "CCCL_PATCH_VERSION"),
        since=(2, 3, 0),
    ),
    CUDNN: _library(
        "cudnn",
        {"CUDNN_VERSION": _rescaled(at=(9, 0, 0))},
        ("CUDNN_MAJOR", "CUDNN_MINOR", "CUDNN_PATCHLEVEL"),
        since=(0, 0, 0),
    ),
    NCCL: _library(
        "nccl",
        {"NCCL_VERSION_CODE": _rescaled(at=(2, 9, 0))},
        ("NCCL_MAJOR", "NCCL_MINOR", "NCCL_PATCH"),
        since=(2, 3, 5),
    ),
}
LIBRARY_MACROS = {name: macro for macros in _LIBRARIES.values() for name, macro in macros.items()}
SLOTS = tuple(f"DECLARED_LIBRARY_MACRO_{number}" for number in range(32))
"""Stand for the macros of the libraries that a config declares."""
MACROS: dict[str, VersionMacro] = {
    "CUDA_VERSION": VersionMacro(DRIVER, _scaled(1000, 10, 0)),
    "CUDART_VERSION": VersionMacro(RUNTIME, _scaled(1000, 10, 0)),
    "__CUDACC_VER_MAJOR__": VersionMacro(NVCC, _part(0)),
    "__CUDACC_VER_MINOR__": VersionMacro(NVCC, _part(1)),
    **_cuda_library("cusparse", CUSPARSE, (10, 1, 2)),
    **_cuda_library("cusolver", CUSOLVER, (10, 1, 2)),
    **_cuda_library("cufft", CUFFT, (10, 2, 0)),
    **_cuda_library("cublas", CUBLAS, (10, 1, 0)),
    "CUBLAS_VERSION": VersionMacro(CUBLAS, _since((10, 1, 2), _cublas_version)),
    "HIP_VERSION": VersionMacro(HIP, _hip_version),
    "HIP_VERSION_MAJOR": VersionMacro(HIP, lambda toolkit: _hip(toolkit).part(0)),
    "HIP_VERSION_MINOR": VersionMacro(HIP, lambda toolkit: _hip(toolkit).part(1)),
    "ROCM_VERSION": VersionMacro(BUILD, _scaled(10000, 100, 1)),
    "TORCH_HIP_VERSION": VersionMacro(BUILD, lambda toolkit: _hip(toolkit).encoded(100, 1, 0)),
    **_parts("ROCM_VERSION_{}", ROCM),
    **_parts("ROCSPARSE_VERSION_{}", ROCSPARSE, "rocsparse"),
    **_parts("ROCBLAS_VERSION_{}", ROCBLAS, "rocblas"),
    **{
        f"hipsparseVersion{part.title()}": VersionMacro(HIPSPARSE, _part(index, "hipsparse"))
        for index, part in enumerate(PARTS)
    },
    "INTEL_MKL_VERSION": VersionMacro(MKL, _mkl_version),
    "__INTEL_MKL__": VersionMacro(MKL, _part(0, "mkl")),
    "__INTEL_MKL_UPDATE__": VersionMacro(MKL, _part(1, "mkl")),
    "__INTEL_LLVM_COMPILER": VersionMacro(ICPX, _scaled(10000, 100, 1, "icpx")),
    **_parts("__LIBSYCL_{}_VERSION", LIBSYCL, "libsycl"),
    # No toolkit tells these by itself; `library_versions.py` does.
    **{
        name: VersionMacro(provider, lambda _: None)
        for provider in _LIBRARIES
        for name in _LIBRARIES[provider]
    },
    **dict.fromkeys(SLOTS, VersionMacro(BUILD, lambda _: None)),
    # The release's own numbers, for formulas in the config.
    **_parts("CUDA_RELEASE_{}", Provider("the build", "cuda")),
    **_parts("ROCM_RELEASE_{}", BUILD),
    **_parts("ONEAPI_RELEASE_{}", Provider("the build", "oneapi")),
}
# Macros that tell no version, and the platforms that may have them.
FLAGS: dict[str, tuple[Provider, tuple[str, ...]]] = {
    CUDA_COMPILER: (NVCC, ("cuda", "other")),
    "__HIP_PLATFORM_AMD__": (BUILD, ("rocm", "oneapi")),
}
NAMES = frozenset({*MACROS, *FLAGS, ARCH})
"""Every macro whose meaning is known."""


def provider_of(name: str) -> Provider:
    """For any of `NAMES`."""
    if name in MACROS:
        return MACROS[name].provider
    return FLAGS[name][0] if name in FLAGS else NVCC


def tells_a_platform(header: str) -> bool:
    return any(provider.tells_the_platform for provider in providers_of(header))


@cache
def providers_of(header: str) -> frozenset[Provider]:
    """Those whose macros are sure to come with this header."""
    providers = {macro.provider for macro in MACROS.values()}
    return frozenset(provider for provider in providers if re.fullmatch(provider.headers, header))
