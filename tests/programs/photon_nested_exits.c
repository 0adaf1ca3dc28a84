// Rays leave three nested loops by continue, break, goto and early return.
#include <math.h>

static double trace(const double *opacity, long n, long start) {
  double weight = 1, dose = 0;
  for (int bounce = 0; bounce < 4; bounce++) {
    for (long cell = start; cell < n; cell++) {
      if (cell % 4 == bounce) continue;
      for (int line = 1; line <= 3; line++) {
        double absorbed = -weight * expm1(-0.1 * opacity[cell] / line);
        if (line == 2 && opacity[cell] < 0.8) break;
        weight -= absorbed;
        if (weight < 0.1) return dose + weight * weight;
        if (line == 3 && opacity[cell] > 1.35) goto reflected;
        dose += absorbed * (cell + 1);
      }
      weight *= 0.99;
    }
    dose += sin(weight);
    if (bounce == 2) break;
  reflected:
    weight *= 0.6 * opacity[bounce];
  }
  return dose * weight;
}

double f(const double *x, long n) { return trace(x, n, 0) + trace(x, n, n / 2) * trace(x, n, n - 2); }
