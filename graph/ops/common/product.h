// The matrix product under dot and convolution. Each sum is taken in order, in f64 or in 64-bit
// integers, and is rounded or wrapped once.
#ifndef KERF_GRAPH_OPS_COMMON_PRODUCT_H
#define KERF_GRAPH_OPS_COMMON_PRODUCT_H

#include "graph/ops/common/family.h"
#include "graph/ops/common/walk.h"

// The two operands have one element type, from which the `type` attribute's can be reached.
kerf_status kerf_demand_product_types(const kerf_op *op);

// Rows wait until there are this many, so that the right matrix is read once for all of them.
enum { KERF_PRODUCT_ROWS = 32 };

typedef struct kerf_plain_product {
  kerf_dtype wide;  // KERF_F64 or KERF_I64.
  const kerf_tensor *result;
  kerf_offsets depth, columns;  // Within the right operand.
  kerf_scalar *panels;          // The right matrix, widened.
  kerf_scalar *rows;
  int64_t targets[KERF_PRODUCT_ROWS];
  int row_count;
} kerf_plain_product;

kerf_plain_product kerf_product_new(kerf_arena *arena, kerf_offsets depth, kerf_offsets columns,
                                    const kerf_tensor *result);
// Takes the matrix that starts at the element `base` for the rows that follow.
void kerf_product_set_right(kerf_plain_product *product, const kerf_tensor *right, int64_t base);
// Returns a left row for the caller to fill with values of the wide type. Its products go to the
// result's elements from `target` on.
kerf_scalar *kerf_product_add_row(kerf_plain_product *product, int64_t target);
// Writes the products of the rows that are still waiting.
void kerf_product_flush(kerf_plain_product *product);

#endif
