// A weight that is used twice, or an activation that feeds three split layers, has a gradient that
// is a sum of partial sums. Each device adds up its own parts, and one all-reduce does for all.
#include "partitioner/propagate/partial_sums.h"

#include "graph/passes/analysis.h"
#include "partitioner/core/all_reduce.h"
#include "partitioner/core/factors.h"

typedef struct merger {
  kerf_network *network;
  const int *uses;      // By value id, as is the next.
  kerf_axis_set *axes;  // Over which the value could be left partial.
} merger;

static bool starts_a_sum(const merger *m, const kerf_node *node) {
  const kerf_edge *result = node->tensors[node->operand_count];
  // A lookup may yet choose other splits.
  return node->op->code != KERF_OP_GATHER && node->op->code != KERF_OP_EXCHANGE &&
         kerf_all_reduced_bytes(m->network, node->op) > 0 && node->rule->combiner == KERF_OP_ADD &&
         result->value->type.dtype == KERF_F32 && result->origin == KERF_FROM_ACTIVATIONS;
}

// Whether the node has its tensors as they lie.
static bool is_local(const merger *m, const kerf_node *node) {
  for (int t = 0; t < node->tensor_count; t++) {
    const kerf_edge *edge = node->tensors[t];
    kerf_split sharding[KERF_MAX_RANK];
    kerf_node_sharding(&m->network->grid, node, node->splits, t, sharding);
    if (!kerf_sharding_same(&m->network->grid, sharding, edge->sharding, edge->shape->rank))
      return false;
  }
  return true;
}

// The axes over which the node could take an operand as a partial sum.
static kerf_axis_set axes_of(const merger *m, const kerf_node *node, int operand) {
  const kerf_edge *edge = node->tensors[operand], *result = node->tensors[node->operand_count];
  bool is_own = m->uses[edge->value->id] == 1 && edge->stage == result->stage &&
                edge->value->block == result->value->block && !result->manual;
  return is_own ? m->axes[edge->value->id] : 0;
}

static void merge(const merger *m, kerf_node *node) {
  const kerf_edge *result = node->tensors[node->operand_count];
  kerf_axis_set axes = m->axes[result->value->id];
  int partial_operands = 0;
  for (int t = 0; t < node->operand_count; t++) partial_operands += axes_of(m, node, t) == axes;
  if (!result->partial_axes && partial_operands < 2) return;
  node->partial_axes = axes;
  for (int t = 0; t < node->operand_count; t++) {
    if (axes_of(m, node, t) != axes) continue;
    node->tensors[t]->partial_axes = axes;
    node->tensors[t]->replicated |= axes;
  }
}

void kerf_merge_partial_sums(kerf_arena *scratch, kerf_network *network) {
  merger m = {network, kerf_count_uses(scratch, network->graph),
              KERF_NEW(scratch, kerf_axis_set, network->graph->value_count)};
  KERF_ARRAY(kerf_node *) carriers = {0};
  for (int i = 0; i < network->nodes.count; i++) {
    kerf_node *node = network->nodes.at[i];
    kerf_axis_set *axes = &m.axes[node->tensors[node->operand_count]->value->id];
    if (starts_a_sum(&m, node)) *axes = kerf_node_partial(node, node->splits);
    if (node->op->code != KERF_OP_ADD && node->op->code != KERF_OP_TRANSPOSE) continue;
    for (int t = 0; t < node->operand_count && !*axes; t++) *axes = axes_of(&m, node, t);
    if (*axes && !is_local(&m, node)) *axes = 0;
    if (*axes) KERF_PUSH(scratch, carriers, node);
  }
  for (int i = carriers.count - 1; i >= 0; i--) merge(&m, carriers.at[i]);
}
