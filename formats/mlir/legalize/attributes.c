// Reading an op's attributes, and the operands that stand in for them in the dynamic ops.
#include <string.h>

#include "formats/mlir/legalize/site.h"
#include "graph/evaluate.h"

// The tensors of a shape computation are short lists; a larger one is data.
enum { MAX_FOLDED_ELEMENTS = 4096 };

// Enough for padding. Each is within KERF_MAX_ELEMENTS of 0, so sums of a few cannot overflow.
typedef struct integers {
  int count;
  int64_t at[2 * KERF_MAX_RANK];
} integers;

static bool push_integer(integers *out, kerf_dtype dtype, kerf_scalar value) {
  if (out->count == KERF_COUNT(out->at) || kerf_dtype_is_float(dtype)) return false;
  if (value.i > KERF_MAX_ELEMENTS || value.i < (dtype == KERF_U64 ? 0 : -KERF_MAX_ELEMENTS))
    return false;
  out->at[out->count++] = value.i;
  return true;
}

static bool push_tensor(integers *out, const kerf_type *type, const void *data, bool splat) {
  int64_t count = kerf_shape_count(&type->shape);
  for (int64_t i = 0; i < count; i++)
    if (!push_integer(out, type->dtype, kerf_load(type->dtype, data, splat ? 0 : i))) return false;
  return true;
}

static bool push_attr(integers *out, const mlir_attr *attr, int depth) {
  if (attr->kind == MLIR_ATTR_NUMBER)
    return push_integer(out, attr->number.dtype, attr->number.value);
  if (attr->kind == MLIR_ATTR_ELEMENTS)
    return attr->elements.data && push_tensor(out, &attr->elements.type->tensor,
                                              attr->elements.data, attr->elements.splat);
  if (attr->kind != MLIR_ATTR_LIST || depth == 2) return false;
  for (int i = 0; i < attr->list.count; i++)
    if (!push_attr(out, attr->list.at[i], depth + 1)) return false;
  return true;
}

static integers attr_integers(mlir_site *s, const char *name) {
  integers values = {0};
  const mlir_attr *attr = kerf_mlir_field(&s->op->attrs, name);
  if (!attr || push_attr(&values, attr, 0)) return values;
  kerf_site_try(
      s, KERF_ERROR_AT(attr->loc, KERF_INVALID,
                       "'%s' must hold integers, no more and no larger than a shape has", name));
  return (integers){0};
}

// Returns no data if the value cannot be folded.
static kerf_tensor fold(mlir_site *s, const kerf_value *value, kerf_fold_reach reach) {
  kerf_tensor tensor = {value->type};
  if (site_failed(s)) return tensor;
  // Each address of a variable is such a constant, and a model has thousands.
  if (value->op && value->op->code == KERF_OP_CONSTANT && !rank_of(value))
    tensor.data = (void *)value->op->attrs->constant.data;
  else
    kerf_site_try(s, kerf_fold(s->scratch, value, MAX_FOLDED_ELEMENTS, reach, &tensor));
  return tensor;
}

static integers folded_integers(mlir_site *s, const kerf_value *value) {
  integers values = {0};
  kerf_tensor tensor = fold(s, value, KERF_FOLD_ARGUMENTS);
  if (!tensor.data && kerf_shape_count(shape_of(value)))
    kerf_site_fail(s, KERF_UNSUPPORTED,
                   "has a size that depends on data; sizes must follow from the inputs' shapes");
  else if (!push_tensor(&values, &value->type, tensor.data, false))
    kerf_site_fail(s, KERF_INVALID, "needs integers, no more and no larger than a shape has");
  return values;
}

bool kerf_site_can_fold(mlir_site *s, const kerf_value *value) {
  return fold(s, value, KERF_FOLD_CONSTANTS).data;
}

static kerf_list to_list(mlir_site *s, const integers *values, int count, const char *what) {
  if (count == KERF_DYNAMIC) count = (int)kerf_min(values->count, KERF_MAX_RANK);
  kerf_list list = {count};
  if (SITE_REQUIRE(s, values->count == count, "needs %d numbers in %s, not %d", count, what,
                   values->count))
    memcpy(list.at, values->at, (size_t)count * sizeof *list.at);
  return list;
}

const mlir_attr *kerf_site_attr(mlir_site *s, const char *name) {
  static const mlir_attr missing;
  const mlir_attr *attr = kerf_mlir_field(&s->op->attrs, name);
  return SITE_REQUIRE(s, attr, "needs the attribute '%s'", name) ? attr : &missing;
}

kerf_list kerf_site_list(mlir_site *s, const char *name) {
  integers values = attr_integers(s, name);
  return to_list(s, &values, KERF_DYNAMIC, name);
}

kerf_list kerf_site_full_list(mlir_site *s, const char *name, int count) {
  integers values = attr_integers(s, name);
  if (count) kerf_site_attr(s, name);
  return to_list(s, &values, count, name);
}

kerf_list kerf_site_list_or(mlir_site *s, const char *name, int count, int64_t fallback) {
  integers values = attr_integers(s, name);
  if (!values.count)
    while (values.count < count) values.at[values.count++] = fallback;
  return to_list(s, &values, count, name);
}

kerf_list kerf_site_fold(mlir_site *s, kerf_value *value, int count) {
  integers values = folded_integers(s, value);
  return to_list(s, &values, count, "an operand");
}

void kerf_site_padding(mlir_site *s, kerf_value *value, int count, kerf_window *window) {
  integers pairs = value ? folded_integers(s, value) : attr_integers(s, "padding");
  window->low = window->high = (kerf_list){count};
  if (!SITE_REQUIRE(s, !pairs.count || pairs.count == 2 * count, "needs %d pairs of padding",
                    count))
    return;
  for (int i = 0; i < pairs.count; i++)
    (i % 2 ? &window->high : &window->low)->at[i / 2] = pairs.at[i];
}

int64_t kerf_site_int(mlir_site *s, const char *name) {
  return kerf_site_full_list(s, name, 1).at[0];
}

int64_t kerf_site_int_or(mlir_site *s, const char *name, int64_t fallback) {
  return kerf_site_list_or(s, name, 1, fallback).at[0];
}

int kerf_site_dim(mlir_site *s, int64_t dim, const kerf_value *x) {
  if (dim < 0 && dim >= -rank_of(x)) dim += rank_of(x);
  return kerf_site_has_dims(s, x, KERF_LIST(dim)) ? (int)dim : 0;
}

double kerf_site_real_or(mlir_site *s, const char *name, double fallback) {
  const mlir_attr *attr = kerf_mlir_field(&s->op->attrs, name);
  if (!attr || !SITE_REQUIRE(s, attr->kind == MLIR_ATTR_NUMBER, "needs a number for '%s'", name))
    return fallback;
  return kerf_scalar_convert(attr->number.dtype, attr->number.value, KERF_F64).f;
}

const char *kerf_site_text(mlir_site *s, const char *name) {
  const mlir_attr *attr = kerf_site_attr(s, name);
  return SITE_REQUIRE(s, attr->kind == MLIR_ATTR_TEXT, "needs a name or a string for '%s'", name)
             ? attr->text
             : "";
}

int kerf_site_case(mlir_site *s, const char *name, const char *const *cases, int fallback) {
  if (fallback >= 0 && !kerf_mlir_field(&s->op->attrs, name)) return fallback;
  const mlir_attr *attr = kerf_site_attr(s, name);
  for (int i = 0; cases[i]; i++) {
    if (attr->kind == MLIR_ATTR_TEXT && !strcmp(attr->text, cases[i])) return i;
    if (attr->kind == MLIR_ATTR_NUMBER && attr->number.value.i == i) return i;
  }
  kerf_site_fail(s, KERF_INVALID, "has an unknown '%s'", name);
  return 0;
}
