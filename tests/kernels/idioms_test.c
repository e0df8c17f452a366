#include "kernels/cpu/vector/idioms.h"

#include <math.h>
#include <string.h>

#include "tests/kernels/harness.h"

static int with(test_program *p, kerf_vcode code, int x, double constant) {
  return emit(p, code, x, emit_constant(p, (float)constant));
}

static int times(test_program *p, int a, int b) { return emit(p, KERF_OP_MULTIPLY, a, b); }

static int erf_as_torch(test_program *p, int x) {
  int half = with(p, KERF_OP_MULTIPLY, x, 0.5);
  int erf = emit(p, KERF_OP_ERF, with(p, KERF_OP_MULTIPLY, x, M_SQRT1_2), 0);
  return times(p, half, with(p, KERF_OP_ADD, erf, 1));
}

static int erf_by_division(test_program *p, int x) {
  int erf = emit(p, KERF_OP_ERF, with(p, KERF_OP_DIVIDE, x, M_SQRT2), 0);
  return with(p, KERF_OP_DIVIDE, times(p, with(p, KERF_OP_ADD, erf, 1), x), 2);
}

static int erfc_as_jax(test_program *p, int x) {
  int half = with(p, KERF_OP_MULTIPLY, x, 0.5);
  int scaled = with(p, KERF_OP_MULTIPLY, emit(p, KERF_OP_NEGATE, x, 0), M_SQRT1_2);
  return times(p, half, emit(p, KERF_OP_ERFC, scaled, 0));
}

static int tanh_with(test_program *p, int x, double cubic) {
  int cube = with(p, KERF_OP_MULTIPLY, times(p, times(p, x, x), x), cubic);
  int inner = with(p, KERF_OP_MULTIPLY, emit(p, KERF_OP_ADD, x, cube), sqrt(2 / M_PI));
  return times(
      p, x,
      with(p, KERF_OP_MULTIPLY, with(p, KERF_OP_ADD, emit(p, KERF_OP_TANH, inner, 0), 1), 0.5));
}

static int tanh_as_jax(test_program *p, int x) { return tanh_with(p, x, 0.044715); }

static bool has_idiom(const test_program *p, kerf_vcode code) {
  kerf_lane_program lanes;
  kerf_lower_to_lanes(kerf_supported_isas()[0], &p->program, &lanes);
  kerf_replace_idioms(&lanes, true);
  for (int i = 0; i < lanes.count; i++) {
    if (lanes.at[i].code == code) return true;
  }
  return false;
}

static double true_gelu(double x, bool by_tanh) {
  if (!by_tanh) return x * erfc(-x * M_SQRT1_2) / 2;
  return x * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))) / 2;
}

static bool check_gelu(const kerf_cpu *cpu, kerf_random *random) {
  static int (*const spellings[])(test_program *, int) = {erf_as_torch, erf_by_division,
                                                          erfc_as_jax, tanh_as_jax};
  static const float special[] = {NAN, INFINITY, -INFINITY, 0, 1e30f, -1e30f, 1e-30f, 5.5f, -5.5f};
  int (*spelling)(test_program *, int) = spellings[random->state % KERF_COUNT(spellings)];
  bool has_bias = random->state >= KERF_COUNT(spellings), by_tanh = spelling == tanh_as_jax;
  test_program *p = new_program(KERF_SHAPE(100), 203);
  kerf_shape domain = domain_of(p);
  layout dense = dense_layout(&domain);
  float *x = fractions(random, dense.count), *bias = fractions(random, domain.dims[1]);
  for (int64_t i = 0; i < dense.count; i++)
    x[i] = i < (int64_t)KERF_COUNT(special) ? special[i] : 7 * x[i];
  int input = emit_load(p, KERF_F32, dense, x);
  if (has_bias)
    input = emit(p, KERF_OP_ADD, input,
                 emit_load(p, KERF_F32, (layout){{0, 1}, .count = domain.dims[1]}, bias));
  emit_store(p, spelling(p, input), KERF_F32, dense);
  run_with_slots(kerf_plan_vprogram(cpu, &test_arena, &p->program), NULL, 0, p);
  const float *got = (float *)p->got[p->program.slot_count - 1];
  for (int64_t i = 0; i < dense.count; i++) {
    float sum = has_bias ? x[i] + bias[i % domain.dims[1]] : x[i],
          want = (float)true_gelu(sum, by_tanh);
    if (!close_floats(got + i, &want, 1, isfinite(sum) ? 5e-7 * fabsf(sum) : 0)) return false;
  }
  return has_idiom(p, by_tanh ? KERF_V_TANH_GELU : KERF_V_GELU);
}
static void gelu_is_found_in_each_spelling_and_is_accurate(void) {
  check_everywhere(check_gelu, 8);
}

static void what_only_resembles_gelu_is_left_alone(void) {
  test_program *p = new_program(KERF_SHAPE(1), 8);
  layout dense = dense_layout(&KERF_SHAPE(1, 8));
  float data[8] = {0};
  int x = emit_load(p, KERF_F32, dense, data), y = emit_load(p, KERF_F32, dense, data);
  int erf = emit(p, KERF_OP_ERF, with(p, KERF_OP_MULTIPLY, x, M_SQRT1_2), 0);
  int gate = with(p, KERF_OP_MULTIPLY, with(p, KERF_OP_ADD, erf, 1), 0.5);
  int sum = emit(p, KERF_OP_ADD, times(p, gate, y), tanh_with(p, x, 0.0447));
  emit(p, KERF_V_STORE_TILE, sum, 0);
  CU_ASSERT(!has_idiom(p, KERF_V_GELU) && !has_idiom(p, KERF_V_TANH_GELU));
}

// The product reads x, which the store before the sum overwrites.
static bool check_in_place(const kerf_cpu *cpu, kerf_random *random) {
  test_program *p = new_program(KERF_SHAPE(3), 21);
  layout dense = dense_layout(&KERF_SHAPE(3, 21));
  int x = emit_load(p, KERF_F32, dense, fractions(random, dense.count));
  int product = with(p, KERF_OP_MULTIPLY, x, 3), next = with(p, KERF_OP_SUBTRACT, x, 1);
  emit_store(p, with(p, KERF_OP_ADD, product, 2), KERF_F32, dense);
  emit_store(p, next, KERF_F32, dense);
  evaluate(p, NULL);
  p->got[2] = p->got[0];
  p->program.in_place = true;
  run_with_slots(kerf_plan_vprogram(cpu, &test_arena, &p->program), NULL, 0, p);
  return slots_agree(p, 0);
}
static void an_idiom_does_not_read_what_was_overwritten(void) {
  check_everywhere(check_in_place, 1);
}

// Rows with a NaN, with an infinity, with nothing but -infinity, and with a subnormal result.
static bool check_softmax(const kerf_cpu *cpu, kerf_random *random) {
  int64_t columns = PICK(random, 2, 9, 16, 75);
  test_program *p = new_program(KERF_SHAPE(9), columns);
  kerf_shape domain = domain_of(p);
  layout dense = dense_layout(&domain);
  float *x = fractions(random, dense.count);
  x[kerf_random_between(random, 0, columns - 1)] = NAN;
  x[columns + 1] = INFINITY;
  for (int64_t i = 0; i < columns; i++) x[2 * columns + i] = -INFINITY;
  x[3 * columns] = -92;
  x[4 * columns] = -INFINITY;
  emit_store(p, emit_softmax(p, emit_load(p, KERF_F32, dense, x)), KERF_F32, dense);
  run_with_slots(kerf_plan_vprogram(cpu, &test_arena, &p->program), NULL, 0, p);
  evaluate(p, NULL);
  const float *got = (float *)p->got[1], *want = (float *)p->want[1];
  for (int64_t i = 0; i < dense.count; i++) {
    // The exponential, the sum, its reciprocal and the product: five ULP in all.
    if (!close_floats(got + i, want + i, 1, want[i] == 0 ? 0 : 6e-7 * want[i] + 0x1p-149))
      return false;
  }
  return has_idiom(p, KERF_V_SOFTMAX);
}
static void softmax_keeps_nans_zeros_and_subnormals(void) { check_everywhere(check_softmax, 12); }

static bool check_clamps(const kerf_cpu *cpu, kerf_random *random) {
  static const float values[] = {-128,  0,   -0.0f,     6,        127, 3.5f,
                                 -7.5f, 200, -INFINITY, INFINITY, NAN};
  enum { COUNT = KERF_COUNT(values) };
  bool usual = random->state == 0;
  float low = values[usual ? 0 : kerf_random_between(random, 0, COUNT - 1)];
  float high = values[usual ? 4 : kerf_random_between(random, 0, COUNT - 1)];
  test_program *p = new_program(KERF_SHAPE(2), COUNT);
  kerf_shape domain = domain_of(p);
  int x = emit_load(p, KERF_F32, (layout){{0, 1}, .count = COUNT},
                    memcpy(new_buffer(sizeof values), values, sizeof values));
  x = with(p, KERF_OP_MINIMUM, with(p, KERF_OP_MAXIMUM, x, low), high);
  bool to_int = usual || PICK(random, 0, 1);
  emit_store(p, x, to_int ? KERF_I8 : KERF_F32, dense_layout(&domain));
  run_with_slots(kerf_plan_vprogram(cpu, &test_arena, &p->program), NULL, 0, p);
  evaluate(p, NULL);
  return slots_agree(p, 0) && (!usual || has_idiom(p, KERF_V_CLAMP_TO_INT));
}
static void clamps_keep_their_bits(void) { check_everywhere(check_clamps, 600); }

TEST_MAIN(TEST(clamps_keep_their_bits), TEST(gelu_is_found_in_each_spelling_and_is_accurate),
          TEST(what_only_resembles_gelu_is_left_alone),
          TEST(an_idiom_does_not_read_what_was_overwritten),
          TEST(softmax_keeps_nans_zeros_and_subnormals))
