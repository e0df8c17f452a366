// Kernels that are printed from an op, against the op's reference loop.

#include "backends/gpu/print/print.h"
#include "graph/nn/nn.h"
#include "graph/ops/common/elementwise.h"
#include "tests/graph/literal.h"
#include "tests/graph/random_graph.h"
#include "tests/kernels/gpu/trial.h"

// Small whole numbers keep sums exact, and make ties and indices that are out of range.
static kerf_tensor new_operand(kerf_random *random, const kerf_op *op, const kerf_value *value) {
  kerf_tensor tensor = {value->type, new_buffer(kerf_type_bytes(&value->type))};
  kerf_dtype dtype = value->type.dtype;
  for (int64_t i = 0; i < kerf_shape_count(&value->type.shape); i++) {
    kerf_scalar x = {.i =
                         dtype == KERF_BOOL ? PICK(random, 0, 1) : PICK(random, -1, 0, 1, 2, 3, 5)};
    if (op->code == KERF_OP_RNG_BITS) x.u = i == 1 ? UINT64_MAX - 1 : kerf_random_bits(random);
    kerf_store(dtype, tensor.data, i, kerf_scalar_convert(KERF_I64, x, dtype));
  }
  return tensor;
}

static void try_op(kerf_random *random, const char *label, const kerf_op *op) {
  const kerf_gpu_kernel *kernel = kerf_gpu_print_op(&test_arena, op);
  REQUIRE(kernel);
  trial *t = new_trial(label, NULL, kernel);
  kerf_tensor tensors[KERF_GPU_MAX_BUFFERS], *results = tensors + op->operand_count;
  for (int i = 0; i < op->operand_count; i++) {
    tensors[i] = new_operand(random, op, op->operands[i]);
    add_buffer(t, (trial_buffer){tensors[i].type.dtype, kerf_shape_count(&tensors[i].type.shape),
                                 .before = tensors[i].data});
  }
  for (int i = 0; i < op->result_count; i++) {
    const kerf_type *type = &op->results[i]->type;
    results[i] = (kerf_tensor){*type, new_buffer(kerf_type_bytes(type))};
    add_buffer(
        t, (trial_buffer){type->dtype, kerf_shape_count(&type->shape), .after = results[i].data});
  }
  REQUIRE_OK(kerf_evaluate_op(&(kerf_eval){&test_arena}, op, tensors, results));
  t->absolute = 1e-30;  // The sign of a zero depends on the order of a sum.
}

static bool is_for_a_printed_kernel(const kerf_op *op) {
  static const kerf_opcode codes[] = {
      KERF_OP_IOTA,    KERF_OP_BITCAST,       KERF_OP_PAD,         KERF_OP_GATHER,
      KERF_OP_SCATTER, KERF_OP_DOT,           KERF_OP_CONVOLUTION, KERF_OP_REDUCE,
      KERF_OP_COMBINE, KERF_OP_REDUCE_WINDOW, KERF_OP_POOL,        KERF_OP_SELECT_AND_SCATTER,
      KERF_OP_MAP,     KERF_OP_RNG_BITS,      KERF_OP_TOP_K};
  for (size_t i = 0; i < KERF_COUNT(codes); i++)
    if (op->code == codes[i]) return kerf_shape_count(&op->results[0]->type.shape) > 0;
  return false;
}

// Takes so many ops of each kind from random graphs.
static void ops_of_random_graphs(void) {
  kerf_random random = {1};
  int taken[KERF_OP_COUNT] = {0}, most = seed_count(2);
  for (int seed = 0; seed < 40 * most; seed++) {
    const kerf_block *body = random_graph_new(&test_arena, seed, 12).graph->body;
    for (int i = 0; i < body->ops.count; i++) {
      const kerf_op *op = body->ops.at[i];
      if (is_for_a_printed_kernel(op) && taken[op->code]++ < most)
        try_op(&random, kerf_arena_printf(&test_arena, "op %d of graph %d", i, seed), op);
    }
  }
  run_trials();
}

// The first of the largest, as JAX spells it.
static kerf_block *argmax_body(kerf_builder *b) {
  kerf_block *outer = b->block, *body = b->block = kerf_block_new(b);
  kerf_value *x[4];
  for (int i = 0; i < 4; i++)
    x[i] = kerf_block_add_arg(b, body, &(kerf_type){i % 2 ? KERF_I64 : KERF_BF16});
  kerf_value *keeps = kerf_build_compare(b, KERF_GE, x[0], x[2]);
  for (int i = 0; i < 2; i++)
    kerf_block_add_result(b, body, kerf_build_select(b, keeps, x[i], x[i + 2]));
  b->block = outer;
  return body;
}

// Adds the second argument to the first while that is below 9, and then picks a branch by it.
static kerf_block *looping_body(kerf_builder *b) {
  const kerf_type scalar = {KERF_I32};
  kerf_block *outer = b->block, *body = kerf_block_new(b), *loop[2], *branches[2];
  kerf_value *x = kerf_block_add_arg(b, body, &scalar), *y = kerf_block_add_arg(b, body, &scalar);
  for (int i = 0; i < 2; i++) {
    b->block = loop[i] = kerf_block_new(b);
    kerf_value *state = kerf_block_add_arg(b, loop[i], &scalar);
    kerf_value *constant = kerf_build_splat(b, &scalar, i ? 2 : 9);
    kerf_block_add_result(
        b, loop[i],
        i ? kerf_build_binary(b, KERF_OP_ADD, state, kerf_build_binary(b, KERF_OP_ADD, y, constant))
          : kerf_build_compare(b, KERF_LT, state, constant));
  }
  b->block = body;
  kerf_op *looped = kerf_build_op(b, &(kerf_op_spec){KERF_OP_WHILE, 1, 2, &x, loop});
  REQUIRE(looped);
  for (int i = 0; i < 2; i++)
    kerf_block_add_result(b, branches[i] = kerf_block_new(b), i ? looped->results[0] : x);
  kerf_op *chosen = kerf_build_op(b, &(kerf_op_spec){KERF_OP_CASE, 1, 2, &y, branches});
  REQUIRE(chosen);
  kerf_block_add_result(b, body, chosen->results[0]);
  b->block = outer;
  return body;
}

static kerf_value *input(kerf_builder *b, kerf_dtype dtype, kerf_shape shape) {
  return kerf_block_add_arg(b, b->block, &(kerf_type){dtype, shape});
}

static void reductions_keep_the_order_that_their_body_needs(void) {
  kerf_random random = {2};
  kerf_builder *b = new_builder();
  const kerf_attrs along_rows = {.dims = KERF_LIST(0)};
  for (int i = 0; i < 2; i++) {
    kerf_shape shape = i ? KERF_SHAPE(4200, 17) : KERF_SHAPE(301, 1);
    const kerf_op *argmax =
        build_with_region(b, KERF_OP_REDUCE, &along_rows, argmax_body(b),
                          VALUES(input(b, KERF_BF16, shape), input(b, KERF_I64, shape),
                                 input(b, KERF_BF16, SCALAR), input(b, KERF_I64, SCALAR)));
    try_op(&random, "argmax", argmax);
    CU_ASSERT_EQUAL(kerf_gpu_print_op(&test_arena, argmax)->next != NULL, i);
  }
  kerf_value *x = input(b, KERF_I32, KERF_SHAPE(301, 3));
  try_op(&random, "a running difference",
         build_with_region(b, KERF_OP_REDUCE, &along_rows,
                           binary_region(b, KERF_OP_SUBTRACT, KERF_I32),
                           VALUES(x, input(b, KERF_I32, SCALAR))));
  try_op(&random, "control flow in a body",
         build_with_region(b, KERF_OP_MAP, NULL, looping_body(b), VALUES(x, x)));
  run_trials();
}

static void overlapping_updates_are_scattered_in_order(void) {
  kerf_random random = {3};
  kerf_builder *b = new_builder();
  const kerf_attrs attrs = {
      .indexing = {KERF_LIST(1, 2), .index_map = KERF_LIST(0), .index_vector_dim = 1}};
  kerf_block *outer = b->block, *replaces = b->block = kerf_block_new(b);
  input(b, KERF_I16, SCALAR);
  kerf_block_add_result(b, replaces, input(b, KERF_I16, SCALAR));
  b->block = outer;
  for (int64_t count = 21; count < 100; count += 50)  // By owners, and sorted.
    try_op(&random, "a scatter",
           build_with_region(
               b, KERF_OP_SCATTER, &attrs, replaces,
               VALUES(input(b, KERF_I16, KERF_SHAPE(6, 5)), input(b, KERF_I8, KERF_SHAPE(count, 1)),
                      input(b, KERF_I16, KERF_SHAPE(count, 2, 5)))));
  kerf_value *sums =
      kerf_nn_combine_segments(b, KERF_OP_ADD, input(b, KERF_F32, KERF_SHAPE(2, 131, 3)),
                               input(b, KERF_I32, KERF_SHAPE(2, 131)), 4);
  REQUIRE(sums->op->code == KERF_OP_SCATTER);
  try_op(&random, "a scatter in each of a batch", sums->op);
  run_trials();
}

static void scans_and_top_k_take_lines_of_any_length(void) {
  static const struct {
    kerf_dtype dtype;
    int64_t length, k;
  } cases[] = {{KERF_F32, 5, 5}, {KERF_I32, 333, 333}, {KERF_F32, 301, 70}, {KERF_U8, 200, 1}};
  kerf_random random = {5};
  kerf_builder *b = new_builder();
  for (size_t i = 0; i < KERF_COUNT(cases); i++) {
    kerf_value *x = input(b, cases[i].dtype, KERF_SHAPE(2, cases[i].length, 3)), *top[2];
    kerf_attrs attrs = {.scan = {i == 2 ? KERF_OP_MAXIMUM : KERF_OP_ADD, 1, i % 2}};
    try_op(&random, "a scan", kerf_build(b, KERF_OP_SCAN, &attrs, &x, 1)->op);
    x = input(b, i ? cases[i].dtype : KERF_BF16, KERF_SHAPE(2, cases[i].length));
    kerf_nn_top_k(b, x, cases[i].k, i % 2 == 0, top);
    try_op(&random, "a top_k", top[0]->op);
  }
  run_trials();
}

static void products_of_other_types_and_random_bits(void) {
  kerf_random random = {4};
  kerf_builder *b = new_builder();
  static const kerf_dtype dtypes[] = {KERF_I8, KERF_I64, KERF_F64};
  for (size_t i = 0; i < KERF_COUNT(dtypes); i++) {
    kerf_value *x = input(b, dtypes[i], KERF_SHAPE(3, 19, 3));
    try_op(&random, "a dot",
           kerf_build_dot(b, x, x, NO_DIMS, NO_DIMS, KERF_LIST(0, 2), KERF_LIST(2, 0))->op);
  }
  for (int i = 0; i < 4; i++) {
    kerf_attrs attrs = {{i < 2 ? KERF_U16 : KERF_U64, KERF_SHAPE(3, 5)},
                        .rng_algorithm = i % 2 ? KERF_RNG_PHILOX : KERF_RNG_THREE_FRY};
    kerf_value *state = input(b, KERF_U64, KERF_SHAPE(i == 1 ? 3 : 2));
    try_op(&random, "random bits",
           kerf_build_op(b, &(kerf_op_spec){KERF_OP_RNG_BITS, 1, 0, &state, NULL, &attrs}));
  }
  run_trials();
}

TEST_MAIN(TEST(ops_of_random_graphs), TEST(reductions_keep_the_order_that_their_body_needs),
          TEST(overlapping_updates_are_scattered_in_order),
          TEST(scans_and_top_k_take_lines_of_any_length),
          TEST(products_of_other_types_and_random_bits))
