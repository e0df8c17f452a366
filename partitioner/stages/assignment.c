#include "partitioner/stages/assignment.h"

#include "graph/ops.h"
#include "graph/passes/analysis.h"
#include "partitioner/stages/locate.h"

enum { MOST_DEFERRED_OPS = 16 };  // In a chain.

typedef struct stager {
  kerf_arena *arena;
  const kerf_network *network;
  kerf_stage_table *table;
  kerf_assignment *assignment;
  int *depths;  // By value id: of the chain of deferred ops that ends in it.
  bool *has_variable;
  const int *microbatches;  // By position, or NULL.
  int stage, wave, delay;   // Of the op whose wave is being found. The last is its micro-batch.
} stager;

typedef struct control {
  const kerf_op *op;
  int stage;
} control;

int kerf_control_stage(const kerf_assignment *assignment, const kerf_op *op) {
  const control *known = kerf_map_get(&assignment->control_stages, &op, sizeof(void *));
  return known ? known->stage : 0;
}

bool kerf_is_made_of_boxes(const kerf_value *value) {
  const kerf_op *slice = kerf_made_by(value, KERF_OP_SLICE);
  for (int d = 0; slice && d < value->type.shape.rank; d++)
    if (slice->attrs->slice.strides.at[d] != 1) return false;
  return slice || kerf_made_by(value, KERF_OP_CONCATENATE);
}

// Operands from outside a loop do not count: they are sent once, before it.
static bool has_boxes_elsewhere(const stager *s, const kerf_op *op) {
  const kerf_value *result = op->results[0];
  bool is_elsewhere = false;
  for (int i = 0; i < op->operand_count; i++) {
    const kerf_value *operand = op->operands[i];
    if (operand->block != result->block) return false;
    is_elsewhere |= s->assignment->stages[operand->id] != s->assignment->stages[result->id] ||
                    (s->assignment->is_deferred[operand->id] && kerf_is_made_of_boxes(operand));
  }
  return is_elsewhere;
}

static void consider_deferring(void *context, const kerf_op *op) {
  const stager *s = context;
  if (op->result_count == 0) return;
  const kerf_edge *edge = kerf_edge_of(s->network, op->results[0]);
  if (!edge->value) return;  // It is in the region of a reduction or the like.
  int id = edge->value->id;
  int depth = 0;
  bool has_variable = op->code == KERF_OP_VARIABLE;
  for (int i = 0; i < op->operand_count; i++) {
    depth = (int)kerf_max(depth, s->depths[op->operands[i]->id]);
    has_variable |= s->has_variable[op->operands[i]->id];
  }
  for (int i = 0; i < op->result_count; i++) s->has_variable[op->results[i]->id] = has_variable;
  if (op->result_count > 1 || op->region_count > 0 || depth == MOST_DEFERRED_OPS) return;
  bool is_constant = edge->origin == KERF_FROM_WEIGHTS && !has_variable && !kerf_op_has_effects(op);
  if (kerf_is_made_of_boxes(edge->value) ? has_boxes_elsewhere(s, op)
                                         : is_constant || op->code == KERF_OP_BROADCAST) {
    s->assignment->is_deferred[id] = true;
    s->depths[id] = depth + 1;
  }
}

static int join(const stager *s, int stage, int other) {
  return stage == KERF_NO_STAGE ? other : kerf_stage_table_join(s->table, stage, other);
}

static int stage_of_op(const stager *s, const kerf_op *op);

static int find_control_stage(const stager *s, const kerf_op *op) {
  int stage = KERF_NO_STAGE;
  for (int i = 0; i < op->result_count; i++)
    stage = join(s, stage, s->assignment->stages[op->results[i]->id]);
  for (int r = 0; r < op->region_count; r++) {
    for (int i = 0; i < op->regions[r]->ops.count; i++) {
      const kerf_op *inner = op->regions[r]->ops.at[i];
      if (inner->result_count != 1 || !s->assignment->is_deferred[inner->results[0]->id])
        stage = join(s, stage, stage_of_op(s, inner));
    }
  }
  control *found = KERF_NEW(s->arena, control, 1);
  *found = (control){op, stage == KERF_NO_STAGE ? s->table->host : stage};
  kerf_map_put(&s->assignment->control_stages, s->arena, &found->op, sizeof(void *), found);
  return found->stage;
}

static int stage_of_op(const stager *s, const kerf_op *op) {
  if (kerf_op_is(op, KERF_CONTROL_FLOW)) return find_control_stage(s, op);
  return op->result_count > 0 ? s->assignment->stages[op->results[0]->id] : s->table->host;
}

static void come_after(stager *s, const kerf_value *value) {
  if (value->block != s->assignment->graph->body) return;
  int stage = value->op ? s->assignment->stages[value->id] : s->table->host;
  bool is_sent = stage != s->stage && kerf_edge_of(s->network, value)->origin != KERF_FROM_WEIGHTS;
  int wave = value->op ? s->assignment->waves[value->op->position] : 0;
  if (s->delay && value->op && s->microbatches[value->op->position] == KERF_ALL_ROWS)
    wave += s->delay;
  s->wave = (int)kerf_max(s->wave, wave + is_sent);
}

static void come_after_operands(void *context, const kerf_op *op) {
  for (int i = 0; i < op->operand_count; i++) come_after(context, op->operands[i]);
  for (int r = 0; r < op->region_count; r++)
    for (int i = 0; i < op->regions[r]->results.count; i++)
      come_after(context, op->regions[r]->results.at[i]);
}

static void find_waves(stager *s) {
  const kerf_block *body = s->assignment->graph->body;
  for (int i = 0; i < body->ops.count; i++) {
    const kerf_op *op = body->ops.at[i];
    s->stage = stage_of_op(s, op);
    s->wave = s->delay = s->microbatches ? (int)kerf_max(s->microbatches[i], 0) : 0;
    come_after_operands(s, op);
    for (int r = 0; r < op->region_count; r++) kerf_walk(op->regions[r], come_after_operands, s);
    s->assignment->waves[i] = s->wave;
    s->assignment->wave_count = (int)kerf_max(s->assignment->wave_count, s->wave + 1);
  }
}

kerf_assignment kerf_one_stage(kerf_arena *arena, const kerf_graph *graph) {
  kerf_assignment assignment = {
      graph, KERF_NEW(arena, int, graph->value_count), KERF_NEW(arena, bool, graph->value_count),
      .waves = KERF_NEW(arena, int, graph->body->ops.count), .wave_count = 1};
  for (int i = 0; i < graph->body->args.count; i++)
    assignment.is_deferred[graph->body->args.at[i]->id] = true;
  return assignment;
}

static void complete(kerf_arena *arena, const kerf_network *network, kerf_stage_table *table,
                     const int *microbatches, kerf_assignment *assignment) {
  int count = network->graph->value_count;
  stager s = {arena,
              network,
              table,
              assignment,
              KERF_NEW(arena, int, count),
              KERF_NEW(arena, bool, count),
              microbatches};
  kerf_walk(network->graph->body, consider_deferring, &s);
  find_waves(&s);
}

void kerf_assign_stages(kerf_arena *arena, const kerf_graph *graph, kerf_stage_table *table,
                        kerf_matcher *matcher, const kerf_partition_options *options,
                        kerf_assignment *out) {
  *out = kerf_one_stage(arena, graph);
  if (!table->is_staged) return;
  const kerf_network *network = kerf_network_new(arena, graph, &(kerf_mesh){0});
  out->stages = kerf_locate_values(arena, network, table, matcher, options);
  complete(arena, network, table, NULL, out);
}

void kerf_adopt_stages(kerf_arena *arena, const kerf_graph *graph, kerf_stage_table *table,
                       int *stages, const int *microbatches, kerf_assignment *out) {
  *out = kerf_one_stage(arena, graph);
  out->stages = stages;
  complete(arena, kerf_network_new(arena, graph, &(kerf_mesh){0}), table, microbatches, out);
}
