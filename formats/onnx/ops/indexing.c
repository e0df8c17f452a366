// Ops that read or write at indices. A negative index counts from the end.
#include "formats/onnx/site.h"

static kerf_value *from_start(onnx_site *s, kerf_value *indices, int64_t size) {
  return ONNX_FORMULA(s, "i", (indices), "i < 0 ? i + %" PRId64 " : i", size);
}

// One constant index is a slice, which costs nothing.
static void gather(onnx_site *s) {
  kerf_value *x = s->in[0], *indices = s->in[1];
  int dim = onnx_axis(s, onnx_int(s, "axis", 0), onnx_rank(x));
  int64_t size = onnx_size(s, x, dim);
  onnx_numbers known = onnx_fold(s, onnx_rank(indices) == 0 ? indices : NULL, KERF_FOLD_CONSTANTS);
  s->out[0] = known.count == 1
                  ? kerf_nn_pick(s->b, x, dim, *known.at + (*known.at < 0 ? size : 0))
                  : kerf_nn_index_select(s->b, x, from_start(s, indices, size), dim, 0);
}

// For indices along `dim` whose other dimensions go with the operand's.
static kerf_indexing along(int dim, int rank) {
  kerf_list others = kerf_list_others(rank, KERF_LIST(dim));
  return (kerf_indexing){{0}, KERF_LIST(dim), others, others, KERF_LIST(dim), rank};
}

static void gather_elements(onnx_site *s) {
  kerf_value *x = s->in[0];
  int dim = onnx_axis(s, onnx_int(s, "axis", 0), onnx_rank(x));
  ONNX_DEMAND(s, onnx_rank(s->in[1]) == onnx_rank(x), "needs indices of its data's rank");
  kerf_box used = {.shape = s->in[1]->type.shape};
  used.shape.dims[dim] = onnx_size(s, x, dim);
  x = kerf_build_slice(s->b, x, &used);
  kerf_attrs attrs = {{x->type.dtype, s->in[1]->type.shape},
                      .indexing = along(dim, used.shape.rank)};
  s->out[0] = kerf_build(s->b, KERF_OP_GATHER, &attrs,
                         (kerf_value *[]){x, from_start(s, s->in[1], used.shape.dims[dim])}, 2);
}

// For indices whose last dimension has a place in several of the operand's.
static kerf_indexing by_places(onnx_site *s, int batch, kerf_shape *picked) {
  const kerf_shape *data = &s->in[0]->type.shape;
  int64_t depth = onnx_size(s, s->in[1], -1);
  *picked = s->in[1]->type.shape;
  int last = --picked->rank;
  ONNX_DEMAND(s, batch >= 0 && batch <= last && batch + depth <= data->rank,
              "has indices that do not fit its data");
  for (int64_t d = batch + depth; d < data->rank; d++) onnx_add_size(s, picked, data->dims[d]);
  kerf_value *sizes = kerf_build_constant(
      s->b, &(kerf_tensor){{KERF_I64, KERF_SHAPE(depth)}, (void *)(data->dims + batch)});
  s->in[1] = ONNX_FORMULA(s, "in", (kerf_build_convert(s->b, s->in[1], KERF_I64), sizes),
                          "i < 0 ? i + n : i");
  kerf_list indexed = kerf_list_range(batch, batch + depth), shared = kerf_list_range(0, batch);
  return (kerf_indexing){
      kerf_list_range(last, picked->rank), indexed, shared, shared, indexed, last};
}

static void gather_places(onnx_site *s) {
  kerf_attrs attrs = {{s->in[0]->type.dtype}};
  attrs.indexing =
      by_places(s, (int)kerf_min(onnx_int(s, "batch_dims", 0), KERF_MAX_RANK), &attrs.type.shape);
  s->out[0] = kerf_build(s->b, KERF_OP_GATHER, &attrs, s->in, 2);
}

static kerf_value *scatter(onnx_site *s, kerf_value **operands, kerf_indexing indexing) {
  static const kerf_opcode combiners[] = {KERF_OP_ADD, KERF_OP_MULTIPLY, KERF_OP_MAXIMUM,
                                          KERF_OP_MINIMUM};
  int choice = onnx_choice(s, "reduction", KERF_NAMES("none", "add", "mul", "max", "min"));
  kerf_type scalar = {operands[0]->type.dtype};
  kerf_block *region =
      choice ? kerf_build_binary_region(s->b, combiners[choice - 1], NULL, scalar.dtype)
             : kerf_block_new(s->b);
  if (!choice) {
    kerf_block_add_arg(s->b, region, &scalar);
    kerf_block_add_result(s->b, region, kerf_block_add_arg(s->b, region, &scalar));
  }
  const kerf_op *op = kerf_build_op(s->b, &(kerf_op_spec){KERF_OP_SCATTER, 3, 1, operands, &region,
                                                          &(kerf_attrs){.indexing = indexing}});
  onnx_check(s);
  return op->results[0];
}

static void scatter_places(onnx_site *s) {
  kerf_indexing indexing = by_places(s, 0, &(kerf_shape){0});
  s->out[0] = scatter(s, s->in, indexing);
}

// Indices that are smaller than the data are padded with places that are out of range.
static void scatter_elements(onnx_site *s) {
  int rank = onnx_rank(s->in[0]), dim = onnx_axis(s, onnx_int(s, "axis", 0), rank);
  ONNX_DEMAND(s, onnx_rank(s->in[1]) == rank, "needs indices of its data's rank");
  kerf_list low = {rank}, high = low;
  for (int d = 0; d < rank; d++)
    high.at[d] = d == dim ? 0 : onnx_size(s, s->in[0], d) - onnx_size(s, s->in[1], d);
  s->in[1] = from_start(s, s->in[1], onnx_size(s, s->in[0], dim));
  if (!kerf_list_equal(&low, &high)) {
    s->in[1] = kerf_nn_pad(
        s->b, s->in[1], kerf_build_splat(s->b, &(kerf_type){s->in[1]->type.dtype}, -1), low, high);
    s->in[2] = kerf_nn_pad(s->b, s->in[2], NULL, low, high);
  }
  s->out[0] = scatter(s, s->in, along(dim, rank));
}

static void scatter_into_cache(onnx_site *s) {
  int rank = onnx_rank(s->in[0]), dim = onnx_axis(s, onnx_int(s, "axis", -2), rank);
  kerf_value *at = onnx_count(s, KERF_I64, onnx_size(s, s->in[1], dim), 1, 2);
  kerf_value *starts =
      s->in[2] ? s->in[2]
               : kerf_build_splat(s->b,
                                  &(kerf_type){KERF_I64, KERF_SHAPE(onnx_size(s, s->in[0], 0))}, 0);
  ONNX_DEMAND(s, dim > 0, "cannot write along the batch");
  at = kerf_nn_binary(s->b, KERF_OP_ADD, at, kerf_nn_add_dim(s->b, starts, onnx_rank(starts)));
  if (onnx_choice(s, "mode", KERF_NAMES("linear", "circular")))
    at = kerf_build_with(s->b, KERF_OP_REMAINDER, at, (double)onnx_size(s, s->in[0], dim));
  kerf_indexing indexing = {kerf_list_others(rank, KERF_LIST(0, dim)),
                            KERF_LIST(dim),
                            KERF_LIST(0),
                            KERF_LIST(0),
                            KERF_LIST(dim),
                            2};
  s->out[0] = scatter(s, (kerf_value *[]){s->in[0], at, s->in[1]}, indexing);
}

// The indices are into the flat result.
static void unpool(onnx_site *s) {
  kerf_shape shape = s->in[0]->type.shape;
  onnx_numbers taps = onnx_list(s, "kernel_shape", NULL), steps = onnx_list(s, "strides", NULL),
               pads = onnx_list(s, "pads", NULL);
  int rank = taps.count;
  ONNX_DEMAND(s,
              rank > 0 && rank + 2 == shape.rank && (steps.count < 0 || steps.count == rank) &&
                  (pads.count < 0 || pads.count == 2 * rank),
              "has a window that does not fit");
  for (int d = 0; d < rank; d++)
    shape.dims[d + 2] = (shape.dims[d + 2] - 1) * (steps.count < 0 ? 1 : steps.at[d] % INT16_MAX) +
                        taps.at[d] - (pads.count < 0 ? 0 : pads.at[d] + pads.at[rank + d]);
  if (s->in[2]) shape = onnx_shape(s, onnx_settle(s, s->in[2]));
  kerf_value *operands[] = {kerf_build_splat(s->b, &(kerf_type){s->in[0]->type.dtype, shape}, 0),
                            s->in[1], s->in[0]};
  for (int i = 0; i < 3; i++) operands[i] = onnx_reshape(s, operands[i], KERF_SHAPE(-1));
  s->out[0] = onnx_reshape(s, scatter(s, operands, along(0, 1)), shape);
}

static void one_hot(onnx_site *s) {
  int rank = onnx_rank(s->in[0]) + 1, dim = onnx_axis(s, onnx_int(s, "axis", -1), rank);
  int64_t depth = onnx_scalar(s, NULL, s->in[1], 0);
  kerf_value *values[4] = {kerf_nn_add_dim(
      s->b, from_start(s, kerf_build_convert(s->b, s->in[0], KERF_I64), depth), dim)};
  values[1] = onnx_count(s, KERF_I64, depth, dim, rank);
  for (int i = 0; i < 2; i++)
    values[2 + i] = kerf_nn_pick(s->b, s->in[2], onnx_axis(s, 0, onnx_rank(s->in[2])), i);
  s->out[0] = kerf_nn_formula(s->b, "ikab", values, "i = k ? b : a");
}

static void reverse_sequences(onnx_site *s) {
  int rank = onnx_rank(s->in[0]), batch = onnx_axis(s, onnx_int(s, "batch_axis", 1), rank);
  ONNX_DEMAND(s, rank > 1 && batch + onnx_int(s, "time_axis", 0) == 1, "needs the axes 0 and 1");
  kerf_value *x = kerf_nn_move_dim(s->b, s->in[0], batch, 0),
             *at = onnx_count(s, KERF_I64, onnx_size(s, x, 1), 1, 2);
  at = ONNX_FORMULA(s, "in", (at, onnx_reshape(s, s->in[1], KERF_SHAPE(-1, 1))),
                    "i < n ? n - 1 - i : i");
  s->out[0] = kerf_nn_move_dim(s->b, kerf_nn_index_select(s->b, x, at, 1, 1), 0, batch);
}

// The flat positions of the elements that are not 0.
static kerf_value *positions_of(onnx_site *s, const kerf_value *x) {
  onnx_numbers known = onnx_settle(s, x);
  int count = 0;
  for (int i = 0; i < known.count; i++)
    if (known.reals[i] != 0) known.reals[count++] = i;
  return onnx_constant(s, KERF_I64, KERF_SHAPE(count), known.reals);
}

static void keep_where(onnx_site *s) {
  kerf_value *x = onnx_find(s, "axis") ? s->in[0] : onnx_reshape(s, s->in[0], KERF_SHAPE(-1));
  s->out[0] = kerf_nn_index_select(s->b, x, positions_of(s, s->in[1]),
                                   onnx_axis(s, onnx_int(s, "axis", 0), onnx_rank(x)), 0);
}

static void non_zero(onnx_site *s) {
  const kerf_shape *shape = &s->in[0]->type.shape;
  int64_t strides[KERF_MAX_RANK];
  kerf_shape_strides(shape, strides);
  kerf_value *values[3] = {kerf_nn_add_dim(s->b, positions_of(s, s->in[0]), 0)};
  for (int i = 0; i < 2; i++)
    values[1 + i] = kerf_build_constant(s->b, &(kerf_tensor){{KERF_I64, KERF_SHAPE(shape->rank, 1)},
                                                             i ? (void *)shape->dims : strides});
  s->out[0] = kerf_nn_formula(s->b, "isn", values, "remainder(i / s, n)");
}

const onnx_rule kerf_onnx_indexing[] = {{"Gather", gather, 2},
                                        {"GatherElements", gather_elements, 2},
                                        {"GatherND", gather_places, 2},
                                        {"ScatterND", scatter_places, 3},
                                        {"Scatter", scatter_elements, 3},
                                        {"ScatterElements", scatter_elements, 3},
                                        {"TensorScatter", scatter_into_cache, 2},
                                        {"MaxUnpool", unpool, 2},
                                        {"OneHot", one_hot, 3},
                                        {"ReverseSequence", reverse_sequences, 2},
                                        {"Compress", keep_where, 2, ONNX_DATA_SIZED},
                                        {"NonZero", non_zero, 1, ONNX_DATA_SIZED},
                                        {0}};
