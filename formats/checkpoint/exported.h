// An exported graph as the encoder of a text model. Its arguments are the token ids, the mask and
// the token types, by those names or in that order. Its results say what kind of model it is.
#ifndef KERF_FORMATS_CHECKPOINT_EXPORTED_H
#define KERF_FORMATS_CHECKPOINT_EXPORTED_H

#include "formats/checkpoint/folders.h"
#include "formats/checkpoint/network/net.h"

// These run under the caller's guard. The first gives `model` the graph's variables.
KERF_MUST_USE kerf_status kerf_open_exported(kerf_model *model,
                                             const kerf_checkpoint_folders *folders,
                                             kerf_encoder_config *out);
KERF_MUST_USE kerf_status kerf_survey_exported(kerf_arena *arena,
                                               const kerf_checkpoint_folders *folders,
                                               kerf_encoder_config *out);

// Each is f32, or NULL if the graph does not give it. The second logits are an answer's ends.
typedef struct kerf_exported_results {
  kerf_value *tokens, *vectors, *logits[2];
} kerf_exported_results;
kerf_exported_results kerf_run_exported(kerf_net *n);

#endif
