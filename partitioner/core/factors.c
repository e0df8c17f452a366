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
static bool join_factors(const kerf_grid *grid, const kerf_rule *rule, const kerf_cut *cuts,
                         const kerf_dim_factors *factors, kerf_cut *joined) {
  *joined = (kerf_cut){0};
  int64_t major_size = 1;
  bool one_index_each = true;
  for (int i = 0; i < factors->count; i++) {
    const kerf_cut *cut = &cuts[factors->at[i]];
    int64_t size = rule->factors.at[factors->at[i]].size;
    if (cut->count > 0) {
      if (!one_index_each || joined->count + cut->count > KERF_MAX_MESH_AXES) return false;
      for (int k = 0; k < cut->count; k++) joined->axes[joined->count++] = cut->axes[k];
      joined->units = major_size * cut->units;
    }
    one_index_each &= kerf_cut_parts(grid, cut) == size && (size == 1 || cut->units == size);
    major_size *= size;
  }
  kerf_cut_merge_axes(grid, joined);
  return true;
}

// The dimensions of a halo factor share its axes, but each has its own units. An operand that lacks
// the axes stays whole, since each device can then take what it needs. So does a single result.
static kerf_cut halo_cut(const kerf_grid *grid, const kerf_node *node, kerf_cut cut, int tensor,
                         int dim) {
  const kerf_site *site = node->tensors[tensor];
  const kerf_cut *own = &site->layout[dim];
  kerf_axis_set axes = kerf_grid_overlaps(grid, kerf_cut_axes(&cut, 1));
  bool is_filter = tensor == 1 && node->op->code == KERF_OP_CONVOLUTION;
  bool stays_whole = tensor < node->operand_count
                         ? !is_filter && !(axes & kerf_cut_axes(site->layout, site->shape->rank))
                         : site->shape->dims[dim] == 1;
  if (cut.count == 0 || stays_whole) return (kerf_cut){0};
  bool has_these_axes = own->count == cut.count && kerf_cut_shared_prefix(own, &cut) == cut.count;
  cut.units = has_these_axes ? own->units : site->shape->dims[dim];
  return cut;
}

static bool has_halo(const kerf_node *node, const kerf_dim_factors *factors) {
  return factors->count == 1 && node->rule->factors.at[factors->at[0]].has_halo;
}

kerf_cut kerf_node_cut(const kerf_grid *grid, const kerf_node *node, const kerf_cut *cuts,
                       int tensor, int dim) {
  const kerf_dim_factors *factors = kerf_factors_of(node, tensor, dim);
  // Several results take their units from the first.
  if (has_halo(node, factors))
    return halo_cut(grid, node, cuts[factors->at[0]], (int)kerf_min(tensor, node->operand_count),
                    dim);
  if (factors->count == 1) return cuts[factors->at[0]];
  kerf_cut joined;
  join_factors(grid, node->rule, cuts, factors, &joined);
  return joined;
}

void kerf_node_layout(const kerf_grid *grid, const kerf_node *node, const kerf_cut *cuts,
                      int tensor, kerf_cut *layout) {
  for (int d = 0; d < node->tensors[tensor]->shape->rank; d++)
    layout[d] = kerf_node_cut(grid, node, cuts, tensor, d);
}

kerf_axis_set kerf_node_partial(const kerf_node *node, const kerf_cut *cuts) {
  kerf_axis_set partial = node->owed;
  for (int f = 0; f < node->rule->factors.count; f++)
    if (node->rule->factors.at[f].kind == KERF_FACTOR_REDUCTION)
      partial |= kerf_cut_axes(&cuts[f], 1);
  return partial;
}

static bool all_dimensions_join(const kerf_grid *grid, const kerf_node *node,
                                const kerf_cut *cuts) {
  for (int t = 0; t < node->tensor_count; t++) {
    for (int d = 0; d < node->tensors[t]->shape->rank; d++) {
      const kerf_dim_factors *factors = kerf_factors_of(node, t, d);
      kerf_cut joined;
      if (factors->count > 1 && !join_factors(grid, node->rule, cuts, factors, &joined))
        return false;
    }
  }
  return true;
}

bool kerf_cut_follow(kerf_cut *cut, const kerf_cut *wanted, kerf_axis_set taken) {
  int shared = kerf_cut_shared_prefix(cut, wanted);
  if (shared == wanted->count) {
    if (shared == cut->count) cut->units = kerf_gcd(cut->units, wanted->units);
    return true;
  }
  if (shared < cut->count) return false;
  int count = shared;
  while (count < wanted->count && !(taken & kerf_axis_bit(wanted->axes[count]))) count++;
  if (count > shared) *cut = kerf_cut_prefix(wanted, count);
  return count == wanted->count;
}

kerf_fit kerf_offer_factor(const kerf_grid *grid, const kerf_node *node, kerf_cut *cuts, int factor,
                           const kerf_cut *cut) {
  if (node->rule->factors.at[factor].kind == KERF_FACTOR_WHOLE) return KERF_FIT_NO_RULE;
  kerf_cut before = cuts[factor];
  if (node->rule->factors.at[factor].kind == KERF_FACTOR_MANUAL)
    return kerf_cut_shared_prefix(&before, cut) == cut->count ? KERF_FIT_TAKEN : KERF_FIT_CONFLICT;
  kerf_axis_set taken = kerf_grid_overlaps(
      grid, node->manual | node->owed | kerf_cut_axes(cuts, node->rule->factors.count));
  bool followed = kerf_cut_follow(&cuts[factor], cut, taken);
  bool changed = cuts[factor].count != before.count || cuts[factor].units != before.units;
  if (changed && !all_dimensions_join(grid, node, cuts)) {
    cuts[factor] = before;
    return KERF_FIT_NO_RULE;
  }
  return followed ? KERF_FIT_TAKEN : KERF_FIT_CONFLICT;
}

// How many leading axes of `cut` leave each device one index of a factor of `size`, with units to
// spare for the next factor; or -1.
static int axes_that_use_up(const kerf_grid *grid, const kerf_cut *cut, int64_t size) {
  if (cut->units % size != 0 || cut->units == size) return -1;
  int64_t parts = 1;
  for (int i = 0; i < cut->count; i++) {
    if (parts == size) return i;
    parts *= grid->axes[cut->axes[i]].axis.size;
  }
  return -1;
}

// Where a factor of `size` ends inside an axis, the rest of that axis can go to the `next` factor.
static void divide_axis_at(const kerf_grid *grid, kerf_cut *cut, int64_t size,
                           const kerf_factor *next) {
  if (next->kind == KERF_FACTOR_WHOLE || cut->units % size != 0) return;
  for (int i = 0; i < cut->count; i++) {
    int parts = grid->axes[cut->axes[i]].axis.size;
    if (size < parts && parts % size == 0 && kerf_gcd(next->size, parts / size) > 1)
      kerf_cut_divide_axis(grid, cut, i, (int)size);
    if (size % parts != 0) return;
    size /= parts;
  }
}

static kerf_fit offer_dimension(const kerf_grid *grid, const kerf_node *node, kerf_cut *cuts,
                                const kerf_dim_factors *factors, kerf_cut cut) {
  if (has_halo(node, factors)) {
    cut.units = 1;  // Its dimensions have their own.
    return kerf_offer_factor(grid, node, cuts, factors->at[0], &cut);
  }
  for (int i = 0; i < factors->count; i++) {
    int64_t size = node->rule->factors.at[factors->at[i]].size;
    if (i + 1 < factors->count)
      divide_axis_at(grid, &cut, size, &node->rule->factors.at[factors->at[i + 1]]);
    int used = i + 1 < factors->count ? axes_that_use_up(grid, &cut, size) : -1;
    kerf_cut share = kerf_cut_prefix(&cut, used < 0 ? cut.count : used);
    share.units = kerf_gcd(cut.units, size);
    if (used != 0) {
      if (share.units == 1 && cut.units > 1) return KERF_FIT_NO_RULE;
      kerf_fit fit = kerf_offer_factor(grid, node, cuts, factors->at[i], &share);
      if (used < 0 || fit != KERF_FIT_TAKEN) return fit;
    }
    cut.count -= used;
    cut.units /= size;
    for (int k = 0; k < cut.count; k++) cut.axes[k] = cut.axes[k + used];
  }
  return KERF_FIT_NO_RULE;
}

kerf_fit kerf_offer_layout(const kerf_grid *grid, const kerf_node *node, kerf_cut *cuts, int tensor,
                           const kerf_cut *layout) {
  for (int f = 0; grid->manual_mesh && f < node->rule->factors.count; f++)
    if (node->rule->factors.at[f].kind == KERF_FACTOR_MANUAL) cuts[f] = node->cuts[f];
  kerf_fit worst = KERF_FIT_TAKEN;
  for (int d = 0; d < node->tensors[tensor]->shape->rank; d++) {
    if (layout[d].count == 0) continue;
    kerf_fit fit = offer_dimension(grid, node, cuts, kerf_factors_of(node, tensor, d), layout[d]);
    if (fit > worst) worst = fit;
  }
  return worst;
}
