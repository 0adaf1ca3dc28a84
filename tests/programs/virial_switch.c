// A data-dependent switch with fall-through, shared labels, a default in the middle and a continue.
#include <math.h>

double f(const double *x, long n) {
  double pressure = 0;
  for (long i = 0; i + 1 < n; i += 2) {
    double density = x[i], t = x[i + 1], z = 0;
    switch ((int)(2 * density) + i % 7) {
    case 7:
    case 5:
      z = 0.1 / (t * t); // fall through
    case 4:
      z = density * (z + exp(-t)); // fall through
    default:
      z = density * (z - 0.4 / t); // fall through
    case 1:
      z += 1;
      break;
    case 3:
      pressure *= 0.5 + 0.3 * t;
      continue;
    case 6:
      z = cbrt(t);
    }
    pressure += z * density * t;
  }
  return pressure;
}
