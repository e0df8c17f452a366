// The back end of every GPU. Most ops that it does not claim still get a kernel, from print/.
#include "backends/backends.h"
#include "backends/gpu/blas_forms.h"
#include "backends/gpu/claims.h"
#include "backends/gpu/halves.h"
#include "graph/ops.h"
#include "kernels/gpu/element.h"

// A sort becomes a top_k where its comparator allows, and otherwise runs on the host.
static bool keeps(KERF_UNUSED const kerf_target *target, const kerf_op *op) {
  if (op->code == KERF_OP_ATTENTION) {
    const kerf_shape *values = &op->operands[KERF_VALUES]->type.shape;
    return !kerf_has_empty_operand(op) && values->dims[values->rank - 1] <= KERF_GPU_WIDEST_VALUES;
  }
  return op->code == KERF_OP_SCAN ||
         (!kerf_op_def_of(op->code)->decompose && op->code != KERF_OP_SORT);
}

static kerf_status legalize(const kerf_target *target, kerf_arena *arena, kerf_graph **graph) {
  bool has_blas = target->gpu->facts.has_blas, learns = false;
  kerf_dtype half = target->precision == KERF_BF16_BY_BF16 ? KERF_BF16
                    : target->precision == KERF_F16_BY_F16 ? KERF_F16
                                                           : KERF_F32;
  for (int i = 0; i < (*graph)->body->ops.count; i++)
    learns |= (*graph)->body->ops.at[i]->phase != KERF_FORWARD;
  if (learns && half == KERF_F16)
    return KERF_ERROR(KERF_UNSUPPORTED,
                      "small gradients vanish in f16; train with --precision bf16 or f32");
  if (has_blas || half != KERF_F32)
    KERF_TRY(kerf_restate_for_blas(arena, arena, *graph, half, graph));
  return half == KERF_F32 || learns ? NULL : kerf_store_halves(arena, half, has_blas, graph);
}

static bool needs_f64(const kerf_op *op) {
  bool needs = kerf_gpu_computes_in_f64(op->code);
  for (int i = 0; i < op->operand_count; i++) needs |= op->operands[i]->type.dtype == KERF_F64;
  for (int i = 0; i < op->result_count; i++) needs |= op->results[i]->type.dtype == KERF_F64;
  return needs;
}

static bool claim_dot(kerf_selector *s, const kerf_op *op) {
  bool is_f32 = kerf_has_types(op, KERF_F32, KERF_F32);
  bool is_half = kerf_has_types(op, KERF_F16, KERF_F32) || kerf_has_types(op, KERF_BF16, KERF_F32);
  kerf_matmul matmul;
  if (!(is_f32 || is_half) || !kerf_describe_matmul(s, op, KERF_F32_BY_F32, &matmul)) return false;
  if (is_half || s->target->gpu->facts.has_blas) return kerf_select_gemm(s, op, &matmul);
  kerf_ref left = kerf_place(s, op->operands[0]);
  kerf_open_matmul(s, op, &matmul, left, kerf_place(s, op->operands[1]));
  return true;
}

static bool claim_convolution(kerf_selector *s, const kerf_op *op) {
  if (kerf_has_types(op, KERF_F16, KERF_F16) || kerf_has_types(op, KERF_BF16, KERF_BF16))
    return kerf_select_half_convolution(s, op);
  kerf_convolution convolution;
  if (!kerf_has_types(op, KERF_F32, KERF_F32) || !kerf_describe_convolution(op, &convolution))
    return false;
  kerf_ref input = kerf_place_dense(s, op->operands[0]);
  kerf_open_convolution(s, op, &convolution, input, kerf_place_dense(s, op->operands[1]));
  return true;
}

static bool claim_pool(kerf_selector *s, const kerf_op *op) {
  kerf_pooling pooling;
  if (!kerf_describe_pool(op, &pooling)) return false;
  kerf_emit_on_dense_tensors(s, KERF_STEP_POOLING, op)->pooling = pooling;
  return true;
}

// Whether the gather picks whole rows of its table by single indices, as an embedding does.
static bool takes_rows(const kerf_op *op) {
  const kerf_indexing *dims = &op->attrs->indexing;
  const kerf_shape *table = &op->operands[0]->type.shape, *result = &op->results[0]->type.shape;
  if (!kerf_list_equal(&dims->index_map, &KERF_LIST(0)) ||
      !kerf_list_equal(&dims->collapsed_dims, &KERF_LIST(0)) || dims->operand_batch_dims.count)
    return false;
  for (int d = 1; d < table->rank; d++) {
    int at = result->rank - table->rank + d;
    if (dims->window_dims.at[d - 1] != at || result->dims[at] != table->dims[d]) return false;
  }
  return true;
}

static bool claim_take(kerf_selector *s, const kerf_op *op) {
  if (!takes_rows(op)) return false;
  const kerf_value *table = op->operands[0], *indices = op->operands[1];
  int64_t rows = table->type.shape.dims[0];
  kerf_step *step = kerf_new_step(s, KERF_STEP_TAKE, op);
  step->take = (kerf_take){rows, kerf_elements(indices),
                           kerf_type_bytes(&table->type) / (size_t)rows, indices->type.dtype};
  kerf_add_ref(s, step, kerf_place_dense(s, table));
  kerf_add_ref(s, step, kerf_place_dense(s, indices));
  kerf_add_ref(s, step, kerf_allocate(s, op->results[0]));
  kerf_emit_step(s, step);
  return true;
}

static bool claim(kerf_selector *s, const kerf_op *op) {
  bool can_compute = s->target->gpu->facts.has_f64 || !needs_f64(op);
  if ((can_compute && kerf_select_fusible(s, op)) || kerf_select_movement(s, op)) return true;
  if (kerf_has_empty_operand(op)) return false;
  switch (op->code) {
    case KERF_OP_GATHER: return claim_take(s, op);
    case KERF_OP_DOT: return claim_dot(s, op);
    case KERF_OP_DENSE: return kerf_select_dense(s, op);
    case KERF_OP_CONVOLUTION: return claim_convolution(s, op);
    case KERF_OP_POOL: return kerf_has_types(op, KERF_F32, KERF_F32) && claim_pool(s, op);
    case KERF_OP_ATTENTION: kerf_select_attention(s, op); return true;
    default: return false;
  }
}

static void cost(const kerf_target *target, const kerf_step *step, kerf_timed_task *task) {
  if (step->call && step->call->dtype != KERF_F32 && target->gpu->facts.has_blas)
    task->flops /= target->gpu->facts.tensor_speedup;
}

const kerf_backend kerf_gpu_backend = {keeps,        legalize, claim,
                                       kerf_offload, cost,     .has_own_memory = true};
