#include "graph/ops/common/product.h"

// The right matrix is kept in panels of this many columns, whose sums stay in registers.
enum { PANEL = 8 };

kerf_status kerf_demand_product_types(const kerf_op *op) {
  kerf_dtype left = kerf_operand_type(op, 0)->dtype, right = kerf_operand_type(op, 1)->dtype;
  kerf_dtype result = op->attrs->type.dtype;
  KERF_DEMAND(op, left == right, "the operands differ in element type: %s and %s",
              kerf_dtype_name(left), kerf_dtype_name(right));
  bool reachable = kerf_dtype_is_float(result) || left == KERF_BOOL ||
                   (kerf_dtype_is_integer(left) && kerf_dtype_is_integer(result));
  KERF_DEMAND(op, reachable, "operands of %s cannot give a result of %s", kerf_dtype_name(left),
              kerf_dtype_name(result));
  return NULL;
}

kerf_plain_product kerf_product_new(kerf_arena *arena, kerf_offsets depth, kerf_offsets columns,
                                    const kerf_tensor *result) {
  int64_t padded_columns = kerf_ceil_div(columns.count, PANEL) * PANEL;
  return (kerf_plain_product){
      .wide = kerf_dtype_is_float(result->type.dtype) ? KERF_F64 : KERF_I64,
      .result = result,
      .depth = depth,
      .columns = columns,
      .panels = KERF_NEW(arena, kerf_scalar, depth.count * padded_columns),
      .rows = KERF_NEW(arena, kerf_scalar, depth.count * KERF_PRODUCT_ROWS)};
}

void kerf_product_set_right(kerf_plain_product *product, const kerf_tensor *right, int64_t base) {
  kerf_product_flush(product);
  int64_t depth = product->depth.count;
  for (int64_t first = 0; first < product->columns.count; first += PANEL) {
    int64_t width = kerf_min(PANEL, product->columns.count - first);
    for (int64_t k = 0; k < depth; k++)
      for (int64_t j = 0; j < width; j++)
        product->panels[first * depth + k * PANEL + j] = kerf_load_as(
            product->wide, right, base + product->depth.at[k] + product->columns.at[first + j]);
  }
}

kerf_scalar *kerf_product_add_row(kerf_plain_product *product, int64_t target) {
  if (product->row_count == KERF_PRODUCT_ROWS) kerf_product_flush(product);
  product->targets[product->row_count] = target;
  return product->rows + product->row_count++ * product->depth.count;
}

static void sum_floats(int64_t depth, const kerf_scalar *row, const kerf_scalar *panel,
                       kerf_scalar *out) {
  double sums[PANEL] = {0};
  for (int64_t k = 0; k < depth; k++, panel += PANEL)
#pragma GCC unroll 8
    for (int j = 0; j < PANEL; j++) sums[j] += row[k].f * panel[j].f;
  for (int j = 0; j < PANEL; j++) out[j].f = sums[j];
}

static void sum_integers(int64_t depth, const kerf_scalar *row, const kerf_scalar *panel,
                         kerf_scalar *out) {
  uint64_t sums[PANEL] = {0};
  for (int64_t k = 0; k < depth; k++, panel += PANEL)
#pragma GCC unroll 8
    for (int j = 0; j < PANEL; j++) sums[j] += row[k].u * panel[j].u;
  for (int j = 0; j < PANEL; j++) out[j].u = sums[j];
}

void kerf_product_flush(kerf_plain_product *product) {
  kerf_dtype dtype = product->result->type.dtype;
  int64_t depth = product->depth.count;
  for (int64_t first = 0; first < product->columns.count; first += PANEL) {
    int64_t width = kerf_min(PANEL, product->columns.count - first);
    for (int i = 0; i < product->row_count; i++) {
      kerf_scalar sums[PANEL];
      (product->wide == KERF_F64 ? sum_floats : sum_integers)(
          depth, product->rows + i * depth, product->panels + first * depth, sums);
      for (int64_t j = 0; j < width; j++)
        kerf_store(dtype, product->result->data, product->targets[i] + first + j,
                   kerf_scalar_convert(product->wide, sums[j], dtype));
    }
  }
  product->row_count = 0;
}
