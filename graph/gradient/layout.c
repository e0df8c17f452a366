// The gradients of ops that only move elements.
#include "graph/gradient/tape.h"

// For an op that keeps the elements and their order.
void kerf_pass_gradient(const kerf_backward *k) {
  kerf_give(k, 0, kerf_build_reshape(k->b, k->g, k->x[0]->type.shape));
}

static kerf_value *sum_over(kerf_builder *b, kerf_value *x, kerf_list dims) {
  return dims.count ? kerf_build_combine(b, KERF_OP_ADD, x, dims) : x;
}

void kerf_broadcast_gradient(const kerf_backward *k) {
  const kerf_shape *from = &k->x[0]->type.shape, *to = &k->g->type.shape;
  kerf_list kept = {0}, order = {0};
  for (int d = 0; d < from->rank; d++)
    if (from->dims[d] == to->dims[k->op->attrs->dims.at[d]])
      kerf_list_push(&kept, k->op->attrs->dims.at[d]);
  for (int i = 0; i < kept.count; i++) {
    kerf_list_push(&order, 0);
    for (int other = 0; other < kept.count; other++) order.at[i] += kept.at[other] < kept.at[i];
  }
  kerf_value *sum = sum_over(k->b, k->g, kerf_list_others(to->rank, kept));
  kerf_give(k, 0, kerf_build_reshape(k->b, kerf_build_transpose(k->b, sum, order), *from));
}

void kerf_transpose_gradient(const kerf_backward *k) {
  kerf_list back = k->op->attrs->dims;
  for (int d = 0; d < back.count; d++) back.at[k->op->attrs->dims.at[d]] = d;
  kerf_give(k, 0, kerf_build_transpose(k->b, k->g, back));
}

void kerf_reverse_gradient(const kerf_backward *k) {
  kerf_give(k, 0, kerf_nn_reverse(k->b, k->g, k->op->attrs->dims));
}

static kerf_value *pad_with_zeros(kerf_builder *b, kerf_value *x, const kerf_attrs *attrs) {
  kerf_value *operands[] = {x, kerf_build_splat(b, &(kerf_type){x->type.dtype}, 0)};
  return kerf_build(b, KERF_OP_PAD, attrs, operands, 2);
}

void kerf_slice_gradient(const kerf_backward *k) {
  const kerf_list *start = &k->op->attrs->slice.start, *strides = &k->op->attrs->slice.strides;
  kerf_attrs attrs = {.pad = {*start, *start, *strides}};
  for (int d = 0; d < start->count; d++) {
    int64_t last = start->at[d] + (k->g->type.shape.dims[d] - 1) * strides->at[d];
    attrs.pad.high.at[d] = k->x[0]->type.shape.dims[d] - 1 - last;
    attrs.pad.interior.at[d]--;
  }
  kerf_give(k, 0, pad_with_zeros(k->b, k->g, &attrs));
}

void kerf_pad_gradient(const kerf_backward *k) {
  kerf_builder *b = k->b;
  int rank = k->g->type.shape.rank;
  if (kerf_wants(k, 0) && kerf_shape_count(&k->x[0]->type.shape)) {
    kerf_attrs cut = {.pad = {{rank}, {rank}, {rank}}};
    kerf_attrs every = {k->x[0]->type, .slice = {{rank}, {rank}}};
    for (int d = 0; d < rank; d++) {
      cut.pad.low.at[d] = -k->op->attrs->pad.low.at[d];
      cut.pad.high.at[d] = -k->op->attrs->pad.high.at[d];
      every.slice.strides.at[d] = k->op->attrs->pad.interior.at[d] + 1;
    }
    kerf_value *inside = pad_with_zeros(b, k->g, &cut);
    kerf_give(k, 0, kerf_build(b, KERF_OP_SLICE, &every, &inside, 1));
  }
  if (!kerf_wants(k, 1)) return;
  kerf_value *marks[] = {kerf_build_splat(b, &k->x[0]->type, 0), NULL};
  marks[1] = kerf_build_splat(b, &k->x[1]->type, 1);
  kerf_value *filled = kerf_build(b, KERF_OP_PAD, k->op->attrs, marks, 2);
  kerf_give(
      k, 1,
      sum_over(b, kerf_build_binary(b, KERF_OP_MULTIPLY, k->g, filled), kerf_list_range(0, rank)));
}

void kerf_concatenate_gradient(const kerf_backward *k) {
  int dim = (int)k->op->attrs->dim;
  int64_t start = 0;
  for (int i = 0; i < k->op->operand_count; start += k->x[i++]->type.shape.dims[dim])
    if (kerf_wants(k, i))
      kerf_give(k, i, kerf_nn_slice(k->b, k->g, dim, start, k->x[i]->type.shape.dims[dim]));
}

// Both take the starts that end the op's operands.
static kerf_value *with_starts(const kerf_backward *k, kerf_opcode code, const kerf_attrs *attrs,
                               kerf_value *whole, kerf_value *update) {
  kerf_value *operands[KERF_MAX_RANK + 2] = {whole, update};
  int rank = k->x[0]->type.shape.rank, first = update ? 2 : 1;
  for (int d = 0; d < rank; d++) operands[first + d] = k->x[k->op->operand_count - rank + d];
  return kerf_build(k->b, code, attrs, operands, first + rank);
}

// It adds in place, so that a loop over a table's rows takes time for only one row on each trip.
void kerf_dynamic_slice_gradient(const kerf_backward *k) {
  const kerf_value *table = k->op->operands[0];
  kerf_value **sum = &k->tape->sums[table->id], *part = k->g;
  if (*sum)
    part = kerf_build_binary(k->b, KERF_OP_ADD,
                             with_starts(k, KERF_OP_DYNAMIC_SLICE, k->op->attrs, *sum, NULL), part);
  *sum = with_starts(k, KERF_OP_DYNAMIC_UPDATE_SLICE, NULL, kerf_tape_sum(k->tape, table), part);
}

void kerf_update_gradient(const kerf_backward *k) {
  const kerf_type *part = &k->x[1]->type;
  if (kerf_wants(k, 1))
    kerf_give(k, 1, with_starts(k, KERF_OP_DYNAMIC_SLICE, &(kerf_attrs){*part}, k->g, NULL));
  if (kerf_wants(k, 0))
    kerf_give(
        k, 0,
        with_starts(k, KERF_OP_DYNAMIC_UPDATE_SLICE, NULL, k->g, kerf_build_splat(k->b, part, 0)));
}
