// Propagation: spreads splits along factors until nothing changes. Splits only ever gain axes or
// get coarser units, so the time is about linear in the graph.
//
// A split goes forward from an op to its results whenever they can take it. It goes backward to an
// operand only when all that operand's uses ask for it, so going backward never adds a transfer.
#ifndef KERF_PARTITIONER_PROPAGATE_PROPAGATE_H
#define KERF_PARTITIONER_PROPAGATE_PROPAGATE_H

#include "partitioner/core/network.h"

typedef struct kerf_propagator kerf_propagator;

// Starts from the splits that the edges have.
kerf_propagator *kerf_propagator_new(kerf_arena *scratch, kerf_network *network);

// Seeds. Each returns whether the split could be taken.
bool kerf_seed_dimension(kerf_propagator *p, kerf_edge *edge, int dim, const kerf_split *split);
bool kerf_seed_factor(kerf_propagator *p, kerf_node *node, int factor, const kerf_split *split);

// Calls `watch`, which may be NULL, after each visit to a node. Stops and returns false as soon as
// that does; the caller must then undo.
bool kerf_propagate(kerf_propagator *p, bool (*watch)(void *context, const kerf_node *node),
                    void *context);

// Lets the splits reach as far as they can without passing a contraction, and then on. So a
// contraction sees what is asked of its result before it chooses.
void kerf_propagate_contractions_last(kerf_propagator *p);

// Makes all changes so far final; or takes back those that are not, so that a seed can be tried.
void kerf_propagator_keep(kerf_propagator *p);
void kerf_propagator_undo(kerf_propagator *p);

#endif
