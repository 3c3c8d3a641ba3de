"""Thresholds that are written in an encoding which their macro never had."""

from collections.abc import Callable

from workbench.branches.version_macros import ARCH, MKL_2021_1

Encoder = Callable[[int, int], int]


def _round_bound(value: int) -> bool:
    """`<= 11999` is a way to write `< 12000`."""
    return value % 100 == 99


def _cuda(value: int) -> bool:
    return 1000 <= value < 40000 and (value % 1000 < 100 or _round_bound(value))


def _cuda_library(value: int) -> bool:
    in_toolkit_encoding = value >= 11000 and value % 1000 in range(10, 100, 10)
    return 1000 <= value < 40000 and not in_toolkit_encoding


def _hip(value: int) -> bool:
    return 100 <= value <= 405 or (
        4 * 10**7 <= value < 4 * 10**8 and (value // 10**5 % 100 < 20 or _round_bound(value))
    )


def _rocm(value: int) -> bool:
    return 10000 <= value < 400000 and (value // 100 % 100 < 20 or _round_bound(value))


def _mkl(value: int) -> bool:
    year, rest = divmod(value, 10000)
    if value == MKL_2021_1:
        return True
    if year < 2025:
        return 10 <= year <= 11 or (year >= 2017 and (rest < 100 or _round_bound(value)))
    return year < 2100 and not 0 < rest < 100


def _cudnn(value: int) -> bool:
    """8.9 is 8900, but 9.1 is 90100. As a bound between the two series, 9000 will do."""
    return 1000 <= value <= 9000 or 89999 <= value < 400000


def _nccl(value: int) -> bool:
    """2.8 is 2800, but 2.9 is 20900. As a bound between the two, 2900 will do."""
    return 1000 <= value <= 2900 or 20899 <= value < 100000


def _thrust(value: int) -> bool:
    return 100000 <= value < 10**6 and (value % 100000 < 3000 or _round_bound(value))


def _mkl_encoding(year: int, update: int) -> int:
    return year * 10000 + update * (100 if year >= 2025 else 1)


_CUDA: tuple[Callable[[int], bool], Encoder] = (_cuda, lambda major, minor: major * 1000 + minor * 10)
_THRUST: tuple[Callable[[int], bool], Encoder] = (_thrust, lambda major, minor: major * 100000 + minor * 100)
_RULES: dict[str, tuple[Callable[[int], bool], Encoder]] = {
    "CUDA_VERSION": _CUDA,
    "CUDART_VERSION": _CUDA,
    "CUSPARSE_VERSION": (_cuda_library, lambda major, minor: major * 1000 + minor * 100),
    "HIP_VERSION": (_hip, lambda major, minor: major * 10**7 + minor * 10**5),
    "ROCM_VERSION": (_rocm, lambda major, minor: major * 10000 + minor * 100),
    "TORCH_HIP_VERSION": (lambda value: 100 <= value < 4000, lambda major, minor: major * 100 + minor),
    "INTEL_MKL_VERSION": (_mkl, _mkl_encoding),
    "__INTEL_LLVM_COMPILER": (
        lambda value: 20210000 <= value < 21000000 or value // 100 == 2021,
        lambda year, update: year * 10000 + update * 100,
    ),
    ARCH: (lambda value: 100 <= value < 4000, lambda major, minor: major * 100 + minor * 10),
    "__CUDACC_VER_MAJOR__": (lambda value: value < 100, lambda major, _: major),
    "CUDNN_VERSION": (_cudnn, lambda major, minor: major * (10000 if major >= 9 else 1000) + minor * 100),
    "NCCL_VERSION_CODE": (_nccl, lambda major, minor: major * (10000 if minor >= 9 else 1000) + minor * 100),
    "THRUST_VERSION": _THRUST,
    "CUB_VERSION": _THRUST,
    "CCCL_VERSION": (
        lambda value: 2 * 10**6 <= value < 10**8,
        lambda major, minor: major * 10**6 + minor * 1000,
    ),
    "HIP_VERSION_MAJOR": (lambda value: value < 100, lambda major, _: major),
}
# With major numbers of one digit and minor ones of two, a wrong threshold does not tell what was meant.
_EXAMPLES = {
    "NCCL_VERSION_CODE": (2, 18),
    "THRUST_VERSION": (1, 15),
    "CUB_VERSION": (1, 15),
    "CCCL_VERSION": (2, 8),
}


def suspect(macro: str, threshold: int) -> str | None:
    """Why nobody can have meant this comparison, if that is so."""
    if macro not in _RULES or threshold <= 1 or _RULES[macro][0](threshold):
        return None
    if macro in _EXAMPLES:
        major, minor = _EXAMPLES[macro]
        encoded = _RULES[macro][1](major, minor)
        return f"{threshold} is not how {macro} encodes a version; {major}.{minor} is {encoded}"
    major, minor = _intended(str(threshold), years="INTEL" in macro)
    meant = _RULES[macro][1](major, minor)
    return f"{threshold} is not how {macro} encodes a version; did you mean {meant}, for {major}.{minor}?"


def _intended(digits: str, years: bool) -> tuple[int, int]:
    """A guess at the major and minor number. A major number that begins with 1 has two digits."""
    width = 2 if digits[0] == "1" else 1
    if years:
        width = 4
    return int(digits[:width]), int(digits[width:].lstrip("0")[:1] or 0)
