// A static work buffer is allocated on first use, regrown when too small, and outlives the call.
#include <stdlib.h>

static double *workspace(size_t count) {
  static double *buffer;
  static size_t capacity;
  if (count > capacity) {
    free(buffer);
    if (!(buffer = malloc(count * sizeof *buffer))) abort();
    capacity = count;
  }
  return buffer;
}

__attribute__((noinline)) static void thomas(long m, const double *diagonal, double *rhs) {
  double *c = workspace(m);
  c[0] = -1 / (2 + diagonal[0]);
  rhs[0] *= -c[0];
  for (long i = 1; i < m; i++) {
    c[i] = -1 / (2 + diagonal[i] + c[i - 1]);
    rhs[i] = -(rhs[i] + rhs[i - 1]) * c[i];
  }
  for (long i = m - 2; i >= 0; i--) rhs[i] -= c[i] * rhs[i + 1];
}

double f(const double *x, long n) {
  double head[n], sum = 0;
  for (long i = 0; i < n; i++) head[i] = x[n - 1 - i];
  thomas(n / 2, x + 2, head);
  thomas(n, x, head);
  for (long i = 0; i < n; i++) sum += head[i] * head[i];
  return sum;
}
