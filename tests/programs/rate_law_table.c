// Calls go through a constant table of function pointers, a returned function pointer and pointers to libm functions.
#include <math.h>

typedef double (*Law)(double, double);

static double michaelis(double s, double k) { return s / (k + s); }
static double hill(double s, double k) { return 1 / (1 + pow(k / s, 2.5)); }
static double saturated(double s, double k) { return 0.75; }

static const struct { const char *name; Law law; double scale; } laws[] = {
    {"michaelis", michaelis, 2}, {"hill", hill, 1.5}, {"saturated", saturated, 1}, {"power", pow, 0.3}};

__attribute__((noinline)) static double (*response(double level))(double) { return level > 1.2 ? tanh : level > 0.8 ? sqrt : log1p; }

double f(const double *x, long n) {
  double flux = 0;
  for (long i = 0; i + 1 < n; i++) flux += laws[i % 4].scale * laws[i % 4].law(x[i], x[i + 1]);
  return response(x[0])(flux / n) + response(x[1])(x[2]) * flux;
}
