// Runs a function on each rank of a world of threads.
#ifndef KERF_TESTS_COMM_THREADS_H
#define KERF_TESTS_COMM_THREADS_H

#include "comm/collective.h"

enum { TEST_MAX_RANKS = 37 };

typedef kerf_status (*test_rank_main)(kerf_world *world, kerf_arena *arena);

// Each thread destroys its world, and leaves its result in `results`.
void test_on_worlds(kerf_world **worlds, int size, test_rank_main rank_main, kerf_status *results);

#endif
