// Delay lines shift by overlapping memmove in both directions, and memset clears live values.
#include <math.h>
#include <string.h>

double f(const double *x, long n) {
  double right[9], left[9], output = 0;
  memcpy(right, x, sizeof right);
  memcpy(left, x + n - 9, sizeof left);
  for (long t = 0; t < n; t++) {
    double bridge = right[8], nut = left[0];
    size_t hop = 1 + t % 3;
    memmove(right + hop, right, (9 - hop) * sizeof *right);
    memmove(left, left + hop, (9 - hop) * sizeof *left);
    right[0] = x[t] - 0.9 * nut;
    left[8] = -tanh(bridge);
    if (t % 7 == 6) memset(right + 3, 0, hop * sizeof *right);
    memmove(left + t % 2, left + 1, t % 4 * sizeof *left);
    output += right[4] * left[4];
  }
  return output;
}
