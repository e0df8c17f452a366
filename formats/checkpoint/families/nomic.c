// NomicBERT and GTE: BERT with rotary positions and gates. Their checkpoints have either their
// makers' names or Transformers' own.
#include "formats/checkpoint/network/net.h"

static kerf_value *start_with(kerf_net *n, const kerf_block_names *makers) {
  static const kerf_block_names own = {
      "layers.",          "self_attn.q_proj", "self_attn.k_proj",
      "self_attn.v_proj", "self_attn.o_proj", "post_attention_layernorm",
      "mlp.up_proj",      "mlp.down_proj",    "post_mlp_layernorm",
      "mlp.gate_proj"};
  n->names = kerf_net_has(n, "layers.0.self_attn.q_proj.weight") ? &own : makers;
  n->has_pooler = false;
  n->lacks_bias.expand = true;
  kerf_value *x =
      kerf_net_add_types(n, kerf_net_words(n, "embeddings.word_embeddings", n->config->hidden));
  return kerf_net_norm(n, kerf_net_has(n, "emb_ln.weight") ? "emb_ln" : "embeddings.LayerNorm", x);
}

static kerf_value *layer(kerf_net *n, kerf_value *x) {
  kerf_heads heads = kerf_net_heads(n, n->config->hidden, "head_dim");
  kerf_net_project(n, &heads, x, x, x);
  kerf_net_rotate(n, &heads, (kerf_rotary_keys){"rope_theta"});
  return kerf_net_finish_layer(n, &heads, x);
}

static kerf_value *start_nomic(kerf_net *n) {
  static const kerf_block_names names = {"encoder.layers.", "attn.Wqkv", "attn.Wqkv", "attn.Wqkv",
                                         "attn.out_proj",   "norm1",     "mlp.fc11",  "mlp.fc2",
                                         "norm2",           "mlp.fc12"};
  // Only the makers' own code builds these.
  for (const char *const *key =
           KERF_NAMES("prenorm", "qkv_proj_bias", "mlp_fc1_bias", "mlp_fc2_bias",
                      "rotary_emb_interleaved", "moe_every_n_layers", "use_rms_norm");
       *key; key++)
    kerf_setting_refuse(n->settings, *key, "that variant of NomicBERT");
  n->lacks_bias.attention = n->lacks_bias.attention_output = n->lacks_bias.contract = true;
  return start_with(n, &names);
}

static kerf_value *nomic_word_logits(kerf_net *n, kerf_value *x) {
  if (kerf_net_has(n, "cls.predictions.transform.LayerNorm.weight"))
    return kerf_bert_word_logits(n, x);
  x = kerf_net_transform(n, "cls.predictions.transform.dense",
                         "cls.predictions.transform.layer_norm", n->activation, x);
  return kerf_net_decode(n, "cls.predictions.decoder", "cls.predictions", x);
}

const kerf_family kerf_nomic_family = {
    "nomic_bert",
    "NomicBert",
    KERF_NAMES("nomic_bert.", "bert."),
    "vocab_size=30528 hidden_act=silu max_position_embeddings=2048 hidden_size=$n_embd "
    "num_attention_heads=$n_head num_hidden_layers=$n_layer intermediate_size=$n_inner "
    "rope_theta=$rotary_emb_base rope_theta=1000 hidden_dropout_prob=0 "
    "attention_probs_dropout_prob=0",
    start_nomic,
    layer,
    kerf_bert_head,
    nomic_word_logits,
    kerf_bert_pooler,
    .has_rotary_positions = true};

static kerf_value *start_gte(kerf_net *n) {
  static const kerf_block_names names = {
      "encoder.layer.",     "attention.qkv_proj", "attention.qkv_proj",
      "attention.qkv_proj", "attention.o_proj",   "attn_ln",
      "mlp.up_gate_proj",   "mlp.down_proj",      "mlp_ln",
      "mlp.up_gate_proj"};
  return start_with(n, &names);
}

static kerf_value *gte_word_logits(kerf_net *n, kerf_value *x) {
  const char *norm =
      kerf_net_has(n, "lm_head.layer_norm.weight") ? "lm_head.layer_norm" : "lm_head.norm";
  x = kerf_net_transform(n, "lm_head.dense", norm, kerf_nn_gelu, x);
  return kerf_net_decode(n, "lm_head.decoder", "lm_head.decoder", x);
}

const kerf_family kerf_gte_family = {
    "gte",
    "Gte",
    KERF_NAMES("gte.", "new."),
    "vocab_size=250048 max_position_embeddings=8192 type_vocab_size=1 pad_token_id=1 "
    "rope_theta=160000",
    start_gte,
    layer,
    kerf_bert_head,
    gte_word_logits,
    kerf_bert_pooler,
    .has_rotary_positions = true};
