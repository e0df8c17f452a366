// Attention, and rotary positions.
#include <math.h>

#include "formats/onnx/site.h"

kerf_value *onnx_split_heads(onnx_site *s, kerf_value *x, int64_t heads) {
  if (onnx_rank(x) == 4) return x;
  x = onnx_reshape(s, x,
                   KERF_SHAPE(onnx_size(s, x, 0), onnx_size(s, x, 1), heads,
                              onnx_size(s, x, 2) / kerf_max(heads, 1)));
  return kerf_nn_move_dim(s->b, x, 2, 1);
}

kerf_value *onnx_join_heads(onnx_site *s, kerf_value *x) {
  kerf_shape shape =
      KERF_SHAPE(onnx_size(s, x, 0), onnx_size(s, x, 2), onnx_size(s, x, 1) * onnx_size(s, x, 3));
  return onnx_reshape(s, kerf_nn_move_dim(s->b, x, 1, 2), shape);
}

// Of each key from each query, as batch x heads x queries x keys.
static kerf_value *distances(onnx_site *s, const onnx_attention *a) {
  kerf_value *queries = onnx_count(s, KERF_I64, onnx_size(s, a->query, 2), 2, 4);
  return kerf_nn_binary(s->b, KERF_OP_SUBTRACT,
                        onnx_count(s, KERF_I64, onnx_size(s, a->key, 2), 3, 4), queries);
}

// The heads become those of the keys x the queries that share each.
static kerf_value *grouped(onnx_site *s, kerf_value *x, int64_t groups) {
  while (onnx_rank(x) < 4) x = kerf_nn_add_dim(s->b, x, 0), onnx_check(s);
  const int64_t *dims = x->type.shape.dims;
  if (dims[1] == 1) groups = 1;
  return onnx_reshape(s, x,
                      KERF_SHAPE(dims[0], groups, dims[1] / kerf_max(groups, 1), dims[2], dims[3]));
}

static kerf_value *in_plain_ops(onnx_site *s, onnx_attention *a, kerf_value *query,
                                kerf_shape shape) {
  kerf_list batch = KERF_LIST(0, 1);
  kerf_value *x = kerf_build_dot(s->b, query, a->key, batch, batch, KERF_LIST(4), KERF_LIST(3)),
             *stages[4];
  kerf_shape by_group = x->type.shape;
  shape.dims[3] = onnx_size(s, a->key, 2);
  x = stages[0] =
      kerf_build_with(s->b, KERF_OP_MULTIPLY, onnx_reshape(s, x, shape), a->attrs.scale);
  x = stages[1] = a->cap > 0 ? ONNX_FORMULA(s, "x", (x), "tanh(x / %a) * %a", a->cap, a->cap) : x;
  if (a->bias) x = kerf_nn_binary(s->b, KERF_OP_ADD, x, a->bias);
  x = stages[2] = ONNX_FORMULA(s, "xd", (x, distances(s, a)),
                               "and(d >= %" PRId64 ", d <= %" PRId64 ") ? x : -inf", a->attrs.low,
                               a->attrs.high);
  x = stages[3] = ONNX_FORMULA(s, "xp", (x, kerf_nn_plain_softmax(s->b, x, 3)), "x = -inf ? 0 : p");
  if (a->shown_stage) a->shown = stages[a->shown_stage - 1];
  return kerf_build_dot(s->b, onnx_reshape(s, x, by_group), a->value, batch, batch, KERF_LIST(4),
                        KERF_LIST(2));
}

kerf_value *onnx_attend(onnx_site *s, onnx_attention *a) {
  ONNX_DEMAND(s, onnx_rank(a->query) == 4 && onnx_rank(a->key) == 4 && onnx_rank(a->value) == 4,
              "needs heads of queries, keys and values");
  int64_t groups = onnx_size(s, a->key, 1);
  kerf_shape shape = a->query->type.shape;
  shape.dims[3] = onnx_size(s, a->value, 3);
  kerf_value *operands[] = {a->query, a->key, a->value, a->bias};
  if (a->bias)
    operands[3] = kerf_nn_binary(
        s->b, KERF_OP_ADD, a->bias,
        kerf_build_splat(
            s->b, &(kerf_type){a->bias->type.dtype, KERF_SHAPE(onnx_size(s, a->key, 2))}, 0));
  for (int i = 0; i < 4 && operands[i]; i++) operands[i] = grouped(s, operands[i], groups);
  if (a->cap > 0 || a->shown_stage || a->query->type.dtype != KERF_F32)
    return onnx_reshape(s, in_plain_ops(s, a, operands[0], shape), shape);
  kerf_attrs attrs = {.attention = a->attrs};
  attrs.attention.dim = 3;
  attrs.attention.bias_count = a->bias != NULL;
  attrs.attention.zeros_if_empty = true;
  return onnx_reshape(
      s, kerf_build(s->b, KERF_OP_ATTENTION, &attrs, operands, 3 + (a->bias != NULL)), shape);
}

static void add_mask(onnx_site *s, onnx_attention *a, kerf_value *mask) {
  if (mask->type.dtype == KERF_BOOL)
    mask =
        ONNX_FORMULA(s, "zm", (kerf_build_splat(s->b, &(kerf_type){a->query->type.dtype}, 0), mask),
                     "m ? z : -inf");
  mask = kerf_build_convert(s->b, mask, a->query->type.dtype);
  a->bias = a->bias ? kerf_nn_binary(s->b, KERF_OP_ADD, a->bias, mask) : mask;
}

// The queries are the last of their keys: of the past and present ones, or of those that are not
// padding.
static void place_window(onnx_site *s, onnx_attention *a, kerf_value *past, kerf_value *lengths) {
  int64_t left = onnx_int(s, "left_window_size", -1), right = onnx_int(s, "right_window_size", -1),
          offset = past ? onnx_size(s, past, 2) : 0;
  if (onnx_int(s, "is_causal", 0)) right = 0;
  int64_t low = left < 0 ? -KERF_NO_LIMIT : offset - left,
          high = right < 0 ? KERF_NO_LIMIT : offset + right;
  if (!lengths || past) a->attrs.low = low, a->attrs.high = high;
  if (!lengths) return;
  lengths = onnx_reshape(s, lengths, KERF_SHAPE(-1, 1, 1, 1));
  add_mask(s, a,
           ONNX_FORMULA(s, "jn", (onnx_count(s, KERF_I64, onnx_size(s, a->key, 2), 3, 4), lengths),
                        "j < n"));
  if (past || (left < 0 && right < 0)) return;
  kerf_value *shifted = ONNX_FORMULA(s, "dn", (distances(s, a), lengths), "d - n + %" PRId64,
                                     onnx_size(s, a->query, 2));
  add_mask(s, a,
           ONNX_FORMULA(s, "d", (shifted), "and(d >= %" PRId64 ", d <= %" PRId64 ")", low, high));
}

static void attention(onnx_site *s) {
  enum { MASK = 3, PAST_KEY, PAST_VALUE, LENGTHS };
  kerf_value *parts[3];
  onnx_find(s, "softmax_precision");  // It is f32 at least.
  for (int i = 0; i < 3; i++) {
    parts[i] = onnx_split_heads(s, s->in[i], onnx_int(s, i ? "kv_num_heads" : "q_num_heads", 0));
    if (i && s->in[MASK + i])
      parts[i] = kerf_build_concatenate(s->b, (kerf_value *[]){s->in[MASK + i], parts[i]}, 2, 2);
    if (i) s->out[i] = parts[i];
  }
  double scale = onnx_real(s, "scale", 1 / sqrt((double)onnx_size(s, parts[0], 3)));
  int64_t stage = onnx_int(s, "qk_matmul_output_mode", 0);
  ONNX_DEMAND(s, stage >= 0 && stage < 4, "'qk_matmul_output_mode' must be from 0 to 3");
  onnx_attention a = {parts[0],
                      parts[1],
                      parts[2],
                      NULL,
                      kerf_plain_attention(0, scale),
                      onnx_real(s, "softcap", 0),
                      onnx_wants(s, 3) ? (int)stage + 1 : 0};
  if (s->in[MASK]) {
    add_mask(s, &a, s->in[MASK]);
    kerf_list low = {onnx_rank(a.bias)}, high = low;
    high.at[onnx_axis(s, -1, low.count)] = onnx_size(s, a.key, 2) - onnx_size(s, a.bias, -1);
    if (!kerf_list_equal(&low, &high))
      a.bias = kerf_nn_pad(s->b, a.bias,
                           kerf_build_splat(s->b, &(kerf_type){a.bias->type.dtype}, -INFINITY), low,
                           high);
  }
  place_window(s, &a, s->in[PAST_KEY], s->in[LENGTHS]);
  s->out[0] = onnx_attend(s, &a);
  if (onnx_rank(s->in[0]) == 3) s->out[0] = onnx_join_heads(s, s->out[0]);
  s->out[3] = a.shown;
}

static void rotary(onnx_site *s) {
  kerf_value *x = onnx_split_heads(s, s->in[0], onnx_int(s, "num_heads", 0)), *values[4];
  int64_t size = onnx_size(s, x, 3), turned = onnx_int(s, "rotary_embedding_dim", 0),
          half = (turned ? turned : size) / 2;
  bool alternates = onnx_int(s, "interleaved", 0);
  for (int i = 0; i < 2; i++) {
    values[i] = kerf_nn_every(
        s->b, x, 3, alternates ? (kerf_range){i, half, 2} : (kerf_range){i * half, half, 1});
    kerf_value *table =
        s->in[3] ? kerf_nn_index_select(s->b, s->in[1 + i], s->in[3], 0, 0) : s->in[1 + i];
    values[2 + i] = kerf_nn_add_dim(s->b, table, onnx_axis(s, 1, onnx_rank(table)));
  }
  kerf_complex z = kerf_complex_function(s->b, "multiply", (kerf_complex){values[0], values[1]},
                                         (kerf_complex){values[2], values[3]});
  kerf_shape shape = z.real->type.shape;
  shape.dims[3] = 2 * half;
  kerf_value *parts[2] = {onnx_reshape(s, kerf_complex_join(s->b, z, alternates ? 4 : 3), shape)};
  parts[1] = kerf_nn_slice(s->b, x, 3, 2 * half, size - 2 * half);
  x = kerf_build_concatenate(s->b, parts, 2 * half < size ? 2 : 1, 3);
  s->out[0] = onnx_rank(s->in[0]) == 3 ? onnx_join_heads(s, x) : x;
}

const onnx_rule kerf_onnx_attention[] = {
    {"Attention", attention, 3, ONNX_WIDENS}, {"RotaryEmbedding", rotary, 3, ONNX_WIDENS}, {0}};
