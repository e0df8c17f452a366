// How directly each result of a function is made from each argument, element by element.
//
// The next value of a weight is that weight plus a step, so it is nearer to the weight than any
// gradient or metric is. Matching results to state takes this as a second witness beside the order.
#ifndef KERF_RUNTIME_BINDINGS_LINEAGE_H
#define KERF_RUNTIME_BINDINGS_LINEAGE_H

#include "graph/model.h"

// A distance counts ops. These two lie beyond all that do.
enum { KERF_UNCHANGED = 254, KERF_UNRELATED = 255 };

typedef struct kerf_descendant {
  int result, distance;
} kerf_descendant;
typedef KERF_ARRAY(kerf_descendant) kerf_descendants;

typedef struct kerf_lineage {
  kerf_descendants *descendants;  // By argument: the results that are related to it, ascending.
  int *values;                    // By result. Two results that are one value have the same number.
} kerf_lineage;

// If no graph can be built without the inputs' types, all are unrelated. Call it under a guard.
KERF_MUST_USE kerf_status kerf_trace_lineage(kerf_arena *arena, const kerf_model *model,
                                             const kerf_function *function, kerf_lineage *out);

int kerf_lineage_distance(const kerf_lineage *lineage, int argument, int result);

#endif
