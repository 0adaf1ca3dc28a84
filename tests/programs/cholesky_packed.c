// Triangular loops factor a packed covariance matrix in place; a downward loop solves with it.
#include <assert.h>
#include <math.h>
#include <stdlib.h>

#define AT(i, j) a[(i) * ((i) + 1) / 2 + (j)]

double f(const double *x, long n) {
  double *a = malloc(n * (n + 1) / 2 * sizeof *a), y[n], logdet = 0;
  assert(a);
  for (long i = 0; i < n; i++)
    for (long j = 0; j <= i; j++) AT(i, j) = exp(-(x[i] - x[j]) * (x[i] - x[j])) + (i == j ? x[i] : 0);
  for (long j = 0; j < n; j++) {
    for (long k = 0; k < j; k++) AT(j, j) -= AT(j, k) * AT(j, k);
    assert(AT(j, j) > 0);
    AT(j, j) = sqrt(AT(j, j));
    logdet += 2 * log(AT(j, j));
    for (long i = j + 1; i < n; i++) {
      for (long k = 0; k < j; k++) AT(i, j) -= AT(i, k) * AT(j, k);
      AT(i, j) /= AT(j, j);
    }
  }
  for (long i = n; i-- > 0;) {
    y[i] = sin(i);
    for (long k = n - 1; k > i; k--) y[i] -= AT(k, i) * y[k];
    y[i] /= AT(i, i);
    logdet += y[i] * y[i];
  }
  free(a);
  return logdet;
}
