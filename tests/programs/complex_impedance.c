// C99 complex arithmetic, whose products and quotients call the compiler's runtime, and complex.h functions.
#include <complex.h>
#include <math.h>

__attribute__((noinline)) static double complex parallel(double complex a, double complex b) { return a * b / (a + b); }

double f(const double *x, long n) {
  double misfit = 0;
  for (double omega = 0.5; omega < 5; omega *= 2) {
    double complex z = x[0] / csqrt(I * omega);
    for (long i = 1; i + 1 < n; i += 2) z += parallel(x[i], 1 / (I * omega * x[i + 1]));
    double complex reflection = (z - 3) / (z + 3) * cexp(-I * omega * x[1]);
    misfit += cabs(z) + carg(z) + creal(reflection * conj(z)) + cimag(reflection);
  }
  return misfit;
}
