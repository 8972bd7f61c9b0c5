// Prints the first GPU's architecture, the newest CUDA that its driver supports, and its name.
#include <cuda_runtime.h>
#include <stdio.h>

int main() {
    cudaDeviceProp gpu;
    int cuda = 0;
    cudaError_t error = cudaGetDeviceProperties(&gpu, 0);
    if (!error) error = cudaDriverGetVersion(&cuda);
    if (error) return fprintf(stderr, "%s\n", cudaGetErrorString(error)), 1;
    printf("sm_%d%d %d.%d %s\n", gpu.major, gpu.minor, cuda / 1000, cuda % 1000 / 10, gpu.name);
}
