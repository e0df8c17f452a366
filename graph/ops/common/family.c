#include "graph/ops/common/family.h"

#include <stdarg.h>
#include <stdio.h>

#include "graph/ops/common/walk.h"

kerf_list kerf_other_dims(int rank, const kerf_list *first, const kerf_list *second) {
  kerf_list others = {0};
  for (int d = 0; d < rank; d++)
    if (!kerf_list_has(first, d) && !(second && kerf_list_has(second, d)))
      kerf_list_push(&others, d);
  return others;
}

kerf_shape kerf_select_dims(const kerf_shape *shape, const kerf_list *dims) {
  kerf_shape selected = {.rank = dims->count};
  for (int i = 0; i < dims->count; i++) selected.dims[i] = shape->dims[dims->at[i]];
  return selected;
}

kerf_status kerf_op_error(const kerf_op *op, const char *format, ...) {
  char cause[4 * KERF_TYPE_TEXT_SIZE];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(cause, sizeof cause, format, arguments);
  va_end(arguments);
  return KERF_ERROR_AT(op->loc, KERF_INVALID, "%s: %s", kerf_op_def_of(op->code)->name, cause);
}

kerf_status kerf_demand_type(const kerf_op *op, const char *what, const kerf_type *got,
                             const kerf_type *want) {
  KERF_DEMAND(op, kerf_type_equal(got, want), "%s is %s, but must be %s", what, KERF_TYPE_TEXT(got),
              KERF_TYPE_TEXT(want));
  return NULL;
}

kerf_status kerf_demand_scalar(const kerf_op *op, const char *what, const kerf_type *got,
                               kerf_dtype dtype) {
  return kerf_demand_type(op, what, got, &(kerf_type){.dtype = dtype});
}

kerf_status kerf_demand_same_shapes(const kerf_op *op, int first, int count) {
  for (int i = first + 1; i < first + count; i++)
    KERF_DEMAND(op, kerf_shape_equal(kerf_operand_shape(op, first), kerf_operand_shape(op, i)),
                "operands %d and %d differ in shape: %s and %s", first, i,
                KERF_TYPE_TEXT(kerf_operand_type(op, first)),
                KERF_TYPE_TEXT(kerf_operand_type(op, i)));
  return NULL;
}

kerf_status kerf_demand_dim(const kerf_op *op, const char *what, int64_t dim, int rank) {
  KERF_DEMAND(op, dim >= 0 && dim < rank, "%s: %" PRId64 " is out of range for rank %d", what, dim,
              rank);
  return NULL;
}

kerf_status kerf_demand_dims(const kerf_op *op, const char *what, const kerf_list *dims, int rank) {
  for (int i = 0; i < dims->count; i++) {
    KERF_TRY(kerf_demand_dim(op, what, dims->at[i], rank));
    KERF_DEMAND(op, kerf_list_find(dims, dims->at[i]) == i, "%s: %" PRId64 " appears twice", what,
                dims->at[i]);
  }
  return NULL;
}

kerf_status kerf_demand_disjoint_dims(const kerf_op *op, const char *what, const kerf_list *first,
                                      const kerf_list *second, int rank) {
  KERF_TRY(kerf_demand_dims(op, what, first, rank));
  KERF_TRY(kerf_demand_dims(op, what, second, rank));
  for (int i = 0; i < first->count; i++)
    KERF_DEMAND(op, !kerf_list_has(second, first->at[i]), "%s: %" PRId64 " is in both", what,
                first->at[i]);
  return NULL;
}

kerf_status kerf_demand_ascending(const kerf_op *op, const char *what, const kerf_list *dims) {
  for (int i = 1; i < dims->count; i++)
    KERF_DEMAND(op, dims->at[i - 1] < dims->at[i], "%s must ascend", what);
  return NULL;
}

kerf_status kerf_demand_list(const kerf_op *op, const char *what, const kerf_list *list, int count,
                             int64_t least) {
  KERF_DEMAND(op, list->count == count, "%s: %d entries for %d dimensions", what, list->count,
              count);
  for (int i = 0; i < count; i++)
    KERF_DEMAND(op, list->at[i] >= least, "%s: %" PRId64 " is below %" PRId64, what, list->at[i],
                least);
  return NULL;
}

kerf_status kerf_dilated_size(const kerf_op *op, int64_t size, int64_t step, int64_t *out) {
  *out = 0;
  if (size > 1 && step > KERF_MAX_ELEMENTS / (size - 1))
    return KERF_ERROR_AT(op->loc, KERF_UNSUPPORTED,
                         "%s: %" PRId64 " elements that lie %" PRId64
                         " apart are past the limit of %" PRId64 " elements",
                         kerf_op_def_of(op->code)->name, size, step, KERF_MAX_ELEMENTS);
  if (size > 0) *out = (size - 1) * step + 1;
  return NULL;
}

kerf_type *kerf_infer_results(kerf_inferred *out, int count) {
  out->count = count;
  out->types = KERF_NEW(out->arena, kerf_type, count);
  return out->types;
}

kerf_status kerf_infer_one(kerf_inferred *out, const kerf_type *type) {
  *kerf_infer_results(out, 1) = *type;
  return NULL;
}

kerf_status kerf_infer_declared(const kerf_op *op, kerf_inferred *out, const kerf_type *type) {
  KERF_TRY(kerf_demand_type(op, "the result", &op->attrs->type, type));
  return kerf_infer_one(out, type);
}

void kerf_rule_share_dim(kerf_rule *rule, const kerf_op *op, int operand_count, int dim) {
  int64_t size = op->results[0]->type.shape.dims[dim];
  int factor = kerf_rule_add_factor(rule, size, KERF_FACTOR_PARALLEL);
  for (int i = 0; i < operand_count; i++) kerf_rule_bind_operand(rule, i, dim, factor);
  for (int i = 0; i < op->result_count; i++) kerf_rule_bind_result(rule, i, dim, factor);
}

void kerf_pointwise_factors(const kerf_op *op, kerf_rule *rule) {
  for (int d = 0; d < op->results[0]->type.shape.rank; d++)
    kerf_rule_share_dim(rule, op, op->operand_count, d);
}

kerf_status kerf_copy_reference(KERF_UNUSED kerf_eval *eval, KERF_UNUSED const kerf_op *op,
                                const kerf_tensor *operands, const kerf_tensor *results) {
  kerf_copy_tensor(&results[0], &operands[0]);
  return NULL;
}
