"""NVIDIA's CUDA."""

from workbench.vendors.compilers import CLANG_CUDA, GLOBAL_FUNCTION, NVCC
from workbench.vendors.nvidia_gpus import NVIDIA_GPUS
from workbench.vendors.records import Bundling, VendorRecord

# The static cuSPARSE, pruned to one architecture, is a fraction of the shared one. It ships most kernels
# once for a major revision, so sm_89 needs the code of sm_80 and sm_86 too.
_PRUNE_AND_LINK = r"""set -e
arch=$1; archive=$2; shift 2
wanted=${arch#sm_}; wanted=${wanted%[af]}
keep=
for number in $(nvcc --list-gpu-code | sed -n 's/^sm_\([0-9]*\)$/\1/p'); do
    if [ $((number / 10)) = $((wanted / 10)) ] && [ "$number" -le "$wanted" ]; then
        keep="$keep --generate-code code=sm_$number"
    fi
done
nvprune $keep "$archive" -o pruned.a
nvcc -arch "$arch" "$@" pruned.a -lculibos -Xcompiler=-static-libstdc++,-static-libgcc -Xlinker=-s -o runner
rm pruned.a
"""
# NVIDIA promises no binary compatibility to or from these.
_TEGRA = ("sm_32", "sm_53", "sm_62", "sm_72", "sm_87", "sm_88", "sm_101", "sm_110")


def _runs_on(built: str, device: str) -> bool:
    """Code also runs on later minor revisions, unless it is specific to one (`sm_90a`)."""
    if built.endswith("a"):
        return device in (built, built.removesuffix("a"))
    if built.removesuffix("f") in _TEGRA or device in _TEGRA:
        return device in (built, built.removesuffix("f"))
    major, minor = _revision(built)
    device_major, device_minor = _revision(device)
    return major == device_major and minor <= device_minor


def _revision(arch: str) -> tuple[int, int]:
    return divmod(int(arch.removeprefix("sm_").rstrip("af")), 10)


CUDA = VendorRecord(
    name="cuda",
    title="CUDA",
    maker="NVIDIA",
    language="CUDA",
    api_header_pattern=r"(cuda|cuda_runtime(_api)?|cu(blas|sparse|fft|rand|solver|dnn|tensor)\w*|nccl)\.h",
    api_mark_pattern=rb"\b_*(cuda|cu(blas|sparse|fft|rand|solver|dnn|tensor)|nccl)[A-Z]\w{3}|cuInit|libcu\w+\.so",
    kernel_pattern=GLOBAL_FUNCTION,
    compilers=(NVCC, CLANG_CUDA),
    gpus=NVIDIA_GPUS,
    axes=("gcc", "clang", "compiler", "os", "cusparse", "hip"),
    architecture_pattern=r"sm_\d+[af]?",
    architecture_example="sm_90",
    base_architecture=lambda arch: arch.rstrip("af"),
    runs_on=_runs_on,
    has_driver_floor=True,
    compile_only_release="13.5",
    lists_every_patch=True,
    other_names=("ctk", "nvcc"),
    # cuda-toolkit-12-4 and cu124, as apt and wheels spell them.
    packaged_spelling=r"cuda(?:-[a-z]+){0,3}-(1\d)-(\d)|cu(1\d)(\d)",
    home_variables=("CUDA_HOME", "CUDA_PATH"),
    usual_home="/usr/local/cuda",
    other_variables="CUDAHOSTCXX|NVCC_(CCBIN|(PRE|AP)PEND_FLAGS)",
    components=("cudart", "cusparse"),
    release_libraries=("cudart",),
    compiled_in=("nvcc", "gcc", "clang", "cudart"),
    core_headers=r"cuda_runtime_api\.h|driver_types\.h|include/cuda\.h",
    shared_libraries=(
        "lib(cudart|cusparse|cublas|cusolver|cufft|curand|cufile|cupti|npp|nvrtc|nvJitLink|nvjpeg|hipsparse)"
    ),
    backend="cuda",
    bundling=Bundling(static_library="libcusparse_static.a", static_link=_PRUNE_AND_LINK),
)
