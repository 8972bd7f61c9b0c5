/* Three modules, each the file FATBIN, linked as nvcc would. Macros add other references to them. */
#define MODULE(name)                                                                             \
    __asm__(".pushsection .nv_fatbin,\"a\"\n.balign 8\n" #name ": .incbin \"" FATBIN "\"\n.popsection"); \
    extern const char name[] __attribute__((visibility("hidden")))
#define WRAPPER(name) \
    __attribute__((section(".nvFatBinSegment"))) static struct wrapper name##_wrapper = {0x466243b1, 1, name}

struct wrapper {
    unsigned magic, version;
    const char *module, **inputs;
};
void *__cudaRegisterFatBinary(const struct wrapper *);
void save(const void *);

MODULE(first);
MODULE(second);
MODULE(third);
WRAPPER(first);
WRAPPER(second);
WRAPPER(third);

#ifdef IN_DATA
const char *volatile pointer = IN_DATA;
#endif

__attribute__((constructor)) static void start(void) {
    __cudaRegisterFatBinary(&first_wrapper);
    __cudaRegisterFatBinary(&second_wrapper);
    __cudaRegisterFatBinary(&third_wrapper);
#ifdef IN_CODE
    save(IN_CODE);
#endif
#ifdef IN_DATA
    save(pointer);
#endif
}
