// Nonlinear diffusion swaps a stack buffer with a heap buffer, for a number of steps that depends on the data.
#include <stdlib.h>
#include <string.h>

double f(const double *x, long n) {
  double stack[64], *heap = malloc(n * sizeof *heap), *u = stack, *next = heap;
  memcpy(u, x, n * sizeof *u);
  int steps = 5 + (int)(3 * x[0]);
  while (steps--) {
    next[0] = u[1];
    for (long i = 1; i < n - 1; i++) {
      double left = (u[i] + u[i - 1]) / 2, right = (u[i] + u[i + 1]) / 2;
      next[i] = u[i] + 0.2 * (right * (u[i + 1] - u[i]) - left * (u[i] - u[i - 1]));
    }
    next[n - 1] = 1;
    double *t = u;
    u = next;
    next = t;
  }
  double energy = 0;
  for (long i = 0; i < n; i++) energy += u[i] * next[i];
  free(heap);
  return energy;
}
