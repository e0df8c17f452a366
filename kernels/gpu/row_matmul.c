// Attention. A group takes some rows of one head, whose scores never leave local memory: it runs
// the epilogue's passes over them, and in the last one multiplies them by the values.
#include "kernels/gpu/passes.h"
#include "kernels/gpu/text.h"
#include "kernels/gpu/tile.h"

// Of the scores in local memory. Rows of up to 512 fit, 16 at a time. Longer ones go by chunks.
enum { HELD_SCORES = 8192, LONGEST_HELD = HELD_SCORES / KERF_GPU_TILE_SIDE, CHUNK_COLUMNS = 128 };
enum { QUERIES, KEYS, VALUES, OUT };

typedef struct plan {
  kerf_gpu_printer *p;
  const kerf_row_matmul *spec;
  kerf_gpu_passes *passes;
  kerf_gpu_tile score, weigh;
  int rows, lanes;  // A group's, and the work-items that share one.
  int64_t chunk_columns, pitch;
} plan;

static kerf_gpu_tile tile_of(kerf_gpu_printer *p, const kerf_matmul *scores, int item_rows,
                             int64_t columns) {
  int most = item_rows == 1 ? 4 : 8;  // So that the slices fit beside the scores.
  return (kerf_gpu_tile){
      .dtype = KERF_F32,
      .item_rows = item_rows,
      .item_columns = kerf_gpu_power_of_two(kerf_ceil_div(columns, KERF_GPU_TILE_SIDE), most),
      .first_row = "first_row",
      .last_row = KERF_GPU_FORMAT(p, "%" PRId64, scores->m - 1),
      .last_column = KERF_GPU_FORMAT(p, "%" PRId64, columns - 1)};
}

static int columns_of(const kerf_gpu_tile *tile) { return KERF_GPU_TILE_SIDE * tile->item_columns; }

static void choose_tiles(plan *self) {
  kerf_gpu_printer *p = self->p;
  const kerf_matmul *scores = &self->spec->scores;
  bool held = scores->n <= LONGEST_HELD;
  int room = held ? LONGEST_HELD / kerf_gpu_power_of_two(scores->n, LONGEST_HELD) : 4;
  int item_rows =
      kerf_gpu_power_of_two(kerf_ceil_div(scores->m, KERF_GPU_TILE_SIDE), (int)kerf_min(room, 4));
  int64_t heads = kerf_shape_count(&scores->batch);
  while (item_rows > 1 &&
         heads * kerf_ceil_div(scores->m, KERF_GPU_TILE_SIDE * item_rows) < KERF_GPU_ENOUGH_GROUPS)
    item_rows /= 2;
  self->rows = KERF_GPU_TILE_SIDE * item_rows;
  self->lanes = KERF_GPU_MAX_GROUP_SIZE / self->rows;
  self->score = tile_of(p, scores, item_rows, scores->n);
  self->weigh = tile_of(p, scores, item_rows, kerf_max(self->spec->width, 1));
  int part = columns_of(&self->score);
  self->chunk_columns = held ? kerf_ceil_div(scores->n, part) * part : CHUNK_COLUMNS;
  self->pitch = self->chunk_columns + 4;
  // With chunks, the sums of both products are held at once.
  p->crowded = !held && item_rows * (self->score.item_columns + self->weigh.item_columns) > 48;
}

static const char *print_scores(plan *self) {
  kerf_gpu_printer *p = self->p;
  const kerf_matmul *scores = &self->spec->scores;
  kerf_gpu_tile *tile = &self->score;
  tile->sums = "sums";
  tile->a = kerf_gpu_left_factor(p, QUERIES, &scores->batch, &scores->a, scores->m, scores->k);
  tile->b = kerf_gpu_right_factor(p, KEYS, &scores->batch, &scores->b, scores->k, scores->n);
  tile->first_column = "first_key";
  tile->first_depth = "0";
  tile->end_depth = KERF_GPU_FORMAT(p, "%" PRId64, scores->k);
  const char *keep = KERF_GPU_FILL(
      p, "scores[tile_row * $pitch + (int)(first_key - chunk) + tile_column] = sum;\n",
      {"pitch", .number = self->pitch});
  return KERF_GPU_FILL(
      p,
      "ROLLED for (ix first_key = chunk; first_key < chunk_end; first_key += $columns) {\n"
      "float sums[$item_rows][$item_columns] = {{0}};\n"
      "$multiply$keep"
      "}\n"
      "BARRIER;\n",
      {"columns", .number = columns_of(tile)}, {"item_rows", .number = tile->item_rows},
      {"item_columns", .number = tile->item_columns}, {"multiply", kerf_gpu_print_tile(p, tile)},
      {"keep", kerf_gpu_for_each_sum(p, tile, keep)});
}

static const char *print_weighing(plan *self) {
  kerf_gpu_printer *p = self->p;
  const kerf_row_matmul *spec = self->spec;
  kerf_gpu_tile *tile = &self->weigh;
  tile->sums = "outputs";
  tile->a = (kerf_gpu_factor){
      KERF_GPU_FILL(p, "scores[(int)(row - first_row) * $pitch + (int)(depth - chunk)]",
                    {"pitch", .number = self->pitch}),
      .deep = true};
  tile->b = kerf_gpu_right_factor(p, VALUES, &spec->scores.batch, &spec->values, spec->scores.n,
                                  spec->width);
  tile->first_column = "first_column";
  tile->first_depth = "chunk";
  tile->end_depth = "chunk_end";
  return kerf_gpu_print_tile(p, tile);
}

static const char *print_pass(plan *self, int index) {
  kerf_gpu_printer *p = self->p;
  int64_t n = self->spec->scores.n;
  kerf_gpu_pass pass = kerf_gpu_print_pass(self->passes, index, self->lanes);
  bool weighs = self->spec->width && index == self->passes->count - 1;
  bool scores = index == 0 || (n > self->chunk_columns && *pass.element);
  const char *sweep = KERF_GPU_FILL(
      p, kerf_gpu_row_matmul_text, {"n", .number = n}, {"lanes", .number = self->lanes},
      {"chunk_columns", .number = self->chunk_columns}, {"pitch", .number = self->pitch},
      {"score", scores ? print_scores(self) : ""}, {"weigh", weighs ? print_weighing(self) : ""},
      {"element", KERF_GPU_FORMAT(p, "%s%s", pass.element, weighs ? "scores[at] = tile;" : "")});
  return KERF_GPU_FORMAT(p, "%s%s%s", pass.before, sweep, pass.after);
}

// The outputs leave through local memory, so that their stores are coalesced.
static const char *print_outputs(const plan *self) {
  kerf_gpu_printer *p = self->p;
  const kerf_row_matmul *spec = self->spec;
  int columns = columns_of(&self->weigh);
  const char *keep = KERF_GPU_FORMAT(p, "scores[tile_row * %d + tile_column] = sum;\n", columns);
  const char *index = kerf_gpu_matrix_index(p, &spec->scores.batch, &spec->out, "row",
                                            spec->scores.m, "column", spec->width);
  return KERF_GPU_FILL(
      p,
      "$keep\n"
      "BARRIER;\n"
      "for (int at = ITEM; at < $rows * $columns; at += 256) {\n"
      "const ix row = first_row + at / $columns, column = first_column + at % $columns;\n"
      "if (row < $m && column < $width) $store"
      "}\n",
      {"keep", kerf_gpu_for_each_sum(p, &self->weigh, keep)}, {"rows", .number = self->rows},
      {"columns", .number = columns}, {"m", .number = spec->scores.m},
      {"width", .number = spec->width}, {"store", kerf_gpu_store(p, OUT, index, "scores[at]")});
}

const kerf_gpu_kernel *kerf_gpu_plan_row_matmul(kerf_arena *arena, const kerf_row_matmul *spec) {
  kerf_gpu_printer *p = kerf_gpu_printer_new(arena);
  for (int buffer = QUERIES; buffer <= OUT; buffer++) kerf_gpu_add_buffer(p, KERF_F32);
  plan self = {p, spec, kerf_gpu_passes_new(p, &spec->scores.epilogue)};
  choose_tiles(&self);
  // Values wider than a tile take several groups, which all compute the same scores.
  int64_t across = kerf_ceil_div(kerf_max(spec->width, 1), columns_of(&self.weigh));
  int64_t down = kerf_ceil_div(spec->scores.m, self.rows);
  self.passes->leads = "live && lane == 0";
  self.passes->stores = "first_column == 0";
  const char *body = KERF_GPU_FILL(
      p,
      "const ix first_column = GROUP % $across * $columns;\n"
      "const ix first_row = GROUP / $across % $down * $rows, batch = GROUP / $across / $down;\n"
      "const int lane = ITEM % $lanes;\n"
      "const bool live = first_row + ITEM / $lanes < $m;\n"
      "const ix row = batch * $m + LEAST(first_row + ITEM / $lanes, $m - 1);\n"
      "float outputs[$item_rows][$item_columns] = {{0}};\n",
      {"across", .number = across}, {"down", .number = down}, {"rows", .number = self.rows},
      {"columns", .number = columns_of(&self.weigh)}, {"lanes", .number = self.lanes},
      {"m", .number = spec->scores.m}, {"item_rows", .number = self.weigh.item_rows},
      {"item_columns", .number = self.weigh.item_columns});
  for (int i = 0; i < self.passes->count; i++)
    body = KERF_GPU_FORMAT(p, "%s%s", body, print_pass(&self, i));
  if (spec->width) body = KERF_GPU_FORMAT(p, "%s%s", body, print_outputs(&self));
  kerf_gpu_add_parts(self.passes);
  kerf_gpu_add_local(p, "float", sizeof(float), "scores",
                     self.rows * kerf_max(self.pitch, columns_of(&self.weigh)));
  kerf_gpu_add_local(
      p, "float", sizeof(float), "tiles",
      kerf_max(kerf_gpu_tile_elements(&self.score), kerf_gpu_tile_elements(&self.weigh)));
  return kerf_gpu_end(p, "attention", kerf_shape_count(&spec->scores.batch) * down * across,
                      KERF_GPU_MAX_GROUP_SIZE, body);
}
