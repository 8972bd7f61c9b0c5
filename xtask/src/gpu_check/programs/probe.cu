// A kernel that tells which of its builds the driver chose. A sample links it as modules 0 and 1.
#include "answer.h"

#define JOIN(name, number) name##number
#define NUMBERED(name, number) JOIN(name, number)

// Makes each image a few pages long, so that dropping one frees pages and moves the next module.
struct Table {
    unsigned words[2048];
    constexpr Table() : words() {
        for (unsigned i = 0; i < 2048; i++) words[i] = (i % 1024 + MODULE) * 2654435761u;
    }
};
static __device__ Table table = Table();

// Under -rdc module 0 calls into module 1, so the device link is really needed.
#if defined(__CUDACC_RDC__) && MODULE == 0
extern __device__ unsigned mix(unsigned sum, unsigned word);
#else
#ifndef __CUDACC_RDC__
static
#endif
__device__ __noinline__ unsigned mix(unsigned sum, unsigned word) { return sum * 31 + word; }
#endif

extern "C" __global__ void NUMBERED(probe, MODULE)(Answer *answer) {
#ifdef __CUDA_ARCH__
    *answer = {__CUDA_ARCH__ / 10, 0, 0};
#endif
#if defined(__CUDA_ARCH_SPECIFIC__)
    answer->suffix = 'a';
#elif defined(__CUDA_ARCH_FAMILY_SPECIFIC__)
    answer->suffix = 'f';
#endif
    for (unsigned word : table.words) answer->checksum = mix(answer->checksum, word);
}

bool NUMBERED(run_module, MODULE)() { return launch((const void *)NUMBERED(probe, MODULE)); }
