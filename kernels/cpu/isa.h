// What one instruction set supplies: the innermost loops. isa/ holds their one source, and the
// files of this folder drive them.
#ifndef KERF_KERNELS_CPU_ISA_H
#define KERF_KERNELS_CPU_ISA_H

#include "kernels/cpu/cpu.h"

enum { KERF_MOST_TILE_ROWS = 6, KERF_CACHE_LINE = 64, KERF_LINE_FLOATS = 16 };

// A stretch of the left operand's depth over which each of a strip's rows is contiguous.
typedef struct kerf_segment {
  const float *rows[KERF_MOST_TILE_ROWS];
  int64_t depth;
} kerf_segment;

// One op of an epilogue that runs in registers: sum = sum `code` data[row, column].
typedef struct kerf_link {
  kerf_opcode
      code;  // ADD, SUBTRACT, MULTIPLY; or MAXIMUM or MINIMUM with a constant, not NaN or -0.
  const float *data;
  int64_t row_stride;
  int64_t column_stride;  // 1; or 0 for a constant, which `data` repeats for a panel's width.
} kerf_link;

// A matrix that is wanted soon. Each tile prefetches a part of its own size and place in it, from
// the strip's `prefetch_row` down. A larger burst of prefetches would be dropped.
typedef struct kerf_prefetch_rows {
  const float *data;
  int64_t row_stride, columns;
} kerf_prefetch_rows;

// A row of tiles: out = links(a * b + partial). Columns are written in whole vectors.
//
// `b` is packed: panels of the ISA's `panel` columns, each a dense b_depth x panel matrix. The
// last is only as many vectors wide as it needs, and is padded with zeros.
typedef struct kerf_strip {
  int64_t rows, columns;
  const kerf_segment *segments;
  int segment_count;
  const float *b;
  int64_t b_depth, b_start;  // The segments meet the panels' rows from `b_start` on.
  const float *partial;      // May be NULL, or `out`.
  int64_t partial_stride;
  const kerf_link *links;
  int link_count;
  int64_t link_row, link_column;  // Of the strip's first element.
  float *out;
  int64_t out_stride;
  // The tile at column j prefetches from `prefetch + j * prefetch_pitch` on: `prefetch_lines` times
  // for each cache line of the left operand's depth, `prefetch_step` bytes apart.
  const float *prefetch;
  int64_t prefetch_pitch, prefetch_lines, prefetch_step;
  int64_t left_ahead;  // If not 0, the last tile also prefetches this far past the rows it reads.
  const kerf_prefetch_rows *prefetches;
  int prefetch_count;
  int64_t prefetch_row;
  bool wide;  // All is f64, without links. Depths and strides still count floats.
} kerf_strip;

// Products of f32, or `wide` ones of f64, that are too small to be worth packing. The right
// operands have contiguous rows. The results follow one another, in rows of whole vectors.
typedef struct kerf_small_products {
  int64_t count, m, k, n;
  bool wide;
  const char *a, *b;
  int64_t a_step, a_row_stride, a_column_stride, b_step, b_row_stride;  // In bytes, as is the last.
  char *out;
  int64_t out_stride;
} kerf_small_products;

// The instructions that only lane programs have (see vector/lanes.h), by their number of operands.
enum {
  KERF_V_ROUND_TO_F16 = KERF_V_CODE_COUNT,
  KERF_V_ROUND_TO_BF16,
  KERF_V_ADD_ROWS,  // The store to a slot that sums.

  KERF_V_EQUAL,
  KERF_V_NOT_EQUAL,
  KERF_V_LESS,
  KERF_V_LESS_EQUAL,
  KERF_V_GELU,       // Of a + b.
  KERF_V_TANH_GELU,  // Its usual approximation.

  KERF_V_MULTIPLY_ADD,  // a * b + c, rounded twice.
  KERF_V_SOFTMAX,       // Of a * b + c, along whole rows.
  KERF_V_ROTATE_XOR,    // a rotated left by b, which is 1 to 31, XOR c.
  KERF_V_CLAMP,         // Of a, to finite b and c; c is not 0, and b is not -0.
  KERF_V_CLAMP_TO_INT,  // That clamp, and then a conversion to i32.
  KERF_V_SCALAR,
  KERF_V_LOOP_COUNT
};

// Where a value of a vector program lies: `offset` bytes past one of the run's base addresses.
typedef struct kerf_vplace {
  int base, offset;
  int64_t row_stride, column_stride;  // In bytes. A stride-0 value is repeated to fill a vector.
} kerf_vplace;

static inline char *kerf_row_of(const kerf_vplace *place, char *const *bases, int64_t row) {
  return bases[place->base] + place->offset + row * place->row_stride;
}

// One instruction of a planned vector program, as a loop over rows x columns.
typedef struct kerf_vstep kerf_vstep;
typedef void (*kerf_vloop)(const kerf_vstep *step, char *const *bases, int64_t rows,
                           int64_t columns);
struct kerf_vstep {
  kerf_vloop loop;
  kerf_vplace out, in[3];  // Only a load's `in` and a store's `out` may have any column stride.
  kerf_dtype dtype;        // Of a load's or a store's slot.
  bool by_row, by_column;  // What the result varies with; it is computed once for the rest.
  int lanes;               // How many elements of the result fill a vector.
  const void *context;     // Of KERF_V_SCALAR.
  int64_t index_stride;    // Of KERF_V_TAKE, in bytes. Its table is `in[1]`.
  int64_t dense_columns;   // With this many columns, the rows follow one another without gaps.
};

// A bias or a mask, for a block of keys and a panel of queries.
typedef struct kerf_score_term {
  const float *data;
  int64_t key_stride;
  bool by_query;  // Then `data` is a panel, with a row for each key.
} kerf_score_term;

// Takes `count` keys into the running softmax of a panel of queries, one in each of its `lanes`.
typedef struct kerf_attend {
  int64_t count, lanes, depth, width;
  const float *keys, *values;  // Each has a contiguous row for each key.
  int64_t key_stride, value_stride;
  const float *queries;     // A panel of `depth` rows, already scaled.
  float *out;               // A panel of `width` rows: the weighted sums of the values so far.
  float *largest, *totals;  // A row each: the largest score so far, and the sum of the weights.
  float *scores;            // Room for a panel of `count` rows.
  int bias_count;
  kerf_score_term biases[KERF_MOST_ATTENTION_BIASES], mask;  // A mask without data is none.
  int64_t low, high;                                         // Limits on key - lane.
  float outside, fill;                                       // For the window, and for the mask.
  bool adds_outside;
} kerf_attend;

// A run of output positions whose windows have the same taps inside the input.
typedef struct kerf_slide {
  kerf_opcode combine;  // As a pooling's; or KERF_OP_MULTIPLY, to sum products with `filter`.
  int64_t positions, channels;
  const float *input, *filter;  // At the first tap of the first position.
  int64_t position_step;
  int64_t taps[KERF_SPATIAL_RANK], input_steps[KERF_SPATIAL_RANK], filter_steps[KERF_SPATIAL_RANK];
  float *out;  // Dense.
} kerf_slide;

// Such a run of a kerf_unpooling, with at least one tap.
typedef struct kerf_unslide {
  int64_t positions, channels;
  const float *input, *source;
  float *out;  // Laid out as `input`.
  int64_t position_step, source_step;
  int64_t taps[KERF_SPATIAL_RANK], steps[KERF_SPATIAL_RANK];
  bool keeps_less, keeps_equal;
} kerf_unslide;

// Copies a matrix of 32-bit elements from any strides into rows that are contiguous.
typedef struct kerf_gather {
  int64_t rows, columns;
  const float *from;
  int64_t row_stride, column_stride;
  float *to;
  int64_t to_stride;
  bool pad;  // Fills each row's last vector with zeros.
} kerf_gather;

// Winograd's F(4x4, 3x3) turns a patch of the input and a filter into squares of as many points.
// Their products, point by point, turn into a square of the output.
enum { KERF_FILTER_SIDE = 3, KERF_OUTPUT_SIDE = 4, KERF_PATCH_SIDE = 6, KERF_PATCH_POINTS = 36 };
typedef enum kerf_transform_kind {
  KERF_TRANSFORM_FILTER,
  KERF_TRANSFORM_INPUT,
  KERF_TRANSFORM_OUTPUT
} kerf_transform_kind;

// One of those, for each of `count` channels. It writes whole vectors, padded with zeros.
typedef struct kerf_transform {
  kerf_transform_kind kind;
  const float *const *from;  // The square's elements, row by row; each is read from `offset` on.
  int64_t offset, count;
  float *to;
  int64_t to_row_stride, to_column_stride;
} kerf_transform;

// Some neighbouring columns of a kerf_scan. With an `out_step` of 0 only the totals remain.
enum { KERF_WIDEST_SCAN = 1024 };
typedef struct kerf_scan_block {
  const void *in;
  void *out;
  int64_t length, width, step, out_step;
} kerf_scan_block;
typedef void (*kerf_scan_loop)(const kerf_scan_block *block);

// Updates `count` runs of the table from ones that lie `step` apart, but for those whose offset is
// negative.
typedef struct kerf_scatter_block {
  void *table;
  const void *updates;
  const int64_t *offsets;
  int64_t count, run, step;
} kerf_scatter_block;
typedef void (*kerf_scatter_loop)(const kerf_scatter_block *block);

typedef struct kerf_narrow_loops kerf_narrow_loops;  // See narrow.h.

struct kerf_isa {
  const char *name;
  int lanes;
  int tile_rows, panel;  // A tile of a product has so many rows and columns, summed in registers.
  void (*multiply)(const kerf_strip *strip);
  void (*multiply_small)(const kerf_small_products *products);
  // The loops of a lane program. The first two return NULL if there is none.
  kerf_vloop (*loop)(kerf_vcode code, kerf_dtype lane);
  kerf_vloop (*conversion_loop)(kerf_dtype from, kerf_dtype to);
  kerf_vloop (*reduction_loop)(kerf_opcode combiner, kerf_dtype lane);
  // These two return NULL for combining 16-bit floats.
  kerf_scan_loop (*scan_loop)(kerf_opcode combiner, kerf_dtype dtype);
  kerf_scatter_loop (*scatter_loop)(kerf_opcode combiner, kerf_dtype dtype);
  void (*attend)(const kerf_attend *block);
  void (*scale_panel)(float *panel, int64_t rows, const float *factors);  // By a row of factors.
  void (*slide)(const kerf_slide *slide);
  void (*unslide)(const kerf_unslide *unslide);
  void (*transform)(const kerf_transform *transform);
  float (*sum_squares)(const float *const *rows, int row_count, int64_t columns);
  void (*gather)(const kerf_gather *gather);
  void (*sum)(float *out, const float *const *inputs, int input_count, size_t count);
  const kerf_narrow_loops *narrow;
  double (*spin)(int steps);  // Does nothing but FMAs, and returns how many FLOPs that was.
};

// Only those of the machine's architecture are linked.
extern const kerf_isa kerf_generic_isa, kerf_avx2_isa, kerf_avx512_isa, kerf_neon_isa;

static inline int64_t kerf_round_up(int64_t count, int64_t multiple) {
  return kerf_ceil_div(count, multiple) * multiple;
}

#endif
