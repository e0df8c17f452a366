#include "partitioner/core/all_reduce.h"

#include "graph/ops.h"
#include "partitioner/core/factors.h"

bool kerf_is_written_all_reduce(const kerf_op *op) {
  return op->code == KERF_OP_EXCHANGE && op->attrs->collective.split_dim == KERF_NO_DIM &&
         op->attrs->collective.join_dim == KERF_NO_DIM;
}

size_t kerf_all_reduced_bytes(const kerf_network *network, const kerf_op *op) {
  if (op->result_count != 1 || op->code == KERF_OP_REDUCE || kerf_op_is(op, KERF_CONTROL_FLOW))
    return 0;
  const kerf_grid *grid = &network->grid;
  const kerf_edge *edge = kerf_edge_of(network, op->results[0]);
  const kerf_node *node = edge->producer;
  if (edge->partial_axes) return 0;
  if (!kerf_node_partial(node, node->splits) &&
      !(kerf_is_written_all_reduce(op) && grid->manual_mesh))
    return 0;
  kerf_split sharding[KERF_MAX_RANK];
  kerf_node_sharding(grid, node, node->splits, node->operand_count, sharding);
  kerf_type shard = {edge->value->type.dtype,
                     kerf_sharding_box(grid, sharding, edge->shape, 0).shape};
  return kerf_sharding_same(grid, sharding, edge->sharding, edge->shape->rank)
             ? kerf_type_bytes(&shard)
             : 0;
}

size_t kerf_reduce_scattered_bytes(const kerf_network *network, const kerf_op *op) {
  if (op->result_count != 1 || op->code == KERF_OP_REDUCE || kerf_op_is(op, KERF_CONTROL_FLOW))
    return 0;
  const kerf_edge *edge = kerf_edge_of(network, op->results[0]);
  const kerf_node *node = edge->producer;
  kerf_axis_set partial = kerf_node_partial(node, node->splits);
  if (!partial || edge->partial_axes) return 0;
  int rank = edge->shape->rank;
  kerf_split sharding[KERF_MAX_RANK];
  kerf_node_sharding(&network->grid, node, node->splits, node->operand_count, sharding);
  if (kerf_split_axes(edge->sharding, rank) != (kerf_split_axes(sharding, rank) | partial) ||
      !kerf_sharding_nests(&network->grid, sharding, edge->sharding, rank))
    return 0;
  return kerf_type_bytes(&(kerf_type){
      edge->value->type.dtype, kerf_sharding_box(&network->grid, sharding, edge->shape, 0).shape});
}

bool kerf_reduce_alike(const kerf_network *network, const kerf_op *a, const kerf_op *b) {
  if (a->results[0]->type.dtype != b->results[0]->type.dtype) return false;
  if (kerf_is_written_all_reduce(a) || kerf_is_written_all_reduce(b))
    return a->code == b->code && kerf_op_same(a, b);
  const kerf_node *first = kerf_edge_of(network, a->results[0])->producer;
  const kerf_node *second = kerf_edge_of(network, b->results[0])->producer;
  return kerf_node_partial(first, first->splits) == kerf_node_partial(second, second->splits) &&
         first->rule->combiner == second->rule->combiner &&
         !kerf_reduce_scattered_bytes(network, a) == !kerf_reduce_scattered_bytes(network, b);
}
