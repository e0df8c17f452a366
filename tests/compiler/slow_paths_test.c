// Ops that once ran on their reference loops, on every type and instruction set. Small integers
// keep all sums exact, so the results must equal the reference's.
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/random.h"
#include "graph/nn/nn.h"
#include "graph/ops.h"
#include "tests/compiler/harness.h"

#define EACH_DTYPE(dtype) for (kerf_dtype dtype = 0; dtype < KERF_DTYPE_COUNT; dtype++)

static kerf_builder start(void) { return kerf_builder_for(kerf_graph_new(&test_arena)); }

static kerf_value *input(kerf_builder *b, kerf_dtype dtype, kerf_shape shape) {
  return kerf_block_add_arg(b, b->block, &(kerf_type){dtype, shape});
}

static void give(kerf_builder *b, kerf_value *value) { kerf_block_add_result(b, b->block, value); }

static void give_all(kerf_builder *b, const kerf_op_spec *spec) {
  const kerf_op *op = kerf_build_op(b, spec);
  for (int i = 0; op && i < op->result_count; i++) give(b, op->results[i]);
}

static bool are_equal(const kerf_tensor *got, const kerf_tensor *want) {
  for (int64_t i = 0; i < kerf_shape_count(&want->type.shape); i++) {
    kerf_scalar x = kerf_load(want->type.dtype, got->data, i),
                y = kerf_load(want->type.dtype, want->data, i);
    if (kerf_dtype_is_float(want->type.dtype) ? x.f == y.f || (isnan(x.f) && isnan(y.f))
                                              : x.u == y.u)
      continue;
    printf("%s differs at %lld\n", KERF_TYPE_TEXT(&want->type), (long long)i);
    return false;
  }
  return true;
}

// The arguments are integers of at most `largest`. With `odd`, some floats are NaN, -0 or infinite.
static void check(kerf_builder *b, int64_t largest, bool odd) {
  static const double odd_values[] = {NAN, -0.0, INFINITY, -INFINITY};
  REQUIRE_OK(kerf_builder_take_status(b));
  kerf_tensor *args = random_args(b->graph);
  kerf_random random = {7};
  for (kerf_tensor *x = args; x < args + b->block->args.count; x++) {
    for (int64_t i = 0; i < kerf_shape_count(&x->type.shape); i++) {
      kerf_scalar value = {.i = kerf_random_between(&random, -largest, largest)};
      kerf_store(x->type.dtype, x->data, i, kerf_scalar_convert(KERF_I64, value, x->type.dtype));
      if (odd && kerf_dtype_is_float(x->type.dtype) && kerf_random_between(&random, 0, 200) == 0)
        kerf_store_double(x->type.dtype, x->data, i, odd_values[i % 4]);
    }
  }
  kerf_pool *pool = NULL;
  REQUIRE_OK(kerf_pool_create(2, NULL, &pool));
  kerf_cpu cpu = cpu_with(pool);
  const kerf_tensor *want = reference_results(b->graph, args);
  for (const kerf_isa *const *isa = kerf_supported_isas(); *isa; isa++) {
    cpu.isa = *isa;
    const kerf_tensor *got = engine_results(&cpu, b->graph, args);
    for (int i = 0; i < b->block->results.count; i++) CU_ASSERT(are_equal(&got[i], &want[i]));
  }
  kerf_pool_destroy(pool);
  CU_ASSERT(!strstr(launch_names(b->graph), KERF_REFERENCE_MARK));
}

static const kerf_opcode combiners[] = {KERF_OP_ADD,      KERF_OP_MAXIMUM, KERF_OP_MINIMUM,
                                        KERF_OP_MULTIPLY, KERF_OP_AND,     KERF_OP_OR};
static int combiner_count(kerf_dtype dtype) { return kerf_dtype_is_float(dtype) ? 4 : 6; }

static void scans_and_reductions_run_along_any_dimension(void) {
  EACH_DTYPE(dtype) {
    kerf_builder b = start();
    kerf_value *x = input(&b, dtype, KERF_SHAPE(3, 37, 21));
    for (int n = 0; n < 3 * combiner_count(dtype); n++) {
      give(&b, kerf_build(&b, KERF_OP_SCAN, &(kerf_attrs){.scan = {combiners[n / 3], n % 3, n % 2}},
                          &x, 1));
      give(&b, kerf_build_combine(&b, combiners[n / 3], x,
                                  n % 3 == 2 ? KERF_LIST(0, 2) : KERF_LIST(n % 3)));
    }
    check(&b, 1, true);
  }
}

static kerf_window window_along(int dim, int64_t size, int64_t low, int64_t high) {
  kerf_list ones = KERF_LIST(1, 1);
  kerf_window window = {ones, ones, {2}, {2}, ones, ones};
  window.size.at[dim] = size;
  window.low.at[dim] = low;
  window.high.at[dim] = high;
  return window;
}

static void windows_of_any_length_and_type(void) {
  EACH_DTYPE(dtype) {
    kerf_builder b = start();
    kerf_value *x = input(&b, dtype, KERF_SHAPE(75, 41));
    for (int n = 0; n < 6; n++) {
      kerf_attrs attrs = {
          .pool = {combiners[n % 3], window_along(n % 2, n < 3 ? 3 : 37, 2, n - 1)}};
      attrs.pool.window.strides.at[0] = 1 + n % 3;
      give(&b, kerf_build(&b, KERF_OP_POOL, &attrs, &x, 1));
    }
    check(&b, 2, false);
  }
}

// Composes the maps x -> a * x + b, which is associative and does not commute.
static kerf_block *affine_region(kerf_builder *b) {
  kerf_block *outer = b->block, *region = b->block = kerf_block_new(b);
  for (int i = 0; i < 4; i++) input(b, KERF_I32, (kerf_shape){0});
  kerf_value **x = region->args.at;
  give(b, kerf_build_binary(b, KERF_OP_MULTIPLY, x[0], x[2]));
  give(b,
       kerf_build_binary(b, KERF_OP_ADD, kerf_build_binary(b, KERF_OP_MULTIPLY, x[1], x[2]), x[3]));
  b->block = outer;
  return region;
}

static void regions_keep_the_order_of_their_elements(void) {
  kerf_builder b = start();
  kerf_value *x[] = {input(&b, KERF_I32, KERF_SHAPE(45, 27)),
                     input(&b, KERF_I32, KERF_SHAPE(45, 27)),
                     kerf_build_splat(&b, &(kerf_type){KERF_I32}, 1),
                     kerf_build_splat(&b, &(kerf_type){KERF_I32}, 0)};
  x[0] = kerf_build_with(&b, KERF_OP_OR, x[0], 1);  // Odd factors never wipe out what came before.
  const kerf_attrs attrs[] = {{.dims = KERF_LIST(0, 1)},
                              {.window = window_along(0, 45, 44, 0)},
                              {.window = window_along(1, 27, 0, 26)},
                              {.window = window_along(0, 19, 3, 1)}};
  for (size_t i = 0; i < KERF_COUNT(attrs); i++) {
    kerf_block *region = affine_region(&b);
    give_all(&b, &(kerf_op_spec){i ? KERF_OP_REDUCE_WINDOW : KERF_OP_REDUCE, 4, 1, x, &region,
                                 &attrs[i]});
  }
  check(&b, 1000, false);
}

static void a_region_that_is_not_associative_is_folded_in_order(void) {
  kerf_builder b = start();
  kerf_value *x[] = {layer_input(&b, KERF_SHAPE(100)),
                     kerf_build_splat(&b, &(kerf_type){KERF_F32}, 0)};
  kerf_block *region = kerf_build_binary_region(&b, KERF_OP_SUBTRACT, NULL, KERF_F32);
  give_all(&b,
           &(kerf_op_spec){KERF_OP_REDUCE, 2, 1, x, &region, &(kerf_attrs){.dims = KERF_LIST(0)}});
  expect_reference_answer(&b, b.graph);
  CU_ASSERT_STRING_EQUAL(launch_names(b.graph), "reduce" KERF_REFERENCE_MARK);
}

// As JAX spells it.
static void add_argmax(kerf_builder *b, kerf_value *x, int dim, bool largest) {
  kerf_type index = {KERF_I32, x->type.shape};
  kerf_value *operands[] = {
      x, kerf_build_iota(b, &index, dim),
      kerf_build_splat(b, &(kerf_type){x->type.dtype}, largest ? -INFINITY : INFINITY),
      kerf_build_splat(b, &(kerf_type){KERF_I32}, 0)};
  kerf_block *outer = b->block, *region = b->block = kerf_block_new(b);
  for (int i = 0; i < 4; i++) input(b, operands[i % 2]->type.dtype, (kerf_shape){0});
  kerf_value **y = region->args.at,
             *wins = kerf_build_compare(b, largest ? KERF_GT : KERF_LT, y[0], y[2]);
  wins = kerf_build_binary(b, KERF_OP_OR, wins, kerf_build_compare(b, KERF_NE, y[0], y[0]));
  kerf_value *tie = kerf_build_compare(b, KERF_EQ, y[0], y[2]);
  tie = kerf_build_binary(b, KERF_OP_AND, tie, kerf_build_compare(b, KERF_LT, y[1], y[3]));
  give(b, kerf_build_select(b, wins, y[0], y[2]));
  give(b, kerf_build_select(b, kerf_build_binary(b, KERF_OP_OR, wins, tie), y[1], y[3]));
  b->block = outer;
  give_all(b, &(kerf_op_spec){KERF_OP_REDUCE, 4, 1, operands, &region,
                              &(kerf_attrs){.dims = KERF_LIST(dim)}});
}

static void argmax_takes_the_first_of_the_best_or_the_first_nan(void) {
  EACH_DTYPE(dtype) {
    kerf_builder b = start();
    kerf_value *x = input(&b, dtype, KERF_SHAPE(3, 301, 67));
    for (int n = 0; n < 6; n++) add_argmax(&b, x, n / 2, n % 2);
    check(&b, 40, true);
  }
}

static void top_k_selects_or_sorts(void) {
  static const int64_t sizes[][2] = {{5, 5},    {33, 2},    {300, 300},
                                     {5000, 1}, {5000, 70}, {5000, 5000}};
  EACH_DTYPE(dtype) {
    kerf_builder b = start();
    for (size_t i = 0; i < KERF_COUNT(sizes); i++) {
      kerf_value *found[2];
      kerf_nn_top_k(&b, input(&b, dtype, KERF_SHAPE(2, sizes[i][0])), sizes[i][1], (i + dtype) % 2,
                    found);
      for (int r = 0; r < 2; r++) give(&b, found[r]);
    }
    check(&b, INT64_C(1) << (dtype % 2 ? 7 : 50), true);
  }
}

static void a_sort_may_have_several_keys(void) {
  kerf_builder b = start();
  kerf_shape shape = KERF_SHAPE(400, 3);
  kerf_value *x[] = {input(&b, KERF_F32, shape), input(&b, KERF_I64, shape),
                     input(&b, KERF_I8, shape)};
  kerf_block *region = b.block = kerf_block_new(&b);
  for (int i = 0; i < 6; i++) input(&b, x[i / 2]->type.dtype, (kerf_shape){0});
  kerf_value **y = region->args.at;
  kerf_value *left = kerf_build_unary(&b, KERF_OP_ABS, y[0]),
             *right = kerf_build_unary(&b, KERF_OP_ABS, y[1]);
  kerf_value *tie = kerf_build_compare(&b, KERF_EQ, left, right);
  tie = kerf_build_binary(&b, KERF_OP_AND, tie, kerf_build_compare(&b, KERF_LT, y[3], y[2]));
  give(&b, kerf_build_binary(&b, KERF_OP_OR, kerf_build_compare(&b, KERF_LT, left, right), tie));
  b.block = b.graph->body;
  give_all(&b, &(kerf_op_spec){KERF_OP_SORT, 3, 1, x, &region, &(kerf_attrs){.dim = 0}});
  check(&b, 5, false);
}

// Single elements, whole rows, and windows that hang over the edges.
static void scatters_take_every_combiner_and_window(void) {
  const struct {
    kerf_shape indices, updates;
    kerf_indexing numbers;
  } forms[] = {{KERF_SHAPE(700, 2),
                KERF_SHAPE(700),
                {{0}, KERF_LIST(0, 1), .index_map = KERF_LIST(0, 1), 1}},
               {KERF_SHAPE(90, 1),
                KERF_SHAPE(90, 70),
                {KERF_LIST(1), KERF_LIST(0), .index_map = KERF_LIST(0), 1}},
               {KERF_SHAPE(9, 2),
                KERF_SHAPE(9, 4, 65),
                {KERF_LIST(1, 2), {0}, .index_map = KERF_LIST(0, 1), 1}}};
  EACH_DTYPE(dtype) {
    kerf_builder b = start();
    for (int n = 0; n < 3 * (combiner_count(dtype) + 1); n++) {
      kerf_value *x[] = {input(&b, dtype, KERF_SHAPE(9, 70)),
                         input(&b, n % 2 ? KERF_I32 : KERF_I64, forms[n % 3].indices),
                         input(&b, dtype, forms[n % 3].updates)};
      kerf_block *region =
          kerf_build_binary_region(&b, combiners[n / 3 % combiner_count(dtype)], NULL, dtype);
      if (n / 3 == combiner_count(dtype)) region->results.at[0] = region->args.at[1];
      give_all(&b, &(kerf_op_spec){KERF_OP_SCATTER, 3, 1, x, &region,
                                   &(kerf_attrs){.indexing = forms[n % 3].numbers}});
    }
    check(&b, 10, false);
  }
}

static void a_gather_a_product_and_a_scatter_are_one_kernel(void) {
  kerf_builder b = start();
  kerf_value *table = input(&b, KERF_F32, KERF_SHAPE(9, 40));
  kerf_value *rows = kerf_build_take(&b, table, input(&b, KERF_I64, KERF_SHAPE(3, 333)));
  kerf_value *x[] = {
      table, input(&b, KERF_I32, KERF_SHAPE(3, 333)),
      kerf_nn_with_rows(&b, KERF_OP_MULTIPLY, rows, input(&b, KERF_F32, KERF_SHAPE(3, 333)))};
  kerf_block *region = kerf_build_binary_region(&b, KERF_OP_ADD, NULL, KERF_F32);
  kerf_attrs attrs = {.indexing = {KERF_LIST(2), KERF_LIST(0), .index_map = KERF_LIST(0), 2}};
  give_all(&b, &(kerf_op_spec){KERF_OP_SCATTER, 3, 1, x, &region, &attrs});
  check(&b, 10, false);
  CU_ASSERT_STRING_EQUAL(launch_names(b.graph), "copy lookup");
}

static void many_short_rows_are_sorted_side_by_side(void) {
  EACH_DTYPE(dtype) {
    kerf_builder b = start();
    kerf_shape shape = KERF_SHAPE(300, 2 + dtype % 8);
    kerf_value *x[] = {input(&b, dtype, shape),
                       kerf_build_iota(&b, &(kerf_type){KERF_I32, shape}, 1)};
    kerf_block *region = b.block = kerf_block_new(&b);
    for (int i = 0; i < 4; i++) input(&b, x[i / 2]->type.dtype, (kerf_shape){0});
    give(&b, kerf_build_compare(&b, dtype % 2 ? KERF_GT : KERF_LT, region->args.at[0],
                                region->args.at[1]));
    b.block = b.graph->body;
    give_all(&b, &(kerf_op_spec){KERF_OP_SORT, 2, 1, x, &region, &(kerf_attrs){.dim = 1}});
    check(&b, 3, false);
  }
}

static void add_convolution(kerf_builder *b, kerf_dtype dtype, int64_t channels, int64_t groups,
                            int64_t features) {
  kerf_list ones = KERF_LIST(1, 1);
  kerf_attrs attrs = {
      {dtype, KERF_SHAPE(2, 5, 11, features)},
      .convolution = {{KERF_LIST(3, 3), KERF_LIST(2, 1), ones, ones, ones, ones}, groups, 1}};
  kerf_value *x[] = {input(b, dtype, KERF_SHAPE(2, 9, 11, channels)),
                     input(b, dtype, KERF_SHAPE(3, 3, channels / groups, features))};
  give(b, kerf_build(b, KERF_OP_CONVOLUTION, &attrs, x, 2));
}

static void products_take_every_type_and_size(void) {
  static const int64_t sizes[][4] = {
      {1, 1, 70, 150}, {1, 2, 1100, 70}, {2, 15, 700, 43}, {50, 3, 3, 3}, {17, 6, 20, 11}};
  static const kerf_dtype dtypes[] = {KERF_F32, KERF_F64, KERF_I32, KERF_I64, KERF_U8, KERF_BOOL};
  for (size_t t = 0; t < KERF_COUNT(dtypes); t++) {
    kerf_builder b = start();
    for (size_t n = 0; n < 2 * KERF_COUNT(sizes); n++) {
      const int64_t *s = sizes[n / 2];
      kerf_value *x =
          input(&b, dtypes[t], n % 2 ? KERF_SHAPE(s[0], s[2], s[1]) : KERF_SHAPE(s[0], s[1], s[2]));
      kerf_value *y =
          input(&b, dtypes[t], n % 2 ? KERF_SHAPE(s[0], s[3], s[2]) : KERF_SHAPE(s[0], s[2], s[3]));
      x = kerf_build_dot(&b, x, y, KERF_LIST(0), KERF_LIST(0), KERF_LIST(2 - n % 2),
                         KERF_LIST(1 + n % 2));
      give(&b, kerf_build_with(&b, KERF_OP_MAXIMUM, x, -3));
    }
    add_convolution(&b, dtypes[t], 1, 1, 1);
    add_convolution(&b, dtypes[t], 5, 5, 5);
    add_convolution(&b, dtypes[t], 6, 2, 20);
    add_convolution(&b, dtypes[t], 70, 1, 9);
    check(&b, 3, false);
  }
}

static void the_generators_give_the_reference_s_bits(void) {
  static const kerf_dtype dtypes[] = {KERF_U8, KERF_I16, KERF_U32, KERF_U64};
  const kerf_shape shapes[] = {{0}, KERF_SHAPE(1001), KERF_SHAPE(3, 6, 5), KERF_SHAPE(3, 7, 5)};
  kerf_builder b = start();
  for (int n = 0; n < 48; n++) {
    kerf_value *state = input(&b, KERF_U64, KERF_SHAPE(n % 3 == 2 ? 3 : 2));
    kerf_attrs attrs = {{dtypes[n / 3 % 4], shapes[n / 12]},
                        .rng_algorithm = n % 3 ? KERF_RNG_PHILOX : KERF_RNG_THREE_FRY};
    give_all(&b, &(kerf_op_spec){KERF_OP_RNG_BITS, 1, 0, &state, NULL, &attrs});
  }
  check(&b, 20, false);  // A counter that is a little below 0 carries.
}

static void division_by_a_power_of_two_rounds_toward_zero(void) {
  for (kerf_dtype dtype = KERF_I8; dtype <= KERF_U64; dtype++) {
    kerf_builder b = start();
    kerf_value *x = input(&b, dtype, KERF_SHAPE(300));
    for (int n = 0; n < 8; n++)
      give(&b, kerf_build_with(&b, n % 2 ? KERF_OP_DIVIDE : KERF_OP_REMAINDER, x, 1 << (n & 6)));
    check(&b, 200, false);
  }
}

TEST_MAIN(TEST(scans_and_reductions_run_along_any_dimension), TEST(windows_of_any_length_and_type),
          TEST(regions_keep_the_order_of_their_elements),
          TEST(a_region_that_is_not_associative_is_folded_in_order),
          TEST(argmax_takes_the_first_of_the_best_or_the_first_nan), TEST(top_k_selects_or_sorts),
          TEST(a_sort_may_have_several_keys), TEST(scatters_take_every_combiner_and_window),
          TEST(a_gather_a_product_and_a_scatter_are_one_kernel),
          TEST(many_short_rows_are_sorted_side_by_side), TEST(products_take_every_type_and_size),
          TEST(the_generators_give_the_reference_s_bits),
          TEST(division_by_a_power_of_two_rounds_toward_zero))
