#include "partitioner/lower/manual_ops.h"

#include "graph/manual.h"
#include "graph/ops.h"
#include "partitioner/core/factors.h"
#include "partitioner/propagate/manual.h"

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
      kerf_group_over(e->builder.graph->arena, e->grid, kerf_spanned_axes(e->grid, op), e->device);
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
