/* Solves y[0]' = x[0], y[i]' = x[i] y[i-1] from t = 0 to 2 by the classical Runge-Kutta method, and sums y(2).
 *
 * It starts from y = 1: from 0, y[i] would be of order 1 / i!, and the time would go on subnormal numbers. */
#include <stdlib.h>

static void slope(int n, const double *x, const double *y, double *dy) {
    dy[0] = x[0];
    for (int i = 1; i < n; i++) dy[i] = x[i] * y[i - 1];
}

/* out = y + h dy */
static void advance(int n, const double *y, double h, const double *dy, double *out) {
    for (int i = 0; i < n; i++) out[i] = y[i] + h * dy[i];
}

double ode(int n, int steps, const double *x) {
    double *y = malloc(n * sizeof(double));
    double *trial = malloc(n * sizeof(double));
    double *k1 = malloc(n * sizeof(double));
    double *k2 = malloc(n * sizeof(double));
    double *k3 = malloc(n * sizeof(double));
    double *k4 = malloc(n * sizeof(double));
    double h = 2.0 / steps;

    for (int i = 0; i < n; i++) y[i] = 1;
    for (int step = 0; step < steps; step++) {
        slope(n, x, y, k1);
        advance(n, y, h / 2, k1, trial);
        slope(n, x, trial, k2);
        advance(n, y, h / 2, k2, trial);
        slope(n, x, trial, k3);
        advance(n, y, h, k3, trial);
        slope(n, x, trial, k4);
        for (int i = 0; i < n; i++) y[i] += h / 6 * (k1[i] + 2 * k2[i] + 2 * k3[i] + k4[i]);
    }

    double sum = 0;
    for (int i = 0; i < n; i++) sum += y[i];

    free(y);
    free(trial);
    free(k1);
    free(k2);
    free(k3);
    free(k4);
    return sum;
}
