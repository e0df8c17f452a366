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

// Replaces the site's layout. The axes of `sharding` are those of `mesh`, and go by their names.
static kerf_status apply(kerf_network *network, kerf_site *site, const kerf_sharding *sharding,
                         const kerf_mesh *mesh, kerf_loc loc) {
  KERF_TRY(kerf_sharding_verify(sharding, mesh, site->shape, loc));
  kerf_grid *grid = &network->grid;
  kerf_cut stated;
  KERF_TRY(
      kerf_cut_of_axes(grid, mesh, sharding->replicated, sharding->replicated_count, loc, &stated));
  site->replicated = kerf_cut_axes(&stated, 1);
  site->closed_dims = 0;
  for (int d = 0; d < sharding->rank; d++) {
    const kerf_dim_sharding *dim = &sharding->dims[d];
    int64_t size = site->shape->dims[d];
    KERF_TRY(kerf_cut_of_axes(grid, mesh, dim->axes, dim->axis_count, loc, &stated));
    stated.units = dim->grain > 0 && size % dim->grain == 0 ? size / dim->grain : size;
    site->layout[d] = (kerf_cut){0};
    if (kerf_shape_count(site->shape) > 0 && stated.count > 0)
      kerf_cut_follow(&site->layout[d], &stated, kerf_grid_overlaps(grid, site->manual));
    if (!dim->open) site->closed_dims |= 1U << d;
  }
  return NULL;
}

// A constraint speaks for its operand too, so that the op before it can weigh it in a conflict.
static void pass_constraint_back(const kerf_site *site) {
  kerf_site *operand = site->producer->tensors[0];
  if (operand->last_use->earlier || operand->value->sharding) return;
  for (int d = 0; d < site->shape->rank; d++)
    if (site->value->sharding->dims[d].priority == 0) operand->layout[d] = site->layout[d];
}

static kerf_status join_group(kerf_network *network, kerf_map *groups, kerf_site *site) {
  const kerf_op *op = site->value->op;
  kerf_site *first = kerf_map_get(groups, &op->attrs->group, sizeof op->attrs->group);
  if (!first)
    kerf_map_put(groups, network->arena, &op->attrs->group, sizeof op->attrs->group, site);
  if (!first) return NULL;
  if (!kerf_shape_equal(first->shape, site->shape))
    return KERF_ERROR_AT(op->loc, KERF_INVALID, "this sharding group has both %s and %s",
                         KERF_TYPE_TEXT(&first->value->type), KERF_TYPE_TEXT(&site->value->type));
  site->alike = first->alike ? first->alike : first;
  first->alike = site;
  return NULL;
}

static kerf_status seed_annotations(kerf_network *network) {
  kerf_map groups = {0};
  for (int id = 0; id < network->graph->value_count; id++) {
    kerf_site *site = &network->sites[id];
    if (!site->value || !site->value->sharding || !site->annotated) continue;
    const kerf_op *op = site->value->op;
    KERF_TRY(
        apply(network, site, site->value->sharding, site->annotated, op ? op->loc : (kerf_loc){0}));
    if (!op || op->code != KERF_OP_SHARD) continue;
    if (op->attrs->group)
      KERF_TRY(join_group(network, &groups, site));
    else
      pass_constraint_back(site);
  }
  return NULL;
}

static kerf_status seed_config(kerf_network *network) {
  const kerf_mesh *mesh = &network->grid.mesh;
  for (int id = 0; id < network->graph->value_count; id++) {
    kerf_site *site = &network->sites[id];
    if (!site->rule) continue;
    kerf_sharding sharding = kerf_config_sharding(site->rule, mesh);
    KERF_TRY(apply(network, site, &sharding, mesh, site->rule->shard->loc));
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
    kerf_site *site = &network->sites[id];
    const kerf_variable *variable = site->value ? kerf_site_variable(site) : NULL;
    const kerf_placed_variable *pin =
        variable ? kerf_map_get(&pins, &variable, sizeof(void *)) : NULL;
    if (!pin) continue;
    unsigned stated = site->closed_dims;
    KERF_TRY(apply(network, site, &pin->sharding, &options->mesh, variable->loc));
    site->closed_dims = stated;
    site->is_pinned = true;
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
        kerf_cut_axes(&node->cuts[f], 1) & kerf_axis_bit(axis) &&
        kerf_cut_axes(node->tensors[0]->layout, node->tensors[0]->shape->rank) &
            kerf_axis_bit(axis))
      return true;
  for (int t = 0; t < node->tensor_count; t++) {
    const kerf_site *site = node->tensors[t];
    for (int d = 0; d < site->shape->rank; d++) {
      kerf_cut cut = kerf_node_cut(grid, node, node->cuts, t, d);
      const kerf_cut *from = t < node->operand_count ? &site->layout[d] : &cut;
      const kerf_cut *to = t < node->operand_count ? &cut : &site->layout[d];
      if ((kerf_cut_axes(from, 1) & kerf_axis_bit(axis)) && !kerf_cut_nests(grid, from, to))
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
static void bar_axes(kerf_network *network, int data, int model) {
  for (int i = 0; i < network->nodes.count; i++) {
    const kerf_node *node = network->nodes.at[i];
    if (model >= 0 && node->op->code == KERF_OP_GATHER &&
        node->tensors[0]->origin != KERF_FROM_ACTIVATIONS)
      node->tensors[0]->barred |= kerf_axis_bit(model);
    for (int t = node->operand_count; t < node->tensor_count; t++)
      if (data >= 0 && kerf_site_variable(node->tensors[t]))
        node->tensors[t]->barred |= kerf_axis_bit(data);
  }
}

void kerf_seed_and_propagate(kerf_arena *scratch, kerf_network *network) {
  int data = axis_with_meaning(network, "data");
  int model = axis_with_meaning(network, "model");
  bar_axes(network, data, model);
  kerf_state_cuts withheld = {0};
  if (data >= 0) withheld = kerf_withhold_state_cuts(scratch, network, data);
  // Reshapes may divide the annotations' axes, as XLA's do. The two meanings would
  // rather keep whole heads and rows on a device.
  for (int axis = 0, given = network->grid.count; axis < given; axis++)
    if (is_annotated(network, axis)) kerf_grid_add_halves(&network->grid, axis);
  kerf_propagator *p = kerf_propagate_by_priority(scratch, network);
  kerf_drop_costly_reductions(scratch, network);
  if (data >= 0) kerf_split_batch(scratch, network, p, data);
  if (model >= 0) kerf_split_weights(scratch, network, p, model);
  if (network->graph->state_count > 0) kerf_merge_partial_sums(scratch, network);
  int state_axis = kerf_mesh_find_axis(&network->grid.mesh, "data");
  if (state_axis >= 0 && network->grid.mesh.sizes[state_axis] > 1)
    kerf_split_state(scratch, network, p, state_axis, withheld);
}
