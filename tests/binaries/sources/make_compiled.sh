#!/bin/bash
# Makes the files in ../compiled. Run it in this folder's parent, once for each toolchain:
#   workbench shell cuda-12.9 -- sources/make_compiled.sh cuda    (also rocm-6.4 and oneapi-2025.3)
set -euo pipefail
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd sources
out=../compiled

case $1 in
cuda)
    nvcc -arch=sm_80 -c sample.cu -Xfatbin=-compress-all -o $out/cuda.o
    nvcc -arch=sm_80 -cubin sample.cu -o $out/sm_80.cubin
    nvcc -arch=sm_80 -fatbin sample.cu -Xfatbin=-compress-all -DSCRATCH=40 -o $out/more_stack.fatbin
    nvcc -arch=compute_80 -fatbin sample.cu -o $out/only_ptx.fatbin
    ;;
rocm)
    hip="hipcc -x hip -O3 --offload-arch=gfx90a"
    $hip --genco --no-gpu-bundle-output sample.cu -o $out/gfx90a.hsaco
    $hip --offload-arch=gfx1100 --offload-compress -c sample.cu -o $out/hip_compressed.o
    for edit in NEIGHBOUR CALLEE=6 INITIAL=9; do
        $hip --genco --offload-compress -D$edit sample.cu -o $out/${edit%=*}.hipfb
    done
    ;;
oneapi)
    icpx -fsycl -fPIC -shared sample.cpp -o "$work/sycl.so"
    objcopy -O binary --only-section=__CLANG_OFFLOAD_BUNDLE__sycl-spir64 "$work/sycl.so" $out/sycl.spv
    ;;
esac
