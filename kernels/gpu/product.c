// Chooses how a product runs: in tiles, as strips if it is small or thin, or as a fold if a factor
// is a vector.
#include "kernels/gpu/product.h"

#include "kernels/gpu/calls.h"
#include "kernels/gpu/fold.h"
#include "kernels/gpu/passes.h"
#include "kernels/gpu/text.h"

// Few tiles of a product at least twice this deep are shared by groups, along the depth.
enum { SPAN_DEPTH = 2048 };
enum { STRIP_ROWS = 4, DEEPEST_STRIP = 128, DEEPEST_UNROLLED = 9 };

// A fold for each element, over `length` terms.
static const kerf_gpu_kernel *print_sums(kerf_gpu_printer *p, const kerf_gpu_product *product,
                                         int64_t length, const char *term, bool deep) {
  kerf_shape shape = KERF_SHAPE(product->batch, product->m, product->n);
  if (product->side_by_side) shape = KERF_SHAPE(product->m, product->batch, product->n);
  const char *locate =
      KERF_GPU_FORMAT(p, "const ix batch = %s, row = %s, column = %s;\n",
                      kerf_gpu_coordinate(p, "output", &shape, product->side_by_side),
                      kerf_gpu_coordinate(p, "output", &shape, !product->side_by_side),
                      kerf_gpu_coordinate(p, "output", &shape, 2));
  kerf_gpu_fold fold = {
      .kind = product->kind,
      .outputs = kerf_shape_count(&shape),
      .length = length,
      .width = 1,
      .dtypes = &product->dtype,
      .order = KERF_GPU_COMMUTATIVE,
      .deep = deep,
      .start = "",
      .load = KERF_GPU_FORMAT(p, "%sconst ix depth = element;\nx0 = %s;\n", locate, term),
      .combine = "s0 += x0;\n",
      .store = KERF_GPU_FORMAT(p, "%sconst %s sum = s0;\n%s", locate, kerf_gpu_type(product->dtype),
                               product->finish)};
  return kerf_gpu_print_fold(p, &fold);
}

static const kerf_gpu_kernel *print_strips(kerf_gpu_printer *p, const kerf_gpu_product *product) {
  int64_t rows = kerf_min(product->m, STRIP_ROWS), strips = kerf_ceil_div(product->m, rows);
  kerf_shape shape = KERF_SHAPE(product->batch, strips, product->n);
  if (product->side_by_side) shape = KERF_SHAPE(strips, product->batch, product->n);
  const char *body = KERF_GPU_FILL(
      p, kerf_gpu_strips_text, {"type", kerf_gpu_type(product->dtype)}, {"m", .number = product->m},
      {"k", .number = product->k}, {"n", .number = product->n}, {"strip_rows", .number = rows},
      {"batch", kerf_gpu_coordinate(p, "index", &shape, product->side_by_side)},
      {"strip", kerf_gpu_coordinate(p, "index", &shape, !product->side_by_side)},
      {"unroll", product->k <= DEEPEST_UNROLLED ? "UNROLL" : ""}, {"a", product->a.element},
      {"b", product->b.element}, {"finish", product->finish},
      {"multiply_add", kerf_gpu_multiply_add(p, product->dtype, "a", "b", "sums[i]")});
  return kerf_gpu_end_map(p, product->kind, kerf_shape_count(&shape), body);
}

static int64_t tiles_along(int64_t size, int item_size) {
  return kerf_ceil_div(size, KERF_GPU_TILE_SIDE * item_size);
}

static int64_t tile_count(const kerf_gpu_product *product, const kerf_gpu_tile *tile) {
  return product->batch * tiles_along(product->m, tile->item_rows) *
         tiles_along(product->n, tile->item_columns);
}

// The largest tile, which reuses its loads the most, of which there are enough to fill the GPU.
static kerf_gpu_tile choose_tile(kerf_gpu_printer *p, const kerf_gpu_product *product) {
  int most = kerf_dtype_size(product->dtype) == 8 ? 4 : 8;
  kerf_gpu_tile tile = {.dtype = product->dtype,
                        .item_rows = kerf_gpu_power_of_two(tiles_along(product->m, 1), most),
                        .item_columns = kerf_gpu_power_of_two(tiles_along(product->n, 1), most),
                        .sums = "sums",
                        .a = product->a,
                        .b = product->b,
                        .first_row = "first_row",
                        .first_column = "first_column",
                        .first_depth = "first_depth",
                        .end_depth = "end_depth",
                        .last_row = KERF_GPU_FORMAT(p, "%" PRId64, product->m - 1),
                        .last_column = KERF_GPU_FORMAT(p, "%" PRId64, product->n - 1)};
  int64_t most_spans = kerf_max(product->k / SPAN_DEPTH, 1);
  while (tile_count(product, &tile) * most_spans < KERF_GPU_ENOUGH_GROUPS &&
         tile.item_rows * tile.item_columns > 4)
    *(tile.item_rows >= tile.item_columns ? &tile.item_rows : &tile.item_columns) /= 2;
  return tile;
}

static const kerf_gpu_kernel *print_tiles(kerf_gpu_printer *p, const kerf_gpu_product *product,
                                          const kerf_gpu_tile *tile, int64_t spans,
                                          const char *finish) {
  int rows = KERF_GPU_TILE_SIDE * tile->item_rows,
      columns = KERF_GPU_TILE_SIDE * tile->item_columns;
  int64_t band_rows = kerf_min(rows, 64);
  const char *type = kerf_gpu_type(product->dtype);
  kerf_gpu_add_local(p, type, kerf_dtype_size(product->dtype), "tiles",
                     kerf_max(kerf_gpu_tile_elements(tile), band_rows * columns));
  const char *spill = KERF_GPU_FORMAT(
      p, "if (i / 4 * 64 == band) tiles[(tile_row - i / 4 * 64) * %d + tile_column] = sum;\n",
      columns);
  const char *body = KERF_GPU_FILL(
      p, kerf_gpu_product_text, {"type", type}, {"m", .number = product->m},
      {"k", .number = product->k}, {"n", .number = product->n},
      {"item_rows", .number = tile->item_rows}, {"item_columns", .number = tile->item_columns},
      {"tile_rows", .number = rows}, {"tile_columns", .number = columns},
      {"tiles_down", .number = tiles_along(product->m, tile->item_rows)},
      {"tiles_across", .number = tiles_along(product->n, tile->item_columns)},
      {"spans", .number = spans}, {"band_rows", .number = band_rows},
      {"span_depth", .number = kerf_ceil_div(product->k, 16 * spans) * 16},
      {"multiply", kerf_gpu_print_tile(p, tile)}, {"spill", kerf_gpu_for_each_sum(p, tile, spill)},
      {"finish", finish});
  return kerf_gpu_end(p, product->kind, tile_count(product, tile) * spans, KERF_GPU_MAX_GROUP_SIZE,
                      body);
}

// Each span leaves its own product in the scratch, and a second kernel adds them up in order.
static const kerf_gpu_kernel *print_spans(kerf_gpu_printer *p, const kerf_gpu_product *product,
                                          const kerf_gpu_tile *tile, int64_t spans) {
  kerf_shape shape = KERF_SHAPE(product->batch, product->m, product->n);
  int64_t count = kerf_shape_count(&shape);
  const char *type = kerf_gpu_type(product->dtype);
  const char *part = KERF_GPU_FILL(
      p, "$parts[span * $count + (batch * $m + row) * $n + column]",
      {"parts", kerf_gpu_add_scratch(p, type, kerf_dtype_size(product->dtype), spans * count)},
      {"count", .number = count}, {"m", .number = product->m}, {"n", .number = product->n});
  print_tiles(p, product, tile, spans, KERF_GPU_FORMAT(p, "%s = sum;\n", part));
  const char *body =
      KERF_GPU_FILL(p,
                    "const ix batch = $batch, row = $row, column = $column;\n"
                    "$type sum = 0;\n"
                    "for (int span = 0; span < $spans; span++) sum += $part;\n"
                    "$finish",
                    {"batch", kerf_gpu_coordinate(p, "index", &shape, 0)},
                    {"row", kerf_gpu_coordinate(p, "index", &shape, 1)},
                    {"column", kerf_gpu_coordinate(p, "index", &shape, 2)}, {"type", type},
                    {"spans", .number = spans}, {"part", part}, {"finish", product->finish});
  return kerf_gpu_end_map(p, product->kind, count, body);
}

const kerf_gpu_kernel *kerf_gpu_print_product(kerf_gpu_printer *p,
                                              const kerf_gpu_product *product) {
  int64_t m = product->m, k = product->k, n = product->n;
  kerf_gpu_reach(p, product->batch * m * n);
  bool narrow = product->side_by_side && n <= 4, thin = m <= 2 || n <= 2;
  if (k <= 4 || (k <= DEEPEST_STRIP && (narrow || m * n <= 64))) return print_strips(p, product);
  if (thin) {
    const char *term = KERF_GPU_FORMAT(p, "%s * %s", product->a.element, product->b.element);
    return print_sums(p, product, k, term, m > n ? product->a.deep : product->b.deep);
  }
  kerf_gpu_tile tile = choose_tile(p, product);
  int64_t spans = kerf_min(k / SPAN_DEPTH, 2 * KERF_GPU_ENOUGH_GROUPS / tile_count(product, &tile));
  if (spans > 1) return print_spans(p, product, &tile, spans);
  return print_tiles(p, product, &tile, 1, product->finish);
}

const kerf_gpu_kernel *kerf_gpu_plan_matmul(kerf_arena *arena, const kerf_matmul *matmul) {
  kerf_gpu_printer *p = kerf_gpu_printer_new(arena);
  int a = kerf_gpu_add_buffer(p, KERF_F32), b = kerf_gpu_add_buffer(p, KERF_F32);
  const char *row = KERF_GPU_FORMAT(p, "batch * %" PRId64 " + row", matmul->m);
  kerf_gpu_product product = {
      .kind = "matmul",
      .dtype = KERF_F32,
      .batch = kerf_shape_count(&matmul->batch),
      .m = matmul->m,
      .k = matmul->k,
      .n = matmul->n,
      .a = kerf_gpu_left_factor(p, a, &matmul->batch, &matmul->a, matmul->m, matmul->k),
      .b = kerf_gpu_right_factor(p, b, &matmul->batch, &matmul->b, matmul->k, matmul->n),
      .finish =
          kerf_gpu_print_epilogue(kerf_gpu_passes_new(p, &matmul->epilogue), row, "column", "sum")};
  return kerf_gpu_print_product(p, &product);
}

static kerf_matrices matrices_of(kerf_gemm_operand x) {
  return (kerf_matrices){
      {x.batch_stride}, x.is_transposed ? 1 : x.leading, x.is_transposed ? x.leading : 1};
}

const kerf_gpu_kernel *kerf_gpu_plan_gemm(kerf_arena *arena, const kerf_gemm *gemm) {
  static const char *const activations[] = {"y", "maximum_float(y, 0.0f)", "tanh_gelu(y)"};
  kerf_gpu_printer *p = kerf_gpu_printer_new(arena);
  for (int i = 0; i < 2 + gemm->has_bias; i++) kerf_gpu_add_buffer(p, gemm->dtype);
  int out = kerf_gpu_add_buffer(p, gemm->is_layer ? gemm->dtype : KERF_F32);
  kerf_shape batch = KERF_SHAPE(gemm->batch);
  kerf_matrices a = matrices_of(gemm->a), b = matrices_of(gemm->b);
  const char *at = KERF_GPU_FORMAT(p, "(batch * %d + row) * %d + column", gemm->m, gemm->n);
  kerf_gpu_product product = {
      .kind = "matmul",
      .dtype = KERF_F32,
      .batch = gemm->batch,
      .m = gemm->m,
      .k = gemm->k,
      .n = gemm->n,
      .a = kerf_gpu_left_factor(p, 0, &batch, &a, gemm->m, gemm->k),
      .b = kerf_gpu_right_factor(p, 1, &batch, &b, gemm->k, gemm->n),
      .finish = KERF_GPU_FORMAT(p, "const float y = sum + %s;\n%s",
                                gemm->has_bias ? kerf_gpu_load(p, 2, "column") : "-0.0f",
                                kerf_gpu_store(p, out, at, activations[gemm->activation]))};
  return kerf_gpu_print_product(p, &product);
}
