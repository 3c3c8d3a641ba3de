"""Device code that Clang and icpx put into bundles, and into the sections of host files."""

from workbench.binaries import amdgpu, elf, offload, spirv
from workbench.binaries.contents import FileContents
from workbench.binaries.host import read_hip_units
from workbench.binaries.identity import fingerprint
from workbench.binaries.names import stable_name
from workbench.binaries.sycl_options import read_driver_options

BITCODE_MAGIC = b"BC\xc0\xde"
_BUNDLE_SECTION = offload.MAGIC.decode()
_STUB = "__device_stub__"
_NOT_LINKED = "it is compiler IR until it is linked"


def read_bundles(data: elf.FileBytes, found: FileContents) -> None:
    for target, content in offload.bundle_entries(data):
        if target.startswith("host-") or not content:
            continue
        if content.startswith(spirv.MAGIC):
            spirv.read_modules(content, found)
        elif content.startswith(elf.MAGIC) and (file := elf.ElfFile(content)).machine == elf.EM_AMDGPU:
            amdgpu.read_code_object(file, found, target)
        else:
            found.add_unread(f"its code for {target} is not machine code", amdgpu.arch_in(target))


def read_offload_sections(file: elf.ElfFile, found: FileContents) -> None:
    for section in file.sections:
        if not section.size or section.type == elf.SHT_NOBITS:
            continue
        if section.name == ".hip_fatbin":
            read_bundles(file.read(section), found)
            found.hip_units |= read_hip_units(file)
        elif section.name == ".llvm.offloading":
            found.add_unread("the packages of Clang's new offload driver are not read")
        elif section.name.startswith(_BUNDLE_SECTION):
            _read_target_section(file, section, found)


def _read_target_section(file: elf.ElfFile, section: elf.ElfSection, found: FileContents) -> None:
    """The section is named for its target: `sycl-spir64-unknown-unknown`, `hip-amdgcn-amd-amdhsa-gfx90a`."""
    target = section.name.removeprefix(_BUNDLE_SECTION)
    kind, _, triple = target.partition("-")
    if kind == "host":
        return
    content = file.read(section)
    arch = amdgpu.arch_in(triple) if "gfx" in triple else triple.partition("-")[0]
    if content.startswith(spirv.MAGIC) or (arch == spirv.ARCH and content.startswith(spirv.ZSTD_MAGIC)):
        spirv.read_modules(content, found, read_driver_options(file))
        found.sycl_objects.update(_listed_kernels(file, target))
    elif file.type == elf.ET_REL and kind.startswith("hip"):
        found.hip_units |= read_hip_units(file)
        ir_digest = fingerprint(content)
        for name in _stub_names(file):
            found.add_unlinked(name, arch, _NOT_LINKED, ir_digest)
    elif file.type == elf.ET_REL and kind == "sycl" and ".tgtsym" in file.section_index:
        ir_digest = fingerprint(content)
        for name in _listed_kernels(file, target):
            found.add_unlinked(name, arch, _NOT_LINKED, ir_digest)
    else:
        found.add_unread(f"code for {target} is not read", arch)


def _stub_names(file: elf.ElfFile) -> list[str]:
    """The host launches each kernel through a stub of the same name."""
    stubs = [symbol for symbol in file.symbols if symbol.type == elf.STT_FUNC and _STUB in symbol.name]
    return [stable_name(stub.name).replace(_STUB, "") for stub in stubs]


def _listed_kernels(file: elf.ElfFile, target: str) -> list[str]:
    """`.tgtsym` lists device functions too. A kernel is named for a type, or marked as a free function."""
    names = []
    for entry in file.read_named(".tgtsym").decode("latin-1").split("\0"):
        listed_target, _, symbol = entry.partition(".")
        # A linked file's section is named for the first part of the target alone.
        is_ours = listed_target == target or listed_target.startswith(f"{target}-")
        if is_ours and (symbol.startswith("_ZTS") or "__sycl_kernel_" in symbol):
            names.append(stable_name(symbol))
    return names
