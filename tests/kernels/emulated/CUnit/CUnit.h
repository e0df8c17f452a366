// As much of CUnit as the kernels' tests use, for targets that it is not installed for.
#ifndef KERF_TESTS_KERNELS_EMULATED_CUNIT_CUNIT_H
#define KERF_TESTS_KERNELS_EMULATED_CUNIT_CUNIT_H

#include <stdio.h>
#include <stdlib.h>

// The first failure ends the program.
#define CU_assertImplementation(held, line, text, file, function, fatal) \
  ((held) ? (void)0 : (printf("%s:%d: failed: %s\n", file, line, text), exit(1)))
#define CU_ASSERT(condition) CU_assertImplementation(condition, __LINE__, #condition, __FILE__, , )

#endif
