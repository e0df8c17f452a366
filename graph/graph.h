// The IR: a graph of ops over tensors in SSA form, with nested blocks for regions.
//
// A graph lives in one arena and never changes once it is built, but for its shardings and
// phases. A pass
// builds a new graph from an old one (see build.h), and keeps its facts in arrays indexed by id.
#ifndef KERF_GRAPH_GRAPH_H
#define KERF_GRAPH_GRAPH_H

#include "base/arena.h"
#include "graph/opcode.h"
#include "graph/sharding.h"

typedef struct kerf_op kerf_op;
typedef struct kerf_block kerf_block;

typedef struct kerf_value {
  kerf_type type;
  const kerf_block *block;        // Where it is defined.
  kerf_op *op;                    // NULL for a block's argument.
  int index;                      // Among the op's results, or the block's arguments.
  int id;                         // Unique in the graph, and below its `value_count`.
  const kerf_sharding *sharding;  // An annotation, or NULL.
  const char *name;               // Of an argument of the graph; else NULL.
} kerf_value;

typedef KERF_ARRAY(kerf_value *) kerf_values;

// The value of a small argument, for a size that follows from it.
enum { KERF_MOST_KNOWN_BYTES = 192 };
typedef struct kerf_known_value {
  bool is_known, is_used;
  _Alignas(int64_t) char data[KERF_MOST_KNOWN_BYTES];
} kerf_known_value;

// Ops are in an order in which they can run.
struct kerf_block {
  kerf_values args;
  KERF_ARRAY(kerf_op *) ops;
  kerf_values results;
  kerf_known_value *
      *known;  // By argument, in the body of a graph that is being imported; else NULL.
};

// The part of a training step that an op belongs to. A graph that does not train is all forward.
typedef enum kerf_phase { KERF_FORWARD, KERF_BACKWARD, KERF_UPDATE } kerf_phase;

struct kerf_op {
  kerf_opcode code;
  int position;  // Among the ops of its block.
  int operand_count, result_count, region_count;
  kerf_value **operands, **results;
  kerf_block **regions;
  const kerf_attrs *attrs;  // Never NULL.
  kerf_loc loc;
  const char *scope;  // The name scope, dotted: "encoder.layer.3.attention". May be NULL.
  const kerf_placement *placement;  // Or NULL. It outlives the graph.
  kerf_phase phase;
};

typedef struct kerf_graph {
  kerf_arena *arena;
  kerf_block *body;
  int value_count, op_count;
  // The body's results end with this many pairs: the value of a mutable variable's op, and the
  // value that the variable is to have after the run.
  int state_count;
  kerf_mesh mesh;  // What the shardings' axes refer to.
} kerf_graph;

kerf_graph *kerf_graph_new(kerf_arena *arena);

// How many of the body's results come before the pairs of state.
static inline int kerf_own_result_count(const kerf_graph *graph) {
  return graph->body->results.count - 2 * graph->state_count;
}

// Whether the graph is a training step, which is one that has an update.
bool kerf_trains(const kerf_graph *graph);

// Checks every op against its shape rule, and that each value is defined before it is used.
KERF_MUST_USE kerf_status kerf_verify(const kerf_graph *graph);
// Returns MLIR text in the `kerf` dialect, which the reader takes back.
const char *kerf_print(kerf_arena *arena, const kerf_graph *graph);
// The same for equal graphs in any process. It takes a variable by its name and type, and covers
// the mesh and the annotations, but not locations, scopes or the names of arguments.
uint64_t kerf_graph_hash(const kerf_graph *graph);

#endif
