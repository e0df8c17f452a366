// The split forms of ops in which a run of the result comes from a run of an operand: windows,
// pads, slices, concatenations and reversals. Each device fetches the runs for its shard, and then
// runs the op on them with its own padding.
#include "partitioner/core/factors.h"
#include "partitioner/core/slide.h"
#include "partitioner/lower/forms/forms.h"
#include "partitioner/lower/forms/halo.h"

// The places that a run of positions covers, padding and holes included.
static kerf_index_range places_under(kerf_slide s, kerf_index_range run) {
  return (kerf_index_range){run.start * s.stride - s.low,
                            (run.end - 1) * s.stride - s.low + s.reach};
}

static kerf_index_range elements_under(kerf_slide s, kerf_index_range run, int64_t size) {
  kerf_index_range places = places_under(s, run);
  return (kerf_index_range){kerf_ceil_div(kerf_max(places.start, 0), s.spacing),
                            kerf_min(kerf_ceil_div(kerf_max(places.end, 0), s.spacing), size)};
}

// What a run of the result needs of an operand that starts at `offset` of a concatenation.
static kerf_index_range needed_for(const kerf_op *op, int dim, kerf_index_range run, int64_t size,
                                   int64_t offset) {
  if (kerf_span_size(run) == 0) return (kerf_index_range){0};
  if (op->code == KERF_OP_REVERSE) return (kerf_index_range){size - run.end, size - run.start};
  if (op->code != KERF_OP_CONCATENATE) return elements_under(kerf_slide_of(op, dim), run, size);
  return (kerf_index_range){kerf_max(run.start - offset, 0), kerf_min(run.end - offset, size)};
}

// Sets the padding or the start with which the op makes `run` from just what that needs.
static void localize(const kerf_op *op, int dim, kerf_index_range run, kerf_attrs *attrs) {
  if (op->code == KERF_OP_SLICE) attrs->slice.start.at[dim] = 0;
  kerf_window *window = kerf_window_of(op->code, attrs);
  if (!window && op->code != KERF_OP_PAD) return;
  kerf_slide s = kerf_slide_of(op, dim);
  kerf_index_range places = places_under(s, run);
  kerf_index_range elements = elements_under(s, run, op->operands[0]->type.shape.dims[dim]);
  bool only_padding = kerf_span_size(elements) == 0;
  int d = dim - kerf_is_convolution(op);
  (window ? &window->low : &attrs->pad.low)->at[d] =
      only_padding ? kerf_span_size(places) : elements.start * s.spacing - places.start;
  (window ? &window->high : &attrs->pad.high)->at[d] =
      only_padding ? 0 : places.end - 1 - (elements.end - 1) * s.spacing;
}

// The run of the result, or of the filter's taps, that each member takes.
static kerf_index_range *deal_runs(const kerf_emitter *e, const kerf_local_op *local, int dim,
                                   kerf_group group) {
  const kerf_node *node = local->node;
  bool taps = kerf_splits_taps(node->op, dim);
  int tensor = taps ? 1 : node->operand_count, d = dim - taps;
  kerf_split split = kerf_node_split(e->grid, node, local->splits, tensor, d);
  kerf_index_range *runs = KERF_NEW(e->scratch, kerf_index_range, group.count);
  for (int m = 0; m < group.count; m++)
    runs[m] = kerf_span_of_split(e->grid, &split, node->tensors[tensor]->shape->dims[d],
                                 group.devices[m]);
  return runs;
}

// Returns whether the device has a run to make.
static bool lower_along(kerf_emitter *e, kerf_local_op *local, int dim, const kerf_split *axes,
                        kerf_attrs *attrs) {
  const kerf_op *op = local->node->op;
  kerf_group group =
      kerf_group_along(e->builder.graph->arena, e->grid, axes->axes, axes->count, e->device);
  const kerf_index_range *runs = deal_runs(e, local, dim, group);
  kerf_index_range *wanted = KERF_NEW(e->scratch, kerf_index_range, group.count);
  int64_t offset = 0;
  for (int i = 0; i < kerf_halo_operand_count(op); i++) {
    kerf_split split = kerf_node_split(e->grid, local->node, local->splits, i, dim);
    kerf_halo halo = {dim, op->operands[i]->type.shape.dims[dim], &split, group, wanted};
    for (int m = 0; m < group.count; m++)
      wanted[m] = needed_for(op, dim, runs[m], halo.size, offset);
    local->operands[i] = kerf_exchange_halo(e, &halo, local->operands[i]);
    offset += halo.size;
  }
  if (kerf_span_size(runs[group.self]) == 0) return false;
  localize(op, dim, runs[group.self], attrs);
  return true;
}

void kerf_emit_with_halos(kerf_emitter *e, kerf_local_op *local) {
  const kerf_node *node = local->node;
  kerf_attrs attrs = *node->op->attrs;
  bool has_work = true;
  // One dimension after another, so that the corners come along with the second.
  for (int d = 0; d < node->tensors[0]->shape->rank; d++) {
    const kerf_dim_factors *factors = kerf_factors_of(node, 0, d);
    if (factors->count != 1 || !node->rule->factors.at[factors->at[0]].has_halo) continue;
    const kerf_split *axes = &local->splits[factors->at[0]];
    if (axes->count > 0) has_work &= lower_along(e, local, d, axes, &attrs);
  }
  kerf_emit_shard(e, local, has_work ? &attrs : NULL);
}
