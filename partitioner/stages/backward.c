#include "partitioner/stages/backward.h"

enum { NOWHERE = -1 };

// The last node at which activations meet a weight that no earlier one has met. `first_met` gets
// that node for each weight, and for what the weight is made from.
static int find_end_of_forward_pass(const kerf_network *network, int *first_met) {
  for (int i = network->nodes.count - 1; i >= 0; i--) {
    const kerf_node *node = network->nodes.at[i];
    const kerf_edge *result = node->tensors[node->operand_count];
    int met = result->origin == KERF_FROM_WEIGHTS ? first_met[result->value->id] : i;
    for (int t = 0; met != NOWHERE && t < node->operand_count; t++) {
      int *known = &first_met[node->tensors[t]->value->id];
      if (node->tensors[t]->origin == KERF_FROM_WEIGHTS && (*known == NOWHERE || met < *known))
        *known = met;
    }
  }
  int end = 0;
  for (int id = 0; id < network->graph->value_count; id++) {
    const kerf_edge *edge = &network->edges[id];
    if (edge->value && kerf_edge_variable(edge) && !edge->is_late)
      end = (int)kerf_max(end, first_met[id]);
  }
  return end;
}

// The earliest of the operands' anchors. A weight's counts only for its update, or for want of any
// other: a table that the last layer shares with the first would draw the whole backward pass.
static int earliest_anchor(const kerf_node *node, const int *anchors) {
  bool is_update = node->tensors[node->operand_count]->is_late;
  int from_inputs = NOWHERE, from_weights = NOWHERE;
  for (int t = 0; t < node->operand_count; t++) {
    int own = anchors[node->tensors[t]->value->id];
    bool is_weight = !is_update && node->tensors[t]->origin == KERF_FROM_WEIGHTS;
    int *known = is_weight ? &from_weights : &from_inputs;
    if (own != NOWHERE && (*known == NOWHERE || own < *known)) *known = own;
  }
  return from_inputs != NOWHERE ? from_inputs : from_weights;
}

// Each tensor that depends on a weight has an anchor: in the forward pass its last use there, and
// after that the earliest of its operands'. Scalars have none, since all layers share a gradient's
// norm; nor has an optimizer's state, which follows its gradient.
int *kerf_fold_backward_pass(kerf_arena *arena, const kerf_network *network) {
  int count = network->nodes.count, *places = KERF_NEW(arena, int, count);
  for (int i = 0; i < count; i++) places[i] = i;
  if (!network->trains) return places;
  int values = network->graph->value_count;
  int *anchors = KERF_NEW(arena, int, values), *first_met = KERF_NEW(arena, int, values);
  for (int id = 0; id < values; id++) anchors[id] = first_met[id] = NOWHERE;
  int end = find_end_of_forward_pass(network, first_met);
  for (int i = 0; i < count; i++) {
    const kerf_node *node = network->nodes.at[i];
    const kerf_edge *result = node->tensors[node->operand_count];
    int anchor = earliest_anchor(node, anchors);
    if (kerf_edge_variable(result) && !result->is_late) anchor = first_met[result->value->id];
    if (i > end) places[i] = anchor == NOWHERE ? end : anchor;
    bool is_forward = i <= end && result->origin != KERF_FROM_WEIGHTS && anchor != NOWHERE;
    for (int t = is_forward ? 0 : node->operand_count; t < node->tensor_count; t++) {
      const kerf_edge *edge = node->tensors[t];
      int *own = &anchors[edge->value->id];
      bool is_kept =
          t < node->operand_count && (*own == NOWHERE || edge->origin == KERF_FROM_WEIGHTS);
      if (!is_kept && edge->shape->rank > 0) *own = is_forward ? i : anchor;
    }
  }
  return places;
}
