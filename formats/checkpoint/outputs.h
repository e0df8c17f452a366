// What each of a checkpoint's functions gives: the family's layers, and then a head or modules.
#ifndef KERF_FORMATS_CHECKPOINT_OUTPUTS_H
#define KERF_FORMATS_CHECKPOINT_OUTPUTS_H

#include "formats/checkpoint/encoder.h"
#include "formats/checkpoint/network/net.h"

enum { KERF_MOST_OUTPUTS = 2 };

typedef struct kerf_output {
  const char *name;  // Of the function.
  // Gives each result its name. One that ends with "_logits" has a single number for each token.
  void (*build)(kerf_net *n, const kerf_encoder *encoder, kerf_value **results);
  bool follows_sentence;  // It applies the modules of sentence-transformers.
  bool predicts_words;    // Only such an architecture has it.
} kerf_output;

extern const kerf_output kerf_outputs[];  // `main` is first. Ends with a NULL name.

#endif
