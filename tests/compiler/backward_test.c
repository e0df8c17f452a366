// The ops of a backward pass, on seeded shapes, against the reference.
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/random.h"
#include "graph/ops/common/family.h"
#include "tests/compiler/harness.h"

#define PICK(random, ...) \
  ((const int64_t[]){__VA_ARGS__})[kerf_random_between(random, 0, KERF_ARITY(__VA_ARGS__) - 1)]

// Builds a graph's one result. Returns NULL to pass over the seed.
typedef kerf_value *graph_maker(kerf_builder *b, kerf_random *random);

static bool agrees_everywhere(const kerf_builder *b, const kerf_graph *graph, kerf_pool **pools) {
  const kerf_tensor *args = random_args(graph), *want = reference_results(b->graph, args);
  for (const kerf_isa *const *isa = kerf_supported_isas(); *isa; isa++) {
    const kerf_tensor *got[2];
    for (int i = 0; i < 2; i++) {
      kerf_cpu cpu = cpu_with(pools[i]);
      cpu.isa = *isa;
      got[i] = engine_results(&cpu, graph, args);
    }
    if (!is_close(got[0], want) ||
        memcmp(got[0]->data, got[1]->data, kerf_type_bytes(&want->type)) != 0)
      return false;
  }
  return true;
}

// On every instruction set, with the same bits on 1 and 3 threads. The graph must have the launch
// `wanted`, and not `unwanted`; either may be NULL.
static void check_seeds(graph_maker *make, uint64_t seeds, const char *wanted,
                        const char *unwanted) {
  kerf_pool *pools[2];
  for (int i = 0; i < 2; i++) REQUIRE_OK(kerf_pool_create(1 + 2 * i, NULL, &pools[i]));
  uint64_t checked = 0;
  for (uint64_t seed = 0; seed < seeds; seed++) {
    kerf_arena_mark mark = kerf_arena_here(&test_arena);
    kerf_builder b = kerf_builder_for(kerf_graph_new(&test_arena));
    kerf_value *result = make(&b, &(kerf_random){seed});
    if (result) {
      const kerf_graph *graph = finish_graph(&b, result);
      const char *names = launch_names(graph);
      bool holds = (!wanted || strstr(names, wanted)) && !(unwanted && strstr(names, unwanted)) &&
                   agrees_everywhere(&b, graph, pools);
      if (!holds) printf("\nseed %d: %s\n%s", (int)seed, names, kerf_print(&test_arena, graph));
      CU_ASSERT(holds);
      checked++;
    }
    kerf_arena_rewind(&test_arena, mark);
  }
  CU_ASSERT(checked >= seeds / 3);
  for (int i = 0; i < 2; i++) kerf_pool_destroy(pools[i]);
}

static kerf_list shuffled(kerf_random *random, int count) {
  kerf_list list = {count};
  for (int i = 0; i < count; i++) {
    int64_t other = kerf_random_between(random, 0, i);
    list.at[i] = list.at[other];
    list.at[other] = i;
  }
  return list;
}

// An argument that is stored so that transposing it by `order` gives `shape`.
static kerf_value *stored_as(kerf_builder *b, kerf_shape shape, kerf_list order) {
  kerf_shape stored = {shape.rank};
  for (int d = 0; d < shape.rank; d++) stored.dims[order.at[d]] = shape.dims[d];
  return kerf_build_transpose(b, layer_input(b, stored), order);
}

// Adds a dimension to `window`, and returns its number of positions, which may be 0 or less.
static int64_t add_dimension(kerf_window *window, int64_t input, int64_t size, int64_t stride,
                             int64_t dilation, int64_t spread, int64_t low, int64_t high) {
  kerf_list_push(&window->size, size);
  kerf_list_push(&window->strides, stride);
  kerf_list_push(&window->dilations, dilation);
  kerf_list_push(&window->input_dilations, spread);
  kerf_list_push(&window->low, low);
  kerf_list_push(&window->high, high);
  int64_t room = (input - 1) * spread + low + high - (size - 1) * dilation;
  return room < 0 ? 0 : room / stride + 1;
}

static kerf_value *filter_gradient(kerf_builder *b, kerf_random *random) {
  int spatial = (int)PICK(random, 1, 2, 2, 2, 3), last = spatial + 1;
  int64_t groups = PICK(random, 1, 1, 1, 2, 19), batch = PICK(random, 1, 3, 20);
  int64_t channels = groups > 2 ? 1 : PICK(random, 1, 3, 16, 37);
  int64_t features = groups * (groups > 2 ? PICK(random, 1, 1, 2) : PICK(random, 1, 7, 24, 140));
  kerf_shape input = {last + 1, {groups * channels}}, gradient = {last + 1};
  kerf_attrs attrs = {.type = {KERF_F32, {last + 1, {channels}}},
                      .convolution = {.feature_groups = 1, .batch_groups = groups}};
  kerf_list order = KERF_LIST(last), gradient_order = {0};
  for (int d = 1; d < last; d++) {
    int64_t dilation = PICK(random, 1, 1, 2), positions = PICK(random, 2, 5, 13);
    input.dims[d] = positions * dilation + PICK(random, 0, 0, 1);
    gradient.dims[d - 1] = positions;
    attrs.type.shape.dims[d] = add_dimension(
        &attrs.convolution.window, input.dims[d], positions, PICK(random, 1, 1, 1, 2), dilation,
        spatial == 1 ? PICK(random, 1, 2) : 1, PICK(random, -1, 0, 1, 1), PICK(random, 0, 1, 2));
    kerf_list_push(&order, d);
    kerf_list_push(&gradient_order, d);
  }
  input.dims[last] = gradient.dims[last - 1] = batch;
  attrs.type.shape.dims[last] = gradient.dims[last] = features;
  kerf_list_push(&order, 0);
  kerf_list_push(&gradient_order, 0);
  kerf_list_push(&gradient_order, last);
  int64_t products = kerf_shape_count(&attrs.type.shape) * kerf_shape_count(&gradient) / features;
  if (products == 0 || products > 3000000) return NULL;
  if (PICK(random, 0, 0, 1)) {
    gradient_order = shuffled(random, last + 1);
    order.at[0] = 1;
    for (int d = 1; d < last; d++) order.at[d] = d + 1;
  }
  kerf_value *operands[] = {stored_as(b, input, order), stored_as(b, gradient, gradient_order)};
  return kerf_build(b, KERF_OP_CONVOLUTION, &attrs, operands, 2);
}
static void filter_gradients(void) { check_seeds(filter_gradient, 120, "filter_gradient", NULL); }

static kerf_value *input_gradient(kerf_builder *b, kerf_random *random) {
  int last = (int)PICK(random, 2, 3, 3, 4);
  int64_t groups = PICK(random, 1, 1, 3), channels = PICK(random, 1, 4, 17);
  kerf_shape input = {last + 1, {2}}, filter = {last + 1};
  kerf_attrs attrs = {.type = {KERF_F32, input},
                      .convolution = {.feature_groups = groups, .batch_groups = 1}};
  for (int d = 1; d < last; d++) {
    input.dims[d] = PICK(random, 1, 2, 4);
    filter.dims[d - 1] = PICK(random, 1, 2, 3, 4);
    attrs.type.shape.dims[d] = add_dimension(
        &attrs.convolution.window, input.dims[d], filter.dims[d - 1], PICK(random, 1, 1, 1, 1, 2),
        PICK(random, 1, 1, 1, 1, 2), PICK(random, 1, 2, 2, 3), PICK(random, -1, 0, 1, 2, 5),
        PICK(random, -1, 0, 1, 3));
  }
  input.dims[last] = groups * channels;
  filter.dims[last - 1] = channels;
  attrs.type.shape.dims[last] = filter.dims[last] = groups * PICK(random, 1, 5);
  if (kerf_shape_count(&attrs.type.shape) == 0) return NULL;
  kerf_value *operands[] = {layer_input(b, input),
                            (PICK(random, 0, 1) ? layer_input : layer_weight)(b, filter)};
  return kerf_build(b, KERF_OP_CONVOLUTION, &attrs, operands, 2);
}
static void input_gradients(void) { check_seeds(input_gradient, 150, NULL, NULL); }

// `direction` is that of a comparison.
static kerf_block *binary_region(kerf_builder *b, kerf_dtype dtype, kerf_opcode code,
                                 kerf_direction direction) {
  kerf_block *outer = b->block, *region = b->block = kerf_block_new(b);
  kerf_value *x = kerf_block_add_arg(b, region, &(kerf_type){dtype});
  kerf_value *y = kerf_block_add_arg(b, region, &x->type);
  kerf_block_add_result(b, region,
                        code == KERF_OP_COMPARE ? kerf_build_compare(b, direction, x, y)
                                                : kerf_build_binary(b, code, x, y));
  b->block = outer;
  return region;
}

// Small integers, which have ties, and whose sums are exact in bf16 too.
static kerf_value *coarse(kerf_builder *b, kerf_value *x, double scale) {
  x = kerf_build_binary(b, KERF_OP_MULTIPLY, x, kerf_build_splat(b, &x->type, scale));
  return kerf_build_unary(b, KERF_OP_FLOOR, x);
}

static kerf_value *addends(kerf_builder *b, kerf_shape shape, kerf_dtype dtype) {
  kerf_value *x = layer_input(b, shape);
  return dtype == KERF_F32 ? x : kerf_build_convert(b, coarse(b, x, 2), dtype);
}

static kerf_value *pooling_gradient(kerf_builder *b, kerf_random *random) {
  kerf_shape input = KERF_SHAPE(PICK(random, 1, 2), PICK(random, 1, 6, 9), PICK(random, 4, 11),
                                PICK(random, 1, 8, 21, 70)),
             source = input;
  kerf_attrs attrs = {0};
  int first = (int)PICK(random, 1, 1, 1, 2);
  for (int d = 0; d < input.rank; d++) {
    bool slides = d == first || d == first + 1;
    source.dims[d] = add_dimension(&attrs.window, input.dims[d], slides ? PICK(random, 2, 3) : 1,
                                   slides ? PICK(random, 1, 2, 3) : 1, 1, 1,
                                   slides * PICK(random, 0, 1, 3), slides * PICK(random, 0, 1));
  }
  if (kerf_shape_count(&source) == 0) return NULL;
  kerf_list order = PICK(random, 0, 1) ? KERF_LIST(0, 1, 2, 3) : KERF_LIST(0, 3, 1, 2);
  kerf_value *x = coarse(b, stored_as(b, input, first == 2 ? order : KERF_LIST(0, 1, 2, 3)), 3);
  if (PICK(random, 0, 0, 1)) x = kerf_build_unary(b, KERF_OP_SQRT, x);  // With NaNs.
  kerf_dtype dtype = PICK(random, KERF_F32, KERF_F32, KERF_BF16);
  kerf_value *operands[] = {kerf_build_convert(b, x, dtype), addends(b, source, dtype),
                            kerf_build_splat(b, &(kerf_type){dtype}, (double)PICK(random, 0, 2))};
  kerf_block *regions[] = {
      binary_region(b, dtype, KERF_OP_COMPARE, PICK(random, KERF_GE, KERF_GT, KERF_LE, KERF_LT)),
      binary_region(b, dtype, KERF_OP_ADD, 0)};
  const kerf_op *op = kerf_build_op(
      b, &(kerf_op_spec){KERF_OP_SELECT_AND_SCATTER, 3, 2, operands, regions, &attrs});
  REQUIRE(op);
  return kerf_build_convert(b, op->results[0], KERF_F32);
}
static void pooling_gradients(void) { check_seeds(pooling_gradient, 80, "unpooling", NULL); }

// Each of the table's dimensions is indexed, goes with a dimension of the indices, or is a window.
static kerf_value *lookup(kerf_builder *b, kerf_random *random, bool scatters) {
  kerf_attrs attrs = {.type = {KERF_F32}};
  kerf_indexing *dims = &attrs.indexing;
  kerf_shape table = {(int)PICK(random, 1, 2, 2, 3)}, windows = {0};
  kerf_shape batches = KERF_SHAPE(PICK(random, 1, 9, 200));
  for (int d = 0; d < table.rank; d++) {
    int64_t role = PICK(random, 'i', 'b', 'w', 'w');
    if (d == 0 && PICK(random, 0, 1)) role = 'i';
    table.dims[d] = d == 1 && table.rank == 2 ? PICK(random, 5, 130) : PICK(random, 1, 4, 7);
    if (role == 'b') {
      kerf_list_push(&dims->operand_batch_dims, d);
      kerf_list_push(&dims->indices_batch_dims, batches.rank);
      batches.dims[batches.rank++] = table.dims[d];
    }
    if (role == 'i') kerf_list_push(&dims->collapsed_dims, d);
    if (role == 'w')
      windows.dims[windows.rank++] = kerf_max(table.dims[d] - PICK(random, 0, 0, 2), 1);
    if (role == 'i' || (role == 'w' && !scatters && PICK(random, 0, 1)))
      kerf_list_push(&dims->index_map, d);
  }
  if (dims->index_map.count == 0) return NULL;
  kerf_shape *dense = &attrs.type.shape;
  for (int window = 0, batch = 0; window < windows.rank || batch < batches.rank;) {
    bool is_window = batch == batches.rank || (window < windows.rank && PICK(random, 0, 0, 1));
    if (is_window) kerf_list_push(&dims->window_dims, dense->rank);
    dense->dims[dense->rank++] = is_window ? windows.dims[window++] : batches.dims[batch++];
  }
  dims->index_vector_dim = batches.rank;
  if (dims->index_map.count > 1 || PICK(random, 0, 1))
    batches.dims[batches.rank++] = dims->index_map.count;
  kerf_value *indices = coarse(b, stored_as(b, batches, shuffled(random, batches.rank)), 8);
  kerf_value *operands[] = {
      stored_as(b, table, shuffled(random, table.rank)),
      kerf_build_convert(b, indices, PICK(random, KERF_I32, KERF_I64, KERF_I8, KERF_U8)), NULL};
  if (!scatters) return kerf_build(b, KERF_OP_GATHER, &attrs, operands, 2);
  if (PICK(random, 0, 1)) operands[0] = kerf_build_unary(b, KERF_OP_TANH, operands[0]);
  kerf_dtype dtype = PICK(random, KERF_F32, KERF_F32, KERF_BF16);
  if (dtype != KERF_F32) operands[0] = kerf_build_splat(b, &(kerf_type){dtype, table}, 0);
  operands[2] = addends(b, *dense, dtype);
  kerf_block *sum = binary_region(b, dtype, KERF_OP_ADD, 0);
  const kerf_op *op = kerf_build_op(
      b, &(kerf_op_spec){KERF_OP_SCATTER, 3, 1, operands, &sum, &(kerf_attrs){.indexing = *dims}});
  REQUIRE(op);
  return kerf_build_convert(b, op->results[0], KERF_F32);
}
static kerf_value *gather(kerf_builder *b, kerf_random *random) { return lookup(b, random, false); }
static kerf_value *scatter(kerf_builder *b, kerf_random *random) { return lookup(b, random, true); }
static void gathers(void) { check_seeds(gather, 100, NULL, "gather"); }
static void scatters_that_add(void) { check_seeds(scatter, 100, "lookup", "scatter"); }

static kerf_value *sum_of_rows(kerf_builder *b, kerf_random *random) {
  kerf_shape shape = KERF_SHAPE(PICK(random, 1, 2), PICK(random, 256, 257, 700, 66000), 3);
  return kerf_build_combine(b, PICK(random, KERF_OP_ADD, KERF_OP_ADD, KERF_OP_MAXIMUM),
                            layer_input(b, shape), KERF_LIST(1));
}
static void long_reductions(void) { check_seeds(sum_of_rows, 12, "pooling", NULL); }

static kerf_value *sum_of_a_chain(kerf_builder *b, kerf_random *random) {
  kerf_shape shape =
      KERF_SHAPE(PICK(random, 1, 2), PICK(random, 16, 17), 256, PICK(random, 2, 8, 45));
  kerf_value *x = layer_per_feature(b, KERF_OP_SUBTRACT, layer_input(b, shape));
  if (PICK(random, 0, 0, 1)) x = layer_softmax(b, x);
  kerf_value *other =
      stored_as(b, shape, PICK(random, 0, 1) ? KERF_LIST(0, 1, 2, 3) : KERF_LIST(1, 0, 2, 3));
  kerf_value *product = kerf_build_binary(b, KERF_OP_MULTIPLY, x, other);
  kerf_value *sums = kerf_build_combine(b, KERF_OP_ADD, product, KERF_LIST(1, 2));
  sums = kerf_build_broadcast(b, sums, shape, KERF_LIST(0, 3));
  return kerf_build_binary(b, KERF_OP_ADD, sums, PICK(random, 0, 1) ? x : product);
}
static void column_sums_join_their_chain(void) {
  check_seeds(sum_of_a_chain, 12, "vector pooling", "pooling pooling");
}

// As JAX states it. The update is the product's epilogue, so there is no other launch.
static kerf_value *updated_weight(kerf_builder *b, kerf_random *random) {
  int64_t tokens = PICK(random, 5, 19), inputs = PICK(random, 7, 50, 270),
          outputs = PICK(random, 9, 100);
  kerf_value *x = layer_input(b, KERF_SHAPE(2, tokens, inputs));
  kerf_value *dy = layer_input(b, KERF_SHAPE(2, tokens, outputs));
  kerf_list none = {0}, leading = KERF_LIST(0, 1);
  kerf_value *gradient = kerf_build_transpose(
      b, kerf_build_dot(b, dy, x, none, none, leading, leading), KERF_LIST(1, 0));
  return kerf_build_binary(b, KERF_OP_SUBTRACT, layer_input(b, gradient->type.shape), gradient);
}
static void weight_gradients(void) { check_seeds(updated_weight, 16, "matmul", " "); }

TEST_MAIN(TEST(filter_gradients), TEST(input_gradients), TEST(pooling_gradients), TEST(gathers),
          TEST(scatters_that_add), TEST(long_reductions), TEST(column_sums_join_their_chain),
          TEST(weight_gradients))
