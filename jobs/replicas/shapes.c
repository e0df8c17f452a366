// A packed row is rounded up to a tile of 16 tokens: to less if it is short, and past 1,024 tokens
// by under 3%. Padded lengths are 16, 32, 48, 64, 96 and so on, and their rows are padded to a full
// batch, an eighth of it, a 64th.
//
// A GPU's packed rows have 512 tokens, or the power of two that a longer text needs. A batch has
// all its rows, a quarter, a 16th; and a single row may be halved twice.
#include "jobs/replicas/shapes.h"

#include "base/shape.h"

enum { MOST_RESULT_FLOATS = 1 << 22, ROW_FACTOR = 8 };
enum { GPU_ROW = 512, SHORTEST_GPU_ROW = 128, GPU_SLOTS = 64, GPU_ROW_FACTOR = 4 };
// How far a batch looks for sequences that fit.
enum { MOST_MISFITS = 512, MOST_PADDED_MISFITS = 8192 };

static int power_of_two_within(int64_t count) {
  return 1 << (63 - __builtin_clzll(kerf_max(count, 1)));
}

static int rounded_up(int tokens, int64_t step, int limit) {
  return (int)kerf_min(kerf_ceil_div(kerf_max(tokens, 1), step) * step, limit);
}

static int packed_length(int tokens, int limit) {
  int64_t step = tokens <= 32 ? 2 : tokens <= 64 ? 4 : tokens <= 128 ? 8 : 16;
  return rounded_up(tokens, kerf_max(step, power_of_two_within(tokens) / 64), limit);
}

static int padded_length(const kerf_batch_limits *limits, int tokens) {
  return rounded_up(tokens, kerf_max(16, power_of_two_within(tokens) / 2), limits->max_tokens);
}

int kerf_most_texts(const kerf_batch_limits *limits) {
  int64_t fitting = MOST_RESULT_FLOATS / kerf_max(limits->result.per_text, 1);
  return (int)kerf_max(power_of_two_within(kerf_min(limits->batch_tokens, fitting)),
                       limits->packed_rows);
}

int kerf_most_tokens(const kerf_batch_limits *limits) {
  return (int)kerf_max(limits->batch_tokens, limits->max_tokens);
}

kerf_batch kerf_largest_shape(const kerf_batch_limits *limits, int tokens) {
  int texts = kerf_most_texts(limits);
  if (!limits->packed_rows) {
    int length = padded_length(limits, tokens);
    return (kerf_batch){power_of_two_within(kerf_min(limits->batch_tokens / length, texts)),
                        length};
  }
  if (limits->is_for_gpus) {
    int length = (int)kerf_max(power_of_two_within(kerf_min(limits->batch_tokens, GPU_ROW)),
                               kerf_min(power_of_two_within(2 * tokens - 1), limits->max_tokens));
    int rows = power_of_two_within(kerf_min(limits->batch_tokens / length, texts));
    return (kerf_batch){rows, length, (int)kerf_min(texts / rows, GPU_SLOTS)};
  }
  int length = (int)kerf_max(limits->batch_tokens / limits->packed_rows,
                             packed_length(tokens, limits->max_tokens));
  int rows = (int)kerf_min(kerf_max(limits->batch_tokens / length, 1), limits->packed_rows);
  return (kerf_batch){rows, length, power_of_two_within(texts / rows)};
}

// To the least shape that holds `used`.
static void shrink(const kerf_batch_limits *limits, kerf_batch used, kerf_batch *shape) {
  if (!limits->packed_rows) {
    while (shape->rows / ROW_FACTOR >= used.rows) shape->rows /= ROW_FACTOR;
    return;
  }
  if (limits->is_for_gpus) {
    while (shape->rows > 1 && kerf_ceil_div(shape->rows, GPU_ROW_FACTOR) >= used.rows)
      shape->rows = (int)kerf_ceil_div(shape->rows, GPU_ROW_FACTOR);
    while (shape->rows == 1 && shape->length > SHORTEST_GPU_ROW && shape->length / 2 >= used.length)
      shape->length /= 2;
    return;
  }
  shape->rows = used.rows;
  shape->length = packed_length(used.length, shape->length);
  shape->slots = power_of_two_within(2 * used.slots - 1);
}

typedef struct forming {
  const kerf_batch_limits *limits;
  kerf_batch batch, used;
  kerf_sequence **from, **to;
} forming;

// Returns whether any sequence fitted.
static bool fill_row(forming *f) {
  kerf_batch *batch = &f->batch;
  int texts = 0, tokens = 0, misfits = batch->slots ? MOST_MISFITS : MOST_PADDED_MISFITS;
  while (*f->from && misfits > 0 && texts < kerf_max(batch->slots, 1) && tokens < batch->length) {
    kerf_sequence *next = *f->from;
    int count = next->encoding.count;
    if (batch->slots ? tokens + count > batch->length
                     : padded_length(f->limits, count) != batch->length) {
      misfits--;
      f->from = &next->next;
      continue;
    }
    *f->from = next->next;
    *f->to = next;
    f->to = &next->next;
    texts++;
    tokens += count;
  }
  batch->texts += texts;
  batch->tokens += tokens;
  f->used = (kerf_batch){f->used.rows + (texts > 0), (int32_t)kerf_max(f->used.length, tokens),
                         (int32_t)kerf_max(f->used.slots, texts)};
  return texts > 0;
}

kerf_batch kerf_form_batch(const kerf_batch_limits *limits, kerf_sequence **list) {
  forming f = {limits, kerf_largest_shape(limits, (*list)->encoding.count), .from = list};
  f.to = &f.batch.first;
  while (f.used.rows < f.batch.rows && fill_row(&f))
    if (f.batch.slots) f.from = list;
  *f.to = NULL;
  shrink(limits, f.used, &f.batch);
  return f.batch;
}
