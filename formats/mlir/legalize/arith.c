// The ops of the `arith` dialect that StableHLO lacks. Its integers have no sign of their own.
#include "formats/mlir/legalize/site.h"

static void read_as_unsigned(mlir_site *s) {
  for (int i = 0; i < s->in.count; i++) {
    kerf_dtype dtype = s->in.at[i]->type.dtype;
    if (dtype >= KERF_I8 && dtype <= KERF_I64)
      s->in.at[i] = kerf_build_convert(s->b, s->in.at[i], dtype - KERF_I8 + KERF_U8);
  }
}

typedef enum formula {
  QUOTIENT,
  REST,
  MOST,
  LEAST,
  CEILING,
  SAME,
  SIGNED_CEILING,
  FLOOR,
  MOST_NUMBER,
  LEAST_NUMBER
} formula;

static void lower_formula(mlir_site *s) {
  static const char *const formulas[] = {
      [QUOTIENT] = "x / y",
      [REST] = "remainder(x, y)",
      [MOST] = "maximum(x, y)",
      [LEAST] = "minimum(x, y)",
      [CEILING] = "x / y + sign(remainder(x, y))",
      [SAME] = "x",
      [SIGNED_CEILING] = "x / y + maximum(sign(remainder(x, y)) * sign(y), 0)",
      [FLOOR] = "x / y + minimum(sign(remainder(x, y)) * sign(y), 0)",
      [MOST_NUMBER] = "y = y ? (x > y ? x : y) : x",
      [LEAST_NUMBER] = "y = y ? (x < y ? x : y) : x"};
  if (site_variant(s) <= SAME) read_as_unsigned(s);
  kerf_value *result = kerf_nn_formula(s->b, "xy", s->in.at, "%s", formulas[site_variant(s)]);
  site_emit(s, kerf_build_convert(s->b, result, kerf_site_result_type(s, 0).dtype));
}

// A signed bit that is set is -1.
static void lower_signed_cast(mlir_site *s) {
  kerf_value *x = kerf_build_convert(s->b, s->in.at[0], kerf_site_result_type(s, 0).dtype);
  site_emit(s,
            s->in.at[0]->type.dtype == KERF_BOOL ? kerf_build_unary(s->b, KERF_OP_NEGATE, x) : x);
}

static void lower_truncate(mlir_site *s) {
  kerf_dtype dtype = kerf_site_result_type(s, 0).dtype;
  kerf_value *x = kerf_nn_formula(s->b, "x", s->in.at, dtype == KERF_BOOL ? "and(x, 1)" : "x");
  site_emit(s, kerf_build_convert(s->b, x, dtype));
}

static void lower_to_unsigned(mlir_site *s) {
  kerf_value *x = kerf_build_convert(s->b, s->in.at[0], KERF_U64);
  site_emit(s, kerf_build_convert(s->b, x, kerf_site_result_type(s, 0).dtype));
}

static void lower_compare_integers(mlir_site *s) {
  static const char *const predicates[] = {"eq",  "ne",  "slt", "sle", "sgt", "sge",
                                           "ult", "ule", "ugt", "uge", NULL};
  static const kerf_direction directions[] = {KERF_EQ, KERF_NE, KERF_LT, KERF_LE, KERF_GT, KERF_GE};
  int found = kerf_site_case(s, "predicate", predicates, -1);
  if (*predicates[found] == 'u') read_as_unsigned(s), found -= 4;
  site_emit(s, kerf_build_compare(s->b, directions[found], s->in.at[0], s->in.at[1]));
}

// An unordered predicate is the opposite of an ordered one.
static void lower_compare_floats(mlir_site *s) {
  static const char *const predicates[] = {"false", "true", "oeq", "une", "ogt", "ule",
                                           "oge",   "ult",  "olt", "uge", "ole", "ugt",
                                           "one",   "ueq",  "ord", "uno", NULL};
  static const char *const formulas[] = {"x < x",
                                         "x = y",
                                         "x > y",
                                         "x >= y",
                                         "x < y",
                                         "x <= y",
                                         "or(x < y, x > y)",
                                         "and(x = x, y = y)"};
  int found = kerf_site_case(s, "predicate", predicates, -1);
  site_emit(s, kerf_nn_formula(s->b, "xy", s->in.at, "%s(%s)", found % 2 ? "not" : "",
                               formulas[found / 2]));
}

const mlir_rule kerf_mlir_arith_rules[] = {
    {"arith.divui", lower_formula, 2, "unsigned `divide`", .variant = QUOTIENT},
    {"arith.remui", lower_formula, 2, "unsigned `remainder`", .variant = REST},
    {"arith.maxui", lower_formula, 2, "unsigned `maximum`", .variant = MOST},
    {"arith.minui", lower_formula, 2, "unsigned `minimum`", .variant = LEAST},
    {"arith.ceildivui", lower_formula, 2, "unsigned `divide`, rounded up", .variant = CEILING},
    {"arith.ceildivsi", lower_formula, 2, "`divide`, rounded up", .variant = SIGNED_CEILING},
    {"arith.floordivsi", lower_formula, 2, "`divide`, rounded down", .variant = FLOOR},
    {"arith.maxnumf", lower_formula, 2, "`compare`, `select`", .variant = MOST_NUMBER},
    {"arith.minnumf", lower_formula, 2, "`compare`, `select`", .variant = LEAST_NUMBER},
    {"arith.extui", lower_formula, 1, "`convert` from unsigned", .variant = SAME},
    {"arith.extsi", lower_signed_cast, 1, "`convert`"},
    {"arith.trunci", lower_truncate, 1, "`convert`"},
    {"arith.fptoui", lower_to_unsigned, 1, "`convert` to unsigned"},
    {"arith.cmpi", lower_compare_integers, 2, "`compare`"},
    {"arith.cmpf", lower_compare_floats, 2, "`compare`"},
    {NULL},
};
