// The ops that TensorFlow's quantizers leave behind: XLA's own, and fake quantization.
#include <math.h>

#include "formats/mlir/protobuf.h"
#include "formats/mlir/tf/ops/ops.h"

static void add_attr(mlir_site *s, mlir_op *op, const char *name, tf_integers values) {
  mlir_attr *list = KERF_NEW(s->scratch, mlir_attr, 1 + values.count);
  *list = (mlir_attr){MLIR_ATTR_LIST, op->loc};
  for (int i = 0; i < values.count; i++) {
    list[1 + i] = (mlir_attr){MLIR_ATTR_NUMBER, op->loc, .number = {KERF_I64, {.i = values.at[i]}}};
    KERF_PUSH(s->scratch, list->list, &list[1 + i]);
  }
  if (values.count) KERF_PUSH(s->scratch, op->attrs, (mlir_field){name, list});
}

// Gives `op` an attribute for each field that the message in the attribute `name` sets.
static void unpack(mlir_site *s, mlir_op *op, const char *name, const proto_field *schema) {
  const mlir_attr *packed = kerf_mlir_field_of_kind(&s->op->attrs, name, MLIR_ATTR_TEXT);
  proto_message message = {0};
  if (packed)
    kerf_site_try(s, kerf_proto_parse(s->scratch, schema, packed->text, packed->length, packed->loc,
                                      &message));
  for (; schema->name; schema++) {
    tf_integers values = {0};
    for (int i = 0; i < message.count; i++)
      if (message.at[i].number == schema->number && (!schema->cases || message.at[i].integer == 2))
        KERF_PUSH(s->scratch, values, message.at[i].integer);
    add_attr(s, op, schema->name, values);
  }
}

// Runs StableHLO's op on `operands`, with the attributes in `op` and in the packed messages.
static void lower_as(mlir_site *s, const char *spelling, mlir_fields attrs,
                     const proto_field *dimensions, kerf_values operands) {
  // Only HIGHEST, which is 2, is kept. It means what naming an algorithm does.
  static const char *const precisions[] = {"DEFAULT", "HIGH", "HIGHEST", NULL};
  static const proto_field precision[] = {{"algorithm", 1, NULL, precisions}, {NULL}};
  mlir_op op = *s->op;
  op.attrs = attrs;
  unpack(s, &op, "dimension_numbers", dimensions);
  unpack(s, &op, "precision_config", precision);
  mlir_site inner = {s->b, s->scratch, s->walk, s->frame, &op, operands};
  if (!site_failed(s)) kerf_mlir_op_kind(s->scratch, spelling)->rule->lower(&inner);
  s->out = inner.out;
}

static void lower_dot(mlir_site *s) {
  static const proto_field dimensions[] = {{"lhs_contracting_dimensions", 1},
                                           {"rhs_contracting_dimensions", 2},
                                           {"lhs_batching_dimensions", 3},
                                           {"rhs_batching_dimensions", 4},
                                           {NULL}};
  lower_as(s, "stablehlo.dot_general", (mlir_fields){0}, dimensions, s->in);
}

static void lower_gather(mlir_site *s) {
  static const proto_field dimensions[] = {{"offset_dims", 1},
                                           {"collapsed_slice_dims", 2},
                                           {"start_index_map", 3},
                                           {"index_vector_dim", 4},
                                           {"operand_batching_dims", 5},
                                           {"start_indices_batching_dims", 6},
                                           {NULL}};
  lower_as(s, "stablehlo.dynamic_gather", (mlir_fields){0}, dimensions, s->in);
}

static void lower_convolution(mlir_site *s) {
  static const proto_field dimensions[] = {
      {"kernel_input_feature_dimension", 3}, {"kernel_output_feature_dimension", 4},
      {"kernel_spatial_dimensions", 6},      {"input_batch_dimension", 7},
      {"input_feature_dimension", 8},        {"output_batch_dimension", 9},
      {"output_feature_dimension", 10},      {"input_spatial_dimensions", 11},
      {"output_spatial_dimensions", 12},     {NULL}};
  static const char *const operands[] = {
      [2] = "window_strides", [4] = "lhs_dilation", "rhs_dilation", "feature_group_count"};
  mlir_op op = {.loc = s->op->loc};
  for (size_t i = 0; i < KERF_COUNT(operands); i++)
    if (operands[i]) add_attr(s, &op, operands[i], kerf_tf_integers(s, s->in.at[i]));
  add_attr(s, &op, "batch_group_count",
           (tf_integers){&(int64_t){kerf_site_int_or(s, "batch_group_count", 1)}, 1});
  lower_as(s, "stablehlo.dynamic_conv", op.attrs, dimensions,
           (kerf_values){(kerf_value *[]){s->in.at[0], s->in.at[1], s->in.at[3]}, 3});
}

// The range is moved so that zero is one of its steps.
static void lower_fake_quant(mlir_site *s) {
  kerf_builder *b = s->b;
  kerf_value *x = s->in.at[0];
  int64_t bits = kerf_site_int_or(s, "num_bits", 8);
  if (!SITE_REQUIRE(s, bits >= 2 && bits <= 16, "needs num_bits from 2 to 16")) return;
  double least = kerf_site_int_or(s, "narrow_range", 0) != 0,
         steps = exp2((double)bits) - 1 - least;
  bool has_range = s->in.count == 3;
  kerf_value *low =
      has_range ? s->in.at[1] : kerf_site_scalar(s, x->type.dtype, kerf_site_real_or(s, "min", -6));
  kerf_value *high =
      has_range ? s->in.at[2] : kerf_site_scalar(s, x->type.dtype, kerf_site_real_or(s, "max", 6));
  kerf_value *step = KERF_FORMULA(b, "lh", (low, high), "(h - l) / %a", steps);
  kerf_value *first = KERF_FORMULA(
      b, "ls", (low, step), "(%a - minimum(maximum(round_nearest_afz(%a - l / s), %a), %a)) * s",
      least, least, least, least + steps);
  site_emit(s, KERF_FORMULA(b, "xlhsf", (x, low, high, step, first),
                            "l = h ? 0 : floor((minimum(maximum(x, f), f + %a * s) - f) * (%a / (h "
                            "- l)) + 0.5) * s + f",
                            steps, steps));
}

const mlir_rule kerf_tf_xla_rules[] = {
    {"tf.XlaDot", lower_dot, 2, "`dot_general`"},
    {"tf.XlaDotV2", lower_dot, 2, "`dot_general`"},
    {"tf.XlaConv", lower_convolution, 7, "`convolution`, between transposes"},
    {"tf.XlaConvV2", lower_convolution, 7, "`convolution`, between transposes"},
    {"tf.XlaGather", lower_gather, 3, "`gather`"},
    {"tf.FakeQuantWithMinMaxArgs", lower_fake_quant, 1, "elementwise ops"},
    {"tf.FakeQuantWithMinMaxVars", lower_fake_quant, 3, "elementwise ops"},
    {"tf.FakeQuantWithMinMaxVarsPerChannel", lower_fake_quant, 3, "elementwise ops"},
    {NULL},
};
