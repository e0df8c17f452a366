// Steps for the work that a GPU's library may do. Such a step has no epilogue: the ops after it
// start a fusion of their own, which unlike an epilogue can go on through a normalization.
#include <limits.h>
#include <string.h>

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

static kerf_library_call *add_call(kerf_selector *s, kerf_step *step, kerf_call_kind kind) {
  step->call = KERF_NEW(s->scratch, kerf_library_call, 1);
  *step->call = (kerf_library_call){kind, step->op->operands[0]->type.dtype};
  return step->call;
}

bool kerf_select_gemm(kerf_selector *s, const kerf_op *op, const kerf_matmul *matmul) {
  int64_t batch = kerf_shape_count(&matmul->batch), m = matmul->m, k = matmul->k, n = matmul->n;
  if (kerf_max(kerf_max(batch, m), kerf_max(k, n)) > INT_MAX) return false;
  kerf_step *step = kerf_new_step(s, KERF_STEP_MATMUL, op);
  kerf_gemm *gemm = &add_call(s, step, KERF_CALL_GEMM)->gemm;
  step->matmul = *matmul;
  *gemm = (kerf_gemm){step->call->dtype, (int)batch, (int)m, (int)k, (int)n};
  const kerf_shape *shape = &matmul->batch;
  kerf_add_ref(s, step, place_operand(s, op->operands[0], &matmul->a, shape, m, k, &gemm->a));
  kerf_add_ref(s, step, place_operand(s, op->operands[1], &matmul->b, shape, k, n, &gemm->b));
  if (op->code == KERF_OP_DENSE) {
    gemm->is_layer = true;
    gemm->has_bias = op->attrs->dense.has_bias;
    gemm->activation = op->attrs->dense.activation;
    if (gemm->has_bias) kerf_add_ref(s, step, kerf_place_dense(s, op->operands[2]));
  }
  kerf_add_ref(s, step, kerf_allocate(s, op->results[0]));
  kerf_emit_step(s, step);
  return true;
}

bool kerf_select_dense(kerf_selector *s, const kerf_op *op) {
  const kerf_shape *x = &op->operands[0]->type.shape;
  kerf_matmul matmul = {.m = x->dims[0],
                        .k = x->dims[1],
                        .n = op->results[0]->type.shape.dims[1],
                        .packed = s->fixed[op->operands[1]->id]};
  for (int i = 0; i < 2; i++) {
    const int64_t *strides = kerf_view_of(s, op->operands[i])->strides;
    *(i ? &matmul.b : &matmul.a) = (kerf_matrices){{0}, strides[0], strides[1]};
  }
  return kerf_select_gemm(s, op, &matmul);
}

// The tensor cores take channels in eights.
bool kerf_describe_library_convolution(const kerf_op *op, kerf_convolution *out) {
  if (kerf_has_empty_operand(op) || !kerf_describe_convolution(op, out)) return false;
  const kerf_sliding *window = &out->window;
  for (int d = 0; d < KERF_SPATIAL_RANK; d++)
    if (window->input_dilations[d] != 1 || window->padding[d] < 0) return false;
  return out->groups == 1 && window->channels % 8 == 0 && out->features % 8 == 0;
}

bool kerf_select_half_convolution(kerf_selector *s, const kerf_op *op) {
  kerf_step *step = kerf_new_step(s, KERF_STEP_CONVOLUTION, op);
  if (!kerf_describe_library_convolution(op, &step->convolution)) return false;
  add_call(s, step, KERF_CALL_CONVOLUTION)->convolution = step->convolution;
  kerf_list features_first = kerf_list_range(-1, op->operands[1]->type.shape.rank - 1);
  features_first.at[0] = features_first.count - 1;
  kerf_add_ref(s, step, kerf_place_dense(s, op->operands[0]));
  kerf_add_ref(s, step, kerf_place_transposed(s, op->operands[1], &features_first));
  kerf_add_ref(s, step, kerf_allocate(s, op->results[0]));
  kerf_emit_step(s, step);
  return true;
}

// A model's layers share one table. One that is made inside a branch is not kept for later.
static kerf_ref place_table(kerf_selector *s, const kerf_step *attention) {
  const kerf_op *op = attention->op;
  kerf_ref mask = attention->refs.at[KERF_FIRST_BIAS];
  const char *key =
      kerf_arena_printf(s->scratch, "%p %d %" PRId64 " %s", (const void *)s->block,
                        kerf_view_of(s, op->operands[KERF_FIRST_BIAS])->base->id, mask.offset,
                        kerf_gpu_plan_table(s->scratch, attention->call)->name);
  kerf_buffer *known = kerf_map_get(&s->packed, key, strlen(key));
  if (known) return (kerf_ref){known};
  size_t count = (size_t)(KERF_TABLE_PARTS * kerf_table_pitch(&attention->call->heads));
  kerf_ref table = kerf_new_buffer(s, count * sizeof(int32_t), KERF_ACTIVATIONS);
  kerf_step *step = kerf_new_step(s, KERF_STEP_TABLE, op);
  step->call = attention->call;
  kerf_add_ref(s, step, mask);
  kerf_add_ref(s, step, table);
  kerf_emit_step(s, step);
  if (op->position < s->block->ops.count && s->block->ops.at[op->position] == op)
    kerf_map_put(&s->packed, s->scratch, key, strlen(key), table.buffer);
  return table;
}

void kerf_select_attention(kerf_selector *s, const kerf_op *op) {
  kerf_step *step = kerf_new_attention_step(s, op);
  kerf_heads heads;
  if (s->target->gpu->facts.has_blas && kerf_describe_heads(step->attention, &heads)) {
    add_call(s, step, KERF_CALL_ATTENTION)->attention = *step->attention;
    step->call->heads = heads;
    if (heads.sequences) kerf_add_ref(s, step, place_table(s, step));
  }
  kerf_emit_step(s, step);
}
