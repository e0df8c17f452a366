#include <float.h>
#include <math.h>

#include "graph/ops.h"
#include "tests/kernels/harness.h"

static int64_t volume(const int64_t *dims) { return dims[0] * dims[1] * dims[2]; }

// The input position that a tap of an output position reads, or -1.
static int64_t source_of(const kerf_sliding *window, int64_t position, int64_t tap) {
  int64_t source = 0, stride = 1;
  for (int d = KERF_SPATIAL_RANK - 1; d >= 0; d--) {
    int64_t at = position % window->output[d] * window->strides[d] - window->padding[d] +
                 tap % window->size[d] * window->dilations[d];
    int64_t spread = window->input_dilations[d];
    if (at < 0 || at % spread || at / spread >= window->input[d]) return -1;
    source += at / spread * stride;
    stride *= window->input[d];
    position /= window->output[d];
    tap /= window->size[d];
  }
  return source + position * stride;
}

static float *convolve_plainly(const kerf_convolution *c, const float *input, const float *filter) {
  const kerf_sliding *window = &c->window;
  int64_t positions = window->batch * volume(window->output), depth = window->channels / c->groups;
  float *out = KERF_NEW(&test_arena, float, positions * c->features);
  for (int64_t position = 0; position < positions; position++) {
    for (int64_t tap = 0; tap < volume(window->size); tap++) {
      int64_t source = source_of(window, position, tap);
      for (int64_t f = 0; f < c->features && source >= 0; f++) {
        const float *pixel =
            input + source * window->channels + f / (c->features / c->groups) * depth;
        for (int64_t k = 0; k < depth; k++) {
          out[position * c->features + f] += pixel[k] * filter[(tap * depth + k) * c->features + f];
        }
      }
    }
  }
  return out;
}

static void convolve(const kerf_cpu *cpu, kerf_convolution c, void *input, void *filter,
                     const test_program *p) {
  c.epilogue = p->program;
  void *buffers[] = {input, filter};
  kerf_pack pack;
  if (kerf_convolution_packs(&c, &pack)) {
    buffers[1] = new_buffer(kerf_packed_bytes(cpu->isa, &pack));
    run_kernel(kerf_plan_pack(cpu, &test_arena, &pack), (void *[]){filter, buffers[1]});
  }
  run_with_slots(kerf_plan_convolution(cpu, &test_arena, &c), buffers, 2, p);
}

static bool check_convolution(const kerf_cpu *cpu, kerf_random *random, int64_t groups,
                              int64_t depth, int64_t features) {
  kerf_convolution c = {random_window(random, groups * depth), groups * features, groups};
  const kerf_sliding *window = &c.window;
  float *input = small_integers(random, window->batch * volume(window->input) * window->channels);
  float *filter = small_integers(random, volume(window->size) * depth * c.features);
  test_program *p = new_program(KERF_SHAPE(window->batch, volume(window->output)), c.features);
  emit_random_epilogue(p, random);
  convolve(cpu, c, input, filter, p);
  evaluate(p, convolve_plainly(&c, input, filter));
  return slots_agree(p, 0);
}

static bool check_grouped(const kerf_cpu *cpu, kerf_random *random) {
  int64_t groups = PICK(random, 1, 1, 1, 3), depth = PICK(random, 1, 3, 13, 16, 35, 100);
  return check_convolution(cpu, random, groups, depth, PICK(random, 1, 2, 16, 21, 80));
}
static void convolution_matches_plain_loops(void) { check_everywhere(check_grouped, 200); }

static int8_t *as_bytes(const float *values, int64_t count) {
  int8_t *bytes = new_buffer(count);
  for (int64_t i = 0; i < count; i++) bytes[i] = (int8_t)values[i];
  return bytes;
}

// Small integers are exact in both arithmetics. The windows are copied by their elements' size.
static bool check_narrow(const kerf_cpu *cpu, kerf_random *random) {
  int64_t groups = PICK(random, 1, 1, 3), depth = PICK(random, 1, 3, 16, 35);
  kerf_convolution c = {
      random_window(random, groups * depth), groups * PICK(random, 2, 21, 80), groups,
      .arithmetic = (kerf_arithmetic)PICK(random, KERF_BF16_BY_BF16, KERF_EXACT_I8)};
  int64_t inputs = c.window.batch * volume(c.window.input) * c.window.channels;
  int64_t weights = volume(c.window.size) * depth * c.features;
  float *input = small_integers(random, inputs), *filter = small_integers(random, weights);
  test_program *p = new_program(KERF_SHAPE(c.window.batch, volume(c.window.output)), c.features);
  kerf_shape domain = domain_of(p);
  int sums = emit(p, KERF_V_TILE, 0, 0);
  bool exact = c.arithmetic == KERF_EXACT_I8;
  if (exact) p->instructions[sums].dtype = KERF_I32;
  emit_store(p, sums, KERF_F32, dense_layout(&domain));
  convolve(cpu, c, exact ? (void *)as_bytes(input, inputs) : input,
           exact ? (void *)as_bytes(filter, weights) : filter, p);
  return close_floats((const float *)p->got[0], convolve_plainly(&c, input, filter),
                      kerf_shape_count(&domain), 0);
}
static void narrow_convolution_matches_plain_loops(void) {
  check_every_extension(check_narrow, 80);
}

static bool check_depthwise(const kerf_cpu *cpu, kerf_random *random) {
  return check_convolution(cpu, random, PICK(random, 1, 5, 32, 75, 144), 1, 1);
}
static void depthwise_convolution_matches_plain_loops(void) {
  check_everywhere(check_depthwise, 100);
}

static kerf_convolution random_3x3(kerf_random *random, int64_t batch) {
  kerf_sliding window = {
      batch, PICK(random, 32, 37, 48), {1}, {1}, {1, 3, 3}, {1, 1, 1}, {0}, {1, 1, 1}, {1, 1, 1}};
  for (int d = 1; d < KERF_SPATIAL_RANK; d++) {
    window.output[d] = kerf_random_between(random, 12, 17);
    window.input[d] = window.output[d] + PICK(random, 0, 0, 2, -3);
    window.padding[d] = PICK(random, 0, 1, 1, 2, -1);
  }
  return (kerf_convolution){window, PICK(random, 32, 35, 80), 1};
}

static test_program *add_and_store(const kerf_convolution *c, float *residual) {
  test_program *p = new_program(KERF_SHAPE(c->window.batch, volume(c->window.output)), c->features);
  kerf_shape domain = domain_of(p);
  int tile = emit(p, KERF_V_TILE, 0, 0),
      other = emit_load(p, KERF_F32, dense_layout(&domain), residual);
  emit_store(p, emit(p, KERF_OP_ADD, tile, other), KERF_F32, dense_layout(&domain));
  return p;
}

static bool check_winograd(const kerf_cpu *cpu, kerf_random *random) {
  kerf_convolution c = random_3x3(random, 2), last = c;
  int64_t inputs = volume(c.window.input) * c.window.channels;
  int64_t outputs = volume(c.window.output) * c.features;
  float *input = small_integers(random, 2 * inputs),
        *residual = small_integers(random, 2 * outputs);
  float *filter = small_integers(random, 9 * c.window.channels * c.features);
  kerf_pack pack;
  REQUIRE(kerf_convolution_packs(&c, &pack) && pack.winograd);
  last.window.batch = 1;
  test_program *both = add_and_store(&c, residual),
               *alone = add_and_store(&last, residual + outputs);
  convolve(cpu, c, input, filter, both);
  convolve(cpu, last, input + inputs, filter, alone);
  float *want = convolve_plainly(&c, input, filter), largest = 0;  // Exact.
  for (int64_t i = 0; i < 2 * outputs; i++) largest = fmaxf(largest, fabsf(want[i]));
  evaluate(both, want);
  return slots_agree(both, 4e-6 * largest) &&  // Within what docs/cpu.md states.
         same_floats((float *)both->got[1] + outputs, (float *)alone->got[1], outputs);
}
static bool check_outlier(const kerf_cpu *cpu, kerf_random *random) {
  static const float marks[] = {30, 300, 1e3f, -9999, 1e6f, 1e20f, -FLT_MAX, INFINITY, NAN};
  kerf_convolution c = random_3x3(random, 1);
  int64_t channels = c.window.channels, pixels = volume(c.window.input);
  int64_t outputs = volume(c.window.output) * c.features, taps = 9 * channels * c.features;
  float *input = small_integers(random, pixels * channels), *filter = small_integers(random, taps);
  float mark = marks[kerf_random_between(random, 0, KERF_COUNT(marks) - 1)];
  float *marked = kerf_arena_copy(&test_arena, input, pixels * channels * sizeof *input);
  for (int64_t left = PICK(random, 1, 1, 3); left > 0; left--) {
    int64_t first = kerf_random_between(random, 0, pixels - 1) * channels;
    for (int64_t i = first + PICK(random, 0, channels - 1); i < first + channels; i++) {
      marked[i] = mark;
      input[i] = NAN;  // Shows which outputs' windows hold the mark.
    }
  }
  test_program *p = add_and_store(&c, KERF_NEW(&test_arena, float, outputs));
  convolve(cpu, c, marked, filter, p);
  float *want = convolve_plainly(&c, input, filter), *got = (float *)p->got[1], largest = 0;
  for (int64_t i = 0; i < outputs; i++) {
    if (isnan(want[i])) want[i] = got[i] = 0;
    largest = fmaxf(largest, fabsf(want[i]));
  }
  return close_floats(got, want, outputs, 5e-5 * largest);
}
static void an_outlier_spoils_no_output_whose_window_misses_it(void) {
  check_everywhere(check_outlier, 40);
}

static void winograd_is_close_and_the_same_in_any_batch(void) {
  check_everywhere(check_winograd, 8);
}

static bool check_pooling(const kerf_cpu *cpu, kerf_random *random) {
  int64_t channels = PICK(random, 1, 5, 32, 75);
  kerf_pooling pooling = {random_window(random, channels)};
  pooling.combine = (kerf_opcode)PICK(random, KERF_OP_ADD, KERF_OP_MAXIMUM, KERF_OP_MINIMUM);
  const kerf_sliding *window = &pooling.window;
  int64_t inputs = window->batch * volume(window->input) * channels;
  int64_t outputs = window->batch * volume(window->output) * channels;
  float *input = small_integers(random, inputs);
  input[kerf_random_between(random, 0, inputs - 1)] = NAN;
  float *got = new_buffer(outputs * sizeof *got), *want = new_buffer(outputs * sizeof *want);
  run_kernel(kerf_plan_pooling(cpu, &test_arena, &pooling), (void *[]){input, got});
  for (int64_t i = 0; i < outputs; i++) {
    lane total = {pooling.combine == KERF_OP_MAXIMUM ? -INFINITY : INFINITY};
    if (pooling.combine == KERF_OP_ADD) total.f = -0.0f;
    for (int64_t tap = 0; tap < volume(window->size); tap++) {
      int64_t source = source_of(window, i / channels, tap);
      if (source < 0) continue;
      kerf_scalar next = {input[source * channels + i % channels]};
      total.f = (float)kerf_apply_binary(pooling.combine, KERF_F32, (kerf_scalar){total.f}, next).f;
    }
    want[i] = total.f;
  }
  return same_floats(got, want, outputs);
}
static void pooling_matches_plain_loops(void) { check_everywhere(check_pooling, 100); }

TEST_MAIN(TEST(convolution_matches_plain_loops), TEST(narrow_convolution_matches_plain_loops),
          TEST(depthwise_convolution_matches_plain_loops),
          TEST(winograd_is_close_and_the_same_in_any_batch),
          TEST(an_outlier_spoils_no_output_whose_window_misses_it),
          TEST(pooling_matches_plain_loops))
