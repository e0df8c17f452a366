// The split forms of ops in which a run of the result comes from a run of an operand: windows,
// pads, slices, concatenations and reversals. Each device fetches the runs for its shard, and then
// runs the op on them with its own padding.
#include "partitioner/core/factors.h"
#include "partitioner/lower/forms.h"
#include "partitioner/lower/halo.h"

// Position i of a window covers `reach` places from `i * stride - low` on, in an input whose
// elements lie `spacing` apart.
typedef struct slide {
  int64_t stride, reach, low, spacing;
} slide;

static bool is_convolution(const kerf_op *op) { return op->code == KERF_OP_CONVOLUTION; }

// NULL for an op without one. A convolution's starts at the input's second dimension.
static kerf_window *window_of(kerf_opcode code, kerf_attrs *attrs) {
  if (code == KERF_OP_CONVOLUTION) return &attrs->convolution.window;
  if (code == KERF_OP_POOL) return &attrs->pool.window;
  return code == KERF_OP_REDUCE_WINDOW ? &attrs->window : NULL;
}

// The gradient of a filter is a convolution whose window is larger than its result. There the
// window's taps are dealt out instead of its positions, and leave partial sums.
static bool splits_taps(const kerf_op *op, int dim) {
  return is_convolution(op) &&
         op->operands[1]->type.shape.dims[dim - 1] > op->results[0]->type.shape.dims[dim] &&
         2 * op->operands[1]->type.shape.dims[dim - 1] *
                 op->attrs->convolution.window.dilations.at[dim - 1] >
             op->operands[0]->type.shape.dims[dim];
}

static slide slide_of(const kerf_op *op, int dim) {
  kerf_attrs attrs = *op->attrs;
  if (op->code == KERF_OP_SLICE)
    return (slide){attrs.slice.strides.at[dim], 1, -attrs.slice.start.at[dim], 1};
  if (op->code == KERF_OP_PAD)
    return (slide){1, 1, attrs.pad.low.at[dim], attrs.pad.interior.at[dim] + 1};
  const kerf_window *window = window_of(op->code, &attrs);
  int d = dim - is_convolution(op);
  int64_t taps = is_convolution(op) ? op->operands[1]->type.shape.dims[d] : window->size.at[d];
  int64_t positions = op->results[0]->type.shape.dims[dim];
  int64_t stride = window->strides.at[d], dilation = window->dilations.at[d];
  int64_t low = window->low.at[d], spacing = window->input_dilations.at[d];
  if (splits_taps(op, dim)) return (slide){dilation, (positions - 1) * stride + 1, low, spacing};
  return (slide){stride, (taps - 1) * dilation + 1, low, spacing};
}

// The places that a run of positions covers, padding and holes included.
static kerf_index_range places_under(slide s, kerf_index_range run) {
  return (kerf_index_range){run.start * s.stride - s.low,
                            (run.end - 1) * s.stride - s.low + s.reach};
}

static kerf_index_range elements_under(slide s, kerf_index_range run, int64_t size) {
  kerf_index_range places = places_under(s, run);
  return (kerf_index_range){kerf_ceil_div(kerf_max(places.start, 0), s.spacing),
                            kerf_min(kerf_ceil_div(kerf_max(places.end, 0), s.spacing), size)};
}

// How many leading operands have the halos.
static int input_count(const kerf_op *op) {
  return op->code == KERF_OP_CONCATENATE ? op->operand_count : op->result_count;
}

// What a run of the result needs of an operand that starts at `offset` of a concatenation.
static kerf_index_range needed_for(const kerf_op *op, int dim, kerf_index_range run, int64_t size,
                                   int64_t offset) {
  if (kerf_span_size(run) == 0) return (kerf_index_range){0};
  if (op->code == KERF_OP_REVERSE) return (kerf_index_range){size - run.end, size - run.start};
  if (op->code != KERF_OP_CONCATENATE) return elements_under(slide_of(op, dim), run, size);
  return (kerf_index_range){kerf_max(run.start - offset, 0), kerf_min(run.end - offset, size)};
}

// Sets the padding or the start with which the op makes `run` from just what that needs.
static void localize(const kerf_op *op, int dim, kerf_index_range run, kerf_attrs *attrs) {
  if (op->code == KERF_OP_SLICE) attrs->slice.start.at[dim] = 0;
  kerf_window *window = window_of(op->code, attrs);
  if (!window && op->code != KERF_OP_PAD) return;
  slide s = slide_of(op, dim);
  kerf_index_range places = places_under(s, run);
  kerf_index_range elements = elements_under(s, run, op->operands[0]->type.shape.dims[dim]);
  bool only_padding = kerf_span_size(elements) == 0;
  int d = dim - is_convolution(op);
  (window ? &window->low : &attrs->pad.low)->at[d] =
      only_padding ? kerf_span_size(places) : elements.start * s.spacing - places.start;
  (window ? &window->high : &attrs->pad.high)->at[d] =
      only_padding ? 0 : places.end - 1 - (elements.end - 1) * s.spacing;
}

void kerf_add_halo_factors(const kerf_op *op, kerf_rule *rule) {
  const kerf_shape *result = &op->results[0]->type.shape;
  bool has_window =
      is_convolution(op) || op->code == KERF_OP_POOL || op->code == KERF_OP_REDUCE_WINDOW;
  for (int d = is_convolution(op); d < result->rank - is_convolution(op); d++) {
    if (rule->results[0][d].count > 0 || (has_window && slide_of(op, d).reach < 1)) continue;
    bool sums = splits_taps(op, d);
    int factor = kerf_add_form_factor(rule, result->dims[d],
                                      sums ? KERF_FACTOR_REDUCTION : KERF_FACTOR_PARALLEL);
    rule->factors.at[factor].has_halo = true;
    for (int i = 0; i < input_count(op); i++) kerf_rule_bind_operand(rule, i, d, factor);
    if (sums) kerf_rule_bind_operand(rule, 1, d - 1, factor);
    for (int i = 0; !sums && i < op->result_count; i++) kerf_rule_bind_result(rule, i, d, factor);
  }
}

// The run of the result, or of the filter's taps, that each member takes.
static kerf_index_range *deal_runs(const kerf_emitter *e, const kerf_local_op *local, int dim,
                                   kerf_group group) {
  const kerf_node *node = local->node;
  bool taps = splits_taps(node->op, dim);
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
  for (int i = 0; i < input_count(op); i++) {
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
