// Steps for the ops that only move elements, when a view cannot stand for them.
#include "compiler/select/fusion.h"

static kerf_ref advance(kerf_ref ref, int64_t elements, const kerf_value *of) {
  ref.offset += elements * (int64_t)kerf_dtype_size(of->type.dtype);
  return ref;
}

static bool select_reshape(kerf_selector *s, const kerf_op *op) {
  if (!kerf_values_take_layout(s, op))
    kerf_copy_value(s, op->operands[0], kerf_allocate(s, op->results[0]), NULL);
  return true;
}

// A bool counts as one bit, so only the other types keep their bytes.
static bool select_bitcast(kerf_selector *s, const kerf_op *op) {
  if (op->operands[0]->type.dtype == KERF_BOOL || op->results[0]->type.dtype == KERF_BOOL)
    return false;
  kerf_copy_value(s, op->operands[0], kerf_allocate(s, op->results[0]), NULL);
  return true;
}

static bool select_concatenate(kerf_selector *s, const kerf_op *op) {
  const kerf_value *result = op->results[0];
  const int64_t *strides = kerf_view_of(s, result)->strides;
  kerf_ref to = kerf_allocate(s, result);
  for (int i = 0; i < op->operand_count; i++) {
    kerf_copy_value(s, op->operands[i], to, strides);
    int64_t length = op->operands[i]->type.shape.dims[op->attrs->dim];
    to = advance(to, length * strides[op->attrs->dim], result);
  }
  return true;
}

static void fill_box(kerf_selector *s, const kerf_op *pad, kerf_ref to, const kerf_shape *box) {
  if (kerf_shape_count(box) == 0) return;
  kerf_copy *fill = &kerf_copy_value(s, pad->operands[1], to, NULL)->copy;
  *fill = (kerf_copy){*box, fill->element_size};
  kerf_shape_strides(&pad->results[0]->type.shape, fill->to_strides);
}

// A thin border around a large tensor is filled side by side, and anything else all at once.
static void fill_padding(kerf_selector *s, const kerf_op *op, kerf_ref to) {
  enum { FEWEST_ELEMENTS = 1 << 14 };
  const kerf_value *result = op->results[0];
  int64_t inside = kerf_elements(op->operands[0]);
  bool is_thin = inside >= FEWEST_ELEMENTS && 4 * inside >= 3 * kerf_elements(result);
  for (int d = 0; d < result->type.shape.rank; d++) is_thin &= op->attrs->pad.interior.at[d] == 0;
  if (!is_thin) fill_box(s, op, to, &result->type.shape);
  for (int d = 0; is_thin && d < result->type.shape.rank; d++) {
    kerf_shape side = result->type.shape;
    side.dims[d] = op->attrs->pad.low.at[d];
    fill_box(s, op, to, &side);
    side.dims[d] = op->attrs->pad.high.at[d];
    int64_t start = result->type.shape.dims[d] - side.dims[d];
    fill_box(s, op, advance(to, start * kerf_view_of(s, result)->strides[d], result), &side);
  }
}

static bool select_pad(kerf_selector *s, const kerf_op *op) {
  const kerf_value *input = op->operands[0], *result = op->results[0];
  int64_t strides[KERF_MAX_RANK] = {0}, start = 0;
  for (int d = 0; d < result->type.shape.rank; d++) {
    if (op->attrs->pad.low.at[d] < 0 || op->attrs->pad.high.at[d] < 0) return false;
    int64_t stride = kerf_view_of(s, result)->strides[d];
    start += op->attrs->pad.low.at[d] * stride;
    if (input->type.shape.dims[d] > 1) strides[d] = (op->attrs->pad.interior.at[d] + 1) * stride;
  }
  kerf_ref to = kerf_allocate(s, result);
  fill_padding(s, op, to);
  kerf_copy_value(s, input, advance(to, start, result), strides);
  return true;
}

void kerf_add_dynamic_offset(kerf_selector *s, kerf_step *step, const kerf_op *op,
                             const kerf_shape *part, int moved, const int64_t *strides) {
  kerf_dynamic_offset *dynamic = KERF_NEW(s->arena, kerf_dynamic_offset, 1);
  dynamic->moved = moved;
  for (int d = 0; d < part->rank; d++) {
    const kerf_value *start = op->operands[op->operand_count - part->rank + d];
    int64_t largest = op->operands[0]->type.shape.dims[d] - part->dims[d];
    if (largest == 0) continue;
    dynamic->starts[dynamic->count].dtype = start->type.dtype;
    dynamic->starts[dynamic->count].largest = largest;
    dynamic->starts[dynamic->count++].byte_stride = strides[d];
    kerf_add_ref(s, step, kerf_place(s, start));
  }
  step->dynamic = dynamic;
}

static void move_copy(kerf_selector *s, kerf_step *step, const kerf_op *op, int moved) {
  const kerf_copy *copy = &step->copy;
  int64_t strides[KERF_MAX_RANK] = {0};
  for (int d = 0; d < copy->shape.rank; d++)
    strides[d] = (moved ? copy->to_strides : copy->from_strides)[d] * (int64_t)copy->element_size;
  kerf_add_dynamic_offset(s, step, op, &copy->shape, moved, strides);
  step->op = op;
}

// The copy's step must come after those of its start indices.
static void finish_operands(kerf_selector *s, const kerf_op *op) {
  for (int i = 0; i < op->operand_count; i++) kerf_finish(s, op->operands[i]);
}

static bool select_dynamic_slice(kerf_selector *s, const kerf_op *op) {
  finish_operands(s, op);
  kerf_step *step = kerf_copy_value(s, op->operands[0], kerf_allocate(s, op->results[0]), NULL);
  step->copy.shape = op->results[0]->type.shape;
  kerf_shape_strides(&step->copy.shape, step->copy.to_strides);
  move_copy(s, step, op, 0);
  return true;
}

// In place where it can be, so that a scan that stacks its outputs takes linear time.
static bool select_dynamic_update(kerf_selector *s, const kerf_op *op) {
  const kerf_value *update = op->operands[1], *result = op->results[0];
  finish_operands(s, op);
  kerf_step *step = kerf_copy_value(s, update, kerf_start_as(s, result, op->operands[0]),
                                    kerf_view_of(s, result)->strides);
  move_copy(s, step, op, 1);
  return true;
}

bool kerf_select_movement(kerf_selector *s, const kerf_op *op) {
  switch (op->code) {
    case KERF_OP_RESHAPE: return select_reshape(s, op);
    case KERF_OP_CONCATENATE: return select_concatenate(s, op);
    case KERF_OP_PAD: return select_pad(s, op);
    case KERF_OP_DYNAMIC_SLICE: return select_dynamic_slice(s, op);
    case KERF_OP_DYNAMIC_UPDATE_SLICE: return select_dynamic_update(s, op);
    case KERF_OP_BITCAST: return select_bitcast(s, op);
    default: return false;
  }
}
