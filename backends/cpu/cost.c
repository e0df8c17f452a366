// What the CPU's kernels do beyond, or short of, the arithmetic that the model states.
#include <math.h>

#include "backends/cpu/claims.h"
#include "compiler/schedule/work.h"
#include "kernels/cpu/isa.h"

enum {
  TILE_OVERHEAD = 8,    // The steps along k that starting and storing a tile is worth.
  REFERENCE_COST = 200  // A reference loop takes so many times as long as a kernel.
};

// A product is padded to whole vectors, and to half tiles of rows.
static double product_flops(const kerf_isa *isa, double count, int64_t m, int64_t k, int64_t n) {
  int64_t rows = m < isa->tile_rows ? m : kerf_round_up(m, isa->tile_rows / 2);
  return 2 * count * (double)rows * (double)(k + TILE_OVERHEAD) *
         fmax((double)kerf_round_up(n, isa->lanes), 0.75 * isa->panel);
}

static double matmul_flops(const kerf_isa *isa, const kerf_matmul *matmul, int64_t k, int64_t n) {
  return product_flops(isa, (double)kerf_shape_count(&matmul->batch), matmul->m, k, n) /
         kerf_speedup(isa, matmul->arithmetic);
}

// Each FMA of a small product has a load of its own.
static void cost_small(const kerf_isa *isa, const kerf_matmul *matmul, kerf_timed_task *task) {
  int64_t words = matmul->n * kerf_operand_size(matmul->arithmetic) / (int64_t)sizeof(float);
  task->flops = 6 * (double)(kerf_shape_count(&matmul->batch) * matmul->m * (matmul->k + 1)) *
                (double)kerf_round_up(words, isa->lanes);
}

// A square of 4x4 outputs takes 36 products, and a transform of each channel and each feature.
static void cost_winograd(const kerf_isa *isa, const kerf_convolution *convolution,
                          kerf_timed_task *task) {
  enum { TRANSFORM_COST = 140 };
  const kerf_sliding *window = &convolution->window;
  int64_t squares = window->batch * kerf_ceil_div(window->output[1], KERF_OUTPUT_SIDE) *
                    kerf_ceil_div(window->output[2], KERF_OUTPUT_SIDE);
  task->flops =
      product_flops(isa, KERF_PATCH_POINTS, squares, window->channels, convolution->features);
  task->weight_bytes *= (double)KERF_PATCH_POINTS / (KERF_FILTER_SIDE * KERF_FILTER_SIDE);
  task->vector_ops +=
      TRANSFORM_COST * (double)squares * (double)(window->channels + convolution->features);
}

static void cost_convolution(const kerf_isa *isa, const kerf_convolution *convolution,
                             kerf_timed_task *task) {
  const kerf_sliding *window = &convolution->window;
  int64_t positions = window->batch * (int64_t)kerf_volume(window->output);
  kerf_pack pack;
  if (!kerf_convolution_packs(convolution, &pack)) {  // It is depthwise.
    task->vector_ops += task->flops / 2;
    task->flops = 0;
  } else if (pack.winograd) {
    cost_winograd(isa, convolution, task);
  } else {
    task->flops = product_flops(isa, (double)convolution->groups, positions, pack.k, pack.n) /
                  kerf_speedup(isa, convolution->arithmetic);
  }
}

void kerf_cpu_cost(const kerf_target *target, const kerf_step *step, kerf_timed_task *task) {
  const kerf_isa *isa = target->cpu.isa;
  const kerf_matmul *scores = &step->row_matmul.scores;
  if (step->kind == KERF_STEP_VPROGRAM)
    task->vector_ops += 2.0 * REFERENCE_COST * kerf_count_scalar_ops(isa, &step->vprogram) *
                        (double)(kerf_shape_count(&step->vprogram.rows) * step->vprogram.columns);
  switch (step->kind) {
    case KERF_STEP_MATMUL:
      task->flops = matmul_flops(isa, &step->matmul, step->matmul.k, step->matmul.n);
      if (!step->matmul.packed && kerf_matmul_is_small(&step->matmul))
        cost_small(isa, &step->matmul, task);
      break;
    case KERF_STEP_ROW_MATMUL:
      task->flops = matmul_flops(isa, scores, scores->k, scores->n) +
                    matmul_flops(isa, scores, scores->n, step->row_matmul.width);
      break;
    case KERF_STEP_ATTENTION:
      task->flops *=
          (double)kerf_round_up(step->attention->m, isa->lanes) / (double)step->attention->m;
      break;
    case KERF_STEP_CONVOLUTION: cost_convolution(isa, &step->convolution, task); break;
    case KERF_STEP_OP:
      task->vector_ops = REFERENCE_COST * fmax(task->vector_ops, task->flops);
      task->flops = 0;
      break;
    default: break;
  }
}
