// ModernBERT: norms before the blocks, rotary positions, gates, and windows in most layers.
#include "formats/checkpoint/network/net.h"

static bool is_on(const kerf_net *n, const char *key) {
  return kerf_setting_is_on(n->settings, key);
}

static kerf_value *start(kerf_net *n) {
  static const kerf_block_names names = {"layers.",
                                         "attn.Wqkv",
                                         "attn.Wqkv",
                                         "attn.Wqkv",
                                         "attn.Wo",
                                         "attn_norm",
                                         "mlp.Wi",
                                         "mlp.Wo",
                                         "mlp_norm",
                                         "mlp.Wi",
                                         .gate_comes_first = true};
  n->names = &names;
  n->lacks_bias.attention = n->lacks_bias.attention_output = !is_on(n, "attention_bias");
  n->lacks_bias.expand = n->lacks_bias.contract = !is_on(n, "mlp_bias");
  n->lacks_bias.norm = !is_on(n, "norm_bias");
  if (kerf_setting_choice(n->settings, "classifier_pooling", KERF_NAMES("cls", "mean")))
    n->head_pooling = KERF_POOL_MEAN;
  return kerf_net_norm(n, "embeddings.norm",
                       kerf_net_words(n, "embeddings.tok_embeddings", n->config->hidden));
}

static kerf_value *layer(kerf_net *n, kerf_value *x) {
  kerf_heads heads = kerf_net_heads(n, n->config->hidden, NULL);
  kerf_rotary_keys keys = {"global_rope_theta", "full_attention"};
  if (kerf_net_layer_slides(
          n, n->layer % kerf_setting_size(n->settings, "global_attn_every_n_layers", 3))) {
    keys = (kerf_rotary_keys){"local_rope_theta", "sliding_attention"};
    heads.attrs.high = kerf_setting_size(
        n->settings, "sliding_window", kerf_setting_size(n->settings, "local_attention", 128) / 2);
    heads.attrs.low = -heads.attrs.high;
  }
  kerf_value *y = n->layer ? kerf_net_norm(n, n->names->attention_norm, x) : x;
  kerf_net_project(n, &heads, y, y, y);
  kerf_net_rotate(n, &heads, keys);
  y = kerf_net_attend(n, &heads, n->config->hidden);
  x = kerf_build_binary(n->b, KERF_OP_ADD, y, kerf_net_narrow(n, x));
  y = kerf_net_feed_forward(n, kerf_net_norm(n, n->names->output_norm, x));
  return kerf_build_binary(n->b, KERF_OP_ADD, y, x);
}

static kerf_value *transform(kerf_net *n, kerf_value *x) {
  x = kerf_net_dense_part(n, "head.dense", x, n->config->hidden,
                          (kerf_dense_part){!is_on(n, "classifier_bias")});
  return kerf_net_norm(n, "head.norm",
                       kerf_setting_activation(n->settings, "classifier_activation")(n->b, x));
}

static kerf_value *head(kerf_net *n, kerf_value *x) {
  return kerf_net_dense(n, "classifier", kerf_net_drop(n, KERF_DROP_HEAD, transform(n, x)),
                        n->config->labels);
}

static kerf_value *word_logits(kerf_net *n, kerf_value *x) {
  return kerf_net_decode(n, "decoder", is_on(n, "decoder_bias") ? "decoder" : NULL,
                         transform(n, x));
}

const kerf_family kerf_modernbert_family = {
    "modernbert",
    "ModernBert",
    KERF_NAMES("model."),
    "vocab_size=50368 intermediate_size=1152 num_hidden_layers=22 max_position_embeddings=8192 "
    "pad_token_id=50283 type_vocab_size:=0 hidden_activation=gelu hidden_act:=$hidden_activation "
    "norm_eps=1e-5 layer_norm_eps:=$norm_eps decoder_bias=1 global_rope_theta=160000 "
    "hidden_dropout_prob:=0 attention_dropout=0 attention_probs_dropout_prob:=$attention_dropout "
    "kerf.attended_dropout=$attention_dropout kerf.embedding_dropout=$embedding_dropout "
    "kerf.output_dropout=$mlp_dropout",
    start,
    layer,
    head,
    word_logits,
    .final_norm = "final_norm",
    .has_rotary_positions = true};
