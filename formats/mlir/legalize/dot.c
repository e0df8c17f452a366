// Matrix products, in all their spellings.
#include <string.h>

#include "formats/mlir/legalize/site.h"

// One side of a product.
typedef struct side {
  kerf_value *value;
  kerf_list batch, contracting;
} side;

static bool widens(kerf_dtype from, kerf_dtype to) {
  return from == to || (kerf_dtypes[from].kind == kerf_dtypes[to].kind &&
                        kerf_dtype_size(from) < kerf_dtype_size(to));
}

// A type in which to multiply the two without losing more than `result` would.
static kerf_dtype common_dtype(kerf_dtype lhs, kerf_dtype rhs, kerf_dtype result) {
  kerf_dtype wider = widens(lhs, rhs) ? rhs : lhs;
  bool has_float = kerf_dtype_is_float(lhs) || kerf_dtype_is_float(rhs);
  if (widens(rhs, wider) && widens(lhs, wider) && widens(wider, result)) return wider;
  if (!has_float) return result;
  return lhs == KERF_F64 || rhs == KERF_F64 || result == KERF_F64 ? KERF_F64 : KERF_F32;
}

kerf_dtype kerf_site_contraction_dtype(mlir_site *s, kerf_value **lhs, kerf_value **rhs) {
  kerf_dtype result = kerf_site_result_type(s, 0).dtype;
  kerf_dtype common = common_dtype((*lhs)->type.dtype, (*rhs)->type.dtype, result);
  *lhs = kerf_build_convert(s->b, *lhs, common);
  *rhs = kerf_build_convert(s->b, *rhs, common);
  return widens(common, result) ? result : common;
}

bool kerf_site_is_precise(const mlir_site *s) {
  const mlir_fields *attrs = &s->op->attrs;
  const mlir_attr *each = kerf_mlir_field_of_kind(attrs, "precision_config", MLIR_ATTR_LIST);
  if (!each) each = kerf_mlir_field_of_kind(attrs, "precision", MLIR_ATTR_LIST);
  for (int i = 0; each && i < each->list.count; i++)
    if (each->list.at[i]->kind == MLIR_ATTR_TEXT && strcmp(each->list.at[i]->text, "HIGHEST") == 0)
      return true;
  return kerf_mlir_field(attrs, "algorithm") != NULL;
}

static bool is_free(const side *x, int64_t dim) {
  return kerf_list_find(&x->batch, dim) < 0 && kerf_list_find(&x->contracting, dim) < 0;
}

// The result has the op's own element type.
static kerf_value *multiply(mlir_site *s, side lhs, side rhs) {
  if (!kerf_site_has_dims(s, lhs.value, lhs.batch)) return lhs.value;
  kerf_attrs attrs = {
      .dot = {lhs.batch, rhs.batch, lhs.contracting, rhs.contracting, kerf_site_is_precise(s)}};
  kerf_shape *shape = &attrs.type.shape;
  for (int i = 0; i < lhs.batch.count; i++)
    kerf_site_push_dim(s, shape, shape_of(lhs.value)->dims[lhs.batch.at[i]]);
  const side *sides[] = {&lhs, &rhs};
  for (int i = 0; i < 2; i++)
    for (int d = 0; d < rank_of(sides[i]->value); d++)
      if (is_free(sides[i], d)) kerf_site_push_dim(s, shape, shape_of(sides[i]->value)->dims[d]);
  attrs.type.dtype = kerf_site_contraction_dtype(s, &lhs.value, &rhs.value);
  kerf_value *product =
      kerf_build(s->b, KERF_OP_DOT, &attrs, (kerf_value *[]){lhs.value, rhs.value}, 2);
  return kerf_build_convert(s->b, product, kerf_site_result_type(s, 0).dtype);
}

static void read_sides(mlir_site *s, side *lhs, side *rhs) {
  *lhs = (side){s->in.at[0], kerf_site_list(s, "lhs_batching_dimensions")};
  *rhs = (side){s->in.at[1], kerf_site_list(s, "rhs_batching_dimensions")};
  lhs->contracting = kerf_site_list(s, "lhs_contracting_dimensions");
  rhs->contracting = kerf_site_list(s, "rhs_contracting_dimensions");
}

static void lower_dot_general(mlir_site *s) {
  side lhs, rhs;
  read_sides(s, &lhs, &rhs);
  site_emit(s, multiply(s, lhs, rhs));
}

static void lower_dot(mlir_site *s) {
  side lhs = {s->in.at[0], .contracting = KERF_LIST(rank_of(s->in.at[0]) - 1)};
  site_emit(s, multiply(s, lhs, (side){s->in.at[1], .contracting = KERF_LIST(0)}));
}

// The dimensions of the left operand that the leading ones of `group_sizes` stand for.
static kerf_list group_size_dims(const side *lhs, int64_t ragged) {
  kerf_list dims = lhs->batch;
  int position = kerf_list_find(&lhs->contracting, ragged);
  for (int i = 0; i < position && dims.count < KERF_MAX_RANK; i++)
    kerf_list_push(&dims, lhs->contracting.at[i]);
  for (int d = 0; position < 0 && d < ragged; d++)
    if (is_free(lhs, d)) kerf_list_push(&dims, d);
  return dims;
}

// Gives the left operand a last dimension of groups, and keeps in each group only its own rows.
static kerf_value *split_into_groups(mlir_site *s, const side *lhs, int ragged) {
  kerf_builder *b = s->b;
  kerf_value *x = lhs->value, *sizes = kerf_build_convert(b, s->in.at[2], KERF_I64);
  int last = rank_of(sizes) - 1;
  kerf_shape shape = x->type.shape;
  if (!SITE_REQUIRE(s, last >= 0, "needs a list of group sizes") ||
      !kerf_site_push_dim(s, &shape, shape_of(sizes)->dims[last]))
    return x;
  kerf_type square = {KERF_I64, KERF_SHAPE(shape.dims[shape.rank - 1], shape.dims[shape.rank - 1])};
  kerf_value *earlier = kerf_build_iota(b, &square, 0), *later = kerf_build_iota(b, &square, 1);
  kerf_value *triangle =
      kerf_build_convert(b, kerf_build_compare(b, KERF_LT, earlier, later), KERF_I64);
  kerf_value *starts = kerf_build_dot(b, sizes, triangle, (kerf_list){0}, (kerf_list){0},
                                      KERF_LIST(last), KERF_LIST(0));
  kerf_value *ends = kerf_build_binary(b, KERF_OP_ADD, starts, sizes);

  kerf_list dims = last ? group_size_dims(lhs, ragged) : (kerf_list){0};
  if (!SITE_REQUIRE(s, dims.count == last, "has group sizes of the wrong rank")) return x;
  kerf_list_push(&dims, rank_of(x));
  kerf_value *row = kerf_build_iota(b, &(kerf_type){KERF_I64, shape}, ragged);
  starts = kerf_build_compare(b, KERF_GE, row, kerf_build_broadcast(b, starts, shape, dims));
  ends = kerf_build_compare(b, KERF_LT, row, kerf_build_broadcast(b, ends, shape, dims));
  kerf_value *inside = kerf_build_binary(b, KERF_OP_AND, starts, ends);
  x = kerf_build_broadcast(b, x, shape, kerf_list_range(0, rank_of(x)));
  return kerf_build_select(b, inside, x, kerf_site_like(s, x, 0));
}

static void lower_ragged_dot(mlir_site *s) {
  side lhs, rhs;
  read_sides(s, &lhs, &rhs);
  int ragged = kerf_site_dim(s, kerf_site_int(s, "lhs_ragged_dimensions"), lhs.value);
  if (!kerf_site_has_dims(s, lhs.value, lhs.batch)) return;
  if (kerf_list_find(&lhs.batch, ragged) >= 0) {  // Grouping the batch changes no product.
    site_emit(s, multiply(s, lhs, rhs));
    return;
  }
  int group_dim = rank_of(lhs.value);
  lhs.value = split_into_groups(s, &lhs, ragged);
  if (is_free(&lhs, ragged)) {  // Each group of rows has its own matrix.
    if (!SITE_REQUIRE(s, kerf_max(lhs.contracting.count, rhs.contracting.count) < KERF_MAX_RANK,
                      "contracts too many dimensions"))
      return;
    kerf_list_push(&lhs.contracting, group_dim);
    kerf_list_push(&rhs.contracting, kerf_site_int(s, "rhs_group_dimensions"));
    site_emit(s, multiply(s, lhs, rhs));
    return;
  }
  // Each group has its own sum, and the groups come first in the result.
  kerf_value *product = multiply(s, lhs, rhs);
  if (site_failed(s)) return;
  kerf_list order = KERF_LIST(group_dim - lhs.contracting.count);
  for (int d = 0; d < rank_of(product); d++)
    if (d != order.at[0]) kerf_list_push(&order, d);
  site_emit(s, kerf_build_transpose(s->b, product, order));
}

// Reads one term of an einsum. The dimensions under "..." are labelled -1, -2, ... from the last.
static kerf_list read_term(mlir_site *s, const char *term, size_t length, int ellipsis_rank) {
  kerf_list labels = {0};
  for (size_t i = 0; i < length; i++) {
    if (term[i] == ' ') continue;
    bool is_ellipsis = !strncmp(term + i, "...", 3);
    for (int n = is_ellipsis ? ellipsis_rank : 1; n > 0; n--) {
      int64_t label = is_ellipsis ? -n : (unsigned char)term[i];
      if (labels.count == KERF_MAX_RANK || kerf_list_find(&labels, label) >= 0) {
        kerf_site_fail(s, KERF_UNSUPPORTED, "repeats a label within one term, or has too many");
        return labels;
      }
      kerf_list_push(&labels, label);
    }
    if (is_ellipsis) i += 2;
  }
  return labels;
}

// Sums over the labels that neither of the other two lists has.
static kerf_value *sum_unshared(mlir_site *s, kerf_value *x, kerf_list *labels,
                                const kerf_list *other, const kerf_list *output) {
  kerf_list kept = {0}, summed = {0};
  for (int d = 0; d < labels->count; d++) {
    if (kerf_list_find(other, labels->at[d]) < 0 && kerf_list_find(output, labels->at[d]) < 0)
      kerf_list_push(&summed, d);
    else
      kerf_list_push(&kept, labels->at[d]);
  }
  *labels = kept;
  return summed.count ? kerf_build_combine(s->b, KERF_OP_ADD, x, summed) : x;
}

// Multiplies the two operands, and replaces `labels[0]` with those of the product.
static kerf_value *contract(mlir_site *s, kerf_list labels[2], const kerf_list *output) {
  side lhs = {s->in.at[0]}, rhs = {s->in.at[1]};
  kerf_list product = {0};
  for (int d = 0; d < labels[0].count; d++) {
    int match = kerf_list_find(&labels[1], labels[0].at[d]);
    if (match < 0) continue;
    bool is_batch = kerf_list_find(output, labels[0].at[d]) >= 0;
    kerf_list_push(is_batch ? &lhs.batch : &lhs.contracting, d);
    kerf_list_push(is_batch ? &rhs.batch : &rhs.contracting, match);
    if (is_batch) kerf_list_push(&product, labels[0].at[d]);
  }
  for (int i = 0; i < 2; i++)
    for (int d = 0; d < labels[i].count; d++)
      if (is_free(i ? &rhs : &lhs, d)) kerf_list_push(&product, labels[i].at[d]);
  labels[0] = product;
  return multiply(s, lhs, rhs);
}

void kerf_site_einsum(mlir_site *s, const char *equation) {
  const char *term = equation;
  kerf_list labels[2] = {0};
  int ellipsis_rank = 0;
  for (int i = 0; i < s->in.count; i++) {
    size_t length = strcspn(term, ",-");
    int unnamed = rank_of(s->in.at[i]) - read_term(s, term, length, 0).count;
    labels[i] = read_term(s, term, length, unnamed);
    ellipsis_rank = (int)kerf_max(ellipsis_rank, unnamed);
    const char *separator = i + 1 < s->in.count ? "," : "->";
    if (!SITE_REQUIRE(s,
                      labels[i].count == rank_of(s->in.at[i]) &&
                          !strncmp(term + length, separator, strlen(separator)),
                      "has a config that does not fit its operands"))
      return;
    term += length + strlen(separator);
  }
  kerf_list output = read_term(s, term, strlen(term), ellipsis_rank), order = {0};
  for (int i = 0; i < s->in.count; i++)
    s->in.at[i] = sum_unshared(s, s->in.at[i], &labels[i], &labels[1 - i], &output);
  kerf_value *result = s->in.count == 2 ? contract(s, labels, &output) : s->in.at[0];
  for (int d = 0; d < output.count; d++)
    kerf_list_push(&order, kerf_list_find(&labels[0], output.at[d]));
  if (SITE_REQUIRE(s, kerf_list_find(&order, -1) < 0, "has an output label that no operand has"))
    site_emit(s, kerf_build_transpose(s->b, result, order));
}

// With one operand it is `unary_einsum`.
static void lower_einsum(mlir_site *s) { kerf_site_einsum(s, kerf_site_text(s, "einsum_config")); }

const mlir_rule kerf_mlir_dot_rules[] = {
    {"dot_general", lower_dot_general, 2, "`dot_general`"},
    {"dot", lower_dot, 2, "`dot_general`"},
    {"einsum", lower_einsum, 2, "`dot_general`, `transpose`"},
    {"unary_einsum", lower_einsum, 1, "`combine`, `transpose`"},
    {"ragged_dot", lower_ragged_dot, 3, "`dot_general` of a masked copy for each group"},
    {NULL},
};
