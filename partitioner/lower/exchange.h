// Building one device's part in a collective. Collectives move flat runs of elements, so this packs
// boxes of a tensor into one run and unpacks them, with no op where memory is in order already.
#ifndef KERF_PARTITIONER_LOWER_EXCHANGE_H
#define KERF_PARTITIONER_LOWER_EXCHANGE_H

#include "graph/build.h"
#include "partitioner/core/split.h"
#include "partitioner/partition.h"

// What builds one device's graph.
typedef struct kerf_emitter {
  kerf_builder builder;
  kerf_arena *scratch;
  const kerf_grid *grid;
  int device;          // In the grid.
  const int *devices;  // The plan's number for each of the grid's. NULL if they are the same.
  int channel;         // Of the lane's next collective. Every device in the lane counts them all.
  int lane, other_lanes;   // Each stage has a lane of channels, which only its own devices count.
  int64_t trips;           // How often the builder's block runs.
  kerf_arena *plan_arena;  // With `plan`, if the collectives are to be listed there.
  kerf_plan *plan;
} kerf_emitter;

typedef struct kerf_group_op {
  kerf_opcode code, combiner;
  const char *kind;  // For the plan; NULL is not listed.
  kerf_group group;
  // By member: the boxes of the operand to send, and those of the result that arrive, which must
  // tile it as a grid. NULL stands for the whole tensor, where the collective has no such parts.
  const kerf_box *sent, *received;
  kerf_shape result;
  int64_t largest_operand;  // The bytes to list, if not those of this device's operand; else 0.
} kerf_group_op;

kerf_value *kerf_emit_exchange(kerf_emitter *e, const kerf_group_op *exchange, kerf_value *operand);
// Counts a collective of the builder's block in the emitter's plan.
void kerf_list_in_plan(kerf_emitter *e, const char *kind, int64_t bytes);

typedef struct kerf_tile {
  kerf_box box;
  kerf_value *value;
} kerf_tile;
typedef KERF_ARRAY(kerf_tile) kerf_tiles;
// Sorts tiles that fill a tensor of `type` as a grid, and joins them. An empty tensor needs none.
kerf_value *kerf_join_tiles(kerf_emitter *e, kerf_tiles *tiles, const kerf_type *type);

#endif
