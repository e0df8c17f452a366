// A layer's attention, in a padded or a packed batch.
#include <float.h>
#include <string.h>

#include "formats/checkpoint/network/net.h"

kerf_heads kerf_net_heads(kerf_net *n, int64_t width, const char *size_key) {
  int64_t count = kerf_setting_size(n->settings, "num_attention_heads", 0), size = width / count;
  if (size_key && kerf_setting_of(n->settings, size_key))
    size = kerf_setting_size(n->settings, size_key, 0);
  else if (width % count)
    KERF_BAD_SETTING(n->settings, KERF_INVALID,
                     "hidden_size %" PRId64 " is not a multiple of num_attention_heads %" PRId64,
                     width, count);
  return (kerf_heads){count, count, size, kerf_plain_attention(1, 1 / sqrt((double)size))};
}

kerf_value *kerf_net_narrow(kerf_net *n, kerf_value *x) {
  return n->only ? kerf_nn_index_select(n->b, x, n->only, 1, 1) : x;
}

// Where attention depends on a query's place, the queries must keep theirs.
static bool narrows_queries(const kerf_net *n) {
  return n->only && !n->distances && !n->config->family->has_rotary_positions;
}

static kerf_value *project(kerf_net *n, const kerf_heads *heads, int index, kerf_value *x) {
  const kerf_block_names *names = n->names;
  const char *modules[] = {names->query, names->key, names->value};
  kerf_dense_part part = {n->lacks_bias.attention, index, strcmp(names->query, names->key) ? 1 : 3,
                          KERF_NAMES("query", "key", "value")[index], index != KERF_KEYS};
  int64_t count = index == KERF_QUERIES ? heads->count : heads->key_count;
  x = kerf_net_dense_part(n, modules[index], x, count * heads->size, part);
  kerf_net_enter_parent(n, names->query);
  kerf_shape shape = KERF_SHAPE(x->type.shape.dims[0], x->type.shape.dims[1], heads->key_count);
  if (heads->key_count < heads->count) shape.dims[shape.rank++] = count / heads->key_count;
  shape.dims[shape.rank++] = heads->size;
  return kerf_build_reshape(n->b, x, shape);
}

void kerf_net_project(kerf_net *n, kerf_heads *heads, kerf_value *query, kerf_value *key,
                      kerf_value *value) {
  kerf_net_enter_parent(n, n->names->query);
  heads->query =
      project(n, heads, KERF_QUERIES, narrows_queries(n) ? kerf_net_narrow(n, query) : query);
  heads->key = project(n, heads, KERF_KEYS, key);
  heads->value = project(n, heads, KERF_VALUES, value);
}

void kerf_net_rotate(kerf_net *n, kerf_heads *heads, kerf_rotary_keys keys) {
  kerf_rotation *rotation =
      &n->rotations[keys.layer_type && kerf_starts_with(keys.layer_type, "sliding")];
  if (!rotation->cosines) *rotation = kerf_net_rotation(n, heads->size, keys);
  kerf_net_enter_parent(n, n->names->query);
  heads->query = kerf_nn_rotate(n->b, heads->query, *rotation);
  heads->key = kerf_nn_rotate(n->b, heads->key, *rotation);
}

bool kerf_net_layer_slides(kerf_net *n, bool usually) {
  const kerf_setting *types = kerf_setting_of(n->settings, "layer_types");
  if (!types) return usually;
  if (types->type != JSON_ARRAY || types->number < (double)n->config->layers)
    KERF_BAD_SETTING(n->settings, KERF_INVALID, "layer_types must list a type for each layer");
  const char *key = kerf_arena_printf(n->b->graph->arena, "layer_types.%" PRId64, n->layer);
  return kerf_setting_choice(n->settings, key, KERF_NAMES("full_attention", "sliding_attention"));
}

// Takes rows x queries x anything to the rank of the heads.
static kerf_value *for_all_heads(kerf_builder *b, const kerf_heads *heads, kerf_value *x,
                                 int64_t queries) {
  kerf_shape shape = KERF_SHAPE(x->type.shape.dims[0], queries, 1);
  if (heads->key_count < heads->count) shape.dims[shape.rank++] = 1;
  shape.dims[shape.rank++] = kerf_width_of(x);
  return kerf_build_reshape(b, x, shape);
}

// Gives the operand that hides the padding. A query that sees no token attends evenly, as in
// Transformers' own attention; with a window it gives zeros, as in PyTorch's, which is less work.
static kerf_value *hide_padding(kerf_net *n, const kerf_heads *heads, kerf_attention_attrs *attrs) {
  kerf_builder *b = n->b;
  bool has_window = attrs->high < KERF_NO_LIMIT;
  if (!has_window && !n->distances) {
    attrs->bias_count++;
    return for_all_heads(b, heads, kerf_nn_mask_bias(b, n->layout.mask), 1);
  }
  attrs->has_mask = true;
  attrs->zeros_if_empty = has_window;
  attrs->fill = has_window ? -INFINITY : -FLT_MAX;
  kerf_value *mask = kerf_build_convert(b, n->layout.mask, KERF_F32);
  kerf_value *keys = for_all_heads(b, heads, mask, 1);
  if (!heads->masks_queries) return keys;
  kerf_value *queries =
      kerf_build_reshape(b, mask, KERF_SHAPE(mask->type.shape.dims[0], kerf_width_of(mask), 1, 1));
  return kerf_nn_binary(b, KERF_OP_MULTIPLY, queries, keys);
}

// A training step keeps attention's weights for its backward pass, and may drop some. So it builds
// them in the open, and a mask stands for the texts' ranges.
static kerf_value *mask_of_texts(kerf_net *n, const kerf_heads *heads,
                                 kerf_attention_attrs *attrs) {
  kerf_builder *b = n->b;
  kerf_value *keys = n->layout.owners,
             *queries = narrows_queries(n) ? kerf_net_narrow(n, keys) : keys;
  kerf_shape shape =
      KERF_SHAPE(keys->type.shape.dims[0], kerf_width_of(queries), kerf_width_of(keys));
  queries = kerf_build_broadcast(b, queries, shape, KERF_LIST(0, 1));
  kerf_value *same = kerf_build_compare(b, KERF_EQ, queries,
                                        kerf_build_broadcast(b, keys, shape, KERF_LIST(0, 2)));
  attrs->has_mask = true;
  attrs->fill = -FLT_MAX;
  return for_all_heads(b, heads, kerf_build_convert(b, same, KERF_F32), shape.dims[1]);
}

static kerf_value *attend_to_train(kerf_net *n, const kerf_attention_attrs *attrs,
                                   kerf_value *const *operands) {
  kerf_value *x = kerf_attention_scores(n->b, attrs, operands),
             *kept_keys = kerf_net_narrow(n, n->keys);
  x = kerf_net_drop_weights(n, narrows_queries(n) ? kept_keys : n->keys,
                            kerf_build(n->b, KERF_OP_SOFTMAX, NULL, &x, 1));
  n->keys = kept_keys;
  return kerf_attention_mix(n->b, attrs, x, operands[KERF_VALUES]);
}

static kerf_value *ranges_of_queries(kerf_net *n) {
  if (narrows_queries(n) && !n->places) return n->layout.ranges;
  kerf_value *ranges = kerf_token_ranges(n->b, &n->layout);
  return narrows_queries(n) ? kerf_net_narrow(n, ranges) : ranges;
}

kerf_value *kerf_net_attend(kerf_net *n, const kerf_heads *heads, int64_t width) {
  kerf_builder *b = n->b;
  kerf_net_enter_parent(n, n->names->query);
  kerf_attrs attrs = {.attention = heads->attrs};
  kerf_attention_attrs *a = &attrs.attention;
  kerf_value *operands[KERF_MOST_ATTENTION_OPERANDS] = {heads->query, heads->key, heads->value};
  int count = KERF_FIRST_BIAS;
  for (; a->bias_count < KERF_MOST_ATTENTION_BIASES && heads->tables[a->bias_count];
       a->bias_count++)
    operands[count++] = heads->tables[a->bias_count];
  const int64_t *dims = heads->query->type.shape.dims;
  if (n->layout.mask) operands[count++] = hide_padding(n, heads, a);
  if (n->keys) {
    operands[count++] = mask_of_texts(n, heads, a);
  } else if (n->layout.ranges) {
    a->has_ranges = a->zeros_if_empty = true;
    operands[count++] = for_all_heads(b, heads, ranges_of_queries(n), dims[1]);
  }
  if (heads->tables[0]) {
    a->has_distances = true;
    a->first_distance = -(kerf_width_of(n->distances) / 2);
    operands[count++] = n->distances;
  }
  kerf_value *x = n->keys && !b->status ? attend_to_train(n, a, operands)
                                        : kerf_build(b, KERF_OP_ATTENTION, &attrs, operands, count);
  x = kerf_build_reshape(b, x, KERF_SHAPE(dims[0], dims[1], heads->count * heads->size));
  if (!narrows_queries(n)) x = kerf_net_narrow(n, x);
  x = kerf_net_dense_part(n, n->names->attention_output, x, width,
                          (kerf_dense_part){n->lacks_bias.attention_output});
  return kerf_net_drop(n, KERF_DROP_ATTENDED, x);
}
