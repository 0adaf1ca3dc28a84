// An integer generator with global state feeds rejection sampling, with a cached spare deviate scaled by the input.
#include <math.h>
#include <stdint.h>

static struct { uint64_t state; int has_spare; double spare; } rng;

static double uniform(void) {
  rng.state = rng.state * 6364136223846793005u + 1;
  union { uint64_t bits; double value; } u = {rng.state >> 12 | 0x3ff0000000000000u};
  return 2 * u.value - 3;
}

__attribute__((noinline)) static double normal(double sigma) {
  if ((rng.has_spare ^= 1) == 0) return rng.spare;
  double a, b, s;
  do a = uniform(), b = uniform();
  while ((s = a * a + b * b) >= 1 || s == 0);
  s = sigma * sqrt(-2 * log(s) / s);
  rng.spare = b * s;
  return a * s;
}

double f(const double *x, long n) {
  rng.state = 2024;
  rng.has_spare = 0;
  double payoff = 0;
  for (int path = 0; path < 25; path++) {
    double spot = x[0], mean = 0;
    for (long t = 2; t < n; t++) mean += (spot *= exp(normal(0.05 * x[t]))) / (n - 2);
    payoff += log1p(exp(4 * (mean - x[1])));
  }
  return payoff / 25;
}
