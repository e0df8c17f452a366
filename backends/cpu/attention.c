// The CPU's step for the op attention.
#include "backends/cpu/claims.h"

static void swap_rows_with_batch(kerf_matrices *matrices, int d) {
  matrices->row_stride = matrices->batch_strides[d];
  matrices->batch_strides[d] = 0;
}

// A single query would leave the vectors nearly empty, so heads that share their keys stand in.
static void take_heads_as_queries(kerf_attention *a) {
  if (a->m > 1 || a->attrs.has_distances || a->attrs.low > 0 || a->attrs.high < a->n - 1) return;
  for (int d = a->batch.rank - 1; d >= 0 && a->m == 1; d--) {
    if (a->batch.dims[d] == 1 || a->operands[KERF_KEYS].batch_strides[d] != 0 ||
        a->operands[KERF_VALUES].batch_strides[d] != 0)
      continue;
    for (int i = 0; i < KERF_MOST_ATTENTION_OPERANDS; i++)
      if (i != KERF_KEYS && i != KERF_VALUES) swap_rows_with_batch(&a->operands[i], d);
    swap_rows_with_batch(&a->out, d);
    a->m = a->batch.dims[d];
    a->batch.dims[d] = 1;
    a->attrs.low = -KERF_NO_LIMIT;
    a->attrs.high = KERF_NO_LIMIT;
  }
}

bool kerf_cpu_claim_attention(kerf_selector *s, const kerf_op *op) {
  kerf_step *step = kerf_new_attention_step(s, op);
  take_heads_as_queries(step->attention);
  kerf_emit_step(s, step);
  return true;
}
