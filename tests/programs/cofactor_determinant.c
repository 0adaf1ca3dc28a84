// Recursion with a fixed-size local matrix that a loop refills before every recursive call.
#include <math.h>

static double determinant(double a[5][5], short m) {
  if (m == 1) return a[0][0];
  double minor[5][5], sum = 0, sign = 1;
  for (short skip = 0; skip < m; skip++, sign = -sign) {
    for (short i = 1; i < m; i++)
      for (short j = 0, k = 0; j < m; j++)
        if (j != skip) minor[i - 1][k++] = a[i][j];
    sum += sign * a[0][skip] * determinant(minor, m - 1);
  }
  return sum;
}

double f(const double *x, long n) {
  short m = n < 20 ? 3 : 5;
  double slater[5][5];
  for (short i = 0; i < m; i++)
    for (short j = 0; j < m; j++) slater[i][j] = cos(j * (x[i * m + j] * 0.3 + 0.6 * i)) * x[n - 1 - i];
  return determinant(slater, m);
}
