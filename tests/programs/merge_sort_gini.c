// A recursive merge sort allocates and frees at every level; the result is a Gini coefficient.
#include <stdlib.h>
#include <string.h>

static void sort(double *v, size_t n) {
  if (n < 2) return;
  size_t half = n / 2;
  sort(v, half);
  sort(v + half, n - half);
  double *left = memcpy(malloc(half * sizeof *v), v, half * sizeof *v);
  size_t i = 0, j = half, k = 0;
  while (i < half && j < n) v[k++] = left[i] <= v[j] ? left[i++] : v[j++];
  memcpy(v + k, left + i, (half - i) * sizeof *v);
  free(left);
}

double f(const double *x, long n) {
  double income[n], total = 0, ranked = 0;
  for (long i = 0; i < n; i++) income[i] = x[i] * x[i] + 2 * (i * 7 % 19);
  sort(income, n);
  for (long i = 0; i < n; i++) {
    total += income[i];
    ranked += (2 * i + 1 - n) * income[i];
  }
  return ranked / (n * total);
}
