// Gamma and Bessel functions, and a series summed until its terms are negligible.
#include <math.h>

static double incomplete_gamma(double a, double t) {
  double term = 1 / a, sum = term;
  for (double k = a + 1; term > 1e-17 * sum; k++) sum += term *= t / k;
  return sum * exp(a * log(t) - t - lgamma(a));
}

double f(const double *x, long n) {
  double sum = 0;
  for (long i = 0; i + 2 < n; i += 3) {
    double radius = 3 * x[i], airy = 2 * j1(radius) / radius;
    sum += airy * airy * tgamma(1 + x[i + 1]) + incomplete_gamma(2 * x[i + 1], 3 * x[i + 2]);
    sum += j0(radius) * y0(x[i + 2]) + jn(3, radius) * y1(1 + x[i + 1]);
  }
  return sum;
}
