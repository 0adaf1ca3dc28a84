// Memoised recursion over a table whose empty cells hold the NaN that memset writes with 0xff.
#include <math.h>
#include <string.h>

static double memo[20][20];

static double align(const double *a, int i, const double *b, int j) {
  if (!i || !j) return 0.4 * (i + j);
  double *cell = &memo[i][j];
  if (*cell == *cell) return *cell;
  double d = a[i - 1] - b[j - 1];
  double match = align(a, i - 1, b, j - 1) + d * d;
  double gaps = exp(-align(a, i - 1, b, j) - 0.4) + exp(-align(a, i, b, j - 1) - 0.4);
  return *cell = -log(exp(-match) + gaps);
}

double f(const double *x, long n) {
  memset(memo, 0xff, sizeof memo);
  return align(x, n / 2, x + n / 2, n - n / 2);
}
