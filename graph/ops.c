#include "graph/ops.h"

#include <assert.h>
#include <string.h>

#include "graph/ops/common/family.h"

static const struct {
  kerf_opcode first;
  const kerf_op_def *rows;
} families[] = {
    {KERF_OP_CONSTANT, kerf_source_ops},
    {KERF_OP_ABS, kerf_unary_ops},
    {KERF_OP_ADD, kerf_binary_ops},
    {KERF_OP_COMPARE, kerf_mixed_ops},
    {KERF_OP_BITCAST, kerf_layout_ops},
    {KERF_OP_SLICE, kerf_slicing_ops},
    {KERF_OP_GATHER, kerf_indexing_ops},
    {KERF_OP_DOT, kerf_dot_ops},
    {KERF_OP_CONVOLUTION, kerf_convolution_ops},
    {KERF_OP_REDUCE, kerf_reduce_ops},
    {KERF_OP_REDUCE_WINDOW, kerf_pooling_ops},
    {KERF_OP_SORT, kerf_sort_ops},
    {KERF_OP_RNG_BITS, kerf_rng_ops},
    {KERF_OP_SOFTMAX, kerf_layer_ops},
    {KERF_OP_ATTENTION, kerf_attention_ops},
    {KERF_OP_DENSE, kerf_dense_ops},
    {KERF_OP_WHILE, kerf_control_ops},
    {KERF_OP_CHECK, kerf_check_ops},
    {KERF_OP_TO_MANUAL, kerf_manual_ops},
    {KERF_OP_ALL_REDUCE, kerf_collective_ops},
};

const kerf_op_def *kerf_op_def_of(kerf_opcode code) {
  assert((unsigned)code < KERF_OP_COUNT);
  size_t family = 0;
  while (family + 1 < KERF_COUNT(families) && families[family + 1].first <= code) family++;
  return &families[family].rows[code - families[family].first];
}

const kerf_op_def *kerf_op_def_named(const char *name, size_t length) {
  for (int code = 0; code < KERF_OP_COUNT; code++) {
    const kerf_op_def *def = kerf_op_def_of((kerf_opcode)code);
    if (strlen(def->name) == length && memcmp(def->name, name, length) == 0) return def;
  }
  return NULL;
}

bool kerf_op_has_effects(const kerf_op *op) {
  if (kerf_op_is(op, KERF_SIDE_EFFECT)) return true;
  for (int r = 0; r < op->region_count; r++)
    for (int i = 0; i < op->regions[r]->ops.count; i++)
      if (kerf_op_has_effects(op->regions[r]->ops.at[i])) return true;
  return false;
}

// With every number bounded, a shape rule can add a few of them without overflow.
static kerf_status check_number(const kerf_op *op, const kerf_attr_def *attr, int64_t number) {
  if (number >= -KERF_MAX_ELEMENTS && number <= KERF_MAX_ELEMENTS) return NULL;
  return KERF_ERROR_AT(op->loc, KERF_UNSUPPORTED,
                       "%s: %s: %" PRId64 " is past the limit of %" PRId64,
                       kerf_op_def_of(op->code)->name, attr->name, number, KERF_MAX_ELEMENTS);
}

static kerf_status check_attr(const kerf_op *op, const kerf_attr_def *attr) {
  const void *field = kerf_attr_field(op->attrs, attr);
  switch (attr->kind) {
    case KERF_ATTR_TYPE: {
      const kerf_type *type = field;
      KERF_DEMAND(op, (unsigned)type->dtype < KERF_DTYPE_COUNT, "unknown element type");
      return kerf_shape_verify(&type->shape, op->loc);
    }
    case KERF_ATTR_INT: return check_number(op, attr, *(const int64_t *)field);
    case KERF_ATTR_OPCODE:
      KERF_DEMAND(op, *(const unsigned *)field < KERF_OP_COUNT, "%s is no op", attr->name);
      return NULL;
    case KERF_ATTR_LIST: {
      const kerf_list *list = field;
      KERF_DEMAND(op, list->count >= 0 && list->count <= KERF_MAX_RANK, "%s has %d entries",
                  attr->name, list->count);
      for (int i = 0; i < list->count; i++) KERF_TRY(check_number(op, attr, list->at[i]));
      return NULL;
    }
    default: return NULL;  // Only the op's own rule can judge these.
  }
}

static bool nests_within(const kerf_op *op, int levels) {
  if (op->region_count > 0 && levels == 0) return false;
  for (int r = 0; r < op->region_count; r++)
    for (int i = 0; i < op->regions[r]->ops.count; i++)
      if (!nests_within(op->regions[r]->ops.at[i], levels - 1)) return false;
  return true;
}

static kerf_status check_count(const kerf_op *op, const char *what, int got, int want) {
  KERF_DEMAND(op, want == KERF_ANY_COUNT || got == want, "takes %d %s%s, but has %d", want, what,
              want == 1 ? "" : "s", got);
  return NULL;
}

kerf_status kerf_infer_op(const kerf_op *op, kerf_inferred *out) {
  const kerf_op_def *def = kerf_op_def_of(op->code);
  KERF_TRY(check_count(op, "operand", op->operand_count, def->operand_count));
  KERF_TRY(check_count(op, "region", op->region_count, def->region_count));
  if (!nests_within(op, KERF_MAX_NESTING))
    return KERF_ERROR_AT(op->loc, KERF_UNSUPPORTED, "regions nest past the limit of %d levels",
                         KERF_MAX_NESTING);
  for (const kerf_attr_def *attr = def->attrs; attr && attr->name; attr++)
    KERF_TRY(check_attr(op, attr));
  KERF_TRY(def->infer(op, out));
  for (int i = 0; i < out->count; i++) KERF_TRY(kerf_shape_verify(&out->types[i].shape, op->loc));
  return NULL;
}
