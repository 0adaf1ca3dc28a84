/* Nonlinear heat conduction, u' = div(k(u) grad u) + source - radiation, on an n by n plate with unit spacing.
 *
 * The steps are explicit, and the edges keep their first temperature. The result is half the squared distance of the
 * last temperature from a target. */
#include <stdlib.h>
#include <string.h>

static const double EMISSIVITY = 1e-4;

static double conductivity(double u) { return 1 + 0.5 * u * u; }

/* The heat that flows into a cell from a neighbour. */
static double flux(double cell, double neighbour) { return conductivity((cell + neighbour) / 2) * (neighbour - cell); }

static void step(int n, double dt, const double *source, const double *u, double *next) {
    for (int i = 1; i < n - 1; i++) {
        for (int j = 1; j < n - 1; j++) {
            int at = i * n + j;
            double here = u[at];
            double inflow =
                flux(here, u[at - n]) + flux(here, u[at + n]) + flux(here, u[at - 1]) + flux(here, u[at + 1]);
            next[at] = here + dt * (inflow + source[at] - EMISSIVITY * here * here * here * here);
        }
    }
}

double heat(int n, int steps, double dt, const double *initial, const double *source, const double *target) {
    size_t bytes = n * n * sizeof(double);
    double *u = malloc(bytes), *next = malloc(bytes);
    memcpy(u, initial, bytes);
    memcpy(next, initial, bytes);

    for (int t = 0; t < steps; t++) {
        step(n, dt, source, u, next);
        double *old = u;
        u = next;
        next = old;
    }

    double misfit = 0;
    for (int i = 0; i < n * n; i++) misfit += (u[i] - target[i]) * (u[i] - target[i]);
    free(u);
    free(next);
    return misfit / 2;
}
