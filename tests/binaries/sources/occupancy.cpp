// Asks the toolkit's own calculator. Each line of input describes a device and a kernel; each line of output
// is the resident warps. A block size of 0 asks for the best one.
#include <cuda_occupancy.h>

#include <cstdio>

int main() {
    int sm, warps, shared_kib, registers, shared, block;
    while (std::scanf("%d %d %d %d %d %d", &sm, &warps, &shared_kib, &registers, &shared, &block) == 6) {
        cudaOccDeviceProp device;
        device.computeMajor = sm / 10;
        device.computeMinor = sm % 10;
        device.maxThreadsPerBlock = 1024;
        device.maxThreadsPerMultiprocessor = warps * 32;
        device.regsPerBlock = device.regsPerMultiprocessor = 65536;
        device.warpSize = 32;
        device.sharedMemPerBlock = 48 * 1024;
        device.sharedMemPerMultiprocessor = shared_kib * 1024;
        device.reservedSharedMemPerBlock = sm >= 80 ? 1024 : 0;
        device.sharedMemPerBlockOptin = device.sharedMemPerMultiprocessor - device.reservedSharedMemPerBlock;
        device.numSms = 1;

        cudaOccFuncAttributes kernel;
        kernel.maxThreadsPerBlock = 1024;
        kernel.numRegs = registers;
        kernel.sharedSizeBytes = shared;
        kernel.numBlockBarriers = 1;

        cudaOccDeviceState state;
        cudaOccResult result;
        int grid;
        if (!block && cudaOccMaxPotentialOccupancyBlockSize(&grid, &block, &device, &kernel, &state)) return 1;
        if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, block, 0)) return 1;
        std::printf("%d\n", result.activeBlocksPerMultiprocessor * ((block + 31) / 32));
    }
}
