// Times the CPU kernels on one thread, on the shapes of BERT, MiniLM, ResNet-50 and MobileNet.
//
//   build/bench/kerf_bench_kernels [PART OF A CASE'S NAME [bf16 | int8]]
//
// KERF_ISA picks the instruction set. The peak is f32's in any precision.
// Weights are cold: each run takes the next copy from a ring far larger than the caches. The share
// of the peak is the median, over rounds, of a case's rate against the FMA rate just before it,
// which holds still on a busy machine and as the clock changes.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/random.h"
#include "kernels/cpu/cpu.h"

enum { ROUNDS = 41, RING_BYTES = 384 << 20, TENSOR_BYTES = 16 << 20, PEAK_STEPS = 20000 };

#define DEFINE_PEAK(name, lanes, chains, attributes)                                         \
  attributes static double name(void) {                                                      \
    typedef float vec __attribute__((vector_size(4 * (lanes))));                             \
    volatile float seed = 0.999f;                                                            \
    vec a = (vec){0} + seed, b = 1 - a, sums[chains];                                        \
    _Pragma("GCC unroll 24") for (int j = 0; j < (chains); j++) sums[j] = a + (float)j;      \
    for (int i = 0; i < PEAK_STEPS; i++) {                                                   \
      _Pragma("GCC unroll 24") for (int j = 0; j < (chains); j++) sums[j] = sums[j] * a + b; \
    }                                                                                        \
    _Pragma("GCC unroll 24") for (int j = 0; j < (chains); j++) a += sums[j];                \
    for (int j = 0; j < (lanes); j++) seed += a[j];                                          \
    return 2.0 * (lanes) * (chains)*PEAK_STEPS;                                              \
  }
#ifdef __x86_64__
DEFINE_PEAK(spin_avx512, 16, 12, __attribute__((target("avx512f"))))
DEFINE_PEAK(spin_avx2, 8, 12, __attribute__((target("avx2,fma"))))
DEFINE_PEAK(spin_plain, 4, 12, )
#else
DEFINE_PEAK(spin_plain, 4, 24, )
#endif

// Leaves out the time in which another process had the core.
static double thread_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

// In FLOP/s.
static double peak(const kerf_isa *isa) {
  double (*spin)(void) = spin_plain;
#ifdef __x86_64__
  if (strstr(kerf_isa_name(isa), "avx512")) spin = spin_avx512;
  if (strstr(kerf_isa_name(isa), "avx2")) spin = spin_avx2;
#else
  (void)isa;
#endif
  double best = 0;
  for (int round = 0; round < 2; round++) {
    double start = thread_seconds(), flops = spin();
    best = fmax(best, flops / (thread_seconds() - start));
  }
  return best;
}

static kerf_arithmetic precision;  // From the command line.

// Every program has these slots, and uses some.
enum { INPUT, OUT, BIAS, SCALE, SLOT_COUNT };

typedef struct program {
  kerf_vinstruction instructions[32];
  kerf_vslot slots[SLOT_COUNT];
  int count;
} program;

static int emit(program *p, kerf_vcode code, int a, int b) {
  p->instructions[p->count] = (kerf_vinstruction){code, KERF_F32, a, b};
  return p->count++;
}

static int emit_reduce(program *p, kerf_opcode combiner, int x) {
  int index = emit(p, KERF_V_REDUCE, x, 0);
  p->instructions[index].immediate = combiner;
  return index;
}

static int with_slot(program *p, kerf_vcode code, int a, int slot) {
  p->instructions[p->count++] = (kerf_vinstruction){KERF_V_LOAD, KERF_F32, .immediate = slot};
  return emit(p, code, a, p->count - 1);
}

static int with_constant(program *p, kerf_vcode code, int a, float constant) {
  int index = emit(p, KERF_V_CONSTANT, 0, 0);
  memcpy(&p->instructions[index].immediate, &constant, sizeof constant);
  return emit(p, code, a, index);
}

typedef int (*formula)(program *p, int x);

static int bias(program *p, int x) { return with_slot(p, KERF_OP_ADD, x, BIAS); }
static int residual(program *p, int x) { return with_slot(p, KERF_OP_ADD, bias(p, x), INPUT); }
static int affine(program *p, int x) { return bias(p, with_slot(p, KERF_OP_MULTIPLY, x, SCALE)); }
static int relu(program *p, int x) { return with_constant(p, KERF_OP_MAXIMUM, affine(p, x), 0); }
static int residual_relu(program *p, int x) {
  return with_constant(p, KERF_OP_MAXIMUM, with_slot(p, KERF_OP_ADD, affine(p, x), INPUT), 0);
}
static int gelu(program *p, int x) {
  x = bias(p, x);
  int erf = emit(p, KERF_OP_ERF, with_constant(p, KERF_OP_MULTIPLY, x, 0.70710678f), 0);
  int half = with_constant(p, KERF_OP_MULTIPLY, x, 0.5f);
  return emit(p, KERF_OP_MULTIPLY, half, with_constant(p, KERF_OP_ADD, erf, 1));
}
static int gelu_erfc(program *p, int x) {
  x = bias(p, x);
  int scaled = with_constant(p, KERF_OP_MULTIPLY, emit(p, KERF_OP_NEGATE, x, 0), 0.70710678f);
  int half = with_constant(p, KERF_OP_MULTIPLY, x, 0.5f);
  return emit(p, KERF_OP_MULTIPLY, half, emit(p, KERF_OP_ERFC, scaled, 0));
}
static int hyperbolic(program *p, int x) { return emit(p, KERF_OP_TANH, x, 0); }
static int softmax(program *p, int x) {
  x = bias(p, with_constant(p, KERF_OP_MULTIPLY, x, 0.125f));
  int shifted = emit(p, KERF_OP_SUBTRACT, x, emit_reduce(p, KERF_OP_MAXIMUM, x));
  int powers = emit(p, KERF_OP_EXP, shifted, 0);
  return emit(p, KERF_OP_DIVIDE, powers, emit_reduce(p, KERF_OP_ADD, powers));
}
static int layer_norm(program *p, int x) {
  int mean = with_constant(p, KERF_OP_DIVIDE, emit_reduce(p, KERF_OP_ADD, x), 768);
  int centred = emit(p, KERF_OP_SUBTRACT, x, mean);
  int squares = emit_reduce(p, KERF_OP_ADD, emit(p, KERF_OP_MULTIPLY, centred, centred));
  int variance = with_constant(p, KERF_OP_DIVIDE, squares, 768);
  int scale = emit(p, KERF_OP_RSQRT, with_constant(p, KERF_OP_ADD, variance, 1e-5f), 0);
  return affine(p, emit(p, KERF_OP_MULTIPLY, centred, scale));
}

typedef enum kind {
  MATMUL,
  ATTENTION,
  CONVOLUTION,
  DEPTHWISE,
  PROGRAM,
  PACK,
  PACK_TRANSPOSED
} kind;

// For a convolution, m is the side of the output, k its channels and n its features. Attention has
// 12 heads of k.
typedef struct bench_case {
  const char *name;
  kind kind;
  int64_t m, k, n;
  formula formula;
  int64_t size, stride;
} bench_case;

static const bench_case cases[] = {
    {"bert projection", MATMUL, 128, 768, 768, bias},
    {"bert up, erf", MATMUL, 128, 768, 3072, gelu},
    {"bert up, erfc", MATMUL, 128, 768, 3072, gelu_erfc},
    {"bert down", MATMUL, 128, 3072, 768, residual},
    {"bert half projection", MATMUL, 128, 768, 384, bias},
    {"bert half output", MATMUL, 128, 384, 768, bias},
    {"bert half down", MATMUL, 128, 1536, 768, bias},
    {"bert batch down", MATMUL, 1024, 3072, 768, residual},
    {"bert attention", ATTENTION, 128, 64, 128, softmax},
    {"bert long attention", ATTENTION, 512, 64, 512, softmax},
    {"minilm up", MATMUL, 128, 384, 1536, gelu},
    {"minilm short down", MATMUL, 32, 1536, 384, residual},
    {"minilm attention", ATTENTION, 128, 32, 128, softmax},
    {"one row", MATMUL, 1, 2048, 1000, bias},
    {"resnet stem 7x7/2", CONVOLUTION, 112, 3, 64, relu, 7, 2},
    {"resnet 3x3", CONVOLUTION, 56, 64, 64, relu, 3, 1},
    {"resnet 3x3", CONVOLUTION, 28, 128, 128, relu, 3, 1},
    {"resnet 3x3", CONVOLUTION, 14, 256, 256, relu, 3, 1},
    {"resnet 3x3", CONVOLUTION, 7, 512, 512, relu, 3, 1},
    {"resnet expand", CONVOLUTION, 56, 64, 256, residual_relu, 1, 1},
    {"resnet expand", CONVOLUTION, 28, 128, 512, residual_relu, 1, 1},
    {"resnet expand", CONVOLUTION, 14, 256, 1024, residual_relu, 1, 1},
    {"resnet expand", CONVOLUTION, 7, 512, 2048, residual_relu, 1, 1},
    {"resnet reduce", CONVOLUTION, 56, 256, 64, relu, 1, 1},
    {"resnet reduce", CONVOLUTION, 14, 1024, 256, relu, 1, 1},
    {"resnet shortcut 1x1/2", CONVOLUTION, 28, 256, 512, affine, 1, 2},
    {"mobilenet depthwise", DEPTHWISE, 112, 32, 32, relu, 3, 1},
    {"mobilenet depthwise", DEPTHWISE, 14, 384, 384, relu, 3, 1},
    {"program layer norm", PROGRAM, 128, 1, 768, layer_norm},
    {"program layer norm", PROGRAM, 1024, 1, 32, layer_norm},
    {"program softmax", PROGRAM, 1024, 1, 32, softmax},
    {"program softmax", PROGRAM, 256, 1, 128, softmax},
    {"program softmax", PROGRAM, 8, 1, 4096, softmax},
    {"program gelu, erf", PROGRAM, 32, 1, 1024, gelu},
    {"program gelu, erfc", PROGRAM, 32, 1, 1024, gelu_erfc},
    {"program tanh", PROGRAM, 32, 1, 1024, hyperbolic},
    {"pack", PACK, 1, 768, 3072},
    {"pack transposed", PACK_TRANSPOSED, 1, 768, 3072},
};

static kerf_vprogram build(program *p, const bench_case *c, int64_t rows) {
  int result = c->formula(p, emit(p, c->kind == PROGRAM ? KERF_V_LOAD : KERF_V_TILE, 0, 0));
  kerf_vcode store = c->kind == ATTENTION ? KERF_V_STORE_TILE : KERF_V_STORE;
  p->instructions[p->count++] = (kerf_vinstruction){store, KERF_F32, result, .immediate = OUT};
  for (int s = 0; s < SLOT_COUNT; s++)
    p->slots[s] = (kerf_vslot){KERF_F32, {s < BIAS ? c->n : 0}, 1};
  return (kerf_vprogram){KERF_SHAPE(rows), c->n, p->count, SLOT_COUNT, p->instructions, p->slots};
}

typedef struct planned {
  const kerf_kernel *kernel;
  int own_buffers;
  double flops;  // Or 0, for a case that is timed by the element.
  int64_t elements;
  int64_t weights;  // In floats, of the operand that is cold.
} planned;

static planned plan_convolution(const kerf_cpu *cpu, kerf_arena *arena, const bench_case *c) {
  int64_t side = c->m * c->stride, groups = c->kind == DEPTHWISE ? c->k : 1;
  kerf_convolution convolution = {{1,
                                   c->k,
                                   {1, side, side},
                                   {1, c->m, c->m},
                                   {1, c->size, c->size},
                                   {1, c->stride, c->stride},
                                   {0, c->size / 2, c->size / 2},
                                   {1, 1, 1},
                                   {1, 1, 1}},
                                  c->n,
                                  groups};
  program p = {0};
  convolution.arithmetic = precision;
  convolution.epilogue = build(&p, c, c->m * c->m);
  int64_t weights = c->size * c->size * c->k / groups * c->n;
  double flops = 2.0 * (double)(c->m * c->m * weights);
  kerf_pack pack;
  if (kerf_convolution_packs(&convolution, &pack))
    weights = (int64_t)(kerf_packed_bytes(cpu->isa, &pack) / sizeof(float));
  return (planned){kerf_plan_convolution(cpu, arena, &convolution), 2, flops, .weights = weights};
}

static planned plan(const kerf_cpu *cpu, kerf_arena *arena, const bench_case *c) {
  program p = {0};
  int64_t m = c->m, k = c->k, n = c->n;
  double flops = 2.0 * (double)(m * k * n);
  if (c->kind == MATMUL) {
    kerf_matmul matmul = {{0},
                          m,
                          k,
                          n,
                          {{0}, k, 1},
                          .packed = true,
                          .epilogue = build(&p, c, m),
                          .arithmetic = precision};
    return (planned){kerf_plan_matmul(cpu, arena, &matmul), 2, flops, .weights = k * n};
  }
  if (c->kind == ATTENTION) {
    kerf_matrices heads = {{k}, 12 * k, 1}, keys = {{k}, 1, 12 * k};
    kerf_row_matmul attention = {
        {KERF_SHAPE(12), m, k, n, heads, keys, false, build(&p, c, 12 * m)}, k, heads, heads};
    return (planned){kerf_plan_row_matmul(cpu, arena, &attention), 4, 24 * flops};
  }
  if (c->kind == PROGRAM) {
    kerf_vprogram whole = build(&p, c, m);
    return (planned){kerf_plan_vprogram(cpu, arena, &whole), .elements = m * n};
  }
  if (c->kind == CONVOLUTION || c->kind == DEPTHWISE) return plan_convolution(cpu, arena, c);
  kerf_pack pack = {
      {0}, k, n, {{0}, c->kind == PACK ? n : 1, c->kind == PACK ? 1 : k}, .arithmetic = precision};
  return (planned){kerf_plan_pack(cpu, arena, &pack), 2, .elements = k * n, .weights = k * n};
}

typedef struct bench {
  kerf_cpu cpu;
  float *ring, *tensors[6];
  int64_t ring_at;
} bench;

static float *next_weights(bench *b, int64_t count) {
  count = (int64_t)kerf_align_up(count, 1024) + 16384;  // Packing pads, and kernels prefetch.
  if (b->ring_at + count > RING_BYTES / (int64_t)sizeof(float)) b->ring_at = 0;
  b->ring_at += count;
  return b->ring + b->ring_at - count;
}

static double time_once(bench *b, const planned *job, bool packs) {
  float **t = b->tensors;
  void *buffers[4 + SLOT_COUNT] = {t[0], job->weights ? next_weights(b, job->weights) : t[1], t[2],
                                   t[3]};
  if (packs) buffers[0] = next_weights(b, job->weights);
  memcpy(buffers + job->own_buffers, (void *[]){t[2], t[3], t[4], t[4] + 4096},
         SLOT_COUNT * sizeof(void *));
  double start = thread_seconds();
  job->kernel->run(job->kernel, buffers, t[5]);
  return thread_seconds() - start;
}

static int by_value(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static kerf_status measure(kerf_arena *arena, bench *b, const bench_case *c) {
  planned job = plan(&b->cpu, arena, c);
  if (job.kernel->scratch_bytes > TENSOR_BYTES) return kerf_out_of_memory();
  double best = INFINITY, shares[ROUNDS];
  for (int round = 0; round < ROUNDS; round++) {
    double limit = peak(b->cpu.isa), seconds = time_once(b, &job, c->kind >= PACK);
    best = fmin(best, seconds);
    shares[round] = job.flops / seconds / limit;
  }
  qsort(shares, ROUNDS, sizeof *shares, by_value);
  printf("%-22s %4" PRId64 " %4" PRId64 " %4" PRId64 " %9.1f us", c->name, c->m, c->k, c->n,
         best * 1e6);
  if (job.flops > 0) {
    printf(" %6.1f GFLOP/s %5.1f%% of peak\n", job.flops / best * 1e-9, 100 * shares[ROUNDS / 2]);
  } else {
    printf(" %6.3f ns per element\n", best * 1e9 / (double)job.elements);
  }
  return NULL;
}

static kerf_status run_case(bench *b, const bench_case *c) {
  KERF_RETURN_GUARDED(arena, measure(arena, b, c));
}

static float *random_floats(size_t bytes, float range) {
  float *values = kerf_alloc(bytes);
  kerf_random random = {bytes};
  for (size_t i = 0; values && i < bytes / sizeof *values; i++) {
    values[i] = range * (float)(2 * kerf_random_unit(&random) - 1);
  }
  return values;
}

static size_t cache_bytes(int name, size_t otherwise) {
  long bytes = sysconf(name);
  return bytes > 0 ? (size_t)bytes : otherwise;
}

static kerf_status run_all(bench *b, const char *filter) {
  KERF_TRY(kerf_choose_isa(&b->cpu.isa));
  KERF_TRY(kerf_pool_create(1, NULL, &b->cpu.pool));
  b->cpu.l1_bytes = cache_bytes(_SC_LEVEL1_DCACHE_SIZE, 32 << 10);
  b->cpu.l2_bytes = cache_bytes(_SC_LEVEL2_CACHE_SIZE, 512 << 10);
  b->ring = random_floats(RING_BYTES, 0.05f);
  if (!b->ring) return kerf_out_of_memory();
  for (size_t i = 0; i < KERF_COUNT(b->tensors); i++) {
    b->tensors[i] = random_floats(TENSOR_BYTES + i * 4096, 1);
    if (!b->tensors[i]) return kerf_out_of_memory();
  }
  printf("%s, FMA peak %.1f GFLOP/s; times and rates are the best of %d runs\n",
         kerf_isa_name(b->cpu.isa), peak(b->cpu.isa) * 1e-9, ROUNDS);
  for (size_t i = 0; i < KERF_COUNT(cases); i++) {
    if (strstr(cases[i].name, filter)) KERF_TRY(run_case(b, &cases[i]));
  }
  return NULL;
}

int main(int argc, char **argv) {
  bench b = {0};
  if (argc > 2 && strcmp(argv[2], "bf16") == 0) precision = KERF_BF16_BY_BF16;
  if (argc > 2 && strcmp(argv[2], "int8") == 0) precision = KERF_SCALED_I8;
  if (argc > 2 && strcmp(argv[2], "int16") == 0) precision = KERF_SCALED_I16;
  if (argc > 2 && !precision) {
    fprintf(stderr, "the precision must be bf16 or int8\n");
    return 2;
  }
  kerf_status status = run_all(&b, argc > 1 ? argv[1] : "");
  int exit_status = status != NULL;
  if (status) fprintf(stderr, "%s\n", kerf_status_message(status));
  kerf_status_free(status);
  kerf_pool_destroy(b.cpu.pool);
  kerf_free(b.ring);
  for (size_t i = 0; i < KERF_COUNT(b.tensors); i++) kerf_free(b.tensors[i]);
  return exit_status;
}
