// Steps for matmuls, in the form that legalize.c leaves.
#include <string.h>

#include "compiler/rewrite/legalize.h"
#include "compiler/select/fusion.h"

// A row matmul goes over all of its right operand for each few rows, so that operand should stay in
// a core's share of the cache: this is 16,384 keys of width 64, or 4 MB. A deeper product than any
// head of attention has is a dense layer, and is faster on the blocked matmul.
enum { LARGEST_KEYS = 1 << 20, WIDEST_HEAD = 256 };

static kerf_matrices matrices_with(const int64_t *strides, int rank) {
  kerf_matrices matrices = {.row_stride = strides[rank - 2], .column_stride = strides[rank - 1]};
  memcpy(matrices.batch_strides, strides, (size_t)(rank - 2) * sizeof *strides);
  return matrices;
}

static kerf_matrices matrices_of(const kerf_selector *s, const kerf_value *value) {
  return matrices_with(kerf_view_of(s, value)->strides, value->type.shape.rank);
}

// Some exporters broadcast a weight over the batch. Its copies become rows, and it is packed once.
static void fold_shared_batch(kerf_matmul *matmul) {
  for (int d = matmul->batch.rank - 1; d >= 0; d = --matmul->batch.rank - 1) {
    int64_t size = matmul->batch.dims[d], stride = matmul->a.batch_strides[d];
    if (size == 1) continue;
    if (matmul->b.batch_strides[d] != 0) return;
    if (matmul->m == 1) matmul->a.row_stride = stride;
    if (stride != matmul->m * matmul->a.row_stride) return;
    matmul->m *= size;
  }
}

bool kerf_describe_matmul(const kerf_selector *s, const kerf_op *op, kerf_arithmetic arithmetic,
                          kerf_matmul *out) {
  if (!kerf_is_plain_matmul(op)) return false;
  const kerf_shape *lhs = &op->operands[0]->type.shape, *rhs = &op->operands[1]->type.shape;
  int rank = lhs->rank;
  *out = (kerf_matmul){*lhs,
                       lhs->dims[rank - 2],
                       lhs->dims[rank - 1],
                       rhs->dims[rank - 1],
                       matrices_of(s, op->operands[0]),
                       matrices_of(s, op->operands[1]),
                       .packed = s->fixed[op->operands[1]->id] || arithmetic != KERF_F32_BY_F32,
                       .arithmetic = arithmetic};
  out->batch.rank -= 2;
  if (out->packed) fold_shared_batch(out);
  return true;
}

static bool may_reduce_rows(const kerf_matmul *matmul) {
  return !matmul->packed && matmul->k <= WIDEST_HEAD && matmul->k * matmul->n <= LARGEST_KEYS;
}

void kerf_open_matmul(kerf_selector *s, const kerf_op *op, const kerf_matmul *matmul, kerf_ref left,
                      kerf_ref right) {
  kerf_step *step = kerf_new_step(s, KERF_STEP_MATMUL, op);
  step->matmul = *matmul;
  kerf_add_ref(s, step, left);
  kerf_add_ref(s, step, right);
  kerf_open_fusion(s, step, op->results[0], matmul->n)->may_reduce =
      s->target->backend->has_row_matmul && may_reduce_rows(matmul);
}

bool kerf_join_as_values(kerf_selector *s, const kerf_op *op, const kerf_matmul *matmul) {
  const kerf_value *weights = op->operands[0], *values = op->operands[1], *result = op->results[0];
  const kerf_home *home = kerf_home_of(s, weights);
  kerf_fusion *fusion = home->fusion;
  if (matmul->packed || !fusion || fusion->step->kind != KERF_STEP_MATMUL || !fusion->reductions ||
      fusion->product || kerf_home_of(s, values)->fusion == fusion || !kerf_is_whole(s, weights))
    return false;
  const kerf_matmul *first = &fusion->step->matmul;
  if (!kerf_shape_equal(&first->batch, &matmul->batch) || first->m != matmul->m ||
      first->n != matmul->k)
    return false;
  kerf_add_ref(s, fusion->step, kerf_place(s, values));
  fusion->second.width = matmul->n;
  fusion->second.values = matmul->b;
  fusion->second.out = matrices_of(s, result);
  kerf_use_member(s, weights);
  fusion->handed_on = home->instruction;
  fusion->product = result;
  s->homes[result->id].fusion = fusion;
  KERF_PUSH(s->scratch, s->unfinished, result);
  return true;
}

bool kerf_values_take_layout(kerf_selector *s, const kerf_op *reshape) {
  const kerf_value *operand = reshape->operands[0];
  const kerf_view *view = kerf_view_of(s, operand);
  const kerf_home *home = kerf_home_of(s, operand);
  kerf_fusion *fusion = home->fusion;
  if (!fusion || fusion->product != view->base || home->uses != 1 ||
      kerf_elements(operand) != kerf_elements(view->base))
    return false;
  // Each of the product's dimensions must be one of the operand's.
  const kerf_shape *product = &view->base->type.shape, *shape = &operand->type.shape;
  int64_t wanted[KERF_MAX_RANK], strides[KERF_MAX_RANK] = {0};
  kerf_shape_strides(shape, wanted);
  for (int d = 0; d < product->rank; d++) {
    for (int e = 0; e < shape->rank; e++)
      if (shape->dims[e] == product->dims[d] &&
          view->strides[e] == kerf_view_of(s, view->base)->strides[d])
        strides[d] = wanted[e];
    if (!strides[d] && product->dims[d] > 1) return false;
  }
  fusion->second.out = matrices_with(strides, product->rank);
  kerf_close_fusion(s, fusion);
  s->homes[reshape->results[0]->id].ref = home->ref;
  return true;
}
