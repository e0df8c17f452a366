// Sort and map, whose operands and results all have one shape, and top-k.
#include <stdlib.h>
#include <string.h>

#include "graph/ops/common/elementwise.h"
#include "graph/ops/common/region.h"
#include "graph/ops/common/walk.h"

static kerf_status sort_shape(const kerf_op *op, kerf_inferred *out) {
  KERF_DEMAND(op, op->operand_count > 0, "has no operands");
  KERF_TRY(kerf_demand_same_shapes(op, 0, op->operand_count));
  KERF_TRY(kerf_demand_dim(op, "the dimension", op->attrs->dim, kerf_operand_shape(op, 0)->rank));
  KERF_TRY(kerf_demand_comparator(op, 0, op->operand_count));
  kerf_type *types = kerf_infer_results(out, op->operand_count);
  for (int i = 0; i < op->operand_count; i++) types[i] = *kerf_operand_type(op, i);
  return NULL;
}

static void sort_factors(const kerf_op *op, kerf_rule *rule) {
  for (int d = 0; d < kerf_operand_shape(op, 0)->rank; d++)
    if (d != op->attrs->dim) kerf_rule_share_dim(rule, op, op->operand_count, d);
}

typedef struct sorter {
  kerf_callable precedes;
  const kerf_tensor *inputs;
  int input_count;
  int64_t *spare;
} sorter;

// A stable merge sort of offsets into the inputs. Whatever the comparison answers, as it does for
// NaNs, the outcome is a permutation; qsort does not promise that.
static kerf_status sort_offsets(const sorter *s, int64_t *offsets, int64_t count) {
  if (count < 2) return NULL;
  int64_t half = count / 2, left = 0, right = half;
  KERF_TRY(sort_offsets(s, offsets, half));
  KERF_TRY(sort_offsets(s, offsets + half, count - half));
  memcpy(s->spare, offsets, (size_t)half * sizeof *offsets);
  for (int64_t next = 0; left < half; next++) {
    bool right_first = right < count;
    if (right_first) {
      kerf_scalar *arg = s->precedes.args;
      for (int i = 0; i < s->input_count; i++) {
        *arg++ = kerf_load(s->inputs[i].type.dtype, s->inputs[i].data, offsets[right]);
        *arg++ = kerf_load(s->inputs[i].type.dtype, s->inputs[i].data, s->spare[left]);
      }
      KERF_TRY(kerf_callable_run(&s->precedes));
      right_first = s->precedes.results[0].u;
    }
    offsets[next] = right_first ? offsets[right++] : s->spare[left++];
  }
  return NULL;
}

static kerf_status sort_reference(kerf_eval *eval, const kerf_op *op, const kerf_tensor *operands,
                                  const kerf_tensor *results) {
  const kerf_shape *shape = &operands->type.shape;
  kerf_list along = KERF_LIST(op->attrs->dim), others = kerf_other_dims(shape->rank, &along, NULL);
  kerf_offsets bases = kerf_offsets_along(eval->arena, shape, &others);
  kerf_offsets line = kerf_offsets_along(eval->arena, shape, &along);
  int64_t *order = KERF_NEW(eval->arena, int64_t, line.count);
  sorter s = {kerf_callable_of(eval, op->regions[0]), operands, op->operand_count,
              KERF_NEW(eval->arena, int64_t, line.count / 2)};
  for (int64_t b = 0; b < bases.count; b++) {
    for (int64_t n = 0; n < line.count; n++) order[n] = bases.at[b] + line.at[n];
    KERF_TRY(sort_offsets(&s, order, line.count));
    for (int i = 0; i < op->operand_count; i++)
      for (int64_t n = 0; n < line.count; n++)
        kerf_copy_element(&results[i], bases.at[b] + line.at[n], &operands[i], order[n]);
  }
  return NULL;
}

static kerf_status map_shape(const kerf_op *op, kerf_inferred *out) {
  const kerf_block *region = op->regions[0];
  KERF_DEMAND(op, op->operand_count > 0, "has no operands");
  KERF_TRY(kerf_demand_same_shapes(op, 0, op->operand_count));
  KERF_TRY(kerf_demand_scalar_region(op, 0, op->operand_count, 1));
  for (int i = 0; i < op->operand_count; i++)
    KERF_TRY(kerf_demand_scalar(op, "an argument of the region", &region->args.at[i]->type,
                                kerf_operand_type(op, i)->dtype));
  kerf_type type = {region->results.at[0]->type.dtype, *kerf_operand_shape(op, 0)};
  return kerf_infer_one(out, &type);
}

static kerf_status map_reference(kerf_eval *eval, const kerf_op *op, const kerf_tensor *operands,
                                 const kerf_tensor *results) {
  kerf_callable region = kerf_callable_of(eval, op->regions[0]);
  int64_t count = kerf_shape_count(&results->type.shape);
  for (int64_t n = 0; n < count; n++) {
    for (int i = 0; i < op->operand_count; i++)
      region.args[i] = kerf_load(operands[i].type.dtype, operands[i].data, n);
    KERF_TRY(kerf_callable_run(&region));
    kerf_store(results->type.dtype, results->data, n, region.results[0]);
  }
  return NULL;
}

static kerf_status top_k_shape(const kerf_op *op, kerf_inferred *out) {
  kerf_type type = *kerf_operand_type(op, 0);
  KERF_DEMAND(op, type.shape.rank > 0, "needs a dimension to work along");
  int64_t *size = &type.shape.dims[type.shape.rank - 1], k = op->attrs->top_k.k;
  KERF_DEMAND(op, k >= 0 && k <= *size, "cannot take %" PRId64 " of %" PRId64, k, *size);
  KERF_DEMAND(op, *size <= INT32_MAX, "a row of %" PRId64 " is too long for i32 indices", *size);
  *size = k;
  kerf_type *types = kerf_infer_results(out, 2);
  types[0] = type;
  types[1] = (kerf_type){KERF_I32, type.shape};
  return NULL;
}

static void top_k_factors(const kerf_op *op, kerf_rule *rule) {
  for (int d = 0; d < kerf_operand_shape(op, 0)->rank - 1; d++) kerf_rule_share_dim(rule, op, 1, d);
}

typedef struct ranked {
  uint64_t key;
  int64_t index;
} ranked;

static int compare_ranked(const void *first, const void *second) {
  const ranked *a = first, *b = second;
  if (a->key != b->key) return a->key < b->key ? -1 : 1;
  return a->index < b->index ? -1 : 1;
}

// An unsigned number that sorts as the element does.
static uint64_t key_of(const kerf_tensor *x, int64_t index) {
  kerf_dtype dtype = x->type.dtype;
  uint64_t bits = kerf_load(kerf_unsigned_dtype(dtype), x->data, index).u;
  uint64_t sign = UINT64_C(1) << (kerf_dtype_bits(dtype) - 1);
  if (kerf_dtype_is_float(dtype)) return bits & sign ? ~bits & (sign - 1) : bits | sign;
  return kerf_dtype_is_signed(dtype) ? bits ^ sign : bits;
}

static kerf_status top_k_reference(kerf_eval *eval, const kerf_op *op, const kerf_tensor *operands,
                                   const kerf_tensor *results) {
  const kerf_shape *shape = &operands->type.shape;
  int64_t size = shape->dims[shape->rank - 1], k = op->attrs->top_k.k;
  uint64_t flip = op->attrs->top_k.largest ? UINT64_MAX : 0;
  ranked *order = KERF_NEW(eval->arena, ranked, size);
  for (int64_t row = 0; row < kerf_shape_count(shape) / size; row++) {
    for (int64_t i = 0; i < size; i++)
      order[i] = (ranked){key_of(operands, row * size + i) ^ flip, i};
    qsort(order, (size_t)size, sizeof *order, compare_ranked);
    for (int64_t i = 0; i < k; i++) {
      kerf_copy_element(&results[0], row * k + i, operands, row * size + order[i].index);
      kerf_store(KERF_I32, results[1].data, row * k + i, (kerf_scalar){.i = order[i].index});
    }
  }
  return NULL;
}

const kerf_op_def kerf_sort_ops[] = {
    {.code = KERF_OP_SORT,
     .name = "sort",
     .attrs = KERF_ATTRS(KERF_ATTR("dim", INT, dim)),
     .operand_count = KERF_ANY_COUNT,
     .region_count = 1,
     .infer = sort_shape,
     .factors = sort_factors,
     .reference = sort_reference,
     .gradient = kerf_sort_gradient},
    {.code = KERF_OP_MAP,
     .name = "map",
     .operand_count = KERF_ANY_COUNT,
     .region_count = 1,
     .infer = map_shape,
     .factors = kerf_pointwise_factors,
     .reference = map_reference,
     .gradient = kerf_map_gradient},
    {.code = KERF_OP_TOP_K,
     .name = "top_k",
     .attrs = KERF_ATTRS(KERF_ATTR("k", INT, top_k.k), KERF_ATTR("largest", BOOL, top_k.largest)),
     .operand_count = 1,
     .infer = top_k_shape,
     .factors = top_k_factors,
     .reference = top_k_reference,
     .gradient = kerf_top_k_gradient},
};
