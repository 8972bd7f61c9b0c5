// What the probe kernel reports, and how the host prints it.
#pragma once

#include <cuda_runtime.h>
#include <stdio.h>

struct Answer {
    int arch;
    int suffix;
    unsigned checksum;
};

// Prints a word such as `sm_90a:1c0ffee5`, or `failed` with the cause on standard error.
static inline bool print_answer(cudaError_t error, const Answer &answer) {
    if (error != cudaSuccess) {
        fprintf(stderr, "%s\n", cudaGetErrorName(error));
        printf("failed ");
        return false;
    }
    const char suffix[] = {(char)answer.suffix, 0};
    printf("sm_%d%s:%08x ", answer.arch, suffix, answer.checksum);
    return true;
}

// Runs a probe kernel that is registered with the runtime, and prints its answer.
static inline bool launch(const void *kernel) {
    Answer answer = {}, *on_device = nullptr;
    void *arguments[] = {&on_device};
    cudaError_t error = cudaMalloc(&on_device, sizeof answer);
    if (!error) error = cudaLaunchKernel(kernel, dim3(1), dim3(1), arguments, 0, nullptr);
    if (!error) error = cudaMemcpy(&answer, on_device, sizeof answer, cudaMemcpyDeviceToHost);
    cudaFree(on_device);
    return print_answer(error, answer);
}
