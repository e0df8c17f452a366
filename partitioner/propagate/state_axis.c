// A training step's state, split over the axis `data` as ZeRO splits it.
//
// It is seeded after the batch has taken that axis. So the ops of the forward and backward passes
// keep their splits, and read a weight all-gathered; the update takes the state's split, and reads
// a gradient reduce-scattered.
#include "partitioner/propagate/state_axis.h"

#include <string.h>

#include "graph/passes/analysis.h"
#include "partitioner/core/factors.h"

// The smallest tensors stay whole, and in the gradients' buckets, while they add no more than this
// to a device's share. A dimension is preferred to an earlier one if it saves more than this.
static const double SLACK = 0.02;

static bool is_state(const kerf_edge *edge) { return edge->value && kerf_is_state(edge->value); }

kerf_state_splits kerf_withhold_state_splits(kerf_arena *scratch, kerf_network *network, int axis) {
  kerf_state_splits withheld = {0};
  for (int id = 0; id < network->graph->value_count; id++) {
    kerf_edge *edge = &network->edges[id];
    for (int d = 0; is_state(edge) && d < edge->shape->rank; d++) {
      kerf_split *split = &edge->sharding[d];
      if (split->count == 0 || split->axes[split->count - 1] != axis) continue;
      KERF_PUSH(scratch, withheld, (kerf_state_split){edge, d, *split});
      *split = kerf_split_prefix(split, split->count - 1);
    }
  }
  return withheld;
}

static int64_t largest_shard(const kerf_grid *grid, const kerf_edge *edge,
                             const kerf_split *sharding) {
  kerf_box box = kerf_sharding_box(grid, sharding, edge->shape, 0);
  return (int64_t)kerf_type_bytes(&(kerf_type){edge->value->type.dtype, box.shape});
}

// Tensors of this many bytes on a device, or more, are split.
static int64_t least_split_bytes(const kerf_network *network, int axis) {
  enum { CLASSES = 64 };
  double by_class[CLASSES] = {0}, total = 0;  // Class c has the sizes from 2^c.
  for (int id = 0; id < network->graph->value_count; id++) {
    const kerf_edge *edge = &network->edges[id];
    int64_t bytes = is_state(edge) ? largest_shard(&network->grid, edge, edge->sharding) : 0;
    if (bytes > 0) by_class[CLASSES - 1 - __builtin_clzll(bytes)] += (double)bytes;
    total += (double)bytes;
  }
  double room = SLACK * total / network->grid.axes[axis].axis.size;
  int least = 0;
  while (least < CLASSES - 2 && by_class[least] <= room) room -= by_class[least++];
  return INT64_C(1) << least;
}

// An earlier dimension has longer runs, and the first needs no packing for its collectives.
static bool choose_split(const kerf_grid *grid, kerf_edge *edge, int axis, kerf_state_split *out) {
  double least = (double)largest_shard(grid, edge, edge->sharding);
  *out = (kerf_state_split){0};
  for (int d = 0; d < edge->shape->rank; d++) {
    kerf_split sharding[KERF_MAX_RANK];
    memcpy(sharding, edge->sharding, edge->shape->rank * sizeof *sharding);
    if (sharding[d].count == KERF_MAX_MESH_AXES) continue;
    if (sharding[d].count == 0) sharding[d].units = edge->shape->dims[d];
    sharding[d].axes[sharding[d].count++] = (uint8_t)axis;
    double bytes = (double)largest_shard(grid, edge, sharding);
    if (bytes >= (1 - SLACK) * least) continue;
    least = bytes;
    *out = (kerf_state_split){edge, d, sharding[d]};
  }
  return out->edge;
}

static bool has_axis(const kerf_grid *grid, const kerf_edge *edge, int axis) {
  return kerf_split_axes(edge->sharding, edge->shape->rank) & grid->axes[axis].overlaps;
}

// The config's rules and an earlier plan have the last word, but an annotation has not: JAX
// annotates all of a data-parallel step's state as replicated.
static void choose_splits(kerf_arena *scratch, kerf_network *network, int axis,
                          kerf_state_splits *splits) {
  int64_t least = least_split_bytes(network, axis);
  for (int id = 0; id < network->graph->value_count; id++) {
    kerf_edge *edge = &network->edges[id];
    if (!is_state(edge) || edge->rule || edge->is_pinned || has_axis(&network->grid, edge, axis) ||
        largest_shard(&network->grid, edge, edge->sharding) < least)
      continue;
    kerf_state_split split;
    if (choose_split(&network->grid, edge, axis, &split)) KERF_PUSH(scratch, *splits, split);
  }
}

// A lookup chooses its splits anew, since its rows are far fewer to move than its table.
static void reopen_lookups(const kerf_edge *table) {
  for (const kerf_use *use = table->last_use; use; use = use->earlier)
    if (use->node->op->code == KERF_OP_GATHER && use->operand == 0 && !use->node->manual)
      memset(use->node->splits, 0, use->node->rule->factors.count * sizeof(kerf_split));
}

static void seed(kerf_propagator *p, const kerf_state_split *split) {
  kerf_edge *edge = split->edge, stated = *edge;
  edge->closed_dims = 0;
  edge->replicated = 0;
  edge->is_pinned = false;
  kerf_seed_dimension(p, edge, split->dim, &split->split);
  *edge = stated;
  reopen_lookups(edge);
}

// Propagation takes a split back to a gradient only if all its uses ask, and its norm asks nothing.
static void lead_back_to_gradients(const kerf_network *network, kerf_propagator *p, int axis) {
  for (int i = network->nodes.count - 1; i >= 0; i--) {
    const kerf_node *node = network->nodes.at[i];
    if (!node->tensors[node->operand_count]->is_late || node->rule->factors.count == 0) continue;
    for (int t = 0; t < node->operand_count; t++) {
      kerf_edge *edge = node->tensors[t];
      if (!edge->is_late || edge->origin == KERF_FROM_WEIGHTS) continue;
      for (int d = 0; d < edge->shape->rank; d++) {
        kerf_split split = kerf_node_split(&network->grid, node, node->splits, t, d);
        if (kerf_split_axes(&split, 1) & kerf_axis_bit(axis))
          kerf_seed_dimension(p, edge, d, &split);
      }
    }
    kerf_propagate(p, NULL, NULL);
  }
}

void kerf_split_state(kerf_arena *scratch, kerf_network *network, kerf_propagator *p, int axis,
                      kerf_state_splits splits) {
  if (network->shards_state) choose_splits(scratch, network, axis, &splits);
  if (splits.count == 0) return;
  for (int i = 0; i < splits.count; i++) seed(p, &splits.at[i]);
  kerf_propagate(p, NULL, NULL);
  lead_back_to_gradients(network, p, axis);
  kerf_propagator_keep(p);
}
