#include "partitioner/propagate/conflict.h"

#include <string.h>

#include "graph/ops.h"
#include "partitioner/core/factors.h"

// Each tensor in turn gets the first word; past this many, only the first ones do.
enum { MOST_CANDIDATES = 8, MOST_COUNTED_USES = 8 };

// The bytes of one device. In a gather it receives several times what it sends.
typedef struct traffic {
  double sent, received;
} traffic;

// Annotations are written with XLA in mind, which gathers a split weight rather than reduce what it
// makes. Counting what a device puts in has that outcome.
static bool is_less(const kerf_network *network, traffic a, traffic b) {
  if (network->graph->mesh.axis_count > 0 && a.sent != b.sent) return a.sent < b.sent;
  return a.received < b.received;
}

static double shard_bytes(const kerf_grid *grid, const kerf_edge *edge,
                          const kerf_split *sharding) {
  kerf_type shard = {edge->value->type.dtype,
                     kerf_sharding_box(grid, sharding, edge->shape, 0).shape};
  return (double)kerf_type_bytes(&shard);
}

static bool is_contraction(const kerf_node *node) { return kerf_op_def_of(node->op->code)->flops; }

// Contractions of one operand, as for queries, keys and values, are likely to share its transfer.
static int count_sharers(const kerf_node *node, const kerf_edge *operand) {
  int count = 0, seen = 0;
  for (const kerf_use *use = operand->last_use; use && seen < MOST_COUNTED_USES;
       use = use->earlier) {
    count += is_contraction(node) && use->node->op->code == node->op->code;
    seen++;
  }
  return (int)kerf_max(count, 1);
}

// Roughly, if the node runs with `splits`.
static traffic traffic_of(const kerf_grid *grid, const kerf_node *node, const kerf_split *splits) {
  traffic total = {0};
  kerf_axis_set partial = kerf_node_partial(node, splits);
  for (int t = 0; t < node->tensor_count; t++) {
    const kerf_edge *edge = node->tensors[t];
    int rank = edge->shape->rank;
    bool is_operand = t < node->operand_count;
    kerf_split used[KERF_MAX_RANK];
    kerf_node_sharding(grid, node, splits, t, used);
    const kerf_split *from = is_operand ? edge->sharding : used,
                     *to = is_operand ? used : edge->sharding;
    if (!is_operand && partial) {
      total.sent += shard_bytes(grid, edge, used);
      total.received += 2 * shard_bytes(grid, edge, used);
    }
    // A result that is still undecided will take whatever it is given.
    if (!is_operand && !edge->closed_dims && !kerf_split_axes(to, rank)) continue;
    if (kerf_sharding_nests(grid, from, to, rank)) continue;
    total.sent += shard_bytes(grid, edge, from) / (is_operand ? count_sharers(node, edge) : 1);
    total.received += shard_bytes(grid, edge, to);
  }
  return total;
}

static bool is_reduced(const kerf_node *node, int tensor, int dim) {
  const kerf_dim_factors *factors = kerf_factors_of(node, tensor, dim);
  return factors->count > 0 && node->rule->factors.at[factors->at[0]].kind == KERF_FACTOR_REDUCTION;
}

// Offers the shardings of all tensors, `first` before the rest. Returns whether all of them fit.
static bool offer_all(const kerf_grid *grid, const kerf_node *node, int first, bool with_reductions,
                      kerf_split *splits) {
  bool fit = true;
  for (int i = 0; i < node->tensor_count; i++) {
    int t = i == 0 ? first : i - (i <= first);
    const kerf_edge *edge = node->tensors[t];
    kerf_split kept[KERF_MAX_RANK];
    for (int d = 0; !with_reductions && d < edge->shape->rank; d++)
      kept[d] = is_reduced(node, t, d) ? (kerf_split){0} : edge->sharding[d];
    fit &= kerf_offer_sharding(grid, node, splits, t, with_reductions ? edge->sharding : kept) ==
           KERF_FIT_TAKEN;
  }
  return fit;
}

// Whether a contraction's operands are split to go together, as for a row-parallel layer.
static bool operands_match(const kerf_grid *grid, const kerf_node *node, const kerf_split *splits) {
  kerf_axis_set common = ~(kerf_axis_set)0;
  for (int t = 0; t < node->operand_count; t++) {
    const kerf_edge *edge = node->tensors[t];
    kerf_split used[KERF_MAX_RANK];
    kerf_node_sharding(grid, node, splits, t, used);
    if (!kerf_sharding_nests(grid, edge->sharding, used, edge->shape->rank)) return false;
    kerf_axis_set axes = kerf_split_axes(edge->sharding, edge->shape->rank);
    bool will_follow = !axes && !edge->closed_dims && !edge->last_use->earlier;
    common &= will_follow ? kerf_node_partial(node, splits) : axes;
  }
  return common != 0;
}

void kerf_choose_splits(const kerf_network *network, const kerf_node *node, kerf_split *best,
                        kerf_split *candidate) {
  const kerf_grid *grid = &network->grid;
  size_t bytes = node->rule->factors.count * sizeof *best;
  memcpy(best, node->splits, bytes);
  if (offer_all(grid, node, 0, true, best)) return;
  if (is_contraction(node) && operands_match(grid, node, best)) return;
  traffic least = traffic_of(grid, node, best);
  int firsts = (int)kerf_min(node->tensor_count, MOST_CANDIDATES);
  for (int i = 1; i < (is_contraction(node) ? 2 : 1) * firsts; i++) {
    memcpy(candidate, node->splits, bytes);
    // In the second round, reductions get only the axes that are left over.
    if (i >= firsts) offer_all(grid, node, i % firsts, false, candidate);
    offer_all(grid, node, i % firsts, true, candidate);
    traffic moved = traffic_of(grid, node, candidate);
    if (!is_less(network, moved, least)) continue;
    least = moved;
    memcpy(best, candidate, bytes);
  }
}

static bool has_whole_operand(const kerf_node *node, int factor) {
  for (int t = 0; t < node->operand_count; t++)
    for (int d = 0; d < node->tensors[t]->shape->rank; d++)
      if (is_reduced(node, t, d) && kerf_factors_of(node, t, d)->at[0] == factor &&
          node->tensors[t]->sharding[d].count == 0)
        return true;
  return false;
}

void kerf_drop_costly_reductions(kerf_arena *scratch, kerf_network *network) {
  kerf_split *splits = KERF_NEW(scratch, kerf_split, network->most_factors);
  for (int i = 0; network->graph->mesh.axis_count > 0 && i < network->nodes.count; i++) {
    kerf_node *node = network->nodes.at[i];
    for (int f = 0; is_contraction(node) && f < node->rule->factors.count; f++) {
      if (node->splits[f].count == 0 || !has_whole_operand(node, f)) continue;
      memcpy(splits, node->splits, node->rule->factors.count * sizeof *splits);
      splits[f] = (kerf_split){0};
      if (is_less(network, traffic_of(&network->grid, node, splits),
                  traffic_of(&network->grid, node, node->splits)))
        node->splits[f] = splits[f];
    }
  }
}
