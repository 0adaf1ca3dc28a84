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
    /* The two rows alternate by parity: if their pointers are swapped, Enzyme's gradient is wrong. */
    double *rows = malloc(2 * (m + 1) * sizeof(double));
    for (int j = 0; j < 2 * (m + 1); j++) rows[j] = UNREACHABLE;
    rows[0] = 0;
    for (int i = 0; i < n; i++) {
        double *previous = rows + i % 2 * (m + 1), *current = rows + (i + 1) % 2 * (m + 1);
        current[0] = UNREACHABLE;
        for (int j = 0; j < m; j++) {
            double difference = x[i] - y[j];
            current[j + 1] = difference * difference + soft_minimum(previous[j], previous[j + 1], current[j], gamma);
        }
    }
    double cost = rows[n % 2 * (m + 1) + m];
    free(rows);
    return cost;
}
