#include "partitioner/lower/reshard.h"

#include <string.h>

// A tensor on its way from one sharding to another.
typedef struct route {
  kerf_emitter *e;
  const kerf_grid *grid;
  const kerf_shape *shape;
  kerf_value *value;
  kerf_split now[KERF_MAX_RANK];
  const kerf_split *goal;
  kerf_axis_set partial;
  kerf_opcode combiner;
} route;

static const kerf_box nothing = {.shape = {1, {0}}};

static kerf_box box_of(const route *r, const kerf_split *sharding, int device) {
  return kerf_sharding_box(r->grid, sharding, r->shape, device);
}

// Each member's shard in `sharding`, as far as it lies in `frame`.
static kerf_box *member_boxes(const route *r, const kerf_group *group, const kerf_split *sharding,
                              const kerf_box *frame) {
  kerf_box *boxes = KERF_NEW(r->e->scratch, kerf_box, group->count);
  for (int m = 0; m < group->count; m++) {
    kerf_box shard = box_of(r, sharding, group->devices[m]);
    boxes[m] = kerf_box_overlap(frame, &shard);
  }
  return boxes;
}

static kerf_group group_of_minor_axes(const route *r, const kerf_split *split, int first) {
  return kerf_group_along(r->e->builder.graph->arena, r->grid, split->axes + first,
                          split->count - first, r->e->device);
}

static kerf_group group_over(const route *r, kerf_axis_set axes) {
  return kerf_group_over(r->e->builder.graph->arena, r->grid, axes, r->e->device);
}

// The goal of a dimension, as far as it only adds axes that are in `allowed`.
static kerf_split refinement(const route *r, int dim, kerf_axis_set allowed) {
  const kerf_split *goal = &r->goal[dim];
  if (!kerf_split_nests(r->grid, &r->now[dim], goal)) return r->now[dim];
  int count = r->now[dim].count;
  while (count < goal->count && (allowed & kerf_axis_bit(goal->axes[count]))) count++;
  return kerf_split_prefix(goal, count);
}

static void slice_along_free_axes(route *r) {
  kerf_axis_set used = r->partial | kerf_split_axes(r->now, r->shape->rank);
  kerf_axis_set free_axes = ~kerf_grid_overlaps(r->grid, used);
  kerf_box before = box_of(r, r->now, r->e->device);
  for (int d = 0; d < r->shape->rank; d++) r->now[d] = refinement(r, d, free_axes);
  kerf_box after = box_of(r, r->now, r->e->device);
  kerf_box kept = kerf_box_overlap(&before, &after);
  r->value = kerf_build_slice(&r->e->builder, r->value, &kept);
}

static void reduce_scatter(route *r, int dim) {
  kerf_split split = refinement(r, dim, r->partial);
  int first = r->now[dim].count;
  if (split.count == first) return;
  kerf_box before = box_of(r, r->now, r->e->device);
  r->now[dim] = split;
  r->partial &= ~kerf_split_axes(&split, 1);
  kerf_group_op exchange = {KERF_OP_REDUCE_SCATTER, r->combiner, "reduce_scatter",
                            group_of_minor_axes(r, &split, first),
                            .result = box_of(r, r->now, r->e->device).shape};
  exchange.sent = member_boxes(r, &exchange.group, r->now, &before);
  r->value = kerf_emit_exchange(r->e, &exchange, r->value);
}

static void all_reduce(route *r) {
  if (!r->partial) return;
  kerf_group_op exchange = {KERF_OP_ALL_REDUCE, r->combiner, "all_reduce",
                            group_over(r, r->partial), .result = r->value->type.shape};
  r->value = kerf_emit_exchange(r->e, &exchange, r->value);
  r->partial = 0;
}

static void all_gather(route *r, int dim) {
  int first = r->goal[dim].count;
  if (r->now[dim].count == first) return;
  kerf_split before[KERF_MAX_RANK];
  memcpy(before, r->now, sizeof before);
  r->now[dim] = r->goal[dim];
  kerf_box after = box_of(r, r->now, r->e->device);
  kerf_group_op exchange = {KERF_OP_ALL_GATHER, KERF_OP_ADD, "all_gather",
                            group_of_minor_axes(r, &before[dim], first), .result = after.shape};
  exchange.received = member_boxes(r, &exchange.group, before, &after);
  r->value = kerf_emit_exchange(r->e, &exchange, r->value);
}

// The general route: each device gets each part of its new shard from a device that has it now.
static void all_to_all(route *r) {
  const kerf_grid *grid = r->grid;
  kerf_axis_set mesh_axes = 0;
  bool same_shards = true;
  for (int d = 0; d < r->shape->rank; d++) {
    if (kerf_sharding_same(grid, &r->now[d], &r->goal[d], 1)) continue;
    mesh_axes |=
        kerf_grid_overlaps(grid, kerf_split_axes(&r->now[d], 1) | kerf_split_axes(&r->goal[d], 1));
    same_shards &= kerf_split_parts(grid, &r->now[d]) == kerf_split_parts(grid, &r->goal[d]) &&
                   r->now[d].units == r->goal[d].units;
  }
  mesh_axes &= kerf_axis_bit(grid->mesh.axis_count) - 1;
  kerf_group group = group_over(r, mesh_axes);
  kerf_box before = box_of(r, r->now, r->e->device);
  kerf_box after = box_of(r, r->goal, r->e->device);
  kerf_box *sent = member_boxes(r, &group, r->goal, &before);
  kerf_box *received = member_boxes(r, &group, r->now, &after);
  // Where the tensor is replicated, each copy of it serves its own devices.
  kerf_axis_set used_axes = kerf_split_axes(r->now, r->shape->rank);
  int own_copy = kerf_grid_origin(grid, used_axes, r->e->device);
  for (int m = 0; m < group.count; m++)
    if (kerf_grid_origin(grid, used_axes, group.devices[m]) != own_copy)
      sent[m] = received[m] = nothing;
  kerf_group_op exchange = {
      KERF_OP_ALL_TO_ALL, KERF_OP_ADD, same_shards ? "permute" : "all_to_all", group, sent,
      received,           after.shape};
  r->value = kerf_emit_exchange(r->e, &exchange, r->value);
}

kerf_value *kerf_reshard(kerf_emitter *e, const kerf_shard *shard, const kerf_split *sharding) {
  int rank = shard->shape->rank;
  if (!shard->partial && kerf_sharding_same(e->grid, shard->sharding, sharding, rank))
    return shard->value;
  route r = {e,
             e->grid,
             shard->shape,
             shard->value,
             .goal = sharding,
             .partial = shard->partial,
             .combiner = shard->combiner};
  memcpy(r.now, shard->sharding, rank * sizeof *r.now);
  kerf_split goal[KERF_MAX_RANK];
  r.goal = sharding = memcpy(goal, sharding, rank * sizeof *goal);
  kerf_align_shardings(e->grid, r.now, goal, rank, r.partial);
  // The steps that shrink a shard come first, so that the later ones move less.
  slice_along_free_axes(&r);
  for (int d = 0; d < rank; d++) reduce_scatter(&r, d);
  all_reduce(&r);
  slice_along_free_axes(&r);
  if (kerf_sharding_nests(e->grid, sharding, r.now, rank))
    for (int d = 0; d < rank; d++) all_gather(&r, d);
  else
    all_to_all(&r);
  return r.value;
}

// The boxes of a transfer that one device has with member 0 alone.
static kerf_box *with_first_member(const route *r, const kerf_group *group, kerf_shape shape) {
  kerf_box *boxes = KERF_NEW(r->e->scratch, kerf_box, group->count);
  for (int m = 0; m < group->count; m++) boxes[m] = m == 0 ? (kerf_box){.shape = shape} : nothing;
  return boxes;
}

// Every member's shard on device 0, and nothing on the others.
static kerf_box *shards_at_root(const route *r, const kerf_group *group,
                                const kerf_split *sharding) {
  if (r->e->device != 0) return with_first_member(r, group, nothing.shape);
  return member_boxes(r, group, sharding, &(kerf_box){.shape = *r->shape});
}

kerf_value *kerf_hand_out(kerf_emitter *e, kerf_value *whole, const kerf_type *type,
                          const kerf_split *sharding) {
  if (e->grid->devices == 1) return whole;
  route r = {e, e->grid, &type->shape};
  if (!whole) whole = kerf_build_splat(&e->builder, &(kerf_type){type->dtype, nothing.shape}, 0);
  kerf_group_op exchange = {KERF_OP_SHARE, KERF_OP_ADD,
                            .group = group_over(&r, kerf_axis_bit(e->grid->mesh.axis_count) - 1),
                            .result = box_of(&r, sharding, e->device).shape};
  if (kerf_split_axes(sharding, type->shape.rank)) {
    exchange.code = KERF_OP_ALL_TO_ALL;
    exchange.sent = shards_at_root(&r, &exchange.group, sharding);
    exchange.received = with_first_member(&r, &exchange.group, exchange.result);
  }
  return kerf_emit_exchange(e, &exchange, whole);
}

kerf_value *kerf_hand_in(kerf_emitter *e, const kerf_shard *shard) {
  route r = {e, e->grid, shard->shape};
  kerf_axis_set used_axes = kerf_split_axes(shard->sharding, shard->shape->rank);
  kerf_value *whole = shard->value;
  if (used_axes && kerf_grid_origin(e->grid, used_axes, e->device) != 0) {
    e->channel++;  // Another copy of the tensor is the one that is sent.
  } else if (used_axes) {
    kerf_group_op exchange = {KERF_OP_ALL_TO_ALL, KERF_OP_ADD, .group = group_over(&r, used_axes),
                              .result = e->device == 0 ? *shard->shape : nothing.shape};
    exchange.sent = with_first_member(&r, &exchange.group, shard->value->type.shape);
    exchange.received = shards_at_root(&r, &exchange.group, shard->sharding);
    whole = kerf_emit_exchange(e, &exchange, shard->value);
  }
  return e->device == 0 ? whole : NULL;
}
