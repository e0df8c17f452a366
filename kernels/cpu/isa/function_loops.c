// The vector interpreter's loops of transcendental functions.
//
// Those that models spend their time in are kerf's own, in functions.h. The rest come from the C
// library: as vectors from glibc's libmvec where it has them, and otherwise a lane at a time.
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
#define ONLY_SCALAR(T, name) LANE_BY_LANE(v##T, name, name(a[i], b[i]))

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
  X(T, OP_POWER, BINARY, pow##f)    \
  X(T, OP_ATAN2, BINARY, atan2##f)  \
  X(T, OP_REMAINDER, ONLY_SCALAR, fmod##f)

#define EACH_OF_THE_LIBRARY(X)  \
  EACH_OF_BOTH_TYPES(X, f32, f) \
  EACH_OF_BOTH_TYPES(X, f64, )  \
  X(f64, OP_EXP, UNARY, exp)    \
  X(f64, OP_LOG, UNARY, log)    \
  X(f64, OP_TANH, UNARY, tanh)  \
  X(f64, OP_ERF, UNARY, erf)    \
  X(f64, OP_ERFC, UNARY, erfc)

#define DEFINE_LIBRARY_LOOP(T, code, kind, name) \
  kind(T, name) DEFINE_LOOP(T, code, 1, library_##name(a, b))
EACH_OF_THE_LIBRARY(DEFINE_LIBRARY_LOOP)

INLINE vf64 vd_logistic(vf64 x) {
  vf64 small = library_exp(-vd_abs(x), x);
  return SELECT(x < 0, small, vd_splat(1)) / (1 + small);
}

#define EACH_OWN_FUNCTION(X)             \
  X(f32, OP_EXP, 4, vf_exp(a))           \
  X(f32, OP_LOG, 2, vf_log(a))           \
  X(f32, OP_TANH, 4, vf_tanh(a))         \
  X(f32, OP_LOGISTIC, 4, vf_logistic(a)) \
  X(f32, OP_ERF, 4, vf_erf(a))           \
  X(f32, OP_ERFC, 4, vf_erfc(a))         \
  X(f64, OP_LOGISTIC, 1, vd_logistic(a))
EACH_OWN_FUNCTION(DEFINE_LOOP)

kerf_vloop PER_ISA(function_loop)(kerf_vcode code, kerf_dtype lane) {
  static const kerf_vloop loops[KERF_OP_COUNT][KERF_DTYPE_COUNT] = {
      EACH_OF_THE_LIBRARY(LIST_LOOP) EACH_OWN_FUNCTION(LIST_LOOP)};
  return code < KERF_OP_COUNT ? loops[code][lane] : NULL;
}
