// Reductions, scans, softmax and the losses.
#include <string.h>

#include "formats/onnx/site.h"
#include "graph/nn/folds.h"

static bool is(const onnx_site *s, const char *name) { return strcmp(s->rule->name, name) == 0; }

static kerf_value *combine(onnx_site *s, kerf_opcode code, kerf_value *x, kerf_list dims) {
  if (x->type.dtype == KERF_BOOL) code = code == KERF_OP_MAXIMUM ? KERF_OP_OR : KERF_OP_AND;
  return kerf_build_combine(s->b, code, x, dims);
}

static kerf_value *log_sum_exp(onnx_site *s, kerf_value *x, kerf_list dims) {
  kerf_value *largest =
      ONNX_FORMULA(s, "m", (combine(s, KERF_OP_MAXIMUM, x, dims)), "is_finite(m) ? m : 0");
  x = ONNX_FORMULA(s, "xm", (x, kerf_nn_unreduce(s->b, largest, dims, x)), "exponential(x - m)");
  return ONNX_FORMULA(s, "xm", (combine(s, KERF_OP_ADD, x, dims), largest), "log(x) + m");
}

// The rule's formula goes before the sum.
static void reduce(onnx_site *s) {
  kerf_value *x = s->in[0];
  onnx_numbers named = onnx_list(s, "axes", s->in[1]);
  if (onnx_int(s, "noop_with_empty_axes", 0) ? named.count < 0 : named.count == 0)
    named.count = -1 - named.count;
  kerf_list dims = kerf_list_others(
      onnx_rank(x), kerf_list_others(onnx_rank(x), onnx_axes(s, named, onnx_rank(x))));
  if (!kerf_dtype_is_float(x->type.dtype) && (is(s, "ReduceL2") || strstr(s->rule->name, "Log")))
    x = kerf_build_convert(s->b, x, KERF_F64);
  if (s->rule->formula) x = ONNX_FORMULA(s, "x", (x), "%s", s->rule->formula);
  x = is(s, "ReduceLogSumExp") ? log_sum_exp(s, x, dims) : combine(s, s->rule->code, x, dims);
  double count = 1;
  for (int i = 0; i < dims.count; i++) count *= (double)onnx_size(s, s->in[0], dims.at[i]);
  if (is(s, "ReduceMean")) x = kerf_build_with(s->b, KERF_OP_DIVIDE, x, count);
  if (is(s, "ReduceL2") || is(s, "ReduceLogSum"))
    x = kerf_build_unary(s->b, is(s, "ReduceL2") ? KERF_OP_SQRT : KERF_OP_LOG, x);
  x = kerf_build_convert(s->b, x, s->in[0]->type.dtype);
  s->out[0] = onnx_int(s, "keepdims", 1) ? onnx_keep_dims(s, x, dims, s->in[0]) : x;
}

static void best(onnx_site *s, kerf_value *x, int dim, int64_t count, bool largest,
                 kerf_value *out[2]) {
  int last = onnx_rank(x) - 1;
  kerf_nn_top_k(s->b, kerf_nn_move_dim(s->b, x, dim, last), count, largest, out);
  onnx_check(s);
  out[1] = kerf_build_convert(s->b, out[1], KERF_I64);
  for (int i = 0; i < 2; i++) out[i] = kerf_nn_move_dim(s->b, out[i], last, dim);
}

// So that the two zeros tie.
static kerf_value *without_negative_zero(onnx_site *s, kerf_value *x) {
  return ONNX_FORMULA(s, "x", (x), "x = 0 ? 0 : x");
}

static void arg_best(onnx_site *s) {
  kerf_value *x = without_negative_zero(s, s->in[0]), *found[2];
  int dim = onnx_axis(s, onnx_int(s, "axis", 0), onnx_rank(x));
  bool from_end = onnx_int(s, "select_last_index", 0);
  best(s, from_end ? kerf_nn_reverse(s->b, x, KERF_LIST(dim)) : x, dim, 1, is(s, "ArgMax"), found);
  x = from_end ? ONNX_FORMULA(s, "i", (found[1]), "%" PRId64 " - i", onnx_size(s, x, dim) - 1)
               : found[1];
  s->out[0] = onnx_int(s, "keepdims", 1) ? x : kerf_nn_pick(s->b, x, dim, 0);
}

static void top_k(onnx_site *s) {
  onnx_find(s, "sorted");
  best(s, without_negative_zero(s, s->in[0]),
       onnx_axis(s, onnx_int(s, "axis", -1), onnx_rank(s->in[0])), onnx_scalar(s, "k", s->in[1], 0),
       onnx_int(s, "largest", 1), s->out);
}

static void scan(onnx_site *s) {
  kerf_value *x = s->in[0];
  int dim = onnx_axis(s, onnx_scalar(s, NULL, s->in[1], 0), onnx_rank(x));
  bool reverse = onnx_int(s, "reverse", 0);
  if (onnx_int(s, "exclusive", 0) && onnx_size(s, x, dim) > 0) {
    kerf_list low = {onnx_rank(x)}, high = low;
    high.at[dim] = -(low.at[dim] = reverse ? -1 : 1);
    x = kerf_nn_pad(
        s->b, x,
        kerf_build_splat(s->b, &(kerf_type){x->type.dtype}, s->rule->code == KERF_OP_MULTIPLY), low,
        high);
  }
  s->out[0] =
      kerf_build(s->b, KERF_OP_SCAN, &(kerf_attrs){.scan = {s->rule->code, dim, reverse}}, &x, 1);
}

static void log_scan(onnx_site *s) {
  kerf_builder *b = s->b;
  int dim = onnx_axis(s, onnx_int(s, "axis", 0), onnx_rank(s->in[0]));
  kerf_block *outer = b->block, *region = b->block = kerf_block_new(b);
  for (int i = 0; i < 2; i++) kerf_block_add_arg(b, region, &(kerf_type){s->in[0]->type.dtype});
  kerf_block_add_result(
      b, region,
      kerf_nn_formula(b, "xy", region->args.at,
                      "maximum(x, y) + log_plus_one(x = y ? 1 : exponential(-abs(x - y)))"));
  b->block = outer;
  onnx_check(s);
  bool is_empty = kerf_shape_count(&s->in[0]->type.shape) == 0;
  s->out[0] = is_empty ? s->in[0]
                       : kerf_fold_scan(&(kerf_folder){b, region, .count = 1},
                                        (kerf_tuple){{s->in[0]}}, dim, false)
                             .at[0];
}

// The largest element's 1 stays out of the sum, so that a probability near 1 keeps its logarithm.
static kerf_value *log_softmax(onnx_site *s, kerf_value *x, int dim) {
  kerf_list dims = KERF_LIST(dim);
  x = kerf_build_binary(s->b, KERF_OP_SUBTRACT, x,
                        kerf_nn_unreduce(s->b, combine(s, KERF_OP_MAXIMUM, x, dims), dims, x));
  kerf_value *rest =
      combine(s, KERF_OP_ADD, ONNX_FORMULA(s, "x", (x), "x = 0 ? x : exponential(x)"), dims);
  kerf_value *ties = combine(s, KERF_OP_ADD, ONNX_FORMULA(s, "x", (x), "x = 0 ? 1 : 0"), dims);
  kerf_value *total = ONNX_FORMULA(s, "rt", (rest, ties), "log_plus_one(t - 1 + r)");
  return kerf_build_binary(s->b, KERF_OP_SUBTRACT, x, kerf_nn_unreduce(s->b, total, dims, x));
}

// Before opset 13 these work on all the dimensions from the axis on.
static void softmax(onnx_site *s) {
  kerf_value *x = s->in[0], *found[2];
  int dim =
      onnx_axis(s, onnx_int(s, "axis", s->opset < 13 && onnx_rank(x) > 1 ? 1 : -1), onnx_rank(x));
  kerf_shape shape = x->type.shape;
  while (s->opset < 13 && shape.rank > dim + 1) shape.dims[dim] *= shape.dims[--shape.rank];
  x = onnx_reshape(s, x, shape);
  if (is(s, "Hardmax")) {
    best(s, without_negative_zero(s, x), dim, 1, true, found);
    x = kerf_build_convert(
        s->b,
        ONNX_FORMULA(s, "ik", (found[1], onnx_count(s, KERF_I64, shape.dims[dim], dim, shape.rank)),
                     "i = k"),
        x->type.dtype);
  } else {
    x = is(s, "Softmax") ? kerf_nn_plain_softmax(s->b, x, dim) : log_softmax(s, x, dim);
  }
  s->out[0] = onnx_reshape(s, x, s->in[0]->type.shape);
}

static void loss(onnx_site *s) {
  kerf_value *x = s->in[0], *labels = kerf_build_convert(s->b, s->in[1], KERF_I64);
  int rank = onnx_rank(x),
      reduction = onnx_choice(s, "reduction", KERF_NAMES("mean", "sum", "none"));
  if (is(s, "SoftmaxCrossEntropyLoss")) x = s->out[1] = log_softmax(s, x, onnx_axis(s, 1, rank));
  ONNX_DEMAND(s, onnx_rank(labels) == rank - 1 && rank > 1, "needs a label for each row");
  x = kerf_nn_index_select(s->b, kerf_nn_move_dim(s->b, x, 1, rank - 1), labels, rank - 1,
                           rank - 1);
  kerf_value *weights = s->in[2] ? kerf_nn_index_select(s->b, s->in[2], labels, 0, 0)
                                 : kerf_build_splat(s->b, &x->type, 1);
  kerf_value *counts = kerf_nn_compare(s->b, labels, KERF_NE,
                                       (double)onnx_int(s, "ignore_index", KERF_MAX_ELEMENTS));
  x = ONNX_FORMULA(s, "xwc", (x, weights, counts), "c ? -x * w : 0");
  kerf_list all = kerf_list_range(0, rank - 1);
  if (reduction < 2) x = combine(s, KERF_OP_ADD, x, all);
  if (reduction == 0)
    x = kerf_build_binary(
        s->b, KERF_OP_DIVIDE, x,
        combine(s, KERF_OP_ADD, ONNX_FORMULA(s, "wc", (weights, counts), "c ? w : 0"), all));
  s->out[0] = x;
}

#define REDUCE(name, code, before) \
  { "Reduce" name, reduce, 1, ONNX_WIDENS, KERF_OP_##code, before }

const onnx_rule kerf_onnx_reductions[] = {REDUCE("Sum", ADD, NULL),
                                          REDUCE("Mean", ADD, NULL),
                                          REDUCE("Max", MAXIMUM, NULL),
                                          REDUCE("Min", MINIMUM, NULL),
                                          REDUCE("Prod", MULTIPLY, NULL),
                                          REDUCE("L1", ADD, "x < 0 ? 0 - x : x"),
                                          REDUCE("L2", ADD, "x * x"),
                                          REDUCE("SumSquare", ADD, "x * x"),
                                          REDUCE("LogSum", ADD, NULL),
                                          REDUCE("LogSumExp", ADD, NULL),
                                          {"ArgMax", arg_best, 1},
                                          {"ArgMin", arg_best, 1},
                                          {"TopK", top_k, 1},
                                          {"CumSum", scan, 2, 0, KERF_OP_ADD},
                                          {"CumProd", scan, 2, 0, KERF_OP_MULTIPLY},
                                          {"LogCumSumExp", log_scan, 1, ONNX_WIDENS},
                                          {"Softmax", softmax, 1, ONNX_WIDENS},
                                          {"LogSoftmax", softmax, 1, ONNX_WIDENS},
                                          {"Hardmax", softmax, 1},
                                          {"NegativeLogLikelihoodLoss", loss, 2, ONNX_WIDENS},
                                          {"SoftmaxCrossEntropyLoss", loss, 2, ONNX_WIDENS},
                                          {0}};
