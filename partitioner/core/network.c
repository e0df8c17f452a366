#include "partitioner/core/network.h"

#include "graph/ops.h"
#include "partitioner/core/form_factors.h"

typedef struct weaver {
  kerf_network *network;
  kerf_arena *arena;
  kerf_dim_factors *own_factors;  // Gives dimension d the factor d.
} weaver;

static const kerf_rule no_rule = {0};

const struct kerf_variable *kerf_edge_variable(const kerf_edge *edge) {
  const kerf_op *op = edge->value->op;
  return op && op->code == KERF_OP_VARIABLE ? op->attrs->variable.source : NULL;
}

static kerf_edge *define_edge(weaver *w, const kerf_value *value) {
  kerf_edge *edge = kerf_edge_of(w->network, value);
  edge->value = value;
  edge->shape = &value->type.shape;
  edge->annotated = &w->network->graph->mesh;
  edge->sharding = KERF_NEW(w->arena, kerf_split, edge->shape->rank);
  return edge;
}

static kerf_node *add_node(weaver *w, const kerf_op *op, int operand_count, int result_count) {
  kerf_node *node = KERF_NEW(w->arena, kerf_node, 1);
  *node = (kerf_node){.op = op,
                      .index = w->network->nodes.count,
                      .operand_count = operand_count,
                      .tensor_count = operand_count + result_count,
                      .tensors = KERF_NEW(w->arena, kerf_edge *, operand_count + result_count),
                      .rule = &no_rule};
  KERF_PUSH(w->arena, w->network->nodes, node);
  return node;
}

static void bind_operand(weaver *w, kerf_node *node, int operand, const kerf_value *value) {
  kerf_edge *edge = kerf_edge_of(w->network, value);
  kerf_use *use = KERF_NEW(w->arena, kerf_use, 1);
  *use = (kerf_use){node, operand, edge->last_use};
  edge->last_use = use;
  node->tensors[operand] = edge;
}

static void bind_result(weaver *w, kerf_node *node, int result, const kerf_value *value) {
  kerf_edge *edge = define_edge(w, value);
  edge->producer = node;
  node->tensors[node->operand_count + result] = edge;
}

// For a node whose tensors all have `shape`, and are split alike.
static kerf_rule *identity_rule(weaver *w, const kerf_node *node, const kerf_shape *shape) {
  kerf_rule *rule = KERF_NEW(w->arena, kerf_rule, 1);
  rule->arena = w->arena;
  rule->operands = KERF_NEW(w->arena, kerf_dim_factors *, node->tensor_count);
  rule->results = rule->operands + node->operand_count;
  for (int t = 0; t < node->tensor_count; t++) rule->operands[t] = w->own_factors;
  for (int d = 0; d < shape->rank; d++)
    kerf_rule_add_factor(rule, shape->dims[d], KERF_FACTOR_PARALLEL);
  return rule;
}

static const kerf_rule *rule_for(weaver *w, const kerf_node *node) {
  const kerf_op *op = node->op;
  // Lowering slices a constant by itself, whatever its op's rule says.
  if (op->code == KERF_OP_CONSTANT || kerf_op_is(op, KERF_CONTROL_FLOW))
    return identity_rule(w, node, node->tensors[0]->shape);
  kerf_rule *rule = kerf_rule_of(w->arena, op);
  kerf_add_form_factors(op, rule);
  return rule;
}

static void give_rule(weaver *w, kerf_node *node) {
  kerf_network *network = w->network;
  if (network->grid.devices == 1) return;
  for (int t = 0; t < node->tensor_count; t++)
    if (kerf_shape_count(node->tensors[t]->shape) == 0) return;
  node->rule = rule_for(w, node);
  node->splits = KERF_NEW(w->arena, kerf_split, node->rule->factors.count);
  network->most_factors = (int)kerf_max(network->most_factors, node->rule->factors.count);
}

static bool reduces(const kerf_rule *rule) {
  for (int f = 0; f < rule->factors.count; f++)
    if (rule->factors.at[f].kind == KERF_FACTOR_REDUCTION) return true;
  return false;
}

// Scalar integers do not count, so a loop's slice of stacked weights is a weight too. A barrier
// makes a test's input of a constant; but in a training step it only keeps a recomputation apart.
static kerf_origin origin_of(const kerf_network *network, const kerf_node *node) {
  int weights = 0;
  int indices = 0;
  const kerf_edge *other = NULL;
  for (int t = 0; t < node->operand_count; t++) {
    const kerf_edge *edge = node->tensors[t];
    if (t > 0 && edge->shape->rank == 0 && kerf_dtype_is_integer(edge->value->type.dtype))
      indices++;
    else if (edge->origin == KERF_FROM_WEIGHTS)
      weights++;
    else
      other = edge;
  }
  bool is_input = node->op->code == KERF_OP_BARRIER && !network->trains;
  if (!other) return is_input ? KERF_FROM_ONE_INPUT : KERF_FROM_WEIGHTS;
  bool is_view = weights == 0 && indices == node->operand_count - 1 && !reduces(node->rule);
  return is_view ? other->origin : KERF_FROM_ACTIVATIONS;
}

static void weave_op(weaver *w, const kerf_op *op) {
  kerf_node *node = add_node(w, op, op->operand_count, op->result_count);
  for (int i = 0; i < op->operand_count; i++) bind_operand(w, node, i, op->operands[i]);
  for (int i = 0; i < op->result_count; i++) bind_result(w, node, i, op->results[i]);
  give_rule(w, node);
  kerf_origin origin = origin_of(w->network, node);
  for (int t = node->operand_count; t < node->tensor_count; t++) node->tensors[t]->origin = origin;
}

static void weave_block(weaver *w, const kerf_block *block);

// The ties come before the body, so that the first values reach it before it is looked at.
static void weave_while(weaver *w, const kerf_op *op) {
  const kerf_block *condition = op->regions[0];
  const kerf_block *body = op->regions[1];
  for (int i = 0; i < op->result_count; i++) {
    kerf_node *tie = add_node(w, op, 2, 3);
    bind_operand(w, tie, 0, op->operands[i]);
    bind_result(w, tie, 0, op->results[i]);
    bind_result(w, tie, 1, condition->args.at[i]);
    bind_result(w, tie, 2, body->args.at[i]);
  }
  weave_block(w, condition);
  weave_block(w, body);
  for (int i = 0; i < op->result_count; i++) {
    kerf_node *tie = kerf_edge_of(w->network, op->results[i])->producer;
    bind_operand(w, tie, 1, body->results.at[i]);
    give_rule(w, tie);
  }
}

static void weave_case(weaver *w, const kerf_op *op) {
  for (int r = 0; r < op->region_count; r++) weave_block(w, op->regions[r]);
  for (int i = 0; i < op->result_count; i++) {
    kerf_node *tie = add_node(w, op, op->region_count, 1);
    for (int r = 0; r < op->region_count; r++)
      bind_operand(w, tie, r, op->regions[r]->results.at[i]);
    bind_result(w, tie, 0, op->results[i]);
    give_rule(w, tie);
  }
}

static void weave_block(weaver *w, const kerf_block *block) {
  for (int i = 0; i < block->ops.count; i++) {
    const kerf_op *op = block->ops.at[i];
    for (int k = 0; k < op->operand_count; k++)
      kerf_edge_of(w->network, op->operands[k])->is_read = true;
    if (op->code == KERF_OP_WHILE)
      weave_while(w, op);
    else if (op->code == KERF_OP_CASE)
      weave_case(w, op);
    else if (op->code != KERF_OP_CHECK)
      weave_op(w, op);
  }
  for (int i = 0; i < block->results.count; i++)
    kerf_edge_of(w->network, block->results.at[i])->is_read = true;
}

static void find_late_edges(const kerf_network *network) {
  for (int id = 0; id < network->graph->value_count; id++) {
    kerf_edge *edge = &network->edges[id];
    edge->is_late = edge->value && edge->value->block == network->graph->body;
  }
  for (int i = network->nodes.count - 1; i >= 0; i--) {
    const kerf_node *node = network->nodes.at[i];
    bool is_late =
        !kerf_op_def_of(node->op->code)->flops && !kerf_op_is(node->op, KERF_CONTROL_FLOW);
    for (int t = node->tensor_count - 1; t >= 0; t--)
      if (t >= node->operand_count)
        is_late &= node->tensors[t]->is_late;
      else
        node->tensors[t]->is_late &= is_late;
  }
}

kerf_network *kerf_network_new(kerf_arena *arena, const kerf_graph *graph, const kerf_mesh *mesh) {
  kerf_network *network = KERF_NEW(arena, kerf_network, 1);
  network->arena = arena;
  network->graph = graph;
  network->trains = kerf_trains(graph);
  network->edges = KERF_NEW(arena, kerf_edge, graph->value_count);
  kerf_grid_init(&network->grid, mesh);

  weaver w = {network, arena, KERF_NEW(arena, kerf_dim_factors, KERF_MAX_RANK)};
  for (int d = 0; d < KERF_MAX_RANK; d++) KERF_PUSH(arena, w.own_factors[d], d);
  for (int i = 0; i < graph->body->args.count; i++)
    define_edge(&w, graph->body->args.at[i])->origin = KERF_FROM_ONE_INPUT;
  weave_block(&w, graph->body);
  find_late_edges(network);
  return network;
}
