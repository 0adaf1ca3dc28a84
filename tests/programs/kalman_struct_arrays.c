// A Kalman filter returns structs with arrays inside and keeps a history of them by struct assignment.
#include <math.h>

typedef struct { double e[2][2]; } Mat;
typedef struct { int step; double mean[2]; Mat cov; } Belief;

__attribute__((noinline)) static Mat times_transpose(Mat a, Mat b) {
  Mat c = {{{0}}};
  for (int i = 0; i < 2; i++)
    for (int j = 0; j < 2; j++)
      for (int k = 0; k < 2; k++) c.e[i][j] += a.e[i][k] * b.e[j][k];
  return c;
}

double f(const double *x, long n) {
  Belief history[40], b = {0, {1, 0}, {{{1, 0}, {0, 1}}}};
  Mat motion = {{{1, 0.3 * x[0]}, {0, 0.9}}};
  double loss = 0;
  for (long t = 2; t < n; t++) {
    history[b.step] = b;
    b.step++;
    b.mean[0] += motion.e[0][1] * b.mean[1];
    b.mean[1] *= 0.9;
    b.cov = times_transpose(motion, times_transpose(motion, b.cov));
    b.cov.e[1][1] += 0.1;
    Mat p = b.cov;
    double s = p.e[0][0] + x[1], innovation = x[t] - b.mean[0];
    for (int i = 0; i < 2; i++) {
      b.mean[i] += p.e[i][0] / s * innovation;
      for (int j = 0; j < 2; j++) b.cov.e[i][j] -= p.e[i][0] * p.e[0][j] / s;
    }
    loss += log(s) + innovation * innovation / s;
  }
  while (b.step) {
    b = history[b.step - 1];
    loss += b.mean[1] * b.cov.e[0][1];
  }
  return loss;
}
