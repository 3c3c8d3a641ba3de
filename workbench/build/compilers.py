"""The command lines that build the native runner with each vendor's compiler."""

from dataclasses import dataclass
from pathlib import PurePosixPath

from workbench.matrix.model import Toolchain

_COMMON = ("-std=c++17", "-O2", "-Icore", "-Iown")


@dataclass(frozen=True)
class Compiler:
    program: str
    folders: tuple[str, ...]
    """Of `kernels/`."""
    host_flags: tuple[str, ...]
    """For the core, which sees no vendor's header."""
    backend_flags: tuple[str, ...]
    device_flags: tuple[str, ...]
    """For our own kernels."""
    link_flags: tuple[str, ...]

    def compile(self, source: str) -> list[str]:
        flags = {"core": self.host_flags, "own": self.device_flags}.get(
            PurePosixPath(source).parts[0], self.backend_flags
        )
        return [self.program, *_COMMON, *flags, "-c", source, "-o", "unit.o"]

    def link(self, objects: list[str]) -> list[str]:
        return [self.program, *objects, *self.link_flags, "-o", "runner"]


def compiler_for(toolchain: Toolchain, arch: str | None) -> Compiler:
    if toolchain.vendor == "oneapi":
        libraries = (
            "mkl_sycl_sparse",
            "mkl_sycl_blas",
            "mkl_intel_lp64",
            "mkl_tbb_thread",
            "mkl_core",
            "tbb",
        )
        # icpx defaults to fast math, which may drop the NaN checks that some cases are about.
        host: tuple[str, ...] = ("-Wall", "-fp-model=precise")
        sycl = (*host, "-fsycl")
        # Split, so that the driver compiles only the kernels that a process uses.
        link = ("-fsycl", "-fsycl-device-code-split=per_kernel", *(f"-l{name}" for name in libraries))
        return Compiler("icpx", ("core", "sycl", "own"), host, sycl, sycl, link)
    folders = ("core", "cuda", "own")
    if toolchain.vendor == "rocm":
        # With no architecture hipcc asks this host's GPUs, even for host code.
        offload = f"--offload-arch={arch}"
        plain = ("-Wall", offload, "-Wno-unused-command-line-argument", "-D__HIP_PLATFORM_AMD__", "-x", "c++")
        return Compiler("hipcc", folders, plain, plain, ("-Wall", offload), (offload, "-lhipsparse"))
    # Real code only: PTX from a newer minor release does not load on an older driver.
    target = ("-gencode", f"arch=compute_{str(arch).removeprefix('sm_')},code={arch}")
    host = ("-Xcompiler=-Wall", *target)
    hip = ("-D__HIP_PLATFORM_NVIDIA__",) if toolchain.hip else ()
    link = (*target, *(("-lhipsparse",) if toolchain.hip else ()), "-lcusparse")
    return Compiler("nvcc", folders, host, (*host, *hip), (*host, *hip, "-x", "cu"), link)
