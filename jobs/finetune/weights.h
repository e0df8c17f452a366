// A checkpoint's weights as a step has them: as f32, and with only the words that are used.
#ifndef KERF_JOBS_FINETUNE_WEIGHTS_H
#define KERF_JOBS_FINETUNE_WEIGHTS_H

#include "base/arena.h"
#include "graph/variable.h"

void kerf_widen_variable(kerf_arena *arena, kerf_variable *variable);

// A word that no record has gets no gradient, and AdamW only decays it. Most words are such, and
// their table would take longer to update than all the layers.
typedef struct kerf_word_subset {
  kerf_variable whole;
  int32_t *rows;   // Of each word of the whole; 0 for those that are left out.
  int32_t *words;  // Of each row.
  int32_t count;
} kerf_word_subset;

// Makes `table` just the rows for which `is_used` is true. `out` is lent for the variable's life.
void kerf_keep_words(kerf_arena *arena, const bool *is_used, kerf_variable *table,
                     kerf_word_subset *out);
// `table` starts with the subset's rows. It gets the whole, with the other rows times `kept_share`.
KERF_MUST_USE kerf_status kerf_restore_words(const kerf_word_subset *subset, double kept_share,
                                             float *table);

#endif
