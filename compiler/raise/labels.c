#include "compiler/raise/labels.h"

#include <math.h>

#include "graph/passes/analysis.h"

kerf_labelled kerf_label(const kerf_value *value) {
  kerf_labelled x = {value};
  for (int d = 0; d < value->type.shape.rank; d++)
    kerf_list_push(&x.labels, value->type.shape.dims[d] == 1 ? KERF_NO_LABEL : d);
  return x;
}

kerf_labelled kerf_labelled_operand(kerf_labelled x, int operand) {
  return (kerf_labelled){x.value->op->operands[operand], x.labels};
}

static bool look_through_reshape(const kerf_labelled *x, kerf_labelled *operand) {
  const kerf_shape *from = &operand->value->type.shape, *to = &x->value->type.shape;
  for (int d = 0, at = 0; d < from->rank; d++) {
    if (from->dims[d] == 1) continue;
    while (at < to->rank && to->dims[at] == 1) at++;
    if (at == to->rank || to->dims[at] != from->dims[d]) return false;
    operand->labels.at[d] = x->labels.at[at++];
  }
  return true;
}

bool kerf_look_through(kerf_labelled *x) {
  const kerf_op *op = x->value->op;
  if (!op || op->operand_count != 1 || kerf_shape_count(&x->value->type.shape) == 0) return false;
  kerf_labelled operand = kerf_label(op->operands[0]);
  if (op->code == KERF_OP_TRANSPOSE) {
    for (int d = 0; d < x->labels.count; d++)
      operand.labels.at[op->attrs->dims.at[d]] = x->labels.at[d];
  } else if (op->code == KERF_OP_BROADCAST) {
    for (int d = 0; d < operand.labels.count; d++)
      if (operand.labels.at[d] != KERF_NO_LABEL)
        operand.labels.at[d] = x->labels.at[op->attrs->dims.at[d]];
  } else if (op->code != KERF_OP_RESHAPE || !look_through_reshape(x, &operand)) {
    return false;
  }
  *x = operand;
  return true;
}

static bool fits_f32(const kerf_value *value) {
  return kerf_dtype_is_float(value->type.dtype) && value->type.dtype != KERF_F64;
}

bool kerf_converts_floats(const kerf_value *value) {
  const kerf_op *op = kerf_made_by(value, KERF_OP_CONVERT);
  return op && fits_f32(value) && fits_f32(op->operands[0]);
}

kerf_labelled kerf_peel(kerf_labelled x, bool converts) {
  for (;;) {
    if (converts && kerf_converts_floats(x.value))
      x = kerf_labelled_operand(x, 0);
    else if (!kerf_look_through(&x))
      return x;
  }
}

bool kerf_labelled_same(kerf_labelled a, kerf_labelled b) {
  a = kerf_peel(a, true);
  b = kerf_peel(b, true);
  return a.value == b.value && kerf_list_equal(&a.labels, &b.labels);
}

double kerf_uniform_value(kerf_labelled x) {
  x = kerf_peel(x, false);
  const void *element = kerf_splat_data(x.value);
  return element ? kerf_load_double(x.value->type.dtype, element, 0) : NAN;
}

bool kerf_look_into_reduction(kerf_labelled *x, kerf_opcode combiner, int64_t label, int64_t size) {
  kerf_labelled total = kerf_peel(*x, true);
  const kerf_op *op = kerf_made_by(total.value, KERF_OP_COMBINE);
  if (!op || op->attrs->combine.combiner != combiner || op->attrs->combine.dims.count != 1 ||
      kerf_list_find(&total.labels, label) >= 0)
    return false;
  int64_t dim = op->attrs->combine.dims.at[0];
  if (op->operands[0]->type.shape.dims[dim] != size) return false;
  *x = (kerf_labelled){op->operands[0]};
  for (int d = 0; d <= total.labels.count; d++)
    kerf_list_push(&x->labels, d == dim ? label : total.labels.at[d < dim ? d : d - 1]);
  return true;
}

kerf_value *kerf_arrange(kerf_builder *b, kerf_value *value, const kerf_list *labels,
                         const kerf_list *wanted) {
  kerf_list order = {0};
  kerf_shape shape = {wanted->count};
  for (int d = 0; d < labels->count; d++)
    if (labels->at[d] == KERF_NO_LABEL) kerf_list_push(&order, d);
  for (int d = 0; d < wanted->count; d++) {
    int from = wanted->at[d] == KERF_NO_LABEL ? -1 : kerf_list_find(labels, wanted->at[d]);
    shape.dims[d] = from < 0 ? 1 : value->type.shape.dims[from];
    if (from >= 0) kerf_list_push(&order, from);
  }
  return kerf_build_reshape(b, kerf_build_transpose(b, value, order), shape);
}
