"""The vendors' version macros: who defines each, and how it encodes a release."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from workbench.branches.configurations import LAST, LAST_MAJOR, Span, Toolkit, Versions
from workbench.vendors.records import Vendor

Encoding = Callable[[Toolkit], Span | None]
ARCH = "__CUDA_ARCH__"
CUDA_COMPILER = "__CUDACC__"
OTHER_SYCL_COMPILERS = ("__ADAPTIVECPP__", "__ACPP__", "__HIPSYCL__")
ANY = Span(-(2**63), 2**63 - 1)
MKL_2021_1 = 202101
"""That one release has six digits in `INTEL_MKL_VERSION`."""
PARTS = ("MAJOR", "MINOR", "PATCH")
# A vendor's header may test a macro with such a name, so the tree does not show all its uses.
RESERVED = re.compile(r"_|NDEBUG|(CU(DA|DART|B|BLAS|SPARSE|SOLVER|FFT|DNN)?|THRUST|CCCL|HIP|ROCM?|MKL|SYCL)_")


@dataclass(frozen=True)
class Provider:
    """A header, compiler or build that defines some macros, all or none."""

    name: str
    vendor: Vendor
    headers: str = "(?!)"
    """Matches the includes that are sure to bring the macros in."""
    elsewhere: tuple[str, ...] = ()
    """The other platforms that may have it."""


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


@dataclass(frozen=True)
class VersionMacro:
    provider: Provider
    encode: Encoding
    """None where that toolkit does not define it."""


def _versions(toolkit: Toolkit, library: str | None) -> Versions:
    if library is None:
        return toolkit.versions
    first, last = toolkit.libraries.get(library, Versions((0, 0, 0), (LAST_MAJOR, LAST, LAST)))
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


@cache
def providers_of(header: str) -> frozenset[Provider]:
    """Those whose macros are sure to come with this header."""
    providers = {macro.provider for macro in MACROS.values()}
    return frozenset(provider for provider in providers if re.fullmatch(provider.headers, header))
