// Fine lengths go up in steps of 2 to 32, and then in eight steps to each doubling, which pads
// mixed text by under 4%. Their rows are a power of two, and are never padded. Coarse lengths are
// 16, 32, 48, 64, 96 and so on, and their rows are padded to a full batch, an eighth of it, a 64th.
#include "jobs/replicas/shapes.h"

#include <limits.h>

#include "base/shape.h"

typedef struct ladder {
  int first_step, steps_per_doubling, row_factor;
} ladder;

static ladder ladder_of(const kerf_batch_limits *limits) {
  return limits->is_coarse ? (ladder){16, 2, 8} : (ladder){2, 8, 2};
}

int kerf_length_class(const kerf_batch_limits *limits, int tokens) {
  ladder l = ladder_of(limits);
  int doublings = 0, steps = tokens > 0 ? (tokens - 1) / l.first_step : 0;
  for (; steps >= 2 * l.steps_per_doubling; steps /= 2) doublings++;
  return doublings * l.steps_per_doubling + steps;
}

int kerf_class_count(const kerf_batch_limits *limits) {
  return kerf_length_class(limits, limits->max_tokens) + 1;
}

int kerf_class_length(const kerf_batch_limits *limits, int length_class) {
  ladder l = ladder_of(limits);
  int doublings = (int)kerf_max(length_class / l.steps_per_doubling - 1, 0);
  int64_t steps = length_class - doublings * l.steps_per_doubling + 1;
  return (int)kerf_min((steps * l.first_step) << doublings, limits->max_tokens);
}

int kerf_class_rows(const kerf_batch_limits *limits, int length_class, int available) {
  int most = limits->batch_tokens / kerf_class_length(limits, length_class);
  int rows = 1, factor = ladder_of(limits).row_factor;
  while (2 * rows <= most) rows *= 2;
  while (limits->is_coarse ? rows / factor >= available : rows > available) rows /= factor;
  return rows;
}

int kerf_most_rows(const kerf_batch_limits *limits) { return kerf_class_rows(limits, 0, INT_MAX); }

int kerf_most_tokens(const kerf_batch_limits *limits) {
  return (int)kerf_max(limits->batch_tokens, limits->max_tokens);
}

int kerf_shape_total(const kerf_batch_limits *limits) {
  int total = 0, factor = ladder_of(limits).row_factor;
  for (int c = 0; c < kerf_class_count(limits); c++)
    for (int rows = kerf_class_rows(limits, c, INT_MAX); rows > 0; rows /= factor) total++;
  return total;
}
