// Conjugate gradients on slices of one calloc block, with vector kernels whose arguments alias.
#include <stdlib.h>

__attribute__((noinline)) static double dot(size_t n, const double *a, const double *b) {
  double s = 0;
  while (n--) s += *a++ * *b++;
  return s;
}

__attribute__((noinline)) static void waxpy(size_t n, double *w, double alpha, const double *a, const double *b) {
  for (size_t i = 0; i < n; i++) w[i] = alpha * a[i] + b[i];
}

double f(const double *x, long n) {
  double *u = calloc(4 * n, sizeof *u), *r = u + n, *p = r + n, *q = p + n;
  for (long i = 0; i < n; i++) p[i] = r[i] = 1 + i % 3;
  double rho = dot(n, r, r);
  for (int it = 0; it < 100 && rho > 1e-26; it++) {
    for (long i = 0; i < n; i++) q[i] = (4 + x[i]) * p[i] - (i ? p[i - 1] : 0) - (i + 1 < n ? p[i + 1] : 0);
    double alpha = rho / dot(n, p, q), old = rho;
    waxpy(n, u, alpha, p, u);
    waxpy(n, r, -alpha, q, r);
    rho = dot(n, r, r);
    waxpy(n, p, rho / old, p, r);
  }
  waxpy(n, u, x[0], u, u);
  double result = dot(n, u, x);
  free(u);
  return result;
}
