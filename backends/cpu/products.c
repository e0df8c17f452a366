// The CPU's steps for matmuls and convolutions, whose weights it packs ahead of time.
#include "backends/cpu/claims.h"
#include "compiler/rewrite/convolution_forms.h"
#include "compiler/rewrite/movement_forms.h"
#include "compiler/select/fusion.h"
#include "graph/ops/common/family.h"
#include "graph/passes/analysis.h"

static uint64_t hash_form(const kerf_pack *pack, int64_t offset) {
  size_t batch_bytes = (size_t)pack->batch.rank * sizeof(int64_t);
  int64_t sizes[] = {pack->k, pack->n,        pack->from.row_stride, pack->from.column_stride,
                     offset,  pack->winograd, pack->arithmetic};
  uint64_t hash = kerf_hash(0, sizes, sizeof sizes);
  hash = kerf_hash(hash, pack->batch.dims, batch_bytes);
  return kerf_hash(hash, pack->from.batch_strides, batch_bytes);
}

// The matrices of a fixed value's base as `pack` says, from `offset` elements on.
static kerf_ref pack_ahead(kerf_selector *s, const kerf_value *value, int64_t offset,
                           const kerf_pack *pack) {
  const kerf_value *base = kerf_view_of(s, value)->base;
  uint64_t key[] = {hash_form(pack, offset), (uint64_t)base->id};
  kerf_buffer *buffer = kerf_map_get(&s->packed, key, sizeof key);
  if (buffer) return (kerf_ref){buffer};
  const kerf_pack *kept = kerf_arena_copy(s->arena, pack, sizeof *pack);
  size_t bytes = kerf_packed_bytes(s->target->cpu.isa, pack);
  kerf_ref ref = kerf_need_weight(s, (kerf_weight_need){base, kept, offset, key[0], bytes});
  kerf_map_put(&s->packed, s->scratch, kerf_arena_copy(s->scratch, key, sizeof key), sizeof key,
               ref.buffer);
  return ref;
}

// The value's matrices as `pack` says, from its first element: ahead of time, if it is fixed.
static kerf_ref place_packed(kerf_selector *s, const kerf_value *value, const kerf_pack *pack) {
  if (s->fixed[value->id]) return pack_ahead(s, value, kerf_view_of(s, value)->offset, pack);
  kerf_step *step = kerf_new_step(s, KERF_STEP_PACK, value->op);
  step->pack = *pack;
  kerf_add_ref(s, step, kerf_place(s, value));
  kerf_add_ref(s, step,
               kerf_new_buffer(s, kerf_packed_bytes(s->target->cpu.isa, pack), KERF_ACTIVATIONS));
  kerf_emit_step(s, step);
  return step->refs.at[1];
}

// A left operand of f64 must have contiguous rows.
static kerf_ref place_left(kerf_selector *s, const kerf_op *op, kerf_matmul *matmul) {
  if (matmul->arithmetic != KERF_F64_BY_F64 || matmul->a.column_stride == 1)
    return kerf_place(s, op->operands[0]);
  matmul->a = (kerf_matrices){.row_stride = matmul->k, .column_stride = 1};
  kerf_shape_strides(&matmul->batch, matmul->a.batch_strides);
  for (int d = 0; d < matmul->batch.rank; d++) matmul->a.batch_strides[d] *= matmul->m * matmul->k;
  return kerf_place_dense(s, op->operands[0]);
}

static bool can_multiply(const kerf_op *op) {
  return kerf_has_types(op, KERF_F32, KERF_F32) || kerf_has_types(op, KERF_F64, KERF_F64) ||
         kerf_has_types(op, KERF_I8, KERF_I32);
}

const kerf_op *kerf_cpu_stack_of(const kerf_selector *s, const kerf_value *weights) {
  const kerf_op *slice = kerf_made_by(kerf_view_of(s, weights)->base, KERF_OP_DYNAMIC_SLICE);
  if (!slice || !kerf_stack_of(slice->results[0], s->fixed) ||
      !kerf_is_whole(s, slice->operands[0]))
    return NULL;
  // The product reads the index later than the slice would, so nothing may overwrite it before.
  return kerf_home_of(s, slice->operands[1])->is_overwritten ? NULL : slice;
}

// Packs all the entries of the stack once. Each trip of the loop then only picks one.
static bool open_stacked_matmul(kerf_selector *s, const kerf_op *op, kerf_matmul matmul,
                                kerf_pack pack) {
  const kerf_op *slice = kerf_cpu_stack_of(s, op->operands[1]);
  if (!slice || pack.batch.rank == KERF_MAX_RANK) return false;
  const kerf_value *stack = slice->operands[0], *entry = slice->results[0];
  int64_t strides[KERF_MAX_RANK] = {(int64_t)kerf_packed_bytes(s->target->cpu.isa, &pack)};
  for (int d = pack.batch.rank++; d > 0; d--) {
    pack.batch.dims[d] = pack.batch.dims[d - 1];
    pack.from.batch_strides[d] = pack.from.batch_strides[d - 1];
  }
  pack.batch.dims[0] = stack->type.shape.dims[0];
  pack.from.batch_strides[0] = kerf_elements(entry);
  matmul.packed = true;
  for (int i = 1; i < slice->operand_count; i++) kerf_finish(s, slice->operands[i]);
  kerf_ref left = place_left(s, op, &matmul);
  kerf_open_matmul(s, op, &matmul, left,
                   pack_ahead(s, stack, kerf_view_of(s, op->operands[1])->offset, &pack));
  kerf_step *step = kerf_home_of(s, op->results[0])->fusion->step;
  kerf_home_of(s, slice->operands[1])->owner = NULL;
  kerf_add_dynamic_offset(s, step, slice, &entry->type.shape, 1, strides);
  return true;
}

bool kerf_cpu_claim_dot(kerf_selector *s, const kerf_op *op) {
  kerf_matmul matmul;
  if (!can_multiply(op) || !kerf_describe_matmul(s, op, KERF_F32_BY_F32, &matmul)) return false;
  kerf_describe_matmul(s, op, kerf_choose_arithmetic(s, op, matmul.k), &matmul);
  if (kerf_join_as_values(s, op, &matmul)) return true;
  if (kerf_matmul_is_small(&matmul)) {
    matmul.packed = false;
    kerf_ref left = kerf_place(s, op->operands[0]);
    kerf_open_matmul(s, op, &matmul, left, kerf_place(s, op->operands[1]));
    kerf_home_of(s, op->results[0])->fusion->may_reduce = false;
    return true;
  }
  kerf_pack pack = {matmul.batch, matmul.k, matmul.n, matmul.b, .arithmetic = matmul.arithmetic};
  if (open_stacked_matmul(s, op, matmul, pack)) return true;
  kerf_ref left = place_left(s, op, &matmul);
  kerf_ref right =
      matmul.packed ? place_packed(s, op->operands[1], &pack) : kerf_place(s, op->operands[1]);
  kerf_open_matmul(s, op, &matmul, left, right);
  return true;
}

// Works back to the convolution whose gradient it is: the batch and the features change places,
// and so do the window and the positions.
static bool claim_filter_gradient(kerf_selector *s, const kerf_op *op) {
  const kerf_shape *result = &op->results[0]->type.shape;
  int last = result->rank - 1;
  kerf_window window = op->attrs->convolution.window;
  window.strides = window.dilations;
  window.dilations = op->attrs->convolution.window.strides;
  kerf_list of_input = KERF_LIST(last), of_output = KERF_LIST(last - 1);
  for (int d = 1; d < last; d++) {
    window.size.at[d - 1] = result->dims[d];
    kerf_list_push(&of_input, d);
    kerf_list_push(&of_output, d - 1);
  }
  kerf_list_push(&of_input, 0);
  kerf_list_push(&of_output, last);
  kerf_shape input = kerf_select_dims(&op->operands[0]->type.shape, &of_input);
  kerf_shape output = kerf_select_dims(&op->operands[1]->type.shape, &of_output);
  kerf_filter_gradient gradient = {.features = result->dims[last],
                                   .groups = op->attrs->convolution.batch_groups};
  if (!kerf_describe_sliding(&input, &output, &window, 1, last - 1, 1, &gradient.window))
    return false;
  kerf_step *step = kerf_new_step(s, KERF_STEP_FILTER_GRADIENT, op);
  step->filter_gradient = gradient;
  kerf_add_ref(s, step, kerf_place_transposed(s, op->operands[0], &of_input));
  kerf_add_ref(s, step, kerf_place_transposed(s, op->operands[1], &of_output));
  kerf_add_ref(s, step, kerf_allocate(s, op->results[0]));
  kerf_emit_step(s, step);
  return true;
}

bool kerf_cpu_claim_convolution(kerf_selector *s, const kerf_op *op) {
  if (kerf_has_types(op, KERF_F32, KERF_F32) && kerf_is_filter_gradient(op))
    return claim_filter_gradient(s, op);
  const kerf_value *filter = op->operands[1];
  kerf_convolution convolution;
  if (!can_multiply(op) || !kerf_describe_convolution(op, &convolution)) return false;
  convolution.arithmetic =
      kerf_choose_arithmetic(s, op, kerf_elements(filter) / convolution.features);
  kerf_pack pack = {0};
  bool packs = kerf_convolution_packs(&convolution, &pack);
  if (!packs && convolution.arithmetic == KERF_EXACT_I8) return false;
  kerf_ref input = kerf_place_dense(s, op->operands[0]);
  kerf_open_convolution(s, op, &convolution, input,
                        packs ? place_packed(s, filter, &pack) : kerf_place_dense(s, filter));
  return true;
}
