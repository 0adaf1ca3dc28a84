// A Runge-Kutta driver calls a right-hand side stored in a struct, which writes through an output pointer.
#include <stddef.h>

struct system {
  size_t dim;
  void (*rhs)(const struct system *, const double *, double *);
  double forcing;
};

static void lorenz96(const struct system *s, const double *y, double *dy) {
  size_t d = s->dim;
  for (size_t i = 0; i < d; i++) dy[i] = (y[(i + 1) % d] - y[(i + d - 2) % d]) * y[(i + d - 1) % d] - y[i] + s->forcing;
}

static void logistic(const struct system *s, const double *y, double *dy) {
  for (size_t i = 0; i < s->dim; i++) dy[i] = y[i] * (1 - y[i] / s->forcing);
}

__attribute__((noinline)) static void step(const struct system *s, double *y, double h) {
  static const double node[] = {0, 0.5, 0.5, 1}, weight[] = {1, 2, 2, 1};
  double k[4][s->dim], trial[s->dim];
  for (int stage = 0; stage < 4; stage++) {
    for (size_t i = 0; i < s->dim; i++) trial[i] = stage ? y[i] + h * node[stage] * k[stage - 1][i] : y[i];
    s->rhs(s, trial, k[stage]);
  }
  for (size_t i = 0; i < s->dim; i++)
    for (int stage = 0; stage < 4; stage++) y[i] += h / 6 * weight[stage] * k[stage][i];
}

double f(const double *x, long n) {
  struct system s = {n - 2, lorenz96, 2 * x[n - 1]};
  double y[40], energy = 0;
  for (size_t i = 0; i < s.dim; i++) y[i] = x[i];
  for (int t = 0; t < 10; t++) {
    step(&s, y, 0.05 * x[n - 2]);
    if (t == 6) s.rhs = logistic;
  }
  for (size_t i = 0; i < s.dim; i++) energy += y[i] * y[i];
  return energy;
}
