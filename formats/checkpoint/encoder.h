// A checkpoint's functions, and the graphs that they compute.
#ifndef KERF_FORMATS_CHECKPOINT_ENCODER_H
#define KERF_FORMATS_CHECKPOINT_ENCODER_H

#include "formats/checkpoint/sentence.h"
#include "formats/checkpoint/tuning.h"
#include "formats/checkpoint/weights.h"

typedef struct kerf_encoder {
  kerf_encoder_config config;
  kerf_weights *weights;
  kerf_map declared;  // From a variable's name to its index.
  kerf_sentence_config sentence;
  kerf_tuning *tuning;  // Or NULL.
  int prompt_tokens;    // That pooling leaves out.
} kerf_encoder;

// Gives the model its functions and its variables. It consumes `sentence_problem`, which says why
// the sentence's modules cannot be built, or is NULL. That does not stand in the way of `main`.
KERF_MUST_USE kerf_status kerf_encoder_declare(kerf_model *model, kerf_encoder *encoder,
                                               kerf_status sentence_problem);

#endif
