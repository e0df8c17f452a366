// Exporters spell GELU in many ways, so it is known by its values: smooth ops on the product and on
// constants are worked out at some points.
#include "backends/gpu/epilogues.h"

#include <math.h>

#include "graph/ops/common/elementwise.h"
#include "graph/passes/analysis.h"

static const double POINTS[] = {-1e4, -30, -4, -2.7, -1.6, -0.8, -0.1, 0.3, 1.1, 2.2, 5, 40, 1e4};
static const double NEAR_ENOUGH = 1e-3;  // The two GELUs differ by 4.7e-4.

typedef struct chain {
  kerf_epilogue found;
  const kerf_value *bias;
  int open_uses;  // Of its members, by ops that are not yet known to be members.
} chain;

// A value that is computed from one product, element by element.
typedef struct member {
  chain *chain;
  bool is_linear, is_biased;
  double samples[KERF_COUNT(POINTS)];
} member;

typedef struct finder {
  kerf_arena *arena;
  const bool *fixed;
  const kerf_view *views;
  const int *uses;
  member **members;
  kerf_epilogue **ends;
} finder;

bool kerf_adds_row(const kerf_view *views, const bool *fixed, const kerf_value *x,
                   const kerf_value *row) {
  const kerf_view *product = &views[x->id], *bias = &views[row->id];
  const kerf_shape *shape = &product->base->type.shape;
  kerf_walk_order order = kerf_order_of(&x->type.shape, product->strides);
  kerf_walk_order wanted = kerf_order_of(shape, (int64_t[]){0, 1});
  kerf_walk_order spread = kerf_order_of(&row->type.shape, bias->strides);
  return kerf_order_is_dense(&order) &&
         kerf_shape_count(&x->type.shape) == kerf_shape_count(shape) && fixed[row->id] &&
         kerf_order_equal(&spread, &wanted) &&
         kerf_shape_count(&bias->base->type.shape) == shape->dims[1];
}

static bool is_gelu(const member *m) {
  for (size_t i = 0; i < KERF_COUNT(POINTS); i++) {
    double x = POINTS[i], want = x * (1 + erf(x * M_SQRT1_2)) / 2;
    if (!(fabs(m->samples[i] - want) <= NEAR_ENOUGH * fmax(1, want / 10))) return false;
  }
  return true;
}

static bool is_smooth(kerf_opcode code) {
  return (code >= KERF_OP_ADD && code <= KERF_OP_DIVIDE) || code == KERF_OP_NEGATE ||
         code == KERF_OP_POWER || code == KERF_OP_TANH || code == KERF_OP_ERF ||
         code == KERF_OP_ERFC || code == KERF_OP_EXP || code == KERF_OP_LOGISTIC;
}

static double constant_in(const kerf_value *value) {
  return kerf_splat_data(value) ? kerf_load(KERF_F32, kerf_splat_data(value), 0).f : NAN;
}

// Returns false unless each operand is a constant, or a member like `next`.
static bool sample(const finder *f, const kerf_op *op, member *next) {
  for (size_t p = 0; p < KERF_COUNT(POINTS); p++) {
    kerf_scalar x[2] = {0};
    for (int i = 0; i < op->operand_count; i++) {
      const member *m = f->members[op->operands[i]->id];
      if (m ? m->chain != next->chain || m->is_biased != next->is_biased
            : !kerf_splat_data(op->operands[i]))
        return false;
      x[i].f = m ? m->samples[p] : constant_in(op->operands[i]);
    }
    next->samples[p] = kerf_apply_element(kerf_op_def_of(op->code), op->attrs, KERF_F32, x).f;
  }
  next->is_linear = false;
  return true;
}

// `next` starts as the operand `side`. Sets `*activation` if the chain may end with the op.
static bool extend(const finder *f, const kerf_op *op, int side, member *next, int *activation) {
  const kerf_value *x = op->operands[side], *other = op->operands[op->operand_count - 1 - side];
  chain *c = next->chain;
  if (op->code == KERF_OP_RESHAPE) {
    if (next->is_linear) *activation = KERF_LINEAR;
    return true;
  }
  if (op->code == KERF_OP_ADD && !c->bias && f->views[x->id].base == c->found.dot->results[0] &&
      kerf_adds_row(f->views, f->fixed, x, other)) {
    c->bias = f->views[other->id].base;
    *activation = KERF_LINEAR;
    return next->is_biased = true;
  }
  if (op->code == KERF_OP_MAXIMUM && next->is_linear && constant_in(other) == 0) {
    *activation = KERF_RELU;
    next->samples[0] = NAN;  // Nothing follows.
    next->is_linear = false;
    return true;
  }
  if (!is_smooth(op->code) || !sample(f, op, next)) return false;
  if (is_gelu(next)) *activation = KERF_TANH_GELU;
  return true;
}

static void join(finder *f, const kerf_value *value, member m, int activation) {
  chain *c = m.chain;
  f->members[value->id] = kerf_arena_copy(f->arena, &m, sizeof m);
  if (c->open_uses == 0 && activation >= 0) {
    if (c->found.end) f->ends[c->found.end->id] = NULL;
    c->found = (kerf_epilogue){c->found.dot, m.is_biased ? c->bias : NULL, activation, value};
    f->ends[value->id] = &c->found;
  }
  c->open_uses += f->uses[value->id];
}

static void visit(void *context, const kerf_op *op) {
  finder *f = context;
  if (op->code == KERF_OP_DOT && op->operands[0]->type.shape.rank == 2 &&
      op->results[0]->type.dtype == KERF_F32) {
    member first = {KERF_NEW(f->arena, chain, 1), .is_linear = true};
    first.chain->found.dot = op;
    for (size_t p = 0; p < KERF_COUNT(POINTS); p++) first.samples[p] = POINTS[p];
    join(f, op->results[0], first, KERF_LINEAR);
    return;
  }
  for (int side = 0; side < op->operand_count && op->operand_count <= 2; side++) {
    if (!f->members[op->operands[side]->id]) continue;
    member next = *f->members[op->operands[side]->id];
    int activation = -1;
    if (!extend(f, op, side, &next, &activation)) return;
    for (int i = 0; i < op->operand_count; i++) {
      const member *used = f->members[op->operands[i]->id];
      next.chain->open_uses -= used && used->chain == next.chain;
    }
    join(f, op->results[0], next, activation);
    return;
  }
}

kerf_epilogue **kerf_find_epilogues(kerf_arena *arena, const kerf_graph *graph) {
  finder f = {arena,
              kerf_find_fixed(arena, graph),
              kerf_find_views(arena, graph),
              kerf_count_uses(arena, graph),
              KERF_NEW(arena, member *, graph->value_count),
              KERF_NEW(arena, kerf_epilogue *, graph->value_count)};
  kerf_walk(graph->body, visit, &f);
  return f.ends;
}
