#include "graph/nn/folds.h"

#include "graph/ops/common/window.h"

// A window up to this long is one fused kernel, with a load for each tap.
enum { MOST_DIRECT_TAPS = 16 };

static bool passes_on(const kerf_op *op) {
  return op->code == KERF_OP_RESHAPE || op->code == KERF_OP_BROADCAST;
}

bool kerf_region_is_elementwise(const kerf_block *region) {
  for (int i = 0; i < region->ops.count; i++) {
    const kerf_op *op = region->ops.at[i];
    bool lifts = op->code == KERF_OP_CONSTANT || op->code == KERF_OP_BITCAST || passes_on(op) ||
                 kerf_op_is(op, KERF_ELEMENTWISE);
    if (!lifts || op->results[0]->type.shape.rank > 0) return false;
  }
  return true;
}

kerf_value **kerf_lift_region(kerf_builder *b, const kerf_block *region, kerf_value *const *args) {
  int first = region->args.count;
  kerf_value **table = KERF_NEW(b->graph->arena, kerf_value *, first + region->ops.count);
  for (int i = 0; i < first; i++) table[i] = args[i];
  for (int i = 0; i < region->ops.count; i++) {
    const kerf_op *op = region->ops.at[i];
    kerf_value *operands[3];
    for (int k = 0; k < op->operand_count; k++) operands[k] = kerf_lifted(table, op->operands[k]);
    kerf_attrs attrs = *op->attrs;
    attrs.type.shape = args[0]->type.shape;
    if (op->code == KERF_OP_CONSTANT) attrs.constant.splat = true;
    table[first + i] = passes_on(op) ? kerf_lifted(table, op->operands[0])
                                     : kerf_build(b, op->code, &attrs, operands, op->operand_count);
  }
  return table;
}

kerf_tuple kerf_fold_pair(const kerf_folder *f, kerf_tuple x, kerf_tuple y) {
  if (!f->region) return (kerf_tuple){{kerf_build_binary(f->b, f->combiner, x.at[0], y.at[0])}};
  kerf_value *args[2 * KERF_WIDEST_TUPLE] = {x.at[0]};
  for (int i = 0; i < f->count; i++) {
    args[i] = (f->swaps ? y : x).at[i];
    args[f->count + i] = (f->swaps ? x : y).at[i];
  }
  kerf_value **table = kerf_lift_region(f->b, f->region, args);
  for (int i = 0; i < f->count; i++) x.at[i] = kerf_lifted(table, f->region->results.at[i]);
  return x;
}

static int64_t size_of(const kerf_folder *f, kerf_tuple x, int dim) {
  return f->b->status ? 0 : x.at[0]->type.shape.dims[dim];
}

static kerf_tuple part(const kerf_folder *f, kerf_tuple x, int dim, kerf_range range) {
  for (int i = 0; i < f->count; i++) x.at[i] = kerf_nn_every(f->b, x.at[i], dim, range);
  return x;
}

static kerf_tuple fold_parts(const kerf_folder *f, kerf_tuple x, int dim, kerf_range first,
                             int64_t distance) {
  kerf_tuple earlier = part(f, x, dim, first);
  first.start += distance;
  return kerf_fold_pair(f, earlier, part(f, x, dim, first));
}

kerf_tuple kerf_fold_reduce(const kerf_folder *f, kerf_tuple x, int dim) {
  int64_t size = size_of(f, x, dim);
  if (size < 2) return x;
  kerf_tuple total =
      kerf_fold_reduce(f, fold_parts(f, x, dim, (kerf_range){0, size / 2, 2}, 1), dim);
  return size % 2 ? kerf_fold_pair(f, total, part(f, x, dim, (kerf_range){size - 1, 1, 1})) : total;
}

// `even` is as long as `odd`, or one longer.
static kerf_value *interleave(kerf_builder *b, kerf_value *even, kerf_value *odd, int dim) {
  if (b->status) return even;
  const kerf_shape *shape = &odd->type.shape;
  int64_t half = shape->dims[dim];
  kerf_shape apart = KERF_SHAPE(1, 1, 1), joined = *shape;
  for (int d = 0; d < shape->rank; d++) apart.dims[d <= dim ? 0 : 2] *= shape->dims[d];
  joined.dims[dim] = 2 * half;
  kerf_value *parts[2] = {kerf_build_reshape(b, kerf_nn_slice(b, even, dim, 0, half), apart)};
  parts[1] = kerf_build_reshape(b, odd, apart);
  parts[0] = kerf_build_reshape(b, kerf_build_concatenate(b, parts, 2, 1), joined);
  if (even->type.shape.dims[dim] == half) return parts[0];
  parts[1] = kerf_nn_slice(b, even, dim, half, 1);
  return kerf_build_concatenate(b, parts, 2, dim);
}

// The scan of neighbouring pairs gives the odd positions, and each of those the next even one.
static kerf_tuple scan_forward(const kerf_folder *f, kerf_tuple x, int dim) {
  int64_t size = size_of(f, x, dim), later = (size - 1) / 2;
  if (size < 2) return x;
  kerf_tuple odd = scan_forward(f, fold_parts(f, x, dim, (kerf_range){0, size / 2, 2}, 1), dim);
  kerf_tuple even = part(f, odd, dim, (kerf_range){0, later, 1});
  even = kerf_fold_pair(f, even, part(f, x, dim, (kerf_range){2, later, 2}));
  for (int i = 0; i < f->count; i++) {
    kerf_value *parts[] = {kerf_nn_slice(f->b, x.at[i], dim, 0, 1), even.at[i]};
    x.at[i] = interleave(f->b, kerf_build_concatenate(f->b, parts, 2, dim), odd.at[i], dim);
  }
  return x;
}

static kerf_tuple reversed(const kerf_folder *f, kerf_tuple x, int dim) {
  for (int i = 0; i < f->count; i++) x.at[i] = kerf_nn_reverse(f->b, x.at[i], KERF_LIST(dim));
  return x;
}

kerf_tuple kerf_fold_scan(const kerf_folder *f, kerf_tuple x, int dim, bool reverse) {
  if (!reverse) return scan_forward(f, x, dim);
  kerf_folder mirrored = *f;
  mirrored.swaps = !f->swaps;
  return reversed(f, scan_forward(&mirrored, reversed(f, x, dim), dim), dim);
}

kerf_tuple kerf_fold_window(const kerf_folder *f, kerf_tuple x, int dim, kerf_range positions,
                            kerf_range taps) {
  if (taps.size <= MOST_DIRECT_TAPS) {
    kerf_tuple total = part(f, x, dim, positions);
    for (int64_t tap = 1; tap < taps.size; tap++) {
      positions.start += taps.step;
      total = kerf_fold_pair(f, total, part(f, x, dim, positions));
    }
    return total;
  }
  kerf_range all = {0, size_of(f, x, dim) - taps.step, 1};
  kerf_tuple total = kerf_fold_window(f, fold_parts(f, x, dim, all, taps.step), dim, positions,
                                      (kerf_range){0, taps.size / 2, 2 * taps.step});
  positions.start += (taps.size - 1) * taps.step;
  return taps.size % 2 ? kerf_fold_pair(f, total, part(f, x, dim, positions)) : total;
}

bool kerf_window_scans(const kerf_window *window, const kerf_shape *input, kerf_scan_window *out) {
  int found = 0;
  for (int d = 0; d < input->rank; d++) {
    if (kerf_window_is_pointwise(window, d)) continue;
    int64_t size = window->size.at[d], low = window->low.at[d], high = window->high.at[d];
    if (size < input->dims[d] || low + high != size - 1 || (low != 0 && high != 0) ||
        window->strides.at[d] != 1 || window->dilations.at[d] != 1 ||
        window->input_dilations.at[d] != 1)
      return false;
    *out = (kerf_scan_window){d, low == 0};
    found++;
  }
  return found == 1;
}
