// Assertions, a variadic fatal-error routine, status codes and goto cleanup surround the work, and none fires.
#include <assert.h>
#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

_Noreturn static void fatal(const char *format, ...) {
  va_list args;
  va_start(args, format);
  vfprintf(stderr, format, args);
  va_end(args);
  exit(2);
}

__attribute__((noinline)) static int vapour_pressure(double kelvin, double *out) {
  if (!(kelvin > 200)) return EDOM;
  if (kelvin > 400) fprintf(stderr, "extrapolating to %g K\n", kelvin);
  *out = pow(10, 4.65 - 1435 / (kelvin - 64.8));
  return 0;
}

double f(const double *x, long n) {
  assert(x && n > 1);
  double result = NAN, *p = malloc(n * sizeof *p);
  if (!p) goto done;
  for (long i = 0; i < n; i++) {
    int status = vapour_pressure(300 + 40 * x[i], p + i);
    if (status == EDOM) fatal("stage %ld: bad temperature %f\n", i, x[i]);
    if (status) goto done;
    if (isinf(p[i])) abort();
  }
  result = 0;
  for (long i = 1; i < n; i++) result += p[i] / (p[i] + p[i - 1]) * x[i];
  assert(result > 0);
done:
  free(p);
  return result;
}
