#include <math.h>
#include <string.h>

#include "tests/kernels/harness.h"

typedef struct operand {
  kerf_matrices strides;
  layout where;
  float *buffer, *data;
} operand;

static operand new_operand(kerf_random *random, kerf_shape shape, int64_t rows, int64_t columns,
                           bool is_input) {
  shape.dims[shape.rank++] = rows;
  shape.dims[shape.rank++] = columns;
  operand x = {.where = random_layout(random, &shape, is_input)};
  memcpy(x.strides.batch_strides, x.where.strides, sizeof x.where.strides);
  x.strides.row_stride = x.where.strides[shape.rank - 2];
  x.strides.column_stride = x.where.strides[shape.rank - 1];
  x.buffer =
      is_input ? small_integers(random, x.where.count) : new_buffer(x.where.count * sizeof(float));
  x.data = x.buffer + x.where.origin;
  return x;
}

static float *matrix_at(const kerf_shape *batch, const operand *x, int64_t index) {
  return x->data + layout_offset(batch, x->strides.batch_strides, index);
}

static operand dense_operand(const kerf_shape *batch, int64_t rows, int64_t columns) {
  operand x = {.strides = {.row_stride = columns, .column_stride = 1}};
  kerf_shape_strides(batch, x.strides.batch_strides);
  for (int d = 0; d < batch->rank; d++) x.strides.batch_strides[d] *= rows * columns;
  x.data = x.buffer = new_buffer(kerf_shape_count(batch) * rows * columns * sizeof(float));
  return x;
}

static void multiply_plainly(const kerf_matmul *shape, const operand *a, const operand *b,
                             const operand *out) {
  for (int64_t index = 0; index < kerf_shape_count(&shape->batch); index++) {
    const float *left = matrix_at(&shape->batch, a, index),
                *right = matrix_at(&shape->batch, b, index);
    float *result = matrix_at(&shape->batch, out, index);
    for (int64_t i = 0; i < shape->m; i++) {
      for (int64_t j = 0; j < shape->n; j++) {
        double sum = 0;
        for (int64_t k = 0; k < shape->k; k++) {
          sum += (double)left[i * a->strides.row_stride + k * a->strides.column_stride] *
                 right[k * b->strides.row_stride + j * b->strides.column_stride];
        }
        result[i * out->strides.row_stride + j * out->strides.column_stride] = (float)sum;
      }
    }
  }
}

static kerf_matmul random_shape(kerf_random *random) {
  kerf_matmul matmul = {.batch = {(int)PICK(random, 0, 0, 1, 2), {2, 3}}};
  do {
    matmul.m = PICK(random, 1, 2, 3, 5, 7, 8, 15, 50, 300);
    matmul.k = PICK(random, 1, 3, 8, 37, 64, 801, 1700);
    matmul.n = PICK(random, 1, 5, 16, 24, 32, 48, 77, 128, 208, 601);
  } while (kerf_shape_count(&matmul.batch) * matmul.m * matmul.n * (matmul.k + 30) > 2000000);
  return matmul;
}

// The epilogue's rows are factored differently from batch x m.
static test_program *epilogue_for(kerf_random *random, const kerf_matmul *matmul) {
  int64_t rows = kerf_shape_count(&matmul->batch) * matmul->m, factor = PICK(random, 1, 2, 3, 5);
  return new_program(rows % factor ? KERF_SHAPE(rows) : KERF_SHAPE(factor, rows / factor),
                     matmul->n);
}

static void *pack(const kerf_cpu *cpu, const kerf_matmul *matmul, float *b) {
  kerf_pack description = {matmul->batch, matmul->k, matmul->n, matmul->b};
  void *packed = new_buffer(kerf_packed_bytes(cpu->isa, &description));
  run_kernel(kerf_plan_pack(cpu, &test_arena, &description), (void *[]){b, packed});
  return packed;
}

static bool check_matmul(const kerf_cpu *cpu, kerf_random *random) {
  kerf_matmul matmul = random_shape(random);
  operand a = new_operand(random, matmul.batch, matmul.m, matmul.k, true);
  operand b = new_operand(random, matmul.batch, matmul.k, matmul.n, true);
  test_program *p = epilogue_for(random, &matmul);
  emit_random_epilogue(p, random);
  matmul.a = a.strides;
  matmul.b = b.strides;
  matmul.packed = PICK(random, 0, 1);
  matmul.epilogue = p->program;
  void *buffers[] = {a.data, matmul.packed ? pack(cpu, &matmul, b.data) : b.data};
  run_with_slots(kerf_plan_matmul(cpu, &test_arena, &matmul), buffers, 2, p);
  operand product = dense_operand(&matmul.batch, matmul.m, matmul.n);
  multiply_plainly(&matmul, &a, &b, &product);
  evaluate(p, product.data);
  return slots_agree(p, 0);
}
static void matmul_matches_plain_loops(void) { check_everywhere(check_matmul, 200); }

static float *dense_product(const kerf_cpu *cpu, kerf_matmul matmul, float *a, float *b,
                            float floor) {
  test_program *p = new_program(KERF_SHAPE(matmul.m), matmul.n);
  int tile = emit(p, KERF_V_TILE, 0, 0);
  emit_store(p, emit(p, KERF_OP_MAXIMUM, tile, emit_constant(p, floor)), KERF_F32,
             dense_layout(&KERF_SHAPE(matmul.m, matmul.n)));
  matmul.a = (kerf_matrices){.row_stride = matmul.k, .column_stride = 1};
  matmul.b = (kerf_matrices){.row_stride = matmul.n, .column_stride = 1};
  matmul.epilogue = p->program;
  void *buffers[] = {a, matmul.packed ? pack(cpu, &matmul, b) : b};
  run_with_slots(kerf_plan_matmul(cpu, &test_arena, &matmul), buffers, 2, p);
  return (float *)p->got[0];
}

static bool check_rows_alone(const kerf_cpu *cpu, kerf_random *random) {
  kerf_matmul all = {.m = 40, .k = 2000, .n = 80, .packed = true},
              one = {.m = 1, .k = all.k, .n = all.n};
  float *a = fractions(random, all.m * all.k), *b = fractions(random, all.k * all.n);
  kerf_cpu alone = {cpu->isa, NULL, 48 << 10, 2 << 20};
  REQUIRE_OK(kerf_pool_create(1, NULL, &alone.pool));
  const float *together = dense_product(cpu, all, a, b, -INFINITY);
  bool passed = true;
  for (int64_t row = 0; row < all.m; row += 13) {
    passed &= same_floats(together + row * all.n,
                          dense_product(&alone, one, a + row * all.k, b, -INFINITY), all.n);
  }
  kerf_pool_destroy(alone.pool);
  return passed;
}
static void a_row_has_the_same_bits_alone_and_on_any_threads(void) {
  check_everywhere(check_rows_alone, 1);
}

static bool check_clamp(const kerf_cpu *cpu, kerf_random *random) {
  (void)random;
  float a[] = {1}, b[16] = {NAN, -INFINITY, INFINITY, -2, 2}, want[16] = {NAN, 0, INFINITY, 0, 2};
  return same_floats(dense_product(cpu, (kerf_matmul){.m = 1, .k = 1, .n = 16}, a, b, 0), want, 16);
}
static void a_clamp_in_registers_keeps_nan(void) { check_everywhere(check_clamp, 1); }

static bool check_attention(const kerf_cpu *cpu, kerf_random *random) {
  kerf_row_matmul attention = {random_shape(random), PICK(random, 0, 1, 20, 32, 64)};
  kerf_matmul *scores = &attention.scores;
  if (scores->m < 8 && scores->k < 8 && PICK(random, 0, 1)) scores->n = 9001;
  operand a = new_operand(random, scores->batch, scores->m, scores->k, true);
  operand b = new_operand(random, scores->batch, scores->k, scores->n, true);
  kerf_matmul mix = {scores->batch, scores->m, scores->n, kerf_max(attention.width, 1)};
  operand values = new_operand(random, mix.batch, mix.k, mix.n, true);
  operand out = new_operand(random, mix.batch, mix.m, mix.n, false), want = out;
  want.buffer = new_buffer(out.where.count * sizeof(float));
  want.data = want.buffer + out.where.origin;

  test_program *p = epilogue_for(random, scores);
  kerf_shape domain = domain_of(p);
  layout where = random_layout(random, &domain, true);
  int mask = emit_load(p, KERF_F32, where, small_integers(random, where.count));
  int tile = emit(p, KERF_V_TILE, 0, 0),
      scaled = emit(p, KERF_OP_MULTIPLY, tile, emit_constant(p, 0.125f));
  int weights = emit_softmax(p, emit(p, KERF_OP_ADD, scaled, mask));
  if (!attention.width || PICK(random, 0, 1))
    emit_store(p, weights, KERF_F32, dense_layout(&domain));
  if (PICK(random, 0, 1)) emit_store(p, tile, KERF_F32, dense_layout(&domain));
  if (attention.width) emit(p, KERF_V_STORE_TILE, weights, 0);
  scores->a = a.strides;
  scores->b = b.strides;
  scores->epilogue = p->program;
  attention.values = values.strides;
  attention.out = out.strides;
  run_with_slots(kerf_plan_row_matmul(cpu, &test_arena, &attention),
                 (void *[]){a.data, b.data, values.data, out.data}, 4, p);

  operand product = dense_operand(&scores->batch, scores->m, scores->n);
  multiply_plainly(scores, &a, &b, &product);
  evaluate(p, product.data);
  if (attention.width) multiply_plainly(&mix, &product, &values, &want);
  // The scores are exact. An output is a mean of values of at most 4, summed in f32 over slices of
  // some hundred terms, whose roundings may all lean one way when the terms are equal.
  return slots_agree(p, 1e-6) && close_floats(out.buffer, want.buffer, out.where.count, 1e-4);
}
static void attention_matches_plain_loops(void) { check_everywhere(check_attention, 70); }

static void count_tick(void *count) { ++*(int *)count; }

static bool check_ticks(const kerf_cpu *cpu, kerf_random *random) {
  if (kerf_pool_threads(cpu->pool) > 1) return true;  // Only thread 0 ticks.
  float *data = small_integers(random, INT64_C(768) * 512);
  int small = 0, large = 0;
  kerf_pool_set_tick(cpu->pool, count_tick, &small);
  dense_product(cpu, (kerf_matmul){.m = 16, .k = 64, .n = 64}, data, data, 0);
  kerf_pool_set_tick(cpu->pool, count_tick, &large);
  dense_product(cpu, (kerf_matmul){.m = 256, .k = 768, .n = 512}, data, data, 0);
  kerf_pool_set_tick(cpu->pool, NULL, NULL);
  return small == 1 && large >= 4;
}
static void one_thread_still_splits_a_large_product(void) { check_everywhere(check_ticks, 1); }

TEST_MAIN(TEST(matmul_matches_plain_loops), TEST(a_row_has_the_same_bits_alone_and_on_any_threads),
          TEST(a_clamp_in_registers_keeps_nan), TEST(attention_matches_plain_loops),
          TEST(one_thread_still_splits_a_large_product))
