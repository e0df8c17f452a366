// A step's attention covers whole rows, so the rows are as short as they can be without much
// padding. Each sequence, from the longest, goes to the row that has least so far.
#include "jobs/finetune/batches.h"

#include <stdlib.h>

#include "base/random.h"

// Attention costs a token as much as the dense layers do, once a row is so many times the width.
enum { ROW_PER_WIDTH = 2, TRIED_ROW_COUNTS = 32 };
// As BERT was trained: this share of the words is predicted. Most are masked, and some are swapped.
static const double PREDICTED = 0.15, MASKED = 0.8, SWAPPED = 0.1;

typedef struct sequence {
  int index;  // Of its seat.
  kerf_token_list tokens;
  uint64_t key;
} sequence;

typedef struct shape {
  int rows, length, slots;
} shape;

uint64_t kerf_subkey(uint64_t key, uint64_t index) {
  return kerf_random_bits(&(kerf_random){kerf_random_bits(&(kerf_random){key}) + index});
}

// The token as the model sees it. `*dropout_key` may be NULL.
static kerf_tagged_token draw_token(const kerf_packing *p, kerf_tagged_token token, uint64_t key,
                                    int at, int32_t *dropout_key) {
  kerf_random random = {kerf_subkey(key, (uint64_t)at)};
  double chance = kerf_random_unit(&random) / PREDICTED;
  if (dropout_key) *dropout_key = (int32_t)(uint32_t)kerf_random_bits(&random);
  if (p->data->objective != KERF_MASKED_WORDS || token.target == KERF_NO_TARGET) return token;
  if (chance >= 1)
    token.target = KERF_NO_TARGET;
  else if (chance < MASKED)
    token.id = kerf_tokenizer_mask_id(p->model->tokenizer);
  else if (chance < MASKED + SWAPPED)
    token.id = (int32_t)kerf_random_between(&random, 0, p->model->vocabulary - 1);
  return token;
}

static bool has_token_items(kerf_objective objective) {
  return objective == KERF_TAGS || objective == KERF_MASKED_WORDS;
}

int64_t kerf_count_items(const kerf_packing *p, const kerf_drawn *drawn, int count) {
  if (!has_token_items(p->data->objective)) return count;
  int64_t items = 0;
  for (const kerf_drawn *d = drawn; d < drawn + count; d++)
    for (int at = 0; at < d->example->tokens->count; at++)
      items += draw_token(p, d->example->tokens->at[at], d->key, at, NULL).target != KERF_NO_TARGET;
  return items;
}

static int longest_first(const void *left, const void *right) {
  const sequence *a = left, *b = right;
  return a->tokens.count != b->tokens.count ? b->tokens.count - a->tokens.count
                                            : a->index - b->index;
}

// Each shape needs an executable, so sizes are rounded up: by an eighth at most, past `least`.
static int rounded(int size, int least) {
  int step = least;
  while (step * 16 <= size) step *= 2;
  return (int)kerf_ceil_div(kerf_max(size, 1), step) * step;
}

static shape seat_all(kerf_arena *arena, const sequence *all, int count, int rows,
                      kerf_seat *seats) {
  kerf_seat *ends = KERF_NEW(arena, kerf_seat, rows);
  shape s = {rows};
  for (const sequence *next = all; next < all + count; next++) {
    int row = 0;
    for (int r = 1; r < rows; r++) row = ends[r].offset < ends[row].offset ? r : row;
    seats[next->index] = (kerf_seat){row, ends[row].slot++, ends[row].offset};
    ends[row].offset += next->tokens.count;
    s.length = (int)kerf_max(s.length, ends[row].offset);
    s.slots = (int)kerf_max(s.slots, ends[row].slot);
  }
  return (shape){rows, rounded(s.length, 8), rounded(s.slots, 8)};
}

static shape choose_shape(kerf_arena *arena, const kerf_packing *p, const sequence *all, int count,
                          kerf_seat *seats) {
  int64_t tokens = 0;
  for (int i = 0; i < count; i++) tokens += all[i].tokens.count;
  int64_t most = kerf_ceil_div(kerf_ceil_div(tokens, all->tokens.count), p->row_multiple), best = 1;
  double least_cost = INFINITY;
  for (int64_t n = most; n > 0; n -= kerf_ceil_div(most, TRIED_ROW_COUNTS)) {
    shape s = seat_all(arena, all, count, (int)n * p->row_multiple, seats);
    double cost = (double)s.rows * s.length * (double)(ROW_PER_WIDTH * p->hidden + s.length);
    if (cost <= least_cost) least_cost = cost, best = n;
  }
  return seat_all(arena, all, count, (int)best * p->row_multiple, seats);
}

static void *add_argument(kerf_arena *arena, kerf_training_batch *batch, kerf_step_argument which,
                          kerf_shape dims, int32_t fill) {
  bool is_float = which == KERF_STEP_WEIGHTS || which == KERF_STEP_VALUES;
  int32_t *data = KERF_NEW(arena, int32_t, kerf_shape_count(&dims));
  for (int64_t i = 0; fill && i < kerf_shape_count(&dims); i++) data[i] = fill;
  batch->args[which] = (kerf_tensor){{is_float ? KERF_F32 : KERF_I32, dims}, data};
  return data;
}

// Returns each token's target.
static int32_t *lay_out(kerf_arena *arena, const kerf_packing *p, const sequence *all, int count,
                        shape s, kerf_training_batch *batch) {
  kerf_shape dims = KERF_SHAPE(s.rows, s.length);
  int32_t *ids = add_argument(arena, batch, KERF_STEP_IDS, dims, p->model->pad_id),
          *owners = add_argument(arena, batch, KERF_STEP_OWNERS, dims, s.slots),
          *types = add_argument(arena, batch, KERF_STEP_TYPES, dims, 0),
          *keys = add_argument(arena, batch, KERF_STEP_KEYS, dims, 0),
          *targets = add_argument(arena, batch, KERF_STEP_TARGETS, dims, KERF_NO_TARGET),
          *ranges = add_argument(arena, batch, KERF_STEP_RANGES, KERF_SHAPE(s.rows, s.slots, 2), 0);
  for (const sequence *next = all; next < all + count; next++) {
    kerf_seat seat = batch->seats[next->index];
    int32_t *range = ranges + 2 * ((size_t)seat.row * s.slots + seat.slot);
    range[0] = seat.offset;
    range[1] = next->tokens.count;
    for (int at = 0; at < next->tokens.count; at++) {
      size_t to = (size_t)seat.row * s.length + seat.offset + at;
      kerf_tagged_token token = draw_token(p, next->tokens.at[at], next->key, at, &keys[to]);
      ids[to] = token.id, types[to] = token.type, targets[to] = token.target,
      owners[to] = seat.slot;
    }
  }
  return targets;
}

// The words' logits are computed only where they are wanted.
static void keep_places(kerf_arena *arena, const int32_t *by_token, shape s,
                        kerf_training_batch *batch) {
  int most = 0;
  for (int64_t row = 0, count; row < s.rows; row++, most = (int)kerf_max(most, count))
    for (int at = (int)(count = 0); at < s.length; at++)
      count += by_token[row * s.length + at] != KERF_NO_TARGET;
  kerf_shape dims = KERF_SHAPE(s.rows, rounded(most, 8));
  int32_t *places = add_argument(arena, batch, KERF_STEP_PLACES, dims, 0),
          *targets = add_argument(arena, batch, KERF_STEP_TARGETS, dims, KERF_NO_TARGET);
  for (int64_t row = 0; row < s.rows; row++)
    for (int64_t at = 0, to = row * dims.dims[1]; at < s.length; at++)
      if (by_token[row * s.length + at] != KERF_NO_TARGET)
        places[to] = (int32_t)at, targets[to++] = by_token[row * s.length + at];
}

static void label_texts(kerf_arena *arena, const kerf_dataset *data, const kerf_drawn *drawn,
                        int count, shape s, kerf_training_batch *batch) {
  bool is_paired = data->objective == KERF_PAIRS;
  int32_t *targets =
      add_argument(arena, batch, KERF_STEP_TARGETS, KERF_SHAPE(s.rows, s.slots), KERF_NO_TARGET);
  float *values = kerf_has_values(data->objective)
                      ? add_argument(arena, batch, KERF_STEP_VALUES,
                                     KERF_SHAPE(s.rows, s.slots, data->labels.count), 0)
                      : NULL;
  for (int i = 0; i < count; i++) {
    const kerf_example *e = drawn[i].example;
    const kerf_seat *seat = &batch->seats[i << is_paired];
    size_t item = (size_t)seat->row * s.slots + seat->slot;
    targets[item] = is_paired ? seat[1].row * s.slots + seat[1].slot : values ? 0 : e->labels[0];
    if (is_paired) targets[targets[item]] = KERF_IS_PAIR;
    if (values) values[item * data->labels.count] = e->value;
    for (int k = 0; values && e->labels && k < e->names.count; k++)
      values[item * data->labels.count + e->labels[k]] = 1;
  }
}

kerf_training_batch kerf_pack_examples(kerf_arena *arena, const kerf_packing *p,
                                       const kerf_drawn *drawn, int count, float weight) {
  kerf_objective objective = p->data->objective;
  int sides = 1 + (objective == KERF_PAIRS), total = count * sides;
  sequence *all = KERF_NEW(arena, sequence, total);
  for (int i = 0; i < total; i++)
    all[i] = (sequence){i, drawn[i / sides].example->tokens[i % sides],
                        drawn[i / sides].key + (uint64_t)(i % sides)};
  qsort(all, (size_t)total, sizeof *all, longest_first);
  kerf_training_batch batch = {.seats = KERF_NEW(arena, kerf_seat, total)};
  shape s = choose_shape(arena, p, all, total, batch.seats);
  const int32_t *by_token = lay_out(arena, p, all, total, s, &batch);
  if (objective == KERF_MASKED_WORDS) keep_places(arena, by_token, s, &batch);
  if (!has_token_items(objective)) label_texts(arena, p->data, drawn, count, s, &batch);
  const kerf_tensor *targets = &batch.args[KERF_STEP_TARGETS];
  float *weights = add_argument(arena, &batch, KERF_STEP_WEIGHTS, targets->type.shape, 0);
  for (int64_t i = 0; i < kerf_shape_count(&targets->type.shape); i++)
    weights[i] = ((const int32_t *)targets->data)[i] >= 0 ? weight : 0;
  return batch;
}
