// Measuring what the planner's cost model needs: the rates of kernels and of links.
#ifndef KERF_RUNTIME_PLANNING_RATES_H
#define KERF_RUNTIME_PLANNING_RATES_H

#include "comm/collective.h"
#include "partitioner/planner/cluster.h"
#include "runtime/session/session.h"

// Collective, and takes about a second. All ranks run each kernel at the same time.
KERF_MUST_USE kerf_status kerf_measure_kernels(kerf_session *session, kerf_rank_rates *out);

// Collective. Rank 0 times `runs` exchanges with the first rank that is `reach` away, and sets
// `*out` unless there is none.
KERF_MUST_USE kerf_status kerf_measure_link(kerf_session *session, kerf_link_reach reach, int runs,
                                            kerf_link_rates *out);

kerf_reducer kerf_float_summer(const kerf_cpu *cpu);
// Sorts the values, and returns the one that has `part` of them, which is below 1, before it.
double kerf_quantile(double *values, int count, double part);

#endif
