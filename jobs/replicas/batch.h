// A batch of tokenized texts: how it travels between ranks, and how a runner computes it.
#ifndef KERF_JOBS_REPLICAS_BATCH_H
#define KERF_JOBS_REPLICAS_BATCH_H

#include "formats/checkpoint/text_model.h"
#include "kerf/kerf.h"

// A text's result is `per_text` floats, or `per_token` floats for each of its tokens.
typedef struct kerf_result_size {
  int per_text, per_token;
  int tensors;  // The runner's results that it is made of, one after another.
} kerf_result_size;

// Of the model's head, or else of its vectors.
kerf_result_size kerf_result_size_of(const kerf_text_model *model, bool runs_head);
static inline size_t kerf_result_floats(kerf_result_size size, int texts, int tokens) {
  return (size_t)texts * size.per_text + (size_t)tokens * size.per_token;
}

typedef struct kerf_batch {
  int32_t rows, length;  // The shape that it is padded to.
  int32_t texts, tokens;
  int32_t values[];  // For each text: the number of its tokens, their ids, and their types.
} kerf_batch;

size_t kerf_batch_bytes(int texts, int tokens);
// The batch must have room. `tokens` has `count` ids, and then as many types.
void kerf_batch_add(kerf_batch *batch, int count, const int32_t *tokens);
// Lays an encoding out so.
int32_t *kerf_ids_and_types(kerf_arena *arena, const kerf_encoding *encoding);

// Sets the runner's inputs. `padded` has room for 3 x rows x length numbers, and is lent to the
// runner. With NULL it sets only their types.
KERF_MUST_USE kerf_status kerf_batch_bind(const kerf_batch *batch, int32_t pad_id, int32_t *padded,
                                          kerf_runner *runner);
// Copies each text's result out of the runner, one after another.
void kerf_batch_collect(const kerf_batch *batch, kerf_result_size size, const kerf_runner *runner,
                        float *out);

#endif
