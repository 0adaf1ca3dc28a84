/* The twin of dtw.rs: the soft minimum, over all alignments of two signals, of their squared distance. */
#include <math.h>
#include <stdlib.h>

/* The cost of a cell that no alignment reaches. It is finite, to stay valid under -ffast-math. */
static const double UNREACHABLE = 1e30;

static double soft_minimum(double a, double b, double c, double gamma) {
    double least = fmin(fmin(a, b), c);
    return least - gamma * log(exp((least - a) / gamma) + exp((least - b) / gamma) + exp((least - c) / gamma));
}

double dtw(int n, int m, const double *x, const double *y, double gamma) {
    double *previous = malloc((m + 1) * sizeof(double));
    double *current = malloc((m + 1) * sizeof(double));
    for (int j = 0; j <= m; j++) previous[j] = current[j] = UNREACHABLE;
    previous[0] = 0;
    for (int i = 0; i < n; i++) {
        current[0] = UNREACHABLE;
        for (int j = 0; j < m; j++) {
            double difference = x[i] - y[j];
            current[j + 1] = difference * difference + soft_minimum(previous[j], previous[j + 1], current[j], gamma);
        }
        double *old = previous;
        previous = current;
        current = old;
    }
    double cost = previous[m];
    free(previous);
    free(current);
    return cost;
}
