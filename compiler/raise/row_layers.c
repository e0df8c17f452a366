// Finds softmax and normalization in the ways that frameworks spell them.
#include <math.h>

#include "compiler/raise/patterns.h"
#include "graph/passes/analysis.h"

// Peels `x`, and returns whether `code` made it.
static bool is(kerf_labelled *x, kerf_opcode code) {
  *x = kerf_peel(*x, true);
  return kerf_made_by(x->value, code) != NULL;
}

// As that, where nothing else uses `x` on the way, and at the end just `uses` things do.
static bool is_own(const kerf_raiser *known, kerf_labelled *x, kerf_opcode code, int uses) {
  while (!kerf_made_by(x->value, code)) {
    if (known->uses[x->value->id] != 1) return false;
    if (kerf_converts_floats(x->value))
      *x = kerf_labelled_operand(*x, 0);
    else if (!kerf_look_through(x))
      return false;
  }
  return known->uses[x->value->id] == uses;
}

static int64_t size_along(kerf_labelled x, int64_t label) {
  int dim = kerf_list_find(&x.labels, label);
  return dim < 0 ? 0 : x.value->type.shape.dims[dim];
}

static bool is_total_of(kerf_labelled total, kerf_opcode combiner, kerf_labelled x, int64_t label) {
  return kerf_look_into_reduction(&total, combiner, label, size_along(x, label)) &&
         kerf_labelled_same(total, x);
}

bool kerf_look_into_softmax(const kerf_raiser *known, kerf_labelled *x, int64_t label, int *uses) {
  if (kerf_made_by(x->value, KERF_OP_SOFTMAX) && x->labels.at[x->labels.count - 1] == label) {
    *x = kerf_labelled_operand(*x, 0);
    *uses = 1;
    return true;
  }
  if (!kerf_made_by(x->value, KERF_OP_DIVIDE)) return false;
  kerf_labelled powers = kerf_labelled_operand(*x, 0), sum = kerf_labelled_operand(*x, 1);
  if (!is_total_of(sum, KERF_OP_ADD, powers, label) || !is_own(known, &sum, KERF_OP_COMBINE, 1) ||
      !is_own(known, &powers, KERF_OP_EXP, 2))
    return false;
  kerf_labelled shifted = kerf_labelled_operand(powers, 0);
  if (!is_own(known, &shifted, KERF_OP_SUBTRACT, 1)) return false;
  kerf_labelled input = kerf_labelled_operand(shifted, 0), top = kerf_labelled_operand(shifted, 1);
  if (!is_total_of(top, KERF_OP_MAXIMUM, input, label) || !is_own(known, &top, KERF_OP_COMBINE, 1))
    return false;
  *x = input;
  *uses = 2;
  return true;
}

// Only along the last dimension, and only in f32: a narrower type's roundings are the model's own.
static bool is_f32_rows(const kerf_value *value) {
  const kerf_shape *shape = &value->type.shape;
  return value->type.dtype == KERF_F32 && shape->rank > 0 && shape->dims[shape->rank - 1] > 1;
}

static kerf_value *build_layer(kerf_rewriter *r, kerf_opcode code, const kerf_attrs *attrs,
                               kerf_labelled x, const kerf_labelled *result) {
  const kerf_value *like = result->value;
  if (x.value->type.dtype != KERF_F32 ||
      kerf_shape_count(&x.value->type.shape) != kerf_shape_count(&like->type.shape))
    return NULL;
  kerf_value *operand = kerf_arrange(&r->b, kerf_mapped(r, x.value), &x.labels, &result->labels);
  return kerf_build(&r->b, code, attrs, &operand, 1);
}

kerf_value *kerf_raise_softmax(kerf_rewriter *r, const kerf_op *op) {
  kerf_labelled result = kerf_label(op->results[0]), x = result;
  int uses;
  if (!is_f32_rows(result.value) ||
      !kerf_look_into_softmax(r->context, &x, x.labels.count - 1, &uses))
    return NULL;
  return build_layer(r, KERF_OP_SOFTMAX, NULL, x, &result);
}

// The row that is being normalized.
typedef struct row {
  int64_t label, size;
} row;

// If `x` is the mean of something along the row, replaces it with that.
static bool look_into_mean(kerf_labelled *x, row along) {
  bool divides = is(x, KERF_OP_DIVIDE);
  if (!divides && !is(x, KERF_OP_MULTIPLY)) return false;
  double number = kerf_uniform_value(kerf_labelled_operand(*x, 1));
  if ((float)number != (float)(divides ? (double)along.size : 1 / (double)along.size)) return false;
  *x = kerf_labelled_operand(*x, 0);
  return kerf_look_into_reduction(x, KERF_OP_ADD, along.label, along.size);
}

static bool is_mean_of(kerf_labelled mean, kerf_labelled x, row along) {
  return look_into_mean(&mean, along) && kerf_labelled_same(mean, x);
}

static bool look_into_square(kerf_labelled *x) {
  if (!is(x, KERF_OP_MULTIPLY) || x->value->op->operands[0] != x->value->op->operands[1])
    return false;
  *x = kerf_labelled_operand(*x, 0);
  return true;
}

// If `x` is something less its own mean, replaces it with that.
static bool look_into_centered(kerf_labelled *x, row along) {
  kerf_labelled difference = *x;
  if (!is(&difference, KERF_OP_SUBTRACT)) return false;
  kerf_labelled input = kerf_labelled_operand(difference, 0);
  if (!is_mean_of(kerf_labelled_operand(difference, 1), input, along)) return false;
  *x = input;
  return true;
}

// The mean of the centered squares; or, as Flax has it, the mean square less the squared mean.
static bool is_variance_of(kerf_labelled variance, kerf_labelled x, row along) {
  if (is(&variance, KERF_OP_MAXIMUM)) {
    int zero = kerf_uniform_value(kerf_labelled_operand(variance, 0)) == 0 ? 0 : 1;
    if (kerf_uniform_value(kerf_labelled_operand(variance, zero)) != 0) return false;
    variance = kerf_labelled_operand(variance, 1 - zero);
  }
  bool is_difference = is(&variance, KERF_OP_SUBTRACT);
  if (is_difference) {
    kerf_labelled mean = kerf_labelled_operand(variance, 1);
    if (!look_into_square(&mean) || !is_mean_of(mean, x, along)) return false;
    variance = kerf_labelled_operand(variance, 0);
  }
  return look_into_mean(&variance, along) && look_into_square(&variance) &&
         (is_difference || look_into_centered(&variance, along)) && kerf_labelled_same(variance, x);
}

// `deviation` is the square root of the variance and epsilon, or its reciprocal, as `root` says.
static kerf_value *raise_norm(kerf_rewriter *r, kerf_labelled x, kerf_labelled deviation,
                              kerf_opcode root, const kerf_labelled *result) {
  row along = {result->labels.count - 1, size_along(*result, result->labels.count - 1)};
  if (!is_own(r->context, &deviation, root, 1)) return NULL;
  kerf_labelled sum = kerf_labelled_operand(deviation, 0);
  if (!is(&sum, KERF_OP_ADD)) return NULL;
  kerf_labelled variance = kerf_labelled_operand(sum, 0);
  kerf_attrs attrs = {
      .norm = {look_into_centered(&x, along), kerf_uniform_value(kerf_labelled_operand(sum, 1))}};
  bool fits = attrs.norm.centers
                  ? is_variance_of(variance, x, along)
                  : look_into_mean(&variance, along) && look_into_square(&variance) &&
                        kerf_labelled_same(variance, x);
  return fits && !isnan(attrs.norm.epsilon) ? build_layer(r, KERF_OP_NORM, &attrs, x, result)
                                            : NULL;
}

kerf_value *kerf_raise_norm(kerf_rewriter *r, const kerf_op *op) {
  kerf_labelled result = kerf_label(op->results[0]);
  if (!is_f32_rows(result.value)) return NULL;
  kerf_labelled x = kerf_labelled_operand(result, 0), other = kerf_labelled_operand(result, 1);
  if (op->code == KERF_OP_DIVIDE) return raise_norm(r, x, other, KERF_OP_SQRT, &result);
  kerf_value *norm = raise_norm(r, x, other, KERF_OP_RSQRT, &result);
  if (!norm) norm = raise_norm(r, other, x, KERF_OP_RSQRT, &result);
  const kerf_op *scaled = kerf_made_by(other.value, KERF_OP_MULTIPLY);
  if (norm || !scaled || ((const kerf_raiser *)r->context)->uses[other.value->id] != 1) return norm;
  // Flax multiplies the scale into the reciprocal first.
  norm = raise_norm(r, x, kerf_labelled_operand(other, 0), KERF_OP_RSQRT, &result);
  return norm
             ? kerf_build_binary(&r->b, KERF_OP_MULTIPLY, norm, kerf_mapped(r, scaled->operands[1]))
             : NULL;
}
