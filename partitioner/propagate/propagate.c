#include "partitioner/propagate/propagate.h"

#include <string.h>

#include "graph/ops.h"
#include "partitioner/core/factors.h"
#include "partitioner/propagate/conflict.h"

typedef struct change {
  kerf_cut *at;
  kerf_cut before;
} change;

struct kerf_propagator {
  kerf_arena *arena;
  kerf_network *network;
  const kerf_grid *grid;
  // A heap of the nodes to visit. The earliest goes first, so an op sees all its operands' cuts.
  int *heap, waiting;
  bool *is_waiting;
  KERF_ARRAY(change) changes;
  kerf_cut *best, *candidate;  // By factor.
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

static void enqueue_neighbours(kerf_propagator *p, const kerf_site *site) {
  enqueue(p, site->producer);
  for (const kerf_use *use = site->last_use; use; use = use->earlier) enqueue(p, use->node);
}

static bool set_cut(kerf_propagator *p, kerf_cut *at, const kerf_cut *cut) {
  if (at->count == cut->count && at->units == cut->units) return false;
  KERF_PUSH(p->arena, p->changes, (change){at, *at});
  *at = *cut;
  return true;
}

static bool offer_to_site(kerf_propagator *p, kerf_site *site, int dim, const kerf_cut *wanted,
                          kerf_axis_set barred) {
  if (site->is_pinned) return false;
  kerf_axis_set taken =
      barred | site->manual | site->replicated | kerf_cut_axes(site->layout, site->shape->rank);
  taken = site->closed_dims >> dim & 1 ? ~(kerf_axis_set)0 : kerf_grid_overlaps(p->grid, taken);
  kerf_cut cut = site->layout[dim];
  bool followed = kerf_cut_follow(&cut, wanted, taken);
  if (set_cut(p, &site->layout[dim], &cut)) enqueue_neighbours(p, site);
  return followed;
}

// Trims `cut` to what every use of the dimension asks for. The last use is the last to be reached,
// so starting there mostly ends at once.
static kerf_cut agreed_by_uses(const kerf_propagator *p, const kerf_site *site, int dim,
                               kerf_cut cut) {
  for (const kerf_use *use = site->last_use; use && cut.count > site->layout[dim].count;
       use = use->earlier) {
    kerf_cut asked = kerf_node_cut(p->grid, use->node, use->node->cuts, use->operand, dim);
    cut = kerf_cut_prefix(&cut, kerf_cut_shared_prefix(&cut, &asked));
  }
  return cut;
}

static void spread_to_tensors(kerf_propagator *p, const kerf_node *node) {
  for (int t = 0; t < node->tensor_count; t++) {
    kerf_site *site = node->tensors[t];
    bool is_operand = t < node->operand_count;
    for (int d = 0; d < site->shape->rank; d++) {
      kerf_cut cut = kerf_node_cut(p->grid, node, node->cuts, t, d);
      if (is_operand) cut = agreed_by_uses(p, site, d, cut);
      if (cut.count > 0) offer_to_site(p, site, d, &cut, is_operand ? site->barred : 0);
      if (site->alike && site->layout[d].count > 0)
        offer_to_site(p, site->alike, d, &site->layout[d], 0);
    }
  }
}

static void visit(kerf_propagator *p, kerf_node *node) {
  if (node->rule->factors.count == 0) return;
  kerf_choose_cuts(p->network, node, p->best, p->candidate);
  for (int f = 0; f < node->rule->factors.count; f++) set_cut(p, &node->cuts[f], &p->best[f]);
  spread_to_tensors(p, node);
}

kerf_propagator *kerf_propagator_new(kerf_arena *scratch, kerf_network *network) {
  kerf_propagator *p = KERF_NEW(scratch, kerf_propagator, 1);
  *p = (kerf_propagator){.arena = scratch,
                         .network = network,
                         .grid = &network->grid,
                         .heap = KERF_NEW(scratch, int, network->nodes.count),
                         .is_waiting = KERF_NEW(scratch, bool, network->nodes.count),
                         .best = KERF_NEW(scratch, kerf_cut, network->most_factors),
                         .candidate = KERF_NEW(scratch, kerf_cut, network->most_factors)};
  for (int id = 0; id < network->graph->value_count; id++) {
    const kerf_site *site = &network->sites[id];
    if (site->value && kerf_cut_axes(site->layout, site->shape->rank)) enqueue_neighbours(p, site);
  }
  for (int i = 0; i < network->nodes.count; i++) {
    const kerf_node *node = network->nodes.at[i];
    if (kerf_cut_axes(node->cuts, node->rule->factors.count)) enqueue(p, node);
  }
  return p;
}

bool kerf_seed_dimension(kerf_propagator *p, kerf_site *site, int dim, const kerf_cut *cut) {
  return offer_to_site(p, site, dim, cut, 0);
}

bool kerf_seed_factor(kerf_propagator *p, kerf_node *node, int factor, const kerf_cut *cut) {
  memcpy(p->best, node->cuts, node->rule->factors.count * sizeof *p->best);
  if (kerf_offer_factor(p->grid, node, p->best, factor, cut) != KERF_FIT_TAKEN) return false;
  set_cut(p, &node->cuts[factor], &p->best[factor]);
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
