// Between the splits of a node's factors and those of its tensors' dimensions.
//
// `splits` is always an array by factor: the node's own, or one that is being tried.
#ifndef KERF_PARTITIONER_CORE_FACTORS_H
#define KERF_PARTITIONER_CORE_FACTORS_H

#include "partitioner/core/network.h"

const kerf_dim_factors *kerf_factors_of(const kerf_node *node, int tensor, int dim);
bool kerf_tensor_has_factor(const kerf_node *node, int tensor, int factor);

// The split of one dimension, and of all, in which the node reads or writes a tensor.
kerf_split kerf_node_split(const kerf_grid *grid, const kerf_node *node, const kerf_split *splits,
                           int tensor, int dim);
void kerf_node_sharding(const kerf_grid *grid, const kerf_node *node, const kerf_split *splits,
                        int tensor, kerf_split *sharding);
// The axes over which the node's results are partial.
kerf_axis_set kerf_node_partial(const kerf_node *node, const kerf_split *splits);

typedef enum kerf_fit {
  KERF_FIT_TAKEN,
  KERF_FIT_CONFLICT,  // The factor is split another way, or another factor has the axis.
  KERF_FIT_NO_RULE    // The op cannot be split like that.
} kerf_fit;

// These add axes to `splits` and coarsen their units, as far as the rule and the other splits
// allow.
kerf_fit kerf_offer_factor(const kerf_grid *grid, const kerf_node *node, kerf_split *splits,
                           int factor, const kerf_split *split);
// Returns the worst fit of any dimension.
kerf_fit kerf_offer_sharding(const kerf_grid *grid, const kerf_node *node, kerf_split *splits,
                             int tensor, const kerf_split *sharding);

// Grows `split` towards `wanted`, up to the first axis in `taken`; or if both have the same axes,
// gives it units that suit both. Returns whether it now has all the axes of `wanted`.
bool kerf_split_follow(kerf_split *split, const kerf_split *wanted, kerf_axis_set taken);

#endif
