// A CPU that has every feature.
#ifndef KERF_TESTS_KERNELS_EMULATED_AVX512_CPUID_H
#define KERF_TESTS_KERNELS_EMULATED_AVX512_CPUID_H

#include_next <cpuid.h>

#define __get_cpuid_count(leaf, subleaf, a, b, c, d) (*(a) = *(b) = ~0U)

#endif
