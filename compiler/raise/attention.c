// Finds attention: a product of queries and keys, which is scaled, biased and masked, and whose
// softmax multiplies the values. The search starts at that second product, and goes backwards.
#include <math.h>

#include "compiler/raise/patterns.h"
#include "graph/nn/nn.h"
#include "graph/ops/common/family.h"
#include "graph/passes/analysis.h"

// The weights' dimensions are labelled by their positions. These labels follow them.
enum { LAST = KERF_MAX_RANK, ONE_QUERY };
enum { MOST_CONDITIONS = 4 };

// Adding the first to any sensible score gives a weight of 0, and adding the second gives itself.
static const double smothering = -1e9, absorbing = -1e30;

typedef struct match {
  kerf_rewriter *r;
  const kerf_raiser *known;
  kerf_plane plane;
  kerf_attention_attrs attrs;
  kerf_labelled queries, keys, values, biases[KERF_MOST_ATTENTION_BIASES];
  struct {
    kerf_labelled value;
    bool keeps_if;
  } conditions[MOST_CONDITIONS];
  int condition_count;
  bool has_fill;
} match;

// Goes back through the layout changes and conversions that nothing else uses, after allowing
// `uses` of `x` itself. It returns false if the value at the end is shared.
static bool approach(const match *m, kerf_labelled *x, int uses) {
  for (;; uses = 1) {
    if (m->known->uses[x->value->id] != uses) return false;
    kerf_labelled before = *x;
    if (kerf_converts_floats(x->value))
      before = kerf_labelled_operand(*x, 0);
    else if (!kerf_look_through(&before))
      return true;
    if (kerf_shape_count(&before.value->type.shape) != kerf_shape_count(&x->value->type.shape))
      return false;
    *x = before;
  }
}

// Whether the scores come through this operand: it is a product, or a step on the way from one.
static bool leads_to_scores(const match *m, kerf_labelled x, int depth) {
  if (!approach(m, &x, 1) || !x.value->op) return false;
  kerf_opcode code = x.value->op->code;
  if (code == KERF_OP_DOT) return true;
  bool is_step = code == KERF_OP_ADD || code == KERF_OP_MULTIPLY || code == KERF_OP_DIVIDE ||
                 code == KERF_OP_SELECT;
  for (int i = 0; is_step && depth > 0 && i < x.value->op->operand_count; i++)
    if (leads_to_scores(m, kerf_labelled_operand(x, i), depth - 1)) return true;
  return false;
}

static bool take_fill(match *m, double fill) {
  if (isnan(fill) || (m->has_fill && fill != m->attrs.fill)) return false;
  m->attrs.fill = fill;
  return m->has_fill = true;
}

// Notes that a score is kept only where `condition` equals `keeps_if`.
static bool add_condition(match *m, kerf_labelled condition, bool keeps_if) {
  condition = kerf_peel(condition, false);
  if (kerf_made_by(condition.value, KERF_OP_NOT))
    return add_condition(m, kerf_labelled_operand(condition, 0), !keeps_if);
  if (kerf_uniform_value(condition) == keeps_if) return true;
  if (kerf_made_by(condition.value, keeps_if ? KERF_OP_AND : KERF_OP_OR))
    return add_condition(m, kerf_labelled_operand(condition, 0), keeps_if) &&
           add_condition(m, kerf_labelled_operand(condition, 1), keeps_if);
  if (m->condition_count == MOST_CONDITIONS) return false;
  m->conditions[m->condition_count].value = condition;
  m->conditions[m->condition_count++].keeps_if = keeps_if;
  return true;
}

// Collects the steps from `scores` back to the product of queries and keys, which it leaves there.
// The op has them in the order scale, biases, masks, so no other order is taken.
static bool look_into_steps(match *m, kerf_labelled *scores, int uses) {
  enum { DEEPEST = 6 };
  for (; approach(m, scores, uses) && scores->value->op; uses = 1) {
    kerf_opcode code = scores->value->op->code;
    if (code == KERF_OP_DOT) return true;
    int first = code == KERF_OP_SELECT ? 1 : 0;
    if (scores->value->op->operand_count != first + 2) return false;
    bool is_first = leads_to_scores(m, kerf_labelled_operand(*scores, first), DEEPEST);
    kerf_labelled other = kerf_labelled_operand(*scores, is_first ? first + 1 : first);
    double number = kerf_uniform_value(other);
    if (code == KERF_OP_SELECT) {
      // A bias after a mask is lost in the fill, if that is large enough.
      if (m->attrs.scale != 1 || (m->attrs.bias_count > 0 && !(number <= absorbing)) ||
          !take_fill(m, number) || !add_condition(m, kerf_labelled_operand(*scores, 0), is_first))
        return false;
      m->attrs.adds_fill |= m->attrs.bias_count > 0;
    } else if (code == KERF_OP_ADD) {
      if (m->attrs.scale != 1 || m->attrs.bias_count == KERF_MOST_ATTENTION_BIASES) return false;
      if (number != 0) m->biases[m->attrs.bias_count++] = kerf_peel(other, false);
    } else if (code == KERF_OP_MULTIPLY || (code == KERF_OP_DIVIDE && is_first)) {
      m->attrs.scale *= code == KERF_OP_MULTIPLY ? number : 1 / number;
      if (!isnormal(m->attrs.scale)) return false;
    } else {
      return false;
    }
    *scores = kerf_labelled_operand(*scores, is_first ? first : first + 1);
  }
  return false;
}

// PyTorch gives zeros for a row whose scores are all minus infinity. Returns the row's scores.
static bool look_into_empty_test(const match *m, kerf_labelled test, kerf_labelled *scores) {
  bool holds_if_empty = true, has_reduced = false;
  for (test = kerf_peel(test, false);; test = kerf_peel(test, false)) {
    if (kerf_made_by(test.value, KERF_OP_NOT)) {
      holds_if_empty = !holds_if_empty;
      test = kerf_labelled_operand(test, 0);
    } else if (has_reduced ||
               !kerf_look_into_reduction(&test, holds_if_empty ? KERF_OP_AND : KERF_OP_OR,
                                         m->plane.key, m->plane.n)) {
      break;
    } else {
      has_reduced = true;
    }
  }
  const kerf_op *compare = kerf_made_by(test.value, KERF_OP_COMPARE);
  if (!has_reduced || !compare || kerf_uniform_value(kerf_labelled_operand(test, 1)) != -INFINITY)
    return false;
  *scores = kerf_labelled_operand(test, 0);
  return compare->attrs->compare.direction == (holds_if_empty ? KERF_EQ : KERF_NE);
}

static bool look_into_weights(match *m, kerf_labelled *x) {
  kerf_labelled tested = {0};
  if (!approach(m, x, 1)) return false;
  if (kerf_made_by(x->value, KERF_OP_SELECT)) {
    if (kerf_uniform_value(kerf_labelled_operand(*x, 1)) != 0 ||
        !look_into_empty_test(m, kerf_labelled_operand(*x, 0), &tested))
      return false;
    m->attrs.zeros_if_empty = true;
    *x = kerf_labelled_operand(*x, 2);
  }
  int uses;
  if (!approach(m, x, 1) || !kerf_look_into_softmax(m->known, x, m->plane.key, &uses)) return false;
  if (tested.value && !kerf_labelled_same(tested, *x)) return false;
  return look_into_steps(m, x, uses + (tested.value != NULL));
}

// The dimensions of one side of a dot that sums over one.
typedef struct side {
  const kerf_value *value;
  const kerf_list *batch;
  int64_t summed;
  kerf_list free;
} side;

static side side_of(const kerf_op *dot, int operand) {
  const kerf_attrs *a = dot->attrs;
  const kerf_list *batch = operand == 0 ? &a->dot.lhs_batch : &a->dot.rhs_batch;
  const kerf_list *summed = operand == 0 ? &a->dot.lhs_contracting : &a->dot.rhs_contracting;
  const kerf_value *value = dot->operands[operand];
  return (side){value, batch, summed->at[0],
                kerf_other_dims(value->type.shape.rank, batch, summed)};
}

static bool is_float_product(const kerf_op *dot) {
  kerf_dtype dtype = dot->results[0]->type.dtype;
  return dot->attrs->dot.lhs_contracting.count == 1 && kerf_dtype_is_float(dtype) &&
         dtype != KERF_F64 && kerf_shape_count(&dot->results[0]->type.shape) > 0 &&
         kerf_shape_count(&dot->operands[0]->type.shape) > 0;
}

static int labelled_count(const kerf_list *labels) {
  int count = 0;
  for (int d = 0; d < labels->count; d++) count += labels->at[d] != KERF_NO_LABEL;
  return count;
}

// The keys' one free dimension is that of the softmax. The queries may have several: the longest is
// the sequence, and the others are heads that share their keys.
static bool split_scores(match *m, kerf_labelled scores) {
  const kerf_op *dot = scores.value->op;
  if (!is_float_product(dot)) return false;
  m->plane.query = ONE_QUERY;
  m->plane.m = 1;
  for (int i = 0, at = dot->attrs->dot.lhs_batch.count; i < 2; i++) {
    side s = side_of(dot, i);
    kerf_labelled x = kerf_label(s.value);
    kerf_list free = {0};
    for (int k = 0; k < s.batch->count; k++) x.labels.at[s.batch->at[k]] = scores.labels.at[k];
    for (int k = 0; k < s.free.count; k++)
      kerf_list_push(&free, x.labels.at[s.free.at[k]] = scores.labels.at[at++]);
    x.labels.at[s.summed] = LAST;
    bool has_keys = kerf_list_has(&free, m->plane.key);
    if (has_keys && labelled_count(&free) != 1) return false;
    *(has_keys ? &m->keys : &m->queries) = x;
    for (int k = 0; !has_keys && k < free.count; k++) {
      int64_t size = s.value->type.shape.dims[s.free.at[k]];
      if (size == 1 || size < m->plane.m) continue;
      m->plane.query = free.at[k];
      m->plane.m = size;
    }
  }
  return m->keys.value && m->queries.value && !kerf_list_has(&m->values.labels, m->plane.query);
}

static void narrow_window(match *m, const kerf_band *band) {
  m->attrs.low = kerf_max(m->attrs.low, band->low);
  m->attrs.high = kerf_min(m->attrs.high, band->high);
}

// A bias such as where(mask, 0, lowest float) is a mask, of which a part may be a band.
static void turn_bias_into_mask(match *m) {
  if (m->attrs.bias_count != 1 || m->has_fill || !kerf_made_by(m->biases[0].value, KERF_OP_SELECT))
    return;
  double if_true = kerf_uniform_value(kerf_labelled_operand(m->biases[0], 1));
  double if_false = kerf_uniform_value(kerf_labelled_operand(m->biases[0], 2));
  match masked = *m;
  masked.attrs.bias_count = 0;
  if ((if_true != 0 && if_false != 0) || !(if_true + if_false <= absorbing) ||
      !take_fill(&masked, if_true + if_false) ||
      !add_condition(&masked, kerf_labelled_operand(m->biases[0], 0), if_true == 0))
    return;
  for (int i = 0; i < masked.condition_count; i++)
    if (kerf_find_band(m->r, masked.conditions[i].value, &m->plane, masked.conditions[i].keeps_if))
      *m = masked;
}

// Turns the conditions and the biases that are bands into the window. Returns false if a mask is
// left that a bias follows, since the op has no such order.
static bool find_window(match *m) {
  turn_bias_into_mask(m);
  int kept = 0;
  for (int i = 0; i < m->condition_count; i++) {
    const kerf_band *band =
        kerf_find_band(m->r, m->conditions[i].value, &m->plane, m->conditions[i].keeps_if);
    if (band)
      narrow_window(m, band);
    else
      m->conditions[kept++] = m->conditions[i];
  }
  m->condition_count = kept;
  if (kept > 0 && m->attrs.adds_fill) return false;
  for (int i = 0; i < m->attrs.bias_count && !m->has_fill; i++) {
    const kerf_band *band = kerf_find_band(m->r, m->biases[i], &m->plane, 0);
    if (!band || !(band->outside <= smothering)) continue;
    narrow_window(m, band);
    m->attrs.adds_fill = take_fill(m, band->outside);
    m->biases[i] = m->biases[--m->attrs.bias_count];
  }
  return true;
}

// The op's dimensions are in the order in which the queries lie in memory. Its result is then laid
// out as the next layer wants it.
static kerf_list order_of_dims(const match *m) {
  const int64_t *strides = m->known->views[m->queries.value->id].strides;
  kerf_list dims = {0}, order = {0};
  for (int d = 0; d < m->queries.labels.count; d++) {
    if (m->queries.labels.at[d] == KERF_NO_LABEL || m->queries.labels.at[d] == LAST) continue;
    int at = dims.count++;
    for (; at > 0 && strides[dims.at[at - 1]] < strides[d]; at--) dims.at[at] = dims.at[at - 1];
    dims.at[at] = d;
  }
  if (m->plane.query == ONE_QUERY) kerf_list_push(&order, ONE_QUERY);
  for (int i = 0; i < dims.count; i++) kerf_list_push(&order, m->queries.labels.at[dims.at[i]]);
  kerf_list_push(&order, LAST);
  return order;
}

static kerf_value *arrange(const match *m, kerf_labelled x, const kerf_list *order) {
  return kerf_arrange(&m->r->b, kerf_mapped(m->r, x.value), &x.labels, order);
}

// Transformers repeats each head of keys for a group of queries, and reshapes the copies into more
// heads. If `x` is that, returns the size of a group, and gives the heads' label and the keys
// before they were repeated.
static int64_t look_into_repeats(kerf_labelled *x, int64_t *label) {
  const kerf_op *reshape = kerf_made_by(x->value, KERF_OP_RESHAPE);
  if (!reshape) return 1;
  kerf_labelled grouped = kerf_label(reshape->operands[0]);
  const kerf_shape *from = &grouped.value->type.shape, *to = &x->value->type.shape;
  if (from->rank != to->rank + 1) return 1;
  int dim = 0;
  while (dim + 1 < to->rank && from->dims[dim] == to->dims[dim]) dim++;
  for (int d = 0; d < from->rank; d++) {
    if (d > dim + 1 && from->dims[d] != to->dims[d - 1]) return 1;
    if (from->dims[d] > 1)
      grouped.labels.at[d] = d == dim + 1 ? ONE_QUERY : x->labels.at[d > dim ? d - 1 : d];
  }
  grouped = kerf_peel(grouped, false);
  if (kerf_list_has(&grouped.labels, ONE_QUERY) || from->dims[dim + 1] == 1) return 1;
  *label = x->labels.at[dim];
  *x = grouped;
  return from->dims[dim + 1];
}

// Splits the heads' dimension in two. Only a tensor with all the heads has the second part.
static kerf_value *group_heads(kerf_builder *b, kerf_value *x, int dim, int64_t heads,
                               int64_t group) {
  kerf_shape shape = x->type.shape;
  for (int d = shape.rank++; d > dim; d--) shape.dims[d] = shape.dims[d - 1];
  shape.dims[dim + 1] = shape.dims[dim] == heads ? group : 1;
  shape.dims[dim] /= shape.dims[dim + 1];
  return b->status ? x : kerf_build_reshape(b, x, shape);
}

static kerf_value *build_mask(const match *m, const kerf_list *order) {
  kerf_builder *b = &m->r->b;
  kerf_value *mask = NULL;
  for (int i = 0; i < m->condition_count; i++) {
    kerf_value *kept = arrange(m, m->conditions[i].value, order);
    if (!m->conditions[i].keeps_if) kept = kerf_build_unary(b, KERF_OP_NOT, kept);
    mask = mask ? kerf_nn_binary(b, KERF_OP_AND, mask, kept) : kept;
  }
  return mask;
}

static kerf_value *build(match *m, const kerf_list *order) {
  kerf_builder *b = &m->r->b;
  kerf_list of_keys = *order, of_scores = *order;
  m->attrs.dim = kerf_list_find(order, m->plane.query);
  of_keys.at[m->attrs.dim] = of_scores.at[order->count - 1] = m->plane.key;
  kerf_labelled plain_keys = kerf_peel(m->keys, false), keys = plain_keys;
  kerf_labelled plain_values = kerf_peel(m->values, false), values = plain_values;
  int64_t heads = KERF_NO_LABEL, same = KERF_NO_LABEL, group = look_into_repeats(&keys, &heads);
  int dim = kerf_list_find(order, heads);
  if (look_into_repeats(&values, &same) != group || same != heads || dim < 0 ||
      dim == order->count - 1 || order->count == KERF_MAX_RANK) {
    keys = plain_keys;
    values = plain_values;
    group = 1;
  }
  // Keys that are repeated along the sequence or the depth stay as the product has them.
  if (!kerf_list_has(&keys.labels, m->plane.key) || !kerf_list_has(&keys.labels, LAST) ||
      !kerf_list_has(&values.labels, m->plane.key) ||
      kerf_list_has(&values.labels, LAST) != kerf_list_has(&m->values.labels, LAST))
    return NULL;

  kerf_value *operands[KERF_MOST_ATTENTION_OPERANDS] = {arrange(m, m->queries, order)};
  operands[KERF_KEYS] = arrange(m, keys, &of_keys);
  operands[KERF_VALUES] = arrange(m, values, &of_keys);
  int count = KERF_FIRST_BIAS;
  for (int i = (int)m->attrs.bias_count - 1; i >= 0; i--)
    operands[count++] = arrange(m, m->biases[i], &of_scores);
  m->attrs.has_mask = m->condition_count > 0;
  if (m->attrs.has_mask) operands[count++] = build_mask(m, &of_scores);
  kerf_shape shape = operands[KERF_QUERIES]->type.shape;
  shape.dims[order->count - 1] = operands[KERF_VALUES]->type.shape.dims[order->count - 1];
  for (int i = 0; i < count; i++) {
    operands[i] = kerf_build_convert(b, operands[i], KERF_F32);
    if (group > 1) operands[i] = group_heads(b, operands[i], dim, shape.dims[dim], group);
  }
  if (group > 1 && dim < m->attrs.dim) m->attrs.dim++;
  kerf_attrs attrs = {.attention = m->attrs};
  return kerf_build_reshape(b, kerf_build(b, KERF_OP_ATTENTION, &attrs, operands, count), shape);
}

static kerf_value *raise_from(kerf_rewriter *r, const kerf_op *dot, int operand) {
  side weights = side_of(dot, operand), values = side_of(dot, 1 - operand);
  kerf_labelled x = kerf_label(weights.value);
  match m = {r,
             r->context,
             .plane.key = x.labels.at[weights.summed],
             .plane.n = weights.value->type.shape.dims[weights.summed],
             .attrs = kerf_plain_attention(0, 1),
             .values = kerf_label(values.value)};
  kerf_list result = {0}, width = {0};
  for (int k = 0; k < weights.batch->count; k++)
    kerf_list_push(&result,
                   m.values.labels.at[values.batch->at[k]] = x.labels.at[weights.batch->at[k]]);
  m.values.labels.at[values.summed] = m.plane.key;
  for (int k = 0; k < values.free.count; k++) {
    int64_t *label = &m.values.labels.at[values.free.at[k]];
    kerf_list_push(&width, *label = *label == KERF_NO_LABEL ? *label : LAST);
  }
  for (int k = 0; operand == 1 && k < width.count; k++) kerf_list_push(&result, width.at[k]);
  for (int k = 0; k < weights.free.count; k++)
    kerf_list_push(&result, x.labels.at[weights.free.at[k]]);
  for (int k = 0; operand == 0 && k < width.count; k++) kerf_list_push(&result, width.at[k]);
  if (m.plane.key == KERF_NO_LABEL || labelled_count(&width) > 1 ||
      labelled_count(&x.labels) == KERF_MAX_RANK || !look_into_weights(&m, &x) ||
      !split_scores(&m, x) || !find_window(&m))
    return NULL;
  kerf_list order = order_of_dims(&m);
  kerf_value *mixed = build(&m, &order);
  if (!mixed || r->b.status) return mixed;
  for (int d = 0; d < order.count; d++)
    if (mixed->type.shape.dims[d] == 1) order.at[d] = KERF_NO_LABEL;
  mixed = kerf_build_convert(&r->b, mixed, dot->results[0]->type.dtype);
  return kerf_arrange(&r->b, mixed, &order, &result);
}

kerf_value *kerf_raise_attention(kerf_rewriter *r, const kerf_op *op) {
  if (!is_float_product(op)) return NULL;
  kerf_value *raised = raise_from(r, op, 0);
  return raised ? raised : raise_from(r, op, 1);
}
