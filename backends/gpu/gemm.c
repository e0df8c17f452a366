// Steps for the matmuls that a GPU's library does. Such a product has no epilogue: the ops after it
// start a fusion of their own, which unlike an epilogue can go on through a normalization.
#include <limits.h>

#include "backends/gpu/claims.h"

// The library takes one stride for the batch, and matrices that are dense along one dimension.
static bool describe(const kerf_matrices *x, const kerf_shape *batch, int64_t rows, int64_t columns,
                     kerf_gemm_operand *out) {
  kerf_walk_order order = kerf_order_of(batch, x->batch_strides);
  bool is_transposed = columns > 1 && x->column_stride != 1;
  if (is_transposed && rows > 1 && x->row_stride != 1) return false;
  int64_t lines = is_transposed ? columns : rows, length = is_transposed ? rows : columns;
  int64_t leading = lines == 1 ? length : is_transposed ? x->column_stride : x->row_stride;
  *out = (kerf_gemm_operand){is_transposed, (int)leading, order.count ? order.loops[0].stride : 0};
  return order.count <= 1 && out->batch_stride >= 0 && leading >= length && leading <= INT_MAX;
}

// Copies an operand whose layout the library cannot take.
static kerf_ref place_operand(kerf_selector *s, const kerf_value *value, const kerf_matrices *x,
                              const kerf_shape *batch, int64_t rows, int64_t columns,
                              kerf_gemm_operand *out) {
  if (describe(x, batch, rows, columns, out)) return kerf_place(s, value);
  *out = (kerf_gemm_operand){false, (int)columns, kerf_elements(value) / kerf_shape_count(batch)};
  return kerf_place_dense(s, value);
}

bool kerf_select_gemm(kerf_selector *s, const kerf_op *op, const kerf_matmul *matmul) {
  int64_t batch = kerf_shape_count(&matmul->batch), m = matmul->m, k = matmul->k, n = matmul->n;
  if (kerf_max(kerf_max(batch, m), kerf_max(k, n)) > INT_MAX) return false;
  kerf_step *step = kerf_new_step(s, KERF_STEP_MATMUL, op);
  kerf_gemm *gemm = KERF_NEW(s->scratch, kerf_gemm, 1);
  step->matmul = *matmul;
  step->gemm = gemm;
  *gemm = (kerf_gemm){op->operands[0]->type.dtype, (int)batch, (int)m, (int)k, (int)n};
  const kerf_shape *shape = &matmul->batch;
  kerf_add_ref(s, step, place_operand(s, op->operands[0], &matmul->a, shape, m, k, &gemm->a));
  kerf_add_ref(s, step, place_operand(s, op->operands[1], &matmul->b, shape, k, n, &gemm->b));
  kerf_add_ref(s, step, kerf_allocate(s, op->results[0]));
  kerf_emit_step(s, step);
  return true;
}
