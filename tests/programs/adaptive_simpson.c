// Adaptive quadrature recurses to a data-dependent depth, calling a function pointer with a void context.
#include <math.h>

typedef double (*Integrand)(double, void *);
struct line { int calls; const double *shape; };

static double profile(double t, void *context) {
  struct line *l = context;
  l->calls++;
  return l->shape[0] * exp(-l->shape[1] * t * t) / (1 + t);
}

static double refine(Integrand g, void *c, double a, double b, double ga, double gm, double gb, double whole, int depth) {
  double m = (a + b) / 2, gl = g((a + m) / 2, c), gr = g((m + b) / 2, c);
  double left = (m - a) / 6 * (ga + 4 * gl + gm), right = (b - m) / 6 * (gm + 4 * gr + gb);
  double error = left + right - whole;
  if (!depth || (depth < 9 && fabs(error) < 1e-11)) return left + right + error / 15;
  return refine(g, c, a, m, ga, gl, gm, left, depth - 1) + refine(g, c, m, b, gm, gr, gb, right, depth - 1);
}

double f(const double *x, long n) {
  double sum = 0;
  for (long i = 0; i + 2 < n; i += 5) {
    struct line l = {0, x + i};
    double b = x[i + 2], ga = profile(0, &l), gm = profile(b / 2, &l), gb = profile(b, &l);
    sum += refine(profile, &l, 0, b, ga, gm, gb, b / 6 * (ga + 4 * gm + gb), 12);
  }
  return sum;
}
