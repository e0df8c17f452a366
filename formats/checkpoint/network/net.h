// What a family builds its network with. Errors go to the builder.
//
// A family asks for each weight by its name and shape, where it uses it. The importer builds each
// function once for a single token, and that declares the model's variables.
#ifndef KERF_FORMATS_CHECKPOINT_NETWORK_NET_H
#define KERF_FORMATS_CHECKPOINT_NETWORK_NET_H

#include "base/text.h"
#include "formats/checkpoint/config.h"
#include "formats/checkpoint/network/pooling.h"
#include "formats/checkpoint/tuning.h"
#include "formats/checkpoint/weights.h"

// The modules of a layer. Where two names are the same, that module holds both, in the order here.
typedef struct kerf_block_names {
  const char *layers;  // Layer N's modules are under this, N and a dot.
  const char *query, *key, *value, *attention_output, *attention_norm;
  const char *expand, *contract, *output_norm;
  const char *gate;  // Its activation multiplies what `expand` gives. May be NULL.
  bool gate_comes_first;
} kerf_block_names;

typedef enum kerf_norm_kind {
  KERF_LAYER_NORM,
  KERF_RMS_NORM,
  KERF_GEMMA_NORM,  // An RMS norm whose weights are stored less 1.
  KERF_NO_NORM      // Only the scale and the offset.
} kerf_norm_kind;

struct kerf_net {
  kerf_builder *b;
  const kerf_encoder_config *config;
  const kerf_settings *settings;
  const kerf_weights *weights;
  kerf_layout layout;

  kerf_map *declared;            // From a variable's name to its index in the model.
  kerf_model *declaring;         // The model, as it is imported. Otherwise NULL, and then
  kerf_value *const *variables;  // these are its variables.

  // For fine-tuning; see tuning.h. Each may be NULL. The keys are those of the tokens in hand.
  kerf_tuning *tuning;
  kerf_value *keys, *places;

  int64_t layer;
  const char *prefix;  // Goes before the names of modules.
  // If it is set, the layer gives only these tokens, one for each text. No others are read after
  // it.
  kerf_value *only;

  // These start as BERT's.
  const kerf_block_names *names;
  struct {
    bool attention, attention_output, expand, contract, norm;
  } lacks_bias;
  kerf_norm_kind norm;
  double epsilon;
  kerf_activation activation;
  kerf_pooling_mode head_pooling;  // For the head of a whole text.
  bool head_skips_pad_id, has_pooler;
  kerf_value *words;  // The table of their vectors.
  // For attention by distance, each may be NULL: the column of each distance, and the family's
  // table.
  kerf_value *distances, *distance_table;
  kerf_rotation rotations[2];  // Of the layers without and with a window, once they are built.
};

// modules.c. Each gives the ops that follow the scope of its module.
static inline int64_t kerf_width_of(const kerf_value *x) {
  return x->type.shape.rank ? x->type.shape.dims[x->type.shape.rank - 1] : 1;
}
void kerf_net_enter_parent(kerf_net *n, const char *module);
bool kerf_net_has(const kerf_net *n, const char *tensor);
// `role` is such as "weight".
kerf_value *kerf_net_tensor(kerf_net *n, const char *module, const char *role, kerf_shape shape);
kerf_value *kerf_net_dense(kerf_net *n, const char *module, kerf_value *x, int64_t outputs);
// One of `count` equal layers that a module holds. Each gets variables of its own, under `name`, so
// that it can be split by itself. A `count` of 0 or 1 is the whole module.
typedef struct kerf_dense_part {
  bool lacks_bias;
  int index, count;
  const char *name;
  bool takes_adapter;
} kerf_dense_part;
kerf_value *kerf_net_dense_part(kerf_net *n, const char *module, kerf_value *x, int64_t outputs,
                                kerf_dense_part part);
kerf_value *kerf_net_norm(kerf_net *n, const char *module, kerf_value *x);

// dropout.c. Without keys these change nothing.
typedef enum kerf_dropout_site {
  KERF_DROP_EMBEDDINGS,
  KERF_DROP_WEIGHTS,  // Of attention, as rows x heads x queries x keys.
  KERF_DROP_ATTENDED,
  KERF_DROP_OUTPUT,  // Of a feed-forward network.
  KERF_DROP_HEAD
} kerf_dropout_site;
kerf_value *kerf_net_drop(kerf_net *n, kerf_dropout_site site, kerf_value *x);
kerf_value *kerf_net_drop_weights(kerf_net *n, kerf_value *query_keys, kerf_value *weights);

// embeddings.c. The last two use BERT's names.
kerf_value *kerf_net_words(kerf_net *n, const char *module, int64_t width);
kerf_value *kerf_net_add_types(kerf_net *n, kerf_value *x);
kerf_value *kerf_net_add_positions(kerf_net *n, kerf_value *x);
kerf_value *kerf_net_bert_embeddings(kerf_net *n, int64_t width);
// Sets `distances`. `column_of` gets the key's position less the query's.
void kerf_net_set_distances(kerf_net *n, int32_t (*column_of)(const kerf_net *n, int64_t distance));

// rotary.c
typedef struct kerf_rotary_keys {
  const char *theta;       // The key of the default base.
  const char *layer_type;  // The part of rope_parameters that applies, if the family has parts.
  bool ignores_scaling;    // Of the key rope_scaling.
} kerf_rotary_keys;
kerf_rotation kerf_net_rotation(kerf_net *n, int64_t head_size, kerf_rotary_keys keys);

// attention.c
typedef struct kerf_heads {
  int64_t count, key_count, size;
  kerf_attention_attrs attrs;
  // Rows x length x heads x size. Grouped heads take two dimensions.
  kerf_value *query, *key, *value;
  kerf_value *tables[KERF_MOST_ATTENTION_BIASES];  // With `distances`; the second may be NULL.
  bool masks_queries;                              // Padding attends evenly to all tokens.
} kerf_heads;
// Heads that share `width`, unless the setting `size_key`, which may be NULL, gives their size.
kerf_heads kerf_net_heads(kerf_net *n, int64_t width, const char *size_key);
void kerf_net_project(kerf_net *n, kerf_heads *heads, kerf_value *query, kerf_value *key,
                      kerf_value *value);
// Turns the queries and the keys.
void kerf_net_rotate(kerf_net *n, kerf_heads *heads, kerf_rotary_keys keys);
// Whether this layer has a window, by layer_types or else by `usually`.
bool kerf_net_layer_slides(kerf_net *n, bool usually);
// Attends, and applies the output layer. It gives the tokens that kerf_net_narrow does.
kerf_value *kerf_net_attend(kerf_net *n, const kerf_heads *heads, int64_t width);
kerf_value *kerf_net_narrow(kerf_net *n, kerf_value *x);  // To the tokens of `only`.

// blocks.c
extern const kerf_block_names kerf_bert_names;
kerf_value *kerf_net_feed_forward(kerf_net *n, kerf_value *x);
kerf_value *kerf_net_add_and_norm(kerf_net *n, const char *module, kerf_value *update,
                                  kerf_value *residual);
// The rest of a layer of BERT's, once its heads are projected from `x`.
kerf_value *kerf_net_finish_layer(kerf_net *n, const kerf_heads *heads, kerf_value *x);
kerf_value *kerf_bert_layer(kerf_net *n, kerf_value *x);
kerf_value *kerf_bert_pooler(kerf_net *n, kerf_value *x);
// BERT's last layer, by the architecture.
kerf_value *kerf_net_classify(kerf_net *n, kerf_value *x);
// That, after the family's pooler for the head of a whole text.
kerf_value *kerf_bert_head(kerf_net *n, kerf_value *x);
// The same with a hidden layer of its own, under `classifier`.
kerf_value *kerf_net_deep_head(kerf_net *n, kerf_value *x, kerf_activation activation);
// A dense layer to the width of the words' table, an activation and a norm.
kerf_value *kerf_net_transform(kerf_net *n, const char *dense, const char *norm,
                               kerf_activation activation, kerf_value *x);
// The words' logits. The weight and the bias may be tied to the words' table and to that of the
// module `bias_module`; with NULL there is no bias.
kerf_value *kerf_net_decode(kerf_net *n, const char *module, const char *bias_module,
                            kerf_value *x);
kerf_value *kerf_bert_word_logits(kerf_net *n, kerf_value *x);

#endif
