// The ops of the domain com.microsoft that ONNX Runtime's optimizer leaves in an encoder.
#include <math.h>
#include <string.h>

#include "formats/onnx/site.h"

static kerf_value *plus(onnx_site *s, kerf_value *x, kerf_value *y) {
  return y ? kerf_nn_binary(s->b, KERF_OP_ADD, x, y) : x;
}

static void gelu(onnx_site *s) {
  s->out[0] = (strcmp(s->rule->name, "FastGelu") == 0 ? kerf_nn_gelu_tanh : kerf_nn_gelu)(
      s->b, plus(s, s->in[0], s->in[1]));
}

static void quick_gelu(onnx_site *s) {
  s->out[0] =
      ONNX_FORMULA(s, "x", (s->in[0]), "x * logistic(x * %a)", onnx_real(s, "alpha", 1.702F));
}

static void fused_matmul(onnx_site *s) {
  ONNX_REFUSE_IF(s, onnx_int(s, "transBatchA", 0) || onnx_int(s, "transBatchB", 0),
                 "transposes its batch");
  for (int i = 0; i < 2; i++) {
    int rank = onnx_rank(s->in[i]);
    if (onnx_int(s, i ? "transB" : "transA", 0) && rank > 1)
      s->in[i] = kerf_nn_move_dim(s->b, s->in[i], rank - 1, rank - 2);
  }
  kerf_value *x = onnx_matmul(s, s->in[0], s->in[1], s->in[0]->type.dtype);
  s->out[0] = kerf_build_with(s->b, KERF_OP_MULTIPLY, x, onnx_real(s, "alpha", 1));
}

static void with_activation(onnx_site *s) {
  static const char *const formulas[] = {"x",
                                         "maximum(x, 0)",
                                         "tanh(x)",
                                         "logistic(x)",
                                         "x < 0 ? a * x : x",
                                         "minimum(maximum(x, a), b)",
                                         "minimum(maximum(a * x + b, 0), 1)"};
  int kind =
      onnx_choice(s, "activation",
                  KERF_NAMES("", "Relu", "Tanh", "Sigmoid", "LeakyRelu", "Clip", "HardSigmoid"));
  onnx_numbers given = onnx_list(s, "activation_params", NULL);
  kerf_value *values[3] = {
      plus(s, onnx_apply(s, s->rule->name + strlen("Fused"), s->in, 3), s->in[3])};
  for (int i = 0; i < 2; i++)
    values[1 + i] = kerf_build_splat(
        s->b, &values[0]->type,
        i < given.count ? given.reals[i]
                        : onnx_real(s, i ? "activation_beta" : "activation_alpha", 0));
  s->out[0] = kerf_nn_formula(s->b, "xab", values, "%s", formulas[kind]);
}

static void skip_norm(onnx_site *s) {
  bool centers = !strstr(s->rule->name, "Simplified");
  onnx_norm n = {plus(s, plus(s, s->in[0], s->in[3 + centers]), s->in[1]),
                 s->in[2],
                 centers ? s->in[3] : NULL,
                 -1,
                 centers,
                 onnx_real(s, "epsilon", 1e-12F)};
  s->out[0] = onnx_normalize(s, &n);
  s->out[1] = n.mean, s->out[2] = n.reciprocal, s->out[3] = n.x;
}

static void embed_and_norm(onnx_site *s) {
  enum { IDS, TYPES, WORDS, POSITIONS, TYPE_TABLE, SCALE, OFFSET, MASK, POSITION_IDS };
  ONNX_DEMAND(s, s->in[WORDS] && s->in[POSITIONS] && !s->in[TYPES] == !s->in[TYPE_TABLE],
              "needs a table for each kind of id");
  onnx_find(s, "mask_index_type");
  int64_t length = onnx_size(s, s->in[IDS], 1);
  kerf_value *x = kerf_nn_index_select(s->b, s->in[WORDS], s->in[IDS], 0, 0);
  x = plus(s, x,
           s->in[POSITION_IDS]
               ? kerf_nn_index_select(s->b, s->in[POSITIONS], s->in[POSITION_IDS], 0, 0)
               : kerf_nn_slice(s->b, s->in[POSITIONS], 0, 0, length));
  if (s->in[TYPES])
    x = plus(s, x, kerf_nn_index_select(s->b, s->in[TYPE_TABLE], s->in[TYPES], 0, 0));
  onnx_norm n = {x, s->in[SCALE], s->in[OFFSET], -1, true, onnx_real(s, "epsilon", 1e-12F)};
  s->out[0] = onnx_normalize(s, &n);
  s->out[1] = s->in[MASK] ? kerf_build_combine(s->b, KERF_OP_ADD, s->in[MASK], KERF_LIST(1))
                          : kerf_build_splat(
                                s->b, &(kerf_type){KERF_I32, KERF_SHAPE(onnx_size(s, x, 0))}, 0);
  s->out[2] = x;
}

// A mask has each text's length; or its end and then its start; or a 0 or 1 for each key.
static kerf_value *mask_bias(onnx_site *s, kerf_value *mask, const kerf_value *keys) {
  int64_t batch = onnx_size(s, keys, 0), length = onnx_size(s, keys, 2);
  if (onnx_rank(mask) == 1) {
    ONNX_REFUSE_IF(s, onnx_size(s, mask, 0) != batch && onnx_size(s, mask, 0) != 2 * batch,
                   "has a kind of mask that kerf does not support");
    kerf_value *ends = onnx_reshape(s, mask, KERF_SHAPE(-1, batch, 1)),
               *at = onnx_count(s, mask->type.dtype, length, 1, 2);
    mask = ONNX_FORMULA(s, "in", (at, kerf_nn_pick(s->b, ends, 0, 0)), "i < n");
    if (onnx_size(s, ends, 0) == 2)
      mask = ONNX_FORMULA(s, "min", (mask, at, kerf_nn_pick(s->b, ends, 0, 1)), "and(m, i >= n)");
  }
  ONNX_REFUSE_IF(s, onnx_rank(mask) > 3, "has a kind of mask that kerf does not support");
  mask = kerf_build_convert(s->b, onnx_reshape(s, mask, KERF_SHAPE(batch, 1, -1, length)),
                            keys->type.dtype);
  return ONNX_FORMULA(s, "m", (mask), "m > 0 ? 0 * m : %a",
                      onnx_real(s, "mask_filter_value", -10000));
}

static void attend(onnx_site *s, kerf_value **parts, kerf_value *mask, kerf_value *bias) {
  ONNX_REFUSE_IF(s, onnx_int(s, "do_rotary", 0) || onnx_int(s, "past_present_share_buffer", 0),
                 "is a decoder's, with rotary positions or a shared cache");
  for (int i = 0; i < 3; i++) parts[i] = onnx_split_heads(s, parts[i], onnx_int(s, "num_heads", 0));
  double scale = onnx_real(s, "scale", 0);
  onnx_attention a = {
      parts[0], parts[1], parts[2], bias,
      kerf_plain_attention(0, scale ? scale : 1 / sqrt((double)onnx_size(s, parts[0], 3)))};
  onnx_find(s, "mask_filter_value");
  if (mask) a.bias = plus(s, mask_bias(s, mask, a.key), bias);
  if (onnx_int(s, "unidirectional", 0))
    a.attrs.high = onnx_size(s, a.key, 2) - onnx_size(s, a.query, 2);
  s->out[0] = onnx_join_heads(s, onnx_attend(s, &a));
}

static kerf_value *third(onnx_site *s, kerf_value *all, int index) {
  onnx_numbers sizes = onnx_list(s, "qkv_hidden_sizes", NULL);
  int64_t start = 0, size = 0;
  for (int i = 0; i <= index; i++)
    start += size, size = sizes.count == 3 ? sizes.at[i] : onnx_size(s, all, -1) / 3;
  return kerf_nn_slice(s->b, all, onnx_axis(s, -1, onnx_rank(all)), start, size);
}

// Three products, and not one, so that the axis `model` can split each by heads.
static void attention(onnx_site *s) {
  enum { INPUT, WEIGHTS, BIAS, MASK, PAST, SCORE_BIAS };
  kerf_value *parts[3];
  ONNX_REFUSE_IF(s, s->in[PAST], "is a decoder's, with a past");
  for (int i = 0; i < 3; i++) {
    parts[i] = onnx_matmul(s, s->in[INPUT], third(s, s->in[WEIGHTS], i), s->in[INPUT]->type.dtype);
    if (s->in[BIAS]) parts[i] = plus(s, parts[i], third(s, s->in[BIAS], i));
  }
  attend(s, parts, s->in[MASK], s->in[SCORE_BIAS]);
}

static void quantized_attention(onnx_site *s) {
  enum { INPUT, WEIGHTS, BIAS, INPUT_SCALE, WEIGHT_SCALE, MASK, INPUT_ZERO, WEIGHT_ZERO, PAST };
  kerf_value **in = s->in, *parts[3];
  ONNX_REFUSE_IF(s, in[PAST], "is a decoder's, with a past");
  kerf_value *all = onnx_scaled_matmul(
      s, (kerf_value *[]){in[INPUT], in[WEIGHTS], in[INPUT_SCALE], in[WEIGHT_SCALE], in[INPUT_ZERO],
                          in[WEIGHT_ZERO], in[BIAS]});
  for (int i = 0; i < 3; i++) parts[i] = third(s, all, i);
  attend(s, parts, in[MASK], NULL);
}

static void multi_head_attention(onnx_site *s) {
  enum { BIAS = 3, MASK, SCORE_BIAS, PAST_KEY };
  ONNX_REFUSE_IF(s, !s->in[1] || !s->in[2] || s->in[PAST_KEY], "has packed inputs, or a past");
  for (int64_t i = 0, start = 0; s->in[BIAS] && i < 3 && onnx_rank(s->in[i]) == 3;
       start += onnx_size(s, s->in[i++], 2))
    s->in[i] =
        plus(s, s->in[i], kerf_nn_slice(s->b, s->in[BIAS], 0, start, onnx_size(s, s->in[i], 2)));
  attend(s, s->in, s->in[MASK], s->in[SCORE_BIAS]);
}

const onnx_rule kerf_onnx_microsoft[] = {
    {"Gelu", gelu, 1, ONNX_WIDENS},
    {"BiasGelu", gelu, 2, ONNX_WIDENS},
    {"FastGelu", gelu, 1, ONNX_WIDENS},
    {"QuickGelu", quick_gelu, 1, ONNX_WIDENS},
    {"FusedMatMul", fused_matmul, 2, ONNX_WIDENS},
    {"FusedGemm", with_activation, 2, ONNX_WIDENS},
    {"FusedConv", with_activation, 2, ONNX_WIDENS},
    {"SkipLayerNormalization", skip_norm, 3, ONNX_WIDENS},
    {"SkipSimplifiedLayerNormalization", skip_norm, 3, ONNX_WIDENS},
    {"EmbedLayerNormalization", embed_and_norm, 1},
    {"Attention", attention, 2, ONNX_WIDENS},
    {"QAttention", quantized_attention, 5},
    {"MultiHeadAttention", multi_head_attention, 1, ONNX_WIDENS},
    {0}};
