// Vector programs against the plain interpreter, and the kernels that only move elements.
#include <math.h>
#include <string.h>

#include "kernels/gpu/printer.h"
#include "tests/kernels/gpu/trial.h"

static trial *try_program(const char *label, const char *kind, const test_program *p) {
  uint32_t aligned = 0;
  for (int s = 0; s < p->program.slot_count; s++) aligned |= (uint32_t)!p->layouts[s].origin << s;
  trial *t = new_trial(label, kind, kerf_gpu_plan_vprogram(&test_arena, &p->program, aligned));
  evaluate(p, NULL);
  add_slots(t, p);
  return t;
}

static void random_programs_match_exactly(void) {
  kerf_random random = {1};
  try_program("a chain", "elementwise", random_program(&random, KERF_SHAPE(3, 5), 21, 0));
  try_program("short rows", "rows", random_program(&random, KERF_SHAPE(2, 19), 13, 3));
  for (int seed = 0; seed < seed_count(2); seed++) {
    kerf_shape rows = {(int)PICK(&random, 0, 1, 2), {PICK(&random, 1, 3), PICK(&random, 2, 5)}};
    try_program(kerf_arena_printf(&test_arena, "random program %d", seed), NULL,
                random_program(&random, rows, PICK(&random, 1, 3, 33, 75, 300), seed % 3));
  }
  run_trials();
}

static void a_transposed_slot_is_read_in_blocks(void) {
  test_program *p = new_program(KERF_SHAPE(2, 35, 3), 11);
  kerf_shape domain = domain_of(p);
  layout dense = dense_layout(&domain), turned = {{dense.count / 2, 1, 35, 105}, 0, dense.count};
  float *values = fractions(&(kerf_random){7}, dense.count);
  emit_store(p, emit_load(p, KERF_F32, turned, values), KERF_BF16, dense);
  try_program("a transposed slot", "blocks", p);
  run_trials();
}

static void dense_rows_move_in_runs(void) {
  static const int64_t widths[] = {8, 200, 6152};
  for (size_t i = 0; i < 2 * KERF_COUNT(widths); i++) {
    test_program *p = new_program(KERF_SHAPE(i < 4 ? 5 : 1), widths[i / 2]);
    kerf_shape domain = domain_of(p);
    layout dense = dense_layout(&domain);
    int x = emit_load(p, KERF_F32, dense, fractions(&(kerf_random){i}, dense.count));
    emit_store(p, x, KERF_BF16, dense);
    emit_store(p, i % 2 ? emit_softmax(p, x) : x, KERF_F32, dense);
    trial *t = try_program("runs", i % 2 ? "rows" : "elementwise", p);
    t->relative = 1e-5;
    CU_ASSERT_PTR_NOT_NULL(strstr(t->kernel->text, "FETCH"));
  }
  run_trials();
}

static void softmax_takes_rows_of_any_length(void) {
  static const struct {
    int64_t rows, columns;
    const char *kind;
  } cases[] = {{3, 601, "rows"}, {1, 2051, "rows"}, {1, 16391, "spans"}};
  kerf_random random = {2};
  for (size_t i = 0; i < KERF_COUNT(cases); i++) {
    test_program *p = new_program(KERF_SHAPE(cases[i].rows), cases[i].columns);
    kerf_shape domain = domain_of(p);
    layout dense = dense_layout(&domain);
    float *values = fractions(&random, dense.count);
    values[1] = -INFINITY;
    int x = emit_load(p, KERF_F32, dense, values);
    emit_store(p, emit_softmax(p, x), KERF_F32, dense);
    emit_store(p, x + 1, KERF_F32, dense_layout(&p->program.rows));  // The row's maximum.
    try_program("softmax", cases[i].kind, p)->relative = 1e-6;  // exp, the sum and the quotient.
  }
  run_trials();
}

static void functions_are_within_what_opencl_allows(void) {
  kerf_random random = {3};
  test_program *p = new_program((kerf_shape){0}, 99);
  layout dense = dense_layout(&KERF_SHAPE(99));
  float *values = fractions(&random, dense.count);
  for (int64_t i = 0; i < dense.count; i++) values[i] *= 8;
  memcpy(values, (float[]){NAN, INFINITY, -INFINITY}, 3 * sizeof *values);
  int x = emit_load(p, KERF_F32, dense, values);
  emit_store(p, emit(p, KERF_OP_RSQRT, x, 0), KERF_F32, dense);
  for (kerf_vcode code = KERF_OP_EXP; code <= KERF_OP_ERFC; code++)
    if (code != KERF_OP_TAN)  // Its poles have no bound.
      emit_store(p, emit(p, code, x, 0), KERF_F32, dense);
  try_program("functions", NULL, p)->relative = 16 * 0x1p-23;
  run_trials();
}

static char *random_bytes(kerf_random *random, int64_t count) {
  char *bytes = new_buffer(count);
  for (int64_t i = 0; i < count; i++) bytes[i] = (char)kerf_random_bits(random);
  return bytes;
}

// The source starts `shift` elements on.
static trial *try_copy(kerf_random *random, const char *kind, kerf_type type, layout from,
                       layout to, const kerf_dynamic_offset *dynamic, int64_t shift) {
  int64_t size = (int64_t)kerf_dtype_size(type.dtype);
  kerf_copy copy = {type.shape, size};
  memcpy(copy.from_strides, from.strides, sizeof from.strides);
  memcpy(copy.to_strides, to.strides, sizeof to.strides);
  char *source = random_bytes(random, (from.count + shift) * size),
       *want = new_buffer(to.count * size);
  for (int64_t i = 0; i < kerf_shape_count(&copy.shape); i++)
    memcpy(want + (to.origin + layout_offset(&copy.shape, to.strides, i)) * size,
           source + (shift + from.origin + layout_offset(&copy.shape, from.strides, i)) * size,
           size);
  trial *t = new_trial("a copy", kind, kerf_gpu_plan_copy(&test_arena, &copy, dynamic));
  add_buffer(t, (trial_buffer){type.dtype, from.count + shift, from.origin, source});
  add_buffer(t, (trial_buffer){type.dtype, to.count, to.origin, .after = want});
  return t;
}

static void copies_between_any_layouts(void) {
  kerf_random random = {4};
  kerf_type type = {KERF_U16, KERF_SHAPE(2, 35, 41)};
  layout dense = dense_layout(&type.shape), turned = {{INT64_C(35) * 41, 1, 35}, 0, dense.count};
  const kerf_dynamic_offset dynamic = {0, 2, {{KERF_I8, 3, 20}, {KERF_U64, 4, 2}}};
  static const int8_t below = -5;
  static const uint64_t beyond = UINT64_MAX;
  for (int tiled = 0; tiled < 2; tiled++) {
    trial *t = try_copy(&random, tiled ? "transpose" : "copy", type, tiled ? turned : dense, dense,
                        &dynamic, 4);
    add_buffer(t, (trial_buffer){KERF_I8, 1, 0, &below});
    add_buffer(t, (trial_buffer){KERF_U64, 1, 0, &beyond});
  }
  for (int seed = 0; seed < seed_count(3); seed++) {
    type = (kerf_type){(kerf_dtype)PICK(&random, KERF_U8, KERF_U32, KERF_U64), {seed % 4}};
    for (int d = 0; d < type.shape.rank; d++) type.shape.dims[d] = PICK(&random, 1, 5, 9, 18);
    layout from = random_layout(&random, &type.shape, true);
    try_copy(&random, NULL, type, from, random_layout(&random, &type.shape, false), NULL, 0);
  }
  run_trials();
}

static void takes_rows_at_any_alignment(void) {
  static const int16_t indices[] = {2, -7, 0, 900, 1}, rows[] = {2, 0, 0, 2, 1};
  kerf_random random = {5};
  for (int i = 0; i < 3; i++) {
    int64_t bytes = i ? 48 : 6, origin = i / 2, count = KERF_COUNT(indices);
    char *table = random_bytes(&random, origin + 3 * bytes), *want = new_buffer(count * bytes);
    for (int64_t k = 0; k < count; k++)
      memcpy(want + k * bytes, table + origin + rows[k] * bytes, bytes);
    trial *t = new_trial("a take", "take",
                         kerf_gpu_plan_take(&test_arena, &(kerf_take){3, count, bytes, KERF_I16}));
    add_buffer(t, (trial_buffer){KERF_U8, origin + 3 * bytes, origin, table});
    add_buffer(t, (trial_buffer){KERF_I16, count, 0, indices});
    add_buffer(t, (trial_buffer){KERF_U8, count * bytes, .after = want});
  }
  run_trials();
}

// Its first groups stand for all: the rest would take terabytes.
static void a_huge_copy_has_wide_indices(void) {
  kerf_random random = {6};
  layout dense = dense_layout(&KERF_SHAPE(2048));
  trial *t =
      try_copy(&random, "copy", (kerf_type){KERF_U32, KERF_SHAPE(2048)}, dense, dense, NULL, 0);
  kerf_copy huge = {KERF_SHAPE(INT64_C(1) << 27, 4096), 4, {0, 1}, {4096, 1}};
  t->kernel = kerf_gpu_plan_copy(&test_arena, &huge, NULL);
  t->groups = 2;
  CU_ASSERT(strstr(t->kernel->text, "typedef i64 ix") && t->kernel->groups <= INT32_MAX);
  run_trials();
}

// Each leaves the buffer as it was, so that only the simulator can object.
static void the_simulator_finds_a_race_and_a_stray_load(void) {
  static const char *const bodies[] = {"b0[0] = 7;", "if (b0[index] == 99) b0[0] = 1;"};
  if (!targets("oclgrind") || !has_oclgrind()) {
    test_skip("it is for Oclgrind");
    return;
  }
  for (size_t i = 0; i < KERF_COUNT(bodies); i++) {
    kerf_gpu_printer *p = kerf_gpu_printer_new(&test_arena);
    kerf_gpu_add_buffer(p, KERF_I32);
    trial t = {"a kernel that is wrong on purpose", kerf_gpu_end_map(p, "faulty", 2, bodies[i])};
    add_buffer(&t, (trial_buffer){KERF_I32, 1, 0, &(int32_t){7}});
    CU_ASSERT_FALSE(runs_right(kerf_gpu_program(&test_arena, &t.kernel, 1), (trial *[]){&t}, 1));
  }
  free_buffers();
}

TEST_MAIN(TEST(the_simulator_finds_a_race_and_a_stray_load), TEST(random_programs_match_exactly),
          TEST(a_transposed_slot_is_read_in_blocks), TEST(dense_rows_move_in_runs),
          TEST(softmax_takes_rows_of_any_length), TEST(functions_are_within_what_opencl_allows),
          TEST(copies_between_any_layouts), TEST(takes_rows_at_any_alignment),
          TEST(a_huge_copy_has_wide_indices))
