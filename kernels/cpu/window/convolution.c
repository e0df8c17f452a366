// Convolution and pooling. A convolution is a product whose left operand is the input's windows,
// unless it is depthwise: that one, like pooling, combines the taps of each channel by itself.
#include "base/memory.h"
#include "kernels/cpu/matmul/matmul.h"
#include "kernels/cpu/split.h"
#include "kernels/cpu/vector/vplan.h"
#include "kernels/cpu/window/winograd.h"

enum { ITEM_ELEMENTS = 4096 };  // Of output, which the epilogue then finds in the first cache.

typedef struct slide_kernel {
  kerf_split split;
  const kerf_isa *isa;
  kerf_window_plan window;
  kerf_opcode combine;
  const kerf_vplan *epilogue;  // NULL for pooling.
  int64_t item_positions;
  size_t tile_bytes;
} slide_kernel;

// `slide` starts with its buffers' first elements.
static void slide_run(const slide_kernel *self, kerf_slide slide, const kerf_position *position) {
  const kerf_window_plan *window = &self->window;
  int64_t filter_stride = slide.channels;
  slide.input += kerf_position_offset(window, position);
  slide.position_step = window->position_step;
  for (int d = KERF_SPATIAL_RANK - 1; d >= 0; d--) {
    slide.taps[d] = position->reach[d].count;
    slide.input_steps[d] = window->input_steps[d] * window->input_strides[d];
    slide.filter_steps[d] = window->tap_steps[d] * filter_stride;
    if (slide.filter) slide.filter += position->reach[d].first_tap * filter_stride;
    filter_stride *= window->sliding.size[d];
  }
  self->isa->slide(&slide);
}

static void slide_items(const kerf_share *share) {
  const slide_kernel *self = share->plan;
  const kerf_window_plan *window = &self->window;
  int64_t channels = window->sliding.channels;
  kerf_position position = kerf_position_at(window, share->first * self->item_positions);
  for (int64_t item = share->first; item < share->end; item++) {
    int64_t first = item * self->item_positions;
    int64_t count = kerf_min(self->item_positions, window->positions - first);
    float *out =
        self->epilogue ? (float *)share->scratch : (float *)share->buffers[1] + first * channels;
    kerf_slide slide = {.combine = self->combine,
                        .channels = channels,
                        .input = share->buffers[0],
                        .filter = self->epilogue ? share->buffers[1] : NULL};
    for (int64_t done = 0; done < count; done += slide.positions) {
      slide.positions = kerf_min(kerf_position_run(window, &position), count - done);
      slide.out = out + done * channels;
      slide_run(self, slide, &position);
      kerf_position_advance(window, &position, slide.positions);
    }
    if (!self->epilogue) continue;
    kerf_vplan_run(self->epilogue,
                   &(kerf_region){first, count, 0, channels, out, share->buffers + 2,
                                  share->scratch + self->tile_bytes});
  }
}

static const kerf_kernel *plan_slide(const kerf_cpu *cpu, kerf_arena *arena,
                                     const kerf_sliding *sliding, kerf_opcode combine,
                                     const kerf_vplan *epilogue) {
  slide_kernel *self = KERF_NEW(arena, slide_kernel, 1);
  *self = (slide_kernel){
      .isa = cpu->isa, .window = kerf_window_of(sliding), .combine = combine, .epilogue = epilogue};
  double elements = (double)kerf_round_up(sliding->channels, cpu->isa->lanes);
  // A tap takes about three times as long as one of a product's FMAs, for want of reuse.
  double position_ns = kerf_fma_ns(cpu->isa, 3 * elements * (double)self->window.taps) +
                       elements * (epilogue ? epilogue->element_ns : kerf_memory_ns(sizeof(float)));
  double task_ns = kerf_task_ns(cpu, (double)self->window.positions * position_ns);
  int64_t positions = kerf_min(ITEM_ELEMENTS / sliding->channels, (int64_t)(task_ns / position_ns));
  self->item_positions = kerf_min(kerf_round_up(kerf_max(positions, 1), 4), self->window.positions);
  if (epilogue) {
    self->tile_bytes =
        kerf_align_up(self->item_positions * sliding->channels * sizeof(float), KERF_ALIGNMENT);
  }
  return kerf_split_work(
      &self->split, cpu,
      (kerf_cpu_work){slide_items, kerf_ceil_div(self->window.positions, self->item_positions),
                      (double)self->item_positions * position_ns,
                      epilogue ? self->tile_bytes + epilogue->scratch_bytes : 0});
}

const kerf_kernel *kerf_plan_pooling(const kerf_cpu *cpu, kerf_arena *arena,
                                     const kerf_pooling *pooling) {
  return plan_slide(cpu, arena, &pooling->window, pooling->combine, NULL);
}

bool kerf_convolution_packs(const kerf_convolution *convolution, kerf_pack *pack) {
  const kerf_sliding *window = &convolution->window;
  int64_t groups = convolution->groups, features = convolution->features / groups;
  if (window->channels == groups && features == 1 && convolution->arithmetic != KERF_F64_BY_F64)
    return false;
  if (!convolution->arithmetic && kerf_winograd_pays(convolution)) {
    *pack = (kerf_pack){.batch = KERF_SHAPE((int64_t)KERF_FILTER_SIDE * KERF_FILTER_SIDE),
                        .k = window->channels,
                        .n = features,
                        .from = {{window->channels * features}, features, 1},
                        .winograd = true};
    return true;
  }
  *pack = (kerf_pack){
      .batch = KERF_SHAPE(groups),
      .k = window->size[0] * window->size[1] * window->size[2] * (window->channels / groups),
      .n = features,
      .from = {{features}, convolution->features, 1},
      .arithmetic = convolution->arithmetic};
  return true;
}

// Then the input is the left operand as it lies.
static bool is_pointwise(const kerf_sliding *window) {
  for (int d = 0; d < KERF_SPATIAL_RANK; d++) {
    if (window->size[d] != 1 || window->strides[d] != 1 || window->padding[d] != 0 ||
        window->input_dilations[d] != 1 || window->output[d] != window->input[d]) {
      return false;
    }
  }
  return true;
}

const kerf_kernel *kerf_plan_convolution(const kerf_cpu *cpu, kerf_arena *arena,
                                         const kerf_convolution *convolution) {
  const kerf_sliding *sliding = &convolution->window;
  kerf_pack pack;
  if (!kerf_convolution_packs(convolution, &pack)) {
    return plan_slide(cpu, arena, sliding, KERF_OP_MULTIPLY,
                      kerf_vplan_compile(cpu, arena, &convolution->epilogue, sliding->channels));
  }
  if (pack.winograd) return kerf_plan_winograd(cpu, arena, convolution);
  kerf_sliding in_floats = *sliding;
  if (convolution->arithmetic == KERF_F64_BY_F64) in_floats.channels *= 2;
  kerf_window_plan window = kerf_window_of(&in_floats);
  kerf_left left = {.channels = in_floats.channels / convolution->groups,
                    .row_stride = in_floats.channels,
                    .column_stride = 1};
  if (!is_pointwise(sliding)) left.window = kerf_arena_copy(arena, &window, sizeof window);
  kerf_matmul matmul = {.batch = pack.batch,
                        .m = window.positions,
                        .k = pack.k,
                        .n = pack.n,
                        .a = {.batch_strides = {sliding->channels / convolution->groups}},
                        .packed = true,
                        .epilogue = convolution->epilogue,
                        .arithmetic = convolution->arithmetic};
  return kerf_plan_products(cpu, arena, &matmul, left, true);
}
