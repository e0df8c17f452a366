// Going forward through a graph and then back, while both passes are built into another graph.
#ifndef KERF_GRAPH_GRADIENT_TAPE_H
#define KERF_GRAPH_GRADIENT_TAPE_H

#include "graph/nn/expansions.h"
#include "graph/ops.h"

// The arrays are indexed by the old graph's value ids.
typedef struct kerf_tape {
  kerf_builder *b;
  kerf_value **map;
  kerf_value **sums;    // The gradient so far, or NULL.
  kerf_value **stacks;  // Of a loop's result: what that part of its state was before each trip.
  bool *is_active;      // It is a float that depends on something whose gradient is wanted.
  int *stamps, last_stamp;
  bool *is_masked;  // Its gradient has come through a select, by elementwise ops.
} kerf_tape;

// The caller then maps the arguments, and marks the active ones.
kerf_tape kerf_tape_for(kerf_builder *b, const kerf_graph *graph);
void kerf_tape_activate(kerf_tape *tape, const kerf_block *block);
void kerf_tape_replay(kerf_tape *tape, const kerf_block *block);
// It ignores a value that is not active, and converts `gradient` to the value's type.
void kerf_tape_add(kerf_tape *tape, const kerf_value *value, kerf_value *gradient);
kerf_value *kerf_tape_sum(kerf_tape *tape, const kerf_value *value);  // Zeros in place of NULL.
void kerf_tape_go_back(kerf_tape *tape, const kerf_block *block);
// As kerf_copy_op, for a loop that is to be gone back through.
void kerf_record_loop(kerf_tape *tape, const kerf_op *loop);

// What an op's gradient works with. It is called if any result has a gradient.
typedef struct kerf_backward {
  kerf_tape *tape;
  kerf_builder *b;
  const kerf_op *op;       // The old graph's.
  kerf_value **x;          // Its operands in the new graph,
  kerf_value *result, *g;  // and there its first result, with that one's gradient.
} kerf_backward;

static inline bool kerf_wants(const kerf_backward *k, int operand) {
  return k->tape->is_active[k->op->operands[operand]->id];
}
static inline void kerf_give(const kerf_backward *k, int operand, kerf_value *gradient) {
  kerf_tape_add(k->tape, k->op->operands[operand], gradient);
}
// `why` goes on from "has no gradient".
void kerf_refuse_gradient(const kerf_backward *k, const char *why);
// Goes back through another way to compute the op's results.
void kerf_go_back_through(const kerf_backward *k, kerf_expansion *expansion);

#endif
