# The planner's tests need the compiler too, which is above the partitioner.
kerf_unit_tests(kerf_runtime kerf_test_partitioner)
