// Every iteration callocs a longer polynomial and frees the previous one, so addresses get reused.
#include <stdlib.h>

__attribute__((noinline)) static void convolve(double **poly, int *degree, double p) {
  double *old = *poly, *wider = calloc(*degree + 2, sizeof *wider);
  for (int k = 0; k <= *degree; k++) {
    wider[k] += (1 - p) * old[k];
    wider[k + 1] += p * old[k];
  }
  free(old);
  *poly = wider;
  ++*degree;
}

double f(const double *x, long n) {
  double *defaults = malloc(sizeof *defaults), tranche = 0;
  int degree = 0;
  *defaults = 1;
  for (long i = 0; i < n; i++) convolve(&defaults, &degree, x[i] / (3 + x[i]));
  for (int k = degree; k > degree / 4; k--) tranche += (k - degree / 4) * defaults[k];
  free(defaults);
  return tranche;
}
