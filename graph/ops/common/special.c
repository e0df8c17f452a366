#include "graph/ops/common/special.h"

#include <float.h>
#include <math.h>

#include "base/status.h"

// B(2), B(4), ...
static const double bernoulli[] = {1.0 / 6,  -1.0 / 30,     1.0 / 42, -1.0 / 30,
                                   5.0 / 66, -691.0 / 2730, 7.0 / 6,  -3617.0 / 510};

// From here on the asymptotic series over those numbers are good to the last bit.
static const double asymptotic_from = 16;

static bool is_whole(double x) { return x == floor(x); }

double kerf_erf_inv(double x) {
  double size = fabs(x);
  if (size == 1) return x * INFINITY;
  if (!(size < 1)) return NAN;
  // Winitzki's estimate is within 0.2%, and each of Halley's steps cubes the error.
  const double a = 0.147;
  double log_gap = log1p(-size) + log1p(size), middle = 2 / (M_PI * a) + log_gap / 2;
  double y = size < 0.1 ? size / M_2_SQRTPI : sqrt(sqrt(middle * middle - log_gap / a) - middle);
  for (int i = 0; i < 3; i++) {
    double excess = size < 0.5 ? erf(y) - size : (1 - size) - erfc(y);
    y -= excess / (M_2_SQRTPI * exp(-y * y) + y * excess);
  }
  return copysign(y, x);
}

double kerf_digamma(double x) {
  if (x <= 0 && is_whole(x)) return NAN;
  double sum = 0;
  if (x < 0) {  // Reflect. Taking the nearest integer off first keeps the tangent exact.
    sum = -M_PI / tan(M_PI * (x - round(x)));
    x = 1 - x;
  }
  while (x < asymptotic_from) sum -= 1 / x++;
  double power = 1;
  for (size_t k = 0; k < KERF_COUNT(bernoulli); k++) {
    power /= x * x;
    sum -= bernoulli[k] * power / (double)(2 * k + 2);
  }
  return sum + log(x) - 0.5 / x;
}

double kerf_bessel_i1e(double x) {
  // The asymptotic series diverges, but past 25 not before its terms drop below the last bit.
  double size = fabs(x);
  bool near = size < 25;
  double term = near ? size / 2 * exp(-size) : 1 / (sqrt(2 * M_PI) * sqrt(size)), sum = term;
  for (int k = 1; fabs(term) > sum * (DBL_EPSILON / 8); k++) {
    double odd = 2 * k - 1;
    term *= near ? size * size / (4.0 * k * (k + 1)) : (odd * odd - 4) / (8.0 * k) / size;
    sum += term;
  }
  return copysign(sum, x);
}

// For q > 0: the first terms one by one, and the rest by the Euler-Maclaurin formula.
static double zeta_of_positive(double x, double q) {
  double sum = 0;
  while (q < asymptotic_from + x) {
    double term = pow(q++, -x);
    sum += term;
    if (!(term > sum * (DBL_EPSILON / 8))) return sum;
  }
  double first = pow(q, -x), factor = first * x / (2 * q);
  sum += pow(q, 1 - x) / (x - 1) + first / 2;
  for (size_t k = 0; k < KERF_COUNT(bernoulli) && factor > 0; k++) {
    double order = (double)(2 * k + 2);
    sum += bernoulli[k] * factor;
    factor *= (x + order - 1) / q * (x + order) / q / ((order + 1) * (order + 2));
  }
  return sum;
}

double kerf_zeta(double x, double q) {
  if (x == 1) return INFINITY;
  if (!(x > 1) || isnan(q)) return NAN;
  if (q > 0) return zeta_of_positive(x, q);
  if (!is_whole(x)) return NAN;
  bool even = is_whole(x / 2);
  if (is_whole(q)) return even ? INFINITY : NAN;
  // The terms with a negative base are, but for their sign, a difference of two other sums.
  double fraction = q - floor(q);
  double negative = zeta_of_positive(x, 1 - fraction) - zeta_of_positive(x, 1 - q);
  return zeta_of_positive(x, fraction) + (even ? negative : -negative);
}

double kerf_polygamma(double n, double x) {
  if (n == 0) return kerf_digamma(x);
  if (n < 0 || !is_whole(n)) return NAN;
  return (is_whole(n / 2) ? -1 : 1) * tgamma(n + 1) * kerf_zeta(n + 1, x);
}
