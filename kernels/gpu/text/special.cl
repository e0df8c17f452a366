// The functions that neither language has, by the methods of graph/ops/common/special.c.
#ifdef HAS_F64
#define PI 3.14159265358979323846
#define TWO_OVER_ROOT_PI 1.12837916709551257390
#define NEGLIGIBLE 0x1p-55
#define ASYMPTOTIC_FROM 16.0
#define BERNOULLI {1.0 / 6, -1.0 / 30, 1.0 / 42, -1.0 / 30, 5.0 / 66, -691.0 / 2730, 7.0 / 6, -3617.0 / 510}

FUNCTION bool is_whole(double x) { return x == floor(x); }

FUNCTION double erf_inv_double(double x) {
  const double size = fabs(x), a = 0.147;
  if (size == 1) return x * INFINITY;
  if (!(size < 1)) return NAN;
  const double log_gap = log1p(-size) + log1p(size), middle = 2 / (PI * a) + log_gap / 2;
  double y = size < 0.1 ? size / TWO_OVER_ROOT_PI : sqrt(sqrt(middle * middle - log_gap / a) - middle);
  ROLLED for (int i = 0; i < 3; i++) {
    const double excess = size < 0.5 ? erf(y) - size : (1 - size) - erfc(y);
    y -= excess / (TWO_OVER_ROOT_PI * exp(-y * y) + y * excess);
  }
  return copysign(y, x);
}

FUNCTION double digamma_double(double x) {
  const double bernoulli[] = BERNOULLI;
  if (x <= 0 && is_whole(x)) return NAN;
  double sum = 0, power = 1;
  if (x < 0) {
    sum = -PI / tan(PI * (x - round(x)));
    x = 1 - x;
  }
  for (; x < ASYMPTOTIC_FROM; x += 1) sum -= 1 / x;
  UNROLL for (int k = 0; k < 8; k++) {
    power /= x * x;
    sum -= bernoulli[k] * power / (2 * k + 2);
  }
  return sum + log(x) - 0.5 / x;
}

FUNCTION double bessel_i1e_double(double x) {
  const double size = fabs(x);
  const bool near = size < 25;
  double term = near ? size / 2 * exp(-size) : 1 / (sqrt(2 * PI) * sqrt(size)), sum = term;
  for (int k = 1; fabs(term) > sum * NEGLIGIBLE; k++) {
    const double odd = 2 * k - 1;
    term *= near ? size * size / (4.0 * k * (k + 1)) : (odd * odd - 4) / (8.0 * k) / size;
    sum += term;
  }
  return copysign(sum, x);
}

LARGE_FUNCTION double zeta_of_positive(double x, double q) {
  const double bernoulli[] = BERNOULLI;
  double sum = 0;
  for (; q < ASYMPTOTIC_FROM + x; q += 1) {
    const double term = pow(q, -x);
    sum += term;
    if (!(term > sum * NEGLIGIBLE)) return sum;
  }
  const double first = pow(q, -x);
  double factor = first * x / (2 * q);
  sum += pow(q, 1 - x) / (x - 1) + first / 2;
  for (int k = 0; k < 8 && factor > 0; k++) {
    const double order = 2 * k + 2;
    sum += bernoulli[k] * factor;
    factor *= (x + order - 1) / q * (x + order) / q / ((order + 1) * (order + 2));
  }
  return sum;
}

FUNCTION double zeta_double(double x, double q) {
  if (x == 1) return INFINITY;
  if (!(x > 1) || q != q) return NAN;
  if (q > 0) return zeta_of_positive(x, q);
  if (!is_whole(x)) return NAN;
  const bool even = is_whole(x / 2);
  if (is_whole(q)) return even ? INFINITY : NAN;
  const double fraction = q - floor(q);
  const double negative = zeta_of_positive(x, 1 - fraction) - zeta_of_positive(x, 1 - q);
  return zeta_of_positive(x, fraction) + (even ? negative : -negative);
}

FUNCTION double polygamma_double(double n, double x) {
  if (n == 0) return digamma_double(x);
  if (n < 0 || !is_whole(n)) return NAN;
  return (is_whole(n / 2) ? -1 : 1) * tgamma(n + 1) * zeta_double(n + 1, x);
}
#endif
