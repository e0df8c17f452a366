// A model's own check that one tensor matches another.
#include <math.h>

#include "base/text.h"
#include "graph/ops/common/elementwise.h"

static kerf_status check_shape(const kerf_op *op, KERF_UNUSED kerf_inferred *out) {
  KERF_DEMAND(op, (unsigned)op->attrs->check.rule <= KERF_CHECK_ULP, "unknown rule");
  KERF_DEMAND(op, op->attrs->check.bound >= 0, "the tolerance must be 0 or more");
  return kerf_demand_type(op, "the value", kerf_operand_type(op, 0), kerf_operand_type(op, 1));
}

// How many steps between neighbouring values of `dtype` lead from one to the other.
static double ulp_distance(kerf_dtype dtype, double x, double y) {
  uint64_t a = kerf_scalar_to_bits(dtype, (kerf_scalar){.f = fabs(x)});
  uint64_t b = kerf_scalar_to_bits(dtype, (kerf_scalar){.f = fabs(y)});
  if ((x < 0) != (y < 0)) return (double)(a + b);
  return (double)(a > b ? a - b : b - a);
}

static bool matches(const kerf_attrs *attrs, kerf_dtype dtype, kerf_scalar got, kerf_scalar want,
                    double slack) {
  if (!kerf_dtype_is_float(dtype)) return got.u == want.u;
  if (got.f == want.f || (isnan(got.f) && isnan(want.f))) return true;
  if (attrs->check.rule == KERF_CHECK_EXACT || !isfinite(got.f) || !isfinite(want.f)) return false;
  double gap = fabs(got.f - want.f);
  if (gap <= slack) return true;
  if (attrs->check.rule == KERF_CHECK_ULP) gap = ulp_distance(dtype, got.f, want.f);
  return gap <= attrs->check.bound;
}

static double largest_finite_magnitude(const kerf_tensor *tensor) {
  int64_t count = kerf_shape_count(&tensor->type.shape);
  double largest = 0;
  for (int64_t i = 0; i < count; i++) {
    double magnitude = fabs(kerf_load_double(tensor->type.dtype, tensor->data, i));
    if (isfinite(magnitude) && magnitude > largest) largest = magnitude;
  }
  return largest;
}

static const char *element_text(kerf_arena *arena, const kerf_tensor *tensor, int64_t index) {
  kerf_dtype dtype = tensor->type.dtype;
  kerf_scalar value = kerf_load(dtype, tensor->data, index);
  if (kerf_dtype_is_float(dtype))
    return kerf_arena_printf(arena, "%.*g", dtype == KERF_F64 ? 17 : 9, value.f);
  if (kerf_dtype_is_signed(dtype)) return kerf_arena_printf(arena, "%" PRId64, value.i);
  return kerf_arena_printf(arena, "%" PRIu64, value.u);
}

static kerf_status describe_failure(kerf_arena *arena, const kerf_op *op,
                                    const kerf_tensor *operands, int64_t first, int64_t wrong) {
  const kerf_shape *shape = &operands->type.shape;
  int64_t strides[KERF_MAX_RANK];
  kerf_shape_strides(shape, strides);
  kerf_text index = {.arena = arena};
  kerf_text_printf(&index, "[");
  for (int d = 0; d < shape->rank; d++)
    kerf_text_printf(&index, "%s%" PRId64, d ? ", " : "", first / strides[d] % shape->dims[d]);
  return KERF_ERROR_AT(
      op->loc, KERF_CHECK_FAILED,
      "check failed on %" PRId64 " of %" PRId64 " elements: at %s] got %s, expected %s", wrong,
      kerf_shape_count(shape), index.data, element_text(arena, &operands[0], first),
      element_text(arena, &operands[1], first));
}

static kerf_status check_reference(kerf_eval *eval, const kerf_op *op, const kerf_tensor *operands,
                                   KERF_UNUSED const kerf_tensor *results) {
  kerf_checks *checks = eval->checks;
  if (!checks) return NULL;
  const kerf_tensor *got = &operands[0], *want = &operands[1];
  kerf_dtype dtype = got->type.dtype;
  double slack = checks->tolerance * largest_finite_magnitude(want);
  int64_t count = kerf_shape_count(&got->type.shape), wrong = 0, first = 0;
  for (int64_t i = 0; i < count; i++) {
    if (matches(op->attrs, dtype, kerf_load(dtype, got->data, i), kerf_load(dtype, want->data, i),
                slack))
      continue;
    if (wrong++ == 0) first = i;
  }
  checks->run++;
  if (wrong == 0) return NULL;
  checks->failed++;
  if (!checks->first_failure)
    checks->first_failure = describe_failure(eval->arena, op, operands, first, wrong);
  return NULL;
}

const kerf_op_def kerf_check_ops[] = {
    {.code = KERF_OP_CHECK,
     .name = "check",
     .traits = KERF_SIDE_EFFECT,
     .attrs =
         KERF_ATTRS(KERF_ATTR("rule", ENUM, check.rule), KERF_ATTR("bound", DOUBLE, check.bound)),
     .operand_count = 2,
     .infer = check_shape,
     .reference = check_reference},
};
