// A CPU that has every feature.
#ifndef KERF_TESTS_KERNELS_EMULATED_AVX512_CPUID_H
#define KERF_TESTS_KERNELS_EMULATED_AVX512_CPUID_H

#include_next <cpuid.h>

#define __get_cpuid_count(leaf, subleaf, a, b, c, d) (*(a) = *(b) = *(d) = ~0U)

// Linux grants the tile registers.
#include <unistd.h>
#define syscall(...) 0

#endif
