#include "kernels/cpu/matmul/product.h"

#include "base/memory.h"
#include "kernels/cpu/matmul/pack.h"
#include "kernels/cpu/split.h"

// On Zen 3, 128x3072x768 ran at 89.5% of the microkernel's own rate with 256, and 91.8% with 1024.
enum { SLICE_DEPTH = 1024 };
_Static_assert((int)SLICE_DEPTH <= (int)KERF_MOST_DEPTH, "a slice must fit a reader's segments");

int64_t kerf_slice_depth(int64_t k) { return kerf_min(k, kerf_even_part(k, SLICE_DEPTH, 16)); }

static size_t float_bytes(int64_t count) {
  return kerf_align_up(count * sizeof(float), KERF_ALIGNMENT);
}

void kerf_plan_product(kerf_product *product, const kerf_cpu *cpu, kerf_arena *arena,
                       const kerf_vprogram *epilogue) {
  product->isa = cpu->isa;
  product->depth =
      product->may_be_padded ? kerf_min(product->k, SLICE_DEPTH) : kerf_slice_depth(product->k);
  product->sums_stride = kerf_round_up(product->block_columns, cpu->isa->lanes);
  product->epilogue = kerf_vplan_compile(cpu, arena, epilogue, product->sums_stride);
  if (product->wide) product->sums_stride *= 2;
  product->chain = kerf_find_chain(cpu->isa, arena, epilogue, product->epilogue);
  product->epilogue_rows = kerf_max(product->epilogue->tile_rows, cpu->isa->tile_rows);
  // Sums that wait for a later slice need a place each. Else the same few rows serve again.
  product->keeps_sums |= product->depth < product->k;
  int64_t rows = product->keeps_sums ? product->block_rows : product->epilogue_rows;
  product->left_offset = float_bytes(rows * product->sums_stride);
  product->panels_offset =
      product->left_offset + kerf_left_scratch_bytes(&product->left, product->depth);
  product->epilogue_offset = product->panels_offset;
  if (product->unpacked)
    product->epilogue_offset += float_bytes(product->depth * product->sums_stride);
  product->scratch_bytes = product->epilogue_offset + product->epilogue->scratch_bytes;
}

void kerf_plan_stored_product(kerf_product *product, const kerf_cpu *cpu, kerf_arena *arena,
                              int64_t rows, const kerf_matrices *out) {
  static const kerf_vinstruction store[] = {{KERF_V_TILE}, {KERF_V_STORE}};
  kerf_vslot slot = {KERF_F32, {out->row_stride}, out->column_stride};
  kerf_plan_product(product, cpu, arena,
                    &(kerf_vprogram){KERF_SHAPE(rows), product->block_columns, KERF_COUNT(store), 1,
                                     store, &slot});
}

// One slice of one block.
typedef struct slice {
  const kerf_product *product;
  const kerf_product_block *block;
  char *scratch;
  kerf_left_reader *reader;
  int64_t start, depth;
  kerf_strip strip;
  int64_t prefetch_per_strip;
} slice;

static void find_panels(slice *s) {
  const kerf_product *product = s->product;
  if (!product->unpacked) {
    s->strip.b = s->block->b;
    s->strip.b_depth = product->k;
    s->strip.b_start = s->start;
    return;
  }
  float *panels = (float *)(s->scratch + product->panels_offset);
  kerf_pack_panels(
      product->isa,
      &(kerf_packing){s->block->b + s->start * product->unpacked->row_stride, product->unpacked,
                      s->depth, s->block->columns, panels, s->depth});
  s->strip.b = panels;
  s->strip.b_depth = s->depth;
}

// Each strip prefetches its part of the panels that come next, so that memory is read at an even
// pace. On Zen 2 that takes 16x384x1536 with cold weights to 80% of the FMA peak.
// The first block across also prefetches the next strip of the left operand, which takes a cold
// 3136x256x64 from 68% to 86%. In the later blocks that would only crowd the first cache.
static void plan_prefetches(slice *s) {
  const kerf_product *product = s->product;
  const kerf_product_block *block = s->block;
  const kerf_left *left = &product->left;
  int64_t end = s->start + s->depth, panel = product->isa->panel;
  const float *next = end < product->k ? block->b + end * panel : block->next_b;
  s->strip.prefetch = s->strip.b;
  int64_t row_stride = left->window ? left->window->position_step : left->row_stride;
  if (left->column_stride == 1 && block->epilogue_column == 0 && !block->prefetches)
    s->strip.left_ahead = product->isa->tile_rows * row_stride;
  // A single strip reads its panels at an even pace as it is, and is 15% faster left alone.
  int64_t strips = kerf_ceil_div(block->rows, product->isa->tile_rows);
  if (product->unpacked || !next || next == block->b || strips == 1) return;
  int64_t lines = kerf_ceil_div(panel, strips),
          step = kerf_ceil_div(panel * KERF_LINE_FLOATS, strips * lines);
  s->strip.prefetch = next;
  s->strip.prefetch_pitch = product->k;
  s->strip.prefetch_lines = lines;
  s->strip.prefetch_step = step * (int64_t)sizeof(float);
  s->prefetch_per_strip = s->depth / KERF_LINE_FLOATS * lines * step;
}

// Has each strip prefetch the next one's part of the epilogue's operands and results. On Zen 3,
// 3136x64x256 with a residual gains 18%.
static void prefetch_slots(slice *s, kerf_prefetch_rows *prefetches) {
  const kerf_vplan *plan = s->product->epilogue;
  const kerf_product_block *block = s->block;
  s->strip.prefetches = prefetches;
  s->strip.prefetch_row = s->product->isa->tile_rows;
  for (int i = 0; i < plan->slot_count; i++) {
    const kerf_vslot_strides *strides = &plan->slots[i];
    int64_t row_bytes = strides->rows[plan->rank - 1];
    if (!row_bytes || strides->column != sizeof(float)) continue;
    const char *row =
        (const char *)block->slots[i] +
        kerf_strided_offset(plan->rank, plan->dims, strides->rows, block->epilogue_row);
    prefetches[s->strip.prefetch_count++] = (kerf_prefetch_rows){
        (const float *)row + block->epilogue_column, row_bytes / strides->column, block->columns};
  }
}

// `first` is the block's row whose sums come first in scratch.
static float *sums_at(const slice *s, int64_t row, int64_t first) {
  return (float *)s->scratch +
         (s->product->keeps_sums ? row : row - first) * s->product->sums_stride;
}

static kerf_region epilogue_region(const slice *s, int64_t row, int64_t rows) {
  return (kerf_region){.row = s->block->epilogue_row + row,
                       .rows = rows,
                       .column = s->block->epilogue_column,
                       .columns = s->block->columns,
                       .tile = sums_at(s, row, row),
                       .slots = s->block->slots,
                       .scratch = s->scratch + s->product->epilogue_offset};
}

static void multiply_strip(slice *s, float *sums, float *out) {
  kerf_left_next(s->reader, s->strip.rows);
  s->strip.partial = s->start ? sums : NULL;
  s->strip.out = out;
  s->product->isa->multiply(&s->strip);
  s->strip.prefetch += s->prefetch_per_strip;
  s->strip.prefetch_row += s->strip.rows;
}

static void multiply_into_sums(slice *s) {
  for (int64_t row = 0; row < s->block->rows; row += s->strip.rows) {
    s->strip.rows = kerf_strip_rows(s->product->isa, s->block->rows - row);
    multiply_strip(s, sums_at(s, row, 0), sums_at(s, row, 0));
  }
}

static void multiply_through_chain(slice *s, kerf_link *links) {
  const kerf_chain *chain = s->product->chain;
  const kerf_product_block *block = s->block;
  kerf_strip *strip = &s->strip;
  kerf_bind_chain(chain, block->slots, links);
  strip->links = links;
  strip->link_count = chain->link_count;
  strip->link_column = block->epilogue_column;
  strip->out_stride = chain->out_stride;
  float *out = (float *)block->slots[chain->out_slot] + block->epilogue_column;
  for (int64_t row = 0; row < block->rows; row += strip->rows) {
    strip->rows = kerf_strip_rows(s->product->isa, block->rows - row);
    strip->link_row = block->epilogue_row + row;
    multiply_strip(s, sums_at(s, row, row), out + strip->link_row * chain->out_stride);
  }
}

// Runs the epilogue after every few strips, while their sums are in the first cache.
static void multiply_through_program(slice *s) {
  const kerf_vplan *epilogue = s->product->epilogue;
  for (int64_t first = 0, row = 0; first < s->block->rows; first = row) {
    while (row < s->block->rows) {
      s->strip.rows = kerf_strip_rows(s->product->isa, s->block->rows - row);
      if (row + s->strip.rows - first > s->product->epilogue_rows) break;
      multiply_strip(s, sums_at(s, row, first), sums_at(s, row, first));
      row += s->strip.rows;
    }
    kerf_region done = epilogue_region(s, first, row - first);
    kerf_vplan_run(epilogue, &done);
  }
}

void kerf_multiply_block(const kerf_product *product, const kerf_product_block *block,
                         char *scratch) {
  kerf_link links[KERF_MOST_LINKS];
  kerf_prefetch_rows prefetches[KERF_V_MAX_SLOTS];
  kerf_left_reader reader;
  reader.isa = product->isa;
  reader.left = &product->left;
  reader.data = block->a;
  reader.scratch = (float *)(scratch + product->left_offset);
  for (int64_t start = 0; start < product->k; start += product->depth) {
    slice s = {product,
               block,
               scratch,
               &reader,
               start,
               kerf_min(product->depth, product->k - start),
               .strip = {.columns = block->columns,
                         .wide = product->wide,
                         .segments = reader.segments,
                         .partial_stride = product->sums_stride,
                         .out_stride = product->sums_stride,
                         .prefetches = block->prefetches,
                         .prefetch_count = block->prefetch_count}};
    reader.row = block->row;
    reader.end = block->row + block->rows;
    reader.start = start;
    reader.depth = s.depth;
    kerf_left_begin(&reader);
    s.strip.segment_count = reader.segment_count;
    find_panels(&s);
    plan_prefetches(&s);
    if (start + s.depth < product->k) {
      multiply_into_sums(&s);
      continue;
    }
    if (!block->prefetches) prefetch_slots(&s, prefetches);
    if (product->chain && block->columns % product->isa->lanes == 0) {
      multiply_through_chain(&s, links);
    } else {
      multiply_through_program(&s);
    }
  }
}
