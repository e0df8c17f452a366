// From a text to the rows that the model runs, and from a head's logits to what they say.
#ifndef KERF_JOBS_TEXT_ROWS_H
#define KERF_JOBS_TEXT_ROWS_H

#include "formats/checkpoint/text_model.h"
#include "kerf/text.h"

typedef KERF_ARRAY(kerf_encoding) kerf_rows;

// A text takes one row, and is truncated to fit. With `in_windows` it is a question, and its pair
// is a context that takes as many overlapping rows as it needs. The tokens' offsets count from the
// start of their text, and those of the prompt count as special. `pair` may be NULL.
KERF_MUST_USE kerf_status kerf_encode_rows(const kerf_text_model *model, kerf_arena *arena,
                                           kerf_string text, const kerf_string *pair,
                                           bool in_windows, kerf_rows *out);

// Start with the first two fields. The findings point into those.
typedef struct kerf_findings {
  const char *text, *pair;
  KERF_ARRAY(kerf_finding) found;
} kerf_findings;

// Adds what one row says, as Transformers' pipelines read it. `logits` is that row's result, and is
// overwritten.
void kerf_read_findings(kerf_arena *arena, const kerf_text_model *model, const kerf_encoding *row,
                        float *logits, kerf_findings *findings);

#endif
