// The reference evaluator, kerf's oracle: plain loops, wide accumulators, no fusion.
// It allocates from `arena`, so it runs under the caller's guard.
#ifndef KERF_GRAPH_EVALUATE_H
#define KERF_GRAPH_EVALUATE_H

#include "graph/graph.h"

// A check that does not hold is recorded, and the run goes on.
typedef struct kerf_checks {
  // An inexact check also passes within this times the largest finite expected magnitude.
  double tolerance;
  int run, failed;
  kerf_status first_failure;  // KERF_CHECK_FAILED. The owner frees it.
} kerf_checks;

typedef struct kerf_eval {
  kerf_arena *arena;    // For temporaries; it is rewound before each call here returns.
  kerf_checks *checks;  // NULL ignores checks.
  // Runs a collective op. Without it a collective is an error.
  kerf_status (*collective)(void *context, const kerf_op *op, const kerf_tensor *operand,
                            const kerf_tensor *result);
  void *context;
} kerf_eval;

// The caller provides the results' memory. Memory in use follows what is live, not the graph's
// size.
KERF_MUST_USE kerf_status kerf_evaluate(kerf_eval *eval, const kerf_graph *graph,
                                        const kerf_tensor *args, const kerf_tensor *results);
// One op that is not control flow. Results overlap no operand. Empty tensors may have NULL data.
// It takes memory from the arena alone.
KERF_MUST_USE kerf_status kerf_evaluate_op(kerf_eval *eval, const kerf_op *op,
                                           const kerf_tensor *operands, const kerf_tensor *results);

// What kerf_fold may read. Each includes those before it.
typedef enum kerf_fold_reach {
  KERF_FOLD_CONSTANTS,
  KERF_FOLD_BARRIERS,
  KERF_FOLD_WEIGHTS,
  KERF_FOLD_ARGUMENTS  // Those that the graph's body knows. The graph then holds for their values
                       // only.
} kerf_fold_reach;

// Works out a value, such as a computed shape, into `arena`. Sets `out->data` to NULL if it depends
// on anything beyond `reach`, or on a tensor of over `max_elements`.
KERF_MUST_USE kerf_status kerf_fold(kerf_arena *arena, const kerf_value *value,
                                    int64_t max_elements, kerf_fold_reach reach, kerf_tensor *out);

#endif
