// VLAs of changing size are declared in nested loops and left by continue and break.
#include <math.h>

__attribute__((noinline)) static double de_casteljau(double *p, int m, double t) {
  while (--m)
    for (int i = 0; i < m; i++) p[i] += t * (p[i + 1] - p[i]);
  return *p;
}

double f(const double *x, long n) {
  double length = 0;
  for (int m = 2; m <= n; m += 1 + m / 4) {
    double control[m];
    for (int i = 0; i < m; i++) control[i] = x[i] * cos(i + length / 10);
    if (m % 5 == 0) continue;
    for (int k = m; k > 1; k /= 2) {
      double copy[k];
      for (int i = 0; i < k; i++) copy[i] = control[m - 1 - i];
      control[0] += de_casteljau(copy, k, 0.6 * x[k - 1]);
      if (x[k - 1] > 1.3) break;
      length += 0.1 * copy[1];
    }
    length += hypot(control[0], 1);
  }
  return length;
}
