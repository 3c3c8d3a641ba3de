// For CUDA and HIP. Each macro is one kind of edit that a kernel's identity must show.
#ifdef __HIPCC__
#include <hip/hip_runtime.h>
#endif

#ifndef FACTOR
#define FACTOR 3
#endif
#ifndef CONSTANT
#define CONSTANT 4
#endif
#ifndef INITIAL
#define INITIAL 8
#endif
#ifndef POINTEE
#define POINTEE 1
#endif
#ifndef CALLEE
#define CALLEE 5
#endif
#ifndef POINTED_CALLEE
#define POINTED_CALLEE 7
#endif
#ifndef BOUND
#define BOUND 128
#endif
#ifndef SCRATCH
#define SCRATCH 20
#endif
#ifndef LITERAL
#define LITERAL 0.1234567
#endif
#ifndef VERSIONED
#define VERSIONED CUB_200802_SM_800
#endif

__constant__ float weights[4] = {1, 2, 3, CONSTANT};
__device__ int table[4] = {5, 6, 7, INITIAL};
__device__ int* cursor = &table[POINTEE];

__device__ __attribute__((noinline)) float shifted(float x) { return x + CALLEE; }
__device__ float stretched(float x) { return x * POINTED_CALLEE; }
__device__ float (*operation)(float) = stretched;

#ifdef NEIGHBOUR
__global__ void neighbour(float* v) { v[threadIdx.x] = v[0] * v[1] + v[2]; }
#endif

__global__ void scale(float* v) { v[threadIdx.x] *= FACTOR; }
__global__ void weigh(float* v) { v[threadIdx.x] *= weights[threadIdx.x % 4]; }
__global__ void look_up(int* v) { v[threadIdx.x] = table[v[0]] + *cursor; }
__global__ void call(float* v) { v[threadIdx.x] = shifted(v[0]); }
__global__ void call_pointer(float* v, float (*function)(float)) { v[threadIdx.x] = function(v[0]); }
__global__ void precise(double* v) { v[threadIdx.x] = v[0] * LITERAL + 0.7654321; }

__global__ void __launch_bounds__(BOUND) stage(float* v) {
    __shared__ float staged[256];
    staged[threadIdx.x] = v[threadIdx.x];
    __syncthreads();
    v[threadIdx.x] = staged[255 - threadIdx.x];
}

extern "C" __global__ void scratch(float* v, int pick) {
    float kept[SCRATCH];
    for (int i = 0; i < SCRATCH; ++i) kept[i] = v[i];
    for (int i = 0; i < pick; ++i) kept[int(v[i])] += 1;
    v[0] = kept[pick];
}

namespace {
__global__ void hidden(float* v) { v[0] = 1; }
}  // namespace

namespace cub {
inline namespace VERSIONED {
template <class T>
__global__ void fill(T* v) { v[threadIdx.x] = 2; }
}  // namespace VERSIONED
}  // namespace cub

void launch(float* v) {
    hidden<<<1, 1>>>(v);
    cub::fill<<<1, 1>>>(v);
}
