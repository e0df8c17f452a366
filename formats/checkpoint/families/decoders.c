// Llama, Mistral, Qwen2, Qwen3 and Gemma 3, as embedders and classifiers. The settings that start
// with "kerf." say how they differ.
#include "formats/checkpoint/network/net.h"

static bool is_on(const kerf_net *n, const char *key) {
  return kerf_setting_is_on(n->settings, key);
}

static kerf_value *start(kerf_net *n) {
  static const kerf_block_names names = {
      "layers.",          "self_attn.q_proj", "self_attn.k_proj",
      "self_attn.v_proj", "self_attn.o_proj", "input_layernorm",
      "mlp.up_proj",      "mlp.down_proj",    "post_attention_layernorm",
      "mlp.gate_proj"};
  n->names = &names;
  n->norm = KERF_RMS_NORM;
  n->lacks_bias.attention = !is_on(n, "attention_bias");
  n->lacks_bias.attention_output = !is_on(n, "kerf.output_bias");
  n->lacks_bias.expand = n->lacks_bias.contract = !is_on(n, "mlp_bias");
  n->lacks_bias.norm = true;
  n->head_pooling = KERF_POOL_LAST;
  n->head_skips_pad_id = kerf_setting_integer(n->settings, "pad_token_id", -1) == n->config->pad_id;
  return kerf_net_words(n, "embed_tokens", n->config->hidden);
}

// `window` counts the query's own token, and is 0 for none.
static kerf_heads heads_with(kerf_net *n, int64_t window, bool is_causal) {
  kerf_heads heads = kerf_net_heads(n, n->config->hidden, "head_dim");
  heads.key_count = kerf_setting_size(n->settings, "num_key_value_heads", heads.count);
  if (heads.count % heads.key_count)
    KERF_BAD_SETTING(n->settings, KERF_INVALID,
                     "num_attention_heads is not a multiple of num_key_value_heads");
  if (window) heads.attrs.low = is_causal - window;
  if (window || is_causal) heads.attrs.high = is_causal ? 0 : window;
  return heads;
}

static kerf_value *attend(kerf_net *n, kerf_heads *heads, kerf_rotary_keys keys, kerf_value *x) {
  x = kerf_net_norm(n, n->names->attention_norm, x);
  kerf_net_project(n, heads, x, x, x);
  if (is_on(n, "kerf.norms_heads")) {
    heads->query = kerf_net_norm(n, "self_attn.q_norm", heads->query);
    heads->key = kerf_net_norm(n, "self_attn.k_norm", heads->key);
  }
  kerf_net_rotate(n, heads, keys);
  return kerf_net_attend(n, heads, n->config->hidden);
}

static int64_t window_of(kerf_net *n) {
  return is_on(n, "sliding_window") ? kerf_setting_size(n->settings, "sliding_window", 0) : 0;
}

static kerf_value *layer_with(kerf_net *n, kerf_value *x, int64_t window) {
  kerf_heads heads = heads_with(n, window, is_on(n, "is_causal"));
  kerf_value *y = attend(n, &heads, (kerf_rotary_keys){"rope_theta"}, x);
  x = kerf_build_binary(n->b, KERF_OP_ADD, y, kerf_net_narrow(n, x));
  y = kerf_net_feed_forward(n, kerf_net_norm(n, n->names->output_norm, x));
  return kerf_build_binary(n->b, KERF_OP_ADD, y, x);
}

static kerf_value *llama_layer(kerf_net *n, kerf_value *x) { return layer_with(n, x, 0); }

// Transformers takes a config with layer_types for Ministral's, which differs in nothing else.
static kerf_value *mistral_layer(kerf_net *n, kerf_value *x) {
  return layer_with(n, x, kerf_net_layer_slides(n, true) ? window_of(n) : 0);
}

static kerf_value *qwen_layer(kerf_net *n, kerf_value *x) {
  bool slides = kerf_net_layer_slides(
      n, n->layer >= kerf_setting_integer(n->settings, "max_window_layers", 28));
  return layer_with(n, x, slides && is_on(n, "use_sliding_window") ? window_of(n) : 0);
}

static kerf_value *head(kerf_net *n, kerf_value *x) {
  kerf_head kind = n->config->architecture->head;
  if (kind == KERF_HEAD_SPAN) return kerf_net_classify(n, x);
  bool lacks_bias = kind == KERF_HEAD_SEQUENCE || !is_on(n, "token_classification_bias");
  return kerf_net_dense_part(n, "score", x, n->config->labels, (kerf_dense_part){lacks_bias});
}

static kerf_value *word_logits(kerf_net *n, kerf_value *x) {
  return kerf_net_decode(n, "lm_head", NULL, x);
}

#define DECODER(type, class, defaults, start, layer, word_logits)                             \
  {                                                                                           \
    type, class, KERF_NAMES("model.", "transformer."),                                        \
        defaults                                                                              \
        " hidden_size=4096 num_hidden_layers=32 num_attention_heads=32 hidden_act=silu "      \
        "rms_norm_eps=1e-6 layer_norm_eps:=$rms_norm_eps type_vocab_size:=0 is_causal=1 "     \
        "tie_word_embeddings=0 token_classification_bias=1 kerf.output_bias=$attention_bias " \
        "hidden_dropout_prob:=0 attention_dropout=0 "                                         \
        "attention_probs_dropout_prob:=$attention_dropout",                                   \
        start, layer, head, word_logits, .final_norm = "norm", .has_rotary_positions = true,  \
                                         .is_decoder = true                                   \
  }

const kerf_family kerf_llama_family = DECODER(
    "llama", "Llama", "vocab_size=32000 intermediate_size=11008 max_position_embeddings=2048",
    start, llama_layer, word_logits);
const kerf_family kerf_mistral_family =
    DECODER("mistral", "Mistral",
            "vocab_size=32000 intermediate_size=14336 max_position_embeddings=131072 "
            "num_key_value_heads=8 sliding_window=4096 attention_bias:=0 mlp_bias:=0",
            start, mistral_layer, word_logits);

#define QWEN                                                                 \
  "vocab_size=151936 intermediate_size=22016 max_position_embeddings=32768 " \
  "num_key_value_heads=32 sliding_window=4096 mlp_bias:=0 "
const kerf_family kerf_qwen2_family = DECODER(
    "qwen2", "Qwen2", QWEN "attention_bias:=1 kerf.output_bias=0", start, qwen_layer, word_logits);
const kerf_family kerf_qwen3_family = DECODER(
    "qwen3", "Qwen3", QWEN "head_dim=128 kerf.norms_heads=1", start, qwen_layer, word_logits);

static kerf_value *start_gemma(kerf_net *n) {
  kerf_value *x = start(n);
  n->norm = KERF_GEMMA_NORM;
  return kerf_build_with(n->b, KERF_OP_MULTIPLY, x, sqrt((double)n->config->hidden));
}

// It has a norm after each block too.
static kerf_value *gemma_layer(kerf_net *n, kerf_value *x) {
  bool slides = kerf_net_layer_slides(
      n, (n->layer + 1) % kerf_setting_size(n->settings, "sliding_window_pattern", 6));
  bool halves_window = is_on(n, "use_bidirectional_attention");
  kerf_heads heads = heads_with(n, slides ? window_of(n) >> halves_window : 0,
                                !halves_window && is_on(n, "is_causal"));
  heads.attrs.scale = 1 / sqrt(kerf_setting_number(n->settings, "query_pre_attn_scalar", 256));
  kerf_rotary_keys keys = {"rope_theta", "full_attention"};
  if (slides)
    keys = (kerf_rotary_keys){"rope_local_base_freq", "sliding_attention", .ignores_scaling = true};
  kerf_value *y = kerf_net_norm(n, "post_attention_layernorm", attend(n, &heads, keys, x));
  x = kerf_build_binary(n->b, KERF_OP_ADD, y, kerf_net_narrow(n, x));
  y = kerf_net_feed_forward(n, kerf_net_norm(n, "pre_feedforward_layernorm", x));
  return kerf_build_binary(n->b, KERF_OP_ADD, kerf_net_norm(n, "post_feedforward_layernorm", y), x);
}

static kerf_value *gemma_word_logits(kerf_net *n, kerf_value *x) {
  x = word_logits(n, x);
  double cap = kerf_setting_number(n->settings, "final_logit_softcapping", 0);
  if (cap == 0) return x;
  x = kerf_nn_tanh(n->b, kerf_build_with(n->b, KERF_OP_DIVIDE, x, cap));
  return kerf_build_with(n->b, KERF_OP_MULTIPLY, x, cap);
}

const kerf_family kerf_gemma3_family = DECODER(
    "gemma3_text", "Gemma3Text",
    "vocab_size=262208 hidden_size=2304 intermediate_size=9216 num_hidden_layers=26 "
    "num_attention_heads=8 num_key_value_heads=4 head_dim=256 max_position_embeddings=131072 "
    "hidden_activation=gelu_pytorch_tanh hidden_act:=$hidden_activation pad_token_id=0 "
    "tie_word_embeddings=1 sliding_window=4096 rope_theta=1e6 mlp_bias:=0 kerf.norms_heads=1",
    start_gemma, gemma_layer, gemma_word_logits);
