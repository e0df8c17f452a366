// Errors, and shorthands for building.
#include "formats/mlir/legalize/site.h"

#include <stdarg.h>
#include <stdio.h>

bool kerf_site_try(mlir_site *s, kerf_status status) {
  s->b->status = kerf_status_first(s->b->status, status);
  return !site_failed(s);
}

bool kerf_site_fail(mlir_site *s, kerf_code code, const char *format, ...) {
  char message[1024];
  va_list args;
  va_start(args, format);
  vsnprintf(message, sizeof message, format, args);
  va_end(args);
  return kerf_site_try(s,
                       KERF_ERROR_AT(s->op->loc, code, "'%s' %s", s->op->kind->spelling, message));
}

bool kerf_site_has_dims(mlir_site *s, const kerf_value *value, kerf_list dims) {
  for (int i = 0; i < dims.count; i++) {
    int64_t dim = dims.at[i];
    if (dim < 0 || dim >= rank_of(value))
      return kerf_site_fail(s, KERF_INVALID, "names dimension %" PRId64 ", which %s lacks", dim,
                            KERF_TYPE_TEXT(&value->type));
    if (kerf_list_find(&dims, dim) != i)
      return kerf_site_fail(s, KERF_INVALID, "names dimension %" PRId64 " twice", dim);
  }
  return !site_failed(s);
}

bool kerf_site_push_dim(mlir_site *s, kerf_shape *shape, int64_t size) {
  if (shape->rank == KERF_MAX_RANK)
    return kerf_site_fail(s, KERF_UNSUPPORTED, "needs a rank past the limit of %d", KERF_MAX_RANK);
  shape->dims[shape->rank++] = size;
  return true;
}

kerf_type kerf_site_result_type(mlir_site *s, int index) {
  mlir_types leaves = {0};
  for (int i = 0; i < s->op->results.count && leaves.count <= index; i++)
    kerf_mlir_flatten_type(s->scratch, s->op->results.at[i].type, &leaves);
  if (index < leaves.count && leaves.at[index]->kind == MLIR_TYPE_TENSOR)
    return leaves.at[index]->tensor;
  kerf_site_fail(s, KERF_INVALID, "needs the type of its result");
  return (kerf_type){KERF_F32};
}

kerf_type kerf_site_static_result_type(mlir_site *s) {
  kerf_type type = kerf_site_result_type(s, 0);
  if (SITE_REQUIRE(s, kerf_shape_is_static(&type.shape), "needs a result with a static shape"))
    return type;
  return (kerf_type){type.dtype};
}

kerf_values kerf_site_build(mlir_site *s, kerf_opcode code, const kerf_attrs *attrs,
                            kerf_values operands, kerf_block *const *regions) {
  kerf_op_spec spec = {code, operands.count, 0, operands.at, regions, attrs};
  while (regions && regions[spec.region_count]) spec.region_count++;
  const kerf_op *op = kerf_build_op(s->b, &spec);
  return op ? (kerf_values){op->results, op->result_count, op->result_count} : (kerf_values){0};
}

void kerf_site_append(mlir_site *s, kerf_values *values, kerf_values more) {
  for (int i = 0; i < more.count; i++) KERF_PUSH(s->scratch, *values, more.at[i]);
}

kerf_value *kerf_site_scalar(mlir_site *s, kerf_dtype dtype, double value) {
  return kerf_build_splat(s->b, &(kerf_type){dtype}, value);
}

kerf_value *kerf_site_like(mlir_site *s, const kerf_value *x, double value) {
  return kerf_build_splat(s->b, &x->type, value);
}

kerf_value *kerf_site_spread(mlir_site *s, kerf_value *x, const kerf_value *like) {
  return rank_of(x) ? x : kerf_build_broadcast(s->b, x, like->type.shape, (kerf_list){0});
}

kerf_value *kerf_site_constant(mlir_site *s, const mlir_attr *attr) {
  if (attr->kind == MLIR_ATTR_NUMBER) {
    uint64_t element;
    kerf_store(attr->number.dtype, &element, 0, attr->number.value);
    return kerf_build_constant(s->b, &(kerf_tensor){{attr->number.dtype}, &element});
  }
  kerf_attrs attrs = {0};
  if (attr->kind != MLIR_ATTR_ELEMENTS) {
    kerf_site_fail(s, KERF_UNSUPPORTED, "needs a number, or a `dense` or `dense_resource` value");
  } else if (attr->elements.type->unsupported) {
    kerf_site_fail(s, KERF_UNSUPPORTED, "has the unsupported type %s",
                   attr->elements.type->unsupported);
  } else if (!attr->elements.data) {
    kerf_site_try(s, kerf_mlir_elided_error(attr->loc));
  } else {
    attrs.type = attr->elements.type->tensor;
    attrs.constant.data = attr->elements.data;
    attrs.constant.splat = attr->elements.splat;
  }
  return kerf_build(s->b, KERF_OP_CONSTANT, &attrs, NULL, 0);
}

kerf_shape kerf_mlir_shape_of_list(kerf_list sizes) {
  kerf_shape shape = {sizes.count};
  for (int d = 0; d < sizes.count; d++) shape.dims[d] = sizes.at[d];
  return shape;
}
