// Runs the kernel `probe0` of a bare fatbin.
//
//   run-fatbin driver FILE              through cuModuleLoadData
//   run-fatbin runtime FILE [OTHER...]  registered as nvcc's stubs do it, after the other files
#include <dlfcn.h>
#include <fatbinary_section.h>
#include <stdlib.h>
#include <string.h>

#include "answer.h"

extern "C" {
void **__cudaRegisterFatBinary(void *wrapper);
void __cudaRegisterFatBinaryEnd(void **module);
void __cudaRegisterFunction(void **module, const char *key, const char *symbol, const char *name,
                            int thread_limit, void *, void *, void *, void *, void *);
}

static const unsigned long long *read_file(const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file) perror(path), exit(2);
    fseek(file, 0, SEEK_END);
    size_t size = ftell(file);
    rewind(file);
    void *bytes = malloc(size);
    if (fread(bytes, 1, size, file) != size) perror(path), exit(2);
    fclose(file);
    return (const unsigned long long *)bytes;
}

// The driver is opened at run time, so that linking needs no stub of it.
template <typename... Arguments> static cudaError_t driver(const char *name, Arguments... arguments) {
    static void *library = dlopen("libcuda.so.1", RTLD_NOW);
    return (cudaError_t)((int (*)(Arguments...))dlsym(library, name))(arguments...);
}

static bool run_by_driver(const char *path) {
    Answer answer = {}, *on_device = nullptr;
    void *module, *kernel, *arguments[] = {&on_device};
    cudaError_t error = cudaMalloc(&on_device, sizeof answer);
    if (!error) error = driver("cuModuleLoadData", &module, read_file(path));
    if (!error) error = driver("cuModuleGetFunction", &kernel, module, "probe0");
    if (!error) error = driver("cuLaunchKernel", kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr);
    if (!error) error = cudaMemcpy(&answer, on_device, sizeof answer, cudaMemcpyDeviceToHost);
    return print_answer(error, answer);
}

// Returns the address by which the runtime knows the file's kernel.
static const void *register_file(const char *path) {
    auto *wrapper = new __fatBinC_Wrapper_t{FATBINC_MAGIC, FATBINC_VERSION, read_file(path), nullptr};
    void **module = __cudaRegisterFatBinary(wrapper);
    __cudaRegisterFunction(module, path, "probe0", "probe0", -1, nullptr, nullptr, nullptr, nullptr, nullptr);
    __cudaRegisterFatBinaryEnd(module);
    return path;
}

int main(int argc, char **argv) {
    if (argc < 3) return 2;
    for (int other = 3; other < argc; other++) register_file(argv[other]);
    bool ran = strcmp(argv[1], "driver") ? launch(register_file(argv[2])) : run_by_driver(argv[2]);
    puts("");
    return !ran;
}
