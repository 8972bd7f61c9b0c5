// run-library LIBRARY: loads a sample library and runs its kernels.
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv) {
    if (argc != 2) return 2;
    void *library = dlopen(argv[1], RTLD_NOW);
    void *run = library ? dlsym(library, "run_sample") : nullptr;
    if (!run) return fprintf(stderr, "%s\n", dlerror()), 2;
    return ((int (*)())run)();
}
