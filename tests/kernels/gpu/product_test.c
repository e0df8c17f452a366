// Matmuls, convolutions and pooling against the CPU's kernels, on small integers.
#include <math.h>
#include <string.h>

#include "tests/kernels/gpu/attention.h"
#include "tests/kernels/gpu/trial.h"

// A product this many times larger fills a GPU, so that it gets the largest tiles. Only the first
// of the copies is launched.
enum { COPIES = 128 };

static kerf_cpu cpu;

static const char *label_of(const char *kind, size_t index) {
  return kerf_arena_printf(&test_arena, "%s %zu", kind, index);
}

static trial_buffer new_matrices(kerf_random *random, kerf_shape shape, int64_t rows,
                                 int64_t columns, bool is_input, kerf_matrices *out) {
  shape.dims[shape.rank++] = rows;
  shape.dims[shape.rank++] = columns;
  layout where = random_layout(random, &shape, is_input);
  memcpy(out->batch_strides, where.strides, sizeof where.strides);
  out->row_stride = where.strides[shape.rank - 2];
  out->column_stride = where.strides[shape.rank - 1];
  if (is_input)
    return (trial_buffer){KERF_F32, where.count, where.origin, small_integers(random, where.count)};
  return (trial_buffer){KERF_F32, where.count, where.origin,
                        .after = new_buffer(where.count * sizeof(float))};
}

static void *origin_of(const trial_buffer *buffer) {
  return (float *)(buffer->after ? buffer->after : buffer->before) + buffer->origin;
}

// The CPU's results become what is wanted.
static void hold_to_cpu(trial *t, const kerf_kernel *kernel, const trial_buffer *buffers, int count,
                        const test_program *p) {
  void *addresses[4 + KERF_V_MAX_SLOTS];
  for (int i = 0; i < count; i++) add_buffer(t, buffers[i]);
  if (p) add_slots(t, p);
  for (int i = 0; i < t->buffers.count; i++) addresses[i] = origin_of(&t->buffers.at[i]);
  run_kernel(kernel, addresses);
}

static void try_matmul(kerf_random *random, const char *label, kerf_matmul matmul, bool large) {
  trial_buffer buffers[] = {
      new_matrices(random, matmul.batch, matmul.m, matmul.k, true, &matmul.a),
      new_matrices(random, matmul.batch, matmul.k, matmul.n, true, &matmul.b)};
  test_program *p = new_program(KERF_SHAPE(kerf_shape_count(&matmul.batch), matmul.m), matmul.n);
  emit_random_epilogue(p, random);
  matmul.epilogue = p->program;
  kerf_matmul planned = matmul;
  if (large) planned.batch = KERF_SHAPE(planned.epilogue.rows.dims[0] = COPIES);
  trial *t = new_trial(label, "matmul", kerf_gpu_plan_matmul(&test_arena, &planned));
  if (large) t->groups = t->kernel->groups / COPIES;
  t->absolute = 1e-30;  // The sign of a zero depends on the order of a sum.
  hold_to_cpu(t, kerf_plan_matmul(&cpu, &test_arena, &matmul), buffers, 2, p);
}

static void matmuls_of_every_form(void) {
  // Strips, a fold, and small tiles.
  static const kerf_matmul small[] = {
      {{2, {2, 3}}, 5, 7, 3}, {{0}, 1, 301, 21}, {{1, {2}}, 19, 19, 35}};
  static const kerf_matmul large[] = {{{0}, 67, 11, 77}, {{0}, 13, 18, 100}};
  kerf_random random = {1};
  for (size_t i = 0; i < KERF_COUNT(small); i++)
    try_matmul(&random, label_of("small matmul", i), small[i], false);
  for (size_t i = 0; i < KERF_COUNT(large); i++)
    try_matmul(&random, label_of("large matmul", i), large[i], true);
  if (!targets("oclgrind") || seed_count(0))  // It takes the simulator some seconds.
    try_matmul(&random, "spans of the depth", (kerf_matmul){{0}, 9, 4100, 11}, false);
  for (int seed = 0; seed < seed_count(0); seed++) {
    kerf_matmul matmul = {{(int)PICK(&random, 0, 0, 1), {2}},
                          PICK(&random, 1, 3, 16, 33, 65, 129),
                          PICK(&random, 1, 5, 16, 41),
                          PICK(&random, 2, 7, 17, 64, 130)};
    bool tiled = matmul.m > 8 && matmul.n > 8 && matmul.k > 4;
    try_matmul(&random, label_of("random matmul", seed), matmul, tiled && !matmul.batch.rank);
  }
  run_trials();
}

static int64_t volume(const int64_t *dims) { return dims[0] * dims[1] * dims[2]; }

static trial_buffer new_input(kerf_random *random, int64_t count) {
  return (trial_buffer){KERF_F32, count, 0, small_integers(random, count)};
}

static void try_convolution(kerf_random *random, const char *label, kerf_convolution c,
                            bool large) {
  const kerf_sliding *window = &c.window;
  int64_t depth = window->channels / c.groups;
  trial_buffer buffers[] = {
      new_input(random, window->batch * volume(window->input) * window->channels),
      new_input(random, volume(window->size) * depth * c.features)};
  test_program *p = new_program(KERF_SHAPE(window->batch, volume(window->output)), c.features);
  emit_random_epilogue(p, random);
  c.epilogue = p->program;
  kerf_convolution planned = c;
  if (large) planned.window.batch = planned.epilogue.rows.dims[0] = COPIES;
  bool depthwise = depth == 1 && c.groups > 1 && window->input_dilations[2] == 1;
  trial *t = new_trial(label, depthwise ? "depthwise" : "convolution",
                       kerf_gpu_plan_convolution(&test_arena, &planned));
  if (large) t->groups = t->kernel->groups / COPIES;
  t->absolute = 1e-30;
  trial_buffer filter = buffers[1];
  kerf_pack pack;
  if (kerf_convolution_packs(&c, &pack)) {
    buffers[1].before = new_buffer(kerf_packed_bytes(cpu.isa, &pack));
    run_kernel(kerf_plan_pack(&cpu, &test_arena, &pack),
               (void *[]){origin_of(&filter), origin_of(&buffers[1])});
  }
  hold_to_cpu(t, kerf_plan_convolution(&cpu, &test_arena, &c), buffers, 2, p);
  t->buffers.at[1] = filter;
}

static kerf_sliding window_3x3(int64_t channels, int64_t height, int64_t width) {
  return (kerf_sliding){1,         channels,  {1, height, width}, {1, height, width}, {1, 3, 3},
                        {1, 1, 1}, {0, 1, 1}, {1, 1, 1},          {1, 1, 1}};
}

static void convolutions_of_every_form(void) {
  kerf_random random = {3};
  try_convolution(&random, "large tiles", (kerf_convolution){window_3x3(2, 8, 16), 67, 1}, true);
  try_convolution(&random, "groups", (kerf_convolution){window_3x3(9, 5, 7), 21, 3}, false);
  try_convolution(&random, "depthwise", (kerf_convolution){window_3x3(11, 5, 7), 11, 11}, false);
  for (int seed = 0; seed < seed_count(2); seed++) {
    int64_t groups = PICK(&random, 1, 1, 3), features = groups * PICK(&random, 1, 2, 9, 21);
    kerf_sliding window = random_window(&random, groups * PICK(&random, 1, 3));
    try_convolution(&random, label_of("random convolution", seed),
                    (kerf_convolution){window, features, groups}, false);
  }
  run_trials();
}

static void try_pooling(kerf_random *random, const char *label, kerf_pooling pooling) {
  const kerf_sliding *window = &pooling.window;
  int64_t outputs = window->batch * volume(window->output) * window->channels;
  trial_buffer buffers[] = {
      new_input(random, window->batch * volume(window->input) * window->channels),
      {KERF_F32, outputs, .after = new_buffer(outputs * sizeof(float))}};
  *(float *)origin_of(&buffers[0]) = NAN;
  trial *t = new_trial(label, "pooling", kerf_gpu_plan_pooling(&test_arena, &pooling));
  hold_to_cpu(t, kerf_plan_pooling(&cpu, &test_arena, &pooling), buffers, 2, NULL);
}

static void pooling_of_every_form(void) {
  kerf_random random = {4};
  kerf_sliding columns = window_3x3(19, 1, 1);
  columns.input[2] = columns.size[2] = 1501;
  try_pooling(&random, "long columns", (kerf_pooling){columns, KERF_OP_ADD});
  for (int seed = 0; seed < seed_count(3); seed++) {
    static const kerf_opcode codes[] = {KERF_OP_MAXIMUM, KERF_OP_MINIMUM, KERF_OP_ADD};
    try_pooling(&random, label_of("random pooling", seed),
                (kerf_pooling){random_window(&random, PICK(&random, 1, 5)), codes[seed % 3]});
  }
  run_trials();
}

int main(int argc, char **argv) {
  static const test_case tests[] = {TEST(matmuls_of_every_form), TEST(attention_of_random_forms),
                                    TEST(attention_at_its_edges), TEST(convolutions_of_every_form),
                                    TEST(pooling_of_every_form)};
  cpu = (kerf_cpu){.isa = *kerf_supported_isas(), .l1_bytes = 32 << 10, .l2_bytes = 1 << 20};
  if (!test_is_ok(kerf_pool_create(1, NULL, &cpu.pool))) return 1;
  int status = test_main(argc, argv, tests, KERF_COUNT(tests));
  kerf_pool_destroy(cpu.pool);
  return status;
}
