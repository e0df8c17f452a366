// The checks of test files.
#include "formats/mlir/legalize/site.h"

// The bounds that the dialects' own tools use.
static const double default_tolerance = 1e-4, custom_call_tolerance = 1e-3;
enum { DEFAULT_ULPS = 1, CUSTOM_CALL_ULPS = 3 };

static void check(mlir_site *s, kerf_value *got, kerf_value *want, kerf_check_rule rule,
                  double bound) {
  if (s->walk->first_local_id) kerf_site_fail(s, KERF_UNSUPPORTED, "is in a region over scalars");
  kerf_site_build(s, KERF_OP_CHECK, &(kerf_attrs){.check = {rule, bound}},
                  (kerf_values){(kerf_value *[]){got, want}, 2}, NULL);
}

// The second operand; or, in a `_const` check, the attribute.
static kerf_value *expected(mlir_site *s) {
  return s->in.count == 2 ? s->in.at[1] : kerf_site_constant(s, kerf_site_attr(s, "value"));
}

static void lower_equal(mlir_site *s) { check(s, s->in.at[0], expected(s), KERF_CHECK_EXACT, 0); }

static void lower_almost_equal(mlir_site *s) {
  double bound = kerf_site_real_or(s, "tolerance", default_tolerance);
  check(s, s->in.at[0], expected(s), KERF_CHECK_ABSOLUTE, bound);
}

static void lower_almost_equal_call(mlir_site *s) {
  check(s, s->in.at[0], s->in.at[1], KERF_CHECK_ABSOLUTE, custom_call_tolerance);
}

static void lower_close(mlir_site *s) {
  if (kerf_site_real_or(s, "min_ulp_difference", 0) > 0)
    kerf_site_fail(s, KERF_UNSUPPORTED, "has a min_ulp_difference");
  double bound = kerf_site_real_or(s, "max_ulp_difference", DEFAULT_ULPS);
  check(s, s->in.at[0], s->in.at[1], KERF_CHECK_ULP, bound);
}

static void lower_close_call(mlir_site *s) {
  check(s, s->in.at[0], s->in.at[1], KERF_CHECK_ULP, CUSTOM_CALL_ULPS);
}

static void check_truth(mlir_site *s, bool truth) {
  kerf_value *got = kerf_build_convert(s->b, s->in.at[0], KERF_BOOL);
  check(s, got, kerf_site_like(s, got, truth), KERF_CHECK_EXACT, 0);
}

static void lower_true(mlir_site *s) { check_truth(s, true); }

static void lower_false(mlir_site *s) { check_truth(s, false); }

// This check also returns whether it holds.
static void lower_equal_with_result(mlir_site *s) {
  kerf_builder *b = s->b;
  kerf_value *x = s->in.at[0], *y = s->in.at[1];
  bool first_is_expected = x->op && x->op->code == KERF_OP_CONSTANT;
  check(s, first_is_expected ? y : x, first_is_expected ? x : y, KERF_CHECK_ABSOLUTE,
        default_tolerance);
  kerf_value *holds = kerf_build_compare(b, KERF_EQ, x, y);
  if (kerf_dtype_is_float(x->type.dtype)) {
    kerf_value *gap =
        kerf_build_unary(b, KERF_OP_ABS, kerf_build_binary(b, KERF_OP_SUBTRACT, x, y));
    kerf_value *near =
        kerf_build_compare(b, KERF_LE, gap, kerf_site_like(s, gap, default_tolerance));
    kerf_value *x_is_nan = kerf_build_compare(b, KERF_NE, x, x);
    kerf_value *both_nan =
        kerf_build_binary(b, KERF_OP_AND, x_is_nan, kerf_build_compare(b, KERF_NE, y, y));
    holds =
        kerf_build_binary(b, KERF_OP_OR, holds, kerf_build_binary(b, KERF_OP_OR, near, both_nan));
  }
  site_emit(s, kerf_build_combine(b, KERF_OP_AND, holds, kerf_list_range(0, rank_of(holds))));
}

const mlir_rule kerf_mlir_check_rules[] = {
    {"check.expect_eq", lower_equal, 2, "`check`: exact"},
    {"check.expect_eq_const", lower_equal, 1, "`check`: exact"},
    {"check.expect_true", lower_true, 1, "`check`: not zero"},
    {"check.expect_all_true", lower_true, 1, "`check`: not zero"},
    {"check.expect_false", lower_false, 1, "`check`: zero"},
    {"check.expect_almost_eq", lower_almost_equal, 2, "`check`: within 1e-4, or its `tolerance`"},
    {"check.expect_almost_eq_const", lower_almost_equal, 1,
     "`check`: within 1e-4, or its `tolerance`"},
    {"check.expect_close", lower_close, 2, "`check`: within its `max_ulp_difference`"},
    {"@check.expect_eq", lower_equal, 2, "`check`: exact"},
    {"@check.eq", lower_equal_with_result, 2, "`check`: within 1e-4"},
    {"@check.expect_almost_eq", lower_almost_equal_call, 2, "`check`: within 1e-3"},
    {"@check.expect_close", lower_close_call, 2, "`check`: within 3 ULP"},
    {NULL},
};
