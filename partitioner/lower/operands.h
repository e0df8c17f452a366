// The state of lowering one device's graph, and how an op gets its operands: in the sharding that
// it reads, on the stage that it runs on.
//
// Every device walks all the ops, and builds only those of its own stages. No choice depends on the
// device, so all devices reach the same collectives in the same order.
#ifndef KERF_PARTITIONER_LOWER_OPERANDS_H
#define KERF_PARTITIONER_LOWER_OPERANDS_H

#include "partitioner/lower/combine_all_reduces.h"
#include "partitioner/lower/op_order.h"
#include "partitioner/lower/reshard.h"
#include "partitioner/stages/assignment.h"

typedef struct kerf_lowering {
  kerf_emitter e;  // For `stage`. Its device is negative if that is not one of the device's.
  const kerf_plan *plan;
  const kerf_assignment *assignment;
  int host;  // The stage of device 0 alone, if there are several.
  int device, stage;
  int *channels;  // The next of each stage, and last that of the transfers.
  kerf_op_order op_order;
  struct kerf_lowered *values;  // By value id,
  kerf_value **region_map;      // as is this.
  int64_t gathered_bytes;       // Of weights, so far.
  kerf_plan *listing;           // Gets the collectives of the stages that the device leads.
  bool is_unlisted;             // While gathering results.
  bool keeps_annotations;       // For a graph that is to be partitioned in its turn.
} kerf_lowering;

// `l` has its emitter's builder and scratch, its plan, its host and its device.
void kerf_lowering_init(kerf_lowering *l);
// Starts on a graph, with none of its values known.
void kerf_lowering_start(kerf_lowering *l, const kerf_assignment *assignment);
void kerf_enter_stage(kerf_lowering *l, int stage);

// The rest is for the stage that was entered. Values are NULL on a device that is not in it.
static inline bool kerf_takes_part(const kerf_lowering *l) { return l->e.device >= 0; }
static inline const kerf_edge *kerf_edge_here(const kerf_lowering *l, const kerf_value *value) {
  return kerf_edge_of(l->assignment->networks.at[l->stage], value);
}

// Runs the node, and defines its results.
void kerf_lower_node(kerf_lowering *l, const kerf_node *node);
// The same for a group of several ops.
void kerf_lower_op_group(kerf_lowering *l, const kerf_op_group *group);
// Defines a tensor of the node from the shard that the node wrote.
void kerf_define_result(kerf_lowering *l, const kerf_node *node, int tensor, kerf_value *written);
// Defines a value from its shard in its edge's sharding.
void kerf_define(kerf_lowering *l, const kerf_value *value, kerf_value *shard);
// Notes where a deferred value would be made. An argument comes with its whole, on device 0.
void kerf_defer(kerf_lowering *l, const kerf_value *value, kerf_value *whole);
// Defines an argument from the shard that the caller gives, on the argument's own stage.
void kerf_define_given(kerf_lowering *l, const kerf_value *arg, const kerf_split *sharding,
                       kerf_value *shard);

kerf_value *kerf_lower_value(kerf_lowering *l, const kerf_value *value, const kerf_split *sharding);
kerf_value *kerf_lower_operand(kerf_lowering *l, const kerf_node *node, int operand);
// Returns the whole value on device 0, and NULL on the others. It may enter another stage.
kerf_value *kerf_gather(kerf_lowering *l, const kerf_value *value);

#endif
