"""AMD's ROCm."""

from workbench.vendors.amd_gpus import AMD_GPUS
from workbench.vendors.compilers import GLOBAL_FUNCTION, HIPCC
from workbench.vendors.records import VendorRecord

# The further targets of ROCm's own build, from therock_amdgpu_targets.cmake in ROCm/TheRock.
_LESS_COMMON = (
    *("gfx90c", "gfx1010", "gfx1011", "gfx1012", "gfx1031", "gfx1032", "gfx1033", "gfx1034"),
    *("gfx1035", "gfx1036", "gfx1103", "gfx1150", "gfx1152", "gfx1153", "gfx1250"),
)


def _without_features(arch: str) -> str:
    """`gfx90a:xnack+` gives `gfx90a`."""
    return arch.partition(":")[0]


ROCM = VendorRecord(
    name="rocm",
    title="ROCm",
    maker="AMD",
    language="HIP",
    api_header_pattern=r"hip/hip_runtime(_api)?\.h|(\w+/)?(hip|roc)(blas|sparse|fft|rand|solver)\.h",
    api_mark_pattern=rb"\b_*hip[a-z]*[A-Z][a-z]{3}|\broc(blas|sparse|fft|rand|solver)_|libamdhip64",
    kernel_pattern=GLOBAL_FUNCTION,
    compilers=(HIPCC,),
    gpus=AMD_GPUS,
    architecture_pattern=r"gfx\w+(?::(?:sramecc|xnack)[+-]){0,2}",
    architecture_example="gfx90a",
    base_architecture=_without_features,
    unlisted_architectures=_LESS_COMMON,
    runs_on=lambda built, device: _without_features(built) == _without_features(device),
    home_variables=("ROCM_PATH", "HIP_PATH"),
    usual_home="/opt/rocm",
    other_variables="HIP_PLATFORM|HSA_OVERRIDE_GFX_VERSION",
    components=("hipsparse",),
    core_headers=r"hip/hip_runtime_api\.h|hip/hip_version\.h",
    shared_libraries="lib(amdhip64|hip[a-z]+|roc[a-z]+|rccl|MIOpen)",
    backend="cuda",  # One source serves cuSPARSE and hipSPARSE.
)
