// Ops that cut a box out of a tensor, or put boxes into one.
#include "graph/ops/common/family.h"
#include "graph/ops/common/walk.h"

// Makes a view take every `step`th element of `count` along `dim`. With fewer than two the step is
// never taken, and may be too large to multiply.
static void step_along(kerf_strided *view, int dim, int64_t step, int64_t count) {
  if (count > 1) view->strides[dim] *= step;
}

static kerf_status demand_part_of(const kerf_op *op, const char *what, const kerf_type *part,
                                  const kerf_type *whole) {
  bool fits = part->dtype == whole->dtype && part->shape.rank == whole->shape.rank;
  for (int d = 0; fits && d < part->shape.rank; d++)
    fits = part->shape.dims[d] <= whole->shape.dims[d];
  KERF_DEMAND(op, fits, "%s is %s, which does not fit in %s", what, KERF_TYPE_TEXT(part),
              KERF_TYPE_TEXT(whole));
  return NULL;
}

static kerf_status slice_shape(const kerf_op *op, kerf_inferred *out) {
  const kerf_type *from = kerf_operand_type(op, 0), *to = &op->attrs->type;
  const kerf_list *start = &op->attrs->slice.start, *strides = &op->attrs->slice.strides;
  KERF_TRY(demand_part_of(op, "the result", to, from));
  KERF_TRY(kerf_demand_list(op, "the start", start, from->shape.rank, 0));
  KERF_TRY(kerf_demand_list(op, "the strides", strides, from->shape.rank, 1));
  for (int d = 0; d < from->shape.rank; d++) {
    int64_t extent;
    KERF_TRY(kerf_dilated_size(op, to->shape.dims[d], strides->at[d], &extent));
    KERF_DEMAND(op, start->at[d] + extent <= from->shape.dims[d],
                "ends at %" PRId64 ", outside dimension %d of %s", start->at[d] + extent, d,
                KERF_TYPE_TEXT(from));
  }
  return kerf_infer_one(out, to);
}

// A slice, static or dynamic, that keeps a dimension's size must take all of it in order.
static void slice_factors(const kerf_op *op, kerf_rule *rule) {
  const kerf_shape *from = kerf_operand_shape(op, 0);
  for (int d = 0; d < from->rank; d++)
    if (from->dims[d] == op->attrs->type.shape.dims[d]) kerf_rule_share_dim(rule, op, 1, d);
}

static kerf_status slice_reference(KERF_UNUSED kerf_eval *eval, const kerf_op *op,
                                   const kerf_tensor *operands, const kerf_tensor *results) {
  kerf_strided from = kerf_strided_of(operands, op->attrs->slice.start.at);
  for (int d = 0; d < results->type.shape.rank; d++)
    step_along(&from, d, op->attrs->slice.strides.at[d], results->type.shape.dims[d]);
  kerf_copy_view(results, &from);
  return NULL;
}

static kerf_status pad_shape(const kerf_op *op, kerf_inferred *out) {
  const kerf_attrs *attrs = op->attrs;
  kerf_type type = *kerf_operand_type(op, 0);
  int rank = type.shape.rank;
  KERF_TRY(kerf_demand_scalar(op, "the padding value", kerf_operand_type(op, 1), type.dtype));
  KERF_TRY(kerf_demand_list(op, "the low padding", &attrs->pad.low, rank, INT64_MIN));
  KERF_TRY(kerf_demand_list(op, "the high padding", &attrs->pad.high, rank, INT64_MIN));
  KERF_TRY(kerf_demand_list(op, "the interior padding", &attrs->pad.interior, rank, 0));
  for (int d = 0; d < rank; d++) {
    int64_t *size = &type.shape.dims[d];
    KERF_TRY(kerf_dilated_size(op, *size, attrs->pad.interior.at[d] + 1, size));
    *size += attrs->pad.low.at[d] + attrs->pad.high.at[d];
    KERF_DEMAND(op, *size >= 0, "removes more than dimension %d holds", d);
  }
  return kerf_infer_one(out, &type);
}

static void pad_factors(const kerf_op *op, kerf_rule *rule) {
  const kerf_attrs *attrs = op->attrs;
  for (int d = 0; d < attrs->pad.low.count; d++)
    if (attrs->pad.low.at[d] == 0 && attrs->pad.high.at[d] == 0 && attrs->pad.interior.at[d] == 0)
      kerf_rule_share_dim(rule, op, 1, d);
}

static kerf_status pad_reference(KERF_UNUSED kerf_eval *eval, const kerf_op *op,
                                 const kerf_tensor *operands, const kerf_tensor *results) {
  kerf_fill_tensor(results, operands[1].data);
  kerf_type kept = operands->type;  // What negative padding leaves of the operand.
  kerf_strided from = kerf_strided_of(operands, NULL), to = kerf_strided_of(results, NULL);
  for (int d = 0; d < kept.shape.rank; d++) {
    int64_t low = op->attrs->pad.low.at[d], step = op->attrs->pad.interior.at[d] + 1;
    int64_t cut_low = kerf_ceil_div(kerf_max(-low, 0), step);
    int64_t cut_high = kerf_ceil_div(kerf_max(-op->attrs->pad.high.at[d], 0), step);
    kept.shape.dims[d] -= cut_low + cut_high;
    if (kept.shape.dims[d] <= 0) return NULL;
    from.start += cut_low * from.strides[d];
    to.start += (low + cut_low * step) * to.strides[d];
    step_along(&to, d, step, kept.shape.dims[d]);
  }
  kerf_copy_strided(&kept, &to, &from);
  return NULL;
}

static kerf_status concatenate_shape(const kerf_op *op, kerf_inferred *out) {
  KERF_DEMAND(op, op->operand_count > 0, "has no operands");
  kerf_type type = *kerf_operand_type(op, 0);
  int64_t dim = op->attrs->dim, total = 0;
  KERF_TRY(kerf_demand_dim(op, "the dimension", dim, type.shape.rank));
  for (int i = 0; i < op->operand_count && total <= KERF_MAX_ELEMENTS; i++) {
    const kerf_type *part = kerf_operand_type(op, i);
    if (dim < part->shape.rank) type.shape.dims[dim] = part->shape.dims[dim];
    KERF_TRY(kerf_demand_type(op, "an operand", part, &type));
    total += type.shape.dims[dim];
  }
  type.shape.dims[dim] = total;
  return kerf_infer_one(out, &type);
}

static void concatenate_factors(const kerf_op *op, kerf_rule *rule) {
  for (int d = 0; d < kerf_operand_shape(op, 0)->rank; d++)
    if (d != op->attrs->dim) kerf_rule_share_dim(rule, op, op->operand_count, d);
}

static void place_at(const kerf_tensor *whole, const int64_t *corner, const kerf_tensor *part) {
  kerf_strided to = kerf_strided_of(whole, corner), from = kerf_strided_of(part, NULL);
  kerf_copy_strided(&part->type, &to, &from);
}

static kerf_status concatenate_reference(KERF_UNUSED kerf_eval *eval, const kerf_op *op,
                                         const kerf_tensor *operands, const kerf_tensor *results) {
  int64_t corner[KERF_MAX_RANK] = {0};
  for (int i = 0; i < op->operand_count; i++) {
    place_at(results, corner, &operands[i]);
    corner[op->attrs->dim] += operands[i].type.shape.dims[op->attrs->dim];
  }
  return NULL;
}

// The operands from `first` on are the starts.
static kerf_status demand_starts(const kerf_op *op, int first) {
  KERF_DEMAND(op, op->operand_count >= first, "has too few operands");
  int rank = kerf_operand_shape(op, 0)->rank;
  KERF_DEMAND(op, op->operand_count - first == rank, "has %d starts for %d dimensions",
              op->operand_count - first, rank);
  for (int i = first; i < op->operand_count; i++) {
    const kerf_type *start = kerf_operand_type(op, i);
    KERF_DEMAND(op, start->shape.rank == 0 && kerf_dtype_is_integer(start->dtype),
                "a start is %s, but must be a scalar integer", KERF_TYPE_TEXT(start));
  }
  return NULL;
}

// Moves the part back inside the whole where the starts would have it stick out.
static void clamp_starts(const kerf_tensor *starts, const kerf_shape *whole, const kerf_shape *part,
                         int64_t *corner) {
  for (int d = 0; d < whole->rank; d++)
    corner[d] = kerf_clamp(kerf_load_index(&starts[d], 0), 0, whole->dims[d] - part->dims[d]);
}

static kerf_status dynamic_slice_shape(const kerf_op *op, kerf_inferred *out) {
  KERF_TRY(demand_starts(op, 1));
  KERF_TRY(demand_part_of(op, "the result", &op->attrs->type, kerf_operand_type(op, 0)));
  return kerf_infer_one(out, &op->attrs->type);
}

static kerf_status dynamic_slice_reference(KERF_UNUSED kerf_eval *eval,
                                           KERF_UNUSED const kerf_op *op,
                                           const kerf_tensor *operands,
                                           const kerf_tensor *results) {
  int64_t corner[KERF_MAX_RANK] = {0};
  clamp_starts(&operands[1], &operands->type.shape, &results->type.shape, corner);
  kerf_strided from = kerf_strided_of(operands, corner);
  kerf_copy_view(results, &from);
  return NULL;
}

static kerf_status update_shape(const kerf_op *op, kerf_inferred *out) {
  KERF_TRY(demand_starts(op, 2));
  KERF_TRY(demand_part_of(op, "the update", kerf_operand_type(op, 1), kerf_operand_type(op, 0)));
  return kerf_infer_one(out, kerf_operand_type(op, 0));
}

static void update_factors(const kerf_op *op, kerf_rule *rule) {
  const kerf_shape *whole = kerf_operand_shape(op, 0), *part = kerf_operand_shape(op, 1);
  for (int d = 0; d < whole->rank; d++)
    if (whole->dims[d] == part->dims[d]) kerf_rule_share_dim(rule, op, 2, d);
}

static kerf_status update_reference(KERF_UNUSED kerf_eval *eval, KERF_UNUSED const kerf_op *op,
                                    const kerf_tensor *operands, const kerf_tensor *results) {
  int64_t corner[KERF_MAX_RANK] = {0};
  clamp_starts(&operands[2], &results->type.shape, &operands[1].type.shape, corner);
  kerf_copy_tensor(results, &operands[0]);
  place_at(results, corner, &operands[1]);
  return NULL;
}

const kerf_op_def kerf_slicing_ops[] = {
    {.code = KERF_OP_SLICE,
     .name = "slice",
     .attrs = KERF_ATTRS(KERF_TYPE_ATTR, KERF_ATTR("start", LIST, slice.start),
                         KERF_ATTR("strides", LIST, slice.strides)),
     .operand_count = 1,
     .infer = slice_shape,
     .factors = slice_factors,
     .reference = slice_reference,
     .gradient = kerf_slice_gradient},
    {.code = KERF_OP_PAD,
     .name = "pad",
     .attrs = KERF_ATTRS(KERF_ATTR("low", LIST, pad.low), KERF_ATTR("high", LIST, pad.high),
                         KERF_ATTR("interior", LIST, pad.interior)),
     .operand_count = 2,
     .infer = pad_shape,
     .factors = pad_factors,
     .reference = pad_reference,
     .gradient = kerf_pad_gradient},
    {.code = KERF_OP_CONCATENATE,
     .name = "concatenate",
     .attrs = KERF_ATTRS(KERF_ATTR("dim", INT, dim)),
     .operand_count = KERF_ANY_COUNT,
     .infer = concatenate_shape,
     .factors = concatenate_factors,
     .reference = concatenate_reference,
     .gradient = kerf_concatenate_gradient},
    {.code = KERF_OP_DYNAMIC_SLICE,
     .name = "dynamic_slice",
     .attrs = KERF_ATTRS(KERF_TYPE_ATTR),
     .operand_count = KERF_ANY_COUNT,
     .infer = dynamic_slice_shape,
     .factors = slice_factors,
     .reference = dynamic_slice_reference,
     .gradient = kerf_dynamic_slice_gradient},
    {.code = KERF_OP_DYNAMIC_UPDATE_SLICE,
     .name = "dynamic_update_slice",
     .operand_count = KERF_ANY_COUNT,
     .infer = update_shape,
     .factors = update_factors,
     .reference = update_reference,
     .gradient = kerf_update_gradient},
};
