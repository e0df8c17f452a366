// Products of 16-bit floats and of integers, on every build and every extension.
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "tests/kernels/harness.h"

// Dense operands, in doubles that the operands' own type holds exactly.
typedef struct problem {
  kerf_arithmetic arithmetic;
  int64_t batch, m, k, n;
  double *a, *b;
} problem;

static problem new_problem(kerf_arithmetic arithmetic, int64_t batch, int64_t m, int64_t k,
                           int64_t n) {
  return (problem){arithmetic,
                   batch,
                   m,
                   k,
                   n,
                   KERF_NEW(&test_arena, double, batch *m *k),
                   KERF_NEW(&test_arena, double, batch *k *n)};
}

static problem random_problem(kerf_random *random, kerf_arithmetic arithmetic) {
  int64_t batch, m, k, n;
  do {
    batch = PICK(random, 1, 1, 3);
    m = PICK(random, 1, 2, 3, 5, 7, 8, 15, 50, 300);
    k = PICK(random, 1, 3, 8, 37, 64, 65, 200, 1100);
    n = PICK(random, 1, 5, 16, 24, 32, 48, 61, 77, 128, 601);
  } while (batch * m * n * (k + 30) > 1500000);
  problem p = new_problem(arithmetic, batch, m, k, n);
  for (int side = 0; side < 2; side++) {
    double *values = side ? p.b : p.a;
    for (int64_t i = 0; i < batch * k * (side ? n : m); i++) {
      values[i] = arithmetic == KERF_EXACT_I8 ? (double)kerf_random_between(random, -128, 127)
                                              : (float)(2 * kerf_random_unit(random) - 1);
    }
  }
  return p;
}

// Lays the values out through random strides.
static void *scatter(kerf_random *random, kerf_dtype dtype, kerf_shape shape, const double *values,
                     kerf_matrices *strides) {
  layout where = random_layout(random, &shape, false);
  char *data = new_buffer(where.count * kerf_dtype_size(dtype));
  data += where.origin * kerf_dtype_size(dtype);
  for (int64_t i = 0; i < kerf_shape_count(&shape); i++) {
    kerf_store_double(dtype, data, layout_offset(&shape, where.strides, i), values[i]);
  }
  *strides = (kerf_matrices){{where.strides[0]}, where.strides[1], where.strides[2]};
  return data;
}

static const lane *multiply(const kerf_cpu *cpu, kerf_random *random, const problem *p) {
  kerf_dtype dtype = p->arithmetic == KERF_EXACT_I8 ? KERF_I8 : KERF_F32;
  kerf_matmul matmul = {KERF_SHAPE(p->batch),       p->m, p->k, p->n, .packed = true,
                        .arithmetic = p->arithmetic};
  void *a = scatter(random, dtype, KERF_SHAPE(p->batch, p->m, p->k), p->a, &matmul.a);
  void *b = scatter(random, dtype, KERF_SHAPE(p->batch, p->k, p->n), p->b, &matmul.b);
  kerf_pack pack = {matmul.batch, p->k, p->n, matmul.b, .arithmetic = p->arithmetic};
  void *packed = new_buffer(kerf_packed_bytes(cpu->isa, &pack));
  run_kernel(kerf_plan_pack(cpu, &test_arena, &pack), (void *[]){b, packed});
  test_program *epilogue = new_program(KERF_SHAPE(p->batch * p->m), p->n);
  kerf_shape domain = domain_of(epilogue);
  emit_store(epilogue, emit(epilogue, KERF_V_TILE, 0, 0), KERF_F32, dense_layout(&domain));
  matmul.epilogue = epilogue->program;
  run_with_slots(kerf_plan_matmul(cpu, &test_arena, &matmul), (void *[]){a, packed}, 2, epilogue);
  return (const lane *)epilogue->got[0];
}

// One element of the product, and the product of its row's and its column's lengths.
typedef struct answer {
  double sum, lengths;
} answer;

static answer answer_at(const problem *p, int64_t index) {
  int64_t row = index / p->n;
  const double *a = p->a + row * p->k, *b = p->b + row / p->m * p->k * p->n + index % p->n;
  double sum = 0, row_squares = 0, column_squares = 0;
  for (int64_t i = 0; i < p->k; i++) {
    sum += a[i] * b[i * p->n];
    row_squares += a[i] * a[i];
    column_squares += b[i * p->n] * b[i * p->n];
  }
  return (answer){sum, sqrt(row_squares) * sqrt(column_squares)};
}

// `share` is of the product of the lengths, which bounds the sum.
static bool is_within(const problem *p, const lane *got, double share) {
  for (int64_t i = 0; i < p->batch * p->m * p->n; i++) {
    answer want = answer_at(p, i);
    double value = p->arithmetic == KERF_EXACT_I8 ? (double)got[i].i : got[i].f;
    if (fabs(value - want.sum) <= share * want.lengths) continue;
    printf("element %" PRId64 " of %" PRId64 "x%" PRId64 "x%" PRId64 " is %.9g, not %.9g\n", i,
           p->m, p->k, p->n, value, want.sum);
    return false;
  }
  return true;
}

static void round_all(double *values, int64_t count, kerf_dtype dtype) {
  for (int64_t i = 0; i < count; i++) {
    uint16_t bits;
    kerf_store_double(dtype, &bits, 0, values[i]);
    values[i] = kerf_load_double(dtype, &bits, 0);
  }
}

// f32 sums err by a few of 2^-24; an operand that was rounded wrongly would give 2^-12 or more.
static bool check_floats(const kerf_cpu *cpu, kerf_random *random) {
  problem p = random_problem(
      random, (kerf_arithmetic)PICK(random, KERF_F32_BY_F16, KERF_F32_BY_BF16, KERF_BF16_BY_BF16));
  const lane *got = multiply(cpu, random, &p);
  if (p.arithmetic == KERF_BF16_BY_BF16) round_all(p.a, p.batch * p.m * p.k, KERF_BF16);
  round_all(p.b, p.batch * p.k * p.n, p.arithmetic == KERF_F32_BY_F16 ? KERF_F16 : KERF_BF16);
  return is_within(&p, got, 0x1p-21);
}
static void floats_are_rounded_and_summed_in_f32(void) { check_every_extension(check_floats, 60); }

static bool check_exact(const kerf_cpu *cpu, kerf_random *random) {
  problem p = random_problem(random, KERF_EXACT_I8);
  for (int64_t i = 0; i < p.k; i++) {  // What a pair of products in 16 bits cannot hold.
    p.a[i] = i % 8 < 4 ? 127 : -128;
    p.b[i * p.n] = -128;
  }
  return is_within(&p, multiply(cpu, random, &p), 0);
}
static void integers_are_exact_over_their_whole_range(void) {
  check_every_extension(check_exact, 50);
}

// Either side's rounding errors are at most 1/100 of its typical element, and independent, so the
// sum's deviation is at most 1/70 of the lengths over the root of k. This allows seven of those.
static double rounding_share(const problem *p) {
  if (p->arithmetic == KERF_SCALED_I8) return 0.1 / sqrt((double)p->k);
  return 1e-4;  // In 16 bits the deviation is about 1/100,000 of the lengths, for any k.
}

static kerf_arithmetic scaled_arithmetic(kerf_random *random) {
  return (kerf_arithmetic)PICK(random, KERF_SCALED_I8, KERF_SCALED_I16);
}

static bool check_scaled(const kerf_cpu *cpu, kerf_random *random) {
  problem p = random_problem(random, scaled_arithmetic(random));
  for (int64_t row = 0; row < p.batch * p.m; row++) {
    double scale = ldexp(1, (int)PICK(random, 0, 0, -90, -7, 11, 100));
    double shift = (double)PICK(random, 0, 0, 1, -1);
    for (int64_t i = row * p.k; i < (row + 1) * p.k; i++) p.a[i] = (float)(p.a[i] + shift) * scale;
  }
  for (int64_t i = 0; i < p.batch * p.k * p.n; i++) p.b[i] = ldexp(p.b[i], (int)(i % p.n % 9) - 4);
  return is_within(&p, multiply(cpu, random, &p), rounding_share(&p));
}
static void each_row_and_column_has_its_own_scale(void) { check_every_extension(check_scaled, 60); }

// As a column of prices beside columns of ratios. It must cost nothing: the bound is the same as
// for the product without those factors.
static bool check_huge_feature(const kerf_cpu *cpu, kerf_random *random) {
  problem p = random_problem(random, scaled_arithmetic(random));
  // With only a few inputs, all of some column's other weights are small by chance.
  while (p.k < 16) p = random_problem(random, scaled_arithmetic(random));
  problem huge = p;
  huge.a = kerf_arena_copy(&test_arena, p.a, p.batch * p.m * p.k * sizeof *p.a);
  huge.b = kerf_arena_copy(&test_arena, p.b, p.batch * p.k * p.n * sizeof *p.b);
  int64_t feature = kerf_random_between(random, 0, p.k - 1);
  int exponent = (int)PICK(random, 10, 16, 40);
  for (int64_t i = feature; i < p.batch * p.m * p.k; i += p.k) huge.a[i] = ldexp(p.a[i], exponent);
  for (int64_t i = 0; i < p.batch * p.k * p.n; i++)
    if (i / p.n % p.k == feature) huge.b[i] = ldexp(p.b[i], -exponent);
  return is_within(&p, multiply(cpu, random, &huge), rounding_share(&p));
}
static void a_huge_feature_with_tiny_weights_costs_nothing(void) {
  check_every_extension(check_huge_feature, 60);
}

// Rows and columns whose large elements meet and agree in sign make the greatest sums. Their
// integers are at least 29, so rounding errs by under 4%, where an overflow loses whole runs.
static bool check_worst_cases(const kerf_cpu *cpu, kerf_random *random) {
  int64_t k = PICK(random, 2, 4, 16, 64, 200), period = PICK(random, 1, 1, 2, 4, 8, 16, 64);
  int64_t width = PICK(random, 1, 2, 4);
  problem p = new_problem(scaled_arithmetic(random), 1, 3, k, 3);
  for (int64_t i = 0; i < k; i++) {
    double signs[] = {1, -1, (double)PICK(random, 1, -1)};
    for (int j = 0; j < 3; j++) p.a[j * k + i] = p.b[i * 3 + j] = i % period < width ? signs[j] : 0;
  }
  return is_within(&p, multiply(cpu, random, &p), p.arithmetic == KERF_SCALED_I8 ? 0.04 : 0.008);
}
static void scaled_sums_never_saturate(void) { check_every_extension(check_worst_cases, 100); }

static bool check_deepest(const kerf_cpu *cpu, kerf_random *random) {
  problem p = new_problem(scaled_arithmetic(random), 1, 2, KERF_DEEPEST_SCALED, 1);
  for (int64_t i = 0; i < p.k; i++) {
    p.a[i] = p.b[i] = 1;
    p.a[p.k + i] = -1;
  }
  return is_within(&p, multiply(cpu, random, &p), p.arithmetic == KERF_SCALED_I8 ? 0.04 : 0.008);
}
static void the_deepest_scaled_sum_fits(void) { check_every_extension(check_deepest, 4); }

static bool check_special(const kerf_cpu *cpu, kerf_random *random) {
  static const double special[] = {NAN, INFINITY, -INFINITY};
  problem p = new_problem(scaled_arithmetic(random), 1, 3, PICK(random, 1, 37, 130), 3);
  for (int64_t i = 0; i < p.k; i++) {  // The first row and the first column are zeros.
    p.a[p.k + i] = p.a[2 * p.k + i] = p.b[3 * i + 1] = p.b[3 * i + 2] = 1;
  }
  p.a[2 * p.k + kerf_random_between(random, 0, p.k - 1)] = special[PICK(random, 0, 1, 2)];
  p.b[3 * kerf_random_between(random, 0, p.k - 1) + 2] = special[PICK(random, 0, 1, 2)];
  const float want[] = {0, 0, NAN, 0, (float)p.k, NAN, NAN, NAN, NAN};
  return close_floats(&multiply(cpu, random, &p)->f, want, 9, 0.04 * (double)p.k);
}
static void a_nan_or_an_infinity_spoils_its_row_or_column(void) {
  check_every_extension(check_special, 20);
}

static bool check_row_alone(const kerf_cpu *cpu, kerf_random *random) {
  problem p = random_problem(
      random, (kerf_arithmetic)kerf_random_between(random, KERF_F32_BY_F16, KERF_SCALED_I16));
  int64_t row = kerf_random_between(random, 0, p.m - 1);
  problem alone = {p.arithmetic, 1, 1, p.k, p.n, p.a + row * p.k, p.b};
  return same_floats(&multiply(cpu, random, &alone)->f, &multiply(cpu, random, &p)[row * p.n].f,
                     p.n);
}
static void a_row_has_the_same_bits_in_any_batch(void) {
  check_every_extension(check_row_alone, 30);
}

// Products of bf16 are exact in f32, and every build that widens adds them in the same order. Only
// Intel's manual promises that order for vdpbf16ps, so that is left out. Builds with exact dot
// products also quantize alike, which checks them to the last bit.
static bool check_same_as_generic(const kerf_cpu *cpu, kerf_random *random) {
  const char *name = kerf_isa_name(cpu->isa);
  bool bounds_sums = strcmp(name, "avx2") == 0 || strcmp(name, "avx512") == 0;
  bool widens = !strstr(name, "_bf16") && !strstr(name, "_amx") && !strstr(name, "_mmla");
  bool integers = !widens || (!bounds_sums && PICK(random, 0, 1));
  problem p = random_problem(random, integers ? KERF_SCALED_I8 : KERF_BF16_BY_BF16);
  while (strstr(name, "_amx") && p.k % 64)
    p = random_problem(random, p.arithmetic);  // Its padding.
  kerf_cpu generic = *cpu;
  for (const kerf_isa *const *isa = kerf_supported_isas(); *isa; isa++) generic.isa = *isa;
  return same_floats(&multiply(cpu, random, &p)->f, &multiply(&generic, random, &p)->f,
                     p.batch * p.m * p.n);
}
static void builds_agree_to_the_last_bit(void) { check_every_extension(check_same_as_generic, 16); }

TEST_MAIN(TEST(floats_are_rounded_and_summed_in_f32),
          TEST(integers_are_exact_over_their_whole_range),
          TEST(each_row_and_column_has_its_own_scale),
          TEST(a_huge_feature_with_tiny_weights_costs_nothing), TEST(scaled_sums_never_saturate),
          TEST(the_deepest_scaled_sum_fits), TEST(a_nan_or_an_infinity_spoils_its_row_or_column),
          TEST(a_row_has_the_same_bits_in_any_batch), TEST(builds_agree_to_the_last_bit))
