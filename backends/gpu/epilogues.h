// Finds what follows each product that a library could do in the product's own launch.
#ifndef KERF_BACKENDS_GPU_EPILOGUES_H
#define KERF_BACKENDS_GPU_EPILOGUES_H

#include "compiler/select/view.h"

typedef struct kerf_epilogue {
  const kerf_op *dot;
  const kerf_value *bias;  // With one element for each column; or NULL.
  kerf_dense_activation activation;
  const kerf_value *end;  // Nothing else reads what lies between the product and this.
} kerf_epilogue;

// Returns the epilogue that each value is the `end` of, or NULL, by id. Every product of two
// matrices has one, if only an empty one. The exact GELU counts as the one with tanh.
kerf_epilogue **kerf_find_epilogues(kerf_arena *arena, const kerf_graph *graph);

// Whether `x` is all of a product, in order, and `row` one fixed row for each of the product's.
bool kerf_adds_row(const kerf_view *views, const bool *fixed, const kerf_value *x,
                   const kerf_value *row);

#endif
