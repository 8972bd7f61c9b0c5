// Computes with one of NVIDIA's libraries and prints a hash of each result.
//
//   run-vendor cublas LIBCUBLASLT LIBCUBLAS
//   run-vendor curand LIBCURAND
//
// Functions are looked up by name and constants are spelled out, so their headers are not needed.
#include <cuda_runtime.h>
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <string_view>
#include <vector>

static const size_t BUFFER_SIZE = 32 << 20;
static void *library, *output;

static void require(int status, const char *what) {
    if (status) fprintf(stderr, "%s failed with status %d\n", what, status), exit(1);
}

template <typename... Arguments> static void call(const char *name, Arguments... arguments) {
    void *function = dlsym(library, name);
    if (!function) fprintf(stderr, "%s\n", dlerror()), exit(2);
    require(((int (*)(Arguments...))function)(arguments...), name);
}

// Calls a function that writes to `output`, and prints the hash of what it wrote.
template <typename... Arguments> static void compute(const char *name, Arguments... arguments) {
    static std::vector<char> result(BUFFER_SIZE);
    require(cudaMemset(output, 0, BUFFER_SIZE), "cudaMemset");
    call(name, arguments...);
    require(cudaMemcpy(result.data(), output, BUFFER_SIZE, cudaMemcpyDeviceToHost), name);
    std::string_view bytes(result.data(), BUFFER_SIZE);
    if (bytes.find_first_not_of('\0') == bytes.npos) fprintf(stderr, "%s wrote nothing\n", name), exit(1);
    printf("%s %016zx\n", name, std::hash<std::string_view>()(bytes));
}

// Every 16 bits are a small positive half, so the bytes are finite in each floating-point type.
static void *random_input() {
    std::vector<uint16_t> words(BUFFER_SIZE / 2);
    for (uint16_t &word : words) word = 0x3c00 | (rand() & 0x3ff);
    void *input;
    require(cudaMalloc(&input, BUFFER_SIZE), "cudaMalloc");
    require(cudaMemcpy(input, words.data(), BUFFER_SIZE, cudaMemcpyHostToDevice), "cudaMemcpy");
    return input;
}

static void print_version(const char *get_property) {
    int parts[3];
    for (int part = 0; part < 3; part++) call(get_property, part, &parts[part]);
    printf("version %d.%d.%d\n", parts[0], parts[1], parts[2]);
}

static void cublas() {
    enum { COMPUTE_32F = 68, COMPUTE_32I = 72, COMPUTE_TF32 = 77, ANY_ALGORITHM = -1, ON_DEVICE = 1 };
    enum { PLAIN, TRANSPOSED };
    const float one[] = {1, 0}, zero[] = {0, 0};
    const double one64[] = {1, 0}, zero64[] = {0, 0};
    const int one_int = 1, zero_int = 0;
    void *handle, *lt, *product, *a = random_input(), *b = random_input(), *c = output;
    print_version("cublasGetProperty");
    call("cublasCreate_v2", &handle);
    call("cublasLtCreate", &lt);
    call("cublasLtMatmulDescCreate", &product, COMPUTE_32F, CUDA_R_32F);

    // The library picks different kernels for different sizes, alignments and types.
    for (int n : {8, 61, 256, 1024}) {
        for (int op : {PLAIN, TRANSPOSED}) {
            compute("cublasSgemm_v2", handle, op, PLAIN, n, n, n, one, a, n, b, n, zero, c, n);
            compute("cublasCgemm_v2", handle, op, PLAIN, n, n, n, one, a, n, b, n, zero, c, n);
            compute("cublasDgemm_v2", handle, op, PLAIN, n, n, n, one64, a, n, b, n, zero64, c, n);
            compute("cublasZgemm_v2", handle, op, PLAIN, n, n, n, one64, a, n, b, n, zero64, c, n);
            compute("cublasSgemv_v2", handle, op, n, n, one, a, n, b, 1, zero, c, 1);
            compute("cublasSgeam", handle, op, PLAIN, n, n, one, a, n, one, b, n, c, n);
            compute("cublasDsyrk_v2", handle, 0, op, n, n, one64, a, n, zero64, c, n);
            for (cudaDataType type : {CUDA_R_16F, CUDA_R_16BF, CUDA_R_32F}) {
                compute("cublasGemmEx", handle, op, PLAIN, n, n, n, one, a, type, n, b, type, n, zero, c,
                        type, n, type == CUDA_R_32F ? COMPUTE_TF32 : COMPUTE_32F, ANY_ALGORITHM);
            }
        }
        if (n % 4 == 0) {
            compute("cublasGemmEx", handle, TRANSPOSED, PLAIN, n, n, n, &one_int, a, CUDA_R_8I, n, b,
                    CUDA_R_8I, n, &zero_int, c, CUDA_R_32I, n, COMPUTE_32I, ANY_ALGORITHM);
        }
        int64_t side = n, stride = side * side;
        compute("cublasSgemmStridedBatched", handle, PLAIN, PLAIN, n, n, n, one, a, n, stride, b, n,
                stride, zero, c, n, stride, 4);
        void *layout;
        call("cublasLtMatrixLayoutCreate", &layout, CUDA_R_16F, side, side, side);
        compute("cublasLtMatmul", lt, product, one, a, layout, b, layout, zero, c, layout, c, layout,
                nullptr, nullptr, size_t(0), nullptr);
    }
    call("cublasSetPointerMode_v2", handle, ON_DEVICE);
    compute("cublasSdot_v2", handle, 1 << 20, a, 1, b, 1, c);
    compute("cublasDnrm2_v2", handle, 1 << 20, a, 1, c);
    compute("cublasIsamax_v2", handle, 1 << 20, a, 1, c);
}

static void curand() {
    enum { XORWOW = 101, MRG = 121, MTGP = 141, MT = 142, PHILOX = 161, SOBOL = 201, SCRAMBLED = 202 };
    const size_t count = 1 << 20;
    print_version("curandGetProperty");
    for (int kind : {XORWOW, MRG, MTGP, MT, PHILOX, SOBOL, SCRAMBLED}) {
        void *generator;
        call("curandCreateGenerator", &generator, kind);
        compute("curandGenerate", generator, output, count);
        compute("curandGenerateUniform", generator, output, count);
        compute("curandGenerateNormal", generator, output, count, 0.0f, 1.0f);
        compute("curandGenerateLogNormalDouble", generator, output, count, 0.0, 1.0);
        compute("curandGeneratePoisson", generator, output, count, 4.0);
    }
}

int main(int argc, char **argv) {
    if (argc < 3) return 2;
    // cuBLASLt comes first, so that cuBLAS binds to this copy and to no other on the machine.
    for (int path = 2; path < argc; path++) {
        library = dlopen(argv[path], RTLD_NOW);
        if (!library) return fprintf(stderr, "%s\n", dlerror()), 2;
    }
    require(cudaMalloc(&output, BUFFER_SIZE), "cudaMalloc");
    strcmp(argv[1], "cublas") ? curand() : cublas();
}
