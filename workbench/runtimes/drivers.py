"""Where the GPU drivers' libraries are on this host.

Some hosts, such as GKE and Colab, name them only in `LD_LIBRARY_PATH`. Those folders may also hold a
toolkit's libraries, which must never shadow the toolchain's, so the driver's are picked out by name.
"""

import os
import re
import shutil
import subprocess
from pathlib import Path

from workbench.cache import Cache
from workbench.hashing import digest

_VERSION = r"\.so(\.[\d.]+)?"
NVIDIA_LIBRARIES = rf"lib(cuda|cudadebugger|nvcuvid|nvoptix|nvidia-[\w-]+){_VERSION}"
INTEL_LIBRARIES = (
    r"lib(ze_(loader|intel_gpu|tracing_layer|validation_layer)|igc|igdfcl|igdrcl|iga64|igdgmm"
    rf"|opencl-clang\d*){_VERSION}"
)
_WSL_LIBRARIES = rf"lib(dxcore|d3d12|d3d12core|nvdxgdmal){_VERSION}"
_ELF_32_BIT = b"\x7fELF\x01"


def driver_libraries(pattern: str) -> dict[str, Path]:
    """By name: those that the loader knows, and those that only the caller's search path has."""
    return _on_callers_path(pattern) | _known_to_loader(pattern)


def driver_links(cache: Cache) -> Path | None:
    """A folder of links to the libraries that a command would lose with the caller's search path."""
    pattern = "|".join((NVIDIA_LIBRARIES, INTEL_LIBRARIES, _WSL_LIBRARIES))
    libraries = _on_callers_path(pattern)
    if libraries:
        for name in _known_to_loader(pattern):
            libraries.pop(name, None)
    if not libraries:
        return None
    folder = cache.toolchains / f"driver-{digest(sorted(map(bytes, libraries.values())))}"
    with cache.making(folder.name):
        folder.mkdir(exist_ok=True)
        for name, path in libraries.items():
            if not (folder / name).is_symlink():
                (folder / name).symlink_to(path)
    return folder


def _known_to_loader(pattern: str) -> dict[str, Path]:
    ldconfig = shutil.which("ldconfig") or "/sbin/ldconfig"
    try:
        listed = subprocess.run([ldconfig, "-p"], capture_output=True, text=True, check=False).stdout
    except OSError:
        return {}
    libraries: dict[str, Path] = {}
    for name, path in re.findall(r"^\s*(\S+) \(libc6,(?:x86-64|AArch64).*\) => (.+)$", listed, re.MULTILINE):
        if re.fullmatch(pattern, name):
            libraries.setdefault(name, Path(path))
    return libraries


def _on_callers_path(pattern: str) -> dict[str, Path]:
    libraries: dict[str, Path] = {}
    for entry in re.findall("[^:;]+", os.environ.get("LD_LIBRARY_PATH", "")):
        if not os.access(entry, os.R_OK | os.X_OK):
            continue
        for path in Path(entry).absolute().glob("lib*.so*"):
            if re.fullmatch(pattern, path.name) and _is_loadable(path):
                libraries.setdefault(path.name, path)
    return libraries


def _is_loadable(path: Path) -> bool:
    # A toolkit's stubs have the driver's names, and serve only for linking.
    if path.resolve().parent.name == "stubs":
        return False
    try:
        with path.open("rb") as file:
            return file.read(len(_ELF_32_BIT)) != _ELF_32_BIT
    except OSError:
        return False
