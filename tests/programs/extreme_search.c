// Minimum and maximum searches start from infinities and track values, indices and pointers.
#include <float.h>
#include <math.h>

__attribute__((noinline)) static double *peak(double *v, double *end) {
  double *best = v;
  while (++v < end)
    if (*v > *best) best = v;
  return best;
}

double f(const double *x, long n) {
  double level[n], low = INFINITY, high = -DBL_MAX, drawdown = -HUGE_VAL, sum = 0;
  long trough = -1;
  for (long i = 0; i < n; i++) {
    level[i] = x[i] * (2 + sin(i));
    if (level[i] < low) low = level[i], trough = i;
    high = fmax(high, level[i]);
    drawdown = high - level[i] > drawdown ? high - level[i] : drawdown;
  }
  for (int pass = 0; pass < 3; pass++) {
    double *p = peak(level, level + n);
    sum += *p * x[p - level];
    *p *= 0.3;
  }
  return sum + drawdown * low + fmin(x[trough], high) + fdim(high, 2 * low);
}
