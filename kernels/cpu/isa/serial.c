// The loops in which a result may depend on the one before: scans and scatters, for each combiner.
#include "graph/ops/common/elementwise.h"
#include "kernels/cpu/isa/build.h"

// IEEE's, without a branch, as vec.h has it for vectors.
#define DEFINE_MINIMUM(T, U)                    \
  INLINE T minimum_##T(T a, T b) {              \
    union {                                     \
      T value;                                  \
      U bits;                                   \
    } x = {b < a ? b : a}, y = {a < b ? a : b}; \
    x.bits |= y.bits;                           \
    return x.value;                             \
  }
DEFINE_MINIMUM(float, uint32_t)
DEFINE_MINIMUM(double, uint64_t)

// X(dtype, element, running value, combiner, result of a and b)
#define EACH_OF_FLOATS(X, D, T)             \
  X(D, T, double, ADD, a + b)               \
  X(D, T, double, MULTIPLY, (a) * (b))      \
  X(D, T, T, MAXIMUM, -minimum_##T(-a, -b)) \
  X(D, T, T, MINIMUM, minimum_##T(a, b))
#define EACH_EXTREME(X, D, T) X(D, T, T, MAXIMUM, a > b ? a : b) X(D, T, T, MINIMUM, a < b ? a : b)
// The unsigned type's loops serve the signed one too, but for the extremes.
#define EACH_OF_INTEGERS(X, bits, A)                 \
  EACH_EXTREME(X, I##bits, int##bits##_t)            \
  EACH_EXTREME(X, U##bits, uint##bits##_t)           \
  X(U##bits, uint##bits##_t, A, ADD, a + b)          \
  X(U##bits, uint##bits##_t, A, MULTIPLY, (a) * (b)) \
  X(U##bits, uint##bits##_t, A, AND, (a) & (b))      \
  X(U##bits, uint##bits##_t, A, OR, a | b)
#define EACH_COMBINER(X)            \
  EACH_OF_FLOATS(X, F32, float)     \
  EACH_OF_FLOATS(X, F64, double)    \
  EACH_OF_INTEGERS(X, 8, uint32_t)  \
  EACH_OF_INTEGERS(X, 16, uint32_t) \
  EACH_OF_INTEGERS(X, 32, uint32_t) \
  EACH_OF_INTEGERS(X, 64, uint64_t)
#define EACH_REPLACEMENT(X)             \
  X(U8, uint8_t, uint8_t, SELECT, b)    \
  X(U16, uint16_t, uint16_t, SELECT, b) \
  X(U32, uint32_t, uint32_t, SELECT, b) X(U64, uint64_t, uint64_t, SELECT, b)

// Compilers make vectors of a loop with this constant count.
enum { CHUNK = 16 };
enum { RUNS_AHEAD = 6 };

#define DEFINE_SCATTER(D, T, A, code, result)                                                    \
  typedef T D##_##code##_element __attribute__((aligned(1)));                                    \
  typedef A D##_##code##_running;                                                                \
  INLINE A D##_##code(KERF_UNUSED A a, A b) { return result; }                                   \
  INLINE T D##_##code##_update(KERF_UNUSED T a, T b) {                                           \
    return sizeof(T) < 4 ? (T)D##_##code(a, b) : (T)(result);                                    \
  }                                                                                              \
  INLINE void update_##D##_##code(D##_##code##_element *restrict table,                          \
                                  const D##_##code##_element *restrict updates, int64_t count) { \
    for (int64_t j = 0; j < count; j++) table[j] = D##_##code##_update(table[j], updates[j]);    \
  }                                                                                              \
  static void scatter_##D##_##code(const kerf_scatter_block *block) {                            \
    const kerf_scatter_block s = *block;                                                         \
    D##_##code##_element *table = s.table;                                                       \
    const D##_##code##_element *updates = s.updates;                                             \
    for (int64_t i = 0; i < s.count && s.run == 1; i++)                                          \
      if (s.offsets[i] >= 0) update_##D##_##code(table + s.offsets[i], updates + i * s.step, 1); \
    for (int64_t i = 0; i < s.count && s.run > 1; i++, updates += s.step) {                      \
      int64_t j = 0, at = s.offsets[i],                                                          \
              next = kerf_max(s.offsets[kerf_min(i + RUNS_AHEAD, s.count - 1)], 0);              \
      if (at < 0) continue;                                                                      \
      for (; j + CHUNK <= s.run; j += CHUNK) {                                                   \
        __builtin_prefetch(table + next + j);                                                    \
        update_##D##_##code(table + at + j, updates + j, CHUNK);                                 \
      }                                                                                          \
      update_##D##_##code(table + at + j, updates + j, s.run - j);                               \
    }                                                                                            \
  }

#define DEFINE_SCAN(D, T, A, code, result)                                                      \
  INLINE void step_##D##_##code(D##_##code##_running *restrict totals,                          \
                                const D##_##code##_element *restrict in,                        \
                                D##_##code##_element *restrict out, int64_t count) {            \
    for (int64_t j = 0; j < count; j++) out[j] = (T)(totals[j] = D##_##code(totals[j], in[j])); \
  }                                                                                             \
  static void scan_##D##_##code(const kerf_scan_block *block) {                                 \
    const kerf_scan_block s = *block;                                                           \
    const D##_##code##_element *in = s.in;                                                      \
    D##_##code##_element *out = s.out;                                                          \
    A totals[KERF_WIDEST_SCAN];                                                                 \
    A total = totals[0] = in[0];                                                                \
    for (int64_t j = 0; j < s.width; j++) totals[j] = out[j] = in[j];                           \
    for (int64_t i = 1; i < s.length && s.width == 1; i++)                                      \
      step_##D##_##code(&total, in + i * s.step, out + i * s.out_step, 1);                      \
    for (int64_t i = 1; i < s.length && s.width > 1; i++) {                                     \
      int64_t j = 0, from = i * s.step, to = i * s.out_step;                                    \
      for (; j + CHUNK <= s.width; j += CHUNK)                                                  \
        step_##D##_##code(totals + j, in + from + j, out + to + j, CHUNK);                      \
      step_##D##_##code(totals + j, in + from + j, out + to + j, s.width - j);                  \
    }                                                                                           \
  }

EACH_COMBINER(DEFINE_SCATTER)
EACH_REPLACEMENT(DEFINE_SCATTER)
// NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): it loses count of the totals that are set.
EACH_COMBINER(DEFINE_SCAN)

typedef struct loops {
  kerf_scan_loop scan;
  kerf_scatter_loop scatter;
} loops;
#define LIST_BOTH(D, T, A, code, result) \
  [KERF_OP_##code][KERF_##D] = {scan_##D##_##code, scatter_##D##_##code},
#define LIST_SCATTER(D, T, A, code, result) \
  [KERF_OP_##code][KERF_##D] = {NULL, scatter_##D##_##code},

static loops loops_of(kerf_opcode combiner, kerf_dtype dtype) {
  static const loops table[KERF_OP_COUNT][KERF_DTYPE_COUNT] = {EACH_COMBINER(LIST_BOTH)
                                                                   EACH_REPLACEMENT(LIST_SCATTER)};
  if (dtype == KERF_BOOL && combiner == KERF_OP_ADD) combiner = KERF_OP_OR;
  bool is_typed =
      table[combiner][dtype].scatter || (kerf_dtype_is_float(dtype) && combiner != KERF_REPLACE);
  return table[combiner][is_typed ? dtype : kerf_unsigned_dtype(dtype)];
}

kerf_scan_loop PER_ISA(scan_loop)(kerf_opcode combiner, kerf_dtype dtype) {
  return loops_of(combiner, dtype).scan;
}

kerf_scatter_loop PER_ISA(scatter_loop)(kerf_opcode combiner, kerf_dtype dtype) {
  return loops_of(combiner, dtype).scatter;
}
