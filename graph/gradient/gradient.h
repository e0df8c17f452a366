// Reverse-mode differentiation. It comes before partitioning, so every mesh and device has it.
#ifndef KERF_GRAPH_GRADIENT_GRADIENT_H
#define KERF_GRAPH_GRADIENT_GRADIENT_H

#include "graph/build.h"

// A function of `inputs`, and what is asked of it.
typedef struct kerf_derivation {
  // Appends the function's ops for other values of the inputs' types, and lists its results. An
  // input that is NULL stays so. On failure the builder's own error has been taken.
  kerf_status (*build)(void *context, kerf_builder *b, kerf_value **inputs, kerf_values *results);
  void *context;
  int count;
  kerf_value *const *inputs;
  const bool *is_wanted;  // For each input. Those are floats.
  kerf_value *cotangent;  // Weighs the first result's elements in their sum. NULL stands for ones.

  // These are filled in.
  kerf_value **results;
  kerf_value **gradients;  // For each input that is wanted; NULL if the sum does not depend on it.
} kerf_derivation;

// Appends the function, and then its backward pass. An op on the way that has no gradient is an
// error that names it.
KERF_MUST_USE kerf_status kerf_differentiate(kerf_builder *b, kerf_derivation *derivation);

#endif
