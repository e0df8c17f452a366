// The split forms of ops that write into a tensor along a dimension that is split.
#include "graph/ops.h"
#include "partitioner/lower/forms/forms.h"

// Counts the rows from the shard's first. Those of other devices fall outside, and are dropped.
static kerf_value *shift_indices(kerf_emitter *e, const kerf_indexing *indexing,
                                 kerf_value *indices, const kerf_box *shard) {
  kerf_builder *b = &e->builder;
  int64_t starts[KERF_MAX_RANK] = {0};
  bool moves = false;
  for (int k = 0; k < indexing->index_map.count; k++)
    moves |= (starts[k] = shard->start[indexing->index_map.at[k]]) != 0;
  if (!moves) return indices;
  bool has_vectors = indexing->index_vector_dim < indices->type.shape.rank;
  kerf_tensor shift = {{KERF_I64, {has_vectors, {has_vectors ? indexing->index_map.count : 0}}},
                       starts};
  kerf_list dims = {has_vectors, {indexing->index_vector_dim}};
  return kerf_build_binary(
      b, KERF_OP_SUBTRACT, kerf_build_convert(b, indices, KERF_I64),
      kerf_build_broadcast(b, kerf_build_constant(b, &shift), indices->type.shape, dims));
}

void kerf_emit_split_scatter(kerf_emitter *e, kerf_local_op *local) {
  const kerf_op *op = local->node->op;
  kerf_box shard = kerf_local_box(e, local, 0);
  kerf_value **indices = &local->operands[op->result_count];
  *indices = shift_indices(e, &op->attrs->indexing, *indices, &shard);
  // What the table held must count once in the total.
  if (kerf_grid_origin(e->grid, local->partial, e->device) != e->device)
    local->operands[0] = kerf_idle_result(e, local, 0);
  kerf_emit_shard(e, local, op->attrs);
}

// Each device writes the update into its shard with a margin on both sides. An update that misses
// the shard is clamped into a margin, which is then split off.
void kerf_emit_split_update_slice(kerf_emitter *e, kerf_local_op *local) {
  kerf_builder *b = &e->builder;
  const kerf_op *op = local->node->op;
  const kerf_shape *whole = &op->results[0]->type.shape, *update = &op->operands[1]->type.shape;
  kerf_box shard = kerf_local_box(e, local, 0), kept = {.shape = shard.shape};
  if (kerf_shape_count(&shard.shape) == 0) {
    local->results[0] = local->operands[0];
    return;
  }
  kerf_attrs margins = {.pad = {{whole->rank}, {whole->rank}, {whole->rank}}};
  for (int d = 0; d < whole->rank; d++) {
    if (shard.shape.dims[d] == whole->dims[d] || update->dims[d] == whole->dims[d]) continue;
    int64_t margin = update->dims[d];
    kept.start[d] = margins.pad.low.at[d] = margins.pad.high.at[d] = margin;
    kerf_value *start = kerf_build_convert(b, local->operands[2 + d], KERF_I64);
    start = kerf_build_with(b, KERF_OP_MAXIMUM, start, 0);
    start = kerf_build_with(b, KERF_OP_MINIMUM, start, (double)(whole->dims[d] - margin));
    local->operands[2 + d] =
        kerf_build_with(b, KERF_OP_ADD, start, (double)(margin - shard.start[d]));
  }
  kerf_value *padded[] = {local->operands[0],
                          kerf_build_splat(b, &(kerf_type){op->results[0]->type.dtype}, 0)};
  local->operands[0] = kerf_build(b, KERF_OP_PAD, &margins, padded, 2);
  local->results[0] =
      kerf_build_slice(b, kerf_build(b, op->code, NULL, local->operands, op->operand_count), &kept);
}
