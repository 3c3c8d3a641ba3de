"""The compilers of device code."""

from workbench.vendors.records import CompilerRecord, HostFile, RunnerFlags

GLOBAL_FUNCTION = (
    r"\b__global__\s+(\w+(\([^;{}]{0,200}?\))?\s+){0,3}void\b|\bvoid\s+(\w+\([^;{}]{0,200}?\)\s+)?__global__\b"
    r"|#\s*define\s+\w+\s[^\n]*\b__global__\b"
    r"|\bthrust::device_vector<|\b(hip)?cub::Device\w+::"
)
"""A kernel in CUDA or HIP: in any order of its attributes, behind a macro, or from a library's templates."""
_ONEMKL = ("mkl_sycl_sparse", "mkl_sycl_blas", "mkl_intel_lp64", "mkl_tbb_thread", "mkl_core", "tbb")


def _nvcc_flags(arch: str | None, through_hip: bool) -> RunnerFlags:
    # Real code only: PTX from a newer minor release does not load on an older driver.
    target = ("-gencode", f"arch=compute_{str(arch).removeprefix('sm_')},code={arch}")
    core = ("-Xcompiler=-Wall", *target)
    if through_hip:
        return RunnerFlags(
            core,
            (*core, "-D__HIP_PLATFORM_NVIDIA__"),
            (*core, "-D__HIP_PLATFORM_NVIDIA__", "-x", "cu"),
            (*target, "-lhipsparse", "-lcusparse"),
        )
    return RunnerFlags(core, core, (*core, "-x", "cu"), (*target, "-lcusparse"))


def _clang_cuda_flags(arch: str | None, _: bool) -> RunnerFlags:
    # Real code only, as with nvcc. Clang warns of every toolkit that is newer than itself.
    device = (
        "-x",
        "cuda",
        f"--cuda-gpu-arch={arch}",
        "--no-cuda-include-ptx=all",
        "-Wno-unknown-cuda-version",
    )
    link = ("-lcusparse", "-lcudart_static", "-ldl", "-lrt", "-pthread")
    return RunnerFlags(("-Wall",), ("-Wall",), ("-Wall", *device), link)


def _made_by_nvcc(file: HostFile) -> bool:
    """Its host compiler is given a generated file, whose name stays as a symbol."""
    if file.symbols:
        return any(".cudafe1." in symbol for symbol in file.symbols)
    return "__nv_module_id" in file.sections


def _made_by_clang(file: HostFile) -> bool:
    if file.symbols:
        return "__cuda_module_ctor" in file.symbols
    return "__nv_module_id" not in file.sections and "clang version" in file.comment


def _hipcc_flags(arch: str | None, _: bool) -> RunnerFlags:
    # With no architecture hipcc asks this host's GPUs, even for host code.
    offload = f"--offload-arch={arch}"
    host = ("-Wall", offload, "-Wno-unused-command-line-argument", "-D__HIP_PLATFORM_AMD__", "-x", "c++")
    return RunnerFlags(host, host, ("-Wall", offload), (offload, "-lhipsparse"))


def _icpx_flags(_arch: str | None, _: bool) -> RunnerFlags:
    # icpx defaults to fast math, which may drop the NaN checks that some cases are about.
    core = ("-Wall", "-fp-model=precise")
    sycl = (*core, "-fsycl")
    # Split, so that the driver compiles only the kernels that a process uses.
    link = ("-fsycl", "-fsycl-device-code-split=per_kernel", *(f"-l{name}" for name in _ONEMKL))
    return RunnerFlags(core, sycl, sycl, link)


def _gxx_flags(_arch: str | None, _: bool) -> RunnerFlags:
    # Without -fsycl, SYCL's headers warn that no kernel will be compiled. There is none.
    sycl = (
        "-Wall",
        "-Wno-unknown-pragmas",
        "-DSYCL_DISABLE_FSYCL_SYCLHPP_WARNING",
        "-DWORKBENCH_LIBRARY_ONLY",
    )
    return RunnerFlags(("-Wall",), sycl, sycl, ("-lsycl", "-pthread", *(f"-l{name}" for name in _ONEMKL)))


NVCC = CompilerRecord(
    name="nvcc",
    program="nvcc",
    component="nvcc",
    version_pattern=r"\bV(\d+\.\d+\.\d+)",
    producer="nvcc",
    made=_made_by_nvcc,
    variables=("CUDACXX", "CUDAHOSTCXX", "NVCC_CCBIN"),
    flag_variables=("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"),
    runner_flags=_nvcc_flags,
    probe_flags=lambda arch: [],
    lists_device_includes=True,
    is_the_cxx_compiler=False,
)

CLANG_CUDA = CompilerRecord(
    name="clang",
    program="clang++",
    component="clang",
    has_own_releases=True,
    version_pattern=r"clang version (\d+\.\d+\.\d+)",
    producer="nvcc",  # The toolkit's ptxas signs its kernels, as it does nvcc's.
    made=_made_by_clang,
    variables=("CUDACXX",),
    runner_flags=_clang_cuda_flags,
    # The library comes before the source.
    probe_flags=lambda arch: ["-Wl,--no-as-needed", "-lcudart"],
    lists_device_includes=False,
    is_the_cxx_compiler=False,
)

HIPCC = CompilerRecord(
    name="hipcc",
    program="hipcc",
    component="hip",
    version_pattern=r"HIP version: (\d+\.\d+\.\d+)",
    producer="clang",
    producer_pattern=r"clang version (\d+\.\d+)",
    variables=("HIPCXX",),
    runner_flags=_hipcc_flags,
    probe_flags=lambda arch: [f"--offload-arch={arch}"],
    lists_device_includes=False,
    is_the_cxx_compiler=True,
)

ICPX = CompilerRecord(
    name="icpx",
    program="icpx",
    component="icpx",
    version_pattern=r"Compiler (\d{4}\.\d+\.\d+)",
    producer="icpx",
    runner_flags=_icpx_flags,
    probe_flags=lambda arch: ["-fsycl"],
    lists_device_includes=False,
    is_the_cxx_compiler=True,
)

GXX = CompilerRecord(
    name="gcc",
    program="g++",
    component="gcc",
    version_pattern=r"\) (\d+\.\d+\.\d+)",
    producer="gcc",
    runner_flags=_gxx_flags,
    probe_flags=lambda arch: [],
    lists_device_includes=True,
    is_the_cxx_compiler=True,
)

STAND_IN_COMPILERS = {GXX.program: GXX}
"""For a release whose library is published without its compiler. They compile no kernels."""
