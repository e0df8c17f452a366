#include "kernels/cpu/matmul/left.h"

#include <string.h>

#include "base/memory.h"

enum {
  SHORTEST_LINE = 8,
  TRANSPOSED_ROWS = 4 * KERF_MOST_TILE_ROWS  // Copied at once: whole strips, and whole transposes.
};

static const float zeros[KERF_MOST_DEPTH];

static bool is_copied(const kerf_left *left) {
  return left->window ? left->channels < KERF_FEWEST_CHANNELS_IN_PLACE : left->column_stride != 1;
}

// A copied row has room for a whole vector after its end.
static int64_t copy_stride(int64_t depth) {
  return depth + KERF_CACHE_LINE / (int64_t)sizeof(float);
}

size_t kerf_left_scratch_bytes(const kerf_left *left, int64_t depth) {
  if (!is_copied(left)) return 0;
  int64_t rows = left->window ? KERF_MOST_TILE_ROWS : TRANSPOSED_ROWS;
  return kerf_align_up(rows * copy_stride(depth) * sizeof(float), KERF_ALIGNMENT);
}

// Windows of few channels need no copy where they are inside the image, if a line of them is long
// enough for a segment.
static bool reads_by_lines(const kerf_left_reader *reader) {
  const kerf_window_plan *window = reader->left->window;
  if (!window || !is_copied(reader->left)) return false;
  const kerf_sliding *sliding = &window->sliding;
  return sliding->channels == reader->left->channels && sliding->dilations[2] == 1 &&
         sliding->input_dilations[2] == 1 && reader->depth == window->taps * sliding->channels &&
         sliding->size[2] * sliding->channels >= SHORTEST_LINE &&
         window->taps / sliding->size[2] <= KERF_MOST_SEGMENTS;
}

void kerf_left_begin(kerf_left_reader *reader) {
  const kerf_left *left = reader->left;
  reader->segment_count = 1;
  reader->copied_first = reader->copied_end = reader->row;
  reader->segments[0].depth = reader->depth;
  if (left->window) reader->position = kerf_position_at(left->window, reader->row);
  reader->by_lines = reads_by_lines(reader);
  if (left->window && reader->by_lines) {
    reader->segment_count = (int)(left->window->taps / left->window->sliding.size[2]);
    for (int s = 0; s < reader->segment_count; s++)
      reader->segments[s].depth = reader->depth / reader->segment_count;
  } else if (is_copied(left)) {
    for (int i = 0; i < KERF_MOST_TILE_ROWS; i++) {
      reader->segments[0].rows[i] = reader->scratch + i * copy_stride(reader->depth);
    }
  } else if (left->window) {
    reader->first_tap = reader->start / left->channels;
    reader->skipped = reader->start % left->channels;
    reader->segment_count = 0;
    for (int64_t at = -reader->skipped; at < reader->depth; at += left->channels) {
      reader->segments[reader->segment_count++].depth =
          kerf_min(at + left->channels, reader->depth) - kerf_max(at, 0);
    }
  }
}

static void next_of_matrix(kerf_left_reader *reader, int64_t rows) {
  const kerf_left *left = reader->left;
  const float *first =
      reader->data + reader->row * left->row_stride + reader->start * left->column_stride;
  int64_t stride = left->row_stride;
  if (is_copied(left)) {
    stride = copy_stride(reader->depth);
    if (reader->row + rows > reader->copied_end) {
      int64_t count = kerf_min(TRANSPOSED_ROWS, reader->end - reader->row);
      reader->isa->gather(&(kerf_gather){count, reader->depth, first, left->row_stride,
                                         left->column_stride, reader->scratch, stride});
      reader->copied_first = reader->row;
      reader->copied_end = reader->row + count;
    }
    first = reader->scratch + (reader->row - reader->copied_first) * stride;
  }
  for (int64_t i = 0; i < rows; i++) reader->segments[0].rows[i] = first + i * stride;
  reader->row += rows;
}

// Some of a strip's rows, from the reader's position on, whose windows have the same taps in reach.
typedef struct run {
  int64_t row, rows;
} run;

// The taps in reach along the last dimension, for one choice of the other two.
typedef struct tap_line {
  int64_t tap, count, tap_step;
  const float *input;
  int64_t input_step;
} tap_line;

static void point_segment(kerf_segment *segment, run r, const float *first, int64_t stride) {
  for (int64_t i = 0; i < r.rows; i++) segment->rows[r.row + i] = first + i * stride;
}

static void point_at_line(kerf_left_reader *reader, run r, tap_line line) {
  const int64_t step = reader->left->window->position_step;
  for (int64_t w = 0; w < line.count; w++) {
    int64_t s = line.tap + w * line.tap_step - reader->first_tap;
    if (s < 0 || s >= reader->segment_count) continue;
    const float *input = line.input + w * line.input_step + (s ? 0 : reader->skipped);
    point_segment(&reader->segments[s], r, input, step);
  }
}

// Taps come in order, so the zeros that pad one copy are overwritten by the next, or are right.
static void copy_line(const kerf_left_reader *reader, run r, tap_line line) {
  int64_t channels = reader->left->channels, stride = copy_stride(reader->depth);
  int64_t joined = line.input_step == channels && line.tap_step == 1 ? line.count : 1;
  for (int64_t w = 0; w < line.count; w += joined) {
    int64_t column = (line.tap + w * line.tap_step) * channels - reader->start;
    int64_t first = kerf_max(column, 0), end = kerf_min(column + joined * channels, reader->depth);
    if (first >= end) continue;
    reader->isa->gather(&(kerf_gather){.rows = r.rows,
                                       .columns = end - first,
                                       .from = line.input + w * line.input_step + (first - column),
                                       .row_stride = reader->left->window->position_step,
                                       .column_stride = 1,
                                       .to = reader->scratch + r.row * stride + first,
                                       .to_stride = stride,
                                       .pad = true});
  }
}

static void point_at_copies(kerf_left_reader *reader, run r) {
  int64_t stride = copy_stride(reader->depth);
  for (int s = 0; s < reader->segment_count; s++) {
    kerf_segment *segment = &reader->segments[s];
    point_segment(segment, r, reader->scratch + r.row * stride + s * segment->depth, stride);
  }
}

static void clear_run(kerf_left_reader *reader, run r, bool copies) {
  if (copies) {
    int64_t stride = copy_stride(reader->depth);
    memset(reader->scratch + r.row * stride, 0, r.rows * stride * sizeof(float));
    return;
  }
  for (int s = 0; s < reader->segment_count; s++) point_segment(&reader->segments[s], r, zeros, 0);
}

static void read_run(kerf_left_reader *reader, run r) {
  const kerf_window_plan *window = reader->left->window;
  const kerf_reach *reach = reader->position.reach;
  const int64_t *size = window->sliding.size, *steps = window->input_steps,
                *strides = window->input_strides;
  bool copies = reader->by_lines ? reach[2].count < size[2] : is_copied(reader->left);
  if (reach[0].count * reach[1].count * reach[2].count < window->taps) clear_run(reader, r, copies);
  if (copies && reader->by_lines) point_at_copies(reader, r);
  const float *corner = reader->data + kerf_position_offset(window, &reader->position);
  for (int64_t i = 0; i < reach[0].count; i++) {
    for (int64_t j = 0; j < reach[1].count; j++) {
      int64_t d = reach[0].first_tap + i * window->tap_steps[0];
      int64_t h = reach[1].first_tap + j * window->tap_steps[1];
      tap_line line = {.tap = (d * size[1] + h) * size[2] + reach[2].first_tap,
                       .count = reach[2].count,
                       .tap_step = window->tap_steps[2],
                       .input = corner + i * steps[0] * strides[0] + j * steps[1] * strides[1],
                       .input_step = steps[2] * strides[2]};
      if (copies) {
        copy_line(reader, r, line);
      } else if (reader->by_lines) {
        point_segment(&reader->segments[d * size[1] + h], r, line.input, window->position_step);
      } else {
        point_at_line(reader, r, line);
      }
    }
  }
}

void kerf_left_next(kerf_left_reader *reader, int64_t rows) {
  const kerf_window_plan *window = reader->left->window;
  if (!window) {
    next_of_matrix(reader, rows);
    return;
  }
  for (run r = {0}; r.row < rows; r.row += r.rows) {
    r.rows = kerf_min(kerf_position_run(window, &reader->position), rows - r.row);
    read_run(reader, r);
    kerf_position_advance(window, &reader->position, r.rows);
  }
}
