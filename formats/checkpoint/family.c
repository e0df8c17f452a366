#include "formats/checkpoint/family.h"

static const char *const bert_block[KERF_BLOCK_PARTS] = {"attention.self.query",
                                                         "attention.self.key",
                                                         "attention.self.value",
                                                         "attention.output.dense",
                                                         "attention.output.LayerNorm",
                                                         "intermediate.dense",
                                                         "output.dense",
                                                         "output.LayerNorm"};
static const char *const distilbert_block[KERF_BLOCK_PARTS] = {
    "attention.q_lin", "attention.k_lin", "attention.v_lin", "attention.out_lin",
    "sa_layer_norm",   "ffn.lin1",        "ffn.lin2",        "output_layer_norm"};
static const char *const mpnet_block[KERF_BLOCK_PARTS] = {
    "attention.attn.q",    "attention.attn.k",   "attention.attn.v", "attention.attn.o",
    "attention.LayerNorm", "intermediate.dense", "output.dense",     "output.LayerNorm"};

static const char *const distilbert_keys[] = {"hidden_size",
                                              "dim",
                                              "intermediate_size",
                                              "hidden_dim",
                                              "num_attention_heads",
                                              "n_heads",
                                              "num_hidden_layers",
                                              "n_layers",
                                              "hidden_act",
                                              "activation",
                                              NULL};

static const kerf_classifier bert_classifier = {"pooler.dense", kerf_nn_tanh, "classifier"};
static const kerf_classifier distilbert_classifier = {"pre_classifier", kerf_nn_relu, "classifier"};
static const kerf_classifier roberta_classifier = {"classifier.dense", kerf_nn_tanh,
                                                   "classifier.out_proj"};

#define LIKE_ROBERTA                                                                              \
  "roberta.", "encoder.layer.", bert_block, .classifier = &roberta_classifier, .layer_count = 12, \
                                            .pad_id = 1, .has_token_types = true,                 \
                                            .positions_skip_padding = true

const kerf_family kerf_families[] = {
    {"bert", "Bert", "bert.", "encoder.layer.", bert_block, .classifier = &bert_classifier,
     .vocabulary = 30522, .layer_count = 12, .has_token_types = true},
    {"distilbert", "DistilBert", "distilbert.", "transformer.layer.", distilbert_block,
     distilbert_keys, &distilbert_classifier, .vocabulary = 30522, .layer_count = 6,
     .has_fixed_epsilon = true},
    {"roberta", "Roberta", LIKE_ROBERTA, .vocabulary = 50265},
    {"xlm-roberta", "XLMRoberta", LIKE_ROBERTA, .vocabulary = 30522},
    {"camembert", "Camembert", LIKE_ROBERTA, .vocabulary = 30522},
    {"mpnet", "MPNet", "mpnet.", "encoder.layer.", mpnet_block, .classifier = &roberta_classifier,
     .vocabulary = 30527, .layer_count = 12, .pad_id = 1, .positions_skip_padding = true,
     .distance_table = "encoder.relative_attention_bias"},
    {NULL},
};
