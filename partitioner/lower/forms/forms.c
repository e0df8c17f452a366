#include "partitioner/lower/forms/forms.h"

#include "graph/nn/nn.h"

// Returns the indices counted from the start of `shard`, and sets `found` to where they are in it.
static kerf_value *indices_into_shard(kerf_emitter *e, const kerf_op *op, kerf_value *indices,
                                      const kerf_box *shard, kerf_value **found) {
  kerf_builder *b = &e->builder;
  const kerf_indexing *indexing = &op->attrs->indexing;
  const kerf_shape *table = &op->operands[0]->type.shape;
  int vector_dim = (int)indexing->index_vector_dim;
  if (indices->type.dtype != KERF_I32 || kerf_shape_count(table) > INT32_MAX)
    indices = kerf_build_convert(b, indices, KERF_I64);
  kerf_value *parts[KERF_MAX_RANK] = {0};
  for (int k = 0; k < indexing->index_map.count; k++) {
    int64_t dim = indexing->index_map.at[k];
    kerf_box component = {.shape = indices->type.shape};
    if (vector_dim < component.shape.rank) {
      component.start[vector_dim] = k;
      component.shape.dims[vector_dim] = 1;
    }
    kerf_value *index = parts[k] = kerf_build_slice(b, indices, &component);
    if (kerf_list_find(&indexing->collapsed_dims, dim) < 0) continue;
    index = kerf_build_with(b, KERF_OP_MAXIMUM, index, 0);
    index = kerf_build_with(b, KERF_OP_MINIMUM, index, (double)(table->dims[dim] - 1));
    index = kerf_build_with(b, KERF_OP_SUBTRACT, index, (double)shard->start[dim]);
    parts[k] = kerf_build_with(b, KERF_OP_MINIMUM, kerf_build_with(b, KERF_OP_MAXIMUM, index, 0),
                               (double)(shard->shape.dims[dim] - 1));
    kerf_value *inside = kerf_build_compare(b, KERF_EQ, index, parts[k]);
    *found = *found ? kerf_build_binary(b, KERF_OP_AND, *found, inside) : inside;
  }
  if (vector_dim == indices->type.shape.rank) return parts[0];
  return kerf_build_concatenate(b, parts, indexing->index_map.count, vector_dim);
}

static void emit_masked_gather(kerf_emitter *e, kerf_local_op *local) {
  kerf_builder *b = &e->builder;
  const kerf_op *op = local->node->op;
  kerf_box shard = kerf_local_box(e, local, 0);
  kerf_attrs attrs = *op->attrs;
  attrs.type.shape = kerf_local_box(e, local, op->operand_count).shape;
  // Minus zero is the one float that leaves every sum as it is.
  kerf_value *zeros = local->results[0] = kerf_build_splat(b, &attrs.type, -0.0);
  if (kerf_shape_count(&shard.shape) == 0 || kerf_shape_count(&attrs.type.shape) == 0) return;

  kerf_value *found = NULL;
  local->operands[1] = indices_into_shard(e, op, local->operands[1], &shard, &found);
  kerf_value *rows = kerf_build(b, op->code, &attrs, local->operands, op->operand_count);
  kerf_list batch_dims = {0};
  kerf_shape batch = {0};
  for (int d = 0; d < attrs.type.shape.rank; d++) {
    if (kerf_list_find(&attrs.indexing.window_dims, d) >= 0) continue;
    kerf_list_push(&batch_dims, d);
    batch.dims[batch.rank++] = attrs.type.shape.dims[d];
  }
  found =
      kerf_build_broadcast(b, kerf_build_reshape(b, found, batch), attrs.type.shape, batch_dims);
  local->results[0] = kerf_build_select(b, found, rows, zeros);
}

// Stacks the members' values along a new first dimension.
static kerf_value *stack(kerf_emitter *e, kerf_group group, kerf_value *value) {
  kerf_shape shape = {value->type.shape.rank + 1, {1}};
  for (int d = 1; d < shape.rank; d++) shape.dims[d] = value->type.shape.dims[d - 1];
  kerf_box *rows = KERF_NEW(e->scratch, kerf_box, group.count);
  for (int m = 0; m < group.count; m++) rows[m] = (kerf_box){{m}, shape};
  shape.dims[0] = group.count;
  kerf_group_op exchange = {
      KERF_OP_ALL_GATHER, KERF_OP_ADD, "all_gather", group, NULL, rows, shape};
  return kerf_emit_exchange(e, &exchange, value);
}

static void emit_two_picks(kerf_emitter *e, kerf_local_op *local) {
  const kerf_op *op = local->node->op;
  kerf_build_local_op(e, local, op->attrs);
  if (e->builder.status) return;
  const kerf_split *split = &local->splits[local->node->rule->factors.count - 1];
  kerf_group group =
      kerf_group_along(e->builder.graph->arena, e->grid, split->axes, split->count, e->device);
  for (int i = 0; i < op->result_count; i++)
    local->operands[i] = stack(e, group, local->results[i]);
  kerf_build_local_op(e, local, &(kerf_attrs){.dims = KERF_LIST(0)});
  local->partial = 0;
}

// The members' candidates stand in the order of their shards, so the lower index still wins a tie.
static void emit_merged_top_k(kerf_emitter *e, kerf_local_op *local) {
  kerf_builder *b = &e->builder;
  const kerf_op *op = local->node->op;
  const kerf_split *split = &local->splits[local->node->rule->factors.count - 1];
  kerf_group group =
      kerf_group_along(b->graph->arena, e->grid, split->axes, split->count, e->device);
  kerf_box shard = kerf_local_box(e, local, 0),
           *parts = KERF_NEW(e->scratch, kerf_box, group.count);
  int last = shard.shape.rank - 1;
  int64_t k = op->attrs->top_k.k;
  kerf_shape row = KERF_SHAPE(op->operands[0]->type.shape.dims[last]), all = shard.shape;
  all.dims[last] = 0;
  for (int m = 0; m < group.count; m++) {
    parts[m].shape = all;
    parts[m].start[last] = all.dims[last];
    parts[m].shape.dims[last] =
        kerf_min(k, kerf_sharding_box(e->grid, split, &row, group.devices[m]).shape.dims[0]);
    all.dims[last] += parts[m].shape.dims[last];
  }
  kerf_value *own[2];
  kerf_nn_top_k(b, local->operands[0], kerf_min(k, shard.shape.dims[last]),
                op->attrs->top_k.largest, own);
  own[1] = kerf_build_with(b, KERF_OP_ADD, own[1], (double)shard.start[last]);
  kerf_group_op exchange = {KERF_OP_ALL_GATHER, KERF_OP_ADD, "all_gather", group, NULL, parts, all};
  for (int i = 0; i < 2 && !b->status; i++) own[i] = kerf_emit_exchange(e, &exchange, own[i]);
  kerf_nn_top_k(b, own[0], k, op->attrs->top_k.largest, local->results);
  local->results[1] = kerf_nn_index_select(b, own[1], local->results[1], last, last);
  local->partial = 0;
}

void kerf_emit_split_form(kerf_emitter *e, kerf_local_op *local) {
  switch (local->node->op->code) {
    case KERF_OP_ATTENTION: kerf_emit_split_attention(e, local); break;
    case KERF_OP_GATHER: emit_masked_gather(e, local); break;
    case KERF_OP_REDUCE: emit_two_picks(e, local); break;
    case KERF_OP_TOP_K: emit_merged_top_k(e, local); break;
    case KERF_OP_SCATTER: kerf_emit_split_scatter(e, local); break;
    case KERF_OP_DYNAMIC_UPDATE_SLICE: kerf_emit_split_update_slice(e, local); break;
    default: kerf_emit_with_halos(e, local);
  }
}
