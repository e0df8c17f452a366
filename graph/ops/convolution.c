// Convolution, in the one layout that opcode.h describes. Group g of the filter's outputs sees only
// group g of the input's features, or of its batch.
#include "graph/ops/common/product.h"
#include "graph/ops/common/window.h"

typedef struct geometry {
  kerf_window window;  // With the filter's size.
  kerf_shape image;    // The input's spatial dimensions.
  int64_t batch, features;
  int64_t filter_inputs, filter_outputs;
  int64_t feature_groups, batch_groups;
} geometry;

static geometry geometry_of(const kerf_op *op) {
  const kerf_shape *input = kerf_operand_shape(op, 0), *filter = kerf_operand_shape(op, 1);
  int spatial = input->rank - 2;
  geometry g = {.window = op->attrs->convolution.window,
                .image = {.rank = spatial},
                .batch = input->dims[0],
                .features = input->dims[spatial + 1],
                .filter_inputs = filter->dims[spatial],
                .filter_outputs = filter->dims[spatial + 1],
                .feature_groups = op->attrs->convolution.feature_groups,
                .batch_groups = op->attrs->convolution.batch_groups};
  g.window.size.count = spatial;
  for (int d = 0; d < spatial; d++) {
    g.image.dims[d] = input->dims[d + 1];
    g.window.size.at[d] = filter->dims[d];
  }
  return g;
}

static kerf_status check_groups(const kerf_op *op, const geometry *g) {
  KERF_DEMAND(op, g->feature_groups >= 1 && g->batch_groups >= 1, "a group count is below 1");
  KERF_DEMAND(op, g->feature_groups == 1 || g->batch_groups == 1,
              "has both feature groups and batch groups");
  int64_t groups = g->feature_groups * g->batch_groups;
  KERF_DEMAND(op, g->batch % g->batch_groups == 0,
              "a batch of %" PRId64 " does not divide into %" PRId64 " groups", g->batch, groups);
  KERF_DEMAND(op, g->filter_outputs % groups == 0,
              "%" PRId64 " output features do not divide into %" PRId64 " groups",
              g->filter_outputs, groups);
  bool holds_no_group = g->features == 0 && g->filter_outputs == 0;  // As a shard may.
  KERF_DEMAND(op,
              holds_no_group || (g->features % g->feature_groups == 0 &&
                                 g->features / g->feature_groups == g->filter_inputs),
              "the input has %" PRId64 " features, but the filter takes %" PRId64
              " in each of %" PRId64 " groups",
              g->features, g->filter_inputs, g->feature_groups);
  return NULL;
}

static kerf_status convolution_shape(const kerf_op *op, kerf_inferred *out) {
  const kerf_type *input = kerf_operand_type(op, 0), *filter = kerf_operand_type(op, 1);
  int rank = input->shape.rank;
  KERF_TRY(kerf_demand_product_types(op));
  KERF_DEMAND(op, rank >= 2 && filter->shape.rank == rank,
              "the input and the filter need one rank of at least 2, but are %s and %s",
              KERF_TYPE_TEXT(input), KERF_TYPE_TEXT(filter));
  geometry g = geometry_of(op);
  kerf_shape positions;
  KERF_TRY(check_groups(op, &g));
  KERF_TRY(kerf_window_positions(op, &g.window, &g.image, &positions));
  kerf_type type = {op->attrs->type.dtype, {rank, {g.batch / g.batch_groups}}};
  for (int d = 0; d < positions.rank; d++) type.shape.dims[d + 1] = positions.dims[d];
  type.shape.dims[rank - 1] = g.filter_outputs;
  return kerf_infer_declared(op, out, &type);
}

static int bind_outputs(kerf_rule *rule, int last, int64_t size, kerf_factor_kind kind) {
  int factor = kerf_rule_add_factor(rule, size, kind);
  kerf_rule_bind_operand(rule, 1, last, factor);
  kerf_rule_bind_result(rule, 0, last, factor);
  return factor;
}

static void bind_inputs(kerf_rule *rule, int last, int64_t size, kerf_factor_kind kind) {
  int factor = kerf_rule_add_factor(rule, size, kind);
  kerf_rule_bind_operand(rule, 0, last, factor);
  kerf_rule_bind_operand(rule, 1, last - 1, factor);
}

static void convolution_factors(const kerf_op *op, kerf_rule *rule) {
  geometry g = geometry_of(op);
  int last = g.image.rank + 1;
  if (g.batch_groups == 1) kerf_rule_share_dim(rule, op, 1, 0);
  for (int d = 0; d < g.image.rank; d++)
    if (kerf_window_is_pointwise(&g.window, d)) kerf_rule_share_dim(rule, op, 1, d + 1);
  if (g.filter_outputs == 0) return;
  if (g.feature_groups == 1) {
    if (g.batch_groups == 1) bind_outputs(rule, last, g.filter_outputs, KERF_FACTOR_PARALLEL);
    bind_inputs(rule, last, g.filter_inputs, KERF_FACTOR_REDUCTION);
    return;
  }
  // A shard takes whole groups.
  int groups = bind_outputs(rule, last, g.feature_groups, KERF_FACTOR_PARALLEL);
  int64_t group_outputs = g.filter_outputs / g.feature_groups;
  kerf_rule_bind_operand(rule, 0, last, groups);
  if (group_outputs != 1) bind_outputs(rule, last, group_outputs, KERF_FACTOR_WHOLE);
  if (g.filter_inputs != 1) bind_inputs(rule, last, g.filter_inputs, KERF_FACTOR_WHOLE);
}

static void convolution_localize(const kerf_op *op, const kerf_box *result, kerf_attrs *local) {
  geometry g = geometry_of(op);
  if (g.feature_groups == 1 || g.filter_outputs == 0) return;
  int64_t outputs = result->shape.dims[result->shape.rank - 1];
  local->convolution.feature_groups = kerf_max(1, outputs / (g.filter_outputs / g.feature_groups));
}

// Fills a row with what lies under the window, in the image whose first wanted feature is `base`.
static void load_patch(const geometry *g, const kerf_taps *taps, const kerf_tensor *input,
                       int64_t base, kerf_dtype wide, kerf_scalar *row) {
  for (int64_t tap = 0; tap < taps->count; tap++) {
    int64_t pixel = taps->offsets[tap];
    for (int64_t c = 0; c < g->filter_inputs; c++)
      *row++ =
          pixel < 0 ? (kerf_scalar){0} : kerf_load_as(wide, input, base + pixel * g->features + c);
  }
}

static kerf_status convolution_reference(kerf_eval *eval, const kerf_op *op,
                                         const kerf_tensor *operands, const kerf_tensor *results) {
  geometry g = geometry_of(op);
  const kerf_shape *filter = &operands[1].type.shape;
  kerf_list outputs = KERF_LIST(filter->rank - 1);
  kerf_list depth = kerf_other_dims(filter->rank, &outputs, NULL);
  kerf_offsets columns = kerf_offsets_along(eval->arena, filter, &outputs);
  int64_t groups = g.feature_groups * g.batch_groups;
  columns.count /= groups;
  kerf_plain_product product = kerf_product_new(
      eval->arena, kerf_offsets_along(eval->arena, filter, &depth), columns, results);
  kerf_taps taps = kerf_taps_new(eval->arena, &g.window, &g.image);
  kerf_shape pixels = results->type.shape;  // The batch, then the window's positions.
  pixels.rank--;
  int64_t image_size = kerf_shape_count(&g.image) * g.features;
  int64_t group_stride = g.batch_groups > 1 ? pixels.dims[0] * image_size : g.filter_inputs;
  for (int64_t group = 0; group < groups; group++) {
    int64_t pixel[KERF_MAX_RANK] = {0}, target = group * columns.count;
    kerf_product_set_right(&product, &operands[1], target);
    do {
      kerf_taps_move(&taps, &pixel[1]);
      load_patch(&g, &taps, operands, group * group_stride + pixel[0] * image_size, product.wide,
                 kerf_product_add_row(&product, target));
      target += g.filter_outputs;
    } while (kerf_shape_next(&pixels, pixel));
  }
  kerf_product_flush(&product);
  return NULL;
}

static double convolution_flops(const kerf_op *op) {
  kerf_shape depth = *kerf_operand_shape(op, 1);
  depth.rank--;
  return 2 * (double)kerf_shape_count(&op->attrs->type.shape) * (double)kerf_shape_count(&depth);
}

const kerf_op_def kerf_convolution_ops[] = {
    {.code = KERF_OP_CONVOLUTION,
     .name = "convolution",
     .attrs = KERF_ATTRS(KERF_TYPE_ATTR, KERF_WINDOW_ATTRS(convolution.window),
                         KERF_ATTR("feature_groups", INT, convolution.feature_groups),
                         KERF_ATTR("batch_groups", INT, convolution.batch_groups),
                         KERF_ATTR("precise", BOOL, convolution.is_precise)),
     .operand_count = 2,
     .infer = convolution_shape,
     .factors = convolution_factors,
     .localize = convolution_localize,
     .reference = convolution_reference,
     .flops = convolution_flops,
     .gradient = kerf_convolution_gradient},
};
