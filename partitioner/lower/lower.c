// Lowering: builds one device's graph from a plan. operands.c gets each op its operands.
#include "partitioner/lower/lower.h"

#include <assert.h>
#include <limits.h>

#include "graph/ops.h"
#include "graph/passes/analysis.h"
#include "graph/passes/loops.h"
#include "partitioner/lower/handover.h"
#include "partitioner/lower/operands.h"

// Enters the stage of one of the op's results, and returns its node there.
static const kerf_node *enter_node(kerf_lowering *l, const kerf_op *op, int result) {
  kerf_enter_stage(l, l->assignment->stages[op->results[result]->id]);
  return kerf_edge_here(l, op->results[result])->producer;
}

static void lower_check(kerf_lowering *l, const kerf_op *op) {
  kerf_value *operands[2];
  for (int i = 0; i < 2; i++) operands[i] = kerf_gather(l, op->operands[i]);
  if (l->device == 0)
    kerf_build_op(&l->e.builder, &(kerf_op_spec){op->code, 2, 0, operands, NULL, op->attrs});
}

// All devices that take part in control flow have the whole predicate, and so go the same way.
static kerf_value *lower_predicate(kerf_lowering *l, const kerf_op *op, const kerf_value *value) {
  kerf_enter_stage(l, kerf_control_stage(l->assignment, op));
  return kerf_lower_value(l, value, kerf_replicated);
}

static void point_builder_at(kerf_lowering *l, const kerf_op *op) {
  l->e.builder.loc = op->loc;
  l->e.builder.scope = op->scope;
  l->e.builder.phase = op->phase;
  if (l->keeps_annotations) l->e.builder.placement = op->placement;
}

static void lower_op(kerf_lowering *l, const kerf_op *op);

// Batches change the order of ops, which a pipeline has settled for itself.
static bool may_group(const kerf_lowering *l) {
  return l->plan->stages.count == 1 && l->plan->microbatches == 1 && l->e.grid->devices > 1;
}

static void lower_in_groups(kerf_lowering *l, const kerf_block *block) {
  kerf_op_groups groups = kerf_group_ops(l->e.scratch, l->assignment->networks.at[0], block);
  for (int i = 0; i < groups.count; i++) {
    if (block == l->assignment->graph->body)
      kerf_op_order_move(&l->op_order, (kerf_moment){0, i + 1});
    if (groups.at[i].count == 1 && groups.at[i].kind == KERF_GROUP_WHOLE)
      lower_op(l, groups.at[i].ops[0]);
    else
      kerf_lower_op_group(l, &groups.at[i]);
  }
}

// Lowers a region of control flow that runs `trips` times for each run of its op. `state` has a
// loop's first values, of which the device carries those of its own stages; it is NULL for a
// branch.
static kerf_block *lower_region(kerf_lowering *l, const kerf_op *op, int index,
                                kerf_value *const *state, int64_t trips) {
  kerf_builder *b = &l->e.builder;
  const kerf_block *region = op->regions[index];
  kerf_block *outer = b->block;
  int64_t outer_trips = l->e.trips;
  kerf_block *block = b->block = kerf_block_new(b);
  if (__builtin_mul_overflow(outer_trips, trips, &l->e.trips)) l->e.trips = INT64_MAX;

  for (int i = 0; state && i < op->result_count; i++) {
    const kerf_node *tie = enter_node(l, op, i);
    kerf_define_result(l, tie, tie->operand_count + 1 + index,
                       state[i] ? kerf_block_add_arg(b, block, &state[i]->type) : NULL);
  }
  if (may_group(l)) lower_in_groups(l, region);
  for (int i = 0; !may_group(l) && i < region->ops.count; i++) lower_op(l, region->ops.at[i]);
  point_builder_at(l, op);
  for (int i = 0; i < region->results.count; i++) {
    kerf_value *result = state && index == 0 ? lower_predicate(l, op, region->results.at[i])
                                             : kerf_lower_operand(l, enter_node(l, op, i), index);
    if (result) kerf_block_add_result(b, block, result);
  }
  b->block = outer;
  l->e.trips = outer_trips;
  return block;
}

static void lower_control_flow(kerf_lowering *l, const kerf_op *op) {
  bool is_loop = op->code == KERF_OP_WHILE;
  kerf_value **state = KERF_NEW(l->e.scratch, kerf_value *, op->operand_count);
  kerf_values operands = {0};
  for (int i = 0; i < op->operand_count; i++) {
    state[i] = is_loop ? kerf_lower_operand(l, enter_node(l, op, i), 0)
                       : lower_predicate(l, op, op->operands[i]);
    if (state[i]) KERF_PUSH(l->e.scratch, operands, state[i]);
  }
  int64_t trips = is_loop && l->listing ? kerf_loop_trips(op) : 1;
  kerf_block **regions = KERF_NEW(l->e.scratch, kerf_block *, op->region_count);
  for (int r = 0; r < op->region_count; r++)
    regions[r] = lower_region(l, op, r, is_loop ? state : NULL, trips);
  kerf_enter_stage(l, kerf_control_stage(l->assignment, op));
  kerf_attrs attrs = {.trips = is_loop ? kerf_min(kerf_loop_trips(op), KERF_MAX_ELEMENTS) : 0};
  kerf_op_spec spec = {op->code, operands.count, op->region_count, operands.at, regions, &attrs};
  const kerf_op *local = kerf_takes_part(l) ? kerf_build_op(&l->e.builder, &spec) : NULL;
  for (int i = 0, own = 0; !l->e.builder.status && i < op->result_count; i++) {
    const kerf_node *tie = enter_node(l, op, i);
    kerf_define_result(l, tie, tie->operand_count,
                       local && kerf_takes_part(l) ? local->results[own++] : NULL);
  }
}

static void lower_op(kerf_lowering *l, const kerf_op *op) {
  if (l->e.builder.status) return;
  point_builder_at(l, op);
  if (kerf_op_is(op, KERF_CONTROL_FLOW))
    lower_control_flow(l, op);
  else if (op->code == KERF_OP_CHECK)
    lower_check(l, op);
  else if (l->assignment->is_deferred[op->results[0]->id])
    kerf_defer(l, op->results[0], NULL);
  else
    kerf_lower_node(l, enter_node(l, op, 0));
}

// The body's positions wave by wave, which is an order in which its ops can run.
static int *order_by_wave(kerf_arena *arena, const kerf_assignment *assignment) {
  int count = assignment->graph->body->ops.count;
  int *starts = KERF_NEW(arena, int, assignment->wave_count + 1);
  for (int i = 0; i < count; i++) starts[assignment->waves[i] + 1]++;
  for (int p = 1; p < assignment->wave_count; p++) starts[p] += starts[p - 1];
  int *order = KERF_NEW(arena, int, count);
  for (int i = 0; i < count; i++) order[starts[assignment->waves[i]]++] = i;
  return order;
}

// Leaves the op_order a beat after the last wave, when the results have had time to arrive.
static void lower_body(kerf_lowering *l, int first_beat) {
  const kerf_assignment *assignment = l->assignment;
  const kerf_block *body = assignment->graph->body;
  const int *order = order_by_wave(l->e.scratch, assignment);
  if (may_group(l)) lower_in_groups(l, body);
  for (int i = 0; !may_group(l) && i < body->ops.count; i++) {
    kerf_op_order_move(&l->op_order,
                       (kerf_moment){first_beat + assignment->waves[order[i]], i + 1});
    lower_op(l, body->ops.at[order[i]]);
  }
  kerf_op_order_move(&l->op_order, (kerf_moment){first_beat + assignment->wave_count, INT_MAX});
}

// Each device keeps its own shard of a mutable variable.
static void lower_state(kerf_lowering *l) {
  const kerf_graph *graph = l->assignment->graph;
  const kerf_values *results = &graph->body->results;
  kerf_builder *b = &l->e.builder;
  for (int i = kerf_own_result_count(graph); !b->status && i < results->count; i += 2) {
    kerf_enter_stage(l, l->assignment->stages[results->at[i]->id]);
    const kerf_split *sharding = kerf_edge_here(l, results->at[i])->sharding;
    kerf_value *variable = kerf_lower_value(l, results->at[i], sharding);
    kerf_value *next = kerf_lower_value(l, results->at[i + 1], sharding);
    if (!next || b->status) continue;
    if (kerf_shape_count(&next->type.shape) == 0) continue;  // This device holds none of it.
    assert(kerf_is_state(variable));                         // Read in its own sharding.
    kerf_block_add_result(b, b->block, variable);
    kerf_block_add_result(b, b->block, next);
    b->graph->state_count++;
  }
}

// The device's arguments for one of the whole graph's, by micro-batch. A whole one is the first.
static kerf_value **add_arguments(kerf_lowering *l, int index) {
  const kerf_value *arg = l->plan->decisions->whole.graph->body->args.at[index];
  kerf_builder *b = &l->e.builder;
  kerf_value **given = KERF_NEW(l->e.scratch, kerf_value *, l->plan->decisions->part_count);
  kerf_device_boxes pieces = kerf_plan_pieces(l->e.scratch, l->plan, (kerf_end){false, index});
  for (const kerf_device_box *piece = pieces.at; piece < pieces.at + pieces.count; piece++) {
    if (piece->device != l->device) continue;
    kerf_type type = {arg->type.dtype, piece->box.shape};
    given[piece->microbatch] = kerf_block_add_arg(b, b->block, &type);
    given[piece->microbatch]->name = arg->name;
  }
  return given;
}

static void take_argument(kerf_lowering *l, kerf_end end, int microbatch, kerf_value **given) {
  const kerf_decisions *decisions = l->plan->decisions;
  const kerf_value *arg = kerf_value_at(l->assignment->graph, end);
  if (!kerf_stays_sharded(l->plan, end)) {
    kerf_box rows =
        kerf_rows_of(decisions->rows, kerf_value_at(decisions->whole.graph, end), microbatch);
    kerf_defer(l, arg, given[0] ? kerf_build_slice(&l->e.builder, given[0], &rows) : NULL);
    return;
  }
  kerf_split sharding[KERF_MAX_RANK];
  kerf_handover_sharding(l->plan, end, microbatch, sharding);
  kerf_enter_stage(l, l->assignment->stages[arg->id]);
  kerf_value *shard = given[microbatch];
  if (!shard && kerf_takes_part(l)) {
    kerf_box empty = kerf_sharding_box(l->e.grid, sharding, &arg->type.shape, l->e.device);
    shard = kerf_build_splat(&l->e.builder, &(kerf_type){arg->type.dtype, empty.shape}, 0);
  }
  kerf_define_given(l, arg, sharding, shard);
}

// Adds the micro-batch's part of the result to `tiles`, if the device is to give any.
static void give_result(kerf_lowering *l, kerf_end end, int microbatch, kerf_tiles *tiles) {
  const kerf_decisions *decisions = l->plan->decisions;
  const kerf_value *result = kerf_value_at(l->assignment->graph, end);
  kerf_box rows =
      kerf_rows_of(decisions->rows, kerf_value_at(decisions->whole.graph, end), microbatch);
  kerf_value *value;
  if (kerf_stays_sharded(l->plan, end)) {
    kerf_split sharding[KERF_MAX_RANK];
    kerf_handover_sharding(l->plan, end, microbatch, sharding);
    kerf_enter_stage(l, l->assignment->stages[result->id]);
    value = kerf_lower_value(l, result, sharding);
    if (value && kerf_shape_count(&value->type.shape) == 0) return;
  } else {
    value = kerf_gather(l, result);
  }
  if (value) KERF_PUSH(l->e.scratch, *tiles, (kerf_tile){rows, value});
}

static void lower_microbatch(kerf_lowering *l, int index, kerf_value ***args, kerf_tiles *results) {
  const kerf_graph *graph = l->plan->decisions->parts[index]->graph;
  kerf_lowering_start(l, l->plan->decisions->parts[index]);
  kerf_op_order_move(&l->op_order, (kerf_moment){index, 0});
  for (int i = 0; i < graph->body->args.count; i++)
    take_argument(l, (kerf_end){false, i}, index, args[i]);
  kerf_enter_stage(l, 0);
  lower_body(l, index);
  for (kerf_end end = {true}; end.index < kerf_own_result_count(graph); end.index++)
    if (!l->e.builder.status && kerf_has_part(l->plan, end, index))
      give_result(l, end, index, &results[end.index]);
}

static void add_results(kerf_lowering *l, kerf_end end, kerf_tiles *tiles) {
  kerf_builder *b = &l->e.builder;
  const kerf_type *type = &kerf_value_at(l->plan->decisions->whole.graph, end)->type;
  if (kerf_stays_sharded(l->plan, end))
    for (int i = 0; i < tiles->count; i++) kerf_block_add_result(b, b->block, tiles->at[i].value);
  else if (l->device == 0)
    kerf_block_add_result(b, b->block, kerf_join_tiles(&l->e, tiles, type));
}

// `l` has its plan, its device, its scratch, and any plan to list the collectives in.
static kerf_status lower(kerf_arena *arena, kerf_lowering l, kerf_graph **out) {
  const kerf_graph *whole = l.plan->decisions->whole.graph;
  kerf_builder *b = &l.e.builder;
  *b = kerf_builder_for(kerf_graph_new(arena));
  l.host = l.plan->decisions->table.host;
  kerf_lowering_init(&l);
  kerf_value ***args = KERF_NEW(l.e.scratch, kerf_value **, whole->body->args.count);
  for (int i = 0; i < whole->body->args.count; i++) args[i] = add_arguments(&l, i);
  kerf_tiles *results = KERF_NEW(l.e.scratch, kerf_tiles, kerf_own_result_count(whole));
  for (int m = 0; !b->status && m < l.plan->decisions->part_count; m++)
    lower_microbatch(&l, m, args, results);
  kerf_op_order_move(&l.op_order, (kerf_moment){INT_MAX});
  for (int i = 0; !b->status && i < kerf_own_result_count(whole); i++)
    add_results(&l, (kerf_end){true, i}, &results[i]);
  lower_state(&l);
  KERF_TRY_IN(kerf_builder_take_status(b), "lowering the graph for device %d", l.device);
  kerf_op_order_finish(&l.op_order);
  if (out) *out = b->graph;
  return NULL;
}

static bool is_lowered_already(const kerf_plan *plan) {
  if (plan->device_count > 1 || plan->decisions->part_count > 1) return false;
  const kerf_network *network = plan->decisions->whole.networks.at[0];
  for (int id = 0; id < network->graph->value_count; id++) {
    const kerf_value *value = network->edges[id].value;
    if (value && (value->sharding || (value->op && value->op->code == KERF_OP_SHARD))) return false;
  }
  return true;
}

kerf_status kerf_lower(kerf_arena *arena, const kerf_plan *plan, int device, kerf_graph **out) {
  if (is_lowered_already(plan)) {
    *out = kerf_arena_copy(arena, plan->decisions->whole.graph, sizeof **out);
    return NULL;
  }
  KERF_RETURN_GUARDED(
      scratch, lower(arena, (kerf_lowering){{.scratch = scratch}, plan, .device = device}, out));
}

static kerf_status list_for(kerf_arena *arena, kerf_plan *plan, int device) {
  kerf_lowering l = {{.plan_arena = arena}, plan, .device = device, .listing = plan};
  KERF_RETURN_GUARDED(scratch, (l.e.scratch = scratch, lower(scratch, l, NULL)));
}

// Device 0 lists the transfers too.
kerf_status kerf_list_collectives(kerf_arena *arena, kerf_plan *plan) {
  bool *is_listed = KERF_NEW(arena, bool, plan->device_count);
  for (int s = 0; s < plan->stages.count; s++) {
    const kerf_stage *stage = &plan->stages.at[s];
    int device = stage->devices[0];
    if (is_listed[device] || (device > 0 && stage->device_count == 1)) continue;
    is_listed[device] = true;
    KERF_TRY(list_for(arena, plan, device));
  }
  return NULL;
}

static kerf_status lower_rows(kerf_arena *scratch, kerf_arena *arena, kerf_network *rows,
                              int device, kerf_graph **out, kerf_loc *mixed_at) {
  const kerf_block *body = rows->graph->body;
  kerf_plan plan = {0};
  kerf_group all = kerf_group_over(scratch, &rows->grid, kerf_axis_bit(0), 0);
  KERF_PUSH(scratch, plan.stages, (kerf_stage){rows->grid.mesh, all.count, all.devices});
  kerf_assignment assignment = kerf_one_stage(scratch, rows->graph);
  KERF_PUSH(scratch, assignment.networks, rows);
  kerf_lowering l = {{kerf_builder_for(kerf_graph_new(arena)), scratch, .plan_arena = scratch},
                     &plan,
                     .device = device,
                     .listing = &plan,
                     .keeps_annotations = true};
  kerf_builder *b = &l.e.builder;
  b->graph->mesh = rows->graph->mesh;
  kerf_lowering_init(&l);
  kerf_lowering_start(&l, &assignment);
  for (int i = 0; i < body->args.count; i++) {
    const kerf_value *arg = body->args.at[i];
    kerf_type type = {arg->type.dtype, kerf_rows_of(rows, arg, device).shape};
    kerf_value *shard = kerf_block_add_arg(b, b->block, &type);
    shard->name = arg->name;
    kerf_define(&l, arg, shard);
  }
  lower_body(&l, 0);
  for (int i = 0; !b->status && i < body->results.count; i++) {
    const kerf_value *result = body->results.at[i];
    kerf_block_add_result(b, b->block,
                          kerf_lower_value(&l, result, kerf_edge_of(rows, result)->sharding));
  }
  if (plan.collectives.count > 0) *mixed_at = plan.collectives.at[0].first;
  *out = l.e.channel > 0 ? NULL : b->graph;
  return kerf_builder_take_status(b);
}

kerf_status kerf_lower_rows(kerf_arena *arena, kerf_network *rows, int device, kerf_graph **out,
                            kerf_loc *mixed_at) {
  KERF_RETURN_GUARDED(scratch, lower_rows(scratch, arena, rows, device, out, mixed_at));
}
