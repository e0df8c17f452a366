// The CPU's steps for general gathers, and for scatters that replace or combine.
#include "backends/cpu/claims.h"
#include "compiler/select/fusion.h"
#include "graph/ops.h"
#include "graph/ops/common/family.h"

// `dense` is a gather's result or a scatter's updates.
static void describe_lookup(const kerf_selector *s, const kerf_op *op, const kerf_value *dense,
                            const int64_t *table_strides, kerf_lookup *out) {
  const kerf_indexing *dims = &op->attrs->indexing;
  const kerf_value *indices = op->operands[1];
  const kerf_shape *table = &op->operands[0]->type.shape;
  const int64_t *index_strides = kerf_view_of(s, indices)->strides;
  int index_rank = indices->type.shape.rank;
  *out = (kerf_lookup){.shape = dense->type.shape,
                       .dtype = dense->type.dtype,
                       .table_elements = kerf_shape_count(table),
                       .index_dtype = indices->type.dtype,
                       .start_count = dims->index_map.count};
  if (dims->index_vector_dim < index_rank)
    out->vector_stride = index_strides[dims->index_vector_dim];
  kerf_list windows =
      kerf_other_dims(table->rank, &dims->collapsed_dims, &dims->operand_batch_dims);
  kerf_list batches = kerf_other_dims(index_rank, &KERF_LIST(dims->index_vector_dim), NULL);
  for (int d = 0, window = 0, batch = 0; d < out->shape.rank; d++) {
    if (kerf_list_has(&dims->window_dims, d)) {
      out->table_strides[d] = table_strides[windows.at[window++]];
      continue;
    }
    int pair = kerf_list_find(&dims->indices_batch_dims, batches.at[batch]);
    if (pair >= 0) out->table_strides[d] = table_strides[dims->operand_batch_dims.at[pair]];
    out->index_strides[d] = index_strides[batches.at[batch++]];
  }
  for (int i = 0; i < out->start_count; i++) {
    int64_t d = dims->index_map.at[i];
    int window = kerf_list_find(&windows, d);
    int64_t size = window < 0 ? 1 : out->shape.dims[dims->window_dims.at[window]];
    out->starts[i].largest = table->dims[d] - size;
    out->starts[i].stride = table_strides[d];
    out->starts[i].window_dim = size > 1 ? (int)dims->window_dims.at[window] : KERF_NO_DIM;
  }
}

bool kerf_cpu_claim_gather(kerf_selector *s, const kerf_op *op) {
  kerf_step *step = kerf_new_step(s, KERF_STEP_LOOKUP, op);
  describe_lookup(s, op, op->results[0], kerf_view_of(s, op->operands[0])->strides, &step->lookup);
  if (kerf_select_take(s, op, &step->lookup)) return true;
  for (int i = 0; i < 2; i++) kerf_add_ref(s, step, kerf_place(s, op->operands[i]));
  kerf_add_ref(s, step, kerf_allocate(s, op->results[0]));
  kerf_emit_step(s, step);
  return true;
}

bool kerf_cpu_claim_scatter(kerf_selector *s, const kerf_op *op) {
  const kerf_value *updates = op->operands[2], *result = op->results[0];
  const kerf_block *region = op->regions[0];
  kerf_opcode combiner = KERF_REPLACE;
  if (op->result_count != 1 || updates->type.dtype != result->type.dtype ||
      (region->results.at[0] != region->args.at[1] && !kerf_region_combiner(region, &combiner)))
    return false;
  kerf_step *step = kerf_new_step(s, KERF_STEP_LOOKUP, op);
  describe_lookup(s, op, updates, kerf_view_of(s, result)->strides, &step->lookup);
  step->lookup.scatters = true;
  step->lookup.combiner = combiner;
  kerf_add_ref(s, step, (kerf_ref){0});
  kerf_add_ref(s, step, kerf_place(s, op->operands[1]));
  kerf_add_ref(s, step, kerf_start_as(s, result, op->operands[0]));
  // A prologue saves storing the updates, but runs on one thread.
  bool has_few_threads = !s->target->cpu.pool || kerf_pool_threads(s->target->cpu.pool) <= 2;
  if (has_few_threads && kerf_fusion_feeds_scatter(s, step)) return true;
  kerf_ref dense = kerf_place_dense(s, updates);
  step->refs.at[0] = dense;
  kerf_emit_step(s, step);
  return true;
}
