// TensorFlow's matrix products.
#include "formats/mlir/tf/ops/ops.h"

// One operand, without the batch dimensions along which it is only broadcast.
typedef struct side {
  kerf_value *value;
  kerf_shape shape;
  kerf_list batch;
  kerf_list places;  // In the result, of each dimension that it alone has.
} side;

// The size of a batch dimension of the result, which has `count` of them.
static int64_t batch_size(const kerf_value *x, int dim, int count) {
  int own = dim - (count + 2 - rank_of(x));
  return own < 0 ? 1 : shape_of(x)->dims[own];
}

// Adds the matrix's own dimensions, and returns the one that is contracted.
static kerf_list add_matrix(mlir_site *s, side *x, bool contracts_rows, int place) {
  const int64_t *matrix = shape_of(x->value)->dims + rank_of(x->value) - 2;
  for (int d = 0; d < 2; d++) kerf_site_push_dim(s, &x->shape, matrix[d]);
  kerf_list_push(&x->places, place);
  x->value = kerf_build_reshape(s->b, x->value, x->shape);
  return KERF_LIST(x->shape.rank - 1 - contracts_rows);
}

// A batch dimension that only one operand has is a free one, so that weights are never copied.
static void emit_product(mlir_site *s, bool transpose_lhs, bool transpose_rhs) {
  side sides[2] = {{s->in.at[0]}, {s->in.at[1]}};
  if (!SITE_REQUIRE(s, kerf_min(rank_of(s->in.at[0]), rank_of(s->in.at[1])) >= 2, "needs matrices"))
    return;
  int count = (int)kerf_max(rank_of(s->in.at[0]), rank_of(s->in.at[1])) - 2;
  kerf_list places = {0};
  for (int d = 0; d < count; d++) {
    int64_t sizes[] = {batch_size(s->in.at[0], d, count), batch_size(s->in.at[1], d, count)};
    bool is_shared = sizes[0] != 1 && sizes[1] != 1;
    if (is_shared) kerf_list_push(&places, d);
    for (int i = 0; i < 2; i++) {
      if (!is_shared && i != (sizes[1] != 1)) continue;
      kerf_list_push(is_shared ? &sides[i].batch : &sides[i].places,
                     is_shared ? sides[i].shape.rank : d);
      kerf_site_push_dim(s, &sides[i].shape, sizes[i]);
    }
  }
  kerf_list contracting[] = {add_matrix(s, &sides[0], transpose_lhs, count), {0}};
  contracting[1] = add_matrix(s, &sides[1], !transpose_rhs, count + 1);
  kerf_dtype dtype = kerf_site_result_type(s, 0).dtype;
  for (int i = 0; i < 2; i++) {
    sides[i].value = kerf_build_convert(s->b, sides[i].value, dtype);
    for (int d = 0; d < sides[i].places.count; d++) kerf_list_push(&places, sides[i].places.at[d]);
  }
  kerf_value *product = kerf_build_dot(s->b, sides[0].value, sides[1].value, sides[0].batch,
                                       sides[1].batch, contracting[0], contracting[1]);
  kerf_list order = {0};
  for (int d = 0; d < places.count; d++) kerf_list_push(&order, kerf_list_find(&places, d));
  site_emit(s, kerf_build_transpose(s->b, product, order));
}

static void lower_matmul(mlir_site *s) {
  if (SITE_REQUIRE(s, rank_of(s->in.at[0]) == 2 && rank_of(s->in.at[1]) == 2, "needs matrices"))
    emit_product(s, kerf_site_int_or(s, "transpose_a", 0), kerf_site_int_or(s, "transpose_b", 0));
}

static void lower_batch_matmul(mlir_site *s) {
  emit_product(s, kerf_site_int_or(s, "adj_x", 0), kerf_site_int_or(s, "adj_y", 0));
}

static void lower_einsum(mlir_site *s) {
  if (SITE_REQUIRE(s, s->in.count <= 2, "takes one or two operands"))
    kerf_site_einsum(s, kerf_site_text(s, "equation"));
}

const mlir_rule kerf_tf_dot_rules[] = {
    {"tf.MatMul", lower_matmul, 2, "`dot_general`"},
    {"tf.BatchMatMul", lower_batch_matmul, 2, "`dot_general`"},
    {"tf.BatchMatMulV2", lower_batch_matmul, 2, "`dot_general`"},
    {"tf.BatchMatMulV3", lower_batch_matmul, 2, "`dot_general`"},
    {"tf.Einsum", lower_einsum, 1, "`dot_general`, `transpose`", MLIR_MORE_OPERANDS},
    {"tf.XlaEinsum", lower_einsum, 2, "`dot_general`, `transpose`"},
    {NULL},
};
