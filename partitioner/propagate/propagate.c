#include "partitioner/propagate/propagate.h"

#include <string.h>

#include "graph/ops.h"
#include "partitioner/core/factors.h"
#include "partitioner/propagate/conflict.h"

typedef struct change {
  kerf_split *at;
  kerf_split before;
} change;

struct kerf_propagator {
  kerf_arena *arena;
  kerf_network *network;
  const kerf_grid *grid;
  // A heap of the nodes to visit. The earliest goes first, so an op sees all its operands' splits.
  int *heap, waiting;
  bool *is_waiting;
  KERF_ARRAY(change) changes;
  kerf_split *best, *candidate;  // By factor.
};

static void enqueue(kerf_propagator *p, const kerf_node *node) {
  if (!node || p->is_waiting[node->index]) return;
  p->is_waiting[node->index] = true;
  int at = p->waiting++;
  for (; at > 0 && p->heap[(at - 1) / 2] > node->index; at = (at - 1) / 2)
    p->heap[at] = p->heap[(at - 1) / 2];
  p->heap[at] = node->index;
}

static kerf_node *dequeue(kerf_propagator *p) {
  int first = p->heap[0];
  int last = p->heap[--p->waiting];
  int at = 0;
  for (int child = 1; child < p->waiting; at = child, child = 2 * at + 1) {
    if (child + 1 < p->waiting && p->heap[child + 1] < p->heap[child]) child++;
    if (p->heap[child] >= last) break;
    p->heap[at] = p->heap[child];
  }
  p->heap[at] = last;
  p->is_waiting[first] = false;
  return p->network->nodes.at[first];
}

static void enqueue_neighbours(kerf_propagator *p, const kerf_edge *edge) {
  enqueue(p, edge->producer);
  for (const kerf_use *use = edge->last_use; use; use = use->earlier) enqueue(p, use->node);
}

static bool set_split(kerf_propagator *p, kerf_split *at, const kerf_split *split) {
  if (at->count == split->count && at->units == split->units) return false;
  KERF_PUSH(p->arena, p->changes, (change){at, *at});
  *at = *split;
  return true;
}

static bool offer_to_edge(kerf_propagator *p, kerf_edge *edge, int dim, const kerf_split *wanted,
                          kerf_axis_set barred) {
  if (edge->is_pinned) return false;
  kerf_axis_set taken =
      barred | edge->manual | edge->replicated | kerf_split_axes(edge->sharding, edge->shape->rank);
  taken = edge->closed_dims >> dim & 1 ? ~(kerf_axis_set)0 : kerf_grid_overlaps(p->grid, taken);
  kerf_split split = edge->sharding[dim];
  bool followed = kerf_split_follow(&split, wanted, taken);
  if (set_split(p, &edge->sharding[dim], &split)) enqueue_neighbours(p, edge);
  return followed;
}

// Trims `split` to what every use of the dimension asks for. The last use is the last to be
// reached, so starting there mostly ends at once.
static kerf_split agreed_by_uses(const kerf_propagator *p, const kerf_edge *edge, int dim,
                                 kerf_split split) {
  for (const kerf_use *use = edge->last_use; use && split.count > edge->sharding[dim].count;
       use = use->earlier) {
    kerf_split asked = kerf_node_split(p->grid, use->node, use->node->splits, use->operand, dim);
    split = kerf_split_prefix(&split, kerf_split_shared_prefix(&split, &asked));
  }
  return split;
}

static void spread_to_tensors(kerf_propagator *p, const kerf_node *node) {
  for (int t = 0; t < node->tensor_count; t++) {
    kerf_edge *edge = node->tensors[t];
    bool is_operand = t < node->operand_count;
    for (int d = 0; d < edge->shape->rank; d++) {
      kerf_split split = kerf_node_split(p->grid, node, node->splits, t, d);
      if (is_operand) split = agreed_by_uses(p, edge, d, split);
      if (split.count > 0) offer_to_edge(p, edge, d, &split, is_operand ? edge->barred : 0);
      if (edge->alike && edge->sharding[d].count > 0)
        offer_to_edge(p, edge->alike, d, &edge->sharding[d], 0);
    }
  }
}

static void visit(kerf_propagator *p, kerf_node *node) {
  if (node->rule->factors.count == 0) return;
  kerf_choose_splits(p->network, node, p->best, p->candidate);
  for (int f = 0; f < node->rule->factors.count; f++) set_split(p, &node->splits[f], &p->best[f]);
  spread_to_tensors(p, node);
}

kerf_propagator *kerf_propagator_new(kerf_arena *scratch, kerf_network *network) {
  kerf_propagator *p = KERF_NEW(scratch, kerf_propagator, 1);
  *p = (kerf_propagator){.arena = scratch,
                         .network = network,
                         .grid = &network->grid,
                         .heap = KERF_NEW(scratch, int, network->nodes.count),
                         .is_waiting = KERF_NEW(scratch, bool, network->nodes.count),
                         .best = KERF_NEW(scratch, kerf_split, network->most_factors),
                         .candidate = KERF_NEW(scratch, kerf_split, network->most_factors)};
  for (int id = 0; id < network->graph->value_count; id++) {
    const kerf_edge *edge = &network->edges[id];
    if (edge->value && kerf_split_axes(edge->sharding, edge->shape->rank))
      enqueue_neighbours(p, edge);
  }
  for (int i = 0; i < network->nodes.count; i++) {
    const kerf_node *node = network->nodes.at[i];
    if (kerf_split_axes(node->splits, node->rule->factors.count)) enqueue(p, node);
  }
  return p;
}

bool kerf_seed_dimension(kerf_propagator *p, kerf_edge *edge, int dim, const kerf_split *split) {
  return offer_to_edge(p, edge, dim, split, 0);
}

bool kerf_seed_factor(kerf_propagator *p, kerf_node *node, int factor, const kerf_split *split) {
  memcpy(p->best, node->splits, node->rule->factors.count * sizeof *p->best);
  if (kerf_offer_factor(p->grid, node, p->best, factor, split) != KERF_FIT_TAKEN) return false;
  set_split(p, &node->splits[factor], &p->best[factor]);
  enqueue(p, node);
  return true;
}

bool kerf_propagate(kerf_propagator *p, bool (*watch)(void *context, const kerf_node *node),
                    void *context) {
  while (p->waiting > 0) {
    kerf_node *node = dequeue(p);
    visit(p, node);
    if (watch && !watch(context, node)) return false;
  }
  return true;
}

void kerf_propagate_contractions_last(kerf_propagator *p) {
  KERF_ARRAY(const kerf_node *) later = {0};
  while (p->waiting > 0) {
    kerf_node *node = dequeue(p);
    if (kerf_op_def_of(node->op->code)->flops)
      KERF_PUSH(p->arena, later, node);
    else
      visit(p, node);
  }
  for (int i = 0; i < later.count; i++) enqueue(p, later.at[i]);
  kerf_propagate(p, NULL, NULL);
}

void kerf_propagator_keep(kerf_propagator *p) { p->changes.count = 0; }

void kerf_propagator_undo(kerf_propagator *p) {
  while (p->waiting > 0) p->is_waiting[p->heap[--p->waiting]] = false;
  while (p->changes.count > 0) {
    const change *last = &p->changes.at[--p->changes.count];
    *last->at = last->before;
  }
}
