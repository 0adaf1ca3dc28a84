// A recursive W-cycle keeps VLAs at every level and overwrites its caller's array.
#include <string.h>

static void relax(int m, double *u, const double *b, double k) {
  for (int i = 1; i < m; i++) u[i] = (b[i] + u[i - 1] + u[i + 1]) / (2 + k);
}

static void cycle(int m, double *u, const double *b, double k) {
  relax(m, u, b, k);
  if (m <= 2) return;
  double residual[m / 2 + 1], error[m / 2 + 1];
  memset(error, 0, sizeof error);
  residual[0] = residual[m / 2] = 0;
  for (int i = 2; i < m; i += 2) residual[i / 2] = 2 * (b[i] + u[i - 1] + u[i + 1] - (2 + k) * u[i]);
  for (int visit = 0; visit < 2; visit++) cycle(m / 2, error, residual, 4 * k);
  for (int i = 1; i < m; i++) u[i] += (error[i / 2] + error[(i + 1) / 2]) / 2;
  relax(m, u, b, k);
}

double f(const double *x, long n) {
  int m = n > 32 ? 32 : 8;
  double u[33] = {0}, norm = 0;
  cycle(m, u, x, 0.2 * x[n - 1]);
  cycle(m, u, x, 0.2 * x[n - 2]);
  for (int i = 0; i <= m; i++) norm += u[i] * u[i];
  return norm;
}
