// Convolutions. kerf's has one layout and no reversal, so the operands are brought into that form.
#include <string.h>

#include "formats/mlir/legalize/site.h"

// Where a tensor keeps its dimensions, in kerf's order. `names` are the attributes for the batch
// or the input features, for the spatial dimensions, and for the other features.
static kerf_list read_layout(mlir_site *s, const char *const names[3], int rank, bool is_filter) {
  kerf_list order = {0}, spatial = kerf_site_full_list(s, names[1], rank - 2);
  int64_t first = kerf_site_int_or(s, names[0], 0);
  if (!is_filter) kerf_list_push(&order, first);
  for (int d = 0; d < spatial.count; d++) kerf_list_push(&order, spatial.at[d]);
  if (is_filter) kerf_list_push(&order, first);
  kerf_list_push(&order, kerf_site_int_or(s, names[2], 0));
  kerf_site_has_dims(s, s->in.at[0], order);
  return order;
}

static kerf_value *reverse_filter(mlir_site *s, kerf_value *filter, int spatial_rank) {
  kerf_list reversal = kerf_site_list_or(s, "window_reversal", spatial_rank, 0);
  kerf_attrs attrs = {0};
  for (int d = 0; d < spatial_rank; d++)
    if (reversal.at[d]) kerf_list_push(&attrs.dims, d);
  return attrs.dims.count ? kerf_build(s->b, KERF_OP_REVERSE, &attrs, &filter, 1) : filter;
}

// Early MHLO let a depthwise filter keep TensorFlow's shape, which ends in channels x multiplier.
static kerf_value *regroup_old_depthwise_filter(mlir_site *s, const kerf_value *input,
                                                kerf_value *filter, int64_t groups) {
  kerf_shape shape = filter->type.shape;
  if (site_failed(s) || strncmp(s->op->kind->spelling, "mhlo.", strlen("mhlo.")) != 0 ||
      shape_of(input)->dims[shape.rank - 1] != groups || shape.dims[shape.rank - 2] != groups)
    return filter;
  shape.dims[shape.rank - 2] = 1;
  shape.dims[shape.rank - 1] *= groups;
  return kerf_build_reshape(s->b, filter, shape);
}

static int64_t dilated_size(mlir_site *s, int64_t size, int64_t dilation) {
  if (!SITE_REQUIRE(s, dilation > 0 && size <= KERF_MAX_ELEMENTS / dilation,
                    "has a dilation out of range"))
    return 0;
  return size ? (size - 1) * dilation + 1 : 0;
}

static kerf_shape result_shape(mlir_site *s, const kerf_attrs *attrs, const kerf_shape *input,
                               const kerf_shape *filter) {
  const kerf_window *window = &attrs->convolution.window;
  kerf_shape shape = *input;
  shape.dims[0] /= kerf_max(attrs->convolution.batch_groups, 1);
  shape.dims[shape.rank - 1] = filter->dims[shape.rank - 1];
  for (int d = 0; d < shape.rank - 2; d++) {
    int64_t padded = window->low.at[d] + window->high.at[d] +
                     dilated_size(s, input->dims[1 + d], window->input_dilations.at[d]);
    int64_t reach = dilated_size(s, filter->dims[d], window->dilations.at[d]);
    bool fits = padded > 0 && reach <= padded;
    shape.dims[1 + d] = fits ? (padded - reach) / kerf_max(window->strides.at[d], 1) + 1 : 0;
  }
  return shape;
}

// With a third operand, the padding, it is `dynamic_conv`.
static void lower_convolution(mlir_site *s) {
  static const char *const names[][3] = {
      {"input_batch_dimension", "input_spatial_dimensions", "input_feature_dimension"},
      {"kernel_input_feature_dimension", "kernel_spatial_dimensions",
       "kernel_output_feature_dimension"},
      {"output_batch_dimension", "output_spatial_dimensions", "output_feature_dimension"},
  };
  int rank = rank_of(s->in.at[0]), spatial_rank = rank - 2;
  if (!SITE_REQUIRE(s, rank >= 2 && rank_of(s->in.at[1]) == rank,
                    "needs operands of one rank, which is at least 2"))
    return;
  kerf_attrs attrs = {0};
  kerf_window *window = &attrs.convolution.window;
  window->strides = kerf_site_list_or(s, "window_strides", spatial_rank, 1);
  window->input_dilations = kerf_site_list_or(s, "lhs_dilation", spatial_rank, 1);
  window->dilations = kerf_site_list_or(s, "rhs_dilation", spatial_rank, 1);
  kerf_site_padding(s, s->in.count == 3 ? s->in.at[2] : NULL, spatial_rank, window);
  attrs.convolution.feature_groups = kerf_site_int_or(s, "feature_group_count", 1);
  attrs.convolution.is_precise = kerf_site_is_precise(s);
  attrs.convolution.batch_groups = kerf_site_int_or(s, "batch_group_count", 1);

  kerf_value *operands[2];
  for (int i = 0; i < 2; i++)
    operands[i] = kerf_build_transpose(s->b, s->in.at[i], read_layout(s, names[i], rank, i == 1));
  operands[1] = reverse_filter(s, operands[1], spatial_rank);
  operands[1] =
      regroup_old_depthwise_filter(s, operands[0], operands[1], attrs.convolution.feature_groups);
  kerf_list output = read_layout(s, names[2], rank, false), order = {rank};
  attrs.type.dtype = kerf_site_contraction_dtype(s, &operands[0], &operands[1]);
  if (site_failed(s)) return;
  attrs.type.shape = result_shape(s, &attrs, shape_of(operands[0]), shape_of(operands[1]));
  kerf_value *result = kerf_build(s->b, KERF_OP_CONVOLUTION, &attrs, operands, 2);
  result = kerf_build_convert(s->b, result, kerf_site_result_type(s, 0).dtype);
  for (int d = 0; d < rank; d++) order.at[output.at[d]] = d;
  site_emit(s, kerf_build_transpose(s->b, result, order));
}

const mlir_rule kerf_mlir_convolution_rules[] = {
    {"convolution", lower_convolution, 2, "`convolution`, between transposes"},
    {"dynamic_conv", lower_convolution, 3, "`convolution`, between transposes"},
    {NULL},
};
