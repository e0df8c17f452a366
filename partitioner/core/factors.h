// Between the cuts of a node's factors and those of its tensors' dimensions.
//
// `cuts` is always an array by factor: the node's own, or one that is being tried.
#ifndef KERF_PARTITIONER_CORE_FACTORS_H
#define KERF_PARTITIONER_CORE_FACTORS_H

#include "partitioner/core/network.h"

const kerf_dim_factors *kerf_factors_of(const kerf_node *node, int tensor, int dim);
bool kerf_tensor_has_factor(const kerf_node *node, int tensor, int factor);

// The cut of one dimension, and of all, in which the node reads or writes a tensor.
kerf_cut kerf_node_cut(const kerf_grid *grid, const kerf_node *node, const kerf_cut *cuts,
                       int tensor, int dim);
void kerf_node_layout(const kerf_grid *grid, const kerf_node *node, const kerf_cut *cuts,
                      int tensor, kerf_cut *layout);
// The axes over which the node's results are partial.
kerf_axis_set kerf_node_partial(const kerf_node *node, const kerf_cut *cuts);

typedef enum kerf_fit {
  KERF_FIT_TAKEN,
  KERF_FIT_CONFLICT,  // The factor is split another way, or another factor has the axis.
  KERF_FIT_NO_RULE    // The op cannot be split like that.
} kerf_fit;

// These add axes to `cuts` and coarsen their units, as far as the rule and the other cuts allow.
kerf_fit kerf_offer_factor(const kerf_grid *grid, const kerf_node *node, kerf_cut *cuts, int factor,
                           const kerf_cut *cut);
// Returns the worst fit of any dimension.
kerf_fit kerf_offer_layout(const kerf_grid *grid, const kerf_node *node, kerf_cut *cuts, int tensor,
                           const kerf_cut *layout);

// Grows `cut` towards `wanted`, up to the first axis in `taken`; or if both have the same axes,
// gives it units that suit both. Returns whether it now has all the axes of `wanted`.
bool kerf_cut_follow(kerf_cut *cut, const kerf_cut *wanted, kerf_axis_set taken);

#endif
