// Translated Fortran: a global struct, static locals, scalars by address, one-based indices and goto loops.
#include <math.h>

struct { int nlev; double dt, theta[41], flux[41]; } column_;

__attribute__((noinline)) static int mixing_(const double *kappa, int *ierr) {
  static int k;
  static double shear;
  k = 1;
L10:
  shear = column_.theta[k + 1] - column_.theta[k];
  column_.flux[k] = *kappa * shear * sqrt(1 + shear * shear);
  if (++k < column_.nlev) goto L10;
  column_.flux[0] = column_.flux[k] = 0;
L20:
  column_.theta[k] += column_.dt * (column_.flux[k] - column_.flux[k - 1]);
  if (--k >= 1) goto L20;
  *ierr = column_.theta[1] < 0;
  return 0;
}

double f(const double *x, long n) {
  int ierr;
  double heat = 0;
  column_.nlev = n - 1;
  column_.dt = 0.1 * x[n - 1];
  for (int k = 1; k < n; k++) column_.theta[k] = x[k - 1];
  for (int it = 1; it <= 4; it++) {
    mixing_(it == 3 ? &column_.theta[2] : &x[it], &ierr);
    if (ierr) return -1;
  }
  for (int k = 1; k < n; k++) heat += log(column_.theta[k]) * k;
  return heat;
}
