// Picks the build of the microkernels that suits this CPU.
#include "kernels/cpu/isa.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#if defined(__x86_64__)
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

#include "kernels/cpu/matmul/narrow.h"

// One build, or an extension of it that changes only the narrow products.
typedef struct candidate {
  const kerf_isa *isa;
  bool (*runs_here)(void);
  const char *extended_name;
  const kerf_narrow_loops *narrow;
} candidate;

static bool always(void) { return true; }

#if defined(__x86_64__)
// Every CPU with both of these has F16C too, which clang 14 cannot ask about.
static bool has_avx2(void) {
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

static bool has_avx512(void) {
  return has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
         __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
}

#if defined(KERF_EXTENSIONS)
static bool has_avx2_vnni(void) {
  unsigned features = 0, unused;  // clang 14 cannot ask about this one by name.
  __get_cpuid_count(7, 1, &features, &unused, &unused, &unused);
  return has_avx2() && (features & bit_AVXVNNI);
}

static bool has_avx512_vnni(void) { return has_avx512() && __builtin_cpu_supports("avx512vnni"); }

static bool has_avx512_bf16(void) {
  return has_avx512_vnni() && __builtin_cpu_supports("avx512bf16");
}

// Linux lets a process use the tile registers only after it has asked.
static bool has_avx512_amx(void) {
  enum {
    BF16_TILES_AND_INT8 = 1 << 22 | 1 << 24 | 1 << 25,
    ASK_FOR_STATE = 0x1023,
    TILE_DATA = 18
  };
  unsigned features = 0, unused;
  __get_cpuid_count(7, 0, &unused, &unused, &unused, &features);
  return has_avx512_bf16() && (features & BF16_TILES_AND_INT8) == BF16_TILES_AND_INT8 &&
         syscall(SYS_arch_prctl, ASK_FOR_STATE, TILE_DATA) == 0;
}
#endif
#elif defined(__aarch64__) && defined(KERF_EXTENSIONS)
static bool has_neon_dot(void) { return getauxval(AT_HWCAP) & HWCAP_ASIMDDP; }

static bool has_neon_mmla(void) {
  return has_neon_dot() && (getauxval(AT_HWCAP2) & HWCAP2_I8MM) &&
         (getauxval(AT_HWCAP2) & HWCAP2_BF16);
}
#endif

// The best comes first.
static const candidate candidates[] = {
#if defined(__x86_64__)
#if defined(KERF_EXTENSIONS)
    {&kerf_avx512_isa, has_avx512_amx, "avx512_amx", &kerf_avx512_amx_narrow},
    {&kerf_avx512_isa, has_avx512_bf16, "avx512_bf16", &kerf_avx512_bf16_narrow},
    {&kerf_avx512_isa, has_avx512_vnni, "avx512_vnni", &kerf_avx512_vnni_narrow},
#endif
    {&kerf_avx512_isa, has_avx512},
#if defined(KERF_EXTENSIONS)
    {&kerf_avx2_isa, has_avx2_vnni, "avx2_vnni", &kerf_avx2_vnni_narrow},
#endif
    {&kerf_avx2_isa, has_avx2},
#elif defined(__aarch64__)
#if defined(KERF_EXTENSIONS)
    {&kerf_neon_isa, has_neon_mmla, "neon_mmla", &kerf_neon_mmla_narrow},
    {&kerf_neon_isa, has_neon_dot, "neon_dot", &kerf_neon_dot_narrow},
#endif
    {&kerf_neon_isa, always},
#endif
    {&kerf_generic_isa, always}};

static kerf_isa builds[KERF_COUNT(candidates)];
static const kerf_isa *supported[KERF_COUNT(candidates) + 1];

static void find_supported(void) {
  for (size_t i = 0, count = 0; i < KERF_COUNT(candidates); i++) {
    if (!candidates[i].runs_here()) continue;
    builds[i] = *candidates[i].isa;
    if (candidates[i].narrow) {
      builds[i].name = candidates[i].extended_name;
      builds[i].narrow = candidates[i].narrow;
    }
    supported[count++] = &builds[i];
  }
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
  if (arithmetic == KERF_F64_BY_F64) return 0.5;
  return arithmetic ? isa->narrow->sizes(arithmetic, 1).speedup : 1;
}

void kerf_sum_f32(const kerf_isa *isa, float *out, const float *const *inputs, int input_count,
                  size_t count) {
  isa->sum(out, inputs, input_count, count);
}
