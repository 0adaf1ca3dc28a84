/* Rain soaking into a column of soil that drains freely: the misfit of the pressure head at a few probes.
 *
 * Richards' equation, with the curves of van Genuchten and Mualem, is stepped implicitly with lagged coefficients.
 * The soil stays unsaturated, so every head is negative.
 */
#include <math.h>
#include <stdlib.h>

static const double DRAINABLE_POROSITY = 0.35;

/* Thomas's algorithm for a symmetric matrix, in which off[i] joins rows i and i + 1. The solution replaces x. */
static void solve_tridiagonal(int n, double *diagonal, const double *off, double *x) {
    for (int i = 1; i < n; i++) {
        double factor = off[i - 1] / diagonal[i - 1];
        diagonal[i] -= factor * off[i - 1];
        x[i] -= factor * x[i - 1];
    }
    x[n - 1] /= diagonal[n - 1];
    for (int i = n - 2; i >= 0; i--) x[i] = (x[i] - off[i] * x[i + 1]) / diagonal[i];
}

/* The cells run downwards, each with its own three parameters. readings is [steps][probes]. */
double soil(int n, int steps, int probes, double dz, double dt, const double *saturated_conductivity,
            const double *alpha, const double *pore_index, const double *initial, const double *rain,
            const int *probe_cells, const double *readings) {
    double *head = malloc(n * sizeof(double)), *conductivity = malloc(n * sizeof(double));
    double *diagonal = malloc(n * sizeof(double)), *off = malloc(n * sizeof(double));
    double *right = malloc(n * sizeof(double));
    for (int i = 0; i < n; i++) head[i] = initial[i];

    double misfit = 0;
    for (int t = 0; t < steps; t++) {
        for (int i = 0; i < n; i++) {
            double m = 1 - 1 / pore_index[i], suction = pow(-alpha[i] * head[i], pore_index[i]);
            double saturation = pow(1 + suction, -m), drained = suction / (1 + suction);
            double connected = 1 - pow(drained, m);
            double capacity = -DRAINABLE_POROSITY * (pore_index[i] - 1) * saturation * drained / head[i];
            conductivity[i] = saturated_conductivity[i] * sqrt(saturation) * connected * connected;
            diagonal[i] = capacity * dz / dt;
            right[i] = diagonal[i] * head[i];
        }
        for (int i = 0; i + 1 < n; i++) {
            double face = (conductivity[i] + conductivity[i + 1]) / 2;
            off[i] = -face / dz;
            diagonal[i] += face / dz;
            diagonal[i + 1] += face / dz;
            right[i] -= face;
            right[i + 1] += face;
        }
        right[0] += rain[t];
        right[n - 1] -= conductivity[n - 1];
        solve_tridiagonal(n, diagonal, off, right);
        for (int i = 0; i < n; i++) head[i] = right[i];

        for (int p = 0; p < probes; p++) {
            double error = head[probe_cells[p]] - readings[t * probes + p];
            misfit += error * error;
        }
    }
    free(head);
    free(conductivity);
    free(diagonal);
    free(off);
    free(right);
    return misfit / 2;
}
