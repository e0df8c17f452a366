#include "backends/gpu/examples.h"

#include "base/memory.h"
#include "base/random.h"

// No two are equal, so that a library that takes one for another is found out.
enum { BATCH = 2, ROWS = 40, DEPTH = 48, COLUMNS = 72, KEY_HEADS = 3, POSITIONS = 80, TEXT = 24 };

static kerf_tensor *add_buffer(kerf_arena *arena, kerf_example *e, kerf_dtype dtype,
                               int64_t count) {
  kerf_tensor *tensor = &e->buffers[e->count++];
  *tensor = (kerf_tensor){{dtype, KERF_SHAPE(count)},
                          KERF_NEW(arena, char, (size_t)count *kerf_dtype_size(dtype))};
  kerf_random random = {(uint64_t)e->count};
  for (int64_t i = 0; i < count && kerf_dtype_is_float(dtype); i++)
    kerf_store_double(dtype, tensor->data, i, 2 * kerf_random_unit(&random) - 1);
  return tensor;
}

static void add_result(kerf_arena *arena, kerf_example *e, kerf_dtype dtype, int64_t count) {
  e->result = e->count;
  add_buffer(arena, e, dtype, count);
}

static kerf_gemm_operand operand_like(kerf_gemm_operand x, int rows, int columns) {
  return (kerf_gemm_operand){x.is_transposed, x.is_transposed ? rows : columns,
                             (int64_t)rows * columns};
}

static void make_gemm(kerf_arena *arena, const kerf_gemm *real, kerf_example *e) {
  kerf_gemm *g = &e->call.gemm;
  *g = (kerf_gemm){real->dtype,
                   real->batch > 1 ? BATCH : 1,
                   ROWS,
                   DEPTH,
                   COLUMNS,
                   operand_like(real->a, ROWS, DEPTH),
                   operand_like(real->b, DEPTH, COLUMNS),
                   real->is_layer,
                   real->has_bias,
                   real->activation};
  e->title = g->is_layer ? "cuBLASLt's dense layer" : "cuBLAS's matmul";
  add_buffer(arena, e, g->dtype, g->batch * g->a.batch_stride);
  add_buffer(arena, e, g->dtype, g->batch * g->b.batch_stride);
  if (g->has_bias) add_buffer(arena, e, g->dtype, COLUMNS);
  add_result(arena, e, g->is_layer ? g->dtype : KERF_F32, (int64_t)g->batch * ROWS * COLUMNS);
}

static void add_mask(kerf_arena *arena, kerf_example *e, bool is_packed) {
  kerf_attention *a = &e->call.attention;
  int width = is_packed ? 2 : 1;
  *(is_packed ? &a->attrs.has_ranges : &a->attrs.has_mask) = true;
  a->operands[KERF_FIRST_BIAS] =
      (kerf_matrices){{(int64_t)width * POSITIONS}, is_packed ? width : 0, 1};
  const kerf_tensor *mask =
      add_buffer(arena, e, is_packed ? KERF_I32 : KERF_F32, (int64_t)BATCH * POSITIONS * width);
  for (int64_t i = 0; i < (int64_t)BATCH * POSITIONS; i++) {
    int64_t length = TEXT + i / POSITIONS, start = i % POSITIONS / length * length;
    kerf_store_double(mask->type.dtype, mask->data, width * i, is_packed ? (double)start : !start);
    if (is_packed)
      ((int32_t *)mask->data)[2 * i + 1] = (int32_t)kerf_min(length, POSITIONS - start);
  }
}

// The rows have gaps between them, as those of a joined projection do.
static void make_attention(kerf_arena *arena, const kerf_library_call *real, kerf_example *e) {
  kerf_attention *a = &e->call.attention;
  int64_t width = real->attention.width, group = real->heads.heads > real->heads.key_heads ? 2 : 1;
  *a = (kerf_attention){kerf_plain_attention(1, 0.5),
                        KERF_SHAPE(BATCH, KEY_HEADS, group),
                        POSITIONS,
                        POSITIONS,
                        width,
                        width,
                        .dtype = real->dtype};
  for (int i = KERF_QUERIES; i <= KERF_VALUES; i++) {
    int64_t head = i == KERF_QUERIES ? group * width : width, row = KEY_HEADS * head + 8;
    a->operands[i] =
        (kerf_matrices){{POSITIONS * row, head, i == KERF_QUERIES ? width : 0}, row, 1};
    add_buffer(arena, e, a->dtype, row * BATCH * POSITIONS);
  }
  if (real->heads.sequences) add_mask(arena, e, real->heads.sequences > 1);
  int64_t row = KEY_HEADS * group * width;
  a->out = (kerf_matrices){{POSITIONS * row, group * width, width}, row, 1};
  add_result(arena, e, a->dtype, row * BATCH * POSITIONS);
  kerf_describe_heads(a, &e->call.heads);
  if (real->heads.sequences)
    add_buffer(arena, e, KERF_I32, KERF_TABLE_PARTS * kerf_table_pitch(&e->call.heads));
  e->title = "cuDNN's attention";
}

static void make_convolution(kerf_arena *arena, const kerf_sliding *real, kerf_example *e) {
  enum { CHANNELS = 16, HEIGHT = 9, WIDTH = 6 };
  int64_t deep = real->size[0] > 1 ? 2 : 1;
  e->call.convolution = (kerf_convolution){{BATCH,
                                            CHANNELS,
                                            {deep, HEIGHT, WIDTH},
                                            {1, 5, WIDTH - 1},
                                            {deep, 3, 2},
                                            {1, 2, 1},
                                            {0, 1, 0},
                                            {1, 1, 1},
                                            {1, 1, 1}},
                                           ROWS,
                                           1};
  add_buffer(arena, e, e->call.dtype, deep * BATCH * HEIGHT * WIDTH * CHANNELS);
  add_buffer(arena, e, e->call.dtype, deep * ROWS * 3 * 2 * CHANNELS);
  add_result(arena, e, e->call.dtype, (int64_t)BATCH * 5 * (WIDTH - 1) * ROWS);
  e->title = "cuDNN's convolution";
}

kerf_example *kerf_example_of(kerf_arena *arena, const kerf_library_call *call) {
  kerf_example *e = KERF_NEW(arena, kerf_example, 1);
  e->call = (kerf_library_call){call->kind, call->dtype, KERF_ALIGNMENT};
  if (call->kind == KERF_CALL_GEMM) make_gemm(arena, &call->gemm, e);
  if (call->kind == KERF_CALL_ATTENTION) make_attention(arena, call, e);
  if (call->kind == KERF_CALL_CONVOLUTION) make_convolution(arena, &call->convolution.window, e);
  return e;
}
