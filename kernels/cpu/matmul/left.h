// The left operand of a product: a strided matrix, or the windows of an image, which are never
// laid out whole. Either is handed to the microkernel as segments, a strip at a time.
#ifndef KERF_KERNELS_CPU_MATMUL_LEFT_H
#define KERF_KERNELS_CPU_MATMUL_LEFT_H

#include "kernels/cpu/window/window.h"

enum {
  KERF_MOST_DEPTH = 1024,  // Of one strip.
  // Windows of fewer channels are copied side by side, since each segment has a cost.
  KERF_FEWEST_CHANNELS_IN_PLACE = 16,
  KERF_MOST_SEGMENTS = KERF_MOST_DEPTH / KERF_FEWEST_CHANNELS_IN_PLACE + 1
};

typedef struct kerf_left {
  const kerf_window_plan *window;  // NULL for a matrix.
  int64_t channels;                // Of each tap: a row is taps x channels.
  int64_t row_stride, column_stride;
} kerf_left;

// Walks down the rows of a left operand, within the columns from `start` to `start + depth`.
typedef struct kerf_left_reader {
  const kerf_isa *isa;
  const kerf_left *left;
  const float *data;
  int64_t row, end, start, depth;  // No row from `end` on is read.
  float *scratch;
  int64_t copied_first, copied_end;  // The rows of a matrix that are in scratch.
  kerf_position position;
  kerf_segment segments[KERF_MOST_SEGMENTS];
  int segment_count;
  bool by_lines;  // Each segment is a line of taps, which lie side by side in the input.
  int64_t first_tap, skipped;  // Segment s is tap `first_tap + s`; the first skips some channels.
} kerf_left_reader;

size_t kerf_left_scratch_bytes(const kerf_left *left, int64_t depth);
// Call once the fields up to `scratch` are set.
void kerf_left_begin(kerf_left_reader *reader);
// Points `segments` at the next `rows` rows.
void kerf_left_next(kerf_left_reader *reader, int64_t rows);

#endif
