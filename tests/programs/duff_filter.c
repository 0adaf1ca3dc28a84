// A switch jumps into the middle of an unrolled recursive filter loop.
#include <math.h>

__attribute__((noinline)) static double filter(const double *p, long count, double pole) {
  double y = pole;
  long rounds = (count + 3) / 4;
  switch (count % 4) {
  case 0:
    do {
      y = pole * y + *p++; // fall through
    case 3:
      y = tanh(y / 2) * *p++; // fall through
    case 2:
      y += pole * *p++; // fall through
    case 1:
      y *= 0.6 * *p++;
    } while (--rounds > 0);
  }
  return y;
}

double f(const double *x, long n) {
  double sum = 0;
  for (long count = 1; count <= n; count++) sum += filter(x + n - count, count, 0.5 * x[count - 1]);
  return sum;
}
