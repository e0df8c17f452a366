// The vector interpreter's loops of arithmetic, comparisons and bits.
#include <math.h>

#include "kernels/cpu/isa/functions.h"
#include "kernels/cpu/isa/map.h"

#define BITS(x) (8 * (int)sizeof((x)[0]))

// Each of these lists has X(type, code, unroll, result), of the operands a, b and c.
#define EACH_OF_ANY_TYPE(X, T)              \
  X(T, V_EQUAL, 2, (a == b) & 1)            \
  X(T, V_NOT_EQUAL, 2, (a != b) & 1)        \
  X(T, V_LESS, 2, (a < b) & 1)              \
  X(T, V_LESS_EQUAL, 2, (a <= b) & 1)       \
  X(T, OP_MAXIMUM, 4, v##T##_maximum(a, b)) \
  X(T, OP_MINIMUM, 4, v##T##_minimum(a, b))

// F is the prefix of the type's functions.
#define EACH_OF_FLOATS(X, T, F)                                                  \
  EACH_OF_ANY_TYPE(X, T)                                                         \
  X(T, OP_ADD, 4, a + b)                                                         \
  X(T, OP_SUBTRACT, 4, a - b)                                                    \
  X(T, OP_MULTIPLY, 4, (a) * (b))                                                \
  X(T, OP_DIVIDE, 4, a / b)                                                      \
  X(T, OP_NEGATE, 4, -a)                                                         \
  X(T, OP_ABS, 4, F##_abs(a))                                                    \
  X(T, OP_SIGN, 2, SELECT(a > 0, F##_splat(1), SELECT(a < 0, F##_splat(-1), a))) \
  X(T, OP_SQRT, 1, F##_sqrt(a))                                                  \
  X(T, OP_RSQRT, 1, 1 / F##_sqrt(a))                                             \
  X(T, OP_FLOOR, 1, F##_floor(a))                                                \
  X(T, OP_CEIL, 1, -F##_floor(-a))                                               \
  X(T, OP_ROUND_EVEN, 1, F##_round_even(a))                                      \
  X(T, OP_ROUND_AFZ, 4, F##_round_away(a))                                       \
  X(T, V_MULTIPLY_ADD, 4, (a) * (b) + c)

// U is the unsigned vector of the same size as T.
#define EACH_OF_INTEGERS(X, T, U)          \
  EACH_OF_ANY_TYPE(X, T)                   \
  X(T, OP_SIGN, 2, (a < 0) - (a > 0))      \
  X(T, OP_DIVIDE, 1, QUOTIENT(T, U, a, b)) \
  X(T, OP_REMAINDER, 1, (U)a - QUOTIENT(T, U, a, b) * (U)b)

// These have one loop for signed and unsigned lanes. T is unsigned, and S is the signed vector.
#define EACH_OF_BITS(X, T, S)                                                           \
  X(T, OP_ADD, 4, a + b)                                                                \
  X(T, OP_SUBTRACT, 4, a - b)                                                           \
  X(T, OP_MULTIPLY, 4, (a) * (b))                                                       \
  X(T, OP_NEGATE, 2, -a)                                                                \
  X(T, OP_ABS, 2, SELECT((S)a < 0, -a, a))                                              \
  X(T, OP_AND, 4, (a) & (b))                                                            \
  X(T, OP_OR, 4, a | b)                                                                 \
  X(T, OP_XOR, 4, a ^ b)                                                                \
  X(T, OP_SHIFT_LEFT, 4, (a << (b & (BITS(a) - 1))) & (v##T)(b < BITS(a)))              \
  X(T, OP_SHIFT_RIGHT_LOGICAL, 4, (a >> (b & (BITS(a) - 1))) & (v##T)(b < BITS(a)))     \
  X(T, OP_SHIFT_RIGHT_ARITHMETIC, 2, (S)a >> (((S)b | (b >= BITS(a))) & (BITS(a) - 1))) \
  X(T, OP_POPCNT, 1, count_##T(a))                                                      \
  X(T, OP_CLZ, 1, BITS(a) - count_##T(smear_##T(a)))                                    \
  X(T, OP_SELECT, 4, SELECT(a == 0, c, b))

// Doubles hold 32-bit integers exactly, and so does a truncated quotient of them.
#define DIVIDE_i32(a, b) CONVERT(CONVERT(a, two_vf64) / CONVERT(b, two_vf64), vi32)
#define DIVIDE_u32(a, b) CONVERT(CONVERT(a, two_vf64) / CONVERT(b, two_vf64), vu32)
#define DIVIDE_i64(a, b) ((a) / (b))
#define DIVIDE_u64(a, b) ((a) / (b))
// As XLA's: all ones for a divisor of 0. Dividing by -1 may overflow, so it negates instead.
#define IS_MINUS_ONE(b) (((b) < 0) & (~(b) == 0))
#define QUOTIENT(T, U, a, b)                                                        \
  (SELECT(IS_MINUS_ONE(b), -(U)(a),                                                 \
          (U)DIVIDE_##T(a, SELECT(((b) == 0) | IS_MINUS_ONE(b), ((b)&0) + 1, b))) | \
   (U)((b) == 0))

// A step of the bits, outward or inward. From a zero it is outward, with the sign of `b`.
#define STEPPED(U, a, b)                                           \
  SELECT((a) == 0, ((U)(b) >> (BITS(a) - 1) << (BITS(a) - 1)) + 1, \
         (U)(a) - ((U)(((a) < (b)) == ((a) > 0)) | 1))
#define NEXT_AFTER(U, a, b)                                          \
  SELECT(((a) < (b)) | ((a) > (b)), (__typeof__(a))STEPPED(U, a, b), \
         SELECT((a) == (b), b, (a) + (b)))

INLINE vu32 count_u32(vu32 x) {
  x -= (x >> 1) & 0x55555555;
  x = (x & 0x33333333) + ((x >> 2) & 0x33333333);
  return (((x + (x >> 4)) & 0x0f0f0f0f) * 0x01010101) >> 24;
}

INLINE vu64 count_u64(vu64 x) {
  vu64 halves = (vu64)count_u32((vu32)x);
  return (halves + (halves >> 32)) & 0xff;
}

// Sets all the bits below the highest that is set.
INLINE vu32 smear_u32(vu32 x) {
  UNROLL for (int shift = 1; shift < 32; shift *= 2) x |= x >> shift;
  return x;
}

INLINE vu64 smear_u64(vu64 x) {
  UNROLL for (int shift = 1; shift < 64; shift *= 2) x |= x >> shift;
  return x;
}

// Of the even lanes of 32 bits, and of the odd ones.
INLINE vu64 high_products(vu64 a, vu64 b) {
  return ((a & UINT32_MAX) * (b & UINT32_MAX)) >> 32 |
         (((a >> 32) * (b >> 32)) & ~(uint64_t)UINT32_MAX);
}

INLINE vf32 clamp(vf32 x, vf32 low, vf32 high) { return vf_at_most(vf_at_least(x, low), high); }
INLINE vf32 without_nan(vf32 x) { return (vf32)((vi32)x & (x <= INFINITY)); }

#define EACH_TYPED_LOOP(X)                                                                 \
  EACH_OF_FLOATS(X, f32, vf)                                                               \
  EACH_OF_FLOATS(X, f64, vd)                                                               \
  EACH_OF_INTEGERS(X, i32, vu32)                                                           \
  EACH_OF_INTEGERS(X, u32, vu32)                                                           \
  EACH_OF_INTEGERS(X, i64, vu64)                                                           \
  EACH_OF_INTEGERS(X, u64, vu64)                                                           \
  EACH_OF_BITS(X, u32, vi32)                                                               \
  EACH_OF_BITS(X, u64, vi64)                                                               \
  X(u32, V_ROTATE_XOR, 4, (a << (b & 31) | a >> (-b & 31)) ^ c)                            \
  X(f32, OP_NEXT_AFTER, 1, NEXT_AFTER(vu32, a, b))                                         \
  X(f64, OP_NEXT_AFTER, 1, NEXT_AFTER(vu64, a, b))                                         \
  X(u32, OP_MULHI, 2, high_products((vu64)a, (vu64)b))                                     \
  X(f32, V_ROUND_TO_F16, 2, vf_round_to_f16(a))                                            \
  X(f32, V_ROUND_TO_BF16, 2, vf_round_to_bf16(a))                                          \
  X(f32, V_CLAMP, 4, clamp(a + b * 0.0f, b, c)) /* A -0 becomes 0 unless b is negative. */ \
  X(f32, V_CLAMP_TO_INT, 4, CONVERT(clamp(without_nan(a), b, c), vi32))

EACH_TYPED_LOOP(DEFINE_LOOP)

kerf_vloop PER_ISA(loop)(kerf_vcode code, kerf_dtype lane) {
  static const kerf_vloop loops[KERF_V_LOOP_COUNT][KERF_DTYPE_COUNT] = {
      [KERF_V_SOFTMAX][KERF_F32] = PER_ISA(softmax),
      [KERF_V_GELU][KERF_F32] = PER_ISA(gelu),
      [KERF_V_TANH_GELU][KERF_F32] = PER_ISA(tanh_gelu),
      [KERF_V_ADD_ROWS][KERF_F32] = PER_ISA(add_rows),
      EACH_TYPED_LOOP(LIST_LOOP)};
  if (code == KERF_V_LOAD) return PER_ISA(load);
  if (code == KERF_V_TAKE) return PER_ISA(take);
  if (code == KERF_V_STORE) return PER_ISA(store);
  if (loops[code][lane]) return loops[code][lane];
  if (kerf_dtype_is_float(lane)) return PER_ISA(function_loop)(code, lane);
  return loops[code][kerf_dtype_size(lane) == 8 ? KERF_U64 : KERF_U32];
}
