#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "graph/ops/common/walk.h"
#include "tests/graph/literal.h"
#include "tests/graph/random_graph.h"

// A letter for each factor, a capital if it is a reduction, or its size if it must stay whole.
static void append_tensor(kerf_text *text, const kerf_rule *rule, const kerf_dim_factors *dims,
                          int rank) {
  kerf_text_printf(text, "(");
  for (int d = 0; d < rank; d++) {
    kerf_text_printf(text, "%s", d ? "," : "");
    for (int i = 0; i < dims[d].count; i++) {
      kerf_factor factor = rule->factors.at[dims[d].at[i]];
      if (factor.kind == KERF_FACTOR_WHOLE)
        kerf_text_printf(text, "%" PRId64, factor.size);
      else
        kerf_text_printf(text, "%c",
                         (factor.kind == KERF_FACTOR_REDUCTION ? 'A' : 'a') + dims[d].at[i]);
    }
  }
  kerf_text_printf(text, ")");
}

static const char *rule_text(const kerf_value *value) {
  const kerf_op *op = value->op;
  REQUIRE(op);
  const kerf_rule *rule = kerf_rule_of(&test_arena, op);
  kerf_text text = {.arena = &test_arena};
  for (int i = 0; i < op->operand_count; i++)
    append_tensor(&text, rule, rule->operands[i], op->operands[i]->type.shape.rank);
  kerf_text_printf(&text, "->");
  append_tensor(&text, rule, rule->results[0], value->type.shape.rank);
  return text.data;
}

static void reshape_finds_the_common_factors(void) {
  static const struct {
    kerf_shape from, to;
    const char *rule;
  } cases[] = {{{2, {8, 768}}, {3, {8, 12, 64}}, "(a,bc)->(a,b,c)"},
               {{3, {1, 8, 6}}, {2, {8, 6}}, "(a,b,c)->(ab,c)"},
               {{3, {4, 1, 6}}, {3, {4, 6, 1}}, "(a,,b)->(a,b,)"},
               {{2, {8, 4}}, {2, {2, 16}}, "(ab,c)->(a,bc)"},
               {{3, {6, 4, 5}}, {3, {4, 6, 5}}, "(a3,4,f)->(a2,6,f)"},
               {{2, {0, 3}}, {2, {3, 0}}, "(,)->(,)"}};
  kerf_builder *b = new_builder();
  for (size_t i = 0; i < KERF_COUNT(cases); i++)
    CU_ASSERT_STRING_EQUAL(
        rule_text(kerf_build_reshape(b, counting(b, KERF_F32, cases[i].from), cases[i].to)),
        cases[i].rule);
}

static void ops_name_all_the_factors_that_they_have(void) {
  kerf_builder *b = new_builder();
  kerf_value *x = counting(b, KERF_F32, KERF_SHAPE(2, 3, 4)),
             *ids = counting(b, KERF_I32, KERF_SHAPE(5));
  CU_ASSERT_STRING_EQUAL(
      rule_text(kerf_build_dot(b, x, x, KERF_LIST(0), KERF_LIST(0), KERF_LIST(2), KERF_LIST(2))),
      "(a,b,D)(a,c,D)->(a,b,c)");
  CU_ASSERT_STRING_EQUAL(rule_text(kerf_build_combine(b, KERF_OP_ADD, x, KERF_LIST(1))),
                         "(a,C,b)->(a,b)");
  CU_ASSERT_STRING_EQUAL(rule_text(kerf_build_take(b, x, ids)), "(,b,c)(a)->(a,b,c)");
  CU_ASSERT_STRING_EQUAL(rule_text(kerf_build_slice(b, x, &(kerf_box){{0}, KERF_SHAPE(2, 1, 4)})),
                         "(a,,b)->(a,,b)");
  CU_ASSERT_STRING_EQUAL(rule_text(kerf_build_splat(b, &x->type, 1)), "->(a,b,c)");
  CU_ASSERT_STRING_EQUAL(rule_text(VECTOR(b, KERF_F32, 1, 2)), "->()");
  kerf_list zero = KERF_LIST(0), one = KERF_LIST(1);
  kerf_attrs attrs = {.type = {KERF_F32, KERF_SHAPE(2, 2, 6)},
                      .convolution = {{{0}, one, zero, zero, one, one}, 1, 1}};
  kerf_value *w = counting(b, KERF_F32, KERF_SHAPE(2, 4, 6));
  CU_ASSERT_STRING_EQUAL(rule_text(kerf_build(b, KERF_OP_CONVOLUTION, &attrs, VALUES(x, w))),
                         "(a,,C)(,C,b)->(a,,b)");
  attrs.convolution.feature_groups = 2;
  w = counting(b, KERF_F32, KERF_SHAPE(2, 2, 6));
  CU_ASSERT_STRING_EQUAL(rule_text(kerf_build(b, KERF_OP_CONVOLUTION, &attrs, VALUES(x, w))),
                         "(a,,b2)(,2,b3)->(a,,b3)");
}

// An op, its values, and the run of one factor that a shard takes.
typedef struct split {
  const kerf_op *op;
  const kerf_rule *rule;
  const kerf_tensor *operands, *results;
  int factor;
  int64_t first, count;
} split;

// Returns false if the shard is no box, because a more major factor shares the dimension.
static bool find_box(const split *s, const kerf_dim_factors *dims, const kerf_shape *shape,
                     kerf_box *box) {
  *box = (kerf_box){.shape = *shape};
  for (int d = 0; d < shape->rank; d++) {
    int64_t major = 1;
    for (int i = 0; i < dims[d].count; i++) {
      if (dims[d].at[i] == s->factor && major != 1) return false;
      major *= s->rule->factors.at[dims[d].at[i]].size;
      if (dims[d].at[i] != s->factor) continue;
      box->start[d] = shape->dims[d] / major * s->first;
      box->shape.dims[d] = shape->dims[d] / major * s->count;
    }
    CU_ASSERT(dims[d].count == 0 || major == shape->dims[d]);
  }
  return true;
}

static kerf_tensor new_tensor(kerf_type type) {
  return (kerf_tensor){type, kerf_arena_alloc(&test_arena, kerf_type_bytes(&type), 1)};
}

static kerf_tensor part_of(const kerf_tensor *whole, const kerf_box *box) {
  kerf_tensor part = new_tensor((kerf_type){whole->type.dtype, box->shape});
  kerf_strided from = kerf_strided_of(whole, box->start);
  kerf_copy_view(&part, &from);
  return part;
}

// The op on the shard's operands, as the partitioner makes it; or NULL if the shard is no box.
static kerf_op *build_shard(kerf_builder *b, const split *s, kerf_box *result_boxes) {
  const kerf_op *op = s->op;
  kerf_value **operands = KERF_NEW(&test_arena, kerf_value *, op->operand_count);
  for (int i = 0; i < op->operand_count; i++) {
    kerf_box box;
    if (!find_box(s, s->rule->operands[i], &s->operands[i].type.shape, &box)) return NULL;
    kerf_tensor part = part_of(&s->operands[i], &box);
    operands[i] = kerf_build_constant(b, &part);
  }
  for (int i = 0; i < op->result_count; i++)
    if (!find_box(s, s->rule->results[i], &s->results[i].type.shape, &result_boxes[i])) return NULL;
  kerf_attrs attrs = *op->attrs;
  attrs.type.shape = result_boxes[0].shape;
  if (kerf_op_def_of(op->code)->localize)
    kerf_op_def_of(op->code)->localize(op, result_boxes, &attrs);
  kerf_op *shard = kerf_build_op(b, &(kerf_op_spec){op->code, op->operand_count, op->region_count,
                                                    operands, op->regions, &attrs});
  REQUIRE_OK(kerf_builder_take_status(b));
  return shard;
}

// Folding stops at a variable, which has no operands to fold.
static kerf_tensor run_shard(kerf_builder *b, const kerf_value *value) {
  if (value->op->code != KERF_OP_VARIABLE) return value_of(b, value);
  kerf_tensor part = new_tensor(value->type);
  REQUIRE_OK(kerf_evaluate_op(&(kerf_eval){.arena = &test_arena}, value->op, NULL, &part));
  return part;
}

static bool within(const kerf_tensor *got, const kerf_tensor *want, double tolerance) {
  kerf_dtype dtype = want->type.dtype;
  bool near = kerf_type_equal(&got->type, &want->type);
  for (int64_t i = 0; near && i < kerf_shape_count(&want->type.shape); i++) {
    kerf_scalar x = kerf_load(dtype, got->data, i), y = kerf_load(dtype, want->data, i);
    near = x.u == y.u || (kerf_dtype_is_float(dtype) && fabs(x.f - y.f) <= tolerance);
  }
  return near;
}

static double largest_magnitude(const kerf_tensor *tensor) {
  double largest = 0;
  for (int64_t i = 0; i < kerf_shape_count(&tensor->type.shape); i++)
    largest = fmax(largest, fabs(kerf_load_double(tensor->type.dtype, tensor->data, i)));
  return largest;
}

// Splits the factor into an empty shard and two uneven ones. Returns whether it could.
static bool check_factor(split s) {
  kerf_builder *b = new_builder();
  kerf_factor factor = s.rule->factors.at[s.factor];
  const int64_t cuts[] = {0, 0, (factor.size + 2) / 3, factor.size};
  kerf_box *boxes = KERF_NEW(&test_arena, kerf_box, s.op->result_count);
  kerf_value *total = NULL;
  double magnitude = 0;
  for (int n = 0; n < 3; n++) {
    s.first = cuts[n];
    s.count = cuts[n + 1] - cuts[n];
    kerf_op *shard = build_shard(b, &s, boxes);
    if (!shard) return false;
    for (int i = 0; i < shard->result_count; i++) {
      kerf_tensor got = run_shard(b, shard->results[i]), want = part_of(&s.results[i], &boxes[i]);
      if (factor.kind == KERF_FACTOR_PARALLEL) CU_ASSERT(within(&got, &want, 0));
      if (s.count > 0) magnitude += largest_magnitude(&got);
    }
    if (factor.kind == KERF_FACTOR_REDUCTION)
      total =
          n ? kerf_build_binary(b, s.rule->combiner, total, shard->results[0]) : shard->results[0];
  }
  if (!total) return true;
  // The partial results, their sum and the whole are each rounded once. In f64 each term is too.
  kerf_tensor got = value_of(b, total);
  double rounding = ldexp(2 * magnitude, -kerf_dtypes[got.type.dtype].mantissa_bits);
  CU_ASSERT(within(&got, s.results, rounding + (got.type.dtype == KERF_F16 ? 0x1p-23 : 1e-12)));
  return true;
}

// Runs the op on the values so far, which it adds to, and checks each factor that may be split.
static int check_op(const kerf_op *op, kerf_tensor *values) {
  kerf_tensor *operands = KERF_NEW(&test_arena, kerf_tensor, op->operand_count);
  kerf_tensor *results = KERF_NEW(&test_arena, kerf_tensor, op->result_count);
  for (int i = 0; i < op->operand_count; i++) operands[i] = values[op->operands[i]->id];
  for (int i = 0; i < op->result_count; i++)
    results[i] = values[op->results[i]->id] = new_tensor(op->results[i]->type);
  if (kerf_op_is(op, KERF_CONTROL_FLOW)) return 0;  // Zeros will do for its results.
  REQUIRE_OK(kerf_evaluate_op(&(kerf_eval){.arena = &test_arena}, op, operands, results));
  split s = {op, kerf_rule_of(&test_arena, op), operands, results};
  int checked = 0;
  for (; s.factor < s.rule->factors.count; s.factor++) {
    kerf_factor factor = s.rule->factors.at[s.factor];
    if (factor.kind != KERF_FACTOR_WHOLE && factor.size > 0) checked += check_factor(s);
  }
  return checked;
}

static void splitting_any_factor_gives_the_same_answer(void) {
  int checked = 0;
  for (uint64_t seed = 0; seed < 120; seed++) {
    random_graph random = random_graph_new(&test_arena, seed, 12);
    const kerf_block *body = random.graph->body;
    kerf_tensor *values = KERF_NEW(&test_arena, kerf_tensor, random.graph->value_count);
    for (int i = 0; i < body->args.count; i++) values[body->args.at[i]->id] = random.args[i];
    for (int i = 0; i < body->ops.count; i++) {
      unsigned failures = CU_get_number_of_failures();
      checked += check_op(body->ops.at[i], values);
      if (CU_get_number_of_failures() > failures)
        printf("\nseed %" PRIu64 ": %s\n", seed, kerf_op_def_of(body->ops.at[i]->code)->name);
    }
    kerf_arena_release(&test_arena);
  }
  CU_ASSERT(checked > 5000);
}

TEST_MAIN(TEST(reshape_finds_the_common_factors), TEST(ops_name_all_the_factors_that_they_have),
          TEST(splitting_any_factor_gives_the_same_answer))
