#include "platform.hpp"

#include <fstream>

#if defined(__HIP_PLATFORM_AMD__)
#include <hip/hip_runtime_api.h>
#else
#include <cuda_runtime_api.h>
#include <cusparse.h>
#endif

namespace workbench::cuda {
namespace {

void require(bool succeeded, const std::string& what) {
    if (!succeeded) throw std::runtime_error("cannot read " + what);
}

template <class Properties>
DeviceFacts facts_of(const Properties& device, const std::string& kernel_module) {
    DeviceFacts facts;
    facts.name = device.name;
    facts.kind = "gpu";
    facts.features = {"fp64", "fp16"};
    facts.cache_bytes = device.l2CacheSize;
    facts.memory_bytes = device.totalGlobalMem;
    std::string driver;
    if (std::ifstream("/sys/module/" + kernel_module + "/version") >> driver) facts.versions["driver"] = driver;
    return facts;
}

}  // namespace

#if defined(__HIP_PLATFORM_AMD__)

int cusparse_version() { return 0; }

DeviceFacts platform_facts() {
    hipDeviceProp_t device;
    require(hipGetDeviceProperties(&device, 0) == hipSuccess, "the device's properties");
    DeviceFacts facts = facts_of(device, "amdgpu");
    const std::string target = device.gcnArchName;  // such as gfx90a:sramecc+:xnack-
    facts.versions["arch"] = target.substr(0, target.find(':'));
    // The properties give the L2 cache alone. The Infinity Cache behind it holds up to 256 MiB.
    facts.cache_bytes = std::size_t{256} << 20;
    int hip = 0;
    require(hipRuntimeGetVersion(&hip) == hipSuccess, "the version of HIP");
    facts.versions["hip"] = std::to_string(hip / 10000000) + "." + std::to_string(hip / 100000 % 100);
    return facts;
}

#else

namespace {

int cusparse_property(libraryPropertyType part) {
    int value = 0;
    require(cusparseGetProperty(part, &value) == CUSPARSE_STATUS_SUCCESS, "the version of cuSPARSE");
    return value;
}

}  // namespace

int cusparse_version() {
    static const int version =
        cusparse_property(MAJOR_VERSION) * 1000 + cusparse_property(MINOR_VERSION) * 100 + cusparse_property(PATCH_LEVEL);
    return version;
}

DeviceFacts platform_facts() {
    cudaDeviceProp device;
    require(cudaGetDeviceProperties(&device, 0) == cudaSuccess, "the device's properties");
    DeviceFacts facts = facts_of(device, "nvidia");
    facts.versions["arch"] = "sm_" + std::to_string(device.major) + std::to_string(device.minor);
    int runtime = 0;
    require(cudaRuntimeGetVersion(&runtime) == cudaSuccess, "the version of the CUDA runtime");
    facts.versions["cudart"] = std::to_string(runtime / 1000) + "." + std::to_string(runtime % 1000 / 10);
    facts.versions["cusparse"] =
        dotted(cusparse_property(MAJOR_VERSION), cusparse_property(MINOR_VERSION), cusparse_property(PATCH_LEVEL));
#if defined(__NVCC__)
    facts.versions["nvcc"] = dotted(__CUDACC_VER_MAJOR__, __CUDACC_VER_MINOR__, __CUDACC_VER_BUILD__);
#endif
#if defined(__clang__)
    facts.versions["clang"] = dotted(__clang_major__, __clang_minor__, __clang_patchlevel__);
#else
    facts.versions["gcc"] = dotted(__GNUC__, __GNUC_MINOR__, __GNUC_PATCHLEVEL__);
#endif
    return facts;
}

#endif

}  // namespace workbench::cuda
