// Normalizations.
#include "formats/onnx/site.h"

static kerf_value *mean_over(onnx_site *s, kerf_value *x, kerf_list dims) {
  double count = 1;
  for (int i = 0; i < dims.count; i++) count *= (double)onnx_size(s, x, dims.at[i]);
  return onnx_keep_dims(
      s,
      kerf_build_with(s->b, KERF_OP_DIVIDE, kerf_build_combine(s->b, KERF_OP_ADD, x, dims), count),
      dims, x);
}

kerf_value *onnx_normalize(onnx_site *s, onnx_norm *n) {
  kerf_value *x = n->x;
  kerf_list dims = kerf_list_range(onnx_axis(s, n->axis, onnx_rank(x)), onnx_rank(x));
  n->mean = mean_over(s, x, dims);
  if (n->centers) x = kerf_nn_binary(s->b, KERF_OP_SUBTRACT, x, n->mean);
  n->reciprocal =
      ONNX_FORMULA(s, "v", (mean_over(s, kerf_build_binary(s->b, KERF_OP_MULTIPLY, x, x), dims)),
                   "rsqrt(v + %a)", n->epsilon);
  x = dims.count == 1 ? kerf_nn_normalize(s->b, n->x, n->centers, n->epsilon)
                      : kerf_nn_binary(s->b, KERF_OP_MULTIPLY, x, n->reciprocal);
  if (n->scale)
    x = kerf_nn_binary(s->b, KERF_OP_MULTIPLY, x,
                       kerf_build_convert(s->b, n->scale, x->type.dtype));
  return n->offset ? kerf_nn_binary(s->b, KERF_OP_ADD, x, n->offset) : x;
}

static double epsilon_of(onnx_site *s) {
  onnx_find(s, "stash_type");  // Statistics are f32 at least.
  return onnx_real(s, "epsilon", 1e-5F);
}

static void layer_norm(onnx_site *s) {
  onnx_norm n = {kerf_nn_widen(s->b, s->in[0]),
                 s->in[1],
                 s->in[2],
                 onnx_axis(s, onnx_int(s, "axis", -1), onnx_rank(s->in[0])),
                 kerf_starts_with(s->rule->name, "Layer"),
                 epsilon_of(s)};
  if (n.offset) n.offset = kerf_nn_widen(s->b, n.offset);
  s->out[0] = kerf_build_convert(s->b, onnx_normalize(s, &n), s->in[1]->type.dtype);
  if (n.centers) s->out[1] = kerf_build_convert(s->b, n.mean, KERF_F32);
  s->out[1 + n.centers] = kerf_build_convert(s->b, n.reciprocal, KERF_F32);
}

// Before opset 21 a group norm's scale and bias were for the groups, and not the channels.
static void group_norm(onnx_site *s) {
  kerf_value *x = s->in[0];
  int64_t channels = onnx_size(s, x, 1), groups = onnx_int(s, "num_groups", channels);
  onnx_norm n = {onnx_reshape(s, x, KERF_SHAPE(onnx_size(s, x, 0), groups, -1)), .axis = 2,
                 .centers = true, .epsilon = epsilon_of(s)};
  x = onnx_normalize(s, &n);
  if (onnx_size(s, s->in[1], 0) == channels) x = onnx_reshape(s, x, s->in[0]->type.shape);
  for (int i = 1; i < 3; i++)
    x = kerf_nn_binary(s->b, i == 1 ? KERF_OP_MULTIPLY : KERF_OP_ADD, x,
                       onnx_along(s, s->in[i], 1, onnx_rank(x)));
  s->out[0] = onnx_reshape(s, x, s->in[0]->type.shape);
}

static void batch_norm(onnx_site *s) {
  ONNX_REFUSE_IF(s, !onnx_int(s, "spatial", 1), "has statistics for each position");
  kerf_value *x = onnx_rank(s->in[0]) == 1 ? kerf_nn_add_dim(s->b, s->in[0], 1) : s->in[0];
  kerf_batch_norm n = {
      x, s->in[1], s->in[2], s->in[3], s->in[4], onnx_axis(s, 1, onnx_rank(x)), epsilon_of(s)};
  double momentum = onnx_real(s, "momentum", 0.9F);
  bool trains = onnx_int(s, "training_mode", s->opset < 7 && !onnx_int(s, "is_test", 0));
  ONNX_REFUSE_IF(s, !trains && (onnx_wants(s, 1) || onnx_wants(s, 2)),
                 "gives statistics, as in training before opset 14");
  s->out[0] =
      onnx_reshape(s, trains ? kerf_nn_batch_norm_training(s->b, &n) : kerf_nn_batch_norm(s->b, &n),
                   s->in[0]->type.shape);
  for (int i = 0; i < 2; i++)
    s->out[1 + i] = ONNX_FORMULA(s, "ab", (s->in[3 + i], i ? n.variance : n.mean),
                                 "a * %a + b * %a", momentum, 1 - momentum);
}

static void mean_variance_norm(onnx_site *s) {
  onnx_numbers named = onnx_list(s, "axes", NULL);
  int rank = onnx_rank(s->in[0]);
  int64_t usual[] = {0, 2, 3};
  if (named.count < 0) named = (onnx_numbers){3, usual};
  if (named.count == 0) named.count = -1;
  kerf_list dims = kerf_list_others(rank, kerf_list_others(rank, onnx_axes(s, named, rank)));
  kerf_value *x = kerf_nn_binary(s->b, KERF_OP_SUBTRACT, s->in[0], mean_over(s, s->in[0], dims));
  kerf_value *variance = mean_over(s, kerf_build_binary(s->b, KERF_OP_MULTIPLY, x, x), dims);
  s->out[0] =
      ONNX_FORMULA(s, "xv", (x, variance), "x / (sqrt(v) + %a)", onnx_real(s, "epsilon", 1e-9F));
}

static void length_norm(onnx_site *s) {
  kerf_value *x = s->in[0];
  kerf_list dims = KERF_LIST(onnx_axis(s, onnx_int(s, "axis", -1), onnx_rank(x)));
  int64_t order = onnx_int(s, "p", 2);
  ONNX_DEMAND(s, order == 1 || order == 2, "'p' must be 1 or 2");
  kerf_value *total = kerf_build_combine(
      s->b, KERF_OP_ADD, ONNX_FORMULA(s, "x", (x), order == 1 ? "abs(x)" : "x * x"), dims);
  s->out[0] = ONNX_FORMULA(s, "xt", (x, onnx_keep_dims(s, total, dims, x)), "t = 0 ? 0 : x / %s",
                           order == 1 ? "t" : "sqrt(t)");
}

static void local_response_norm(onnx_site *s) {
  kerf_value *x = s->in[0];
  int rank = onnx_rank(x), dim = onnx_axis(s, 1, rank);
  int64_t size = onnx_int(s, "size", 0);
  kerf_list ones = {0}, zeros = {rank};
  while (ones.count < rank) kerf_list_push(&ones, 1);
  kerf_attrs attrs = {.pool = {KERF_OP_ADD, {ones, ones, zeros, zeros, ones, ones}}};
  attrs.pool.window.size.at[dim] = size;
  attrs.pool.window.low.at[dim] = (size - 1) / 2;
  attrs.pool.window.high.at[dim] = size / 2;
  kerf_value *sums =
      kerf_build(s->b, KERF_OP_POOL, &attrs,
                 (kerf_value *[]){kerf_build_binary(s->b, KERF_OP_MULTIPLY, x, x)}, 1);
  double bias = onnx_real(s, "bias", 1), alpha = onnx_real(s, "alpha", 1e-4F);
  s->out[0] = ONNX_FORMULA(s, "xt", (x, sums), "x / power(%a + %a * t, %a)", bias,
                           alpha / (double)size, onnx_real(s, "beta", 0.75));
}

const onnx_rule kerf_onnx_norms[] = {
    {"LayerNormalization", layer_norm, 2},
    {"RMSNormalization", layer_norm, 2},
    {"SimplifiedLayerNormalization", layer_norm, 2},
    {"GroupNormalization", group_norm, 3, ONNX_WIDENS},
    {"InstanceNormalization", group_norm, 3, ONNX_WIDENS},
    {"BatchNormalization", batch_norm, 5, ONNX_WIDENS},
    {"MeanVarianceNormalization", mean_variance_norm, 1, ONNX_WIDENS},
    {"LpNormalization", length_norm, 1, ONNX_WIDENS},
    {"LRN", local_response_norm, 1, ONNX_WIDENS},
    {0}};
