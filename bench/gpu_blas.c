// Times BERT-base's matmuls at a batch of 32x128 on bare cuBLAS, back to back, and prints the
// median in milliseconds. scripts/gpu-check sets kerf's time for the whole model beside it.
//   kerf_bench_gpu_blas f32|bf16
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backends/devices/device.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/random.h"

enum { BATCH = 32, LENGTH = 128, ROWS = BATCH * LENGTH, WIDTH = 768, INNER = 4 * WIDTH };
enum { LAYERS = 12, HEADS = 12, HEAD = WIDTH / HEADS, WARM_UP = 3, RUNS = 21 };
enum { LARGEST = ROWS * INNER };  // In elements, of any operand or product.

// The three projections are one product, which is cuBLAS's best case.
static const struct {
  int batch, m, k, n;
} layer[] = {{1, ROWS, WIDTH, 3 * WIDTH},
             {BATCH * HEADS, LENGTH, HEAD, LENGTH},
             {BATCH * HEADS, LENGTH, LENGTH, HEAD},
             {1, ROWS, WIDTH, WIDTH},
             {1, ROWS, WIDTH, INNER},
             {1, ROWS, INNER, WIDTH}};

// A GPU multiplies zeros on less power, and so at a higher clock.
static kerf_status fill(kerf_device *gpu, kerf_dtype dtype, const kerf_memory *memory) {
  void *values = kerf_alloc(memory->bytes);
  if (!values) return kerf_out_of_memory();
  kerf_random random = {1};
  for (int64_t i = 0; i < LARGEST; i++)
    kerf_store_double(dtype, values, i, kerf_random_unit(&random) - 0.5);
  kerf_status status = kerf_device_write(gpu, memory->at, values, memory->bytes);
  kerf_free(values);
  return status;
}

static void *plans[KERF_COUNT(layer)];

static kerf_status plan_layer(kerf_device *gpu, kerf_dtype dtype) {
  for (size_t i = 0; i < KERF_COUNT(layer); i++) {
    __typeof__(layer[0]) s = layer[i];
    kerf_gemm_operand a = {false, s.k, (int64_t)s.m * s.k}, b = {false, s.n, (int64_t)s.k * s.n};
    kerf_library_call call = {
        KERF_CALL_GEMM, dtype, KERF_ALIGNMENT, {dtype, s.batch, s.m, s.k, s.n, a, b}};
    KERF_TRY(kerf_device_plan_call(gpu, &call, &plans[i]));
  }
  return NULL;
}

static kerf_status time_model(kerf_device *gpu, const kerf_memory *memory, double *seconds) {
  double start = kerf_now();
  for (size_t i = 0; i < LAYERS * KERF_COUNT(layer); i++)
    kerf_device_call(gpu, plans[i % KERF_COUNT(layer)],
                     (void *[]){memory[0].at, memory[1].at, memory[2].at});
  KERF_TRY(kerf_device_finish(gpu));
  *seconds = kerf_now() - start;
  return NULL;
}

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static kerf_status measure(kerf_device *gpu, kerf_dtype dtype, kerf_memory *memory) {
  kerf_device_facts facts[KERF_MAX_GPUS];
  int count = 0;
  KERF_TRY(kerf_list_devices(KERF_ON_CUDA, facts, &count));
  gpu->facts = facts[0];
  KERF_TRY(kerf_device_open(gpu));
  if (!gpu->facts.has_blas) return KERF_ERROR(KERF_SYSTEM, "cuBLAS is not installed");
  for (int i = 0; i < 3; i++)
    KERF_TRY(kerf_device_allocate(gpu, KERF_DEVICE_MEMORY, LARGEST * sizeof(float), "matrices",
                                  &memory[i]));
  for (int i = 0; i < 2; i++) KERF_TRY(fill(gpu, dtype, &memory[i]));
  KERF_TRY(plan_layer(gpu, dtype));
  double seconds[RUNS];
  for (int run = -WARM_UP; run < RUNS; run++)
    KERF_TRY(time_model(gpu, memory, &seconds[run < 0 ? 0 : run]));
  qsort(seconds, RUNS, sizeof *seconds, ascending);
  printf("%.4f\n", 1e3 * seconds[RUNS / 2]);
  return NULL;
}

int main(int argc, char **argv) {
  if (argc != 2 || (strcmp(argv[1], "f32") != 0 && strcmp(argv[1], "bf16") != 0)) {
    (void)fprintf(stderr, "usage: %s f32|bf16\n", argv[0]);
    return 2;
  }
  kerf_device gpu = {0};
  kerf_memory memory[3] = {0};
  kerf_status status = measure(&gpu, strcmp(argv[1], "f32") == 0 ? KERF_F32 : KERF_BF16, memory);
  for (int i = 0; i < 3; i++) kerf_memory_release(&memory[i]);
  for (size_t i = 0; i < KERF_COUNT(plans); i++) kerf_device_drop_plan(&gpu, &plans[i]);
  kerf_device_close(&gpu);
  if (!status) return 0;
  (void)fprintf(stderr, "%s\n", kerf_status_message(status));
  kerf_status_free(status);
  return 3;
}
