#include "partitioner/propagate/manual.h"

#include "graph/manual.h"
#include "graph/ops.h"
#include "partitioner/core/factors.h"

// The program numbers the devices of its own mesh. The grid may order the axes another way, and
// have more. This gives `device` of one mesh the coordinates that `source` has in the other.
static int with_coordinates(const kerf_mesh *mesh, int device, const kerf_mesh *other, int source) {
  for (int i = 0; i < other->axis_count; i++) {
    kerf_axis there = {i, 1, other->sizes[i]};
    kerf_axis here = {kerf_mesh_find_axis(mesh, other->names[i]), 1, there.size};
    if (here.index < 0 || mesh->sizes[here.index] != here.size) continue;
    device +=
        (kerf_axis_coordinate(other, there, source) - kerf_axis_coordinate(mesh, here, device)) *
        kerf_axis_stride(mesh, here);
  }
  return device;
}

static int own_number(const kerf_emitter *e, int device) {
  return with_coordinates(e->grid->manual_mesh, 0, &e->grid->mesh, device);
}

static int grid_device(const kerf_emitter *e, int number) {
  return with_coordinates(&e->grid->mesh, e->device, e->grid->manual_mesh, number);
}

// From a bit for each axis of the program's mesh.
static kerf_axis_set grid_axes(const kerf_grid *grid, int64_t own_axes) {
  kerf_axis_set set = 0;
  for (int i = 0; i < grid->manual_mesh->axis_count; i++)
    if (own_axes >> i & 1 && grid->manual_mesh->sizes[i] > 1)
      set |= kerf_axis_bit(kerf_mesh_find_axis(&grid->mesh, grid->manual_mesh->names[i]));
  return set;
}

// The axes along which an exchange or a permute moves anything.
static kerf_axis_set spanned_axes(const kerf_grid *grid, const kerf_op *op) {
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
  kerf_axis_set axes = kerf_op_is(op, KERF_PER_DEVICE) ? spanned_axes(&network->grid, op) : 0;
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

kerf_group kerf_manual_group(kerf_emitter *e, const kerf_op *op) {
  kerf_group group = {.count = (int)op->attrs->collective.group_size};
  const int *numbers = kerf_exchange_group(op, own_number(e, e->device), &group.self);
  int *devices = KERF_NEW(e->builder.graph->arena, int, group.count);
  for (int m = 0; m < group.count; m++) devices[m] = grid_device(e, numbers[m]);
  group.devices = devices;
  return group;
}

static kerf_value *emit_exchange(kerf_emitter *e, const kerf_local_op *local) {
  const kerf_op *op = local->node->op;
  kerf_value *x = local->operands[0];
  int64_t split_dim = op->attrs->collective.split_dim, join_dim = op->attrs->collective.join_dim;
  kerf_group group = kerf_manual_group(e, op);
  kerf_box *sent = KERF_NEW(e->scratch, kerf_box, group.count);
  kerf_box *received = KERF_NEW(e->scratch, kerf_box, group.count);
  kerf_shape part = x->type.shape;
  if (split_dim != KERF_NO_DIM) part.dims[split_dim] /= group.count;
  for (int m = 0; m < group.count; m++) {
    sent[m].shape = received[m].shape = part;
    if (split_dim != KERF_NO_DIM) sent[m].start[split_dim] = m * part.dims[split_dim];
    if (join_dim != KERF_NO_DIM) received[m].start[join_dim] = m * part.dims[join_dim];
  }

  static const kerf_group_op kinds[2][2] = {
      // By whether it splits, and whether it joins.
      {{KERF_OP_ALL_REDUCE, .kind = "all_reduce"}, {KERF_OP_ALL_GATHER, .kind = "all_gather"}},
      {{KERF_OP_REDUCE_SCATTER, .kind = "reduce_scatter"},
       {KERF_OP_ALL_TO_ALL, .kind = "all_to_all"}}};
  kerf_group_op exchange = kinds[split_dim != KERF_NO_DIM][join_dim != KERF_NO_DIM];
  exchange.combiner = op->attrs->collective.combiner;
  exchange.group = group;
  exchange.sent = split_dim == KERF_NO_DIM ? NULL : sent;
  exchange.received = join_dim == KERF_NO_DIM ? NULL : received;
  exchange.result = kerf_local_box(e, local, 1).shape;
  return kerf_emit_exchange(e, &exchange, x);
}

static kerf_value *emit_permute(kerf_emitter *e, const kerf_op *op, kerf_value *x) {
  kerf_group group =
      kerf_group_over(e->builder.graph->arena, e->grid, spanned_axes(e->grid, op), e->device);
  int self = own_number(e, e->device), source = kerf_permute_source(op, self);
  kerf_box *sent = KERF_NEW(e->scratch, kerf_box, group.count);
  kerf_box *received = KERF_NEW(e->scratch, kerf_box, group.count);
  kerf_shape nothing = KERF_SHAPE(0);
  for (int m = 0; m < group.count; m++) {
    int member = own_number(e, group.devices[m]);
    sent[m].shape = kerf_permute_source(op, member) == self ? x->type.shape : nothing;
    received[m].shape = member == source ? x->type.shape : nothing;
  }
  kerf_group_op exchange = {KERF_OP_ALL_TO_ALL,
                            KERF_OP_ADD,
                            "permute",
                            group,
                            sent,
                            received,
                            source < 0 ? nothing : x->type.shape};
  kerf_value *arrived = kerf_emit_exchange(e, &exchange, x);
  return source < 0 ? kerf_build_splat(&e->builder, &x->type, 0) : arrived;
}

void kerf_emit_manual_op(kerf_emitter *e, kerf_local_op *local) {
  const kerf_op *op = local->node->op;
  local->results[0] = local->operands[0];  // At a boundary the splits have done it all.
  if (e->builder.status) return;
  if (!e->grid->manual_mesh)
    e->builder.status = KERF_ERROR_AT(op->loc, KERF_UNSUPPORTED,
                                      "manual code must run on all the devices of its mesh");
  else if (op->code == KERF_OP_EXCHANGE)
    local->results[0] = emit_exchange(e, local);
  else if (op->code == KERF_OP_PERMUTE)
    local->results[0] = emit_permute(e, op, local->operands[0]);
}
