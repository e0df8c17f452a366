// Gradients against central differences, on the reference evaluator in f64.
#include "graph/gradient/gradient.h"

#include <string.h>

#include "base/random.h"
#include "graph/gradient/tape.h"
#include "graph/passes.h"
#include "tests/graph/literal.h"

enum { INPUTS = 3, MOST_STEPS = 6, SEEDS = 600 };

typedef struct maker {
  kerf_builder *b;
  kerf_random random;
  kerf_value **inputs;  // Each is a vector of 64, in (0, 1).
} maker;

static int64_t pick(maker *m, int64_t low, int64_t high) {
  return kerf_random_between(&m->random, low, high);
}
static int pick_dim(maker *m, const kerf_value *x) {
  return (int)pick(m, 0, x->type.shape.rank - 1);
}

// Elements of another input, in a shape.
static kerf_value *other(maker *m, kerf_shape shape) {
  int64_t count = kerf_shape_count(&shape), start = pick(m, 0, 63);
  int32_t *places = KERF_NEW(&test_arena, int32_t, count + 1);
  for (int64_t i = 0; i < count; i++) places[i] = (int32_t)((start + i * 7) % 64);
  kerf_value *indices = kerf_build_constant(m->b, &(kerf_tensor){{KERF_I32, shape}, places});
  return kerf_build_take(m->b, m->inputs[pick(m, 1, INPUTS - 1)], indices);
}

// Some are out of range on each side.
static kerf_value *random_indices(maker *m, kerf_shape shape, int64_t size) {
  int32_t *values = KERF_NEW(&test_arena, int32_t, kerf_shape_count(&shape));
  for (int64_t i = 0; i < kerf_shape_count(&shape); i++) values[i] = (int32_t)pick(m, -2, size);
  return kerf_build_constant(m->b, &(kerf_tensor){{KERF_I32, shape}, values});
}

static kerf_value *first_result(kerf_builder *b, kerf_op_spec spec) {
  const kerf_op *op = kerf_build_op(b, &spec);
  REQUIRE_OK(kerf_builder_take_status(b));
  return op->results[0];
}

static kerf_opcode pick_combiner(maker *m) {
  return (kerf_opcode[]){KERF_OP_ADD, KERF_OP_MULTIPLY, KERF_OP_MAXIMUM,
                         KERF_OP_MINIMUM}[pick(m, 0, 3)];
}

static kerf_value *elementwise(maker *m, kerf_value *x) {
  const kerf_op_def *def;
  do def = kerf_op_def_of((kerf_opcode)pick(m, KERF_OP_ABS, KERF_OP_POLYGAMMA));
  while (!def->element.gradients[0] || def->code == KERF_OP_NEXT_AFTER);
  kerf_value *operands[] = {kerf_nn_sigmoid(m->b, x), other(m, x->type.shape)};
  if (def->code == KERF_OP_ACOSH)
    operands[0] = kerf_build_with(m->b, KERF_OP_ADD, operands[0], 1.2);
  if (def->code == KERF_OP_ABS)
    operands[0] = kerf_build_with(m->b, KERF_OP_SUBTRACT, operands[0], 0.61);
  if (!*def->element.gradients[0]) operands[0] = kerf_build_splat(m->b, &x->type, 2);
  return kerf_build_binary(m->b, KERF_OP_ADD, x,
                           kerf_build(m->b, def->code, NULL, operands, def->operand_count));
}

static kerf_value *move(maker *m, kerf_value *x) {
  kerf_builder *b = m->b;
  int dim = pick_dim(m, x), rank = x->type.shape.rank;
  kerf_shape shape = x->type.shape;
  kerf_attrs pad = {.pad = {{rank}, {rank}, {rank}}};
  switch (pick(m, 0, 5)) {
    case 0: return kerf_nn_move_dim(b, x, dim, pick_dim(m, x));
    case 1: return kerf_nn_reverse(b, x, KERF_LIST(dim));
    case 2:
      return kerf_nn_every(b, x, dim,
                           (kerf_range){shape.dims[dim] % 2 == 0, (shape.dims[dim] + 1) / 2, 2});
    case 3: return kerf_build_concatenate(b, (kerf_value *[]){x, other(m, shape)}, 2, dim);
    case 4:
      pad.pad.low.at[dim] = pick(m, -1, 1), pad.pad.high.at[dim] = 2,
      pad.pad.interior.at[dim] = pick(m, 0, 1);
      return kerf_build(b, KERF_OP_PAD, &pad, (kerf_value *[]){x, other(m, SCALAR)}, 2);
    default:
      x = kerf_build_broadcast(b, kerf_nn_slice(b, x, 1, 0, 1),
                               KERF_SHAPE(shape.dims[2], 3, shape.dims[0], 2), KERF_LIST(2, 3, 0));
      return kerf_nn_pick(b, kerf_nn_tanh(b, x), 1, 2);
  }
}

static kerf_value *index_by_data(maker *m, kerf_value *x) {
  kerf_builder *b = m->b;
  const int64_t *dims = x->type.shape.dims;
  kerf_shape windows = KERF_SHAPE(4, pick(m, 1, dims[0]), dims[2]);
  kerf_attrs attrs = {{KERF_F64, windows},
                      .indexing = {KERF_LIST(1, 2), KERF_LIST(1), .index_map = KERF_LIST(1, 0), 1}};
  kerf_value *operands[5] = {x, random_indices(m, KERF_SHAPE(4, 2), dims[1]), other(m, windows)};
  int kind = (int)pick(m, 0, 4);
  if (kind == 0) return kerf_build(b, KERF_OP_GATHER, &attrs, operands, 2);
  if (kind <= 2) {
    kerf_opcode combiner = pick_combiner(m);
    kerf_block *region = binary_region(b, combiner, KERF_F64);
    if (combiner == KERF_OP_MULTIPLY) region->results.at[0] = region->args.at[1];
    return first_result(b, (kerf_op_spec){KERF_OP_SCATTER, 3, 1, operands, &region,
                                          &(kerf_attrs){.indexing = attrs.indexing}});
  }
  attrs = (kerf_attrs){{KERF_F64, KERF_SHAPE(1, dims[1], pick(m, 1, dims[2]))}};
  operands[1] = other(m, attrs.type.shape);
  for (int d = 0; d < 3; d++) operands[kind - 2 + d] = random_indices(m, SCALAR, dims[d]);
  return kind == 3 ? kerf_build(b, KERF_OP_DYNAMIC_SLICE, &attrs, operands, 4)
                   : kerf_build(b, KERF_OP_DYNAMIC_UPDATE_SLICE, NULL, operands, 5);
}

static kerf_value *multiply(maker *m, kerf_value *x) {
  const int64_t *dims = x->type.shape.dims;
  if (pick(m, 0, 1))
    return kerf_build_dot(m->b, x, other(m, KERF_SHAPE(dims[0], 2, dims[1])), KERF_LIST(1),
                          KERF_LIST(2), KERF_LIST(0), KERF_LIST(0));
  return kerf_build_dot(m->b, other(m, KERF_SHAPE(dims[2], 2, dims[0], 3)), x, NO_DIMS, NO_DIMS,
                        KERF_LIST(2, 0), KERF_LIST(0, 2));
}

// Returns the window's number of positions along dimension `d`, of `size`.
static int64_t pick_window(maker *m, kerf_window *w, int d, int64_t size) {
  kerf_list *lists[] = {&w->size,      &w->strides, &w->input_dilations,
                        &w->dilations, &w->low,     &w->high};
  for (int i = 0; i < 6; i++)
    kerf_list_push(lists[i], i < 2 ? pick(m, 1, 3) : i < 4 ? 1 + !pick(m, 0, 3) : pick(m, 0, 1));
  int64_t extent = (w->size.at[d] - 1) * w->dilations.at[d] + 1;
  int64_t padded = (size - 1) * w->input_dilations.at[d] + 1 + w->low.at[d];
  w->high.at[d] = kerf_max(w->high.at[d], extent - padded);
  return (padded + w->high.at[d] - extent) / w->strides.at[d] + 1;
}

static kerf_value *convolve(maker *m, kerf_value *x) {
  const int64_t *dims = x->type.shape.dims;
  int64_t kind = pick(m, 0, 2), feature_groups = kind == 1 ? dims[2] : 1,
          batch_groups = kind == 2 ? dims[0] : 1;
  kerf_attrs attrs = {
      .convolution = {.feature_groups = feature_groups, .batch_groups = batch_groups}};
  kerf_window *w = &attrs.convolution.window;
  int64_t positions = pick_window(m, w, 0, dims[1]), outputs = 2 * feature_groups * batch_groups;
  attrs.type = (kerf_type){KERF_F64, KERF_SHAPE(dims[0] / batch_groups, positions, outputs)};
  kerf_value *filter = other(m, KERF_SHAPE(w->size.at[0], dims[2] / feature_groups, outputs));
  return kerf_build(m->b, KERF_OP_CONVOLUTION, &attrs, (kerf_value *[]){x, filter}, 2);
}

static kerf_value *reduce(maker *m, kerf_value *x) {
  kerf_builder *b = m->b;
  kerf_opcode combiner = pick_combiner(m);
  int dim = pick_dim(m, x), kind = (int)pick(m, 0, 3);
  kerf_block *region = binary_region(b, combiner, KERF_F64);
  kerf_value *operands[] = {kerf_nn_tanh(b, x), other(m, SCALAR)};
  if (pick(m, 0, 2))
    operands[1] =
        kerf_build_splat(b, &operands[1]->type, kerf_combiner_identity(combiner, KERF_F64).f);
  if (kind == 0)
    return kerf_build(b, KERF_OP_SCAN, &(kerf_attrs){.scan = {combiner, dim, pick(m, 0, 1)}},
                      operands, 1);
  if (kind == 1) {
    kerf_value *y = first_result(b, (kerf_op_spec){KERF_OP_REDUCE, 2, 1, operands, &region,
                                                   &(kerf_attrs){.dims = KERF_LIST(dim)}});
    return kerf_build_binary(b, KERF_OP_MULTIPLY, x, kerf_nn_unreduce(b, y, KERF_LIST(dim), x));
  }
  kerf_attrs attrs = {0};
  for (int d = 0; d < 3; d++) pick_window(m, &attrs.window, d, x->type.shape.dims[d]);
  x = first_result(b, (kerf_op_spec){KERF_OP_REDUCE_WINDOW, 2, 1, operands, &region, &attrs});
  return kerf_nn_tanh(b, x);  // A window of padding alone may be infinite.
}

static kerf_value *order(maker *m, kerf_value *x) {
  kerf_value *pair[] = {other(m, x->type.shape), x};
  if (pick(m, 0, 1)) {
    kerf_nn_top_k(m->b, x, pick(m, 1, x->type.shape.dims[2]), pick(m, 0, 1), pair);
    return pair[0];
  }
  kerf_block *region = compare_region(m->b, KERF_GT, (kerf_dtype[]){KERF_F64, KERF_F64}, 2);
  const kerf_op *op =
      build_with_region(m->b, KERF_OP_SORT, &(kerf_attrs){.dim = pick_dim(m, x)}, region, pair, 2);
  return kerf_build_binary(m->b, KERF_OP_MULTIPLY, op->results[0], op->results[1]);
}

static kerf_value *control(maker *m, kerf_value *x);

// It keeps the shape, and uses `outside`.
static kerf_value *in_region(maker *m, kerf_value *x, kerf_value *outside) {
  x = kerf_nn_tanh(m->b, kerf_build_binary(m->b, KERF_OP_MULTIPLY, x, outside));
  return (pick(m, 0, 3) ? elementwise : control)(m, x);
}

static kerf_value *control(maker *m, kerf_value *x) {
  kerf_builder *b = m->b;
  kerf_block *outer = b->block, *regions[2];
  kerf_value *state[] = {other(m, x->type.shape), random_indices(m, SCALAR, 1),
                         kerf_build_splat(b, &x->type, 0.3)};
  bool loops = pick(m, 0, 1);
  for (int r = 0; r < 2; r++) {
    regions[r] = b->block = kerf_block_new(b);
    for (int i = 0; loops && i < 3; i++) kerf_block_add_arg(b, b->block, &state[i]->type);
    kerf_value **args = b->block->args.at;
    if (loops && r == 0) {
      kerf_block_add_result(b, b->block,
                            kerf_nn_compare(b, args[1], pick(m, 0, 1) ? KERF_LT : KERF_LE, 1));
      continue;
    }
    kerf_block_add_result(b, regions[r], in_region(m, loops ? args[2] : state[0], x));
    if (loops) kerf_block_add_result(b, regions[r], kerf_build_with(b, KERF_OP_ADD, args[1], 1));
    if (loops)
      kerf_block_add_result(b, regions[r], kerf_build_binary(b, KERF_OP_ADD, args[0], args[2]));
  }
  b->block = outer;
  return first_result(b, loops ? (kerf_op_spec){KERF_OP_WHILE, 3, 2, state, regions}
                               : (kerf_op_spec){KERF_OP_CASE, 1, 2, &state[1], regions});
}

// Each step takes and gives a tensor of rank 3.
static kerf_status build_random(void *seed, kerf_builder *b, kerf_value **inputs,
                                kerf_values *results) {
  static kerf_value *(*const steps[])(maker *, kerf_value *) = {
      elementwise, elementwise, move, index_by_data, multiply, convolve, reduce, order, control};
  maker m = {b, {*(uint64_t *)seed}, inputs};
  kerf_value *x = kerf_build_reshape(b, kerf_nn_slice(b, inputs[0], 0, 2, 60), KERF_SHAPE(3, 4, 5));
  for (int64_t left = pick(&m, 1, MOST_STEPS); left > 0 && kerf_shape_count(&x->type.shape) < 400;
       left--) {
    x = steps[pick(&m, 0, KERF_COUNT(steps) - 1)](&m, x);
    REQUIRE_OK(kerf_builder_take_status(b));
  }
  x = kerf_build_binary(b, KERF_OP_MULTIPLY,
                        kerf_nn_tanh(b, kerf_build_with(b, KERF_OP_MULTIPLY, x, 0.1)),
                        other(&m, x->type.shape));
  KERF_PUSH(&test_arena, *results, kerf_build_combine(b, KERF_OP_ADD, x, KERF_LIST(0, 1, 2)));
  return NULL;
}

// The results are the function's value, and then the gradients.
static kerf_graph *with_gradients(uint64_t seed) {
  kerf_builder *b = new_builder();
  for (int i = 0; i < INPUTS; i++)
    kerf_block_add_arg(b, b->block, &(kerf_type){KERF_F64, KERF_SHAPE(64)});
  kerf_derivation d = {build_random, &seed, INPUTS, b->block->args.at, (bool[]){true, true, true}};
  REQUIRE_OK(kerf_differentiate(b, &d));
  kerf_block_add_result(b, b->block, d.results[0]);
  for (int i = 0; i < INPUTS; i++)
    kerf_block_add_result(
        b, b->block, d.gradients[i] ? d.gradients[i] : kerf_build_splat(b, &d.inputs[i]->type, 0));
  kerf_graph *graph;
  REQUIRE_OK(kerf_verify(b->graph));
  REQUIRE_OK(kerf_simplify(&test_arena, b->graph, &graph));
  REQUIRE_OK(kerf_verify(graph));
  return graph;
}

static double evaluate(const kerf_graph *graph, double (*inputs)[64], double (*gradients)[64]) {
  double value;
  kerf_tensor args[INPUTS], results[INPUTS + 1] = {{{KERF_F64}, &value}};
  for (int i = 0; i < INPUTS; i++) {
    args[i] = (kerf_tensor){{KERF_F64, KERF_SHAPE(64)}, inputs[i]};
    results[i + 1] = (kerf_tensor){args[i].type, gradients[i]};
  }
  REQUIRE_OK(kerf_evaluate(&(kerf_eval){&test_arena}, graph, args, results));
  return value;
}

static void random_graphs_match_differences(void) {
  const double step = 1e-7;
  int with_slope = 0;
  for (uint64_t seed = 0; seed < SEEDS; seed++) {
    kerf_arena_mark mark = kerf_arena_here(&test_arena);
    const kerf_graph *graph = with_gradients(seed);
    kerf_random random = {~seed};
    double x[3][INPUTS][64], gradients[INPUTS][64], slope = 0, scale = 1e-2;
    for (int n = 0; n < INPUTS * 64; n++) {
      double at = 0.1 + 0.8 * kerf_random_unit(&random), way = kerf_random_unit(&random) - 0.5;
      for (int side = 0; side < 3; side++) x[side][n / 64][n % 64] = at + (side - 1) * step * way;
    }
    double difference = evaluate(graph, x[2], gradients) - evaluate(graph, x[0], gradients);
    evaluate(graph, x[1], gradients);
    for (int n = 0; n < INPUTS * 64; n++) {
      double term =
          gradients[n / 64][n % 64] * (x[2][n / 64][n % 64] - x[0][n / 64][n % 64]) / step;
      slope += term;
      scale += fabs(term);
    }
    with_slope += fabs(slope) > 1e-3;
    bool agrees = fabs(slope - difference / step) < 1e-5 * scale;
    CU_ASSERT(agrees);
    if (!agrees)
      printf("\n  seed %" PRIu64 ": %g, and by differences %g\n", seed, slope, difference / step);
    kerf_arena_rewind(&test_arena, mark);
  }
  CU_ASSERT(with_slope > SEEDS * 9 / 10);
}

static kerf_status build_endless(KERF_UNUSED void *context, kerf_builder *b, kerf_value **inputs,
                                 kerf_values *results) {
  kerf_block *outer = b->block, *regions[2];
  for (int r = 0; r < 2; r++) {
    regions[r] = b->block = kerf_block_new(b);
    kerf_value *x = kerf_block_add_arg(b, b->block, &inputs[0]->type);
    kerf_block_add_result(
        b, b->block,
        r ? kerf_build_with(b, KERF_OP_MULTIPLY, x, 2) : kerf_nn_compare(b, x, KERF_LT, 9));
  }
  b->block = outer;
  KERF_PUSH(&test_arena, *results,
            first_result(b, (kerf_op_spec){KERF_OP_WHILE, 1, 2, inputs, regions}));
  return NULL;
}

static void names_an_op_without_a_gradient(void) {
  kerf_builder *b = new_builder();
  kerf_value *x = kerf_block_add_arg(b, b->block, &(kerf_type){KERF_F32});
  EXPECT_ERROR(kerf_differentiate(b, &(kerf_derivation){build_endless, NULL, 1, &x, &(bool){true}}),
               KERF_UNSUPPORTED, "'while' has no gradient unless");
}

TEST_MAIN(TEST(random_graphs_match_differences), TEST(names_an_op_without_a_gradient))
