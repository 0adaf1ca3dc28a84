// Short-circuit conditions whose operands update differentiable state as a side effect.
#include <math.h>

__attribute__((noinline)) static int withdraw(double *store, double amount, double *runoff) {
  if (amount > *store) return 0;
  *store -= amount;
  *runoff += amount * sqrt(1 + *store);
  return 1;
}

double f(const double *x, long n) {
  double snow = x[0], soil = x[1], runoff = 0, melt = 0;
  for (long day = 2; day + 1 < n; day += 2) {
    double t = x[day], rain = x[day + 1];
    if ((t > 1 && withdraw(&snow, melt = 0.7 * t * t, &runoff)) || (day % 3 && withdraw(&soil, rain / 2, &runoff)))
      soil += 0.3 * melt;
    else if (!(day % 4) || (snow += rain * 0.4) < 1.5)
      soil *= 1 + 0.1 * rain;
  }
  return runoff + snow * soil + melt;
}
