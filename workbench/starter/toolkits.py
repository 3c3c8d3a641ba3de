"""How projects' build files speak of each vendor's toolkit."""

from dataclasses import dataclass

from workbench.vendors.records import Vendor


@dataclass(frozen=True, kw_only=True)
class Toolkit:
    """Patterns ignore case. Values are shell words."""

    vendor: Vendor
    words: tuple[str, ...]
    """What options and folders call it, the likeliest first."""
    suffixes: tuple[str, ...] = ()
    runtime_header: str
    cmake_packages: str
    compiler_sign: str
    """A pattern for a word in a build file that compiles with it."""
    compiler_variable: str
    home_variable: str
    home: str
    usual_home: str
    choice: str
    """A pattern for the one to take, of the values that a setting allows."""
    arch_variable: str | None = None
    arch_forms: tuple[tuple[str, str], ...] = ()
    """Patterns for the ways to give an architecture, each with its value for the cell."""
    usual_arch: str = "$WORKBENCH_ARCH"
    """As CMake's own variable takes it."""
    cmake_as_language: tuple[str, ...] = ()
    cmake_as_cxx: tuple[str, ...] = ()
    """For a project that compiles its kernels as C++."""
    meson_options: tuple[str, ...] = ()
    arch_export: str | None = None
    """Gives the compiler the architecture behind the build's back."""
    torch_export: str | None = None
    templates: tuple[str, ...] = ()
    """The folders of template libraries that came to need C++17."""
    last_without_cxx17: str | None = None
    gcc_for_cxx11: str | None = None
    """The newest whose headers the older releases' compiler takes as C++11."""
    needs_docker: bool = False


_NUMBER = "${WORKBENCH_ARCH#sm_}"
_DOTTED = r"$(sed -E 's/sm_([0-9]+)([0-9])/\1.\2/' <<<$WORKBENCH_ARCH)"
_NVCC_ARCH = r"((-gencode|--generate-code|-arch|--gpu-architecture|-code)[ =]+\S+\s*)+"

TOOLKITS = (
    Toolkit(
        vendor="cuda",
        words=("cuda", "nvidia", "nvcc"),
        suffixes=(".cu", ".cuh"),
        runtime_header=r"cuda(_runtime(_api)?)?\.h",
        cmake_packages="cuda|cudatoolkit",
        compiler_sign=r"\bnvcc\b|\.cu\b",
        compiler_variable=r"(\w+_)?(nvcc|cuda_?(cc|cxx|compiler)|cucc)(_bin|_exe|_path|_executable)?",
        home_variable=r"(\w+_)?cuda_?(toolkit_?)?(install_?)?(home|path|root|dir|root_dir|prefix)",
        home="$CUDA_HOME",
        usual_home=r"/(usr/local|opt)/cuda[\d.-]*",
        choice="cuda|nvidia|nvcc",
        arch_variable=(
            r"(\w+_)?((cuda|gpu|nvcc|nv|sm)_?(arch\w*|compute\w*|sms?|targets?|gencodes?)|(cuda|gpu)_cc"
            r"|compute(_cap\w*)?|gencodes?(_flags)?|sms?|sm_version)|arch(s|_flags?)?"
        ),
        arch_forms=(
            (r"(sm_\d+[af]?[ ;,]*)+", "$WORKBENCH_ARCH"),
            (r"compute_\d+", f"compute_{_NUMBER}"),
            (r"(\d{2,3}[af]?(-real|-virtual)?[ ;,]*)+", _NUMBER),
            (r"(\d{1,2}\.\d(\+PTX)?[ ;,]*)+", _DOTTED),
            (_NVCC_ARCH, "-arch=$WORKBENCH_ARCH"),
        ),
        usual_arch=_NUMBER,
        cmake_as_language=(f"-DCMAKE_CUDA_ARCHITECTURES={_NUMBER}",),
        meson_options=("-Dcuda_args=-arch=$WORKBENCH_ARCH",),
        arch_export="NVCC_APPEND_FLAGS=-arch=$WORKBENCH_ARCH",
        torch_export=f"TORCH_CUDA_ARCH_LIST={_DOTTED}",
        templates=("thrust/", "cub/"),
        last_without_cxx17="12.9",
        gcc_for_cxx11="13",
    ),
    Toolkit(
        vendor="rocm",
        words=("hip", "rocm", "amd"),
        suffixes=(".hip",),
        runtime_header=r"hip/hip_runtime(_api)?\.h",
        cmake_packages="hip|rocm",
        compiler_sign=r"\bhipcc\b|\.hip\b",
        compiler_variable=r"(\w+_)?(hipcc|hip_?(cxx|compiler))(_bin|_exe|_path|_executable)?",
        home_variable=r"(\w+_)?(rocm|hip)_?(install_?)?(home|path|root|dir|root_dir|prefix)",
        home="$ROCM_PATH",
        usual_home=r"/opt/rocm[\d.-]*(/hip)?",
        choice="hip|rocm|amd",
        arch_variable=r"(\w+_)?(hip|rocm|gpu|amdgpu|offload|gfx)_?(arch\w*|targets?)|archs?",
        arch_forms=(
            (r"(gfx[\w:+-]+[ ;,]*)+", "$WORKBENCH_ARCH"),
            (r"(--(offload-arch|amdgpu-target)=\S+\s*)+", "--offload-arch=$WORKBENCH_ARCH"),
        ),
        cmake_as_language=("-DCMAKE_HIP_ARCHITECTURES=$WORKBENCH_ARCH",),
        cmake_as_cxx=(
            "-DCMAKE_CXX_COMPILER=hipcc",
            "-DCMAKE_CXX_FLAGS=--offload-arch=$WORKBENCH_ARCH",
            "-DGPU_TARGETS=$WORKBENCH_ARCH",
        ),
        arch_export="HIPCC_COMPILE_FLAGS_APPEND=--offload-arch=$WORKBENCH_ARCH",
        needs_docker=True,
    ),
    Toolkit(
        vendor="oneapi",
        words=("sycl", "dpcpp", "oneapi"),
        runtime_header=r"(sycl|CL)/sycl\.hpp",
        cmake_packages="intelsycl|inteldpcpp",
        compiler_sign=r"-fsycl\b|\bicpx\b",
        compiler_variable=r"(\w+_)?(icpx|dpcpp|sycl_?(cxx|compiler))",
        home_variable=r"(\w+_)?oneapi_?(home|path|root|dir)",
        home="$WORKBENCH_PREFIX",
        usual_home="/opt/intel/oneapi",
        choice="icpx|sycl|oneapi|intel|dpcpp",
    ),
)


def rivals(toolkit: Toolkit) -> list[Toolkit]:
    return [other for other in TOOLKITS if other is not toolkit]
