// A training step's state, split over the axis `data` as ZeRO splits it.
//
// It is seeded after the batch has taken that axis. So the ops of the forward and backward passes
// keep their cuts, and read a weight all-gathered; the update takes the state's cut, and reads a
// gradient reduce-scattered.
#include "partitioner/propagate/state_axis.h"

#include <string.h>

#include "graph/passes/analysis.h"
#include "partitioner/core/factors.h"

// The smallest tensors stay whole, and in the gradients' buckets, while they add no more than this
// to a device's share. A dimension is preferred to an earlier one if it saves more than this.
static const double SLACK = 0.02;

static bool is_state(const kerf_site *site) { return site->value && kerf_is_state(site->value); }

kerf_state_cuts kerf_withhold_state_cuts(kerf_arena *scratch, kerf_network *network, int axis) {
  kerf_state_cuts withheld = {0};
  for (int id = 0; id < network->graph->value_count; id++) {
    kerf_site *site = &network->sites[id];
    for (int d = 0; is_state(site) && d < site->shape->rank; d++) {
      kerf_cut *cut = &site->layout[d];
      if (cut->count == 0 || cut->axes[cut->count - 1] != axis) continue;
      KERF_PUSH(scratch, withheld, (kerf_state_cut){site, d, *cut});
      *cut = kerf_cut_prefix(cut, cut->count - 1);
    }
  }
  return withheld;
}

static int64_t largest_shard(const kerf_grid *grid, const kerf_site *site, const kerf_cut *layout) {
  kerf_box box = kerf_layout_box(grid, layout, site->shape, 0);
  return (int64_t)kerf_type_bytes(&(kerf_type){site->value->type.dtype, box.shape});
}

// Tensors of this many bytes on a device, or more, are split.
static int64_t least_split_bytes(const kerf_network *network, int axis) {
  enum { CLASSES = 64 };
  double by_class[CLASSES] = {0}, total = 0;  // Class c has the sizes from 2^c.
  for (int id = 0; id < network->graph->value_count; id++) {
    const kerf_site *site = &network->sites[id];
    int64_t bytes = is_state(site) ? largest_shard(&network->grid, site, site->layout) : 0;
    if (bytes > 0) by_class[CLASSES - 1 - __builtin_clzll(bytes)] += (double)bytes;
    total += (double)bytes;
  }
  double room = SLACK * total / network->grid.axes[axis].axis.size;
  int least = 0;
  while (least < CLASSES - 2 && by_class[least] <= room) room -= by_class[least++];
  return INT64_C(1) << least;
}

// An earlier dimension has longer runs, and the first needs no packing for its collectives.
static bool choose_cut(const kerf_grid *grid, kerf_site *site, int axis, kerf_state_cut *out) {
  double least = (double)largest_shard(grid, site, site->layout);
  *out = (kerf_state_cut){0};
  for (int d = 0; d < site->shape->rank; d++) {
    kerf_cut layout[KERF_MAX_RANK];
    memcpy(layout, site->layout, site->shape->rank * sizeof *layout);
    if (layout[d].count == KERF_MAX_MESH_AXES) continue;
    if (layout[d].count == 0) layout[d].units = site->shape->dims[d];
    layout[d].axes[layout[d].count++] = (uint8_t)axis;
    double bytes = (double)largest_shard(grid, site, layout);
    if (bytes >= (1 - SLACK) * least) continue;
    least = bytes;
    *out = (kerf_state_cut){site, d, layout[d]};
  }
  return out->site;
}

static bool has_axis(const kerf_grid *grid, const kerf_site *site, int axis) {
  return kerf_cut_axes(site->layout, site->shape->rank) & grid->axes[axis].overlaps;
}

// The config's rules and an earlier plan have the last word, but an annotation has not: JAX
// annotates all of a data-parallel step's state as replicated.
static void choose_cuts(kerf_arena *scratch, kerf_network *network, int axis,
                        kerf_state_cuts *cuts) {
  int64_t least = least_split_bytes(network, axis);
  for (int id = 0; id < network->graph->value_count; id++) {
    kerf_site *site = &network->sites[id];
    if (!is_state(site) || site->rule || site->is_pinned || has_axis(&network->grid, site, axis) ||
        largest_shard(&network->grid, site, site->layout) < least)
      continue;
    kerf_state_cut cut;
    if (choose_cut(&network->grid, site, axis, &cut)) KERF_PUSH(scratch, *cuts, cut);
  }
}

// A lookup chooses its cuts anew, since its rows are far fewer to move than its table.
static void reopen_lookups(const kerf_site *table) {
  for (const kerf_use *use = table->last_use; use; use = use->earlier)
    if (use->node->op->code == KERF_OP_GATHER && use->operand == 0 && !use->node->manual)
      memset(use->node->cuts, 0, use->node->rule->factors.count * sizeof(kerf_cut));
}

static void seed(kerf_propagator *p, const kerf_state_cut *cut) {
  kerf_site *site = cut->site, stated = *site;
  site->closed_dims = 0;
  site->replicated = 0;
  site->is_pinned = false;
  kerf_seed_dimension(p, site, cut->dim, &cut->cut);
  *site = stated;
  reopen_lookups(site);
}

// Propagation takes a cut back to a gradient only if all its uses ask, and its norm asks nothing.
static void lead_back_to_gradients(const kerf_network *network, kerf_propagator *p, int axis) {
  for (int i = network->nodes.count - 1; i >= 0; i--) {
    const kerf_node *node = network->nodes.at[i];
    if (!node->tensors[node->operand_count]->is_late || node->rule->factors.count == 0) continue;
    for (int t = 0; t < node->operand_count; t++) {
      kerf_site *site = node->tensors[t];
      if (!site->is_late || site->origin == KERF_FROM_WEIGHTS) continue;
      for (int d = 0; d < site->shape->rank; d++) {
        kerf_cut cut = kerf_node_cut(&network->grid, node, node->cuts, t, d);
        if (kerf_cut_axes(&cut, 1) & kerf_axis_bit(axis)) kerf_seed_dimension(p, site, d, &cut);
      }
    }
    kerf_propagate(p, NULL, NULL);
  }
}

void kerf_split_state(kerf_arena *scratch, kerf_network *network, kerf_propagator *p, int axis,
                      kerf_state_cuts cuts) {
  if (network->shards_state) choose_cuts(scratch, network, axis, &cuts);
  if (cuts.count == 0) return;
  for (int i = 0; i < cuts.count; i++) seed(p, &cuts.at[i]);
  kerf_propagate(p, NULL, NULL);
  lead_back_to_gradients(network, p, axis);
  kerf_propagator_keep(p);
}
