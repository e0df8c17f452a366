#include "partitioner/lower/transfer.h"

#include "partitioner/stages/stage_table.h"

static const kerf_box nothing = {.shape = {1, {0}}};

// Sends `box` of `value` if the device is the first of `pair`, and else receives that much.
static kerf_value *pass_box(kerf_emitter *e, const int *pair, kerf_dtype dtype, kerf_value *value,
                            const kerf_box *box) {
  bool sends = e->device == pair[0];
  kerf_box sent[] = {nothing, sends ? *box : nothing};
  kerf_box received[] = {sends ? nothing : (kerf_box){.shape = box->shape}, nothing};
  kerf_group group = {2, !sends, kerf_arena_copy(e->builder.graph->arena, pair, 2 * sizeof *pair)};
  kerf_group_op exchange = {KERF_OP_ALL_TO_ALL, KERF_OP_ADD,      NULL, group, sent,
                            received,           received[0].shape};
  if (!sends) value = kerf_build_splat(&e->builder, &(kerf_type){dtype, nothing.shape}, 0);
  return kerf_emit_exchange(e, &exchange, value);
}

// Brings one member of `to` its box. Returns the most elements that it gets from any other device.
static int64_t serve(kerf_emitter *e, const kerf_transfer *t, int member, kerf_tiles *tiles) {
  const kerf_shard *shard = &t->shard;
  const kerf_box *wanted = &t->wanted[member];
  int receiver = t->to->devices[member];
  // Where the tensor is replicated, a device takes from its own copy, or else the copies take
  // turns.
  int near = kerf_stage_member(t->from, receiver);
  if (near < 0) near = member % t->from->device_count;
  kerf_group copy = kerf_group_over(e->scratch, t->grid,
                                    kerf_split_axes(shard->sharding, shard->shape->rank), near);
  int64_t most = 0;
  for (int m = 0; m < copy.count; m++) {
    int sender = t->from->devices[copy.devices[m]];
    kerf_box held = kerf_sharding_box(t->grid, shard->sharding, shard->shape, copy.devices[m]);
    kerf_box part = kerf_box_overlap(&held, wanted);
    if (kerf_shape_count(&part.shape) == 0) continue;
    kerf_value *value = NULL;
    if (sender == receiver) {
      if (e->device == receiver) value = kerf_build_slice(&e->builder, shard->value, &part);
    } else {
      most = kerf_max(most, kerf_shape_count(&part.shape));
      if (e->device == sender || e->device == receiver)
        value = pass_box(e, (int[]){sender, receiver}, t->dtype, shard->value, &part);
      else
        e->channel++;
    }
    if (e->device == receiver)
      KERF_PUSH(e->scratch, *tiles, (kerf_tile){kerf_box_overlap(wanted, &held), value});
  }
  return most;
}

kerf_tiles kerf_start_transfer(kerf_emitter *e, const kerf_transfer *transfer) {
  kerf_tiles tiles = {0};
  int64_t most = 0;
  for (int m = 0; m < transfer->to->device_count; m++)
    most = kerf_max(most, serve(e, transfer, m, &tiles));
  if (e->plan && most > 0)
    kerf_list_in_plan(e, "transfer", most * (int64_t)kerf_dtype_size(transfer->dtype));
  return tiles;
}
