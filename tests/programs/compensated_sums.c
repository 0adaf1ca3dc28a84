// Kahan summation and error-free transformations, whose correction terms are zero in exact arithmetic.
#include <math.h>

typedef struct { double hi, lo; } Pair;

__attribute__((noinline)) static Pair two_sum(double a, double b) {
  double s = a + b, v = s - a;
  return (Pair){s, (a - (s - v)) + (b - v)};
}

double f(const double *x, long n) {
  double sum = 0, carry = 0;
  for (long i = 0; i < n; i++) {
    volatile double y = exp(x[i]) / (i + 1) - carry, t = sum + y;
    carry = (t - sum) - y;
    sum = t;
  }
  Pair dot = {0, 0};
  for (long i = 1; i < n; i++) {
    double p = x[i] * x[i - 1], error = fma(x[i], x[i - 1], -p);
    Pair s = two_sum(dot.hi, p);
    dot = (Pair){s.hi, dot.lo + s.lo + error};
  }
  return sum * (dot.hi + dot.lo);
}
