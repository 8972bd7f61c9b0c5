/* A stand-in for the CUDA and HIP runtimes.
 *
 * It loads the library argv[1], if there is one, follows each wrapper that gets registered, and
 * saves what it leads to, up to the end of its segment, as the files 0, 1, ... of the current folder.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <unistd.h>

struct wrapper {
    unsigned magic, version;
    const char *module;
    const char **inputs;
};

static int save_from_segment(struct dl_phdr_info *info, size_t size, void *module) {
    static int count;
    for (int i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        size_t offset = (size_t)module - (info->dlpi_addr + segment->p_vaddr);
        if (segment->p_type == PT_LOAD && offset < segment->p_filesz) {
            char name[16];
            snprintf(name, sizeof name, "%d", count++);
            FILE *file = fopen(name, "wb");
            return file && fwrite(module, segment->p_filesz - offset, 1, file) && !fclose(file);
        }
    }
    return 0;
}

void save(const void *module) {
    if (!dl_iterate_phdr(save_from_segment, (void *)module)) {
        fprintf(stderr, "nothing is loaded at %p\n", module);
        _exit(1);
    }
}

void *__cudaRegisterFatBinary(const struct wrapper *wrapper) {
    static void *handle;
    save(wrapper->module);
    /* The result of a device link also lists the fatbins that went into it. */
    for (int i = 0; wrapper->version == 2 && wrapper->inputs[i]; i++) save(wrapper->inputs[i]);
    return &handle;
}

void *__hipRegisterFatBinary(const struct wrapper *wrapper) { return __cudaRegisterFatBinary(wrapper); }

#define IGNORED(name) int name() { return 0; }
IGNORED(__cudaRegisterFatBinaryEnd) IGNORED(__cudaUnregisterFatBinary) IGNORED(__hipUnregisterFatBinary)
IGNORED(__cudaRegisterFunction) IGNORED(__cudaRegisterVar) IGNORED(__hipRegisterFunction)
IGNORED(__hipRegisterVar) IGNORED(__asan_init) IGNORED(__asan_version_mismatch_check_v8)
IGNORED(__asan_register_elf_globals) IGNORED(__asan_unregister_elf_globals) IGNORED(atexit)
IGNORED(__asan_before_dynamic_init) IGNORED(__asan_after_dynamic_init)
int __asan_option_detect_stack_use_after_return;

int main(int argc, char **argv) {
    if (argc > 1 && !dlopen(argv[1], RTLD_LAZY)) {
        fprintf(stderr, "%s\n", dlerror());
        return 1;
    }
    return 0;
}
