// What the files that raise layer ops share.
#ifndef KERF_COMPILER_RAISE_PATTERNS_H
#define KERF_COMPILER_RAISE_PATTERNS_H

#include "compiler/raise/labels.h"
#include "compiler/select/view.h"
#include "graph/passes/rewrite.h"

// About the old graph; the arrays are by value id.
typedef struct kerf_raiser {
  const int *uses;
  const kerf_view *views;
  struct kerf_band **bands;  // What kerf_find_band has found so far.
} kerf_raiser;

// row_layers.c. Whether `x` is a softmax along `label`, whose parts have no other use. If so,
// replaces it with the softmax's operand, and says how many of that operand's uses the softmax is.
bool kerf_look_into_softmax(const kerf_raiser *known, kerf_labelled *x, int64_t label, int *uses);

// Each of these returns the layer op that can stand for the result of `op`, or NULL.
kerf_value *kerf_raise_softmax(kerf_rewriter *r, const kerf_op *op);
kerf_value *kerf_raise_norm(kerf_rewriter *r, const kerf_op *op);
kerf_value *kerf_raise_attention(kerf_rewriter *r, const kerf_op *op);  // attention.c

// bands.c. A mask that keeps the keys j with low <= j - i <= high for each query i.
typedef struct kerf_band {
  int64_t low, high;
  double outside;  // The mask's value elsewhere. Inside it is `inside`.
} kerf_band;

typedef struct kerf_plane {
  int64_t query, key;  // Labels.
  int64_t m, n;        // Sizes.
} kerf_plane;

// Returns NULL unless `mask` is made of constants and iotas alone, and is such a band.
const kerf_band *kerf_find_band(kerf_rewriter *r, kerf_labelled mask, const kerf_plane *plane,
                                double inside);

#endif
