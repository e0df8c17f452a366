// The meanings of the axes `data` and `sequence`: they split the batch and its tokens.
#include "graph/ops.h"
#include "partitioner/core/factors.h"
#include "partitioner/propagate/seeds.h"

typedef struct batch_search {
  const kerf_network *network;
  int axis;
  unsigned *leading;  // By value id: a bit for each dimension that leads a result in the end.
  bool *factor_leads;
  const bool *is_state;  // By value id.
} batch_search;

static bool is_input(const kerf_edge *edge) {
  if (!edge->value || edge->shape->rank == 0 || kerf_shape_count(edge->shape) == 0) return false;
  return !edge->producer || (edge->producer->op->code == KERF_OP_BARRIER &&
                             edge->producer->tensors[0]->origin == KERF_FROM_WEIGHTS &&
                             edge->origin != KERF_FROM_WEIGHTS);
}

// Skips factors of size 1, which a reshape may put anywhere. Returns -1 if that leaves none.
static int major_factor(const kerf_node *node, int tensor, int dim) {
  const kerf_dim_factors *factors = kerf_factors_of(node, tensor, dim);
  for (int i = 0; i < factors->count; i++)
    if (node->rule->factors.at[factors->at[i]].size > 1) return factors->at[i];
  return -1;
}

// Returns whether it marked anything new.
static bool trace_back(const batch_search *s, const kerf_node *node) {
  for (int f = 0; f < node->rule->factors.count; f++) s->factor_leads[f] = false;
  bool grew = false;
  for (int t = node->tensor_count - 1; t >= 0; t--) {
    unsigned *leading = &s->leading[node->tensors[t]->value->id];
    for (int d = 0; d < node->tensors[t]->shape->rank; d++) {
      int factor = major_factor(node, t, d);
      if (factor < 0) continue;
      bool leads = *leading >> d & 1;
      if (t >= node->operand_count) {
        s->factor_leads[factor] |= leads;
      } else if (s->factor_leads[factor] && !leads) {
        *leading |= 1U << d;
        grew = true;
      }
    }
  }
  return grew;
}

// Whether the node contracts the leading dimension of two activations, or of one and an input.
static bool is_gradient(const kerf_node *node) {
  if (!kerf_op_is_product(node->op) || node->rule->factors.count == 0) return false;
  const kerf_edge *left = node->tensors[0], *right = node->tensors[1];
  if (left->origin == KERF_FROM_WEIGHTS || right->origin == KERF_FROM_WEIGHTS) return false;
  if (node->op->code == KERF_OP_CONVOLUTION) return right->origin == KERF_FROM_ACTIVATIONS;
  return kerf_list_find(&node->op->attrs->dot.lhs_contracting, 0) >= 0 ||
         (kerf_list_find(&node->op->attrs->dot.rhs_contracting, 0) >= 0 && left->producer &&
          left->producer->op->code == KERF_OP_TRANSPOSE);
}

// A training step returns its weights and its optimizer's moments, each changed element by element
// by a gradient, which is a contraction over the batch. Marks the values of such updates.
static const bool *find_state(kerf_arena *scratch, const kerf_network *network) {
  int count = network->graph->value_count;
  bool *is_state = KERF_NEW(scratch, bool, count);
  const kerf_values *results = &network->graph->body->results;
  for (int i = 0; i < results->count; i++) is_state[results->at[i]->id] = true;
  bool has_gradient = false;
  for (int i = network->nodes.count - 1; i >= 0; i--) {
    const kerf_node *node = network->nodes.at[i];
    if (!is_state[node->tensors[node->tensor_count - 1]->value->id]) continue;
    has_gradient |= is_gradient(node);
    if (!kerf_op_is(node->op, KERF_ELEMENTWISE) && node->op->code != KERF_OP_TRANSPOSE) continue;
    for (int t = 0; t < node->operand_count; t++) is_state[node->tensors[t]->value->id] = true;
  }
  bool updates_an_input = false;
  for (int id = 0; id < count; id++)
    updates_an_input |= is_state[id] && is_input(&network->edges[id]);
  return has_gradient && updates_an_input ? is_state : KERF_NEW(scratch, bool, count);
}

static void mark_leading_dimensions(const batch_search *s) {
  const kerf_network *network = s->network;
  const kerf_values *results = &network->graph->body->results;
  for (int i = 0; i < results->count; i++)
    s->leading[results->at[i]->id] |= !s->is_state[results->at[i]->id];
  // Each loop that the batch is carried through takes another round.
  for (int round = 0, grew = true; grew && round < KERF_MAX_NESTING; round++) {
    grew = false;
    for (int i = network->nodes.count - 1; i >= 0; i--) grew |= trace_back(s, network->nodes.at[i]);
  }
}

// Weights may come as arguments too, so only the inputs that look most like a batch are split.
typedef enum likeness { NO_INPUT, ANY_INPUT, HAS_ONE_ROW, LEADS_A_RESULT } likeness;

static likeness batch_likeness(const batch_search *s, int id) {
  const kerf_edge *edge = &s->network->edges[id];
  if (!is_input(edge) || s->is_state[id]) return NO_INPUT;
  if (edge->shape->dims[0] == 1) return HAS_ONE_ROW;
  return s->leading[id] & 1 ? LEADS_A_RESULT : ANY_INPUT;
}

static bool stays_local(void *context, const kerf_node *node) {
  const batch_search *s = context;
  return !kerf_node_moves_data(&s->network->grid, node, s->axis) &&
         !(kerf_node_partial(node, node->splits) & kerf_axis_bit(s->axis));
}

static batch_search search_batch(kerf_arena *scratch, const kerf_network *network, int axis,
                                 likeness *best) {
  batch_search s = {network, axis, KERF_NEW(scratch, unsigned, network->graph->value_count),
                    KERF_NEW(scratch, bool, network->most_factors), find_state(scratch, network)};
  mark_leading_dimensions(&s);
  *best = ANY_INPUT;
  for (int id = 0; id < network->graph->value_count; id++) {
    kerf_edge *edge = &network->edges[id];
    if (s.is_state[id] && is_input(edge)) edge->barred |= kerf_axis_bit(axis);
    if (batch_likeness(&s, id) > *best) *best = batch_likeness(&s, id);
  }
  return s;
}

void kerf_split_batch(kerf_arena *scratch, kerf_network *network, kerf_propagator *p, int axis) {
  likeness best;
  batch_search s = search_batch(scratch, network, axis, &best);
  int64_t largest = 0;
  for (int id = 0; id < network->graph->value_count; id++) {
    kerf_edge *edge = &network->edges[id];
    if (batch_likeness(&s, id) != best) continue;
    kerf_split split = {1, {(uint8_t)axis}, edge->shape->dims[0]};
    if (kerf_seed_dimension(p, edge, 0, &split)) largest = kerf_max(largest, split.units);
  }
  // A batch of one only idles the other devices, which is not worth any transfer.
  if (kerf_propagate(p, largest == 1 ? stays_local : NULL, &s))
    kerf_propagator_keep(p);
  else
    kerf_propagator_undo(p);
}

static int64_t tokens_of(const batch_search *s, int id, likeness best) {
  const kerf_shape *shape = s->network->edges[id].shape;
  return batch_likeness(s, id) == best && shape->rank > 1 ? shape->dims[1] : 0;
}

// A model that spells its attention out has its tokens in the second dimension of its inputs.
static void seed_input_tokens(kerf_arena *scratch, kerf_network *network, kerf_propagator *p,
                              int axis) {
  likeness best;
  batch_search s = search_batch(scratch, network, axis, &best);
  kerf_split split = {1, {(uint8_t)axis}, 2};
  for (int id = 0; id < network->graph->value_count; id++)
    split.units = kerf_max(split.units, tokens_of(&s, id, best));
  for (int id = 0; id < network->graph->value_count; id++)
    if (tokens_of(&s, id, best) == split.units)
      kerf_seed_dimension(p, &network->edges[id], 1, &split);
}

void kerf_split_tokens(kerf_arena *scratch, kerf_network *network, kerf_propagator *p, int axis) {
  bool is_seeded = false;
  for (int i = 0; i < network->nodes.count; i++) {
    kerf_node *node = network->nodes.at[i];
    if (node->op->code != KERF_OP_ATTENTION) continue;
    int dim = (int)node->op->attrs->attention.dim;
    kerf_split split = {1, {(uint8_t)axis}, node->tensors[KERF_QUERIES]->shape->dims[dim]};
    if (split.units > 1 && kerf_factors_of(node, KERF_QUERIES, dim)->count == 1)
      is_seeded |=
          kerf_seed_factor(p, node, kerf_factors_of(node, KERF_QUERIES, dim)->at[0], &split);
  }
  if (!is_seeded) seed_input_tokens(scratch, network, p, axis);
  kerf_propagate(p, NULL, NULL);
  kerf_propagator_keep(p);
}
