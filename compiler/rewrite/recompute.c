// What the backward pass does not keep of the forward pass, it makes again where it first needs it.
//
// It never keeps a value that is a function of one other, if that function can fuse into its
// readers. To save more, the forward pass is cut into runs, at points where little crosses, and
// only what crosses is kept.
#include <math.h>

#include "compiler/rewrite/passes.h"
#include "graph/build.h"
#include "graph/ops.h"
#include "graph/passes/analysis.h"

typedef struct fact {
  int last_forward_use;  // A position, as is the next.
  int next_cut;
  bool is_activation, is_saved, is_saved_whole;  // The last, for an op that fuses no operand.
} fact;

typedef struct recomputer {
  kerf_builder b;
  const kerf_block *body;
  fact *facts;                  // By old value id, as are the maps.
  kerf_value **first, **again;  // What the forward pass reads, and what the rest does.
  const kerf_op *user;
  bool has_cuts;
  void (*visit)(struct recomputer *r, const kerf_value *input);
} recomputer;

static void visit_inputs_of(void *context, const kerf_op *op) {
  recomputer *r = context;
  for (int i = 0; i < op->operand_count; i++)
    if (op->operands[i]->block == r->body) r->visit(r, op->operands[i]);
  for (int k = 0; k < op->region_count; k++)
    for (int i = 0; i < op->regions[k]->results.count; i++)
      if (op->regions[k]->results.at[i]->block == r->body)
        r->visit(r, op->regions[k]->results.at[i]);
}

// With those that its regions take from the body.
static void visit_inputs(recomputer *r, const kerf_op *op) {
  visit_inputs_of(r, op);
  for (int k = 0; k < op->region_count; k++) kerf_walk(op->regions[k], visit_inputs_of, r);
}

static void note_use(recomputer *r, const kerf_value *input) {
  fact *f = &r->facts[input->id];
  if (r->user->phase == KERF_FORWARD)
    f->last_forward_use = r->user->position;
  else
    f->is_saved = true;
  f->is_saved_whole |= r->user->phase != KERF_FORWARD && !kerf_op_is(r->user, KERF_ELEMENTWISE);
  for (int i = 0; i < r->user->result_count; i++)
    r->facts[r->user->results[i]->id].is_activation |=
        f->is_activation || !input->op || kerf_op_has_effects(r->user);
}

// Sets `next_cut` of all values. There are about as many runs as each has products.
static void choose_cuts(kerf_arena *arena, const recomputer *r) {
  int count = r->body->ops.count;
  // By position: all that is saved up to there, and what crosses after it.
  double *saved = KERF_NEW(arena, double, count + 1),
         *crossing = KERF_NEW(arena, double, count + 1), products = 1;
  for (int p = 0; p < count; p++) {
    const kerf_op *op = r->body->ops.at[p];
    for (int i = 0;
         op->phase == KERF_FORWARD && op->code != KERF_OP_BROADCAST && i < op->result_count; i++) {
      const fact *f = &r->facts[op->results[i]->id];
      double bytes = f->is_activation ? (double)kerf_type_bytes(&op->results[i]->type) : 0;
      saved[p] += f->is_saved * bytes;
      crossing[p] += bytes;
      crossing[kerf_max(f->last_forward_use, p)] -= bytes;
    }
    products += op->phase == KERF_FORWARD && kerf_op_def_of(op->code)->flops;
    saved[p + 1] = saved[p];
    crossing[p + 1] += crossing[p];
  }
  double share = saved[count] / sqrt(products);
  for (int first = 0, cut; first < count; first = cut + 1) {
    cut = first;
    while (cut + 1 < count && saved[cut] - saved[first] <= share / 2) cut++;
    for (int p = cut; p < count && saved[p] - saved[first] <= share; p++)
      if (crossing[p] < crossing[cut]) cut = p;
    for (int p = first; p <= cut; p++)
      for (int i = 0; i < r->body->ops.at[p]->result_count; i++)
        r->facts[r->body->ops.at[p]->results[i]->id].next_cut = cut;
  }
}

static bool is_cheap(const recomputer *r, const kerf_value *value) {
  const kerf_op *op = value->op;
  if (!kerf_op_is(op, KERF_ELEMENTWISE) || r->facts[value->id].is_saved_whole) return false;
  int activations = 0;
  for (int i = 0; i < op->operand_count; i++) {
    if (kerf_splat_data(op->operands[i])) continue;
    if (activations++ || op->operands[i]->type.dtype != value->type.dtype) return false;
  }
  return true;
}

static bool is_kept(const recomputer *r, const kerf_value *value) {
  const fact *f = &r->facts[value->id];
  if (!f->is_activation || kerf_op_is(value->op, KERF_CONTROL_FLOW) ||
      kerf_op_has_effects(value->op))
    return true;
  return r->has_cuts ? f->last_forward_use > f->next_cut : !is_cheap(r, value);
}

static void make_again(recomputer *r, const kerf_value *value) {
  if (r->again[value->id]) return;
  visit_inputs(r, value->op);
  kerf_op *copy = kerf_copy_op(&r->b, value->op, r->again);
  if (copy) copy->phase = KERF_BACKWARD;
}

static void copy(recomputer *r, const kerf_op *op) {
  bool is_forward = op->phase == KERF_FORWARD;
  if (!is_forward) visit_inputs(r, op);
  kerf_copy_op(&r->b, op, is_forward ? r->first : r->again);
  for (int i = 0; i < op->result_count; i++) {
    int id = op->results[i]->id;
    if (!is_forward)
      r->first[id] = r->again[id];
    else if (is_kept(r, op->results[i]))
      r->again[id] = r->first[id];
  }
}

kerf_status kerf_recompute_activations(kerf_arena *arena, bool saves_memory, kerf_graph **graph) {
  const kerf_block *body = (*graph)->body;
  int count = (*graph)->value_count;
  recomputer r = {kerf_builder_for(kerf_graph_new(arena)),
                  body,
                  KERF_NEW(arena, fact, count),
                  KERF_NEW(arena, kerf_value *, count),
                  KERF_NEW(arena, kerf_value *, count),
                  .has_cuts = saves_memory,
                  .visit = note_use};
  for (int p = 0; p < body->ops.count; p++) visit_inputs(&r, r.user = body->ops.at[p]);
  if (saves_memory) choose_cuts(arena, &r);
  r.visit = make_again;
  for (int i = 0; i < body->args.count; i++) {
    const kerf_value *arg = body->args.at[i];
    r.first[arg->id] = r.again[arg->id] = kerf_block_add_arg(&r.b, r.b.block, &arg->type);
    r.first[arg->id]->name = arg->name;
  }
  for (int p = 0; p < body->ops.count; p++) copy(&r, body->ops.at[p]);
  for (int i = 0; i < body->results.count; i++)
    kerf_block_add_result(&r.b, r.b.block, r.first[body->results.at[i]->id]);
  r.b.graph->state_count = (*graph)->state_count;
  *graph = r.b.graph;
  return kerf_builder_take_status(&r.b);
}
