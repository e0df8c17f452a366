// Steps for matmuls, attention, convolutions and pooling, in the forms that legalize.c leaves.
#include <string.h>

#include "compiler/rewrite/convolution_forms.h"
#include "compiler/rewrite/legalize.h"
#include "compiler/select/arithmetic.h"
#include "compiler/select/fusion.h"
#include "graph/ops.h"
#include "graph/ops/common/family.h"
#include "graph/passes/analysis.h"

// The attention kernel goes over all of a head's keys for each few rows, so they should stay in a
// core's share of the cache: this is 16,384 keys of width 64, or 4 MB.
// A deeper product than any head's is a dense layer, and is faster on the blocked matmul.
enum { LARGEST_KEYS = 1 << 20, WIDEST_HEAD = 256 };

static bool has_types(const kerf_op *op, kerf_dtype operands, kerf_dtype result) {
  for (int i = 0; i < op->operand_count; i++)
    if (op->operands[i]->type.dtype != operands || kerf_elements(op->operands[i]) == 0)
      return false;
  return op->results[0]->type.dtype == result;
}

static bool can_multiply(const kerf_selector *s, const kerf_op *op) {
  if (s->gpu && s->gpu->facts.has_blas && op->code == KERF_OP_DOT &&
      (has_types(op, KERF_F16, KERF_F32) || has_types(op, KERF_BF16, KERF_F32)))
    return true;
  return has_types(op, KERF_F32, KERF_F32) || (!s->gpu && has_types(op, KERF_I8, KERF_I32));
}

static kerf_matrices matrices_with(const int64_t *strides, int rank) {
  kerf_matrices matrices = {.row_stride = strides[rank - 2], .column_stride = strides[rank - 1]};
  memcpy(matrices.batch_strides, strides, (size_t)(rank - 2) * sizeof *strides);
  return matrices;
}

static kerf_matrices matrices_of(const kerf_selector *s, const kerf_value *value) {
  return matrices_with(kerf_view_of(s, value)->strides, value->type.shape.rank);
}

static kerf_matmul matmul_of(const kerf_selector *s, const kerf_op *op) {
  const kerf_shape *lhs = &op->operands[0]->type.shape, *rhs = &op->operands[1]->type.shape;
  int rank = lhs->rank;
  kerf_matmul matmul = {*lhs,
                        lhs->dims[rank - 2],
                        lhs->dims[rank - 1],
                        rhs->dims[rank - 1],
                        matrices_of(s, op->operands[0]),
                        matrices_of(s, op->operands[1])};
  matmul.batch.rank -= 2;
  return matmul;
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

static bool join_as_values(kerf_selector *s, const kerf_op *op, const kerf_matmul *second) {
  const kerf_value *weights = op->operands[0], *values = op->operands[1], *result = op->results[0];
  const kerf_home *home = kerf_home_of(s, weights);
  kerf_fusion *fusion = home->fusion;
  if (!fusion || fusion->step->kind != KERF_STEP_MATMUL || !fusion->reduces || fusion->product ||
      kerf_home_of(s, values)->fusion == fusion || !kerf_is_whole(s, weights))
    return false;
  kerf_attention *attention = &fusion->step->attention;
  if (!kerf_shape_equal(&attention->scores.batch, &second->batch) ||
      attention->scores.m != second->m || attention->scores.n != second->k)
    return false;
  kerf_add_ref(s, fusion->step, kerf_place(s, values));
  attention->width = second->n;
  attention->values = second->b;
  attention->out = matrices_of(s, result);
  kerf_use_member(s, weights);
  fusion->multiplied = home->instruction;
  fusion->product = result;
  s->homes[result->id].fusion = fusion;
  KERF_PUSH(s->scratch, s->unfinished, result);
  return true;
}

static bool select_dot(kerf_selector *s, const kerf_op *op) {
  if (!kerf_is_plain_matmul(op)) return false;
  const kerf_value *rhs = op->operands[1];
  kerf_matmul matmul = matmul_of(s, op);
  matmul.arithmetic = kerf_choose_arithmetic(s, op, matmul.k);
  matmul.packed = s->fixed[rhs->id] || matmul.arithmetic;
  bool is_f32 = op->operands[0]->type.dtype == KERF_F32,
       has_blas = s->gpu && s->gpu->facts.has_blas;
  if (is_f32 && !matmul.packed && join_as_values(s, op, &matmul)) return true;
  if (matmul.packed) fold_shared_batch(&matmul);
  bool may_reduce =
      !matmul.packed && matmul.k <= WIDEST_HEAD && matmul.k * matmul.n <= LARGEST_KEYS;
  bool may_attend = is_f32 && may_reduce && matmul.batch.rank > 0;
  if (has_blas && !may_attend) return kerf_select_gemm(s, op, &matmul);
  kerf_step *step = kerf_new_step(s, KERF_STEP_MATMUL, op);
  step->attention.scores = matmul;  // Which is also the step's `matmul`.
  kerf_pack pack = {matmul.batch, matmul.k, matmul.n, matmul.b, .arithmetic = matmul.arithmetic};
  kerf_add_ref(s, step, kerf_place(s, op->operands[0]));
  kerf_add_ref(s, step, matmul.packed ? kerf_place_packed(s, rhs, &pack) : kerf_place(s, rhs));
  kerf_fusion *fusion = kerf_open_fusion(s, step, op->results[0], matmul.n);
  fusion->may_reduce = may_reduce;
  return true;
}

bool kerf_attention_takes_layout(kerf_selector *s, const kerf_op *reshape) {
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
  fusion->step->attention.out = matrices_with(strides, product->rank);
  kerf_close_fusion(s, fusion);
  s->homes[reshape->results[0]->id].ref = home->ref;
  return true;
}

// Describes dimensions [first, first + count) of `input` and `output` as the spatial ones. The
// window's lists start at `first - skipped`.
static bool describe_sliding(const kerf_shape *input, const kerf_shape *output,
                             const kerf_window *window, int first, int count, int skipped,
                             kerf_sliding *out) {
  if (count > KERF_SPATIAL_RANK) return false;
  *out = (kerf_sliding){.batch = 1, .channels = 1};
  for (int d = 0; d < first; d++) out->batch *= input->dims[d];
  for (int d = first + count; d < input->rank; d++) out->channels *= input->dims[d];
  for (int i = 0; i < KERF_SPATIAL_RANK; i++) {
    int d = first + i - (KERF_SPATIAL_RANK - count), w = d - skipped;
    bool used = d >= first;
    out->input[i] = used ? input->dims[d] : 1;
    out->output[i] = used ? output->dims[d] : 1;
    out->size[i] = used ? window->size.at[w] : 1;
    out->strides[i] = used ? window->strides.at[w] : 1;
    out->padding[i] = used ? window->low.at[w] : 0;
    out->dilations[i] = used ? window->dilations.at[w] : 1;
    out->input_dilations[i] = used ? window->input_dilations.at[w] : 1;
  }
  return true;
}

// Works back to the convolution whose gradient it is: the batch and the features change places,
// and so do the window and the positions.
static bool select_filter_gradient(kerf_selector *s, const kerf_op *op) {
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
  if (!describe_sliding(&input, &output, &window, 1, last - 1, 1, &gradient.window)) return false;
  kerf_step *step = kerf_new_step(s, KERF_STEP_FILTER_GRADIENT, op);
  step->filter_gradient = gradient;
  kerf_add_ref(s, step, kerf_place_transposed(s, op->operands[0], &of_input));
  kerf_add_ref(s, step, kerf_place_transposed(s, op->operands[1], &of_output));
  kerf_add_ref(s, step, kerf_allocate(s, op->results[0]));
  kerf_emit_step(s, step);
  return true;
}

static bool select_convolution(kerf_selector *s, const kerf_op *op) {
  if (!s->gpu && op->operands[0]->type.dtype == KERF_F32 && kerf_is_filter_gradient(op))
    return select_filter_gradient(s, op);
  const kerf_value *filter = op->operands[1];
  const kerf_shape *shape = &filter->type.shape;
  kerf_window window = op->attrs->convolution.window;
  memcpy(window.size.at, shape->dims, sizeof window.size.at);
  kerf_convolution convolution = {.features = shape->dims[shape->rank - 1],
                                  .groups = op->attrs->convolution.feature_groups};
  if (op->attrs->convolution.batch_groups != 1 ||
      !describe_sliding(&op->operands[0]->type.shape, &op->results[0]->type.shape, &window, 1,
                        shape->rank - 2, 1, &convolution.window))
    return false;
  convolution.arithmetic =
      kerf_choose_arithmetic(s, op, kerf_elements(filter) / convolution.features);
  kerf_pack pack = {0};
  bool packs = kerf_convolution_packs(&convolution, &pack);
  if (!packs && convolution.arithmetic == KERF_EXACT_I8) return false;
  kerf_step *step = kerf_new_step(s, KERF_STEP_CONVOLUTION, op);
  step->convolution = convolution;
  kerf_add_ref(s, step, kerf_place_dense(s, op->operands[0]));
  kerf_add_ref(
      s, step,
      packs && !s->gpu ? kerf_place_packed(s, filter, &pack) : kerf_place_dense(s, filter));
  kerf_open_fusion(s, step, op->results[0], convolution.features);
  return true;
}

static bool slides_along(const kerf_window *window, int d) {
  return window->size.at[d] != 1 || window->strides.at[d] != 1 || window->low.at[d] != 0 ||
         window->high.at[d] != 0 || window->input_dilations.at[d] != 1;
}

static bool describe_pooling(const kerf_op *op, const kerf_value *pooled, const kerf_window *window,
                             kerf_sliding *out) {
  int first = 0, end = window->size.count;
  while (first < end && !slides_along(window, first)) first++;
  while (first < end && !slides_along(window, end - 1)) end--;
  return describe_sliding(&op->operands[0]->type.shape, &pooled->type.shape, window, first,
                          end - first, 0, out);
}

static bool select_pool(kerf_selector *s, const kerf_op *op) {
  static const kerf_vcode forms[KERF_OP_COUNT] = {
      [KERF_OP_ADD] = KERF_V_ADD, [KERF_OP_MAXIMUM] = KERF_V_MAX, [KERF_OP_MINIMUM] = KERF_V_MIN};
  kerf_pooling pooling = {.combine = forms[op->attrs->pool.combiner]};
  if (!pooling.combine ||
      !describe_pooling(op, op->results[0], &op->attrs->pool.window, &pooling.window))
    return false;
  if (kerf_fusion_takes_sums(s, op, &pooling)) return true;
  kerf_step *step = kerf_new_step(s, KERF_STEP_POOLING, op);
  step->pooling = pooling;
  kerf_add_ref(s, step, kerf_place_dense(s, op->operands[0]));
  kerf_add_ref(s, step, kerf_allocate(s, op->results[0]));
  kerf_emit_step(s, step);
  return true;
}

static bool select_unpool(kerf_selector *s, const kerf_op *op) {
  const kerf_block *keeps = op->regions[0];
  const kerf_op *compare = kerf_made_by(keeps->results.at[0], KERF_OP_COMPARE);
  kerf_opcode combiner;
  if (!compare || compare->operands[0] != keeps->args.at[0] ||
      compare->operands[1] != keeps->args.at[1] || compare->attrs->compare.total_order ||
      !kerf_region_combiner(op->regions[1], &combiner) || combiner != KERF_OP_ADD)
    return false;
  kerf_direction direction = compare->attrs->compare.direction;
  kerf_unpooling unpooling = {.keeps_less = direction == KERF_LT || direction == KERF_LE,
                              .keeps_equal = direction == KERF_GE || direction == KERF_LE};
  if (direction == KERF_EQ || direction == KERF_NE ||
      !describe_pooling(op, op->operands[1], &op->attrs->window, &unpooling.window))
    return false;
  kerf_step *step = kerf_new_step(s, KERF_STEP_UNPOOLING, op);
  step->unpooling = unpooling;
  for (int i = 0; i < op->operand_count; i++)
    kerf_add_ref(s, step, kerf_place_dense(s, op->operands[i]));
  kerf_add_ref(s, step, kerf_allocate(s, op->results[0]));
  kerf_emit_step(s, step);
  return true;
}

bool kerf_select_contraction(kerf_selector *s, const kerf_op *op) {
  switch (op->code) {
    case KERF_OP_DOT: return can_multiply(s, op) && select_dot(s, op);
    case KERF_OP_CONVOLUTION: return can_multiply(s, op) && select_convolution(s, op);
    case KERF_OP_POOL: return has_types(op, KERF_F32, KERF_F32) && select_pool(s, op);
    case KERF_OP_SELECT_AND_SCATTER:
      return !s->gpu && has_types(op, KERF_F32, KERF_F32) && select_unpool(s, op);
    default: return false;
  }
}
