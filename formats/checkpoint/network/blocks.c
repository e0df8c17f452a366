// The layers and heads that several families share, most of them BERT's.
#include <string.h>

#include "formats/checkpoint/network/net.h"

const kerf_block_names kerf_bert_names = {
    "encoder.layer.",       "attention.self.query",   "attention.self.key",
    "attention.self.value", "attention.output.dense", "attention.output.LayerNorm",
    "intermediate.dense",   "output.dense",           "output.LayerNorm"};

kerf_value *kerf_net_feed_forward(kerf_net *n, kerf_value *x) {
  const kerf_block_names *names = n->names;
  int64_t inner = kerf_setting_size(n->settings, "intermediate_size", 0);
  int parts = names->gate && strcmp(names->gate, names->expand) == 0 ? 2 : 1;
  kerf_value *y = kerf_net_dense_part(
      n, names->expand, x, inner,
      (kerf_dense_part){n->lacks_bias.expand, names->gate_comes_first, parts, "up"});
  kerf_value *gate = y;
  if (names->gate)
    gate = kerf_net_dense_part(
        n, names->gate, x, inner,
        (kerf_dense_part){n->lacks_bias.expand, !names->gate_comes_first, parts, "gate"});
  kerf_net_enter_parent(n, names->expand);
  gate = n->activation(n->b, gate);
  y = names->gate ? kerf_build_binary(n->b, KERF_OP_MULTIPLY, gate, y) : gate;
  y = kerf_net_dense_part(n, names->contract, y, kerf_width_of(x),
                          (kerf_dense_part){n->lacks_bias.contract});
  return kerf_net_drop(n, KERF_DROP_OUTPUT, y);
}

kerf_value *kerf_net_add_and_norm(kerf_net *n, const char *module, kerf_value *update,
                                  kerf_value *residual) {
  kerf_net_enter_parent(n, module);
  return kerf_net_norm(n, module, kerf_build_binary(n->b, KERF_OP_ADD, update, residual));
}

kerf_value *kerf_net_finish_layer(kerf_net *n, const kerf_heads *heads, kerf_value *x) {
  x = kerf_net_narrow(n, x);
  x = kerf_net_add_and_norm(n, n->names->attention_norm,
                            kerf_net_attend(n, heads, kerf_width_of(x)), x);
  return kerf_net_add_and_norm(n, n->names->output_norm, kerf_net_feed_forward(n, x), x);
}

kerf_value *kerf_bert_layer(kerf_net *n, kerf_value *x) {
  kerf_heads heads = kerf_net_heads(n, n->config->hidden, NULL);
  heads.tables[0] = n->distance_table;
  kerf_net_project(n, &heads, x, x, x);
  return kerf_net_finish_layer(n, &heads, x);
}

kerf_value *kerf_bert_pooler(kerf_net *n, kerf_value *x) {
  return kerf_nn_tanh(n->b, kerf_net_dense(n, "pooler.dense", x, n->config->hidden));
}

kerf_value *kerf_net_classify(kerf_net *n, kerf_value *x) {
  const kerf_architecture *architecture = n->config->architecture;
  const char *module = architecture->head == KERF_HEAD_SPAN ? "qa_outputs"
                       : architecture->labels               ? "cls.seq_relationship"
                                                            : "classifier";
  return kerf_net_dense(n, module, kerf_net_drop(n, KERF_DROP_HEAD, x), n->config->labels);
}

kerf_value *kerf_bert_head(kerf_net *n, kerf_value *x) {
  if (n->config->architecture->head == KERF_HEAD_SEQUENCE) x = n->config->family->pooler(n, x);
  return kerf_net_classify(n, x);
}

kerf_value *kerf_net_deep_head(kerf_net *n, kerf_value *x, kerf_activation activation) {
  if (n->config->architecture->head != KERF_HEAD_SEQUENCE) return kerf_net_classify(n, x);
  x = activation(n->b, kerf_net_dense(n, "classifier.dense", kerf_net_drop(n, KERF_DROP_HEAD, x),
                                      n->config->hidden));
  return kerf_net_dense(n, "classifier.out_proj", kerf_net_drop(n, KERF_DROP_HEAD, x),
                        n->config->labels);
}

kerf_value *kerf_net_transform(kerf_net *n, const char *dense, const char *norm,
                               kerf_activation activation, kerf_value *x) {
  return kerf_net_norm(n, norm,
                       activation(n->b, kerf_net_dense(n, dense, x, kerf_width_of(n->words))));
}

// As in Transformers, a tensor that the file has counts, even where the config ties it.
kerf_value *kerf_net_decode(kerf_net *n, const char *module, const char *bias_module,
                            kerf_value *x) {
  kerf_arena *arena = n->b->graph->arena;
  int64_t words = n->config->vocabulary;
  kerf_value *weight = n->words, *bias = NULL;
  if (kerf_net_has(n, kerf_arena_printf(arena, "%s.weight", module)) ||
      !kerf_setting_is_on(n->settings, "tie_word_embeddings"))
    weight = kerf_net_tensor(n, module, "weight", KERF_SHAPE(words, kerf_width_of(x)));
  if (bias_module) {
    if (kerf_net_has(n, kerf_arena_printf(arena, "%s.bias", module))) bias_module = module;
    bias = kerf_net_tensor(n, bias_module, "bias", KERF_SHAPE(words));
  }
  n->b->scope = module;
  return kerf_nn_dense(n->b, x, weight, bias);
}

kerf_value *kerf_bert_word_logits(kerf_net *n, kerf_value *x) {
  x = kerf_net_transform(n, "cls.predictions.transform.dense",
                         "cls.predictions.transform.LayerNorm", n->activation, x);
  return kerf_net_decode(n, "cls.predictions.decoder", "cls.predictions", x);
}
