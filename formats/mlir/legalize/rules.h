// The rules that turn the dialects' ops into kerf's. An op is one row, beside its function.
#ifndef KERF_FORMATS_MLIR_LEGALIZE_RULES_H
#define KERF_FORMATS_MLIR_LEGALIZE_RULES_H

#include "formats/mlir/syntax.h"
#include "graph/model.h"

typedef struct mlir_site mlir_site;

typedef enum mlir_trait {
  MLIR_MORE_OPERANDS = 1 << 0,  // `operands` is only the least.
  MLIR_MORE_REGIONS = 1 << 1,
  MLIR_STORES = 1 << 2,   // It changes a variable.
  MLIR_RETURNS = 1 << 3,  // It ends a region, whose results are its operands.
  // Of TensorFlow's ops; tf/trace.c follows resources by these.
  MLIR_HANDLES = 1 << 4,    // It may take handles.
  MLIR_PASSES_ON = 1 << 5,  // Its results are its operands.
  MLIR_JOINS = 1 << 6,      // Its operands are the tiles of its result.
  MLIR_ACCESSES = 1 << 7,  // It reads its first result from a resource, or stores its last operand.
  MLIR_COLLECTIVE = 1 << 8,    // It means something only in manual code.
  MLIR_TAKES_STORED = 1 << 9,  // Quantized values reach it as their integers. See quant/quant.h.
  MLIR_MOVES = 1 << 10,        // It only moves or chooses elements.
  MLIR_KEEPS_AXES = 1 << 11,   // Each axis's indices stay in order, and so do scales along one.
  MLIR_DRAWS = 1 << 12         // It needs the variable MLIR_DRAW_COUNT.
} mlir_trait;

typedef struct mlir_rule {
  // Without a dialect, it serves `stablehlo`, `mhlo` and `chlo`; with `@`, it is a custom call.
  const char *name;
  void (*lower)(mlir_site *s);  // NULL for an op that has its own place, as a function does.
  int operands;                 // With tuples flattened.
  const char *becomes;          // For docs/ops.md.
  unsigned traits;
  int regions;

  const char *callee;        // The attribute that names a function which the op calls, or NULL.
  const char *other_callee;  // That of a second function, or NULL.
  int variant;               // Tells apart the ops that share a `lower`.
} mlir_rule;

// Another name for an op.
typedef struct mlir_synonym {
  const char *spelling, *name;
} mlir_synonym;

// Each table ends with a NULL name.
extern const mlir_rule kerf_mlir_elementwise_rules[], kerf_mlir_layout_rules[],
    kerf_mlir_indexing_rules[], kerf_mlir_dot_rules[], kerf_mlir_convolution_rules[],
    kerf_mlir_reduction_rules[], kerf_mlir_batch_norm_rules[], kerf_mlir_random_rules[],
    kerf_mlir_control_rules[], kerf_mlir_value_rules[], kerf_mlir_shape_rules[],
    kerf_mlir_check_rules[], kerf_mlir_sharding_rules[], kerf_mlir_manual_rules[],
    kerf_mlir_collective_rules[], kerf_mlir_arith_rules[], kerf_mlir_complex_rules[];
extern const mlir_rule kerf_tf_elementwise_rules[], kerf_tf_shape_rules[], kerf_tf_layout_rules[],
    kerf_tf_slicing_rules[], kerf_tf_indexing_rules[], kerf_tf_reduction_rules[],
    kerf_tf_dot_rules[], kerf_tf_convolution_rules[], kerf_tf_pooling_rules[],
    kerf_tf_channel_rules[], kerf_tf_control_rules[], kerf_tf_resource_rules[],
    kerf_tf_launch_rules[], kerf_tf_replica_rules[], kerf_tf_tile_rules[], kerf_tf_tpu_rules[],
    kerf_tf_xla_rules[];
extern const mlir_rule kerf_quant_rules[], kerf_tflite_rules[];
extern const mlir_rule *const kerf_mlir_rule_tables[];  // Ends with NULL.
extern const mlir_synonym kerf_mlir_synonyms[], kerf_tf_synonyms[];

// These serve the ops of kerf's own table, whose code is in the op's kind: the elementwise ones
// under the HLO dialects' names and as `chlo.broadcast_*`, and all of them as `kerf.*`.
extern const mlir_rule kerf_mlir_elementwise_rule, kerf_mlir_broadcasting_rule,
    kerf_mlir_native_rule;

// Both keep the strings that they are given.
const mlir_op_kind *kerf_mlir_op_kind(kerf_arena *arena, const char *spelling);
const mlir_op_kind *kerf_mlir_custom_call_kind(kerf_arena *arena, const mlir_op_kind *custom_call,
                                               const char *target);
// Whether the ids that a collective lists are those of partitions or devices, and not of replicas.
bool kerf_mlir_names_partitions(const mlir_op *op);
static inline bool kerf_mlir_returns(const mlir_op *op) {
  return op->kind->rule && op->kind->rule->traits & MLIR_RETURNS;
}
// Whether it is a check, even one that kerf lacks.
bool kerf_mlir_is_check(const mlir_op_kind *kind);

// The `build` of a model that was read from MLIR.
KERF_MUST_USE kerf_status kerf_mlir_build(const kerf_model *model, kerf_builder *builder,
                                          const kerf_call *call);

#endif
