#include <math.h>

#include "tests/kernels/harness.h"

static bool matches_oracle(const kerf_cpu *cpu, const test_program *p, double tolerance) {
  run_with_slots(kerf_plan_vprogram(cpu, &test_arena, &p->program), NULL, 0, p);
  evaluate(p, NULL);
  return slots_agree(p, tolerance);
}

static bool check_small_program(const kerf_cpu *cpu, kerf_random *random) {
  kerf_shape rows = {(int)kerf_random_between(random, 0, 3)};
  for (int d = 0; d < rows.rank; d++) rows.dims[d] = PICK(random, 1, 2, 3, 5);
  int64_t columns = PICK(random, 1, 1, 3, 8, 16, 33, 64, 75);
  if (rows.rank == 1 && PICK(random, 0, 1)) rows.dims[0] = 4500 / columns;
  return matches_oracle(cpu, random_program(random, rows, columns, (int)PICK(random, 0, 0, 1, 3)),
                        0);
}
static void random_programs_match_exactly(void) { check_everywhere(check_small_program, 300); }

static bool check_long_rows(const kerf_cpu *cpu, kerf_random *random) {
  int64_t columns = PICK(random, 2049, 8192, 8193, 20011);
  return matches_oracle(
      cpu, random_program(random, KERF_SHAPE(2), columns, (int)PICK(random, 0, 2, 3)), 0);
}
static void rows_longer_than_a_tile_match_exactly(void) { check_everywhere(check_long_rows, 8); }

static bool check_softmax(const kerf_cpu *cpu, kerf_random *random) {
  static const int64_t lengths[] = {1, 7, 128, 197, 9000, 150001};
  static const float masks[] = {-INFINITY, -1e9f, -3.4e38f, -1e4f};
  int64_t columns = lengths[random->state];
  test_program *p = new_program(KERF_SHAPE(columns < 1000 ? 70 : 2), columns);
  kerf_shape domain = domain_of(p);
  layout dense = dense_layout(&domain);
  float *x = fractions(random, dense.count);
  for (int64_t i = 0; i < dense.count; i++) x[i] = i % columns % 3 == 2 ? masks[i % 4] : 4 * x[i];
  int scaled = emit_softmax(p, emit_load(p, KERF_F32, dense, x));
  emit_store(p, emit(p, KERF_OP_MULTIPLY, scaled, emit_constant(p, (float)columns)), KERF_F32,
             dense);
  // The scaled results are below 32, where an ULP is 2e-6; exp, the sum and the quotient add up.
  return matches_oracle(cpu, p, 1e-5);
}
static void softmax_takes_masks_and_rows_of_any_length(void) { check_everywhere(check_softmax, 6); }

// A running f32 sum of these would stall at 2^21.
static bool check_long_sum(const kerf_cpu *cpu, kerf_random *random) {
  (void)random;
  const int64_t count = 50000001;
  float tenth = 0.1f, want = (float)((double)count * tenth);
  test_program *p = new_program((kerf_shape){0}, count);
  layout single = {.count = 1};
  emit_store(p, emit_reduce(p, KERF_OP_ADD, emit_load(p, KERF_F32, single, &tenth)), KERF_F32,
             single);
  const kerf_kernel *kernel = kerf_plan_vprogram(cpu, &test_arena, &p->program);
  run_with_slots(kernel, NULL, 0, p);
  // A lane adds up at most 512 terms in f32, each time erring by at most 2^-24.
  return kernel->scratch_bytes < 1 << 20 &&
         close_floats((float *)p->got[1], &want, 1, want * 0x1p-16);
}
static void a_very_long_sum_is_accurate_in_little_scratch(void) {
  check_everywhere(check_long_sum, 1);
}

TEST_MAIN(TEST(random_programs_match_exactly), TEST(rows_longer_than_a_tile_match_exactly),
          TEST(softmax_takes_masks_and_rows_of_any_length),
          TEST(a_very_long_sum_is_accurate_in_little_scratch))
