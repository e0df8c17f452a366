#include <string.h>

#include "tests/kernels/harness.h"

static char *random_bytes(kerf_random *random, int64_t count) {
  char *bytes = new_buffer(count);
  for (int64_t i = 0; i < count; i++) bytes[i] = (char)kerf_random_bits(random);
  return bytes;
}

static bool check_copy(const kerf_cpu *cpu, kerf_random *random) {
  int64_t size = PICK(random, 1, 2, 4, 4, 4, 8, 12);
  kerf_copy copy = {{(int)kerf_random_between(random, 0, 4)}, size};
  for (int d = 0; d < copy.shape.rank; d++) {
    copy.shape.dims[d] =
        copy.shape.rank > 2 ? PICK(random, 1, 2, 5, 18) : PICK(random, 1, 4, 67, 150);
  }
  if (copy.shape.rank == 1) copy.shape.dims[0] *= 301;
  layout from = random_layout(random, &copy.shape, true),
         to = random_layout(random, &copy.shape, false);
  memcpy(copy.from_strides, from.strides, sizeof from.strides);
  memcpy(copy.to_strides, to.strides, sizeof to.strides);
  char *source = random_bytes(random, from.count * size) + from.origin * size;
  char *got = new_buffer(to.count * size), *want = new_buffer(to.count * size);
  run_kernel(kerf_plan_copy(cpu, &test_arena, &copy), (void *[]){source, got + to.origin * size});
  for (int64_t i = 0; i < kerf_shape_count(&copy.shape); i++) {
    memcpy(want + (to.origin + layout_offset(&copy.shape, to.strides, i)) * size,
           source + layout_offset(&copy.shape, from.strides, i) * size, size);
  }
  return memcmp(got, want, to.count * size) == 0;
}
static void copies_between_any_layouts(void) { check_everywhere(check_copy, 200); }

static bool check_take(const kerf_cpu *cpu, kerf_random *random) {
  int64_t row_bytes = PICK(random, 1, 12, 3072, 40001);
  kerf_take take = {5, 40, row_bytes, (kerf_dtype)kerf_random_between(random, KERF_I8, KERF_U64)};
  bool is_signed = kerf_dtypes[take.index_dtype].kind == KERF_KIND_SIGNED;
  char *table = random_bytes(random, take.table_rows * row_bytes);
  char *got = new_buffer(take.index_count * row_bytes),
       *want = new_buffer(take.index_count * row_bytes);
  void *indices = new_buffer(take.index_count * kerf_dtype_size(take.index_dtype));
  for (int64_t i = 0; i < take.index_count; i++) {
    int64_t index = kerf_random_between(random, -2, 7), row = kerf_min(index, 4);
    if (index < 0) row = is_signed ? 0 : 4;  // Unsigned, it wraps to a large index.
    kerf_store(take.index_dtype, indices, i, (kerf_scalar){.i = index});
    memcpy(want + i * row_bytes, table + row * row_bytes, row_bytes);
  }
  kerf_lookup lookup = {KERF_SHAPE(take.index_count, row_bytes),
                        {0, 1},
                        {1, 0},
                        .dtype = KERF_U8,
                        .index_dtype = take.index_dtype,
                        .start_count = 1,
                        .starts = {{take.table_rows - 1, row_bytes, KERF_NO_DIM}}};
  run_kernel(kerf_plan_lookup(cpu, &test_arena, &lookup), (void *[]){table, indices, got});
  return memcmp(got, want, take.index_count * row_bytes) == 0;
}
static void takes_rows_and_clamps_indices(void) { check_everywhere(check_take, 24); }

TEST_MAIN(TEST(copies_between_any_layouts), TEST(takes_rows_and_clamps_indices))
