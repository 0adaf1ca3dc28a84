// A float network with static activations, a union for the absolute value and single-precision math.h calls.
#include <math.h>
#include <stdint.h>

static float hidden[2][6];

static float magnitude(float v) {
  union { float value; uint32_t bits; } u = {v};
  u.bits &= 0x7fffffffu;
  return u.value;
}

double f(const double *x, long n) {
  for (int j = 0; j < 6; j++) {
    float a = 0;
    for (int i = 0; i < n; i++) a = fmaf((float)x[i], sinf(1 + i * (j + 1)), a);
    hidden[0][j] = tanhf(a / sqrtf(n));
  }
  float top = -INFINITY, total = 0;
  for (int j = 0; j < 6; j++) {
    hidden[1][j] = log1pf(expf(3 * hidden[0][j])) + magnitude(hidden[0][5 - j] - 2) * powf(x[j], 1.5f);
    top = fmaxf(top, hidden[1][j]);
  }
  for (int j = 0; j < 6; j++) total += expf(hidden[1][j] - top);
  return top + logf(total) - 0.5f * hidden[1][2];
}
