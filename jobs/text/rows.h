// From a text to the rows that the model runs, and from a head's logits to what they say.
#ifndef KERF_JOBS_TEXT_ROWS_H
#define KERF_JOBS_TEXT_ROWS_H

#include "formats/checkpoint/text_model.h"
#include "kerf/text.h"

typedef KERF_ARRAY(kerf_encoding) kerf_rows;

enum { KERF_NO_WINDOWS = -1, KERF_USUAL_OVERLAP = 128 };

// With KERF_NO_WINDOWS a text takes one row, and is truncated to fit. Otherwise its pair, or the
// text itself if `pair` is NULL, takes as many rows as it needs. They overlap by so many tokens,
// but by half at most. The tokens' offsets count from the start of their text, and those of the
// prompt count as special.
KERF_MUST_USE kerf_status kerf_encode_rows(const kerf_text_model *model, kerf_arena *arena,
                                           kerf_string text, const kerf_string *pair, int overlap,
                                           kerf_rows *out);
// As that, for the head. One that finds answers needs a pair, and always takes windows.
KERF_MUST_USE kerf_status kerf_encode_for_head(const kerf_text_model *model, kerf_arena *arena,
                                               kerf_string text, const kerf_string *pair,
                                               int overlap, kerf_rows *out);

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
