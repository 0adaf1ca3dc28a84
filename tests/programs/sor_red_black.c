// Strided red-black sweeps overwrite a two-dimensional VLA, passed as a variably modified parameter, until convergence.
#include <math.h>
#include <string.h>

__attribute__((noinline)) static double sweep(int rows, int cols, double u[rows][cols], const double *source, int colour) {
  double change = 0;
  for (int i = 1; i < rows - 1; i++)
    for (int j = 1 + (i + colour) % 2; j < cols - 1; j += 2) {
      double s = source[(i - 1) * (cols - 2) + j - 1];
      double r = (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1] + s) / (4 + s * s) - u[i][j];
      u[i][j] += 1.1 * r;
      change = fmax(change, fabs(r));
    }
  return change;
}

double f(const double *x, long n) {
  int rows = n / 4 + 2, cols = 6;
  double u[rows][cols], flux = 0;
  memset(u, 0, sizeof u);
  while (sweep(rows, cols, u, x, 0) + sweep(rows, cols, u, x, 1) > 1e-14) continue;
  for (int i = 0; i < rows; i++) flux += u[i][1] * u[i][cols - 2];
  return flux;
}
