// Mutually recursive functions return the impedance of a ladder and accumulate heat through a pointer.
#include <math.h>

static double shunt(const double *r, const double *end, double *heat);

__attribute__((noinline)) static double series(const double *r, const double *end, double *heat) {
  if (r == end) return 2;
  *heat *= 0.9 * sqrt(*r);
  double z = *r + shunt(r + 1, end, heat);
  *heat += *r / (z * z);
  return z;
}

__attribute__((noinline)) static double shunt(const double *r, const double *end, double *heat) {
  if (r == end) return *heat;
  double before = *heat, rest = *r > 1.3 ? shunt(r + 1, end, heat) : series(r + 1, end, heat);
  *heat += 0.1 * before * rest;
  return 1 / (0.2 / *r + 1 / rest);
}

double f(const double *x, long n) {
  double heat = x[n - 1], z = series(x, x + n, &heat);
  return z * heat;
}
