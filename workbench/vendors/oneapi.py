"""Intel's oneAPI."""

from pathlib import Path

from workbench.vendors.compilers import ICPX
from workbench.vendors.intel_gpus import INTEL_GPUS
from workbench.vendors.records import Bundling, VendorRecord

_OPENED_LIBRARIES = (
    "libmkl_def.so.*",
    "libmkl_mc3.so.*",
    "libmkl_avx2.so.*",
    "libmkl_avx512.so.*",
    "libur_adapter_*.so.0",
    "libpi_*.so",
    "libtbbmalloc.so.2",
    "libOpenCL.so.1",
    "libintelocl.so",
    "libcommon_clang.so*",
    "__ocl_svml_*.so",
    "libsycl-fallback-*.spv",
    "libsycl-native-*.spv",
    "cl.cfg",
    "cl*.rtl",
    "cl*.o",
)


def _device_variables(device: str) -> dict[str, str]:
    # SYCL's default selector would quietly take the CPU when the GPU is not usable.
    return {"ONEAPI_DEVICE_SELECTOR": "opencl:cpu" if device == "cpu" else "*:gpu"}


def _kernel_cache_variables(folder: Path) -> dict[str, str]:
    # A CPU device compiles each kernel at its first use, which takes longer than all the cases together.
    return {"SYCL_CACHE_PERSISTENT": "1", "SYCL_CACHE_DIR": str(folder)}


ONEAPI = VendorRecord(
    name="oneapi",
    title="oneAPI",
    maker="Intel",
    language="SYCL",
    api_header_pattern=r"(sycl|CL)/sycl\.hpp|oneapi/mkl(/\w+)?\.hpp",
    api_mark_pattern=rb"4sycl|libsycl|libmkl_",
    kernel_pattern=r"[.>](parallel_for|single_task)\b",
    compilers=(ICPX,),
    gpus=INTEL_GPUS,
    axes=("os",),
    has_cpu_device=True,
    home_variables=("CMPLR_ROOT", "MKLROOT", "TBBROOT"),
    usual_home="/opt/intel/oneapi/compiler/latest",
    root_variable="ONEAPI_ROOT",
    other_variables="ONEAPI_ROOT|OCL_ICD_(VENDORS|FILENAMES)",
    components=("mkl",),
    compiled_in=("icpx",),
    core_headers=r"sycl/version\.hpp|mkl_version\.h",
    shared_libraries="lib(mkl_|sycl|dnnl)",
    backend="sycl",
    lacks=("cupy", "legacy"),
    host_implementations=("c-api",),
    device_variables=_device_variables,
    kernel_cache_variables=_kernel_cache_variables,
    bundling=Bundling(
        opened_libraries=_OPENED_LIBRARIES, variables={"OCL_ICD_FILENAMES": "{lib}/libintelocl.so"}
    ),
)
