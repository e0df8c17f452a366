#include "partitioner/core/factors.h"

const kerf_dim_factors *kerf_factors_of(const kerf_node *node, int tensor, int dim) {
  static const kerf_dim_factors none = {0};
  if (node->rule->factors.count == 0) return &none;
  return tensor < node->operand_count ? &node->rule->operands[tensor][dim]
                                      : &node->rule->results[tensor - node->operand_count][dim];
}

bool kerf_tensor_has_factor(const kerf_node *node, int tensor, int factor) {
  for (int d = 0; d < node->tensors[tensor]->shape->rank; d++) {
    const kerf_dim_factors *factors = kerf_factors_of(node, tensor, d);
    for (int i = 0; i < factors->count; i++)
      if (factors->at[i] == factor) return true;
  }
  return false;
}

// A shard must be one run of its dimension. So a factor can be split only if each device has just
// one index of every factor before it; this returns false if that is not so.
static bool join_factors(const kerf_grid *grid, const kerf_rule *rule, const kerf_split *splits,
                         const kerf_dim_factors *factors, kerf_split *joined) {
  *joined = (kerf_split){0};
  int64_t major_size = 1;
  bool one_index_each = true;
  for (int i = 0; i < factors->count; i++) {
    const kerf_split *split = &splits[factors->at[i]];
    int64_t size = rule->factors.at[factors->at[i]].size;
    if (split->count > 0) {
      if (!one_index_each || joined->count + split->count > KERF_MAX_MESH_AXES) return false;
      for (int k = 0; k < split->count; k++) joined->axes[joined->count++] = split->axes[k];
      joined->units = major_size * split->units;
    }
    one_index_each &= kerf_split_parts(grid, split) == size && (size == 1 || split->units == size);
    major_size *= size;
  }
  kerf_split_merge_axes(grid, joined);
  return true;
}

// The dimensions of a halo factor share its axes, but each has its own units. An operand that lacks
// the axes stays whole, since each device can then take what it needs. So does a single result.
static kerf_split halo_split(const kerf_grid *grid, const kerf_node *node, kerf_split split,
                             int tensor, int dim) {
  const kerf_edge *edge = node->tensors[tensor];
  const kerf_split *own = &edge->sharding[dim];
  kerf_axis_set axes = kerf_grid_overlaps(grid, kerf_split_axes(&split, 1));
  bool is_filter = tensor == 1 && node->op->code == KERF_OP_CONVOLUTION;
  bool stays_whole =
      tensor < node->operand_count
          ? !is_filter && !(axes & kerf_split_axes(edge->sharding, edge->shape->rank))
          : edge->shape->dims[dim] == 1;
  if (split.count == 0 || stays_whole) return (kerf_split){0};
  bool has_these_axes =
      own->count == split.count && kerf_split_shared_prefix(own, &split) == split.count;
  split.units = has_these_axes ? own->units : edge->shape->dims[dim];
  return split;
}

static bool has_halo(const kerf_node *node, const kerf_dim_factors *factors) {
  return factors->count == 1 && node->rule->factors.at[factors->at[0]].has_halo;
}

kerf_split kerf_node_split(const kerf_grid *grid, const kerf_node *node, const kerf_split *splits,
                           int tensor, int dim) {
  const kerf_dim_factors *factors = kerf_factors_of(node, tensor, dim);
  // Several results take their units from the first.
  if (has_halo(node, factors))
    return halo_split(grid, node, splits[factors->at[0]],
                      (int)kerf_min(tensor, node->operand_count), dim);
  if (factors->count == 1) return splits[factors->at[0]];
  kerf_split joined;
  join_factors(grid, node->rule, splits, factors, &joined);
  return joined;
}

void kerf_node_sharding(const kerf_grid *grid, const kerf_node *node, const kerf_split *splits,
                        int tensor, kerf_split *sharding) {
  for (int d = 0; d < node->tensors[tensor]->shape->rank; d++)
    sharding[d] = kerf_node_split(grid, node, splits, tensor, d);
}

kerf_axis_set kerf_node_partial(const kerf_node *node, const kerf_split *splits) {
  kerf_axis_set partial = node->partial_axes;
  for (int f = 0; f < node->rule->factors.count; f++)
    if (node->rule->factors.at[f].kind == KERF_FACTOR_REDUCTION)
      partial |= kerf_split_axes(&splits[f], 1);
  return partial;
}

static bool all_dimensions_join(const kerf_grid *grid, const kerf_node *node,
                                const kerf_split *splits) {
  for (int t = 0; t < node->tensor_count; t++) {
    for (int d = 0; d < node->tensors[t]->shape->rank; d++) {
      const kerf_dim_factors *factors = kerf_factors_of(node, t, d);
      kerf_split joined;
      if (factors->count > 1 && !join_factors(grid, node->rule, splits, factors, &joined))
        return false;
    }
  }
  return true;
}

bool kerf_split_follow(kerf_split *split, const kerf_split *wanted, kerf_axis_set taken) {
  int shared = kerf_split_shared_prefix(split, wanted);
  if (shared == wanted->count) {
    if (shared == split->count) split->units = kerf_gcd(split->units, wanted->units);
    return true;
  }
  if (shared < split->count) return false;
  int count = shared;
  while (count < wanted->count && !(taken & kerf_axis_bit(wanted->axes[count]))) count++;
  if (count > shared) *split = kerf_split_prefix(wanted, count);
  return count == wanted->count;
}

kerf_fit kerf_offer_factor(const kerf_grid *grid, const kerf_node *node, kerf_split *splits,
                           int factor, const kerf_split *split) {
  if (node->rule->factors.at[factor].kind == KERF_FACTOR_WHOLE) return KERF_FIT_NO_RULE;
  kerf_split before = splits[factor];
  if (node->rule->factors.at[factor].kind == KERF_FACTOR_MANUAL)
    return kerf_split_shared_prefix(&before, split) == split->count ? KERF_FIT_TAKEN
                                                                    : KERF_FIT_CONFLICT;
  kerf_axis_set taken = kerf_grid_overlaps(
      grid, node->manual | node->partial_axes | kerf_split_axes(splits, node->rule->factors.count));
  bool followed = kerf_split_follow(&splits[factor], split, taken);
  bool changed = splits[factor].count != before.count || splits[factor].units != before.units;
  if (changed && !all_dimensions_join(grid, node, splits)) {
    splits[factor] = before;
    return KERF_FIT_NO_RULE;
  }
  return followed ? KERF_FIT_TAKEN : KERF_FIT_CONFLICT;
}

// How many leading axes of `split` leave each device one index of a factor of `size`, with units to
// spare for the next factor; or -1.
static int axes_that_use_up(const kerf_grid *grid, const kerf_split *split, int64_t size) {
  if (split->units % size != 0 || split->units == size) return -1;
  int64_t parts = 1;
  for (int i = 0; i < split->count; i++) {
    if (parts == size) return i;
    parts *= grid->axes[split->axes[i]].axis.size;
  }
  return -1;
}

// Where a factor of `size` ends inside an axis, the rest of that axis can go to the `next` factor.
static void divide_axis_at(const kerf_grid *grid, kerf_split *split, int64_t size,
                           const kerf_factor *next) {
  if (next->kind == KERF_FACTOR_WHOLE || split->units % size != 0) return;
  for (int i = 0; i < split->count; i++) {
    int parts = grid->axes[split->axes[i]].axis.size;
    if (size < parts && parts % size == 0 && kerf_gcd(next->size, parts / size) > 1)
      kerf_split_divide_axis(grid, split, i, (int)size);
    if (size % parts != 0) return;
    size /= parts;
  }
}

static kerf_fit offer_dimension(const kerf_grid *grid, const kerf_node *node, kerf_split *splits,
                                const kerf_dim_factors *factors, kerf_split split) {
  if (has_halo(node, factors)) {
    split.units = 1;  // Its dimensions have their own.
    return kerf_offer_factor(grid, node, splits, factors->at[0], &split);
  }
  for (int i = 0; i < factors->count; i++) {
    int64_t size = node->rule->factors.at[factors->at[i]].size;
    if (i + 1 < factors->count)
      divide_axis_at(grid, &split, size, &node->rule->factors.at[factors->at[i + 1]]);
    int used = i + 1 < factors->count ? axes_that_use_up(grid, &split, size) : -1;
    kerf_split share = kerf_split_prefix(&split, used < 0 ? split.count : used);
    share.units = kerf_gcd(split.units, size);
    if (used != 0) {
      if (share.units == 1 && split.units > 1) return KERF_FIT_NO_RULE;
      kerf_fit fit = kerf_offer_factor(grid, node, splits, factors->at[i], &share);
      if (used < 0 || fit != KERF_FIT_TAKEN) return fit;
    }
    split.count -= used;
    split.units /= size;
    for (int k = 0; k < split.count; k++) split.axes[k] = split.axes[k + used];
  }
  return KERF_FIT_NO_RULE;
}

kerf_fit kerf_offer_sharding(const kerf_grid *grid, const kerf_node *node, kerf_split *splits,
                             int tensor, const kerf_split *sharding) {
  for (int f = 0; grid->manual_mesh && f < node->rule->factors.count; f++)
    if (node->rule->factors.at[f].kind == KERF_FACTOR_MANUAL) splits[f] = node->splits[f];
  kerf_fit worst = KERF_FIT_TAKEN;
  for (int d = 0; d < node->tensors[tensor]->shape->rank; d++) {
    if (sharding[d].count == 0) continue;
    kerf_fit fit =
        offer_dimension(grid, node, splits, kerf_factors_of(node, tensor, d), sharding[d]);
    if (fit > worst) worst = fit;
  }
  return worst;
}
