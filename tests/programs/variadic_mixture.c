// Differentiable doubles and pointers pass through a variadic function, in registers and on the stack.
#include <math.h>
#include <stdarg.h>

static double log_sum_exp(int count, ...) {
  va_list args;
  va_start(args, count);
  double sum = 0;
  while (count--) sum += exp(va_arg(args, double));
  *va_arg(args, double *) *= sum / (1 + sum);
  va_end(args);
  return log(sum);
}

double f(const double *x, long n) {
  double survival = x[0], likelihood = 0;
  for (long i = 1; i < n; i++) likelihood += log_sum_exp(2, -x[i] * x[i], x[i - 1], &survival);
  likelihood *= log_sum_exp(10, x[0], x[1], 0.5, x[3], x[4], -x[5], x[6], x[7], x[8] * x[9], survival, &survival);
  return likelihood + survival;
}
