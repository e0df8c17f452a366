// The gradients of branches and loops. Each runs its region again before it goes back through it,
// so a loop keeps only its state from each trip. What of that is never read is dropped as dead.
#include "graph/gradient/tape.h"
#include "graph/passes/loops.h"

static void note_use(kerf_tape *t, kerf_value *value, kerf_values *captured) {
  if (t->stamps[value->id] != t->last_stamp && t->is_active[value->id])
    KERF_PUSH(t->b->graph->arena, *captured, value);
  t->stamps[value->id] = t->last_stamp;
}

static void find_captured(kerf_tape *t, const kerf_block *block, kerf_values *captured) {
  for (int i = 0; i < block->args.count; i++) t->stamps[block->args.at[i]->id] = t->last_stamp;
  for (int at = 0; at < block->ops.count; at++) {
    const kerf_op *op = block->ops.at[at];
    for (int i = 0; i < op->operand_count; i++) note_use(t, op->operands[i], captured);
    for (int r = 0; r < op->region_count; r++) find_captured(t, op->regions[r], captured);
    for (int i = 0; i < op->result_count; i++) t->stamps[op->results[i]->id] = t->last_stamp;
  }
  for (int i = 0; i < block->results.count; i++) note_use(t, block->results.at[i], captured);
}

// The active values from outside that the op's regions use.
static kerf_values captured_by(kerf_tape *t, const kerf_op *op) {
  kerf_values captured = {0};
  t->last_stamp++;
  for (int r = 0; r < op->region_count; r++) find_captured(t, op->regions[r], &captured);
  return captured;
}

void kerf_case_gradient(const kerf_backward *k) {
  kerf_tape *t = k->tape;
  kerf_builder *b = k->b;
  const kerf_op *op = k->op;
  kerf_values captured = captured_by(t, op);
  kerf_value **before = KERF_NEW(b->graph->arena, kerf_value *, captured.count);
  for (int i = 0; i < captured.count; i++) before[i] = t->sums[captured.at[i]->id];
  kerf_block *outer = b->block,
             **branches = KERF_NEW(b->graph->arena, kerf_block *, op->region_count);
  for (int r = 0; r < op->region_count; r++) {
    branches[r] = b->block = kerf_block_new(b);
    for (int i = 0; i < captured.count; i++) t->sums[captured.at[i]->id] = before[i];
    kerf_tape_replay(t, op->regions[r]);
    for (int i = 0; i < op->result_count; i++)
      if (t->sums[op->results[i]->id])
        kerf_tape_add(t, op->regions[r]->results.at[i], t->sums[op->results[i]->id]);
    kerf_tape_go_back(t, op->regions[r]);
    for (int i = 0; i < captured.count; i++)
      kerf_block_add_result(b, branches[r], kerf_tape_sum(t, captured.at[i]));
  }
  b->block = outer;
  const kerf_op *back =
      kerf_build_op(b, &(kerf_op_spec){KERF_OP_CASE, 1, op->region_count, k->x, branches});
  for (int i = 0; back && i < captured.count; i++) t->sums[captured.at[i]->id] = back->results[i];
}

// A loop whose last state counts its trips from 0.
typedef struct counted_loop {
  kerf_values state;
  kerf_block *outer, *regions[2];
  kerf_value *trip;
} counted_loop;

// Leaves the builder in the body.
static void start_loop(kerf_builder *b, counted_loop *l, int64_t trips) {
  KERF_PUSH(b->graph->arena, l->state, kerf_build_splat(b, &(kerf_type){KERF_I32}, 0));
  l->outer = b->block;
  for (int r = 0; r < 2; r++) {
    l->regions[r] = b->block = kerf_block_new(b);
    for (int i = 0; i < l->state.count; i++)
      l->trip = kerf_block_add_arg(b, b->block, &l->state.at[i]->type);
    if (r == 0)
      kerf_block_add_result(b, b->block, kerf_nn_compare(b, l->trip, KERF_LT, (double)trips));
  }
}

// The body has its other results. Returns those of the loop, or NULL.
static kerf_value **end_loop(kerf_builder *b, const counted_loop *l) {
  kerf_block_add_result(b, l->regions[1], kerf_build_with(b, KERF_OP_ADD, l->trip, 1));
  b->block = l->outer;
  const kerf_op *loop =
      kerf_build_op(b, &(kerf_op_spec){KERF_OP_WHILE, l->state.count, 2, l->state.at, l->regions});
  return loop ? loop->results : NULL;
}

static kerf_type stacked(kerf_type type, int64_t count) {
  for (int d = type.shape.rank++; d > 0; d--) type.shape.dims[d] = type.shape.dims[d - 1];
  type.shape.dims[0] = count;
  return type;
}

// Writes `value` as one row of the stack, or with NULL reads a row.
static kerf_value *use_row(kerf_builder *b, kerf_value *stack, kerf_value *row, kerf_value *value) {
  kerf_attrs attrs = {stack->type};
  attrs.type.shape.dims[0] = 1;
  kerf_value *operands[KERF_MAX_RANK + 2] = {stack};
  int count = 1;
  if (value) operands[count++] = kerf_build_reshape(b, value, attrs.type.shape);
  for (int d = 0; d < attrs.type.shape.rank; d++)
    operands[count++] = d ? kerf_build_splat(b, &row->type, 0) : row;
  return value ? kerf_build(b, KERF_OP_DYNAMIC_UPDATE_SLICE, NULL, operands, count)
               : kerf_build(b, KERF_OP_DYNAMIC_SLICE, &attrs, operands, count);
}

// Negative for a loop that cannot be gone back through.
static int64_t trips_to_record(const kerf_op *loop) {
  int64_t trips = kerf_known_trips(loop);
  for (int i = 0; i < loop->operand_count; i++) {
    const kerf_shape *shape = &loop->operands[i]->type.shape;
    if (shape->rank == KERF_MAX_RANK ||
        trips > KERF_MAX_ELEMENTS / kerf_max(kerf_shape_count(shape), 1))
      return -1;
  }
  return trips <= INT32_MAX ? trips : -1;
}

void kerf_record_loop(kerf_tape *t, const kerf_op *loop) {
  kerf_builder *b = t->b, outside = *b;
  const kerf_block *body = loop->regions[1];
  int count = loop->operand_count;
  int64_t trips = trips_to_record(loop);
  bool is_active = false;
  for (int i = 0; i < count; i++) is_active |= t->is_active[loop->results[i]->id];
  if (trips <= 0 || !is_active) {
    kerf_copy_op(b, loop, t->map);
    return;
  }
  kerf_builder_follow(b, loop);
  counted_loop l = {0};
  for (int i = 0; i < count; i++)
    KERF_PUSH(b->graph->arena, l.state, t->map[loop->operands[i]->id]);
  for (int i = 0; i < count; i++) {
    kerf_type type = stacked(loop->operands[i]->type, trips);
    KERF_PUSH(b->graph->arena, l.state, kerf_build_splat(b, &type, 0));
  }
  start_loop(b, &l, trips);
  kerf_value **args = b->block->args.at, **stacks = KERF_NEW(b->graph->arena, kerf_value *, count);
  for (int i = 0; i < count && !b->status; i++) {
    t->map[body->args.at[i]->id] = args[i];
    stacks[i] = use_row(b, args[count + i], l.trip, args[i]);
  }
  for (int i = 0; i < body->ops.count && !b->status; i++) kerf_copy_op(b, body->ops.at[i], t->map);
  for (int i = 0; i < 2 * count && !b->status; i++)
    kerf_block_add_result(b, b->block,
                          i < count ? t->map[body->results.at[i]->id] : stacks[i - count]);
  kerf_value **results = end_loop(b, &l);
  for (int i = 0; results && i < count; i++) {
    t->map[loop->results[i]->id] = results[i];
    t->stacks[loop->results[i]->id] = results[count + i];
  }
  outside.status = b->status;
  *b = outside;
}

// The state that goes back is the gradients of the loop's active state, and of what it captures.
static void build_trip_back(const kerf_backward *k, const counted_loop *l,
                            const kerf_values *captured, int64_t trips) {
  kerf_tape *t = k->tape;
  kerf_builder *b = k->b;
  const kerf_block *body = k->op->regions[1];
  kerf_value **args = b->block->args.at;
  kerf_value *row = kerf_build_binary(
      b, KERF_OP_SUBTRACT, kerf_build_splat(b, &l->trip->type, (double)(trips - 1)), l->trip);
  for (int i = 0; i < body->args.count; i++)
    t->map[body->args.at[i]->id] = kerf_build_reshape(
        b, use_row(b, t->stacks[k->op->results[i]->id], row, NULL), body->args.at[i]->type.shape);
  kerf_tape_replay(t, body);
  for (int i = 0; i < captured->count; i++) t->sums[captured->at[i]->id] = *args++;
  for (int i = 0; i < body->args.count; i++)
    if (t->is_active[body->args.at[i]->id]) kerf_tape_add(t, body->results.at[i], *args++);
  kerf_tape_go_back(t, body);
  for (int i = 0; i < captured->count; i++)
    kerf_block_add_result(b, b->block, kerf_tape_sum(t, captured->at[i]));
  for (int i = 0; i < body->args.count; i++)
    if (t->is_active[body->args.at[i]->id])
      kerf_block_add_result(b, b->block, kerf_tape_sum(t, body->args.at[i]));
}

void kerf_while_gradient(const kerf_backward *k) {
  kerf_tape *t = k->tape;
  const kerf_op *loop = k->op;
  int64_t trips = trips_to_record(loop);
  if (trips < 0)
    kerf_refuse_gradient(k, " unless an integer counts its trips between two constants");
  for (int i = 0; trips == 0 && i < loop->operand_count; i++)
    kerf_give(k, i, kerf_tape_sum(t, loop->results[i]));
  if (trips <= 0) return;
  kerf_values captured = captured_by(t, loop);
  counted_loop l = {0};
  for (int i = 0; i < captured.count; i++)
    KERF_PUSH(k->b->graph->arena, l.state, kerf_tape_sum(t, captured.at[i]));
  for (int i = 0; i < loop->operand_count; i++)
    if (t->is_active[loop->results[i]->id])
      KERF_PUSH(k->b->graph->arena, l.state, kerf_tape_sum(t, loop->results[i]));
  start_loop(k->b, &l, trips);
  if (!k->b->status) build_trip_back(k, &l, &captured, trips);
  kerf_value **results = end_loop(k->b, &l);
  for (int i = 0; results && i < captured.count; i++) t->sums[captured.at[i]->id] = *results++;
  for (int i = 0; results && i < loop->operand_count; i++)
    if (t->is_active[loop->results[i]->id]) kerf_give(k, i, *results++);
}
