// The tables that turn tokens and their places into vectors.
#include "formats/checkpoint/network/net.h"

kerf_value *kerf_net_words(kerf_net *n, const char *module, int64_t width) {
  kerf_value *rows = n->layout.ids;
  if (n->tuning && n->declaring && !n->declaring->functions.count)
    n->tuning->word_table = n->declaring->variables.count;
  n->words = kerf_net_tensor(n, module, "weight", KERF_SHAPE(n->config->vocabulary, width));
  if (n->tuning && n->tuning->word_rows) {
    kerf_tensor all = {{KERF_I32, KERF_SHAPE(n->config->vocabulary)}, (void *)n->tuning->word_rows};
    rows = kerf_build_take(n->b, kerf_build_constant(n->b, &all), rows);
  }
  return kerf_build_convert(n->b, kerf_build_take(n->b, n->words, rows), KERF_F32);
}

kerf_value *kerf_net_add_types(kerf_net *n, kerf_value *x) {
  if (!n->config->token_types) return x;
  kerf_value *table = kerf_net_tensor(n, "embeddings.token_type_embeddings", "weight",
                                      KERF_SHAPE(n->config->token_types, kerf_width_of(x)));
  kerf_value *types = n->layout.types;
  return kerf_nn_add_trailing(
      n->b, x, types ? kerf_build_take(n->b, table, types) : kerf_nn_pick(n->b, table, 0, 0));
}

// Padding has the position `pad_id`, and a text's other tokens count on from there.
static kerf_value *positions_past_padding(const kerf_net *n) {
  kerf_builder *b = n->b;
  kerf_value *counts = kerf_nn_compare(b, n->layout.ids, KERF_NE, n->config->pad_id);
  counts = kerf_build_convert(b, counts, KERF_I32);
  kerf_value *running =
      kerf_build(b, KERF_OP_SCAN, &(kerf_attrs){.scan = {KERF_OP_ADD, 1}}, &counts, 1);
  if (n->layout.ranges) {
    kerf_value *before = kerf_build_binary(b, KERF_OP_SUBTRACT, running, counts);
    kerf_value *starts = kerf_nn_pick(b, kerf_token_ranges(b, &n->layout), 2, 0);
    running = kerf_build_binary(b, KERF_OP_SUBTRACT, running,
                                kerf_nn_index_select(b, before, starts, 1, 1));
  }
  running = kerf_build_binary(b, KERF_OP_MULTIPLY, running, counts);
  return kerf_build_with(b, KERF_OP_ADD, running, n->config->pad_id);
}

kerf_value *kerf_net_add_positions(kerf_net *n, kerf_value *x) {
  kerf_builder *b = n->b;
  kerf_value *table = kerf_net_tensor(n, "embeddings.position_embeddings", "weight",
                                      KERF_SHAPE(n->config->positions, kerf_width_of(x)));
  int64_t length = n->layout.ids->type.shape.dims[1], longest = kerf_longest_sequence(n->config);
  if (!n->layout.ranges && length > longest)
    KERF_BAD_SETTING(n->settings, KERF_INVALID,
                     "input_ids has sequences of %" PRId64 " tokens, and the model has %" PRId64
                     " positions (max_position_embeddings)",
                     length, longest);
  if (n->config->family->positions_skip_padding)
    table = kerf_build_take(b, table, positions_past_padding(n));
  else if (n->layout.ranges)
    table = kerf_build_take(b, table, kerf_token_positions(b, &n->layout));
  else
    table = kerf_nn_slice(b, table, 0, 0, length);
  return kerf_nn_add_trailing(b, x, table);
}

kerf_value *kerf_net_bert_embeddings(kerf_net *n, int64_t width) {
  kerf_value *x = kerf_net_add_types(n, kerf_net_words(n, "embeddings.word_embeddings", width));
  if (!n->config->family->has_rotary_positions) x = kerf_net_add_positions(n, x);
  return kerf_net_norm(n, "embeddings.LayerNorm", x);
}

void kerf_net_set_distances(kerf_net *n,
                            int32_t (*column_of)(const kerf_net *n, int64_t distance)) {
  int64_t reach = n->layout.ids->type.shape.dims[1] - 1;
  if (n->layout.ranges) reach = kerf_min(reach, n->config->positions);
  int32_t *columns = KERF_NEW(n->b->graph->arena, int32_t, 2 * reach + 1);
  for (int64_t distance = -reach; distance <= reach; distance++)
    columns[distance + reach] = column_of(n, distance);
  n->distances = kerf_build_constant(
      n->b, &(kerf_tensor){{KERF_I32, KERF_SHAPE(1, 1, 1, 2 * reach + 1)}, columns});
}
