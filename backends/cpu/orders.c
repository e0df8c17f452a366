// The CPU's steps for scans, for the reductions that run as scans do, and for top-k.
#include "backends/cpu/claims.h"

// The op is a scan, or a `combine` of neighbouring dimensions.
bool kerf_cpu_claim_scan(kerf_selector *s, const kerf_op *op) {
  const kerf_type *type = &op->operands[0]->type;
  bool scans = op->code == KERF_OP_SCAN;
  kerf_list dims = scans ? KERF_LIST(op->attrs->scan.dim) : op->attrs->combine.dims;
  if (dims.count == 0 || dims.at[dims.count - 1] - dims.at[0] >= dims.count ||
      type->dtype == KERF_F16 || type->dtype == KERF_BF16)
    return false;
  kerf_scan scan = {1,
                    1,
                    1,
                    type->dtype,
                    scans ? op->attrs->scan.combiner : op->attrs->combine.combiner,
                    scans && op->attrs->scan.reverse,
                    !scans};
  for (int d = 0; d < type->shape.rank; d++) {
    if (kerf_list_find(&dims, d) >= 0)
      scan.length *= type->shape.dims[d];
    else
      *(d < dims.at[0] ? &scan.outer : &scan.inner) *= type->shape.dims[d];
  }
  kerf_emit_on_dense_tensors(s, KERF_STEP_SCAN, op)->scan = scan;
  return true;
}

bool kerf_cpu_claim_top_k(kerf_selector *s, const kerf_op *op) {
  const kerf_type *type = &op->operands[0]->type;
  int64_t columns = type->shape.dims[type->shape.rank - 1];
  kerf_emit_on_dense_tensors(s, KERF_STEP_TOP_K, op)->top_k =
      (kerf_top_k){kerf_shape_count(&type->shape) / columns, columns, op->attrs->top_k.k,
                   type->dtype, op->attrs->top_k.largest};
  return true;
}
