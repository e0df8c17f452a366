// Reductions, windows and maps whose regions run on whole tensors, and so on vectors.
#include "graph/nn/expansions.h"

#include <math.h>

#include "graph/ops/common/elementwise.h"
#include "graph/ops/common/region.h"
#include "graph/passes/analysis.h"

// Regions are spelled in many ways, so they are told apart by what they give for a few samples.
typedef struct sample {
  double at[KERF_WIDEST_TUPLE];
} sample;

static sample call(const kerf_callable *region, sample x, sample y) {
  const kerf_values *results = &region->block->results;
  for (int i = 0; i < 2 * results->count; i++) {
    kerf_dtype dtype = region->block->args.at[i]->type.dtype;
    kerf_scalar given = {(i < results->count ? x : y).at[i % results->count]};
    region->args[i] = kerf_scalar_round(dtype, kerf_scalar_convert(KERF_F64, given, dtype));
  }
  kerf_status_free(kerf_callable_run(region));  // An elementwise region cannot fail.
  for (int i = 0; i < results->count; i++)
    x.at[i] = kerf_scalar_convert(results->at[i]->type.dtype, region->results[i], KERF_F64).f;
  return x;
}

// StableHLO lets a reduction group its elements in any way. A region such as `sum + x * x` gives
// what its author meant in one way only, and is left to the reference loop.
static bool seems_associative(const kerf_callable *region) {
  static const sample samples[] = {{{3, 1, 2, 5, 1, 4, 2, 3}},
                                   {{1, 2, 4, 3, 5, 1, 3, 2}},
                                   {{2, 5, 1, 1, 3, 2, 6, 4}},
                                   {{0, 3, 3, 2, 2, 3, 1, 1}}};
  for (int n = 0; n < 64; n++) {
    sample x = samples[n % 4], y = samples[n / 4 % 4], z = samples[n / 16];
    sample left = call(region, call(region, x, y), z), right = call(region, x, call(region, y, z));
    for (int i = 0; i < region->block->results.count; i++) {
      kerf_dtype dtype = region->block->results.at[i]->type.dtype;
      double slack = kerf_dtype_is_float(dtype) ? ldexp(16, -kerf_dtypes[dtype].mantissa_bits) : 0;
      if (!(fabs(left.at[i] - right.at[i]) <= slack * fabs(left.at[i]))) return false;
    }
  }
  return true;
}

static bool only_picks(const kerf_block *region) {
  for (int i = 0; i < region->ops.count; i++) {
    kerf_opcode code = region->ops.at[i]->code;
    if (code != KERF_OP_COMPARE && code != KERF_OP_SELECT && code != KERF_OP_AND &&
        code != KERF_OP_OR && code != KERF_OP_NOT && code != KERF_OP_MAXIMUM &&
        code != KERF_OP_MINIMUM)
      return false;
  }
  return true;
}

// Whether the region keeps the first NaN, or else the first of the largest (`sign` 1) or of the
// smallest (-1) values, with its index. A region that only compares has no other cases than these.
static bool finds_extreme(const kerf_callable *region, int sign) {
  static const double values[] = {0, 1, -0.0, NAN, -NAN};
  if (region->block->results.count != 2 || !only_picks(region->block)) return false;
  int count = kerf_dtype_is_float(region->block->args.at[0]->type.dtype) ? KERF_COUNT(values) : 2;
  for (int n = 0; n < count * count; n++) {
    sample x = {{values[n / count], 2}}, y = {{values[n % count], 3}}, got = call(region, x, y);
    sample want = isnan(x.at[0]) || sign * x.at[0] >= sign * y.at[0] ? x : y;
    if (got.at[1] != want.at[1] ||
        !(isnan(want.at[0]) ? isnan(got.at[0]) : got.at[0] == want.at[0]))
      return false;
  }
  return true;
}

// Two plain reductions, which fuse.
static kerf_tuple extreme_and_index(kerf_builder *b, kerf_tuple x, kerf_opcode combiner,
                                    kerf_list dims) {
  kerf_value *best = kerf_build_combine(b, combiner, x.at[0], dims);
  kerf_value *hit =
      kerf_build_compare(b, KERF_EQ, x.at[0], kerf_nn_unreduce(b, best, dims, x.at[0]));
  if (kerf_dtype_is_float(best->type.dtype))
    hit = kerf_build_binary(b, KERF_OP_OR, hit, kerf_build_compare(b, KERF_NE, x.at[0], x.at[0]));
  // f32 holds small indices exactly, and is the one type that reduces in every kernel.
  const kerf_op *iota = kerf_made_by(x.at[1], KERF_OP_IOTA);
  bool is_small =
      iota && iota->attrs->iota.start + iota->attrs->type.shape.dims[dims.at[0]] <= 1 << 24;
  kerf_value *index = x.at[1];
  if (is_small && best->type.dtype == KERF_F32) {
    kerf_attrs attrs = *iota->attrs;
    attrs.type.dtype = KERF_F32;
    index = kerf_build(b, KERF_OP_IOTA, &attrs, NULL, 0);
  }
  index = kerf_build_select(b, hit, index, kerf_build_splat(b, &index->type, INT32_MAX));
  index = kerf_build_combine(b, KERF_OP_MINIMUM, index, dims);
  return (kerf_tuple){{best, kerf_build_convert(b, index, x.at[1]->type.dtype)}};
}

// Gives the op's inputs and initial values in the types that its region works on.
static bool start_fold(kerf_folder *f, const kerf_op *op, kerf_value *const *x,
                       kerf_tuple both[2]) {
  f->region = op->regions[0];
  f->count = op->result_count;
  if (f->count > KERF_WIDEST_TUPLE || !kerf_region_is_elementwise(f->region)) return false;
  for (int i = 0; i < 2 * f->count; i++)
    both[i / f->count].at[i % f->count] =
        kerf_build_convert(f->b, x[i], op->results[i % f->count]->type.dtype);
  return true;
}

static void finish_fold(const kerf_folder *f, const kerf_op *op, kerf_tuple initial,
                        kerf_tuple totals, kerf_value **out) {
  const kerf_shape *shape = &op->results[0]->type.shape;
  for (int i = 0; i < f->count; i++) {
    initial.at[i] = kerf_build_broadcast(f->b, initial.at[i], *shape, (kerf_list){0});
    totals.at[i] = kerf_build_reshape(f->b, totals.at[i], *shape);
  }
  totals = kerf_fold_pair(f, initial, totals);
  for (int i = 0; i < f->count; i++) out[i] = totals.at[i];
}

bool kerf_expand_reduce(kerf_builder *b, const kerf_op *op, kerf_value *const *x,
                        kerf_value **out) {
  kerf_folder f = {b};
  kerf_tuple both[2];
  if (!start_fold(&f, op, x, both)) return false;
  kerf_eval eval = {b->graph->arena};
  kerf_callable region = kerf_callable_of(&eval, f.region);
  const kerf_list *dims = &op->attrs->dims;
  for (int sign = -1; sign <= 1 && f.count == 2 && dims->count == 1; sign += 2) {
    if (!kerf_counts_along(both[0].at[1], dims->at[0]) || !finds_extreme(&region, sign)) continue;
    kerf_opcode combiner = sign > 0 ? KERF_OP_MAXIMUM : KERF_OP_MINIMUM;
    finish_fold(&f, op, both[1], extreme_and_index(b, both[0], combiner, *dims), out);
    return true;
  }
  if (!seems_associative(&region)) return false;
  for (int d = x[0]->type.shape.rank - 1; d >= 0; d--)
    if (kerf_list_has(dims, d)) both[0] = kerf_fold_reduce(&f, both[0], d);
  finish_fold(&f, op, both[1], both[0], out);
  return true;
}

// One dimension at a time, from the last, which keeps the order of a window's elements.
static kerf_tuple fold_windows(const kerf_folder *f, const kerf_op *op, const kerf_window *window,
                               const kerf_tuple both[2]) {
  kerf_tuple x = both[0];
  kerf_attrs attrs = {.pad = {window->low, window->high, window->input_dilations}};
  bool pads = false;
  for (int d = 0; d < window->size.count; d++)
    pads |= --attrs.pad.interior.at[d] || window->low.at[d] || window->high.at[d];
  for (int i = 0; pads && i < f->count; i++)
    x.at[i] = kerf_build(f->b, KERF_OP_PAD, &attrs, (kerf_value *[]){x.at[i], both[1].at[i]}, 2);
  for (int d = window->size.count - 1; d >= 0; d--)
    x = kerf_fold_window(f, x, d,
                         (kerf_range){0, op->results[0]->type.shape.dims[d], window->strides.at[d]},
                         (kerf_range){0, window->size.at[d], window->dilations.at[d]});
  return x;
}

static kerf_value *expand_pool(kerf_builder *b, const kerf_op *op, kerf_value *x) {
  kerf_folder f = {b, .combiner = op->attrs->pool.combiner, .count = 1};
  kerf_tuple both[2] = {{{kerf_nn_widen(b, x)}}};
  kerf_type scalar = {both[0].at[0]->type.dtype};
  uint64_t identity = 0;
  kerf_store(scalar.dtype, &identity, 0, kerf_combiner_identity(f.combiner, scalar.dtype));
  both[1].at[0] = kerf_build_constant(b, &(kerf_tensor){scalar, &identity});
  return kerf_build_convert(b, fold_windows(&f, op, &op->attrs->pool.window, both).at[0],
                            x->type.dtype);
}

// A scan is its window without the padding, if the initial values that stand there change nothing.
static bool starts_neutral(const kerf_callable *region, const kerf_op *op) {
  sample initial = {{0}}, x = {{3, 1, 2, 5, 1, 4, 2, 3}};
  for (int i = 0; i < op->result_count; i++) {
    const kerf_value *value = op->operands[op->result_count + i];
    if (!kerf_splat_data(value)) return false;
    initial.at[i] = kerf_load_double(value->type.dtype, kerf_splat_data(value), 0);
  }
  sample before = call(region, initial, x), after = call(region, x, initial),
         both = call(region, initial, initial);
  for (int i = 0; i < op->result_count; i++)
    if (before.at[i] != x.at[i] || after.at[i] != x.at[i] || both.at[i] != initial.at[i])
      return false;
  return true;
}

bool kerf_expand_window(kerf_builder *b, const kerf_op *op, kerf_value *const *x,
                        kerf_value **out) {
  if (op->code == KERF_OP_POOL) {
    *out = expand_pool(b, op, x[0]);
    return true;
  }
  kerf_folder f = {b};
  kerf_tuple both[2];
  if (!start_fold(&f, op, x, both)) return false;
  kerf_eval eval = {b->graph->arena};
  kerf_callable region = kerf_callable_of(&eval, f.region);
  if (!seems_associative(&region)) return false;
  kerf_scan_window scan;
  bool scans = kerf_window_scans(&op->attrs->window, &x[0]->type.shape, &scan) &&
               starts_neutral(&region, op);
  kerf_tuple totals = scans ? kerf_fold_scan(&f, both[0], scan.dim, scan.reverse)
                            : fold_windows(&f, op, &op->attrs->window, both);
  finish_fold(&f, op, both[1], totals, out);
  return true;
}

bool kerf_expand_map(kerf_builder *b, const kerf_op *op, kerf_value *const *x, kerf_value **out) {
  const kerf_block *region = op->regions[0];
  if (!kerf_region_is_elementwise(region)) return false;
  *out = kerf_lifted(kerf_lift_region(b, region, x), region->results.at[0]);
  return true;
}
