// Picks the build of the microkernels that suits this CPU.
#include "kernels/cpu/isa.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

#include "base/clock.h"
#include "kernels/cpu/matmul/narrow.h"

enum { MOST_ISAS = 6 };
static kerf_isa builds[MOST_ISAS];
static const kerf_isa *supported[MOST_ISAS + 1];
static int supported_count;

// Each is better than those before it.
static void add(kerf_isa isa) {
  builds[supported_count] = isa;
  for (int i = supported_count; i > 0; i--) supported[i] = supported[i - 1];
  supported[0] = &builds[supported_count++];
}

#if defined(KERF_EXTENSIONS)
static void extend(kerf_isa isa, const char *name, const kerf_narrow_loops *narrow) {
  isa.name = name;
  isa.narrow = narrow;
  add(isa);
}
#endif

#if defined(__x86_64__) && defined(KERF_EXTENSIONS)
// The least time that one tile of zeros takes.
static double time_bf16(const kerf_isa *isa) {
  enum { DEPTH = 128, COLUMNS = 64, ROUNDS = 50 };
  _Alignas(KERF_CACHE_LINE) char zeros[(DEPTH * 2 + 8) * COLUMNS] = {0};
  float out[KERF_TILE_ROWS * COLUMNS];
  kerf_narrow_strip strip = {
      KERF_BF16_BY_BF16,     KERF_TILE_ROWS,   DEPTH, COLUMNS, zeros, zeros, .out = out,
      .out_stride = COLUMNS, .prefetch = zeros};
  double best = INFINITY;
  for (int round = 0; round < ROUNDS; round++) {
    double start = kerf_now();
    isa->narrow->multiply(&strip);
    best = fmin(best, kerf_now() - start);
  }
  return best;
}

// A CPU may do BF16's dot product more slowly than the two FMAs that give the same bits.
static void extend_with_bf16(void) {
  extend(kerf_avx512_isa, "avx512_bf16", &kerf_avx512_bf16_narrow);
  const kerf_isa *with = supported[0], *without = supported[1];
  double before = time_bf16(without), native = time_bf16(with);
  if (native <= fmin(before, time_bf16(without))) return;
  supported[0] = without;
  supported[1] = with;
}

static void extend_avx2(void) {
  unsigned features = 0, unused;  // clang 14 cannot ask about this one by name.
  __get_cpuid_count(7, 1, &features, &unused, &unused, &unused);
  if (features & bit_AVXVNNI) extend(kerf_avx2_isa, "avx2_vnni", &kerf_avx2_vnni_narrow);
}

static void extend_avx512(void) {
  if (!__builtin_cpu_supports("avx512vnni")) return;
  extend(kerf_avx512_isa, "avx512_vnni", &kerf_avx512_vnni_narrow);
  if (__builtin_cpu_supports("avx512bf16")) extend_with_bf16();
}
#elif defined(__x86_64__)
static void extend_avx2(void) {}
static void extend_avx512(void) {}
#endif

static void find_supported(void) {
  add(kerf_generic_isa);
#if defined(__x86_64__)
  // Every CPU with both of these has F16C too, which clang 14 cannot ask about.
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return;
  add(kerf_avx2_isa);
  extend_avx2();
  if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512dq") ||
      !__builtin_cpu_supports("avx512bw") || !__builtin_cpu_supports("avx512vl")) {
    return;
  }
  add(kerf_avx512_isa);
  extend_avx512();
#elif defined(__aarch64__)
  add(kerf_neon_isa);
#if defined(KERF_EXTENSIONS)
  if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) extend(kerf_neon_isa, "neon_dot", &kerf_neon_dot_narrow);
#endif
#endif
}

const kerf_isa *const *kerf_supported_isas(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, find_supported);
  return supported;
}

kerf_status kerf_choose_isa(const kerf_isa **out) {
  const char *wanted = getenv("KERF_ISA");
  char names[128] = "";
  for (const kerf_isa *const *isa = kerf_supported_isas(); *isa; isa++) {
    if (!wanted || !*wanted || strcmp(wanted, (*isa)->name) == 0) {
      *out = *isa;
      return NULL;
    }
    if (*names) strncat(names, ", ", sizeof names - strlen(names) - 1);
    strncat(names, (*isa)->name, sizeof names - strlen(names) - 1);
  }
  return KERF_ERROR(KERF_INVALID, "KERF_ISA is '%s', but this CPU runs only: %s", wanted, names);
}

const char *kerf_isa_name(const kerf_isa *isa) { return isa->name; }

double kerf_speedup(const kerf_isa *isa, kerf_arithmetic arithmetic) {
  return arithmetic ? isa->narrow->sizes(arithmetic, 1).speedup : 1;
}

void kerf_sum_f32(const kerf_isa *isa, float *out, const float *const *inputs, int input_count,
                  size_t count) {
  isa->sum(out, inputs, input_count, count);
}
