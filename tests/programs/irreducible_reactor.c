// A cycle of three states, each of which can be entered from outside, sits inside an ordinary loop.
#include <math.h>

double f(const double *x, long n) {
  double product = 0, temperature = x[n - 1];
  for (int batch = 0; batch < 3; batch++) {
    double charge = x[batch + 3];
    long i = batch;
    if (x[batch] < 0.85) goto react;
    if (x[batch] > 1.15) goto cool;
  heat:
    temperature += 0.2 * x[i] / temperature;
    if (++i >= n) continue;
    if (i % 5 == 0) goto cool;
  react:
    product += charge * exp(-1 / temperature);
    charge *= 1 - 0.1 * x[i];
    if (++i >= n) continue;
    if (x[i] > 1.2) goto heat;
  cool:
    temperature = sqrt(temperature * x[i]);
    if (++i < n) {
      if (i & 1) goto heat;
      goto react;
    }
    product *= 1 + 0.1 * charge;
  }
  return product + temperature;
}
