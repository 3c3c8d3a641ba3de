// The device, and oneMKL's SYCL interface. They are one translation unit because parsing the SYCL headers is
// most of their compile time.
#include <mkl_service.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <utility>

#include "device_queue.hpp"
#include "host_calls.hpp"
#include "products.hpp"
#include "sparse_results.hpp"

namespace workbench {
namespace {

// Without the patch number: the library in the package 2025.3.1 calls itself 2025.3.0.
std::string loaded_mkl_version() {
    MKLVersion version;
    mkl_get_version(&version);
    return std::to_string(version.MajorVersion) + "." + std::to_string(version.UpdateVersion);
}

// g++ can call the library, though it compiles no kernels.
std::pair<std::string, std::string> compiler_version() {
#ifndef WORKBENCH_LIBRARY_ONLY
    constexpr int number = __INTEL_LLVM_COMPILER;
    return {"icpx", std::to_string(number / 10000) + "." + std::to_string(number / 100 % 100) + "." +
                        std::to_string(number % 100)};
#else
    return {"gcc", std::to_string(__GNUC__) + "." + std::to_string(__GNUC_MINOR__)};
#endif
}

// An old CPU runtime takes a processor that is newer than itself for one without AVX, and its compiler then
// crashes on wide sub-groups.
void name_the_instruction_set() {
#if defined(__INTEL_LLVM_COMPILER) && __INTEL_LLVM_COMPILER < 20250000 && !defined(__SYCL_DEVICE_ONLY__)
    if (!__builtin_cpu_supports("avx2")) return;
    setenv("CL_CONFIG_CPU_TARGET_ARCH", __builtin_cpu_supports("avx512vl") ? "skx" : "core-avx2", /*overwrite=*/0);
#endif
}

// The C library adds up all of a processor's third-level caches, but each core reaches only one of them. A
// virtual machine may hide which, so each of our cores is taken to have its own.
long usable_level3_bytes() {
    const long whole = sysconf(_SC_LEVEL3_CACHE_SIZE);
    long kibibytes = 0;
    cpu_set_t ours;
    std::ifstream("/sys/devices/system/cpu/cpu0/cache/index3/size") >> kibibytes;
    if (kibibytes <= 0 || sched_getaffinity(0, sizeof ours, &ours) != 0) return whole;
    return std::min(whole, CPU_COUNT(&ours) * kibibytes * 1024);
}

class SyclDevice : public Device {
public:
    explicit SyclDevice(const sycl::device& device)
        : queue(device, [this](const sycl::exception_list& errors) { remember(errors); },
                {sycl::property::queue::in_order(), sycl::property::queue::enable_profiling()}),
          marker_(*this, 1) {}

    DeviceFacts facts() override {
        namespace info = sycl::info::device;
        const sycl::device device = queue.get_device();
        DeviceFacts facts;
        facts.name = device.get_info<info::name>();
        facts.kind = device.is_gpu() ? "gpu" : "cpu";
        if (device.has(sycl::aspect::fp64)) facts.features.push_back("fp64");
        if (device.has(sycl::aspect::fp16)) facts.features.push_back("fp16");
        facts.cache_bytes = device.get_info<info::global_mem_cache_size>();
        // The CPU runtime reports one core's second level.
        if (device.is_cpu()) facts.cache_bytes = std::max<long>(facts.cache_bytes, usable_level3_bytes());
        facts.memory_bytes = device.get_info<info::global_mem_size>();
        const std::string driver = device.get_info<info::driver_version>();
        facts.versions = {{"mkl", loaded_mkl_version()},
                          compiler_version(),
                          {"driver", driver.substr(0, driver.find_first_not_of("0123456789."))}};
        return facts;
    }

    void* allocate(std::size_t bytes) override {
        void* memory = sycl::aligned_alloc_device(256, bytes, queue);
        if (!memory) throw std::runtime_error("the device cannot allocate " + std::to_string(bytes) + " bytes");
        return memory;
    }

    void release(void* memory) noexcept override {
        queue.wait();
        sycl::free(memory, queue);
    }

    void upload(void* to, const void* from, std::size_t bytes) override { copy_and_wait(to, from, bytes); }
    void download(void* to, const void* from, std::size_t bytes) override { copy_and_wait(to, from, bytes); }
    void copy(void* to, const void* from, std::size_t bytes) override { queue.memcpy(to, from, bytes); }

    void synchronize() override {
        queue.wait_and_throw();
        if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
    }

    // On a CPU oneMKL works in host tasks, whose own events carry no device time: bracket them.
    double time(const std::function<void()>& work) override {
        namespace profile = sycl::info::event_profiling;
        const sycl::event before = queue.memset(marker_.data(), 0, 1);
        is_timing = true;
        const mkl::Finally stop([this] { is_timing = false; });
        work();
        const sycl::event after = queue.memset(marker_.data(), 0, 1);
        synchronize();
        const auto start = before.get_profiling_info<profile::command_end>();
        const auto end = after.get_profiling_info<profile::command_start>();
        if (end < start) throw std::runtime_error("the device's clock ran backwards");
        return static_cast<double>(end - start) * 1e-9;
    }

    sycl::queue queue;
    bool is_timing = false;

private:
    void remember(const sycl::exception_list& errors) {
        if (!failure_ && errors.size() != 0) failure_ = *errors.begin();
    }

    void copy_and_wait(void* to, const void* from, std::size_t bytes) {
        copy(to, from, bytes);
        synchronize();
    }

    std::exception_ptr failure_;
    Buffer marker_;
};

template <template <class> class Operation>
std::unique_ptr<Plan> make(const Problem& problem) {
    mkl::require_common_ground(problem);
    return mkl::make_in_type<Operation>(problem);
}

Registration::Factory absent(const char* reason) {
    return [reason](const Problem&) -> std::unique_ptr<Plan> { throw Unsupported(reason); };
}

[[maybe_unused]] const Registration registrations[] = {
    {"vendor", "spmv", make<mkl::Gemv>},
    {"vendor", "spmm", make<mkl::Gemm>},
    {"vendor", "spsv", make<mkl::Trsv>},
    {"vendor", "spsm", make<mkl::Trsm>},
    {"vendor", "spgemm", make<mkl::Matmat>},
    {"vendor", "convert", make<mkl::Convert>},
#if INTEL_MKL_VERSION >= 20250000
    {"vendor", "add", make<mkl::Omatadd>},
#else
    {"vendor", "add", absent("oneMKL has sparse::omatadd from 2025.0")},
#endif
    {"vendor", "sddmm", absent("oneMKL has no SDDMM")},
};

}  // namespace

sycl::queue& queue_of(Device& device) { return static_cast<SyclDevice&>(device).queue; }
bool is_cpu(Device& device) { return queue_of(device).get_device().is_cpu(); }
bool is_timing(Device& device) { return static_cast<SyclDevice&>(device).is_timing; }

std::unique_ptr<Device> open_device(const std::string& kind) {
    const auto type = kind == "gpu" ? sycl::info::device_type::gpu : sycl::info::device_type::cpu;
    name_the_instruction_set();
    std::vector<sycl::device> devices;
    try {
        devices = sycl::device::get_devices(type);
    } catch (const sycl::exception& error) {
        throw NoDevice("SYCL cannot list its devices: " + std::string(error.what()));
    }
    if (devices.empty()) {
        throw NoDevice("SYCL finds no " + kind + " device; its Level Zero or OpenCL runtime must be installed");
    }
    // A GPU is listed once for each runtime, and Level Zero is the one that applications get.
    const auto level_zero = std::find_if(devices.begin(), devices.end(), [](const sycl::device& device) {
        return device.get_backend() == sycl::backend::ext_oneapi_level_zero;
    });
    return std::make_unique<SyclDevice>(level_zero != devices.end() ? *level_zero : devices.front());
}

}  // namespace workbench
