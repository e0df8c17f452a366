// Ops without operands: constants, variables and iota.
#include "graph/ops/common/family.h"
#include "graph/ops/common/walk.h"
#include "graph/variable.h"

static kerf_status constant_shape(const kerf_op *op, kerf_inferred *out) {
  KERF_DEMAND(op, op->attrs->constant.data || kerf_type_bytes(&op->attrs->type) == 0,
              "has no value");
  return kerf_infer_one(out, &op->attrs->type);
}

static void constant_factors(const kerf_op *op, kerf_rule *rule) {
  if (op->attrs->constant.splat) kerf_pointwise_factors(op, rule);
}

static kerf_status constant_reference(KERF_UNUSED kerf_eval *eval, const kerf_op *op,
                                      KERF_UNUSED const kerf_tensor *operands,
                                      const kerf_tensor *results) {
  const void *data = op->attrs->constant.data;
  if (op->attrs->constant.splat)
    kerf_fill_tensor(results, data);
  else
    kerf_copy_tensor(results, &(kerf_tensor){results->type, (void *)data});
  return NULL;
}

static kerf_status variable_shape(const kerf_op *op, kerf_inferred *out) {
  const kerf_variable *variable = op->attrs->variable.source;
  const kerf_list *start = &op->attrs->variable.start;
  const kerf_type *part = &op->attrs->type;
  KERF_DEMAND(op, variable, "names no variable");
  KERF_TRY(kerf_shape_verify(&variable->type.shape, op->loc));
  KERF_TRY(kerf_demand_list(op, "start", start, variable->type.shape.rank, 0));
  bool inside = part->dtype == variable->type.dtype && part->shape.rank == start->count;
  for (int d = 0; inside && d < start->count; d++)
    inside = start->at[d] + part->shape.dims[d] <= variable->type.shape.dims[d];
  KERF_DEMAND(op, inside, "%s at that start is no part of %s", KERF_TYPE_TEXT(part),
              KERF_TYPE_TEXT(&variable->type));
  return kerf_infer_one(out, part);
}

static void variable_localize(const kerf_op *op, const kerf_box *result, kerf_attrs *local) {
  for (int d = 0; d < result->shape.rank; d++)
    local->variable.start.at[d] = op->attrs->variable.start.at[d] + result->start[d];
}

static kerf_status variable_reference(KERF_UNUSED kerf_eval *eval, const kerf_op *op,
                                      KERF_UNUSED const kerf_tensor *operands,
                                      const kerf_tensor *results) {
  const kerf_variable *variable = op->attrs->variable.source;
  if (!variable->read)
    return KERF_ERROR_AT(variable->loc, KERF_INVALID, "variable '%s' has no value", variable->name);
  kerf_box box = {.shape = results->type.shape};
  for (int d = 0; d < box.shape.rank; d++) box.start[d] = op->attrs->variable.start.at[d];
  return variable->read(variable, &box, results->data);
}

static kerf_status iota_shape(const kerf_op *op, kerf_inferred *out) {
  KERF_TRY(kerf_demand_dim(op, "the dimension", op->attrs->iota.dim, op->attrs->type.shape.rank));
  return kerf_infer_one(out, &op->attrs->type);
}

static void iota_localize(const kerf_op *op, const kerf_box *result, kerf_attrs *local) {
  local->iota.start = op->attrs->iota.start + result->start[op->attrs->iota.dim];
}

static kerf_status iota_reference(KERF_UNUSED kerf_eval *eval, const kerf_op *op,
                                  KERF_UNUSED const kerf_tensor *operands,
                                  const kerf_tensor *results) {
  const kerf_type *type = &results->type;
  int64_t index[KERF_MAX_RANK] = {0}, offset = 0;
  do {
    kerf_scalar value = {.i = op->attrs->iota.start + index[op->attrs->iota.dim]};
    kerf_store(type->dtype, results->data, offset++,
               kerf_scalar_convert(KERF_I64, value, type->dtype));
  } while (kerf_shape_next(&type->shape, index));
  return NULL;
}

const kerf_op_def kerf_source_ops[] = {
    {.code = KERF_OP_CONSTANT,
     .name = "constant",
     .attrs = KERF_ATTRS(KERF_TYPE_ATTR, KERF_ATTR("value", CONSTANT, constant)),
     .infer = constant_shape,
     .factors = constant_factors,
     .reference = constant_reference},
    {.code = KERF_OP_VARIABLE,
     .name = "variable",
     .attrs = KERF_ATTRS(KERF_TYPE_ATTR, KERF_ATTR("source", VARIABLE, variable.source),
                         KERF_ATTR("start", LIST, variable.start)),
     .infer = variable_shape,
     .factors = kerf_pointwise_factors,
     .localize = variable_localize,
     .reference = variable_reference},
    {.code = KERF_OP_IOTA,
     .name = "iota",
     .attrs = KERF_ATTRS(KERF_TYPE_ATTR, KERF_ATTR("dim", INT, iota.dim),
                         KERF_ATTR("start", INT, iota.start)),
     .infer = iota_shape,
     .factors = kerf_pointwise_factors,
     .localize = iota_localize,
     .reference = iota_reference},
};
