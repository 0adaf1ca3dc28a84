// A hand-written exponential rounds with a magic constant and builds its power of two from the integer bits.
#include <stdint.h>
#include <string.h>

static double fast_exp(double t) {
  const double magic = 0x1.8p52;
  double shifted = t * 1.4426950408889634 + magic, scale, series = 1;
  uint64_t bits;
  memcpy(&bits, &shifted, sizeof bits);
  bits = (bits + 1023) << 52;
  memcpy(&scale, &bits, sizeof scale);
  double r = t - (shifted - magic) * 0.6931471805599453;
  for (int k = 14; k > 0; k--) series = 1 + series * r / k;
  return scale * series;
}

double f(const double *x, long n) {
  double partition = 0, energy = 0;
  for (long i = 1; i < n; i++) {
    double weight = fast_exp(1 - 3 * x[i] / x[0]);
    partition += weight;
    energy += weight * x[i];
  }
  return energy / partition;
}
