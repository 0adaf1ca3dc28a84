// Gaussian elimination on a row-allocated matrix, where pivoting swaps the row pointers.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) static double **new_matrix(int rows, int cols) {
  double **a = malloc(rows * sizeof *a);
  if (!a) abort();
  for (int i = 0; i < rows; i++)
    if (!(a[i] = calloc(cols, sizeof **a))) abort();
  return a;
}

double f(const double *x, long n) {
  int m = n / 3;
  double **a = new_matrix(m, m + 1), sum = 0;
  for (int i = 0; i < m; i++) {
    for (int j = 0; j <= m; j++) a[i][j] = x[(2 * i + 5 * j) % n] / (1 + i + j);
    a[i][(i + 2) % m] += 6 * x[n - 1 - i];
  }
  for (int k = 0; k < m; k++) {
    int p = k;
    for (int i = k + 1; i < m; i++)
      if (fabs(a[i][k]) > fabs(a[p][k])) p = i;
    if (a[p][k] == 0) {
      fprintf(stderr, "singular matrix: pivot %d is %g\n", k, a[p][k]);
      exit(1);
    }
    double *row = a[p];
    a[p] = a[k];
    a[k] = row;
    for (int i = k + 1; i < m; i++)
      for (int j = m; j >= k; j--) a[i][j] -= a[i][k] / row[k] * row[j];
  }
  for (int i = m - 1; i >= 0; i--) {
    for (int j = i + 1; j < m; j++) a[i][m] -= a[i][j] * a[j][m];
    sum += (i + 1) * (a[i][m] /= a[i][i]);
  }
  while (m--) free(a[m]);
  free(a);
  return sum;
}
