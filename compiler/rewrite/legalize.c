#include "compiler/rewrite/legalize.h"

#include "compiler/rewrite/convolution_forms.h"
#include "graph/ops/common/family.h"
#include "graph/passes/analysis.h"
#include "graph/passes/rewrite.h"
#include "kernels/vprogram.h"

enum { MOST_OPERANDS = 3 };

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
  return operand->type.dtype == KERF_I8 ? KERF_I32 : KERF_F32;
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
  if (known->fixed[lhs] || known->fixed[rhs]) return !known->fixed[rhs];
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

static kerf_value *legalize_pool(kerf_rewriter *r, const kerf_op *op, kerf_value *const *x) {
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

// A reduction of neighbouring dimensions in the middle is a pooling, with vectors along the rest.
static kerf_value *legalize_combine(kerf_rewriter *r, const kerf_op *op, kerf_value *const *x) {
  kerf_opcode combiner = op->attrs->combine.combiner;
  const kerf_list *dims = &op->attrs->combine.dims;
  int64_t columns = kerf_reduced_columns(op), reduced = size_of(x[0], *dims);
  if (reduced == 1) return kerf_build_reshape(&r->b, x[0], op->results[0]->type.shape);
  if (columns || reduced == 0) return kerf_build_combine(&r->b, combiner, x[0], *dims);
  int first = (int)dims->at[0], end = (int)dims->at[dims->count - 1] + 1;
  if (end - first > dims->count) {
    kerf_list kept = kerf_other_dims(x[0]->type.shape.rank, dims, NULL);
    kerf_value *moved = kerf_build_transpose(&r->b, x[0], joined(kept, dims, NULL));
    return kerf_build_combine(&r->b, combiner, moved,
                              kerf_list_range(kept.count, kept.count + dims->count));
  }
  kerf_shape shape = KERF_SHAPE(size_of(x[0], kerf_list_range(0, first)), reduced,
                                size_of(x[0], kerf_list_range(end, x[0]->type.shape.rank)));
  kerf_value *pooled = pool_middle(&r->b, combiner, kerf_build_reshape(&r->b, x[0], shape));
  return kerf_build_reshape(&r->b, pooled, op->results[0]->type.shape);
}

// Returns NULL unless the region is one `code` of its two arguments.
static kerf_block *in_f32(kerf_builder *b, const kerf_block *region, kerf_opcode code) {
  const kerf_op *op = kerf_made_by(region->results.at[0], code);
  if (!op || region->args.count != 2) return NULL;
  kerf_block *outer = b->block, *wide = kerf_block_new(b);
  kerf_value *args[2];
  for (int i = 0; i < 2; i++) {
    if (op->operands[i] != region->args.at[i]) return NULL;
    args[i] = kerf_block_add_arg(b, wide, &(kerf_type){KERF_F32});
  }
  b->block = wide;
  kerf_block_add_result(b, wide, kerf_build(b, code, op->attrs, args, 2));
  b->block = outer;
  return wide;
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

// Each takes f32 operands and returns an f32 result, or NULL. A product may take i8 and return i32.
static kerf_value *(*const legalizers[KERF_OP_COUNT])(kerf_rewriter *, const kerf_op *,
                                                      kerf_value *const *) = {
    [KERF_OP_DOT] = legalize_dot,         [KERF_OP_CONVOLUTION] = legalize_convolution,
    [KERF_OP_POOL] = legalize_pool,       [KERF_OP_COMBINE] = legalize_combine,
    [KERF_OP_SCATTER] = legalize_scatter, [KERF_OP_SELECT_AND_SCATTER] = legalize_scatter};

static bool fits_f32(const kerf_value *value) {
  return kerf_dtype_is_float(value->type.dtype) && value->type.dtype != KERF_F64;
}

static bool multiplies_bytes(const kerf_op *op) {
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
static kerf_value *converted(kerf_builder *b, const kerf_op *user, kerf_value *x,
                             kerf_dtype dtype) {
  const kerf_op *transpose = kerf_made_by(x, KERF_OP_TRANSPOSE);
  if (!transpose || x->type.dtype == dtype || user->code != KERF_OP_CONVOLUTION ||
      !kerf_is_filter_gradient(user))
    return kerf_build_convert(b, x, dtype);
  return kerf_build_transpose(b, kerf_build_convert(b, transpose->operands[0], dtype),
                              transpose->attrs->dims);
}

static kerf_value *legalize_as(kerf_rewriter *r, const kerf_op *op, kerf_dtype dtype) {
  kerf_value *operands[MOST_OPERANDS];
  for (int i = 0; i < op->operand_count; i++) {
    operands[i] = kerf_mapped(r, op->operands[i]);
    bool holds_indices = op->code == KERF_OP_SCATTER && i == 1;
    if (!holds_indices) operands[i] = converted(&r->b, op, operands[i], dtype);
  }
  return legalizers[op->code](r, op, operands);
}

static kerf_value *legalize(kerf_rewriter *r, const kerf_op *op) {
  if (!legalizers[op->code] || op->operand_count > MOST_OPERANDS) return NULL;
  if (fits_f32(op->operands[0]) && fits_f32(op->results[0])) return legalize_as(r, op, KERF_F32);
  if (!multiplies_bytes(op)) return NULL;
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

static void rewrite(kerf_rewriter *r, const kerf_op *op) {
  note_normalized(r->context, op);
  kerf_value *result = legalize(r, op);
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
