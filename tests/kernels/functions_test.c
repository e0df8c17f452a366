// Every elementwise op on every type, against the reference. kerf's own functions of f32 are held
// to 2 ULP, and the C library's to 4. KERF_TEST_STRIDE=1 tries every f32, which is slow.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "graph/ops/common/elementwise.h"
#include "tests/kernels/harness.h"

enum { BATCH = 1 << 14 };

static bool is_own(kerf_opcode code) {
  return code == KERF_OP_RSQRT || code == KERF_OP_EXP || code == KERF_OP_LOG ||
         code == KERF_OP_TANH || code == KERF_OP_LOGISTIC || code == KERF_OP_ERF ||
         code == KERF_OP_ERFC;
}

static uint64_t allowed_ulps(kerf_opcode code, kerf_dtype dtype) {
  if (!kerf_vcode_is_function(code) && code != KERF_OP_RSQRT) return 0;
  if (kerf_dtype_size(dtype) == 2) return 1;
  return dtype == KERF_F32 && is_own(code) ? 2 : 4;
}

static bool is_close(kerf_opcode code, kerf_dtype dtype, kerf_scalar got, kerf_scalar want) {
  if (!kerf_dtype_is_float(dtype)) return got.u == want.u;
  if (isnan(got.f) || isnan(want.f)) return isnan(got.f) && isnan(want.f);
  if (isinf(got.f) || isinf(want.f)) return got.f == want.f;
  uint64_t a = kerf_scalar_to_bits(dtype, got), b = kerf_scalar_to_bits(dtype, want);
  return (a > b ? a - b : b - a) <= allowed_ulps(code, dtype);
}

// `x` and `y` hold `count` elements of `from`.
static bool check_op(const kerf_cpu *cpu, kerf_vinstruction op, kerf_dtype from, void *x, void *y,
                     int64_t count) {
  static uint64_t out[BATCH];
  op.b = 1;
  kerf_vinstruction instructions[] = {{KERF_V_LOAD, from},
                                      {KERF_V_LOAD, from, .immediate = 1},
                                      op,
                                      {KERF_V_STORE, op.dtype, 2, .immediate = 2}};
  kerf_vslot slots[] = {
      {from, .column_stride = 1}, {from, .column_stride = 1}, {op.dtype, .column_stride = 1}};
  kerf_vprogram program = {{0},          count, KERF_COUNT(instructions), KERF_COUNT(slots),
                           instructions, slots};
  run_kernel(kerf_plan_vprogram(cpu, &test_arena, &program), (void *[]){x, y, out});
  const kerf_op_def *def = kerf_op_def_of(op.code);
  for (int64_t i = 0; i < count; i++) {
    kerf_scalar in[] = {kerf_load(from, x, i), kerf_load(from, y, i)};
    kerf_scalar want = kerf_scalar_round(op.dtype, kerf_apply_element(def, op.attrs, from, in));
    kerf_scalar got = kerf_load(op.dtype, out, i);
    if (is_close(op.code, op.dtype, got, want)) continue;
    printf("%s of the %s %a, %a is the %s %a, not %a\n", def->name, kerf_dtype_name(from),
           kerf_load_double(from, x, i), kerf_load_double(from, y, i), kerf_dtype_name(op.dtype),
           kerf_load_double(op.dtype, out, i), kerf_scalar_convert(op.dtype, want, KERF_F64).f);
    return false;
  }
  return true;
}

static bool check_all_functions(const kerf_cpu *cpu, lane *in, int64_t count) {
  bool passed = true;
  for (kerf_opcode code = KERF_OP_ABS; code < KERF_OP_ADD; code++)
    if (is_own(code))
      passed &= check_op(cpu, (kerf_vinstruction){code, KERF_F32}, KERF_F32, in, in, count);
  return passed;
}

static bool check_sweep(const kerf_cpu *cpu, kerf_random *random) {
  const char *setting = getenv("KERF_TEST_STRIDE");
  int64_t stride = setting ? kerf_max(strtol(setting, NULL, 10), 1) : 20011, count = 0;
  static lane in[BATCH];
  for (int64_t bits = kerf_random_between(random, 0, stride - 1); bits <= UINT32_MAX;
       bits += stride) {
    in[count++].u = (uint32_t)bits;
    if (count < BATCH && bits + stride <= UINT32_MAX) continue;
    if (!check_all_functions(cpu, in, count)) return false;
    count = 0;
  }
  return true;
}
static void functions_are_accurate_over_the_whole_range(void) { check_everywhere(check_sweep, 1); }

// The neighbours of where a function changes its formula, overflows or underflows.
static bool check_edges(const kerf_cpu *cpu, kerf_random *random) {
  (void)random;
  static const float edges[] = {0,           0x1p-126f,  0.625f,     0.70710678f, 1,
                                1.41421356f, 3.9192f,    4,          9.0109f,     9.1945f,
                                10,          10.0542f,   10.1f,      87.33655f,   88.72284f,
                                89,          103.27893f, 103.97208f, 104,         INFINITY};
  static lane in[BATCH];
  int64_t count = 0;
  for (size_t e = 0; e < KERF_COUNT(edges); e++) {
    for (int step = -100; step <= 100; step++) {
      uint32_t bits = ((lane){edges[e]}).u + step;
      in[count++].u = bits;
      in[count++].u = bits ^ 0x80000000;
    }
  }
  return check_all_functions(cpu, in, count);
}
static void functions_are_right_at_their_edges(void) { check_everywhere(check_edges, 1); }

static kerf_scalar awkward_value(kerf_dtype dtype, int index, kerf_random *random) {
  static const double floats[] = {0,       -0.0,  1,      -1,    0.5,      0.3,      2.5,    -3.5,
                                  7,       1e-7,  300,    -1e10, 0x1p31,   0x1p32,   0x1p63, 0x1p64,
                                  -0x1p63, 65520, 1e-310, NAN,   INFINITY, -INFINITY};
  static const int64_t integers[] = {0,          1,
                                     -1,         2,
                                     7,          -8,
                                     15,         16,
                                     31,         32,
                                     63,         64,
                                     127,        -128,
                                     255,        INT16_MIN,
                                     INT32_MAX,  INT32_MIN,
                                     UINT32_MAX, INT64_MIN,
                                     INT64_MAX,  INT64_C(0x4040000000000001)};
  _Static_assert(sizeof floats == sizeof integers, "the lists differ in length");
  if (index >= (int)KERF_COUNT(floats))
    return kerf_dtype_is_float(dtype) ? (kerf_scalar){6 * kerf_random_unit(random) - 3}
                                      : (kerf_scalar){.u = kerf_random_bits(random)};
  return kerf_dtype_is_float(dtype) ? (kerf_scalar){floats[index]}
                                    : (kerf_scalar){.i = integers[index]};
}

static bool takes(kerf_opcode code, kerf_dtype dtype) {
  const kerf_element_def *element = &kerf_op_def_of(code)->element;
  if (kerf_dtype_is_float(dtype)) return element->unary || element->binary || element->general;
  return (dtype == KERF_BOOL ? element->boolean : element->integer) != NULL;
}

static bool check_type(const kerf_cpu *cpu, kerf_random *random) {
  enum { VALUES = 27, PAIRS = VALUES * VALUES };
  kerf_dtype dtype = (kerf_dtype)random->state;
  void *x = new_buffer(PAIRS * kerf_dtype_size(dtype)),
       *y = new_buffer(PAIRS * kerf_dtype_size(dtype));
  for (int i = 0; i < PAIRS; i++) {
    kerf_store(dtype, x, i, awkward_value(dtype, i % VALUES, random));
    kerf_store(dtype, y, i, awkward_value(dtype, i / VALUES, random));
  }
  bool passed = true;
  for (kerf_opcode code = KERF_OP_ABS; code < KERF_OP_COMPARE; code++) {
    kerf_vinstruction op = {code, code == KERF_OP_IS_FINITE ? KERF_BOOL : dtype};
    if (takes(code, dtype)) passed &= check_op(cpu, op, dtype, x, y, PAIRS);
  }
  for (int i = 0; i < 12; i++) {
    kerf_attrs attrs = {.compare = {(kerf_direction)(i / 2), i % 2}};
    passed &= check_op(cpu, (kerf_vinstruction){KERF_OP_COMPARE, KERF_BOOL, .attrs = &attrs}, dtype,
                       x, y, PAIRS);
  }
  for (int i = 0; i < 12 && kerf_dtype_is_float(dtype); i++) {
    kerf_attrs attrs = {.precision = {2 + 3 * (i % 4), 1 + 8 * (i / 4)}};
    passed &= check_op(cpu, (kerf_vinstruction){KERF_OP_REDUCE_PRECISION, dtype, .attrs = &attrs},
                       dtype, x, y, PAIRS);
  }
  for (kerf_dtype to = 0; to < KERF_DTYPE_COUNT; to++)
    passed &= check_op(cpu, (kerf_vinstruction){KERF_OP_CONVERT, to, .attrs = &(kerf_attrs){{to}}},
                       dtype, x, y, PAIRS);
  return passed;
}

static void every_op_matches_on_every_type(void) { check_everywhere(check_type, KERF_DTYPE_COUNT); }

TEST_MAIN(TEST(functions_are_accurate_over_the_whole_range),
          TEST(functions_are_right_at_their_edges), TEST(every_op_matches_on_every_type))
