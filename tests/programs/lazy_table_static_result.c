// A table is filled on the first call only, and a function returns a pointer to its own static result.
#include <math.h>

enum { ORDER = 9 };

__attribute__((noinline)) static const double *chebyshev(double t) {
  static double basis[ORDER] = {1};
  basis[1] = t;
  for (int k = 2; k < ORDER; k++) basis[k] = 2 * t * basis[k - 1] - basis[k - 2];
  return basis;
}

double f(const double *x, long n) {
  static double coefficient[ORDER];
  static int ready;
  if (!ready) {
    for (int j = 0; j < ORDER; j++) {
      double node = cos(M_PI * (j + 0.5) / ORDER);
      const double *basis = chebyshev(node);
      for (int k = 0; k < ORDER; k++) coefficient[k] += (k ? 2.0 : 1.0) / ORDER * exp(node) * basis[k];
    }
    ready = 1;
  }
  double ephemeris = 0;
  for (long i = 0; i < n; i++) {
    const double *basis = chebyshev(x[i] - 1 + 0.3 * sin(ephemeris / n));
    for (int k = ORDER - 1; k >= 0; k--) ephemeris += coefficient[k] * basis[k];
  }
  return ephemeris;
}
