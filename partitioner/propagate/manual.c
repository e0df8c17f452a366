#include "partitioner/propagate/manual.h"

#include "graph/manual.h"
#include "graph/ops.h"
#include "partitioner/core/factors.h"

// From a bit for each axis of the program's mesh.
static kerf_axis_set grid_axes(const kerf_grid *grid, int64_t own_axes) {
  kerf_axis_set set = 0;
  for (int i = 0; i < grid->manual_mesh->axis_count; i++)
    if (own_axes >> i & 1 && grid->manual_mesh->sizes[i] > 1)
      set |= kerf_axis_bit(kerf_mesh_find_axis(&grid->mesh, grid->manual_mesh->names[i]));
  return set;
}

kerf_axis_set kerf_spanned_axes(const kerf_grid *grid, const kerf_op *op) {
  const kerf_mesh *mesh = grid->manual_mesh;
  const int *devices = op->attrs->collective.devices;
  int64_t size = op->code == KERF_OP_PERMUTE ? 2 : op->attrs->collective.group_size, axes = 0;
  for (int i = 0; i < mesh->axis_count; i++) {
    kerf_axis axis = {i, 1, mesh->sizes[i]};
    for (int k = 0; k < op->attrs->collective.member_count; k++)
      if (kerf_axis_coordinate(mesh, axis, devices[k]) !=
          kerf_axis_coordinate(mesh, axis, devices[k - k % size]))
        axes |= INT64_C(1) << i;
  }
  return grid_axes(grid, axes);
}

static bool is_boundary(const kerf_op *op) {
  return op->code == KERF_OP_TO_MANUAL || op->code == KERF_OP_FROM_MANUAL;
}

static kerf_status split_boundary(kerf_grid *grid, kerf_node *node) {
  kerf_sharding sharding = kerf_boundary_sharding(node->op);
  int whole = node->op->code == KERF_OP_TO_MANUAL ? 0 : 1;
  for (int d = 0; d < sharding.rank; d++) {
    if (sharding.dims[d].axis_count == 0) continue;
    kerf_split *split = &node->splits[kerf_factors_of(node, whole, d)->at[0]];
    KERF_TRY(kerf_split_of_axes(grid, grid->manual_mesh, sharding.dims[d].axes,
                                sharding.dims[d].axis_count, node->op->loc, split));
    split->units = kerf_split_parts(grid, split);
  }
  return NULL;
}

// The axes along which the node's results may differ, as far as is known of its operands.
static kerf_axis_set varying_axes(const kerf_network *network, const kerf_node *node) {
  const kerf_op *op = node->op;
  if (is_boundary(op)) return grid_axes(&network->grid, op->attrs->boundary.manual_axes);
  kerf_axis_set axes = kerf_op_is(op, KERF_PER_DEVICE) ? kerf_spanned_axes(&network->grid, op) : 0;
  for (int t = 0; t < node->operand_count; t++) axes |= node->tensors[t]->manual;
  if (op->code == KERF_OP_CASE) axes |= kerf_edge_of(network, op->operands[0])->manual;
  if (op->code == KERF_OP_WHILE)
    axes |= kerf_edge_of(network, op->regions[0]->results.at[0])->manual;
  return axes;
}

// Returns whether it marked anything new, as it may while loops carry values back.
static bool mark_varying_values(const kerf_network *network) {
  bool grew = false;
  for (int i = 0; i < network->nodes.count; i++) {
    kerf_node *node = network->nodes.at[i];
    kerf_axis_set axes = varying_axes(network, node);
    for (int t = 0; t < node->tensor_count; t++) {
      kerf_edge *edge = node->tensors[t];
      if (t >= node->operand_count) {
        grew |= edge->manual != axes;
        edge->manual = axes;
      }
      node->manual |= edge->manual;
    }
  }
  return grew;
}

static bool has_axes_of(const kerf_mesh *mesh, const kerf_mesh *part) {
  for (int i = 0; i < part->axis_count; i++) {
    int axis = kerf_mesh_find_axis(mesh, part->names[i]);
    if (part->sizes[i] > 1 && (axis < 0 || mesh->sizes[axis] != part->sizes[i])) return false;
  }
  return true;
}

kerf_status kerf_seed_manual(kerf_network *network) {
  kerf_grid *grid = &network->grid;
  const kerf_mesh *own = &network->graph->mesh;
  for (int i = 0; i < network->nodes.count; i++) {
    kerf_node *node = network->nodes.at[i];
    if (!kerf_op_is(node->op, KERF_PER_DEVICE)) continue;
    KERF_TRY(kerf_verify_manual(node->op, own));
    if (!has_axes_of(&grid->mesh, own)) return NULL;  // Then no such op can be lowered on it.
    grid->manual_mesh = own;
    if (is_boundary(node->op)) KERF_TRY(split_boundary(grid, node));
  }
  for (bool grew = grid->manual_mesh; grew;) grew = mark_varying_values(network);
  return NULL;
}
