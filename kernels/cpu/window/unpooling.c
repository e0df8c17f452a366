// The gradient of max and min pooling. Windows may overlap, so an item is some channels of a whole
// image, and adds in the order of the positions.
#include "kernels/cpu/split.h"
#include "kernels/cpu/window/window.h"

enum { WANTED_ITEMS = 16 };

typedef struct unpooling_kernel {
  kerf_split split;
  const kerf_isa *isa;
  kerf_window_plan window;
  kerf_unpooling spec;
  int64_t item_channels, items_across;
} unpooling_kernel;

static void unpool_image(const unpooling_kernel *self, void *const *buffers, int64_t image,
                         int64_t channel) {
  const kerf_window_plan *window = &self->window;
  int64_t channels = window->sliding.channels, count = window->positions / window->sliding.batch;
  const float *input = (const float *)buffers[0] + channel;
  float *out = (float *)buffers[3] + channel, initial = *(const float *)buffers[2];
  kerf_unslide run = {.channels = kerf_min(self->item_channels, channels - channel),
                      .position_step = window->position_step,
                      .source = (const float *)buffers[1] + image * count * channels + channel,
                      .source_step = channels,
                      .keeps_less = self->spec.keeps_less,
                      .keeps_equal = self->spec.keeps_equal};
  for (int64_t at = 0; at < window->image_stride; at += channels)
    for (int64_t c = 0; c < run.channels; c++) out[image * window->image_stride + at + c] = initial;
  kerf_position position = kerf_position_at(window, image * count);
  for (int64_t done = 0; done < count; done += run.positions) {
    run.positions = kerf_position_run(window, &position);
    for (int d = 0; d < KERF_SPATIAL_RANK; d++) {
      run.taps[d] = position.reach[d].count;
      run.steps[d] = window->input_steps[d] * window->input_strides[d];
    }
    run.input = input + kerf_position_offset(window, &position);
    run.out = out + kerf_position_offset(window, &position);
    if (run.taps[0] && run.taps[1] && run.taps[2]) self->isa->unslide(&run);
    run.source += run.positions * channels;
    kerf_position_advance(window, &position, run.positions);
  }
}

static void unpool_items(const kerf_share *share) {
  const unpooling_kernel *self = share->plan;
  for (int64_t item = share->first; item < share->end; item++)
    unpool_image(self, share->buffers, item / self->items_across,
                 item % self->items_across * self->item_channels);
}

const kerf_kernel *kerf_plan_unpooling(const kerf_cpu *cpu, kerf_arena *arena,
                                       const kerf_unpooling *unpooling) {
  const kerf_sliding *sliding = &unpooling->window;
  unpooling_kernel *self = KERF_NEW(arena, unpooling_kernel, 1);
  *self =
      (unpooling_kernel){.isa = cpu->isa, .window = kerf_window_of(sliding), .spec = *unpooling};
  int64_t pieces =
      kerf_ceil_div(kerf_min(WANTED_ITEMS, kerf_pool_threads(cpu->pool)), sliding->batch);
  self->item_channels = kerf_round_up(kerf_ceil_div(sliding->channels, pieces), KERF_LINE_FLOATS);
  self->items_across = kerf_ceil_div(sliding->channels, self->item_channels);
  int64_t items = sliding->batch * self->items_across;
  double bytes = 3.0 * sizeof(float) * (double)sliding->batch * (double)self->window.image_stride;
  return kerf_split_work(
      &self->split, cpu,
      (kerf_cpu_work){unpool_items, items, kerf_memory_ns(bytes) / (double)items});
}
