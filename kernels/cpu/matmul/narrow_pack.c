// Packs the right operand of a narrow product, a panel at a time.
#include <float.h>
#include <math.h>
#include <stdatomic.h>
#include <string.h>

#include "kernels/cpu/matmul/narrow.h"
#include "kernels/cpu/split.h"

typedef struct pack_kernel {
  kerf_kernel kernel;
  kerf_split measuring, packing;
  const kerf_isa *isa;
  kerf_pack pack;
  int64_t column_bytes, panels;
  size_t gains_offset, gains_bytes;
} pack_kernel;

// Copies `columns` of the source into a dense k x width matrix, padded with zeros.
static void stage(const pack_kernel *self, const void *source, int64_t offset, int64_t columns,
                  int64_t width, float *to) {
  const kerf_matrices *strides = &self->pack.from;
  if (self->pack.arithmetic != KERF_EXACT_I8) {
    self->isa->gather(&(kerf_gather){self->pack.k, columns, (const float *)source + offset,
                                     strides->row_stride, strides->column_stride, to, width, true});
    return;
  }
  for (int64_t row = 0; row < self->pack.k; row++, to += width) {
    const int8_t *from = (const int8_t *)source + offset + row * strides->row_stride;
    for (int64_t j = 0; j < width; j++) {
      to[j] = j < columns ? (float)from[j * strides->column_stride] : 0;
    }
  }
}

static float *gather_panel(const pack_kernel *self, const kerf_share *share, int64_t batch,
                           int64_t column, int64_t width) {
  const kerf_pack *pack = &self->pack;
  stage(self, share->buffers[0],
        kerf_batch_offset(&pack->batch, &pack->from, batch) + column * pack->from.column_stride,
        kerf_min(width, pack->n - column), width, (float *)share->scratch);
  return (float *)share->scratch;
}

static _Atomic float *gains_of(const pack_kernel *self, const kerf_share *share, int64_t batch) {
  return (_Atomic float *)((char *)share->buffers[1] + self->gains_offset) + batch * self->pack.k;
}

// The greatest of the threads' values stays, whatever their order. A NaN is passed over.
static void raise_to(_Atomic float *gain, float value) {
  float seen = atomic_load_explicit(gain, memory_order_relaxed);
  while (value > seen && !atomic_compare_exchange_weak(gain, &seen, value)) continue;
}

static void measure_panel(const pack_kernel *self, const kerf_share *share, int64_t batch,
                          int64_t column, int64_t width) {
  const int64_t k = self->pack.k;
  const float *gathered = gather_panel(self, share, batch, column, width);
  float *inverses = (float *)share->scratch + k * width;
  memset(inverses, 0, width * sizeof *inverses);
  for (const float *row = gathered; row < gathered + k * width; row += width)
    for (int64_t j = 0; j < width; j++)
      inverses[j] = fabsf(row[j]) > inverses[j] ? fabsf(row[j]) : inverses[j];
  for (int64_t j = 0; j < width; j++) inverses[j] = 1 / fmaxf(inverses[j], FLT_MIN);
  _Atomic float *gains = gains_of(self, share, batch);
  for (int64_t i = 0; i < k; i++, gathered += width) {
    // Most panels leave a gain as it is, and counting is faster than taking a maximum.
    float gain = atomic_load_explicit(&gains[i], memory_order_relaxed);
    int larger = 0;
    for (int64_t j = 0; j < width; j++) larger += fabsf(gathered[j]) * inverses[j] > gain;
    for (int64_t j = 0; larger && j < width; j++)
      raise_to(&gains[i], fabsf(gathered[j]) * inverses[j]);
  }
}

static void pack_panel(const pack_kernel *self, const kerf_share *share, int64_t batch,
                       int64_t column, int64_t width) {
  const kerf_pack *pack = &self->pack;
  const int lanes = self->isa->lanes;
  float *gathered = gather_panel(self, share, batch, column, width);
  for (int64_t i = 0; self->gains_bytes && i < pack->k; i++) {
    float gain = atomic_load_explicit(&gains_of(self, share, batch)[i], memory_order_relaxed);
    for (int64_t j = 0; gain > 0 && j < width; j++) gathered[i * width + j] /= gain;
  }
  char *panel = (char *)share->buffers[1] +
                (batch * kerf_round_up(pack->n, lanes) + column) * self->column_bytes;
  for (int64_t j = 0; j < width; j += lanes) {
    self->isa->narrow->pack_columns(
        &(kerf_narrow_columns){pack->arithmetic, pack->k, width, gathered + j, panel + 4 * j});
  }
}

typedef void (*panel_work)(const pack_kernel *self, const kerf_share *share, int64_t batch,
                           int64_t column, int64_t width);

static void for_each_panel(const pack_kernel *self, const kerf_share *share, panel_work work) {
  const kerf_isa *isa = self->isa;
  for (int64_t item = share->first; item < share->end; item++) {
    int64_t column = item % self->panels * isa->panel;
    int64_t end = kerf_min(column + isa->panel, kerf_round_up(self->pack.n, isa->lanes));
    int64_t width = end - column == isa->panel ? isa->panel : isa->lanes;
    for (; column < end; column += width) work(self, share, item / self->panels, column, width);
  }
}

// The tasks get the kernel as a third buffer.
static void measure_panels(const kerf_share *share) {
  for_each_panel(share->buffers[2], share, measure_panel);
}

static void pack_panels(const kerf_share *share) {
  for_each_panel(share->buffers[2], share, pack_panel);
}

static void run_pack(const kerf_kernel *kernel, void *const *buffers, void *scratch) {
  const pack_kernel *self = (const pack_kernel *)kernel;
  void *all[] = {buffers[0], buffers[1], (void *)self};
  if (self->gains_bytes) {
    memset((char *)buffers[1] + self->gains_offset, 0, self->gains_bytes);
    self->measuring.kernel.run(&self->measuring.kernel, all, scratch);
  }
  self->packing.kernel.run(&self->packing.kernel, all, scratch);
}

static pack_kernel lay_out(const kerf_isa *isa, const kerf_pack *pack) {
  int64_t matrices = kerf_shape_count(&pack->batch);
  int64_t column_bytes = isa->narrow->sizes(pack->arithmetic, pack->k).column_bytes;
  return (pack_kernel){
      .isa = isa,
      .pack = *pack,
      .column_bytes = column_bytes,
      .panels = kerf_ceil_div(pack->n, isa->panel),
      .gains_offset = kerf_gains_offset(isa, matrices, pack->n, column_bytes),
      .gains_bytes = kerf_is_scaled(pack->arithmetic) ? matrices * pack->k * sizeof(float) : 0};
}

size_t kerf_narrow_packed_bytes(const kerf_isa *isa, const kerf_pack *pack) {
  pack_kernel layout = lay_out(isa, pack);
  return layout.gains_offset + layout.gains_bytes;
}

const kerf_kernel *kerf_plan_narrow_pack(const kerf_cpu *cpu, kerf_arena *arena,
                                         const kerf_pack *pack) {
  const kerf_isa *isa = cpu->isa;
  pack_kernel *self = KERF_NEW(arena, pack_kernel, 1);
  *self = lay_out(isa, pack);
  // One more row holds the columns' largest elements.
  size_t gathered_bytes = (isa->narrow->sizes(pack->arithmetic, pack->k).depth + 1) *
                          kerf_min(isa->panel, kerf_round_up(pack->n, isa->lanes)) * sizeof(float);
  kerf_cpu_work work = {measure_panels, kerf_shape_count(&pack->batch) * self->panels,
                        kerf_memory_ns(2 * (double)gathered_bytes), gathered_bytes};
  kerf_split_work(&self->measuring, cpu, work);
  work.work = pack_panels;
  self->kernel = (kerf_kernel){run_pack, kerf_split_work(&self->packing, cpu, work)->scratch_bytes};
  return &self->kernel;
}
