// The op attention, in one launch and with no score computed twice. See text/attention.cl.
#include <math.h>

#include "kernels/gpu/calls.h"
#include "kernels/gpu/text.h"
#include "kernels/gpu/tile.h"

enum { CHUNK = 64, PITCH = CHUNK + 4, WIDEST_PART = 128 };

typedef struct plan {
  kerf_gpu_printer *p;
  const kerf_attention *a;
  int out;  // A buffer.
  int rows, lanes;
  kerf_gpu_tile score, weigh;
} plan;

static const char *number(kerf_gpu_printer *p, double value) {
  return kerf_gpu_literal(p, KERF_F32, (kerf_scalar){value});
}

static const char *element(const plan *self, int operand, const char *row, int64_t rows,
                           const char *column, int64_t columns) {
  const kerf_attention *a = self->a;
  return kerf_gpu_load(
      self->p, operand,
      kerf_gpu_matrix_index(self->p, &a->batch, &a->operands[operand], row, rows, column, columns));
}

static void choose_tiles(plan *self) {
  kerf_gpu_printer *p = self->p;
  const kerf_attention *a = self->a;
  int item_rows =
      kerf_gpu_power_of_two(kerf_ceil_div(a->m, KERF_GPU_TILE_SIDE), a->width <= 64    ? 4
                                                                     : a->width <= 256 ? 2
                                                                                       : 1);
  int64_t heads = kerf_shape_count(&a->batch);
  while (item_rows > 1 &&
         heads * kerf_ceil_div(a->m, KERF_GPU_TILE_SIDE * item_rows) < KERF_GPU_ENOUGH_GROUPS)
    item_rows /= 2;
  self->rows = KERF_GPU_TILE_SIDE * item_rows;
  self->lanes = KERF_GPU_MAX_GROUP_SIZE / self->rows;
  p->crowded = a->width > WIDEST_PART;
  self->score = (kerf_gpu_tile){
      .dtype = KERF_F32,
      .item_rows = item_rows,
      .item_columns = CHUNK / KERF_GPU_TILE_SIDE,
      .sums = "sums",
      .a = kerf_gpu_left_factor(p, KERF_QUERIES, &a->batch, a->operands, a->m, a->depth),
      .b = {element(self, KERF_KEYS, "column", a->n, "depth", a->depth),
            a->operands[KERF_KEYS].column_stride == 1},
      .first_row = "first_row",
      .first_column = "chunk",
      .first_depth = "0",
      .end_depth = KERF_GPU_FORMAT(p, "%" PRId64, a->depth),
      .last_row = KERF_GPU_FORMAT(p, "%" PRId64, a->m - 1),
      .last_column = "chunk_end - 1"};
  self->weigh = (kerf_gpu_tile){
      .dtype = KERF_F32,
      .item_rows = item_rows,
      .item_columns = kerf_gpu_power_of_two(kerf_ceil_div(a->width, KERF_GPU_TILE_SIDE),
                                            WIDEST_PART / KERF_GPU_TILE_SIDE),
      .sums = "outputs[part]",
      .a = {"scores[(int)(row - first_row) * 68 + (int)(depth - chunk)]", .deep = true},
      .b = kerf_gpu_right_factor(p, KERF_VALUES, &a->batch, &a->operands[KERF_VALUES], a->n,
                                 a->width),
      .first_row = "first_row",
      .first_column = "part * 128",
      .first_depth = "chunk",
      .end_depth = "chunk_end",
      .last_row = self->score.last_row,
      .last_column = KERF_GPU_FORMAT(p, "%" PRId64, a->width - 1)};
}

static int64_t near_limit(const kerf_attention *a, int64_t limit) {
  return kerf_max(kerf_min(limit, a->n), -a->m);
}

// Statements that turn the scaled product of a `query` and a `key` into their `score`.
static const char *print_adjustments(const plan *self) {
  kerf_gpu_printer *p = self->p;
  const kerf_attention *a = self->a;
  const kerf_attention_attrs *attrs = &a->attrs;
  const char *text = "", *fill = number(p, attrs->fill);
  if (attrs->has_distances)
    text = KERF_GPU_FILL(
        p,
        "const ix gap = MOST(LEAST(key - query - $first, $last), 0);\n"
        "const ix listed = $listed, entry = MOST(LEAST(listed, $last_entry), 0);\n",
        {"first", .number = attrs->first_distance}, {"last", .number = a->distance_count - 1},
        {"listed",
         element(self, kerf_attention_distances(attrs), "0", 1, "gap", a->distance_count)},
        {"last_entry", .number = a->table_width - 1});
  for (int i = KERF_FIRST_BIAS; i < kerf_attention_mask(attrs); i++)
    text = KERF_GPU_FORMAT(p, "%sscore += %s;\n", text,
                           !attrs->has_distances ? element(self, i, "query", a->m, "key", a->n)
                           : i == KERF_FIRST_BIAS
                               ? element(self, i, "query", a->m, "entry", a->table_width)
                               : element(self, i, "key", a->n, "entry", a->table_width));
  if (attrs->low > -a->m || attrs->high < a->n)
    text = KERF_GPU_FILL(
        p, "$text if (key - query < $low || key - query > $high) score $becomes $fill;\n",
        {"text", text}, {"low", .number = near_limit(a, attrs->low)}, {"fill", fill},
        {"high", .number = near_limit(a, attrs->high)}, {"becomes", attrs->adds_fill ? "+=" : "="});
  if (!attrs->has_mask) return text;
  return KERF_GPU_FORMAT(p, "%sif (%s == 0) score = %s;\n", text,
                         element(self, kerf_attention_mask(attrs), "query", a->m, "key", a->n),
                         fill);
}

static const char *across(const plan *self, const char *type, const char *total, int lanes,
                          const char *combine) {
  return KERF_GPU_FILL(self->p, kerf_gpu_across_text, {"total", total}, {"type", type},
                       {"lanes", .number = lanes}, {"combine", combine});
}

static const char *across_group(const plan *self, const char *total, const char *combine) {
  return across(self, "i32", total, KERF_GPU_MAX_GROUP_SIZE, combine);
}

static const char *print_range(const plan *self) {
  int ranges = kerf_attention_ranges(&self->a->attrs);
  return KERF_GPU_FILL(self->p,
                       "const i64 range_start = $start, range_end = range_start + $length;\n"
                       "range_from = (ix)MOST(LEAST(range_start, $n), 0);\n"
                       "range_to = (ix)MOST(LEAST(range_end, $n), 0);\n",
                       {"start", element(self, ranges, "query", self->a->m, "0", 2)},
                       {"length", element(self, ranges, "query", self->a->m, "1", 2)},
                       {"n", .number = self->a->n});
}

static const char *store(const plan *self, const char *row, const char *column, const char *value) {
  const kerf_attention *a = self->a;
  int64_t columns = a->width + (a->attrs.is_partial ? 2 : 0);
  return kerf_gpu_store(
      self->p, self->out,
      kerf_gpu_matrix_index(self->p, &a->batch, &a->out, row, a->m, column, columns), value);
}

static const char *print_stores(const plan *self) {
  const char *statements =
      KERF_GPU_FILL(self->p,
                    "const ix row = first_row + tile_row, column = part * 128 + tile_column;\n"
                    "if (row >= covered && row < $m && column < $width) $store",
                    {"m", .number = self->a->m}, {"width", .number = self->a->width},
                    {"store", store(self, "row", "column", "sum * factors[tile_row]")});
  return kerf_gpu_for_each_sum(self->p, &self->weigh, statements);
}

static const char *print_totals(const plan *self) {
  return KERF_GPU_FILL(self->p,
                       "if (lane < 2 && query == first_row + own_row) {\nconst ix column = $width "
                       "+ lane;\n$store}\n",
                       {"width", .number = self->a->width},
                       {"store", store(self, "query", "column", "lane ? total : largest")});
}

static void add_locals(const plan *self) {
  kerf_gpu_printer *p = self->p;
  kerf_gpu_add_local(p, "float", sizeof(float), "scores", (int64_t)self->rows * PITCH);
  kerf_gpu_add_local(p, "float", sizeof(float), "factors", self->rows);
  kerf_gpu_add_local(p, "float", sizeof(float), "parts_float", KERF_GPU_MAX_GROUP_SIZE);
  kerf_gpu_add_local(p, "i32", sizeof(int32_t), "parts_i32", KERF_GPU_MAX_GROUP_SIZE);
  kerf_gpu_add_local(
      p, "float", sizeof(float), "tiles",
      kerf_max(kerf_gpu_tile_elements(&self->score), kerf_gpu_tile_elements(&self->weigh)));
}

// With `heads`, a table follows the result, and the queries that it covers are left out.
static const kerf_gpu_kernel *print(kerf_arena *arena, const kerf_attention *a,
                                    const kerf_heads *heads) {
  kerf_gpu_printer *p = kerf_gpu_printer_new(arena);
  const kerf_attention_attrs *attrs = &a->attrs;
  for (int i = 0; i < kerf_attention_operand_count(attrs); i++)
    kerf_gpu_add_buffer(p, i <= KERF_VALUES                   ? a->dtype
                           : i < kerf_attention_ranges(attrs) ? KERF_F32
                                                              : KERF_I32);
  plan self = {p, a, kerf_gpu_add_buffer(p, a->dtype)};
  const char *covered = heads ? KERF_GPU_FORMAT(p, "b%d[batch / %" PRId64 "]",
                                                kerf_gpu_add_buffer(p, KERF_I32), heads->heads)
                              : "0";
  choose_tiles(&self);
  add_locals(&self);
  bool skips = attrs->fill <= KERF_GPU_EXCLUDING && (attrs->low > -a->m || attrs->high < a->n);
  const char *join_ranges =
      KERF_GPU_FORMAT(p, "%s%s", across_group(&self, "first_in_range", "LEAST(x, y)"),
                      across_group(&self, "end_of_ranges", "MOST(x, y)"));
  const char *share = attrs->zeros_if_empty ? "total == 0 ? 0 : 1 / total" : "1 / total";
  int64_t down = kerf_ceil_div(a->m, self.rows);
  const char *body = KERF_GPU_FILL(
      p, kerf_gpu_attention_text, {"m", .number = a->m}, {"n", .number = a->n},
      {"down", .number = down}, {"rows", .number = self.rows}, {"lanes", .number = self.lanes},
      {"covered", covered}, {"parts", .number = kerf_ceil_div(a->width, WIDEST_PART)},
      {"item_rows", .number = self.weigh.item_rows},
      {"item_columns", .number = self.weigh.item_columns},
      {"read_range", attrs->has_ranges ? print_range(&self) : ""},
      {"join_ranges", attrs->has_ranges ? join_ranges : ""},
      {"low", .number = skips ? near_limit(a, attrs->low) : -a->m},
      {"high", .number = skips ? near_limit(a, attrs->high) : a->n},
      {"attempts", .number = skips && isfinite(attrs->fill) ? 2 : 1},
      {"fill", number(p, attrs->fill)}, {"scale", number(p, attrs->scale)},
      {"clear", kerf_gpu_for_each_sum(p, &self.weigh, "outputs[part][i][j] = 0;\n")},
      {"score", kerf_gpu_print_tile(p, &self.score)},
      {"keep",
       kerf_gpu_for_each_sum(p, &self.score, "scores[tile_row * 68 + tile_column] = sum;\n")},
      {"adjust", print_adjustments(&self)},
      {"join_tops", across(&self, "float", "top", self.lanes, "fmax(x, y)")},
      {"shrink",
       kerf_gpu_for_each_sum(p, &self.weigh, "outputs[part][i][j] *= factors[tile_row];\n")},
      {"weigh", kerf_gpu_print_tile(p, &self.weigh)},
      {"join_starved", across_group(&self, "is_starved", "x | y")},
      {"join_totals", across(&self, "float", "total", self.lanes, "x + y")},
      {"share", attrs->is_partial ? "1" : share}, {"store", print_stores(&self)},
      {"store_totals", attrs->is_partial ? print_totals(&self) : ""});
  return kerf_gpu_end(p, "attention", kerf_shape_count(&a->batch) * down, KERF_GPU_MAX_GROUP_SIZE,
                      body);
}

const kerf_gpu_kernel *kerf_gpu_plan_attention(kerf_arena *arena, const kerf_attention *attention) {
  return print(arena, attention, NULL);
}

const kerf_gpu_kernel *kerf_gpu_plan_uncovered(kerf_arena *arena, const kerf_library_call *call) {
  return print(arena, &call->attention, &call->heads);
}
