// What is stated comes first. Then stages flow forward, from variables to the ops that use them
// and on from there; and what only inputs and constants lead to goes where it is first used.
#include "partitioner/stages/locate.h"

#include "graph/ops.h"
#include "graph/passes/analysis.h"
#include "graph/variable.h"
#include "partitioner/stages/balance.h"

enum { MANY_STAGES = -2, MOST_OPS_MOVED = 48 };

// How strongly a value draws the ops that use it.
typedef enum pull { NO_PULL, PLACED_ARGUMENT, BALANCED_VARIABLE, VARIABLE, PLACED_VARIABLE } pull;

typedef struct fact {
  pull pull;
  const kerf_config_rule *rule;  // Of the variable or argument that it has its pull from.
  int suggested;                 // The stage of a placed argument that it comes from.
  int hops;                      // The most transfers on a path to it.
  bool has_strayed;              // From the stage that balancing gave it.
  bool is_free;                  // Its op only followed an operand.
  int wanted;                    // The stage on which all its uses are placed, if there is one.
  int position;                  // In the body, of the op that it is in.
} fact;

typedef struct locator {
  kerf_arena *arena;
  const kerf_network *network;
  const kerf_stage_table *table;
  kerf_matcher *matcher;
  const int *balanced;  // NULL without a pipeline. This and the next two are by value id.
  int *stages;
  fact *facts;
  kerf_map variables;  // To the stage that one is pinned to, or that its first op has.
  int position;
} locator;

static int id_of(const kerf_node *node, int tensor) { return node->tensors[tensor]->value->id; }
static int result_id(const kerf_node *node) { return id_of(node, node->operand_count); }
static bool makes_weight(const kerf_node *node) {
  return node->tensors[node->operand_count]->origin == KERF_FROM_WEIGHTS;
}

static void set_stage(const locator *l, const kerf_node *node, int stage) {
  for (int t = node->operand_count; t < node->tensor_count; t++) l->stages[id_of(node, t)] = stage;
}

// `rival` is the rule of the op's variable: of it and its scope's, the earlier one counts.
static int stated_stage(const locator *l, const kerf_op *op, const kerf_config_rule *rival) {
  const kerf_config_rule *rule = kerf_matcher_find_scope(l->matcher, op->scope);
  if (rule && rival && rival < rule) return KERF_NO_STAGE;
  return kerf_stage_table_find(l->table, rule ? (const void *)rule : kerf_placement_of(op));
}

static void note_position(void *context, const kerf_op *op) {
  const locator *l = context;
  for (int i = 0; i < op->result_count; i++) l->facts[op->results[i]->id].position = l->position;
}

static void find_positions(locator *l) {
  const kerf_block *body = l->network->graph->body;
  for (l->position = 0; l->position < body->ops.count; l->position++) {
    const kerf_op *op = body->ops.at[l->position];
    note_position(l, op);
    for (int r = 0; r < op->region_count; r++) kerf_walk(op->regions[r], note_position, l);
  }
}

static void find_wanted_stages(const locator *l) {
  for (int i = l->network->nodes.count - 1; i >= 0; i--) {
    const kerf_node *node = l->network->nodes.at[i];
    int stage = stated_stage(l, node->op, NULL);
    if (stage < 0) stage = makes_weight(node) ? l->facts[result_id(node)].wanted : MANY_STAGES;
    for (int t = 0; stage != KERF_NO_STAGE && t < node->operand_count; t++) {
      int *wanted = &l->facts[id_of(node, t)].wanted;
      *wanted = *wanted == KERF_NO_STAGE || *wanted == stage ? stage : MANY_STAGES;
    }
  }
}

// An argument comes from device 0 straight to each stage that uses it, wherever it is placed.
static void note_argument(const locator *l, const kerf_value *arg) {
  fact *f = &l->facts[arg->id];
  f->rule = kerf_matcher_find(l->matcher, arg->name);
  f->suggested = kerf_stage_table_find(l->table, f->rule);
  if (f->suggested >= 0) f->pull = PLACED_ARGUMENT;
}

static void locate_variable(locator *l, const kerf_op *op) {
  int id = op->results[0]->id;
  fact *f = &l->facts[id];
  f->rule = kerf_matcher_find(l->matcher, op->attrs->variable.source->name);
  int stage = kerf_stage_table_find(l->table, f->rule);
  if (stage < 0) stage = kerf_stage_table_find(l->table, kerf_placement_of(op));
  if (stage < 0 && !f->rule) stage = f->wanted;
  f->pull = PLACED_VARIABLE;
  if (stage < 0) {
    f->pull = l->balanced ? BALANCED_VARIABLE : VARIABLE;
    stage = l->balanced ? l->balanced[id] : 0;
  }
  const void *key = &op->attrs->variable.source;
  const int *known = kerf_map_get(&l->variables, key, sizeof(void *));
  l->stages[id] = known ? *known : stage;
  if (!known) kerf_map_put(&l->variables, l->arena, key, sizeof(void *), &l->stages[id]);
}

// A mask, or a small weight that all the layers of a pipeline share, goes to them, not they to it.
static bool is_drawn(const kerf_node *node, pull strength) {
  if (strength == NO_PULL || strength >= VARIABLE) return strength != NO_PULL;
  kerf_opcode code = node->op->code;
  return makes_weight(node) || kerf_op_def_of(code)->flops || code == KERF_OP_GATHER;
}

static bool is_stronger(const locator *l, const kerf_edge *a, const kerf_edge *b) {
  const fact *first = &l->facts[a->value->id];
  const fact *second = &l->facts[b->value->id];
  if (first->pull != second->pull) return first->pull > second->pull;
  if (first->rule && second->rule && first->rule != second->rule) return first->rule < second->rule;
  return kerf_shape_count(a->shape) >= kerf_shape_count(b->shape);
}

// The id of the operand that draws the node most, or -1.
static int strongest_operand(const locator *l, const kerf_node *node) {
  const kerf_edge *best = NULL;
  for (int t = 0; t < node->operand_count; t++)
    if (is_drawn(node, l->facts[id_of(node, t)].pull) &&
        (!best || is_stronger(l, node->tensors[t], best)))
      best = node->tensors[t];
  return best ? best->value->id : -1;
}

// The activation that has come furthest, or -1.
static int latest_operand(const locator *l, const kerf_node *node) {
  int best = -1;
  for (int t = 0; t < node->operand_count; t++) {
    int id = id_of(node, t);
    if (l->stages[id] < 0 || node->tensors[t]->origin == KERF_FROM_WEIGHTS) continue;
    if (best < 0 || l->facts[id].hops > l->facts[best].hops ||
        (l->facts[id].hops == l->facts[best].hops && id > best))
      best = id;
  }
  return best;
}

static int choose_stage(const locator *l, const kerf_node *node, int strongest, int latest) {
  int stage = stated_stage(l, node->op, strongest < 0 ? NULL : l->facts[strongest].rule);
  if (stage >= 0) return stage;
  if (strongest >= 0)
    return l->facts[strongest].pull == PLACED_ARGUMENT ? l->facts[strongest].suggested
                                                       : l->stages[strongest];
  if (makes_weight(node)) return KERF_NO_STAGE;
  if (l->balanced && (latest < 0 || !l->facts[latest].has_strayed))
    return l->balanced[result_id(node)];
  bool is_annotated = node->tensors[node->operand_count]->value->sharding;
  if (is_annotated && !l->balanced && kerf_mesh_devices(&l->network->graph->mesh) > 1) return 0;
  l->facts[result_id(node)].is_free = true;
  return latest < 0 || node->op->code == KERF_OP_WHILE ? KERF_NO_STAGE : l->stages[latest];
}

static void locate_forward(const locator *l, const kerf_node *node) {
  int strongest = strongest_operand(l, node);
  int latest = latest_operand(l, node);
  int stage = choose_stage(l, node, strongest, latest);
  set_stage(l, node, stage);
  for (int t = node->operand_count; t < node->tensor_count; t++) {
    fact *f = &l->facts[id_of(node, t)];
    if (latest >= 0) f->hops = l->facts[latest].hops + (l->stages[latest] != stage);
    f->has_strayed = l->balanced && stage != l->balanced[result_id(node)];
    for (int k = 0; k < node->operand_count; k++)
      f->suggested = (int)kerf_max(f->suggested, l->facts[id_of(node, k)].suggested);
    kerf_origin origin = node->tensors[t]->origin;
    int source = origin == KERF_FROM_ONE_INPUT ? id_of(node, 0) : strongest;
    if (source < 0 || origin == KERF_FROM_ACTIVATIONS) continue;
    f->pull = l->facts[source].pull;
    f->rule = l->facts[source].rule;
  }
}

// The stage of the edge's first use that has one. Within control flow only its own ops count.
static int stage_of_first_use(const locator *l, const kerf_edge *edge) {
  const kerf_node *producer = edge->producer;
  bool is_nested = edge->value->block != l->network->graph->body;
  const kerf_node *first = NULL;
  for (const kerf_use *use = edge->last_use; use; use = use->earlier) {
    int user = result_id(use->node);
    if (l->stages[user] < 0 || (first && first->index < use->node->index)) continue;
    if (!is_nested || l->facts[user].position == l->facts[result_id(producer)].position)
      first = use->node;
  }
  return first ? l->stages[result_id(first)] : KERF_NO_STAGE;
}

// By position in the body: the last stage that is known up to there, else the first one.
static int *find_nearest_stages(const locator *l) {
  int count = l->network->graph->body->ops.count;
  int *nearest = KERF_NEW(l->arena, int, count);
  for (int p = 0; p < count; p++) nearest[p] = KERF_NO_STAGE;
  int last = KERF_NO_STAGE;
  for (int i = 0; i < l->network->nodes.count; i++) {
    const kerf_node *node = l->network->nodes.at[i];
    int id = result_id(node);
    if (l->stages[id] < 0 || makes_weight(node)) continue;
    nearest[l->facts[id].position] = l->stages[id];
    if (last < 0) last = l->stages[id];
  }
  for (int p = 0; p < count; p++) last = nearest[p] = nearest[p] < 0 ? last : nearest[p];
  return nearest;
}

static void locate_backward(const locator *l) {
  const kerf_network *network = l->network;
  const int *nearest = find_nearest_stages(l);
  for (int i = network->nodes.count - 1; i >= 0; i--) {
    const kerf_node *node = network->nodes.at[i];
    int stage = l->stages[result_id(node)];
    bool is_tie = kerf_op_is(node->op, KERF_CONTROL_FLOW);
    for (int t = node->operand_count; stage < 0 && !is_tie && t < node->tensor_count; t++)
      stage = stage_of_first_use(l, node->tensors[t]);
    if (stage < 0 && !is_tie) stage = l->facts[result_id(node)].suggested;
    if (stage < 0) stage = (int)kerf_max(nearest[l->facts[result_id(node)].position], 0);
    set_stage(l, node, stage);
  }
  const kerf_values *args = &network->graph->body->args;
  for (int i = 0; i < args->count; i++) {
    int id = args->at[i]->id;
    int stage = l->facts[id].suggested;
    l->stages[id] =
        stage >= 0 ? stage : (int)kerf_max(stage_of_first_use(l, &network->edges[id]), 0);
  }
}

static bool may_move(const locator *l, const kerf_node *node) {
  return node && l->facts[result_id(node)].is_free && node->op->result_count == 1 &&
         !kerf_op_is(node->op, KERF_CONTROL_FLOW) && !kerf_op_def_of(node->op->code)->flops;
}

// Whether a few cheap ops make the node's operands from what is sent to `stage` anyway.
static bool can_be_made_on(const locator *l, const kerf_node *node, int stage, int *budget) {
  for (int t = 0; t < node->operand_count; t++) {
    const kerf_edge *edge = node->tensors[t];
    bool is_there = edge->origin == KERF_FROM_WEIGHTS && l->facts[edge->value->id].pull == NO_PULL;
    for (const kerf_use *use = edge->last_use; use && !is_there; use = use->earlier)
      is_there = l->stages[result_id(use->node)] == stage;
    if (is_there) continue;
    if (--*budget < 0 || !may_move(l, edge->producer) ||
        !can_be_made_on(l, edge->producer, stage, budget))
      return false;
  }
  return true;
}

// A layer that starts with a reshape or a normalization would be sent its input twice.
static void move_to_users(const locator *l) {
  for (int i = l->network->nodes.count - 1; i >= 0; i--) {
    const kerf_node *node = l->network->nodes.at[i];
    const kerf_use *use = node->tensors[node->operand_count]->last_use;
    int stage = use ? l->stages[result_id(use->node)] : KERF_NO_STAGE;
    if (stage < 0 || stage == l->stages[result_id(node)] || !may_move(l, node)) continue;
    while (use && l->stages[result_id(use->node)] == stage) use = use->earlier;
    if (!use && can_be_made_on(l, node, stage, &(int){MOST_OPS_MOVED})) set_stage(l, node, stage);
  }
}

// A loop's state stays where the body makes it.
static void locate_ties(const locator *l, const kerf_op *loop) {
  for (int i = 0; i < loop->result_count; i++) {
    const kerf_node *tie = kerf_edge_of(l->network, loop->results[i])->producer;
    if (l->stages[result_id(tie)] < 0) set_stage(l, tie, l->stages[id_of(tie, 1)]);
    fact *f = &l->facts[result_id(tie)];
    f->hops = (int)kerf_max(f->hops, l->facts[id_of(tie, 1)].hops);
  }
}

static void locate_block(locator *l, const kerf_block *block) {
  for (int i = 0; i < block->ops.count; i++) {
    const kerf_op *op = block->ops.at[i];
    bool is_control = kerf_op_is(op, KERF_CONTROL_FLOW);
    bool is_loop = op->code == KERF_OP_WHILE;
    int nodes = is_control ? op->result_count : op->result_count > 0;
    for (int r = 0; is_control && !is_loop && r < op->region_count; r++)
      locate_block(l, op->regions[r]);
    if (op->code == KERF_OP_VARIABLE)
      locate_variable(l, op);
    else
      for (int k = 0; k < nodes; k++)
        locate_forward(l, kerf_edge_of(l->network, op->results[k])->producer);
    for (int r = 0; is_loop && r < op->region_count; r++) locate_block(l, op->regions[r]);
    if (is_loop) locate_ties(l, op);
  }
}

int *kerf_locate_values(kerf_arena *arena, const kerf_network *network,
                        const kerf_stage_table *table, kerf_matcher *matcher,
                        const kerf_partition_options *options) {
  const kerf_graph *graph = network->graph;
  locator l = {arena,
               network,
               table,
               matcher,
               .stages = KERF_NEW(arena, int, graph->value_count),
               .facts = KERF_NEW(arena, fact, graph->value_count)};
  if (table->pipeline_count > 1)
    l.balanced = kerf_balance_stages(arena, network, table->pipeline_count, options);
  for (int id = 0; id < graph->value_count; id++)
    l.stages[id] = l.facts[id].wanted = l.facts[id].suggested = KERF_NO_STAGE;
  for (int i = 0; i < options->pinned_count; i++) {
    const kerf_placed_variable *pin = &options->pinned[i];
    if (pin->stage < table->plan->stages.count)
      kerf_map_put(&l.variables, arena, &pin->variable, sizeof(void *), (void *)&pin->stage);
  }
  find_positions(&l);
  find_wanted_stages(&l);
  for (int i = 0; i < graph->body->args.count; i++) note_argument(&l, graph->body->args.at[i]);
  locate_block(&l, graph->body);
  locate_backward(&l);
  move_to_users(&l);
  return l.stages;
}
