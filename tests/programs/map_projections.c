// Trigonometric, hyperbolic, exponential and error functions of math.h and their inverses.
#include <math.h>

double f(const double *x, long n) {
  double sum = 0;
  for (long i = 0; i + 1 < n; i += 2) {
    double lat = x[i] - 0.3, lon = x[i + 1] - 1, e = 0.08 * x[0];
    double psi = asinh(tan(lat)) - e * atanh(e * sin(lat));
    double northing = atan2(sinh(psi), cos(lon)), easting = atanh(sin(lon) / cosh(psi));
    double arc = acos(0.9 * cos(lat) * cos(lon)), bearing = asin(0.9 * sin(lon)) + atan(psi);
    sum += hypot(northing, easting) + copysign(arc, -lat) * bearing + acosh(1 + x[i]);
    sum += log2(arc) * exp2(lon) + log10(x[i + 1]) * cbrt(-lat) + expm1(easting) * log1p(northing);
    sum += erf(lon) * erfc(lat) + pow(x[i], x[i + 1]) + pow(lon, 3) + pow(2.5, lat) + fabs(lon - 2);
  }
  return sum;
}
