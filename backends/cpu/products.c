// The CPU's steps for matmuls and convolutions, whose weights it packs ahead of time.
#include "backends/cpu/claims.h"
#include "compiler/rewrite/convolution_forms.h"
#include "graph/ops/common/family.h"

static uint64_t hash_form(const kerf_pack *pack, int64_t offset) {
  size_t batch_bytes = (size_t)pack->batch.rank * sizeof(int64_t);
  int64_t sizes[] = {pack->k, pack->n,        pack->from.row_stride, pack->from.column_stride,
                     offset,  pack->winograd, pack->arithmetic};
  uint64_t hash = kerf_hash(0, sizes, sizeof sizes);
  hash = kerf_hash(hash, pack->batch.dims, batch_bytes);
  return kerf_hash(hash, pack->from.batch_strides, batch_bytes);
}

// The value's matrices as `pack` says, from its first element: ahead of time, if it is fixed.
static kerf_ref place_packed(kerf_selector *s, const kerf_value *value, const kerf_pack *pack) {
  size_t bytes = kerf_packed_bytes(s->target->cpu.isa, pack);
  if (!s->fixed[value->id]) {
    kerf_step *step = kerf_new_step(s, KERF_STEP_PACK, value->op);
    step->pack = *pack;
    kerf_add_ref(s, step, kerf_place(s, value));
    kerf_add_ref(s, step, kerf_new_buffer(s, bytes, KERF_ACTIVATIONS));
    kerf_emit_step(s, step);
    return step->refs.at[1];
  }
  const kerf_view *view = kerf_view_of(s, value);
  uint64_t key[] = {hash_form(pack, view->offset), (uint64_t)view->base->id};
  kerf_buffer *buffer = kerf_map_get(&s->packed, key, sizeof key);
  if (buffer) return (kerf_ref){buffer};
  const kerf_pack *kept = kerf_arena_copy(s->arena, pack, sizeof *pack);
  kerf_ref ref =
      kerf_need_weight(s, (kerf_weight_need){view->base, kept, view->offset, key[0], bytes});
  kerf_map_put(&s->packed, s->scratch, kerf_arena_copy(s->scratch, key, sizeof key), sizeof key,
               ref.buffer);
  return ref;
}

static bool can_multiply(const kerf_op *op) {
  return kerf_has_types(op, KERF_F32, KERF_F32) || kerf_has_types(op, KERF_I8, KERF_I32);
}

bool kerf_cpu_claim_dot(kerf_selector *s, const kerf_op *op) {
  kerf_matmul matmul;
  if (!can_multiply(op) || !kerf_describe_matmul(s, op, KERF_F32_BY_F32, &matmul)) return false;
  kerf_describe_matmul(s, op, kerf_choose_arithmetic(s, op, matmul.k), &matmul);
  if (kerf_join_as_values(s, op, &matmul)) return true;
  kerf_pack pack = {matmul.batch, matmul.k, matmul.n, matmul.b, .arithmetic = matmul.arithmetic};
  kerf_ref left = kerf_place(s, op->operands[0]);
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
