// The generator's steps that compute: elementwise ops, contractions, reductions, and their chains.
#include <math.h>

#include "graph/nn/nn.h"
#include "graph/ops/common/family.h"
#include "tests/graph/generator.h"

// With a slope of at most `slope`, and values of at most `bound`; or, with 0, at most the input's.
typedef struct smooth_function {
  kerf_opcode code;
  double slope, bound;
} smooth_function;

static tracked apply_smooth(generator *g, smooth_function f, tracked x) {
  return gen_rounded(kerf_build_unary(g->b, f.code, x.value), f.bound > 0 ? f.bound : x.bound,
                     f.slope * x.error);
}

static void add_float_unary(generator *g) {
  static const smooth_function anywhere[] = {
      {KERF_OP_TANH, 1, 1}, {KERF_OP_LOGISTIC, 0.25, 1}, {KERF_OP_ERF, 1.13, 1},
      {KERF_OP_SIN, 1, 1},  {KERF_OP_COS, 1, 1},         {KERF_OP_ATAN, 1, 1.58},
      {KERF_OP_ABS, 1, 0},  {KERF_OP_NEGATE, 1, 0},      {KERF_OP_ERFC, 1.13, 2}};
  static const smooth_function from_one_to_two[] = {
      {KERF_OP_EXP, 8, 8},     {KERF_OP_EXPM1, 8, 8},   {KERF_OP_LOG, 1.1, 1},
      {KERF_OP_LOG1P, 1, 1.1}, {KERF_OP_RSQRT, 0.6, 1}, {KERF_OP_SQRT, 1, 2},
      {KERF_OP_CBRT, 1, 2}};
  tracked x = gen_pick(g, FLOAT_VALUE, 0, KERF_MAX_RANK);
  if (gen_one_in(g, 2)) {
    gen_offer(g, apply_smooth(g, GEN_CHOICE(g, anywhere), x));
    return;
  }
  x = apply_smooth(g, anywhere[1], x);
  x = gen_binary(g, KERF_OP_ADD, x, gen_splat(g, &x.value->type, 1));
  gen_offer(g, apply_smooth(g, GEN_CHOICE(g, from_one_to_two), x));
}

// A value of the type, which is often broadcast along some dimensions, as a bias is.
static tracked partner_for(generator *g, const kerf_type *type) {
  if (gen_one_in(g, 2)) return gen_pick_like(g, type);
  kerf_list dims = gen_subset(g, type->shape.rank);
  tracked small = gen_source(g, type->dtype, kerf_select_dims(&type->shape, &dims));
  return gen_moved(kerf_build_broadcast(g->b, small.value, type->shape, dims), small);
}

static void add_binary(generator *g) {
  static const kerf_opcode usual[] = {KERF_OP_ADD, KERF_OP_MULTIPLY, KERF_OP_MAXIMUM,
                                      KERF_OP_MINIMUM, KERF_OP_SUBTRACT};
  tracked x = gen_pick(g, ANY_VALUE, 0, KERF_MAX_RANK);
  kerf_opcode code = usual[gen_between(g, 0, x.value->type.dtype == KERF_BOOL ? 3 : 4)];
  gen_offer(g, gen_binary(g, code, x, partner_for(g, &x.value->type)));
}

static void add_integer_op(generator *g) {
  static const kerf_opcode unary[] = {KERF_OP_NOT, KERF_OP_POPCNT, KERF_OP_CLZ,
                                      KERF_OP_ABS, KERF_OP_SIGN,   KERF_OP_NEGATE};
  static const kerf_opcode binary[] = {KERF_OP_DIVIDE,
                                       KERF_OP_REMAINDER,
                                       KERF_OP_POWER,
                                       KERF_OP_AND,
                                       KERF_OP_OR,
                                       KERF_OP_XOR,
                                       KERF_OP_MULHI,
                                       KERF_OP_SHIFT_LEFT,
                                       KERF_OP_SHIFT_RIGHT_LOGICAL,
                                       KERF_OP_SHIFT_RIGHT_ARITHMETIC};
  tracked x = gen_pick(g, INTEGER_VALUE, 0, KERF_MAX_RANK);
  if (gen_one_in(g, 3)) x.value = kerf_build_unary(g->b, GEN_CHOICE(g, unary), x.value);
  tracked y = partner_for(g, &x.value->type);
  gen_offer(g, gen_binary(g, GEN_CHOICE(g, binary), x, y));
}

static void add_select(generator *g) {
  tracked x = gen_pick(g, ANY_VALUE, 0, KERF_MAX_RANK), y = partner_for(g, &x.value->type);
  kerf_type key_type = {gen_one_in(g, 2) ? KERF_I32 : KERF_F32, x.value->type.shape};
  kerf_value *key = x.error > 0 ? gen_source(g, key_type.dtype, key_type.shape).value : x.value;
  kerf_value *limit = gen_source(g, key->type.dtype, key->type.shape).value;
  kerf_value *mask =
      kerf_build_compare(g->b, (kerf_direction)gen_between(g, 0, KERF_GE), key, limit);
  if (gen_one_in(g, 3)) gen_offer(g, (tracked){mask});
  gen_offer(g, gen_either(kerf_build_select(g->b, mask, x.value, y.value), x, y));
}

static void add_convert(generator *g) {
  tracked x = gen_pick(g, ANY_VALUE, 0, KERF_MAX_RANK);
  kerf_dtype from = x.value->type.dtype, to = (kerf_dtype)gen_between(g, 0, KERF_DTYPE_COUNT - 1);
  if (gen_one_in(g, 2) || (x.error > 0 && !kerf_dtype_is_float(to))) to = KERF_F32;
  if (kerf_dtype_is_integer(from) && kerf_dtype_is_float(to))
    x = gen_binary(g, KERF_OP_AND, x, gen_splat(g, &x.value->type, 3));
  kerf_value *value = kerf_build_convert(g->b, x.value, to);
  gen_offer(g, kerf_dtype_is_float(from) ? gen_rounded(value, x.bound, x.error)
                                         : (tracked){value, .bound = 3});
}

static tracked sum_of_products(kerf_value *value, int64_t terms, tracked x, tracked y) {
  return gen_summed(value, terms, x.bound * y.bound,
                    (x.bound + x.error) * y.error + x.error * y.bound);
}

// What follows a layer's product: a bias, then perhaps an activation or a residual.
static void offer_with_epilogue(generator *g, tracked x) {
  const kerf_type *type = &x.value->type;
  if (x.bound > 8 && kerf_dtypes[type->dtype].size == 2) x = gen_scaled(g, x, 0.125);
  if (type->shape.rank > 0 && gen_one_in(g, 2)) {
    int last = type->shape.rank - 1;
    tracked bias = gen_source(g, type->dtype, KERF_SHAPE(type->shape.dims[last]));
    bias.value = kerf_build_broadcast(g->b, bias.value, type->shape, KERF_LIST(last));
    x = gen_binary(g, KERF_OP_ADD, x, bias);
  }
  if (gen_one_in(g, 3)) x = gen_binary(g, KERF_OP_MAXIMUM, x, gen_splat(g, type, 0));
  if (gen_one_in(g, 4)) x = gen_binary(g, KERF_OP_ADD, x, gen_pick_like(g, type));
  gen_offer(g, x);
}

static void add_dense(generator *g) {
  tracked x = gen_pick(g, FLOAT_VALUE, 1, 4);
  int last = x.value->type.shape.rank - 1;
  int64_t depth = x.value->type.shape.dims[last], outputs = gen_size(g);
  bool transposed = gen_one_in(g, 2);
  tracked w = gen_source(g, x.value->type.dtype,
                         transposed ? KERF_SHAPE(outputs, depth) : KERF_SHAPE(depth, outputs));
  kerf_value *value = kerf_build_dot(g->b, x.value, w.value, (kerf_list){0}, (kerf_list){0},
                                     KERF_LIST(last), KERF_LIST(transposed));
  offer_with_epilogue(g, sum_of_products(value, depth, x, w));
}

static void add_general_dot(generator *g) {
  tracked x = gen_pick(g, ANY_VALUE, 0, 4);
  const kerf_shape *left = &x.value->type.shape;
  int shared = (int)gen_between(g, 0, left->rank), batch = (int)gen_between(g, 0, shared);
  kerf_shape right = {.rank = shared + (int)gen_between(g, 0, 1)};
  kerf_list left_order = gen_permutation(g, left->rank),
            right_order = gen_permutation(g, right.rank);
  kerf_attrs attrs = {0};
  int64_t depth = 1;
  for (int i = 0; i < right.rank; i++)
    right.dims[right_order.at[i]] = i < shared ? left->dims[left_order.at[i]] : gen_size(g);
  for (int i = 0; i < shared; i++) {
    kerf_list_push(i < batch ? &attrs.dot.lhs_batch : &attrs.dot.lhs_contracting, left_order.at[i]);
    kerf_list_push(i < batch ? &attrs.dot.rhs_batch : &attrs.dot.rhs_contracting,
                   right_order.at[i]);
    if (i >= batch) depth *= left->dims[left_order.at[i]];
  }
  tracked y = gen_pick_like(g, &(kerf_type){x.value->type.dtype, right});
  kerf_value *value =
      kerf_build_dot(g->b, x.value, y.value, attrs.dot.lhs_batch, attrs.dot.rhs_batch,
                     attrs.dot.lhs_contracting, attrs.dot.rhs_contracting);
  kerf_dtype dtype = value->type.dtype;
  if (dtype == KERF_I8 || dtype == KERF_F16 || dtype == KERF_BF16) {
    attrs.type = (kerf_type){dtype == KERF_I8 ? KERF_I32 : KERF_F32, value->type.shape};
    value = kerf_build(g->b, KERF_OP_DOT, &attrs, (kerf_value *[]){x.value, y.value}, 2);
  }
  gen_offer(g, sum_of_products(value, depth, x, y));
}

// Adds a dimension over `input` elements to the window, and returns the number of its positions.
static int64_t extend_window(generator *g, kerf_window *window, int64_t input, bool plain) {
  int64_t size = plain ? 1 : gen_between(g, 1, 3), stride = plain ? 1 : gen_between(g, 1, 2);
  int64_t low = plain ? 0 : gen_between(g, -1, 3) / 2 - gen_one_in(g, 12);
  int64_t high = plain ? 0 : gen_between(g, 0, 1);
  int64_t spread = plain ? 1 : 1 + gen_one_in(g, 6), dilation = plain ? 1 : 1 + gen_one_in(g, 5);
  kerf_list_push(&window->size, size);
  kerf_list_push(&window->strides, stride);
  kerf_list_push(&window->low, low);
  kerf_list_push(&window->high, high);
  kerf_list_push(&window->input_dilations, spread);
  kerf_list_push(&window->dilations, dilation);
  int64_t room = (input ? (input - 1) * spread + 1 : 0) + low + high - (size - 1) * dilation - 1;
  return room < 0 ? 0 : room / stride + 1;
}

static int64_t random_divisor(generator *g, int64_t size) {
  int64_t divisor = gen_between(g, 1, kerf_max(size, 1));
  while (size % divisor != 0) divisor++;
  return divisor;
}

static void add_convolution(generator *g) {
  tracked x = gen_pick(g, gen_one_in(g, 8) ? INTEGER_VALUE : FLOAT_VALUE, 3, 4);
  const kerf_shape *input = &x.value->type.shape;
  int last = input->rank - 1;
  int64_t grouping = gen_between(g, 0, 7);
  int64_t feature_groups = grouping < 2 ? random_divisor(g, input->dims[last]) : 1;
  int64_t batch_groups = grouping == 2 ? random_divisor(g, input->dims[0]) : 1;
  int64_t groups = feature_groups * batch_groups;
  kerf_attrs attrs = {.type = x.value->type, .convolution = {{{0}}, feature_groups, batch_groups}};
  kerf_window *window = &attrs.convolution.window;
  kerf_shape filter = {.rank = input->rank};
  int64_t depth = filter.dims[last - 1] = input->dims[last] / feature_groups;
  for (int d = 1; d < last; d++) {
    attrs.type.shape.dims[d] = extend_window(g, window, input->dims[d], gen_one_in(g, 6));
    depth *= filter.dims[d - 1] = window->size.at[d - 1];
  }
  attrs.type.shape.dims[0] /= batch_groups;
  attrs.type.shape.dims[last] = filter.dims[last] =
      groups > 1 ? groups * gen_between(g, 1, 2) : gen_size(g);
  tracked w = gen_source(g, attrs.type.dtype, filter);
  if (attrs.type.dtype == KERF_I8) attrs.type.dtype = KERF_I32;
  kerf_value *value =
      kerf_build(g->b, KERF_OP_CONVOLUTION, &attrs, (kerf_value *[]){x.value, w.value}, 2);
  offer_with_epilogue(g, sum_of_products(value, depth, x, w));
}

// A reduction as an importer leaves it, with a region and an initial value.
static kerf_value *reduce_by_region(generator *g, kerf_opcode op_code, const kerf_attrs *attrs,
                                    kerf_opcode combiner, kerf_value *x, double initial) {
  kerf_block *region = binary_region(g->b, combiner, x->type.dtype);
  kerf_value *operands[] = {x, kerf_build_splat(g->b, &(kerf_type){x->type.dtype}, initial)};
  kerf_op *op = kerf_build_op(g->b, &(kerf_op_spec){op_code, 2, 1, operands, &region, attrs});
  return op ? op->results[0] : x;
}

// The sum, or the maximum with -1, so that an empty reduction is finite.
static void offer_reduced(generator *g, kerf_value *value, bool is_sum, int64_t terms, tracked x) {
  if (is_sum) {
    gen_offer(g, gen_summed(value, terms, x.bound, x.error));
    return;
  }
  tracked least = gen_splat(g, &value->type, -1);
  gen_offer(g, gen_binary(g, KERF_OP_MAXIMUM, gen_moved(value, x), least));
}

static void add_reduce(generator *g) {
  tracked x = gen_pick(g, ANY_VALUE, 1, KERF_MAX_RANK);
  kerf_attrs attrs = {.dims = gen_subset(g, x.value->type.shape.rank)};
  kerf_shape reduced = kerf_select_dims(&x.value->type.shape, &attrs.dims);
  bool is_sum = gen_one_in(g, 2);
  kerf_opcode combiner = is_sum ? KERF_OP_ADD : KERF_OP_MAXIMUM;
  double initial = gen_one_in(g, 4) ? 1 : is_sum ? 0 : -INFINITY;
  kerf_value *value = gen_one_in(g, 2)
                          ? kerf_build_combine(g->b, combiner, x.value, attrs.dims)
                          : reduce_by_region(g, KERF_OP_REDUCE, &attrs, combiner, x.value, initial);
  x.bound = fmax(x.bound, 1);
  offer_reduced(g, value, is_sum, kerf_shape_count(&reduced) + 1, x);
}

static void add_pool(generator *g) {
  tracked x = gen_pick(g, ANY_VALUE, 1, 4);
  const kerf_shape *input = &x.value->type.shape;
  bool is_sum = gen_one_in(g, 2);
  kerf_attrs attrs = {.pool = {is_sum ? KERF_OP_ADD : KERF_OP_MAXIMUM}};
  int64_t terms = 1;
  for (int d = 0; d < input->rank; d++) {
    extend_window(g, &attrs.pool.window, input->dims[d], gen_one_in(g, 2));
    terms *= attrs.pool.window.size.at[d];
  }
  kerf_value *value =
      gen_one_in(g, 2)
          ? kerf_build(g->b, KERF_OP_POOL, &attrs, &x.value, 1)
          : reduce_by_region(g, KERF_OP_REDUCE_WINDOW, &(kerf_attrs){.window = attrs.pool.window},
                             attrs.pool.combiner, x.value, is_sum ? 0 : -INFINITY);
  offer_reduced(g, value, is_sum, terms, x);
}

static void add_pool_gradient(generator *g) {
  tracked x = gen_pick(g, FLOAT_VALUE | EXACT_VALUE, 1, 4);
  kerf_type source_type = x.value->type;
  kerf_attrs attrs = {0};
  int64_t overlap = 1;
  for (int d = 0; d < source_type.shape.rank; d++) {
    int64_t *size = &source_type.shape.dims[d];
    *size = extend_window(g, &attrs.window, *size, gen_one_in(g, 2));
    overlap *= attrs.window.size.at[d];
  }
  tracked source = gen_source(g, source_type.dtype, source_type.shape);
  kerf_value *operands[] = {x.value, source.value,
                            kerf_build_splat(g->b, &(kerf_type){source_type.dtype}, 0)};
  kerf_block *regions[2] = {compare_region(g->b, KERF_GE, &source_type.dtype, 1)};
  regions[1] = binary_region(g->b, KERF_OP_ADD, source_type.dtype);
  kerf_op *op = kerf_build_op(
      g->b, &(kerf_op_spec){KERF_OP_SELECT_AND_SCATTER, 3, 2, operands, regions, &attrs});
  if (op) gen_offer(g, gen_summed(op->results[0], overlap, source.bound, 0));
}

// Reduces the last dimension, and repeats the result along it.
static kerf_value *across_rows(generator *g, kerf_opcode combiner, kerf_value *x) {
  kerf_attrs attrs = {.dims = KERF_LIST(x->type.shape.rank - 1)};
  kerf_value *reduced = reduce_by_region(g, KERF_OP_REDUCE, &attrs, combiner, x,
                                         combiner == KERF_OP_ADD ? 0 : -INFINITY);
  return kerf_build_broadcast(g->b, reduced, x->type.shape,
                              kerf_other_dims(x->type.shape.rank, &attrs.dims, NULL));
}

static int64_t row_length(tracked x) {
  return x.value->type.shape.dims[x.value->type.shape.rank - 1];
}

// The error is relative to each element, which is at most 1.
static tracked softmax(generator *g, tracked x) {
  tracked top = gen_moved(across_rows(g, KERF_OP_MAXIMUM, x.value), x);
  tracked shifted = gen_binary(g, KERF_OP_SUBTRACT, x, top);
  tracked power =
      gen_rounded(kerf_build_unary(g->b, KERF_OP_EXP, shifted.value), 1, expm1(shifted.error));
  int64_t terms = kerf_max(row_length(x), 1);
  tracked sum = gen_summed(across_rows(g, KERF_OP_ADD, power.value), terms, 1, power.error);
  return gen_rounded(kerf_build_binary(g->b, KERF_OP_DIVIDE, power.value, sum.value), 1,
                     power.error + sum.error / (double)terms);
}

static void add_softmax(generator *g) {
  tracked x = gen_pick(g, FLOAT_VALUE, 1, 5), weights = softmax(g, x);
  if (gen_one_in(g, 2)) weights.value = kerf_build_unary(g->b, KERF_OP_SOFTMAX, x.value);
  gen_offer(g, weights);
}

static void add_fft(generator *g) {
  tracked x = gen_pick(g, FLOAT_VALUE, 1, 4);
  // The bound on a long sum of waves is far above its value.
  if (kerf_dtype_size(x.value->type.dtype) < sizeof(float) || row_length(x) > 8) return;
  kerf_value *flipped = kerf_build_unary(g->b, KERF_OP_NEGATE, x.value);
  kerf_value *both = kerf_complex_join(g->b, (kerf_complex){x.value, flipped}, 0);
  gen_offer(g, gen_summed(kerf_build_unary(g->b, KERF_OP_FFT, both), 2 * row_length(x), x.bound,
                          x.error));
}

static void add_attention(generator *g) {
  tracked query = gen_pick(g, FLOAT_VALUE, 3, 4);
  kerf_type type = query.value->type;
  int last = type.shape.rank - 1;
  type.shape.dims[last - 1] = kerf_max(gen_size(g), 1);
  tracked key = gen_pick_like(g, &type), value = gen_pick_like(g, &type);
  kerf_list heads = kerf_other_dims(last - 1, &(kerf_list){0}, NULL);
  kerf_value *product =
      kerf_build_dot(g->b, query.value, key.value, heads, heads, KERF_LIST(last), KERF_LIST(last));
  tracked scores = gen_scaled(g, sum_of_products(product, row_length(query), query, key), 0.25);
  if (gen_one_in(g, 2))
    scores = gen_binary(g, KERF_OP_ADD, scores, partner_for(g, &scores.value->type));
  tracked weights = softmax(g, scores);
  if (type.dtype == KERF_F32 &&
      gen_one_in(g, 2)) {  // The op, with a window, within the same bounds.
    kerf_attrs attrs = {.attention = kerf_plain_attention(last - 1, 0.25)};
    attrs.attention.high = gen_between(g, 0, 3);
    product = kerf_build(g->b, KERF_OP_ATTENTION, &attrs,
                         (kerf_value *[]){query.value, key.value, value.value}, 3);
  } else
    product = kerf_build_dot(g->b, weights.value, value.value, heads, heads, KERF_LIST(last),
                             KERF_LIST(last - 1));
  // The weights of a row sum to 1.
  double terms = (double)row_length(weights);
  weights = (tracked){weights.value, 1 / terms, weights.error / terms};
  gen_offer(g, sum_of_products(product, row_length(weights), weights, value));
}

static tracked row_mean(generator *g, tracked x) {
  int64_t terms = kerf_max(row_length(x), 1);
  tracked sum = gen_summed(across_rows(g, KERF_OP_ADD, x.value), terms, x.bound, x.error);
  kerf_value *count = gen_splat(g, &x.value->type, (double)terms).value;
  return gen_rounded(kerf_build_binary(g->b, KERF_OP_DIVIDE, sum.value, count), x.bound,
                     sum.error / (double)terms);
}

// Layer or RMS normalization, in f32. An epsilon of 1 keeps a constant row well conditioned.
static void add_normalization(generator *g) {
  tracked x = gen_pick(g, FLOAT_VALUE, 1, 5);
  x = gen_rounded(kerf_build_convert(g->b, x.value, KERF_F32), x.bound, x.error);
  const kerf_type *type = &x.value->type;
  kerf_attrs attrs = {.norm = {!gen_one_in(g, 3), 1}};
  kerf_value *input = x.value;
  if (attrs.norm.centers) x = gen_binary(g, KERF_OP_SUBTRACT, x, row_mean(g, x));
  tracked variance = row_mean(g, gen_binary(g, KERF_OP_MULTIPLY, x, x));
  variance = gen_binary(g, KERF_OP_ADD, variance, gen_splat(g, type, 1));
  x = gen_binary(g, KERF_OP_MULTIPLY, x,
                 apply_smooth(g, (smooth_function){KERF_OP_RSQRT, 0.5, 1}, variance));
  if (gen_one_in(g, 2)) x.value = kerf_build(g->b, KERF_OP_NORM, &attrs, &input, 1);
  offer_with_epilogue(g, gen_binary(g, KERF_OP_MULTIPLY, x, partner_for(g, type)));
}

static void add_gelu(generator *g) {
  tracked x = gen_pick(g, FLOAT_VALUE, 0, KERF_MAX_RANK);
  tracked step =
      apply_smooth(g, (smooth_function){KERF_OP_ERF, 1.13, 1}, gen_scaled(g, x, M_SQRT1_2));
  step = gen_binary(g, KERF_OP_ADD, step, gen_splat(g, &x.value->type, 1));
  gen_offer(g, gen_binary(g, KERF_OP_MULTIPLY, gen_scaled(g, x, 0.5), step));
}

gen_recipe gen_arithmetic_recipe(generator *g) {
  static const gen_recipe recipes[] = {
      add_float_unary, add_float_unary,  add_binary,      add_binary,    add_binary,
      add_integer_op,  add_select,       add_convert,     add_dense,     add_dense,
      add_general_dot, add_convolution,  add_convolution, add_reduce,    add_reduce,
      add_pool,        add_fft,          add_softmax,     add_attention, add_normalization,
      add_gelu,        add_pool_gradient};
  return GEN_CHOICE(g, recipes);
}
