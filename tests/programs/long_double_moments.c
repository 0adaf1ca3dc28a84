// Long double in arrays, a struct, call arguments and math.h functions, converted from and to double.
#include <math.h>
#include <stdlib.h>

typedef struct { long count; long double mean, m2; } Moments;

__attribute__((noinline)) static Moments observe(Moments m, long double v) {
  long double delta = v - m.mean;
  m.mean += delta / ++m.count;
  m.m2 += delta * (v - m.mean);
  return m;
}

double f(const double *x, long n) {
  long double *table = malloc(n * sizeof *table);
  Moments m = {0, 0, 0};
  for (long i = 0; i < n; i++) {
    table[i] = logl(x[i]) + powl(x[i], 1.25L) * sinl(i + x[0]);
    m = observe(m, table[i]);
  }
  for (long order = 1; order < n; order++)
    for (long i = n - 1; i >= order; i--) table[i] = 0.6L * table[i] + 0.4L * table[i - 1];
  long double result = sqrtl(m.m2 / (m.count - 1)) * expl(-m.mean) + fabsl(table[n - 1] - 5);
  free(table);
  return result;
}
