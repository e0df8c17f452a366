// Describes the op attention as a kernel's spec.
#include "compiler/select/selector.h"

// The operand's matrices have a row for each position along `dim`. A dimension of size 1 repeats.
static kerf_matrices matrices_of(const kerf_selector *s, const kerf_value *value, int dim) {
  const kerf_shape *shape = &value->type.shape;
  int64_t strides[KERF_MAX_RANK] = {0};
  for (int d = 0; d < shape->rank; d++)
    strides[d] = shape->dims[d] == 1 ? 0 : kerf_view_of(s, value)->strides[d];
  kerf_matrices matrices = {.row_stride = strides[dim], .column_stride = strides[shape->rank - 1]};
  for (int d = 0, at = 0; d < shape->rank - 1; d++)
    if (d != dim) matrices.batch_strides[at++] = strides[d];
  return matrices;
}

kerf_step *kerf_new_attention_step(kerf_selector *s, const kerf_op *op) {
  const kerf_shape *queries = &op->operands[KERF_QUERIES]->type.shape;
  const kerf_shape *values = &op->operands[KERF_VALUES]->type.shape;
  int dim = (int)op->attrs->attention.dim, last = queries->rank - 1;
  kerf_attention *a = KERF_NEW(s->scratch, kerf_attention, 1);
  *a = (kerf_attention){.attrs = op->attrs->attention,
                        .dtype = op->results[0]->type.dtype,
                        .m = queries->dims[dim],
                        .n = values->dims[dim],
                        .depth = queries->dims[last],
                        .width = values->dims[last],
                        .out = matrices_of(s, op->results[0], dim)};
  for (int d = 0; d < last; d++)
    if (d != dim) a->batch.dims[a->batch.rank++] = queries->dims[d];
  if (a->attrs.has_distances) {
    a->distance_count = op->operands[op->operand_count - 1]->type.shape.dims[last];
    a->table_width = op->operands[KERF_FIRST_BIAS]->type.shape.dims[last];
  }
  kerf_step *step = kerf_new_step(s, KERF_STEP_ATTENTION, op);
  for (int i = 0; i < op->operand_count; i++) {
    a->operands[i] = matrices_of(s, op->operands[i], dim);
    kerf_add_ref(s, step, kerf_place(s, op->operands[i]));
  }
  kerf_add_ref(s, step, kerf_allocate(s, op->results[0]));
  step->attention = a;
  return step;
}
