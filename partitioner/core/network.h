// The network: a graph as the partitioner sees it, flat, and with all that it decides.
//
// An edge holds a value's sharding. A node holds a split for each factor of an op; these give the
// shardings in which the op reads its operands and writes its results. Wherever that is not the
// edge's sharding, lowering reshards. So any choice of splits is correct, and a poor one is only
// slow.
#ifndef KERF_PARTITIONER_CORE_NETWORK_H
#define KERF_PARTITIONER_CORE_NETWORK_H

#include "graph/rule.h"
#include "partitioner/core/split.h"
#include "partitioner/partition.h"

// Control flow has a node for each result: a tie, which gives one sharding to all the values that
// stand for that result. Checks have none, since they run on device 0.
typedef struct kerf_node {
  const kerf_op *op;
  int index;                        // In the order of the graph.
  int operand_count, tensor_count;  // The results follow the operands.
  struct kerf_edge **tensors;
  const kerf_rule *rule;  // Empty on a mesh of one device.
  kerf_split *splits;     // By factor.
  kerf_axis_set manual;   // Those of any of its tensors. It takes no more of them.
  kerf_axis_set
      partial_axes;  // Those over which it reads partial sums, and so writes one. Nor these.
} kerf_node;

typedef struct kerf_use {
  kerf_node *node;
  int operand;
  struct kerf_use *earlier;
} kerf_use;

typedef enum kerf_origin {
  KERF_FROM_ACTIVATIONS,
  KERF_FROM_ONE_INPUT,  // An argument, a barrier over a constant, or a view of one.
  KERF_FROM_WEIGHTS     // Variables and constants alone.
} kerf_origin;

typedef struct kerf_edge {
  const kerf_value *value;
  const kerf_shape *shape;
  kerf_split *sharding;
  kerf_node *producer;  // NULL for the graph's arguments.
  kerf_use *last_use;
  kerf_origin origin;
  int stage;
  // The mesh that its annotation refers to; NULL if the annotation does not hold in this network.
  const kerf_mesh *annotated;
  const struct kerf_config_rule *rule;  // That shards it, or NULL.
  bool is_read;                         // By any op, or as a result.
  bool is_late;    // No contraction and no control flow depends on it, as none does on a gradient.
  bool is_pinned;  // Even its units stay as they are.
  unsigned closed_dims;        // A bit for each dimension that takes no more axes.
  kerf_axis_set barred;        // Axes that its uses cannot ask of it.
  kerf_axis_set manual;        // Axes along which it differs between devices, in manual code.
  kerf_axis_set partial_axes;  // Axes over which it stays a partial sum, for its one use to add to.
  kerf_axis_set replicated;    // Axes that its annotation keeps from it.
  struct kerf_edge *alike;     // The next in its sharding group, which is a ring; or NULL.
} kerf_edge;

typedef struct kerf_network {
  kerf_arena *arena;
  const kerf_graph *graph;
  kerf_grid grid;
  kerf_edge *edges;  // By value id. An id that the graph does not use has no `value`.
  KERF_ARRAY(kerf_node *) nodes;
  kerf_weight_choice weights;
  bool trains;  // As kerf_trains says of the graph.
  bool shards_state;
  int most_factors;  // Of any node.
} kerf_network;

// Nothing in it is split yet.
kerf_network *kerf_network_new(kerf_arena *arena, const kerf_graph *graph, const kerf_mesh *mesh);

static inline kerf_edge *kerf_edge_of(const kerf_network *network, const kerf_value *value) {
  return &network->edges[value->id];
}
// The variable that the edge is a box of, or NULL.
const struct kerf_variable *kerf_edge_variable(const kerf_edge *edge);

#endif
