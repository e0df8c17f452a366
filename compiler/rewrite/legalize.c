#include "compiler/rewrite/legalize.h"

#include "compiler/rewrite/convolution_forms.h"
#include "compiler/rewrite/movement_forms.h"
#include "graph/ops/common/family.h"
#include "graph/passes/analysis.h"
#include "graph/passes/rewrite.h"
#include "kernels/vprogram.h"

enum { MOST_OPERANDS = 3, SHORT_ROW = 64 };

// By the old graph's value ids.
typedef struct facts {
  const bool *fixed;
  bool *normalized;  // It comes from a reduction by elementwise ops, as a softmax does.
} facts;

static kerf_list joined(kerf_list list, const kerf_list *second, const kerf_list *third) {
  for (int i = 0; i < second->count; i++) kerf_list_push(&list, second->at[i]);
  for (int i = 0; third && i < third->count; i++) kerf_list_push(&list, third->at[i]);
  return list;
}

static void append_sizes(kerf_shape *shape, const kerf_value *x, const kerf_list *dims) {
  for (int i = 0; i < dims->count; i++)
    shape->dims[shape->rank++] = x->type.shape.dims[dims->at[i]];
}

static int64_t size_of(const kerf_value *x, kerf_list dims) {
  kerf_shape shape = kerf_select_dims(&x->type.shape, &dims);
  return kerf_shape_count(&shape);
}

bool kerf_is_plain_matmul(const kerf_op *dot) {
  int batch = dot->attrs->dot.lhs_batch.count;
  kerf_list leading = kerf_list_range(0, batch);
  return dot->operands[0]->type.shape.rank == batch + 2 &&
         dot->operands[1]->type.shape.rank == batch + 2 &&
         kerf_list_equal(&dot->attrs->dot.lhs_batch, &leading) &&
         kerf_list_equal(&dot->attrs->dot.rhs_batch, &leading) &&
         kerf_list_equal(&dot->attrs->dot.lhs_contracting, &KERF_LIST(batch + 1)) &&
         kerf_list_equal(&dot->attrs->dot.rhs_contracting, &KERF_LIST(batch));
}

typedef struct side {
  kerf_value *value;
  kerf_list batch, contracting, free;
} side;

static side side_of(kerf_value *value, kerf_list batch, kerf_list contracting) {
  return (side){value, batch, contracting,
                kerf_other_dims(value->type.shape.rank, &batch, &contracting)};
}

static kerf_value *as_matrices(kerf_builder *b, const side *x, const kerf_list *rows,
                               const kerf_list *columns) {
  kerf_shape shape = {0};
  append_sizes(&shape, x->value, &x->batch);
  shape.dims[shape.rank++] = size_of(x->value, *rows);
  shape.dims[shape.rank++] = size_of(x->value, *columns);
  return kerf_build_reshape(b, kerf_build_transpose(b, x->value, joined(x->batch, rows, columns)),
                            shape);
}

static kerf_dtype sum_type(const kerf_value *operand) {
  return operand->type.dtype == KERF_I8 ? KERF_I32 : operand->type.dtype;
}

static kerf_value *build_matmul(kerf_builder *b, const side *lhs, const side *rhs,
                                bool is_precise) {
  int batch = lhs->batch.count;
  kerf_value *x = as_matrices(b, lhs, &lhs->free, &lhs->contracting);
  kerf_value *y = as_matrices(b, rhs, &rhs->contracting, &rhs->free);
  kerf_attrs attrs = {.type = {sum_type(x), x->type.shape},
                      .dot = {kerf_list_range(0, batch), kerf_list_range(0, batch),
                              KERF_LIST(batch + 1), KERF_LIST(batch), is_precise}};
  attrs.type.shape.dims[batch + 1] = y->type.shape.dims[batch + 1];
  kerf_value *product = kerf_build(b, KERF_OP_DOT, &attrs, (kerf_value *[]){x, y}, 2);
  kerf_shape shape = {0};
  append_sizes(&shape, lhs->value, &lhs->batch);
  append_sizes(&shape, lhs->value, &lhs->free);
  append_sizes(&shape, rhs->value, &rhs->free);
  return kerf_build_reshape(b, product, shape);
}

// The kernels want a weight on the right, to pack it, and a softmax on the left, to fuse it.
static bool is_better_swapped(const facts *known, const kerf_op *dot) {
  int lhs = dot->operands[0]->id, rhs = dot->operands[1]->id;
  if (known->fixed[rhs] || kerf_stack_of(dot->operands[1], known->fixed)) return false;
  if (known->fixed[lhs] || kerf_stack_of(dot->operands[0], known->fixed)) return true;
  // A weight's gradient sums over the leading dimensions, where no softmax does.
  const kerf_list *summed = &dot->attrs->dot.rhs_contracting;
  if (!dot->attrs->dot.rhs_batch.count && kerf_list_has(summed, 0) &&
      !kerf_list_has(summed, dot->operands[1]->type.shape.rank - 1))
    return false;
  return known->normalized[rhs] && !known->normalized[lhs];
}

static kerf_value *legalize_dot(kerf_rewriter *r, const kerf_op *op, kerf_value *const *x) {
  side lhs = side_of(x[0], op->attrs->dot.lhs_batch, op->attrs->dot.lhs_contracting);
  side rhs = side_of(x[1], op->attrs->dot.rhs_batch, op->attrs->dot.rhs_contracting);
  int batch = lhs.batch.count;
  if (batch + 2 > KERF_MAX_RANK) return NULL;
  bool is_precise = op->attrs->dot.is_precise;
  if (!is_better_swapped(r->context, op)) return build_matmul(&r->b, &lhs, &rhs, is_precise);
  kerf_list of_lhs =
      kerf_list_range(batch + rhs.free.count, batch + rhs.free.count + lhs.free.count);
  kerf_list of_rhs = kerf_list_range(batch, batch + rhs.free.count);
  return kerf_build_transpose(&r->b, build_matmul(&r->b, &rhs, &lhs, is_precise),
                              joined(kerf_list_range(0, batch), &of_lhs, &of_rhs));
}

static kerf_value *legalize_convolution(kerf_rewriter *r, const kerf_op *op, kerf_value *const *x) {
  kerf_attrs attrs = *op->attrs;
  attrs.type.dtype = sum_type(x[0]);
  if (attrs.type.dtype == KERF_F32 && kerf_is_filter_gradient(op))
    return kerf_build(&r->b, op->code, &attrs, x, 2);
  return kerf_build_dense_convolution(&r->b, &attrs, x[0], x[1]);
}

static kerf_value *only_widen(kerf_rewriter *r, const kerf_op *op, kerf_value *const *x) {
  return kerf_build(&r->b, op->code, op->attrs, x, 1);
}

// Reduces the middle one of three dimensions. A long one goes by runs, which threads can share and
// whose sums lose less precision.
static kerf_value *pool_middle(kerf_builder *b, kerf_opcode combiner, kerf_value *x) {
  int64_t size = x->type.shape.dims[1], run = kerf_min(size, KERF_V_SUMMED_ROWS);
  kerf_list ones = KERF_LIST(1, 1, 1), high = KERF_LIST(0, (run - size % run) % run, 0);
  kerf_attrs attrs = {.pool = {combiner,
                               {KERF_LIST(1, run, 1), KERF_LIST(1, run < size ? run : 1, 1),
                                KERF_LIST(0, 0, 0), high, ones, ones}}};
  x = kerf_build(b, KERF_OP_POOL, &attrs, &x, 1);
  return run < size && !b->status ? pool_middle(b, combiner, x) : x;
}

// Reduces neighbouring dimensions. In the middle, that is a pooling where there is a kernel for it,
// with vectors along the rest.
static kerf_value *combine_run(kerf_builder *b, kerf_opcode combiner, kerf_value *x, int first,
                               int end) {
  kerf_list dims = kerf_list_range(first, end), kept = kerf_list_others(x->type.shape.rank, dims);
  kerf_shape result = kerf_select_dims(&x->type.shape, &kept);
  kerf_shape shape = KERF_SHAPE(size_of(x, kerf_list_range(0, first)), size_of(x, dims),
                                size_of(x, kerf_list_range(end, x->type.shape.rank)));
  if (shape.dims[1] == 1) return kerf_build_reshape(b, x, result);
  if (shape.dims[2] == 1 || x->type.dtype != KERF_F32 || combiner == KERF_OP_MULTIPLY)
    return kerf_build_combine(b, combiner, x, dims);
  return kerf_build_reshape(b, pool_middle(b, combiner, kerf_build_reshape(b, x, shape)), result);
}

// Dimensions that lie apart go one run at a time, from the last. Short rows wait until little is
// left, as the channels of a group do in a group norm.
static kerf_value *legalize_combine(kerf_rewriter *r, const kerf_op *op, kerf_value *const *x) {
  kerf_opcode combiner = op->attrs->combine.combiner;
  kerf_list dims = op->attrs->combine.dims;
  if (kerf_shape_count(&x[0]->type.shape) == 0 || kerf_reduced_columns(op) > 1)
    return kerf_build_combine(&r->b, combiner, x[0], dims);
  kerf_value *total = x[0];
  while (dims.count > 0 && !r->b.status) {
    int from = dims.count - 1, to = dims.count;
    while (from > 0 && dims.at[from - 1] + 1 == dims.at[from]) from--;
    if (from > 0 &&
        size_of(total, kerf_list_range(dims.at[from], total->type.shape.rank)) < SHORT_ROW)
      for (to = from--; from > 0 && dims.at[from - 1] + 1 == dims.at[from];) from--;
    total = combine_run(&r->b, combiner, total, (int)dims.at[from], (int)dims.at[to - 1] + 1);
    for (int i = to; i < dims.count; i++) dims.at[i - (to - from)] = dims.at[i] - (to - from);
    dims.count -= to - from;
  }
  return total;
}

// Returns NULL unless the region is one `code` of its two arguments.
static kerf_block *in_f32(kerf_builder *b, const kerf_block *region, kerf_opcode code) {
  const kerf_op *op = kerf_made_by(region->results.at[0], code);
  if (!op || region->args.count != 2 || op->operands[0] != region->args.at[0] ||
      op->operands[1] != region->args.at[1])
    return NULL;
  return kerf_build_binary_region(b, code, op->attrs, KERF_F32);
}

// For the gradients of a lookup and of a max pooling. Any other scatter may change little of a
// large tensor, which is not worth converting.
static kerf_value *legalize_scatter(kerf_rewriter *r, const kerf_op *op, kerf_value *const *x) {
  if (op->code == KERF_OP_SCATTER && !kerf_splat_data(op->operands[0])) return NULL;
  kerf_block *regions[2];
  for (int i = 0; i < op->region_count; i++) {
    regions[i] =
        in_f32(&r->b, op->regions[i], i + 1 < op->region_count ? KERF_OP_COMPARE : KERF_OP_ADD);
    if (!regions[i]) return NULL;
  }
  const kerf_op *wide =
      kerf_build_op(&r->b, &(kerf_op_spec){op->code, 3, op->region_count, x, regions, op->attrs});
  return wide ? wide->results[0] : NULL;
}

// Each takes operands of the type that it works in, and returns its result or NULL.
static kerf_value *(*const legalizers[KERF_OP_COUNT])(kerf_rewriter *, const kerf_op *,
                                                      kerf_value *const *) = {
    [KERF_OP_DOT] = legalize_dot,
    [KERF_OP_CONVOLUTION] = legalize_convolution,
    [KERF_OP_POOL] = only_widen,
    [KERF_OP_SCAN] = only_widen,
    [KERF_OP_COMBINE] = legalize_combine,
    [KERF_OP_SCATTER] = legalize_scatter,
    [KERF_OP_SELECT_AND_SCATTER] = legalize_scatter};

static bool fits_f32(const kerf_value *value) {
  return kerf_dtype_is_float(value->type.dtype) && value->type.dtype != KERF_F64;
}

bool kerf_multiplies_bytes(const kerf_op *op) {
  kerf_dtype result = op->results[0]->type.dtype;
  return (op->code == KERF_OP_DOT || op->code == KERF_OP_CONVOLUTION) &&
         op->operands[0]->type.dtype == KERF_I8 && kerf_dtype_is_integer(result) &&
         kerf_dtype_size(result) <= kerf_dtype_size(KERF_I32);
}

// A depthwise convolution has no use for dot products, and f32 holds its short sums exactly.
static bool is_exact_as_floats(const kerf_op *op) {
  enum { MOST_TERMS = (1 << 24) / (128 * 128) };
  if (op->code != KERF_OP_CONVOLUTION) return false;
  const kerf_shape *filter = &op->operands[1]->type.shape;
  int64_t features = filter->dims[filter->rank - 1];
  return filter->dims[filter->rank - 2] == 1 && features == op->attrs->convolution.feature_groups &&
         kerf_shape_count(filter) <= MOST_TERMS * features;
}

// A filter gradient reads its operands as they were before they were transposed.
static kerf_value *converted(kerf_builder *b, const kerf_op *user, kerf_value *x, kerf_dtype dtype,
                             bool is_stacked) {
  const kerf_op *transpose = kerf_made_by(x, KERF_OP_TRANSPOSE);
  if (!transpose || x->type.dtype == dtype || user->code != KERF_OP_CONVOLUTION ||
      !kerf_is_filter_gradient(user))
    return kerf_convert_before_slicing(b, x, dtype, is_stacked);
  return kerf_build_transpose(b, kerf_build_convert(b, transpose->operands[0], dtype),
                              transpose->attrs->dims);
}

static kerf_value *legalize_as(kerf_rewriter *r, const kerf_op *op, kerf_dtype dtype) {
  const facts *known = r->context;
  kerf_value *operands[MOST_OPERANDS];
  for (int i = 0; i < op->operand_count; i++) {
    operands[i] = kerf_mapped(r, op->operands[i]);
    bool holds_indices = op->code == KERF_OP_SCATTER && i == 1;
    bool is_stacked = op->code == KERF_OP_DOT && kerf_stack_of(op->operands[i], known->fixed);
    if (!holds_indices) operands[i] = converted(&r->b, op, operands[i], dtype, is_stacked);
  }
  return legalizers[op->code](r, op, operands);
}

static kerf_value *legalize(kerf_rewriter *r, const kerf_op *op) {
  if (!legalizers[op->code] || op->operand_count > MOST_OPERANDS) return NULL;
  if (fits_f32(op->operands[0]) && fits_f32(op->results[0])) return legalize_as(r, op, KERF_F32);
  if (op->code == KERF_OP_COMBINE) return legalize_as(r, op, op->results[0]->type.dtype);
  if (kerf_op_is_product(op) && (kerf_dtype_is_float(op->operands[0]->type.dtype) ||
                                 kerf_dtype_is_float(op->results[0]->type.dtype)))
    return legalize_as(r, op, KERF_F64);
  if (!kerf_multiplies_bytes(op)) return NULL;
  if (!is_exact_as_floats(op)) return legalize_as(r, op, KERF_I8);
  return kerf_build_convert(&r->b, legalize_as(r, op, KERF_F32), KERF_I32);
}

static void note_normalized(const facts *known, const kerf_op *op) {
  bool passes_on = kerf_op_is(op, KERF_ELEMENTWISE) || op->code == KERF_OP_BROADCAST ||
                   op->code == KERF_OP_RESHAPE || op->code == KERF_OP_TRANSPOSE;
  if (op->code == KERF_OP_COMBINE) known->normalized[op->results[0]->id] = true;
  for (int i = 0; passes_on && i < op->operand_count; i++)
    known->normalized[op->results[0]->id] |= known->normalized[op->operands[i]->id];
}

// Rows that are long columns in memory would miss the cache at each element, and a norm reads them
// several times. They are turned once, for all their readers.
static void turn_long_columns(kerf_rewriter *r, const kerf_op *op) {
  enum { LONG_COLUMN = 1024, CACHED_ELEMENTS = 1 << 18 };
  const kerf_value *x = op->operands[0];
  const kerf_shape *shape = &x->type.shape;
  const kerf_op *turn = kerf_made_by(kerf_mapped(r, x), KERF_OP_TRANSPOSE);
  if (!turn || kerf_reduced_columns(op) < LONG_COLUMN || kerf_shape_count(shape) <= CACHED_ELEMENTS)
    return;
  const kerf_block *here = r->b.block;  // Readers outside it could not reach the copy.
  if (turn->position >= here->ops.count || here->ops.at[turn->position] != turn) return;
  int last = shape->rank - 1;
  if (turn->attrs->dims.at[last] != last && shape->dims[last] >= LONG_COLUMN)
    r->map[x->id] =
        kerf_build(&r->b, KERF_OP_RESHAPE, &(kerf_attrs){.type = x->type}, turn->results, 1);
}

static void rewrite(kerf_rewriter *r, const kerf_op *op) {
  if (op->code == KERF_OP_COMBINE) turn_long_columns(r, op);
  note_normalized(r->context, op);
  kerf_value *result = legalize(r, op);
  if (!result) result = kerf_legalize_movement(r, op);
  if (result)
    r->map[op->results[0]->id] = kerf_build_convert(&r->b, result, op->results[0]->type.dtype);
  else
    kerf_rewrite_copy(r, op);
}

kerf_status kerf_legalize(kerf_arena *arena, kerf_arena *scratch, const kerf_graph *graph,
                          kerf_graph **out) {
  facts known = {kerf_find_fixed(scratch, graph), KERF_NEW(scratch, bool, graph->value_count)};
  kerf_rewriter rewriter = {.rewrite = rewrite, .context = &known};
  return kerf_rewrite(&rewriter, arena, scratch, graph, out);
}
