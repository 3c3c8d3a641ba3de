"""NVIDIA's fat binaries, which its own tool cuobjdump unpacks."""

import os
import re
import subprocess
import tempfile
import threading
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from importlib import metadata
from pathlib import Path

from workbench.binaries.contents import DamagedBinary, FileContents, FoundKernel
from workbench.binaries.cubin import read_cubin
from workbench.binaries.elf import ET_REL, SHN_UNDEF, SHT_DYNSYM, ElfFile, mapped
from workbench.binaries.ptx import PtxModule, read_ptx
from workbench.errors import Unavailable
from workbench.results.kernels import Kernel

MAGIC = b"\x50\xed\x55\xba"
SECTIONS = (".nv_fatbin", "__nv_relfatbin")
_PACKAGE = "nvidia-cuda-cuobjdump"
_TIMEOUT_SECONDS = 900
_DEVICE_RUNTIME = b"_cuda_device_runtime_cu_"
# Python parses on one core anyway. One image at a time keeps memory to that of the largest.
_PARSING = threading.Lock()
# cuobjdump holds a whole file's code in memory, and two of them keep the parser busy.
_UNPACKING = threading.Semaphore(2)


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


def read_fatbin(path: Path, found: FileContents, linked: bool = False) -> None:
    """`path` is a fat binary, or a host file with one inside.

    A file that went through the device linker keeps that linker's input too, which is never run. With
    CUDA's device runtime among it, that is code for every architecture of the toolkit.
    """
    modules = []
    linker_input = FileContents(found.place)
    with tempfile.TemporaryDirectory(prefix="workbench-") as folder:
        # cuobjdump names its output after its input, whose own name may be anything.
        Path(folder, "input").symlink_to(path.absolute())
        images = _extract(Path(folder))
        for image in images:
            with _PARSING, mapped(image) as data:
                if image.suffix != ".ptx":
                    cubin = ElfFile(data)
                    read_cubin(cubin, linker_input if linked and cubin.type == ET_REL else found)
                elif not (linked and linker_input.kernels and data.find(_DEVICE_RUNTIME) >= 0):
                    modules.append(read_ptx(data))
            image.unlink()
        other_forms = set() if linked else _other_forms(Path(folder))
    if other_forms or not images:
        forms = ", ".join(sorted(other_forms)) or "unknown"
        found.add_unread(f"it holds code that is neither machine code nor PTX ({forms}), as with -dlto")
    add_ptx(modules, found, linker_input.kernels)


def is_device_linked(file: ElfFile) -> bool:
    """A shared library can leave the device link to its user, and then lacks the registering functions."""
    if file.type == ET_REL:
        return False
    if "__nv_relfatbin" not in file.section_index:
        return True
    for table in file.of_type(SHT_DYNSYM):
        for symbol in file.read_symbols(table):
            if symbol.section == SHN_UNDEF and symbol.name.startswith("__cudaRegisterLinkedBinary"):
                return False
    return True


def add_ptx(modules: Sequence[PtxModule], found: FileContents, others: Sequence[FoundKernel] = ()) -> None:
    """A kernel's PTX is unread unless the file has its machine code, for that target or a later one."""
    if not modules:
        return
    compiled: dict[str, Counter[int]] = defaultdict(Counter)
    for entry in (*found.kernels, *others):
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


def _extract(folder: Path) -> list[Path]:
    """The cubins and PTX files, in the order in which the file holds them."""
    printed = _run(folder, "-xelf", "all", "-xptx", "all")
    names = re.findall(r"^Extracting .*?\d+: (.+?\.(?:cubin|ptx))(?: |$)", printed, re.MULTILINE)
    if sorted([*names, "input"]) != sorted(image.name for image in folder.iterdir()):
        raise DamagedBinary("was not unpacked whole: cuobjdump wrote other files than it listed")
    return [folder / name for name in names]


def _other_forms(folder: Path) -> set[str]:
    """Such as `nvvm`, which extraction passes over in silence."""
    return set(re.findall(r"^Fatbin (.+) code:", _run(folder), re.MULTILINE)) - {"elf", "ptx"}


def _run(folder: Path, *options: str) -> str:
    # Without -all it skips relocatable code in a file that also has linked code.
    command = [str(cuobjdump()), "-all", *options, "input"]
    try:
        with _UNPACKING:
            done = subprocess.run(
                command, cwd=folder, capture_output=True, timeout=_TIMEOUT_SECONDS, check=False
            )
    except subprocess.TimeoutExpired as error:
        raise DamagedBinary(f"kept cuobjdump busy for {_TIMEOUT_SECONDS} s") from error
    if done.returncode:
        message = " ".join(re.sub(r"(in )?'[^']*input'", "", os.fsdecode(done.stderr)).split())
        raise DamagedBinary(f"is cut off or damaged ({message or f'cuobjdump: status {done.returncode}'})")
    return os.fsdecode(done.stdout)
