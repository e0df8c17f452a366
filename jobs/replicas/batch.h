// A batch of tokenized texts: how a runner gets it, and how its results are found.
#ifndef KERF_JOBS_REPLICAS_BATCH_H
#define KERF_JOBS_REPLICAS_BATCH_H

#include "formats/checkpoint/text_model.h"
#include "kerf/text.h"

// A text's result is `per_text` floats, or `per_token` floats for each of its tokens.
typedef struct kerf_result_size {
  int per_text, per_token;
  int tensors;  // The runner's results that it is made of, one after another.
} kerf_result_size;

kerf_result_size kerf_result_size_of(const kerf_text_model *model, kerf_text_task task);
static inline size_t kerf_result_floats(kerf_result_size size, int texts, int tokens) {
  return (size_t)texts * size.per_text + (size_t)tokens * size.per_token;
}

// The tokens of a text, or of one window of it.
typedef struct kerf_sequence {
  kerf_encoding encoding;
  float *result;
  struct kerf_sequence *next;
} kerf_sequence;

// The sequences fill the rows in order, end to end.
typedef struct kerf_batch {
  int32_t rows, length;
  int32_t slots;  // The most texts in a row of a packed batch. A padded batch has 0, and one text.
  int32_t texts, tokens;
  kerf_sequence *first;
} kerf_batch;

// How many numbers the inputs of a batch take, where `tokens` is rows x length.
static inline size_t kerf_input_count(size_t tokens, size_t slots) {
  return 3 * tokens + 2 * slots;
}

typedef struct kerf_padding {
  int32_t id;
  bool comes_first;  // In a padded batch, whose results then cannot be collected.
} kerf_padding;

// Sets the runner's inputs, which it writes to `inputs` and lends to the runner. With NULL it sets
// only their types.
KERF_MUST_USE kerf_status kerf_batch_bind(const kerf_batch *batch, kerf_padding padding,
                                          int32_t *inputs, kerf_runner *runner);
// Copies each sequence's result out of the function's `results`, or out of the runner.
enum { KERF_MOST_RESULT_TENSORS = 2 };
void kerf_batch_scatter(const kerf_batch *batch, kerf_result_size size, void *const *results);
void kerf_batch_collect(const kerf_batch *batch, kerf_result_size size, const kerf_runner *runner);

#endif
