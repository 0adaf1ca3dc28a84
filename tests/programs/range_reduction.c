// Functions that split a number: frexp, ldexp, scalbn, modf, fmod, remainder, remquo and the rounding family.
#include <math.h>

double f(const double *x, long n) {
  double mantissa = 1, whole;
  int exponent = 0, e, quadrant;
  for (long i = 0; i < n; i++) {
    mantissa = frexp(mantissa * 1000 * x[i], &e);
    exponent += e;
  }
  double sum = log(mantissa) + exponent * M_LN2;
  double fraction = modf(3.3 * x[0], &whole);
  sum += fraction * fraction * whole + ldexp(x[1], (int)whole) + scalbn(x[2] * x[1], -2);
  double r = remquo(5 * x[3], 1 + x[4], &quadrant);
  sum += quadrant & 1 ? cos(r) : sin(r);
  sum += fmod(-7 * x[5], 1 + x[6]) * remainder(4 * x[7], x[8] + 1);
  sum += x[9] * (ceil(x[9]) + trunc(2 * x[10]) + round(x[11] * 2) + rint(x[8] * 2) + nearbyint(x[7] * 2));
  return sum + x[10] * (lround(3 * x[6]) + ilogb(x[5]) + logb(3 * x[4]));
}
