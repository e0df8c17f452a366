// The special functions that the C library lacks, in double precision, with CHLO's values at
// their poles and outside their domains.
#ifndef KERF_GRAPH_OPS_COMMON_SPECIAL_H
#define KERF_GRAPH_OPS_COMMON_SPECIAL_H

double kerf_erf_inv(double x);
double kerf_digamma(double x);
double kerf_bessel_i1e(double x);      // exp(-|x|) times the modified Bessel function of order 1.
double kerf_zeta(double x, double q);  // Hurwitz's: the sum of (q + k)^-x over k from 0.
double kerf_polygamma(double n, double x);

#endif
