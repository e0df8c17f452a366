#include "jobs/replicas/batch.h"

#include <string.h>

#include "base/shape.h"

kerf_result_size kerf_result_size_of(const kerf_text_model *model, kerf_text_task task) {
  if (task == KERF_TASK_EMBED) return (kerf_result_size){model->width, 0, 1};
  if (task == KERF_TASK_EMBED_TOKENS) return (kerf_result_size){0, model->width, 1};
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

int32_t *kerf_ids_and_types(kerf_arena *arena, const kerf_encoding *encoding) {
  int32_t *tokens = KERF_NEW(arena, int32_t, 2 * (size_t)encoding->count);
  for (int i = 0; i < encoding->count; i++) {
    tokens[i] = encoding->tokens[i].id;
    tokens[encoding->count + i] = encoding->tokens[i].type;
  }
  return tokens;
}

// Where a text is in its batch.
typedef struct place {
  const int32_t *text;
  int64_t row, slot, offset;
} place;

// There must be a next text.
static void advance(const kerf_batch *batch, place *at) {
  at->offset += at->text[0];
  at->text += 1 + 2 * (size_t)at->text[0];
  if (++at->slot >= batch->slots || at->offset + at->text[0] > batch->length)
    *at = (place){at->text, at->row + 1};
}

static void lay_out(const kerf_batch *batch, kerf_padding padding, int32_t *ids) {
  size_t size = (size_t)batch->rows * batch->length;
  int32_t *marks = ids + size, *types = marks + size, *ranges = types + size;
  for (size_t i = 0; i < size; i++) ids[i] = padding.id, marks[i] = batch->slots, types[i] = 0;
  memset(ranges, 0, 2 * (size_t)batch->rows * batch->slots * sizeof *ranges);
  place at = {batch->values};
  for (int text = 0; text < batch->texts; text++) {
    if (text) advance(batch, &at);
    int32_t count = at.text[0];
    int64_t start =
        at.row * batch->length + (padding.comes_first ? batch->length - count : at.offset);
    memcpy(ids + start, at.text + 1, count * sizeof *ids);
    memcpy(types + start, at.text + 1 + count, count * sizeof *types);
    for (int i = 0; i < count; i++) marks[start + i] = batch->slots ? (int32_t)at.slot : 1;
    if (batch->slots)
      memcpy(ranges + 2 * (at.row * batch->slots + at.slot), (int32_t[]){(int32_t)at.offset, count},
             2 * sizeof *ranges);
  }
}

kerf_status kerf_batch_bind(const kerf_batch *batch, kerf_padding padding, int32_t *inputs,
                            kerf_runner *runner) {
  const char *names[] = {"input_ids", batch->slots ? "text_indices" : "attention_mask",
                         "token_type_ids", "text_ranges"};
  if (inputs) lay_out(batch, padding, inputs);
  for (size_t i = 0; i < KERF_COUNT(names) - !batch->slots; i++) {
    kerf_tensor tensor = {{KERF_I32, i < 3 ? KERF_SHAPE(batch->rows, batch->length)
                                           : KERF_SHAPE(batch->rows, batch->slots, 2)},
                          inputs ? inputs + i * batch->rows * batch->length : NULL};
    KERF_TRY(kerf_runner_set_input(runner, names[i], &tensor));
  }
  return NULL;
}

void kerf_batch_collect(const kerf_batch *batch, kerf_result_size size, const kerf_runner *runner,
                        float *out) {
  place at = {batch->values};
  for (int text = 0; text < batch->texts; text++) {
    if (text) advance(batch, &at);
    size_t floats = kerf_result_floats(size, 1, at.text[0]) / size.tensors;
    size_t start = kerf_result_floats(size, (int)(at.row * kerf_max(batch->slots, 1) + at.slot),
                                      (int)(at.row * batch->length + at.offset)) /
                   size.tensors;
    for (int i = 0; i < size.tensors; i++, out += floats)
      memcpy(out, (const float *)kerf_runner_result(runner, i)->data + start, floats * sizeof *out);
  }
}
