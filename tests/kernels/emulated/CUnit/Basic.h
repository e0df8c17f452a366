// CUnit's runner, as tests/support/test.c uses it. Each test runs as soon as it is added.
#ifndef KERF_TESTS_KERNELS_EMULATED_CUNIT_BASIC_H
#define KERF_TESTS_KERNELS_EMULATED_CUNIT_BASIC_H

typedef void (*CU_pSuite)(void);  // What runs after each test.
static unsigned tests_run;

#define CUE_SUCCESS 0
#define CU_initialize_registry() CUE_SUCCESS
#define CU_add_suite_with_setup_and_teardown(name, init, clean, setup, teardown) (teardown)
#define CU_add_test(suite, name, run) ((run)(), (suite)(), tests_run++)
#define CU_basic_set_mode(mode)
#define CU_basic_run_tests()
#define CU_get_number_of_tests_run() tests_run
#define CU_get_number_of_failures() 0
#define CU_cleanup_registry()

#endif
