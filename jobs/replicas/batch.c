#include "jobs/replicas/batch.h"

#include <string.h>

#include "base/shape.h"

kerf_result_size kerf_result_size_of(const kerf_text_model *model, bool runs_head) {
  if (!runs_head) return (kerf_result_size){model->width, 0, 1};
  if (model->head == KERF_HEAD_SPAN) return (kerf_result_size){0, 2, 2};
  if (model->head == KERF_HEAD_TOKENS) return (kerf_result_size){0, model->label_count, 1};
  return (kerf_result_size){model->label_count, 0, 1};
}

size_t kerf_batch_bytes(int texts, int tokens) {
  return sizeof(kerf_batch) + (texts + 2 * (size_t)tokens) * sizeof(int32_t);
}

void kerf_batch_add(kerf_batch *batch, int count, const int32_t *tokens) {
  int32_t *text = batch->values + batch->texts + 2 * (size_t)batch->tokens;
  text[0] = count;
  memcpy(text + 1, tokens, 2 * (size_t)count * sizeof *tokens);
  batch->texts++;
  batch->tokens += count;
}

static const int32_t *next_text(const int32_t *text) { return text + 1 + 2 * (size_t)text[0]; }

int32_t *kerf_ids_and_types(kerf_arena *arena, const kerf_encoding *encoding) {
  int32_t *tokens = KERF_NEW(arena, int32_t, 2 * (size_t)encoding->count);
  for (int i = 0; i < encoding->count; i++) {
    tokens[i] = encoding->tokens[i].id;
    tokens[encoding->count + i] = encoding->tokens[i].type;
  }
  return tokens;
}

// Any rows past the last text repeat it.
static void pad(const kerf_batch *batch, int32_t pad_id, int32_t *ids) {
  size_t size = (size_t)batch->rows * batch->length;
  const int32_t *text = batch->values;
  for (int row = 0; row < batch->rows; row++, ids += batch->length) {
    int32_t *mask = ids + size, *types = mask + size, count = text[0];
    for (int i = 0; i < batch->length; i++) {
      mask[i] = i < count;
      ids[i] = mask[i] ? text[1 + i] : pad_id;
      types[i] = mask[i] ? text[1 + count + i] : 0;
    }
    if (row + 1 < batch->texts) text = next_text(text);
  }
}

kerf_status kerf_batch_bind(const kerf_batch *batch, int32_t pad_id, int32_t *padded,
                            kerf_runner *runner) {
  static const char *const names[] = {"input_ids", "attention_mask", "token_type_ids"};
  if (padded) pad(batch, pad_id, padded);
  for (size_t i = 0; i < KERF_COUNT(names); i++) {
    kerf_tensor tensor = {{KERF_I32, KERF_SHAPE(batch->rows, batch->length)},
                          padded ? padded + i * batch->rows * batch->length : NULL};
    KERF_TRY(kerf_runner_set_input(runner, names[i], &tensor));
  }
  return NULL;
}

void kerf_batch_collect(const kerf_batch *batch, kerf_result_size size, const kerf_runner *runner,
                        float *out) {
  const int32_t *text = batch->values;
  size_t stride = kerf_result_floats(size, 1, batch->length) / size.tensors;
  for (int row = 0; row < batch->texts; row++, text = next_text(text)) {
    size_t floats = kerf_result_floats(size, 1, text[0]) / size.tensors;
    for (int i = 0; i < size.tensors; i++, out += floats)
      memcpy(out, (const float *)kerf_runner_result(runner, i)->data + row * stride,
             floats * sizeof *out);
  }
}
