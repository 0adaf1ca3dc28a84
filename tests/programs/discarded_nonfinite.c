// Infinities and NaNs are computed, some stored in memory, and then discarded by selects and isfinite.
#include <math.h>

__attribute__((noinline)) static void candidates(double t, double zero, double out[4]) {
  out[0] = sqrt(t - 2);
  out[1] = t / zero;
  out[2] = t * log(t);
  out[3] = exp(2000 * t) * t;
}

double f(const double *x, long n) {
  double sum = 0;
  for (long i = 0; i < n; i++) {
    double c[4];
    candidates(x[i], x[i] - x[n * (i + 1) % n + i], c);
    for (int k = 0; k < 4; k++)
      if (isfinite(c[k])) sum += c[k];
    double occupancy = x[i] * (i % 3), entropy = occupancy * log(occupancy);
    sum -= occupancy > 0 ? entropy : 0;
    double angle = acos(x[i] + (i & 1 ? 1 : -1));
    sum += isnan(angle) ? x[i] : angle;
    sum += fmax(c[0], x[i] * x[0]);
  }
  return sum;
}
