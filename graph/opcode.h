// The op set, and the attributes of its ops. Every dialect is legalized into it on import.
//
// An op means what StableHLO's op of that name means, unless its comment says otherwise. Shapes are
// static. There are no calls and no tuples. Where a comment names `type`, that attribute is the
// result's type, and it alone holds the sizes that StableHLO repeats in other attributes: so the
// form of an op on one device's shard is the same op with a smaller `type`.
#ifndef KERF_GRAPH_OPCODE_H
#define KERF_GRAPH_OPCODE_H

#include <math.h>

#include "base/limits.h"
#include "base/shape.h"

typedef enum kerf_opcode {
  // Sources.
  KERF_OP_CONSTANT,  // type, constant
  KERF_OP_VARIABLE,  // type, variable: a box of a variable, as the run starts.
  KERF_OP_IOTA,      // type, iota

  // Elementwise. All operands have the result's shape, even select's and clamp's.
  KERF_OP_ABS,
  KERF_OP_NEGATE,
  KERF_OP_SIGN,
  KERF_OP_CEIL,
  KERF_OP_FLOOR,
  KERF_OP_ROUND_AFZ,
  KERF_OP_ROUND_EVEN,
  KERF_OP_SQRT,
  KERF_OP_RSQRT,
  KERF_OP_CBRT,
  KERF_OP_EXP,
  KERF_OP_EXPM1,
  KERF_OP_LOG,
  KERF_OP_LOG1P,
  KERF_OP_LOGISTIC,
  KERF_OP_SIN,
  KERF_OP_COS,
  KERF_OP_TAN,
  KERF_OP_ASIN,
  KERF_OP_ACOS,
  KERF_OP_ATAN,
  KERF_OP_SINH,
  KERF_OP_COSH,
  KERF_OP_TANH,
  KERF_OP_ASINH,
  KERF_OP_ACOSH,
  KERF_OP_ATANH,
  KERF_OP_ERF,
  KERF_OP_ERFC,
  KERF_OP_ERF_INV,
  KERF_OP_LGAMMA,
  KERF_OP_DIGAMMA,
  KERF_OP_BESSEL_I1E,
  KERF_OP_IS_FINITE,
  KERF_OP_NOT,
  KERF_OP_POPCNT,
  KERF_OP_CLZ,
  KERF_OP_ADD,
  KERF_OP_SUBTRACT,
  KERF_OP_MULTIPLY,
  KERF_OP_DIVIDE,
  KERF_OP_REMAINDER,
  KERF_OP_POWER,
  KERF_OP_MAXIMUM,
  KERF_OP_MINIMUM,
  KERF_OP_ATAN2,
  KERF_OP_NEXT_AFTER,
  KERF_OP_ZETA,
  KERF_OP_POLYGAMMA,
  KERF_OP_MULHI,
  KERF_OP_AND,
  KERF_OP_OR,
  KERF_OP_XOR,
  KERF_OP_SHIFT_LEFT,
  KERF_OP_SHIFT_RIGHT_LOGICAL,
  KERF_OP_SHIFT_RIGHT_ARITHMETIC,
  KERF_OP_COMPARE,  // compare
  KERF_OP_SELECT,
  KERF_OP_CONVERT,           // type
  KERF_OP_REDUCE_PRECISION,  // precision

  // Layout.
  KERF_OP_BITCAST,      // type
  KERF_OP_RESHAPE,      // type
  KERF_OP_BROADCAST,    // type, dims: broadcast_in_dim.
  KERF_OP_TRANSPOSE,    // dims
  KERF_OP_REVERSE,      // dims
  KERF_OP_SLICE,        // type, slice
  KERF_OP_PAD,          // pad; operands: x, the scalar to pad with.
  KERF_OP_CONCATENATE,  // dim

  // Indexing.
  KERF_OP_DYNAMIC_SLICE,         // type; operands: x, a scalar start for each dimension.
  KERF_OP_DYNAMIC_UPDATE_SLICE,  // Operands: x, the update, a scalar start for each dimension.
  KERF_OP_GATHER,                // type, indexing. Collapsed and batching slices have size 1.
  KERF_OP_SCATTER,               // indexing; a region. Operands: N inputs, indices, N updates.

  // Contractions. Both operands have one element type; the result's may be wider.
  KERF_OP_DOT,  // type, dot: dot_general.
  // type, convolution. One layout: batch x spatial x features for the input and the result, and
  // spatial x inputs x outputs for the filter. The window's lists cover the spatial dimensions, and
  // its `size` is unused. Importers transpose and reverse to get there.
  KERF_OP_CONVOLUTION,

  // Reductions and their kin. A region here, as scatter's, works on scalars and uses no value from
  // outside itself. Combine and pool are what simplification makes of the usual reductions: one
  // operand, no region, and the initial value is the identity of `combiner`, which is add,
  // multiply, maximum, minimum, and or or.
  KERF_OP_REDUCE,              // dims; a region. Operands: N inputs, N initial values.
  KERF_OP_COMBINE,             // combine, whose `dims` ascend.
  KERF_OP_REDUCE_WINDOW,       // window; a region. Operands as for reduce.
  KERF_OP_POOL,                // pool
  KERF_OP_SELECT_AND_SCATTER,  // window; two regions. Operands: x, the source, the initial value.
  KERF_OP_SORT,                // dim; a region. Always stable.
  KERF_OP_MAP,                 // A region.
  // top_k. Results: the first `k` elements of each row once it is sorted, and their i32 indices.
  // Floats go by IEEE 754's total order, and the lower index wins a tie.
  KERF_OP_TOP_K,

  KERF_OP_RNG_BITS,  // type, rng_algorithm. Operand: the state. Results: the next state, the bits.

  // Layers. Each has a decomposition into the ops above.
  KERF_OP_SOFTMAX,  // Along the last dimension.
  KERF_OP_NORM,     // norm: scales the last dimension to a variance of 1, or else a mean square.
  KERF_OP_SCAN,     // scan: each element combined with all before it, or all after it.
  // The forward transform along the last dimension. The first has size 2: real and imaginary parts.
  KERF_OP_FFT,
  KERF_OP_ATTENTION,  // attention; see kerf_attention_attrs.
  // dense: activation(x weight + bias) on matrices of one 16-bit type, rounded only at the end.
  KERF_OP_DENSE,

  // Control. These regions may use any value that was defined before their op.
  KERF_OP_WHILE,  // trips. Regions: the condition, the body.
  KERF_OP_CASE,   // Operand: an i32 index. A region without arguments for each branch.
  // Its one operand, unchanged; but nothing is folded, merged or prepared ahead through it.
  KERF_OP_BARRIER,
  // group. Its one operand, unchanged; the result's annotation constrains the sharding.
  KERF_OP_SHARD,
  KERF_OP_CHECK,  // check. Operands: got, want. No result; never dead.

  // Manual code (see manual.h). Each has one operand, which is not empty.
  KERF_OP_TO_MANUAL,    // boundary: the device's own part of a tensor.
  KERF_OP_FROM_MANUAL,  // boundary: the tensor that the devices' parts make up.
  // collective: `devices` lists groups of `group_size`, which have every device once. Each member
  // gets its part along `split_dim`, or else all, of every member's operand. It joins those along
  // `join_dim`, or else combines them.
  KERF_OP_EXCHANGE,
  // collective: `devices` lists pairs of a source and a target. Other devices get zeros.
  KERF_OP_PERMUTE,

  // Collectives, which only the partitioner makes: type, collective. Each has one operand and one
  // result, and treats both as flat runs of elements; comm/collective.h has their meaning. A member
  // that has nothing to send or receive uses an empty tensor. Never dead, never merged.
  KERF_OP_ALL_REDUCE,
  KERF_OP_REDUCE_SCATTER,
  KERF_OP_ALL_GATHER,
  KERF_OP_SHARE,  // Broadcast.
  KERF_OP_ALL_TO_ALL,
  KERF_OP_COUNT
} kerf_opcode;

typedef enum kerf_direction { KERF_EQ, KERF_NE, KERF_LT, KERF_LE, KERF_GT, KERF_GE } kerf_direction;
typedef enum kerf_rng_algorithm { KERF_RNG_THREE_FRY, KERF_RNG_PHILOX } kerf_rng_algorithm;
typedef enum kerf_check_rule {
  KERF_CHECK_EXACT,     // A NaN equals a NaN.
  KERF_CHECK_ABSOLUTE,  // Within `bound`; integers exactly.
  KERF_CHECK_ULP        // Within `bound` units in the last place.
} kerf_check_rule;

// Every list is full: importers fill in the defaults.
typedef struct kerf_window {
  kerf_list size, strides, low, high, input_dilations, dilations;
} kerf_window;

// The dimension numbers of gather and of scatter, which mirror each other.
typedef struct kerf_indexing {
  kerf_list window_dims;     // offset_dims; update_window_dims.
  kerf_list collapsed_dims;  // collapsed_slice_dims; inserted_window_dims.
  kerf_list operand_batch_dims, indices_batch_dims;
  kerf_list index_map;  // start_index_map; scatter_dims_to_operand_dims.
  int64_t index_vector_dim;
} kerf_indexing;

// Item i deals dimension `dims[i]` out evenly over a part of an axis of the graph's mesh, as a
// kerf_axis gives it. The major axis of a dimension comes first.
typedef struct kerf_boundary {
  kerf_list dims, axes, pre_sizes, sizes;
  int64_t manual_axes;  // A bit for each axis of the mesh along which the result may differ.
} kerf_boundary;

// Attention's operands are the queries, the keys and the values; then its biases, its mask, its
// ranges and its distances, if it has them. All have one rank; the last two are i32, and the others
// f32, but that the first three and a whole result may share a 16-bit type. The positions of the
// sequence lie along `dim`. The result has the queries' shape, with the values' last dimension.
//
// A bias and the mask have the queries' shape too, with the keys as their last dimension. The
// ranges have two i32 there instead: the offset and the length of the keys that a query may see, as
// in a batch of texts that are packed end to end. Any other dimension of size 1 is repeated, which
// gives grouped heads.
//
// The score of query i and key j is their product times `scale`, plus the biases. Unless
// low <= j - i <= high, it is then replaced by `fill`, or has `fill` added. It is replaced by
// `fill` where the mask is 0, and by minus infinity outside the range.
//
// With distances, the biases are tables of one width. The first has a row for each query, and the
// second a row for each key. The distances are a list along their last dimension, whose element
// j - i - first_distance is the column that query i and key j read. Both indices are clamped.
//
// A partial result is for joining with those over other keys. Each weight is e^(score - largest
// score), and is not divided by their total. The largest score and the total follow as two columns.
typedef struct kerf_attention_attrs {
  int64_t dim, low, high, bias_count;
  double scale, fill;
  int64_t first_distance;
  bool adds_fill, has_mask, has_ranges, has_distances, is_partial;
  bool zeros_if_empty;  // A query whose scores are all minus infinity gives zeros, and not NaN.
} kerf_attention_attrs;

enum { KERF_QUERIES, KERF_KEYS, KERF_VALUES, KERF_FIRST_BIAS };
enum { KERF_MOST_ATTENTION_BIASES = 2, KERF_MOST_ATTENTION_OPERANDS = 8 };
#define KERF_NO_LIMIT KERF_MAX_ELEMENTS  // For `high`, and negated for `low`.

// With no window, no mask and no bias.
static inline kerf_attention_attrs kerf_plain_attention(int64_t dim, double scale) {
  return (kerf_attention_attrs){dim, -KERF_NO_LIMIT, KERF_NO_LIMIT, 0, scale, -INFINITY};
}
// Where these operands are, or would be.
static inline int kerf_attention_mask(const kerf_attention_attrs *attrs) {
  return KERF_FIRST_BIAS + (int)attrs->bias_count;
}
static inline int kerf_attention_ranges(const kerf_attention_attrs *attrs) {
  return kerf_attention_mask(attrs) + attrs->has_mask;
}
static inline int kerf_attention_distances(const kerf_attention_attrs *attrs) {
  return kerf_attention_ranges(attrs) + attrs->has_ranges;
}
static inline int kerf_attention_operand_count(const kerf_attention_attrs *attrs) {
  return kerf_attention_distances(attrs) + attrs->has_distances;
}

enum { KERF_NO_DIM = -1 };

typedef enum kerf_dense_activation { KERF_LINEAR, KERF_RELU, KERF_TANH_GELU } kerf_dense_activation;

// What an attribute points to must outlive the graph; it is not copied.
typedef struct kerf_attrs {
  kerf_type type;
  union {
    int64_t dim;
    kerf_list dims;
    kerf_window window;
    kerf_indexing indexing;
    kerf_boundary boundary;
    kerf_attention_attrs attention;
    int64_t group;  // Unless it is 0, the `shard` ops that have it are all split alike.
    int64_t trips;  // For estimates, where a device's loop no longer shows its counter; else 0.
    kerf_rng_algorithm rng_algorithm;
    struct {
      const void *data;  // Aligned for its elements.
      bool splat;        // `data` is one element, which fills the tensor.
    } constant;
    struct {
      const struct kerf_variable *source;
      kerf_list start;
    } variable;
    struct {
      int64_t dim, start;
    } iota;
    struct {
      kerf_direction direction;
      bool total_order;
    } compare;
    struct {
      int64_t exponent_bits, mantissa_bits;
    } precision;
    struct {
      kerf_list start, strides;
    } slice;
    struct {
      kerf_list low, high, interior;
    } pad;
    struct {
      kerf_list lhs_batch, rhs_batch, lhs_contracting, rhs_contracting;
      bool is_precise;  // The model asks for its own types' precision, whatever the options say.
    } dot;
    struct {
      kerf_window window;
      int64_t feature_groups, batch_groups;
      bool is_precise;
    } convolution;
    struct {
      kerf_opcode combiner;
      kerf_list dims;
    } combine;
    struct {
      kerf_opcode combiner;
      kerf_window window;
    } pool;
    struct {
      kerf_opcode combiner;
      int64_t dim;
      bool reverse;
    } scan;
    struct {
      int64_t k;
      bool largest;
    } top_k;
    struct {
      kerf_dense_activation activation;
      bool has_bias;
    } dense;
    struct {
      bool centers;
      double epsilon;
    } norm;
    struct {
      kerf_check_rule rule;
      double bound;
    } check;
    struct {
      int channel, member_count, self;
      const int *devices;
      const int64_t *counts, *receive_counts;   // NULL where the kind has none.
      kerf_opcode combiner;                     // Of the two reductions.
      int64_t group_size, split_dim, join_dim;  // Of an exchange.
    } collective;
  };
} kerf_attrs;

#endif
