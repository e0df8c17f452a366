// What the files of op rows share: their tables, and the usual parts of shape and sharding rules.
#ifndef KERF_GRAPH_OPS_COMMON_FAMILY_H
#define KERF_GRAPH_OPS_COMMON_FAMILY_H

#include "graph/ops.h"

// Each holds a run of consecutive opcodes, in order.
extern const kerf_op_def kerf_source_ops[], kerf_unary_ops[], kerf_binary_ops[], kerf_mixed_ops[],
    kerf_layout_ops[], kerf_slicing_ops[], kerf_indexing_ops[], kerf_dot_ops[],
    kerf_convolution_ops[], kerf_reduce_ops[], kerf_pooling_ops[], kerf_sort_ops[], kerf_rng_ops[],
    kerf_layer_ops[], kerf_attention_ops[], kerf_dense_ops[], kerf_control_ops[], kerf_check_ops[],
    kerf_manual_ops[], kerf_collective_ops[];

#define KERF_ATTRS(...) ((const kerf_attr_def[]){__VA_ARGS__, {0}})
#define KERF_ATTR(name, kind, field) \
  { name, KERF_ATTR_##kind, offsetof(kerf_attrs, field) }
#define KERF_TYPE_ATTR KERF_ATTR("type", TYPE, type)

static inline const kerf_type *kerf_operand_type(const kerf_op *op, int operand) {
  return &op->operands[operand]->type;
}
static inline const kerf_shape *kerf_operand_shape(const kerf_op *op, int operand) {
  return &op->operands[operand]->type.shape;
}
static inline bool kerf_list_has(const kerf_list *list, int64_t value) {
  return kerf_list_find(list, value) >= 0;
}
// The dimensions below `rank` that neither list has, ascending. `second` may be NULL.
kerf_list kerf_other_dims(int rank, const kerf_list *first, const kerf_list *second);
// The sizes of `dims`, in that order.
kerf_shape kerf_select_dims(const kerf_shape *shape, const kerf_list *dims);

// KERF_INVALID at the op's place, with its name in front.
KERF_MUST_USE __attribute__((returns_nonnull)) kerf_status kerf_op_error(const kerf_op *op,
                                                                         const char *format, ...)
    KERF_PRINTF(2);
#define KERF_DEMAND(op, condition, ...)                      \
  do {                                                       \
    if (!(condition)) return kerf_op_error(op, __VA_ARGS__); \
  } while (0)

// Parts of shape rules. `what` names the thing in the error.
kerf_status kerf_demand_type(const kerf_op *op, const char *what, const kerf_type *got,
                             const kerf_type *want);
kerf_status kerf_demand_scalar(const kerf_op *op, const char *what, const kerf_type *got,
                               kerf_dtype dtype);
// `count` operands from `first` on have one shape.
kerf_status kerf_demand_same_shapes(const kerf_op *op, int first, int count);
kerf_status kerf_demand_dim(const kerf_op *op, const char *what, int64_t dim, int rank);
// Each is below `rank`, and none repeats.
kerf_status kerf_demand_dims(const kerf_op *op, const char *what, const kerf_list *dims, int rank);
// As kerf_demand_dims for both, and no dimension is in both.
kerf_status kerf_demand_disjoint_dims(const kerf_op *op, const char *what, const kerf_list *first,
                                      const kerf_list *second, int rank);
kerf_status kerf_demand_ascending(const kerf_op *op, const char *what, const kerf_list *dims);
// The list has `count` entries, of `least` or more.
kerf_status kerf_demand_list(const kerf_op *op, const char *what, const kerf_list *list, int count,
                             int64_t least);
kerf_status kerf_demand_combiner(const kerf_op *op, kerf_opcode combiner, kerf_dtype dtype);
// The extent of `size` elements that lie `step` apart; an error if that is past the limits.
kerf_status kerf_dilated_size(const kerf_op *op, int64_t size, int64_t step, int64_t *out);

// These end a shape rule.
kerf_type *kerf_infer_results(kerf_inferred *out, int count);
kerf_status kerf_infer_one(kerf_inferred *out, const kerf_type *type);
// The `type` attribute, which must be `type`.
kerf_status kerf_infer_declared(const kerf_op *op, kerf_inferred *out, const kerf_type *type);

// Gives dimension `dim` of the first `operand_count` operands, and of every result, one parallel
// factor.
void kerf_rule_share_dim(kerf_rule *rule, const kerf_op *op, int operand_count, int dim);
// The rule of an op whose operands and results all have one shape, and that mixes no elements.
void kerf_pointwise_factors(const kerf_op *op, kerf_rule *rule);
// The reference of a layer op, which evaluates its decomposition.
kerf_status kerf_decomposed_reference(kerf_eval *eval, const kerf_op *op,
                                      const kerf_tensor *operands, const kerf_tensor *results);

// The reference of an op that leaves its operand's bytes as they are.
kerf_status kerf_copy_reference(kerf_eval *eval, const kerf_op *op, const kerf_tensor *operands,
                                const kerf_tensor *results);

#endif
