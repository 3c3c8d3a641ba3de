"""Make a runner that needs nothing of its host but the C library and the GPU's driver."""

import shlex

from workbench.build.builder import Builder
from workbench.build.bundle import HERE
from workbench.build.compilers import compiler_for
from workbench.build.product import Built, Product

# The host's own C library must stay, since its GPU driver was built against it.
_COPY_LINKED = r"""
mkdir -p lib
copy_linked() {
    ldd "$@" 2>/dev/null | sed -n 's/.* => \(\/.*\) (0x.*/\1/p' | sort -u | while read -r library; do
        case "${library##*/}" in
            libc.so*|libm.so*|libdl.so*|librt.so*|libpthread.so*|libutil.so*|ld-linux*|libcuda.so*) ;;
            *) [ -e "lib/${library##*/}" ] || cp -L "$library" lib/ ;;
        esac
    done
}
"""
# cuSPARSE ships most kernels once for a major revision, so sm_89 needs the code of sm_80 and sm_86 too.
_PRUNE_AND_LINK = r"""set -e
arch=$1; shift
wanted=${arch#sm_}; wanted=${wanted%[af]}
keep=
for number in $(nvcc --list-gpu-code | sed -n 's/^sm_\([0-9]*\)$/\1/p'); do
    if [ $((number / 10)) = $((wanted / 10)) ] && [ "$number" -le "$wanted" ]; then
        keep="$keep --generate-code code=sm_$number"
    fi
done
archive=$(find "$(dirname "$(command -v nvcc)")/../" -name libcusparse_static.a | head -n 1)
[ -n "$archive" ] || { echo "error: a bundle needs libcusparse_static.a, which is not here"; exit 127; }
nvprune $keep "$archive" -o pruned.a
nvcc -arch "$arch" "$@" pruned.a -lculibos -Xcompiler=-static-libstdc++,-static-libgcc -Xlinker=-s -o runner
rm pruned.a
"""
# What oneAPI opens by name while it runs, which `ldd` cannot see.
_ONEAPI_OPENED = (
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


def runner(builder: Builder, built: Built) -> Product:
    toolchain = built.cell.toolchain
    if toolchain.vendor == "cuda" and not toolchain.hip:
        return _static_cuda(builder, built)
    script = f'set -e\n{_COPY_LINKED}\ncp "$1" runner\ncopy_linked runner\n'
    env = {"LD_LIBRARY_PATH": f"{HERE}/lib"}
    if toolchain.vendor == "oneapi":
        names = " -o ".join(f"-name {shlex.quote(name)}" for name in _ONEAPI_OPENED)
        script += rf'find "${{WORKBENCH_PREFIX:-$ONEAPI_ROOT}}/" \( {names} \) -exec cp -Lf -t lib {{}} \;'
        script += "\ncopy_linked lib/*.so*\n"
        env["OCL_ICD_FILENAMES"] = f"{HERE}/lib/libintelocl.so"
    folder = builder.step(["sh", "-c", script, "sh", built.product.argv[0]], needs=[built.product.folder])
    return Product(folder, folder.name, (f"{HERE}/runner",), env)


def _static_cuda(builder: Builder, built: Built) -> Product:
    """The static cuSPARSE, pruned to one architecture, is a fraction of the shared one."""
    compiler = compiler_for(built.cell.toolchain, built.arch)
    objects = builder.objects(compiler)
    units = [str(each / "unit.o") for each in objects]
    folder = builder.step(["sh", "-c", _PRUNE_AND_LINK, "sh", str(built.arch), *units], needs=objects)
    return Product(folder, folder.name, (f"{HERE}/runner",))
