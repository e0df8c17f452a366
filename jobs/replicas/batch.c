#include "jobs/replicas/batch.h"

#include <string.h>

#include "base/shape.h"

kerf_result_size kerf_result_size_of(const kerf_text_model *model, kerf_text_task task) {
  if (task == KERF_TASK_EMBED) return (kerf_result_size){model->width, 0, 1};
  if (task == KERF_TASK_EMBED_TOKENS) return (kerf_result_size){0, model->token_width, 1};
  if (model->fills_masks) return (kerf_result_size){0, 2 * KERF_FILLED_WORDS, 1};
  if (model->head == KERF_HEAD_SPAN) return (kerf_result_size){0, 2, 2};
  if (model->head == KERF_HEAD_TOKENS) return (kerf_result_size){0, model->label_count, 1};
  return (kerf_result_size){model->label_count, 0, 1};
}

// Where a sequence is in its batch.
typedef struct place {
  const kerf_sequence *sequence;
  int64_t row, slot, offset;
} place;

static void advance(const kerf_batch *batch, place *at) {
  at->offset += at->sequence->encoding.count;
  at->sequence = at->sequence->next;
  if (at->sequence &&
      (++at->slot >= batch->slots || at->offset + at->sequence->encoding.count > batch->length))
    *at = (place){at->sequence, at->row + 1};
}

static void lay_out(const kerf_batch *batch, kerf_padding padding, int32_t *ids) {
  size_t size = (size_t)batch->rows * batch->length;
  int32_t *marks = ids + size, *types = marks + size, *ranges = types + size;
  for (size_t i = 0; i < size; i++) ids[i] = padding.id, marks[i] = batch->slots, types[i] = 0;
  memset(ranges, 0, 2 * (size_t)batch->rows * batch->slots * sizeof *ranges);
  for (place at = {batch->first}; at.sequence; advance(batch, &at)) {
    int32_t count = at.sequence->encoding.count;
    int64_t start =
        at.row * batch->length + (padding.comes_first ? batch->length - count : at.offset);
    for (int i = 0; i < count; i++) {
      ids[start + i] = at.sequence->encoding.tokens[i].id;
      types[start + i] = at.sequence->encoding.tokens[i].type;
      marks[start + i] = batch->slots ? (int32_t)at.slot : 1;
    }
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

void kerf_batch_scatter(const kerf_batch *batch, kerf_result_size size, void *const *results) {
  for (place at = {batch->first}; at.sequence; advance(batch, &at)) {
    size_t floats = kerf_result_floats(size, 1, at.sequence->encoding.count) / size.tensors;
    size_t start = kerf_result_floats(size, (int)(at.row * kerf_max(batch->slots, 1) + at.slot),
                                      (int)(at.row * batch->length + at.offset)) /
                   size.tensors;
    for (int i = 0; i < size.tensors && i < KERF_MOST_RESULT_TENSORS; i++)
      memcpy(at.sequence->result + i * floats, (const float *)results[i] + start,
             floats * sizeof(float));
  }
}

void kerf_batch_collect(const kerf_batch *batch, kerf_result_size size, const kerf_runner *runner) {
  void *results[KERF_MOST_RESULT_TENSORS];
  for (int i = 0; i < KERF_MOST_RESULT_TENSORS; i++)
    results[i] = kerf_runner_result(runner, i < size.tensors ? i : 0)->data;
  kerf_batch_scatter(batch, size, results);
}
