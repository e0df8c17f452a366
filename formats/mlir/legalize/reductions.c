// The ops with a region over scalars, and those that are made of them.
#include "formats/mlir/legalize/site.h"

kerf_values kerf_site_promote(mlir_site *s, kerf_values inputs, const kerf_block *region) {
  kerf_values promoted = {0};
  for (int i = 0; i < inputs.count; i++) {
    kerf_value *x = inputs.at[i];
    kerf_dtype wanted = i < region->args.count ? region->args.at[i]->type.dtype : x->type.dtype;
    bool is_promotion = kerf_dtype_is_float(wanted) == kerf_dtype_is_float(x->type.dtype) &&
                        kerf_dtype_size(wanted) >= kerf_dtype_size(x->type.dtype);
    KERF_PUSH(s->scratch, promoted, is_promotion ? kerf_build_convert(s->b, x, wanted) : x);
  }
  return promoted;
}

// `operands` are the inputs and then as many initial values.
static void emit_reduction(mlir_site *s, kerf_opcode code, const kerf_attrs *attrs,
                           kerf_values operands) {
  if (!SITE_REQUIRE(s, operands.count % 2 == 0, "needs an initial value for each input")) return;
  int count = operands.count / 2;
  kerf_block *region = kerf_site_scalar_region(s, 0);
  kerf_values promoted = kerf_site_promote(s, some_of(operands, 0, count), region);
  kerf_site_append(s, &promoted, kerf_site_promote(s, some_of(operands, count, count), region));
  s->out = kerf_site_build(s, code, attrs, promoted, (kerf_block *[]){region, NULL});
}

static void lower_reduce(mlir_site *s) {
  kerf_site_attr(s, "dimensions");
  emit_reduction(s, KERF_OP_REDUCE, &(kerf_attrs){.dims = kerf_site_list(s, "dimensions")}, s->in);
}

static kerf_window read_window(mlir_site *s) {
  int rank = rank_of(s->in.at[0]);
  kerf_window window = {.size = kerf_site_list_or(s, "window_dimensions", rank, 1)};
  window.strides = kerf_site_list_or(s, "window_strides", rank, 1);
  window.input_dilations = kerf_site_list_or(s, "base_dilations", rank, 1);
  window.dilations = kerf_site_list_or(s, "window_dilations", rank, 1);
  kerf_site_padding(s, NULL, rank, &window);
  return window;
}

static void lower_reduce_window(mlir_site *s) {
  kerf_site_attr(s, "window_dimensions");
  emit_reduction(s, KERF_OP_REDUCE_WINDOW, &(kerf_attrs){.window = read_window(s)}, s->in);
}

// The window's five lists are the last operands.
static void lower_dynamic_reduce_window(mlir_site *s) {
  int rank = rank_of(s->in.at[0]), count = s->in.count - 5;
  kerf_value **lists = s->in.at + count;
  kerf_attrs attrs = {0};
  attrs.window.size = kerf_site_fold(s, lists[0], rank);
  attrs.window.strides = kerf_site_fold(s, lists[1], rank);
  attrs.window.input_dilations = kerf_site_fold(s, lists[2], rank);
  attrs.window.dilations = kerf_site_fold(s, lists[3], rank);
  kerf_site_padding(s, lists[4], rank, &attrs.window);
  emit_reduction(s, KERF_OP_REDUCE_WINDOW, &attrs, some_of(s->in, 0, count));
}

static void lower_select_and_scatter(mlir_site *s) {
  kerf_attrs attrs = {.window = read_window(s)};
  kerf_block *regions[3] = {0};
  for (int i = 0; i < 2; i++) regions[i] = kerf_site_scalar_region(s, i);
  for (int i = 1; i < 3; i++)
    s->in.at[i] = kerf_site_promote(s, some_of(s->in, i, 1), regions[1]).at[0];
  s->out = kerf_site_build(s, KERF_OP_SELECT_AND_SCATTER, &attrs, s->in, regions);
}

static void lower_map(mlir_site *s) {
  kerf_block *regions[] = {kerf_site_scalar_region(s, 0), NULL};
  s->out = kerf_site_build(s, KERF_OP_MAP, NULL, s->in, regions);
}

static kerf_values sort(mlir_site *s, kerf_values inputs, int dim, kerf_block *comparator) {
  return kerf_site_build(s, KERF_OP_SORT, &(kerf_attrs){.dim = dim}, inputs,
                         (kerf_block *[]){comparator, NULL});
}

static void lower_sort(mlir_site *s) {
  int dim = kerf_site_dim(s, kerf_site_int_or(s, "dimension", -1), s->in.at[0]);
  s->out = sort(s, s->in, dim, kerf_site_scalar_region(s, 0));
}

static void emit_first(mlir_site *s, kerf_values sorted, int dim, int64_t count) {
  for (int i = 0; i < sorted.count; i++) {
    kerf_box box = {.shape = sorted.at[i]->type.shape};
    if (!SITE_REQUIRE(s, count >= 0 && count <= box.shape.dims[dim],
                      "cannot take %" PRId64 " of %" PRId64, count, box.shape.dims[dim]))
      return;
    box.shape.dims[dim] = count;
    site_emit(s, kerf_build_slice(s->b, sorted.at[i], &box));
  }
}

void kerf_site_top_k(mlir_site *s, int64_t k, bool largest) {
  kerf_value *x = s->in.at[0], *found[2];
  int64_t size = shape_of(x)->dims[kerf_site_dim(s, -1, x)];
  if (!SITE_REQUIRE(s, k >= 0 && k <= size, "cannot take %" PRId64 " of %" PRId64, k, size)) return;
  kerf_nn_top_k(s->b, x, k, largest, found);
  kerf_site_append(s, &s->out, (kerf_values){found, 2});
}

// With a second operand, that is `k`.
static void lower_top_k(mlir_site *s) {
  int64_t k = s->in.count == 2 ? kerf_site_fold(s, s->in.at[1], 1).at[0] : kerf_site_int(s, "k");
  kerf_site_top_k(s, k, kerf_site_int_or(s, "largest", 1));
}

// The exact answer is as good an approximation as any.
static void lower_approximate_top_k(mlir_site *s) {
  int dim = kerf_site_dim(s, kerf_site_int(s, "reduction_dim"), s->in.at[0]);
  kerf_shape stated = kerf_site_result_type(s, 0).shape;
  int64_t count = dim < stated.rank && stated.dims[dim] != KERF_DYNAMIC ? stated.dims[dim]
                                                                        : kerf_site_int(s, "top_k");
  kerf_values inputs = some_of(s->in, 0, s->in.count / 2);
  emit_first(s, sort(s, inputs, dim, kerf_site_scalar_region(s, 0)), dim, count);
}

const mlir_rule kerf_mlir_reduction_rules[] = {
    {"reduce", lower_reduce, 2, "`reduce`", MLIR_MORE_OPERANDS, 1},
    {"reduce_window", lower_reduce_window, 2, "`reduce_window`", MLIR_MORE_OPERANDS, 1},
    {"@stablehlo.dynamic_reduce_window", lower_dynamic_reduce_window, 7, "`reduce_window`",
     MLIR_MORE_OPERANDS, .callee = "called_computations"},
    {"select_and_scatter", lower_select_and_scatter, 3, "`select_and_scatter`", 0, 2},
    {"map", lower_map, 1, "`map`", MLIR_MORE_OPERANDS, 1},
    {"sort", lower_sort, 1, "`sort`", MLIR_MORE_OPERANDS, 1},
    {"top_k", lower_top_k, 1, "`top_k`"},
    {"topk", lower_top_k, 1, "`top_k`"},
    {"@stablehlo.dynamic_top_k", lower_top_k, 2, "`top_k`"},
    {"@ApproxTopK", lower_approximate_top_k, 2, "`sort`, `slice`", MLIR_MORE_OPERANDS,
     .callee = "called_computations"},
    {NULL},
};
