// Random numbers.
#include <math.h>
#include <string.h>

#include "formats/mlir/legalize/manual.h"

static kerf_values generate(mlir_site *s, kerf_rng_algorithm algorithm, kerf_value *state,
                            kerf_type type) {
  kerf_attrs attrs = {.type = type, .rng_algorithm = algorithm};
  return kerf_site_build(s, KERF_OP_RNG_BITS, &attrs, (kerf_values){&state, 1}, NULL);
}

// With a second operand, that is the shape.
static void lower_bit_generator(mlir_site *s) {
  static const char *const algorithms[] = {"DEFAULT", "THREE_FRY", "PHILOX", NULL};
  bool is_three_fry = kerf_site_case(s, "rng_algorithm", algorithms, -1) == 1;
  kerf_type type = kerf_site_result_type(s, 1);
  if (s->in.count == 2)
    type.shape = kerf_mlir_shape_of_list(kerf_site_fold(s, s->in.at[1], KERF_DYNAMIC));
  // The default is XLA's on the CPU.
  s->out = generate(s, is_three_fry ? KERF_RNG_THREE_FRY : KERF_RNG_PHILOX, s->in.at[0], type);
}

// The midpoints of 2^52 equal steps from 0 to 1, as f64.
static kerf_value *unit_interval(mlir_site *s, kerf_value *bits) {
  kerf_builder *b = s->b;
  int precision = kerf_dtypes[KERF_F64].mantissa_bits;
  kerf_value *x = kerf_build_with(b, KERF_OP_SHIFT_RIGHT_LOGICAL, bits, 64 - precision);
  x = kerf_build_with(b, KERF_OP_ADD, kerf_build_convert(b, x, KERF_F64), 0.5);
  return kerf_build_with(b, KERF_OP_MULTIPLY, x, ldexp(1, -precision));
}

static kerf_value *standard_normal(mlir_site *s, kerf_value *bits) {
  kerf_builder *b = s->b;
  kerf_value *x = unit_interval(s, bits);
  x = kerf_build_binary(b, KERF_OP_ADD, x, x);
  x = kerf_build_binary(b, KERF_OP_SUBTRACT, x, kerf_site_like(s, x, 1));
  x = kerf_build_unary(b, KERF_OP_ERF_INV, x);
  return kerf_build_binary(b, KERF_OP_MULTIPLY, x, kerf_site_like(s, x, sqrt(2)));
}

kerf_value **kerf_site_draw_count(mlir_site *s) {
  const kerf_model *model = s->walk->model;
  for (int i = model->variables.count - 1; i >= 0; i--)
    if (strcmp(model->variables.at[i].name, MLIR_DRAW_COUNT) == 0) return &s->walk->variables[i];
  return NULL;
}

void kerf_site_count_draw(mlir_site *s) {
  kerf_value **count = kerf_site_draw_count(s);
  *count = kerf_build_with(s->b, KERF_OP_ADD, *count, 1);
}

// The key is the number of draws so far. The counter starts at a place that depends on the op and,
// in manual code, on the device.
static kerf_value *next_state(mlir_site *s) {
  kerf_builder *b = s->b;
  kerf_value *place = kerf_site_scalar(s, KERF_U64, ldexp(s->walk->random_ops++, 40));
  int devices = kerf_mesh_devices(&s->walk->model->mesh);
  if (s->walk->manual && devices > 1) {
    kerf_value *all = kerf_build_iota(b, &(kerf_type){KERF_U64, KERF_SHAPE(devices)}, 0);
    place =
        kerf_build_binary(b, KERF_OP_ADD, place,
                          kerf_build_with(b, KERF_OP_SHIFT_LEFT, kerf_site_own_row(s, all), 52));
  }
  kerf_value *words[] = {kerf_build_reshape(b, *kerf_site_draw_count(s), KERF_SHAPE(1)),
                         kerf_build_reshape(b, place, KERF_SHAPE(1))};
  kerf_site_count_draw(s);
  return kerf_build_concatenate(b, words, 2, 0);
}

static void lower_rng(mlir_site *s) {
  static const char *const distributions[] = {"", "UNIFORM", "NORMAL", NULL};
  kerf_builder *b = s->b;
  bool is_normal = kerf_site_case(s, "rng_distribution", distributions, -1) == 2;
  kerf_dtype dtype = s->in.at[0]->type.dtype;
  kerf_shape shape = kerf_mlir_shape_of_list(kerf_site_fold(s, s->in.at[2], KERF_DYNAMIC));
  if (s->walk->first_local_id) {
    kerf_site_fail(s, KERF_UNSUPPORTED, "cannot draw fresh numbers in a region over scalars");
    return;
  }
  kerf_values generated =
      generate(s, KERF_RNG_THREE_FRY, next_state(s), (kerf_type){KERF_U64, shape});
  if (!SITE_REQUIRE(s, !is_normal || kerf_dtype_is_float(dtype), "needs floats to be normal"))
    return;

  kerf_value *x = generated.at[1];
  kerf_dtype wide = kerf_dtype_is_float(dtype) ? KERF_F64 : KERF_U64;
  kerf_value *base = kerf_build_convert(b, s->in.at[0], wide);
  kerf_value *scale = kerf_build_convert(b, s->in.at[1], wide);
  if (is_normal) {
    x = standard_normal(s, x);
  } else {
    scale = kerf_build_binary(b, KERF_OP_SUBTRACT, scale, base);
    if (wide == KERF_F64) x = unit_interval(s, x);
  }
  x = kerf_build_binary(b, wide == KERF_F64 ? KERF_OP_MULTIPLY : KERF_OP_REMAINDER, x,
                        kerf_site_spread(s, scale, x));
  x = kerf_build_binary(b, KERF_OP_ADD, x, kerf_site_spread(s, base, x));
  x = kerf_build_convert(b, x, dtype);
  if (!is_normal && wide == KERF_F64) {  // Rounding may have reached the upper bound.
    kerf_value *last = kerf_build_binary(b, KERF_OP_NEXT_AFTER, s->in.at[1], s->in.at[0]);
    x = kerf_build_binary(b, KERF_OP_MINIMUM, x, kerf_site_spread(s, last, x));
  }
  site_emit(s, x);
}

const mlir_rule kerf_mlir_random_rules[] = {
    {"rng_bit_generator", lower_bit_generator, 1, "`rng_bit_generator`; DEFAULT is Philox"},
    {"@stablehlo.dynamic_rng_bit_generator", lower_bit_generator, 2, "`rng_bit_generator`"},
    {"rng", lower_rng, 3, "`rng_bit_generator`, keyed by a variable that counts the draws",
     MLIR_STORES | MLIR_DRAWS},
    {NULL},
};
