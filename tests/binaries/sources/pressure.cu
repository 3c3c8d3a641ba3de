// For CUDA and HIP: kernels that span the range of registers and shared memory, some with spills.
#ifdef __HIPCC__
#include <hip/hip_runtime.h>
#endif

template <int Values, int Shared, int Threads>
__global__ void __launch_bounds__(Threads) press(float* v, int rounds) {
    __shared__ float staged[Shared];
    float kept[Values];
    staged[threadIdx.x % Shared] = v[threadIdx.x];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < Values; ++i) kept[i] = v[threadIdx.x + i * Threads];
#pragma unroll 1
    for (int round = 0; round < rounds; ++round) {
#pragma unroll
        for (int i = 0; i < Values; ++i) kept[i] += kept[(i + 1) % Values] * staged[round % Shared];
    }
#pragma unroll
    for (int i = 0; i < Values; ++i) v[threadIdx.x + i * Threads] = kept[i];
}

template __global__ void press<4, 1, 256>(float*, int);
template __global__ void press<4, 3000, 64>(float*, int);
template __global__ void press<4, 10000, 256>(float*, int);
template __global__ void press<30, 256, 256>(float*, int);
template __global__ void press<60, 256, 128>(float*, int);
template __global__ void press<100, 256, 256>(float*, int);
template __global__ void press<100, 256, 1024>(float*, int);

extern __shared__ float dynamic[];
__global__ void only_dynamic(float* v) { v[threadIdx.x] = dynamic[threadIdx.y]; }
