// DeBERTa-v2 and v3: each score also has the query's product with the distance's vector, and the
// key's.
#include <stdlib.h>
#include <string.h>

#include "formats/checkpoint/network/net.h"

enum { WIDEST_KERNEL = 63 };

static bool is_on(const kerf_net *n, const char *key) {
  return kerf_setting_is_on(n->settings, key);
}

// The setting is a list of words, or one text with bars between them.
static bool lists(const kerf_net *n, const char *key, const char *word) {
  const kerf_setting *setting = kerf_setting_of(n->settings, key);
  if (setting && setting->text) return strcasestr(setting->text, word) != NULL;
  for (int i = 0; setting && setting->type == JSON_ARRAY && i < setting->number; i++) {
    const char *member = kerf_arena_printf(n->b->graph->arena, "%s.%d", key, i);
    if (strcmp(kerf_setting_text(n->settings, member, ""), word) == 0) return true;
  }
  return false;
}

static int64_t farthest(const kerf_net *n) {
  int64_t given = kerf_setting_integer(n->settings, "max_relative_positions", -1);
  return given < 1 ? n->config->positions : given;
}

static int64_t bucket_count(const kerf_net *n) {
  return kerf_setting_integer(n->settings, "position_buckets", -1);
}

// The table has this many rows for each direction.
static int64_t span_of(const kerf_net *n) {
  return bucket_count(n) > 0 ? bucket_count(n) : farthest(n);
}

// With buckets, the far half of them grows logarithmically.
static int32_t row_of(const kerf_net *n, int64_t distance) {
  float size = (float)llabs(distance), near = floorf((float)bucket_count(n) / 2);
  if (near > 0 && size > near)
    size = ceilf(logf(size / near) / logf((float)(farthest(n) - 1) / near) * (near - 1)) + near;
  double span = (double)span_of(n);
  return (int32_t)fmin(fmax(span + (distance > 0 ? -size : size), 0), 2 * span - 1);
}

static kerf_value *zero_padding(kerf_net *n, kerf_value *x) {
  if (!n->layout.mask) return x;
  return kerf_nn_with_rows(n->b, KERF_OP_MULTIPLY, x,
                           kerf_build_convert(n->b, n->layout.mask, KERF_F32));
}

static kerf_value *start(kerf_net *n) {
  static const kerf_block_names names = {"encoder.layer.",          "attention.self.query_proj",
                                         "attention.self.key_proj", "attention.self.value_proj",
                                         "attention.output.dense",  "attention.output.LayerNorm",
                                         "intermediate.dense",      "output.dense",
                                         "output.LayerNorm"};
  n->names = &names;
  n->has_pooler = false;
  int64_t hidden = n->config->hidden,
          width = kerf_setting_size(n->settings, "embedding_size", hidden);
  kerf_value *x = kerf_net_words(n, "embeddings.word_embeddings", width);
  if (is_on(n, "position_biased_input")) x = kerf_net_add_positions(n, x);
  x = kerf_net_add_types(n, x);
  if (width != hidden)
    x = kerf_net_dense_part(n, "embeddings.embed_proj", x, hidden,
                            (kerf_dense_part){.lacks_bias = true});
  x = zero_padding(n, kerf_net_norm(n, "embeddings.LayerNorm", x));
  kerf_net_set_distances(n, row_of);
  if (!is_on(n, "relative_attention")) return x;
  kerf_value *table =
      kerf_net_tensor(n, "encoder.rel_embeddings", "weight", KERF_SHAPE(2 * span_of(n), hidden));
  table = kerf_build_convert(n->b, table, KERF_F32);
  n->distance_table =
      lists(n, "norm_rel_ebd", "layer_norm") ? kerf_net_norm(n, "encoder.LayerNorm", table) : table;
  return x;
}

// The products of each of `x`'s heads with the vectors of all distances, as `module` projects them.
static kerf_value *by_distance(kerf_net *n, const kerf_heads *heads, kerf_value *x,
                               const char *module) {
  kerf_builder *b = n->b;
  kerf_value *vectors = kerf_net_dense(n, module, n->distance_table, heads->count * heads->size);
  vectors = kerf_build_with(b, KERF_OP_MULTIPLY, vectors, heads->attrs.scale);
  vectors = kerf_build_reshape(b, vectors, KERF_SHAPE(2 * span_of(n), heads->count, heads->size));
  x = kerf_build_dot(b, x, vectors, KERF_LIST(2), KERF_LIST(1), KERF_LIST(3), KERF_LIST(2));
  return kerf_build_transpose(b, x, KERF_LIST(1, 2, 0, 3));
}

// The first layer's result also gets a convolution of its input.
static kerf_value *add_convolution(kerf_net *n, kerf_value *input, kerf_value *x, int64_t taps) {
  kerf_builder *b = n->b;
  int64_t hidden = n->config->hidden, groups = kerf_setting_size(n->settings, "conv_groups", 1);
  if (taps % 2 == 0 || taps > WIDEST_KERNEL || hidden % groups)
    KERF_BAD_SETTING(
        n->settings, KERF_INVALID,
        "conv_kernel_size must be odd and at most %d, and conv_groups must divide hidden_size",
        WIDEST_KERNEL);
  if (b->status) return x;
  n->prefix = "encoder.conv.";
  int64_t each = hidden / groups;
  const int64_t *dims = input->type.shape.dims;
  kerf_value *filter = kerf_net_tensor(n, "conv", "weight", KERF_SHAPE(hidden, each, taps));
  filter = kerf_build_reshape(b, kerf_build_convert(b, filter, KERF_F32),
                              KERF_SHAPE(groups, each, each, taps));
  kerf_value *parts[WIDEST_KERNEL];
  for (int64_t i = 0; i < taps; i++)
    parts[i] = kerf_build_reshape(b, kerf_neighbours(b, &n->layout, input, i - taps / 2),
                                  KERF_SHAPE(dims[0], dims[1], groups, 1, each));
  kerf_value *y = kerf_build_dot(b, kerf_build_concatenate(b, parts, (int)taps, 3), filter,
                                 KERF_LIST(2), KERF_LIST(0), KERF_LIST(3, 4), KERF_LIST(3, 2));
  y = kerf_build_reshape(b, kerf_build_transpose(b, y, KERF_LIST(1, 2, 0, 3)), input->type.shape);
  y = kerf_nn_add_trailing(b, y, kerf_net_tensor(n, "conv", "bias", KERF_SHAPE(hidden)));
  y = kerf_net_narrow(n, kerf_setting_activation(n->settings, "conv_act")(b, y));
  return zero_padding(n, kerf_net_add_and_norm(n, "LayerNorm", y, x));
}

static kerf_value *layer(kerf_net *n, kerf_value *input) {
  bool by_query = lists(n, "pos_att_type", "c2p"), by_key = lists(n, "pos_att_type", "p2c");
  bool shares = is_on(n, "share_att_key");
  kerf_heads heads = kerf_net_heads(n, n->config->hidden, "attention_head_size");
  heads.attrs.scale /= sqrt(1 + by_query + by_key);
  heads.masks_queries = true;
  kerf_net_project(n, &heads, input, input, input);
  if (n->distance_table && by_query)
    heads.tables[0] =
        by_distance(n, &heads, heads.query, shares ? n->names->key : "attention.self.pos_key_proj");
  if (n->distance_table && by_key)
    heads.tables[1] = by_distance(n, &heads, heads.key,
                                  shares ? n->names->query : "attention.self.pos_query_proj");
  if (heads.tables[1] && !heads.tables[0])
    heads.tables[0] =
        kerf_build_splat(n->b, &(kerf_type){KERF_F32, KERF_SHAPE(1, 1, 1, 2 * span_of(n))}, 0);
  kerf_value *x = kerf_net_finish_layer(n, &heads, input);
  int64_t taps = kerf_setting_integer(n->settings, "conv_kernel_size", 0);
  return n->layer == 0 && taps > 0 ? add_convolution(n, input, x, taps) : x;
}

static kerf_value *word_logits(kerf_net *n, kerf_value *x) {
  if (is_on(n, "legacy")) return kerf_bert_word_logits(n, x);
  x = kerf_net_transform(n, "lm_predictions.lm_head.dense", "lm_predictions.lm_head.LayerNorm",
                         n->activation, x);
  kerf_value *bias =
      kerf_net_tensor(n, "lm_predictions.lm_head", "bias", KERF_SHAPE(n->config->vocabulary));
  return kerf_nn_dense(n->b, x, n->words, bias);
}

static kerf_value *pooler(kerf_net *n, kerf_value *x) {
  x = kerf_net_dense(n, "pooler.dense", x, n->config->hidden);
  return kerf_setting_activation(n->settings, "pooler_hidden_act")(n->b, x);
}

const kerf_family kerf_deberta_family = {
    "deberta-v2",
    "DebertaV2",
    KERF_NAMES("deberta."),
    "vocab_size=128100 hidden_size=1536 num_hidden_layers=24 num_attention_heads=24 "
    "intermediate_size=6144 type_vocab_size=0 layer_norm_eps=1e-7 position_biased_input=1 "
    "legacy=1 conv_act=tanh classifier_dropout=$cls_dropout",
    start,
    layer,
    kerf_bert_head,
    word_logits,
    pooler};
