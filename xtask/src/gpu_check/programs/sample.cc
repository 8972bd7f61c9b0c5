// The entry point of a sample, whether it is linked as a library or as an executable.
#include <stdio.h>

bool run_module0(), run_module1();

extern "C" int run_sample() {
    bool first = run_module0(), second = run_module1();
    puts("");
    return !(first && second);
}

int main() { return run_sample(); }
