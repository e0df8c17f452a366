// The transcendental functions, without branches. fit.py makes the tables of coefficients.
// Each is held to 2 ULP from the correctly rounded result, subnormals included.
#ifndef KERF_KERNELS_CPU_ISA_FUNCTIONS_H
#define KERF_KERNELS_CPU_ISA_FUNCTIONS_H

#include "kernels/cpu/isa/vec.h"

// ln 2 in two parts; the first is short enough that its product with an exponent is exact.
#define LN2_HIGH 0.693359375f
#define LN2_LOW (-2.12194442e-4f)
#define LOG2_E 1.44269502f
// Adding this rounds a small number to an integer n, and leaves n + 254 in the low bits.
#define ROUNDER (0x1.8p23f + 254)

INLINE vf32 polynomial(vf32 x, const float *coefficients, int count) {
  vf32 sum = vf_splat(coefficients[count - 1]);
  UNROLL for (int i = count - 2; i >= 0; i--) sum = vf_fma(sum, x, vf_splat(coefficients[i]));
  return sum;
}
#define POLYNOMIAL(x, table) polynomial(x, table, KERF_COUNT(table))

// (e^r - 1) / r, for |r| <= 0.38.
static const float exp_table[] = {
    1, 0.499999881f, 0.166664571f, 0.0416692458f, 0.00837576482f, 0.00137957477f};
INLINE vf32 exp_slope(vf32 r) { return POLYNOMIAL(r, exp_table); }

// x * 2^n, where `rounded` is n + ROUNDER, in two halves so that it may overflow or be subnormal.
// Lanes that `vanish` are multiplied by 0 instead: underflowing takes a slow path on many CPUs.
INLINE vf32 scale(vf32 x, vf32 rounded, vi32 vanish) {
  vu32 half = (vu32)rounded >> 1, rest = (vu32)rounded - half;
  return x * (vf32)(~(vu32)vanish & (half << 23)) * (vf32)(rest << 23);
}

// e^x as a factor near 1, and a power of two for `scale`.
INLINE vf32 exp_factor(vf32 x, vf32 *rounded) {
  *rounded = vf_fma(x, vf_splat(LOG2_E), vf_splat(ROUNDER));
  vf32 n = *rounded - ROUNDER;
  vf32 r = vf_fma(n, vf_splat(-LN2_LOW), vf_fma(n, vf_splat(-LN2_HIGH), x));
  return vf_fma(exp_slope(r), r, vf_splat(1));
}

INLINE vf32 vf_exp(vf32 x) {
  vf32 rounded,
      factor = exp_factor(vf_at_most(vf_at_least(x, vf_splat(-104)), vf_splat(89)), &rounded);
  return scale(factor, rounded, x <= -104.0f);
}

// x = 2^n * (1 + f), with 1 + f between the square roots of 1/2 and 2.
INLINE vf32 vf_log(vf32 x) {
  static const float table[] = {-0.499999881f, 0.333333254f,  -0.250016093f,
                                0.200020134f,  -0.166084304f, 0.141805962f,
                                -0.132475004f, 0.129147291f,  -0.0762317032f};
  const uint32_t sqrt_half = 0x3f3504f3;
  // A subnormal's bits, read as an integer, are its value times 2^149.
  vi32 tiny = x < 0x1p-126f;
  vu32 bits = (vu32)vf_select(tiny, __builtin_convertvector((vi32)x, vf32), x) - sqrt_half;
  vf32 n = __builtin_convertvector(((vi32)bits >> 23) - (tiny & 149), vf32);
  vf32 f = (vf32)((bits & 0x7fffff) + sqrt_half) - 1.0f;
  vf32 small = vf_fma(POLYNOMIAL(f, table), f * f, n * LN2_LOW);
  vf32 result = vf_fma(n, vf_splat(LN2_HIGH), f + small);
  result = vf_select(x == 0.0f, vf_splat(-INFINITY), vf_select(x < INFINITY, result, x));
  return vf_select(x < 0.0f, vf_splat(NAN), result);
}

INLINE vf32 vf_tanh(vf32 x) {
  static const float table[] = {-0.333332807f, 0.133314058f, -0.0537365153f, 0.0206281673f,
                                -0.0056922962f};
  vf32 a = vf_at_most(vf_abs(x), vf_splat(10)), square = a * a;
  vf32 near = vf_fma(POLYNOMIAL(square, table) * square, a, a);
  vf32 rounded, factor = exp_factor(a + a, &rounded);
  vf32 power = (vf32)(((vu32)rounded - 127) << 23);
  vf32 far = 1.0f - 2.0f / vf_fma(factor, power, vf_splat(1));
  return vf_with_sign_of(vf_select(a < 0.625f, near, far), x);
}

INLINE vf32 vf_logistic(vf32 x) {
  vf32 small = vf_exp(-vf_abs(x));
  return vf_select(x < 0.0f, small, vf_splat(1)) / (1.0f + small);
}

// Past 1, the fourth root of 1 - erf is smooth enough for a polynomial, which saves an exp.
INLINE vf32 vf_erf(vf32 x) {
  static const float near_table[] = {0.128379166f,  -0.37612626f,    0.112835787f,   -0.0268533472f,
                                     0.0051871622f, -0.00079978531f, 7.80690316e-05f};
  static const float far_table[] = {0.629769564f,   -0.415490419f,   0.00439583696f,
                                    0.0504384972f,  -0.00283782301f, -0.00658195792f,
                                    0.00202058768f, -0.000192362088f};
  vf32 a = vf_at_most(vf_abs(x), vf_splat(4));
  vf32 near = vf_fma(POLYNOMIAL(a * a, near_table), a, a);
  vf32 root = POLYNOMIAL(a - 1.0f, far_table), square = root * root;
  vf32 far = vf_fma(-square, square, vf_splat(1));
  return vf_with_sign_of(vf_select(a < 1.0f, near, far), x);
}

// erfc(a) = t / 2 * exp(P(u) - a^2), where t = 2 / (2 + a) and u = t - 1/2. The exponent's large
// terms, a^2 and P's linear one, cancel against n ln 2 inside FMAs, before anything is rounded.
INLINE vf32 vf_erfc(vf32 x) {
  static const float table[] = {0.0213531032f, 1.34528649f,  0.189371005f, -0.375165641f,
                                -0.157827049f, 0.282224745f, 0.10956081f,  -0.29373318f,
                                -0.011713881f, 0.263960749f, -0.141749129f};
  const float zero_from = 10.1f, mean_of_small_terms = 0.036f;
  vf32 a = vf_at_most(vf_abs(x), vf_splat(zero_from));
  vf32 half_t = 1.0f / (a + 2.0f), u = vf_fma(half_t, vf_splat(2), vf_splat(-0.5f));
  // The relative error of t, times its effect through both t and P.
  vf32 error = vf_fma(-a, half_t, vf_splat(0.5f)) - u;
  vf32 small = vf_fma(error, u + 1.67f, vf_splat(table[0]));
  vf32 slope = vf_splat(table[1]);
  vf32 rough = vf_fma(slope, u, vf_fma(-a, a, vf_splat(mean_of_small_terms)));
  vf32 rounded = vf_fma(rough, vf_splat(LOG2_E), vf_splat(ROUNDER)), n = rounded - ROUNDER;
  small = vf_fma(n, vf_splat(-LN2_LOW), small);
  small = vf_fma(polynomial(u, table + 2, KERF_COUNT(table) - 2), u * u, small);
  vf32 r = vf_fma(slope, u, vf_fma(-a, a, n * -LN2_HIGH)) + small;
  vf32 tail = scale(vf_fma(exp_slope(r), r * half_t, half_t), rounded, a >= zero_from);
  return vf_select(x < 0.0f, 2.0f - tail, tail);
}

// erf_inv(x) / x, in terms of w = -log(1 - x^2): by w - 2.5 below 5, and else by sqrt(w) - 3.
static const float erf_inv_near[] = {
    1.50140941f,      0.24664028f,     -0.00417773658f, -0.00125277473f, 0.000218712012f,
    -4.90117873e-06f, -3.5870064e-06f, 4.3859913e-07f,  3.64626231e-08f, -5.30187139e-09f};
static const float erf_inv_far[] = {
    2.83297682f,     1.00167513f,    0.00944541767f,   -0.00763980579f,  0.00568307377f,
    -0.00358572276f, 0.00149915717f, -7.97555185e-05f, -0.000323019252f, 0.000132488116f};
INLINE vf32 erf_inv_slope(vf32 gap) {
  vf32 w = -vf_log(gap);
  vf32 near = POLYNOMIAL(w - 2.5f, erf_inv_near), far = POLYNOMIAL(vf_sqrt(w) - 3.0f, erf_inv_far);
  return vf_select(w < 5.0f, near, vf_select(gap == 0.0f, vf_splat(INFINITY), far));
}
INLINE vf32 vf_erf_inv(vf32 x) { return erf_inv_slope(vf_fma(-x, x, vf_splat(1))) * x; }

// The largest float below a half takes a tie up, and nothing that is short of one.
INLINE vf32 vf_round_away(vf32 x) {
  return vf_with_sign_of(vf_floor(vf_abs(x) + 0x1.fffffep-2f), x);
}

INLINE vf64 vd_round_away(vf64 x) {
  return vd_with_sign_of(vd_floor(vd_abs(x) + 0x1.fffffffffffffp-2), x);
}

// To nearest, with ties to even. A NaN must not carry into the sign, nor lose all of its payload.
INLINE vf32 vf_round_to_bf16(vf32 x) {
  vu32 bits = (vu32)x, nearest = bits + 0x7fff + ((bits >> 16) & 1);
  return (vf32)((vu32)vf_select(vf_abs(x) <= INFINITY, (vf32)nearest, (vf32)(bits | 0x400000)) &
                0xffff0000U);
}

INLINE vf32 vf_round_to_f16(vf32 x) {
  uint16_t halves[LANES];
  vf_to_f16(halves, x);
  return vf_from_f16(halves);
}

#endif
