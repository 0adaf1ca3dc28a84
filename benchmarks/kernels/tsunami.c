/* The misfit at tide gauges of a long wave in a closed basin, for finding its source and the depth of the sea.
 *
 * The shallow-water equations, with quadratic bottom drag and no advection of momentum, are stepped forward and
 * backward on a staggered grid: u[k] is on the west face of cell k, and v[k] on its south face.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double GRAVITY = 9.81, DRAG = 2.5e-3, TIDAL_CURRENT = 0.05;

static double accelerate(double along, double across, double slope, double column, double dt) {
    double speed = sqrt(along * along + across * across + TIDAL_CURRENT * TIDAL_CURRENT);
    return (along - dt * GRAVITY * slope) / (1 + dt * DRAG * speed / column);
}

/* uplift and depth are [n][n], and records is [steps][gauges]. */
double tsunami(int n, int steps, int gauges, double dx, double dt, const double *uplift, const double *depth,
               const int *gauge_cells, const double *records) {
    int cells = n * n, faces = cells + n; /* Those on the walls stay at zero. */
    double *eta = malloc(cells * sizeof(double));
    double *u = calloc(faces, sizeof(double)), *v = calloc(faces, sizeof(double));
    double *flux_x = calloc(faces, sizeof(double)), *flux_y = calloc(faces, sizeof(double));
    memcpy(eta, uplift, cells * sizeof(double));

    double misfit = 0;
    for (int t = 0; t < steps; t++) {
        for (int y = 0; y < n; y++)
            for (int x = 1; x < n; x++) {
                int k = y * n + x;
                double column = (depth[k] + eta[k] + depth[k - 1] + eta[k - 1]) / 2;
                double across = (v[k] + v[k - 1] + v[k + n] + v[k + n - 1]) / 4;
                u[k] = accelerate(u[k], across, (eta[k] - eta[k - 1]) / dx, column, dt);
                flux_x[k] = column * u[k];
            }
        for (int y = 1; y < n; y++)
            for (int x = 0; x < n; x++) {
                int k = y * n + x;
                double column = (depth[k] + eta[k] + depth[k - n] + eta[k - n]) / 2;
                double across = (u[k] + u[k + 1] + u[k - n] + u[k - n + 1]) / 4;
                v[k] = accelerate(v[k], across, (eta[k] - eta[k - n]) / dx, column, dt);
                flux_y[k] = column * v[k];
            }
        for (int k = 0; k < cells; k++) eta[k] -= dt / dx * (flux_x[k + 1] - flux_x[k] + flux_y[k + n] - flux_y[k]);

        for (int g = 0; g < gauges; g++) {
            double error = eta[gauge_cells[g]] - records[t * gauges + g];
            misfit += error * error;
        }
    }
    free(eta);
    free(u);
    free(v);
    free(flux_x);
    free(flux_y);
    return misfit / 2;
}
