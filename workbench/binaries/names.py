"""Names and strings without the parts that differ from one build to the next."""

import re
from functools import lru_cache

import pycxxfilt

# With -rdc, nvcc puts a static name behind `__nv_static_<length>_<module>_`.
_STATIC_PREFIX = re.compile(r"__nv_static_(\d+)_")
# Clang's way to do the same.
_STATIC_SUFFIX = re.compile(r"(?:\.|__)(?:static|intern|anon)(?:\.|__)[0-9a-f]{8,}")
_UNSTABLE_NAMESPACE = re.compile(
    r"::(?:(?:CUB|THRUST|ROCPRIM|HIPCUB|_V)_\d{6}\w*"  # The library's version, and the architectures.
    r"|__\d+(?=::))"  # The ABI version of libcu++.
)
_INTERNAL_NAMESPACE = re.compile(r"_INTERNAL_\w+::")
_ANONYMOUS_NAMESPACE = re.compile(r"_GLOBAL__N_\w+")
_SOURCE_PATH = re.compile(r"[^%\s]*/([^/%\s]+\.(?:cuh?|hip|[ch](?:pp|xx|c|h)?|inl|inc|ipp|tpp))\0")


@lru_cache(maxsize=8192)  # A library repeats its names for each architecture.
def stable_name(symbol: str) -> str:
    if prefix := _STATIC_PREFIX.match(symbol):
        symbol = symbol[prefix.end() + int(prefix[1]) + 1 :]
    symbol = _STATIC_SUFFIX.sub("", symbol)
    if not symbol.startswith("_Z"):
        return symbol
    try:
        demangled = pycxxfilt.itanium_demangle(symbol)
    except ValueError:
        return symbol
    # SYCL names a kernel for a type.
    return _without_unstable_parts(demangled or symbol).removeprefix("typeinfo name for ")


def stable_literal(literal: bytes) -> bytes:
    """An `assert` stores its file's path and its function's name. The folder is no part of the code."""
    text = literal.decode("latin-1")
    if path := _SOURCE_PATH.fullmatch(text):
        text = path[1] + "\0"
    return _without_unstable_parts(text).encode("latin-1")


def _without_unstable_parts(text: str) -> str:
    text = _UNSTABLE_NAMESPACE.sub("", text)
    text = _INTERNAL_NAMESPACE.sub("", text)
    return _ANONYMOUS_NAMESPACE.sub("(anonymous namespace)", text)
