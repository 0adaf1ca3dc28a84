// A pair loop evaluates the singular self-interaction too, and masks or overwrites it afterwards.
#include <math.h>

double f(const double *x, long n) {
  int m = n / 2;
  double inverse[m][m], energy = 0;
  for (int i = 0; i < m; i++)
    for (int j = 0; j < m; j++) {
      double dx = (2 * i + x[2 * i]) - (2 * j + x[2 * j]), dy = x[2 * i + 1] - x[2 * j + 1];
      double r = sqrt(dx * dx + dy * dy), screened = erfc(0.3 * r) / r;
      inverse[i][j] = 1 / r;
      energy += i != j ? screened : 0;
    }
  for (int i = 0; i < m; i++) inverse[i][i] = 0;
  for (int i = 0; i < m; i++)
    for (int j = 0; j < m; j++) energy += ((i + j) & 1 ? -0.5 : 0.5) * inverse[i][j];
  return energy;
}
