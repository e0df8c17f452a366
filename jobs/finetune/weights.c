#include "jobs/finetune/weights.h"

#include <string.h>

#include "base/map.h"
#include "base/memory.h"

static kerf_status read_widened(const kerf_variable *self, const kerf_box *box, void *out) {
  const kerf_variable *narrow = self->source;
  int64_t count = kerf_shape_count(&box->shape);
  void *stored = kerf_alloc((size_t)count * kerf_dtype_size(narrow->type.dtype) + 1);
  kerf_status status = stored ? narrow->read(narrow, box, stored) : kerf_out_of_memory();
  for (int64_t i = 0; stored && !status && i < count; i++)
    ((float *)out)[i] = (float)kerf_load_double(narrow->type.dtype, stored, i);
  kerf_free(stored);
  return status;
}

static kerf_status identify_widened(const kerf_variable *self, uint64_t *out) {
  const kerf_variable *narrow = self->source;
  return narrow->identify(narrow, out);
}

void kerf_widen_variable(kerf_arena *arena, kerf_variable *variable) {
  if (variable->type.dtype == KERF_F32) return;
  variable->source = kerf_arena_copy(arena, variable, sizeof *variable);
  variable->type.dtype = KERF_F32;
  variable->read = read_widened;
  variable->identify = identify_widened;
}

// Neighbouring words are read together.
static kerf_status read_words(const kerf_variable *self, const kerf_box *box, void *out) {
  const kerf_word_subset *subset = self->source;
  const int32_t *words = subset->words + box->start[0];
  for (int64_t row = 0, run = 0; row < box->shape.dims[0]; row += run) {
    for (run = 1; row + run < box->shape.dims[0] && words[row + run] == words[row] + run;) run++;
    kerf_box part = *box;
    part.start[0] = words[row];
    part.shape.dims[0] = run;
    KERF_TRY(subset->whole.read(&subset->whole, &part, (float *)out + row * box->shape.dims[1]));
  }
  return NULL;
}

static kerf_status identify_words(const kerf_variable *self, uint64_t *out) {
  const kerf_word_subset *subset = self->source;
  KERF_TRY(subset->whole.identify(&subset->whole, out));
  *out = kerf_digest(*out, subset->words, subset->count * sizeof *subset->words);
  return NULL;
}

void kerf_keep_words(kerf_arena *arena, const bool *is_used, kerf_variable *table,
                     kerf_word_subset *out) {
  int64_t words = table->type.shape.dims[0];
  *out =
      (kerf_word_subset){*table, KERF_NEW(arena, int32_t, words), KERF_NEW(arena, int32_t, words)};
  for (int32_t word = 0; word < words; word++)
    if (is_used[word]) out->words[out->rows[word] = out->count++] = word;
  table->type.shape.dims[0] = out->count;
  table->read = read_words;
  table->identify = identify_words;
  table->source = out;
}

// From the end, so that no row is overwritten before it has moved.
kerf_status kerf_restore_words(const kerf_word_subset *subset, double kept_share, float *table) {
  int64_t width = subset->whole.type.shape.dims[1], end = subset->whole.type.shape.dims[0];
  for (int64_t row = subset->count - 1; row >= -1; row--) {
    int64_t word = row >= 0 ? subset->words[row] : -1;
    kerf_box gap = {.shape = KERF_SHAPE(end - word - 1, width)};
    gap.start[0] = word + 1;
    if (word + 1 < end)
      KERF_TRY(subset->whole.read(&subset->whole, &gap, table + (word + 1) * width));
    for (int64_t i = (word + 1) * width; i < end * width; i++) table[i] *= (float)kept_share;
    if (row >= 0) memmove(table + word * width, table + row * width, width * sizeof *table);
    end = word;
  }
  return NULL;
}
