// Following a value's dimensions back through transposes, broadcasts and reshapes. Frameworks lay
// one layer out in many ways, so the patterns are matched on labels, and not on positions.
#ifndef KERF_COMPILER_RAISE_LABELS_H
#define KERF_COMPILER_RAISE_LABELS_H

#include "graph/build.h"

enum { KERF_NO_LABEL = -1 };  // Of every dimension of size 1.

typedef struct kerf_labelled {
  const kerf_value *value;
  kerf_list labels;  // By dimension.
} kerf_labelled;

// Labels each dimension with its position.
kerf_labelled kerf_label(const kerf_value *value);
// An operand of the elementwise op that made `x`.
kerf_labelled kerf_labelled_operand(kerf_labelled x, int operand);
// Replaces `x` with the operand of the op that made it, if that op only transposes, broadcasts, or
// adds and drops dimensions of size 1.
bool kerf_look_through(kerf_labelled *x);
// Looks through all such ops, and with `converts` also through those between floats of up to 32
// bits.
kerf_labelled kerf_peel(kerf_labelled x, bool converts);
bool kerf_converts_floats(const kerf_value *value);
// Whether both are one value, with its dimensions in the same roles.
bool kerf_labelled_same(kerf_labelled a, kerf_labelled b);
// The value's one element, if it is a uniform constant; else NaN.
double kerf_uniform_value(kerf_labelled x);

// If `x` is a reduction by `combiner` along the dimension `label` alone, whose size is `size`,
// replaces it with the reduction's operand.
bool kerf_look_into_reduction(kerf_labelled *x, kerf_opcode combiner, int64_t label, int64_t size);

// Transposes and reshapes `value`, which has `labels`, so that it has `wanted`. It gets a dimension
// of size 1 for each label that it lacks, and has none that is not wanted.
kerf_value *kerf_arrange(kerf_builder *b, kerf_value *value, const kerf_list *labels,
                         const kerf_list *wanted);

#endif
