// The vector interpreter's loops of transcendental functions.
//
// Those that models spend their time in are kerf's own, in functions.h. The rest come from the C
// library: as vectors from glibc's libmvec where it has them, and otherwise a lane at a time.
#include <math.h>

#include "graph/ops/common/special.h"
#include "kernels/cpu/isa/functions.h"
#include "kernels/cpu/isa/map.h"

#define LANE_BY_LANE(V, name, element)                                        \
  INLINE V library_##name(V a, KERF_UNUSED V b) {                             \
    for (int i = 0; i < (int)(sizeof a / sizeof a[0]); i++) a[i] = (element); \
    return a;                                                                 \
  }

// The names are those of the x86-64 vector function ABI, such as _ZGVdN8v_sinf.
#ifdef LIBMVEC_f32
#define PASTE(prefix, rest) prefix##rest
#define MANGLED(prefix, rest) PASTE(prefix, rest)
#define UNARY(T, name)                                     \
  v##T MANGLED(LIBMVEC_##T, v_##name)(v##T);               \
  INLINE v##T library_##name(v##T a, KERF_UNUSED v##T b) { \
    return MANGLED(LIBMVEC_##T, v_##name)(a);              \
  }
#define BINARY(T, name)                             \
  v##T MANGLED(LIBMVEC_##T, vv_##name)(v##T, v##T); \
  INLINE v##T library_##name(v##T a, v##T b) { return MANGLED(LIBMVEC_##T, vv_##name)(a, b); }
#else
#define UNARY(T, name) LANE_BY_LANE(v##T, name, name(a[i]))
#define BINARY(T, name) LANE_BY_LANE(v##T, name, name(a[i], b[i]))
#endif

// X(type, code, kind, the C library's name). `f` ends the names of the type's functions.
#define EACH_OF_BOTH_TYPES(X, T, f) \
  X(T, OP_CBRT, UNARY, cbrt##f)     \
  X(T, OP_EXPM1, UNARY, expm1##f)   \
  X(T, OP_LOG1P, UNARY, log1p##f)   \
  X(T, OP_SIN, UNARY, sin##f)       \
  X(T, OP_COS, UNARY, cos##f)       \
  X(T, OP_TAN, UNARY, tan##f)       \
  X(T, OP_ASIN, UNARY, asin##f)     \
  X(T, OP_ACOS, UNARY, acos##f)     \
  X(T, OP_ATAN, UNARY, atan##f)     \
  X(T, OP_SINH, UNARY, sinh##f)     \
  X(T, OP_COSH, UNARY, cosh##f)     \
  X(T, OP_ASINH, UNARY, asinh##f)   \
  X(T, OP_ACOSH, UNARY, acosh##f)   \
  X(T, OP_ATANH, UNARY, atanh##f)   \
  X(T, OP_ATAN2, BINARY, atan2##f)

#define EACH_OF_THE_LIBRARY(X)  \
  EACH_OF_BOTH_TYPES(X, f32, f) \
  EACH_OF_BOTH_TYPES(X, f64, )  \
  X(f64, OP_EXP, UNARY, exp)    \
  X(f64, OP_LOG, UNARY, log)    \
  X(f64, OP_ERF, UNARY, erf)    \
  X(f64, OP_ERFC, UNARY, erfc)

#define DEFINE_LIBRARY_LOOP(T, code, kind, name) \
  kind(T, name) DEFINE_LOOP(T, code, 1, library_##name(a, b))
EACH_OF_THE_LIBRARY(DEFINE_LIBRARY_LOOP)

INLINE vf64 vd_logistic(vf64 x) {
  vf64 small = library_exp(-vd_abs(x), x);
  return SELECT(x < 0, small, vd_splat(1)) / (1 + small);
}

// t / (t + 2), where t = e^2x - 1 comes from Taylor's series on what is left after powers of two.
INLINE vf64 vd_tanh(vf64 x) {
  const double rounder = 0x1.8p52 + 1023, ln2_high = 0x1.62e42fee00000p-1,
               ln2_low = 0x1.a39ef35793c76p-33;
  vf64 twice = 2 * vd_abs(x);
  twice = SELECT(twice > 40, vd_splat(40), twice);
  vf64 rounded = twice * M_LOG2E + rounder, n = rounded - rounder,
       r = twice - n * ln2_high - n * ln2_low;
  double coefficient = 1.0 / 6227020800;  // 13!
  vf64 sum = vd_splat(coefficient);
  UNROLL for (int k = 13; k > 2; k--) sum = vd_multiply_add(sum, r, vd_splat(coefficient *= k));
  vf64 power = (vf64)((vu64)rounded << 52);
  vf64 t = vd_multiply_add(vd_multiply_add(sum, r * r, r), power, power - 1);
  return vd_with_sign_of(t / (t + 2), x);
}

// The C library takes a step for each bit of the quotient. An FMA is exact where that is small.
INLINE double quick_fmod(double a, double b) {
  double quotient = trunc(fabs(a / b)), rest = fma(-quotient, fabs(b), fabs(a));
  return quotient < 0x1p52 && rest >= 0 && rest < fabs(b) ? copysign(rest, a) : fmod(a, b);
}
LANE_BY_LANE(vf32, fmodf, (float)quick_fmod(a[i], b[i]))
LANE_BY_LANE(vf64, fmod, quick_fmod(a[i], b[i]))

// The library takes its slow path for a negative base, so the sign is dealt with here.
#define DEFINE_POWER(T, F, name)                                                                  \
  BINARY(T, name)                                                                                 \
  INLINE v##T power_##T(v##T a, v##T b) {                                                         \
    v##T size = library_##name(F##_abs(a), b), half = b * 0.5f;                                   \
    v##T y =                                                                                      \
        SELECT((F##_floor(b) == b) & (F##_floor(half) != half), F##_with_sign_of(size, a), size); \
    return SELECT((a < 0) & (a > -INFINITY) & (F##_floor(b) != b), F##_splat(NAN), y);            \
  }
DEFINE_POWER(f32, vf, powf)
DEFINE_POWER(f64, vd, pow)

// The lanes that are not `usual` get the reference's answer.
INLINE vf64 patched(vf64 y, vi64 usual, vf64 x, double (*exact)(double)) {
  for (int i = 0; i < LANES / 2; i++)
    if (!usual[i]) y[i] = exact(x[i]);
  return y;
}

// One of Halley's steps from the f32 estimate.
INLINE vf64 vd_erf_inv(vf64 x) {
  vf64 size = vd_abs(x), gap = (1 - size) * (1 + size), y = size;
  vf32 gaps = vf_splat(1);
  for (int i = 0; i < LANES / 2; i++) gaps[i] = (float)gap[i];
  vf32 slopes = erf_inv_slope(gaps);
  for (int i = 0; i < LANES / 2; i++) y[i] *= slopes[i];
  vf64 excess = SELECT(size < 0.5, library_erf(y, y) - size, (1 - size) - library_erfc(y, y));
  y -= excess / (M_2_SQRTPI * library_exp(-y * y, y) + y * excess);
  return patched(vd_with_sign_of(y, x), (gap > 0x1p-23) & (size > 0x1p-1000), x, kerf_erf_inv);
}

// These two are good enough for f32. A recurrence takes x up by 8, where Stirling's series serves.
INLINE vf64 rising_product(vf64 x, vf64 *derivative) {
  vf64 product = x;
  *derivative = vd_splat(1);
  UNROLL for (int i = 1; i < 8; i++) {
    *derivative = *derivative * (x + i) + product;
    product *= x + i;
  }
  return product;
}

INLINE vf64 stirling_terms(vf64 z, bool of_lgamma) {
  static const double bernoulli[] = {1.0 / 6,  -1.0 / 30,     1.0 / 42, -1.0 / 30,
                                     5.0 / 66, -691.0 / 2730, 7.0 / 6};
  vf64 square = 1 / (z * z), sum = vd_splat(0);
  UNROLL for (int k = KERF_COUNT(bernoulli); k > 0; k--) sum =
      (sum + bernoulli[k - 1] / (2 * k * (of_lgamma ? 2 * k - 1 : 1))) * square;
  return sum;
}

static double scalar_lgamma(double x) { return lgamma_r(x, &(int){0}); }

INLINE vf64 rough_lgamma(vf64 x) {
  const double half_log_two_pi = 0.91893853320467274178;
  vf64 z = x + 8, unused;
  vf64 y = (z - 0.5) * library_log(z, z) - z + half_log_two_pi + stirling_terms(z, true) * z -
           library_log(rising_product(x, &unused), x);
  return patched(y, (x > 0) & (x < 1e30) & (vd_abs(y) > 1e-5), x, scalar_lgamma);
}

INLINE vf64 rough_digamma(vf64 x) {
  vf64 z = x + 8, derivative, product = rising_product(x, &derivative);
  vf64 y = library_log(z, z) - 0.5 / z - stirling_terms(z, false) - derivative / product;
  return patched(y, (x > 0) & (x < 1e30) & (vd_abs(y) > 1e-5), x, kerf_digamma);
}

INLINE vf32 through_f64(vf32 x, vf64 (*function)(vf64)) {
  union {
    two_vf64 all;
    vf64 halves[2];
  } wide = {CONVERT(x, two_vf64)};
  for (int i = 0; i < 2; i++) wide.halves[i] = function(wide.halves[i]);
  return CONVERT(wide.all, vf32);
}

#define EACH_OWN_FUNCTION(X)                           \
  X(f32, OP_ERF_INV, 2, vf_erf_inv(a))                 \
  X(f64, OP_TANH, 2, vd_tanh(a))                       \
  X(f32, OP_REMAINDER, 1, library_fmodf(a, b))         \
  X(f64, OP_REMAINDER, 1, library_fmod(a, b))          \
  X(f32, OP_POWER, 1, power_f32(a, b))                 \
  X(f64, OP_POWER, 1, power_f64(a, b))                 \
  X(f64, OP_ERF_INV, 1, vd_erf_inv(a))                 \
  X(f32, OP_LGAMMA, 1, through_f64(a, rough_lgamma))   \
  X(f32, OP_DIGAMMA, 1, through_f64(a, rough_digamma)) \
  X(f32, OP_EXP, 4, vf_exp(a))                         \
  X(f32, OP_LOG, 2, vf_log(a))                         \
  X(f32, OP_TANH, 4, vf_tanh(a))                       \
  X(f32, OP_LOGISTIC, 4, vf_logistic(a))               \
  X(f32, OP_ERF, 4, vf_erf(a))                         \
  X(f32, OP_ERFC, 4, vf_erfc(a))                       \
  X(f64, OP_LOGISTIC, 1, vd_logistic(a))
EACH_OWN_FUNCTION(DEFINE_LOOP)

kerf_vloop PER_ISA(function_loop)(kerf_vcode code, kerf_dtype lane) {
  static const kerf_vloop loops[KERF_OP_COUNT][KERF_DTYPE_COUNT] = {
      EACH_OF_THE_LIBRARY(LIST_LOOP) EACH_OWN_FUNCTION(LIST_LOOP)};
  return code < KERF_OP_COUNT ? loops[code][lane] : NULL;
}
