// Regions over scalars: checking them, and calling one for each element of an op.
#ifndef KERF_GRAPH_OPS_COMMON_REGION_H
#define KERF_GRAPH_OPS_COMMON_REGION_H

#include "graph/ops/common/family.h"

// The region takes and returns that many scalars, and uses no value from outside itself.
kerf_status kerf_demand_scalar_region(const kerf_op *op, int region, int arg_count,
                                      int result_count);
// The region takes two scalars for each of the first `count` operands, and returns a bool.
kerf_status kerf_demand_comparator(const kerf_op *op, int region, int count);
// The region folds an element of each of the first `count` operands into as many accumulators,
// which may be of a wider type. Gives the op a result of `shape` for each accumulator.
kerf_status kerf_infer_accumulators(const kerf_op *op, int region, int count,
                                    const kerf_shape *shape, kerf_inferred *out);
// The operands are N inputs of one shape, then a scalar initial value for each.
kerf_status kerf_demand_reduce_operands(const kerf_op *op);

// A region that is ready to be called. It lives in the evaluator's arena.
typedef struct kerf_callable {
  kerf_scalar *args;     // Fill these before each call.
  kerf_scalar *results;  // Filled by each call.
  const kerf_block *block;
  struct kerf_call_plan *plan;
} kerf_callable;

kerf_callable kerf_callable_of(kerf_eval *eval, const kerf_block *region);
KERF_MUST_USE kerf_status kerf_callable_run(const kerf_callable *callable);

// The running values of a reduction, one for each result of its op. The op's region folds elements
// in; or, where that is a plain combiner or the op has none, the combiner does, with no rounding.
typedef struct kerf_accumulator {
  const kerf_op *op;
  const kerf_tensor *inputs, *results;
  const kerf_op_def *combiner;
  kerf_callable region;
  kerf_scalar *initial, *values;
} kerf_accumulator;

// For reduce and reduce_window.
kerf_accumulator kerf_region_accumulator(kerf_eval *eval, const kerf_op *op,
                                         const kerf_tensor *operands, const kerf_tensor *results);
// For combine and pool.
kerf_accumulator kerf_combiner_accumulator(kerf_eval *eval, const kerf_op *op, kerf_opcode combiner,
                                           const kerf_tensor *operands, const kerf_tensor *results);
// Reduces the inputs' elements at `base` + each of `offsets` into the results' element `target`.
// A negative offset is padding, which stands for the initial value.
KERF_MUST_USE kerf_status kerf_accumulate(const kerf_accumulator *accumulator, int64_t base,
                                          const int64_t *offsets, int64_t count, int64_t target);

#endif
