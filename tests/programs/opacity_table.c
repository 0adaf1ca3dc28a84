// Bilinear interpolation in a constant table and cubic interpolation in a computed one, indexed by casts.
#include <math.h>

static const double opacity[3][4] = {{0.31, 0.52, 0.94, 1.20}, {0.45, 0.80, 1.10, 1.75}, {0.40, 1.05, 1.62, 2.10}};

static double bilinear(double u, double v) {
  int i = (int)u;
  unsigned char j = (unsigned char)v;
  u -= i;
  v -= j;
  return (1 - u) * ((1 - v) * opacity[i][j] + v * opacity[i][j + 1]) + u * ((1 - v) * opacity[i + 1][j] + v * opacity[i + 1][j + 1]);
}

double f(const double *x, long n) {
  double source[n], depth = bilinear(1.2 * x[0], 1.9 * x[1]) + bilinear(1.3 * x[2], x[3]);
  for (long i = 0; i < n; i++) source[i] = x[i] * exp(-depth * i / n);
  for (long ray = 0; ray < n; ray += 2) {
    double position = 1 + (x[ray] - 0.4) * (n - 4) / 1.2, t = position - floor(position), s = 1 - t;
    const double *p = source + (unsigned long)position;
    depth += (s * s * s * p[-1] + (4 - 3 * t * t * (1 + s)) * p[0] + (4 - 3 * s * s * (1 + t)) * p[1] + t * t * t * p[2]) / 6;
  }
  return depth;
}
