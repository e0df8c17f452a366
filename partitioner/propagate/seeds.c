#include "partitioner/propagate/seeds.h"

#include "base/map.h"
#include "graph/variable.h"
#include "partitioner/config/config.h"
#include "partitioner/core/factors.h"
#include "partitioner/propagate/conflict.h"
#include "partitioner/propagate/manual.h"
#include "partitioner/propagate/partial_sums.h"
#include "partitioner/propagate/priorities.h"
#include "partitioner/propagate/state_axis.h"

// Replaces the edge's sharding. The axes of `sharding` are those of `mesh`, and go by their names.
static kerf_status apply(kerf_network *network, kerf_edge *edge, const kerf_sharding *stated_as,
                         const kerf_mesh *mesh, kerf_loc loc) {
  KERF_TRY(kerf_sharding_verify(stated_as, mesh, edge->shape, loc));
  kerf_grid *grid = &network->grid;
  kerf_split stated;
  KERF_TRY(kerf_split_of_axes(grid, mesh, stated_as->replicated, stated_as->replicated_count, loc,
                              &stated));
  edge->replicated = kerf_split_axes(&stated, 1);
  edge->closed_dims = 0;
  for (int d = 0; d < stated_as->rank; d++) {
    const kerf_dim_sharding *dim = &stated_as->dims[d];
    int64_t size = edge->shape->dims[d];
    KERF_TRY(kerf_split_of_axes(grid, mesh, dim->axes, dim->axis_count, loc, &stated));
    stated.units = dim->grain > 0 && size % dim->grain == 0 ? size / dim->grain : size;
    edge->sharding[d] = (kerf_split){0};
    if (kerf_shape_count(edge->shape) > 0 && stated.count > 0)
      kerf_split_follow(&edge->sharding[d], &stated, kerf_grid_overlaps(grid, edge->manual));
    if (!dim->open) edge->closed_dims |= 1U << d;
  }
  return NULL;
}

// A constraint speaks for its operand too, so that the op before it can weigh it in a conflict.
static void pass_constraint_back(const kerf_edge *edge) {
  kerf_edge *operand = edge->producer->tensors[0];
  if (operand->last_use->earlier || operand->value->sharding) return;
  for (int d = 0; d < edge->shape->rank; d++)
    if (edge->value->sharding->dims[d].priority == 0) operand->sharding[d] = edge->sharding[d];
}

static kerf_status join_group(kerf_network *network, kerf_map *groups, kerf_edge *edge) {
  const kerf_op *op = edge->value->op;
  kerf_edge *first = kerf_map_get(groups, &op->attrs->group, sizeof op->attrs->group);
  if (!first)
    kerf_map_put(groups, network->arena, &op->attrs->group, sizeof op->attrs->group, edge);
  if (!first) return NULL;
  if (!kerf_shape_equal(first->shape, edge->shape))
    return KERF_ERROR_AT(op->loc, KERF_INVALID, "this sharding group has both %s and %s",
                         KERF_TYPE_TEXT(&first->value->type), KERF_TYPE_TEXT(&edge->value->type));
  edge->alike = first->alike ? first->alike : first;
  first->alike = edge;
  return NULL;
}

static kerf_status seed_annotations(kerf_network *network) {
  kerf_map groups = {0};
  for (int id = 0; id < network->graph->value_count; id++) {
    kerf_edge *edge = &network->edges[id];
    if (!edge->value || !edge->value->sharding || !edge->annotated) continue;
    const kerf_op *op = edge->value->op;
    KERF_TRY(
        apply(network, edge, edge->value->sharding, edge->annotated, op ? op->loc : (kerf_loc){0}));
    if (!op || op->code != KERF_OP_SHARD) continue;
    if (op->attrs->group)
      KERF_TRY(join_group(network, &groups, edge));
    else
      pass_constraint_back(edge);
  }
  return NULL;
}

static kerf_status seed_config(kerf_network *network) {
  const kerf_mesh *mesh = &network->grid.mesh;
  for (int id = 0; id < network->graph->value_count; id++) {
    kerf_edge *edge = &network->edges[id];
    if (!edge->rule) continue;
    kerf_sharding stated_as = kerf_config_sharding(edge->rule, mesh);
    KERF_TRY(apply(network, edge, &stated_as, mesh, edge->rule->shard->loc));
  }
  return NULL;
}

static kerf_status seed_pinned(kerf_network *network, const kerf_partition_options *options) {
  kerf_map pins = {0};
  for (int i = 0; i < options->pinned_count; i++) {
    const kerf_placed_variable *pin = &options->pinned[i];
    kerf_map_put(&pins, network->arena, &pin->variable, sizeof(void *), (void *)pin);
  }
  for (int id = 0; id < network->graph->value_count; id++) {
    kerf_edge *edge = &network->edges[id];
    const kerf_variable *variable = edge->value ? kerf_edge_variable(edge) : NULL;
    const kerf_placed_variable *pin =
        variable ? kerf_map_get(&pins, &variable, sizeof(void *)) : NULL;
    if (!pin) continue;
    unsigned stated = edge->closed_dims;
    KERF_TRY(apply(network, edge, &pin->sharding, &options->mesh, variable->loc));
    edge->closed_dims = stated;
    edge->is_pinned = true;
  }
  return NULL;
}

kerf_status kerf_seed_stated(kerf_network *network, const kerf_partition_options *options) {
  bool is_split = network->grid.devices > 1;
  KERF_TRY(kerf_seed_manual(network));
  if (is_split) KERF_TRY(seed_annotations(network));
  if (options->config) KERF_TRY(seed_config(network));
  return is_split ? seed_pinned(network, options) : NULL;
}

bool kerf_node_moves_data(const kerf_grid *grid, const kerf_node *node, int axis) {
  for (int f = 0; f < node->rule->factors.count; f++)
    if (node->rule->factors.at[f].has_halo &&
        kerf_split_axes(&node->splits[f], 1) & kerf_axis_bit(axis) &&
        kerf_split_axes(node->tensors[0]->sharding, node->tensors[0]->shape->rank) &
            kerf_axis_bit(axis))
      return true;
  for (int t = 0; t < node->tensor_count; t++) {
    const kerf_edge *edge = node->tensors[t];
    for (int d = 0; d < edge->shape->rank; d++) {
      kerf_split split = kerf_node_split(grid, node, node->splits, t, d);
      const kerf_split *from = t < node->operand_count ? &edge->sharding[d] : &split;
      const kerf_split *to = t < node->operand_count ? &split : &edge->sharding[d];
      if ((kerf_split_axes(from, 1) & kerf_axis_bit(axis)) && !kerf_split_nests(grid, from, to))
        return true;
    }
  }
  return false;
}

static int axis_with_meaning(const kerf_network *network, const char *name) {
  const kerf_mesh *mesh = &network->grid.mesh;
  const kerf_mesh *annotated = &network->graph->mesh;
  int axis = kerf_mesh_find_axis(mesh, name);
  int own = kerf_mesh_find_axis(annotated, name);
  return axis < 0 || mesh->sizes[axis] == 1 || (own >= 0 && annotated->sizes[own] > 1) ? -1 : axis;
}

static bool is_annotated(const kerf_network *network, int axis) {
  const kerf_grid *grid = &network->grid;
  return kerf_mesh_find_axis(&network->graph->mesh,
                             grid->mesh.names[grid->axes[axis].axis.index]) >= 0;
}

// The batch never splits a weight, whatever the shapes; and `model` leaves embedding tables whole.
static void bar_axes(kerf_network *network, int data, int sequence, int model) {
  kerf_axis_set of_batch =
      (data >= 0 ? kerf_axis_bit(data) : 0) | (sequence >= 0 ? kerf_axis_bit(sequence) : 0);
  for (int i = 0; i < network->nodes.count; i++) {
    const kerf_node *node = network->nodes.at[i];
    if (model >= 0 && node->op->code == KERF_OP_GATHER &&
        node->tensors[0]->origin != KERF_FROM_ACTIVATIONS)
      node->tensors[0]->barred |= kerf_axis_bit(model);
    for (int t = node->operand_count; t < node->tensor_count; t++)
      if (kerf_edge_variable(node->tensors[t])) node->tensors[t]->barred |= of_batch;
  }
}

void kerf_seed_and_propagate(kerf_arena *scratch, kerf_network *network) {
  int data = axis_with_meaning(network, "data");
  int model = axis_with_meaning(network, "model");
  int sequence = axis_with_meaning(network, "sequence");
  bar_axes(network, data, sequence, model);
  kerf_state_splits withheld = {0};
  if (data >= 0) withheld = kerf_withhold_state_splits(scratch, network, data);
  // Reshapes may divide the annotations' axes, as XLA's do. The meanings would
  // rather keep whole heads and rows on a device.
  for (int axis = 0, given = network->grid.count; axis < given; axis++)
    if (is_annotated(network, axis)) kerf_grid_add_halves(&network->grid, axis);
  kerf_propagator *p = kerf_propagate_by_priority(scratch, network);
  kerf_drop_costly_reductions(scratch, network);
  if (data >= 0) kerf_split_batch(scratch, network, p, data);
  if (sequence >= 0) kerf_split_tokens(scratch, network, p, sequence);
  if (model >= 0) kerf_split_weights(scratch, network, p, model);
  if (network->trains) kerf_merge_partial_sums(scratch, network);
  int state_axis = kerf_mesh_find_axis(&network->grid.mesh, "data");
  if (state_axis >= 0 && network->grid.mesh.sizes[state_axis] > 1)
    kerf_split_state(scratch, network, p, state_axis, withheld);
}
