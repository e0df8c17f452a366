// Attention with a running softmax. A task takes some queries of one head, and goes once over the
// keys that they can see, a block at a time. No more than a block's scores ever exist.
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "kernels/cpu/split.h"

enum {
  // The blocks start at multiples of this from a sequence's first key. That fixes the order of the
  // sums, so nothing else may affect it.
  BLOCK_KEYS = 96,
  MOST_QUERIES = 256,  // Of one task. They share the copy of each block.
  WIDEST_PANEL = 64,
  MOST_TERMS = KERF_MOST_ATTENTION_BIASES + 1
};

typedef struct attention_kernel {
  kerf_split split;
  const kerf_isa *isa;
  kerf_attention spec;
  int64_t item_queries, items_down;
  // Offsets in a thread's scratch, in floats. Each panel has its queries, its results, and a row
  // each for its largest scores and its totals.
  int64_t panel_floats, keys, values, scores, terms;
} attention_kernel;

// Consecutive queries of one head that have the same keys.
typedef struct run {
  const attention_kernel *kernel;
  const float *operands[KERF_MOST_ATTENTION_OPERANDS];  // At the head's first query and key.
  float *out, *scratch;
  int64_t first, end, first_key, end_key;
  // Keys outside the window are left out. If a query then finds nothing much above the fill, it is
  // run again with all of them.
  bool skips;
} run;

typedef struct panel {
  int64_t first, count;
  float *queries, *out, *largest, *totals;
} panel;

static panel panel_at(const run *r, int64_t first) {
  const attention_kernel *self = r->kernel;
  int64_t width = self->isa->panel;
  panel p = {first, kerf_min(width, r->end - first),
             r->scratch + (first - r->first) / width * self->panel_floats};
  p.out = p.queries + self->spec.depth * width;
  p.largest = p.out + self->spec.width * width;
  p.totals = p.largest + width;
  return p;
}

// Copies `rows` x `count` floats, from a matrix whose rows are the queries, into a panel's lanes.
static void gather_lanes(const run *r, const panel *p, int operand, int64_t column, int64_t rows,
                         float *to) {
  const kerf_matrices *from = &r->kernel->spec.operands[operand];
  r->kernel->isa->gather(&(kerf_gather){
      rows, p->count,
      r->operands[operand] + p->first * from->row_stride + column * from->column_stride,
      from->column_stride, from->row_stride, to, r->kernel->isa->panel, .pad = true});
}

static void start_panel(const run *r, const panel *p) {
  const kerf_attention *spec = &r->kernel->spec;
  const kerf_isa *isa = r->kernel->isa;
  if (p->count < isa->panel) memset(p->queries, 0, spec->depth * isa->panel * sizeof(float));
  gather_lanes(r, p, KERF_QUERIES, 0, spec->depth, p->queries);
  for (int i = 0; i < isa->panel; i++) {
    p->largest[i] = -INFINITY;
    p->totals[i] = (float)spec->attrs.scale;
  }
  if (spec->attrs.scale != 1) isa->scale_panel(p->queries, spec->depth, p->totals);
  memset(p->out, 0, spec->width * isa->panel * sizeof(float));
  memset(p->totals, 0, isa->panel * sizeof(float));
}

static void finish_panel(const run *r, const panel *p) {
  const kerf_attention *spec = &r->kernel->spec;
  const kerf_isa *isa = r->kernel->isa;
  int64_t columns = spec->width;
  if (spec->attrs.is_partial) {
    columns += 2;  // The rows of the largest scores and of the totals follow the results.
  } else {
    for (int i = 0; i < isa->panel; i++)
      p->totals[i] = p->totals[i] == 0 && spec->attrs.zeros_if_empty ? 0 : 1 / p->totals[i];
    isa->scale_panel(p->out, spec->width, p->totals);
  }
  isa->gather(&(kerf_gather){p->count, columns, p->out, 1, isa->panel,
                             r->out + p->first * spec->out.row_stride, spec->out.row_stride});
}

// The keys from `first` up to `end`, and the values that go with them.
typedef struct block {
  int64_t first, end;
  const float *rows[2];
  int64_t strides[2];
} block;

// Rows that lie far apart would crowd a few sets of the cache, so a block that several panels read
// is copied.
static void find_rows(const run *r, block *b) {
  const attention_kernel *self = r->kernel;
  for (int i = 0; i < 2; i++) {
    const kerf_matrices *from = &self->spec.operands[KERF_KEYS + i];
    int64_t columns = i == 0 ? self->spec.depth : self->spec.width;
    b->rows[i] = r->operands[KERF_KEYS + i] + b->first * from->row_stride;
    b->strides[i] = from->row_stride;
    bool is_shared = r->end - r->first > self->isa->panel && from->row_stride > columns;
    if (!is_shared && (from->column_stride == 1 || columns == 1)) continue;
    float *copy = r->scratch + (i == 0 ? self->keys : self->values);
    self->isa->gather(&(kerf_gather){b->end - b->first, columns, b->rows[i], from->row_stride,
                                     from->column_stride, copy, columns});
    b->rows[i] = copy;
    b->strides[i] = columns;
  }
}

static int64_t clamped(int64_t index, int64_t count) {
  return kerf_min(kerf_max(index, 0), count - 1);
}

// Fills a panel with what a table adds to the scores of `count` keys.
static void look_up_lanes(const run *r, const panel *p, int operand, int64_t first, int64_t count,
                          float *to) {
  const kerf_attention *spec = &r->kernel->spec;
  const kerf_matrices *table = &spec->operands[operand];
  const int list = kerf_attention_distances(&spec->attrs), width = r->kernel->isa->panel;
  int64_t offsets[BLOCK_KEYS + WIDEST_PANEL] = {0};  // From the last key and the first lane on.
  int64_t farthest = first + count - 1 - p->first - spec->attrs.first_distance;
  for (int64_t i = 0; i < count + p->count - 1; i++) {
    int64_t at = clamped(farthest - i, spec->distance_count) * spec->operands[list].column_stride;
    offsets[i] =
        clamped(((const int32_t *)r->operands[list])[at], spec->table_width) * table->column_stride;
  }
  const int64_t by_lane = operand == KERF_FIRST_BIAS ? table->row_stride : 0;
  const int64_t by_key = table->row_stride - by_lane;
  for (int64_t key = 0; key < count; key++, to += width) {
    const float *row = r->operands[operand] + p->first * by_lane + (first + key) * by_key;
    const int64_t *own = offsets + count - 1 - key;
    for (int64_t lane = 0; lane < p->count; lane++) to[lane] = row[lane * by_lane + own[lane]];
    memset(to + p->count, 0, (width - p->count) * sizeof *to);
  }
}

static kerf_score_term term_of(const run *r, const panel *p, int operand, int64_t first,
                               int64_t count) {
  const kerf_attention *spec = &r->kernel->spec;
  const kerf_matrices *from = &spec->operands[operand];
  bool is_table = spec->attrs.has_distances && operand < kerf_attention_mask(&spec->attrs);
  if (from->row_stride == 0 && !is_table)
    return (kerf_score_term){r->operands[operand] + first * from->column_stride,
                             from->column_stride};
  float *copy = r->scratch + r->kernel->terms +
                (int64_t)(operand - KERF_FIRST_BIAS) * BLOCK_KEYS * r->kernel->isa->panel;
  (is_table ? look_up_lanes : gather_lanes)(r, p, operand, first, count, copy);
  return (kerf_score_term){copy, .by_query = true};
}

static int64_t first_key_of(const run *r, int64_t query) {
  return r->skips ? kerf_max(r->first_key, query + r->kernel->spec.attrs.low) : r->first_key;
}

// For the queries before `end`.
static int64_t end_key_of(const run *r, int64_t end) {
  return r->skips ? kerf_min(r->end_key, end + r->kernel->spec.attrs.high) : r->end_key;
}

static void attend_block(const run *r, const panel *p, const block *b) {
  const kerf_attention *spec = &r->kernel->spec;
  const kerf_attention_attrs *attrs = &spec->attrs;
  int64_t first = kerf_max(b->first, first_key_of(r, p->first));
  int64_t count = kerf_min(b->end, end_key_of(r, p->first + p->count)) - first;
  if (count <= 0) return;
  kerf_attend a = {.count = count,
                   .lanes = p->count,
                   .depth = spec->depth,
                   .width = spec->width,
                   .keys = b->rows[0] + (first - b->first) * b->strides[0],
                   .values = b->rows[1] + (first - b->first) * b->strides[1],
                   .key_stride = b->strides[0],
                   .value_stride = b->strides[1],
                   .queries = p->queries,
                   .out = p->out,
                   .largest = p->largest,
                   .totals = p->totals,
                   .scores = r->scratch + r->kernel->scores,
                   .bias_count = (int)attrs->bias_count,
                   .low = attrs->low + p->first - first,
                   .high = attrs->high + p->first - first,
                   .outside = r->skips ? -INFINITY : (float)attrs->fill,
                   .adds_outside = !r->skips && attrs->adds_fill,
                   .fill = (float)attrs->fill};
  for (int i = 0; i < a.bias_count; i++)
    a.biases[i] = term_of(r, p, KERF_FIRST_BIAS + i, first, count);
  if (attrs->has_mask) a.mask = term_of(r, p, kerf_attention_mask(attrs), first, count);
  r->kernel->isa->attend(&a);
}

static void attend_run(const run *r);

// Whether the keys outside the window have a share in a query's result after all.
static bool needs_all_keys(const run *r, const panel *p, int64_t lane) {
  float fill = (float)r->kernel->spec.attrs.fill;
  return r->skips && fill > -INFINITY && p->largest[lane] <= fill / 2;
}

// Each query is judged by itself, so that its bits do not depend on its neighbours. A second run
// uses only the first panel's scratch, and that panel is finished by then.
static void finish_run(const run *r) {
  for (int64_t first = r->first; first < r->end; first += r->kernel->isa->panel) {
    panel p = panel_at(r, first);
    bool is_needy[WIDEST_PANEL];
    for (int64_t i = 0; i < p.count; i++) is_needy[i] = needs_all_keys(r, &p, i);
    finish_panel(r, &p);
    for (int64_t i = 0; i < p.count; i++) {
      if (!is_needy[i]) continue;
      run again = *r;
      again.skips = false;
      again.first = first + i;
      while (i + 1 < p.count && is_needy[i + 1]) i++;
      again.end = first + i + 1;
      attend_run(&again);
    }
  }
}

static void attend_run(const run *r) {
  int64_t width = r->kernel->isa->panel, end = end_key_of(r, r->end);
  for (int64_t first = r->first; first < r->end; first += width) {
    panel p = panel_at(r, first);
    start_panel(r, &p);
  }
  for (block b = {.end = first_key_of(r, r->first)}; b.end < end;) {
    b.first = b.end;
    b.end = kerf_min(b.first + BLOCK_KEYS - (b.first - r->first_key) % BLOCK_KEYS, end);
    find_rows(r, &b);
    for (int64_t first = r->first; first < r->end; first += width) {
      panel p = panel_at(r, first);
      attend_block(r, &p, &b);
    }
  }
  finish_run(r);
}

// Ends the run at the first query that has other keys than its first.
static void find_keys(run *r) {
  const kerf_attention *spec = &r->kernel->spec;
  r->end_key = spec->n;
  if (!spec->attrs.has_ranges) return;
  int operand = kerf_attention_ranges(&spec->attrs);
  const kerf_matrices *strides = &spec->operands[operand];
  const int32_t *range = (const int32_t *)r->operands[operand] + r->first * strides->row_stride;
  int64_t offset = range[0], length = range[strides->column_stride], end = r->first + 1;
  for (; end < r->end; end++) {
    range += strides->row_stride;
    if (range[0] != offset || range[strides->column_stride] != length) break;
  }
  r->end = end;
  r->first_key = kerf_max(offset, 0);
  r->end_key = kerf_min(offset + length, spec->n);
}

static void attend_items(const kerf_share *share) {
  enum { FAINT_FILL = -1000 };  // A smaller one leaves no weight to the keys that get it.
  const attention_kernel *self = share->plan;
  const kerf_attention *spec = &self->spec;
  int count = kerf_attention_operand_count(&spec->attrs);
  for (int64_t item = share->first; item < share->end; item++) {
    int64_t head = item / self->items_down, first = item % self->items_down * self->item_queries;
    run r = {
        self,
        .out = (float *)share->buffers[count] + kerf_batch_offset(&spec->batch, &spec->out, head),
        .scratch = (float *)share->scratch, .skips = spec->attrs.fill <= FAINT_FILL};
    for (int i = 0; i < count; i++)
      r.operands[i] = (const float *)share->buffers[i] +
                      kerf_batch_offset(&spec->batch, &spec->operands[i], head);
    int64_t end = kerf_min(first + self->item_queries, spec->m);
    for (r.first = first; r.first < end; r.first = r.end) {
      r.end = end;
      find_keys(&r);
      attend_run(&r);
    }
  }
}

const kerf_kernel *kerf_plan_attention(const kerf_cpu *cpu, kerf_arena *arena,
                                       const kerf_attention *spec) {
  const kerf_isa *isa = cpu->isa;
  attention_kernel *self = KERF_NEW(arena, attention_kernel, 1);
  *self = (attention_kernel){.isa = isa, .spec = *spec};
  int64_t heads = kerf_shape_count(&spec->batch);
  int64_t keys = kerf_min(spec->n, kerf_max(spec->attrs.high - spec->attrs.low + 1, 1));
  double query_ns = kerf_fma_ns(isa, (double)keys * (double)(spec->depth + spec->width + 16));
  // Each thread should have a few tasks, but shorter ones copy the same blocks more often.
  int64_t tasks = kerf_pool_threads(cpu->pool) == 1 ? 1 : 4 * kerf_pool_threads(cpu->pool);
  int64_t most = kerf_min(MOST_QUERIES, kerf_max(heads * spec->m / tasks, 2 * (int64_t)isa->panel));
  self->item_queries = kerf_even_part(spec->m, most, isa->panel);
  self->items_down = kerf_ceil_div(spec->m, self->item_queries);
  self->panel_floats = (spec->depth + spec->width + 2) * isa->panel;
  self->scores = self->item_queries / isa->panel * self->panel_floats;
  self->terms = self->scores + (int64_t)BLOCK_KEYS * isa->panel;
  self->keys = self->terms + (int64_t)MOST_TERMS * BLOCK_KEYS * isa->panel;
  self->values = self->keys + BLOCK_KEYS * spec->depth;
  size_t bytes = (size_t)(self->values + BLOCK_KEYS * spec->width) * sizeof(float);
  return kerf_split_work(&self->split, cpu,
                         (kerf_cpu_work){attend_items, heads * self->items_down,
                                         (double)self->item_queries * query_ns, bytes});
}
