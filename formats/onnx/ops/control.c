// Branches and loops.
#include "formats/onnx/site.h"

enum { MOST_UNROLLED_TRIPS = 4096 };

static kerf_value **run(onnx_site *s, const onnx_graph *graph, kerf_value *const *args, int count) {
  kerf_value **results = onnx_try_graph(s, graph, args, count);
  onnx_check(s);
  return results;
}

static void give(onnx_site *s, kerf_value *const *results, int count) {
  ONNX_DEMAND(s, count >= s->out_count, "has %d outputs, and its graph gives %d", s->out_count,
              count);
  for (int i = 0; i < s->out_count; i++) s->out[i] = results[i];
}

// Tries to build with control flow. If that fails, as when shapes differ from one way through to
// another, it returns the error and leaves the builder as it was.
static kerf_status attempt(onnx_site *s, void (*build)(onnx_site *s)) {
  kerf_block *block = s->b->block;
  onnx_site *trial = kerf_arena_copy(s->arena, s, sizeof *s);
  if (!setjmp(trial->escape)) build(trial);
  s->b->block = block;
  return kerf_builder_take_status(s->b);
}

// The numbers that decide the way through, which must then be known. Otherwise `error` stands.
static onnx_numbers decider(onnx_site *s, kerf_status error, const kerf_value *value) {
  kerf_tensor known = {0};
  kerf_status_free(
      value ? kerf_fold(s->arena, value, MOST_UNROLLED_TRIPS, KERF_FOLD_ARGUMENTS, &known) : NULL);
  if (value && !known.data)
    s->b->status = error;
  else
    kerf_status_free(error);
  return onnx_settle(s, value);
}

static void close_region(onnx_site *s, kerf_value *const *results, int count) {
  for (int i = 0; i < count; i++) {
    ONNX_REFUSE_IF(s, onnx_items(results[i]), "has a sequence that depends on data");
    kerf_block_add_result(s->b, s->b->block, results[i]);
  }
}

static const onnx_graph *branch(onnx_site *s, bool which) {
  return onnx_body(s, which ? "then_branch" : "else_branch");
}

static void build_case(onnx_site *s) {
  kerf_value *index = kerf_build_convert(s->b, s->in[0], KERF_I32);
  kerf_block *outer = s->b->block, *regions[2];
  for (int i = 0; i < 2; i++) {
    regions[i] = s->b->block = kerf_block_new(s->b);
    close_region(s, run(s, branch(s, i), NULL, 0), branch(s, i)->outputs.count);
  }
  s->b->block = outer;
  const kerf_op *op = kerf_build_op(s->b, &(kerf_op_spec){KERF_OP_CASE, 1, 2, &index, regions});
  onnx_check(s);
  give(s, op->results, op->result_count);
}

static void choose(onnx_site *s) {
  const onnx_graph *branches[] = {branch(s, false), branch(s, true)};
  s->in[0] = onnx_reshape(s, s->in[0], (kerf_shape){0});
  onnx_numbers known = onnx_fold(s, s->in[0], KERF_FOLD_WEIGHTS);
  if (known.count < 0) {
    kerf_status error = attempt(s, build_case);
    if (!error) return;
    known = decider(s, error, s->in[0]);
  }
  const onnx_graph *taken = branches[*known.at != 0];
  give(s, run(s, taken, NULL, 0), taken->outputs.count);
}

static kerf_value **with_starts(onnx_site *s, int before, kerf_value *index, int rank) {
  kerf_value **operands = KERF_NEW(s->arena, kerf_value *, before + rank);
  for (int d = 0; d < rank; d++)
    operands[before + d] = d ? kerf_build_splat(s->b, &index->type, 0) : index;
  return operands;
}

kerf_value *onnx_row(onnx_site *s, kerf_value *x, kerf_value *index) {
  kerf_attrs attrs = {x->type};
  attrs.type.shape.dims[onnx_axis(s, 0, onnx_rank(x))] = 1;
  if (onnx_size(s, x, 0) == 0)
    x = kerf_build_splat(s->b, &attrs.type, 0);  // For a loop of no trips.
  kerf_value **operands = with_starts(s, 1, index, onnx_rank(x));
  operands[0] = x;
  return kerf_nn_pick(
      s->b, kerf_build(s->b, KERF_OP_DYNAMIC_SLICE, &attrs, operands, 1 + onnx_rank(x)), 0, 0);
}

static kerf_value *with_row(onnx_site *s, kerf_block *body, kerf_value *row, int64_t trips) {
  kerf_type type = (row = kerf_nn_add_dim(s->b, row, 0))->type;
  type.shape.dims[0] = trips;
  kerf_value **operands = with_starts(s, 2, body->args.at[0], onnx_rank(row));
  operands[0] = kerf_block_add_arg(s->b, body, &type);
  operands[1] = row;
  return trips ? kerf_build(s->b, KERF_OP_DYNAMIC_UPDATE_SLICE, NULL, operands, 2 + onnx_rank(row))
               : operands[0];
}

void onnx_repeat(onnx_site *s, onnx_loop *loop) {
  kerf_builder *b = s->b;
  kerf_block *outer = b->block, *body = b->block = kerf_block_new(b),
             *condition = kerf_block_new(b);
  kerf_value *index = kerf_block_add_arg(b, body, &(kerf_type){KERF_I64});
  kerf_values values = {0}, first = {0};
  int carried = loop->carried.count;
  for (int i = 0; i < carried; i++) {
    ONNX_REFUSE_IF(s, onnx_items(loop->carried.at[i]), "has a sequence that depends on data");
    kerf_value *arg = kerf_block_add_arg(b, body, &loop->carried.at[i]->type);
    KERF_PUSH(s->arena, values, arg);
  }
  loop->trip(s, loop->context, index, &values);
  kerf_block_add_result(b, body, kerf_build_with(b, KERF_OP_ADD, index, 1));
  for (int i = carried; i < values.count; i++)
    if (!onnx_items(values.at[i])) values.at[i] = with_row(s, body, values.at[i], loop->trips);
  close_region(s, values.at, values.count);

  b->block = condition;
  for (int i = 0; i < body->args.count; i++)
    kerf_block_add_arg(b, condition, &body->args.at[i]->type);
  kerf_value *limit =
      loop->limit ? loop->limit : kerf_build_splat(b, &index->type, (double)loop->trips);
  kerf_value *goes_on = kerf_build_compare(b, KERF_LT, condition->args.at[0], limit);
  kerf_block_add_result(b, condition,
                        loop->has_condition
                            ? kerf_build_binary(b, KERF_OP_AND, goes_on, condition->args.at[1])
                            : goes_on);
  b->block = outer;
  for (int i = 0; i < body->args.count; i++) {
    kerf_value *start = i > 0 && i <= carried ? loop->carried.at[i - 1]
                                              : kerf_build_splat(b, &body->args.at[i]->type, 0);
    KERF_PUSH(s->arena, first, start);
  }
  const kerf_op *op = kerf_build_op(b, &(kerf_op_spec){KERF_OP_WHILE, first.count, 2, first.at,
                                                       (kerf_block *[]){condition, body}});
  onnx_check(s);
  loop->carried = (kerf_values){op->results + 1, op->result_count - 1};
}

// `values` has the condition and then the carried values. Inside the body that condition is true.
static void loop_trip(onnx_site *s, void *context, kerf_value *index, kerf_values *values) {
  const onnx_graph *body = onnx_body(s, "body");
  ONNX_DEMAND(s, body->outputs.count >= values->count, "has a body that gives too few outputs");
  kerf_value **args = KERF_NEW(s->arena, kerf_value *, values->count + 1);
  for (int i = 0; i <= values->count; i++)
    args[i] = i == 0   ? index
              : i == 1 ? kerf_build_splat(s->b, &(kerf_type){KERF_BOOL}, 1)
                       : values->at[i - 1];
  bool is_stacking = body->outputs.count > values->count, heeds = s->in[1];
  *values = (kerf_values){run(s, body, args, values->count + 1), body->outputs.count,
                          body->outputs.count};
  ONNX_DEMAND(s, !onnx_items(*values->at), "needs a condition");
  *values->at = heeds ? onnx_reshape(s, *values->at, (kerf_shape){0}) : args[1];
  onnx_numbers known = onnx_fold(s, *values->at, KERF_FOLD_WEIGHTS);
  if (context) ((onnx_loop *)context)->has_condition |= known.count < 0 || !*known.at;
  ONNX_REFUSE_IF(s, context && is_stacking && ((onnx_loop *)context)->has_condition,
                 "has a size that depends on data");
}

static kerf_values first_values(onnx_site *s) {
  kerf_values values = {0};
  kerf_value *condition = s->in[1] ? onnx_reshape(s, s->in[1], (kerf_shape){0})
                                   : kerf_build_splat(s->b, &(kerf_type){KERF_BOOL}, 1);
  KERF_PUSH(s->arena, values, condition);
  for (int i = 2; i < s->in_count; i++) {
    ONNX_DEMAND(s, s->in[i], "leaves an input out");
    KERF_PUSH(s->arena, values, s->in[i]);
  }
  return values;
}

static void build_while(onnx_site *s) {
  onnx_loop loop = {KERF_MAX_ELEMENTS, .carried = first_values(s), loop_trip, &loop};
  kerf_fold_reach reach = onnx_body(s, "body")->outputs.count > loop.carried.count
                              ? KERF_FOLD_ARGUMENTS
                              : KERF_FOLD_WEIGHTS;
  onnx_numbers limit = onnx_fold(s, s->in[0], reach),
               starts = onnx_fold(s, *loop.carried.at, reach);
  if (limit.count == 1)
    loop.trips = kerf_max(*limit.at, 0);
  else if (s->in[0])
    loop.limit = onnx_reshape(s, s->in[0], (kerf_shape){0});
  if (starts.count == 1 && !*starts.at) loop.trips = 0, loop.limit = NULL;
  loop.has_condition = starts.count < 0;
  ONNX_REFUSE_IF(s, reach == KERF_FOLD_ARGUMENTS && (loop.limit || loop.trips == KERF_MAX_ELEMENTS),
                 "has a size that depends on data");
  onnx_repeat(s, &loop);
  give(s, loop.carried.at + 1, loop.carried.count - 1);
}

// A loop whose shapes change from trip to trip is written out.
static void general_loop(onnx_site *s) {
  ONNX_DEMAND(s, !onnx_items(s->in[0]) && !onnx_items(s->in[1]), "needs a count and a condition");
  kerf_status error = attempt(s, build_while);
  if (!error) return;
  onnx_numbers limit = decider(s, error, s->in[0]);
  kerf_values values = first_values(s);
  int carried = values.count, outputs = onnx_body(s, "body")->outputs.count;
  kerf_values *rows = KERF_NEW(s->arena, kerf_values, outputs + 1);
  for (int trip = 0; (limit.count < 1 || trip < *limit.at) && *onnx_settle(s, *values.at).at;
       trip++) {
    ONNX_REFUSE_IF(s, trip == MOST_UNROLLED_TRIPS, "changes its shapes in more than %d trips",
                   MOST_UNROLLED_TRIPS);
    values.count = carried;
    loop_trip(s, NULL, kerf_build_splat(s->b, &(kerf_type){KERF_I64}, trip), &values);
    for (int i = carried; i < outputs; i++) {
      ONNX_DEMAND(s, !onnx_items(values.at[i]), "stacks a sequence");
      KERF_PUSH(s->arena, rows[i], values.at[i]);
    }
  }
  for (int i = carried; i < values.count; i++)
    values.at[i] = kerf_nn_stack(s->b, rows[i].at, rows[i].count, 0);
  give(s, values.at + 1, values.count - 1);
}

static void scan_trip(onnx_site *s, KERF_UNUSED void *context, kerf_value *index,
                      kerf_values *values) {
  const onnx_graph *body = onnx_body(s, "body");
  ONNX_DEMAND(s, body->outputs.count >= values->count, "has a body that gives too few outputs");
  for (int i = values->count; i < s->in_count; i++) {
    kerf_value *row = onnx_row(s, s->in[i], index);
    KERF_PUSH(s->arena, *values, row);
  }
  *values = (kerf_values){run(s, body, values->at, values->count), body->outputs.count};
}

static int64_t nth(onnx_site *s, const char *name, int index) {
  onnx_numbers list = onnx_list(s, name, NULL);
  return index < list.count ? list.at[index] : 0;
}

static void scan(onnx_site *s) {
  ONNX_REFUSE_IF(s, s->opset < 9, "is from before opset 9");
  int64_t scanned = onnx_int(s, "num_scan_inputs", 0);
  ONNX_DEMAND(s, scanned > 0 && scanned <= s->in_count, "needs something to scan");
  int carried = s->in_count - (int)scanned;
  for (int i = 0; i < s->in_count; i++) {
    ONNX_DEMAND(s, s->in[i], "leaves an input out");
    if (i < carried) continue;
    s->in[i] = kerf_nn_move_dim(
        s->b, s->in[i], onnx_axis(s, nth(s, "scan_input_axes", i - carried), onnx_rank(s->in[i])),
        0);
    if (nth(s, "scan_input_directions", i - carried))
      s->in[i] = kerf_nn_reverse(s->b, s->in[i], KERF_LIST(0));
    ONNX_DEMAND(s, onnx_size(s, s->in[i], 0) == onnx_size(s, s->in[carried], 0),
                "scans inputs of different lengths");
  }
  onnx_loop loop = {onnx_size(s, s->in[carried], 0), .carried = {s->in, carried}, scan_trip};
  onnx_repeat(s, &loop);
  give(s, loop.carried.at, loop.carried.count);
  onnx_find(s, "scan_output_axes"), onnx_find(s, "scan_output_directions");
  for (int i = carried; i < s->out_count; i++) {
    if (nth(s, "scan_output_directions", i - carried))
      s->out[i] = kerf_nn_reverse(s->b, s->out[i], KERF_LIST(0));
    s->out[i] = kerf_nn_move_dim(
        s->b, s->out[i], 0,
        onnx_axis(s, nth(s, "scan_output_axes", i - carried), onnx_rank(s->out[i])));
  }
}

const onnx_rule kerf_onnx_control[] = {
    {"If", choose, 1}, {"Loop", general_loop, 0, ONNX_SEQUENCES}, {"Scan", scan, 1}, {0}};
