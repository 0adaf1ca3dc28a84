// A do-while Newton iteration runs until convergence, a different number of times for each orbit.
#include <math.h>

static double eccentric_anomaly(double mean, double e) {
  double anomaly = mean, step;
  do {
    step = (anomaly - e * sin(anomaly) - mean) / (1 - e * cos(anomaly));
    anomaly -= step;
  } while (fabs(step) > 1e-13);
  return anomaly;
}

double f(const double *x, long n) {
  double velocity = 0;
  for (long i = 0; i + 2 < n; i += 3) {
    double e = 0.45 * x[i], half = eccentric_anomaly(1.7 * x[i + 1], e) / 2;
    double nu = 2 * atan2(sqrt(1 + e) * sin(half), sqrt(1 - e) * cos(half));
    velocity += (cos(nu + x[i + 2]) + e * cos(x[i + 2])) / sqrt(1 - e * e);
  }
  return velocity;
}
