#include "tests/kernels/gpu/attention.h"

#include <math.h>

#include "graph/nn/nn.h"
#include "tests/graph/literal.h"
#include "tests/graph/random_attention.h"
#include "tests/kernels/gpu/trial.h"

static kerf_matrices dense_matrices(const kerf_shape *shape, int dim) {
  int64_t strides[KERF_MAX_RANK];
  kerf_shape_strides(shape, strides);
  for (int d = 0; d < shape->rank; d++) strides[d] *= shape->dims[d] > 1;
  kerf_matrices x = {.row_stride = strides[dim], .column_stride = strides[shape->rank - 1]};
  for (int d = 0, at = 0; d < shape->rank - 1; d++)
    if (d != dim) x.batch_strides[at++] = strides[d];
  return x;
}

static kerf_attention spec_of(const kerf_op *op) {
  const kerf_shape *queries = &op->operands[KERF_QUERIES]->type.shape;
  const kerf_shape *values = &op->operands[KERF_VALUES]->type.shape;
  int dim = (int)op->attrs->attention.dim, last = queries->rank - 1;
  kerf_attention a = {op->attrs->attention,
                      {0},
                      queries->dims[dim],
                      values->dims[dim],
                      queries->dims[last],
                      values->dims[last],
                      op->operands[op->operand_count - 1]->type.shape.dims[last],
                      .out = dense_matrices(&op->results[0]->type.shape, dim),
                      .dtype = op->results[0]->type.dtype};
  if (a.attrs.has_distances) a.table_width = op->operands[KERF_FIRST_BIAS]->type.shape.dims[last];
  for (int d = 0; d < last; d++)
    if (d != dim) a.batch.dims[a.batch.rank++] = queries->dims[d];
  for (int i = 0; i < op->operand_count; i++)
    a.operands[i] = dense_matrices(&op->operands[i]->type.shape, dim);
  return a;
}

// The reference computes the operands too, from seeded arguments. With `copies` the kernel is
// planned for a batch that fills a GPU, and only the first of it is launched.
static void try_attention(kerf_builder *b, const kerf_op *op, const char *label, int copies) {
  for (int i = 0; i <= op->operand_count; i++)
    kerf_block_add_result(b, b->block, i < op->operand_count ? op->operands[i] : op->results[0]);
  REQUIRE_OK(kerf_builder_take_status(b));
  kerf_tensor *args = KERF_NEW(&test_arena, kerf_tensor, b->block->args.count);
  kerf_tensor all[KERF_MOST_ATTENTION_OPERANDS + 1];
  kerf_random random = {1};
  for (int i = 0; i < b->block->args.count; i++) {
    const kerf_type *type = &b->block->args.at[i]->type;
    args[i] = (kerf_tensor){*type, new_buffer(kerf_type_bytes(type))};
    for (int64_t k = 0; k < kerf_shape_count(&type->shape); k++)
      kerf_store_double(type->dtype, args[i].data, k, 2 * kerf_random_unit(&random) - 1);
  }
  for (int i = 0; i <= op->operand_count; i++) {
    const kerf_type *type = &b->block->results.at[i]->type;
    all[i] = (kerf_tensor){*type, new_buffer(kerf_type_bytes(type))};
  }
  REQUIRE_OK(kerf_evaluate(&(kerf_eval){&test_arena}, b->graph, args, all));
  kerf_attention spec = spec_of(op);
  if (copies > 1) spec.batch = KERF_SHAPE(copies);
  trial *t = new_trial(label, "attention", kerf_gpu_plan_attention(&test_arena, &spec));
  if (copies > 1) t->groups = t->kernel->groups / copies;
  for (int i = 0; i <= op->operand_count; i++)
    add_buffer(t, (trial_buffer){all[i].type.dtype, kerf_shape_count(&all[i].type.shape), 0,
                                 i < op->operand_count ? all[i].data : NULL,
                                 i < op->operand_count ? NULL : all[i].data});
  t->absolute = 1e-5;
  t->relative = spec.dtype == KERF_F32 ? 1e-5 : 1.0 / 128;
}

void attention_of_random_forms(void) {
  for (int seed = 0; seed < seed_count(5); seed++) {
    kerf_builder *b = new_builder();
    const kerf_op *op = random_attention(b, &(kerf_random){seed}, true)->op;
    kerf_attrs attrs = *op->attrs;
    attrs.attention.is_partial = seed % 5 == 4;
    op = kerf_build(b, op->code, &attrs, op->operands, op->operand_count)->op;
    try_attention(b, op, kerf_arena_printf(&test_arena, "attention %d", seed), 1);
  }
  run_trials();
}

static kerf_value *input(kerf_builder *b, kerf_dtype dtype, int64_t rows, int64_t columns) {
  return kerf_block_add_arg(b, b->block, &(kerf_type){dtype, KERF_SHAPE(rows, columns)});
}

// Large tiles; wide values; and a mask that hides all of a window, so that the keys outside count.
void attention_at_its_edges(void) {
  static const struct {
    kerf_dtype dtype;
    int64_t m, n, width, reach;
  } cases[] = {{KERF_BF16, 67, 70, 33, 3}, {KERF_F16, 3, 5, 140, 0}, {KERF_F32, 17, 135, 2, 1}};
  for (size_t i = 0; i < KERF_COUNT(cases); i++) {
    __typeof__(cases[0]) c = cases[i];
    kerf_builder *b = new_builder();
    kerf_attrs attrs = {.attention = kerf_plain_attention(0, 0.7)};
    if (c.reach) attrs.attention.low = -(attrs.attention.high = c.reach);
    attrs.attention.has_mask = i == 2;
    attrs.attention.fill = i == 2 ? -1e30 : -INFINITY;
    kerf_value *x[] = {input(b, c.dtype, c.m, 3), input(b, c.dtype, c.n, 3),
                       input(b, c.dtype, c.n, c.width),
                       kerf_nn_relu(b, input(b, KERF_F32, c.m, c.n))};
    try_attention(b, kerf_build(b, KERF_OP_ATTENTION, &attrs, x, i == 2 ? 4 : 3)->op,
                  kerf_arena_printf(&test_arena, "case %zu", i), i ? 1 : 128);
  }
  run_trials();
}
