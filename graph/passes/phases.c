// Guesses the phases of a training step that was differentiated elsewhere.
//
// Having state does not make a graph a training step: a KV cache, a recurrent state and a counter
// are state too. A step trains if it has a parameter. That is a variable which a product reads,
// whose next value is its old one moved by a gradient, and whose next value no product reads.
#include "graph/ops.h"
#include "graph/passes.h"
#include "graph/passes/analysis.h"

enum { NO_STATE = -1, FORWARD_AND_BACK = 2 };

typedef struct facts {
  int products;  // The most, up to FORWARD_AND_BACK, on any path from the state to the value.
  int updates;   // The variable, by value id, that it changes element by element; or NO_STATE.
  bool is_in_product;  // Some product depends on it.
} facts;

// A loop or a branch may hold any number of products.
static int products_in(const kerf_op *op) {
  if (kerf_op_is(op, KERF_CONTROL_FLOW)) return 1;
  return kerf_op_def_of(op->code)->flops || op->code == KERF_OP_GATHER ? 1 : 0;
}

static void look_forward(const kerf_op *op, facts *known) {
  facts found = {-1, NO_STATE};
  bool keeps_places = kerf_op_is(op, KERF_ELEMENTWISE) || op->code == KERF_OP_SCATTER ||
                      op->code == KERF_OP_RESHAPE || op->code == KERF_OP_TRANSPOSE ||
                      op->code == KERF_OP_SHARD || op->code == KERF_OP_BARRIER;
  for (int i = 0; i < op->operand_count; i++) {
    const facts *operand = &known[op->operands[i]->id];
    found.products = (int)kerf_max(found.products, operand->products);
    // An optimizer's own state also reaches the next weight, but no product reads that state.
    if (keeps_places && operand->updates != NO_STATE && known[operand->updates].is_in_product)
      found.updates = operand->updates;
  }
  // Their regions may read state that is no operand.
  if (kerf_op_is(op, KERF_CONTROL_FLOW | KERF_PER_DEVICE)) found.products = FORWARD_AND_BACK;
  if (found.products >= 0) found.products += products_in(op) + (op->code == KERF_OP_SCATTER);
  for (int i = 0; i < op->result_count; i++) {
    facts *own = &known[op->results[i]->id];
    bool is_state = kerf_is_state(op->results[i]);
    own->products = is_state ? 0 : (int)kerf_min(found.products, FORWARD_AND_BACK);
    own->updates = is_state ? op->results[i]->id : found.updates;
  }
}

static void mark_operands(void *context, const kerf_op *op) {
  bool *marks = context;
  for (int i = 0; i < op->operand_count; i++) marks[op->operands[i]->id] = true;
  for (int r = 0; r < op->region_count; r++) kerf_walk(op->regions[r], mark_operands, marks);
}

static bool has_marked_result(const kerf_op *op, const bool *marks) {
  for (int i = 0; i < op->result_count; i++)
    if (marks[op->results[i]->id]) return true;
  return false;
}

// Marks all that the marked values, and with `products` also the products, are made from.
static void mark_sources(const kerf_block *body, bool products, bool *marks) {
  for (int i = body->ops.count - 1; i >= 0; i--) {
    const kerf_op *op = body->ops.at[i];
    if (has_marked_result(op, marks) || (products && products_in(op))) mark_operands(marks, op);
  }
}

static bool has_parameter(const kerf_graph *graph, const facts *known) {
  const kerf_values *results = &graph->body->results;
  for (int i = kerf_own_result_count(graph); i < results->count; i += 2) {
    const facts *next = &known[results->at[i + 1]->id];
    if (next->updates == results->at[i]->id && next->products == FORWARD_AND_BACK &&
        !next->is_in_product)
      return true;
  }
  return false;
}

// The forward pass is what the loss is made from, and the loss is the first result to be computed
// from the parameters. A step without one has no forward pass of its own.
static const kerf_value *find_loss(const kerf_graph *graph, const facts *known) {
  const kerf_value *loss = NULL;
  for (int i = 0; i < kerf_own_result_count(graph); i++) {
    const kerf_value *result = graph->body->results.at[i];
    if (known[result->id].products > 0 && (!loss || result->op->position < loss->op->position))
      loss = result;
  }
  return loss;
}

static void set_phase(kerf_op *op, kerf_phase phase) {
  op->phase = phase;
  for (int r = 0; r < op->region_count; r++)
    for (int i = 0; i < op->regions[r]->ops.count; i++) set_phase(op->regions[r]->ops.at[i], phase);
}

void kerf_guess_phases(kerf_arena *scratch, kerf_graph *graph) {
  const kerf_block *body = graph->body;
  if (graph->state_count == 0 || kerf_trains(graph)) return;
  bool *is_in_product = KERF_NEW(scratch, bool, graph->value_count);
  mark_sources(body, true, is_in_product);
  facts *known = KERF_NEW(scratch, facts, graph->value_count);
  for (int id = 0; id < graph->value_count; id++)
    known[id] = (facts){-1, NO_STATE, is_in_product[id]};
  for (int i = 0; i < body->ops.count; i++) look_forward(body->ops.at[i], known);
  if (!has_parameter(graph, known)) return;

  bool *is_forward = KERF_NEW(scratch, bool, graph->value_count);
  const kerf_value *loss = find_loss(graph, known);
  if (loss) is_forward[loss->id] = true;
  mark_sources(body, false, is_forward);
  bool *is_next = KERF_NEW(scratch, bool, graph->value_count);
  for (int i = kerf_own_result_count(graph) + 1; i < body->results.count; i += 2)
    is_next[body->results.at[i]->id] = true;
  for (int i = 0; i < body->ops.count; i++) {
    kerf_op *op = body->ops.at[i];
    if (has_marked_result(op, is_next))
      set_phase(op, KERF_UPDATE);
    else if (!has_marked_result(op, is_forward))
      set_phase(op, products_in(op) || has_marked_result(op, is_in_product) ? KERF_BACKWARD
                                                                            : KERF_UPDATE);
  }
}
