// Loop-carried scalars permute among themselves, in loops that may run zero times or count with a double.
#include <math.h>

static double legendre(int degree, double t) {
  double older = 0, old = 1;
  for (int k = 0; k < degree; k++) {
    double next = ((2 * k + 1) * t * old - k * older) / (k + 1);
    older = old;
    old = next;
  }
  return old + 0.5 * older;
}

double f(const double *x, long n) {
  double a = x[0], b = x[1], c = 2, late = 0, later = 0, field = 0;
  for (long i = 2; i < n; i++) {
    double t = a;
    a = b;
    b = c;
    c = t;
    field += later * a + legendre(i % 5, x[i] - 1) * b;
    later = late;
    if (i % 4 == 3) late = x[i] * c;
  }
  for (double t = 0; t < 2 * x[2]; t += 0.3 * x[3]) field += 0.1 * t * c;
  return field + later;
}
