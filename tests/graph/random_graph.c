#include "tests/graph/random_graph.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "graph/evaluate.h"
#include "graph/variable.h"
#include "tests/graph/generator.h"

enum { MAX_POOLED_ELEMENTS = 2048, MAX_POOLED_RANK = 5, MAX_DEPTH = 2 };

// A source's floats are multiples of 1/32 up to this, which even bf16 holds exactly.
static const double source_bound = 1;

int64_t gen_size(generator *g) {
  static const int64_t sizes[] = {1, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 12, 17, 33};
  return gen_one_in(g, 60) ? 0 : GEN_CHOICE(g, sizes);
}

kerf_list gen_permutation(generator *g, int rank) {
  kerf_list order = {.count = rank};
  for (int i = 0; i < rank; i++) {
    int64_t j = gen_between(g, 0, i);
    order.at[i] = order.at[j];
    order.at[j] = i;
  }
  return order;
}

kerf_list gen_subset(generator *g, int rank) {
  kerf_list dims = {0};
  for (int d = 0; d < rank; d++)
    if (gen_one_in(g, 2)) kerf_list_push(&dims, d);
  return dims;
}

static kerf_tensor random_tensor(generator *g, const kerf_type *type) {
  kerf_tensor tensor = {*type, kerf_arena_alloc(g->arena, kerf_type_bytes(type), 1)};
  for (int64_t i = 0; i < kerf_shape_count(&type->shape); i++) {
    kerf_scalar value = {.i = gen_between(g, -3, 9)};
    if (kerf_dtype_is_float(type->dtype))
      value.f = source_bound * (double)gen_between(g, -32, 32) / 32;
    else if (type->dtype == KERF_BOOL)
      value.u &= 1;
    else if (gen_one_in(g, 16))
      value.u = kerf_random_bits(&g->random);
    kerf_store(type->dtype, tensor.data, i, value);
  }
  return tensor;
}

tracked gen_source(generator *g, kerf_dtype dtype, kerf_shape shape) {
  kerf_tensor tensor = random_tensor(g, &(kerf_type){dtype, shape});
  tracked t = {.bound = source_bound};
  int64_t kind = g->args.count == 0 ? 0 : gen_between(g, 0, 5);
  if (kind < 3) {
    t.value = kerf_block_add_arg(g->b, g->b->graph->body, &tensor.type);
    t.value->name = kerf_arena_printf(g->arena, "arg%d", g->args.count);
    KERF_PUSH(g->arena, g->args, tensor);
  } else if (kind < 5) {
    kerf_variable *variable = KERF_NEW(g->arena, kerf_variable, 1);
    variable->name = kerf_arena_printf(g->arena, "w%d", g->variable_count++);
    variable->type = tensor.type;
    kerf_variable_from_memory(variable, tensor.data, false);
    t.value = kerf_build_variable(g->b, variable);
  } else {
    t.value = kerf_build_constant(g->b, &tensor);
  }
  return t;
}

static bool suits(tracked t, unsigned kind, int min_rank, int max_rank) {
  const kerf_type *type = &t.value->type;
  if ((kind & FLOAT_VALUE) && !kerf_dtype_is_float(type->dtype)) return false;
  if ((kind & INTEGER_VALUE) && !kerf_dtype_is_integer(type->dtype)) return false;
  if ((kind & EXACT_VALUE) && t.error > 0) return false;
  return type->shape.rank >= min_rank && type->shape.rank <= max_rank;
}

tracked gen_pick(generator *g, unsigned kind, int min_rank, int max_rank) {
  static const kerf_dtype floats[] = {KERF_F32, KERF_F32, KERF_F32, KERF_F32, KERF_F32,
                                      KERF_F32, KERF_F64, KERF_F16, KERF_BF16};
  static const kerf_dtype integers[] = {KERF_I32, KERF_I32, KERF_I32, KERF_I8,  KERF_I16,
                                        KERF_I64, KERF_U8,  KERF_U16, KERF_U32, KERF_U64};
  for (int i = g->pool.count - 1; i >= 0; i--)
    if (suits(g->pool.at[i], kind, min_rank, max_rank) && !gen_one_in(g, 4)) return g->pool.at[i];
  bool integer = (kind & INTEGER_VALUE) || (!(kind & FLOAT_VALUE) && gen_one_in(g, 5));
  kerf_dtype dtype = integer ? GEN_CHOICE(g, integers) : GEN_CHOICE(g, floats);
  kerf_shape shape = {.rank = (int)gen_between(g, kerf_min(kerf_max(min_rank, 1), max_rank),
                                               kerf_min(kerf_max(min_rank, 4), max_rank))};
  do {
    for (int d = 0; d < shape.rank; d++) shape.dims[d] = gen_size(g);
  } while (kerf_shape_count(&shape) > MAX_POOLED_ELEMENTS / 2);
  return gen_source(g, dtype, shape);
}

tracked gen_pick_like(generator *g, const kerf_type *type) {
  for (int i = g->pool.count - 1; i >= 0; i--)
    if (kerf_type_equal(&g->pool.at[i].value->type, type) && gen_one_in(g, 2)) return g->pool.at[i];
  return gen_source(g, type->dtype, type->shape);
}

static double last_place(kerf_dtype dtype) { return ldexp(1, -kerf_dtypes[dtype].mantissa_bits); }

tracked gen_moved(kerf_value *value, tracked from) {
  return (tracked){value, from.bound, from.error};
}

tracked gen_either(kerf_value *value, tracked x, tracked y) {
  return (tracked){value, fmax(x.bound, y.bound), fmax(x.error, y.error)};
}

tracked gen_rounded(kerf_value *value, double bound, double error) {
  kerf_dtype dtype = value->type.dtype;
  if (!kerf_dtype_is_float(dtype)) return (tracked){value};
  // Half a unit for the rounding; and four of the type that is computed in, for an approximation.
  double computed = last_place(dtype == KERF_F64 ? KERF_F64 : KERF_F32);
  double subnormal = dtype == KERF_F16 ? 0x1p-24 : 0x1p-126;
  return (tracked){value, bound,
                   error + (bound + error) * (last_place(dtype) / 2 + 4 * computed) + subnormal};
}

tracked gen_summed(kerf_value *value, int64_t terms, double bound, double error) {
  kerf_dtype dtype = value->type.dtype;
  double count = (double)terms, total = count * bound;
  double per_step = last_place(dtype == KERF_F64 ? KERF_F64 : KERF_F32) / 2;
  // Partial sums may also be rounded to the value's own type before they are combined.
  return gen_rounded(value, total, count * error + total * (count * per_step + last_place(dtype)));
}

tracked gen_splat(generator *g, const kerf_type *type, double value) {
  if (gen_one_in(g, 2)) return (tracked){kerf_build_splat(g->b, type, value), fabs(value)};
  kerf_value *scalar = kerf_build_splat(g->b, &(kerf_type){.dtype = type->dtype}, value);
  return (tracked){kerf_build_broadcast(g->b, scalar, type->shape, (kerf_list){0}), fabs(value)};
}

tracked gen_binary(generator *g, kerf_opcode code, tracked x, tracked y) {
  kerf_value *value = kerf_build_binary(g->b, code, x.value, y.value);
  if (code == KERF_OP_MAXIMUM || code == KERF_OP_MINIMUM) return gen_either(value, x, y);
  if (code != KERF_OP_MULTIPLY) return gen_rounded(value, x.bound + y.bound, x.error + y.error);
  return gen_rounded(value, x.bound * y.bound, (x.bound + x.error) * y.error + x.error * y.bound);
}

tracked gen_scaled(generator *g, tracked x, double factor) {
  return gen_binary(g, KERF_OP_MULTIPLY, x, gen_splat(g, &x.value->type, factor));
}

// The largest power of two that is at most `limit`.
static double power_of_two_within(double limit) { return exp2(floor(log2(limit))); }

void gen_offer(generator *g, tracked t) {
  const kerf_type *type = &t.value->type;
  bool is_float = kerf_dtype_is_float(type->dtype);
  if (kerf_shape_count(&type->shape) > MAX_POOLED_ELEMENTS || type->shape.rank > MAX_POOLED_RANK)
    return;
  if (!is_float) t = (tracked){t.value};
  if (t.bound > 8) t = gen_scaled(g, t, power_of_two_within(8 / t.bound));
  // A tolerance that is a large part of the values would let a wrong answer through.
  if (is_float && t.error > t.bound * (kerf_dtypes[type->dtype].size == 2 ? 0.05 : 3e-4)) return;
  KERF_PUSH(g->arena, g->pool, t);
}

// Takes some steps in the builder's block, and returns a value of the type of `state` that depends
// on the last float that they made. The value keeps within the bound and the error of `state`, so
// those hold after any number of trips.
static kerf_value *next_state(generator *g, tracked state) {
  int pooled = g->pool.count;
  KERF_PUSH(g->arena, g->pool, state);
  g->depth++;
  for (int64_t n = gen_between(g, 1, 3); n > 0; n--) gen_step(g);
  g->depth--;
  tracked last = gen_pick(g, FLOAT_VALUE, 0, MAX_POOLED_RANK);
  g->pool.count = pooled;
  const kerf_type *type = &state.value->type;
  if (!kerf_shape_equal(&last.value->type.shape, &type->shape)) {
    kerf_value *flat =
        kerf_build_reshape(g->b, last.value, KERF_SHAPE(kerf_shape_count(&last.value->type.shape)));
    kerf_value *top = kerf_build_combine(g->b, KERF_OP_MAXIMUM, flat, KERF_LIST(0));
    top = kerf_build_binary(g->b, KERF_OP_MAXIMUM, top, kerf_build_splat(g->b, &top->type, -1));
    last = (tracked){kerf_build_broadcast(g->b, top, type->shape, (kerf_list){0}),
                     fmax(last.bound, 1), last.error};
  }
  last = gen_rounded(kerf_build_convert(g->b, last.value, type->dtype), last.bound, last.error);
  double weight = fmin(1, fmin(state.bound / last.bound, state.error / last.error)) / 8;
  tracked kept = gen_scaled(g, state, 0.5);
  return gen_binary(g, KERF_OP_ADD, kept, gen_scaled(g, last, power_of_two_within(weight))).value;
}

// An f32 value whose error leaves room for the roundings of next_state.
static tracked pick_state(generator *g) {
  tracked x = gen_pick(g, FLOAT_VALUE, 0, MAX_POOLED_RANK);
  x = gen_rounded(kerf_build_convert(g->b, x.value, KERF_F32), fmax(x.bound, 1), x.error);
  x.error = fmax(x.error, 64 * last_place(KERF_F32) * x.bound);
  return x;
}

static void add_while(generator *g) {
  kerf_builder *b = g->b;
  const kerf_type counter = {.dtype = KERF_I32};
  tracked state = pick_state(g);
  kerf_value *operands[] = {kerf_build_splat(b, &counter, 0), state.value};
  kerf_block *outer = b->block, *regions[] = {kerf_block_new(b), kerf_block_new(b)};
  for (int r = 0; r < 2; r++)
    for (int i = 0; i < 2; i++) kerf_block_add_arg(b, regions[r], &operands[i]->type);
  b->block = regions[0];
  kerf_value *trips = kerf_build_splat(b, &counter, (double)gen_between(g, 0, 3));
  kerf_block_add_result(b, b->block, kerf_build_compare(b, KERF_LT, b->block->args.at[0], trips));
  b->block = regions[1];
  kerf_value *one = kerf_build_splat(b, &counter, 1);
  kerf_block_add_result(b, b->block, kerf_build_binary(b, KERF_OP_ADD, b->block->args.at[0], one));
  kerf_block_add_result(b, regions[1], next_state(g, gen_moved(regions[1]->args.at[1], state)));
  b->block = outer;
  kerf_op *op = kerf_build_op(b, &(kerf_op_spec){KERF_OP_WHILE, 2, 2, operands, regions});
  if (op) gen_offer(g, gen_moved(op->results[1], state));
}

static void add_case(generator *g) {
  kerf_builder *b = g->b;
  tracked state = pick_state(g);
  kerf_value *index = gen_source(g, KERF_I32, (kerf_shape){0}).value;
  kerf_block *outer = b->block, *regions[3];
  int count = (int)gen_between(g, 1, 3);
  for (int r = 0; r < count; r++) {
    b->block = regions[r] = kerf_block_new(b);
    kerf_block_add_result(b, regions[r], gen_one_in(g, 4) ? state.value : next_state(g, state));
  }
  b->block = outer;
  kerf_op *op = kerf_build_op(b, &(kerf_op_spec){KERF_OP_CASE, 1, count, &index, regions});
  if (op) gen_offer(g, gen_moved(op->results[0], state));
}

void gen_step(generator *g) {
  int64_t roll = gen_between(g, g->depth < MAX_DEPTH ? 0 : 2, 31);
  if (roll < 2)
    (roll ? add_while : add_case)(g);
  else
    (roll < 19 ? gen_arithmetic_recipe(g) : gen_movement_recipe(g))(g);
}

static void note_uses(const kerf_block *block, bool *used) {
  for (int i = 0; i < block->ops.count; i++) {
    const kerf_op *op = block->ops.at[i];
    for (int k = 0; k < op->operand_count; k++) used[op->operands[k]->id] = true;
    for (int r = 0; r < op->region_count; r++) note_uses(op->regions[r], used);
  }
}

// Returns what nothing uses, and now and then a value from the middle.
static double *add_results(generator *g) {
  kerf_graph *graph = g->b->graph;
  bool *used = KERF_NEW(g->arena, bool, graph->value_count);
  double *tolerances = KERF_NEW(g->arena, double, g->pool.count);
  note_uses(graph->body, used);
  for (int i = 0; i < g->pool.count; i++) {
    tracked t = g->pool.at[i];
    if (used[t.value->id] && i + 1 < g->pool.count && !gen_one_in(g, 5)) continue;
    // The reference may err to one side, and what is compared with it to the other.
    tolerances[graph->body->results.count] = 2 * t.error;
    kerf_block_add_result(g->b, graph->body, t.value);
  }
  return tolerances;
}

static void abort_on_error(kerf_status status, uint64_t seed) {
  if (!status) return;
  (void)fprintf(stderr, "random graph %" PRIu64 ": %s\n", seed, kerf_status_message(status));
  abort();
}

random_graph random_graph_new(kerf_arena *arena, uint64_t seed, int steps) {
  random_graph random = {.seed = seed, .graph = kerf_graph_new(arena)};
  kerf_builder b = kerf_builder_for(random.graph);
  generator g = {.random = {seed}, .b = &b, .arena = arena};
  for (int i = 0; i < steps || g.pool.count == 0; i++) {
    gen_step(&g);
    abort_on_error(b.status, seed);
  }
  random.tolerances = add_results(&g);
  random.args = g.args.at;
  random.expected = random_graph_results(arena, random.graph);
  abort_on_error(
      kerf_evaluate(&(kerf_eval){.arena = arena}, random.graph, random.args, random.expected),
      seed);
  return random;
}

kerf_tensor *random_graph_results(kerf_arena *arena, const kerf_graph *graph) {
  const kerf_values *values = &graph->body->results;
  kerf_tensor *results = KERF_NEW(arena, kerf_tensor, values->count);
  for (int i = 0; i < values->count; i++) {
    size_t bytes = kerf_type_bytes(&values->at[i]->type);
    results[i] = (kerf_tensor){values->at[i]->type, kerf_arena_alloc(arena, bytes, 1)};
    memset(results[i].data, 0xff, bytes);
  }
  return results;
}

bool random_graph_agrees(const random_graph *random, const kerf_tensor *results) {
  for (int r = 0; r < random->graph->body->results.count; r++) {
    const kerf_tensor *want = &random->expected[r], *got = &results[r];
    kerf_dtype dtype = want->type.dtype;
    if (!kerf_type_equal(&got->type, &want->type)) {
      printf("\nseed %" PRIu64 ": result %d is %s, expected %s\n", random->seed, r,
             KERF_TYPE_TEXT(&got->type), KERF_TYPE_TEXT(&want->type));
      return false;
    }
    for (int64_t i = 0; i < kerf_shape_count(&want->type.shape); i++) {
      kerf_scalar x = kerf_load(dtype, got->data, i), y = kerf_load(dtype, want->data, i);
      if (kerf_dtype_is_float(dtype) ? fabs(x.f - y.f) <= random->tolerances[r] : x.u == y.u)
        continue;
      printf("\nseed %" PRIu64 ": result %d (%s) at %" PRId64 " is %.9g, expected %.9g within %g\n",
             random->seed, r, KERF_TYPE_TEXT(&want->type), i, kerf_load_double(dtype, got->data, i),
             kerf_load_double(dtype, want->data, i), random->tolerances[r]);
      return false;
    }
  }
  return true;
}
