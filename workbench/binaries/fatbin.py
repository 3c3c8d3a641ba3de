"""NVIDIA's fat binaries, which its own tool cuobjdump unpacks."""

import os
import re
import subprocess
import tempfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from importlib import metadata
from pathlib import Path

from workbench.binaries.contents import DamagedBinary, FileContents, FoundKernel
from workbench.binaries.cubin import read_cubin
from workbench.binaries.elf import ElfFile
from workbench.binaries.ptx import PtxModule, read_ptx
from workbench.errors import Unavailable
from workbench.results.kernels import Kernel

MAGIC = b"\x50\xed\x55\xba"
SECTIONS = (".nv_fatbin", "__nv_relfatbin")
_PACKAGE = "nvidia-cuda-cuobjdump"
_TIMEOUT_SECONDS = 900


@cache
def cuobjdump() -> Path:
    try:
        files = metadata.files(_PACKAGE) or []
    except metadata.PackageNotFoundError:
        files = []
    for file in files:
        if file.name == "cuobjdump":
            return Path(file.locate())
    raise Unavailable(f"NVIDIA's code is read with cuobjdump, which is missing. Run: pip install {_PACKAGE}")


def read_fatbin(path: Path, found: FileContents) -> None:
    """`path` is a fat binary, or a host file with one inside."""
    modules = []
    with tempfile.TemporaryDirectory(prefix="workbench-") as folder:
        images = _extract(path, Path(folder))
        for image in images:
            if image.suffix == ".ptx":
                modules.append(read_ptx(image.read_bytes()))
            else:
                read_cubin(ElfFile(image.read_bytes()), found)
            image.unlink()
    if not images:
        found.add_unread("its fat binary holds neither machine code nor PTX, as with -dlto before the link")
    add_ptx(modules, found)


def add_ptx(modules: Sequence[PtxModule], found: FileContents) -> None:
    """A kernel's PTX is unread unless the file has its machine code, for that target or a later one."""
    if not modules:
        return
    compiled: dict[str, Counter[int]] = defaultdict(Counter)
    for entry in found.kernels:
        if entry.kernel.digest:
            compiled[entry.kernel.name][_number(entry.kernel.arch)] += 1
    # Counted, since one static kernel's machine code says nothing of another with the same name.
    copies: Counter[tuple[str, str]] = Counter()
    for module in modules:
        found.ptx.add(module.arch)
        if not found.architectures:
            found.producers.update(("nvcc", release) for release in module.releases)
        copies.update((name, module.arch) for name in module.kernels)
    for (name, arch), count in copies.items():
        target = _number(arch)
        if not any(sm >= target and bodies >= count for sm, bodies in compiled[name].items()):
            found.kernels.append(FoundKernel(Kernel(name=name, arch=arch, unread="there is only PTX")))


@cache
def _number(arch: str) -> int:
    return int(re.sub(r"\D", "", arch))


def _extract(path: Path, folder: Path) -> list[Path]:
    """The cubins and PTX files, in the order in which the file holds them."""
    # cuobjdump names its output after its input, and takes a comma in a name for a separator.
    (folder / "input").symlink_to(path.absolute())
    # Without -all it skips relocatable code in a file that also has linked code.
    command = [str(cuobjdump()), "-all", "-xelf", "all", "-xptx", "all", "input"]
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, timeout=_TIMEOUT_SECONDS, check=False)
    except subprocess.TimeoutExpired as error:
        raise DamagedBinary(f"kept cuobjdump busy for {_TIMEOUT_SECONDS} s") from error
    if done.returncode:
        message = " ".join(os.fsdecode(done.stderr).replace("'input'", "").split())
        raise DamagedBinary(f"is cut off or damaged ({message or f'cuobjdump: status {done.returncode}'})")
    names = re.findall(r"^Extracting .*?\d+: (.+?\.(?:cubin|ptx))(?: |$)", os.fsdecode(done.stdout), re.M)
    if sorted([*names, "input"]) != sorted(image.name for image in folder.iterdir()):
        raise DamagedBinary("was not unpacked whole: cuobjdump wrote other files than it listed")
    return [folder / name for name in names]
