// BERT, and the families that differ from it in little but names: DistilBERT, RoBERTa and its kin,
// MPNet and ELECTRA.
#include <stdlib.h>
#include <string.h>

#include "formats/checkpoint/network/net.h"

static kerf_value *start_bert(kerf_net *n) {
  return kerf_net_bert_embeddings(n, n->config->hidden);
}

const kerf_family kerf_bert_family = {
    "bert",          "Bert",          KERF_NAMES("bert."), "",
    start_bert,      kerf_bert_layer, kerf_bert_head,      kerf_bert_word_logits,
    kerf_bert_pooler};

static kerf_value *start_distilbert(kerf_net *n) {
  static const kerf_block_names names = {
      "transformer.layer.", "attention.q_lin",   "attention.k_lin",
      "attention.v_lin",    "attention.out_lin", "sa_layer_norm",
      "ffn.lin1",           "ffn.lin2",          "output_layer_norm"};
  n->names = &names;
  return start_bert(n);
}

static kerf_value *distilbert_head(kerf_net *n, kerf_value *x) {
  if (n->config->architecture->head == KERF_HEAD_SEQUENCE)
    x = kerf_nn_relu(n->b, kerf_net_dense(n, "pre_classifier", x, n->config->hidden));
  return kerf_net_classify(n, x);
}

static kerf_value *distilbert_word_logits(kerf_net *n, kerf_value *x) {
  x = kerf_net_transform(n, "vocab_transform", "vocab_layer_norm", n->activation, x);
  return kerf_net_decode(n, "vocab_projector", "vocab_projector", x);
}

const kerf_family kerf_distilbert_family = {
    "distilbert",
    "DistilBert",
    KERF_NAMES("distilbert."),
    "hidden_size=$dim num_attention_heads=$n_heads n_layers=6 num_hidden_layers=$n_layers "
    "hidden_dim=3072 intermediate_size:=$hidden_dim activation=gelu hidden_act:=$activation "
    "type_vocab_size:=0 layer_norm_eps:=1e-12 dropout=0.1 hidden_dropout_prob:=$dropout "
    "attention_dropout=0.1 attention_probs_dropout_prob:=$attention_dropout "
    "kerf.attended_dropout=0 seq_classif_dropout=0.2 classifier_dropout:=$seq_classif_dropout",
    start_distilbert,
    kerf_bert_layer,
    distilbert_head,
    distilbert_word_logits};

static kerf_value *roberta_head(kerf_net *n, kerf_value *x) {
  return kerf_net_deep_head(n, x, kerf_nn_tanh);
}

static kerf_value *roberta_word_logits(kerf_net *n, kerf_value *x) {
  x = kerf_net_transform(n, "lm_head.dense", "lm_head.layer_norm", kerf_nn_gelu, x);
  return kerf_net_decode(n, "lm_head.decoder", "lm_head", x);
}

#define LIKE_ROBERTA                                                    \
  kerf_bert_layer, roberta_head, roberta_word_logits, kerf_bert_pooler, \
      .positions_skip_padding = true
const kerf_family kerf_roberta_family = {"roberta",          "Roberta",  KERF_NAMES("roberta."),
                                         "vocab_size=50265", start_bert, LIKE_ROBERTA};
const kerf_family kerf_xlm_roberta_family = {
    "xlm-roberta", "XLMRoberta", KERF_NAMES("roberta."), "", start_bert, LIKE_ROBERTA};
const kerf_family kerf_camembert_family = {"camembert", "Camembert", KERF_NAMES("roberta."),
                                           "",          start_bert,  LIKE_ROBERTA};

enum { MPNET_BUCKETS = 32 };

// Each direction has half of the buckets: eight of one distance each, then two for each doubling.
static int32_t mpnet_bucket(KERF_UNUSED const kerf_net *n, int64_t distance) {
  int32_t bucket = (int32_t)kerf_min(llabs(distance), 8);
  for (int64_t square = 128; bucket < 15 && square <= distance * distance; square *= 2) bucket++;
  return bucket + (distance > 0 ? MPNET_BUCKETS / 2 : 0);
}

static kerf_value *start_mpnet(kerf_net *n) {
  static const kerf_block_names names = {
      "encoder.layer.",     "attention.attn.q", "attention.attn.k",
      "attention.attn.v",   "attention.attn.o", "attention.LayerNorm",
      "intermediate.dense", "output.dense",     "output.LayerNorm"};
  n->names = &names;
  kerf_value *x = start_bert(n);
  int64_t heads = kerf_net_heads(n, n->config->hidden, NULL).count;
  kerf_value *table = kerf_net_tensor(n, "encoder.relative_attention_bias", "weight",
                                      KERF_SHAPE(MPNET_BUCKETS, heads));
  table = kerf_build_transpose(n->b, kerf_build_convert(n->b, table, KERF_F32), KERF_LIST(1, 0));
  n->distance_table = kerf_build_reshape(n->b, table, KERF_SHAPE(1, 1, heads, MPNET_BUCKETS));
  kerf_net_set_distances(n, mpnet_bucket);
  return x;
}

const kerf_family kerf_mpnet_family = {"mpnet",
                                       "MPNet",
                                       KERF_NAMES("mpnet."),
                                       "vocab_size=30527 type_vocab_size:=0 pad_token_id:=1",
                                       start_mpnet,
                                       LIKE_ROBERTA};

static kerf_value *start_electra(kerf_net *n) {
  int64_t width = kerf_setting_size(n->settings, "embedding_size", 128);
  kerf_value *x = kerf_net_bert_embeddings(n, width);
  return width == n->config->hidden ? x
                                    : kerf_net_dense(n, "embeddings_project", x, n->config->hidden);
}

static kerf_value *electra_head(kerf_net *n, kerf_value *x) {
  return kerf_net_deep_head(n, x, kerf_nn_gelu);
}

// The discriminator gives each token one logit, for its having been replaced.
static kerf_value *electra_word_logits(kerf_net *n, kerf_value *x) {
  if (strcmp(n->config->architecture->name, "ForPreTraining") == 0) {
    x = n->activation(n->b,
                      kerf_net_dense(n, "discriminator_predictions.dense", x, n->config->hidden));
    return kerf_nn_pick(n->b, kerf_net_dense(n, "discriminator_predictions.dense_prediction", x, 1),
                        2, 0);
  }
  x = kerf_net_transform(n, "generator_predictions.dense", "generator_predictions.LayerNorm",
                         kerf_nn_gelu, x);
  return kerf_net_decode(n, "generator_lm_head", "generator_lm_head", x);
}

const kerf_family kerf_electra_family = {
    "electra",
    "Electra",
    KERF_NAMES("electra."),
    "hidden_size=256 num_attention_heads=4 intermediate_size=1024",
    start_electra,
    kerf_bert_layer,
    electra_head,
    electra_word_logits};
