// Jacobi rotations overwrite strided rows and columns of one matrix until it is diagonal.
#include <math.h>

enum { M = 4 };

__attribute__((noinline)) static void rotate(double *a, double *b, int stride, double c, double s) {
  for (int k = 0; k < M * stride; k += stride) {
    double t = c * a[k] - s * b[k];
    b[k] = s * a[k] + c * b[k];
    a[k] = t;
  }
}

double f(const double *x, long n) {
  double h[M * M] = {0}, off, zero_point = 0;
  for (long k = 0; k < n; k++) {
    int i = k % M, j = k / M % M;
    h[i * M + j] += 0.2 * x[k];
    h[j * M + i] += 0.2 * x[k];
  }
  for (int i = 0; i < M; i++) h[i * (M + 1)] += 3 * (i + 1);
  do {
    off = 0;
    for (int p = 0; p < M - 1; p++)
      for (int q = p + 1; q < M; q++) {
        off += fabs(h[p * M + q]);
        double angle = atan(2 * h[p * M + q] / (h[q * M + q] - h[p * M + p])) / 2;
        rotate(h + p, h + q, M, cos(angle), sin(angle));
        rotate(h + p * M, h + q * M, 1, cos(angle), sin(angle));
      }
  } while (off > 1e-12);
  for (int i = 0; i < M; i++) zero_point += sqrt(h[i * (M + 1)]);
  return zero_point;
}
