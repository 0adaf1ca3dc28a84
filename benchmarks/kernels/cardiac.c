/* A wave of excitation in a slab of heart muscle: the misfit of the electrograms that a few leads record.
 *
 * The monodomain equation, with the kinetics of Aliev and Panfilov, is stepped by Euler's method on a grid of unit
 * spacing. No current leaves the slab.
 */
#include <stdlib.h>

static const double GAIN = 8, SLOW_RATE = 0.002, MU1 = 0.2, MU2 = 0.3;

static double inflow(const double *diffusivity, const double *u, int cell, int neighbour) {
    return (diffusivity[cell] + diffusivity[neighbour]) / 2 * (u[neighbour] - u[cell]);
}

static void diffusion_current(int n, int layers, const double *diffusivity, const double *u, double *current) {
    for (int z = 0; z < layers; z++)
        for (int y = 0; y < n; y++)
            for (int x = 0; x < n; x++) {
                int cell = (z * n + y) * n + x;
                double sum = 0;
                if (x > 0) sum += inflow(diffusivity, u, cell, cell - 1);
                if (x < n - 1) sum += inflow(diffusivity, u, cell, cell + 1);
                if (y > 0) sum += inflow(diffusivity, u, cell, cell - n);
                if (y < n - 1) sum += inflow(diffusivity, u, cell, cell + n);
                if (z > 0) sum += inflow(diffusivity, u, cell, cell - n * n);
                if (z < layers - 1) sum += inflow(diffusivity, u, cell, cell + n * n);
                current[cell] = sum;
            }
}

/* The fields are [layers][n][n], lead_fields has one of them for each lead, and electrograms is [samples][leads]. */
double cardiac(int n, int layers, int leads, int samples, int substeps, double dt, const double *diffusivity,
               const double *threshold, const double *stimulus, const double *lead_fields,
               const double *electrograms) {
    int cells = layers * n * n;
    double *potential = malloc(cells * sizeof(double)), *recovery = calloc(cells, sizeof(double));
    double *current = calloc(cells, sizeof(double));
    for (int i = 0; i < cells; i++) potential[i] = stimulus[i];

    double misfit = 0;
    for (int sample = 0; sample < samples; sample++) {
        for (int step = 0; step < substeps; step++) {
            diffusion_current(n, layers, diffusivity, potential, current);
            for (int i = 0; i < cells; i++) {
                double u = potential[i], v = recovery[i], a = threshold[i];
                potential[i] = u + dt * (current[i] + GAIN * u * (u - a) * (1 - u) - u * v);
                recovery[i] = v - dt * (SLOW_RATE + MU1 * v / (u + MU2)) * (v + GAIN * u * (u - a - 1));
            }
        }
        for (int lead = 0; lead < leads; lead++) {
            double signal = 0;
            for (int i = 0; i < cells; i++) signal += lead_fields[lead * cells + i] * current[i];
            double error = signal - electrograms[sample * leads + lead];
            misfit += error * error;
        }
    }
    free(potential);
    free(recovery);
    free(current);
    return misfit / 2;
}
